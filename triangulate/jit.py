"""How this package's inner loops are compiled. numba is slow to import, so that waits for the first call."""

import threading
from collections.abc import Callable
from functools import cache, partial, wraps
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_unregistered: list[Callable[..., Any]] = []
_loading = threading.Lock()


def compiled(function: _Function) -> _Function:
    """Compile on first use and cache on disk. NaN keeps its meaning, and other threads keep running.

    The user waits for this once after each install. So such a function is made of plain loops over numbers:
    numba would compile each NumPy function in it too, and takes half a second over one such as `np.sort`.
    It may call `inner` functions, but no other `compiled` one.
    """

    @wraps(function)
    def call(*arguments: Any, **named: Any) -> Any:
        with _loading:
            kernel = _kernel(function)
        return kernel(*arguments, **named)

    return cast(_Function, call)


def inner(function: _Function) -> _Function:
    """For a function that only compiled ones call. It is compiled with them, with no wrapper for Python."""
    _unregistered.append(function)
    return function


@cache
def _kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    import numba
    from numba.extending import register_jitable

    while _unregistered:
        register_jitable(**_OPTIONS)(_unregistered.pop())
    jit = partial(numba.njit, nogil=True, **_OPTIONS)
    try:
        return cast(Callable[..., Any], jit(cache=True)(function))
    except RuntimeError:
        # numba found no folder to write to, as with a read-only install and no home. Its cache holds code, so
        # it must not go to a shared temporary folder: each run compiles anew, unless NUMBA_CACHE_DIR is set.
        return cast(Callable[..., Any], jit(function))
