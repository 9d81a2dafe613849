"""How much of a picture a body may take up, when only some of its joints are seen."""

from functools import cache

import numpy as np

from rig.anatomy.proportions import BONE_SHARES
from triangulate import Floats, Ints


def room_for_body(points: Floats, joints: tuple[str, ...]) -> tuple[Floats, Floats]:
    """The corners of a box about (joint, 2), NaN = unseen, that has room for the next joint of each limb.

    A box about the seen joints alone would shut out a limb that was once hidden, and never see it again. The
    places that a network gives unseen joints are no help, since they may lie anywhere in its crop.
    """
    ends, shares = _bones(joints)
    inner, outer = points[ends[0]], points[ends[1]]
    # The bone that is foreshortened the least gives the scale.
    stature = np.fmax.reduce(np.linalg.norm(outer - inner, axis=-1) / shares, initial=0.0)
    open_ended = np.isnan(inner[:, 0]) != np.isnan(outer[:, 0])
    # A joint that is missing between two seen ones, as an elbow behind the trunk, needs no more room.
    missing = np.where(np.isnan(inner[:, 0]), *ends)
    open_ended &= np.bincount(missing[open_ended], minlength=len(points))[missing] == 1
    last_seen, reach = np.fmax(inner, outer)[open_ended], stature * shares[open_ended, None]
    around = np.concatenate([points, last_seen - reach, last_seen + reach])
    return np.nanmin(around, axis=0), np.nanmax(around, axis=0)


@cache
def _bones(joints: tuple[str, ...]) -> tuple[Ints, Floats]:
    """(2, bone) places among the joints, and (bone,) shares of stature."""
    sides = ("left", "right")
    ends = [[joints.index(f"{side}_{end}") for end in bone[:2]] for side in sides for bone in BONE_SHARES]
    return np.transpose(ends), np.array([share for _ in sides for *_, share in BONE_SHARES])
