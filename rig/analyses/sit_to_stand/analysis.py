"""Chair rises: each one's figures, the time for five (Guralnik 1994) and the count in 30 s (Jones 1999)."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rig.analyses.analysis import LEG, Movement, Task
from rig.analyses.level_body import level_body
from rig.analyses.outcomes.attempts import Attempt, Figures, Measured, OutcomeAnalysis, quantity
from rig.analyses.outcomes.page import Trace
from rig.analyses.sit_to_stand.rises import Rise, Sitter, find_rises
from rig.analyses.sit_to_stand.seat import weight_goes_back
from rig.model.events import Event, Events
from rig.model.notes import Note
from rig.model.outcomes import Quantity
from rig.model.result import Result

_KINDS = ("lean", "seat_off", "upright", "seated")
_TIMED_RISES = 5
_COUNTED_S = 30.0
_REACTION_S = 1.0
"""A recording of 30 s begins at the word "go", so it may end this much short of 30 s from the first lean."""
_HIDES_A_RISE_S = 0.8
"""The quickest people rise and sit again in about a second."""
_LEAN_SD_DEG = 3.0
"""As for the trunk's flexion, through a pose network."""
_SPEED_SD_SHARE = 0.045
"""For the smoothing, and for a detector's errors that are slower than it."""

_QUANTITIES = {
    "five_rises_s": quantity(
        "Time for five rises",
        "s",
        2,
        'From the first lean forwards to standing for the fifth time. A stopwatch that starts at "go" also '
        "counts the time to react.",
        pooled="least",
    ),
    "rises_in_30_s": quantity(
        "Rises in 30 s",
        "",
        0,
        "From the first lean. One that is half way up by then counts.",
        pooled="greatest",
    ),
    "rises": quantity("Full rises", "", 0, "", pooled="greatest"),
    "lean_s": quantity("Leaning forwards", "s", 2, "From the trunk's first movement to seat-off."),
    "rise_s": quantity("Rising", "s", 2, "From seat-off to upright."),
    "sit_down_s": quantity("Sitting down", "s", 2, ""),
    "peak_speed_m_s": quantity("Peak speed of the hips, upwards", "m/s", 2, ""),
    "trunk_lean_deg": quantity(
        "Greatest lean of the trunk", "°", 0, "Forwards from the vertical, in the rise."
    ),
}


class ChairRises(OutcomeAnalysis):
    name, title, attempt = "rises", "Chair rises", "rise"
    described = (
        "Chair rises were divided by the height of the hips. A rise ran from the first lean forwards to "
        "upright, and five rises were timed from the first lean to the fifth upright."
    )
    movements = (
        Movement(
            "sit-to-stand",
            LEG,
            also=("chair-rise", "chair-stand", "sts", "5xsts", "ftsst"),
            from_standing=True,
            seated=True,
        ),
    )
    event_kinds = _KINDS
    note_codes = ("rises_hidden", "seat_unsure", "lean_unseen")
    reasons: Mapping[str, str] = {
        "partial": "The person did not come fully upright.",
        "not_seated": "It was not seen to begin on the seat.",
    }

    def quantities(self, task: Task) -> Mapping[str, Quantity]:
        return _QUANTITIES

    def find_events(self, result: Result, task: Task) -> Events:
        return tuple(
            Event(time_s, "both", kind)
            for rise in find_rises(Sitter(level_body(result)))
            for kind in _KINDS
            if np.isfinite(time_s := getattr(rise, f"{kind}_s"))
        )

    def measure(self, result: Result, task: Task, events: Events) -> Measured:
        sitter, rises = Sitter(level_body(result)), _rises_of(events)
        attempts = [_attempt(sitter, rise) for rise in rises]
        full = [rise for rise, attempt in zip(rises, attempts, strict=True) if not attempt.left_out]
        overall, notes = _overall(sitter, full)
        seat_offs = [sitter.body.frame(rise.seat_off_s) for rise in full]
        if full and not weight_goes_back(
            sitter.body, sitter.height_m, {f: sitter.forward(f) for f in seat_offs}
        ):
            notes += (Note("seat_unsure"),)
        notes += unseen_lean(sitter, [_start_s(rise) for rise in full[:1]])
        return Measured(attempts, overall, [hip_curve(result, sitter)], notes)


def unseen_lean(sitter: Sitter, starts_s: Sequence[float]) -> tuple[Note, ...]:
    """Says so if a timed test's start had to be estimated."""
    return () if all(map(sitter.lean_seen, starts_s)) else (Note("lean_unseen"),)


