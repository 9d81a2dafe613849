"""One camera's clock, fitted to its partners' window by window: an offset, a drift, and jumps.

Each window scores every offset. The clock is the plainest path that those scores don't object to.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from rig.model.peaks import prominent_peaks
from rig.model.sampling import rate_of
from rig.sync.lag import MATCH
from triangulate import Bools, Floats, Ints

Scorer = Callable[[Ints, Floats], Floats]
"""Some frames, and (trial, frame) times for them -> (trial,) `agreement` with the partners."""

WINDOW_S = 1.5
MOST_DRIFT = 0.005
_MOST_WINDOWS, _WINDOW_FRAMES = 150, 32
_REACH_S, _STEPS = 2.0, 150
# Scores are logarithms. A detector's own errors make this much of a difference between neighbouring offsets,
_TOLERANCE = np.log(1.1)
# and this much between two repeats of a movement.
_RIVAL = np.log(1.3)
# In windows that object outright: what a drift or a jump must explain; and more for each second jumped.
_PRICE, _PRICE_PER_S = 1.5, 2.0
_DOUBT_S = 0.15
_FEW = 8


@dataclass(frozen=True)
class Clock:
    """How a camera's times become the first camera's."""

    offset_s: float
    """How much later this camera started."""
    source: str
    """`reference`, `clock`, `given`, `motion`, `sound`, or `assumed` where nothing could tell."""
    drift: float = 0.0
    """Seconds to add for each second."""
    jumps: tuple[tuple[float, float], ...] = ()
    """When, by its own time, and the seconds to add from then on: the frames that it lost, unmarked."""

    def __call__(self, time_s: Floats) -> Floats:
        jumped_s = sum(size_s * (time_s >= at_s) for at_s, size_s in self.jumps)
        return np.asarray(time_s * (1 + self.drift) + self.offset_s + jumped_s)

    def sure(self, time_s: Floats) -> Bools:
        """Not the frames that may lie on either side of a jump, nor those that the first camera lost."""
        near = [np.abs(time_s - at_s) < _DOUBT_S - min(size_s, 0) for at_s, size_s in self.jumps]
        return np.asarray(~np.any([np.zeros(len(time_s), bool), *near], axis=0))


class ClockFit:
    def __init__(self, time_s: Floats, scorer: Scorer) -> None:
        self._time_s, self._scorer, self._frame_s = time_s, scorer, 1 / rate_of(time_s)
        count = int(np.clip(len(time_s) * self._frame_s / WINDOW_S, 1, _MOST_WINDOWS))
        parts = np.array_split(np.arange(len(time_s)), min(count, 1 + len(time_s) // 16))
        self._windows = [frames[:: -(-len(frames) // _WINDOW_FRAMES)] for frames in parts]
        self._middles_s = np.array([time_s[frames].mean() for frames in parts])
        self._reach_s = min(_REACH_S, np.ptp(time_s) / 2) + MOST_DRIFT * np.ptp(time_s)
        self._step_s = self._frame_s * np.ceil(self._reach_s / _STEPS / self._frame_s)

    def search(self, guesses_s: Sequence[float]) -> list[Clock]:
        """The clocks that fit about as well as the best, which is first. Several if the movement repeats."""
        around = np.arange(-(reach := round(self._reach_s / self._step_s)), reach + 1)
        offsets_s = np.unique(np.rint(np.divide(guesses_s, self._step_s))[:, None] + around) * self._step_s
        scores = self._scores(Clock(0.0, "motion"), offsets_s)
        # Only windows that both saw may speak for a jump: the others would match some other repetition.
        telling = scores[:, np.nansum(scores, axis=0).argmax()] >= 0
        if not telling.any():
            return []
        clock = self._course(np.nan_to_num(scores[telling]), np.flatnonzero(telling), offsets_s)
        along = _sheared(scores, offsets_s, clock(self._middles_s) - self._middles_s - clock.offset_s)
        # By chance, each window has some offset that it likes, but not the same as the others.
        totals = np.fmax(along - MATCH, 0).sum(axis=0)
        liked = np.fmax.reduce(scores[telling] - MATCH, axis=1).sum()
        if totals.max() < max(liked / 3, _TOLERANCE * np.sqrt(len(scores))):
            return []
        shortfall = np.where(totals > 0, _shortfall(along), np.inf)
        padded = np.pad(-shortfall.clip(max=9), 1, constant_values=-9)
        peaks = prominent_peaks(padded, height=padded.max() - _RIVAL, prominence=_TOLERANCE) - 1
        return [replace(clock, offset_s=float(offsets_s[i])) for i in peaks[np.argsort(shortfall[peaks])]]

    def settled(self, clock: Clock, starts_s: Sequence[float]) -> Clock:
        """With the plainest offset nearby that fits: another camera's, whole frames from that, or any."""
        shifts_s = np.arange(-32, 33) * self._step_s / 8
        if np.isnan(scores := self._scores(clock, shifts_s)).all():
            return clock
        offsets_s, shortfall = clock.offset_s + shifts_s, _shortfall(scores).clip(max=9)
        best_s = offsets_s[shortfall.argmin()]
        whole_s = best_s - (best_s - starts_s[0] + self._frame_s / 2) % self._frame_s + self._frame_s / 2
        # The fewer the windows, the less of a detector's errors averages out.
        tolerance = _TOLERANCE * (1 + 0.5 / np.sqrt(len(scores)))
        for choices_s in (starts_s, [best_s if clock.drift else whole_s], [best_s]):
            excess = np.interp(choices_s, offsets_s, shortfall, np.inf, np.inf) - shortfall.min()
            if excess.min() <= tolerance:
                break
        offset_s, drift = float(choices_s[excess.argmin()]), clock.drift
        if drift and not clock.jumps:
            # The best line from that start crosses the best of all lines two thirds of the way along.
            drift += 1.5 * float((best_s - offset_s) / self._time_s[-1])
        return replace(clock, offset_s=offset_s, drift=drift)

    def _scores(self, clock: Clock, shifts_s: Floats) -> Floats:
        """(window, shift); NaN for a window that matches at none, as when nobody moves."""
        at_s = clock(self._time_s)
        scores = np.array([self._scorer(each, at_s[each] + shifts_s[:, None]) for each in self._windows])
        return np.where((scores > MATCH).any(axis=1, keepdims=True), scores, np.nan)

    def _course(self, scores: Floats, windows: Ints, offsets_s: Floats) -> Clock:
        """The drift and the jumps that are worth their price."""
        middles_s = self._middles_s[windows]
        objections = (scores.max(axis=1, keepdims=True) - scores - _TOLERANCE).clip(0, 1)
        steps = int(MOST_DRIFT * np.ptp(middles_s) / self._step_s + 1)
        drifts = np.arange(-steps, steps + 1) * MOST_DRIFT / steps
        sheared = (np.fmin(_sheared(objections, offsets_s, drift * middles_s), 1) for drift in drifts)
        prices = [_totals(each, offsets_s)[-1].min() for each in sheared] + _PRICE * (drifts != 0)
        drift = float(drifts[np.argmin(prices)])
        path_s = _path(np.fmin(_sheared(objections, offsets_s, drift * middles_s), 1), offsets_s)
        clock = Clock(float(path_s[0]), "motion", drift)
        for i in map(int, np.flatnonzero(np.diff(path_s))):
            first, last = windows[max(i - 1, 0)], windows[min(i + 2, len(windows) - 1)]
            frames = np.arange(self._windows[first][0], self._windows[last][-1] + 1)
            clock = self._with_jump(clock, frames, float(path_s[i + 1] - path_s[i]))
        return self._polished(clock) if drift or clock.jumps or len(windows) > _FEW else clock

    def _with_jump(self, clock: Clock, frames: Ints, size_s: float) -> Clock:
        """At whichever of these frames fits best."""
        frames = frames[:: 1 + len(frames) // 400]
        time_s = self._time_s[frames]
        scores = self._scorer(frames, clock(time_s) + size_s * (time_s >= time_s[:, None]))
        best = np.flatnonzero(np.nan_to_num(scores) == np.nan_to_num(scores).max())
        return replace(clock, jumps=(*clock.jumps, (float(time_s[best[len(best) // 2]]), size_s)))

    def _polished(self, clock: Clock) -> Clock:
        """The drift, and each stretch's offset, to a part of a frame."""
        shifts_s = np.arange(-24, 25) * self._step_s / 8
        scores, cuts_s = self._scores(clock, shifts_s), sorted(at_s for at_s, _ in clock.jumps)
        stretches = np.searchsorted(cuts_s, self._middles_s) == np.arange(len(cuts_s) + 1)[:, None]
        since_s = self._middles_s - (middle_s := self._middles_s.mean())
        drifts = np.arange(-60, 61) * self._step_s / 16 / np.ptp(self._time_s)
        # Under a frame in all is no drift.
        drifts[np.abs(clock.drift + drifts) * np.ptp(self._time_s) < self._frame_s] = -clock.drift
        sums = np.array([stretches @ np.nan_to_num(_sheared(scores, shifts_s, d * since_s)) for d in drifts])
        best = (sums.max(axis=2).sum(axis=1) - _PRICE * (clock.drift + drifts != 0)).argmax()
        levels_s = np.where(sums[best].any(axis=1), shifts_s[sums[best].argmax(axis=1)], 0)
        sizes_s = np.diff(levels_s) + [size_s for _, size_s in sorted(clock.jumps)]
        sizes_s = np.rint(sizes_s / self._frame_s) * self._frame_s
        jumps = tuple((at_s, float(size_s)) for at_s, size_s in zip(cuts_s, sizes_s, strict=True) if size_s)
        offset_s = clock.offset_s + levels_s[0] - drifts[best] * middle_s
        return Clock(float(offset_s), "motion", clock.drift + float(drifts[best]), jumps)


def _sheared(scores: Floats, offsets_s: Floats, by_s: Floats) -> Floats:
    """(window, offset), with each window read so much further on."""
    rows = zip(scores, by_s, strict=True)
    return np.array([np.interp(offsets_s + more_s, offsets_s, row, np.nan, np.nan) for row, more_s in rows])


def _shortfall(scores: Floats) -> Floats:
    """(offset,): the mean of how far each window is below its best. One with little to say counts little."""
    best = np.nan_to_num(np.fmax.reduce(scores, axis=1, keepdims=True))
    weights = np.isfinite(scores) * (best - MATCH).clip(0, 1)
    weight = weights.sum(axis=0)
    mean = np.nansum(weights * (best - scores), axis=0) / (weight + 1e-12)
    return np.where(weight > 0.4 * weight.max(), mean, np.inf)


def _totals(objections: Floats, offsets_s: Floats) -> Floats:
    """Viterbi's (window, offset): the least price of any path that ends there."""
    totals, ramp = objections.copy(), _PRICE_PER_S * offsets_s
    for before, here in pairwise(totals):
        rising = np.minimum.accumulate(before - ramp) + ramp
        falling = np.minimum.accumulate((before + ramp)[::-1])[::-1] - ramp
        here += np.minimum(before, np.minimum(rising, falling) + _PRICE)
    return totals


def _path(objections: Floats, offsets_s: Floats) -> Floats:
    """(window,): the offsets along the cheapest path."""
    totals = _totals(objections, offsets_s)
    path_s = [offsets_s[totals[-1].argmin()]]
    for before in totals[-2::-1]:
        apart_s = np.abs(offsets_s - path_s[-1])
        path_s.append(offsets_s[(before + _PRICE * (apart_s > 0) + _PRICE_PER_S * apart_s).argmin()])
    return np.array(path_s[::-1])
