"""A visit's sheet, which is also `visit.json`. `docs/how-to/visits.md` describes each key."""

from typing import Literal, NotRequired, TypedDict

from rig.model.bias import AppliedBias
from rig.model.gait import GaitSummary
from rig.model.outcomes import PooledOutcomes
from rig.model.summary import Basis, Definition, Degrees, Neutral
from rig.problems import Problem, StoredProblem

FORMAT_VERSION = 2

Typed = Literal["examiner", "comment"]
TYPED: tuple[Typed, ...] = ("examiner", "comment")
"""What people type about a trial, as its labels, or about a visit. It is only shown."""


class Difference(TypedDict):
    """Now less before."""

    degrees: Degrees
    noise_deg: Degrees
    """A smaller change may be the measurement's alone."""


class Cell(TypedDict):
    """One side of a row. A side that was not tested has only its status."""

    status: Literal["measured", "not measured", "not tested"]
    trial: NotRequired[str]
    method: NotRequired[Basis]
    pose_model: NotRequired[str]
    """Empty for another tool's keypoints or points. Version 1 did not say."""
    bias: NotRequired[AppliedBias]
    """The lab's own correction, if its trial has had one."""
    definition: NotRequired[Definition]
    zeroed: NotRequired[bool]
    """A standing trial's angle was taken off."""
    tested_ends: NotRequired[list[str]]
    """`least`, `greatest` or both. Any other end is only where the movement began."""
    least_deg: NotRequired[Degrees | None]
    greatest_deg: NotRequired[Degrees | None]
    range_deg: NotRequired[Degrees | None]
    least_seen: NotRequired[bool]
    greatest_seen: NotRequired[bool]
    least_text: NotRequired[str]
    greatest_text: NotRequired[str]
    range_text: NotRequired[str]
    random_sd_deg: NotRequired[dict[str, Degrees]]
    """Of each end: the part of its error that differs from one visit to the next."""
    median_sd_deg: NotRequired[Degrees | None]
    measured_share: NotRequired[float]
    refused_share: NotRequired[dict[str, float]]
    previous: NotRequired["Cell"]
    change_deg: NotRequired[Degrees | None]
    """Of the range."""
    changes: NotRequired[dict[str, Difference]]
    """Of `least`, `greatest` and `range`, for those that can be compared."""


class Asymmetry(TypedDict):
    left_minus_right_deg: Degrees
    share: float
    flagged: bool


class Row(TypedDict):
    movement: str
    effort: str
    angle: str
    screening_only: bool
    sides: dict[str, Cell]
    """`left` and `right`, or `both` for an angle with no sides."""
    asymmetry: Asymmetry | None


class VisitTrial(TypedDict):
    name: str
    movement: str
    side: str
    effort: str
    date: str
    recorded: str | None
    method: Basis
    neutral: Neutral | None
    bias: NotRequired[AppliedBias]
    inputs: dict[str, str]
    notes: list[str]
    findings: NotRequired[list[StoredProblem]]
    """The codes and fields of its results' notes, since 0.3.0."""
    report: str | None
    """From the sheet's folder."""
    examiner: NotRequired[str]
    comment: NotRequired[str]


class Visit(TypedDict):
    format_version: int
    subject: str
    dates: list[str]
    examiner: NotRequired[str]
    comment: NotRequired[str]
    previous: str | None
    previous_dates: list[str]
    rows: list[Row]
    trials: list[VisitTrial]
    left_out: dict[str, str]
    """Each trial that is not on the sheet, and why."""
    notes: list[str]
    findings: NotRequired[list[StoredProblem]]
    """The codes and fields of those of its notes that have them."""
    made_from: NotRequired[dict[str, list[str]]]
    """By a digest that stands for each trial, the digests of what was then known of it."""
    out_of_date: NotRequired[list[str]]
    """The keys of `made_from` whose trials have changed since."""
    gait: NotRequired[GaitSummary]
    """Of its ordinary walks, pooled."""
    other_gaits: NotRequired[dict[str, GaitSummary]]
    """By kind, such as `run` or `fast-walk`."""
    outcomes: NotRequired[list[PooledOutcomes]]


def add_note(visit: Visit, note: Problem) -> None:
    visit["notes"].append(note.text)
    visit.setdefault("findings", []).append(note.stored())
