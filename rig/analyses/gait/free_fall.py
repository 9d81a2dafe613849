"""A runner falls freely between steps, which shows a frame rate or a scale that is far wrong."""

from collections.abc import Sequence

import numpy as np

from rig.analyses.gait.walk import NotWalkingError, Walk
from rig.analyses.level_body import LEGS_M
from rig.model.gait import Stride
from rig.signal.sampling import known_median

_USUAL_FALL_M_S2 = 11.3
"""Of the hips at the top of a step. Eight runners gave 9.2 to 13.9: the hips sink as the legs swing up."""
_MOST_TIMES = 2.3
"""A fall may be this many times quicker or slower. Half or twice the frame rate makes it four times."""
_TOP_STEPS = 0.2
"""A parabola is fitted to this share of a step on either side of mid-flight."""
_LEAST_FLIGHT_STEPS = 0.08
"""A jogger whose flights seem briefer than this share of a step may never leave the ground."""


def check_free_fall(walk: Walk, strides: Sequence[Stride]) -> None:
    """Raises `NotWalkingError` if the strides that count can't have been run at this rate and size."""
    fall = known_median(np.array([_fall(walk, stride) for stride in strides if not stride.left_out]))
    # One camera has no scale, so the leg may be anyone's.
    metres = (1.0,) if walk.obliquity_deg is None else tuple(leg_m / walk.leg for leg_m in LEGS_M)
    times = fall * np.array(metres) / _USUAL_FALL_M_S2
    if 0 < times.max() < 1 / _MOST_TIMES or times.min() > _MOST_TIMES:
        true_rate_hz = walk.rate_hz / float(times.mean()) ** 0.5
        raise NotWalkingError("run_defies_gravity", rate_hz=walk.rate_hz, true_rate_hz=true_rate_hz)


def _fall(walk: Walk, stride: Stride) -> float:
    """The hips' downward acceleration in its first flight, in the walk's unit; NaN if it has none."""
    contact_s, flight_s = stride.parameters["contact_s"], stride.parameters["flight_s"]
    step_s = (stride.end_s - stride.start_s) / 2
    if not flight_s > _LEAST_FLIGHT_STEPS * step_s:
        return np.nan
    offsets_s = np.linspace(-_TOP_STEPS, _TOP_STEPS, 21) * step_s
    pose = walk.sharply(stride.start_s + contact_s + flight_s / 2 + offsets_s)
    heights = (pose["left_hip"] + pose["right_hip"])[:, 2] / 2
    return float(-2 * np.polyfit(offsets_s, heights, 2)[0]) if np.isfinite(heights).all() else np.nan
