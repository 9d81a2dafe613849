"""One person's strides as means and SDs."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from rig.analyses.gait.cycles import FOOT_PROGRESSION, PERCENTS
from rig.analyses.gait.kinetics import kinetic_curves
from rig.analyses.gait.sequence_effect import step_trend
from rig.errors import InputError
from rig.model.angles import Angle, Angles
from rig.model.bias import bias_name
from rig.model.events import OTHER_SIDE, Side, stored
from rig.model.gait import (
    GAIT_VERSION,
    LEFT_OUT,
    PARAMETERS_OF,
    Gait,
    GaitAngle,
    GaitFigures,
    GaitMode,
    GaitParameter,
    GaitSummary,
    GaitTrial,
    MeanCycle,
    Spread,
    Stride,
)
from rig.model.reasons import Reason
from rig.model.result import Result
from rig.problems import Problem
from rig.signal.averages import mean_of_most, mean_of_seen, sd_about
from triangulate import Floats

_MIRRORED = {
    "pelvis_obliquity": "this side up",
    "pelvis_rotation": "this side forward",
    "trunk_lateral_bend": "away from this side",
    "trunk_rotation": "this side forward",
}
"""Angles that count to the right. A gait lab mirrors them in a right stride, so that both sides overlay."""
_NEAR_ZERO = ("step_width_m", "foot_progression_deg", "foot_strike_deg", "knee_at_strike_deg")
"""A difference in percent of these would be mostly noise."""
_LEG_TOLERANCE = 0.1
"""Files of points name nobody. Between one person's trials, a leg's length differs by a percent or two."""

Walks = Mapping[str, tuple[Result, Gait]]
"""By the trial's name."""


def summarise_gait(walks: Walks, subject: str = "", dates: Sequence[str] = ()) -> GaitSummary:
    """Every kept stride counts the same, whichever trial it is from."""
    (first_name, (first, first_gait)), *_ = walks.items()
    for name, (result, gait) in walks.items():
        if gait.mode != first_gait.mode:
            walk, run = (name, first_name) if gait.mode == "walk" else (first_name, name)
            raise InputError("walk_and_run", walk=walk, run=run)
        if (_bases(result), _pose_model(result)) != (_bases(first), _pose_model(first)):
            raise InputError("walks_measured_differently", first=first_name, second=name)
        if bias_name(result.summary) != bias_name(first.summary):
            raise InputError("corrected_differently", first=first_name, second=name)
    legs = sorted((gait.leg_m, name) for name, (_, gait) in walks.items() if gait.leg_m)
    if legs and legs[-1][0] > (1 + _LEG_TOLERANCE) * legs[0][0]:
        (short_m, short), (long_m, long) = legs[0], legs[-1]
        raise InputError("legs_differ", short=short, long=long, short_cm=100 * short_m, long_cm=100 * long_m)
    recorded = {result.summary.get("recorded", "")[:10] for result, _ in walks.values()}
    pairs = [pair for _, gait in walks.values() for pair in zip(gait.strides, gait.cycles, strict=True)]
    kept = {side: [cycle for s, cycle in pairs if s.side == side and not s.left_out] for side in OTHER_SIDE}
    figures = gait_figures([stride for stride, _ in pairs], first_gait.mode)
    stances = (result.summary["neutral"] for result, _ in walks.values())
    notes = [Problem("zero_from_trial", name=stance["trial"]) for stance in stances if stance]
    notes += [
        Problem("about", name=name, problem=note) if len(walks) > 1 else note
        for name, (result, gait) in walks.items()
        for note in (*map(Problem.restored, result.summary["findings"]), *gait.notes)
    ]
    summary: GaitSummary = {
        "format_version": GAIT_VERSION,
        "subject": subject or first.summary["labels"].get("subject", ""),
        "dates": list(dates) or sorted(recorded - {""}),
        "method": first.summary["method"],
        "pose_model": _pose_model(first),
        "mode": first_gait.mode,
        "strides": figures["strides"],
        "left_out": figures["left_out"],
        "parameters": figures["parameters"],
        "angles": {
            angle.name: GaitAngle(
                positive=_MIRRORED.get(angle.name, angle.positive),
                qualifier=angle.qualifier,
                caveat=" ".join(filter(None, [angle.caveat, "" if first.summary["neutral"] else angle.zero])),
                basis=_bases(first)[angle.name],
                left=_of_side(kept["left"], angle, "left"),
                right=_of_side(kept["right"], angle, "right"),
            )
            for angle in _angles(first)
        },
        "trials": [_trial(name, *walk) for name, walk in walks.items()],
        "notes": list(dict.fromkeys(note.text for note in notes)),
        "findings": list({note.text: note.stored() for note in notes}.values()),
    }
    if "bias" in first.summary:
        summary["bias"] = first.summary["bias"]
    if kinetics := kinetic_curves(walks.values()):
        summary["kinetics"] = kinetics
    return summary


