"""How well two cameras agree on a movement, at any lag between them.

A point and two cameras span an epipolar plane, and both cameras' rays lie in it. So each ray's angle about
the baseline is one signal seen twice, and the lag is the shift at which the two agree best. Each joint's
constant disagreement is left out: it comes from the detector and the calibration, not from time.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rig.model.peaks import prominent_peaks
from rig.model.sampling import rate_of, resample
from rig.model.smoothing import DEFAULT_CUTOFF_HZ, smooth
from triangulate import Camera, Floats

# Views that disagree on more of the movement than this are unrelated; under the other, they agree perfectly.
_WORST_COST, _LEAST_COST = 0.85, 0.01
MATCH = np.log(_WORST_COST / 0.5)
"""The `agreement` of views that disagree on half the movement. Less than that comes by chance."""
_BODIES, _LAGS = 2, 3
_COARSE_HZ, _COARSE_FRAMES = 20.0, 3000
_FEWEST_FRAMES = 5


@dataclass(frozen=True, eq=False)
class BodyRays:
    """One body's joints as one camera saw them."""

    camera: Camera
    time_s: Floats
    rays: Floats
    """(frame, joint, 3)"""
    mirror: list[int]

    @cached_property
    def usual_rays(self) -> Floats:
        return _mean(self.rays)

    def epipolar_error(self, other: "BodyRays") -> float:
        """Small for one body seen twice, whatever the lag. In a crowd, others can move alike by chance."""
        baseline_m = other.camera.position_m - self.camera.position_m
        both = self.usual_rays.any(axis=-1) & other.usual_rays.any(axis=-1)
        errors = np.abs(np.cross(self.usual_rays, other.usual_rays) @ baseline_m)[both]
        return float(errors.mean()) if len(errors) else np.inf


class Pair:
    """One body's epipolar angles in two cameras, (frame, joint) by the camera's name."""

    def __init__(self, first: BodyRays, second: BodyRays) -> None:
        baseline = second.camera.position_m - first.camera.position_m
        baseline = baseline / (np.linalg.norm(baseline) + 1e-12)
        sideways = np.cross(baseline, np.nanmean(first.rays, axis=(0, 1)))
        sideways /= np.linalg.norm(sideways) + 1e-12
        axes = np.array([sideways, np.cross(sideways, baseline)])
        in_plane = [body.rays @ axes.T for body in (first, second)]
        # Near the line itself the angle is all noise, so each joint counts by how far off it usually is.
        leverage = np.minimum(*(_mean(np.linalg.norm(rays, axis=-1)) for rays in in_plane))
        leverage = np.minimum(leverage, leverage[first.mirror])
        # Reading between frames lowers their jitter, which would favour half frames. So smooth first.
        cutoff_hz = min(DEFAULT_CUTOFF_HZ, rate_of(first.time_s) / 5, rate_of(second.time_s) / 5)
        self.angles: dict[str, NDArray[Any]] = {}
        for body, rays in zip((first, second), in_plane, strict=True):
            angles = leverage * _sideless(np.arctan2(rays[..., 0], rays[..., 1]), body.mirror)
            self.angles[body.camera.name] = smooth(angles, rate_of(body.time_s), cutoff_hz).astype(np.float32)
        lags_s, self.cost = _likely_lags([first.time_s, second.time_s], list(self.angles.values()))
        self.lags_s = {second.camera.name: lags_s, first.camera.name: -lags_s}
        """What to add to each camera's times to meet the other's: a few guesses, to search around."""


def pairs_of(firsts: list[BodyRays], seconds: list[BodyRays]) -> list[Pair]:
    """Those that may move alike, from each camera's bodies, the most prominent first."""
    pairs = (
        Pair(first, second)
        for first in firsts[:_BODIES]
        for second in sorted(seconds, key=first.epipolar_error)[:_BODIES]
    )
    return sorted((pair for pair in pairs if pair.cost < 1), key=lambda pair: pair.cost)


