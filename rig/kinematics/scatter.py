"""How much a trial's keypoints scatter, and where. No truth is at hand, so the trial itself has to tell."""

import numpy as np

from rig.model.motion import Points, Views
from rig.signal.sampling import known_median, rate_of
from rig.signal.smoothing import smooth
from triangulate import Bools, Floats

# A detector's bad spell shows for about this long on either side.
_SPELL_S = 0.07
# A keypoint's variance is a mean of five estimates: its joint's and the body's over the trial, and what the
# residuals, the jitter and the segments' stretch say around that frame. The shares come from a fit to
# OpenPose's and BlazePose's errors.
_SHARES = (0.3, 0.1, 0.1, 0.25, 0.25)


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
    frame = np.arange(len(present))[:, None]
    since, until = (
        frame - np.maximum.accumulate(np.where(run, -1, frame), axis=0) for run in (present, present[::-1])
    )
    depth = np.minimum(since, until[::-1])
    return np.asarray(gains[np.clip(depth - 1, 0, reach)])


def keypoint_variances(points: Points, views: Views, used: list[int], per_px2: Floats) -> Floats:
    """(2, frame, joint) in px²: what smoothing leaves of the keypoints' scatter, and all of it.

    `per_px2` is (frame, joint, 3, 3): each point's covariance for a pixel of noise. The views' disagreement
    says how large the scatter is. It misses an error along an epipolar line, or one that draws two views
    along; but a point with such an error also shakes and stretches its segments, which says where it is.
    """
    xyz_m = views.unsmoothed_m[:, used]
    squares_px2, freedom, white = _residuals(views, used)
    by_joint = squares_px2.sum(axis=0) / np.maximum(freedom.sum(axis=0), 1)
    of_body = squares_px2.sum() / max(freedom.sum(), 1)
    signs = (squares_px2, freedom), _jitter(xyz_m, per_px2), _stretch(points, used, xyz_m, per_px2)
    reach = _SPELL_S * rate_of(points.time_s)
    estimates = by_joint, of_body, *(of_body * _against_usual(*sign, reach) for sign in signs)
    variance = np.asarray(sum(share * estimate for share, estimate in zip(_SHARES, estimates, strict=True)))
    # A real detector errs the same way for many frames on end, which no filter removes.
    gain = smoothing_gain(np.isfinite(xyz_m[..., 0]), points.time_s, views.cutoff_hz)
    return np.stack([variance * (1 - white + white * gain), variance])


def _residuals(views: Views, used: list[int]) -> tuple[Floats, Floats, Floats]:
    """(frame, joint) sums of squares and their degrees of freedom; (joint,) the share that is white noise."""
    xyz_m = views.unsmoothed_m[:, used]
    jitter, steps = np.zeros((2, len(used)))
    squares, count = np.zeros((2, *xyz_m.shape[:2]))
    for camera, pixels in zip(views.rig, views.pixels, strict=True):
        residual = pixels[:, used] - camera.project(xyz_m)
        # A residual that all of a view's joints share is the camera's, and moves the body without bending it.
        joints = np.isfinite(residual).sum(axis=1, keepdims=True)
        shared = np.nansum(residual, axis=1, keepdims=True) / joints.clip(1)
        residual = np.where(
            joints > 3, (residual - shared) * np.sqrt(joints / (joints - 1).clip(1)), residual
        )
        change = np.diff(residual, axis=0)
        squares += np.nansum(residual**2, axis=-1)
        jitter += np.nansum(change**2, axis=(0, 2)) / 2
        steps += np.isfinite(change[..., 0]).sum(axis=0)
        count += np.isfinite(residual[..., 0])
    mean_square = squares.sum(axis=0) / count.sum(axis=0).clip(1)
    white = np.minimum(jitter / steps.clip(1) / mean_square.clip(1e-30), 1)
    return squares, np.maximum(2 * count - 3, 0), white


def _jitter(xyz_m: Floats, per_px2: Floats) -> tuple[Floats, Floats]:
    """(frame, joint): each point's squared Mahalanobis distance from between its neighbours, and a count."""
    padded = np.pad(xyz_m, ((1, 1), (0, 0), (0, 0)), constant_values=np.nan)
    bend_m = np.diff(padded, n=2, axis=0)
    known = np.isfinite(bend_m[..., 0]) & (per_px2[..., 0, 0] > 0)
    squares = np.zeros(known.shape)
    squares[known] = np.vecdot(bend_m[known], np.linalg.solve(per_px2[known], bend_m[known, :, None])[..., 0])
    return squares, known.astype(float)


def _stretch(points: Points, used: list[int], xyz_m: Floats, per_px2: Floats) -> tuple[Floats, Floats]:
    """The same for the lengths of the segments that end at each point."""
    squares, count = np.zeros((2, *xyz_m.shape[:2]))
    for near, far in points.skeleton.part(used).segments:
        span_m = xyz_m[:, far] - xyz_m[:, near]
        length_m = np.linalg.norm(span_m, axis=-1)
        along = np.einsum("fa,fab,fb->f", span_m, per_px2[:, near] + per_px2[:, far], span_m)
        known = np.flatnonzero(along > 0)[:, None]
        stretch_m = length_m[known] - known_median(length_m)
        squares[known, [near, far]] += (stretch_m * length_m[known]) ** 2 / along[known]
        count[known, [near, far]] += 1
    return squares, count


def _against_usual(squares: Floats, count: Floats, reach: float) -> Floats:
    """(frame, joint): the mean square around each frame, over the whole trial's. 1 where nothing tells."""
    offsets = np.arange(-int(3 * reach), int(3 * reach) + 1)
    window = np.exp(-0.5 * (offsets / max(reach, 1e-9)) ** 2)
    near, counted = (
        np.apply_along_axis(np.convolve, 0, values, window)[offsets[-1] :][: len(values)]
        for values in (squares, count)
    )
    expected = counted * squares.sum() / max(count.sum(), 1)
    return np.asarray(np.divide(near, expected, out=np.ones_like(near), where=expected > 0))
