"""How well two cameras agree on a movement, at any lag between them.

A point and two cameras span an epipolar plane, and both cameras' rays lie in it. So each ray's angle about
the baseline is one signal seen twice, and the lag is the shift at which the two agree best. Each joint's
constant disagreement is left out: it comes from the detector and the calibration, not from time.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.fft import irfft, rfft
from numpy.typing import NDArray

from rig.model.peaks import prominent_peaks
from rig.model.sampling import rate_of, resample, row_medians
from rig.model.smoothing import DEFAULT_CUTOFF_HZ, smooth
from triangulate import Camera, Floats, Ints

# In body sizes: views that agree more closely than this do so by luck.
_FLOOR = 0.005
# A detector errs by less than the one, so more counts doubly; and can fake a movement of less than the other.
_GROSS, _SLIGHT = 0.04, 0.015
# Unrelated views come to about a third in the ratio of movement to disagreement.
_CHANCE = 1 / 3
_BODIES, _LAGS = 2, 3
_COARSE_HZ, _COARSE_FRAMES = 20.0, 3000
_LONGEST_TRAVEL_S = 3.0
# A lag whose cost is this near the least is worth a search too.
_NEARLY = 0.25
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

    @cached_property
    def size(self) -> float:
        """The angle that the body spans. For a lone point, a part of the space that it covers."""
        rays = self.rays[np.isfinite(self.rays).any(axis=(1, 2))]
        spans = np.linalg.norm(np.fmax.reduce(rays, axis=1) - np.fmin.reduce(rays, axis=1), axis=-1)
        return float(np.median(spans) or np.nanstd(rays, axis=0).max() or 1)

    def travel(self, within_s: float) -> Floats:
        """(joint,): how far it or its twin goes in that time when it is quickest, in body sizes."""
        # The median of each third of a second, which neither an outlier nor a swap of sides moves.
        block = int(np.clip(rate_of(self.time_s) / 3, 1, len(self.time_s) // 4))
        blocks = self.rays[: len(self.rays) // block * block].reshape(-1, block, *self.rays.shape[1:])
        rays = row_medians(np.moveaxis(blocks, 1, -1))
        rays[2 * np.isfinite(blocks).sum(axis=1) <= block] = np.nan
        steps = min(within_s, _LONGEST_TRAVEL_S) * rate_of(self.time_s) / block
        farthest = np.zeros(rays.shape[:2])
        for apart in range(1, min(int(np.ceil(steps)) + 1, len(rays))):
            later = (rays[apart:], rays[apart:, self.mirror])
            moved = np.fmin(*(np.linalg.norm(each - rays[:-apart], axis=-1) for each in later))
            farthest[:-apart] = np.fmax(farthest[:-apart], moved * min(steps / apart, 1))
        travel = np.percentile(farthest, 90, axis=0) / self.size
        return np.asarray(np.maximum(travel, travel[self.mirror]))

    def epipolar_error(self, other: "BodyRays") -> float:
        """Small for one body seen twice, whatever the lag. In a crowd, others can move alike by chance."""
        baseline_m = other.camera.position_m - self.camera.position_m
        both = self.usual_rays.any(axis=-1) & other.usual_rays.any(axis=-1)
        errors = np.abs(np.cross(self.usual_rays, other.usual_rays) @ baseline_m)[both]
        return float(errors.mean()) if len(errors) else np.inf


class Pair:
    """One body's epipolar angles in two cameras, in body sizes: (frame, joint) by the camera's name."""

    def __init__(self, first: BodyRays, second: BodyRays) -> None:
        baseline = second.camera.position_m - first.camera.position_m
        baseline = baseline / (np.linalg.norm(baseline) + 1e-12)
        sideways = np.cross(baseline, np.nanmean(first.rays, axis=(0, 1)))
        sideways /= np.linalg.norm(sideways) + 1e-12
        axes = np.array([sideways, np.cross(sideways, baseline)])
        in_plane = [body.rays @ axes.T for body in (first, second)]
        # Near the line itself the angle is all noise, so each joint counts by how far off it usually is.
        leverage = np.minimum(*(_mean(np.linalg.norm(rays, axis=-1)) for rays in in_plane))
        # A limb that is mostly hidden must not take its twin with it.
        seen = np.minimum(*(np.isfinite(rays[..., 0]).mean(axis=0) for rays in in_plane))
        alike = np.abs(seen - seen[first.mirror]) < (seen + seen[first.mirror]) / 3
        mirror = np.where(alike, first.mirror, np.arange(len(seen)))
        leverage = np.minimum(leverage, leverage[mirror]) / min(first.size, second.size)
        # Reading between frames lowers their jitter, which would favour half frames. So smooth first.
        rate_hz = min(rate_of(first.time_s), rate_of(second.time_s))
        cutoff_hz = float(np.clip(DEFAULT_CUTOFF_HZ, rate_hz / 10, rate_hz / 5))
        self.angles: dict[str, NDArray[Any]] = {}
        for body, rays in zip((first, second), in_plane, strict=True):
            angles = leverage * _sideless(np.arctan2(rays[..., 0], rays[..., 1]), mirror)
            self.angles[body.camera.name] = smooth(angles, rate_of(body.time_s), cutoff_hz).astype(np.float32)
        lags_s, self.cost = _likely_lags([first.time_s, second.time_s], list(self.angles.values()))
        self.lags_s = {second.camera.name: lags_s, first.camera.name: -lags_s}
        """What to add to each camera's times to meet the other's: a few guesses, to search around."""


def pairs_of(firsts: list[BodyRays], seconds: list[BodyRays]) -> list[Pair]:
    """Those that may move alike, from each camera's bodies, the most prominent first."""
    pairs = [
        Pair(first, second)
        for first in firsts[:_BODIES]
        for second in sorted(seconds, key=first.epipolar_error)[:_BODIES]
    ]
    # Other people match a little by chance, and each such pair would cost a search of its own.
    most = (1 + min((pair.cost for pair in pairs), default=1)) / 2
    return sorted((pair for pair in pairs if pair.cost < most), key=lambda pair: pair.cost)


