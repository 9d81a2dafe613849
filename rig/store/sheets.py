"""A visit's folder. It names other files only from where it lies, so that a lab's folder moves whole."""

import copy
import os
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from rig.analyses.movements import tested
from rig.analyses.sheet import ENDS
from rig.anatomy.names import renamed_since_v1
from rig.errors import InputError
from rig.formats.tables import write_csv
from rig.model.angles import Angle
from rig.model.clinic import Clinic
from rig.model.summary import Summary, version_doubt
from rig.model.visit import FORMAT_VERSION, TYPED, Cell, Row, Typed, Visit, VisitTrial, add_note
from rig.problems import Problem, StoredProblem
from rig.report.visit import outcomes_table, visit_page, visit_table
from rig.store.amendments import name_of
from rig.store.current import shown_path
from rig.store.folders import unused_folder
from rig.store.migrations import definitions_v1
from rig.store.results import write_json
from rig.store.sheet_marks import OUT_OF_DATE
from rig.store.staging import staged_folder
from rig.store.trial_names import without_labels
from rig.store.visits import Found

_OF_ANY_ATTEMPT = {"trial", "method", "definition", "tested_ends", "refused_share", "measured_share"}
_OF_A_MEASURED_ONE = {"zeroed", "random_sd_deg", "least_deg", "greatest_deg", "range_deg"}


def trial_entry(trial: Found, summary: Summary, results: Path | None) -> VisitTrial:
    """`results` are those that hold, if any do. A link to them is left out if it would spell a name."""
    page = results and results / "report.html"
    folder = trial.trial.resolve().name if trial.trial else ""
    renamed = trial.trial and folder != name_of(trial.trial, folder, trial.subject)
    if page and (renamed or without_labels(str(page.resolve())) != str(page.resolve())):
        page = None
    entry = VisitTrial(
        name=summary["name"],
        movement=trial.labels.get("movement", ""),
        side=trial.labels.get("side", ""),
        effort=trial.test.effort,
        date=trial.date,
        recorded=summary.get("recorded"),
        method=summary["method"],
        neutral=summary["neutral"],
        inputs=summary["inputs"],
        notes=[
            *(finding["text"] for finding in summary["findings"]),
            *filter(None, [version_doubt(summary["versions"])]),
        ],
        findings=[unnamed(finding, trial.path) for finding in summary["findings"]],
        report=_relative(page, Path()) if page and page.is_file() else None,
    )
    if "bias" in summary:
        entry["bias"] = summary["bias"]
    for name in TYPED:
        if text := trial.labels.get(name):
            entry[name] = text
    return entry


def unnamed(finding: StoredProblem, trial: Path) -> StoredProblem:
    """A field may hold the trial's path, and that a subject who has since been replaced."""
    note = Problem(finding["code"], **finding["fields"]).with_texts(
        lambda text: text and shown_path(trial, text)
    )
    return {**finding, "fields": dict(note.fields)}


def write_visit(content: Visit, folder: Path | None = None, clinic: Clinic | None = None) -> Path:
    """Write a visit's folder. By default a new one, since the last is next time's `previous`.

    A sheet that replaces one of the same visit keeps its examiner and its comment, unless it has its own.
    """
    if folder is None:
        stem = re.sub(r"\W+", "-", f"visit {content['subject']}").strip("-")[:60]
        folder = unused_folder(Path(stem))
    content = copy.deepcopy(content)
    for name, text in typed_on_sheet(folder, content["subject"], content["dates"]).items():
        content.setdefault(name, text)
    for trial in content["trials"]:
        trial["report"] = trial["report"] and _relative(Path(trial["report"]), folder)
    with staged_folder(folder, "visit") as stage:
        write_json(stage / "visit.json", content)
        write_csv(stage / "visit.csv", visit_table(content))
        if content.get("outcomes"):
            write_csv(stage / "outcomes.csv", outcomes_table(content))
        (stage / "visit.html").write_text(visit_page(content, clinic), encoding="utf-8", newline="\n")
    return folder


def typed_on_sheet(folder: Path, subject: str, dates: list[str]) -> dict[Typed, str]:
    """The examiner and the comment of the sheet in `folder`, if there is one and it is of this visit."""
    with suppress(InputError):
        sheet = read_sheet(folder)
        if sheet and (sheet["subject"].casefold(), sheet["dates"]) == (subject.casefold(), dates):
            return {name: sheet[name] for name in TYPED if name in sheet}
    return {}


