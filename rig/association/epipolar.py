"""How well two cameras agree on a movement, at any lag between them.

A point and two cameras span an epipolar plane, and both cameras' rays lie in it. So each ray's angle about
the baseline is one signal seen twice, and the lag is the shift at which the two agree best.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rig.association.detector import DETECTOR_ERROR
from rig.model.motion import MOST_PEOPLE, Keypoints
from rig.model.skeleton import body_size
from rig.pose.in_picture import people_in_picture
from rig.signal.correlation import lagged_sums
from rig.signal.despiking import despiked
from rig.signal.sampling import rate_of, row_medians
from triangulate import Camera, Floats, Ints

LEAST_PROMINENCE = 0.2
"""Anyone with a smaller share of the first person's size and time in view is in the picture's background.
It was chosen, not fitted: an adult has it at five times the first person's distance."""
_MANY_FRAMES = 3000
"""A recording with more frames than this is searched in every other frame, which halves the work..."""
_HIGH_RATE_HZ = 45
"""...unless its rate is under this, as at 30 Hz, where a quick step would fall between those frames."""
_FEWEST_FRAMES = 5
"""A joint that two views share for fewer frames of a window than this would agree by chance."""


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
        return float(body_size(self.rays) or np.nanstd(self.rays, axis=0).max() or 1)

    def travel(self, within_s: float) -> Floats:
        """(joint,): the 90th percentile of how far it or its twin goes in that time, in body sizes."""
        # The median of each third of a second is moved neither by an outlier nor by a swap of sides.
        block = int(np.clip(rate_of(self.time_s) / 3, 1, len(self.time_s) // 4))
        blocks = self.rays[: len(self.rays) // block * block].reshape(-1, block, *self.rays.shape[1:])
        rays = row_medians(np.moveaxis(blocks, 1, -1))
        rays[2 * np.isfinite(blocks).sum(axis=1) <= block] = np.nan
        steps, farthest = within_s * rate_of(self.time_s) / block, np.zeros(rays.shape[:2])
        for apart in range(1, min(int(np.ceil(steps)) + 1, len(rays))):
            later = (rays[apart:], rays[apart:, self.mirror])
            moved = np.fmin(*(np.linalg.norm(each - rays[:-apart], axis=-1) for each in later))
            farthest[:-apart] = np.fmax(farthest[:-apart], moved * min(steps / apart, 1))
        travel = np.percentile(farthest, 90, axis=0) / self.size
        return np.asarray(np.maximum(travel, travel[self.mirror]))

    def epipolar_error(self, other: "BodyRays") -> float:
        """The mean epipolar error of the joints' mean rays. It is small for one body, whatever the lag."""
        baseline_m = other.camera.position_m - self.camera.position_m
        both = self.usual_rays.any(axis=-1) & other.usual_rays.any(axis=-1)
        errors = np.abs(np.cross(self.usual_rays, other.usual_rays) @ baseline_m)[both]
        return float(errors.mean()) if len(errors) else np.inf


def bodies_in(camera: Camera, view: Keypoints) -> list[BodyRays]:
    """The people who stand out in one picture, the most prominent first. Who is who isn't known yet."""
    if len(view.time_s) > _MANY_FRAMES and rate_of(view.time_s) > _HIGH_RATE_HZ:
        view = view.rows(view.frame % 2 == 0)
        view = replace(view, time_s=view.time_s[::2], frame=view.frame // 2)
    joints = view.skeleton.matched
    people = (
        people_in_picture(view, MOST_PEOPLE, LEAST_PROMINENCE) if len(view.time_s) >= _FEWEST_FRAMES else []
    )
    rays, mirror = [camera.rays(pixels[:, joints]) for _, pixels in people], view.skeleton.mirror(joints)
    return [BodyRays(camera, view.time_s, body, mirror) for body in rays if np.isfinite(body).any()]


def epipolar_angles(first: BodyRays, second: BodyRays) -> list[Floats]:
    """(frame, joint) for each: its rays' angles about the baseline, scaled to body sizes."""
    baseline = second.camera.position_m - first.camera.position_m
    baseline = baseline / (np.linalg.norm(baseline) + 1e-12)
    sideways = np.cross(baseline, first.usual_rays.sum(axis=0))
    sideways /= np.linalg.norm(sideways) + 1e-12
    axes = sideways, np.cross(sideways, baseline)
    # Near the baseline the angle is all noise, so each joint counts by how far from it it usually is.
    leverage = np.minimum(*(np.hypot(*(body.usual_rays @ axis for axis in axes)) for body in (first, second)))
    # A limb that is mostly hidden must not take its twin with it.
    seen = np.minimum(*(np.isfinite(body.rays[..., 0]).mean(axis=0) for body in (first, second)))
    alike = np.abs(seen - seen[first.mirror]) < (seen + seen[first.mirror]) / 3
    mirror = np.where(alike, first.mirror, np.arange(len(seen)))
    leverage = np.minimum(leverage, leverage[mirror]) / min(first.size, second.size)
    angles = (np.arctan2(*(body.rays @ axis for axis in axes)) for body in (first, second))
    return [despiked(leverage * _sideless(each, mirror)) for each in angles]


def agreement(other: Floats, own: Floats, starts: Ints, length: int, lags: Ints) -> tuple[Floats, Floats]:
    """(window, lag) twice: the evidence that `own[tick]` is `other[tick + lag]`, and the share that both saw.

    Both are (tick, joint). The windows have these starts and this length. Each joint adds its two views'
    mutual information, -log(1 - ρ²) / 2, where ρ is Lin's concordance with the noise added. So a still joint
    adds nothing, nor does one whose detector errs in one view, nor a constant disagreement; and one moving
    limb is enough.
    """
    reach = np.arange(lags.min(), lags.max() + length)
    powers = (
        _powers(other, np.add.outer(reach, starts)),
        _powers(own, np.add.outer(np.arange(length), starts)),
    )
    sums = lagged_sums(*powers, lags - lags.min(), _moments)
    count, sum_a, sum_b, sum_ab, sum_squares = sums.swapaxes(0, 1)
    count = np.rint(count)
    each = 1 / count.clip(1)
    variance = (sum_squares - (sum_a**2 + sum_b**2) * each).clip(0) * each + DETECTOR_ERROR**2
    concordance = (2 * (sum_ab - sum_a * sum_b * each) * each / variance).clip(0)
    # A joint's weight is the same at every lag, or one at which two views' gaps coincide would be favoured.
    most = count.max(axis=0)
    weights = (
        (count >= np.maximum(most / 2, _FEWEST_FRAMES)) * most / most.max(axis=-1, keepdims=True).clip(1)
    )
    shares = count.max(axis=-1) / length
    return (shares * (-weights * np.log1p(-(concordance**2))).sum(axis=-1) / 2).T, shares.T


def best_agreement(angles: Floats) -> float:
    """The evidence that `agreement` would find in a view that showed exactly this (tick, joint)."""
    variance = 2 * _mean((angles - _mean(angles)) ** 2)
    return float(-np.log1p(-((variance / (variance + DETECTOR_ERROR**2)) ** 2)).sum() / 2)


def _powers(series: Floats, ticks: Ints) -> NDArray[np.float32]:
    """(tick, 3, window, joint): 1, x and x² at (tick, window), or 0 where unseen or outside the series."""
    centred = np.vstack([series - _mean(series), np.full_like(series[:1], np.nan)]).astype(np.float32)
    seen, values = (
        each[ticks.clip(-1, len(series))] for each in (np.isfinite(centred), np.nan_to_num(centred))
    )
    return np.stack([seen, values, values**2], axis=1)


def _moments(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    """Of two series' `_powers`: 1, a, b, ab, and a² + b², wherever both were seen."""
    (one, a, aa), (also, b, bb) = a.swapaxes(0, 1), b.swapaxes(0, 1)
    return np.stack([one * also, a * also, one * b, a * b, aa * also + one * bb], axis=1)


def _sideless(angles: Floats, mirror: Ints) -> Floats:
    """Each left and right pair as its lesser and its greater, which a swap of sides leaves as they are."""
    twins = angles[:, mirror]
    return np.where(np.arange(len(mirror)) < mirror, np.minimum(angles, twins), np.maximum(angles, twins))


def _mean(values: Floats) -> Floats:
    return np.asarray(np.nansum(values, axis=0) / np.maximum(np.isfinite(values).sum(axis=0), 1))
