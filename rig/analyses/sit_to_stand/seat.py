"""Telling a seat from the bottom of a squat.

Someone who squats must keep their weight over their feet, and only a seat lets it go behind them.
"""

from collections.abc import Mapping

import numpy as np

from rig.analyses.level_body import LevelBody
from rig.signal.sampling import known_median
from triangulate import Floats

_BEHIND_THE_FEET_LEGS = 0.025
"""Weight that goes this far behind the ankles is on a seat. Seven people who sat had it 0.09 to 0.36 behind,
and seven who squatted 0.03 to 0.11 ahead."""
_OVER_THE_FEET_LEGS = 0.055
"""Weight that stays this far ahead of the ankles was never on a seat, however long the hips rest."""
_LOWEST_SEAT_LEGS = 0.35
"""Hips that go lower are in a deep squat."""
_WIDEST_STANCE_LEGS = 0.8
"""Ankles that are further apart are in a lunge."""
_DOWN_LEGS = 0.07
"""Hips within this of their lowest are still down."""
_RESTING_LEGS = 0.015
"""Hips within this of their lowest are at rest."""
_AROUND_S = 1.5
"""One sitting is judged over this time on either side of its lowest frame."""
_LEAST_REST_S = 0.5
_LEAST_REST_SHARE = 0.6
"""Of the time down. Hips that turn without resting follow a parabola, which gives 0.46 at any pace."""

Bottoms = Mapping[int, Floats]
"""Frames in which the hips are lowest, each with the direction that the person faces."""


def is_a_seat(body: LevelBody, height_m: Floats, bottoms: Bottoms) -> bool:
    """One sitting shows the seat, so the quick touches that follow it count too.

    A frail person may sit stooped with their feet drawn back, but their hips then come to rest.
    """
    frames = list(bottoms)
    apart_m = known_median(np.linalg.norm(np.subtract(*body.both("ankle", frames)), axis=1))
    if (
        np.median(height_m[frames]) < _LOWEST_SEAT_LEGS * body.leg_m
        or apart_m > _WIDEST_STANCE_LEGS * body.leg_m
    ):
        return False
    behind_legs = _weight_behind_legs(body, height_m, bottoms)
    if behind_legs > _BEHIND_THE_FEET_LEGS:
        return True
    over_the_feet = behind_legs < -_OVER_THE_FEET_LEGS
    return not over_the_feet and any(_rests(body, height_m, frame) for frame in frames)


def weight_goes_back(body: LevelBody, height_m: Floats, bottoms: Bottoms) -> bool:
    """Whether it was ever seen to be behind the feet."""
    return _weight_behind_legs(body, height_m, bottoms) > _BEHIND_THE_FEET_LEGS


def _weight_behind_legs(body: LevelBody, height_m: Floats, bottoms: Bottoms) -> float:
    """How far behind the ankles the centre of mass goes at the most; NaN if that is unseen.

    With no trunk, the middle of the thighs stands in for it. In a squat the two lie about in one vertical.
    """
    centre_m, thighs_m = body.centre_m[0], (body.middle("hip") + body.middle("knee")) / 2
    behind_m = body.middle("ankle") - np.where(np.isnan(centre_m), thighs_m, centre_m)
    each_m = [
        np.nanpercentile(along_m, 80)
        for frame, forward in bottoms.items()
        if np.isfinite(along_m := behind_m[_within(body, height_m, frame, _DOWN_LEGS)] @ forward).any()
    ]
    return float(max(each_m, default=np.nan) / body.leg_m)


def _rests(body: LevelBody, height_m: Floats, frame: int) -> bool:
    resting, down = (len(_within(body, height_m, frame, legs)) for legs in (_RESTING_LEGS, _DOWN_LEGS))
    return resting >= max(_LEAST_REST_S * body.rate_hz, _LEAST_REST_SHARE * down)


def _within(body: LevelBody, height_m: Floats, frame: int, legs: float) -> list[int]:
    """The frames about this one in which the hips are at most so much higher."""
    around = body.between(body.time_s[frame] - _AROUND_S, body.time_s[frame] + _AROUND_S)
    low = np.flatnonzero(height_m[around] < height_m[frame] + legs * body.leg_m)
    return [around.start + int(index) for index in low]
