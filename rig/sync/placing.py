"""Every camera's clock to a frame or so, spreading out from the first camera to those that match it best."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from rig.model.clock import MOST_DRIFT, UNKNOWN_LATENCY_SD_S, Clock
from rig.signal.gaussian import SIGNIFICANT_SDS
from rig.sync.pairs import CameraPairs
from rig.sync.search import LONGEST_LATENCY_S, OffsetPeak, search
from triangulate import Floats

# Recordings whose starts and lengths differ by no more than their latencies may were started together.
_TOGETHER_S = SIGNIFICANT_SDS * UNKNOWN_LATENCY_SD_S


@dataclass(frozen=True, eq=False)
class Placing:
    pairs: CameraPairs
    times_s: Mapping[str, Floats]
    shared_clock: bool
    """The cameras were stamped on one clock, so they neither drift nor jump."""
    hints_s: Mapping[str, float]
    """When each started by its own clock, which may be far off."""
    peaks: dict[str, list[OffsetPeak]] = field(default_factory=dict)
    """The offsets that the movement left open for each camera."""
    likelier_s: dict[str, float] = field(default_factory=dict)
    """The best of those, for each camera whose expected offset is near none of them."""
    _searched: dict[tuple[str, ...], tuple[Clock, list[OffsetPeak]]] = field(default_factory=dict)

    def rough_clocks(self, first: str, expected: Mapping[str, Clock]) -> dict[str, Clock]:
        """A camera that the movement can't place has its `expected` clock, or is assumed to be in step."""
        placed = {first: expected[first]}
        while waiting := [name for name in self.times_s if name not in placed]:
            waiting.sort(key=lambda name: -self.pairs.evidence(name, placed))
            # A camera that the movement can't place yet may share a view with one that it can.
            found = ((name, self._by_motion(name, placed, expected.get(name))) for name in waiting)
            name, clock = next((each for each in found if each[1]), (waiting[0], None))
            start_s = next(iter(self._alike_starts_s(name, placed)), 0.0)
            placed[name] = clock or expected.get(name, Clock(start_s, "assumed", sd_s=UNKNOWN_LATENCY_SD_S))
        return {name: placed[name] for name in self.times_s}

    def _by_motion(self, name: str, placed: Mapping[str, Clock], expected: Clock | None) -> Clock | None:
        """Its clock, if the movement allows only one offset, or allows one that is about as expected."""
        partners = self.pairs.partners(name, placed)
        if not partners or self.pairs.is_still(name):
            return None
        if (key := (name, *partners)) not in self._searched:
            guesses_s = self._guesses_s(name, {other: placed[other] for other in partners}, expected)
            self._searched[key] = search(self.pairs.comparison(name, placed), guesses_s, self.shared_clock)
        course, peaks = self._searched[key]
        self.peaks[name] = peaks
        if expected:
            starts_s = [expected.offset_s]
            tolerance_s = LONGEST_LATENCY_S if self.shared_clock else _TOGETHER_S
        elif len(peaks) == 1:
            starts_s, tolerance_s = [0.0], np.inf
        elif starts_s := self._alike_starts_s(name, placed):
            tolerance_s = _TOGETHER_S
        else:
            starts_s, tolerance_s = [clock.offset_s for clock in placed.values()], 1e-6
        if not peaks:
            return None
        apart_s, peak = min((max(peak.low_s - s, s - peak.high_s), peak) for peak in peaks for s in starts_s)
        if expected and apart_s > tolerance_s:
            self.likelier_s[name] = peak.best_s
        return replace(course, offset_s=peak.best_s, sd_s=peak.sd_s) if apart_s <= tolerance_s else None

    def _guesses_s(self, name: str, partners: Mapping[str, Clock], expected: Clock | None) -> list[float]:
        guesses_s = [expected.offset_s] if expected else []
        for other, pairs in self.pairs.partners(name, partners).items():
            start_s, end_s = partners[other].offset_s, partners[other](self.times_s[other][-1:]).item()
            if not expected:
                guesses_s += [start_s, *(start_s + lag_s for pair in pairs for lag_s in pair.lags_s[name])]
            if {name, other} <= self.hints_s.keys():
                guesses_s.append(start_s + self.hints_s[name] - self.hints_s[other])
            if not self.shared_clock:
                # Frames that were dropped unmarked leave a recording as much shorter.
                guesses_s.append(end_s - self.times_s[name][-1])
        return guesses_s

    def _alike_starts_s(self, name: str, placed: Mapping[str, Clock]) -> list[float]:
        """The offsets of the recordings that are as long as this one."""
        lengths_s = {other: np.ptp(time_s) if len(time_s) else 0 for other, time_s in self.times_s.items()}
        alike = (c for c in placed if np.isclose(lengths_s[c], lengths_s[name], MOST_DRIFT, _TOGETHER_S))
        return [placed[other].offset_s for other in alike]
