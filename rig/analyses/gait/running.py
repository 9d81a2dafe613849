"""The strikes and offs of a run, which the rules for walking would place tens of milliseconds wrong.

Each end of a stance is the mean of several cues. None of them needs the heel to land first, or the speed of a
treadmill's belt.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rig.analyses.gait.walk import FOOT, FOREFOOT, Walk, along
from rig.model.events import Event, EventKind, Events, Side
from rig.signal.averages import mean_of_seen
from triangulate import Floats

LAGS_S = {
    "foot_brakes": -0.004,
    "foot_lands": -0.009,
    "hips_fall_fastest": -0.033,
    "knee_straightest": 0.019,
    "toes_rise": -0.013,
    "foot_rises": -0.022,
    "leg_longest": -0.035,
    "ankle_brakes": -0.012,
    "ankle_lands": -0.006,
    "ankle_rises": -0.005,
    "knee_extends": -0.01,
}
"""From each cue to 50 N on a force plate. `benchmarks/running.py` fits them to eight runners of Fukuchi,
Fukuchi and Duarte (2017)."""

_REACH_S = 0.3
"""Every cue lies within this time of mid-stance."""
_STEP_S = 0.004
"""Between the instants at which the cues are looked for."""
_STANCE_LEVEL_S = 0.03
"""A foot's height and speed in stance are means over this time on either side of mid-stance."""
_AGREEMENT_S = 0.03
"""A cue that lies further than this from the median of an event's cues is passed over."""
_PEAK_WITHIN_S = 0.08
"""A cue that is a peak is looked for this near to where the foot's own cues put it."""
_BRAKED_SHARE = 0.35
"""The foot's speed over the ground, as a share of the runner's, just after a strike."""
_LANDED_LEGS, _TOES_UP_LEGS, _FOOT_UP_LEGS = 0.025, 0.035, 0.12
"""Heights above that of mid-stance: of the landing foot, and of the toes and the foot as they leave."""


@dataclass(frozen=True, eq=False)
class RunningStance:
    side: Side
    time_s: float
    """Of mid-stance."""
    cues_s: dict[EventKind, dict[str, float]]
    """When each cue of each end was seen. An end that is out of sight has none."""


def running_events(stances: list[RunningStance], lags_s: Mapping[str, float] = LAGS_S) -> Events:
    events = []
    for stance in stances:
        for kind, cues_s in stance.cues_s.items():
            if len(times_s := np.array([time_s + lags_s[cue] for cue, time_s in cues_s.items()])):
                apart_s = abs(times_s - np.median(times_s))
                agreed_s = times_s[apart_s <= max(_AGREEMENT_S, apart_s.min() + _STEP_S)].mean()
                events.append(Event(round(float(agreed_s), 4), stance.side, kind))
    return tuple(sorted(events))


def find_running_stances(walk: Walk) -> list[RunningStance]:
    return [RunningStance(side, time_s, _cues(walk, side, time_s)) for time_s, side in walk.rebounds]


def _cues(walk: Walk, side: Side, middle_s: float) -> dict[EventKind, dict[str, float]]:
    offsets_s = np.arange(-_REACH_S, _REACH_S, _STEP_S)
    time_s, middle, standing = middle_s + offsets_s, len(offsets_s) // 2, abs(offsets_s) < _STANCE_LEVEL_S
    pose = walk.sharply(time_s)
    own = {part: pose[f"{side}_{part}"] for part in ("hip", "knee", *FOOT)}
    parts = [part for part in FOOT if np.isfinite(own[part][standing]).all()]
    toes, hips = [part for part in parts if part in FOREFOOT], (pose["left_hip"] + pose["right_hip"]) / 2
    if not parts:
        return {}
    facing = mean_of_seen(walk.at(walk.facing, time_s))

    def height(parts: list[str]) -> Floats:
        """Above its own height in this stance, which neither a sloping floor nor a drifting point changes."""
        heights = np.mean([own[part][:, 2] for part in parts], axis=0)
        return np.asarray((heights - heights[standing].mean()) / walk.leg)

    def speed(parts: list[str]) -> Floats:
        """Over the ground, as a share of the runner's: in stance the foot goes back at just that speed."""
        behind = np.gradient((hips - np.mean([own[part] for part in parts], axis=0)) @ facing)
        return np.asarray(1 - behind / mean_of_seen(behind[standing]))

    def passes(values: Floats, level: float, way: int) -> float:
        """Going from mid-stance back in time (-1) or on (1). NaN if a gap comes first."""
        values, times_s = values[middle::way], time_s[middle::way]
        over = int(np.argmin(values <= level))
        return (
            float(np.interp(level, values[over - 1 : over + 1], times_s[over - 1 : over + 1]))
            if over
            else np.nan
        )

    def peak(values: Floats, cue: str, others: dict[str, float]) -> dict[str, float]:
        expected_s = mean_of_seen(np.array([t + LAGS_S[name] for name, t in others.items()])) - LAGS_S[cue]
        near = np.flatnonzero(abs(time_s - expected_s) < _PEAK_WITHIN_S)
        top = near[values[near].argmax()] if len(near) and np.isfinite(values[near]).all() else None
        return {} if top is None or top in near[[0, -1]] else {cue: float(time_s[top])}

    thigh, shank = own["knee"] - own["hip"], own["ankle"] - own["knee"]
    straightness = along(thigh, shank) / _length(thigh) / _length(shank)
    if toes and len(toes) < len(parts):
        strike = {
            "foot_brakes": passes(speed(parts), _BRAKED_SHARE, -1),
            "foot_lands": passes(height(parts), _LANDED_LEGS, -1),
        }
        off = {
            "toes_rise": passes(height(toes), _TOES_UP_LEGS, 1),
            "foot_rises": passes(height(parts), _FOOT_UP_LEGS, 1),
        }
        off |= peak(_length(np.mean([own[part] for part in toes], axis=0) - own["hip"]), "leg_longest", off)
    else:
        strike = {
            "ankle_brakes": passes(speed(parts), _BRAKED_SHARE, -1),
            "ankle_lands": passes(height(parts), _LANDED_LEGS, -1),
        }
        off = {
            "ankle_rises": passes(height(parts), _FOOT_UP_LEGS, 1),
        }
        off |= peak(straightness, "knee_extends", off)
    strike |= peak(-np.gradient(hips[:, 2]), "hips_fall_fastest", strike) | peak(
        straightness, "knee_straightest", strike
    )
    ends = {"strike": strike, "off": off}
    return {kind: {cue: t for cue, t in cues.items() if np.isfinite(t)} for kind, cues in ends.items()}


def _length(vectors: Floats) -> Floats:
    return np.asarray(np.linalg.norm(vectors, axis=-1))
