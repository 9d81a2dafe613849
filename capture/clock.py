"""A daemon's clock against the coordinator's, from probes sent there and back.

No message arrives before it is sent, so each probe bounds the offset from both sides. Queues and jitter only
loosen a bound. The fit is the line with the widest margin between all lower and all upper bounds: it rests
on the quickest trip in each direction, which need not belong to one probe.
"""

from typing import NamedTuple

import numpy as np

from capture.manifest import ClockRecord

_KEPT_PROBES = 1000
_JUMP_NS = 20_000_000


class Drift(NamedTuple):
    """How readily a clock is believed to drift."""

    most: float
    """In seconds a second."""
    cost_ns: float
    """Over a short span, jitter passes for drift. A slope must widen the margin by its effect over this."""


COMPUTER = Drift(most=500e-6, cost_ns=0.3e9)
"""NTP slews a clock by up to 500 ppm."""
PHONE = Drift(most=100e-6, cost_ns=5e9)
"""A crystal is within 100 ppm. With 10 ms of jitter, 6 s of probes then hold to 1.5 ms for 10 s more."""


class ClockEstimator:
    def __init__(self, drift: Drift = COMPUTER) -> None:
        self._drift = drift
        self._bounds = np.empty((_KEPT_PROBES, 3), np.int64)
        self._count = 0
        self._newest_ns = 0
        self.fit = ClockRecord()

    def add(self, sent_ns: int, received_ns: int, replied_ns: int, returned_ns: int) -> None:
        """`sent` and `returned` are on the coordinator's clock, the other two on the daemon's."""
        lower_ns, upper_ns = sent_ns - received_ns, returned_ns - replied_ns
        expected_ns = self.fit.coordinator_ns(received_ns) - received_ns
        slack_ns = _JUMP_NS + self.fit.uncertainty_ns + 2 * COMPUTER.most * abs(received_ns - self.fit.at_ns)
        if not lower_ns - slack_ns <= expected_ns <= upper_ns + slack_ns:
            # One of the machines was suspended, and what was measured before no longer holds.
            self._count = 0
        self._bounds[self._count % _KEPT_PROBES] = received_ns, lower_ns, upper_ns
        self._count += 1
        self._newest_ns = received_ns
        if self._count == 1:
            self.refit()

    def refit(self) -> ClockRecord:
        bounds = self._bounds[: self._count]
        if not len(bounds):
            return self.fit
        # Small differences survive the conversion to floats; clock readings would not.
        base_ns = int(bounds[0, 1])
        age, lower, upper = (bounds - (self._newest_ns, base_ns, base_ns)).T.astype(np.float64)
        best, reach = 0.0, self._drift.most
        for _ in range(4):
            slopes = np.clip(best + reach * np.linspace(-1, 1, 15), -self._drift.most, self._drift.most)
            tilt = slopes[:, None] * age
            floor, ceiling = (lower - tilt).max(axis=1), (upper - tilt).min(axis=1)
            # The margin is concave in the slope, so the best lies within a step of the best tried.
            pick = int(np.argmax(ceiling - floor - self._drift.cost_ns * np.abs(slopes)))
            best, reach = float(slopes[pick]), reach / 7
        self.fit = ClockRecord(
            at_ns=self._newest_ns,
            offset_ns=base_ns + round((floor[pick] + ceiling[pick]) / 2),
            drift_ppm=round(best * 1e6, 3),
            uncertainty_ns=round(abs(ceiling[pick] - floor[pick]) / 2),
        )
        return self.fit

    def allows_same_clock(self) -> bool:
        bounds = self._bounds[: self._count]
        return bool((bounds[:, 1] <= 0).all() and (bounds[:, 2] >= 0).all())
