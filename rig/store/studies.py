"""A study on disk: its trials, what became of each, and which files are its own."""

import logging
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from capture import CaptureError
from capture.manifest import read_manifest
from rig.analyses.registry import analyses
from rig.errors import InputError
from rig.formats.calibration import read_metadata
from rig.model.summary import Summary
from rig.problems import Problem, Reader
from rig.report.methods.paragraph import CLOSING, METHODS
from rig.report.study import has_angles
from rig.store.amendments import read_amendments
from rig.store.staging import MANIFEST
from rig.store.trial_names import without_labels
from rig.store.trials import TrialFiles, find_trials, nearest_calibration, no_trial_at
from rig.store.videos import take_date
from rig.studies.means import POOL_COLUMNS

log = logging.getLogger(__name__)

TABLE, INDEX, MEANS = "study.csv", "index.html", "means.csv"
TIDY_CSV, TIDY_PARQUET = "tidy.csv", "tidy.parquet"
TIDY_MARK = b"surround-rig tidy"
"""The key of our entry in the Parquet file's metadata."""

_MARKS = {
    TABLE: b"trial,status,person",
    INDEX: "Study · surround-rig</title>".encode(),
    MEANS: ",".join(POOL_COLUMNS).encode(),
    METHODS: CLOSING.encode(),
    TIDY_CSV: b"trial,person,subject,movement,side_tested,",
    TIDY_PARQUET: TIDY_MARK,
}
_ANALYSIS_MARK = b"trial,person,subject,method,"
_MARK_REACH = 4_000_000
"""In bytes from either end of a file. It covers the Parquet file's entry for 20,000 trials."""


@dataclass(frozen=True, eq=False)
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


def study_files() -> list[str]:
    """The name of every file that a study may write."""
    return [*_MARKS, *analysis_tables()]


def is_ours(path: Path) -> bool:
    """Whether a file with one of those names was written by a study, as a mark near either end shows."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(_MARK_REACH)
        file.seek(max(0, path.stat().st_size - _MARK_REACH))
        return _MARKS.get(path.name, _ANALYSIS_MARK) in start + file.read()


def check_writable(folder: Path, tables: Iterable[str] = ()) -> None:
    """Raise unless a study's files and these analyses' tables may go here."""
    if folder.is_file() or (folder / MANIFEST).exists():
        raise InputError("study_out_unusable", folder=folder)
    for name in (*_MARKS, *tables):
        if (folder / name).exists() and not is_ours(folder / name):
            raise InputError("study_file_not_ours", path=folder / name)
