"""One jump's figures, from the instants at which it left the ground and met it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from rig.analyses.jump.gravity import Arc, Centre, centre_of
from rig.analyses.jump.soles import RAISED_LEGS, Soles, Touch, soles_of
from rig.analyses.level_body import LevelBody
from rig.analyses.outcomes.attempts import Figures
from rig.anatomy.segments import GRAVITY_M_S2
from rig.model.angles import SIDES
from rig.model.reasons import Reason
from rig.model.result import Result
from rig.signal.sampling import known_median, runs
from triangulate import Floats

_POSTURE_CUTOFF_HZ = 5.0
_POSTURE_SD_M = 0.008
"""Of the centre of mass's change in height between standing and crouching, where the trunk is not rigid."""
_STRAIGHT_SHARE = 0.95
"""Of the leg's length. A hip that is this far above its ankle is that of someone standing."""
_STILL_M_S = 0.1
_STILL_S = 0.2
_LONGEST_CROUCH_S = 1.5
"""The bottom of a countermovement or of a landing is sought within this time of the flight."""
_FORWARD_LEGS = 0.3
"""A jump that goes less far has no distance worth giving."""
_PEAK_AFTER_BOTTOM_S = 0.05
"""A knee may go on bending for this long after the body has stopped sinking."""
_LEAST_SEEN_SHARE = 0.9
_SMOOTHED_CORNER_S = 0.01
"""The angles are smoothed, which at an impact is like reading them about this much too late."""


@dataclass(frozen=True, eq=False)
class Jumper:
    """What all of a trial's jumps are measured from."""

    result: Result
    body: LevelBody

    @cached_property
    def centre(self) -> Centre:
        return centre_of(self.body)

    @cached_property
    def soles(self) -> Soles:
        return soles_of(self.body)

    @cached_property
    def height_m(self) -> Floats:
        """The centre's, smoothed."""
        return self.body.steady(self.centre.height_m, _POSTURE_CUTOFF_HZ)

    @cached_property
    def standing_m(self) -> float:
        """How far the centre of mass is above `Soles.resting_m` in standing; NaN if that is not seen."""
        body = self.body
        above_m = body.steady(body.middle("hip")[:, 2] - body.lower("ankle"), _POSTURE_CUTOFF_HZ)
        still = abs(body.rate(body.steady(self.centre.height_m, _POSTURE_CUTOFF_HZ / 2))) < _STILL_M_S
        spells = runs((above_m > _STRAIGHT_SHARE * body.leg_m) & still)
        heights_m = body.centre_m[0][:, 2] - self.soles.resting_m
        long = spells[np.diff(spells)[:, 0] >= _STILL_S * body.rate_hz]
        return known_median(np.concatenate([[], *(heights_m[start:stop] for start, stop in long)]))

    @cached_property
    def foot_point(self) -> str:
        """The one that says where a foot stands."""
        return "big_toe" if np.isfinite(self.body.middle("big_toe")).any() else "ankle"

    def feet_down(self, touch: Touch) -> list[str]:
        """The sides that bear weight beside this instant."""
        around = self.body.between(touch.time_s - 0.04, touch.time_s + 0.04)
        left_higher_m = known_median(np.subtract(*self.body.both("ankle", around)[..., 2]))
        if not abs(left_higher_m) > RAISED_LEGS * self.body.leg_m:
            return list(SIDES.values())
        return ["right" if left_higher_m > 0 else "left"]

    def bottom(self, touch_s: float, limit_s: float) -> int | None:
        """The frame of the deepest crouch between a take-off or landing and a limit; None if unseen."""
        limit_s = float(np.clip(limit_s, touch_s - _LONGEST_CROUCH_S, touch_s + _LONGEST_CROUCH_S))
        frames = self.body.between(touch_s, limit_s)
        if frames.stop - frames.start < 3:
            return None
        lowest = frames.start + int(self.height_m[frames].argmin())
        inside = frames.start < lowest < frames.stop - 1 and 1 < lowest < len(self.height_m) - 3
        return lowest if inside and np.isfinite(self.centre.height_m[lowest]) else None


def flight_figures(take_off: Touch, landing: Touch) -> Figures:
    """The height is g t² / 8 (Bosco et al. 1983), as a contact mat or a force plate gives it."""
    flight_s, sd_s = landing.time_s - take_off.time_s, _sd_of_span_s(take_off, landing)
    return {
        "flight_s": (flight_s, sd_s),
        "height_m": (GRAVITY_M_S2 * flight_s**2 / 8, GRAVITY_M_S2 * flight_s * sd_s / 4),
    }


def rebound_figures(contact: Touch, take_off: Touch, landing: Touch) -> Figures:
    contact_s, sd_s = take_off.time_s - contact.time_s, _sd_of_span_s(contact, take_off)
    height_m, height_sd_m = flight_figures(take_off, landing)["height_m"]
    # A take-off that is read late both lengthens the contact and lowers the jump, so the shares add up.
    rsi = height_m / contact_s
    return {"contact_s": (contact_s, sd_s), "rsi": (rsi, rsi * (height_sd_m / height_m + sd_s / contact_s))}


