"""How badly a calibration explains some keypoints, with nobody chosen and no views matched.

Two cameras explain a frame if some sighting in one and some in the other make a body: the rays meet, and
what they meet in has a person's proportions and is no mirror image. The rays alone would not do, since
those of any two cameras that aim at a standing person nearly meet.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rig.anatomy.posture import backwardness, disproportion
from rig.model.motion import Keypoints
from rig.model.skeleton import Skeleton
from rig.pose.linking import rows_in
from triangulate import Floats, Ints, Rig

WORST = 8.0
"""The misfit of two sightings that have nothing to do with each other."""
ANIMAL_LENIENCE = 1.5
"""The factor on a person's tolerances for an animal, which is small and has less well defined points."""

# What each sign of a misfit comes to with a real detector and a sound calibration. The first two are the
# epipolar error in body sizes: the part that all joints share, and the rest.
_OFFSET = 0.03
_SCATTER = 0.012
_DISPROPORTION = 0.08
_BACKWARDNESS = 0.25
# No fit is better than a good detector's, however exact the keypoints.
_LEAST = 0.4
_LEAST_SINE = 0.3
_RIDGE = 0.3
_FRAMES = 20
_FEWEST_JOINTS = 4
# The largest few in one picture are looked for among all in the other.
_SOUGHT = 4
_MOST_BODIES = 12_000
ALL_PAIRS_UP_TO = 6


@dataclass(frozen=True, eq=False)
class Sample:
    """A few frames of everything that each camera saw."""

    rig: Rig
    skeleton: Skeleton
    pixels: Floats
    """(camera, frame, sighting, joint, 2), the largest sighting first. NaN = unseen."""

    def select(self, cameras: Sequence[int]) -> "Sample":
        rig = self.rig.select(self.rig.names[camera] for camera in cameras)
        return Sample(rig, self.skeleton, self.pixels[list(cameras)])


