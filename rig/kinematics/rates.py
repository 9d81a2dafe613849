"""How fast each angle changes, with an SD that follows from the frame rate and the smoothing."""

import numpy as np

from rig.cores import on_all_cores, slices
from rig.model.angles import Angles
from rig.model.motion import Series
from rig.signal.differences import derivative, noise_gains
from rig.signal.sampling import rate_of
from rig.signal.smoothing import smooth
from triangulate import Floats, Ints

_DEFINITION_SHARE = 0.05
"""Of a rate. An angle's error against a marker lab changes by about 5° over 100° of movement."""
_TWICING = 2.0
"""Set on the knee in walks, so that the band holds the markers' own rate in about 95% of frames."""
_READINGS_AT_ONCE = 2**17
"""A long trial's columns are taken a few at a time, which bounds the memory."""


def angular_velocities(readings: Angles, time_s: Floats, cutoff_hz: float) -> Series:
    """(frame, column) in degrees a second. `cutoff_hz` is the smoothing that the angles have had, or 0."""
    rates, sds = np.full((2, *readings.degrees.T.shape), np.nan)
    measured, rate_hz = np.flatnonzero(np.isfinite(readings.degrees).any(axis=0)), rate_of(time_s)
    if len(time_s) < 3 or not len(measured):
        return Series(rates.T, sds.T)
    gains = noise_gains(rate_hz, cutoff_hz)

    def of_columns(columns: Ints) -> tuple[Floats, Floats]:
        rate, truncation, neighbours = derivative(readings.degrees[:, columns], time_s)
        noise = readings.random_sd_deg[:, columns] * gains[neighbours]
        # What smoothing took from the movement is estimated by what it would take a second time (twicing).
        # That misses the quickest part and its timing, so it is spread over its neighbours and enlarged.
        flattened = _TWICING**2 * abs(
            smooth((rate - smooth(rate, rate_hz, cutoff_hz)) ** 2, rate_hz, cutoff_hz)
        )
        return rate.T, np.sqrt(noise**2 + truncation**2 + flattened + (_DEFINITION_SHARE * rate) ** 2).T

    groups = [measured[run] for run in slices(len(measured), 1 + _READINGS_AT_ONCE // len(time_s))]
    for columns, found in zip(groups, on_all_cores(of_columns, groups), strict=True):
        rates[columns], sds[columns] = found
    return Series(rates.T, sds.T)
