"""Triangulating mended keypoints. A placed joint chooses its other views, and is never dropped for them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rig.model.mends import Mended
from rig.model.motion import Points
from rig.model.reasons import Reason
from rig.model.skeleton import Skeleton, body_size, lengths
from rig.reconstruction.points import LEAST_TRIANGULATION_ANGLE_DEG, misshapen
from rig.signal.sampling import known_median, rate_of
from rig.signal.smoothing import smooth
from triangulate import Bools, Floats, Rig
from triangulate.intersect import cofactors, intersections, residuals_m

_TOLERANCE = 0.025
"""How far a ray may pass from a placed point, in body sizes: 4 cm, as a hand and a network differ by 2 cm."""
_MOST_STRETCH = 0.04
"""A limb's change of length, in body sizes: 6 cm, or twice what a pose network's usually is."""
_MOST_COFACTOR = 1 + 1 / (1 - np.cos(np.radians(LEAST_TRIANGULATION_ANGLE_DEG)))
"""The trace of a point's cofactors where two rays meet at the least angle that is allowed."""


def triangulate_mended(
    rig: Rig, mended: Mended, skeleton: Skeleton, triangulate: Callable[[Floats, Skeleton], Points]
) -> Points:
    """`triangulate` is the usual way from (camera, instant, joint, 2) to smoothed points."""
    instant, joint = np.nonzero(mended.placed.any(axis=0))
    pixels, own = mended.pixels.copy(), mended.placed[:, instant, joint]
    size_m = body_size(rig.triangulate(pixels[:, :: pixels.shape[1] // 200 + 1]))
    agreeing = _agreeing_with(rig, pixels[:, instant, joint], own, _TOLERANCE * size_m)
    pixels[:, instant, joint] = _only(pixels[:, instant, joint], agreeing | own)
    # The sides are settled, and a skeleton without pairs has none to swap.
    points = replace(triangulate(pixels, replace(skeleton, pairs=())), skeleton=skeleton)
    assert points.views
    if not own.size:
        return points
    # A placed joint that looked like a jump is put back, with those of its views that were kept, if any were.
    wanted = own | np.isfinite(points.views.pixels[:, instant, joint, 0])
    views = agreeing & np.where(wanted.sum(axis=0) >= 2, wanted, True)
    xyz_m, kept_px = points.views.unsmoothed_m.copy(), points.views.pixels.copy()
    kept_px[:, instant, joint] = _only(pixels[:, instant, joint], views)
    xyz_m[instant, joint], reasons = rig.triangulate(kept_px[:, instant, joint]), points.reasons.copy()
    weak = np.trace(cofactors(rig.rays(kept_px[:, instant, joint])), axis1=-2, axis2=-1) > _MOST_COFACTOR
    # Any wrong keypoint on the epipolar line agrees with one placed view. Only the limbs' lengths can tell.
    by_chance = (
        (own.sum(axis=0) == 1)
        & (views.sum(axis=0) == 2)
        & _stretched(xyz_m, skeleton, size_m)[instant, joint]
    )
    reasons[instant, joint] = np.select(
        [np.isnan(xyz_m[instant, joint][:, 0]), weak, by_chance | misshapen(xyz_m, skeleton)[instant, joint]],
        [Reason.TOO_FEW_VIEWS, Reason.WEAK_GEOMETRY, Reason.IMPLAUSIBLE],
        Reason.MEASURED,
    )
    xyz_m[reasons != Reason.MEASURED] = kept_px[:, reasons != Reason.MEASURED] = np.nan
    return replace(
        points,
        xyz_m=smooth(xyz_m, rate_of(points.time_s), points.views.cutoff_hz),
        reasons=reasons,
        views=replace(points.views, pixels=kept_px, unsmoothed_m=xyz_m),
    )


def _agreeing_with(rig: Rig, pixels: Floats, own: Bools, tolerance_m: float) -> Bools:
    """(camera, point): the cheapest set of views that holds all the placed ones, as in MSAC; or else none.

    One placed view has none where more of the other views agree on another place.
    """
    origins_m, rays = rig.positions_m, rig.rays(pixels)
    best, least = np.zeros(own.shape, bool), np.full(own.shape[1], np.inf)
    for other in range(len(rig)):
        seed = own.copy()
        seed[other] |= own.sum(axis=0) < 2
        apart_m = residuals_m(origins_m, rays, intersections(origins_m, _only(rays, seed)))
        near = apart_m < tolerance_m
        cost = (np.where(near, apart_m, tolerance_m) ** 2).sum(axis=0)
        better = (near | ~seed).all(axis=0) & (cost < least)
        best[:, better], least[better] = near[:, better], cost[better]
    rivals = rig.agreeing_views(_only(pixels, ~own), tolerance_m).sum(axis=0)
    return np.asarray(best & ((own.sum(axis=0) >= 2) | (best.sum(axis=0) >= rivals)))


def _stretched(xyz_m: Floats, skeleton: Skeleton, size_m: float) -> Bools:
    """(instant, joint): both ends of each segment that is far from its usual length."""
    stretched = np.zeros(xyz_m.shape[:2], bool)
    for ends, spans_m in zip(skeleton.rigid, lengths(xyz_m, skeleton.rigid).T, strict=True):
        stretched[:, list(ends)] |= (abs(spans_m - known_median(spans_m)) > _MOST_STRETCH * size_m)[:, None]
    return stretched


def _only(values: Floats, views: Bools) -> Floats:
    return np.where(views[..., None], values, np.nan)
