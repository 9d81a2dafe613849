"""Where people's heads and bodies are in a picture, from whichever of their joints were found."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from rig.anatomy.proportions import BONE_SHARES
from triangulate import Bools, Floats

_OF_THE_HEAD = {"nose", "eye", "ear", "mouth", "head", "face"}
_SIDES = ("left", "right")
_ACROSS = (("shoulder", 0.22), ("ear", 0.085), ("eye", 0.036))
"""In statures: the distance between a left point and its twin. They give the scale of a close-up."""
_HEAD_RADIUS = 0.13
"""In statures. A head is 0.13 high and 0.11 deep, so this holds it even about the tip of the nose."""
_AROUND_FACE = 0.06
"""In statures: how far the cover reaches past any point of the head."""
_ABOVE_SHOULDERS = 0.4
"""In trunks: where the head's middle lies if only the shoulders and the hips were found."""
_GUESSED_RADIUS = 0.19
"""In statures. It also holds a head that is bowed or turned."""
_AROUND_PART = 0.6
"""In statures: how far a head can be from some limbs, when not even the trunk was found."""
_LEAST_STATURE = 0.1
"""As a share of the picture's longer side. Nobody is taken to be smaller."""


@dataclass(frozen=True, eq=False)
class Heads:
    """Of each row of some keypoints."""

    discs_px: Floats
    """(row, 3): the x, y and radius of a disc that holds the head; NaN where no joint was found."""
    placed: Bools
    """(row,): False where the disc holds the whole person, for want of a head or a trunk."""
    stature_px: Floats


def heads_of(pixels: Floats, joints: tuple[str, ...], size: tuple[int, int]) -> Heads:
    """`pixels` is (row, joint, 2) in a picture of this width and height, NaN = unseen."""
    starts, ends, shares = _bones(joints)
    lengths_px = np.linalg.norm(pixels[:, starts] - pixels[:, ends], axis=-1)
    # The bone that is foreshortened the least gives the scale.
    stature_px = np.fmax.reduce(lengths_px / shares, axis=1, initial=_LEAST_STATURE * max(size))
    face = _disc_around(
        pixels[:, [n for n, joint in enumerate(joints) if _OF_THE_HEAD & set(joint.split("_"))]]
    )
    face[:, 2] = np.maximum(face[:, 2] + _AROUND_FACE * stature_px, _HEAD_RADIUS * stature_px)
    shoulders, hips = (_middle(pixels, joints, part) for part in ("shoulder", "hip"))
    above = np.column_stack([shoulders + _ABOVE_SHOULDERS * (shoulders - hips), _GUESSED_RADIUS * stature_px])
    whole = _disc_around(pixels)
    whole[:, 2] += _AROUND_PART * stature_px
    discs_px = np.where(np.isnan(face[:, :1]), above, face)
    placed = np.isfinite(discs_px[:, 0])
    return Heads(np.where(placed[:, None], discs_px, whole), placed, stature_px)


def lean_rad(pixels: Floats, joints: tuple[str, ...]) -> float:
    """How far clockwise people's trunks usually lean in the picture; 0 if none was seen."""
    x, y = np.nansum(_middle(pixels, joints, "shoulder") - _middle(pixels, joints, "hip"), axis=0)
    return float(np.arctan2(x, -y)) if x or y else 0.0


def _middle(pixels: Floats, joints: tuple[str, ...], part: str) -> Floats:
    """(row, 2): between a joint and its twin, or at the one of them that was seen."""
    return _disc_around(pixels[:, [joints.index(j) for s in _SIDES if (j := f"{s}_{part}") in joints]])[:, :2]


def _disc_around(pixels: Floats) -> Floats:
    """(row, joint, 2) -> (row, 3): about the box of the seen joints."""
    low, high = (extreme.reduce(pixels, axis=1, initial=np.nan) for extreme in (np.fmin, np.fmax))
    return np.column_stack([(low + high) / 2, np.linalg.norm(high - low, axis=1) / 2])


@cache
def _bones(joints: tuple[str, ...]) -> tuple[list[int], list[int], list[float]]:
    bones = [(f"{side}_{a}", f"{side}_{b}", share) for side in _SIDES for a, b, share in BONE_SHARES]
    bones += [(f"left_{part}", f"right_{part}", share) for part, share in _ACROSS]
    bones = [bone for bone in bones if {bone[0], bone[1]} <= set(joints)]
    return [joints.index(b[0]) for b in bones], [joints.index(b[1]) for b in bones], [b[2] for b in bones]
