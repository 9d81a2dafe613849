"""A camera's clock to the nearest frame, against cameras whose clocks are known.

Each window of a few seconds weighs the evidence for every offset. The clock is the Viterbi path through
those windows: a straight line, which jumps only where frames were dropped.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rig.model.clock import MOST_DRIFT, Clock, Jump
from rig.signal.best_path import PathCosts, best_path, sheared
from rig.signal.gaussian import SIGNIFICANT_SDS
from rig.signal.sampling import rate_of, runs
from rig.sync.pairs import LagEvidence
from triangulate import Floats

WINDOW_S = 4.0
"""A window is long enough for one repetition of most exercises, and short enough that no drift blurs it."""
LONGEST_LATENCY_S = 1.0
"""A documented limit: network cameras stamp up to this late. Twice as much is searched around each guess."""
# A long recording is sampled in this many windows, which bounds the time of the search.
_MOST_WINDOWS = 100
# A window that rejects a path costs it 1. One is never enough for a jump, as it may have matched another
# person. A drift of 0.1% is common and cheap; at 0.5%, a few dropped frames are likelier.
# The costs were set on other seeds than `benchmarks/timing.py` reports.
_COSTS = PathCosts(per_slope=600, jump=1.1, jump_per_unit=1.5)
# A path is broken where two windows running find under this share of their evidence on it. The other
# repetitions of a simulated exercise keep more.
_BROKEN_SHARE = 0.4
# What a jump of any size costs on a broken path: just less than those two windows do.
_MOST_JUMP_COST = 1.9


class OffsetPeak(NamedTuple):
    """A run of offsets that the evidence can't tell apart, and the best of them."""

    best_s: float
    low_s: float
    high_s: float
    sd_s: float


