"""Which views each point is made from, by one χ² test on its rays, its track and its segments' lengths.

A set of views costs its χ², and the critical value for each view that it leaves out. The cheapest set is
taken, as in MSAC (Torr and Zisserman 2000). That may be the empty set: two views can agree and be wrong.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from rig.association.matching import LEAST_SIZE_RAD
from rig.cores import on_all_cores
from rig.model.skeleton import Skeleton, body_size
from rig.reconstruction.expectation import Expectation, expect
from triangulate import Bools, Floats, Ints, Rig
from triangulate.intersect import agreeing_views, intersections, redundancy, residuals_m

_CRITICAL_CHI2 = 5.0
"""A sound ray's squared residual, in SDs, passes this at most 8% of the time. Set on `balancing`."""
_LEAST_NOISE = 0.0065
"""In body sizes, or 1 cm on an adult. With it, marker recordings that are seen well lose no points."""
_MOST_NOISE = 0.035
"""In body sizes: nearly twice a detector's error on `balancing`. More than this is a fault of the rig."""
_FEW_VIEWS = 3
"""So many views seldom agree by chance, and so many of a point's worst are each tried as the wrong one."""
_POINTS_AT_ONCE = 2**15
"""So many points are judged together. Their rays then stay in the processor's cache."""


def choose_views(rig: Rig, pixels: Floats, time_s: Floats, skeleton: Skeleton) -> tuple[Bools, Bools]:
    """The views to use, (camera, frame, joint); and where views agreed only on what no body does."""
    origins_m, rays = rig.positions_m, rig.rays(pixels)
    noise_m = _noise_m(origins_m, rays)
    agreeing = _agreeing(origins_m, rays, noise_m)
    used, placed = agreeing.copy(), np.asarray(agreeing.any(axis=0))
    pieces = np.array_split(np.argwhere(placed).T, 1 + placed.size // _POINTS_AT_ONCE, axis=1)
    # A fault that lasts draws the track after it. So the lengths judge first, and refuse nothing yet.
    for final in (False, True):
        expected = expect(intersections(origins_m, only_views(rays, used)), time_s, skeleton, noise_m)
        cheapest = partial(_cheapest, origins_m, rays, agreeing, expected, final)
        used[:, placed] = np.hstack(list(on_all_cores(cheapest, pieces)))
    return used, np.asarray(placed & ~used.any(axis=0))


def _noise_m(origins_m: Floats, rays: Floats) -> float:
    """The SD of a ray's sideways error at the person, along each axis. A median passes over wrong views."""
    from scipy.special import chdtri

    xyz_m = intersections(origins_m, rays)
    if not (placed := np.isfinite(xyz_m[..., 0])).any():
        return np.nan
    squares_m2 = np.nansum(residuals_m(origins_m, rays, xyz_m) ** 2, axis=0)
    median_chi2 = chdtri(np.arange(2 * len(rays)), 0.5)[redundancy(np.isfinite(rays[..., 0]))]
    noise_m = np.sqrt(np.median((squares_m2 / median_chi2)[placed]))
    distance_m = np.median(np.linalg.norm(np.median(xyz_m[placed], axis=0) - origins_m, axis=-1))
    size_m = max(body_size(xyz_m), LEAST_SIZE_RAD * distance_m)
    return float(np.clip(noise_m, _LEAST_NOISE * size_m, _MOST_NOISE * size_m))


def _cheapest(
    origins_m: Floats, rays: Floats, agreeing: Bools, expected: Expectation, final: bool, at: Ints
) -> Bools:
    """(camera, point): the best views of the points `at`, which is their frames and their joints."""
    flat = np.ravel_multi_index(tuple(at), agreeing.shape[1:])
    rays, agreeing = (
        rays.reshape(len(rays), -1, 3).take(flat, 1),
        agreeing.reshape(len(rays), -1).take(flat, 1),
    )

    def costs(views: Bools, points: Bools | slice) -> tuple[Floats, Floats]:
        """Without the point's jump from its track, and with it."""
        chosen = only_views(rays[:, points], views)
        xyz_m = intersections(origins_m, chosen)
        cost = np.nansum((residuals_m(origins_m, chosen, xyz_m) / expected.noise_m) ** 2, axis=0)
        cost += expected.stretch_chi2(xyz_m, *at[:, points]) + worth[seen[points]] - worth[views.sum(axis=0)]
        cost[np.isnan(xyz_m[:, 0])] = np.inf
        return cost, cost + final * expected.jump_chi2(xyz_m, *at[:, points])

    seen = np.isfinite(rays[..., 0]).sum(axis=0)
    worth = _worth(len(rays))
    without_jump, least = costs(agreeing, slice(None))
    # Any other set leaves a view out, so it can't save much unless this one costs more than a view does.
    doubtful, best = least - redundancy(agreeing) > worth[seen] - worth[seen - 1], agreeing.copy()
    # One view fewer hardly moves a point that has many left, so that is only tried where a gap is at stake.
    doubtful &= (agreeing.sum(axis=0) - 1 <= _FEW_VIEWS) | (least > worth[seen])
    chosen, least = agreeing[:, doubtful], least[doubtful]
    for views in _alternatives(origins_m, rays[:, doubtful], chosen.copy(), expected.noise_m):
        cost = costs(views, doubtful)[1]
        chosen, least = np.where(cost < least, views, chosen), np.minimum(cost, least)
    best[:, doubtful] = chosen
    # A jump alone doesn't overrule several views: a throw is over in a tenth of a second.
    several = (agreeing.sum(axis=0) >= _FEW_VIEWS) & (without_jump < worth[seen])
    refused = np.flatnonzero(doubtful)[final & (least > worth[seen[doubtful]])]
    best[:, refused] = (agreeing & several)[:, refused]
    return np.asarray(best)


def _worth(cameras: int) -> Floats:
    """(cameras + 1,): the χ² that is worth as much as so many views.

    Of n rays' 2n degrees of freedom, the point takes up 3. So a residual shows only that share of its ray's
    error, and leaving out a ray whose residual is critical lowers χ² by so much more. A pair goes together.
    """
    count = np.arange(2, cameras + 1)
    each = _CRITICAL_CHI2 * 2 * count / (2 * count - 3)
    return np.asarray(np.cumsum([0, 0, 2 * each[0], *each[1:]]))


def _alternatives(origins_m: Floats, rays: Floats, views: Bools, noise_m: float) -> Iterator[Bools]:
    """All views; and those that agree without each of the worst in turn, as in Baarda's data snooping."""
    yield np.isfinite(rays[..., 0])
    misses_m = residuals_m(origins_m, rays, intersections(origins_m, only_views(rays, views)))
    for worst in np.argsort(np.where(views, -misses_m, np.inf), axis=0)[:_FEW_VIEWS] if len(rays) > 2 else ():
        yield _agreeing(origins_m, only_views(rays, np.arange(len(rays))[:, None] != worst), noise_m)


def _agreeing(origins_m: Floats, rays: Floats, noise_m: float) -> Bools:
    """(camera, ...): the most rays that pass one place, none with a residual over the critical value."""
    flat = np.ascontiguousarray(rays).reshape(len(rays), rays[0].size // 3, 3)
    agreeing = agreeing_views(origins_m, flat, float(np.sqrt(_CRITICAL_CHI2) * noise_m))
    # Where no two do, a pair may still be worth its residuals.
    none, tolerance_m = ~agreeing.any(axis=0), float(np.sqrt(_worth(2)[2] / 2) * noise_m)
    agreeing[:, none] = agreeing_views(origins_m, np.ascontiguousarray(flat[:, none]), tolerance_m)
    return agreeing.reshape(rays.shape[:-1])


def only_views(rays: Floats, views: Bools) -> Floats:
    """(camera, ..., axis) rays or pixels, with NaN for those of the other views."""
    kept = rays.copy()
    kept[~np.broadcast_to(views, rays.shape[:-1])] = np.nan
    return kept
