"""Which offsets the evidence of some windows leaves open."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rig.model.sampling import runs
from triangulate import Floats, Ints

Scorer = Callable[[Ints, Floats], Floats]
"""Some frames, and (trial, frame) times for them -> their `agreement` with other cameras."""

WINDOW_S = 4.0
_MOST_WINDOWS, _WINDOW_FRAMES = 100, 128
# In tolerances: the evidence that says anything at all, and the lead that rules out another repetition.
_LEAST, _LEAD = 1.5, 2.5
_LEAST_OVERLAP = 0.4


class Lag(NamedTuple):
    """A run of offsets that the evidence can't tell apart."""

    middle_s: float
    doubt_s: float
    """Half its width."""

    def error_s(self, offset_s: float) -> float:
        """How wrong it may well be to take that offset."""
        return abs(self.middle_s - offset_s) + self.doubt_s / 2.5


def tolerance(evidence: Floats) -> Floats:
    """How much of it a detector's own errors can give to a wrong offset, over the right one."""
    return np.asarray(0.1 + 0.25 * np.sqrt(evidence))


def windows_of(time_s: Floats) -> list[Ints]:
    count = min(int(np.ptp(time_s) / WINDOW_S + 0.1), _MOST_WINDOWS, len(time_s) // 16)
    return np.array_split(np.arange(len(time_s)), max(count, 1))


def scores_of(scorer: Scorer, windows: Sequence[Ints], at_s: Floats, shifts_s: Floats) -> Floats:
    """(2, window, shift): the `agreement` of the frames, if their times are `at_s` and so much more."""
    thinned = (frames[:: -(-len(frames) // _WINDOW_FRAMES)] for frames in windows)
    return np.stack([scorer(frames, at_s[frames] + shifts_s[:, None]) for frames in thinned], axis=1)


def plausible(scores: Floats, offsets_s: Floats) -> list[Lag]:
    """Those that fit about as well as the best: several if the movement repeats, none if it tells nothing."""
    evidence, shares = scores
    best = evidence.sum(axis=0).max()
    if best <= _LEAST * tolerance(best):
        return []
    # An offset at which less of the recordings overlap can rival the best, but not rule it out.
    overlap = evidence.max(axis=1) @ shares
    overlap /= overlap.max()
    total = evidence.sum(axis=0) / np.where(overlap > _LEAST_OVERLAP, overlap, np.inf)
    least = best - _LEAD * tolerance(best)
    lags = []
    peaks = (np.diff(total, prepend=0) > 0) & (np.diff(total, append=0) <= 0)
    for peak in np.flatnonzero(peaks & (total > np.maximum(least, tolerance(total)))):
        margin = total - total[peak] + tolerance(total[peak])
        start, stop = next(run for run in runs(margin > 0) if run[1] > peak)
        # Otherwise it is only a shoulder of a higher peak.
        if start + total[start:stop].argmax() == peak:
            edges = [max(start - 1, 0), start], [min(stop, len(margin) - 1), stop - 1]
            low_s, high_s = (float(np.interp(0, margin[edge], offsets_s[edge])) for edge in edges)
            # Little evidence is of few joints, whose errors don't average out.
            lags.append(Lag((low_s + high_s) / 2, (high_s - low_s) / 2 * (1 + 0.75 / float(np.sqrt(best)))))
    if least > 0:
        return lags
    # Weak evidence favours one offset, but leaves all open.
    best_s = offsets_s[evidence.sum(axis=0).argmax()]
    return [Lag(0.0, np.inf), *(lag for lag in lags if abs(lag.middle_s - best_s) <= lag.doubt_s)]
