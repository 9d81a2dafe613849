"""Each camera's keypoints on one clock, and the instants to measure at."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rig.association.detector import DETECTOR_ERROR
from rig.errors import InputError
from rig.limits import MOST_INSTANTS_A_FRAME
from rig.model.clock import Clock
from rig.model.motion import Keypoints
from rig.model.skeleton import body_sizes
from rig.pose.in_picture import followers
from rig.signal.sampling import rate_of
from triangulate import Bools, Floats

LONGEST_OFFSET_S = 60
"""A documented limit: the searches by sound and without a calibration allow for starts this far apart."""
# Whole recordings are searched at about this rate, in Hz, which is twice the quickest that limbs move.
_SEARCH_RATE_HZ = 15
SAMPLE_SIZE = 150
"""A search or a rough fit uses about this many instants, which gives its statistics to within a tenth."""


def search_rate_hz(rate_hz: float, span_s: float, ticks: int) -> float:
    """The rate at which to search a recording: that of every so many frames, if that leaves these `ticks`."""
    return rate_hz / max(1, round(rate_hz * min(1 / _SEARCH_RATE_HZ, span_s / ticks)))


def on_clock(view: Keypoints, clock: Clock) -> Keypoints:
    """The keypoints with the first camera's times, and without those whose time a jump leaves open."""
    time_s = clock(view.time_s)
    if not clock.jumps:
        return replace(view, time_s=time_s)
    view = replace(view, pixels=np.where(_ambiguous(view, clock)[..., None], np.nan, view.pixels))
    kept = np.diff(np.maximum.accumulate(time_s), prepend=-np.inf) > 1e-6
    rows = kept[view.frame] & np.isfinite(view.pixels).any(axis=(1, 2))
    frame = (np.cumsum(kept) - 1)[view.frame[rows]]
    return replace(view.rows(rows), time_s=time_s[kept], frame=frame)


def _ambiguous(view: Keypoints, clock: Clock) -> Bools:
    """(row, joint): the keypoints that may lie on either side of a jump, and that move in its time."""
    ambiguous, time_s = np.zeros(view.pixels.shape[:2], bool), view.time_s[view.frame]
    for jump in clock.jumps:
        reach_s = 2 * abs(jump.size_s)
        near = slice(*np.searchsorted(time_s, [jump.after_s - reach_s, jump.before_s + reach_s]))
        pixels, following = view.pixels[near], np.append(followers(view.rows(near)), -1)
        later = np.arange(len(pixels))
        for _ in range(round(abs(jump.size_s) * rate_of(view.time_s))):
            later = following[later]
        noise_px = DETECTOR_ERROR * body_sizes(pixels)[:, None]
        moved = np.linalg.norm(pixels[later] - pixels, axis=-1) > 2 * noise_px
        moved |= (later < 0)[:, None]
        moved[later[later >= 0]] |= moved[later >= 0]
        ambiguous[near] |= moved & ~clock.sure(time_s[near])[:, None]
    return ambiguous


def common_instants(times_s: Sequence[Floats], zero_s: float | None = None) -> Floats:
    """Even instants at the median rate while two cameras recorded, from `zero_s` or on frames."""
    filled = [time_s for time_s in times_s if len(time_s)]
    rate_hz = sorted(map(rate_of, filled))[len(filled) // 2]
    reference_s = next(time_s for time_s in filled if abs(rate_of(time_s) - rate_hz) <= 0.01 * rate_hz)
    if not (rate_hz := rate_of(reference_s)):
        return reference_s[:1]
    second = min(1, len(filled) - 1)
    starts_s, ends_s = np.sort([time_s[[0, -1]] for time_s in filled], axis=0).T
    origin_s = reference_s[0] if zero_s is None else zero_s
    first, last = np.rint((np.array([starts_s[second], ends_s[-1 - second]]) - origin_s) * rate_hz).astype(
        int
    )
    first = first if zero_s is None else max(first, 0)
    if not 0 <= last - first <= MOST_INSTANTS_A_FRAME * sum(map(len, filled)):
        raise InputError("no_common_time")
    return np.asarray(origin_s + np.arange(first, last + 1) / rate_hz)
