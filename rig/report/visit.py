"""A visit's sheet, for the terminal, a spreadsheet and print."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any
from urllib.parse import quote

import pandas as pd

from rig.analyses.bias_text import correction_text
from rig.analyses.movements import MUCH_REFUSED, end_names, task_of
from rig.analyses.registry import analyses
from rig.analyses.sheet import ASYMMETRY_FLAG_DEG, ASYMMETRY_FLAG_SHARE, LEAST_NOISE_DEG
from rig.anatomy import EVERY_ANGLE
from rig.display import table_text
from rig.model.angles import Angle
from rig.model.bias import bias_column, bias_name
from rig.model.clinic import Clinic
from rig.model.reasons import main_reason
from rig.model.summary import TOO_UNSURE, pose_models_differ
from rig.model.visit import Cell, Row, Visit, VisitTrial
from rig.problems import Reader, for_paper, for_terminal, in_words
from rig.report.ends import BOUND_KEY, UNKNOWN, Part, degrees_text, part_text, whole_degrees
from rig.report.headings import movement_words
from rig.report.page import filled, render
from rig.report.text import UNSURE_KEY, offsets_text

_KEYS = {
    "or more": BOUND_KEY,
    UNKNOWN: BOUND_KEY,
    "−": "A negative angle stops short of neutral: a knee extension of −20° is a knee still bent 20°.",
    "other": '"Other end" marks a direction that was not tested. It is usually where the movement began.',
    TOO_UNSURE: UNSURE_KEY,
}
_MOST_IN_TITLE = 3
"""Of a visit's movements. More would not fit on the title's line."""
_ASYMMETRY = (
    f"Asymmetry is the difference between the two ranges. It is flagged past both {ASYMMETRY_FLAG_DEG:.0f}° "
    f"and {ASYMMETRY_FLAG_SHARE:.0%}, which are rules of thumb."
)
_CHANGE = (
    "Change is now less before, so a plus is more movement in that direction. It is given only if both were "
    f"seen whole and measured the same way. It passes the noise if it exceeds {LEAST_NOISE_DEG:.0f}° and the "
    "95% limit of the two readings' random error. A clinic's own test-retest error may be larger."
)


@dataclass(frozen=True)
class SheetLine:
    """One direction of one side's angle, or its range, in whole degrees that add up."""

    name: str
    part: str
    untested: bool
    mark: str
    now: str
    before: str
    change: str
    passes: str


def visit_text(visit: Visit) -> str:
    compared = ["Before", "Change", "Past noise"] * bool(visit["previous"])
    rows = [["Movement", "Side", "Measure", "Now", *compared, "Trial"]]
    for row in visit["rows"]:
        for side, cell in row["sides"].items():
            lines = _lines(cell) or [SheetLine(_title(row), "", False, "", "not tested", "", "", "")]
            for line in lines:
                first = [_movement(row), side.removeprefix("both")] if line is lines[0] else ["", ""]
                name = f"{line.name} ({line.mark})" if line.mark else line.name
                others = [line.before, line.change, line.passes][: len(compared)]
                rows.append([*first, name, line.now, *others, cell.get("trial", "") * (line is lines[0])])
    asymmetries = [f"{_movement(row)}: {text}" for row in visit["rows"] if (text := _asymmetry(row))]
    title = ", ".join(filter(None, [visit["subject"], *visit["dates"]]))
    analysed = [f"\n{text}" for analysis in analyses().values() for text in analysis.sheet_text(visit)]
    unlike = [
        f"{_movement(row)}, {side}: {text}".replace(", both:", ":")
        for row in visit["rows"]
        for side, cell in row["sides"].items()
        if (text := _unlike(cell))
    ]
    corrected = filter(None, [correction_text(*visit["trials"])])
    below = [
        *corrected,
        *asymmetries,
        *dict.fromkeys(unlike),
        *_doubts(visit, "terminal"),
        *(text for text, _ in _remarks(visit)),
    ]
    return "\n".join(
        [
            *[title] * bool(title),
            *[table_text(rows), ""] * bool(visit["rows"]),
            *analysed,
            *[""] * bool(analysed),
            *below,
        ]
    )


