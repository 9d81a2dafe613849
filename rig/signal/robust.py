"""A standard deviation that outliers don't move."""

import numpy as np

from rig.signal.sampling import row_medians
from triangulate import Floats

SDS_PER_MAD = 1.4826
"""The SD of a normal distribution, over its median absolute deviation."""


def robust_sd(deviations: Floats) -> Floats:
    """Along the last axis, of deviations about 0, from their median size. NaN is passed over."""
    return np.asarray(SDS_PER_MAD * row_medians(abs(deviations)))
