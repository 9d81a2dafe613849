"""A study on disk: its trials, its one tidy table and its index page."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from capture import CaptureError
from capture.atomic import atomic_write
from capture.manifest import read_manifest
from rig.analyses.registry import analyses, analyses_in
from rig.errors import InputError
from rig.formats.calibration import read_metadata
from rig.formats.tables import write_csv
from rig.model.angles import by_column
from rig.model.summary import Summary, angles_of
from rig.problems import Problem, Reader
from rig.report.focus import doubts, in_focus
from rig.report.page import relative_link, render
from rig.store.amendments import read_amendments
from rig.store.staging import MANIFEST
from rig.store.trial_names import without_labels
from rig.store.trials import TrialFiles, find_trials, nearest_calibration, no_trial_at
from rig.store.videos import take_date

log = logging.getLogger(__name__)

TABLE, INDEX = "study.csv", "index.html"
LABELS = ("subject", "movement", "side")

_FIGURES = ("least_deg", "greatest_deg", "range_deg", "least_seen", "greatest_seen", "measured_share")
_COLUMNS = (
    "trial",
    "status",
    "person",
    "subject",
    "movement",
    "side_tested",
    "method",
    "cameras",
    "angle",
    "side",
    *_FIGURES,
    "note",
    "basis",
    "codes",
    "mended_readings",
)
_OURS = {TABLE: ",".join(_COLUMNS[:3]).encode(), INDEX: b"Study \xc2\xb7 surround-rig</title>"}
_ANALYSIS_MARK = b"trial,person,subject,method,"


@dataclass(frozen=True)
class Outcome:
    """What became of one trial."""

    name: str
    out: Path
    status: str
    """`done`, `skipped` for one that was finished already, or `failed`."""
    remarks: tuple[Problem, ...] = ()
    """Why it failed, or else the warnings."""
    summaries: dict[Path, Summary] = field(default_factory=dict)
    """By results folder: one, or one a person."""
    trial: Path | None = None

    @property
    def verdict(self) -> str:
        """Its status; but a trial that gave no angle at all is not called done."""
        return self.status if all(map(has_angles, self.summaries.values())) else "no angles"

    @property
    def message(self) -> str:
        notes = (note for summary in self.summaries.values() for note in summary["notes"])
        return " ".join(dict.fromkeys([*map(str, self.remarks), *notes]))

    def written_message(self, reader: Reader) -> str:
        """Why it failed, for the table and the index. `message` has the paths in full, to be typed."""
        message = " ".join(remark.worded(reader) for remark in self.remarks)
        return without_labels(message.replace(str(self.trial), self.name) if self.trial else message)


def find_study(paths: Sequence[Path]) -> tuple[Path, list[TrialFiles]]:
    """The folder that the paths share, and every trial under them."""
    trials: dict[Path, TrialFiles] = {}
    for path in paths:
        found = find_trials(path)
        if not found and len(paths) > 1 and not lies_beside_trials(path):
            found = [TrialFiles(path.absolute(), path.absolute() / "results", fault=no_trial_at(path))]
        for trial in found:
            trials.setdefault(trial.path.resolve(), trial)
    if not trials:
        raise InputError(no_trial_at(paths[0]))
    if len(trials) > 1:
        trials = {path: trial for path, trial in trials.items() if _counts(trial)}
    if not trials:
        raise InputError("only_void_trials", path=paths[0])
    if len({path.absolute().anchor.casefold() for path in paths}) > 1:
        raise InputError("study_on_several_drives")
    return Path(os.path.commonpath([os.path.abspath(path) for path in paths])), list(trials.values())  # noqa: PTH100


def lies_beside_trials(path: Path) -> bool:
    """What else `trials/*` names."""
    ours = any((path / name).is_file() for name in (MANIFEST, TABLE))
    return ours or path.is_file() or path.name.lower() in ("results", "calibration")


def _counts(trial: TrialFiles) -> bool:
    """Live `rig calibrate` keeps its recording among the trials. A damaged one counts, and is named."""
    with suppress(CaptureError, InputError, OSError):
        if read_amendments(trial.path).void:
            log.info("%s is marked as void, so it is left out.", trial.name)
            return False
        if _was_calibrated_with(trial):
            log.info("%s is the calibration's take of the board, so it is left out.", trial.name)
            return False
        manifest = read_manifest(trial.path)
        return manifest is None or manifest.labels.get("movement") != "calibration"
    return True


def _was_calibrated_with(trial: TrialFiles) -> bool:
    """Cards hold the take of the board among the trials. The calibration that it gave bears its date."""
    date = take_date(trial.path, trial.videos.values()) if trial.apart else ""
    calibration = nearest_calibration(trial) if date else None
    metadata = read_metadata(calibration) if calibration else {}
    return (metadata.get("evidence"), metadata.get("made")) == ("board", date)


def analysis_tables() -> list[str]:
    """The names of the tables that analyses may add to a study."""
    return sorted({analysis.study_table for analysis in analyses().values()} - {""})


def check_writable(folder: Path, tables: Iterable[str] = ()) -> None:
    """Raise unless the table, the index and these analyses' tables may go here."""
    if folder.is_file() or (folder / MANIFEST).exists():
        raise InputError("study_out_unusable", folder=folder)
    for name, mark in (_OURS | dict.fromkeys(tables, _ANALYSIS_MARK)).items():
        if (folder / name).exists() and mark not in (folder / name).read_bytes():
            raise InputError("study_file_not_ours", path=folder / name)


