"""Peaks, as `scipy.signal.find_peaks` gives them. Importing that takes as long as a short replay."""

import numpy as np

from triangulate import Floats, Ints


def prominent_peaks(values: Floats, height: float, prominence: float) -> Ints:
    """The places of those at least this high and prominent. Of a flat one, its middle; never an end."""
    starts = np.flatnonzero(np.diff(values, prepend=np.nan))
    levels = values[starts]
    inner = levels[1:-1]
    tops = 1 + np.flatnonzero((inner > levels[:-2]) & (inner > levels[2:]) & (inner >= height))
    bases = [max(_base(levels[top:]), _base(levels[top::-1])) for top in tops]
    tops = tops[levels[tops] - bases >= prominence]
    return (starts[tops] + starts[tops + 1] - 1) // 2


def _base(side: Floats) -> float:
    """The lowest point between a peak, which comes first, and higher ground."""
    return float(side[: np.argmin(side <= side[0]) or None].min())
