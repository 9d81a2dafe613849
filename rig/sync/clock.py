"""How one camera's times become the first camera's: an offset, a drift, and jumps."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from triangulate import Bools, Floats

MOST_DRIFT = 0.005


class Jump(NamedTuple):
    """Frames that a camera lost unmarked, somewhere between two of its own times."""

    after_s: float
    before_s: float
    size_s: float
    """What to add from then on. Negative where the first camera lost them."""

    @property
    def at_s(self) -> float:
        return (self.after_s + self.before_s) / 2


@dataclass(frozen=True)
class Clock:
    offset_s: float
    """How much later this camera started."""
    source: str
    """`reference`, `clock`, `given`, `motion`, `sound`, or `assumed` where nothing could tell."""
    drift: float = 0.0
    """Seconds to add for each second."""
    jumps: tuple[Jump, ...] = ()

    def __call__(self, time_s: Floats) -> Floats:
        jumped_s = sum(jump.size_s * (time_s >= jump.at_s) for jump in self.jumps)
        return np.asarray(time_s * (1 + self.drift) + self.offset_s + jumped_s)

    def sure(self, time_s: Floats) -> Bools:
        """Not the times that may lie on either side of a jump."""
        inside = [(jump.after_s < time_s) & (time_s < jump.before_s) for jump in self.jumps]
        return np.asarray(~np.any([np.zeros(len(time_s), bool), *inside], axis=0))

    def is_steady(self, time_s: Floats) -> bool:
        """No jump falls among these times."""
        return not any(time_s.min() < jump.at_s <= time_s.max() for jump in self.jumps)
