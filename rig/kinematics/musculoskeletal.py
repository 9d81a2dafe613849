"""What a musculoskeletal model is to follow, and which of its coordinates our points then show.

The coordinates have the names that Rajagopal's family, gait2392 and Pose2Sim's models give them.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from rig.anatomy import axes, hips, skeleton_of, tilt
from rig.anatomy.angles import HIPS, MIN_BEND_RATIO, SHOULDERS
from rig.anatomy.pelvis import find_pelvis
from rig.errors import InputError
from rig.model.angles import SIDES, Angles, Pose
from rig.model.motion import Points, given_points, smallest_turn
from rig.model.reasons import Reason
from rig.signal.vectors import cross, length
from triangulate import Bools, Floats

PELVIS_FRONT = "pelvis_front"
"""A point that stands for the pelvis's tilt, `FRONT_M` ahead of mid-hip on the model's level pelvis."""
FRONT_M = 0.2
LEVEL_PELVIS_DEG = 12.0
"""The ASIS-PSIS plane's forward lean when the model's pelvis is level: the mean in upright walking."""
MAX_MISS_M = 0.1
"""Further than this from its point, a joint is no longer following it."""

_UP = np.array([0.0, 1, 0])
_LIMBS = ("hip", "knee", "ankle", "heel", "big_toe", "shoulder", "elbow", "wrist")
_LEG, _TRUNK = (*HIPS, "knee", "ankle"), (*HIPS, *SHOULDERS)
_ARM = (*_TRUNK, "elbow")
# A coordinate, by each name that it has: the points that it needs, and our angle at the same joint.
_COORDINATES = {
    "pelvis_tx pelvis_ty pelvis_tz pelvis_list pelvis_rotation": (HIPS, ""),
    "pelvis_tilt": ((*HIPS, PELVIS_FRONT), ""),
    "hip_flexion": ((*HIPS, PELVIS_FRONT, "knee"), "hip_flexion"),
    "hip_adduction": ((*HIPS, "knee"), "hip_abduction"),
    "hip_rotation": (_LEG, "hip_rotation"),
    "knee_angle": (_LEG, "knee_flexion"),
    "ankle_angle": ((*_LEG, "heel", "big_toe"), "ankle_dorsiflexion"),
    "lumbar_extension L5_S1_Flex_Ext": ((*_TRUNK, PELVIS_FRONT), ""),
    "lumbar_bending L5_S1_Lat_Bending": (_TRUNK, ""),
    "lumbar_rotation L5_S1_axial_rotation": (_TRUNK, "trunk_rotation"),
    "arm_flex arm_add": (_ARM, "shoulder_elevation"),
    "arm_rot": ((*_ARM, "wrist"), "shoulder_rotation"),
    "elbow_flex": ((*_ARM, "wrist"), "elbow_flexion"),
}
_TWISTS = {"hip_rotation": (axes.thigh, axes.shank), "arm_rot": (axes.arm, axes.forearm)}
# These say that our definition has no value, not that the points are in doubt.
_OF_THE_DEFINITION = (
    Reason.MEASURED,
    Reason.OUT_OF_PLANE,
    Reason.LIMB_TOO_STRAIGHT,
    Reason.SINGULAR_POSE,
    Reason.NO_FLOOR,
)


@dataclass(frozen=True, eq=False)
class Targets:
    points: Points
    """Y up, with the person first facing about +X."""
    turned_deg: int
    """About the vertical, anticlockwise from above, from the axes of `points.trc`. Quarter turns only."""
    pelvis_measured: bool
    model_from_world: Floats
    """(3, 3): the whole turn from the axes of the result."""

    @property
    def by_name(self) -> dict[str, Floats]:
        """Each (3, frame)."""
        return dict(zip(self.points.joints, np.moveaxis(self.points.xyz_m, 0, -1), strict=True))


@dataclass(frozen=True, eq=False)
class Support:
    """What the points say of one coordinate."""

    needs: tuple[str, ...]
    shown: Bools
    """(frame,): false in a gap."""
    locked: bool = False
    doubt: str = ""
    """Why it is not measured, if it isn't."""
    bridged: Bools | None = None
    """(frame,): where it is to be interpolated from the frames around."""

    @property
    def seen_bent(self) -> Bools:
        """(frame,): where a twist's limb is bent enough to show it."""
        return self.shown if self.bridged is None else self.shown & ~self.bridged