def gait_figures(strides: Sequence[Stride], mode: GaitMode) -> GaitFigures:
    kept = {side: [s for s in strides if s.side == side and not s.left_out] for side in OTHER_SIDE}
    reasons = Counter(stride.left_out for stride in strides)
    return {
        "mode": mode,
        "strides": {side: len(kept[side]) for side in OTHER_SIDE},
        "left_out": {reason: reasons[reason] for reason in LEFT_OUT if reasons[reason]},
        "parameters": {name: _parameter(name, *kept.values()) for name in PARAMETERS_OF[mode]},
    }


def _parameter(name: str, *sides: Sequence[Stride]) -> GaitParameter:
    left, right = ([stride.parameters[name] for stride in strides] for strides in sides)
    means = np.array([spread(side)["mean"] for side in (left, right)], dtype=float)
    difference, size = means[0] - means[1], abs(means).mean()
    parameter: GaitParameter = {
        "left": spread(left),
        "right": spread(right),
        "both": spread(left + right),
        "left_minus_right": _rounded(difference, 4),
        "symmetry_percent": None if name in _NEAR_ZERO or not size else _rounded(100 * difference / size, 2),
    }
    errors = np.array([s.errors[name] for strides in sides for s in strides if name in s.errors]).reshape(
        -1, 2
    )
    if count := parameter["both"]["n"] * bool(len(errors)):
        shared, own = mean_of_seen(errors)
        parameter["error_sd"] = round(float(np.hypot(shared, own / np.sqrt(count))), 4)
    return parameter


def spread(values: Iterable[float | None]) -> Spread:
    seen = np.array(list(values), dtype=float)
    seen = seen[np.isfinite(seen)]
    mean, sd = seen.mean() if len(seen) else np.nan, seen.std(ddof=1) if len(seen) > 1 else np.nan
    return {"mean": _rounded(mean, 4), "sd": _rounded(sd, 4), "n": len(seen)}


def _of_side(cycles: Sequence[Angles], angle: Angle, side: Side) -> MeanCycle:
    column = f"{angle.name}_{side[0]}" if angle.sided else angle.name
    index, sign = cycles[0].columns.index(column) if cycles else 0, 1
    if angle.name in _MIRRORED and side == "right":
        sign = -1
    reasons = np.array([cycle.reasons[:, index] for cycle in cycles], np.uint8)
    counts = Counter(reasons[reasons > 0].tolist())
    mean = mean_cycle([sign * cycle.degrees[:, index] for cycle in cycles])
    mean["refused_share"] = {
        Reason(reason).name.lower(): round(count / len(cycles) / len(PERCENTS), 4)
        for reason, count in counts.most_common()
    }
    return mean


def mean_cycle(cycles_deg: Sequence[Floats]) -> MeanCycle:
    """At each percent that at least half of the cycles have."""
    stack = np.array(cycles_deg).reshape(-1, len(PERCENTS))
    mean = mean_of_most(stack)
    sd = sd_about(mean, stack)
    return {
        "mean_deg": [_rounded(v, 2) for v in mean],
        "sd_deg": [_rounded(v, 2) for v in sd],
        "refused_share": {},
    }


def _trial(name: str, result: Result, gait: Gait) -> GaitTrial:
    trial: GaitTrial = {
        "name": name,
        "inputs": result.summary["inputs"],
        "person": str(result.summary["settings"].get("person") or ""),
        "belt_m_s": gait.belt_m_s and round(gait.belt_m_s, 3),
        "events": stored(gait.events),
        "strides": [
            {
                "side": s.side,
                "start_s": s.start_s,
                "end_s": s.end_s,
                "left_out": s.left_out,
                "step_length_m": _rounded(s.parameters["step_length_m"], 3),
                "step_time_s": _rounded(s.parameters["step_time_s"], 3),
            }
            for s in gait.strides
        ],
        "footprints": list(gait.footprints),
        "step_trend": step_trend(gait.strides),
    }
    if signals := result.summary.get("signals"):
        trial["signals"] = signals
    return trial


def _angles(result: Result) -> tuple[Angle, ...]:
    return (*result.readings.definitions, FOOT_PROGRESSION)


def _bases(result: Result) -> dict[str, str]:
    way = ", " + result.summary["method"] + (", zero from a stance" if result.summary["neutral"] else "")
    return {angle.name: angle.basis + way for angle in _angles(result)}


def _pose_model(result: Result) -> str:
    return str(result.summary["settings"].get("model") or "")


def _rounded(value: Any, decimals: int) -> float | None:
    return round(float(value), decimals) + 0.0 if np.isfinite(value) else None
