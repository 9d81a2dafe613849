"""The clocks of cameras that were started separately, from the movement that they all saw.

Pairs of cameras give the evidence. A search places each camera roughly, spreading out from the first. Then
every window of every pair gives a lag, and one solve fits all the clocks to those.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from rig.model.motion import Keypoints
from rig.sync.clock import MOST_DRIFT, Clock
from rig.sync.evidence import WINDOW_S, Lag
from rig.sync.pairs import CameraPairs
from rig.sync.search import search
from rig.sync.solve import SIGNIFICANT, solve_clocks
from triangulate import Floats, Rig

BySound = Callable[[str, str], float | None]
"""The second camera's lag behind the first, if their sound tells."""

# Recordings whose starts and lengths differ by less than this were started together.
_TOGETHER_S = 0.15
# In body sizes: how far a joint may travel in the time that is in doubt; and at all, if time is unknown.
_BEARABLE, _STILL = 0.075, 0.14
_WITNESSES = 5
# At a pair's cost over this, several offsets fit by chance, and not because the movement repeats.
_MATCH = 0.4
_UNLIKE = 0.6


def find_clocks(
    rig: Rig,
    keypoints: Sequence[Keypoints],
    given_s: Mapping[str, float],
    by_sound: BySound = lambda first, second: None,
) -> tuple[dict[str, Clock], str | None]:
    """Each camera's clock; and what to ask, if one had to be assumed though it matters.

    `given_s` are the offsets at the start, counted from the first camera that has none given.
    """
    if given_s.keys() >= set(rig.names) and all(_length_s(view.time_s) < 2 * WINDOW_S for view in keypoints):
        return {name: Clock(given_s[name], "given") for name in rig.names}, None
    pairs = CameraPairs(rig, keypoints)
    rough = _RoughClocks(pairs, given_s)
    while waiting := sorted((name for name in rig.names if name not in rough.clocks), key=rough.cost):
        # A camera that the movement can't place yet may share a view with one that it can.
        name = next((name for name in waiting if rough.by_motion(name)), waiting[0])
        rough.clocks[name] = rough.by_motion(name) or rough.otherwise(name, by_sound)
    clocks = solve_clocks(rough.clocks, list(pairs.window_lags(rough.clocks)), pairs.times_s)
    return {name: clocks[name] for name in rig.names}, next(iter(rough.questions), None)


