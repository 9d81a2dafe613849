"""A headset's log: a table of times, and the position and perhaps orientation of head and hands."""

import re
from pathlib import Path
from typing import Literal

import numpy as np

from rig.analyses.repetitions.performance import HEAD_HANDS, Performance
from rig.errors import InputError
from rig.formats.series_csv import read_series
from rig.formats.tables import key, numbers
from rig.units import METRES
from triangulate import Floats

Axes = Literal["openxr", "unity", "z-up"]
"""Right-handed with y up; left-handed with y up; right-handed with z up."""

_COLUMN = re.compile(
    r"(?P<part>head|headset|hmd|left|right)(?:hand|controller)?"
    r"(?:p|pos|position|(?P<turn>q|quat|rot|rotation|orientation))?(?P<axis>[xyzw])(?:m|cm|mm)?"
)
_REACH_M = (0.15, 1.3)
"""From head to hand. The bounds are under ten times apart, so only one unit fits."""


def read_headset(path: Path, axes: Axes = "openxr") -> Performance | None:
    """The take, or None if the table holds a body's points rather than a headset's."""
    time_s, table = read_series(path)
    if any(re.search("shoulder|hip|knee", key(name)) for name in table.columns):
        return None
    columns: dict[str, str] = {}
    for name in table.columns:
        if found := _COLUMN.fullmatch(key(name).replace("_", "")):
            joint = f"{found['part']}_hand" if found["part"] in ("left", "right") else "head"
            meaning = f"{joint}_{'q' if found['turn'] else ''}{found['axis']}"
            if columns.setdefault(meaning, name) != name:
                raise InputError(
                    "headset_column_twice", path=path, first=columns[meaning], second=name, meaning=meaning
                )
    places = [f"{joint}_{axis}" for joint in HEAD_HANDS for axis in "xyz"]
    turns = [f"{joint}_q{axis}" for joint in HEAD_HANDS for axis in "xyzw"]
    if missing := [name for name in places if name not in columns]:
        raise InputError("headset_column_missing", path=path, missing=missing[0], places=places)

    def read(names: list[str]) -> Floats:
        return numbers(table[[columns[name] for name in names]], path).reshape(
            len(table), len(HEAD_HANDS), -1
        )

    xyz = read(places)
    # A runtime reports a lost controller at the origin.
    xyz[(xyz == 0).all(axis=2) | np.isnan(xyz).any(axis=2)] = np.nan
    quaternions = read(turns) if all(name in columns for name in turns) else None
    if axes == "unity":
        xyz = xyz * (1, 1, -1)
        quaternions = None if quaternions is None else quaternions * (-1, -1, 1, 1)
    up = np.eye(3)[2 if axes == "z-up" else 1]
    return Performance(
        str(path),
        HEAD_HANDS,
        time_s - time_s[0],
        xyz * _metres_per_unit(xyz, path),
        up,
        quaternions,
        "headset",
    )


def _metres_per_unit(xyz: Floats, path: Path) -> float:
    reaches = np.linalg.norm(xyz[:, 1:] - xyz[:, :1], axis=2)
    if not np.isfinite(reaches).any():
        raise InputError("headset_not_tracked", path=path)
    reach = float(np.nanmedian(reaches))
    for scale in METRES.values():
        if _REACH_M[0] < reach * scale < _REACH_M[1]:
            return scale
    raise InputError("headset_unit_unknown", path=path, reach=reach)
