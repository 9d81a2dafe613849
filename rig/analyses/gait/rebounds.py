"""Telling a running stance from a walking one.

A runner's hips are at their lowest as they pass over the foot, and a walker's at their highest: the
spring-mass model against the inverted pendulum (Cavagna et al. 1977).
"""

from collections.abc import Iterator, Mapping

import numpy as np

from rig.model.events import OTHER_SIDE, Side
from triangulate import Floats

LONGEST_STEP_S = 0.55
"""A cadence of 110 a minute, which is slower than any jog's."""
_LEAST_REBOUND_LEGS_S2 = 3.0
"""The hips' upward acceleration in mid-stance. It is about 12 in a run, and below 0 in a walk."""
_SLOWEST_RUN_LEGS_S = 1.2
"""About 1 m/s, which is slower than any jog."""
_REBOUND_S = 0.1
"""A parabola is fitted to the hips' height over this time on either side of mid-stance."""
_MID_STANCE_LEGS = 0.05
"""In mid-stance, the ankle is about this far behind the hips."""

Rebounds = tuple[tuple[float, Side], ...]
"""The time and the side of each running mid-stance, in order."""


def find_rebounds(pose: Mapping[str, Floats], time_s: Floats, facing: Floats, leg: float) -> Rebounds:
    """One alone is a hop or a stumble, so each has one of the other foot's beside it.

    The joints and `facing` are (frame, 3) with z up, at even times.
    """
    found_s = {side: np.array(list(_mid_stances_s(pose, time_s, facing, leg, side))) for side in OTHER_SIDE}
    rebounds = []
    for side, other in OTHER_SIDE.items():
        for middle_s in found_s[side].tolist():
            apart_s = abs(found_s[other] - middle_s)
            if ((apart_s > _REBOUND_S) & (apart_s < LONGEST_STEP_S)).any():
                rebounds.append((middle_s, side))
    return tuple(sorted(rebounds))


def _mid_stances_s(
    pose: Mapping[str, Floats], time_s: Floats, facing: Floats, leg: float, side: Side
) -> Iterator[float]:
    """When the lower foot passes quickly back under hips that are rebounding."""
    hips, period_s = (pose["left_hip"] + pose["right_hip"]) / 2, time_s[1] - time_s[0]
    ankle, other = (pose[f"{each}_ankle"] for each in (side, OTHER_SIDE[side]))
    ahead = np.vecdot(ankle - hips, facing) / leg + _MID_STANCE_LEGS
    quick = -np.diff(ahead) > _SLOWEST_RUN_LEGS_S * period_s
    passes = (ahead[:-1] > 0) & (ahead[1:] <= 0) & quick & ~(other[:-1, 2] < ankle[:-1, 2])
    reach = max(2, round(_REBOUND_S / period_s))
    for frame in np.flatnonzero(passes):
        near = np.arange(max(0, frame - reach + 1), min(len(hips), frame + reach + 1))
        if len(near := near[np.isfinite(hips[near, 2])]) > reach + 1:
            rebound = 2 * np.polyfit(time_s[near] - time_s[frame], hips[near, 2], 2)[0]
            if rebound > _LEAST_REBOUND_LEGS_S2 * leg:
                yield float(np.interp(0, ahead[[frame + 1, frame]], time_s[[frame + 1, frame]]))
