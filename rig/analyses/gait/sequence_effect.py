"""Steps that shrink one after another, as they do in Parkinson's disease (Iansek et al. 2006)."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from rig.model.gait import StepTrend, Stride

_FEWEST_STEPS = 5
"""The fit has three unknowns, and needs steps to spare for its own error."""
_LEAST_LOSS = 0.25
"""The share of the first step's length that must be lost, for the trend to be pointed out."""
_LEAST_SDS = 3.0
"""And the slope must lie this many of its SDs below zero."""


def step_trend(strides: Sequence[Stride]) -> StepTrend | None:
    """The slope of step length on step number, over the longest unbroken run of strides that were kept.

    Each side has its own intercept, so that a limp adds no slope.
    """
    usable = groupby(strides, lambda s: not s.left_out and bool(np.isfinite(s.parameters["step_length_m"])))
    steps = max((list(run) for kept, run in usable if kept), key=len, default=[])
    if len(steps) < _FEWEST_STEPS:
        return None
    number, left = np.arange(len(steps)), np.array([step.side == "left" for step in steps])
    design = np.column_stack([number, left, ~left])
    lengths_m = np.array([step.parameters["step_length_m"] for step in steps])
    fitted = np.linalg.lstsq(design, lengths_m)[0]
    variance = ((lengths_m - design @ fitted) ** 2).sum() / (len(steps) - len(fitted))
    slope_m, sd_m = fitted[0], np.sqrt(variance * np.linalg.pinv(design.T @ design)[0, 0])
    first_m, last_m = lengths_m.mean() + slope_m * number[-1] * np.array([-0.5, 0.5])
    return StepTrend(
        steps=len(steps),
        slope_m=round(float(slope_m), 4) + 0.0,
        slope_sd_m=round(float(sd_m), 4),
        first_m=round(float(first_m), 3),
        last_m=round(float(last_m), 3),
        shrinking=bool(slope_m < -_LEAST_SDS * sd_m and last_m < (1 - _LEAST_LOSS) * first_m),
    )
