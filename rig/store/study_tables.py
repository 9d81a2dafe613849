"""A study's short tables, its paragraph and its page on disk. `tidy.py` has the long table."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from capture.atomic import atomic_write
from rig.analyses.registry import analyses_in
from rig.errors import InputError
from rig.formats.tables import typed_text, write_csv
from rig.model.angles import by_column
from rig.model.bias import COLUMN
from rig.model.labels import FACTORS, LABEL_COLUMNS, label_cells
from rig.model.summary import angles_of
from rig.report.methods.paragraph import METHODS, methods_file
from rig.report.study import has_angles, zero_notes
from rig.store.studies import INDEX, MEANS, TABLE, Outcome, analysis_tables, check_writable, is_ours
from rig.studies.means import MEANS_TEXTS, Member
from rig.studies.outliers import Outlier
from rig.studies.procedure import FACTS, departures

_FIGURES = ("least_deg", "greatest_deg", "range_deg", "least_seen", "greatest_seen", "measured_share")
_FIRST = ("trial", "status", "person", "subject", "movement", "side_tested", "method", "cameras")
_OF_ANGLE = ("angle", "side", *_FIGURES, "note", "basis", "codes", "mended_readings")
_LAST = (*(name for name in (*LABEL_COLUMNS, *FACTS) if name not in _FIRST), "differs", "stands_out")
_COUNTS = ("cameras", "mends", "corrected_events")
_NUMBERS = ("rate_hz", "cutoff_hz", "held_out_mm")


def study_table(
    outcomes: Sequence[Outcome],
    members: Mapping[Outcome, Sequence[Member]],
    odd: Mapping[Member, Sequence[Outlier]],
) -> pd.DataFrame:
    """The rows of `study.csv`: one for each angle and side, and one for each trial that failed."""
    differs = _departures([member for each in members.values() for member in each])
    rows: list[dict[str, Any]] = []
    for outcome in outcomes:
        if outcome.status == "failed":
            note, codes = outcome.written_message("terminal"), " ".join(r.code for r in outcome.remarks)
            rows.append({"trial": outcome.name, "status": "failed", "note": note, "codes": codes})
        for member in members.get(outcome, ()):
            far_off = (f"{o.variable.side} {o.variable.variable}".strip() for o in odd.get(member, ()))
            marks = {"differs": " ".join(differs[member]), "stands_out": ", ".join(far_off)}
            rows += (row | marks for row in _angle_rows(member))
    table = pd.DataFrame(rows, columns=[*_FIRST, *_OF_ANGLE, *_LAST])
    return table.astype(dict.fromkeys((*_COUNTS, "mended_readings"), "Int64"))


def analysis_rows(members: Sequence[Member]) -> dict[str, list[dict[str, Any]]]:
    """By the name of their table."""
    tables: dict[str, list[dict[str, Any]]] = {}
    for member in members:
        summary, labels = member.summary, member.summary["labels"]
        first = {"trial": member.trial, "person": member.person, "subject": labels.get("subject")}
        last = {name: labels.get(name) for name in FACTORS} | {COLUMN: member.procedure.lab_correction}
        for analysis in analyses_in(summary):
            for row in analysis.study_rows(summary):
                row = first | {"method": summary["method"]} | row | last
                tables.setdefault(analysis.study_table, []).append(row)
    return tables


def write_tables(
    folder: Path,
    table: pd.DataFrame,
    analysed: Mapping[str, list[dict[str, Any]]],
    means: pd.DataFrame,
    methods: str,
    page: str,
) -> None:
    check_writable(folder, analysed)
    tables = {name: pd.DataFrame(rows) for name, rows in analysed.items()} | {MEANS: means, TABLE: table}
    # They take their places in the reverse order. If a spreadsheet has the table locked, none does.
    with ExitStack() as drafts:
        index = drafts.enter_context(atomic_write(folder / INDEX))
        index.write_text(page, encoding="utf-8", errors="replace", newline="\n")
        drafts.enter_context(atomic_write(folder / METHODS)).write_bytes(methods_file(methods))
        for name, content in tables.items():
            write_csv(drafts.enter_context(atomic_write(folder / name)), content)
    for name in analysis_tables():
        if name not in analysed and is_ours(folder / name):
            (folder / name).unlink()


def read_trials(folder: Path) -> pd.DataFrame:
    """What `study.csv` says of each trial and person as a whole."""
    types = dict.fromkeys(_COUNTS, "Int64") | dict.fromkeys(_NUMBERS, "float64") | {"zeroed": "boolean"}
    table = _read(folder / TABLE, [name for name in (*_FIRST, *_LAST) if name not in types], types)
    return table[[*_FIRST, *_LAST]].drop_duplicates(ignore_index=True)


def read_means(folder: Path) -> pd.DataFrame:
    types = {"tested": "bool", "percent": "Int64", "mean": "float64", "sd": "float64"}
    return _read(folder / MEANS, MEANS_TEXTS, types | {"people": "int64", "trials": "int64"})


def _read(path: Path, texts: Sequence[str], types: Mapping[str, str]) -> pd.DataFrame:
    """A subject called `007` or `NA` stays just that."""
    try:
        return pd.read_csv(
            path,
            usecols=[*texts, *types],
            dtype=dict(types),
            converters=dict.fromkeys(texts, typed_text),
            keep_default_na=False,
            na_values={name: [""] for name in types},
        )
    except (OSError, ValueError) as error:
        raise InputError("study_unreadable", path=path, cause=error) from None


def _departures(members: Sequence[Member]) -> dict[Member, list[str]]:
    """Against the other trials of the same movement, since a jump is rightly smoothed less than a walk."""
    kinds: dict[str, list[Member]] = {}
    for member in members:
        kinds.setdefault(member.task.kind, []).append(member)
    return {
        member: names
        for alike in kinds.values()
        for member, names in zip(alike, departures([each.procedure for each in alike]), strict=True)
    }


def _angle_rows(member: Member) -> Iterator[dict[str, Any]]:
    summary = member.summary
    trial = {"trial": member.trial, "status": "ok" if has_angles(summary) else "no angles"}
    trial |= {"person": member.person, **label_cells(summary["labels"]), **asdict(member.procedure)}
    trial["codes"] = " ".join(dict.fromkeys(finding["code"] for finding in summary["findings"]))
    notes = [*zero_notes(summary), *(finding["text"] for finding in summary["findings"])]
    mended = summary["mends"]["readings"] if "mends" in summary else {}
    for column, angle in by_column(angles_of(summary)).items():
        yield {
            **trial,
            "angle": angle.name,
            "side": angle.sides[column] or None,
            **{name: value for name, value in summary["angles"][column].items() if name in _FIGURES},
            "note": " ".join([*notes, angle.caveat]).strip(),
            "basis": angle.basis,
            "mended_readings": mended.get(column, 0),
        }
