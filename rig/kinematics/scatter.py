"""How much a trial's keypoints scatter, and where. No truth is at hand, so the trial itself has to tell."""

import numpy as np

from rig.cores import on_all_cores
from rig.model.motion import Points, Views
from rig.signal.robust import robust_sd
from rig.signal.sampling import known_median, rate_of
from rig.signal.smoothing import smooth
from triangulate import Bools, Floats, Ints
from triangulate.intersect import redundancy, residual_vectors_m
from triangulate.point_normals import symmetric_inverses

_SPELL_S = 0.07
"""The SD of a window that is as long as a detector's bad spells. Fitted to OpenPose's and BlazePose's."""


def jitter_variance(values: Floats) -> Floats:
    """(frame, joint, axis) -> (joint,): the variance per axis of what changes at random between frames.

    This serves where there are no rays to compare. A third difference leaves next to nothing of a body's
    movement, and 20 times the variance of white noise.
    """
    if len(values) <= 3:
        return np.zeros(values.shape[1])
    sds = np.array([robust_sd(np.diff(path.T.copy(), n=3)) for path in values.swapaxes(0, 1)])
    return np.asarray(np.nan_to_num(np.mean(sds**2, axis=-1) / 20))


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


def ray_variances(points: Points, used: list[int], cofactors: Floats) -> Floats:
    """(2, frame, joint) in m²: what smoothing leaves of the variance of each point's rays, and all of it.

    `cofactors` is (frame, joint, 3, 3): each point's covariance for rays of unit variance. The residuals give
    the trial's variance. They miss an error along an epipolar line, but a point with such an error also
    shakes and stretches its segments. So the variance is scaled by the mean of four ratios to the usual: of
    the joint's residuals over the trial, and of its residuals, jitter and stretch around that frame.
    """
    assert points.views
    xyz_m = points.views.unsmoothed_m[:, used]
    squares_m2, freedom, white = _residuals(points.views, used)
    of_trial = squares_m2.sum() / max(freedom.sum(), 1)
    of_joint = squares_m2.sum(axis=0) / freedom.sum(axis=0).clip(1)
    signs = (squares_m2, freedom), _jitter(xyz_m, cofactors), _stretch(points, used, xyz_m, cofactors)
    ratios = [_against_usual(squares, count, _SPELL_S * rate_of(points.time_s)) for squares, count in signs]
    variance = (of_joint + of_trial * sum(ratios)) / (1 + len(ratios))
    # A real detector errs the same way for many frames on end, which no filter removes.
    gain = smoothing_gain(np.isfinite(xyz_m[..., 0]), points.time_s, points.views.cutoff_hz)
    return np.stack([variance * (1 - white + white * gain), variance])


def _residuals(views: Views, used: list[int]) -> tuple[Floats, Ints, Floats]:
    """(frame, joint) sums of squares and their degrees of freedom; (joint,) the share that is white noise."""
    xyz_m, seen = views.unsmoothed_m[:, used], np.isfinite(views.pixels[:, :, used, 0])

    def of_view(view: int) -> tuple[Floats, Floats]:
        camera, pixels = views.rig.cameras[view], views.pixels[view][:, used]
        residual_m = residual_vectors_m(camera.position_m[None], camera.rays(pixels)[None], xyz_m)[0]
        residual_m = np.ascontiguousarray(residual_m.T)
        known = np.isfinite(residual_m[0])
        residual_m[:, ~known] = 0
        # A residual that all of a view's joints share is the camera's, and moves the body without bending it.
        joints = known.sum(axis=0)
        own_m = residual_m - known * residual_m.sum(axis=1, keepdims=True) / joints.clip(1)
        residual_m = np.where(joints > 3, own_m * np.sqrt(joints / (joints - 1).clip(1)), residual_m)
        steps_m = np.diff(residual_m) * (known[:, 1:] & known[:, :-1])
        return np.einsum("ajf,ajf->fj", residual_m, residual_m), np.einsum("ajf,ajf->j", steps_m, steps_m)

    by_view = on_all_cores(of_view, range(len(views.rig)))
    squares_m2, steps_m2 = (np.sum(each, axis=0) for each in zip(*by_view, strict=True))
    # This is half of von Neumann's ratio: 1 for white noise, and 0 for an error that never changes.
    mean_step_m2 = steps_m2 / (seen[:, 1:] & seen[:, :-1]).sum(axis=(0, 1)).clip(1)
    mean_square_m2 = squares_m2.sum(axis=0) / seen.sum(axis=(0, 1)).clip(1)
    return squares_m2, redundancy(seen), np.minimum(mean_step_m2 / 2 / mean_square_m2.clip(1e-30), 1)


def _jitter(xyz_m: Floats, cofactors: Floats) -> tuple[Floats, Floats]:
    """(frame, joint): each point's squared Mahalanobis distance from between its neighbours, and a count."""
    bend_m = np.diff(xyz_m, n=2, axis=0, prepend=np.nan, append=np.nan)
    known = np.isfinite(bend_m[..., 0]) & (cofactors[..., 0, 0] > 0)
    weights = symmetric_inverses(np.moveaxis(cofactors, (-2, -1), (0, 1)))
    return np.where(known, np.einsum("fja,abfj,fjb->fj", bend_m, weights, bend_m), 0), known.astype(float)


def _stretch(points: Points, used: list[int], xyz_m: Floats, cofactors: Floats) -> tuple[Floats, Floats]:
    """(frame, joint): the squared changes of length of each point's segments, in cofactors, and a count."""
    squares, count = np.zeros((2, *xyz_m.shape[:2]))
    for near, far in points.skeleton.part(used).segments:
        span_m = xyz_m[:, far] - xyz_m[:, near]
        length_m = np.linalg.norm(span_m, axis=-1)
        along = np.einsum("fa,fab,fb->f", span_m, cofactors[:, near] + cofactors[:, far], span_m)
        known = np.flatnonzero(along > 0)[:, None]
        stretch_m = length_m[known] - known_median(length_m)
        squares[known, [near, far]] += (stretch_m * length_m[known]) ** 2 / along[known]
        count[known, [near, far]] += 1
    return squares, count


def _against_usual(squares: Floats, count: Floats | Ints, reach: float) -> Floats:
    """(frame, joint): the mean square around each frame, over the whole trial's. 1 where nothing tells."""
    from scipy.ndimage import gaussian_filter1d

    near, counted = gaussian_filter1d(np.array([squares, count], float), max(reach, 1e-9), 1, mode="constant")
    expected = counted * squares.sum() / max(count.sum(), 1)
    return np.asarray(np.divide(near, expected, out=np.ones_like(near), where=expected > 0))