def agreement(angles: Floats, other: Floats, other_s: Floats, at_s: Floats) -> Floats:
    """(2, trial): the evidence that a window's (frame, joint) are the other camera's at (trial, frame) times,
    and the share of the window that both saw.

    Each joint adds the log of how far the movement that both views see exceeds their disagreement. So a
    still joint adds nothing, nor does one whose detector errs in one view, and one moving limb is enough.
    """
    place = np.interp(at_s.T, other_s, np.arange(len(other_s)), np.nan, np.nan)
    before = np.nan_to_num(place).astype(int).clip(max=len(other_s) - 2)
    part = (place - before).astype(np.float32)[..., None]
    there = other[before] * (1 - part) + other[before + 1] * part
    apart = angles[:, None] - there
    seen = np.isfinite(apart)
    counts = seen.sum(axis=0, dtype=np.float32)

    def mean(values: Floats) -> Floats:
        return np.asarray(np.where(seen, values, 0).sum(axis=0) / counts.clip(1))

    shared = mean(np.minimum(*(np.abs(view - mean(view)) for view in (angles[:, None], there))))
    # An outlier counts for no more than a complete mismatch.
    residual = mean(np.minimum(np.abs(apart - row_medians(np.moveaxis(apart, 0, -1))), shared / _CHANCE))
    ratios = shared / (_FLOOR + residual + residual**2 / _GROSS)
    # A joint's weight is the same at every lag, or one at which two views' gaps coincide would be favoured.
    most = counts.max(axis=0)
    weights = (counts >= np.maximum(most / 2, _FEWEST_FRAMES)) * most / max(most.max(), 1)
    evidence = weights * (shared / _SLIGHT).clip(max=1) * np.log((ratios / _CHANCE).clip(1))
    shares = counts.max(axis=1) / len(angles)
    return np.array([shares * evidence.sum(axis=1), shares])


def _likely_lags(times_s: list[Floats], angles: list[Floats]) -> tuple[Floats, float]:
    """The best few lags with half the overlap, by Fourier transforms; and the least cost, 1 for none."""
    rate_hz = max(_COARSE_HZ, _COARSE_FRAMES / max(map(np.ptp, times_s)))
    rate_hz = min(rate_hz, max(map(rate_of, times_s)))
    a, b = (
        resample(series, time_s, np.arange(time_s[0], time_s[-1] + 1e-9, 1 / rate_hz))
        for time_s, series in zip(times_s, angles, strict=True)
    )
    size, shifts = 1 << (len(a) + len(b)).bit_length(), np.arange(1 - len(b), len(a))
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
    most = min(1, costs.min() + _NEARLY)
    minima = prominent_peaks(-np.concatenate([[2], costs, [2]]), height=-most, prominence=0.05) - 1
    best = minima[np.argsort(costs[minima], kind="stable")[:_LAGS]]
    return shifts[best] / rate_hz + times_s[0][0] - times_s[1][0], float(costs[best].min(initial=1))


def _sideless(angles: Floats, mirror: Ints) -> Floats:
    """Each left and right pair as its lesser and its greater, which a swap of sides leaves as they are."""
    twins = angles[:, mirror]
    return np.where(np.arange(len(mirror)) < mirror, np.minimum(angles, twins), np.maximum(angles, twins))


def _mean(values: Floats) -> Floats:
    return np.asarray(np.nansum(values, axis=0) / np.maximum(np.isfinite(values).sum(axis=0), 1))