class _RoughClocks:
    """Those of the cameras placed so far, and the ways to place another."""

    def __init__(self, pairs: CameraPairs, given_s: Mapping[str, float]) -> None:
        self._pairs, self._given_s = pairs, given_s
        first = min(pairs.bodies, key=lambda name: (name in given_s, not pairs.bodies[name]))
        self.clocks = {first: Clock(given_s.get(first, 0.0), "given" if first in given_s else "reference")}
        self.questions: list[str] = []
        self._searched: dict[tuple[str, ...], tuple[Clock, list[Lag]]] = {}

    def cost(self, name: str) -> float:
        return min((pairs[0].cost for pairs in self._pairs.partners(name, self.clocks).values()), default=1)

    def by_motion(self, name: str, any_length: bool = False) -> Clock | None:
        """If the movement repeats, only at about the start of another recording of its length."""
        course, lags = self._search(name)
        if name in self._given_s:
            return (
                replace(course, offset_s=self._given_s[name], source="given") if lags or any_length else None
            )
        # Weak evidence, where nobody moves, is chance.
        if not np.isfinite(lags).all() and self._bearable(name, np.inf):
            return None
        starts_s = [clock.offset_s for clock in self.clocks.values()]
        if len(lags) > 1:
            near_s, slack_s = (starts_s, 0) if any_length else (self._alike_starts_s(name), _TOGETHER_S)
            lags = [
                lag for lag in lags if any(abs(lag.middle_s - s) < max(slack_s, lag.doubt_s) for s in near_s)
            ]
        if not lags:
            return None
        lag, offset_s = min(((lag, s) for lag in lags for s in starts_s), key=lambda x: x[0].error_s(x[1]))
        # With room to spare, the solve may yet take it for that start.
        if abs(lag.middle_s - offset_s) > 1.15 * SIGNIFICANT * lag.doubt_s:
            offset_s = lag.middle_s
            # Two takes of one person are a little alike at some offset, and no third camera objects.
            if len(self._pairs.bodies) == 2 and course == Clock(0.0, "motion") and self.cost(name) > _UNLIKE:
                return None
        return replace(course, offset_s=offset_s) if self._bearable(name, lag.error_s(offset_s)) else None

    def otherwise(self, name: str, by_sound: BySound) -> Clock:
        course, lags = self._search(name)
        for other, clock in [] if name in self._given_s else list(self.clocks.items())[-3:]:
            if (lag_s := by_sound(other, name)) is not None:
                return replace(course, offset_s=clock.offset_s + lag_s, source="sound")
        # On one trigger, but stopped apart.
        if stopped_apart := self.by_motion(name, any_length=True):
            return stopped_apart
        alike_s = self._alike_starts_s(name)
        if not self._bearable(name, np.inf, alone=not alike_s):
            repeats = lags if self.cost(name) < _MATCH and np.isfinite(lags).all() else []
            self.questions.append(_unclear(name, repeats, next(iter(self.clocks))))
        return Clock(next(iter(alike_s), 0.0), "assumed")

    def _search(self, name: str) -> tuple[Clock, list[Lag]]:
        if not (partners := self._pairs.partners(name, self.clocks)):
            return Clock(0.0, "motion"), []
        if (key := (name, *partners)) not in self._searched:
            guesses_s = [
                self.clocks[other].offset_s + lag_s
                for other, pairs in partners.items()
                for lag_s in np.concatenate([[0], *(pair.lags_s[name] for pair in pairs)])
            ]
            guesses_s = [self._given_s[name]] if name in self._given_s else guesses_s
            # Frames that were dropped unmarked leave a recording as much shorter.
            ends_s = {other: self._pairs.times_s[other][-1:] for other in (name, *partners)}
            guesses_s += [(self.clocks[other](ends_s[other]) - ends_s[name]).item() for other in partners]
            self._searched[key] = search(
                self._pairs.times_s[name], self._pairs.scorer(name, self.clocks), guesses_s
            )
        return self._searched[key]

    def _alike_starts_s(self, name: str) -> list[float]:
        lengths_s = {other: _length_s(self._pairs.times_s[other]) for other in (name, *self.clocks)}
        alike = (c for c in self.clocks if np.isclose(lengths_s[c], lengths_s[name], MOST_DRIFT, _TOGETHER_S))
        return [self.clocks[other].offset_s for other in alike]

    def _bearable(self, name: str, doubt_s: float, alone: bool = False) -> bool:
        """Travel in one view may be its detector's error, so unless it counts `alone` others must agree."""
        bodies = self._pairs.bodies
        if not bodies[name] or sum(map(bool, bodies.values())) < 2:
            return True
        others = [] if alone else [seen[0] for other, seen in bodies.items() if seen and other != name]
        here, *there = (body.travel(doubt_s) for body in (bodies[name][0], *others[:_WITNESSES]))
        travel = np.sqrt(here * np.median(there or [here], axis=0))
        return bool(travel.max() < (_BEARABLE if doubt_s < np.inf else _STILL))


def _length_s(time_s: Floats) -> float:
    return float(np.ptp(time_s)) if len(time_s) else 0.0


def _unclear(name: str, repeats: list[Lag], reference: str) -> str:
    cause = (
        "the movement tells too little about time, or matches no other camera's. Check that it is of the "
        "same take and rate"
    )
    if len(repeats) > 1:
        nearest_s = sorted(sorted((lag.middle_s for lag in repeats), key=abs)[:3])
        cause = f"the movement repeats, and {' or '.join(f'{s:+.3f}' for s in nearest_s)} s fit alike"
    return (
        f"{name} can't be brought into step: {cause}. Give --offset {name}=SECONDS, how much later than "
        f"{reference} it started, or --offset 0 if all started together."
    )
