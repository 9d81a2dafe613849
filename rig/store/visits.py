"""Which trials make up a visit. Nothing is measured here, so every mistake shows at once."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from capture import CaptureError
from capture.manifest import Manifest, read_manifest
from rig.analyses.movements import MOVEMENT_NAMES, Tested, tested
from rig.errors import InputError
from rig.problems import Problem
from rig.store.amendments import name_of, read_amendments
from rig.store.fingerprint import as_amended
from rig.store.results import find_results, read_summary
from rig.store.studies import lies_beside_trials, study_files
from rig.store.trial_names import without_labels
from rig.store.trials import TrialFiles, find_trials, no_trial_at, trial_of

log = logging.getLogger(__name__)

_MARKER_FILES = (".trc", ".c3d")
_POINT_FILES = (*_MARKER_FILES, ".csv", ".xlsx")


@dataclass(frozen=True)
class Found:
    path: Path
    name: str
    labels: Mapping[str, str]
    date: str
    """Of the recording, as YYYY-MM-DD; empty if unknown."""
    results: Path | None
    """They may be out of date: `pipeline.found` gives what holds now."""
    files: TrialFiles | None
    """None for results by themselves, and for a file of points."""
    fault: Problem | None
    """Held back, so that another person's damaged trial doesn't stop this one's sheet."""
    left_out: str = ""
    """Why, if it is."""
    vouched: bool = False
    """The user has named it, so it counts even with no subject."""
    trial: Path | None = None
    """Where its amendments are. None for a file of points, and for results that lie apart."""

    @property
    def subject(self) -> str:
        return self.labels.get("subject", "").strip()

    @property
    def place(self) -> Path:
        return (self.results or self.path).resolve()

    @property
    def test(self) -> Tested:
        return tested(self.name, *(self.labels.get(label, "") for label in ("movement", "side", "effort")))

    def relabelled(self, text: str | None) -> "Found":
        """By `--label`: `MOVEMENT:SIDE:EFFORT`, of which any may be empty; or nothing, to leave it out."""
        if text is None:
            return self
        given = {k: v for k, v in zip(("movement", "side", "effort"), text.split(":", 2), strict=False) if v}
        why = self.left_out or (
            "" if text else "It is damaged." if self.fault else "It was left out on request."
        )
        return replace(self, labels={**self.labels, **given}, left_out=why, vouched=True)


def find(paths: Sequence[Path]) -> list[Found]:
    """Each trial, results folder and file of points at or under these paths, once."""
    found: list[Found] = []
    for path in paths:
        points = path.suffix.lower() in _POINT_FILES and path.name not in study_files() and path.is_file()
        if points or find_results(path) or _several_people(path):
            found.append(_found(path, None))
        elif trials := find_trials(path):
            found += [_found(trial.path, trial) for trial in trials]
        elif len(paths) > 1 and lies_beside_trials(path):
            continue
        elif measured := _measured_under(path):
            found += [_found(folder, None) for folder in measured]
        else:
            raise InputError(no_trial_at(path))
    unique = {trial.place: trial for trial in found}
    return [trial for trial in unique.values() if trial.labels.get("movement") != "calibration"]


