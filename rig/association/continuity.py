"""Within one camera: where a detector swapped left and right from one frame to the next."""

import numpy as np

from rig.model.motion import Keypoints
from triangulate import Ints

_NEARER = 2.0
"""Joints were swapped if their twins' next places are this many times nearer than their own. From 1.5 to 3,
the error of interpolating BlazePose's keypoints is the same."""


def next_joints(view: Keypoints, following: Ints) -> Ints:
    """(row, joint): the joint of the `following` row that continues each. It is the twin after a swap.

    Halfway between a frame and a next one with its sides swapped would lie the middle of the body.
    """
    mirror, after = np.array(view.skeleton.mirror()), view.pixels[following]
    straight_px, crossed_px = (
        np.hypot(*np.moveaxis(other - view.pixels, -1, 0)) for other in (after, after[:, mirror])
    )
    swapped = _NEARER * crossed_px < straight_px
    for joints in map(np.ravel, view.skeleton.pairs):
        gains_px = straight_px[:, joints] - _NEARER * crossed_px[:, joints]
        swapped[:, joints] |= (np.nansum(gains_px, axis=1) > 0)[:, None]
    return np.where(swapped & swapped[:, mirror], mirror, np.arange(len(mirror)))