def hip_curve(result: Result, sitter: Sitter) -> Trace:
    body = sitter.body
    height_m = np.where(np.isnan(sitter.raw_m), np.nan, sitter.height_m)
    per_m, unit = (100, "cm") if body.in_3d else (100 / body.leg_m, "% of the leg")
    return Trace("Height of the hips above the ankles", unit, body.on_frames_of(result, per_m * height_m))


def _rises_of(events: Events) -> list[Rise]:
    """An event that can't follow the one before it begins another rise."""
    rises, last = list[Rise](), len(_KINDS)
    for event in sorted(events, key=lambda event: (event.time_s, _KINDS.index(event.kind))):
        if (place := _KINDS.index(event.kind)) <= last:
            rises.append(Rise())
        rises[-1], last = replace(rises[-1], **{f"{event.kind}_s": event.time_s}), place
    return [rise for rise in rises if np.isfinite([rise.seat_off_s, rise.upright_s]).any()]


def _start_s(rise: Rise) -> float:
    return float(np.nanmin([rise.lean_s, rise.seat_off_s, rise.upright_s]))


def _attempt(sitter: Sitter, rise: Rise) -> Attempt:
    body, start_s = sitter.body, _start_s(rise)
    if np.isnan(rise.seat_off_s):
        return Attempt(start_s, rise.upright_s, {}, "not_seated")
    if np.isnan(rise.upright_s):
        return Attempt(start_s, float(np.nan_to_num(rise.seated_s, nan=body.time_s[-1])), {}, "partial")
    figures = {
        "rise_s": sitter.span(rise.seat_off_s, rise.upright_s),
        "sit_down_s": sitter.span(sitter.descent_s(rise.upright_s, rise.seated_s), rise.seated_s),
    }
    if sitter.lean_seen(start_s):
        figures["lean_s"] = sitter.span(rise.lean_s, rise.seat_off_s, onset=True)
    frames = slice(body.frame(start_s), body.frame(rise.upright_s) + 1)
    if body.longest_gap_s(np.isfinite(sitter.raw_m), rise.seat_off_s, rise.upright_s) < 0.15:
        if body.in_3d:
            peak_m_s = sitter.speed_m_s[frames].max()
            # The smoothing leaves about 20 / √rate a second of each frame's noise.
            noise_m_s = 20 * sitter.noise_m / np.sqrt(body.rate_hz)
            figures["peak_speed_m_s"] = peak_m_s, np.hypot(noise_m_s, _SPEED_SD_SHARE * peak_m_s)
        part, forward = body.around(start_s, rise.upright_s), sitter.forward(body.frame(rise.seat_off_s))
        trunk_m = part.middle("shoulder") - part.middle("hip")
        lean_deg = np.degrees(np.arctan2(trunk_m @ forward, trunk_m[:, 2]))
        frames = slice(part.frame(start_s), part.frame(rise.upright_s) + 1)
        if np.isfinite(lean_deg[frames]).mean() > 0.8:
            figures["trunk_lean_deg"] = part.steady(lean_deg, 3.0)[frames].max(), _LEAN_SD_DEG
    return Attempt(start_s, rise.upright_s, figures)


def _overall(sitter: Sitter, full: Sequence[Rise]) -> tuple[Figures, tuple[Note, ...]]:
    """No figure of the whole test is given over a gap that could hide a rise."""
    body, seen = sitter.body, np.isfinite(sitter.raw_m)
    figures = {"rises": (float(len(full)), 0.0)}
    if not full:
        return figures, ()
    start_s = _start_s(full[0])

    def hidden_s(end_s: float) -> float:
        return body.longest_gap_s(seen, start_s, end_s)

    if len(full) >= _TIMED_RISES and hidden_s(end_s := full[_TIMED_RISES - 1].upright_s) < _HIDES_A_RISE_S:
        figures["five_rises_s"] = sitter.span(start_s, end_s, onset=True)
    end_s = start_s + _COUNTED_S
    if body.time_s[-1] >= end_s - _REACTION_S and hidden_s(end_s) < _HIDES_A_RISE_S:
        figures["rises_in_30_s"] = sum((rise.seat_off_s + rise.upright_s) / 2 <= end_s for rise in full), 0.0
    if (gap_s := hidden_s(full[-1].upright_s)) >= _HIDES_A_RISE_S:
        del figures["rises"]
        return figures, (Note("rises_hidden", gap_s=round(gap_s, 2)),)
    return figures, ()


ANALYSIS = ChairRises()
