"""When a person leaves a seat, stands upright and sits again, from the height of the hips above the feet."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from rig.analyses.level_body import LevelBody
from rig.analyses.outcomes.attempts import NotShownError
from rig.analyses.sit_to_stand.seat import is_a_seat
from rig.signal.robust import robust_sd
from rig.signal.sampling import known_median, running_median
from rig.signal.swings import passing_s, turning_points
from triangulate import Floats

_CUTOFF_HZ = 3.0
"""The quickest rises come at about 1 Hz."""
_LEAN_CUTOFF_HZ = 2.0
_LEAST_SWING_LEGS = 0.07
"""Hips that move less have shifted on the seat, or swayed in standing."""
_HIGHEST_SEAT_LEGS = 0.78
"""Of the hips above the ankles. An ordinary chair gives 0.5 to 0.65, and a child on it more."""
_LOWEST_STANDING_LEGS = 0.87
"""Both knees bent by 60° leave this much."""
_SEAT_SPREAD_LEGS = 0.1
"""The hips lie within this of each other, however a person sits on one seat."""
_ON_THE_SEAT = 0.25
"""Of the way from the seat to standing. Hips that come down this far have reached the seat."""
_STANDING = 0.85
"""Of that way. It is a knee bent by about 45° more than in the person's own tallest stance."""
_LEFT = 0.08
"""Of that way, at seat-off and on being seated again."""
_NEARLY = 0.65
"""Of the greatest height in one stand. The rise ends within twice the time that it took to get so far."""
_ARRIVED = 0.95
"""Of one rise's own height, at its end."""
_LEAN_BEFORE_S = 1.5
"""The trunk moves forwards fastest within this time before seat-off."""
_LEAN_ONSET = 0.15
"""Of that greatest speed."""
_THRESHOLD_SD = 0.025
"""Of the way from the seat to standing: how well a height marks an event."""
_ONSET_SD_S = 0.04
"""Of the first lean, which is gradual."""
_UNSEEN_ONSET_SD_S = 0.15
"""The same, where the trunk is on its way already in the first frame."""
_ESTIMATED_LEAN_SD_SHARE = 0.5
"""Of the time spent leaning, where the trunk is unseen and that is taken to be as long as the rise."""
_LEAST_SEEN_SHARE = 0.4
"""Of the second about seat-off. A trunk that is in view for less does not show when the lean began."""
_WELL_SEEN_SHARE = 0.7
"""Of that second. With less, a lean that was read from the trunk is as unsure as an estimated one."""
_SEAT_TO_STANDING_LEGS = 0.45
"""How far the hips go up from an ordinary chair."""


@dataclass(frozen=True)
class Rise:
    """Each instant is NaN if it did not happen or was not seen."""

    lean_s: float = np.nan
    seat_off_s: float = np.nan
    upright_s: float = np.nan
    seated_s: float = np.nan


