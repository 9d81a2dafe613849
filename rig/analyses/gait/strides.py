"""Strides from events: what each measures, and why one is left out."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from rig.analyses.gait.run_figures import running_figures
from rig.analyses.gait.walk import UP, Walk, along, level_unit
from rig.model.events import OTHER_SIDE, SIDE_WORDS, EventKind, Events, Side, times_of
from rig.model.gait import PARAMETERS_OF, Footprint, GaitMode, Stride
from rig.signal.averages import mean_of_seen
from triangulate import Floats
from triangulate.arrays import norms

MOST_TURN_DEG = 20.0
MOST_SPEED_CHANGE = 0.3
"""From a stride's start to its end, as a share of its speed. Both are in one phase, so a limp cancels."""
_GRADUAL_LEGS_S = 0.25
"""A smaller change of speed in one stride is no start or stop, however slow the walk. It is about 0.2 m/s,
which is half of what a slow walker gains in setting off. Steps that shrink one by one therefore count."""
MOST_OBLIQUITY_DEG = 45.0
STEEPEST_SLOPE = 0.3
"""A treadmill rises by up to 0.25, and stairs by about 0.6."""
LEAST_DOUBLE_SUPPORT_SHARE = 0.04
"""A run has none, and the fastest walk about 0.1. The events' own error lies between."""
_SETTLING_S = {"walk": 0.2, "run": 0.1}
"""A foot lies still for at least this long after its strike."""
_SETTLED = np.linspace(0.25, 1, 10)
"""In shares of the settling time: the instants at which a footprint is read."""
_FOOT_FLAT = np.linspace(0.1, 0.3, 10)
"""In shares of a stride: the instants at which the foot lies flat."""
_ROUND_ENDS = np.linspace(-0.2, 0.2, 13)
"""In shares of a stride: the instants round each of its ends at which heading and speed are read."""
_SHORTEST_STAND_S = 0.5
_STAND_IN_DOUBLE_SUPPORTS = 2.5


def find_strides(walk: Walk, events: Events, mode: GaitMode = "walk") -> list[Stride]:
    times_s = np.array([event.time_s for event in events])
    stands_s = list(_stands_s(walk, events))
    heading, hips = _heading(walk), mean_of_seen(walk.velocity(side, ["hip"]) for side in OTHER_SIDE)
    strides = []
    for side, other in OTHER_SIDE.items():
        for start_s, end_s in pairwise(dict.fromkeys(times_of(events, side, "strike"))):
            inside = events[np.searchsorted(times_s, start_s, "right") : np.searchsorted(times_s, end_s)]
            stride = _measured(walk, side, (start_s, end_s), inside, mode)
            frames = slice(*np.searchsorted(walk.time_s, (start_s, end_s)))
            ends_s = np.array([[start_s, end_s]]) + _ROUND_ENDS[:, None] * (end_s - start_s)
            headings = level_unit(mean_of_seen(walk.at(heading, ends_s)))
            # Only instants that both ends have are compared, so that the trial's end shifts neither's phase.
            speeds = along(walk.at(hips, ends_s), stride.direction)
            gained, speed = mean_of_seen(np.diff(speeds))[0], mean_of_seen(hips[frames] @ stride.direction)
            order = [(event.side, event.kind) for event in inside]
            walked = order == [(other, "off"), (other, "strike"), (side, "off")]
            flown = order == [(side, "off"), (other, "strike"), (other, "off")]
            all_s = start_s, *(event.time_s for event in inside), end_s
            ran = flown or (walked and _double_support_share(*all_s) < LEAST_DOUBLE_SUPPORT_SHARE)
            faults: dict[str, object] = {
                "legs_swapped": walk.swapped[frames].any(),
                "gap": walk.gaps[frames].any() or np.isnan(stride.direction[0]),
                "turn": headings[0] @ headings[1] < np.cos(np.radians(MOST_TURN_DEG)),
                "not_side_on": walk.obliquity_deg is not None
                and mean_of_seen(walk.obliquity_deg[frames]) > MOST_OBLIQUITY_DEG,
                "not_forward": mean_of_seen(walk.facing[frames]) @ stride.direction < 0.5,
                "stairs": abs(mean_of_seen(hips[frames, 2])) > STEEPEST_SLOPE * abs(speed),
                "start_or_stop": any(begin_s < end_s and start_s < until_s for begin_s, until_s in stands_s)
                or abs(gained) > max(MOST_SPEED_CHANGE * abs(speed), _GRADUAL_LEGS_S * walk.leg),
                "running": mode == "walk" and ran,
                "walking": mode == "run" and walked and not ran,
                "event_order": not (walked or flown),
            }
            strides.append(
                replace(stride, left_out=next((why for why, is_so in faults.items() if is_so), None))
            )
    return sorted(strides, key=lambda stride: stride.start_s)


def is_running(events: Events) -> bool:
    """Whether a foot mostly leaves the ground before the other has landed, or as it does."""
    shares = []
    for side, other in OTHER_SIDE.items():
        offs_s, others_s = (
            np.array(times_of(events, other, "off")),
            np.array(times_of(events, other, "strike")),
        )
        for strike_s in times_of(events, side, "strike") if len(offs_s) and len(others_s) else ():
            step_s = abs(others_s - strike_s).min()
            overlap_s = offs_s[abs(offs_s - strike_s).argmin()] - strike_s
            if abs(overlap_s) < step_s / 2:
                shares.append(overlap_s / step_s)
    return bool(shares and np.median(shares) < LEAST_DOUBLE_SUPPORT_SHARE)


