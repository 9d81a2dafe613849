"""Foot strikes and offs: a walk's by each foot's speed over the ground, and a run's by `running.py`.

A walker's swing is a burst of speed. Its ends are read where the slowest part of the foot passes a share of
that swing's own top speed, so it does not matter which part lands first, or how long the step is.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from rig.analyses.gait.rebounds import LONGEST_STEP_S
from rig.analyses.gait.running import find_running_stances, running_events
from rig.analyses.gait.walk import FOOT, FOREFOOT, REARFOOT, Walk, along, level_unit
from rig.model.events import OTHER_SIDE, Event, EventKind, Events, Side
from rig.signal.averages import mean_of_seen
from rig.signal.peaks import peak_edges, prominences, prominent_peaks
from triangulate import Floats

LAGS_S = {
    "foot_stops": (-0.004, 0.025),
    "toes_drop": (-0.015, 0.013),
    "ankle_stops": (-0.008, 0.006),
    "toes_leave": (0.012, -0.009),
    "heel_leaves": (0.085, 0.068),
    "ankle_leaves": (0.019, 0.013),
}
"""From each cue to 20 N on a force plate: in a usual swing, and how much more in one twice as long.

The foot's own part of a lag grows with the swing, and the smoothing's does not. `benchmarks/gait.py` prints
them. The walks are nine healthy people's, from Moissenet's GaitEventsAlgorithms, as they are and slowed."""
_USUAL_SWING_S = 0.4

_AGREEMENT_S = 0.03
"""A second cue takes a usual foot for granted, and counts only if it falls this near the first."""
_REST_SHARE, _CLEAR_SHARE = 0.25, 0.4
"""Of a swing's top speed."""
_SLOWEST_SWING_LEGS_S = 0.35
_SHORTEST_SWING_LEGS = 0.1
_SHORTEST_SWING_SHARE = 0.15
"""Of the foot's usual swing."""
_BRIEFEST_SWING_S = 0.18
_REST_S = 0.3
_LONGEST_STEP_S = 2.5

_Burst = tuple[int, int, int]
"""The first, the fastest and the past-the-last frame of a burst of speed, between rests or gaps."""


@dataclass(frozen=True, eq=False)
class Swing:
    side: Side
    time_s: float
    """Of its top speed."""
    way: int
    """1 forward, -1 backward, 0 to the side."""
    slowness: float
    """How long it and its neighbours take, in usual swings."""
    cues_s: dict[EventKind, dict[str, float]]
    """When each cue of each end was seen, the most general first. An end that is out of sight has none."""


def detect_events(walk: Walk, lags_s: Mapping[str, tuple[float, float]] = LAGS_S) -> Events:
    """Every strike and off, each by the rules for walking or for running as its step needs."""
    stances = find_running_stances(walk)
    middles_s = np.array([np.inf, *(stance.time_s for stance in stances)])
    # Where a run's step is cut by a gap, having no event is better than having a walker's.
    walked = (e for e in walking_events(walk, lags_s) if abs(middles_s - e.time_s).min() > LONGEST_STEP_S)
    events = (*walked, *running_events(stances))
    return tuple(sorted(event for event in events if walk.time_s[0] <= event.time_s <= walk.time_s[-1]))


def walking_events(walk: Walk, lags_s: Mapping[str, tuple[float, float]]) -> list[Event]:
    """None at all unless the feet take turns to step one way, three times running."""
    swings = find_swings(walk)
    if not any(_is_walking(swings[start : start + 3]) for start in range(len(swings) - 2)):
        return []
    events = []
    for swing in swings:
        for kind, cues_s in swing.cues_s.items():
            if times_s := [t + np.dot(lags_s[cue], (1, swing.slowness - 1)) for cue, t in cues_s.items()]:
                agreed_s = np.mean(
                    [t for t in times_s if abs(t - times_s[0]) < _AGREEMENT_S * swing.slowness]
                )
                events.append(Event(round(float(agreed_s), 4), swing.side, kind))
    return events


def find_swings(walk: Walk) -> list[Swing]:
    swings = sorted((swing for side in OTHER_SIDE for swing in _swings(walk, side)), key=lambda s: s.time_s)
    # Two swings of each foot set the pace, so that a lag never adds to a limp's asymmetry.
    starts = (max(0, min(number - 1, len(swings) - 4)) for number in range(len(swings)))
    paces = [float(np.median([s.slowness for s in swings[start : start + 4]])) for start in starts]
    return [replace(swing, slowness=pace) for swing, pace in zip(swings, paces, strict=True)]


def _is_walking(swings: list[Swing]) -> bool:
    first, second, third = swings
    in_turn = first.side == third.side != second.side
    one_way = first.way == second.way == third.way != 0
    return in_turn and one_way and third.time_s - first.time_s < 2 * _LONGEST_STEP_S


