"""Joints' tracks as the bundle adjuster's observations: their velocities, and the detector's noise."""

import numpy as np

from rig.signal.correlation import bartlett_factor
from rig.signal.despiking import despiked
from rig.signal.interpolation import REACH
from rig.signal.sampling import known_median, row_medians, running_median
from rig.signal.smoothing import smooth
from triangulate import Bools, Floats, Rig
from triangulate.changes import SIGNIFICANCE
from triangulate.point_scene import PointViews
from triangulate.uncertainty import delay_shifts

LEAST_NOISE_PX = 0.3
"""No detector is taken for steadier than this, which is the error of rounding to whole pixels."""
# The cut-offs that a track may be smoothed at, in cycles a frame: from a sprint's to a slow exercise's.
_CUTOFFS = (0.24, 0.12, 0.06, 0.03)
# In SDs of the noise: the length that a normal error in two dimensions exceeds at the level of all tests.
_OUTLIER_SDS = np.sqrt(-2 * np.log(SIGNIFICANCE))
# In SDs of the noise: the prior of a bias, which leaves it all but free.
_BIAS_SDS = 10.0


def observations(
    rig: Rig, pixels: Floats, step_s: float, terms: Floats, so_far: Floats
) -> tuple[PointViews, Floats, float] | None:
    """The views of the points that move, their biases, and the factor on their variances.

    `pixels` is (camera, instant, kind, 2), read with the corrections `so_far` to the clocks' `terms`.
    """
    # A detector loses a joint by degrees, so what was interpolated from the frames beside a gap is left out.
    for _ in range(REACH):
        lost = np.pad(np.isnan(pixels), [(0, 0), (1, 1), (0, 0), (0, 0)])
        pixels = np.where(lost[:, 2:] | lost[:, :-2], np.nan, pixels)
    xyz_m = rig.triangulate(pixels)
    residuals_px = pixels - rig.project(xyz_m)
    bias_px = row_medians(np.moveaxis(residuals_px, 1, -1))
    residuals_px -= bias_px[:, None]
    trend_px = _trend_px(xyz_m, residuals_px, _noise_px(rig, xyz_m, residuals_px))
    pixels, residuals_px = pixels - trend_px, residuals_px - trend_px
    noise_px = _noise_px(rig, xyz_m, residuals_px)
    xyz_m[(np.linalg.norm(residuals_px, axis=-1) > _OUTLIER_SDS * noise_px).any(axis=0)] = np.nan
    velocity, moving = _velocities(rig, xyz_m, residuals_px, noise_px)
    if not moving.any():
        return None
    pixels, velocity, residuals_px, noise_px, terms = (
        each[:, :, moving] for each in (pixels, velocity / step_s, residuals_px, noise_px, terms)
    )
    errors, changes = (
        (each / noise_px[..., None]).swapaxes(0, 1)
        for each in (residuals_px, velocity - velocity.mean(1)[:, None])
    )
    # The adjuster takes the whole corrections off the pixels, so those made so far are put back.
    pixels = pixels + np.einsum("cikt,ct->cik", terms, so_far)[..., None] * velocity
    views = PointViews.of(pixels, velocity, noise_px, _BIAS_SDS * noise_px, np.ones(len(xyz_m)), terms)
    bias = np.nan_to_num(np.moveaxis(bias_px[:, moving], -1, 0) / (_BIAS_SDS * noise_px[:, 0]))
    return views, bias, bartlett_factor(errors.clip(-_OUTLIER_SDS, _OUTLIER_SDS), changes)


def _trend_px(xyz_m: Floats, residuals_px: Floats, noise_px: Floats) -> Floats:
    """The part of the residuals that follows each point's place along the main axis of its track.

    A detector's bias changes with the pose, and a calibration's error with the place. A delay doesn't.
    """
    places_m = np.nan_to_num(xyz_m - row_medians(np.moveaxis(xyz_m, 0, -1)))
    axes = np.linalg.eigh(np.einsum("ika,ikb->kab", places_m, places_m))[1][..., -1]
    weights = np.nan_to_num(1 / (1 + (residuals_px**2).sum(axis=-1) / (2 * noise_px) ** 2)) + 1e-12
    along_m = np.vecdot(places_m, axes)
    along_m = along_m - (weights * along_m).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
    gains = weights * along_m / ((weights * along_m**2).sum(axis=1, keepdims=True) + 1e-12)
    return np.asarray(np.nansum(gains[..., None] * residuals_px, axis=1, keepdims=True) * along_m[..., None])


