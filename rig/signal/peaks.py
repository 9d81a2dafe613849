"""Peaks, as `scipy.signal.find_peaks` gives them. Importing that takes as long as a short replay."""

import numpy as np

from triangulate import Floats, Ints


def prominent_peaks(values: Floats, height: float = -np.inf, prominence: float = 0.0) -> Ints:
    """The places of the peaks that are at least this high and prominent. A flat peak's is its middle."""
    starts = np.flatnonzero(np.diff(values, prepend=np.nan))
    levels = values[starts]
    inner = levels[1:-1]
    tops = 1 + np.flatnonzero((inner > levels[:-2]) & (inner > levels[2:]) & (inner >= height))
    tops = tops[prominences(levels, tops) >= prominence]
    return (starts[tops] + starts[tops + 1] - 1) // 2


def prominences(values: Floats, peaks: Ints) -> Floats:
    """How far one must descend from each peak to reach higher ground or an end, on the easier side."""

    def base(side: Floats) -> float:
        return float(side[: _first(side, np.greater, side[0]) or None].min())

    return np.array([values[peak] - max(base(values[peak:]), base(values[peak::-1])) for peak in peaks])


def peak_edges(values: Floats, peaks: Ints, levels: Floats) -> Floats:
    """(2, peak): where each peak has fallen to its level on the left and on the right, between samples."""

    def reach(side: Floats, level: float) -> float:
        below = _first(side, np.less_equal, level)
        return below - (level - side[below]) / (side[below - 1] - side[below]) if below else len(side) - 1

    each = zip(peaks, levels, strict=True)
    edges = [(at - reach(values[at::-1], level), at + reach(values[at:], level)) for at, level in each]
    return np.reshape(edges, (-1, 2)).T


def _first(values: Floats, compare: np.ufunc, level: float) -> int:
    """The first place that compares so with a level, or 0. A galloping search reads little beyond it."""
    reach = 64
    while not (found := compare(values[:reach], level)).any() and reach < len(values):
        reach *= 4
    return int(found.argmax())
