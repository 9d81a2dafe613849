"""The people that placed cameras see together, and the bundle adjustment of the cameras on their joints."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod

import numpy as np

from rig.association.detector import DETECTOR_ERROR, KEYPOINT_SD, SAME_SPOT
from rig.association.resampling import at_instants
from rig.association.sides import mend_sides
from rig.calibration.people.correspondence import FEWEST_JOINTS, repeat_weights
from rig.model.motion import Keypoints
from rig.model.skeleton import Skeleton, body_size
from rig.signal.sampling import rate_of, row_medians
from rig.sync.instants import SAMPLE_SIZE, search_rate_hz
from rig.sync.observations import LEAST_NOISE_PX
from rig.tracking.people import find_people
from triangulate import Bools, Floats, Ints, Rig, Timing
from triangulate.bundle import adjust
from triangulate.intersect import median_square
from triangulate.point_scene import PointScene, PointViews

FEWEST_BODIES = 8
"""Nothing is estimated from fewer bodies than this, which is half a second of one person."""
MOST_BODIES = 600
"""A fit uses at most this many bodies. More add little, since a detector's errors recur."""
# A skeleton with more joints has a face or hands, which would outvote the body, so those are not fitted.
_MOST_JOINTS = 30
# It takes this many different bodies to tell a camera's bias from the noise. It was set on `balancing`.
_BODIES_FOR_A_BIAS = 40
# No joint's noise counts as less than this share of the usual one. At 1, simulated refits were worse.
_LEAST_NOISE_SHARE = 0.7
# The joints of one body share their errors. With this factor on the variances, stated errors cover real ones.
_VARIANCE_FACTOR = 10.0
# In body sizes: the greatest median residual of a camera that explains the people. Real ones reach 0.022.
_EXPLAINED = 0.025


@dataclass(frozen=True, eq=False)
class Crowd:
    """A body is one person at one instant. Bodies are sorted by instant."""

    skeleton: Skeleton
    time_s: Floats
    """(tick,)"""
    tick: Ints
    person: Ints
    pixels: Floats
    """(camera, body, joint, 2), with left and right mended; NaN = unseen."""
    velocity: Floats
    """The same, in pixels a second."""

    def __len__(self) -> int:
        return len(self.tick)

    def only(self, chosen: Bools | Ints) -> "Crowd":
        pixels, velocity = self.pixels[:, chosen], self.velocity[:, chosen]
        return Crowd(self.skeleton, self.time_s, self.tick[chosen], self.person[chosen], pixels, velocity)

    def thinned(self, rig: Rig, most: int) -> "Crowd":
        """A weighted sample of at most so many bodies, which favours those that repeat no other."""
        if len(self) <= most:
            return self
        order = np.random.default_rng(0).permutation(len(self))[: 5 * most]
        weights = self.only(order).weights(rig)
        # Every camera keeps its share, however seldom it sees anyone.
        weights *= (self.seen[:, order] / np.maximum(self.seen.sum(axis=1, keepdims=True), 1)).sum(axis=0)
        draw = np.random.default_rng(1).exponential(size=len(order)) / weights
        return self.only(np.sort(order[np.argsort(draw)[:most]]))

    @cached_property
    def seen(self) -> Bools:
        """(camera, body)"""
        return np.asarray(np.isfinite(self.pixels[..., 0]).any(axis=2))

    def weights(self, rig: Rig) -> Floats:
        """(body,): each one's share of an independent observation."""
        xyz_m = rig.triangulate(self.pixels[:, :, self.skeleton.matched])
        return repeat_weights(xyz_m, SAME_SPOT * body_size(xyz_m))


