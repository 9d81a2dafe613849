"""A camera's clock to the nearest frame, against cameras whose clocks are known.

Each window weighs the evidence for every offset, and the clock is the plainest path that the windows don't
object to. It may have a drift or a jump too many: the solve drops those.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from rig.model.sampling import rate_of
from rig.sync.clock import MOST_DRIFT, Clock, Jump
from rig.sync.evidence import WINDOW_S, Lag, Scorer, plausible, scores_of, tolerance, windows_of
from triangulate import Floats

_REACH_S, _STEPS = 2.0, 150
# In windows that object outright. One is never enough for a jump: it may have matched another person.
_DRIFT_PRICE, _JUMP_PRICE, _PRICE_PER_S = 0.1, 1.1, 1.5
# A long jump is dear, since it could lead to another repetition. But not where two windows running find only
# this share of their evidence on the path.
_DEAREST_JUMP, _REJECTED_SHARE = 1.9, 0.4
# The short windows that tell on which side of a jump they lie: how long, how many, how clear in tolerances.
_GLANCE_S, _GLANCES, _CLEAR = 1.5, 400, 2.5
_MARGIN_S = 0.3


def search(time_s: Floats, scorer: Scorer, guesses_s: Sequence[float]) -> tuple[Clock, list[Lag]]:
    """The drift and the jumps, as a clock with no offset; and the offsets that are plausible with them."""
    windows, frame_s = windows_of(time_s), 1 / rate_of(time_s)
    middles_s = np.array([time_s[frames].mean() for frames in windows])
    reach_s = min(_REACH_S, np.ptp(time_s) / 2) + MOST_DRIFT * np.ptp(time_s)
    step_s = frame_s * np.ceil(reach_s / _STEPS / frame_s)
    around = np.arange(-(reach := round(reach_s / step_s)), reach + 1)
    offsets_s = np.unique(np.rint(np.divide(guesses_s, step_s))[:, None] + around) * step_s
    evidence, shares = scores = scores_of(scorer, windows, time_s, offsets_s)
    # Only windows that both saw may speak for a jump: the others would match some other repetition.
    telling = (shares[:, evidence.sum(axis=0).argmax()] > 0.5) & evidence.any(axis=1)
    drift, jumps = 0.0, []
    if telling.sum() > 1:
        at_s, whole = middles_s[telling], evidence[telling] / shares[telling].clip(0.5)
        best = whole.max(axis=1, keepdims=True)
        objections = ((best - whole) / tolerance(best) - 0.25).clip(0, 1)
        drift, path_s = _course(objections, offsets_s, at_s, step_s)
        if _is_broken(scores[:, telling], offsets_s, drift * at_s + path_s):
            drift, path_s = _course(objections, offsets_s, at_s, step_s, _DEAREST_JUMP)
        for i in np.flatnonzero(np.diff(path_s)):
            # The path could as well have changed at any window that has no preference.
            old, new = _sheared(objections, offsets_s, drift * at_s, path_s[i : i + 2]).T
            after_s = at_s[:i][(new > old + 0.5)[:i]].max(initial=at_s[0]) - WINDOW_S
            before_s = at_s[i + 2 :][(old > new + 0.5)[i + 2 :]].min(initial=at_s[-1]) + WINDOW_S
            jumps.append(_located(time_s, scorer, drift, (after_s, before_s), path_s[i : i + 2]))
    clock = Clock(0.0, "motion", drift, tuple(jumps))
    along = np.array([_sheared(each, offsets_s, clock(middles_s) - middles_s, offsets_s) for each in scores])
    # By chance, each window has some offset that it likes, but not the same as the others.
    if 3 * along[0].sum(axis=0).max() < evidence[telling].max(axis=1).sum():
        return Clock(0.0, "motion"), []
    return clock, plausible(along, offsets_s)


def _is_broken(scores: Floats, offsets_s: Floats, path_s: Floats) -> bool:
    """Two windows running reject the path outright, though the rest see no repetition that could mislead."""
    whole = scores[0] / scores[1].clip(0.5)
    found, best = _sheared(whole, offsets_s, path_s, np.zeros(1))[:, 0], whole.max(axis=1)
    rejecting = (found < _REJECTED_SHARE * best) & (best - found > _CLEAR * tolerance(best))
    if rejecting.all() or not (rejecting[1:] & rejecting[:-1]).any():
        return False
    rest = [_sheared(each, offsets_s, path_s - path_s[0], offsets_s)[~rejecting] for each in scores]
    return len(plausible(np.array(rest), offsets_s)) <= 1


def _course(
    objections: Floats, offsets_s: Floats, middles_s: Floats, step_s: float, dearest: float = np.inf
) -> tuple[float, Floats]:
    """The drift, and each window's offset without it, whose objections and prices come to the least."""
    steps = int(MOST_DRIFT * np.ptp(middles_s) / step_s + 1)
    drifts, ramp = np.arange(-steps, steps + 1) * MOST_DRIFT / steps, _PRICE_PER_S * offsets_s

    def totals(drift: float) -> Floats:
        """Viterbi's (window, offset): the least price of any path that ends there."""
        prices = _sheared(objections, offsets_s, drift * middles_s, offsets_s, beyond=1)
        for before, here in pairwise(prices):
            rising = np.minimum.accumulate(before - ramp) + ramp
            falling = np.minimum.accumulate((before + ramp)[::-1])[::-1] - ramp
            jumped = np.minimum(np.minimum(rising, falling) + _JUMP_PRICE, before.min() + dearest)
            here += np.minimum(before, jumped)
        return prices

    drift = float(min(drifts, key=lambda drift: totals(drift)[-1].min() + _DRIFT_PRICE * (drift != 0)))
    backwards = totals(drift)[::-1]
    path_s = [offsets_s[backwards[0].argmin()]]
    for before in backwards[1:]:
        apart_s = np.abs(offsets_s - path_s[-1])
        prices = np.minimum(_JUMP_PRICE * (apart_s > 0) + _PRICE_PER_S * apart_s, dearest)
        path_s.append(offsets_s[(before + prices).argmin()])
    return drift, np.array(path_s[::-1])


def _located(
    time_s: Floats, scorer: Scorer, drift: float, span_s: tuple[float, float], both_s: Floats
) -> Jump:
    """Between the last glance that is clearly for the one offset, and the first that is for the other."""
    first, last = np.searchsorted(time_s, span_s)
    half = max(round(_GLANCE_S / 2 * rate_of(time_s)), 4)
    middles = np.arange(first, last, max(half // 5, (last - first) // _GLANCES, 1))
    glances = [np.arange(max(i - half, 0), min(i + half, len(time_s))) for i in middles]
    old, new = scores_of(scorer, glances, time_s * (1 + drift), both_s)[0].T
    votes = np.sign(old - new) * (np.abs(old - new) > _CLEAR * tolerance(np.maximum(old, new)))
    running = np.append(0, votes.cumsum())
    best = np.flatnonzero(running == running.max())
    after_s, before_s = time_s[middles.take([best[0] - 1, best[-1]], mode="clip")].tolist()
    return Jump(after_s - _MARGIN_S, before_s + _MARGIN_S, float(both_s[1] - both_s[0]))


def _sheared(scores: Floats, offsets_s: Floats, by_s: Floats, at_s: Floats, beyond: float = 0) -> Floats:
    """(window, offset) at other offsets, with each window read so much further on."""
    rows = zip(scores, by_s, strict=True)
    return np.array([np.interp(at_s + more_s, offsets_s, row, beyond, beyond) for row, more_s in rows])
