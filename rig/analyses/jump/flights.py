"""Finding the flights in a trial.

The centre of mass rises fastest just before take-off, and falls fastest just after landing. That holds at
any scale and rate, from a box, and with tucked legs. What lies between is a flight if it is a parabola, and
the feet are off the ground.
"""

from dataclasses import dataclass

import numpy as np

from rig.analyses.jump.gravity import Centre, falls_freely, fit_arc
from rig.analyses.jump.soles import RAISED_LEGS, Soles, Touch, touch
from rig.analyses.level_body import LevelBody
from rig.signal.sampling import known_median
from rig.signal.swings import turning_points
from triangulate import Floats

_CUTOFF_HZ = 8.0
_LEAST_SWING_LEGS = 0.05
"""Of the centre of mass, up or down."""
_PUSH_SHARE = 0.1
"""Of the time between the two greatest speeds, this much at each end may be on the ground."""
_GROUND_S = 0.35
"""The ground's level is read from this much of the stance beside a flight."""
_SETTLED_S = 0.06
"""Less of it than this gives no level."""
_LEAST_CLEARANCE_LEGS = 0.015
_CLEAR_LEGS = 0.08
"""Feet that are this high are surely off the ground, even if the body does not fall as it should."""
_MOST_MISFIT_SHARE = 0.04
"""Of the arc's height."""
_LEAST_DROP_SPEED_M_S = 1.0
"""That of a fall from 5 cm. Someone who steps down from a box is slower."""
_STRIDE_LEGS = 0.4
"""A running step has the ankles this far apart at both ends."""


@dataclass(frozen=True)
class Flight:
    """Either end is None where it was not seen. A drop from a box that is stepped off has no take-off."""

    take_off: Touch | None
    landing: Touch | None


def find_flights(body: LevelBody, centre: Centre, soles: Soles) -> list[Flight]:
    height_m = body.steady(centre.height_m, _CUTOFF_HZ)
    speed_m_s, last = body.rate(height_m), len(height_m) - 1
    turns = turning_points(height_m, _LEAST_SWING_LEGS * body.leg_m)
    # A trial that ends on the way up is given a top to end on, and the same at its start.
    tops = [i for i in range(len(turns)) if height_m[turns[i]] > height_m[turns[i - 1 if i else 1]]]
    bounds = [(turns[max(i - 1, 0)], turns[i], turns[min(i + 1, len(turns) - 1)]) for i in tops]
    fastest = [
        (before + int(speed_m_s[before : top + 1].argmax()), top + int(speed_m_s[top : after + 1].argmin()))
        for before, top, after in bounds
    ]
    reach, flights = max(round(_GROUND_S * body.rate_hz), 2), []
    for number, ((_, top, _), (up, down)) in enumerate(zip(bounds, fastest, strict=True)):
        landed = fastest[number - 1][1] if number else 0
        leaves = fastest[number + 1][0] if number + 1 < len(bounds) else last
        before, after = slice(max(up - reach, landed), up + 1), slice(down, min(down + reach, leaves + 1))
        take_off = touch(soles, top, before.start, before, speed_m_s[up]) if 0 < up < top else None
        # A trial that ends just after the landing shows no level there, so the take-off's serves.
        cut_short = last - down < _SETTLED_S * body.rate_hz
        level = before if cut_short and take_off else after
        landing = touch(soles, top, after.stop - 1, level, -speed_m_s[down]) if top < down else None
        landing = None if cut_short and not take_off else landing
        if _is_flight(body, centre, soles, up, down, Flight(take_off, landing)):
            flights.append(Flight(take_off, landing))
        elif landing and _is_drop(body, soles, landing, -speed_m_s[down]):
            flights.append(Flight(None, landing))
    if not any(_is_running_step(body, flight) for flight in flights):
        return flights
    # In a run, a take-off is often misplaced or cut short, so the landing alone tells one more step.
    return [f for f in flights if f.take_off and f.landing and not _lands_in_stride(body, f.landing)]


def _is_flight(body: LevelBody, centre: Centre, soles: Soles, up: int, down: int, ends: Flight) -> bool:
    span_s = body.time_s[down] - body.time_s[up]
    start_s = ends.take_off.time_s if ends.take_off else body.time_s[up] + _PUSH_SHARE * span_s
    end_s = ends.landing.time_s if ends.landing else body.time_s[down] - _PUSH_SHARE * span_s
    grounds_m = [end.ground_m for end in (ends.take_off, ends.landing) if end]
    if not grounds_m or end_s <= start_s or not (arc := fit_arc(body, centre, start_s, end_s)):
        return False
    quarter_s = (end_s - start_s) / 4
    middle_m = known_median(soles.height_m[body.between(start_s + quarter_s, end_s - quarter_s)])
    clearance = (middle_m - min(grounds_m)) / body.leg_m
    arc_m = max(arc.rise_m(start_s), arc.rise_m(end_s))
    if falls_freely(arc, body):
        # Noise must not pass a flat arc for a flight: it has to bend by more than its error.
        return not clearance < _LEAST_CLEARANCE_LEGS and arc.gravity_m_s2 > 2 * arc.sd_m_s2
    return bool(clearance > _CLEAR_LEGS and arc.misfit_m < _MOST_MISFIT_SHARE * arc_m and len(grounds_m) == 2)


def _is_drop(body: LevelBody, soles: Soles, landing: Touch, speed_m_s: float) -> bool:
    """Whether the body and the feet both came down fast."""
    falling = body.between(landing.time_s - 0.15, landing.time_s - 0.05)
    fell_m = known_median(soles.height_m[falling]) - landing.ground_m
    return bool(speed_m_s > _LEAST_DROP_SPEED_M_S and fell_m > _CLEAR_LEGS * body.leg_m)


def _is_running_step(body: LevelBody, flight: Flight) -> bool:
    """Unlike a hop, it leaves from the foot behind and lands on the one ahead."""
    if not (flight.take_off and flight.landing and _lands_in_stride(body, flight.landing)):
        return False
    before, after = (_ankles_apart_legs(body, end) for end in (flight.take_off, flight.landing))
    level = abs(flight.take_off.ground_m - flight.landing.ground_m) < 2 * _CLEAR_LEGS * body.leg_m
    same_leads = before[:2] @ after[:2] > 0 and np.linalg.norm(before) > _STRIDE_LEGS
    # The foot that pushes off is pointed, so its ankle may be no lower than the other.
    changed_feet = abs(after[2]) > RAISED_LEGS and before[2] * np.sign(after[2]) < _CLEAR_LEGS
    return bool(level and same_leads and changed_feet)


def _lands_in_stride(body: LevelBody, landing: Touch) -> bool:
    apart = _ankles_apart_legs(body, landing)
    return bool(np.linalg.norm(apart) > _STRIDE_LEGS and abs(apart[2]) > _CLEAR_LEGS)


def _ankles_apart_legs(body: LevelBody, instant: Touch) -> Floats:
    """From the right ankle to the left."""
    return np.asarray(np.subtract(*body.both("ankle", [body.frame(instant.time_s)]))[0] / body.leg_m)
