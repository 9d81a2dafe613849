"""Quiet standing: each spell in which the person stands and takes no step, and its sway."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np

from rig.analyses.analysis import Movement, Task
from rig.analyses.balance.sway import sway_figures, sway_m
from rig.analyses.level_body import LevelBody, level_body
from rig.analyses.outcomes.attempts import Attempt, Measured, NotShownError, OutcomeAnalysis, quantity
from rig.analyses.outcomes.page import Trace
from rig.model.events import Event, Events
from rig.model.notes import Note
from rig.model.outcomes import Quantity
from rig.model.result import Result
from rig.signal.sampling import running_median, runs
from triangulate import Bools, Floats

_SHORTEST_S = 5.0
_CUTOFF_HZ = 1.5
_STEP_LEGS = 0.08
"""An ankle that moves this far within `_STEP_S` has taken a step."""
_STEP_S = 1.0
_RAISED_LEGS = 0.1
"""An ankle that is this far above the other is held up, and may move freely."""
_LOWEST_STANDING_LEGS = 0.87
_DIP_LEGS = 0.04
"""Hips that go up or down by this much within `_STEP_S` are not standing quietly."""
_LEAST_SEEN_SHARE = 0.9

_QUANTITIES = {
    "forward_mm": quantity(
        "Sway forwards and back", "mm", 1, "The RMS of the modelled centre of mass, less the rig's noise."
    ),
    "sideways_mm": quantity("Sway sideways", "mm", 1, ""),
    "speed_mm_s": quantity("Mean speed", "mm/s", 1, "A force plate's centre of pressure moves faster."),
    "area_mm2": quantity("Area", "mm²", 0, "Of the ellipse that holds 95% of the sway."),
    "forward_deg": quantity("Sway forwards and back, about the ankles", "°", 2, ""),
    "stand_s": quantity(
        "Time without a step", "s", 1, "Sway grows with it, so compare stands of one length."
    ),
    "noise_mm": quantity(
        "The rig's own noise", "mm", 1, "A figure is given only if it is twice what noise alone would give."
    ),
}


class Balance(OutcomeAnalysis):
    name, title, attempt = "balance", "Quiet standing", "stand"
    described = (
        "Sway in quiet standing was taken of the modelled centre of mass below 1 Hz, as its RMS, mean speed"
        " and 95% ellipse (Prieto et al. 1996), less the measured noise. A figure under twice that noise "
        "was refused."
    )
    movements = (Movement("balance", also=("quiet-standing", "quiet-stance", "sway", "romberg")),)
    event_kinds = ("stand_start", "stand_end")
    note_codes = ("sway_under_noise",)
    reasons: Mapping[str, str] = {
        "under_noise": "The sway was too small for these cameras to tell from their own noise.",
        "unseen": "Too much of the body was out of sight.",
        "too_short": f"It lasted less than {_SHORTEST_S:.0f} s.",
    }

    def quantities(self, task: Task) -> Mapping[str, Quantity]:
        return _QUANTITIES

    def find_events(self, result: Result, task: Task) -> Events:
        stands = list(_stands(level_body(result)))
        if not stands:
            raise NotShownError("no_stand", least_s=_SHORTEST_S)
        return tuple(
            Event(time_s, "both", kind)
            for ends_s in stands
            for kind, time_s in zip(self.event_kinds, ends_s, strict=True)
        )

    def measure(self, result: Result, task: Task, events: Events) -> Measured:
        body = level_body(result)
        stands = [(a.time_s, b.time_s) for a, b in pairwise(events) if (a.kind, b.kind) == self.event_kinds]
        attempts, sway_mm = [], np.full((len(body.time_s), 2), np.nan)
        for start_s, end_s in stands:
            frames = slice(body.frame(start_s), body.frame(end_s) + 1)
            attempts.append(attempt := _attempt(body, start_s, end_s, frames))
            if not attempt.left_out and body.in_3d:
                sway_mm[frames] = 1000 * sway_m(body, frames)[0]
        forward_mm, left_mm = (body.on_frames_of(result, series) for series in sway_mm.T)
        curves = [
            Trace("The centre of mass from above, with forwards up", "mm", forward_mm, across=-left_mm),
            Trace("Forwards", "mm", forward_mm),
            Trace("To the right", "mm", -left_mm),
        ]
        return Measured(
            attempts, curves=curves if np.isfinite(sway_mm).any() else (), notes=_refused(attempts)
        )


def _refused(attempts: list[Attempt]) -> tuple[Note, ...]:
    """A stand may count by one figure, and lack others."""
    names = {
        name
        for attempt in attempts
        for name, (value, _) in attempt.figures.items()
        if np.isnan(value) and not attempt.left_out
    }
    titles = [quantity["title"].lower() for name, quantity in _QUANTITIES.items() if name in names]
    return (Note("sway_under_noise", figures=titles),) if titles else ()


def _stands(body: LevelBody) -> Iterator[tuple[float, float]]:
    """From the start to the end of each spell that is long enough, and clear of any step."""
    half = max(round(_STEP_S * body.rate_hz / 2), 1)

    def moves(series: Floats, limit_legs: float) -> Bools:
        steady = body.steady(running_median(series, half), _CUTOFF_HZ)
        padded = np.pad(steady, ((half, half), (0, 0)), mode="edge")
        return np.asarray(
            np.linalg.norm(padded[2 * half :] - padded[: -2 * half], axis=1) > limit_legs * body.leg_m
        )

    ankles_m, lower_m = body.both("ankle"), body.lower("ankle")
    hips_m = body.middle("hip")[:, 2] - lower_m
    quiet = body.steady(hips_m, _CUTOFF_HZ) > _LOWEST_STANDING_LEGS * body.leg_m
    quiet &= ~moves(hips_m[:, None], _DIP_LEGS)
    for ankle_m in ankles_m:
        raised = body.steady(ankle_m[:, 2] - lower_m, _CUTOFF_HZ) > _RAISED_LEGS * body.leg_m
        quiet &= raised | ~moves(ankle_m, _STEP_LEGS)
    for start, stop in runs(quiet):
        if (stop - start + 1) / body.rate_hz >= _SHORTEST_S:
            yield float(body.time_s[start]), float(body.time_s[stop - 1])


def _attempt(body: LevelBody, start_s: float, end_s: float, frames: slice) -> Attempt:
    figures = {"stand_s": (end_s - start_s, 1 / body.rate_hz)}
    if end_s - start_s < _SHORTEST_S - 3 / body.rate_hz:
        return Attempt(start_s, end_s, figures, "too_short")
    if np.isfinite(body.centre_m[0][frames, 0]).mean() < _LEAST_SEEN_SHARE:
        return Attempt(start_s, end_s, figures, "unseen")
    sway = sway_figures(body, frames)
    clear = any(np.isfinite(value) for name, (value, _) in sway.items() if name != "noise_mm")
    return Attempt(start_s, end_s, {**figures, **sway}, "" if clear else "under_noise")


ANALYSIS = Balance()
