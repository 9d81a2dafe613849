"""Where the force plates lie, in a calibration's metadata: `[metadata.plates.NAME]`, with `corners_m`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rig.errors import InputError
from triangulate import Floats, Rig

_SHORTEST_SIDE_M, _LONGEST_SIDE_M = 0.1, 20.0
"""A plate whose sides lie outside these was typed in another unit."""
_SQUARE_WITHIN_M = 0.02
"""How far a rectangle's diagonals may differ in their lengths and their middles."""


def plate_corners_m(metadata: Mapping[str, Any], path: Path) -> dict[str, Floats]:
    """(4, 3) by each plate's name, in C3D's order. `path` is the calibration's, for an error."""
    tables, corners = metadata.get("plates"), {}
    for name, table in tables.items() if isinstance(tables, dict) else ():
        try:
            corners[name] = np.array(table["corners_m"], np.float64).reshape(4, 3)
        except (KeyError, TypeError, ValueError):
            corners[name] = np.zeros((4, 3))
        if not is_plate(corners[name]):
            raise InputError("plate_place_damaged", path=path, plate=name)
    return corners


def is_plate(corners_m: Floats) -> bool:
    sides_m = np.linalg.norm(corners_m - np.roll(corners_m, 1, axis=0), axis=1)
    diagonals_m = np.linalg.norm(corners_m[:2] - corners_m[2:], axis=1)
    skew_m = max(np.ptp(diagonals_m), np.linalg.norm((1, -1, 1, -1) @ corners_m) / 2)
    return bool(
        sides_m.min() >= _SHORTEST_SIDE_M and sides_m.max() <= _LONGEST_SIDE_M and skew_m < _SQUARE_WITHIN_M
    )


def with_plates(metadata: Mapping[str, Any], corners_m: Mapping[str, Floats]) -> dict[str, Any]:
    """With these plates in place of any that it had."""
    tables = {name: {"corners_m": corners.round(4).tolist()} for name, corners in corners_m.items()}
    return {key: value for key, value in metadata.items() if key != "plates"} | (
        {"plates": tables} if tables else {}
    )


def in_new_axes(metadata: Mapping[str, Any], path: Path, before: Rig, after: Rig) -> dict[str, Any]:
    """The metadata of the same cameras with another floor. The plates keep their place among the cameras."""
    old, new = before.cameras[0], after.cameras[0]
    moved_m = {
        name: (corners_m @ old.rotation.T + old.translation_m - new.translation_m) @ new.rotation
        for name, corners_m in plate_corners_m(metadata, path).items()
    }
    return with_plates(metadata, moved_m)