def centre_figures(jumper: Jumper, arc: Arc, take_off: Touch, landing: Touch, since_s: float) -> Figures:
    """How far the centre of mass went up, down and along. `since_s` is when the feet last met the ground."""
    body, centre_m = jumper.body, jumper.body.centre_m[0]
    if not np.isfinite(centre_m[body.between(take_off.time_s, landing.time_s), 2]).mean() > 0.5:
        return {}
    # One camera has no scale but the one that makes the body fall at 9.81 m/s².
    scale = 1.0 if body.in_3d else GRAVITY_M_S2 / arc.gravity_m_s2
    scale_sd = 0.0 if body.in_3d else arc.sd_m_s2 / arc.gravity_m_s2
    figures = {}
    standing_m = take_off.ground_m + jumper.standing_m
    figures["rise_from_standing_m"] = arc.apex_m - standing_m, np.hypot(arc.sd_m, _POSTURE_SD_M)
    if (lowest := jumper.bottom(take_off.time_s, since_s)) is not None:
        depth_m = standing_m - jumper.height_m[lowest]
        figures["depth_m"] = depth_m, np.hypot(jumper.centre.sd_m[lowest], _POSTURE_SD_M + 0.02 * depth_m)
    if (distance_m := travel_m(jumper, take_off, landing)) > _FORWARD_LEGS * body.leg_m:
        figures["distance_m"] = distance_m, 2 * _POSTURE_SD_M
    scaled = {name: (m * scale, np.hypot(sd, m * scale_sd) * scale) for name, (m, sd) in figures.items()}
    # The time to the top gives the rise better than the heights do, which shift with the shoulders.
    speed_m_s = GRAVITY_M_S2 * (arc.apex_s - take_off.time_s)
    rise_sd_m = np.hypot(arc.sd_m * scale, speed_m_s * take_off.sd_s)
    return {"rise_m": (speed_m_s**2 / (2 * GRAVITY_M_S2), rise_sd_m)} | scaled


def travel_m(jumper: Jumper, take_off: Touch, landing: Touch) -> float:
    """Along the floor, from where the feet stood to where they came down."""
    body, places_m = jumper.body, []
    for touch, towards_ground_s in ((take_off, -0.12), (landing, 0.12)):
        frames = body.between(touch.time_s, touch.time_s + towards_ground_s)
        feet_m = np.array(
            [body.point(side, jumper.foot_point)[frames, :2] for side in jumper.feet_down(touch)]
        )
        places_m.append([known_median(axis) for axis in feet_m.mean(axis=0).T])
    return float(np.linalg.norm(np.diff(places_m, axis=0)))


def knee_figures(jumper: Jumper, landing: Touch, until_s: float) -> Figures:
    """Each knee that lands: as it meets the ground, and at its greatest on the way to the deepest crouch."""
    result, lowest = jumper.result, jumper.bottom(landing.time_s, until_s)
    readings, at_s, figures = result.readings, landing.time_s, {}
    sd_s = np.hypot(landing.sd_s, _SMOOTHED_CORNER_S)
    end_s = at_s if lowest is None else jumper.body.time_s[lowest] + _PEAK_AFTER_BOTTOM_S
    crouch = slice(*np.searchsorted(result.time_s, [at_s, end_s]))
    first, last = np.searchsorted(result.time_s, [at_s - sd_s, at_s + sd_s])
    near = slice(max(first - 1, 0), last + 1)
    for angle, side in product(("knee_flexion", "knee_valgus"), jumper.feet_down(landing)):
        if (column := f"{angle}_{side[0]}") not in readings.columns:
            continue
        degrees, sd_deg = (a[:, readings.columns.index(column)] for a in (readings.degrees, readings.sd_deg))
        before, at, after = np.interp([at_s - sd_s, at_s, at_s + sd_s], result.time_s[near], degrees[near])
        figures[f"{column}_contact_deg"] = (
            at,
            np.hypot(np.interp(at_s, result.time_s[near], sd_deg[near]), (after - before) / 2),
        )
        # A gap could hide the peak. Valgus also stops where the knee is too bent to show it.
        shown = np.isfinite(degrees[crouch]) | (
            readings.reasons[crouch, readings.columns.index(column)] == Reason.OUT_OF_PLANE
        )
        if np.isfinite(degrees[crouch]).any() and shown.mean() >= _LEAST_SEEN_SHARE:
            peak = crouch.start + np.nanargmax(degrees[crouch])
            figures[f"{column}_peak_deg"] = degrees[peak], sd_deg[peak]
    return figures


def _sd_of_span_s(first: Touch, second: Touch) -> float:
    """An error in the foot's shape makes a take-off early and a landing late, so the two SDs mostly add."""
    return float(np.sqrt(first.sd_s**2 + second.sd_s**2 + first.sd_s * second.sd_s))
