"""Synchronising recordings by the board's own movement: those started by hand, and those that lag."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from rig.calibration.tracks import Footage
from rig.problems import Problem
from rig.signal.correlation import lagged_sums
from triangulate import Floats, Lens
from triangulate.planar import poses_in_cameras
from triangulate.pose_graph import groups, links, spanning_tree
from triangulate.rigid import transform_points

log = logging.getLogger(__name__)

# Two cameras are compared over at least this many frames, since a rigid motion fits fewer at any offset.
_FEWEST_SHARED = 10
# As a share of its distance: two cameras that place the board this near each other are about in step. It is
# 3 cm at 3 m, a frame's travel for a waved board. The bundle adjuster finds the delay that is left.
_SYNCHRONISED_MISFIT = 0.01


def synchronise(footage: Footage, lenses: Sequence[Lens]) -> tuple[Footage, Floats]:
    """The footage on the first camera's clock, and how much later each camera was started, in seconds.

    Only whole frames are found here; the bundle adjustment finds the fraction that is left.
    """
    tracks = footage.tracks
    late_s = np.zeros(len(tracks))
    if len(tracks) < 2 or min(len(track.time_s) for track in tracks) < _FEWEST_SHARED:
        return footage, late_s
    if footage.shared_clock and _stamps_hold(footage, lenses):
        return footage, late_s
    # The ticks are the fastest camera's frames, since the adjuster finds a delay only within a frame or so.
    period_s = min(float(np.median(np.diff(track.time_s))) for track in tracks)
    start_s = min(float(track.time_s[0]) for track in tracks)
    paths = [
        _path(replace(footage, tracks=(track,)), lens, start_s, period_s)
        for track, lens in zip(tracks, lenses, strict=True)
    ]
    found = {(a, b): _best_offset(paths[a], paths[b]) for a, b in combinations(range(len(tracks)), 2)}
    by_evidence = sorted((pair for pair in found if found[pair][0] > 0), key=lambda pair: -found[pair][0])
    tree = spanning_tree(len(tracks), by_evidence)
    for index, (a, b) in enumerate(tree):
        group = next(group for group in groups(len(tracks), tree[:index]) if b in group)
        late_s[group] += late_s[a] + found[a, b][1] * period_s - late_s[b]
    late_s -= late_s[0]
    if late_s.any() and not footage.shared_clock:
        log.warning(Problem("board_brought_into_step", each=starts_of(footage.names, late_s)))
    return footage.later(late_s), late_s


def starts_of(names: Sequence[str], late_s: Iterable[float]) -> list[Problem]:
    return [Problem("start_of_camera", camera=name, seconds=s) for name, s in zip(names, late_s, strict=True)]


def _stamps_hold(footage: Footage, lenses: Sequence[Lens]) -> bool:
    """Whether the stamps put the cameras in step. A network camera's may be many frames late."""
    views = footage.views()
    found = links(views, poses_in_cameras(lenses, views)) if len(views) else []
    return all(link.misfit < _SYNCHRONISED_MISFIT for link in found)


def _path(footage: Footage, lens: Lens, start_s: float, period_s: float) -> Floats:
    """(tick, 3 points, 3): the board in one camera's frame, on an even clock; NaN where unseen."""
    views, time_s = footage.views(), footage.tracks[0].time_s - start_s
    path, seen = (np.full((count, 3, 3), np.nan) for count in (round(time_s[-1] / period_s) + 1, len(time_s)))
    if len(views):
        triangle = np.abs(views.corners_m).max() * np.array([[1, 0, 0], [-0.5, 0.87, 0], [-0.5, -0.87, 0]])
        seen[views.frame] = transform_points(poses_in_cameras([lens], views), triangle)
        path[np.rint(time_s[views.frame] / period_s).astype(int)] = seen[views.frame]
    ticks_s = np.arange(len(path)) * period_s
    between = np.array([np.interp(ticks_s, time_s, x, np.nan, np.nan) for x in seen.reshape(-1, 9).T]).T
    return np.where(np.isnan(between), path.reshape(-1, 9), between).reshape(-1, 3, 3)


def _best_offset(first: Floats, second: Floats) -> tuple[float, int]:
    """The evidence for the best offset, or 0 if none fits; and the ticks by which `second` started later.

    At the right offset one rigid motion takes one path to the other. Kabsch's fit of that motion needs only
    sums of products, so one cross-correlation makes it at all offsets.
    """
    lags = np.arange(1 - len(second), len(first))
    sums = lagged_sums(_moments(first), _moments(second), lags)
    shared = np.rint(sums[:, 3, 3] / 3)
    points = 3 * np.maximum(shared, 1)
    total_a, total_b = sums[:, :3, 3], sums[:, 3, :3]
    centring = ((total_a**2).sum(axis=1) + (total_b**2).sum(axis=1)) / points
    cross = sums[:, :3, :3] - total_a[:, :, None] * total_b[:, None] / points[:, None, None]
    # A reflection is allowed, so that a mirroring camera is brought into step too, and then named as such.
    misfit = sums[:, 4, 3] + sums[:, 3, 4] - centring - 2 * np.linalg.svd(cross, compute_uv=False).sum(axis=1)
    movement = sums[:, 5, 3] + sums[:, 3, 5] - centring
    unexplained = np.maximum(misfit, 1e-12) / np.maximum(movement, 1e-12)
    # A short overlap fits well by luck, so an offset is judged by the evidence for it, not by its fit alone.
    evidence = np.where(shared >= _FEWEST_SHARED, -np.log(unexplained + 1e-4) * shared**0.25, 0)
    best, none = int(evidence.argmax()), len(second) - 1
    if not (unexplained[best] < 0.05 and shared[best] >= _FEWEST_SHARED):
        return 0.0, 0
    # Recordings that already agree are left alone: a slow or repeated movement fits other offsets too.
    if shared[none] >= _FEWEST_SHARED and unexplained[none] < 2 * unexplained[best] + 1e-4:
        best = none
    return float(evidence[best]), int(lags[best])


def _moments(path: Floats) -> Floats:
    """(tick, point, 6): x, y, z, 1, the point's squared length, and its middle's; 0 where unseen."""
    squares = [(points**2).sum(axis=-1) for points in (path, path.mean(axis=1, keepdims=True))]
    moments = np.broadcast_arrays(*np.moveaxis(path, -1, 0), 1.0, *squares)
    return np.where(np.isnan(path[..., :1]), 0, np.stack(moments, axis=-1))
