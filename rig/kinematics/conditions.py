"""How a trial was measured and how it went: all that decides whether a lab's correction holds for it.

A bias changes with the posture and with the cameras' directions. Both are read from the trial itself, and
not from its label, so that a label still changes no number.
"""

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rig.model.bias import Conditions, Ends, MeasuringMethod, Span
from rig.model.motion import Points
from rig.model.result import Result
from rig.signal.sampling import known_median

_END_MARGIN_DEG = 20.0
"""How far an end may lie beyond those of the study. A walk's knee is 30° from a run's and from a squat's."""
_SPREAD_MARGIN_DEG = 20.0
"""How far the cameras' spread may. A person who stands a step aside changes it by about half of this."""


@dataclass(frozen=True)
class TrialConditions:
    cameras: int
    camera_spread_deg: float
    ends_deg: Mapping[str, Span]
    """By angle: the least and the greatest of its sides together."""
    posture: frozenset[str]
    """The angles of the hips, knees and shoulders, which tell one movement from another."""


def method_of(result: Result) -> MeasuringMethod:
    summary, source = result.summary, result.source
    origin: Literal["videos", "keypoints", "points", "markers"] = "keypoints"
    if "from" in summary["settings"]:
        origin = summary["settings"]["from"]
    elif isinstance(source, Points) and not summary["cameras"]:
        origin = "markers" if source.skeleton.from_markers else "points"
    own = json.dumps(summary["skeleton"], sort_keys=True).encode() if "skeleton" in summary else None
    return MeasuringMethod(
        origin,
        summary["method"],
        zeroed=summary["neutral"] is not None,
        model=summary["settings"].get("model") or "",
        weights=summary["inputs"].get("weights", ""),
        # One lab's marker files differ in their spare markers, and a model's points follow from the model.
        points=tuple(sorted(source.skeleton.joints)) if origin in ("keypoints", "points") else (),
        skeleton="sha256:" + hashlib.sha256(own).hexdigest() if own else "",
    )


def conditions_of(raw: Result) -> TrialConditions:
    ends_deg, angles = {}, raw.readings.definitions
    for angle in angles:
        sides = [raw.summary["angles"][column] for column in angle.columns]
        ends = [end for side in sides for end in (side["least_deg"], side["greatest_deg"]) if end is not None]
        if ends:
            ends_deg[angle.name] = min(ends), max(ends)
    posture = frozenset(angle.name for angle in angles if angle.steady)
    return TrialConditions(len(raw.summary["cameras"]), _camera_spread_deg(raw), ends_deg, posture)


def conditions_over(
    movement: str,
    people: int,
    trials: Sequence[TrialConditions],
    sd_deg: dict[str, float],
    angles: Collection[str],
) -> Conditions:
    """What these trials span, in their posture and in the corrected `angles`."""
    names = dict.fromkeys(n for trial in trials for n in trial.ends_deg if n in angles or n in trial.posture)
    ends = {name: [trial.ends_deg[name] for trial in trials if name in trial.ends_deg] for name in names}
    counts = [trial.cameras for trial in trials]
    return Conditions(
        movement,
        people,
        (min(counts), max(counts)),
        _span(trial.camera_spread_deg for trial in trials),
        sd_deg,
        {name: Ends(*map(_span, zip(*each, strict=True))) for name, each in ends.items()},
    )


def filmed_alike(trial: TrialConditions, studied: Conditions) -> bool:
    spread_fits = _within(trial.camera_spread_deg, studied.camera_spread_deg, _SPREAD_MARGIN_DEG)
    return spread_fits and _within(trial.cameras, studied.cameras, 0)


def moved_alike(trial: TrialConditions, studied: Conditions, angle: str) -> bool:
    """Whether the posture and this angle went about as far, both ways, as in the study's trials."""
    shared = {angle, *trial.posture} & trial.ends_deg.keys() & studied.ends.keys()
    return angle in shared and all(
        _within(trial.ends_deg[name][0], studied.ends[name].least_deg, _END_MARGIN_DEG)
        and _within(trial.ends_deg[name][1], studied.ends[name].greatest_deg, _END_MARGIN_DEG)
        for name in shared
    )


def _camera_spread_deg(result: Result) -> float:
    """0 with one camera, and where the cameras' places are unknown."""
    if not (isinstance(points := result.source, Points) and points.views):
        return 0.0
    middle_m = np.array([known_median(points.xyz_m[..., axis].ravel()) for axis in range(3)])
    rays = points.views.rig.positions_m - middle_m
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    return float(np.nan_to_num(np.degrees(np.arccos((rays @ rays.T).min().clip(-1, 1)))))


def _span(values: Iterable[float]) -> Span:
    rounded = [round(value, 1) + 0.0 for value in values]
    return min(rounded), max(rounded)


def _within(value: float, span: Span, margin: float) -> bool:
    return span[0] - margin <= value <= span[1] + margin