def _swings(walk: Walk, side: Side) -> Iterator[Swing]:
    velocity, rear, fore = (
        np.where(walk.swapped[:, None], np.nan, walk.velocity(side, parts))
        for parts in (FOOT, REARFOOT, FOREFOOT)
    )
    speed = np.linalg.norm(velocity[:, :2], axis=1)
    other_speed = np.linalg.norm(walk.velocity(OTHER_SIDE[side], FOOT)[:, :2], axis=1)
    whole, cut = _whole_and_cut(walk, velocity, speed)
    peaks, rest = np.array([peak for _, peak, _ in whole]), round(_REST_S * walk.rate_hz)
    for burst in whole + cut if whole else ():
        start, peak, stop = burst
        direction = level_unit(velocity[start:stop].sum(axis=0))
        ahead = along(direction, mean_of_seen(walk.facing[start:stop]))
        way = int(ahead > 0.5) - int(ahead < -0.5)
        # A swing that is cut is taken to be as fast as the nearest whole one.
        first, fastest, last = whole[abs(peaks - peak).argmin()]
        top, slowness = max(speed[peak], speed[fastest]), (last - first) / walk.rate_hz / _USUAL_SWING_S
        # A point wanders as it goes out of sight, so beside a gap it takes more to make a swing.
        clear = start == 0 or stop == len(speed) or speed[peak] > _CLEAR_SHARE * top
        if burst in cut and not (way > 0 and clear and not other_speed[peak] > speed[peak]):
            continue
        reach = slice(max(0, start - rest), stop + rest)
        shares = (rear[reach] @ direction / top, fore[reach] @ direction / top, fore[reach, 2] / top)
        cues_s = _cues(walk.time_s[reach], peak - reach.start, slowness, *shares)
        yield Swing(side, float(walk.time_s[peak]), way, slowness, cues_s)


def _whole_and_cut(walk: Walk, velocity: Floats, speed: Floats) -> tuple[list[_Burst], list[_Burst]]:
    """The bursts that carry the foot from one place to another, and those that a gap or an end cuts."""
    path, rest = np.nancumsum(velocity[:, :2], axis=0) / walk.rate_hz, round(_REST_S * walk.rate_hz)
    seen, lengths, cut = np.pad(np.isfinite(speed), 1), {}, []
    for start, peak, stop in _bursts(speed, _SLOWEST_SWING_LEGS_S * walk.leg):
        if not seen[[start, stop + 1]].all():
            cut.append((start, peak, stop))
        elif stop - start >= _BRIEFEST_SWING_S * walk.rate_hz:
            # A keypoint that jumps away and back is as fast as a step, and ends where it began.
            before, after = path[max(0, start - rest) : start], path[stop : stop + rest]
            moves = np.median(after, axis=0) - np.median(before, axis=0), after[0] - before[-1]
            lengths[start, peak, stop] = np.linalg.norm(moves, axis=1).min()
    usual = np.percentile([0, *lengths.values()], 75)
    least = max(_SHORTEST_SWING_LEGS * walk.leg, _SHORTEST_SWING_SHARE * usual)
    return [burst for burst, length in lengths.items() if length > least], cut


def _bursts(speed: Floats, least: float) -> Iterator[_Burst]:
    padded = np.pad(np.nan_to_num(speed), 1)
    # The nudge tells equal peaks apart, which would otherwise each be as prominent as the whole burst.
    padded += 1e-9 * least * np.linspace(0, 1, len(padded))
    peaks = prominent_peaks(padded, height=least)
    peaks = peaks[prominences(padded, peaks) > (1 - _REST_SHARE) * padded[peaks]]
    lefts, rights = peak_edges(padded, peaks, _REST_SHARE * padded[peaks])
    yield from zip(lefts.astype(int).tolist(), (peaks - 1).tolist(), rights.astype(int).tolist(), strict=True)


def _cues(
    time_s: Floats, peak: int, slowness: float, rear: Floats, fore: Floats, toes_rise: Floats
) -> dict[EventKind, dict[str, float]]:
    """The speeds are shares of the swing's top speed, forward for the rearfoot and the forefoot."""
    after, before = slice(peak, None), slice(peak, None, -1)

    def passes(speed: Floats, share: float, way: slice) -> float:
        return _first_fall_s(time_s[way], speed[way], share)

    slowest = np.minimum(rear, fore)
    stops_s = passes(slowest, 0.12, after)
    strike = {"foot_stops": stops_s, "toes_drop": _fastest_drop_s(time_s, toes_rise, stops_s, 0.1 * slowness)}
    off = {"toes_leave": passes(slowest, 0.2, before), "heel_leaves": passes(rear, 0.15, before)}
    if np.isnan(stops_s):
        strike = {"ankle_stops": passes(rear, 0.12, after)}
    # Toes that are seen to be still have not left, however fast the heel rises.
    if np.isnan(off["toes_leave"]) and np.isnan(fore[: peak + 1]).any() and not fore[peak] < 0.2:
        off = {"ankle_leaves": passes(rear, 0.4, before), "heel_leaves": off["heel_leaves"]}
    ends: dict[EventKind, dict[str, float]] = {"off": off, "strike": strike}
    return {
        kind: {} if np.isnan(next(iter(cues.values()))) else {c: t for c, t in cues.items() if np.isfinite(t)}
        for kind, cues in ends.items()
    }


def _first_fall_s(time_s: Floats, speed: Floats, level: float) -> float:
    """When a speed that starts above a level first falls to it; NaN if a gap or the end comes first."""
    fallen = int(np.argmin(speed > level))
    if fallen == 0 or np.isnan(speed[fallen]):
        return np.nan
    return float(np.interp(level, speed[[fallen, fallen - 1]], time_s[[fallen, fallen - 1]]))


def _fastest_drop_s(time_s: Floats, rise: Floats, near_s: float, within_s: float) -> float:
    """After a heel strike, the toes slap down. NaN for a foot that lands flat, or on its toes."""
    near = np.flatnonzero(abs(time_s - near_s) < within_s)
    if len(near) < 3 or np.isnan(rise[near]).any():
        return np.nan
    fastest = near[rise[near].argmin()]
    if fastest in near[[0, -1]] or rise[fastest] > -0.08:
        return np.nan
    around = slice(fastest - 1, fastest + 2)
    curve, slope, _ = np.polyfit(time_s[around] - time_s[fastest], rise[around], 2)
    return float(time_s[fastest] - slope / (2 * curve))
