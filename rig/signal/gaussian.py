"""An estimate with its covariance, and tests of whether some of it differs from what was expected."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from statistics import NormalDist

import numpy as np

from triangulate import Floats
from triangulate.changes import SIGNIFICANCE

SIGNIFICANT_SDS = -NormalDist().inv_cdf(SIGNIFICANCE)
"""The level of all tests, as a one-sided normal quantile: 3.1 SDs for one false alarm in a thousand."""

# An SD under this is what rounding leaves of an unknown that has been fixed.
_FIXED_SD = 1e-7

Hypothesis = Sequence[tuple[Floats, float]]
"""Axes, each with a value along it."""


@dataclass(frozen=True, eq=False)
class Gaussian:
    """An axis is a linear function of the unknowns, given as an array of the mean's shape."""

    mean: Floats
    covariance: Floats
    """Of the flattened mean."""

    def axis(self, *index: int) -> Floats:
        """The axis of one unknown."""
        unit = np.zeros(self.mean.shape)
        unit[index] = 1
        return unit

    def value(self, axis: Floats) -> float:
        return float(np.vdot(axis, self.mean))

    def sd(self, axis: Floats) -> float:
        return float(np.sqrt(max(float(axis.ravel() @ self.covariance @ axis.ravel()), 0)))

    def given(self, axis: Floats, value: float, value_sd: float = 0.0) -> "Gaussian":
        """Conditioned on this value along an axis. The other unknowns follow as far as they depend on it."""
        if (sd := float(np.hypot(self.sd(axis), value_sd))) < _FIXED_SD:
            return self
        gain = self.covariance @ axis.ravel() / sd**2
        mean = self.mean + (value - self.value(axis)) * gain.reshape(self.mean.shape)
        return Gaussian(mean, self.covariance - sd**2 * np.outer(gain, gain))

    def given_all(self, hypothesis: Hypothesis) -> "Gaussian":
        return reduce(lambda known, value: known.given(*value), hypothesis, self)

    def rules_out(self, hypothesis: Hypothesis, sds: float) -> bool:
        """Whether these values together are less likely than a miss of so many SDs.

        This is Wald's test. Its χ² is turned into SDs by the cube root of Wilson and Hilferty.
        """
        given, misses = self, []
        for axis, value in hypothesis:
            if (sd := given.sd(axis)) >= _FIXED_SD:
                misses.append((value - given.value(axis)) / sd)
                given = given.given(axis, value)
        spread = 2 / (9 * max(len(misses), 1))
        return not np.cbrt(np.mean(np.square(misses or [0]))) < 1 - spread + sds * np.sqrt(spread)

    def unless_ruled_out(self, hypothesis: Hypothesis, sds: float) -> "Gaussian":
        """Given all these values; or itself, if it rules them out."""
        return self if self.rules_out(hypothesis, sds) else self.given_all(hypothesis)

    def error(self, axis: Floats, taken: float, prior_sd: float = np.inf) -> float:
        """The RMS error of the value `taken` along an axis, by this estimate and a prior about that value."""
        sd, miss = self.sd(axis), self.value(axis) - taken
        trust = 1 / (1 + (sd / prior_sd) ** 2) if prior_sd else 0.0
        return float(np.sqrt(trust * sd**2 + (trust * miss) ** 2))
