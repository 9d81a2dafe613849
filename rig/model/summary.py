"""`Result.summary`, which is also `summary.json`. `docs/reference/results.md` describes each key."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from typing import Annotated, Any, Literal, NotRequired, TypedDict, cast

from msgspec import Meta

from rig.model.angles import Angle
from rig.model.bias import AppliedBias
from rig.model.corrections import Correction
from rig.model.events import StoredEvent
from rig.model.gait import GaitFigures
from rig.model.kinetics import SignalFigures
from rig.model.mends import MendFigures
from rig.model.outcomes import Outcomes
from rig.problems import StoredProblem

FORMAT_VERSION = 2
TOO_UNSURE = "too unsure"
"""In place of the ends and the range of an angle that has readings."""

Degrees = Annotated[float, Meta(ge=-1e9, le=1e9)]
Basis = Literal["3d", "one_camera"]


class Definition(TypedDict):
    """What a reader must know of an `Angle`."""

    name: str
    positive: str
    definition: str
    sided: bool
    qualifier: str
    caveat: str
    total: str
    heading: bool
    steady: bool
    basis: str
    zero: str


class Extent(TypedDict):
    """The two ends of a range, and whether each is a true peak."""

    least_deg: Degrees | None
    greatest_deg: Degrees | None
    range_deg: Degrees | None
    least_seen: bool
    greatest_seen: bool
    least_text: str
    greatest_text: str
    range_text: str


class AngleFigures(Extent):
    least_sd_deg: Degrees | None
    greatest_sd_deg: Degrees | None
    median_sd_deg: Degrees | None
    least_random_sd_deg: Degrees | None
    greatest_random_sd_deg: Degrees | None
    median_random_sd_deg: Degrees | None
    measured_share: Annotated[float, Meta(ge=0, le=1)]
    refused_share: dict[str, Annotated[float, Meta(gt=0, le=1)]]


class Total(TypedDict):
    degrees: Degrees | None
    text: str
    peaks_seen: bool
    use: str


class Viewpoint(TypedDict):
    median_obliquity_deg: Degrees | None
    facing_right_share: float
    facing_left_share: float


class Neutral(TypedDict):
    trial: str
    inputs: dict[str, str]
    offsets_deg: dict[str, Degrees]


class CameraClock(TypedDict):
    source: str
    """What its offset rests on."""
    sd_s: float
    latency_s: float | None
    """None where the recordings share no clock, since a latency is then one with a late start."""
    readout_s: float
    readout_sd_s: float


class TimeZero(TypedDict):
    in_recordings_s: dict[str, float]
    """By camera, on the times of its own frames."""
    wall_clock: str | None
    """In ISO 8601, to a millisecond, where the recording tells."""


class CalibrationRecord(TypedDict, total=False):
    """What one of our own calibration files says of how it was made."""

    evidence: str
    """`board` or `people`."""
    solver: str
    verdict: str
    square_mm: float
    scale_from: str


class Equipment(TypedDict):
    rates_hz: list[float]
    """Of each camera that was used."""
    sizes_px: list[Annotated[list[int], Meta(min_length=2, max_length=2)]]
    """The width and height of each one's pictures. Empty if the keypoints don't tell."""
    calibration_hash: NotRequired[str]
    """Of all its cameras. The one among the `inputs` is only of those that recorded."""
    calibration: NotRequired[CalibrationRecord]


class Recipe(TypedDict):
    """The flags of a replay that its `settings` don't give back. Paths lead from the trial's folder."""

    labels: list[str]
    """The names of those that flags gave."""
    calibration: NotRequired[str]
    calibration_given: NotRequired[bool]
    """A flag named it. Otherwise it was the nearest."""
    model: NotRequired[str]
    skeleton: NotRequired[str]
    neutral: NotRequired[str]
    bias: NotRequired[str]
    """The file that a flag named, or `none`."""
    default_bias: NotRequired[str]
    """The file that `rig.toml` named, if it was used."""
    signals: NotRequired[list[str]]
    working_folder: NotRequired[str]
    """Only where the file of an exercise was used, which may lie there."""
    camera: NotRequired[str]
    unit: NotRequired[str]
    up: NotRequired[str]
    fps: NotRequired[float]
    start_s: NotRequired[float]
    end_s: NotRequired[float]
    person: NotRequired[int]


class Summary(TypedDict):
    format_version: int
    name: str
    labels: dict[str, str]
    frames: Annotated[int, Meta(gt=0)]
    duration_s: float
    method: Basis
    cameras: list[str]
    up: Annotated[list[float], Meta(min_length=3, max_length=3)] | None
    view: Viewpoint | None
    sd_basis: str
    checks_mm: dict[str, float]
    notes: list[str]
    """As a terminal words them."""
    findings: list[StoredProblem]
    """The same, for pages and programs."""
    neutral: Neutral | None
    definitions: list[Definition]
    angles: dict[str, AngleFigures]
    totals: dict[str, Total]
    caveats: list[str]
    settings: dict[str, Any]
    inputs: dict[str, str]
    versions: dict[str, str]
    recorded: NotRequired[str]
    """When, in ISO 8601, if the trial says."""
    skeleton: NotRequired[dict[str, Any]]
    """The user's own, as a skeleton file has it."""
    cutoff_hz: NotRequired[float]
    """Of the smoothing that was applied, whether given or chosen."""
    mends: NotRequired[MendFigures]
    bias: NotRequired[AppliedBias]
    """The lab's own correction, if one was applied."""
    raw_angles: NotRequired[dict[str, AngleFigures]]
    """The figures of each corrected column, as they were measured."""
    offsets_s: NotRequired[dict[str, float]]
    clocks: NotRequired[dict[str, CameraClock]]
    time_zero: NotRequired[TimeZero]
    equipment: NotRequired[Equipment]
    signals: NotRequired[SignalFigures]
    repetitions: NotRequired[dict[str, Any]]
    gait: NotRequired[GaitFigures]
    outcomes: NotRequired[Outcomes]
    first_frame: NotRequired[int]
    file_events: NotRequired[list[StoredEvent]]
    recipe: NotRequired[Recipe]
    void: NotRequired[bool]
    corrections: NotRequired[list[Correction]]
    """To the events of everyone in the recording, as they were on record."""


def definition_of(angle: Angle) -> Definition:
    return cast(Definition, {key: getattr(angle, key) for key in Definition.__annotations__})


@cache
def this_version() -> str:
    return version("surround-rig")


def version_doubt(versions: Mapping[str, str]) -> str:
    """What to say of results that another release measured; nothing if this one did."""
    measured_by = versions.get("surround-rig", this_version())
    if measured_by == this_version():
        return ""
    return f"It was measured by surround-rig {measured_by}, so it is out of date until it is processed again."


def angles_of(summary: Summary) -> tuple[Angle, ...]:
    """The angles that a result holds, which need not be today's."""
    return tuple(Angle(**definition) for definition in summary["definitions"])


def pose_models_differ(a: Mapping[str, object], b: Mapping[str, object]) -> bool:
    """Each model has its own bias, which cancels only against itself."""
    return "pose_model" in a and "pose_model" in b and a["pose_model"] != b["pose_model"]
