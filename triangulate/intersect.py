"""Where rays meet. Every view counts the same: it is in or it is out.

The point is the one with the least sum of squared distances to its rays, which depends on no choice of
axes or unit and needs no ray to be in front of an image plane.
"""

import numpy as np

from triangulate.arrays import Bools, Floats, Ints
from triangulate.jit import compiled, inner
from triangulate.point_normals import normal_matrices, symmetric_inverses


@inner
def _meet(origins: Floats, rays: Floats, i: int, used: Bools) -> tuple[float, float, float]:
    """Solve sum(I - d d') x = sum(I - d d') o for point `i`, over its used rays."""
    xx = xy = xz = yy = yz = zz = bx = by = bz = 0.0
    count = 0
    for c in range(len(origins)):
        if used[c]:
            x, y, z = rays[c, i, 0], rays[c, i, 1], rays[c, i, 2]
            along = x * origins[c, 0] + y * origins[c, 1] + z * origins[c, 2]
            xx, yy, zz = xx + 1 - x * x, yy + 1 - y * y, zz + 1 - z * z
            xy, xz, yz = xy - x * y, xz - x * z, yz - y * z
            bx += origins[c, 0] - along * x
            by += origins[c, 1] - along * y
            bz += origins[c, 2] - along * z
            count += 1
    a, b, d = yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy
    e, f, g = xx * zz - xz * xz, xy * xz - xx * yz, xx * yy - xy * xy
    det = xx * a + xy * b + xz * d
    per_det = 1 / det if count >= 2 and det > 1e-12 else np.nan
    return (
        (a * bx + b * by + d * bz) * per_det,
        (b * bx + e * by + f * bz) * per_det,
        (d * bx + f * by + g * bz) * per_det,
    )


@compiled
def meet(origins: Floats, rays: Floats, out: Floats) -> None:
    """(camera, 3) origins and (camera, point, 3) unit rays, NaN = unseen -> `out`, (point, 3)."""
    used = np.empty(len(origins), np.bool_)
    for i in range(rays.shape[1]):
        for c in range(len(origins)):
            used[c] = not np.isnan(rays[c, i, 0])
        out[i, 0], out[i, 1], out[i, 2] = _meet(origins, rays, i, used)


def intersections(origins: Floats, rays: Floats) -> Floats:
    """As `meet`, for (camera, ..., 3) rays -> (..., 3)."""
    points = np.empty(rays.shape[1:])
    meet(origins, np.ascontiguousarray(rays).reshape(len(rays), -1, 3), points.reshape(-1, 3))
    return points


def residual_vectors_m(origins: Floats, rays: Floats, points: Floats) -> Floats:
    """(camera, ..., 3): the shortest way from each of (camera, ..., 3) unit rays to its point, (..., 3)."""
    towards = points - np.expand_dims(origins, tuple(range(1, points.ndim)))
    return np.asarray(towards - rays * np.einsum("...k,...k", towards, rays)[..., None])


def residuals_m(origins: Floats, rays: Floats, points: Floats) -> Floats:
    """(camera, ...): the lengths of `residual_vectors_m`."""
    flat = np.ascontiguousarray(rays).reshape(len(rays), -1, 3), np.ascontiguousarray(points).reshape(-1, 3)
    distances = np.empty(flat[0].shape[:2])
    _distances(origins, *flat, distances)
    return distances.reshape(rays.shape[:-1])


@compiled
def _distances(origins: Floats, rays: Floats, points: Floats, distances: Floats) -> None:
    for c in range(len(origins)):
        for i in range(rays.shape[1]):
            x, y, z = points[i, 0] - origins[c, 0], points[i, 1] - origins[c, 1], points[i, 2] - origins[c, 2]
            u, v, w = rays[c, i, 0], rays[c, i, 1], rays[c, i, 2]
            distances[c, i] = np.sqrt((y * w - z * v) ** 2 + (z * u - x * w) ** 2 + (x * v - y * u) ** 2)


def redundancy(used: Bools) -> Ints:
    """(...): the degrees of freedom left in the residuals of a point that has these (camera, ...) views."""
    return np.asarray(np.maximum(2 * used.sum(axis=0) - 3, 0))


def median_square(used: Bools) -> Floats:
    """(...): the median of one view's squared residual, in variances, for a point with these (camera, ...).

    The median of χ² with two degrees of freedom is log 4, and the point takes up three of all its views'.
    """
    return np.asarray(np.log(4) * (1 - 1.5 / used.sum(axis=0).clip(2)))


def cofactors(rays: Floats) -> Floats:
    """(..., 3, 3): a point's covariance if each of its (camera, ..., 3) rays errs sideways with an SD of 1.

    This is the inverse of the normal matrix, sum(I - d d'). It is NaN where the rays fix no point.
    """
    seen = np.isfinite(rays[..., 0])
    normal = normal_matrices(np.where(seen, np.moveaxis(rays, -1, 0), 0.0), seen)
    return np.moveaxis(symmetric_inverses(normal, least_determinant=1e-12), (0, 1), (-2, -1))


@inner
def _vote(
    origins: Floats, rays: Floats, i: int, point: tuple[float, float, float], tolerance: float, agree: Bools
) -> tuple[int, float]:
    """Mark the rays that pass near `point`; count them, and sum their squared distances."""
    count, cost = 0, 0.0
    for c in range(len(origins)):
        x, y, z = point[0] - origins[c, 0], point[1] - origins[c, 1], point[2] - origins[c, 2]
        along = x * rays[c, i, 0] + y * rays[c, i, 1] + z * rays[c, i, 2]
        distance2 = x * x + y * y + z * z - along * along
        agree[c] = along > 0 and distance2 <= tolerance * tolerance
        if agree[c]:
            count, cost = count + 1, cost + distance2
    return count, cost


def agreeing_views(origins: Floats, rays: Floats, tolerance: float) -> Bools:
    """(camera, point): the largest set of each point's rays that pass within `tolerance` of one place.

    Every pair is tried as a seed, so the answer never depends on chance. Where no two agree, none is in.
    """
    chosen = np.zeros(rays.shape[:2], np.bool_)
    _mark_agreeing(origins, np.ascontiguousarray(rays), tolerance, chosen)
    return chosen


@compiled
def _mark_agreeing(origins: Floats, rays: Floats, tolerance: float, chosen: Bools) -> None:
    cameras = len(origins)
    seen, seed, agree = np.empty(cameras, np.bool_), np.empty(cameras, np.bool_), np.empty(cameras, np.bool_)
    for i in range(rays.shape[1]):
        views = 0
        for c in range(cameras):
            seen[c] = not np.isnan(rays[c, i, 0])
            views += seen[c]
        if (
            views >= 2
            and _vote(origins, rays, i, _meet(origins, rays, i, seen), tolerance, agree)[0] == views
        ):
            for c in range(cameras):
                chosen[c, i] = seen[c]
            continue
        best_count, best_cost = 2, np.inf
        for a in range(cameras):
            for b in range(a):
                if not (seen[a] and seen[b]):
                    continue
                for c in range(cameras):
                    seed[c] = c in (a, b)
                # A pair's own noise can push a good view out, so look twice as wide before the refit.
                _vote(origins, rays, i, _meet(origins, rays, i, seed), 2 * tolerance, agree)
                count, cost = _vote(origins, rays, i, _meet(origins, rays, i, agree), tolerance, agree)
                if count > best_count or (count == best_count and cost < best_cost):
                    best_count, best_cost = count, cost
                    for c in range(cameras):
                        chosen[c, i] = agree[c]