def footprints(walk: Walk, events: Events, mode: GaitMode) -> list[Footprint]:
    """One for each strike. One camera gives none."""
    prints = []
    for side in OTHER_SIDE if walk.obliquity_deg is None else ():
        foot = np.stack([walk.heels[side], walk.toes[side]], axis=1)
        for strike_s in times_of(events, side, "strike"):
            heel, toe = _planted(walk, foot, strike_s, _SETTLING_S[mode])[:, :2].round(3).tolist()
            if np.isfinite(heel[0]):
                toe_m = tuple(toe) if np.isfinite(toe[0]) else None
                prints.append(Footprint(side=side, time_s=strike_s, heel_m=tuple(heel), toe_m=toe_m))
    return sorted(prints, key=lambda footprint: footprint["time_s"])


def foot_progression_deg(walk: Walk, side: Side, direction: Floats, time_s: Floats) -> Floats:
    """How far the line from heel to toes points out of the plane of travel; toe-out is positive."""
    if walk.obliquity_deg is not None:
        return time_s * np.nan
    foot = walk.at(walk.toes[side], time_s) - walk.at(walk.pose[f"{side}_heel"], time_s)
    return np.asarray(np.degrees(np.arcsin(along(foot, _outward(side, direction)) / norms(foot))))


def _measured(walk: Walk, side: Side, span_s: tuple[float, float], inside: Events, mode: GaitMode) -> Stride:
    (start_s, end_s), other = span_s, OTHER_SIDE[side]
    wanted: list[tuple[Side, EventKind]] = [(other, "off"), (other, "strike"), (side, "off")]
    other_off_s, other_strike_s, off_s = (
        found[0] if len(found := times_of(inside, *event)) == 1 else np.nan for event in wanted
    )
    time_s = end_s - start_s
    settle_s = min(0.2 * time_s, 1.5 * _SETTLING_S[mode], walk.time_s[-1] - end_s)
    first, second = (_planted(walk, walk.heels[side], strike_s, settle_s) for strike_s in span_s)
    stride = Stride(side, start_s, end_s, level_unit(second - first))
    metre = 1.0 if walk.obliquity_deg is None else np.nan
    step_m = (second - _planted(walk, walk.heels[other], other_strike_s, settle_s)) * metre
    length_m = (second - first) @ stride.direction * metre
    flat_s = start_s + _FOOT_FLAT * time_s
    parameters: dict[str, Any] = {
        "stride_time_s": time_s,
        "step_time_s": end_s - other_strike_s,
        "stride_length_m": length_m,
        "step_length_m": step_m @ stride.direction,
        "step_width_m": step_m @ _outward(side, stride.direction),
        "speed_m_s": length_m / time_s,
        "cadence_per_min": 120 / time_s,
        "stance_share": (off_s - start_s) / time_s,
        "double_support_share": _double_support_share(start_s, other_off_s, other_strike_s, off_s, end_s),
        "foot_progression_deg": mean_of_seen(foot_progression_deg(walk, side, stride.direction, flat_s)),
    }
    if mode == "run":
        of_run, errors = running_figures(walk, side, stride.direction, start_s, end_s, off_s, other_strike_s)
        parameters, stride = parameters | of_run, replace(stride, errors=errors)
    return replace(stride, parameters={name: float(parameters[name]) for name in PARAMETERS_OF[mode]})


def _double_support_share(*times_s: float) -> float:
    """From the times of a walking stride's five events."""
    start_s, other_off_s, other_strike_s, off_s, end_s = times_s
    return (other_off_s - start_s + off_s - other_strike_s) / (end_s - start_s)


def _planted(walk: Walk, track: Floats, strike_s: float, settle_s: float) -> Floats:
    """Where a point is as the foot settles: a mean, which has less of the jitter than any one frame."""
    return mean_of_seen(walk.at(track, strike_s + _SETTLED * settle_s))


def _outward(side: Side, direction: Floats) -> Floats:
    """The level unit vectors that point away from the body's middle, for (..., 3) directions of travel."""
    return direction[..., [1, 0, 2]] * ((1, -1, 0) if side == "right" else (-1, 1, 0))


def _heading(walk: Walk) -> Floats:
    """The hip line shows a turn best, but from the side it has no length."""
    if walk.obliquity_deg is not None:
        return walk.facing
    return level_unit(np.cross(UP, walk.pose["right_hip"] - walk.pose["left_hip"]))


def _stands_s(walk: Walk, events: Events) -> Iterator[tuple[float, float]]:
    """Each span of standing on both feet, with the step into it and the step out of it."""
    if len(events) < 2:
        return
    # A limp makes one double support much longer than the other, so each is held against its like.
    supports = [
        (a.time_s, b.time_s, SIDE_WORDS[a.side])
        for a, b in pairwise(events)
        if (a.kind, b.kind) == ("strike", "off")
    ]
    usual_s = {
        side: np.percentile([end - start for start, end, s in supports if s == side] or [0], 25)
        for side in OTHER_SIDE
    }
    if events[0].kind == "off":
        supports.append((walk.time_s[0], events[0].time_s, OTHER_SIDE[SIDE_WORDS[events[0].side]]))
    if events[-1].kind == "strike":
        supports.append((events[-1].time_s, walk.time_s[-1], SIDE_WORDS[events[-1].side]))
    strikes_s = np.array([-np.inf, *(event.time_s for event in events if event.kind == "strike"), np.inf])
    for start_s, end_s, side in supports:
        frames = slice(*np.searchsorted(walk.time_s, (start_s, end_s)))
        longest_s = max(_SHORTEST_STAND_S, min(_STAND_IN_DOUBLE_SUPPORTS * usual_s[side], 1.5))
        if end_s - start_s > longest_s and not (walk.gaps[frames] | walk.swapped[frames]).any():
            yield start_s - 1e-3, strikes_s[np.searchsorted(strikes_s, end_s)] + 1e-3
