"""Choosing how much to smooth, by residual analysis: a filter should take away jitter and no more.

Winter compares the residual of a whole trial with white noise. A detector's errors are not white, and a throw
is a small part of its trial, so this looks at each point in short windows, without its outliers.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rig.model.skeleton import Skeleton, body_size
from rig.signal.sampling import GAP_PERIODS, known_median
from rig.signal.smoothing import DEFAULT_CUTOFF_HZ, smooth
from triangulate import Floats

_WINDOW_S = 0.25
_OUTLIER_S, _OUTLIER_FRAMES = 0.03, 4
"""A jump that is over within both is the detector's."""
_STEP = 2 ** (1 / 3)
_NEGLIGIBLE_SHARE = 0.001
_HIGHEST_SHARE = 0.4
"""Of the frame rate."""
_FLATTENED = ((0.012, 1.8), (0.003, 6.0))
"""A residual is movement if it is over this share of the body's size, and this many times the jitter."""
_JITTER_MISSES = 2.5
"""A point's jitter is taken for no more than this many times its rays' usual miss."""
_ONE_VIEW_TIMES = 2.0
"""With no other view to outvote it, a detector's slip can pass for a quick movement."""


def choose_cutoff(
    values: Floats, rate_hz: float, skeleton: Skeleton, miss: float = np.inf, filmed_hz: float = np.inf
) -> float:
    """For unsmoothed (frame, joint, 3) points, or one camera's (frame, joint, 2). Never below 6 Hz.

    `miss` is how far the points' rays usually miss them, where that is known. `filmed_hz` is the cameras'
    lasting rate, if the values were resampled.
    """
    if rate_hz > GAP_PERIODS * filmed_hz > 0:
        # Jitter that was interpolated is smooth, and would pass for quick movement.
        step = round(rate_hz / filmed_hz)
        values, rate_hz = values[::step], rate_hz / step
    # High-speed footage may be shorter than the window, and would then show no residual at all.
    cutoff_hz, window = DEFAULT_CUTOFF_HZ, max(5, min(round(_WINDOW_S * rate_hz), len(values) // 2)) | 1
    highest_hz = _HIGHEST_SHARE * rate_hz
    values = values[:, skeleton.drawn] if skeleton.human else values
    size = body_size(values)
    if len(values) <= 6 or not size or highest_hz <= cutoff_hz:
        return cutoff_hz
    tracks = [_without_jumps(positions, rate_hz) for positions in values.swapaxes(0, 1)]
    residual = np.array([_residual(track, rate_hz, cutoff_hz, window) for track in tracks])
    jitter = np.array([_jitter(positions, window) for positions in values.swapaxes(0, 1)])
    # At 30 Hz a run looks like jitter from frame to frame, but views that agree closely have little of that.
    jitter = np.minimum(jitter, (_JITTER_MISSES * miss) ** 2)
    usual = np.array([known_median(of_point) for of_point in jitter])
    # An error that wanders shows less from frame to frame than in the residual: up to a random walk's share.
    wander = known_median(np.array([known_median(of_point) for of_point in residual]) / usual.clip(1e-30))
    # That caution is for people, whom 6 Hz usually suits. Nothing says so of an animal.
    most = 4 if skeleton.human or skeleton.thighs else 1
    margin = min(max(2 * wander, 1), rate_hz / 60, most) * (
        _ONE_VIEW_TIMES**2 if values.shape[-1] == 2 else 1
    )
    jitter = margin * np.maximum(jitter, usual[:, None])
    limit = np.minimum(*(np.maximum((share * size) ** 2, times**2 * jitter) for share, times in _FLATTENED))
    allowed = np.maximum(usual, (_NEGLIGIBLE_SHARE * size) ** 2)
    for track, frames, most_residual in zip(tracks, residual > limit, allowed, strict=True):
        while frames.any() and cutoff_hz < highest_hz:
            if _residual(track, rate_hz, cutoff_hz, window)[frames].max() <= most_residual:
                break
            cutoff_hz *= _STEP
    # A track without its jumps is a little slower than the movement, so take one step more.
    return round(min(cutoff_hz * _STEP, highest_hz), 1) if cutoff_hz > DEFAULT_CUTOFF_HZ else cutoff_hz


def _without_jumps(positions: Floats, rate_hz: float) -> Floats:
    """(frame, axis), from the running median of its steps. That keeps a ramp, and drops a spike or a swap."""
    reach = min(max(1, round(_OUTLIER_S * rate_hz)), _OUTLIER_FRAMES)
    steps = np.pad(np.diff(positions, axis=0), ((reach + 1, reach), (0, 0)), constant_values=np.nan)
    steps = np.median(sliding_window_view(steps, 2 * reach + 1, axis=0), axis=-1)
    return np.where(np.isnan(steps), np.nan, np.nancumsum(steps, axis=0))


def _residual(track: Floats, rate_hz: float, cutoff_hz: float, window: int) -> Floats:
    """(frame,): the mean square of what the filter takes away."""
    return _running_mean(((track - smooth(track, rate_hz, cutoff_hz)) ** 2).sum(axis=-1), window)


def _jitter(positions: Floats, window: int) -> Floats:
    """(frame,) variance. A sixth difference has 924 times that of white noise."""
    squares = (np.diff(positions, 6, axis=0) ** 2).sum(axis=-1) / 924
    return _running_mean(np.pad(squares, 3, constant_values=np.nan), window)


def _running_mean(values: Floats, window: int) -> Floats:
    """NaN where much of the window is."""
    from scipy.ndimage import uniform_filter1d

    total, share = uniform_filter1d([np.nan_to_num(values), np.isfinite(values)], window, mode="constant")
    return np.asarray(total / np.where(share > 0.6, share, np.nan))
