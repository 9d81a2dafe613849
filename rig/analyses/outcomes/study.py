"""A trial's attempts as a study takes them, and the sentences that define their figures."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from math import isclose

from rig.analyses.breakdown import Breakdown, Cycle, Scalar, kept_text, unit_in
from rig.model.angles import SIDES
from rig.model.outcomes import Estimate, Outcomes, StoredAttempt

_SAME_INSTANT_S = 2e-4
"""Events and attempts are stored to a tenth of a millisecond."""
_OF_A_COLUMN = re.compile(r"(?P<angle>.+)_(?P<side>[lr])(?P<moment>_.+_deg)")
"""The name of one side's angle at some moment, such as `knee_flexion_l_peak_deg`."""


def stored_attempts(outcomes: Outcomes) -> Breakdown:
    of_attempts = {name for attempt in outcomes["attempts"] for name in attempt["figures"]}
    names = [name for name in outcomes["quantities"] if name in of_attempts]
    cycles = [
        Cycle(
            attempt["start_s"],
            attempt["end_s"],
            _span(attempt, outcomes),
            [_scalar(name, attempt["figures"], outcomes) for name in names],
            left_out=attempt["left_out"],
        )
        for attempt in outcomes["attempts"]
    ]
    return Breakdown(cycles, [_scalar(name, outcomes["overall"], outcomes) for name in outcomes["overall"]])


def titles(outcomes: Outcomes) -> dict[str, str]:
    """By the figures' names in a study."""
    return {
        variable: quantity["title"].removesuffix(f", {side}")
        for name, quantity in outcomes["quantities"].items()
        for variable, side, _ in [_without_side(name)]
    }


def methods_text(trials: Sequence[Outcomes], described: str) -> str:
    """The counts of attempts, after the analysis's own words or else its figures' definitions."""
    attempts = [attempt for trial in trials for attempt in trial["attempts"]]
    left_out = Counter(attempt["left_out"] for attempt in attempts if attempt["left_out"])
    given = {name for attempt in attempts for name in attempt["figures"]}
    given |= {name for trial in trials for name in trial["overall"]}
    definitions = dict.fromkeys(
        f"{quantity['title']}: {quantity['definition'][0].lower()}{quantity['definition'][1:]}"
        for trial in trials
        for name, quantity in trial["quantities"].items()
        if name in given and quantity["definition"]
    )
    counts = kept_text(trials[0]["attempt"], len(attempts) - left_out.total(), left_out)
    sentences = [described] if described else list(definitions)
    sources = Counter(event["source"] for trial in trials for event in trial["events"])
    if sources["file"]:
        sentences.append(
            f"Of the {sources.total()} events, {sources['file']} took their times from force plates."
        )
    return " ".join([*sentences, counts])


def _scalar(name: str, figures: Mapping[str, Estimate], outcomes: Outcomes) -> Scalar:
    quantity, estimate = outcomes["quantities"][name], figures.get(name)
    unit = quantity["unit"] if quantity["scale"] == 1 else unit_in(name)
    unit = unit.replace("degrees", "deg").replace("°", "deg").replace("²", "^2")
    value, sd = (estimate["value"], estimate["sd"]) if estimate else (None, None)
    variable, side, angle = _without_side(name)
    return Scalar(variable, unit, value, sd, side=side, reading_of=angle)


def _without_side(name: str) -> tuple[str, str, str]:
    """A figure's name in a study, where the side is a column; then any side, and the angle that it reads."""
    if found := _OF_A_COLUMN.fullmatch(name):
        return found["angle"] + found["moment"], SIDES[found["side"]], found["angle"]
    return name, "", ""


def _span(attempt: StoredAttempt, outcomes: Outcomes) -> str:
    """By the events at its ends. A rise whose lean was not seen begins later than the others."""

    def event_at(time_s: float, otherwise: str) -> str:
        near = (e for e in outcomes["events"] if isclose(e["time_s"], time_s, abs_tol=_SAME_INSTANT_S))
        return next((event["kind"].replace("_", " ") for event in near), otherwise)

    return f"{event_at(attempt['start_s'], 'start')} to {event_at(attempt['end_s'], 'end')}"
