"""One person's pixels to points: outlying views are dropped, and the rest count the same."""

import numpy as np

from rig.association.sides import mend_sides, trunk_cosines
from rig.model.motion import Points, Views
from rig.model.reasons import Reason
from rig.model.skeleton import Skeleton, lengths
from rig.reconstruction.view_choice import choose_views
from rig.signal.cutoff import choose_cutoff
from rig.signal.sampling import rate_of
from rig.signal.smoothing import smooth
from triangulate import Bools, Floats, Rig
from triangulate.intersect import cofactors, redundancy, residual_vectors_m

LEAST_TRIANGULATION_ANGLE_DEG = 10.0
"""Between two rays this near parallel, a point's error along them is eight times its error across."""

# A limb this far from its usual length has an end that is something else: a bystander's joint, or a shadow.
_MOST_STRETCH = 0.35
# A golfer's shoulders turn about 60° from the hips. Past this, one of the two has its sides wrong.
_MOST_TWIST_DEG = 100


def triangulate_body(
    rig: Rig,
    pixels: Floats,
    time_s: Floats,
    skeleton: Skeleton,
    cutoff_hz: float | None = None,
    filmed_hz: float = np.inf,
) -> Points:
    """(camera, frame, joint, 2) at evenly spaced instants, NaN = unseen -> smoothed points, gaps and all."""
    pixels = mend_sides(rig, pixels, skeleton)
    unseen = np.isnan(pixels[..., 0]).all(axis=0)
    used, implausible = choose_views(rig, pixels, time_s, skeleton)
    pixels[~used] = np.nan
    xyz_m = rig.triangulate(pixels)
    weak = _small_triangulation_angle(rig, xyz_m, used)
    placed = np.isfinite(xyz_m[..., 0]) & ~weak
    implausible |= placed & misshapen(np.where(placed[..., None], xyz_m, np.nan), skeleton)
    reasons = np.select(
        [unseen, implausible, weak, ~placed],
        [Reason.MISSING_KEYPOINT, Reason.IMPLAUSIBLE, Reason.WEAK_GEOMETRY, Reason.TOO_FEW_VIEWS],
        Reason.MEASURED,
    ).astype(np.uint8)
    xyz_m[weak | implausible] = pixels[:, weak | implausible] = np.nan
    if cutoff_hz is None:
        cutoff_hz = choose_cutoff(xyz_m, rate_of(time_s), skeleton, _errors_m(rig, pixels, xyz_m), filmed_hz)
    smoothed_m = smooth(xyz_m, rate_of(time_s), cutoff_hz)
    views = Views(rig, pixels, xyz_m, cutoff_hz)
    return Points(skeleton, time_s, smoothed_m, reasons, rig.up, views)


def misshapen(xyz_m: Floats, skeleton: Skeleton) -> Bools:
    """The joints of each impossible limb or trunk. Two views can agree on a wrong place."""
    twisted = trunk_cosines(xyz_m, skeleton) < np.cos(np.radians(_MOST_TWIST_DEG))
    wrong = np.outer(twisted, np.isin(range(len(skeleton.joints)), skeleton.girdles))
    for ends, lengths_m in zip(skeleton.rigid, lengths(xyz_m, skeleton.rigid).T, strict=True):
        if np.isfinite(lengths_m).any():
            usual_m = np.nanmedian(lengths_m)
            wrong[:, list(ends)] |= (np.abs(lengths_m - usual_m) > _MOST_STRETCH * usual_m)[:, None]
    return wrong


def _errors_m(rig: Rig, pixels: Floats, xyz_m: Floats) -> Floats:
    """(frame, joint, 3 * camera): the rays' residuals, scaled to have the power of their points' errors."""
    rays = rig.rays(pixels)
    gain = np.trace(cofactors(rays), axis1=-2, axis2=-1) / redundancy(np.isfinite(rays[..., 0])).clip(1)
    residuals_m = np.nan_to_num(residual_vectors_m(rig.positions_m, rays, xyz_m))
    return np.asarray(np.concatenate(list(residuals_m), axis=-1) * np.sqrt(gain)[..., None])


def _small_triangulation_angle(rig: Rig, xyz_m: Floats, used: Bools) -> Bools:
    """Where every used ray lies within the least angle of the first one's line, facing it or not."""
    first_m = xyz_m - rig.positions_m[used.argmax(axis=0)]
    first_m /= np.linalg.norm(first_m, axis=-1, keepdims=True)
    parallel = np.isfinite(xyz_m[..., 0])
    for position_m, in_use in zip(rig.positions_m, used, strict=True):
        ray_m = xyz_m - position_m
        cosine = np.abs(np.einsum("...k,...k", ray_m, first_m)) / np.linalg.norm(ray_m, axis=-1)
        parallel &= ~in_use | (cosine > np.cos(np.radians(LEAST_TRIANGULATION_ANGLE_DEG)))
    return np.asarray(parallel)