def search(
    compare: LagEvidence, guesses_s: Sequence[float], shared_clock: bool
) -> tuple[Clock, list[OffsetPeak]]:
    """The drift and the jumps, as a clock with no offset; and the offsets that are plausible with them.

    There are several if the movement repeats, and none if it tells nothing.
    A shared clock neither drifts nor jumps.
    """
    time_s, rate_hz, span_s = compare.time_s, rate_of(compare.time_s), np.ptp(compare.time_s)
    count = int(np.clip(span_s / WINDOW_S + 0.1, 1, min(_MOST_WINDOWS, len(time_s) // 16 or 1)))
    length = len(time_s) // count
    starts = np.linspace(0, len(time_s) - length, count).astype(int)
    drift_s = 0 if shared_clock else MOST_DRIFT * span_s
    reach = round(rate_hz * (min(2 * LONGEST_LATENCY_S, span_s / 2) + drift_s))
    lags = np.unique(np.add.outer(compare.lags(guesses_s), np.arange(-reach, reach + 1)))
    offsets_s, middles_s = compare.zero_s + lags / rate_hz, time_s[starts + length // 2]
    evidence, shares = compare(starts, length, lags)
    # Only windows that both cameras saw may speak for a jump: the others would match some other repetition.
    shared = (shares[:, evidence.sum(axis=0).argmax()] > 0.5) & evidence.any(axis=1)
    course = Clock(0.0, "motion")
    if shared.sum() > 1 and not shared_clock:
        course = _course(compare, (evidence / shares.clip(0.5))[shared], middles_s[shared], offsets_s)
    along, shares = (sheared(x, offsets_s, course(middles_s) - middles_s, 0) for x in (evidence, shares))
    # By chance each window has some offset that it likes, but not the same as the others.
    if 3 * along.sum(axis=0).max() < evidence[shared].max(axis=1).sum():
        return Clock(0.0, "motion"), []
    return course, _peaks(along, shares, offsets_s)


def _lead_sd(evidence: Floats) -> Floats:
    """In nats: the SD of one offset's lead over another, as fitted to OpenPose's and BlazePose's errors."""
    return np.asarray(0.032 + 0.097 * np.sqrt(evidence))


def _peaks(evidence: Floats, shares: Floats, offsets_s: Floats) -> list[OffsetPeak]:
    """The offsets that the best one has no significant lead over."""
    total = evidence.sum(axis=0)
    if (best := total.max()) <= SIGNIFICANT_SDS * _lead_sd(best):
        return []
    # An offset at which the recordings overlap less can rival the best, but it can't rule the best out.
    overlap = evidence.max(axis=1) @ shares
    as_if_whole = np.where(overlap > 0.4 * overlap.max(), total * overlap.max() / overlap.clip(1e-9), 0)
    least, peaks = best - SIGNIFICANT_SDS * _lead_sd(best), []
    for start, stop in runs(as_if_whole > max(least, best / 2)):
        best_s, low_s, high_s = offsets_s[[start + total[start:stop].argmax(), start, stop - 1]].tolist()
        # A peak reaches about three SDs to either side, unless it is so weak that it rules nothing out.
        sd_s = (stop - start + 1) * np.diff(offsets_s).min() / 6 if least > best / 2 else np.inf
        peaks.append(OffsetPeak(best_s, low_s, high_s, sd_s))
    return peaks


def _course(compare: LagEvidence, evidence: Floats, middles_s: Floats, offsets_s: Floats) -> Clock:
    """The drift and the jumps of the best path through these windows."""
    # The loss is 0 for any offset about as good as the best, and at most 1, so that no window outvotes two.
    best = evidence.max(axis=1, keepdims=True)
    losses = ((best - evidence) / _lead_sd(best) * 0.8 - 0.25).clip(0, 1)
    steps = int(MOST_DRIFT * np.ptp(middles_s) * rate_of(compare.time_s) + 1)
    drifts = MOST_DRIFT * np.arange(-steps, steps + 1) / steps
    drift, path = best_path(losses, middles_s, offsets_s, drifts, _COSTS)
    on_path = sheared(evidence, offsets_s, drift * middles_s, 0)[np.arange(len(path)), path, None]
    broken = (on_path < _BROKEN_SHARE * best) & (best - on_path > SIGNIFICANT_SDS * _lead_sd(best))
    # A long jump could lead to another repetition, so it is made cheap only if the path is plainly broken.
    if (broken[1:] & broken[:-1]).any():
        costs = _COSTS._replace(most_jump=_MOST_JUMP_COST)
        drift, path = best_path(losses, middles_s, offsets_s, drifts, costs)
    jumps, losses = [], sheared(losses, offsets_s, drift * middles_s, 1)
    for i in np.flatnonzero(np.diff(path)):
        # The path could as well have changed at any window that has no preference.
        old, new = losses[:, path[i : i + 2]].T
        after_s = middles_s[:i][(new > old + 0.5)[:i]].max(initial=middles_s[0]) - WINDOW_S
        before_s = middles_s[i + 2 :][(old > new + 0.5)[i + 2 :]].min(initial=middles_s[-1]) + WINDOW_S
        jumps.append(_placed(compare, after_s, before_s, offsets_s[path[i : i + 2]] + drift * middles_s[i]))
    return Clock(0.0, "motion", drift, tuple(jumps))


def _placed(compare: LagEvidence, after_s: float, before_s: float, offsets_s: Floats) -> Jump:
    """The jump lies between the last half window that favours one offset and the first for the other."""
    half = max(round(WINDOW_S / 4 * rate_of(compare.time_s)), 4)
    middles = np.flatnonzero((after_s <= compare.time_s) & (compare.time_s < before_s))[:: max(half // 5, 1)]
    old, new = (compare(middles - half, 2 * half, lag)[0][:, 0] for lag in compare.lags(offsets_s)[:, None])
    votes = np.sign(old - new) * (np.abs(old - new) > SIGNIFICANT_SDS * _lead_sd(np.maximum(old, new)))
    running = np.append(0, votes.cumsum())
    best = np.flatnonzero(running == running.max())
    after_s, before_s = compare.time_s[middles.take([best[0] - 1, best[-1]], mode="clip")].tolist()
    # A window that holds the jump may vote for either side of it.
    return Jump(after_s - WINDOW_S / 4, before_s + WINDOW_S / 4, float(np.diff(offsets_s)[0]))