def clock(keypoints: Sequence[Keypoints]) -> Floats:
    """Even ticks from 0 that cover every recording, on whole frames of the slowest camera."""
    end_s = max(view.time_s[-1] for view in keypoints)
    period_s = 1 / search_rate_hz(min(rate_of(view.time_s) for view in keypoints) or 1.0, end_s, SAMPLE_SIZE)
    return np.arange(end_s // period_s + 2) * period_s


def gather(
    rig: Rig, keypoints: Sequence[Keypoints], offsets_s: Floats, time_s: Floats, wanted: Ints
) -> Crowd:
    """Everyone whom two cameras or more see at the `wanted` ticks of `time_s`, bystanders too."""
    views = []
    for view, offset_s, camera in zip(keypoints, offsets_s, rig, strict=True):
        read = at_instants(view, time_s[wanted] - offset_s, camera)
        views.append(replace(read, time_s=time_s, frame=wanted[read.frame]))
    skeleton = views[0].skeleton
    nobody = np.empty((len(rig), 0, len(skeleton.joints), 2))
    ticks, pixels, velocity = [np.empty(0, np.int64)], [nobody], [nobody]
    for person in find_people(rig, views):
        ticks.append(person.frames)
        pixels.append(mend_sides(rig, person.pixels(views, person.frames.tolist()), skeleton))
        velocity.append(_velocity(rig.project(rig.triangulate(pixels[-1])), time_s[person.frames]))
    tick, people = np.concatenate(ticks), np.repeat(np.arange(len(ticks)) - 1, list(map(len, ticks)))
    crowd = Crowd(skeleton, time_s, tick, people, np.hstack(pixels), np.hstack(velocity))
    placed = np.isfinite(rig.triangulate(crowd.pixels[:, :, skeleton.matched])[..., 0])
    whole = np.flatnonzero(placed.sum(axis=1) >= min(FEWEST_JOINTS, len(skeleton.matched)))
    return crowd.only(whole[np.argsort(tick[whole], kind="stable")])


def residuals(rig: Rig, crowd: Crowd) -> tuple[Floats, Floats]:
    """(camera, body, joint) twice: each view's residual in body sizes, and the body's size in pixels."""
    xyz_m = rig.triangulate(crowd.pixels)
    focals_px = np.array([camera.lens.focal_px for camera in rig])[:, None, None]
    distances_m = np.linalg.norm(xyz_m - rig.positions_m[:, None, None], axis=-1)
    sizes_px = body_size(xyz_m[:, crowd.skeleton.matched]) * focals_px / distances_m
    return np.linalg.norm(rig.project(xyz_m) - crowd.pixels, axis=-1) / sizes_px, sizes_px


def medians(rows: Floats) -> Floats:
    """(row, ...) -> (row,): of the values that are not NaN, or NaN without any."""
    return row_medians(rows.reshape(len(rows), -1)) if rows.size else np.full(len(rows), np.nan)


def support(rig: Rig, crowd: Crowd) -> tuple[float, bool]:
    """The joints that the cameras agree on, each counted by how well; and whether every camera agrees."""
    if not len(crowd):
        return 0.0, False
    errors = residuals(rig, crowd)[0]
    count = np.nansum(1 / (1 + (2 * errors / DETECTOR_ERROR) ** 2))
    return float(count), bool((medians(errors) < _EXPLAINED).all())


def people_support(rig: Rig, keypoints: Sequence[Keypoints]) -> float:
    """How well a rig explains keypoints that are in step, to choose between readings of a picture's size."""
    rig, time_s = rig.with_timings([Timing()] * len(rig)), clock(keypoints)
    return prod(support(rig, gather(rig, keypoints, np.zeros(len(rig)), time_s, np.arange(len(time_s)))))


def adjusted(rig: Rig, crowd: Crowd, free: Bools, earlier_m: Floats | None = None) -> PointScene:
    """The cameras fitted to these bodies, with a noise for each joint and a bias for each camera's joint."""
    errors, sizes_px = residuals(rig, crowd)
    used, weights = np.isfinite(errors), crowd.weights(rig)
    errors = errors / np.sqrt(median_square(used))
    noise = np.fmax(medians(errors.T), _LEAST_NOISE_SHARE * np.nanmedian(errors))
    sd_px = np.fmax(medians(sizes_px)[:, None, None] * noise, LEAST_NOISE_PX)
    if used.shape[2] > _MOST_JOINTS and crowd.skeleton.drawn:
        used &= np.isin(np.arange(used.shape[2]), crowd.skeleton.drawn)
    pixels = np.where(used[..., None], crowd.pixels, np.nan)
    # On one spot a bias can't be told from noise that repeats, which the weights have allowed for already.
    bias_sd_px = KEYPOINT_SD * sizes_px * min(1.0, weights.sum() / _BODIES_FOR_A_BIAS) ** 2
    points = PointViews.of(pixels, crowd.velocity, sd_px, bias_sd_px, weights)
    scene = PointScene.of(rig, points, earlier_m)
    return adjust(scene, points, free, _VARIANCE_FACTOR, iterations=25, least_gain=0.02).scene


def _velocity(pixels: Floats, time_s: Floats) -> Floats:
    """Central differences; but 0 where the steps before and after disagree, as they do beside an outlier."""
    rates = np.diff(pixels, axis=1) / np.diff(time_s)[:, None, None]
    before, after = rates[:, :-1], rates[:, 1:]
    steady = np.linalg.norm(after - before, axis=-1) < np.linalg.norm(after + before, axis=-1)
    velocity = np.zeros_like(pixels)
    velocity[:, 1:-1] = np.where(steady[..., None], (before + after) / 2, 0)
    return velocity