@dataclass(frozen=True, eq=False)
class Sitter:
    body: LevelBody

    @cached_property
    def raw_m(self) -> Floats:
        """The hips above the lower ankle. Feet that a chair hides for a while are taken to have stayed."""
        body = self.body
        floor_m = body.bridged(running_median(body.lower("ankle"), round(0.5 * body.rate_hz)))
        return np.asarray(body.middle("hip")[:, 2] - floor_m)

    @cached_property
    def height_m(self) -> Floats:
        return self.body.steady(self.raw_m, _CUTOFF_HZ)

    @cached_property
    def speed_m_s(self) -> Floats:
        return self.body.rate(self.height_m)

    @cached_property
    def noise_m(self) -> float:
        return float(robust_sd(self.raw_m - self.height_m))

    def forward(self, frame: int) -> Floats:
        """The level direction of the thighs about a frame in which they are bent."""
        around = self.body.between(*(self.body.time_s[frame] + np.array([-0.5, 0.5])))
        thighs_m = (self.body.middle("knee")[around] - self.body.middle("hip")[around]) * (1, 1, 0)
        forward = np.array([known_median(axis) for axis in thighs_m.T])
        return np.asarray(forward / max(np.linalg.norm(forward), 1e-9))

    def trunk_seen_share(self, time_s: float) -> float:
        """Of the second about this instant."""
        seen = np.isfinite(self.body.middle("shoulder")[self.body.between(time_s - 0.5, time_s + 0.5), 0])
        return float(seen.sum() / max(len(seen), 1))

    def leaning_s(self, lean_s: float) -> float:
        """The time from this instant until the hips leave the seat."""
        height_m = self.height_m[self.body.frame(lean_s) :]
        risen = height_m > height_m[0] + _LEFT * _SEAT_TO_STANDING_LEGS * self.body.leg_m
        return float(risen.argmax() / self.body.rate_hz)

    def lean_seen(self, lean_s: float) -> bool:
        """Whether the trunk showed well the lean that is said to begin at this instant."""
        return self.trunk_seen_share(lean_s + self.leaning_s(lean_s)) >= _WELL_SEEN_SHARE

    def sd_s(self, time_s: float, onset: bool = False) -> float:
        """Of an instant: the noise and the threshold over the hips' speed, the frames, and any gap there."""
        body = self.body
        speed_m_s = max(abs(self.speed_m_s[body.frame(time_s)]), 0.05)
        reading_s = np.hypot(self.noise_m, _THRESHOLD_SD * _SEAT_TO_STANDING_LEGS * body.leg_m) / speed_m_s
        between_s = 1 / body.rate_hz + body.longest_gap_s(np.isfinite(self.raw_m), time_s, time_s)
        if onset:
            reading_s = _ONSET_SD_S if body.frame(time_s) else _UNSEEN_ONSET_SD_S
        if onset and not self.lean_seen(time_s):
            reading_s = max(_UNSEEN_ONSET_SD_S, _ESTIMATED_LEAN_SD_SHARE * self.leaning_s(time_s))
        return float(np.hypot(reading_s, between_s / np.sqrt(12)))

    def span(self, start_s: float, end_s: float, onset: bool = False) -> tuple[float, float]:
        """The time from one instant to another, and its SD."""
        if not end_s > start_s:
            return np.nan, np.nan
        return end_s - start_s, float(np.hypot(self.sd_s(start_s, onset), self.sd_s(end_s)))

    def upright_s(self, bottom: int, top: int) -> float:
        """When the hips are nearly up, on the way from a low frame to a standing one before or after it.

        Their height is taken where they first stop rising: someone who walks on may seem taller later.
        """
        step = 1 if top > bottom else -1
        frames = np.arange(bottom, top + step, step)
        risen_m = self.height_m[frames] - self.height_m[bottom]
        nearly = int(np.argmax(risen_m >= _NEARLY * risen_m.max()))
        began = int(np.flatnonzero(risen_m[: nearly + 1] <= _LEFT * risen_m.max())[-1])
        risen_m = risen_m[: nearly + 2 * (nearly - began) + 1]
        stops = (np.diff(risen_m, append=-np.inf) <= 0) & (risen_m >= _STANDING * risen_m.max())
        level_m = self.height_m[bottom] + _ARRIVED * risen_m[stops.argmax()]
        return passing_s(self.height_m, self.body.time_s, level_m, bottom, top)

    def descent_s(self, upright_s: float, seated_s: float) -> float:
        """When the hips began to go down to the seat."""
        if not seated_s > upright_s:
            return np.nan
        return self.upright_s(self.body.frame(seated_s), self.body.frame(upright_s))


