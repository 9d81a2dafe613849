"""The array types of this package's signatures, and the lengths of vectors. Docstrings name the axes."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Ints = NDArray[np.int64]


def norms(vectors: Floats) -> Floats:
    """The lengths along the last axis. For so short an axis, `np.linalg.norm` takes four times as long."""
    return np.asarray(np.sqrt(np.einsum("...k,...k", vectors, vectors)))
