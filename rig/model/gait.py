"""One trial's gait; and the figures of several, as `gait.json` holds them. See `docs/how-to/gait.md`."""

from dataclasses import dataclass, field
from typing import Annotated, Literal, NotRequired, TypedDict

from msgspec import Meta

from rig.model.angles import Angles
from rig.model.bias import AppliedBias
from rig.model.events import Events, Side, StoredEvent
from rig.model.kinetics import SignalFigures
from rig.model.notes import Note
from rig.problems import StoredProblem
from triangulate import Floats

GAIT_VERSION = 2
"""Version 1 had only walks."""

GaitMode = Literal["walk", "run"]

PARAMETERS = {
    "speed_m_s": "Speed",
    "cadence_per_min": "Cadence",
    "stride_time_s": "Stride time",
    "step_time_s": "Step time",
    "stride_length_m": "Stride length",
    "step_length_m": "Step length",
    "step_width_m": "Step width",
    "stance_share": "Stance",
    "double_support_share": "Double support",
    "foot_progression_deg": "Foot progression",
    "contact_s": "Contact time",
    "flight_s": "Flight time",
    "duty_factor": "Duty factor",
    "foot_strike_deg": "Foot's angle at the strike",
    "knee_at_strike_deg": "Knee's flexion at the strike",
    "overstride_m": "Overstride",
    "vertical_oscillation_m": "Vertical oscillation",
}
_NAMES = tuple(PARAMETERS)
_OF_WALKS, _OF_RUNS = _NAMES.index("stance_share"), _NAMES.index("contact_s")
PARAMETERS_OF: dict[GaitMode, tuple[str, ...]] = {
    "walk": _NAMES[:_OF_RUNS],
    "run": (*_NAMES[:_OF_WALKS], *_NAMES[_OF_RUNS:]),
}

LEFT_OUT = {
    "legs_swapped": "The left and right legs had each other's labels.",
    "gap": "A hip, or the front or back of a foot, was not seen.",
    "turn": "The person was turning.",
    "not_side_on": "The person was not side-on to the one camera.",
    "not_forward": "The person was going backwards or sideways.",
    "stairs": "The person was climbing, or going down.",
    "start_or_stop": "The person was starting, stopping or standing.",
    "running": "Both feet were off the ground.",
    "walking": "The person was walking, with a foot always on the ground.",
    "event_order": "A strike or an off is missing, doubled or out of order.",
}
"""Why a stride counts towards no mean. It is given the first that holds."""


PASSED_OVER = {
    "hidden": "a hidden folder, as an interrupted run leaves",
    "replaced": "the folder that this run replaces",
    "own": "this person's own walk",
    "other_method": "measured in another way, in 3D or with one camera",
    "other_bias": "not with the same correction of the lab's bias",
    "other_gait": "a run where this is a walk, or a walk where this is a run",
    "no_stride": "no steady stride on level ground",
    "copy": "a walk that is counted already",
    "unmeasured": "a file that has no gait results, unlike the others",
}
"""Why something under `--reference` is no control."""


@dataclass(frozen=True, eq=False)
class Stride:
    """From one strike to the same foot's next. Its step is the one that ends it."""

    side: Side
    start_s: float
    end_s: float
    direction: Floats
    """Of travel, from the first footprint to the second: a level unit vector, with z up."""
    parameters: dict[str, float] = field(default_factory=dict)
    """Each of its trial's `PARAMETERS_OF`; NaN for what the points can't show."""
    left_out: str | None = None
    errors: dict[str, tuple[float, float]] = field(default_factory=dict)
    """For a run's parameters: the SD that all its strides share, and the SD that is this stride's own."""


class Footprint(TypedDict):
    """Where a foot stood, from above."""

    side: Side
    time_s: float
    heel_m: tuple[float, float]
    toe_m: tuple[float, float] | None


@dataclass(frozen=True, eq=False)
class Gait:
    events: Events
    strides: tuple[Stride, ...]
    cycles: tuple[Angles, ...]
    """Of each stride, with 0 to 100% for frames. Pelvis rotation counts from the direction of travel."""
    footprints: tuple[Footprint, ...]
    leg_m: float | None
    """From hip to ankle. None for one camera."""
    belt_m_s: float | None
    """None off a treadmill, and for one camera."""
    notes: tuple[Note, ...] = ()
    mode: GaitMode = "walk"
    """Which strides count. Those of the other kind are left out."""


