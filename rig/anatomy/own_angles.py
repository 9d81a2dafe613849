"""The angles that a skeleton file defines. Their kinds, zeros and signs are Anipose's."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from rig.anatomy.angles import MIN_BEND_RATIO
from rig.model.angles import Angle, Pose, Reading
from rig.model.reasons import Reason
from rig.signal.vectors import atan2_deg, between_deg, cross, dot, length, square_to, unit
from triangulate import Bools, Floats

KINDS = ("flex", "axis", "cross-axis", "chain")
BACKWARDS = "/"
"""After a point of a chain: that joint bends the other way."""

_Formula = Callable[..., Reading]


def kind_and_points(words: Sequence[str]) -> tuple[str, Sequence[str]]:
    """An entry of `[angles]`. Raises `ValueError` if it defines no angle."""
    named = bool(words) and (words[0] == "chain" or (words[0] in KINDS and len(words) == 4))
    kind, points = (words[0], words[1:]) if named else ("flex", words)
    if len(set(points)) < len(points) or (len(points) < 2 if kind == "chain" else len(points) != 3):
        raise ValueError("not three different points, nor a chain")
    return kind, points


def own_angles(name: str, words: Sequence[str], axes_from_world: Floats) -> list[Angle]:
    """One angle of this name; or a chain's, which are named after its points."""
    kind, points = kind_and_points(words)

    def angle(name: str, positive: str, text: str, formula: _Formula, joints: Sequence[str]) -> Angle:
        def read(pose: Pose) -> Reading:
            return formula(*(np.tensordot(axes_from_world, pose[joint], 1) for joint in joints))

        twist = positive == _TWIST
        definition = text.format(*joints)
        return Angle(name, positive, definition, sided=False, formula=read, joints=tuple(joints), axial=twist)

    if kind == "chain":
        return [angle(*parts) for parts in _chain(points)]
    return [angle(name, *_OF_THREE_POINTS[kind], points)]


def _flex(a: Floats, b: Floats, c: Floats) -> Reading:
    return between_deg(unit(a - b), unit(c - b)), {}


def _axis(a: Floats, b: Floats, c: Floats) -> Reading:
    return _from_x(unit(a - b), b - c, _straight(a, b, c))


def _cross_axis(a: Floats, b: Floats, c: Floats) -> Reading:
    return _from_x(unit(cross(a - b, b - c)), c - a, _straight(a, b, c))


def _from_x(axis: Floats, pointer: Floats, straight: Bools) -> Reading:
    """Where `pointer` points about an axis, from the x axis."""
    x = square_to(np.eye(3)[0].reshape(3, *[1] * (axis.ndim - 1)), axis)
    degrees = atan2_deg(dot(pointer, cross(axis, x)), dot(pointer, x))
    return degrees, {Reason.LIMB_TOO_STRAIGHT: straight, Reason.SINGULAR_POSE: _along_x(axis)}


def _straight(a: Floats, b: Floats, c: Floats) -> Bools:
    return length(cross(unit(b - a), unit(c - b))) < MIN_BEND_RATIO


def _along_x(direction: Floats) -> Bools:
    """A turn from the x axis is read from what stands off it, so it has a twist's gate."""
    return np.asarray(np.hypot(direction[1], direction[2]) < MIN_BEND_RATIO)


_TWIST = "by the right-hand rule"
_FLEX = "At {1}, between {0} and {2}. Straight is 180°."
_OF_THREE_POINTS: dict[str, tuple[str, str, _Formula]] = {
    "flex": ("straighter", _FLEX, _flex),
    "axis": (_TWIST, "The line from {2} to {1}, about that from {1} to {0}, from the x axis.", _axis),
    "cross-axis": (
        _TWIST,
        "The line from {0} to {2}, in their plane with {1}, from the x axis.",
        _cross_axis,
    ),
}


def _chain(marked: Sequence[str]) -> Iterator[tuple[str, str, str, _Formula, Sequence[str]]]:
    """The first segment against the axes; then each joint's bend, and each inner segment's twist."""
    points = [point.removesuffix(BACKWARDS) for point in marked]
    senses = [-1.0 if point.endswith(BACKWARDS) else 1.0 for point in marked]
    first = "The line from {0} to {1}, "
    yield f"{points[0]}_flex", "towards x", first + "out of the y-z plane.", _first_flex, points[:2]
    if len(points) > 2:
        text = "The plane of {0}, {1} and {2}, about the first two, from the x axis."
        yield f"{points[0]}_rot", _TWIST, text, _first_twist(senses[1]), points[:3]
    yield f"{points[0]}_abduct", "towards -y", first + "about x, from z.", _first_abduction, points[:2]
    for i, joint in enumerate(points[1:-1], 1):
        positive, text = ("straighter", _FLEX) if senses[i] > 0 else ("bent", _FLEX.replace("180", "-180"))
        yield f"{joint}_flex", positive, text, _signed_flex(senses[i]), points[i - 1 : i + 2]
        if i + 2 < len(points):
            text = "The plane of {1}, {2} and {3} against that of {0}, {1} and {2}."
            yield f"{joint}_rot", _TWIST, text, _dihedral(senses[i] * senses[i + 1]), points[i - 1 : i + 3]


def _first_flex(a: Floats, b: Floats) -> Reading:
    along = unit(b - a)
    return atan2_deg(along[0], np.hypot(along[1], along[2])), {}


def _first_abduction(a: Floats, b: Floats) -> Reading:
    along = unit(b - a)
    return atan2_deg(-along[1], along[2]), {Reason.SINGULAR_POSE: _along_x(along)}


def _first_twist(sense: float) -> _Formula:
    return lambda a, b, c: _from_x(unit(b - a), sense * (c - b), _straight(a, b, c))


def _signed_flex(sense: float) -> _Formula:
    return lambda a, b, c: (sense * _flex(a, b, c)[0], {})


def _dihedral(sense: float) -> _Formula:
    def read(a: Floats, b: Floats, c: Floats, d: Floats) -> Reading:
        before, after = cross(b - a, c - b), -sense * cross(c - b, d - c)
        degrees = atan2_deg(dot(cross(before, after), unit(c - b)), dot(before, after))
        return degrees, {Reason.LIMB_TOO_STRAIGHT: _straight(a, b, c) | _straight(b, c, d)}

    return read
