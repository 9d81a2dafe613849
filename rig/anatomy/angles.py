"""A person's joint angles. Each is defined here alone; `docs/reference/angles.md` draws zeros and signs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rig.anatomy import axes, hips, tilt
from rig.anatomy.axes import FLEXION_TOP_DEG, MIN_PROJECTION_RATIO
from rig.anatomy.errors import ERRORS
from rig.model.angles import Angle, Hinge, Pose, Reading, per_pose
from rig.model.reasons import Reason
from rig.signal.vectors import atan2_deg, between_deg, cross, dot, length, square_to, unit, wrapped_deg
from triangulate import Bools, Floats

MIN_BEND_RATIO = 0.30
"""The least share of the shank or forearm that must stand off the upper limb's axis: a bend of 17.5°.

A twist is read from that offset alone. At 0.30 a forearm's is 75 mm, so 10 mm at the wrist is already 8°.
"""
MAX_TWIST_ELEVATION_DEG = 150.0
"""Overhead, every swing from hanging down is a shortest one, so the twist loses its zero."""
MAX_VALGUS_BEND_DEG = 60.0
"""Past this the hip-to-ankle line is short, and a wide squat would read -90° of valgus."""

HIPS, SHOULDERS = ("left_hip", "right_hip"), ("left_shoulder", "right_shoulder")
_TRUNK, _LEG = (*HIPS, *SHOULDERS), (*HIPS, "knee", "ankle")

ANGLES: list[Angle] = []
"""In the order of the columns of `angles.csv`."""

_Formula = Callable[[Pose], Reading]


def angle(positive: str, joints: tuple[str, ...], **traits: Any) -> Callable[[_Formula], _Formula]:
    """Make a function an angle of its name. Its docstring is the definition that reports show."""

    def define(formula: _Formula) -> _Formula:
        definition = " ".join((formula.__doc__ or "").split())
        fields = ERRORS.get(formula.__name__, {}) | traits
        ANGLES.append(Angle(formula.__name__, positive, definition, formula=formula, joints=joints, **fields))
        return formula

    return define


@angle(
    "forward",
    (*_TRUNK, "left_knee", "right_knee"),
    basis="modelled",
    qualifier="modelled pelvis",
    caveat=hips.MODELLED,
    zero=hips.ZERO,
    steady=True,
    needs_vertical=True,
    top_deg=FLEXION_TOP_DEG,
    model_sd_deg=lambda pose: tilt.WITH_LEAN.error_deg(hips.thighs(pose)[0]),
)
def hip_flexion(pose: Pose) -> Reading:
    """Thigh to pelvis, with the pelvis's tilt modelled from both thighs and the trunk's lean."""
    return hips.with_lean(pose)


ANGLES[-1] = hips.with_fallback(ANGLES[-1])


@angle("outward", (*HIPS, "knee"), steady=True)
def hip_abduction(pose: Pose) -> Reading:
    """How far the thigh leaves the pelvis's sagittal plane."""
    return atan2_deg(pose.outward * dot(axes.thigh(pose), axes.hip_line(pose)), axes.thigh_in_plane(pose)), {}


@angle("internal", _LEG, axial=True, total="Hip Total ARC")
def hip_rotation(pose: Pose) -> Reading:
    """The twist about the thigh, read from the way the bent shank points."""
    straight = (length(cross(axes.thigh(pose), axes.shank(pose))) < MIN_BEND_RATIO) | (_knee_bend(pose) < 0)
    off_plane = axes.thigh_in_plane(pose) < MIN_PROJECTION_RATIO
    return _thigh_twist(pose), {Reason.LIMB_TOO_STRAIGHT: straight, Reason.SINGULAR_POSE: off_plane}


@angle(
    "forward",
    (*_TRUNK, "knee"),
    caveat="Thigh to trunk is not the hip's own angle: it includes the spine's bending.",
    steady=True,
    top_deg=FLEXION_TOP_DEG,
    hinge=Hinge("trunk", "thigh", 1),
)
def thigh_trunk_flexion(pose: Pose) -> Reading:
    """The thigh seen along the hip line, from in line with the trunk."""
    return hips.flexion(pose, hips.trunk_up(pose))


