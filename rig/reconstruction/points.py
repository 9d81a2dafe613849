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
_MOST_STRETCH = 0.35
"""A limb that is off its usual length by this share has a wrong end, such as a bystander's joint. It is
15 cm of a thigh, or four times a detector's usual error."""
_MOST_TWIST_DEG = 100
"""A golfer's shoulders turn about 60° from the hips. Past this, one of the two has its sides wrong."""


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
    dilution = _dilution(rig, pixels)
    # This is the dilution along two rays that meet at the least angle.
    weak = dilution > (1 - np.cos(np.radians(LEAST_TRIANGULATION_ANGLE_DEG))) ** -0.5
    placed = np.isfinite(xyz_m[..., 0]) & ~weak
    implausible |= placed & _twisted(np.where(placed[..., None], xyz_m, np.nan), skeleton)
    reasons = np.select(
        [unseen, implausible, weak, ~placed],
        [Reason.MISSING_KEYPOINT, Reason.IMPLAUSIBLE, Reason.WEAK_GEOMETRY, Reason.TOO_FEW_VIEWS],
        Reason.MEASURED,
    ).astype(np.uint8)
    xyz_m[weak | implausible] = pixels[:, weak | implausible] = dilution[weak | implausible] = np.nan
    if cutoff_hz is None:
        errors_m = _errors_m(rig, pixels, xyz_m, dilution)
        cutoff_hz = choose_cutoff(xyz_m, rate_of(time_s), skeleton, errors_m, filmed_hz)
    smoothed_m = smooth(xyz_m, rate_of(time_s), cutoff_hz)
    views = Views(rig, pixels, xyz_m, cutoff_hz)
    return Points(skeleton, time_s, smoothed_m, reasons, rig.up, views)


def _twisted(xyz_m: Floats, skeleton: Skeleton) -> Bools:
    """(frame, joint): the hips and shoulders, where they are turned further apart than a trunk can turn."""
    twisted = trunk_cosines(xyz_m, skeleton) < np.cos(np.radians(_MOST_TWIST_DEG))
    return np.outer(twisted, np.isin(range(len(skeleton.joints)), skeleton.girdles))


def misshapen(xyz_m: Floats, skeleton: Skeleton) -> Bools:
    """(frame, joint): the ends of each impossible limb or trunk, in points that have no rays to judge by."""
    wrong = _twisted(xyz_m, skeleton)
    for ends, lengths_m in zip(skeleton.rigid, lengths(xyz_m, skeleton.rigid).T, strict=True):
        if np.isfinite(lengths_m).any():
            usual_m = np.nanmedian(lengths_m)
            wrong[:, list(ends)] |= (np.abs(lengths_m - usual_m) > _MOST_STRETCH * usual_m)[:, None]
    return wrong


def _dilution(rig: Rig, pixels: Floats) -> Floats:
    """(frame, joint): the geometric dilution of precision, or a point's RMS error in SDs of its rays."""
    by_joint = [np.einsum("fkk->f", cofactors(rig.rays(of_joint))) for of_joint in np.moveaxis(pixels, 2, 0)]
    return np.asarray(np.sqrt(np.transpose(by_joint)))


def _errors_m(rig: Rig, pixels: Floats, xyz_m: Floats, dilution: Floats) -> Floats:
    """(frame, joint, 3 * camera): the rays' residuals, scaled to have the power of their points' errors."""
    errors_m = np.empty((*xyz_m.shape[:2], len(rig), 3))
    gain = dilution / np.sqrt(redundancy(np.isfinite(pixels[..., 0])).clip(1))
    for joint in range(xyz_m.shape[1]):
        residuals_m = residual_vectors_m(rig.positions_m, rig.rays(pixels[:, :, joint]), xyz_m[:, joint])
        errors_m[:, joint] = np.nan_to_num(residuals_m).swapaxes(0, 1) * gain[:, joint, None, None]
    return errors_m.reshape(*gain.shape, -1)
