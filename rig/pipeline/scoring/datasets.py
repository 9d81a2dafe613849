"""Scored takes, from KIMORE as it lies or from a table of scores and the trials that it is about."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from rig.analyses.repetitions.exercise import Exercise, shipped
from rig.analyses.repetitions.performance import HEAD_HANDS, Performance, Unusable
from rig.errors import InputError
from rig.formats import kimore
from rig.formats.headset import Axes
from rig.formats.score_table import ScoreRow, read_scores
from rig.formats.tables import key
from rig.pipeline.scoring.takes import read_take, takes_in
from rig.progress import Progress, silent
from rig.scoring.evaluation import Dataset
from rig.scoring.inputs import Kind, prepare
from rig.store.current import shown_path, shown_problem, summary_as_amended
from rig.store.exercises import find_exercise, named_exercise

log = logging.getLogger(__name__)

Joints = Literal["all", "head-hands"]

LEAST_SEEN = 0.9
"""A joint that is missing more often than this allows would cost most repetitions, so it is not used."""


@dataclass(frozen=True)
class DatasetSource:
    """Where scored takes are, and what of them a model is to see."""

    path: Path
    joints: Joints = "all"
    kind: Kind = "position"
    scores: Path | None = None
    max_score: float | None = None
    axes: Axes = "openxr"


@dataclass(frozen=True)
class Skipped:
    recording: str
    reason: str


@dataclass(frozen=True)
class _Entry:
    path: Path
    person: str
    exercise: Exercise
    score: float


def load(
    source: DatasetSource, exercises: Sequence[str] = (), progress: Progress = silent
) -> tuple[list[Dataset], list[Skipped]]:
    """A dataset for each exercise named, or for all; and what was left out, which is also logged."""
    if not source.path.exists():
        raise InputError("dataset_missing", path=source.path)
    table, skipped = _find_table(source), list[Skipped]()
    wanted = [
        named_exercise(label, table.parent if table and not Path(label).is_file() else Path())
        for label in exercises
    ]
    entries = (
        _table_entries(source, table, wanted, skipped)
        if table
        else _kimore_entries(source.path, wanted, skipped)
    )
    datasets = []
    for exercise in dict.fromkeys(wanted or [entry.exercise for entry in entries]):
        if dataset := _dataset([e for e in entries if e.exercise == exercise], source, skipped, progress):
            datasets.append(dataset)
    for skip in skipped:
        log.info("Skipped %s: %s", skip.recording, skip.reason)
    if not datasets or len(datasets) < len(set(wanted)):
        names = [e.name for e in wanted if e not in [dataset.exercise for dataset in datasets]]

        raise InputError("no_usable_take", path=source.path, exercises=names, skipped=bool(skipped))
    return datasets, skipped


def _find_table(source: DatasetSource) -> Path | None:
    if source.scores or source.path.is_file():
        return source.scores or source.path
    tables = [file for file in source.path.iterdir() if file.name.lower() in ("scores.csv", "scores.xlsx")]
    if len(tables) > 1:
        raise InputError("two_score_tables", path=source.path)
    return tables[0] if tables else None


def _kimore_entries(root: Path, wanted: list[Exercise], skipped: list[Skipped]) -> list[_Entry]:
    folders = kimore.exercise_folders(root)
    if not folders:
        raise InputError("no_score_table", root=root)
    entries = []
    for folder in sorted(folders, key=lambda folder: kimore.exercise_number(folder) or 0):
        exercise = next((e for e in wanted or shipped() if e.kimore == kimore.exercise_number(folder)), None)
        try:
            if exercise:
                score, takes = kimore.read_score(folder), kimore.position_files(folder)
                if not takes:
                    raise Unusable("take_without_positions")
                entries += [_Entry(take, folder.parent.name.casefold(), exercise, score) for take in takes]
            elif not wanted:
                raise Unusable("take_of_unknown_number")
        except Unusable as reason:
            skipped.append(Skipped(str(folder), str(reason)))
    return entries


def _table_entries(
    source: DatasetSource, table: Path, wanted: list[Exercise], skipped: list[Skipped]
) -> list[_Entry]:
    root = source.path if source.path.is_dir() else table.parent
    rows = read_scores(table, source.max_score)
    labelled = [] if all(row.trial for row in rows) else _labelled_results(root)
    entries: dict[Path, tuple[int, _Entry]] = {}
    for row in rows:
        where = f"{table}, line {row.line}"
        exercise = next((e for e in wanted if e.is_called(row.exercise)), None) or find_exercise(
            row.exercise, table.parent
        )
        if wanted and exercise not in wanted:
            continue
        if exercise is None or row.score is None:
            skipped.append(
                Skipped(where, "it has no score" if exercise else f"there is no exercise {row.exercise!r}")
            )
            continue
        paths = _trials_of(row, exercise, root, labelled)
        if not paths:
            skipped.append(Skipped(where, f"no results are labelled with {row.subject} and {exercise.name}"))
        for path in paths:
            entry = _Entry(path, row.subject, exercise, row.score)
            line, first = entries.setdefault(path.resolve(), (row.line, entry))
            if replace(first, path=path) != entry:
                raise InputError("take_scored_twice", table=table, first=line, second=row.line, path=path)
    return [entry for _, entry in entries.values()]


def _labelled_results(root: Path) -> list[tuple[Path, list[str], list[str]]]:
    """Each results folder, with what may name its subject and movement: its labels, or else its path."""
    found = []
    for folder in sorted(file.parent for file in root.rglob("summary.json")):
        names = list(folder.relative_to(root).parts)
        # A replay that was killed leaves its unfinished results in a hidden folder.
        if any(name.startswith(".") for name in names):
            continue
        labels = summary_as_amended(folder)["labels"]
        subject, movement = labels.get("subject"), labels.get("movement")
        found.append((folder, [subject] if subject else names, [Path(movement).stem] if movement else names))
    return found


def _trials_of(
    row: ScoreRow, exercise: Exercise, root: Path, labelled: list[tuple[Path, list[str], list[str]]]
) -> list[Path]:
    if row.trial:
        return takes_in(root / row.trial.replace("\\", "/"))
    return [
        folder
        for folder, subjects, movements in labelled
        if key(row.subject) in map(key, subjects) and any(map(exercise.is_called, movements))
    ]


def _dataset(
    entries: list[_Entry], source: DatasetSource, skipped: list[Skipped], progress: Progress
) -> Dataset | None:
    read = []
    for done, entry in enumerate(entries, 1):
        try:
            recording, result = read_take(entry.path, source.kind == "orientation", source.axes)
            if result and result.summary.get("void"):
                raise Unusable("take_void")
            read.append((entry, recording))
        except InputError as reason:
            skipped.append(Skipped(shown_path(entry.path), str(shown_problem(reason, entry.path))))
        progress(f"Reading {entry.exercise.name}", done, len(entries))
    if not read:
        return None
    sensor = Counter(_sensor(recording) for _, recording in read).most_common(1)[0][0]
    alike = [recording for _, recording in read if _sensor(recording) == sensor]
    joints = HEAD_HANDS if source.joints == "head-hands" else _usually_seen(alike)
    kept = []
    for entry, recording in read:
        try:
            if _sensor(recording) != sensor:
                raise Unusable("take_of_rare_skeleton")
            kept.append((entry, prepare(recording, entry.exercise, joints, source.kind)))
        except Unusable as reason:
            skipped.append(Skipped(recording.name, str(reason)))
    if not kept:
        return None
    return Dataset(
        exercise=entries[0].exercise,
        kind=source.kind,
        source=alike[0].source,
        skeleton=alike[0].joints,
        takes=tuple(take for _, take in kept),
        people=np.array([entry.person for entry, _ in kept]),
        scores=np.array([entry.score for entry, _ in kept]),
        everyone=tuple({entry.person: None for entry in entries}),
    )


def _sensor(recording: Performance) -> tuple[str, frozenset[str]]:
    return recording.source, frozenset(recording.joints)


def _usually_seen(recordings: list[Performance]) -> tuple[str, ...]:
    joints = recordings[0].joints
    seen = np.mean(
        [np.isfinite(recording.only(joints).xyz_m[..., 0]).mean(axis=0) for recording in recordings], axis=0
    )
    if rare := [joint for joint, share in zip(joints, seen, strict=True) if share < LEAST_SEEN]:
        log.info("Left out, since they are often missing: %s", ", ".join(rare))
    return tuple(joint for joint in joints if joint not in rare)
