"""What a source of samples offers to the recorder."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Layout:
    """What a stream holds. It must not change while the stream is recorded."""

    name: str
    kind: str
    """As its sender describes it: `EMG`, `Markers`."""
    rate_hz: float
    """0 for a stream with no steady rate."""
    format: str
    """XDF's name for how its values are stored: `float32`, `double64` or `string`."""
    channels: tuple[tuple[str, str, str], ...]
    """Each one's label, unit and type."""
    corners_m: str = ""
    """For a force plate that says where it lies: 12 numbers, with spaces between."""


@dataclass(frozen=True, eq=False)
class Samples:
    times_ns: NDArray[np.int64]
    """(sample,), on the coordinator's clock."""
    values: NDArray[Any]
    """(sample, channel), of numbers or of bytes."""


class StreamLostError(Exception):
    """The sender has gone. `pull` may be called again, and then looks for it."""


class SignalSource(Protocol):
    layout: Layout
    played: bool
    """It follows played cameras, and so is silent until they begin and after they end."""

    def pull(self, timeout_s: float) -> Samples | None:
        """Whatever has come since the last call, waiting about this long for more."""

    def close(self) -> None: ...


PlayedClock = Callable[[], tuple[int, int] | None]
"""When the played cameras began and how far they have got, on the coordinator's clock. None before that."""
OpenSignal = Callable[[PlayedClock], SignalSource]
