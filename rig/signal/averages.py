"""Means and SDs of values that have gaps."""

from collections.abc import Iterable

import numpy as np

from triangulate import Floats


def mean_of_seen(values: Iterable[Floats] | Floats, axis: int = 0) -> Floats:
    """NaN, and no warning, where nothing was seen."""
    stack = values if isinstance(values, np.ndarray) else np.array(list(values))
    seen = np.isfinite(stack)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(seen, stack, 0).sum(axis=axis) / seen.sum(axis=axis))


def mean_of_most(stack: Floats) -> Floats:
    """Down the first axis, wherever at least half of the rows have a value."""
    if len(stack) == 1:
        return np.asarray(stack[0])
    return np.where(2 * np.isfinite(stack).sum(axis=0) >= len(stack), mean_of_seen(stack), np.nan)


def sd_about(mean: Floats, stack: Floats) -> Floats:
    """The sample SD down the first axis, wherever there is a mean and more than one value."""
    counts = np.isfinite(stack).sum(axis=0)
    variance = np.nansum((stack - mean) ** 2, axis=0) / np.maximum(counts - 1, 1)
    return np.where((counts > 1) & np.isfinite(mean), np.sqrt(variance), np.nan)
