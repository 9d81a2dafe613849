"""How far each reading may be off by chance, and whether the rig can support a twist at all.

None of this sees an error that every view shares, such as a detector that puts the hip 2 cm too far forward.
"""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import distance_transform_cdt

from rig.angles.catalogue import COLUMNS, needed_joints
from rig.angles.spatial import pose_angles
from rig.angles.vectors import wrapped_deg
from rig.motion import Points, Views, rate_of
from rig.smoothing import smooth
from triangulate import Bools, Floats, Rig

MAX_ELONGATION = 3.0
"""Of a point's error ellipsoid. Cameras all round give under 2; a shallow arc leaves depth far looser."""
MAX_TWIST_SD_DEG = 20.0
"""Before smoothing, which would hide how little each frame says. Past it a twist is mostly noise."""

_USED = tuple(dict.fromkeys(joint for column in COLUMNS for joint in needed_joints(column)))
_STEP_M = 1e-6
_CHUNK_FRAMES = 256


def spread(points: Points, measured: Bools) -> tuple[Floats, Bools]:
    """Each reading's SD (frame, column), and the columns that this trial's geometry can't support."""
    used = [index for index, joint in enumerate(points.joints) if joint in _USED]
    joints, xyz_m = [points.joints[index] for index in used], points.xyz_m[:, used]
    weak = np.zeros(len(COLUMNS), np.bool_)
    if not measured.any():
        return np.full(measured.shape, np.nan), weak
    if points.views is None:
        covariance = np.broadcast_to(np.eye(3), (*xyz_m.shape, 3))
        scatter = np.broadcast_to(jitter_variance(xyz_m), (1, *xyz_m.shape[:2]))
        variance = _propagate(xyz_m, joints, points.up, covariance, scatter)[0]
        return np.sqrt(variance if len(xyz_m) > 3 else variance * np.nan), weak

    views = points.views
    seen = np.isfinite(views.pixels[:, :, used, 0])
    covariance = _ray_covariance(views.rig, xyz_m, seen)
    scatter = _keypoint_variances(views, used, points.time_s)
    raw, smoothed = _propagate(xyz_m, joints, points.up, covariance, scatter)
    elongation = _elongation(covariance)
    for index, column in enumerate(COLUMNS):
        frames = measured[:, index]
        if "rotation" in column and frames.any():
            own = elongation[frames][:, [joints.index(joint) for joint in needed_joints(column)]]
            too_long = np.nanmedian(own) > MAX_ELONGATION
            weak[index] = too_long or np.median(raw[frames, index]) > MAX_TWIST_SD_DEG**2
    return np.sqrt(smoothed), weak


def jitter_variance(values: Floats) -> Floats:
    """(frame, joint, axis) -> (joint,): the variance per axis of what changes at random between frames.

    A third difference leaves next to nothing of a body's movement, and 20 times the variance of white noise.
    """
    variances = np.zeros(values.shape[1])
    for joint, series in enumerate(np.moveaxis(abs(np.diff(values, n=3, axis=0)), 1, 0)):
        series = series[np.isfinite(series).all(axis=-1)]
        if len(series):
            variances[joint] = np.mean((1.4826 * np.median(series, axis=0)) ** 2) / 20
    return variances


def smoothing_gain(present: Bools, time_s: Floats, cutoff_hz: float) -> Floats:
    """(frame, joint): the share of white noise's variance that smoothing leaves, up to 1 beside a gap."""
    if len(time_s) < 3 or cutoff_hz <= 0:
        return np.ones(present.shape)
    rate_hz = rate_of(time_s)
    reach = min(int(2 * rate_hz / cutoff_hz) + 2, 200)
    gains = (smooth(np.eye(2 * reach + 1), rate_hz, cutoff_hz) ** 2).sum(axis=1)
    along_time = np.array([[0, 1, 0]] * 3)
    depth = distance_transform_cdt(np.pad(present, ((1, 1), (0, 0))), metric=along_time)[1:-1]
    return np.asarray(gains[np.clip(depth - 1, 0, reach)])


def _keypoint_variances(views: Views, used: list[int], time_s: Floats) -> Floats:
    """(2, frame, joint) in px²: the keypoints' scatter before smoothing, and what is left after it.

    The scatter is the views' disagreement, joint by joint. A real detector errs the same way for many
    frames on end, which no filter removes, so only the part that changes between frames is discounted.
    """
    xyz_m = views.unsmoothed_m[:, used]
    total, jitter, freedom, steps = np.zeros((4, len(used)))
    count = np.zeros(xyz_m.shape[:2])
    for camera, pixels in zip(views.rig, views.pixels, strict=True):
        miss = pixels[:, used] - camera.project(xyz_m)
        change = np.diff(miss, axis=0)
        total += np.nansum(miss**2, axis=(0, 2))
        jitter += np.nansum(change**2, axis=(0, 2)) / 2
        steps += np.isfinite(change[..., 0]).sum(axis=0)
        count += np.isfinite(miss[..., 0])
    freedom = np.maximum(2 * count - 3, 0).sum(axis=0)
    variance = total / np.maximum(freedom, 1)
    white = np.minimum(jitter / np.maximum(steps, 1) / np.maximum(total / count.sum(0).clip(1), 1e-30), 1)
    gain = smoothing_gain(np.isfinite(xyz_m[..., 0]), time_s, views.cutoff_hz)
    return np.stack([np.broadcast_to(variance, gain.shape), variance * (1 - white + white * gain)])


def _ray_covariance(rig: Rig, xyz_m: Floats, seen: Bools) -> Floats:
    normal, noise = np.zeros((2, *xyz_m.shape, 3))
    for camera, sees in zip(rig, seen, strict=True):
        ray = xyz_m - camera.position_m
        range_m = np.linalg.norm(ray, axis=-1)[..., None, None]
        across = np.where(
            sees[..., None, None], np.eye(3) - ray[..., None] * ray[..., None, :] / range_m**2, 0
        )
        normal += across
        noise += across * (range_m / camera.lens.focal_px) ** 2
    inverse = np.linalg.inv(np.nan_to_num(normal) + 1e-9 * np.eye(3))
    return np.asarray(inverse @ noise @ inverse)


def _elongation(covariance: Floats) -> Floats:
    """(..., 3, 3) -> (...): the longest axis of each ellipsoid over its shortest; NaN where there is none."""
    axes = np.linalg.eigvalsh(np.nan_to_num(covariance))
    return np.sqrt(axes[..., 2] / np.where(axes[..., 0] > 0, axes[..., 0], np.nan))


def _propagate(
    xyz_m: Floats, joints: Sequence[str], up: Floats | None, covariance: Floats, scales: Floats
) -> Floats:
    """(case, frame, column) variances, for points with `covariance` times a (case, frame, joint) scale."""
    nudges = np.eye(3 * len(joints)).reshape(-1, 1, len(joints), 3) * _STEP_M
    variances = np.empty((len(scales), len(xyz_m), len(COLUMNS)))
    for start in range(0, len(xyz_m), _CHUNK_FRAMES):
        frames = slice(start, start + _CHUNK_FRAMES)
        change = (
            pose_angles(xyz_m[frames] + nudges, joints, up)[0] - pose_angles(xyz_m[frames], joints, up)[0]
        )
        slopes = (
            (wrapped_deg(change) / _STEP_M).reshape(len(joints), 3, -1, len(COLUMNS)).transpose(2, 0, 1, 3)
        )
        by_joint = (slopes * (np.nan_to_num(covariance[frames]) @ slopes)).sum(axis=2)
        variances[:, frames] = np.einsum("fjc,sfj->sfc", by_joint, scales[:, frames])
    return variances
