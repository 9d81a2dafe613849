"""How this package's inner loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(function: _Function) -> _Function:
    """Compile on first use and cache on disk. NaN keeps its meaning, and other threads keep running."""
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