def find_rises(sitter: Sitter, fully: bool = True) -> list[Rise]:
    """Each time that the person left the seat, or came up again from short of it.

    A rise that sinks back part of the way and then goes on is one rise. Unless the person must come up
    `fully`, any height at which people can stand will do.
    """
    body, height_m = sitter.body, sitter.height_m
    turns = turning_points(height_m, _LEAST_SWING_LEGS * body.leg_m) if np.isfinite(height_m).all() else []
    low = [turn for turn in turns if height_m[turn] < _HIGHEST_SEAT_LEGS * body.leg_m]
    if not low:
        raise NotShownError("no_rise")
    highest_seat_m = height_m[low].min() + _SEAT_SPREAD_LEGS * body.leg_m
    lowest = [turn for turn in low if height_m[turn] < highest_seat_m]
    seat_m = float(np.median(height_m[lowest]))
    if not is_a_seat(body, height_m, {turn: sitter.forward(turn) for turn in lowest}):
        raise NotShownError("no_seat")
    standing_m = max(height_m[turns].max(), _LOWEST_STANDING_LEGS * body.leg_m)
    way = (height_m - seat_m) / (standing_m - seat_m)
    stands = (way >= _STANDING * fully) & (height_m >= _LOWEST_STANDING_LEGS * body.leg_m)
    rising = (way[a] < way[b] for a, b in pairwise(turns))
    bottoms = set(turns[0 if next(rising) else 1 :: 2])
    seats = sorted(turn for turn in bottoms if way[turn] <= _ON_THE_SEAT)
    rises = list[Rise]()
    for start, stop in pairwise([-1, *seats, len(way)]):
        inner = turns[bisect_right(turns, start) : bisect_left(turns, stop)]
        tall = [turn for turn in inner if stands[turn] and turn not in bottoms]
        since_s = rises[-1].seated_s if rises else np.nan
        if start >= 0 and inner:
            top = tall[0] if tall else max(inner, key=lambda turn: way[turn])
            rises.append(_rise(sitter, way, start, top, bool(tall), since_s))
        elif tall and tall[0] != inner[0]:
            rises.append(Rise(upright_s=sitter.upright_s(inner[0], tall[0])))
        # Coming up again from half way down is an attempt too, but none that counts.
        for before, after in pairwise(tall):
            dip = before + int(way[before:after].argmin())
            if way[dip] < _NEARLY and height_m[dip] < _LOWEST_STANDING_LEGS * body.leg_m:
                rises.append(Rise(upright_s=sitter.upright_s(dip, after)))
        if rises and inner and stop < len(way) and np.isnan(rises[-1].seated_s):
            seated_s = passing_s(way, body.time_s, _seat_level(way, inner[-1], stop) + _LEFT, inner[-1], stop)
            rises[-1] = Rise(rises[-1].lean_s, rises[-1].seat_off_s, rises[-1].upright_s, seated_s)
    if not rises:
        raise NotShownError("no_rise")
    return rises


def _rise(sitter: Sitter, way: Floats, seat: int, top: int, stood: bool, seated_s: float) -> Rise:
    """From a frame on the seat to the top of the rise. `seated_s` is when the person had sat down."""
    body = sitter.body
    seat_off_s = passing_s(way, body.time_s, _seat_level(way, top, seat) + _LEFT, top, seat)
    upright_s = sitter.upright_s(seat, top) if stood else np.nan
    if sitter.trunk_seen_share(seat_off_s) >= _LEAST_SEEN_SHARE:
        return Rise(_lean_s(sitter, seat_off_s, seated_s), seat_off_s, upright_s)
    # People lean for about as long as they then take to rise.
    lean_s = np.nanmax([seat_off_s - np.nan_to_num(upright_s - seat_off_s), seated_s + 1e-3, body.time_s[0]])
    return Rise(float(np.minimum(lean_s, seat_off_s)), seat_off_s, upright_s)


def _seat_level(way: Floats, top: int, seat: int) -> float:
    """Where the hips rest on that side of a rise. They lie a little higher or lower at each sitting."""
    between = way[min(top, seat) : max(top, seat) + 1]
    return float(np.median(between[between <= way[seat] + _LEFT]))


def _lean_s(sitter: Sitter, seat_off_s: float, seated_s: float) -> float:
    """When the shoulders began to go forwards; seat-off itself if the trunk leant already."""
    body = sitter.body
    off, shoulders_m = body.frame(seat_off_s), body.middle("shoulder")
    first = 0 if np.isnan(seated_s) else min(body.frame(seated_s), off)
    ahead_m = shoulders_m[first : off + 1] @ sitter.forward(off)
    if np.isfinite(ahead_m).sum() < 3:
        return seat_off_s
    near = slice(first, min(off + round(0.5 * body.rate_hz), len(shoulders_m)))
    part = LevelBody((), body.time_s[near], body.xyz_m[near], body.in_3d)
    speed_m_s = part.rate(part.steady(shoulders_m[near] @ sitter.forward(off), _LEAN_CUTOFF_HZ))
    earliest = max(off - first - round(_LEAN_BEFORE_S * body.rate_hz), 0)
    fastest = earliest + int(speed_m_s[earliest : off - first + 1].argmax())
    if not speed_m_s[fastest] > 0:
        return seat_off_s
    onset_s = passing_s(speed_m_s, part.time_s, _LEAN_ONSET * speed_m_s[fastest], fastest, 0)
    return min(float(part.time_s[0]) if np.isnan(onset_s) else onset_s, seat_off_s - 1e-3)
