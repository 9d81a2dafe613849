"""Has a camera changed? Rao's score (Lagrange multiplier) test, on the adjuster's normal equations.

The same test asks it of a pose, a lens or a clock, and of a board's corners or of keypoints. Surveyors know
it as Baarda's data snooping. `docs/methods/estimators.md` has the equations.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from triangulate.arrays import Floats

SIGNIFICANCE = 1e-3
"""The chance that a test finds a change where there is none. A study of 500 trials then seldom has one."""

# What is added to a matrix's diagonal, so that it has an inverse even if nothing measures some unknown.
_RIDGE = 1e-9


class Hypothesis(NamedTuple):
    """The unknowns have changed by `basis @ change`, in some run of the clusters."""

    basis: Floats
    """(camera, unknown, degree of freedom)"""
    clusters: slice = slice(None)
    rivals: float = 1
    """How many hypotheses like it are tried, and so share one significance level (Bonferroni)."""

    @property
    def cameras(self) -> list[int]:
        return [int(camera) for camera in np.flatnonzero(self.basis.any(axis=(1, 2)))]


@dataclass(frozen=True, eq=False)
class Change:
    """What the evidence says of one hypothesis."""

    hypothesis: Hypothesis
    estimate: Floats
    """(degree of freedom,): where one Gauss-Newton step would take the change."""
    covariance: Floats

    @property
    def score(self) -> Floats:
        """The log likelihood's gradient along the basis, with all other unknowns refitted."""
        return np.asarray(np.linalg.solve(self.covariance, self.estimate), np.float64)

    @property
    def statistic(self) -> float:
        """It is χ² distributed if nothing has changed."""
        return float(self.estimate @ self.score)

    @property
    def measured(self) -> Floats:
        """The estimate's part along the score, which leaves out directions that the evidence hardly fixes."""
        return self.score * self.statistic / (float(self.score @ self.score) or 1)

    def critical_value(self, level: float = SIGNIFICANCE) -> float:
        from scipy.special import chdtri

        return float(chdtri(len(self.estimate), level / self.hypothesis.rivals))

    def excess(self, level: float = SIGNIFICANCE) -> float:
        """By how much the statistic exceeds its critical value. It is positive for a significant change."""
        return self.statistic - self.critical_value(level)


@dataclass(frozen=True, eq=False)
class Evidence:
    """The normal equations at the calibration, with the landmarks eliminated, as a sum over clusters.

    Errors may be correlated in any way within a cluster. Rows are the flattened (camera, unknown).
    """

    information: Floats
    """(cluster, row, row): the Schur complements."""
    scores: Floats
    """(cluster, row): their right-hand sides."""
    precision: Floats
    """(row, row): the inverse covariance of a sound calibration's errors. It is 0 for what is free."""
    cameras: int

    @staticmethod
    def of(information: Floats, scores: Floats, tolerance: Floats) -> "Evidence":
        """`tolerance` is (camera, unknown): the SD by which each is off in a sound rig; infinite if free."""
        return Evidence(information, scores, np.diag(1 / tolerance.ravel() ** 2), len(tolerance))

    def basis(self, cameras: Sequence[int], unknowns: slice) -> Floats:
        """For a `Hypothesis`: a degree of freedom for each of these unknowns of each of these cameras."""
        rows = np.arange(len(self.precision)).reshape(self.cameras, -1)
        return np.asarray(rows[..., None] == rows[list(cameras), unknowns].ravel(), np.float64)

    def allowing(self, hypothesis: Hypothesis) -> "Evidence":
        """With a change of all clusters taken as found, so that tests ask for what it leaves unexplained."""
        basis = hypothesis.basis.reshape(len(self.precision), -1)
        held = self.precision @ basis
        return replace(self, precision=self.precision - held @ _inverse(basis.T @ held) @ held.T)

    def test(self, hypothesis: Hypothesis) -> Change:
        """The change, if the errors are as the weights take them to be."""
        coupling = self._coupling(hypothesis)
        basis = hypothesis.basis.reshape(coupling.shape)
        score = self.scores[hypothesis.clusters].sum(axis=0) @ basis - self._sound_errors @ coupling
        covariance = _inverse(basis.T @ coupling - coupling.T @ self._sound_covariance @ coupling)
        return Change(hypothesis, covariance @ score, covariance)

    def robust_test(self, hypothesis: Hypothesis) -> Change:
        """The change, with a cluster-robust covariance.

        Few clusters give a noisy sandwich estimate. So the model's covariance is kept, and is widened by the
        mean ratio of the two, which is Rao and Scott's design effect.
        """
        change, followed = self.test(hypothesis), self._sound_covariance @ self._coupling(hypothesis)
        # How each cluster's unknowns move for a unit of change, once all of them have been refitted.
        moves = np.tile(-followed, (len(self.scores), 1, 1))
        moves[hypothesis.clusters] += hypothesis.basis.reshape(followed.shape)
        fitted = self._sound_errors + moves @ change.estimate
        left = self.scores - np.einsum("cij,cj->ci", self.information, fitted)
        by_cluster = np.einsum("ci,cik->ck", left, moves)
        of_score = by_cluster.T @ by_cluster + followed.T @ self.precision @ followed
        design_effect = float(np.trace(change.covariance @ of_score)) / len(of_score)
        return replace(change, covariance=max(1, design_effect) * change.covariance)

    def likeliest(self, hypotheses: Iterable[Hypothesis]) -> Change:
        """The robust test of whichever explains the most, for its degrees of freedom.

        A changed camera makes its sound neighbours look changed too, but always by less.
        """
        return self.robust_test(max(map(self.test, hypotheses), key=Change.excess).hypothesis)

    def _coupling(self, hypothesis: Hypothesis) -> Floats:
        """(row, degree of freedom): the information between every unknown and the change."""
        basis = hypothesis.basis.reshape(len(self.precision), -1)
        rows = basis.any(axis=1)
        return np.asarray(self.information[hypothesis.clusters, rows].sum(axis=0).T @ basis[rows])

    @cached_property
    def _sound_covariance(self) -> Floats:
        return _inverse(self.information.sum(axis=0) + self.precision)

    @cached_property
    def _sound_errors(self) -> Floats:
        """(row,): the fit of the unknowns if nothing has changed."""
        return np.asarray(self._sound_covariance @ self.scores.sum(axis=0))


def _inverse(matrix: Floats) -> Floats:
    return np.linalg.inv(matrix + _RIDGE * np.diag(np.abs(matrix.diagonal()) + 1))
