"""What `rig compare` reads: a results folder, or a file of angles or points."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from rig.agreement.comparison import Measurements
from rig.anatomy import EVERY_ANGLE
from rig.errors import InputError
from rig.formats.hashes import file_hash
from rig.formats.point_files import read_points
from rig.formats.reference import correction_named_in, read_angles
from rig.kinematics.measure import measure_points
from rig.model.angles import by_column
from rig.model.bias import bias_name
from rig.model.motion import Points
from rig.model.result import Provenance
from rig.problems import Problem
from rig.store.current import read_current, shown_path
from rig.store.migrations import current_columns


def read_measurements(path: Path, zero_times: bool, fps: float | None, is_reference: bool) -> Measurements:
    if path.is_dir():
        result = read_current(path)
        zero = result.summary["neutral"]
        name = shown_path(path, path.name)
        notes = [Problem("compared_after_zero", name=name, trial=zero["trial"])] if zero else []
        source = result.source if isinstance(result.source, Points) else None
        bias, columns = bias_name(result.summary), by_column(result.readings.definitions)
        return Measurements(result.angles, columns, source, notes, result, bias)
    suffix, name = path.suffix.lower(), shown_path(path, path.name)
    # A C3D has both kinds. As the reference it gives its model's angles; as the measurement, its points.
    has_angles = suffix != ".trc" and (suffix != ".c3d" or is_reference)
    angles, notes = read_angles(path, fps, current_columns) if has_angles else (pd.DataFrame(), [])
    # A bare table doesn't say how its hip was found.
    points, definitions = None, [replace(a, caveat="") if a.basis != "measured" else a for a in EVERY_ANGLE]
    measured = None
    if angles.shape[1] < 2:
        try:
            points = read_points(path, fps=fps)
        except InputError as error:
            if suffix in (".trc", ".c3d"):
                raise
            raise InputError("no_angles_or_points", path=path, cause=error) from None
        measured = measure_points(points, Provenance(path.stem, inputs={path.name: file_hash(path)}))
        angles, definitions = measured.angles, list(measured.readings.definitions)
        notes = list(points.notes)
        notes.append(Problem("angles_from_points", name=name))
    elif suffix == ".c3d":
        points = read_points(path)
    start_s = angles["time_s"].iloc[0]
    if zero_times:
        angles = angles.assign(time_s=angles["time_s"] - start_s)
    elif start_s != 0:
        notes.append(Problem("starts_later", name=name, start_s=start_s))
    bias = "" if points else correction_named_in(path)
    return Measurements(angles, by_column(definitions), points, notes, measured, bias)
