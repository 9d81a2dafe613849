"""The timed up-and-go (Podsiadlo and Richardson 1991): rise, walk out, turn, walk back, turn and sit."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from rig.analyses.analysis import Movement, Task
from rig.analyses.level_body import LevelBody, level_body
from rig.analyses.outcomes.attempts import Attempt, Measured, NotShownError, OutcomeAnalysis, quantity
from rig.analyses.outcomes.page import Trace
from rig.analyses.sit_to_stand.analysis import hip_curve, unseen_lean
from rig.analyses.sit_to_stand.rises import Sitter, find_rises
from rig.analyses.up_and_go.turns import Turns, find_turns, heading_deg, turn_sd_s
from rig.model.events import Event, Events
from rig.model.outcomes import Quantity
from rig.model.result import Result
from triangulate import Floats

_KINDS = ("go", "risen", "turn_start", "turn_end", "turn_to_sit", "sat")
_PHASES = ("stand_up_s", "walk_out_s", "turn_s", "walk_back_s", "turn_and_sit_s")
"""From each event to the next."""
_PATH_CUTOFF_HZ = 1.0
_LEAST_WALK_LEGS = 1.5
"""From the seat. Standing up alone takes the hips about 0.5 leg lengths forwards."""
_SAME_SEAT_LEGS = 1.0
_LONGEST_UNSEEN_S = 0.3
_PLACE_SD_M = 0.02

_QUANTITIES = {
    "total_s": quantity(
        "Total time",
        "s",
        2,
        'From the first lean forwards to being seated again. A stopwatch that starts at "go" also counts the '
        "time to react.",
    ),
    "stand_up_s": quantity("Standing up", "s", 2, ""),
    "walk_out_s": quantity("Walking out", "s", 2, ""),
    "turn_s": quantity("Turning", "s", 2, "From 20° off the way out, to within 20° of the way back."),
    "walk_back_s": quantity("Walking back", "s", 2, ""),
    "turn_and_sit_s": quantity("Turning and sitting down", "s", 2, ""),
    "sit_down_s": quantity("Sitting down alone", "s", 2, ""),
    "walk_speed_m_s": quantity("Walking speed", "m/s", 2, "Over both straight walks, with their starts."),
    "turn_speed_deg_s": quantity("Peak speed of the turn", "°/s", 0, ""),
    "distance_m": quantity(
        "Furthest from the seat", "m", 2, "Of the hips. Compare only courses of one length."
    ),
}


class UpAndGo(OutcomeAnalysis):
    name, title, attempt = "up-and-go", "Timed up-and-go", "attempt"
    described = (
        "The timed up-and-go ran from the first lean forwards to being seated again. Its turn ran from 20° "
        "off the way out to within 20° of the way back."
    )
    movements = (Movement("timed-up-and-go", also=("tug", "up-and-go", "timed-up-go")),)
    event_kinds = _KINDS
    note_codes = ("lean_unseen",)
    reasons: Mapping[str, str] = {"unfinished": "The person was not seen to come back and sit down."}

    def quantities(self, task: Task) -> Mapping[str, Quantity]:
        return _QUANTITIES

    def find_events(self, result: Result, task: Task) -> Events:
        sitter, events = Sitter(level_body(result)), list[Event]()
        leg_m = sitter.body.leg_m
        for rise in find_rises(sitter, fully=False):
            if np.isnan(rise.seat_off_s + rise.upright_s):
                continue
            end_s = np.fmin(rise.seated_s, sitter.body.time_s[-1])
            body = sitter.body.around(rise.lean_s, end_s)
            risen, last = body.frame(rise.upright_s), body.frame(end_s)
            away_m, furthest, outward = _course(body, rise.lean_s, end_s)
            if away_m[furthest] < _LEAST_WALK_LEGS * leg_m:
                continue
            turns = (
                find_turns(body, heading_deg(body, outward), risen, furthest, last) if body.in_3d else Turns()
            )
            sat_s = rise.seated_s if away_m[last] < _SAME_SEAT_LEGS * leg_m else np.nan
            times_s = rise.lean_s, rise.upright_s, turns.start_s, turns.end_s, turns.to_sit_s, sat_s
            events += [
                Event(s, "both", kind) for kind, s in zip(_KINDS, times_s, strict=True) if np.isfinite(s)
            ]
        if not events:
            raise NotShownError("no_walk_from_seat")
        return tuple(events)

    def measure(self, result: Result, task: Task, events: Events) -> Measured:
        sitter, goes = Sitter(level_body(result)), list[dict[str, float]]()
        for event in events:
            if event.kind == "go":
                goes.append({})
            if goes:
                goes[-1].setdefault(event.kind, event.time_s)
        body, curves = sitter.body, [hip_curve(result, sitter)]
        if goes and body.in_3d:
            away_m, _, outward = _course(body, goes[0]["go"], max(goes[0].values()))
            away_m = np.where(np.isnan(sitter.raw_m), np.nan, away_m)
            curves += [
                Trace("Distance from the seat", "m", body.on_frames_of(result, away_m)),
                Trace(
                    "Turned from the way out",
                    "degrees",
                    body.on_frames_of(result, heading_deg(body, outward)),
                ),
            ]
        notes = unseen_lean(sitter, [instants["go"] for instants in goes])
        return Measured([_attempt(sitter, instants) for instants in goes], curves=curves, notes=notes)


def _course(body: LevelBody, go_s: float, end_s: float) -> tuple[Floats, int, Floats]:
    """The hips' distance from the seat (frame,), the frame at which it is greatest, and its direction."""
    first, last = body.frame(go_s), body.frame(end_s)
    path_m = body.steady(body.middle("hip") * (1, 1, 0), _PATH_CUTOFF_HZ)
    away_m = np.linalg.norm(path_m - path_m[first], axis=1)
    furthest = first + int(away_m[first : max(last, first) + 1].argmax())
    return away_m, furthest, (path_m[furthest] - path_m[first]) / max(away_m[furthest], 1e-9)