def agreement(angles: Floats, other: Floats, other_s: Floats, at_s: Floats) -> Floats:
    """(trial,): how well a window's (frame, joint) agree with the other camera's at (trial, frame) times.

    The log of how much less of the movement they disagree on than unrelated views; so 0 at worst.
    NaN where little of it is seen by both, which says nothing for or against.
    """
    place = np.interp(at_s.T, other_s, np.arange(len(other_s)), np.nan, np.nan)
    before = np.nan_to_num(place).astype(int).clip(max=len(other_s) - 2)
    share = (place - before).astype(np.float32)[..., None]
    seen = other[before] * (1 - share) + other[before + 1] * share
    apart, together = angles[:, None] - seen, angles[:, None] + seen
    counts = np.isfinite(apart).sum(axis=0)
    # A sort puts NaN last, and is ten times faster than NumPy's median that skips them.
    usual = np.take_along_axis(np.sort(apart, axis=0), counts[None] // 2, axis=0)
    enough = counts >= _FEWEST_FRAMES
    residual, movement = (
        (np.fmax(np.abs(x), 0).sum(axis=0) * enough).sum(axis=1) + 1e-9
        for x in (apart - usual, together - _mean(together))
    )
    support = (counts * enough).sum(axis=1)
    score = np.log(_WORST_COST / (residual / movement + _LEAST_COST)).clip(0)
    return np.where(2 * support > support.max(), score, np.nan)


def _likely_lags(times_s: list[Floats], angles: list[Floats]) -> tuple[Floats, float]:
    """The best few lags with half the overlap, by Fourier transforms; and the least cost, 1 for none."""
    from scipy.fft import irfft, next_fast_len, rfft

    rate_hz = max(_COARSE_HZ, _COARSE_FRAMES / max(map(np.ptp, times_s)))
    rate_hz = min(rate_hz, max(map(rate_of, times_s)))
    a, b = (
        resample(series, time_s, np.arange(time_s[0], time_s[-1] + 1e-9, 1 / rate_hz))
        for time_s, series in zip(times_s, angles, strict=True)
    )
    size, shifts = next_fast_len(len(a) + len(b)), np.arange(1 - len(b), len(a))
    spectra_a, spectra_b = (
        [rfft(np.nan_to_num(x**power * np.isfinite(x)), size, axis=0) for power in range(3)]
        for x in (a - _mean(a), b - _mean(b))
    )

    def overlap_sum(power_a: int, power_b: int) -> Floats:
        return np.asarray(irfft(spectra_a[power_a] * spectra_b[power_b].conj(), size, axis=0)[shifts])

    counts, sum_a, sum_b = np.rint(overlap_sum(0, 0)), overlap_sum(1, 0), overlap_sum(0, 1)
    per_count = 1 / np.maximum(counts, 1)
    shared = (overlap_sum(1, 1) - sum_a * sum_b * per_count).sum(axis=1)
    total = (overlap_sum(2, 0) + overlap_sum(0, 2) - (sum_a**2 + sum_b**2) * per_count).sum(axis=1)
    enough = (counts.sum(axis=1) >= counts.sum(axis=1).max() / 2) & (total > 1e-12)
    costs = np.where(enough, 1 - 2 * shared / np.maximum(total, 1e-12), 2)
    minima = prominent_peaks(-np.concatenate([[2], costs, [2]]), height=-1, prominence=0.05) - 1
    best = minima[np.argsort(costs[minima], kind="stable")[:_LAGS]]
    return shifts[best] / rate_hz + times_s[0][0] - times_s[1][0], float(costs[best].min(initial=1))


def _sideless(angles: Floats, mirror: list[int]) -> Floats:
    """Each left and right pair as its lesser and its greater, which a swap of sides leaves as they are."""
    twins = angles[:, mirror]
    return np.where(np.arange(len(mirror)) < mirror, np.minimum(angles, twins), np.maximum(angles, twins))


def _mean(values: Floats) -> Floats:
    return np.asarray(np.nansum(values, axis=0) / np.maximum(np.isfinite(values).sum(axis=0), 1))