def one_visit(trials: Sequence[Found], subject: str | None, dates: Sequence[str]) -> list[Found]:
    """Those of `subject` and `dates`, with any that are left out. Undated ones take the one date given."""
    dates = [_checked_date(text) for text in dates]
    if len(dates) == 1:
        trials = [replace(trial, date=trial.date or dates[0]) for trial in trials]
    chosen = [trial for trial in trials if not dates or trial.date in ("", *dates)]
    nameless = [trial for trial in chosen if not (trial.subject or trial.vouched or trial.left_out)]
    if subject:
        chosen = [trial for trial in chosen if trial.subject.casefold() in (subject.strip().casefold(), "")]
        if nameless and any(trial.subject for trial in trials):
            log.warning(Problem("nameless_trials_left_out", names=_names(nameless)))
            chosen = [replace(t, left_out="It names no subject.") if t in nameless else t for t in chosen]
    counted = [trial for trial in chosen if not trial.left_out]
    if all(trial.left_out for trial in trials):
        raise InputError("visit_without_trials")
    if not counted or set(dates) - {trial.date for trial in counted}:
        there = sorted({f"{trial.subject or 'no subject'} {trial.date or 'no date'}" for trial in trials})
        raise InputError("no_trial_fits", there=there)
    people = distinct([trial.subject for trial in counted])
    if len(people) > 1:
        raise InputError("visit_of_several_people", people=people)
    if people and nameless and not subject:
        raise InputError("visit_with_nameless_trials", person=people[0], names=_names(nameless))
    if len(days := distinct([trial.date for trial in counted])) > 1 and not dates:
        raise InputError("visit_of_several_days", count=len(days), days=days, last=days[-1])
    # Another person's name, which a trial's may hold, has no place on this one's sheet.
    theirs = {"", *(person.casefold() for person in people)}
    return [t for t in chosen if t.subject.casefold() in theirs and t.date in ("", *days)]


def check_labels(*visits: Sequence[Found]) -> None:
    """Every fault in one message, before any time goes into measuring."""
    faults = []
    for trials in visits:
        names = [trial.name for trial in trials if trial.vouched and not trial.left_out]
        if shared := [name for name in names if names.count(name) > 1]:
            raise InputError("trials_named_alike", name=shared[0])
        for trial in (trial for trial in trials if not trial.left_out):
            try:
                faults += (
                    [Problem("about", name=trial.name, problem=trial.fault)]
                    if trial.fault or not trial.test
                    else []
                )
            except InputError as error:
                faults.append(error.problem)
    if faults:
        faults = [Problem("indented", line=fault) for fault in faults]
        raise InputError("trials_unfit_for_sheet", faults=faults, movements=MOVEMENT_NAMES)


def distinct(names: Sequence[str]) -> list[str]:
    """Sorted, whatever their letter case, and without the empty one."""
    return sorted({name.casefold(): name for name in reversed(names) if name}.values())


def _found(path: Path, files: TrialFiles | None) -> Found:
    place = files.results if files else path
    results, fault, void = find_results(place), files.fault if files else None, False
    trial = files.path if files else trial_of(results) if results else path if path.is_dir() else None
    name, labels, recorded = name_of(path) if files else without_labels(path.stem), dict[str, str](), ""
    try:
        if trial:
            manifest, amended = read_manifest(trial) or Manifest(), read_amendments(trial)
            labels, recorded, void = amended.relabel(manifest.labels), manifest.started, amended.void
        if results or _several_people(place):
            now = as_amended(read_summary(place), results or place, trial)
            name, labels, void, fault = without_labels(now.name), dict(now.labels), now.void, None
            recorded = recorded or now.recorded
    except (InputError, CaptureError) as error:
        fault = Problem.of(error)
    # Format 1's results, if written elsewhere, have only the name that `rig capture` gave their trial.
    day = re.match(r"\d{4}-\d\d-\d\d", recorded or name)
    date_of = day[0] if day else ""
    return Found(path, name, labels, date_of, results, files, fault, "It is void." * void, trial=trial)


def _measured_under(folder: Path) -> list[Path]:
    """Folders of results with no trials around them; or else the files of markers there."""
    results = [file.parent for file in sorted(folder.rglob("summary.json"))]
    visible = [path for path in results if not any(p[0] == "." for p in path.relative_to(folder).parts)]
    wholes = (path.parent if re.fullmatch(r"person\d+", path.name) else path for path in visible)
    return list(wholes) or [f for f in sorted(folder.glob("[!.]*")) if f.suffix.lower() in _MARKER_FILES]


def _checked_date(text: str) -> str:
    try:
        return date.fromisoformat(text.strip()).isoformat()
    except ValueError:
        raise InputError("date_malformed", text=text) from None


def _several_people(path: Path) -> bool:
    return any(any(folder.glob("person*/summary.json")) for folder in (path, path / "results"))


def _names(trials: Sequence[Found]) -> str:
    return ", ".join(trial.name for trial in trials)
