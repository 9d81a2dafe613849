"""The attempts in a trial, such as its jumps, as `summary.json` and `visit.json` hold them."""

from typing import Literal, NotRequired, TypedDict

from rig.model.events import EventSide, StoredEvent


class Quantity(TypedDict):
    """What a reader must know of a figure. Results carry this, so they outlive changes to their analysis."""

    title: str
    unit: str
    """To show it in. Its name ends in the unit that it is stored in."""
    scale: float
    """From the stored unit to the shown one."""
    decimals: int
    pooled: Literal["mean", "greatest", "least"]
    """How several attempts become one figure."""
    definition: str


class Estimate(TypedDict):
    value: float
    sd: float


class StoredAttempt(TypedDict):
    start_s: float
    end_s: float
    figures: dict[str, Estimate]
    """Without those that could not be measured."""
    left_out: str
    """The code of the reason why it doesn't count; empty if it does."""


class Outcomes(TypedDict):
    analysis: str
    title: str
    attempt: str
    """What one is called: `jump`."""
    quantities: dict[str, Quantity]
    """Those of an attempt, then those of the whole trial."""
    reasons: dict[str, str]
    """Each code of `left_out` that occurs, as a sentence."""
    events: list[StoredEvent]
    attempts: list[StoredAttempt]
    overall: dict[str, Estimate]
    """The figures of the whole trial, such as the time for five rises."""


class Pooled(Estimate):
    """One figure, over the attempts that count."""

    n: int
    before: NotRequired[float]
    change: NotRequired[float]
    """Now less before. Absent if the two were measured in different ways."""
    noise: NotRequired[float]
    """A smaller change may be chance: the 95% limit of the difference."""


class PooledOutcomes(TypedDict):
    """A visit's trials of one kind and side."""

    analysis: str
    kind: str
    side: EventSide
    basis: str
    """How they were measured. Two visits are subtracted only where this is the same."""
    trials: list[str]
    quantities: dict[str, Quantity]
    figures: dict[str, Pooled]