def _attempt(sitter: Sitter, at_s: Mapping[str, float]) -> Attempt:
    end_s = at_s.get("sat", sitter.body.time_s[-1])
    # A user's events may be in any order.
    body = sitter.body.around(min(at_s.values()), max(end_s, *at_s.values()))
    away_m, furthest, outward = _course(body, at_s["go"], end_s)
    heading = heading_deg(body, outward)
    sds_s = {
        kind: turn_sd_s(body, heading, time_s) if "turn" in kind else sitter.sd_s(time_s, onset=kind == "go")
        for kind, time_s in at_s.items()
    }
    figures = {
        name: (at_s[end] - at_s[start], float(np.hypot(sds_s[start], sds_s[end])))
        for name, (start, end) in (*zip(_PHASES, pairwise(_KINDS), strict=True), ("total_s", ("go", "sat")))
        if at_s.get(end, np.nan) > at_s.get(start, np.nan)
    }
    if "sat" not in at_s:
        return Attempt(at_s["go"], max(at_s.values()), figures, "unfinished")
    figures["sit_down_s"] = sitter.span(sitter.descent_s(at_s.get("risen", np.nan), at_s["sat"]), at_s["sat"])
    far_s = body.time_s[furthest]
    if body.in_3d and sitter.body.longest_gap_s(np.isfinite(sitter.raw_m), far_s, far_s) < _LONGEST_UNSEEN_S:
        figures["distance_m"] = away_m[furthest], _PLACE_SD_M
    if body.in_3d and {"walk_out_s", "walk_back_s"} <= figures.keys():
        ends_m = np.interp([at_s[kind] for kind in _KINDS[1:-1]], body.time_s, away_m)
        walked_s = figures["walk_out_s"][0] + figures["walk_back_s"][0]
        speed_m_s = abs(np.diff(ends_m)[::2]).sum() / walked_s
        figures["walk_speed_m_s"] = speed_m_s, np.hypot(2 * _PLACE_SD_M / walked_s, 0.02 * speed_m_s)
    if body.in_3d and "turn_s" in figures:
        frames = slice(body.frame(at_s["turn_start"]), body.frame(at_s["turn_end"]) + 1)
        peak_deg_s = abs(body.rate(heading)[frames]).max()
        figures["turn_speed_deg_s"] = peak_deg_s, 5 + 0.05 * peak_deg_s
    return Attempt(at_s["go"], at_s["sat"], figures)


ANALYSIS = UpAndGo()
