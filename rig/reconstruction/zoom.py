"""Which cameras' pictures are zoomed against their calibration, as electronic stabilisation zooms them.

A stabiliser crops the picture about its middle and keeps its size. The score test is asked of each set of
cameras that may have done so, all by one factor or each by its own.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import comb

import numpy as np

from rig.model.notes import Note
from rig.problems import Problem
from triangulate import Camera, Floats, Rig
from triangulate.changes import Change, Evidence, Hypothesis
from triangulate.parameters import FOCAL

# The significance level at which a zoom changes the results. At the shared level it is only named.
# This and the next two were set on `balancing`, and on another seed of `benchmarks/zoom.py`.
_CERTAIN = 1e-4
# The same for two cameras. With no third view, a detector's slow drift in one of them can look like a zoom.
_CERTAIN_OF_TWO = 1e-10
# How many times likelier a zoom in is than a zoom out. It tells one camera's zoom from all the others'.
_ODDS_OF_ZOOM_IN = 10
# The RMS share by which lengths may still be off once a zoom is allowed for: under half a stabiliser's 10%.
_MOST_SCALE_SD = 0.04


@dataclass(frozen=True)
class Zoom:
    """The likeliest zoom, and how sure it is."""

    factors: Mapping[str, float]
    """By camera, how many times larger things look than at calibration. Unzoomed cameras are left out."""
    change: Change
    certain: bool
    """There is a zoom, though it may not be known how large it is, or whose."""
    scale_sd: float
    """The RMS share by which lengths are still off once `factors` are allowed for."""

    @property
    def measured(self) -> bool:
        """Whether it is known well enough to be allowed for."""
        return self.certain and self.scale_sd <= _MOST_SCALE_SD

    @property
    def description(self) -> Problem:
        by_share: dict[float, list[str]] = {}
        for name, factor in self.factors.items():
            by_share.setdefault(round(factor - 1, 2), []).append(name)
        each = [Problem("zoomed_by", larger=s > 0, share=abs(s), cameras=c) for s, c in by_share.items()]
        return Problem("zoom_found", certain=self.certain, each=each)

    @property
    def note(self) -> Note:
        """What the reader of a trial's results must know of it."""
        factors = {name: round(factor, 4) for name, factor in self.factors.items()}
        if self.measured:
            return Note("zoom_corrected", zoom=self.description, factors=factors, scale_sd=self.scale_sd)
        return Note(
            "pictures_zoomed" if self.certain else "zoom_suspected", zoom=self.description, factors=factors
        )


def likeliest_zoom(evidence: Evidence, names: Sequence[str]) -> Zoom | None:
    """The zoom of these cameras that explains the most, if it is significant."""
    candidates = list(_candidates(evidence))
    excesses = np.array([candidate.excess() for candidate in candidates])
    best = candidates[excesses.argmax()]
    if (change := evidence.robust_test(best.hypothesis)).excess() <= 0:
        return None
    # Lengths go with the cameras' mean log zoom. Other sets that explain nearly as much add to its error,
    # each by its Akaike weight.
    *scales, scale = (_log_zooms(each).mean(axis=0) @ each.estimate for each in (*candidates, change))
    weights = np.exp((excesses - excesses.max()) / 2 * change.statistic / best.statistic)
    weights /= weights.sum()
    gradient = _log_zooms(change).mean(axis=0)
    variance = gradient @ change.covariance @ gradient + weights @ np.subtract(scales, scale) ** 2
    factors = np.exp(_log_zooms(change) @ change.estimate)
    return Zoom(
        {names[camera]: float(factors[camera]) for camera in change.hypothesis.cameras},
        change,
        change.excess(_CERTAIN if len(names) > 2 else _CERTAIN_OF_TWO) > 0,
        float(np.sqrt(variance)),
    )


def least_common_zoom(evidence: Evidence) -> float:
    """About the smallest share by which all cameras could have zoomed, and it be certain."""
    each_its_own = evidence.basis(range(evidence.cameras), FOCAL)
    change = evidence.robust_test(Hypothesis(each_its_own.sum(axis=-1, keepdims=True)))
    return float(np.sqrt(change.critical_value(_CERTAIN) * change.covariance.item()))


def zoomed_in(rig: Rig, factors: Mapping[str, float]) -> Rig:
    """The same cameras, with these zooms about the middles of their pictures."""

    def zoomed(camera: Camera, factor: float) -> Camera:
        lens = camera.lens
        matrix = np.diag([factor, factor, 1]) @ lens.matrix
        matrix[:2, 2] -= (factor - 1) * last_pixel(camera) / 2
        return replace(camera, lens=replace(lens, matrix=matrix))

    return replace(rig, cameras=tuple(zoomed(c, factors[c.name]) if c.name in factors else c for c in rig))


def last_pixel(camera: Camera) -> Floats:
    return np.subtract(camera.lens.picture_size, 1.0)


def _candidates(evidence: Evidence) -> Iterator[Change]:
    """Test each camera alone, and each number of those whose own zooms are the greatest or the least."""
    count = evidence.cameras
    order = evidence.test(Hypothesis(evidence.basis(range(count), FOCAL))).estimate.argsort().tolist()
    sets = {tuple(sorted(some)) for i in range(count) for some in (order[i:], order[: i + 1], [order[i]])}
    for cameras in sorted(sets):
        each_its_own = evidence.basis(cameras, FOCAL)
        for basis in (each_its_own.sum(axis=-1, keepdims=True), each_its_own)[: len(cameras)]:
            change = evidence.test(Hypothesis(basis))
            rivals = comb(count, len(cameras)) * (1 if (change.estimate > 0).all() else _ODDS_OF_ZOOM_IN)
            yield replace(change, hypothesis=Hypothesis(basis, rivals=rivals))


def _log_zooms(change: Change) -> Floats:
    """(camera, degree of freedom): each camera's log zoom for one unit of the change."""
    return change.hypothesis.basis[:, FOCAL.start]
