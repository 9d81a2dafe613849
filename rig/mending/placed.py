"""Triangulating mended keypoints. A placed joint chooses its other views, and is never dropped for them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rig.model.mends import Mended
from rig.model.motion import Points
from rig.model.reasons import Reason
from rig.model.skeleton import Skeleton, body_size, lengths
from rig.reconstruction.points import LEAST_TRIANGULATION_ANGLE_DEG, misshapen
from rig.reconstruction.view_choice import only_views
from rig.signal.sampling import known_median, rate_of, runs
from rig.signal.smoothing import smooth
from triangulate import Bools, Floats, Rig
from triangulate.intersect import cofactors, intersections, residuals_m

_LEAST_TOLERANCE = 0.025
"""How far a ray may pass from a placed point, in body sizes: 4 cm, as a hand and a network differ by 2 cm."""
_USUAL_RESIDUALS = 3.5
"""Or this many times the trial's median residual, which a sound ray exceeds once in some thousands."""
_MOST_STRETCH = 0.04
"""A limb's change of length, in body sizes: 6 cm, or twice what a pose network's usually is."""
_LASTING_STRETCH = 0.025
"""A limb that has been stretched by more than that counts as stretched until it is back within this."""
_DECISIVE_ANGLE_DEG = 30.0
"""Two placed views that meet at this angle leave the depth four times as loose as the rest."""


def triangulate_mended(
    rig: Rig, mended: Mended, skeleton: Skeleton, triangulate: Callable[[Floats, Skeleton], Points]
) -> Points:
    """`triangulate` is the usual way from (camera, instant, joint, 2) to smoothed points."""
    instant, joint = np.nonzero(mended.placed.any(axis=0))
    pixels, own = mended.pixels.copy(), mended.placed[:, instant, joint]
    rays = rig.rays(pixels[:, :: pixels.shape[1] // 200 + 1])
    sample_m = intersections(rig.positions_m, rays)
    size_m, usual_m = body_size(sample_m), known_median(residuals_m(rig.positions_m, rays, sample_m))
    sound_m = float(np.nan_to_num(_USUAL_RESIDUALS * usual_m))
    tolerance_m = float(np.fmax(_LEAST_TOLERANCE * size_m, sound_m))
    agreeing = _agreeing_with(rig, pixels[:, instant, joint], own, tolerance_m, sound_m)
    pixels[:, instant, joint] = only_views(pixels[:, instant, joint], agreeing | own)
    # The sides are settled, and a skeleton without pairs has none to swap.
    points = replace(triangulate(pixels, replace(skeleton, pairs=())), skeleton=skeleton)
    assert points.views
    if not own.size:
        return points
    # A placed joint that looked like a jump is put back, with those of its views that were kept, if any were.
    wanted = own | np.isfinite(points.views.pixels[:, instant, joint, 0])
    views = agreeing & np.where(wanted.sum(axis=0) >= 2, wanted, True)
    xyz_m, kept_px = points.views.unsmoothed_m.copy(), points.views.pixels.copy()
    kept_px[:, instant, joint] = only_views(pixels[:, instant, joint], views)
    xyz_m[instant, joint], reasons = rig.triangulate(kept_px[:, instant, joint]), points.reasons.copy()
    weak = _spread(rig.rays(kept_px[:, instant, joint])) > _spread_at(LEAST_TRIANGULATION_ANGLE_DEG)
    # Any wrong keypoint on the epipolar line agrees with one placed view. Only the limbs' lengths can tell.
    # A limb's other end may have been refused for the stretch, so it is put back to measure that length.
    ends_m, blamed = xyz_m.copy(), (reasons == Reason.IMPLAUSIBLE) & np.isnan(xyz_m[..., 0])
    ends_m[blamed] = rig.triangulate(pixels[:, blamed])
    by_chance = (
        (own.sum(axis=0) == 1)
        & (views.sum(axis=0) == 2)
        & _stretched(ends_m, skeleton, size_m)[instant, joint]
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


def _agreeing_with(rig: Rig, pixels: Floats, own: Bools, tolerance_m: float, sound_m: float) -> Bools:
    """(camera, point): the cheapest set of views that holds all the placed ones, as in MSAC; or else none.

    Where the placed views fix the point well, another must pass it as near as a sound ray does. Without those
    others, it would carry its few cameras' errors, which its neighbours don't share. A single placed view has
    none where more of the others agree elsewhere.
    """
    origins_m, rays = rig.positions_m, rig.rays(pixels)
    best, least = np.zeros(own.shape, bool), np.full(own.shape[1], np.inf)
    decisive = _spread(only_views(rays, own)) < _spread_at(_DECISIVE_ANGLE_DEG)
    limits_m = np.where(decisive & ~own, sound_m, tolerance_m)

    def apart_m(views: Bools) -> Floats:
        return residuals_m(origins_m, rays, intersections(origins_m, only_views(rays, views)))

    for other in range(len(rig)):
        seed = own.copy()
        seed[other] |= own.sum(axis=0) < 2
        # A pair's own noise can push a sound view out, so the fit is repeated with views further off.
        for views in (seed, *(seed | (apart_m(seed) < wider * limits_m) for wider in (1, 2, 3))):
            near = (distances_m := apart_m(views)) < limits_m
            cost = (np.where(near, distances_m, limits_m) ** 2).sum(axis=0)
            better = (near | ~seed).all(axis=0) & (cost < least)
            best[:, better], least[better] = near[:, better], cost[better]
    rivals = rig.agreeing_views(only_views(pixels, ~own), tolerance_m).sum(axis=0)
    return np.asarray(best & ((own.sum(axis=0) >= 2) | (best.sum(axis=0) >= rivals)))


def _stretched(xyz_m: Floats, skeleton: Skeleton, size_m: float) -> Bools:
    """(instant, joint): both ends of each segment that is far from its usual length.

    By hysteresis thresholding, so that a stretch near the limit doesn't let some of its frames through.
    """
    stretched = np.zeros(xyz_m.shape[:2], bool)
    for ends, spans_m in zip(skeleton.rigid, lengths(xyz_m, skeleton.rigid).T, strict=True):
        stretch = abs(spans_m - known_median(spans_m)) / size_m
        for first, stop in runs(stretch > _LASTING_STRETCH):
            stretched[first:stop, list(ends)] |= stretch[first:stop].max() > _MOST_STRETCH
    return stretched


def _spread(rays: Floats) -> Floats:
    """(camera, point, 3) -> (point,): its total variance if each ray's is 1; NaN if they fix none."""
    return np.asarray(np.trace(cofactors(rays), axis1=-2, axis2=-1))


def _spread_at(angle_deg: float) -> float:
    """That of two rays that meet at this angle."""
    return float(0.5 + 2 / np.sin(np.radians(angle_deg)) ** 2)
