"""A result's notes as an export has them: worded afresh from their codes, with no name among the fields."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from rig.model.notes import Note
from rig.privacy.codes import Codebook
from rig.problems import StoredProblem
from rig.problems.catalogue import entries
from rig.problems.template import names_in

WITHHELD = "[withheld]"
LARGEST_FIGURE = 1e6
"""No figure of a trial is larger. Seconds or frames past this are a clock's, and may tell the date."""

_FREE_TEXT = ("text", "stored")
"""The codes of notes that are only a sentence, as all were before 0.3.0."""


def coded_notes(findings: Iterable[StoredProblem], names: Mapping[str, str], codes: Codebook) -> list[Note]:
    """`names` has what is called otherwise now. Notes that can't be worded afresh are only counted."""
    notes, left_behind = [], 0
    for finding in findings:
        if note := _afresh(finding, names, codes):
            notes.append(note)
        else:
            left_behind += 1
    return notes + [Note("notes_left_behind", count=left_behind)] * bool(left_behind)


def _afresh(finding: StoredProblem, names: Mapping[str, str], codes: Codebook) -> Note | None:
    def text(typed: str) -> str:
        if typed in names:
            return names[typed]
        # A list such as `cam1 3, cam2 5` gives each camera's figure.
        items = [item.rpartition(" ") for item in typed.split(", ")]
        if all(name in names and len(figure) <= 5 and _is_figure(figure) for name, _, figure in items):
            return ", ".join(f"{names[name]} {figure}" for name, _, figure in items)
        return typed if codes.passes(typed) else WITHHELD

    def field(value: Any) -> Any:
        if isinstance(value, dict) and value.keys() == {"code", "fields"}:
            return problem(value)
        if isinstance(value, dict):
            return {text(key): field(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(field, value))
        if isinstance(value, str):
            return text(value)
        return None if value is None or abs(value) > LARGEST_FIGURE else value

    def problem(stored: Mapping[str, Any]) -> dict[str, Any]:
        entry = entries()[stored["code"]]
        known = {*names_in(entry.template("terminal")), *names_in(entry.template("page")), *entry.data}
        fields = {name: field(value) for name, value in stored["fields"].items() if name in known}
        return {"code": stored["code"], "fields": fields}

    if finding["code"] not in _FREE_TEXT:
        with suppress(LookupError, TypeError, ValueError):
            note = Note(finding["code"], **problem(finding)["fields"])
            return note if str(note) and note.text else None
    return None


def _is_figure(text: str) -> bool:
    return text.removesuffix("%").replace(".", "", 1).isdecimal()
