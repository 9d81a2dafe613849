"""What an analysis hands to a study: its cycles and figures, and its sentences for a methods section."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from rig.display import counted
from triangulate import Floats

OwnTables = Callable[[str], pd.DataFrame]
"""Reads a table of the analysis's own folder among a trial's results, by its file name."""

END_NOT_SEEN = "end_not_seen"
"""Why the end of a range doesn't count: it is only a bound."""

_UNITS = {
    "_m_s": "m/s",
    "_per_min": "1/min",
    "_share": "share",
    "_factor": "share",
    "_deg": "deg",
    "_s": "s",
    "_m": "m",
}
"""By the end of a figure's name. The first that fits counts."""


@dataclass(frozen=True)
class Scalar:
    """One figure of a cycle, or of a whole trial."""

    variable: str
    unit: str
    value: float | None
    """None or NaN if it could not be measured."""
    sd: float | None = None
    """Of the measurement, where that is known."""
    measure: str = "figure"
    """Or `least`, `greatest` or `range`, of the angle that `variable` names."""
    side: str = ""
    """Empty for the side of its cycle."""
    left_out: str = ""
    reading_of: str = ""
    """The angle that a `figure` is a reading of, if it is one. A lab's correction of that angle is in it."""


@dataclass(frozen=True, eq=False)
class Cycle:
    """A stride, a repetition or an attempt."""

    start_s: float
    end_s: float
    span: str
    """From what to what it runs. Only cycles of one span are averaged."""
    figures: Sequence[Scalar] = ()
    side: str = ""
    """Empty if it is of both."""
    left_out: str = ""
    """The code of the reason why it doesn't count."""
    angles_deg: Mapping[str, Floats] = field(default_factory=dict)
    """From 0 to 100%, the angles that only this analysis has, or that it counts from another zero."""


@dataclass(frozen=True)
class Breakdown:
    cycles: Sequence[Cycle] = ()
    overall: Sequence[Scalar] = ()
    """The figures of the whole trial."""


def unit_in(name: str) -> str:
    """The unit that a figure's name ends in."""
    return next((unit for ending, unit in _UNITS.items() if name.endswith(ending)), "")


def kept_text(noun: str, kept: int, left_out: Mapping[str, int]) -> str:
    """A sentence on how many cycles count, and why the others don't. `left_out` counts them by code."""
    total = kept + sum(left_out.values())
    reasons = ", ".join(f"{code.replace('_', ' ')}: {count}" for code, count in sorted(left_out.items()))
    said = f"Of {counted(total, noun)}, {kept} {'was' if kept == 1 else 'were'} kept"
    return f"{said} (left out for {reasons})." if reasons else f"{said}."
