"""Zero-phase low-pass smoothing that never crosses or fills a gap."""

from functools import cache

import numpy as np

from rig.signal.sampling import runs, with_same_gaps
from triangulate import Floats

DEFAULT_CUTOFF_HZ = 6.0
"""Winter's figure for walking: above it there is next to no signal, and most of a detector's jitter."""


def carries(rate_hz: float, cutoff_hz: float) -> bool:
    """Whether a filter is applied at this cut-off, which must lie clearly under the Nyquist frequency."""
    return 0 < cutoff_hz < 0.45 * rate_hz


def smooth(values: Floats, rate_hz: float, cutoff_hz: float = DEFAULT_CUTOFF_HZ, order: int = 2) -> Floats:
    """Filter (frame, ...) along its first axis, each unbroken run of each series on its own.

    A Butterworth filter runs forwards and backwards. A cut-off of 0, or one that the rate can't
    carry, changes nothing.
    """
    if not carries(rate_hz, cutoff_hz) or len(values) == 0:
        return values.copy()
    settle = int(np.ceil(2 * rate_hz / cutoff_hz))
    series = values.reshape(len(values), -1).T.copy()
    # The coordinates of a point share their gaps, and so one call of the filter.
    for present, alike in with_same_gaps(series.T):
        for start, stop in runs(present):
            if stop - start > 2:
                run = series[alike, start:stop]
                # The filter starts at rest, so it would bend a short run that is on the move.
                trend = run[:, :1] + (run[:, -1:] - run[:, :1]) * np.linspace(0, 1, stop - start)
                rest, padding = run - trend, min(settle, stop - start - 1)
                padded = np.hstack([-rest[:, padding:0:-1], rest, -rest[:, -2 : -padding - 2 : -1]])
                forwards = _butterworth(padded, cutoff_hz / rate_hz, order)
                both_ways = _butterworth(forwards[:, ::-1], cutoff_hz / rate_hz, order)[:, ::-1]
                series[alike, start:stop] = trend + both_ways[:, padding:-padding]
    return np.ascontiguousarray(series.T).reshape(values.shape)


def _butterworth(series: Floats, cycles_a_frame: float, order: int) -> Floats:
    """One pass over (series, frame), from rest at the first value.

    Its recursion is a banded triangular system. Importing `scipy.signal` for it would take as long as
    measuring a short trial.
    """
    from scipy.linalg.lapack import dtbtrs

    numerator, denominator = _coefficients(cycles_a_frame, order)
    frames = series.shape[1]
    moved = np.hstack([np.zeros((len(series), order)), series - series[:, :1]])
    driven = sum(weight * moved[:, order - lag :][:, :frames] for lag, weight in enumerate(numerator))
    bands = np.tile(denominator, (frames, 1)).T
    return np.asarray(series[:, :1] + dtbtrs(bands, np.transpose(driven), uplo="L", overwrite_b=True)[0].T)


@cache
def _coefficients(cycles_a_frame: float, order: int) -> tuple[Floats, Floats]:
    """The analogue filter's poles lie evenly on a half circle. The bilinear transform makes it digital."""
    poles = np.tan(np.pi * cycles_a_frame) * np.exp(
        1j * np.pi * (order + 1 + 2 * np.arange(order)) / (2 * order)
    )
    numerator, denominator = np.poly(-np.ones(order)), np.poly((1 + poles) / (1 - poles)).real
    return numerator * denominator.sum() / numerator.sum(), denominator.astype(np.float64)