def sample_of(rig: Rig, keypoints: Sequence[Keypoints]) -> Sample:
    """From keypoints at common instants."""
    skeleton, count = keypoints[0].skeleton, len(keypoints[0].time_s)
    sightings = np.array([np.bincount(seen.frame, minlength=count) for seen in keypoints])
    views = (sightings > 0).sum(axis=0)
    frames = np.flatnonzero(views >= max(2, views.max(initial=0) / 2))
    most = max(1, sightings[:, frames].max(initial=0))
    wanted = np.clip(_MOST_BODIES // (len(camera_pairs(rig)) * min(most, _SOUGHT) * most), 2, _FRAMES)
    frames = frames[np.linspace(0, len(frames) - 1, min(wanted, len(frames))).astype(int)]
    most = max(1, sightings[:, frames].max(initial=0))
    pixels = np.full((len(rig), len(frames), most, len(skeleton.joints), 2), np.nan)
    for sampled, seen in zip(pixels, keypoints, strict=True):
        places, rows = rows_in(seen.frame, frames)
        largest_first = rows[np.lexsort((-_spread(seen.pixels[rows]), places))]
        sampled[places, np.arange(len(rows)) - np.searchsorted(places, places)] = seen.pixels[largest_first]
    return Sample(rig, skeleton, pixels)


def sample_of_one(rig: Rig, pixels: Floats, skeleton: Skeleton) -> Sample:
    """From (camera, frame, joint, 2)."""
    time_s, seen = np.zeros(pixels.shape[1]), np.asarray(np.isfinite(pixels).any(axis=(2, 3)))
    views = zip(pixels, map(np.flatnonzero, seen), strict=True)
    return sample_of(rig, [Keypoints(skeleton, time_s, frame, view[frame]) for view, frame in views])


def camera_pairs(rig: Rig) -> Ints:
    """(pair, 2): all of a few cameras; of many, each with a near one, a farther one and a far one."""
    if len(rig) <= ALL_PAIRS_UP_TO:
        return np.transpose(np.triu_indices(len(rig), 1))
    nearest = np.linalg.norm(rig.positions_m[:, None] - rig.positions_m, axis=-1).argsort(axis=1)
    partners = nearest[:, [1, max(2, len(rig) // 4), len(rig) // 2]]
    pairs = np.column_stack([np.repeat(np.arange(len(rig)), 3), partners.ravel()])
    return np.unique(np.sort(pairs, axis=1), axis=0)


def misfits(sample: Sample) -> Floats:
    """(2, pair, frame): about 1 for a sound pair, `WORST` at most, NaN with nothing to compare.

    The second leaves out the error that all joints share, as if either camera were free to turn.
    """
    rig, (first, second) = sample.rig, camera_pairs(sample.rig).T
    rays = rig.rays(sample.pixels)
    spreads, origins = _spread(rays), rig.positions_m
    seen = np.isfinite(rays[..., sample.skeleton.matched, 0]).astype(np.float32)
    shared = seen[first, :, :_SOUGHT] @ seen[second].swapaxes(-1, -2)
    pair, frame, a, b = np.nonzero(shared >= _FEWEST_JOINTS)
    ends = (first[pair], frame, a), (second[pair], frame, b)
    least = np.full((2, *shared.shape[:2]), np.nan)
    # NumPy warns of a body behind a camera, which has no size and fits worst.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        signs = _signs(sample.skeleton, *((origins[end[0]], rays[end], spreads[end]) for end in ends))
    # A part of a body fits by chance more easily than the whole.
    signs *= shared.max(axis=(1, 2, 3), initial=0)[pair] / shared[pair, frame, a, b]
    for found, counted in zip(least, (signs, signs[1:]), strict=True):
        np.fmin.at(found, (pair, frame), np.fmin(np.linalg.norm(counted, axis=0), WORST))
    return np.maximum(least, _LEAST)


def at_best(misfit: Floats) -> Floats:
    """(pair, frame) -> (pair,), by the better frames: in the others someone may be hidden."""
    return _quantile(misfit, 0.25)


def _signs(skeleton: Skeleton, *views: tuple[Floats, Floats, Floats]) -> Floats:
    """(sign, body) from two views' origins (body, 3), rays (body, joint, 3) and spreads (body,)."""
    (origin_a, rays_a, spread_a), (origin_b, rays_b, spread_b) = views
    baseline, normal = (origin_b - origin_a)[:, None], np.cross(rays_a, rays_b)
    cosine, on_a, on_b = np.vecdot(rays_a, rays_b), np.vecdot(baseline, rays_a), np.vecdot(baseline, rays_b)
    sine2 = np.maximum(1 - cosine**2, 1e-12)
    far_a, far_b = (on_a - cosine * on_b) / sine2, (cosine * on_a - on_b) / sine2
    distance_a, distance_b = _quantile(far_a, 0.5), _quantile(far_b, 0.5)
    size = np.where(
        np.minimum(distance_a, distance_b) > 0, np.maximum(spread_a * distance_a, spread_b * distance_b), 0
    )
    normals = np.nan_to_num(normal / np.sqrt(sine2)[..., None])[:, skeleton.matched]
    errors = (np.vecdot(baseline, normal) / np.sqrt(sine2))[:, skeleton.matched] / size[:, None]
    offset, scatter = _offset_and_scatter(errors, normals)
    signs = [offset / _OFFSET, scatter / _SCATTER]
    if skeleton.human:
        xyz = baseline + far_a[..., None] * rays_a + far_b[..., None] * rays_b
        # Rays near one line, as of cameras that face each other, tell little of depth, and so of shape.
        xyz[sine2 < _LEAST_SINE**2] = np.nan
        sine = np.sqrt(_quantile(sine2, 0.25))
        signs += [
            sine * np.nan_to_num(disproportion(xyz, skeleton.joints), posinf=0) / _DISPROPORTION,
            sine * backwardness(xyz, skeleton.joints) / _BACKWARDNESS,
        ]
    return np.array(signs)


def _offset_and_scatter(errors: Floats, normals: Floats) -> tuple[Floats, Floats]:
    """(body, joint) epipolar errors along (body, joint, 3) -> the part that one shift explains, and the rest.

    That is a shift in space, since between cameras that face each other the normals point all ways.
    """
    middle, most = _quantile(errors, 0.5)[:, None], WORST * _SCATTER
    robust = np.nan_to_num(middle + np.clip(errors - middle, -most, most))
    across = normals.swapaxes(1, 2)
    shifts = np.linalg.solve(across @ normals + _RIDGE * np.eye(3), across @ robust[..., None])
    scatter = np.nanmean(np.minimum(abs(errors - (normals @ shifts)[..., 0]), most), axis=1)
    return np.linalg.norm(shifts[..., 0], axis=1), scatter


def _spread(points: Floats) -> Floats:
    """(..., joint, axis) -> the diagonal of the box around them."""
    return np.asarray(np.linalg.norm(np.fmax.reduce(points, -2) - np.fmin.reduce(points, -2), axis=-1))


def _quantile(values: Floats, share: float) -> Floats:
    """Of each row's numbers. `np.nanquantile` loops over the rows in Python."""
    if not values.size:
        return np.full(len(values), np.nan)
    places = (share * np.isfinite(values).sum(axis=1, keepdims=True)).astype(int)
    return np.take_along_axis(np.sort(values, axis=1), places, axis=1)[:, 0]
