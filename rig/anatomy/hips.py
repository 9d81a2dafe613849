"""Hip flexion: a thigh against the trunk or a pelvis, and against a modelled pelvis where none is seen."""

from dataclasses import replace

import numpy as np

from rig.anatomy import axes, tilt
from rig.model.angles import Angle, Hinge, Pose, Reading, per_pose
from rig.model.reasons import Reason
from rig.signal.vectors import atan2_deg, between_deg, cross, dot, square_to, wrapped_deg
from triangulate import Bools, Floats

ZERO = (
    "0° is a thigh square to the pelvis's ASIS-PSIS plane, as in a marker lab. That plane leans forward in "
    "standing, by about 12° and very differently between people, so a standing hip is not a goniometer's 0°."
)
MODELLED = (
    "Hip flexion is modelled: the pelvis was not seen, so its tilt is that of healthy people in this pose. "
    "An unusual tilt or a stiff spine does not show in it."
)
_MIN_OTHER_PROJECTION_RATIO = 0.15
"""The other thigh enters a hip with a weight of about a sixth, so it may lie further out of plane."""


def flexion(pose: Pose, up: Floats) -> Reading:
    """The thigh seen along the hip line, from hanging down under `up`, which is square to that line."""
    thigh = axes.thigh(pose)
    degrees = atan2_deg(dot(thigh, cross(up, axes.hip_line(pose))), -dot(thigh, up))
    off_plane = axes.thigh_in_plane(pose) < axes.MIN_PROJECTION_RATIO
    return wrapped_deg(degrees, axes.FLEXION_TOP_DEG), {Reason.OUT_OF_PLANE: off_plane}


@per_pose
def trunk_up(pose: Pose) -> Floats:
    return square_to(axes.trunk(pose), axes.hip_line(pose))


@per_pose
def thighs(pose: Pose) -> tuple[Floats, Floats, Bools]:
    """The thighs' mean angle to the trunk, this thigh's own, and where either is out of plane."""
    other = Pose(pose.points, pose.up, "right" if pose.side == "left" else "left")
    (this_deg, gates), (other_deg, _) = (flexion(leg, trunk_up(pose)) for leg in (pose, other))
    off_plane = gates[Reason.OUT_OF_PLANE] | (axes.thigh_in_plane(other) < _MIN_OTHER_PROJECTION_RATIO)
    return (this_deg + other_deg) / 2, this_deg, off_plane


def lean_deg(pose: Pose) -> Floats:
    """The trunk line's, forward from the vertical."""
    up = trunk_up(pose)
    return atan2_deg(-dot(pose.up, cross(up, axes.hip_line(pose))), dot(pose.up, up))


def with_lean(pose: Pose) -> Reading:
    (mean_deg, this_deg, off_plane), forward_deg = thighs(pose), lean_deg(pose)
    sideways_deg = 90 - between_deg(axes.hip_line(pose), pose.up)
    unseen = tilt.unseen_bend(mean_deg) | tilt.unseen_lean(mean_deg, forward_deg, sideways_deg)
    degrees = this_deg + tilt.WITH_LEAN.tilt_deg(mean_deg, forward_deg)
    return degrees, {Reason.OUT_OF_PLANE: off_plane, Reason.OUTSIDE_MODEL: unseen}


def with_fallback(hip: Angle) -> Angle:
    """Give the modelled hip its form for an unknown vertical, which is also one camera's."""
    fallback = replace(
        hip,
        definition="Thigh to pelvis, with the pelvis's tilt modelled from both thighs alone.",
        basis="modelled without a vertical",
        qualifier="modelled pelvis, no vertical",
        caveat=f"{MODELLED} With no vertical it takes the person to be upright: for someone lying down or "
        "bending right over, read thigh to trunk instead.",
        needs_vertical=False,
        formula=_without_lean,
        model_sd_deg=lambda pose: tilt.WITHOUT_LEAN.error_deg(thighs(pose)[0]),
        hinge=Hinge("trunk", "thigh", 1, model=_from_thighs),
    )
    return replace(hip, without_vertical=fallback)


def _without_lean(pose: Pose) -> Reading:
    mean_deg, this_deg, off_plane = thighs(pose)
    tilt_deg, _ = _from_thighs(mean_deg)
    unseen = np.isnan(tilt_deg) & np.isfinite(mean_deg)
    return this_deg + tilt_deg, {Reason.OUT_OF_PLANE: off_plane, Reason.OUTSIDE_MODEL: unseen}


def _from_thighs(mean_deg: Floats) -> tuple[Floats, Floats]:
    tilt_deg = np.where(tilt.unseen_bend(mean_deg), np.nan, tilt.WITHOUT_LEAN.tilt_deg(mean_deg))
    return tilt_deg, tilt.WITHOUT_LEAN.error_deg(mean_deg)
