"""Units of length and names of axes, as files and flags give them."""

import numpy as np

from rig.errors import InputError
from triangulate import Floats

METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_AXES = {
    sign + name: float(f"{sign}1") * axis + 0.0
    for name, axis in zip("xyz", np.eye(3), strict=True)
    for sign in ("", "-")
}


def metres_per(unit: str) -> float:
    if (metres := METRES.get(unit.strip().casefold())) is None:
        raise InputError("unknown_unit", unit=unit, known=list(METRES))
    return metres


def axis_vector(name: str) -> Floats:
    if (axis := _AXES.get(name.strip().casefold().removeprefix("+"))) is None:
        raise InputError("unknown_axis", name=name, known=list(_AXES))
    return axis.copy()


def parse_up(axis: str) -> Floats | None:
    """What `--up` means: `z`, `-y` and the like, or `none`."""
    return None if axis.strip().casefold() == "none" else axis_vector(axis)


def axis_name(vector: Floats | None) -> str | None:
    """The name of the axis that this is, if it is one."""
    return next(
        (name for name, axis in _AXES.items() if vector is not None and np.allclose(axis, vector)), None
    )
