"""The pairs of a take's cameras, and what they say about one camera's offset."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from rig.association.epipolar import agreement, best_agreement, bodies_in, epipolar_angles
from rig.model.clock import Clock
from rig.model.motion import Keypoints
from rig.signal.correlation import likely_lags
from rig.signal.sampling import rate_of, resample
from rig.sync.instants import search_rate_hz
from triangulate import Floats, Ints, Rig

STILL_TRAVEL = 0.14
"""In body sizes: a person whose joints go no further in 3 s is still. Detectors' errors reach half of it."""
# A camera is paired only with this many on each side in the list, so that the work is linear in cameras.
_NEIGHBOURS = 6
# A camera's offset is searched for against this many others, so that one wrong camera is not followed.
_PARTNERS = 2
# This many people in each picture are compared, the most prominent: a patient and a helper.
_BODIES = 2
# A recording is thinned to no fewer ticks than this. Thinning a simulated crowd's 900 lost the right lag.
_WHOLE_TICKS = 3000


@dataclass(frozen=True, eq=False)
class Pair:
    """One body as two cameras saw it."""

    angles: dict[str, Floats]
    """By camera, the (frame, joint) epipolar angles."""
    lags_s: dict[str, Floats]
    """By camera, a few guesses at what to add to its times to meet the other's."""
    evidence: float
    """The mutual information at the best of those lags."""


@dataclass(frozen=True, eq=False)
class LagEvidence:
    """One camera's angles beside those of cameras whose clocks are known, on even ticks."""

    time_s: Floats
    """(tick,), by the camera's own times."""
    zero_s: float
    """The offset that a lag of no ticks stands for."""
    partners: list[list[tuple[Floats, Floats]]]
    """For each other camera and each body that the two may share: its angles, and this camera's."""

    def lags(self, offsets_s: ArrayLike) -> Ints:
        return np.asarray(np.rint(np.subtract(offsets_s, self.zero_s) * rate_of(self.time_s)).astype(int))

    def __call__(self, starts: Ints, length: int, lags: Ints) -> tuple[Floats, Floats]:
        """`agreement` with all partners: with each, that of whichever body agrees best."""
        parts = []
        for run in np.split(lags, np.flatnonzero(np.diff(lags) > length) + 1):
            each = [np.max([agreement(*b, starts, length, run) for b in both], 0) for both in self.partners]
            parts.append((np.sum(each, axis=0)[0], np.max(each, axis=0)[1]))
        evidence, shares = np.concatenate(parts, axis=-1)
        return evidence, shares