def visit_page(visit: Visit, clinic: Clinic | None = None) -> str:
    movements: dict[str, list[Row]] = {}
    for row in visit["rows"]:
        movements.setdefault(_movement(row), []).append(row)
    sections = {
        kind: filled(section)
        for analysis in analyses().values()
        for kind, section in analysis.sheet_sections(visit).items()
    }
    called = _called_on_paper(visit)
    examiners = sorted({trial.get("examiner", "") for trial in visit["trials"]} - {""})
    comments = [("", visit.get("comment")), *((called[t["name"]], t.get("comment")) for t in visit["trials"])]
    return render(
        "visit.html",
        visit=visit,
        correction=correction_text(*visit["trials"]),
        clinic=clinic,
        person=visit["subject"],
        movement=_movements(visit),
        examiner=visit.get("examiner") or ", ".join(examiners),
        comments=[(about, text) for about, text in comments if text],
        movement_words=movement_words,
        movements=movements,
        sections=sections,
        kinds={name: task_of({"movement": rows[0]["movement"]}).kind for name, rows in movements.items()},
        doubts=_doubts(visit, "page"),
        printed_doubts=_doubts(visit, "paper"),
        remarks=_remarks(visit),
        links={trial["name"]: _link(trial["report"]) for trial in visit["trials"] if trial["report"]},
        lines=_lines,
        unlike=_unlike,
        asymmetry=_asymmetry,
    )


def outcomes_table(visit: Visit) -> pd.DataFrame:
    """A row for each figure of the attempts, such as jumps, in the unit that its name ends in."""
    columns = ("value", "sd", "n", "before", "change", "noise")
    return pd.DataFrame(
        {"subject": visit["subject"], "date": " ".join(visit["dates"]), "movement": entry["kind"]}
        | {"side": entry["side"], "figure": name, "pooled": entry["quantities"][name]["pooled"]}
        | {column: figure.get(column) for column in columns}
        | {"basis": entry["basis"], "trials": ", ".join(entry["trials"])}
        for entry in visit.get("outcomes", ())
        for name, figure in entry["figures"].items()
    )


def visit_table(visit: Visit) -> pd.DataFrame:
    """A row for each movement, angle and side."""
    kept = (
        "status",
        "least_deg",
        "greatest_deg",
        "range_deg",
        "least_seen",
        "greatest_seen",
        "change_deg",
        "trial",
    )
    records = []
    for row in visit["rows"]:
        for side, cell in row["sides"].items():
            record: dict[str, Any] = {"subject": visit["subject"], "date": " ".join(visit["dates"])}
            record |= {"movement": row["movement"], "angle": row["angle"], "side": side}
            record |= {name: cell.get(name) for name in kept}
            record |= {"screening_only": row["screening_only"], "effort": row["effort"]}
            record["basis"] = cell["definition"]["basis"] if "definition" in cell else None
            for part in ("least", "greatest", "range"):
                change = cell.get("changes", {}).get(part)
                record[f"{part}_change_deg"] = change["degrees"] if change else None
                record[f"{part}_noise_deg"] = change["noise_deg"] if change else None
            records.append(record | bias_column(cell))
    return pd.DataFrame(records).drop(columns="range_change_deg", errors="ignore")


def _movements(visit: Visit) -> str:
    """For the title: what was tested, if that can be said in a few words."""
    names = list(dict.fromkeys(movement_words({"movement": trial["movement"]}) for trial in visit["trials"]))
    return ", ".join(names).capitalize() if len(names) <= _MOST_IN_TITLE else f"{len(names)} movements"


def _called_on_paper(visit: Visit) -> dict[str, str]:
    """By each trial's name, which is a folder's: its number in the sheet's table, and its movement."""
    return {
        trial["name"]: f"Trial {number} ({movement_words({'movement': trial['movement']}).lower()})"
        for number, trial in enumerate(visit["trials"], start=1)
    }


