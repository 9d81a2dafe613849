"""Joint centres from a lab's skin markers. `docs/reference/marker-sets.md` has the sources."""

from collections.abc import Mapping

import numpy as np

from rig.anatomy.landmarks import SIDES, Landmarks
from rig.anatomy.pelvis import PelvisPoints
from rig.anatomy.person import LIMB_JOINTS
from rig.model.skeleton import HipRegression
from rig.signal.sampling import known_median
from rig.signal.vectors import cross, dot, length, square_to, unit
from triangulate import Floats

_MARKER_RADIUS_M = 0.007
_WIDTHS = {"knee": 0.12, "ankle": 0.082}
"""In leg lengths, for a joint with no inner marker: the medians that `benchmarks/hip.py`'s walkers had."""
_LEAST_BEND = 0.1
"""The SD of the sine of a knee's bend at which half of its axis's correction is made."""
_SHOULDER_DROP = 0.17
"""Below the acromion, in distances between the two (Rab et al. 2002)."""


def joint_centres(points: Mapping[str, Floats], known: Landmarks) -> dict[str, Floats]:
    """Each point is (3, frame) in metres. Returns the centres that `points` lacks and its markers give."""
    if not (pelvis := known.pelvis(list(points))):
        return {}
    at = {landmark: points[label] for landmark, label in known.labels.items() if label in points} | dict(
        points
    )
    forward, up, right = pelvis.axes(points)
    for side, front, outward in zip(SIDES, pelvis.front, (-right, right), strict=True):
        limb = {name.removeprefix(f"{side}_"): xyz for name, xyz in at.items() if name.startswith(f"{side}_")}
        _drop_seldom_seen_inner_markers(limb)
        has_leg = {"outer_knee", "outer_ankle"} <= set(limb)
        leg_m = _leg_length_m(points[front], limb) if has_leg else np.nan
        ahead_m, above_m, aside_m = _hip_offsets_m(points, pelvis, leg_m, known.hip_regression)
        if np.isfinite(ahead_m):
            middle = (points[pelvis.front[0]] + points[pelvis.front[1]]) / 2
            limb.setdefault("hip", middle + ahead_m * forward + above_m * up + aside_m * outward)
        if has_leg and "hip" in limb:
            for upper, joint in (("hip", "knee"), ("knee", "ankle")):
                inset_m = _WIDTHS[joint] * leg_m / 2 + _MARKER_RADIUS_M
                limb.setdefault(joint, _leg_joint(limb, upper, joint, inset_m, outward))
        for joint in ("elbow", "wrist"):
            if f"outer_{joint}" in limb:
                outer = limb[f"outer_{joint}"]
                limb.setdefault(joint, (outer + limb.get(f"inner_{joint}", outer)) / 2)
        at |= {f"{side}_{name}": xyz for name, xyz in limb.items()}
    if {"left_acromion", "right_acromion", "left_hip", "right_hip"} <= set(at):
        across = at["right_acromion"] - at["left_acromion"]
        trunk = at["left_acromion"] + at["right_acromion"] - at["left_hip"] - at["right_hip"]
        drop = _SHOULDER_DROP * known_median(length(across)) * square_to(trunk, unit(across))
        at |= {f"{side}_shoulder": at[f"{side}_acromion"] - drop for side in SIDES}
    return {joint: at[joint] for joint in LIMB_JOINTS if joint in at and joint not in points}


def _drop_seldom_seen_inner_markers(limb: dict[str, Floats]) -> None:
    """One that fell off, or was labelled in a few frames, would leave its joint with gaps everywhere else."""
    for joint in ("knee", "ankle", "elbow", "wrist"):
        inner, outer = (np.isfinite(limb.get(f"{end}_{joint}", np.nan)).sum() for end in ("inner", "outer"))
        if inner < outer / 2:
            limb.pop(f"inner_{joint}", None)


def _leg_length_m(asis: Floats, limb: Mapping[str, Floats]) -> float:
    """From ASIS to ankle by way of the knee, in the frames where the leg is most stretched."""
    thigh_m = length(limb["outer_knee"] - asis)
    longest_m = known_median(
        np.sort(thigh_m[np.isfinite(thigh_m)])[len(thigh_m[np.isfinite(thigh_m)]) // 2 :]
    )
    return longest_m + known_median(length(limb["outer_ankle"] - limb["outer_knee"]))


def _hip_offsets_m(
    points: Mapping[str, Floats], pelvis: PelvisPoints, leg_m: float, regression: HipRegression
) -> tuple[float, float, float]:
    """Ahead of, above and beside the middle of the ASIS, by the regression that the set's own labs use."""
    width_m = known_median(length(points[pelvis.front[1]] - points[pelvis.front[0]]))
    if regression == "bell":  # Bell et al. 1990
        return -0.19 * width_m, -0.30 * width_m, 0.36 * width_m
    if regression == "harrington":  # Harrington et al. 2007
        depth_m = known_median(length(pelvis.depth(points)))
        return -0.24 * depth_m - 0.0099, -0.30 * width_m - 0.0109, 0.33 * width_m + 0.0073
    # Davis et al. 1991
    reach_m, behind_m = 0.115 * leg_m - 0.0153, 0.1288 * leg_m - 0.04856 + _MARKER_RADIUS_M
    theta, beta = np.radians([28.4, 18.0])
    return (
        reach_m * np.cos(theta) * np.sin(beta) - behind_m * np.cos(beta),
        -reach_m * np.cos(theta) * np.cos(beta) - behind_m * np.sin(beta),
        width_m / 2 - reach_m * np.sin(theta),
    )


def _leg_joint(limb: Mapping[str, Floats], upper: str, joint: str, inset_m: float, outward: Floats) -> Floats:
    """Between the outer and the inner marker, or else inward of the outer one, square to the bone."""
    outer = limb[f"outer_{joint}"]
    if np.isfinite(inner := limb.get(f"inner_{joint}", np.nan)).any():
        return np.asarray((outer + inner) / 2)
    bone = limb[upper] - outer
    # A wand marks the plane of the joint's axis. Without one the leg is taken not to twist.
    wand = limb.get(f"{joint}_wand")
    inward = square_to(-outward if wand is None else outer - wand, unit(bone))
    if joint == "knee":
        inward = _hinge_axis(inward, unit(bone), unit(limb["outer_ankle"] - outer))
    share = inset_m / length(bone)
    return np.asarray(outer + inset_m * (share * unit(bone) + np.sqrt(1 - share**2) * inward))


def _hinge_axis(inward: Floats, thigh: Floats, shank: Floats) -> Floats:
    """Twist a guess at the knee's axis until bending no longer swings the shank sideways.

    After Baker et al. 1999. A knee that hardly bends leaves the guess as it is.
    """
    across = cross(thigh, inward)
    bend, swing = (values[np.isfinite(values)] for values in (dot(shank, across), dot(shank, inward)))
    if len(bend) < 2:
        return inward
    slope = np.cov(bend, swing)[0, 1] / (bend.var() + _LEAST_BEND**2)
    return unit(inward - slope * across)
