"""What a person's points say of the axes that they are given in, and of whether they are a person's."""

import numpy as np

from rig.model.skeleton import lengths
from rig.signal.vectors import between_deg, cross, dot, unit
from triangulate import Floats

MAX_LEAN_DEG = 60.0
"""Of the whole body, in the median frame. Sitting, squatting and touching the toes all stay under it."""
_GLITCH_SHARE = 0.05
# An adult's, between the points that pose networks give. A child's differ less than a network's errors do.
_SHARES_OF_THIGH = {
    ("left_hip", "right_hip"): 0.5,
    ("left_shoulder", "right_shoulder"): 0.83,
    **{
        (f"{side}_{start}", f"{side}_{end}"): share
        for side in ("left", "right")
        for start, end, share in (
            ("hip", "knee", 1.0),
            ("knee", "ankle", 1.0),
            ("hip", "shoulder", 1.25),
            ("shoulder", "elbow", 0.7),
            ("elbow", "wrist", 0.62),
        )
    },
}


def is_mirrored(xyz: Floats, joints: tuple[str, ...]) -> bool:
    """Whether feet point, and knees fold, to what the left and right hips make the person's back."""
    turns = _leg_turns(xyz, joints)
    # Only a turn of 30° or more about the hip line counts, which no knee makes the wrong way.
    wrong, right_way = turns < -0.5, turns > 0.5
    # Legs that stay straight give no evidence, and then a tracker's few bad frames must not decide.
    return bool(wrong.sum() > 4 * right_way.sum() and wrong.any(axis=0).mean() > _GLITCH_SHARE)


def backwardness(xyz: Floats, joints: tuple[str, ...]) -> Floats:
    """(frame,): 0 where the knees, feet and nose face the person's front, to 1 where all face the back."""
    with np.errstate(invalid="ignore", divide="ignore"):
        trunk = _line(xyz, joints, "left_hip", "left_shoulder")
        faces = [
            dot(cross(trunk, _line(xyz, joints, f"left_{part}", f"right_{part}")), towards_nose)
            for part in ("ear", "shoulder")
            for towards_nose in [_line(xyz, joints, f"left_{part}", "nose")]
        ]
    turns = np.nan_to_num(np.vstack([_leg_turns(xyz, joints), *faces]))
    return np.asarray(np.maximum(-(turns * abs(turns)).sum(axis=0), 0) / ((turns**2).sum(axis=0) + 0.2))


def disproportion(xyz: Floats, joints: tuple[str, ...]) -> Floats:
    """(frame,): how far the segments are from a person's of any height, in the mean, in thigh lengths."""
    known = {ends: share for ends, share in _SHARES_OF_THIGH.items() if {*ends} <= {*joints}}
    found = lengths(xyz, [(joints.index(a), joints.index(b)) for a, b in known])
    usual = np.where(np.isfinite(found), list(known.values()), np.nan)
    with np.errstate(invalid="ignore", divide="ignore"):
        thigh = np.nansum(found, axis=1, keepdims=True) / np.nansum(usual, axis=1, keepdims=True)
        count = np.isfinite(found).sum(axis=1)
        return np.asarray(np.nansum(abs(found / thigh - usual), axis=1) / (count - 1).clip(0))


def lies_down(xyz: Floats, joints: tuple[str, ...], up: Floats) -> bool:
    """Whether the line from ankle, or else hip, to shoulder is usually far from this vertical."""
    lines = _upward_lines(xyz, joints)
    return bool(lines.size and np.median(between_deg(lines, up[:, None])) > MAX_LEAN_DEG)


def body_axis(xyz: Floats, joints: tuple[str, ...]) -> Floats:
    """The usual direction of that line."""
    return unit(np.median(_upward_lines(xyz, joints), axis=1))


def _upward_lines(xyz: Floats, joints: tuple[str, ...]) -> Floats:
    """(3, line), of both sides in the frames that have them."""
    with np.errstate(invalid="ignore", divide="ignore"):
        for lowest in ("ankle", "hip"):
            lines = np.hstack(
                [_line(xyz, joints, f"{s}_{lowest}", f"{s}_shoulder") for s in ("left", "right")]
            )
            if (known := np.isfinite(lines[0])).any():
                break
    return lines[:, known]


def _leg_turns(xyz: Floats, joints: tuple[str, ...]) -> Floats:
    """(knee or foot, frame): the sine of its turn about the hip line, positive the way that it can turn."""
    with np.errstate(invalid="ignore", divide="ignore"):
        right = _line(xyz, joints, "left_hip", "right_hip")
        turns = []
        for side in ("left", "right"):
            hip, knee, ankle, toe = (f"{side}_{joint}" for joint in ("hip", "knee", "ankle", "big_toe"))
            thigh, shank, foot = (
                _line(xyz, joints, *ends) for ends in ((hip, knee), (knee, ankle), (ankle, toe))
            )
            turns += [dot(cross(shank, thigh), right), dot(cross(shank, foot), right)]
    return np.array(turns)


def _line(xyz: Floats, joints: tuple[str, ...], start: str, end: str) -> Floats:
    """(3, frame) directions; NaN without both joints."""
    if start not in joints or end not in joints:
        return np.full((3, len(xyz)), np.nan)
    return unit((xyz[:, joints.index(end)] - xyz[:, joints.index(start)]).T)