def read_sheet(path: Path) -> Visit | None:
    """The visit that a folder or file is, if it is one."""
    file = path if path.suffix == ".json" else path / "visit.json"
    if not file.is_file():
        return None
    try:
        # Before 0.3.0 it called each trial by the whole folder's name, which the next sheet would repeat.
        stored = msgspec.json.decode(without_labels(file.read_text(encoding="utf-8")))
        if stored["format_version"] <= FORMAT_VERSION:
            content = msgspec.convert(
                _from_version_1(stored) if stored["format_version"] == 1 else stored, Visit
            )
            # A row that this sheet only carried over belongs to the visit before it.
            content["rows"] = [row for row in content["rows"] if any(list(map(_tested, _sides(row))))]
            return content
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError("not_a_visit", file=file) from None
    raise InputError("written_by_newer_release", path=file)


def check_order(before: Visit, now: Visit) -> None:
    """With the two exchanged, every loss would read as a gain."""
    later = bool(before["dates"] and now["dates"]) and max(before["dates"]) > min(now["dates"])
    if before["dates"] == now["dates"]:
        with suppress(ValueError, TypeError):
            then, first = (
                min(datetime.fromisoformat(t["recorded"] or "") for t in v["trials"]) for v in (before, now)
            )
            later = then > first
    if later:
        raise InputError("visits_in_wrong_order", before=before["dates"], now=now["dates"])


def note_comparison_doubts(before: Visit, now: Visit) -> None:
    """Add to `now` what could not be checked of a comparison."""
    earlier = [trial["inputs"] for trial in before["trials"] if trial["inputs"]]
    if shared := [trial["name"] for trial in now["trials"] if trial["inputs"] in earlier]:
        add_note(now, Problem("visits_share_recordings", names=shared))
    doubts = {
        f"The previous visit's sheet is out of date. {OUT_OF_DATE}": before.get("out_of_date"),
        "A visit has no date, so the previous one is assumed to be the earlier.": not (
            before["dates"] and now["dates"]
        ),
        "A visit names no subject, so the two are assumed to be one person's.": not (
            before["subject"] and now["subject"]
        ),
    }
    now["notes"] += [doubt for doubt, applies in doubts.items() if applies]


def _relative(path: Path, folder: Path) -> str:
    """On Windows, no relative path leads to another drive."""
    with suppress(ValueError):
        return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    return path.resolve().as_posix()


def _sides(row: Row) -> list[Cell]:
    if list(row["sides"]) not in (["left", "right"], ["both"]):
        raise ValueError("a row has other sides")
    return list(row["sides"].values())


def _tested(cell: Cell) -> bool:
    """Raises if it lacks what a sheet needs of a cell of its status."""
    held: dict[str, Any] = {key: value for key, value in cell.items() if value is not None}
    if cell["status"] == "measured":
        held |= {end: (held[f"{end}_seen"], cell["random_sd_deg"][end]) for end in ENDS}
    needed = {"measured": _OF_ANY_ATTEMPT | _OF_A_MEASURED_ONE, "not measured": _OF_ANY_ATTEMPT}
    if not needed.get(cell["status"], set()) <= held.keys():
        raise ValueError("a cell lacks some of its figures")
    return cell["status"] != "not tested"


def _from_version_1(stored: dict[str, Any]) -> dict[str, Any]:
    """It had one row for a squat and a single-leg squat, so each cell goes to the row of its own trial."""
    trials = {trial["name"]: trial for trial in stored["trials"]}
    definitions = {definition["name"]: definition for definition in definitions_v1()}
    rows: dict[tuple[str, str, str], dict[str, Any]] = {}
    for row in stored["rows"]:
        definition = definitions[renamed_since_v1(row["angle"])]
        angle = Angle(**definition)
        for side, cell in row["sides"].items():
            if cell["status"] == "not tested":
                continue
            theirs = [t for name, t in trials.items() if f", {name}," in f", {cell['trial']},"]
            tests = [tested(trial["name"], trial["movement"], trial["side"]) for trial in theirs]
            key = min(test.movement for test in tests), tests[0].effort, angle.name
            offsets = [c for trial in theirs if trial["neutral"] for c in trial["neutral"]["offsets_deg"]]
            untested = {name: {"status": "not tested"} for name in row["sides"]}
            named = dict(zip(("movement", "effort", "angle"), key, strict=True))
            rows.setdefault(key, row | named | {"sides": untested})["sides"][side] = {
                **{name: value for name, value in cell.items() if name != "previous"},
                "definition": definition,
                "zeroed": angle.columns[side == "right"] in map(renamed_since_v1, offsets),
                "tested_ends": [end for end in ENDS if any(test.aims_at(angle, end) for test in tests)],
                "random_sd_deg": dict.fromkeys(ENDS, 0.0),
            }
    entries = [trial | {"effort": "", "recorded": None, "notes": []} for trial in stored["trials"]]
    return stored | {"format_version": 2, "rows": list(rows.values()), "trials": entries, "left_out": {}}
