"""KIMORE (Capecci et al. 2019): Kinect v2 takes of five exercises, with clinicians' scores in workbooks."""

import logging
import re
from pathlib import Path

import numpy as np

from rig.analyses.repetitions.performance import Performance, Unusable
from rig.anatomy import built_in_skeletons
from rig.errors import InputError
from rig.formats.tables import key, numbers, read_table
from rig.problems import Problem
from triangulate import Floats

log = logging.getLogger(__name__)

FULL_MARKS = 50.0
TICKS_PER_S = 1e7

JOINTS = built_in_skeletons()["kinect-v2"].joints
_BODY = 4 * len(JOINTS)

_ORIENTED_BY = [0, 1, 2, 2, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 14, 16, 17, 18, 18, 20, 7, 7, 11, 11]
"""The Kinect gives no orientation to the end of a chain, so head, feet and fingers take their parent's."""

_SAME_PERSON_M = 0.6


def exercise_number(folder: Path) -> int | None:
    """N, for a folder named EsN."""
    match = re.fullmatch(r"es(\d+)", folder.name, re.IGNORECASE)
    return int(match[1]) if match else None


def exercise_folders(root: Path) -> list[Path]:
    """Every EsN folder under the set, a group or a person."""
    return sorted(path for path in root.rglob("[Ee][Ss]*") if path.is_dir() and exercise_number(path))


def position_files(path: Path) -> list[Path]:
    """The takes that an exercise's folder, its Raw folder or one position file stands for."""
    files = [path] if path.is_file() else [*path.glob("*"), *path.glob("[Rr][Aa][Ww]/*")]
    return sorted(file for file in files if re.fullmatch(r"jointposition.*\.csv", file.name, re.IGNORECASE))


def read_take(file: Path, orientations: bool = False) -> Performance:
    """Read a position file, with the stamps and, if asked for, the orientations beside it."""
    rows = _read_rows(file)
    bodies = _bodies(rows)
    frames, slots = _follow_subject(bodies[:, :, 0, :3])
    if bodies.shape[1] > 1:
        log.info("%s: up to %d bodies; following the one that stays in view", file, bodies.shape[1])
    subject = bodies[frames, slots]
    time_s = _read_times(file, len(rows))[frames]
    xyz_m = np.where(subject[..., 3:] > 0, subject[..., :3], np.nan)
    quaternions = None
    if orientations:
        turns = _bodies(_read_beside(file, "JointOrientation", len(rows)))
        if turns.shape[1] != bodies.shape[1]:
            raise Unusable("orientations_of_other_bodies")
        quaternions = turns[frames, slots][:, _ORIENTED_BY]
    folder = file.absolute().parent
    number = exercise_number(folder) or exercise_number(folder.parent)
    return Performance(
        name=str(file),
        joints=JOINTS,
        time_s=time_s,
        xyz_m=xyz_m,
        up=np.array([0.0, 1.0, 0.0]),
        quaternions=quaternions,
        source="kinect",
        exercise=None if number is None else str(number),
    )


def read_score(folder: Path) -> float:
    """The clinicians' total for an EsN folder, from 0 to 1.

    A workbook is the person's by its file name: some folders hold another's too, and some ID cells are wrong.
    """
    person, number = folder.absolute().parent, exercise_number(folder)
    name = f"clinicalassessment_{person.name}.xlsx".lower()
    # Each copy lists all five exercises, so a sibling folder's will do.
    books = [
        file for place in (folder, person) for file in sorted(place.rglob("*")) if file.name.lower() == name
    ]
    if not books:
        raise Unusable("score_workbook_missing", person=person.name)
    heading = f"clinical TS Ex#{number}"
    try:
        table = read_table(books[0], lambda keys: key(heading) in keys, f"'{heading}'").rename(columns=key)
        score = numbers(table[[key(heading)]].head(1), books[0]).item()
    except InputError as error:
        raise Unusable("score_unreadable", cause=error) from None
    if np.isnan(score):
        raise Unusable("score_cell_empty")
    if not 0 <= score <= FULL_MARKS:
        raise Unusable("score_outside_scale", score=score)
    return float(score) / FULL_MARKS


