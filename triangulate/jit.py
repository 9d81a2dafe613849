"""How this package's inner loops are compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(function: _Function) -> _Function:
    """Compile on first use and cache on disk. NaN keeps its meaning, and other threads keep running.

    The user waits for this once after each install. So such a function is made of plain loops over numbers:
    numba would compile each NumPy function in it too, and takes half a second over one such as `np.sort`.
    """
    jit = partial(numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    try:
        return cast(_Function, jit(cache=True)(function))
    except RuntimeError:
        # numba found no folder to write to, as with a read-only install and no home. Its cache holds code, so
        # it must not go to a shared temporary folder: each run compiles anew, unless NUMBA_CACHE_DIR is set.
        return cast(_Function, jit(function))


def inner(function: _Function) -> _Function:
    """For a function that only compiled ones call. It is compiled with them, with no wrapper for Python."""
    return register_jitable(error_model="numpy", no_cfunc_wrapper=True)(function)
