"""The people that placed cameras see together, and the bundle adjustment of the cameras on their joints."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rig.association.resampling import at_instants
from rig.calibration.people.correspondence import FEWEST_JOINTS, novelty
from rig.model.motion import Keypoints
from rig.model.skeleton import Skeleton
from rig.signal.sampling import rate_of, row_medians
from triangulate import Bools, Floats, Ints, Rig, Timing
from triangulate.bundle import adjust
from triangulate.point_scene import PointScene, PointViews

_RATE_HZ, _FEWEST_TICKS = 15, 150
_MOST_JOINTS = 30
_BODIES_FOR_A_BIAS = 40
_BIAS = 0.008
"""In body sizes: what a camera adds to a joint wherever the person is."""
_OVERCONFIDENCE = 10.0
"""The joints of one body share their errors, and so count as a few."""
_SAME_SPOT = 0.15
"""In body sizes. Within it a detector makes the same errors again, so they don't average out."""
_DETECTOR_ERROR, _LEAST_NOISE = 0.025, 0.001
"""In body sizes."""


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
        """So many bodies at most, of which few repeat another."""
        if len(self) <= most:
            return self
        order = np.random.default_rng(0).permutation(len(self))[: 5 * most]
        fresh = self.only(order).novelty(rig)
        # Every camera keeps its share, however seldom it sees anyone.
        fresh *= (self.seen[:, order] / np.maximum(self.seen.sum(axis=1, keepdims=True), 1)).sum(axis=0)
        draw = np.random.default_rng(1).exponential(size=len(order)) / fresh
        return self.only(np.sort(order[np.argsort(draw)[:most]]))

    @cached_property
    def seen(self) -> Bools:
        """(camera, body)"""
        return np.asarray(np.isfinite(self.pixels[..., 0]).any(axis=2))

    def novelty(self, rig: Rig) -> Floats:
        xyz_m = rig.triangulate(self.pixels[:, :, self.skeleton.matched])
        return novelty(xyz_m, np.full(len(self), body_size(xyz_m)), _SAME_SPOT)


def clock(keypoints: Sequence[Keypoints]) -> Floats:
    """Even ticks from 0 that cover every recording, on whole frames of the slowest camera."""
    rate_hz = min(rate_of(view.time_s) for view in keypoints) or 1.0
    end_s = max(view.time_s[-1] for view in keypoints)
    period_s = max(1, round(rate_hz * min(1 / _RATE_HZ, end_s / _FEWEST_TICKS))) / rate_hz
    return np.arange(end_s // period_s + 2) * period_s


def gather(rig: Rig, keypoints: Sequence[Keypoints], offsets_s: Floats, time_s: Floats) -> Crowd:
    """Everyone whom two cameras or more see at these instants, bystanders too."""
    # Not at the top: a calibration from a board loads this file, and would wait for numba.
    from rig.association.sides import mend_sides
    from rig.tracking.people import find_people

    views = [
        replace(at_instants(view, time_s - offset_s, camera), time_s=time_s)
        for view, offset_s, camera in zip(keypoints, offsets_s, rig, strict=True)
    ]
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


def body_size(xyz_m: Floats) -> float:
    """The usual diagonal of the box around (body, joint, 3)."""
    return float(np.nanmedian(np.linalg.norm(np.fmax.reduce(xyz_m, 1) - np.fmin.reduce(xyz_m, 1), axis=-1)))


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


def support(rig: Rig, crowd: Crowd) -> float:
    """How many joints the cameras agree on, each counted by how well."""
    return float(np.nansum(1 / (1 + (residuals(rig, crowd)[0] / 0.01) ** 2))) if len(crowd) else 0.0


def agreed(rig: Rig, crowd: Crowd) -> bool:
    """Every camera's residuals are no larger than a detector's errors make them."""
    return bool(len(crowd) and (medians(residuals(rig, crowd)[0]) < _DETECTOR_ERROR).all())


def people_support(rig: Rig, keypoints: Sequence[Keypoints]) -> float:
    """Of keypoints at common instants, to choose between readings of a picture's size. 0 for a misfit."""
    rig = rig.with_timings([Timing()] * len(rig))
    crowd = gather(rig, keypoints, np.zeros(len(rig)), clock(keypoints))
    return support(rig, crowd) * agreed(rig, crowd)


def adjusted(rig: Rig, crowd: Crowd, free: Bools, earlier_m: Floats | None = None) -> PointScene:
    """The cameras fitted to these bodies. A joint has its bias, and is trusted as far as its views agree."""
    errors, sizes_px = residuals(rig, crowd)
    used = np.isfinite(errors)
    views = used.sum(axis=0)
    # The point takes up three of the residuals, and the median of the rest is then one SD.
    errors = errors / np.sqrt(1.39 * (1 - 1.5 / np.maximum(views, 2)))
    noise = np.fmax(medians(errors.T), max(_LEAST_NOISE, 0.7 * float(np.nanmedian(errors))))
    sd_px = np.broadcast_to(medians(sizes_px)[:, None, None] * noise, used.shape)
    if used.shape[2] > _MOST_JOINTS and crowd.skeleton.drawn:
        # The points of a face or a hand would outvote the body, and span nothing.
        used &= np.isin(np.arange(used.shape[2]), crowd.skeleton.drawn)
    pixels = np.where(used[..., None], crowd.pixels, np.nan)
    fresh = crowd.novelty(rig)
    # On one spot the bias and the noise are one thing, which the novelty has counted already.
    bias_sd_px = _BIAS * sizes_px * min(1.0, fresh.sum() / _BODIES_FOR_A_BIAS) ** 2
    points = PointViews.of(pixels, crowd.velocity, sd_px, bias_sd_px, fresh)
    scene = PointScene.of(rig, points, earlier_m)
    return adjust(scene, points, free, _OVERCONFIDENCE, iterations=25, least_gain=0.02).scene


def _velocity(pixels: Floats, time_s: Floats) -> Floats:
    """Where the steps before and after agree on one; an outlier makes a large speed out of nothing."""
    rates = np.diff(pixels, axis=1) / np.diff(time_s)[:, None, None]
    before, after = rates[:, :-1], rates[:, 1:]
    steady = np.linalg.norm(after - before, axis=-1) < np.linalg.norm(after + before, axis=-1)
    velocity = np.zeros_like(pixels)
    velocity[:, 1:-1] = np.where(steady[..., None], (before + after) / 2, 0)
    return velocity