class Spread(TypedDict):
    mean: float | None
    sd: float | None
    n: int


class GaitParameter(TypedDict):
    left: Spread
    right: Spread
    both: Spread
    left_minus_right: float | None
    symmetry_percent: float | None
    error_sd: NotRequired[float]
    """For a run: the measurement's error in the mean of both sides. It is not the spread of the strides."""


Curve = Annotated[list[float | None], Meta(min_length=101, max_length=101)]


class MeanCycle(TypedDict):
    mean_deg: Curve
    sd_deg: Curve
    refused_share: dict[str, float]


class GaitAngle(TypedDict):
    positive: str
    qualifier: str
    caveat: str
    basis: str
    """How it was measured. Curves are pooled and compared only where this is the same."""
    left: MeanCycle
    right: MeanCycle


class KineticCycle(TypedDict):
    mean: Curve
    sd: Curve
    strides: int


class KineticCurve(TypedDict):
    """A moment, a power or a muscle's activity over the stride."""

    unit: str
    left: KineticCycle
    right: KineticCycle


class StrideSpan(TypedDict):
    side: Side
    start_s: float
    end_s: float
    left_out: str | None
    step_length_m: NotRequired[float | None]
    step_time_s: NotRequired[float | None]


class StepTrend(TypedDict):
    """How the length of a trial's steps changes from each to the next."""

    steps: int
    slope_m: float
    slope_sd_m: float
    first_m: float
    last_m: float
    """The two ends of the fitted line."""
    shrinking: bool


class GaitTrial(TypedDict):
    name: str
    inputs: dict[str, str]
    person: NotRequired[str]
    """Which of the recording's people, if one was chosen."""
    belt_m_s: float | None
    events: list[StoredEvent]
    strides: list[StrideSpan]
    footprints: list[Footprint]
    step_trend: NotRequired[StepTrend | None]
    signals: NotRequired[SignalFigures]


class GaitFigures(TypedDict):
    """What a trial's summary keeps."""

    mode: NotRequired[GaitMode]
    """Absent in version 1, which had only walks."""
    strides: dict[Side, int]
    """Those that were kept."""
    left_out: dict[str, int]
    parameters: dict[str, GaitParameter]


class Controls(TypedDict):
    people: int
    parameters: dict[str, Spread]
    angles: dict[str, MeanCycle]
    passed_over: NotRequired[dict[str, str]]
    """From each name within the controls' folder to a key of `PASSED_OVER`."""


class ProfileScore(TypedDict):
    score_deg: float
    angles_deg: dict[str, float]


class EarlierGait(TypedDict):
    dates: list[str]
    parameters: dict[str, GaitParameter]
    angles: dict[str, GaitAngle]


class GaitSummary(GaitFigures):
    format_version: int
    subject: str
    dates: list[str]
    method: Literal["3d", "one_camera"]
    pose_model: NotRequired[str]
    """Empty where we ran none."""
    bias: NotRequired[AppliedBias]
    """The lab's own correction, as its first walk had it. All have had the same file."""
    angles: dict[str, GaitAngle]
    trials: list[GaitTrial]
    notes: list[str]
    """In a page's words."""
    findings: NotRequired[list[StoredProblem]]
    """The codes and fields of those that have them, since 0.3.0."""
    kinetics: NotRequired[dict[str, KineticCurve]]
    """By the name of each moment and power, and as `emg NAME`. Absent without plates or EMG."""
    reference: NotRequired[Controls]
    profile_score: NotRequired[dict[Side, ProfileScore]]
    previous: NotRequired[EarlierGait]
    events_hash: NotRequired[str]
    """Of `events.csv` as we wrote it. Any other `events.csv` is the user's."""
    edited_hash: NotRequired[str]
    """Of the user's `events.csv`, if these figures are from one."""


def mode_of(figures: GaitFigures) -> GaitMode:
    return figures.get("mode", "walk")
