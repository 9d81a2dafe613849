"""CSV or Excel tables with a row for each frame: angles, or points as `NAME_x`, `NAME_y`, `NAME_z`."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from rig.anatomy import canonical_names, is_human, skeleton_of
from rig.errors import InputError
from rig.formats.keypoints import deeplabcut
from rig.formats.markers import MarkerTable, checked_times
from rig.formats.tables import as_text, key, numbers, read_table, read_text
from rig.formats.text_rows import csv_line, timed, write_rows
from rig.model.motion import Points, given_points
from rig.units import METRES
from triangulate import Floats, Ints

_SECONDS_PER = dict.fromkeys(("time_s", "time", "t", "t_s", "time_sec", "time_seconds", "seconds"), 1.0)
_SECONDS_PER["time_ms"] = 0.001
_FRAME_COLUMNS = ("frame", "frames", "fnum", "frame_number", "sync_index")
_COORDINATE = re.compile(r"(.+?)[\s_.:-]+([xyz])(?:[\s_(\[]+(m|cm|mm)[)\]]?)?", re.IGNORECASE)


def read_series(path: Path, fps: float | None = None) -> tuple[Floats, pd.DataFrame]:
    """The times, and the table's other columns as text. `fps` serves a table that has only frame numbers."""
    clocks = (*_SECONDS_PER, *_FRAME_COLUMNS)

    def is_header(keys: list[str]) -> bool:
        timed = sum(map(bool, keys)) > 1 and bool({*keys} & {*clocks})
        return timed or sum(bool(_COORDINATE.fullmatch(name)) for name in keys) > 2

    table = _a_row_a_frame(read_table(path, is_header, "time_s"), path)
    if not {*map(key, table.columns)} & {*clocks}:
        table = table.assign(frame=_row_numbers(table, path).astype(str))
    named = {key(name): name for name in table.columns}
    clock = next(name for name in clocks if name in named)
    if clock in _SECONDS_PER:
        scale = _SECONDS_PER[clock]
    elif fps is not None and fps > 0:
        scale = 1 / fps
    else:
        raise InputError("time_column_missing", path=path)
    time_s = checked_times(numbers(table[[named[clock]]], path)[:, 0] * scale, list(table.index), path)
    return time_s, table.drop(columns=[name for spelt, name in named.items() if spelt in clocks])


def _row_numbers(table: pd.DataFrame, path: Path) -> Ints:
    """A frame with nobody in it is a row of empty cells, and counts. A line with no cells at all does not."""
    lines = table.index.to_numpy()
    if path.suffix.lower() == ".xlsx":
        return np.asarray(lines - lines[0])
    numbered = np.cumsum([bool(line.strip(" ")) for line in read_text(path).split("\n")])[lines - 1]
    return np.asarray(numbered - numbered[0])


def _a_row_a_frame(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """From FreeMoCap's row for each point of each frame; any other table stays as it is."""
    rows = table.rename(columns=key)
    if "point_id" in rows:
        raise InputError("points_numbered", path=path)
    if not {"frame", "keypoint", "x", "y", "z"} <= set(rows.columns):
        return table
    names = [name for name in ("keypoint", "model", "trajectory") if name in rows]
    rows = rows.assign(**{n: rows[n].map({text: key(text) for text in rows[n].unique()}) for n in names})
    if "trajectory" in rows:
        rows = rows[rows["trajectory"] == "3d_xyz"]
    if "model" in rows:
        part = rows["model"].str.extract(r"(left_hand|right_hand|hand|face|com)", expand=False)
        rows = rows.assign(keypoint=(part + "_").fillna("") + rows["keypoint"])
    if rows.empty or rows.duplicated(["frame", "keypoint"]).any():
        raise InputError("point_twice_a_frame", path=path)
    firsts = rows.drop_duplicates("frame")["frame"]
    wide = rows.pivot(index="frame", columns="keypoint", values=[*"xyz"]).reindex(firsts).fillna("")
    names = [f"{point}_{axis}" for axis, point in wide.columns.to_flat_index().to_numpy()]
    return wide.set_axis(names, axis="columns").reset_index().set_axis(firsts.index)


def read_points_csv(path: Path, fps: float | None = None) -> MarkerTable:
    if deeplabcut.is_table(path):
        return deeplabcut.read_3d(path, fps)
    time_s, table = read_series(path, fps)
    labels: dict[str, str] = {}
    columns, units = {}, set()
    for name in table.columns:
        if found := _COORDINATE.fullmatch(name):
            label = labels.setdefault(key(found[1]), found[1].removeprefix("'"))
            columns[label, found[2].lower()] = name
            units.add((found[3] or "").lower())
    wanted = [(label, axis) for label in labels.values() for axis in "xyz"]
    if missing := [pair for pair in wanted if pair not in columns]:
        raise InputError("point_column_missing", path=path, column="_".join(missing[0]))
    if not labels:
        raise InputError("no_point_columns", path=path)
    if len(units) > 1:
        raise InputError("units_mixed", path=path)
    xyz = numbers(table[[columns[pair] for pair in wanted]], path).reshape(len(table), -1, 3)
    # FreeMoCap tells the body's points from the hands' and the face's by a prefix.
    bare = tuple(re.sub(r"(?i)^body[\s_]", "", label) for label in labels.values())
    names = bare if is_human(canonical_names(bare)) else tuple(labels.values())
    return MarkerTable(names, time_s, xyz, next(iter(units & METRES.keys()), None), None)


def write_series(path: Path, table: pd.DataFrame, decimals: int) -> None:
    """`time_s`, then numbers, with an empty cell for NaN."""
    header, values = csv_line([as_text(name) for name in table.columns]), table.to_numpy(np.float64)
    write_rows(path, header, len(values), lambda rows: timed(values[rows], decimals), ",")


def points_of(table: pd.DataFrame) -> Points:
    """From a table like `points.csv`, in metres. Its `attrs` may give the vertical, as `up`."""
    joints = [name[:-2] for name in map(str, table.columns) if name.endswith("_x")]
    columns = ["time_s", *(f"{joint}_{axis}" for joint in joints for axis in "xyz")]
    if not joints or table.empty or not table.columns.is_unique or not set(columns) <= set(table.columns):
        raise InputError("not_a_table_of_points")
    values, up = table[columns].to_numpy(np.float64), table.attrs.get("up")
    if not (np.diff(values[:, 0]) > 0).all():
        raise InputError("table_time_not_rising")
    xyz_m = values[:, 1:].reshape(len(table), -1, 3)
    return given_points(skeleton_of(joints), values[:, 0], xyz_m, None if up is None else np.array(up))