def write_study(folder: Path, outcomes: Sequence[Outcome]) -> None:
    """The same trials give the same bytes, in whatever order they ended, and skipped or not."""
    outcomes = sorted(outcomes, key=lambda outcome: outcome.name)
    folder.mkdir(parents=True, exist_ok=True)
    table = pd.DataFrame([row for outcome in outcomes for row in _rows(outcome)], columns=list(_COLUMNS))
    analysed = _analysis_rows(outcomes)
    entries = [
        {
            "name": outcome.name + ("" if results == outcome.out else f", {results.name}"),
            "link": relative_link(results / "report.html", folder),
            "summary": summary,
            "notes": [*_zero(summary), *doubts(summary)],
            "focus": in_focus(summary),
            "headlines": [text for each in analyses_in(summary) if (text := each.headline(summary))],
            "measured": has_angles(summary),
        }
        for outcome in outcomes
        for results, summary in outcome.summaries.items()
    ]
    page = render(
        "study.html",
        entries=entries,
        tables=sorted(analysed),
        failed=[
            {"name": o.name, "message": o.written_message("page")} for o in outcomes if o.status == "failed"
        ],
        trials=len(outcomes),
        dates=sorted({s["recorded"][:10] for o in outcomes for s in o.summaries.values() if "recorded" in s}),
    )
    # The table goes first. If a spreadsheet has it locked, the index stays as old as it is.
    with atomic_write(folder / INDEX) as index_draft, atomic_write(folder / TABLE) as table_draft:
        index_draft.write_text(page, encoding="utf-8", errors="replace", newline="\n")
        write_csv(table_draft, table)
    check_writable(folder, analysed)
    for name in analysis_tables():
        if name in analysed:
            with atomic_write(folder / name) as draft:
                write_csv(draft, pd.DataFrame(analysed[name]))
        elif (folder / name).is_file() and (folder / name).read_bytes().startswith(_ANALYSIS_MARK):
            (folder / name).unlink()


def _analysis_rows(outcomes: Sequence[Outcome]) -> dict[str, list[dict[str, Any]]]:
    """By the name of their table."""
    tables: dict[str, list[dict[str, Any]]] = {}
    for outcome in outcomes:
        for number, summary in enumerate(outcome.summaries.values(), start=1):
            trial = {"trial": outcome.name, "person": summary["settings"].get("person") or number}
            trial |= {"subject": summary["labels"].get("subject"), "method": summary["method"]}
            for analysis in analyses_in(summary):
                for row in analysis.study_rows(summary):
                    tables.setdefault(analysis.study_table, []).append(trial | row)
    return tables


def _rows(outcome: Outcome) -> Iterator[dict[str, Any]]:
    if outcome.status == "failed":
        codes = " ".join(remark.code for remark in outcome.remarks)
        yield {
            "trial": outcome.name,
            "status": "failed",
            "note": outcome.written_message("terminal"),
            "codes": codes,
        }
    for number, summary in enumerate(outcome.summaries.values(), start=1):
        labels = (summary["labels"].get(label) for label in LABELS)
        trial = {
            "trial": outcome.name,
            "status": "ok" if has_angles(summary) else "no angles",
            "person": str(summary["settings"].get("person") or number),
            **dict(zip(("subject", "movement", "side_tested"), labels, strict=True)),
            "method": summary["method"],
            "cameras": str(len(summary["cameras"]) or 1),
        }
        mended = summary["mends"]["readings"] if "mends" in summary else {}
        for column, angle in by_column(angles_of(summary)).items():
            yield {
                **trial,
                "angle": angle.name,
                "side": angle.sides[column] or None,
                **{name: value for name, value in summary["angles"][column].items() if name in _FIGURES},
                "note": " ".join(
                    [*_zero(summary), *(f["text"] for f in summary["findings"]), angle.caveat]
                ).strip(),
                "basis": angle.basis,
                "codes": " ".join(dict.fromkeys(finding["code"] for finding in summary["findings"])),
                "mended_readings": str(mended.get(column, 0)),
            }


def has_angles(summary: Summary) -> bool:
    return any(figures["range_deg"] is not None for figures in summary["angles"].values())


def _zero(summary: Summary) -> list[str]:
    return [f"Zero was taken from {summary['neutral']['trial']}."] if summary["neutral"] else []
