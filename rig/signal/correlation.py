"""The coarse search for the lag between two series, by cross-correlation.

The residual of a least-squares fit between two series depends only on sums of products of their samples. So
a fit of any kind can be made at every lag at once, by the fast Fourier transform. Cameras are brought into
step in this way by a board's rigid motion, by people's epipolar angles, and by a fundamental matrix.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rig.signal.peaks import prominent_peaks
from triangulate import Floats, Ints

Product = Callable[[NDArray[Any], NDArray[Any]], NDArray[Any]]
"""A function that is linear in each of two arrays, and that treats each step of their first axis alone."""

# A coarse search proposes this many lags for a closer look. In simulated crowds the right one is among them.
_LAGS_PROPOSED = 4
# The best match of two sounds must be this many times as strong as any other.
_CLEAR_SOUND = 2.0
# A match within this many seconds of the best is its echo.
_ECHO_S = 0.05


def _summed_outer(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(first.mT @ second)


def lagged_sums(
    first: NDArray[Any], second: NDArray[Any], lags: Ints, product: Product = _summed_outer
) -> Floats:
    """(lag, ...): for each lag, the sum over all ticks of `product(first[tick + lag], second[tick])`.

    By default (tick, point, m) and (tick, point, n) give (lag, m, n). What was not seen must be 0.
    """
    needed = max(len(first) - min(lags.min(), 0), len(second) + max(lags.max(), 0))
    size = min(factor << int((needed - 1) // factor).bit_length() for factor in (1, 3, 5))
    spectra = product(np.fft.rfft(first, size, axis=0), np.fft.rfft(second, size, axis=0).conj())
    return np.asarray(np.fft.irfft(spectra, size, axis=0)[lags])


def likely_lags(evidence: Floats, lags: Ints, most: int = _LAGS_PROPOSED) -> Ints:
    """The lags at the highest peaks of positive evidence, the best first.

    A peak must stand out by a twentieth of the best, so that ripples on one hill don't crowd out the others.
    """
    if not (best := float(evidence.max(initial=0))) > 0:
        return lags[:0]
    peaks = prominent_peaks(np.pad(evidence.clip(0), 1), height=best / 4, prominence=best / 20) - 1
    return lags[peaks[np.argsort(-evidence[peaks], kind="stable")[:most]]]


def lag_of_sounds_s(first: NDArray[np.float32], second: NDArray[np.float32], rate_hz: int) -> float | None:
    """Seconds to add to the second's times; None in silence, or if the sound repeats, as a metronome does.

    This is the generalised cross-correlation with a phase transform (GCC-PHAT) of Knapp and Carter. The
    spectrum is mostly whitened, so that a hum doesn't drown a clap, nor two microphones' colouring hide it.
    """
    if not (first.any() and second.any()):
        return None
    lags = np.arange(1 - len(second), len(first))
    strengths = np.abs(lagged_sums(first, second, lags, lambda a, b: a * b / (np.abs(a * b) ** 0.8 + 1e-20)))
    best = lags[strengths.argmax()]
    rivals = strengths[np.abs(lags - best) > _ECHO_S * rate_hz]
    return float(best / rate_hz) if strengths.max() > _CLEAR_SOUND * rivals.max(initial=0) else None


def bartlett_factor(first: Floats, second: Floats) -> float:
    """By how much their autocorrelations raise the variance of two independent series' sum of products.

    It is Bartlett's sum, over all lags, of the two autocorrelations multiplied. Both are (tick, ...), of mean
    0, and each one's columns are pooled. NaN counts as 0.
    """
    spectra = []
    for series in first, second:
        powers = (np.abs(np.fft.fft(np.nan_to_num(series), axis=0)) ** 2).reshape(len(series), -1).sum(axis=1)
        spectra.append(powers / max(powers.mean(), 1e-12))
    return max(float(np.mean(spectra[0] * spectra[1])), 1.0)
