"""What a file of points may get wrong and still give plausible angles: gaps in disguise, or no depth."""

import numpy as np

from rig.cores import slices
from rig.signal.sampling import row_medians, runs
from triangulate import Bools, Floats
from triangulate.arrays import norms

FARTHEST_JOINT_M = 3.0
"""From the middle of the body, which no arm reaches."""
# Fewer joints, as of one leg, may truly move in a plane.
_FEWEST_FOR_DEPTH = 6
_THINNEST_M = 0.001
_RESOLUTION_M = 1e-5
_FRAMES_AT_ONCE = 2048
"""So many frames are searched for outliers together, which bounds the memory."""


def filled_gaps(xyz: Floats) -> Bools:
    """(frame, joint): where a tool has hidden a gap behind the last value, or behind zeros.

    Measured points tremble, so an exact repeat was not measured. But a point at rest may repeat when it is
    rounded, and a made-up figure may well stand still: neither is a gap.
    """
    gaps = np.zeros(xyz.shape[:2], np.bool_)
    changes = abs(np.diff(xyz, axis=0))
    steps = np.maximum(np.maximum(changes[..., 0], changes[..., 1]), changes[..., 2])
    moving, present = steps > 0, np.isfinite(steps)
    lively = moving.sum(axis=1) > 0.75 * present.sum(axis=1)
    if not moving.any() or lively.mean() < 0.2:
        return gaps
    resolution = changes.min(where=changes > 0, initial=np.inf)
    for joint, step in enumerate(steps.T):
        edges = runs(step == 0)
        for start, stop in edges[edges[:, 1] - edges[:, 0] >= 2]:
            if _abrupt(step[:start][::-1], resolution) or _abrupt(step[stop:], resolution):
                gaps[start + 1 : stop + 1, joint] = True
    gaps[(xyz == 0).all(axis=-1) & moving.any(axis=0)] = True
    return gaps


def lacks_depth(xyz_m: Floats, body: list[int]) -> bool:
    """Whether these are one camera's points, with a third coordinate that was filled in.

    All of the `body`'s joints then lie in one plane; or each keeps its own depth while it trembles across.
    """
    sample_m = xyz_m.take(body, axis=1)
    seen_m = sample_m[np.isfinite(norms(sample_m))]
    if np.isfinite(sample_m[..., 0]).any(axis=0).sum() < _FEWEST_FOR_DEPTH:
        return False
    if np.linalg.eigvalsh(np.cov(seen_m.T))[0] < _THINNEST_M**2:
        return True
    if (abs(np.diff(sample_m, axis=0)) > 0).any(axis=0).any(axis=0).sum() != 2:
        return False
    bends = np.diff(sample_m, 2, axis=0)
    bends = bends[1:] * bends[:-1]
    trembles = (bends < -(_RESOLUTION_M**2)).sum(axis=0) > 0.05 * np.isfinite(bends).sum(axis=0)
    return bool(trembles.any(axis=1).mean() > 0.5)


def _abrupt(steps: Floats, resolution: float) -> bool:
    """Whether these steps away from a standstill start at once. One that truly rests creeps or eases off."""
    eased = len(steps) > 2 and steps[0] < 0.4 * steps[1] and steps[1] < steps[2]
    return len(steps) > 0 and steps[0] > 5 * resolution and not eased


def outliers(xyz_m: Floats, body: list[int]) -> Bools:
    """(frame, joint): the `body`'s joints that are nowhere near it, as where a tool writes 9999 for a gap."""
    far = np.zeros(xyz_m.shape[:2], np.bool_)
    for frames in slices(len(xyz_m), _FRAMES_AT_ONCE) if body else ():
        body_m = xyz_m[frames].take(body, axis=1)
        far[frames, body] = norms(body_m - row_medians(body_m.mT)[:, None]) > FARTHEST_JOINT_M
    return far
