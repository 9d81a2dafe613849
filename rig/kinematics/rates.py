"""How fast each angle changes, with an SD that follows from the frame rate and the smoothing."""

import numpy as np

from rig.model.angles import Angles
from rig.model.motion import Series
from rig.signal.differences import derivative, noise_gains
from rig.signal.sampling import rate_of
from rig.signal.smoothing import smooth
from triangulate import Floats

_DEFINITION_SHARE = 0.05
"""Of a rate. An angle's error against a marker lab changes by about 5° over 100° of movement."""
_TWICING = 2.0
"""Set on the knee in walks, so that the band holds the markers' own rate in about 95% of frames."""


def angular_velocities(readings: Angles, time_s: Floats, cutoff_hz: float) -> Series:
    """(frame, column) in degrees a second. `cutoff_hz` is the smoothing that the angles have had, or 0."""
    rates, sds = np.full((2, *readings.degrees.shape), np.nan)
    measured, rate_hz = np.isfinite(readings.degrees).any(axis=0), rate_of(time_s)
    if len(time_s) < 3 or not measured.any():
        return Series(rates, sds)
    rate, truncation, neighbours = derivative(readings.degrees[:, measured], time_s)
    noise = readings.random_sd_deg[:, measured] * noise_gains(rate_hz, cutoff_hz)[neighbours]
    # What smoothing took from the movement is estimated by what it would take a second time (twicing).
    # That misses the quickest part and its timing, so it is spread over its neighbours and enlarged.
    flattened = _TWICING * np.sqrt(
        abs(smooth((rate - smooth(rate, rate_hz, cutoff_hz)) ** 2, rate_hz, cutoff_hz))
    )
    rates[:, measured] = rate
    sds[:, measured] = np.sqrt(noise**2 + truncation**2 + flattened**2 + (_DEFINITION_SHARE * rate) ** 2)
    return Series(rates, sds)
