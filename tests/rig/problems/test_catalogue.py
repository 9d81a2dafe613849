"""The catalogue, held against every use of it in the source."""

import ast
import re
import tomllib
from collections import Counter
from functools import cache
from pathlib import Path

import rig
from rig.problems.catalogue import FILES, entries
from rig.problems.template import names_in

ROOT = Path(rig.__file__).parents[1]
FLAG = re.compile(r"(?<![\w-])--[a-z]")
CLAUSES = {"Unusable", "Damaged"}
"""These errors are always caught, and become a clause of a problem that has the next step."""


@cache
def trees(*packages):
    files = (file for package in packages for file in sorted((ROOT / package).rglob("*.py")))
    return {file.relative_to(ROOT).as_posix(): ast.parse(file.read_bytes()) for file in files}


@cache
def nodes(kind, *packages):
    return [
        (f, node) for f, tree in trees(*packages).items() for node in ast.walk(tree) if type(node) is kind
    ]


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
    return [
        (f"{file}:{call.lineno}", name_of(call.func), code, {keyword.arg for keyword in call.keywords})
        for file, call in nodes(ast.Call, "rig")
        if name_of(call.func) in {"Problem", "Note", *error_classes()} and len(call.args) == 1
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
