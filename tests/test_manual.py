"""The manual names only what exists."""

import re
from pathlib import Path

import pytest
import typer.main

from rig.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_link_leads_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text("utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_command_takes_the_flags_that_it_is_shown_with(page):
    unknown, top = [], typer.main.get_command(app)
    for line in re.findall(r"(?:^|`)rig ([^`#\n|]+)", page.read_text("utf-8"), re.MULTILINE):
        command, flags = top, {"--help"}
        for word in ["", *line.split()]:
            if hasattr(command, "commands") and word.islower() and not word.startswith("-"):
                command = command.commands.get(word)
            if command is None or (word.startswith("--") and word not in flags):
                unknown.append(line)
                break
            flags |= {flag for option in command.params for flag in (*option.opts, *option.secondary_opts)}
    assert not unknown


def test_the_first_page_leads_to_every_other():
    docs = ROOT / "docs"
    links = re.findall(r"\]\(([^)#]+)", (docs / "index.md").read_text("utf-8"))
    pages = {*docs.glob("*/*.md"), *docs.glob("*/*.rst")}
    assert not pages - {docs / link for link in links}
