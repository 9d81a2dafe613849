"""What an angle is, and a trial's readings of its angles."""

import re
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any, TypeVar

import numpy as np

from rig.model.reasons import Reason, Reasons
from triangulate import Bools, Floats

SIDES = {"l": "left", "r": "right"}

Reading = tuple[Floats, Mapping[Reason, Bools]]
"""Degrees with no gate applied, so that they can be differentiated; and where to refuse them, by reason."""

_Value = TypeVar("_Value")


@dataclass(frozen=True, eq=False)
class Pose:
    """A body's points as a formula sees them: each (3, ...), for any number of frames at once."""

    points: Mapping[str, Floats]
    up: Floats
    """NaN where the vertical is unknown."""
    side: str
    """Of the angle that is being read: `left`, `right`, or empty."""
    memo: dict[object, Any] = field(default_factory=dict)

    def __getitem__(self, joint: str) -> Floats:
        """`pose["knee"]` is the knee on this side. A point that the skeleton lacks is NaN."""
        found = self.points.get(joint, self.points.get(f"{self.side}_{joint}"))
        return np.full(self.up.shape, np.nan) if found is None else found

    @property
    def outward(self) -> float:
        """What turns a rightward direction into one away from the body's middle."""
        return -1.0 if self.side == "left" else 1.0


def per_pose(compute: Callable[[Pose], _Value]) -> Callable[[Pose], _Value]:
    """Work out once what several formulas need."""

    @wraps(compute)
    def remembered(pose: Pose) -> _Value:
        if compute not in pose.memo:
            pose.memo[compute] = compute(pose)
        value: _Value = pose.memo[compute]
        return value

    return remembered


@dataclass(frozen=True)
class Hinge:
    """An angle as one side-on camera sees it: the turn from one segment to the next."""

    upper: str
    lower: str
    sense: float
    """1 if it bends anticlockwise in someone who faces right."""
    zero_deg: float = 0.0
    model: Callable[[Floats], tuple[Floats, Floats]] | None = None
    """From the mean of both sides' turns: what to add to each, NaN where it doesn't hold; and its SD."""


@dataclass(frozen=True)
class Angle:
    """Results keep the fields of `summary.Definition`. The rest serve only to measure it."""

    name: str
    positive: str
    definition: str
    sided: bool = True
    qualifier: str = ""
    """A few words to go with its name, where that alone would mislead."""
    caveat: str = ""
    total: str = ""
    """The clinic's name for its whole range, if each end is so biased that it serves only for screening."""
    heading: bool = False
    """It counts from its first reading, so it has no neutral, and no live value."""
    steady: bool = False
    """It hardly moves in quiet standing."""
    basis: str = "measured"
    """Or `modelled`, perhaps with its form. Readings on different bases show no change in the person."""
    zero: str = ""
    """Where 0° lies, if that is not where a goniometer has it."""

    formula: Callable[[Pose], Reading] | None = None
    """None for what these points can never show."""
    joints: tuple[str, ...] = ()
    """The points that it needs, as `Pose` takes them."""
    aliases: tuple[tuple[str, str], ...] = ()
    """A point's name here, and its label in the skeleton, where a lab's markers stand in."""
    optional_joints: tuple[str, ...] = ()
    """Those that it also uses, where the skeleton has them."""
    needs_vertical: bool = False
    without_vertical: "Angle | None" = None
    """What takes its place where the vertical is unknown."""
    axial: bool = False
    """A twist about a segment, which rests on the depth that a shallow arc of cameras hardly sees."""
    top_deg: float = 180.0
    """Its readings lie in (top - 360, top]."""
    possible_deg: tuple[float, float] = (-np.inf, np.inf)
    """No joint goes further, even as a detector sees it."""
    standing_deg: tuple[float, float] = (-np.inf, np.inf)
    """Beyond this, the person is not standing."""
    definition_sd_deg: float = 0.0
    """How far it lies from a marker lab's angle, even with true joint centres."""
    detector_sd_deg: float = 0.0
    """What a pose network adds by erring alike in every view."""
    model_sd_deg: Callable[[Pose], Floats | float] | None = None
    """The error of what the formula assumes, pose by pose. Like the two above, it only widens the band."""
    hinge: Hinge | None = None
    """None if one camera can't show it."""
    picture_sd_deg: Callable[[Floats], Floats] | float = 0.0
    """What reading it in a flat picture adds; perhaps by the reading."""

    @property
    def title(self) -> str:
        words = re.sub(r"\b(mcp|[pd]?ip)\b", lambda joint: joint[0].upper(), self.name.replace("_", " "))
        return words[:1].upper() + words[1:]

    @property
    def sides(self) -> dict[str, str]:
        """Each of its columns, and that column's side."""
        return {f"{self.name}_{s}": side for s, side in SIDES.items()} if self.sided else {self.name: ""}

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.sides)

    def points(self, side: str, among: Container[str]) -> list[str] | None:
        """The names of those that it needs on one side; None unless all are among these."""
        names = [joint if joint in among else f"{side}_{joint}" for joint in self.joints]
        names = [dict(self.aliases).get(name, name) for name in names]
        return names if all(name in among for name in names) else None


def by_column(angles: Iterable[Angle]) -> dict[str, Angle]:
    """In the order of `angles.csv`."""
    return {column: angle for angle in angles for column in angle.columns}


@dataclass(frozen=True, eq=False)
class Angles:
    """Every angle in every frame. Each array is (frame, column)."""

    definitions: tuple[Angle, ...]
    degrees: Floats
    """NaN where refused."""
    reasons: Reasons
    sd_deg: Floats
    """About the truth. NaN where refused, or where nothing shows the scatter."""
    random_sd_deg: Floats
    """The part of that which another recording of the same movement would not share. It is not stored."""
    cutoff_hz: float = 0.0
    """Of the smoothing that the points had from us; 0 for none."""

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(by_column(self.definitions))

    def during(self, frames: slice) -> "Angles":
        sds_deg = self.sd_deg[frames], self.random_sd_deg[frames]
        return Angles(self.definitions, self.degrees[frames], self.reasons[frames], *sds_deg, self.cutoff_hz)