def _noise_px(rig: Rig, xyz_m: Floats, residuals_px: Floats) -> Floats:
    """(camera, 1, kind): each joint's SD, pooled over cameras in metres, and at least the median's."""
    distances_m = np.linalg.norm(row_medians(np.moveaxis(xyz_m, 0, -1)) - rig.positions_m[:, None], axis=-1)
    px_per_m = np.array([camera.lens.focal_px for camera in rig])[:, None, None] / distances_m[:, None]
    # The median of χ² with two degrees of freedom is log 4. The point takes up three of its views' residuals,
    # and the exponent is an approximation of how much that shrinks their median.
    views = np.isfinite(residuals_px[..., 0]).sum(axis=0).clip(2)
    median_sds = np.sqrt(np.log(4) * (1 - 1.5 / views) ** 1.75)
    sizes_m = np.linalg.norm(residuals_px, axis=-1) / px_per_m / median_sds
    noise_m = row_medians(sizes_m.reshape(-1, xyz_m.shape[1]).T)
    return np.asarray(np.fmax(np.fmax(noise_m, known_median(noise_m)) * px_per_m, LEAST_NOISE_PX))


def _velocities(rig: Rig, xyz_m: Floats, residuals_px: Floats, noise_px: Floats) -> tuple[Floats, Bools]:
    """(camera, instant, kind, 2) in pixels a frame, and (kind,) whether the point moves.

    Noise in a velocity would pass for movement that agrees with any clock. So each track is smoothed as much
    as its noise allows, by Morozov's discrepancy principle. A point is used only if the residual that a delay
    would cause is greater than the detector's noise, smoothed alike.
    """
    xyz_m, frames = running_median(xyz_m, 1), np.arange(len(xyz_m))
    for series in xyz_m.reshape(len(frames), -1).T:
        if (known := np.isfinite(series)).any():
            series[~known] = np.interp(frames[~known], frames[known], series[known])
    unsmoothed_px, apart_px = rig.project(xyz_m), despiked(np.nan_to_num(residuals_px).swapaxes(0, 1))
    track_m, wander_px = xyz_m, apart_px
    for cutoff in _CUTOFFS:
        smooth_m = smooth(xyz_m, 1.0, cutoff)
        misfits = np.nan_to_num(np.linalg.norm(rig.project(smooth_m) - unsmoothed_px, axis=-1) / noise_px)
        # The mean length of a standard normal error in two dimensions is the root of π / 2.
        allowed = misfits.clip(max=_OUTLIER_SDS).mean(axis=(0, 1))[:, None] < np.sqrt(np.pi / 2)
        track_m = np.where(allowed, smooth_m, track_m)
        wander_px = np.where(allowed, smooth(apart_px, 1.0, cutoff), wander_px)
    track_px, seen = rig.project(track_m), np.isfinite(residuals_px[..., 0])
    # A steady velocity would only change the bias, and the point itself takes up a part of any delay.
    steps_m = np.gradient(track_m, axis=0) - np.gradient(track_m, axis=0).mean(axis=0)
    left_m = steps_m - delay_shifts(rig, track_m, steps_m, seen)
    left_px = [camera.project(track_m + own_m) for camera, own_m in zip(rig, left_m, strict=True)] - track_px
    signal, noise = (
        np.nansum(steps_px**2 * seen[..., None], axis=(0, 1, 3))
        for steps_px in (left_px, np.gradient(wander_px, axis=0).swapaxes(0, 1))
    )
    reach = np.linalg.norm(track_px - np.median(track_px, axis=1, keepdims=True), axis=-1) / noise_px
    moving = (signal > noise) & (np.percentile(np.fmax.reduce(reach), 95, axis=0) > _OUTLIER_SDS)
    return np.nan_to_num(np.gradient(track_px, axis=1)), moving