def _link(report: str) -> str:
    path = PureWindowsPath(report)
    return path.as_uri() if path.is_absolute() else quote(report, errors="replace")


def _movement(row: Row) -> str:
    """A test of one angle is named for its direction, if only one was tested."""
    name = row["movement"].replace("_", " ").capitalize()
    ends = {end for cell in _cells(row) for end in cell.get("tested_ends", ())}
    if len(ends) == 1 and (angle := next((a for a in EVERY_ANGLE if a.name == row["movement"]), None)):
        name = end_names(angle)[ends.pop()]
    return f"{name}, {row['effort']}" if row["effort"] else name


def _title(row: Row) -> str:
    return row["angle"].replace("_", " ").capitalize()


def _cells(row: Row) -> Iterator[Cell]:
    for cell in row["sides"].values():
        yield from (cell, cell["previous"]) if "previous" in cell else (cell,)


def _lines(cell: Cell) -> list[SheetLine]:
    """The tested directions first, then the other end, then the range. None for a side never tested."""
    before = cell.get("previous", Cell(status="not tested"))
    known = cell if "definition" in cell else before
    if "definition" not in known:
        return []
    angle = Angle(**known["definition"])
    names = end_names(angle) | {"range": angle.total or "Range"}
    both: tuple[Part, Part] = ("greatest", "least")
    ends = sorted((end for end in both if names[end]), key=lambda end: end not in known["tested_ends"])
    parts: list[Part] = [*ends, "range"] if "measured" in (cell["status"], before["status"]) else ends[:1]
    lines: list[SheetLine] = []
    for part in parts:
        (now, now_text), (then, then_text) = (_figure(visit, part) for visit in (cell, before))
        change = cell.get("changes", {}).get(part)
        text = degrees_text(now - then, "+") if change else "–" * ("previous" in cell)
        passes = ("yes" if abs(now - then) > change["noise_deg"] else "no") if change else ""
        untested = part != "range" and part not in known["tested_ends"]
        mark = "other end" if untested else "" if lines else angle.qualifier
        lines.append(SheetLine(names[part], part, untested, mark, now_text, then_text, text, passes))
    return lines


def _unlike(cell: Cell) -> str:
    """Why the figure before is not to be subtracted from this one, if it isn't."""
    before = cell.get("previous", Cell(status="not tested"))
    if not cell["status"] == before["status"] == "measured":
        return ""
    angle = Angle(**before["definition"])
    if cell["method"] != before["method"]:
        how = "measured in 3D" if before["method"] == "3d" else "measured with one camera"
    elif cell["definition"]["basis"] != angle.basis:
        how = f"measured another way ({angle.qualifier})"
    elif bias_name(cell) != bias_name(before):
        other = "another" if "bias" in cell else "the lab's"
        how = (
            f"measured with {other} correction"
            if "bias" in before
            else "measured without the lab's correction"
        )
    elif pose_models_differ(cell, before):
        how = "measured with " + (before["pose_model"] or "another tool's points")
    elif cell["zeroed"] != before["zeroed"]:
        how = "counted from a standing posture" if before["zeroed"] else "counted from its anatomical zero"
    elif cell["tested_ends"] != before["tested_ends"]:
        how = "tested as " + " and ".join(end_names(angle)[end].lower() for end in before["tested_ends"])
    else:
        return ""
    return f"Before, {angle.title.lower()} was {how}, so figures with a dash can't be compared."


def _figure(cell: Cell, part: Part) -> tuple[int, str]:
    """The least end counts in its own direction."""
    if cell["status"] != "measured" or None in (cell.get("least_deg"), cell.get("greatest_deg")):
        return 0, cell.get("range_text", cell["status"])
    negated = part == "least"
    return whole_degrees(cell, part) * (-1 if negated else 1), part_text(cell, part, negated)