@angle("bent", _LEG, steady=True, hinge=Hinge("thigh", "shank", -1))
def knee_flexion(pose: Pose) -> Reading:
    """From thigh to shank. Hyperextension is negative."""
    return _knee_bend(pose), {}


@angle("knee inward", _LEG, caveat="Knee valgus is a projection angle: it includes hip rotation.")
def knee_valgus(pose: Pose) -> Reading:
    """From thigh to shank, seen in the plane of the hip line and the hip-to-ankle line."""
    thigh, shank, down = axes.thigh(pose), axes.shank(pose), unit(pose["ankle"] - pose["hip"])
    out = pose.outward * square_to(axes.hip_line(pose), down)
    valgus = atan2_deg(dot(shank, out), dot(shank, down)) - atan2_deg(dot(thigh, out), dot(thigh, down))
    return valgus, {Reason.OUT_OF_PLANE: _knee_bend(pose) > MAX_VALGUS_BEND_DEG}


@angle(
    "toes up",
    ("knee", "ankle", "heel", "big_toe"),
    hinge=Hinge("shank", "foot", 1, zero_deg=90),
)
def ankle_dorsiflexion(pose: Pose) -> Reading:
    """The line from heel to big toe against the shank, 0 when square."""
    return between_deg(axes.shank(pose), unit(pose["big_toe"] - pose["heel"])) - 90, {}


@angle("sole inward", ("knee", "ankle", "big_toe", "small_toe"))
def ankle_inversion(pose: Pose) -> Reading:
    """The line of the two toes against the shank, 0 when square."""
    return between_deg(axes.shank(pose), unit(pose["big_toe"] - pose["small_toe"])) - 90, {}


@angle("forward", (*_TRUNK, "elbow"), steady=True, top_deg=FLEXION_TOP_DEG, hinge=Hinge("trunk", "arm", 1))
def shoulder_flexion(pose: Pose) -> Reading:
    """The upper arm seen in the chest's sagittal plane, from hanging down."""
    ahead, aside, below = axes.arm_in_chest(pose)
    return _arm_in_plane(ahead, aside, below)


@angle("outward", (*_TRUNK, "elbow"), top_deg=FLEXION_TOP_DEG)
def shoulder_abduction(pose: Pose) -> Reading:
    """The upper arm seen in the chest's frontal plane, from hanging down."""
    ahead, aside, below = axes.arm_in_chest(pose)
    return _arm_in_plane(aside, ahead, below)


@angle("raised", (*_TRUNK, "elbow"), steady=True)
def shoulder_elevation(pose: Pose) -> Reading:
    """From hanging down to the upper arm, in whatever plane."""
    return between_deg(axes.arm(pose), -axes.trunk(pose)), {}


@angle("internal", (*_TRUNK, "elbow", "wrist"), axial=True, total="Shoulder Total ROM")
def shoulder_rotation(pose: Pose) -> Reading:
    """The twist about the upper arm, read from the way the bent forearm points."""
    arm, forearm = axes.arm(pose), axes.forearm(pose)
    (forward, out, up), (ahead, aside, below) = axes.chest(pose), axes.arm_in_chest(pose)
    # The shortest swing from hanging down to `arm` carries a level vector w to w - (w . arm) * halfway.
    halfway = (arm - up) / (1 + below)
    twist = atan2_deg(-dot(forearm, out - aside * halfway), dot(forearm, forward - ahead * halfway))
    return twist, {
        Reason.LIMB_TOO_STRAIGHT: length(cross(arm, forearm)) < MIN_BEND_RATIO,
        Reason.SINGULAR_POSE: below < np.cos(np.radians(MAX_TWIST_ELEVATION_DEG)),
    }


@angle(
    "bent",
    ("shoulder", "elbow", "wrist"),
    caveat="Elbow flexion in 3D is unsigned: three points can't tell hyperextension from a slight bend. "
    "With one camera it is signed, and a slight bend towards or away from the lens reads as straight.",
    hinge=Hinge("arm", "forearm", 1),
)
def elbow_flexion(pose: Pose) -> Reading:
    """From upper arm to forearm."""
    return between_deg(axes.arm(pose), axes.forearm(pose)), {}


