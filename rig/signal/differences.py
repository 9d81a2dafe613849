"""Derivatives by finite differences, which never reach across a gap or a lost frame."""

import numpy as np

from rig.signal.sampling import lost_after
from rig.signal.smoothing import smooth
from triangulate import Floats, Ints

_STENCILS = (np.array([-1, 1]), np.array([-1, 0, 1]) / 2, np.array([1, -8, 0, 8, -1]) / 12)
"""By how many frames a reading has on its poorer side: none, one, or two."""


def derivative(values: Floats, time_s: Floats) -> tuple[Floats, Floats, Ints]:
    """Of (frame, series): the rate a second, its error for want of more frames, and which stencil served.

    It is the five-point central difference, the three-point one near a gap, and a one-sided one beside it.
    The error is the difference from the next poorer stencil. A reading with no neighbour has no rate.
    """
    steps_s = np.where(lost_after(time_s)[:-1], np.nan, np.diff(time_s))
    slopes = np.pad(np.diff(values, axis=0) / steps_s[:, None], ((2, 2), (0, 0)), constant_values=np.nan)
    earlier, before, after, later = (slopes[shift : shift + len(values)] for shift in range(4))
    central = (before + after) / 2
    correction = (before + after - earlier - later) / 12
    neighbours = np.isfinite(central).astype(np.int64) + np.isfinite(correction)
    five, three = neighbours == 2, neighbours == 1
    rate = np.where(five, central + correction, np.where(three, central, np.fmax(before, after)))
    bend = np.fmax(np.fmax(abs(later - after), abs(before - earlier)), 0)
    error = np.where(five, abs(correction), bend / np.where(three, 6, 2))
    return rate, error, neighbours


def noise_gains(rate_hz: float, cutoff_hz: float) -> Floats:
    """For each stencil: the SD of the rate, a second, of smoothed white noise whose own SD is 1."""
    reach = min(int(4 * rate_hz / cutoff_hz) + 2, 2000) if cutoff_hz > 0 else 1
    response = smooth(np.eye(1, 2 * reach + 1, reach)[0], rate_hz, cutoff_hz)
    norms = [np.linalg.norm(np.convolve(response, stencil)) for stencil in _STENCILS]
    return np.asarray(rate_hz * np.array(norms) / np.linalg.norm(response))
