"""Sharing independent pieces of work among the processor's cores, by threads.

NumPy, Arrow and the compiled loops let other threads run. A result never depends on the number of cores.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from os import cpu_count
from typing import TypeVar

_Piece = TypeVar("_Piece")
_Value = TypeVar("_Value")

_CORES = min(cpu_count() or 1, 4)
"""More than four threads would mostly wait for Python's lock, and each holds a piece in memory."""
_THREADS = ContextVar("threads", default=_CORES)


@contextmanager
def on_one_core() -> Iterator[None]:
    """Within this block nothing is shared out. It is for work that is already one of several at once."""
    token = _THREADS.set(1)
    try:
        yield
    finally:
        _THREADS.reset(token)


def on_all_cores(work: Callable[[_Piece], _Value], pieces: Iterable[_Piece]) -> Iterator[_Value]:
    """As `map`. Only a few pieces are begun ahead of the caller, so memory is bounded and Ctrl-C is quick."""

    def alone(piece: _Piece) -> _Value:
        with on_one_core():
            return work(piece)

    pieces = list(pieces)
    if (threads := min(_THREADS.get(), len(pieces))) <= 1:
        yield from map(work, pieces)
        return
    with ThreadPoolExecutor(threads) as pool:
        begun = deque[Future[_Value]]()
        for piece in pieces:
            # The context holds NumPy's handling of invalid values, among other things.
            begun.append(pool.submit(copy_context().run, alone, piece))
            if len(begun) > threads:
                yield begun.popleft().result()
        yield from (future.result() for future in begun)


def slices(count: int, longest: int) -> list[slice]:
    """`count` rows in consecutive pieces, of which all but the last are `longest` rows long."""
    return [slice(start, start + longest) for start in range(0, count, longest)]