def targets_of(points: Points) -> Targets:
    if points.up is None:
        raise InputError("model_needs_vertical")
    everything = dict(zip(points.joints, np.moveaxis(points.stood_up(_UP), 0, -1), strict=True))
    seen = {name: xyz for name, xyz in everything.items() if np.isfinite(xyz).any()}
    at = {name: seen[name] for s in SIDES.values() for joint in _LIMBS if (name := f"{s}_{joint}") in seen}
    pose, pelvis = Pose(at, _UP[:, None], "left"), find_pelvis(seen)
    with np.errstate(invalid="ignore", divide="ignore"):
        right = axes.hip_line(pose)
        if pelvis:
            up, tilt_deg = pelvis.axes(seen)[1], np.zeros(1)
        else:
            up, tilt_deg = (
                hips.trunk_up(pose),
                tilt.WITH_LEAN.tilt_deg(hips.thighs(pose)[0], hips.lean_deg(pose)),
            )
            tilt_deg[np.any(list(hips.with_lean(pose)[1].values()), axis=0)] = np.nan
    facing = cross(_UP[:, None], right)[:, np.isfinite(right[0])]
    if not facing.size or not (pelvis or set(SHOULDERS) <= set(at)):
        raise InputError("model_needs_trunk")
    turn = np.radians(tilt_deg - LEVEL_PELVIS_DEG)
    ahead = np.cos(turn) * cross(up, right) - np.sin(turn) * up
    at[PELVIS_FRONT] = (at[HIPS[0]] + at[HIPS[1]]) / 2 + FRONT_M * ahead
    # OpenSim's pelvis angles are tilt, list and rotation only for someone who faces along X.
    quarters = round(np.arctan2(facing[2, 0], facing[0, 0]) / (np.pi / 2)) % 4
    turned = np.linalg.matrix_power([[0, 0, 1], [0, 1, 0], [-1, 0, 0]], quarters)
    xyz_m = np.moveaxis(np.array(list(at.values())), -1, 0) @ turned.T
    stood = given_points(skeleton_of(at), points.time_s, xyz_m, _UP)
    return Targets(stood, 90 * quarters, pelvis is not None, turned @ smallest_turn(points.up, _UP))


def support(coordinate: str, targets: Targets, on_model: Collection[str], ours: Angles) -> Support:
    """`on_model` are the points that the model has a place for."""
    stem, _, letter = coordinate.rpartition("_")
    stem, side = (stem, SIDES[letter]) if letter in SIDES else (coordinate, "")
    joints, angle = next((row for names, row in _COORDINATES.items() if stem in names.split()), ((), ""))
    pose = Pose(targets.by_name, _UP[:, None], side)
    needs = tuple(joint if joint in (*_TRUNK, PELVIS_FRONT) else f"{side}_{joint}" for joint in joints)
    if not needs or not set(needs) <= set(on_model):
        return Support((), np.isfinite(pose[HIPS[0]] + pose[HIPS[1]])[0], True, "locked: no points show it")
    shown = np.isfinite(np.sum([pose[joint][0] for joint in needs], axis=0))
    if (column := f"{angle}_{letter}" if side else angle) in ours.columns:
        shown &= np.isin(ours.reasons[:, ours.columns.index(column)], _OF_THE_DEFINITION)
    if stem in _TWISTS:
        upper, lower = (line(pose) for line in _TWISTS[stem])
        straight = length(cross(upper, lower)) < MIN_BEND_RATIO
        if not (shown & ~straight).any():
            return Support(needs, shown, True, "locked: the limb is never seen bent")
        if (straight & shown).any():
            return Support(
                needs, shown, doubt="interpolated while the limb is straight", bridged=straight & shown
            )
    modelled = PELVIS_FRONT in needs and not targets.pelvis_measured
    return Support(needs, shown, doubt="set by our model of the pelvis" * modelled)


def followed(held: Support, misses_m: Mapping[str, Floats]) -> Bools:
    """(frame,): where a coordinate is shown, and the model has reached the points that show it."""
    return np.asarray(np.all([held.shown, *(misses_m[name] <= MAX_MISS_M for name in held.needs)], axis=0))
