"""A lab's own correction: as `bias.toml` holds it, and as a result records that it was applied."""

import hashlib
import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypedDict

import msgspec
from msgspec import Meta, Struct

VERSION = 1
FEWEST_PEOPLE = 6
"""With fewer, the spread between people is too poorly known for a band to narrow."""
MOST_BIAS_DEG = 30.0
"""A greater difference is one of convention, such as an ankle that reads 90° in standing."""
NONE = "none"
"""In place of a file: no correction, whatever `rig.toml` says."""
INPUT = "bias"
"""The name of the file's hash among a result's inputs."""
COLUMN = "lab_correction"
"""The column in which a table names the correction that its row has had."""
MARK = "corrected_by_"
"""With the correction's name, the last column of a table that must stay all numbers, such as `angles.csv`."""

_Degrees = Annotated[float, Meta(ge=-1e9, le=1e9)]
Span = tuple[_Degrees, _Degrees]
"""The lowest and the highest."""
_Error = Annotated[float, Meta(ge=0, le=180)]


class MeasuringMethod(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What a bias belongs to. A correction is refused for results that differ in any of these."""

    source: Literal["videos", "keypoints", "points", "markers"]
    cameras: Literal["3d", "one_camera"]
    zeroed: bool
    """Whether zero was taken from a standing trial."""
    model: str = ""
    weights: str = ""
    """The hash of the model's files."""
    points: tuple[str, ...] = ()
    """In alphabetical order. They are all that is known of another tool's pose model."""
    skeleton: str = ""
    """The hash of a user's own skeleton, which may define angles of its own."""


class AngleBias(Struct, frozen=True, forbid_unknown_fields=True):
    """Of one column, in degrees."""

    basis: str
    """That of the angle's definition. A modelled hip has another bias than a measured one."""
    bias_deg: Annotated[float, Meta(ge=-MOST_BIAS_DEG, le=MOST_BIAS_DEG)]
    """Ours minus the reference. It is taken off each reading."""
    people: Annotated[int, Meta(ge=FEWEST_PEOPLE)]
    rmse_before_deg: _Error
    rmse_left_out_deg: _Error
    """After the correction, on people whom it was not learnt from."""


class Ends(Struct, frozen=True, forbid_unknown_fields=True):
    """How far an angle went in some trials."""

    least_deg: Span
    greatest_deg: Span


class Conditions(Struct, frozen=True, forbid_unknown_fields=True):
    """How the study's trials of one movement went, and the error that remained in them."""

    movement: str
    """For the reader alone. A trial is matched by how it went, and not by its label."""
    people: Annotated[int, Meta(ge=FEWEST_PEOPLE)]
    cameras: tuple[int, int]
    """How many were used; 0 for a file of points."""
    camera_spread_deg: Span
    """The widest angle between two cameras, as seen from the person."""
    sd_deg: dict[str, Annotated[float, Meta(gt=0, le=180)]]
    """By column: the error to expect in a new person after the correction, less the random part."""
    ends: dict[str, Ends]
    """By angle, of both sides together."""


class Bias(Struct, frozen=True, forbid_unknown_fields=True):
    version: Annotated[int, Meta(ge=1)]
    people: Annotated[int, Meta(ge=FEWEST_PEOPLE)]
    trials: Annotated[int, Meta(ge=FEWEST_PEOPLE)]
    method: MeasuringMethod
    angles: Annotated[dict[str, AngleBias], Meta(min_length=1)]
    """By column."""
    conditions: tuple[Conditions, ...] = ()

    @property
    def digest(self) -> str:
        """Of its content. Comments, line endings and the names of the file and its movements don't count."""
        content = msgspec.to_builtins(self)
        for studied in content["conditions"]:
            del studied["movement"]
        return "sha256:" + hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()

    @property
    def name(self) -> str:
        """What tables call it. With its prefix, no spreadsheet takes it for a number."""
        return "lab-" + self.digest.removeprefix("sha256:")[:8]


class CorrectedAngle(TypedDict):
    bias_deg: float
    """It was taken off each reading."""
    sd_deg: float | None
    """The systematic error that the lab measured, if this trial's band rests on it; None if it is wider."""


class AppliedBias(TypedDict):
    """The summary's `bias`."""

    name: str
    people: int
    trials: int
    """Of the study that it was learnt from."""
    angles: dict[str, CorrectedAngle]
    """By column. The others are as measured."""


def bias_name(summary: Mapping[str, Any]) -> str:
    """Of the correction that a result, a gait summary or a sheet's cell has had; empty for none.

    Figures are compared or pooled only where their names are the same.
    """
    return summary["bias"]["name"] if "bias" in summary else ""


def bias_taken_deg(summary: Mapping[str, Any], column: str) -> float:
    """What was taken off a column's readings. Adding it gives the raw angle."""
    corrected = summary["bias"]["angles"] if "bias" in summary else {}
    return float(corrected[column]["bias_deg"]) if column in corrected else 0.0


def bias_mark(summary: Mapping[str, Any], cell: float | None) -> dict[str, float | None]:
    """As `bias_column`, for a table of numbers. The name is in the heading, and every row holds `cell`."""
    return {MARK + name: cell} if (name := bias_name(summary)) else {}


def bias_column(summary: Mapping[str, Any]) -> dict[str, str]:
    """The column to add to a table of its figures; none if it has had no correction."""
    return {COLUMN: name} if (name := bias_name(summary)) else {}
