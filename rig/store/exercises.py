"""What a label or a flag names as an exercise: a TOML file, one of ours, or the swing of an angle."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec

from capture.toml_files import parse_toml
from rig.analyses.analysis import Movement
from rig.analyses.movements import movement_named, starts_high, task_of
from rig.analyses.registry import analyses_for
from rig.analyses.repetitions.exercise import VERSION, Exercise, Signal, find_shipped, shipped
from rig.anatomy import EVERY_ANGLE
from rig.anatomy.names import renamed_since_v1
from rig.errors import InputError
from rig.formats.hashes import file_hash
from rig.formats.tables import key, read_text
from rig.model.angles import by_column
from rig.problems import Problem

log = logging.getLogger(__name__)

LEAST_SWING_DEG = 10.0
SWING_CUTOFF_HZ = 2.0
"""One joint swings faster than a whole body does."""


def find_exercise(label: str, folder: Path = Path(), side: str | None = None) -> Exercise | None:
    if file := _file(label, folder):
        return parse_exercise(read_text(file), str(file))
    name, columns, movement = key(label), by_column(EVERY_ANGLE), movement_named(label)
    if exercise := find_shipped(label) or (movement and find_shipped(movement.name)):
        return exercise
    swung = name if name in (*columns, *(angle.name for angle in EVERY_ANGLE)) else _key_angle(movement)
    if not swung:
        return None
    sided = f"{swung}_{(side or ' ')[0].lower()}"
    angle = sided if sided in columns else swung
    # Lying down, a modelled hip is refused, and thigh to trunk swings with it.
    angles, falling = dict.fromkeys([angle, renamed_since_v1(angle)]), starts_high(label)
    signals = (Signal(LEAST_SWING_DEG, angle=each, falling=falling) for each in angles)
    return Exercise(name, tuple(signals), cutoff_hz=SWING_CUTOFF_HZ)


def named_exercise(label: str, folder: Path = Path()) -> Exercise:
    if exercise := find_exercise(label, folder):
        return exercise
    names = ", ".join(f"{exercise.kimore} ({exercise.name})" for exercise in shipped())
    raise InputError("unknown_exercise", label=label, names=names)


def labelled_exercise(
    labels: Mapping[str, str], folders: Iterable[Path]
) -> tuple[Exercise | None, dict[str, str]]:
    """What a trial's `movement` names, and the hash of any file that defines it, from the first such folder.

    A faulty file never fails the trial.
    """
    label, folders = labels.get("movement", ""), list(folders)
    try:
        folder = next((f for f in folders if (file := _file(label, f)) and file.is_file()), folders[0])
        exercise = find_exercise(label, folder, labels.get("side")) if label else None
        if exercise and (file := _file(label, folder)):
            return exercise, {"exercise": file_hash(file)}
        # A walk has its strides and a jump its attempts, which repetitions would only repeat.
        return None if analyses_for(task_of(labels)) else exercise, {}
    except (InputError, OSError) as error:
        log.warning(Problem("report_without_repetitions", cause=error))
        return None, {}


def parse_exercise(text: str, source: str) -> Exercise:
    try:
        table = parse_toml(text)
        if not (isinstance(table.get("version"), int) and table["version"] > VERSION):
            exercise = msgspec.convert(table, Exercise)
            return exercise if table.get("version") == VERSION else exercise.upgraded_from_v1()
    except (ValueError, RecursionError) as error:
        raise InputError("not_an_exercise", source=source, cause=error) from None
    raise InputError("exercise_newer", source=source)


def _key_angle(movement: Movement | None) -> str | None:
    """The knee swings furthest in a movement of the legs. Any other is about its first angle."""
    angles = movement.angles if movement else ()
    return "knee_flexion" if "knee_flexion" in angles else next(iter(angles), None)


def _file(label: str, folder: Path) -> Path | None:
    if label.lower().endswith(".toml"):
        return folder / label
    file = folder / f"{label}.toml"
    return file if key(label) == label.replace("-", "_") and file.is_file() else None