class CameraPairs:
    def __init__(self, rig: Rig, keypoints: Sequence[Keypoints], known: Mapping[str, Clock]) -> None:
        """Between cameras whose clocks are about `known`, no other lag is looked for."""
        self.bodies = {
            camera.name: bodies_in(camera, view) for camera, view in zip(rig, keypoints, strict=True)
        }
        self._seeing, self._known = [name for name in rig.names if self.bodies[name]], known
        self.times_s = {name: self.bodies[name][0].time_s for name in self._seeing}
        self._between = cache(self._pairs)
        self._travels = cache(lambda name, within_s: self.bodies[name][0].travel(within_s))

    def travel(self, name: str, within_s: float = 3.0) -> float:
        """How far the quickest joint goes in that time, in body sizes, if other views bear it out."""
        if name not in self._seeing or not (others := [other for other in self._seeing if other != name]):
            return 0.0
        here, *there = (self._travels(each, within_s) for each in (name, *others[: _PARTNERS + 1]))
        return float(np.sqrt(here * np.median(there, axis=0)).max())

    def is_still(self, name: str) -> bool:
        """Whether it sees so little movement that any offset which it seemed to tell would be chance."""
        return self.travel(name) < STILL_TRAVEL / 2

    def is_crowded(self, name: str) -> bool:
        """Whether it sees more people than are compared, so that its tracks may pass from one to another."""
        return len(self.bodies[name]) > _BODIES

    def evidence(self, name: str, clocks: Mapping[str, Clock]) -> float:
        """How well it matches the best of its `partners`."""
        return max((pairs[0].evidence for pairs in self.partners(name, clocks).values()), default=0.0)

    def partners(self, name: str, others: Iterable[str]) -> dict[str, list[Pair]]:
        """The cameras that match this one best, of these others."""
        placed = {other: self._between(*sorted((name, other))) for other in others if other != name}
        matching = [(other, pairs) for other, pairs in placed.items() if pairs]
        matching.sort(key=lambda each: -each[1][0].evidence)
        return dict(matching[: _PARTNERS + self.is_crowded(name)])

    def match(self, name: str, clocks: Mapping[str, Clock]) -> float:
        """The greatest share of its movement that it has in common with a partner, on these clocks."""
        shares = [0.0]
        for other, (pair, *_) in self.partners(name, clocks).items():
            own_s, theirs_s = (np.maximum.accumulate(clocks[c](self.times_s[c])) for c in (name, other))
            start, stop = np.searchsorted(own_s, theirs_s[[0, -1]])
            during = slice(start, stop, len(own_s) // _WHOLE_TICKS + 1)
            a, b = resample(pair.angles[other], theirs_s, own_s[during]), pair.angles[name][during]
            if start < stop:
                evidence, seen = agreement(a, b, np.zeros(1, int), len(b), np.zeros(1, int))
                shares.append(evidence.item() / max(seen.item() * min(map(best_agreement, (a, b))), 1e-9))
        return max(shares)

    def comparison(self, name: str, clocks: Mapping[str, Clock]) -> LagEvidence:
        """This camera beside its partners, on ticks that are as quick as its frames or theirs."""
        partners, own_s = self.partners(name, clocks), self.times_s[name]
        theirs_s = {other: np.maximum.accumulate(clocks[other](self.times_s[other])) for other in partners}
        rate_hz = max(rate_of(self.times_s[each]) for each in (name, *partners))
        ticks_s, their_ticks_s = _ticks_s([own_s], rate_hz), _ticks_s(list(theirs_s.values()), rate_hz)

        def on_ticks(pair: Pair, other: str) -> tuple[Floats, Floats]:
            theirs = resample(pair.angles[other], theirs_s[other], their_ticks_s)
            return theirs, resample(pair.angles[name], own_s, ticks_s)

        series = [[on_ticks(pair, other) for pair in pairs] for other, pairs in partners.items()]
        return LagEvidence(ticks_s, their_ticks_s[0] - ticks_s[0], series)

    def _pairs(self, first: str, second: str) -> list[Pair]:
        """The bodies of two cameras that may move alike, the best first."""
        if not (self.bodies[first] and self.bodies[second]):
            return []
        apart = abs(self._seeing.index(first) - self._seeing.index(second))
        if min(apart, len(self._seeing) - apart) > _NEIGHBOURS:
            return []
        pairs = [
            self._pair(dict(zip((first, second), epipolar_angles(body, other), strict=True)))
            for body in self.bodies[first][:_BODIES]
            for other in sorted(self.bodies[second], key=body.epipolar_error)[:_BODIES]
        ]
        # Other people match a little by chance, and each such pair would cost a search of its own.
        least = max(pair.evidence for pair in pairs) / 3
        return sorted((pair for pair in pairs if pair.evidence > least), key=lambda pair: -pair.evidence)

    def _pair(self, angles: dict[str, Floats]) -> Pair:
        """Search the whole recordings, at the lags at which they overlap by half the shorter."""
        first, second = angles
        times_s = [self.times_s[name] for name in angles]
        rate_hz = search_rate_hz(max(map(rate_of, times_s)), max(map(np.ptp, times_s)), _WHOLE_TICKS)
        a, b = (resample(x, t, _ticks_s([t], rate_hz)) for x, t in zip(angles.values(), times_s, strict=True))
        zero_s, half = times_s[0][0] - times_s[1][0], min(len(a), len(b)) // 2
        lags = np.arange(half - len(b), len(a) - half + 1)
        if angles.keys() <= self._known.keys():
            known_s = self._known[second].offset_s - self._known[first].offset_s
            lags = round((known_s - zero_s) * rate_hz) + np.arange(-int(rate_hz), int(rate_hz) + 1)
        (evidence,), (shares,) = agreement(a, b, np.zeros(1, int), len(b), lags)
        evidence = np.where(shares > shares.max() / 3, evidence / shares.clip(1e-9), 0)
        lags_s = zero_s + likely_lags(evidence, lags) / rate_hz
        return Pair(angles, {second: lags_s, first: -lags_s}, float(evidence.max()))


def _ticks_s(times_s: Sequence[Floats], rate_hz: float) -> Floats:
    """Even ticks over all of these times, which fall on the frames of the first."""
    start_s, stop_s = min(time_s[0] for time_s in times_s), max(time_s[-1] for time_s in times_s)
    first, last = np.rint((np.array([start_s, stop_s]) - times_s[0][0]) * rate_hz)
    return np.asarray(times_s[0][0] + np.arange(first, last + 1) / rate_hz)
