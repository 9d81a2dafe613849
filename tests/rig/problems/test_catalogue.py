"""The catalogue, held against every use of it in the source."""

import ast
import re
import tomllib
from collections import Counter
from functools import cache
from pathlib import Path

import typer.main

import rig
from rig.cli import app
from rig.problems.catalogue import FILES, entries
from rig.problems.template import names_in

ROOT = Path(rig.__file__).parents[1]
FLAG = re.compile(r"(?<![\w-])--[a-z]")
CLAUSES = {"Unusable", "Damaged"}
"""These errors are always caught, and become a clause of a problem that has the next step."""
BUILD_COMMAND_LINES = (
    "rig/calibration/board_facts.py",
    "calib_boards/opencv.py",
    "rig/pipeline/options.py",
    "rig/pipeline/study/jobs.py",
    "rig/reconstruction/cameras.py",
    "rig/recording/calibration_run.py",
    "rig/recording/setup.py",
)
"""Outside the shell, only these may spell a flag or a command. The last writes the comments of `rig.toml`."""


@cache
def walked(package):
    files = {file.relative_to(ROOT).as_posix(): file for file in sorted((ROOT / package).rglob("*.py"))}
    return [(name, node) for name, file in files.items() for node in ast.walk(ast.parse(file.read_bytes()))]


def nodes(kind, *packages):
    return [(file, node) for package in packages for file, node in walked(package) if type(node) is kind]


def name_of(node):
    return getattr(node, "id", None) or getattr(node, "attr", None)


@cache
def error_classes():
    names = {"RigError"}
    for _ in range(3):
        names |= {c.name for _, c in nodes(ast.ClassDef, "rig") if names & set(map(name_of, c.bases))}
    return names


def codes_in(node):
    if isinstance(node, ast.IfExp):
        return codes_in(node.body) + codes_in(node.orelse)
    return [node.value] if isinstance(node, ast.Constant) and re.fullmatch(r"\w+", str(node.value)) else []


@cache
def uses():
    """The place, the class, the code and the keywords of each problem that is made from a literal code."""
    made = {"Problem", "Note", *error_classes()}
    return [
        (
            f"{file}:{call.lineno}",
            name_of(call.func),
            code,
            {keyword.arg for keyword in call.keywords} - {"candidates"},
        )
        for file, call in nodes(ast.Call, "rig")
        if name_of(call.func) in made and len(call.args) == 1
        for code in codes_in(call.args[0])
    ] + [
        # A library's error gives its sentence as the field `said`.
        (
            f"{file}:{call.lineno}",
            "RigError",
            code,
            {keyword.arg for keyword in call.keywords} ^ {"code", "said"},
        )
        for file, call in nodes(ast.Call, "capture", "calib_boards")
        if (name_of(call.func) or "").endswith("Error")
        for keyword in call.keywords
        if keyword.arg == "code"
        for code in codes_in(keyword.value)
    ]


def fields_of(entry):
    return names_in(entry.template("terminal")) | names_in(entry.template("page")) | set(entry.data)


def test_no_code_stands_in_two_files():
    codes = Counter(code for file in FILES.glob("*.toml") for code in tomllib.loads(file.read_text("utf-8")))
    assert [code for code, count in codes.items() if count > 1] == []


def test_every_entry_has_a_next_step_for_both_readers_or_says_that_there_is_none():
    assert [
        code
        for code, entry in entries().items()
        if any(bool(entry.step_for(reader)) == entry.no_step for reader in ("terminal", "page"))
    ] == []


def test_every_error_has_a_next_step():
    raised = {code for _, made, code, _ in uses() if made in error_classes() - CLAUSES}
    assert [code for code, entry in entries().items() if code in raised and entry.no_step] == []


def test_a_page_names_no_flag():
    assert [code for code, entry in entries().items() if FLAG.search(entry.template("page"))] == []


def test_no_note_on_a_patients_copy_names_a_file_or_a_command():
    """A note that fails this needs the key `paper`."""
    printed = {code: entries()[code].template("paper") for _, made, code, _ in uses() if made == "Note"}
    for code, template in printed.items():
        assert not re.search(r"\.(c3d|csv|toml|json)\b|`|(?<![\w-])--[a-z]", template), code
        assert not names_in(template) & {"file", "files", "path", "folder", "name", "warning"}, code
    assert all(names_in(entry.paper or "") <= fields_of(entry) for entry in entries().values())


def test_every_code_exists_and_is_given_exactly_the_fields_of_its_entry():
    wrong = []
    for place, _, code, given in uses():
        needed = fields_of(entries()[code]) if code in entries() else {"an entry in the catalogue"}
        # With `**more`, only the fields that are written out can be checked.
        if not (given - {None} <= needed if None in given else given == needed):
            wrong.append((place, code, given ^ needed))
    assert wrong == []


def test_no_entry_is_unused():
    assert set(entries()) - {code for _, _, code, _ in uses()} == set()


def is_free_text(node):
    """Whether an argument spells a sentence, or turns a problem into one."""
    if isinstance(node, ast.IfExp | ast.BoolOp):
        return any(map(is_free_text, getattr(node, "values", None) or (node.body, node.orelse)))
    if isinstance(node, ast.Call):
        return name_of(node.func) in ("str", "join", "format")
    return isinstance(node, ast.JoinedStr | ast.BinOp | ast.Constant) and not codes_in(node)


def test_no_error_note_or_warning_is_free_text():
    made = {"Problem", "Note", "warning", *error_classes()}
    assert [
        f"{file}:{call.lineno}"
        for file, call in nodes(ast.Call, "rig")
        if name_of(call.func) in made and file != "rig/errors.py"
        # `log.warning("%s", text)` only hands on what a library has worded.
        if call.args and ast.unparse(call.args[0]) != "'%s'"
        if len(call.args) > 1 or is_free_text(call.args[0])
    ] == []


def test_only_the_shell_and_the_catalogue_name_a_flag_or_a_command():
    packages = "rig", "capture", "calib_boards", "triangulate"
    commands = "|".join(typer.main.get_command(app).commands)
    named = re.compile(rf"{FLAG.pattern}|`rig ({commands})\b")
    docstrings = {statement.value for _, statement in nodes(ast.Expr, *packages)}
    assert [
        f"{file}:{node.lineno}"
        for file, node in nodes(ast.Constant, *packages)
        if isinstance(node.value, str) and node not in docstrings and named.search(node.value)
        if not file.startswith(("rig/cli/", *BUILD_COMMAND_LINES))
    ] == []


def test_the_catalogue_names_only_commands_and_flags_that_exist():
    def options(command):
        yield from (flag for option in command.params for flag in (*option.opts, *option.secondary_opts))
        for below in getattr(command, "commands", {}).values():
            yield from options(below)

    top, unknown = typer.main.get_command(app), []
    flags = set(options(top))
    for code, entry in entries().items():
        words = f"{entry.template('terminal')} {entry.template('page')}"
        unknown += [
            (code, flag) for flag in re.findall(r"(?<![\w-])--[a-z][a-z-]*", words) if flag not in flags
        ]
        for name, below in re.findall(r"[`“]rig ([a-z]+) ?([a-z]*)", words):
            choices = getattr(top.commands.get(name), "commands", None)
            if name not in top.commands or (choices and below and below not in choices):
                unknown.append((code, name, below))
    assert unknown == []
