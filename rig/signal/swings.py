"""A series as swings up and down, and the instants at which it passes a level."""

import numpy as np

from triangulate import Floats


def turning_points(values: Floats, least_swing: float) -> list[int]:
    """The places of alternate tops and bottoms, each at least this far from the next (a zigzag filter).

    Unlike peaks, the first and the last may lie at the ends. A series that never swings so far has none.
    """
    series, turns = values.tolist(), list[int]()
    low = high = direction = 0
    for place, value in enumerate(series):
        low, high = place if value < series[low] else low, place if value > series[high] else high
        if direction <= 0 and value - series[low] >= least_swing:
            turns.append(low)
            direction, high = 1, place
        elif direction >= 0 and series[high] - value >= least_swing:
            turns.append(high)
            direction, low = -1, place
    return [*turns, high if direction > 0 else low] if turns else []


def passing_s(values: Floats, time_s: Floats, level: float, start: int, stop: int) -> float:
    """When the series first reaches a level, read from frame `start` forwards or backwards to frame `stop`.

    It is interpolated between frames, and NaN if the level is not reached.
    """
    frames = np.arange(start, stop + 1) if stop >= start else np.arange(start, stop - 1, -1)
    beyond = (values[frames] - level) * (1 if values[start] < level else -1)
    if not (reached := int(np.argmax(beyond >= 0))):
        return float(time_s[start]) if beyond[0] >= 0 else np.nan
    around = slice(reached - 1, reached + 1)
    return float(np.interp(0, beyond[around], time_s[frames[around]]))