def _asymmetry(row: Row) -> str:
    if not row["asymmetry"]:
        return ""
    left, right = (_figure(cell, "range")[0] for cell in row["sides"].values())
    less = f"{abs(left - right)}° less on the {'left' if left < right else 'right'}"
    flagged = ", flagged as asymmetric" * row["asymmetry"]["flagged"]
    return f"{_title(row)} range is {less if left != right else 'even'}{flagged}."


def _notes(visit: Visit, holder: Visit | VisitTrial, reader: Reader) -> list[str]:
    notes, findings = holder["notes"], holder.get("findings", ())
    if reader == "paper":
        return for_paper(notes, findings, _called_on_paper(visit))
    return notes if reader == "page" else for_terminal(notes, findings)


def _doubts(visit: Visit, reader: Reader) -> list[str]:
    """What a reader must know before trusting the figures."""
    numbered = _called_on_paper(visit)

    def called(name: str) -> str:
        return numbered.get(name, "In all the trials") if reader == "paper" else name

    doubts = [f"{name} is not on this sheet. {why}" for name, why in visit["left_out"].items()]
    if reader == "paper":
        doubts = [
            f"{'One trial is' if count == 1 else f'{count} trials are'} not on this sheet. {why}"
            for why, count in Counter(visit["left_out"].values()).items()
        ]
    doubts += [f"{called(t['name'])}: {note}" for t in visit["trials"] for note in _notes(visit, t, reader)]
    for row in visit["rows"]:
        for side, cell in row["sides"].items():
            if cell["status"] != "not tested" and (refused := 1 - cell["measured_share"]) > MUCH_REFUSED:
                what = f"{side} {_title(row).lower()}".removeprefix("both ")
                why = main_reason(cell["refused_share"])
                doubts.append(
                    f"{called(cell['trial'])}: {what} has no reading in {refused:.0%} of the frames. {why}"
                )
    return list(dict.fromkeys([*doubts, *_notes(visit, visit, reader)]))


def _remarks(visit: Visit) -> list[tuple[str, str]]:
    """The key, and each caveat, only where it applies: as the lab reads it, and as it is printed."""
    cells = [cell for row in visit["rows"] for cell in row["sides"].values()]
    printed = " ".join(
        f"{line.now} {line.before} {'other' * line.untested}" for c in cells for line in _lines(c)
    )
    remarks = [key for mark, key in _KEYS.items() if mark in printed]
    remarks += [_CHANGE] * bool(visit["previous"]) + [_ASYMMETRY] * any(
        row["asymmetry"] for row in visit["rows"]
    )
    if any(row["screening_only"] for row in visit["rows"]):
        remarks.append("Rotations are read with a large bias, so they are for screening only.")
    zeros = [trial["neutral"] for trial in visit["trials"]]
    shown = {row["angle"] for row in visit["rows"]}
    on_paper = {
        offsets_text(zero, shown): in_words(offsets_text({**zero, "trial": "a standing trial"}, shown))
        for zero in zeros
        if zero
    }
    remarks += on_paper
    definitions = [(cell["definition"], cell["zeroed"]) for cell in cells if "zeroed" in cell]
    if not any(zeros):
        remarks.append("Zero is each angle's anatomical one: no standing posture was taken off.")
    elif not all(zeros):
        kept = ", ".join(trial["name"] for trial in visit["trials"] if not trial["neutral"])
        remarks.append(f"No standing posture was taken off {kept}: there, zero is the anatomical one.")
        on_paper[remarks[-1]] = "Where the table of trials names no standing one, zero is the anatomical one."
    remarks += [f"{Angle(**d).title}: {d['zero']}" for d, zeroed in definitions if d["zero"] and not zeroed]
    # One sheet may hold both a measured and a modelled hip.
    mixed = len({d["qualifier"] for d, _ in definitions} - {""}) > 1
    remarks += [
        f'Where it says "{d["qualifier"]}": {d["caveat"]}' if mixed and d["qualifier"] else d["caveat"]
        for d, _ in definitions
    ]
    return [(remark, on_paper.get(remark, remark)) for remark in dict.fromkeys(remarks) if remark]
