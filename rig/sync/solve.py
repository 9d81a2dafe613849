"""All cameras' offsets, drifts and jumps at once, by least squares on the lags between pairs of them.

Whatever the lags can't tell from nothing is then made nothing, so a sound recording is left as it is.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from rig.model.sampling import rate_of
from rig.sync.clock import MOST_DRIFT, Clock
from triangulate import Floats

SIGNIFICANT = 1.15
"""In doubts: the least offset, drift or jump that is taken for real."""
# Of one window's doubt: the part that is the same in all of a camera's windows, and so never averages out.
_STEADY = 0.5
_ROUNDS, _PRIOR_WINDOWS = 5, 3


class WindowLag(NamedTuple):
    """What one window of two cameras says about their rough clocks."""

    times_s: dict[str, float]
    """Its middle, by each camera's own time."""
    lag_s: float
    """What to add to the first one's rough clock to meet the second's."""
    doubt_s: float


def solve_clocks(
    rough: Mapping[str, Clock], lags: Sequence[WindowLag], times_s: Mapping[str, Floats]
) -> dict[str, Clock]:
    """From clocks that are right to a frame or so. The first stays, and any offset not told by `motion`."""
    axes, estimate = _least_squares(rough, lags)
    frames_s = {name: 1 / (rate_of(times_s[name]) or 1) for name in rough}
    steady_s = {
        name: _STEADY * np.median([lag.doubt_s for lag in lags if name in lag.times_s] or 0) for name in rough
    }
    jumps = [(jump, name) for name in rough for jump in axes[name][2:]]
    estimate.prune([(jump, steady_s[name]) for jump, name in jumps])
    for jump, name in jumps:
        estimate.round(jump, frames_s[name])
    # No drift is taken from under a frame in all, nor from less than one window's doubt.
    least_s = {name: max(frames_s[name], 2 * steady_s[name]) for name in rough}
    estimate.prune([(axes[name][1], least_s[name] / times_s[name].max(initial=1)) for name in rough])
    for name, clock in rough.items():
        if clock.source != "motion" or not steady_s[name]:
            estimate.fix(axes[name][0], clock.offset_s)
    estimate.prune(
        [(axes[a][0] - axes[b][0], max(steady_s[a], steady_s[b])) for a, b in combinations(rough, 2)]
    )

    clocks = {}
    for name, clock in rough.items():
        offset, drift, *_ = axes[name]
        # Whole frames need no interpolation.
        if abs(drift @ estimate.values) < 1e-9:
            estimate.round(offset, frames_s[name], within=0.7 * steady_s[name])
        offset_s, rate, *sizes_s = ((axes[name] @ estimate.values).round(9) + 0.0).tolist()
        kept = (jump._replace(size_s=s) for jump, s in zip(clock.jumps, sizes_s, strict=True) if s)
        clocks[name] = Clock(offset_s, clock.source, rate, tuple(kept))
    return clocks


@dataclass
class _Estimate:
    """The unknowns, with a covariance in the scale of doubts. An axis is a linear function of them."""

    values: Floats
    covariance: Floats

    def doubt(self, axes: Floats) -> Floats:
        return np.asarray(np.sqrt((axes @ self.covariance * axes).sum(axis=-1).clip(0)))

    def fix(self, axis: Floats, value: float) -> None:
        """Unless it is fixed already. The other unknowns follow, as far as they depend on this one."""
        if (doubt := self.doubt(axis)) > 1e-7:
            gain = self.covariance @ axis / doubt**2
            self.values += gain * (value - axis @ self.values)
            self.covariance -= np.outer(gain, axis @ self.covariance)

    def round(self, axis: Floats, step: float, within: float = np.inf) -> None:
        whole = step * round(float(axis @ self.values) / step)
        if abs(axis @ self.values - whole) < within:
            self.fix(axis, whole)

    def prune(self, candidates: Sequence[tuple[Floats, float]]) -> None:
        """Zero each axis that is insignificant, or under its least size; the least significant first."""
        if not candidates:
            return
        axes, least = map(np.array, zip(*candidates, strict=True))
        while (free := self.doubt(axes) > 1e-7).any():
            axes, least = axes[free], least[free]
            significance = np.abs(axes @ self.values) / np.maximum(SIGNIFICANT * self.doubt(axes), least)
            if significance.min() > 1:
                break
            self.fix(axes[significance.argmin()], 0)


def _least_squares(
    rough: Mapping[str, Clock], lags: Sequence[WindowLag]
) -> tuple[dict[str, Floats], _Estimate]:
    """With each camera's axes: its offset, its drift, and the size of each jump."""
    starts = [
        [clock.offset_s, clock.drift, *(jump.size_s for jump in clock.jumps)] for clock in rough.values()
    ]
    start = np.concatenate(starts)
    axes = dict(
        zip(rough, np.split(np.eye(len(start)), np.cumsum([len(s) for s in starts[:-1]])), strict=True)
    )
    jacobian, residuals_s = np.zeros((len(lags), len(start))), -np.array([lag.lag_s for lag in lags])
    for row, lag in enumerate(lags):
        for sign, (name, time_s) in zip((1, -1), lag.times_s.items(), strict=True):
            jumped = [time_s >= jump.at_s for jump in rough[name].jumps]
            jacobian[row] += sign * np.array([1, time_s, *jumped]) @ axes[name]
    # Loose, so that what no window tells stays as it was. The first camera is the reference.
    priors = np.concatenate([[1, MOST_DRIFT, *[0.1] * len(clock.jumps)] for clock in rough.values()])
    priors[:2] = 1e-9
    doubts_s = scales_s = np.array([lag.doubt_s for lag in lags])
    for _ in range(_ROUNDS):
        weighted = jacobian.T / scales_s**2
        covariance = np.linalg.inv(weighted @ jacobian + np.diag(priors**-2.0))
        steps = -covariance @ weighted @ residuals_s
        # The check of each window: one that the fit misses by more than its doubt counts that much less.
        misses_s = np.abs(residuals_s + jacobian @ steps)
        scales_s = np.maximum(doubts_s, misses_s)
    # A doubt is taken for three SDs until the scatter between windows, if there are enough, tells better.
    spare = max(len(lags) - len(start) + 2, 0)
    scatter = (9 * np.sum((misses_s / scales_s) ** 2) + _PRIOR_WINDOWS) / (spare + _PRIOR_WINDOWS)
    return axes, _Estimate(start + steps, covariance * scatter)