@angle("forward", _TRUNK, sided=False, needs_vertical=True)
def trunk_flexion(pose: Pose) -> Reading:
    """The trunk line against the vertical, the way the hips face."""
    trunk, forward = axes.trunk(pose), cross(pose.up, axes.level_right(pose))
    return atan2_deg(dot(trunk, forward), dot(trunk, pose.up)), on_one_side(pose)


@angle("rightward", _TRUNK, sided=False, needs_vertical=True)
def trunk_lateral_bend(pose: Pose) -> Reading:
    """How far the trunk line leans to the side."""
    return 90 - between_deg(axes.trunk(pose), axes.level_right(pose)), on_one_side(pose)


@angle("rightward", _TRUNK, sided=False, axial=True)
def trunk_rotation(pose: Pose) -> Reading:
    """The shoulder line against the hip line, about the trunk line."""
    shoulders, hips = axes.shoulder_line(pose), axes.hip_line(pose)
    return atan2_deg(dot(cross(shoulders, hips), axes.trunk(pose)), dot(shoulders, hips)), {}


@angle("right side down", HIPS, sided=False, needs_vertical=True)
def pelvis_obliquity(pose: Pose) -> Reading:
    """The hip line against the horizontal."""
    return between_deg(axes.hip_line(pose), pose.up) - 90, {}


@angle("rightward", HIPS, sided=False, needs_vertical=True, axial=True, heading=True)
def pelvis_rotation(pose: Pose) -> Reading:
    """The hip line's heading, from the first one measured."""
    right, north = axes.level_right(pose), axes.north(pose)
    return atan2_deg(dot(cross(right, north), pose.up), dot(right, north)), on_one_side(pose)


ANGLES.append(Angle("pelvis_tilt", "", "Not measured: two hip centres don't show it.", sided=False))


@per_pose
def _thigh_twist(pose: Pose) -> Floats:
    """Turning the hip inward swings a bent shank outward."""
    thigh, shank, right = axes.thigh(pose), axes.shank(pose), axes.hip_line(pose)
    return atan2_deg(
        pose.outward * dot(shank, square_to(right, thigh)), dot(shank, unit(cross(thigh, right)))
    )


@per_pose
def _knee_bend(pose: Pose) -> Floats:
    """Sign the angle between thigh and shank, without a jump.

    No knee is quite straight sideways, so giving the whole bend a sign would leap from +5° to -5° on the
    way into hyperextension. Near straight only the part about the hip line counts; the rest comes in
    by the time a twist can be read. A bend too deep to be hyperextension is positive whichever way it
    points, as is one of a thigh that lies along the hip line and so gives no axis.
    """
    bend_deg, in_plane = between_deg(axes.thigh(pose), axes.shank(pose)), axes.thigh_in_plane(pose)
    backward = np.cos(np.radians(_thigh_twist(pose)))
    share = np.clip(backward * np.interp(bend_deg, (10, 17.5), (1, 2)), -1, 1)
    unsigned = np.fmax(np.interp(bend_deg, (30, 45), (0, 1)), np.interp(in_plane, (0.1, 0.3), (1, 0)))
    return bend_deg * np.where(unsigned == 1, 1, share + (1 - share) * unsigned)


def _arm_in_plane(along: Floats, across: Floats, below: Floats) -> Reading:
    # Above the horizontal the projection grows again, and pure abduction would read as 180° of flexion.
    off_plane = (np.hypot(along, below) < MIN_PROJECTION_RATIO) | ((below < 0) & (abs(along) < abs(across)))
    return wrapped_deg(atan2_deg(along, below), FLEXION_TOP_DEG), {Reason.OUT_OF_PLANE: off_plane}


def on_one_side(pose: Pose) -> dict[Reason, Bools]:
    """The hips of someone lying on their side face no way along the floor."""
    return {Reason.SINGULAR_POSE: length(cross(axes.hip_line(pose), pose.up)) < MIN_PROJECTION_RATIO}
