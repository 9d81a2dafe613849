"""Vector algebra on (3, ...) arrays. With the coordinate first, each operation is a few flat loops."""

import numpy as np

from triangulate import Floats


def dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(a[0] * b[0] + a[1] * b[1] + a[2] * b[2])


def cross(a: Floats, b: Floats) -> Floats:
    return np.stack([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])


def length(a: Floats) -> Floats:
    return np.sqrt(dot(a, a))


def unit(a: Floats) -> Floats:
    """NaN for a vector of no length."""
    return a / length(a)


def square_to(a: Floats, axis: Floats) -> Floats:
    """The direction of the part of `a` that is square to a unit `axis`."""
    return unit(a - dot(a, axis) * axis)


def atan2_deg(y: Floats, x: Floats) -> Floats:
    return np.asarray(np.arctan2(y, x) * (180 / np.pi))


def between_deg(a: Floats, b: Floats) -> Floats:
    """0 to 180. Unlike arccos, this keeps its precision near both ends."""
    return atan2_deg(length(cross(a, b)), dot(a, b))


def wrapped_deg(angle_deg: Floats, top_deg: float = 180.0) -> Floats:
    """The same direction within (top - 360, top]."""
    return np.asarray(angle_deg - 360 * np.ceil((angle_deg - top_deg) / 360))