def write_take(
    folder: Path, time_s: Floats, xyz_m: Floats, quaternions: Floats, stamp: str = "010101_000000"
) -> None:
    """Write a take into an EsN folder, with every joint marked as tracked."""
    (folder / "Raw").mkdir(parents=True, exist_ok=True)
    positions = np.pad(xyz_m, ((0, 0), (0, 0), (0, 1)), constant_values=2)
    tables = {"JointPosition": positions, "JointOrientation": quaternions, "TimeStamp": time_s * TICKS_PER_S}
    for kind, table in tables.items():
        form = "%.0f" if kind == "TimeStamp" else "%.5g"
        np.savetxt(folder / "Raw" / f"{kind}{stamp}.csv", table.reshape(len(time_s), -1), form, ",", ",\n")


def write_scores(folder: Path, scores: Floats) -> None:
    """Write an EsN folder's workbook, from the person's five scores from 0 to 1."""
    import openpyxl

    book, person = openpyxl.Workbook(), folder.parent.name
    book.active.append(["Subject ID", *(f"clinical TS Ex#{number}" for number in range(1, 6))])
    book.active.append([person, *(scores * FULL_MARKS).round(1).tolist()])
    (folder / "Label").mkdir(parents=True, exist_ok=True)
    book.save(folder / "Label" / f"ClinicalAssessment_{person}.xlsx")


def _read_rows(file: Path) -> list[Floats]:
    rows = []
    lines = file.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    for number, line in enumerate(lines, 1):
        cells = line.replace(",", ".").replace(";", ",") if ";" in line else line
        if cells := cells.strip(", \t"):
            try:
                rows.append(np.array(cells.split(","), dtype=float))
            except ValueError:
                # A last line with no end is where the recorder was stopped.
                if number < len(lines):
                    raise Unusable("kinect_row_not_numbers", line=number, name=file.name) from None
    return rows


def _bodies(rows: list[Floats]) -> Floats:
    """(row, body, joint, 4), NaN where a row has fewer bodies or was cut short."""
    counts = [len(row) // _BODY if len(row) % _BODY == 0 else 0 for row in rows]
    if not any(counts):
        raise Unusable("not_kinect_joints")
    if max(counts) > 6:
        raise Unusable("too_many_kinect_bodies")
    bodies = np.full((len(rows), max(counts), len(JOINTS), 4), np.nan)
    for body, row, count in zip(bodies, rows, counts, strict=True):
        body[:count] = row[: count * _BODY].reshape(count, len(JOINTS), 4)
    return bodies


def _follow_subject(pelvis_m: Floats) -> tuple[np.ndarray, np.ndarray]:
    """The rows that hold the subject, and their slot in each, from (row, body, 3).

    The subject stays in one place all through the take. Of two who do, it is the one the sensor faces.
    """
    places = pelvis_m[np.isfinite(pelvis_m).all(axis=2)]
    if not len(places):
        raise Unusable("take_of_nobody")
    places = places[np.random.default_rng(0).permutation(len(places))[:200]]
    stays = np.array(
        [(np.linalg.norm(pelvis_m - place, axis=2) < _SAME_PERSON_M).any(axis=1).sum() for place in places]
    )
    steady = places[stays >= 0.95 * stays.max()]
    place = steady[np.argmin(np.abs(np.arctan2(steady[:, 0], steady[:, 2])))]
    distance_m = np.nan_to_num(np.linalg.norm(pelvis_m - place, axis=2), nan=np.inf)
    frames = np.flatnonzero(distance_m.min(axis=1) < 1.5 * _SAME_PERSON_M)
    return frames, distance_m.argmin(axis=1)[frames]


def _read_beside(file: Path, kind: str, count: int) -> list[Floats]:
    name = kind + file.name[len("JointPosition") :]
    found = [other for other in file.parent.iterdir() if other.name.lower() == name.lower()]
    if not found:
        raise Unusable("take_file_missing", name=name)
    rows = _read_rows(found[0])
    if len(rows) < count:
        raise Unusable("take_file_short", name=name, rows=len(rows), positions=count)
    return rows[:count]


def _read_times(file: Path, count: int) -> Floats:
    try:
        ticks = np.array([row[0] for row in _read_beside(file, "TimeStamp", count)])
        if not (np.diff(ticks) > 0).all():
            raise Unusable("take_stamps_not_rising")
    except InputError as fault:
        log.warning(Problem("kinect_rate_assumed", file=file, cause=fault))
        return np.arange(count) / 30.0
    return np.asarray((ticks - ticks[0]) / TICKS_PER_S)
