"""How badly a calibration explains some keypoints, with nobody chosen and no views matched.

Two cameras explain a frame if some sighting in one and some in the other make a body: the rays meet, and
what they meet in has a person's proportions and is no mirror image. The epipolar error alone would not do,
since the rays of any two cameras that aim at a standing person nearly meet. The usual errors below were set
on the tuning half of `benchmarks/causes.py`.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rig.anatomy.posture import backwardness, disproportion
from rig.model.motion import Keypoints
from rig.model.skeleton import Skeleton, body_sizes
from rig.pose.linking import rows_in
from triangulate import Floats, Ints, Rig

ANIMAL_LENIENCE = 1.5
"""The factor on a person's tolerances for an animal, whose points are less well defined, as the mouse's."""
WORST = 8.0
"""The misfit of two sightings that have nothing to do with each other. A sound pair's is about 1."""
MOST_CAMERAS = 8
"""The most cameras that are all compared with each other. The time grows with their square, or faster."""

# In body sizes: the epipolar error that all joints share, with a sound calibration. It is 1° at 3 m.
_USUAL_OFFSET = 0.03
# In body sizes: the mean of the epipolar errors that are left then, as OpenPose has on `balancing`.
_USUAL_SCATTER = 0.012
# In thigh lengths: the `disproportion` of a body that two sound cameras place, with a detector's errors.
_USUAL_DISPROPORTION = 0.08
# The `backwardness` of such a body, on its scale from 0 to 1.
_USUAL_BACKWARDNESS = 0.25
# A joint whose two rays meet at a smaller sine, under 17°, has too poor a depth to count in the body's shape.
_LEAST_SINE = 0.3
# In joints: the ridge penalty on the shared shift, for the directions that no epipolar error measures.
_RIDGE = 0.3
# So many frames are sampled. A quarter of them, which is five, must show a body that fits.
_FRAMES = 20
# Two sightings that share fewer joints would fit by chance, since one shift takes up three errors.
_FEWEST_JOINTS = 4
# In a crowd, only so many of the largest sightings in one picture are looked for in the other.
_MOST_SOUGHT = 4
# The most pairs of sightings that are compared, in about 0.1 s. A crowd gets fewer frames.
_MOST_BODIES = 12_000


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
    wanted = np.clip(_MOST_BODIES // (len(camera_pairs(rig)) * min(most, _MOST_SOUGHT) * most), 2, _FRAMES)
    frames = frames[np.linspace(0, len(frames) - 1, min(wanted, len(frames))).astype(int)]
    most = max(1, sightings[:, frames].max(initial=0))
    pixels = np.full((len(rig), len(frames), most, len(skeleton.joints), 2), np.nan)
    for sampled, seen in zip(pixels, keypoints, strict=True):
        places, rows = rows_in(seen.frame, frames)
        largest_first = rows[np.lexsort((-body_sizes(seen.pixels[rows]), places))]
        sampled[places, np.arange(len(rows)) - np.searchsorted(places, places)] = seen.pixels[largest_first]
    return Sample(rig, skeleton, pixels)


def sample_of_one(rig: Rig, pixels: Floats, skeleton: Skeleton) -> Sample:
    """From (camera, frame, joint, 2)."""
    time_s, seen = np.zeros(pixels.shape[1]), np.asarray(np.isfinite(pixels).any(axis=(2, 3)))
    views = zip(pixels, map(np.flatnonzero, seen), strict=True)
    return sample_of(rig, [Keypoints(skeleton, time_s, frame, view[frame]) for view, frame in views])


def camera_pairs(rig: Rig) -> Ints:
    """(pair, 2): all pairs of a few cameras. Of many, each has a near, a middling and a far partner."""
    if len(rig) <= MOST_CAMERAS:
        return np.transpose(np.triu_indices(len(rig), 1))
    nearest = np.linalg.norm(rig.positions_m[:, None] - rig.positions_m, axis=-1).argsort(axis=1)
    partners = nearest[:, [1, len(rig) // 4, len(rig) // 2]]
    pairs = np.column_stack([np.repeat(np.arange(len(rig)), 3), partners.ravel()])
    return np.unique(np.sort(pairs, axis=1), axis=0)


def misfits(sample: Sample) -> Floats:
    """(2, pair, frame): the least misfit of any two sightings, or NaN with nothing to compare.

    The first is for the cameras as given. The second leaves out the epipolar error that all joints share, as
    if either camera were free to turn.
    """
    rig, (first, second) = sample.rig, camera_pairs(sample.rig).T
    rays = rig.rays(sample.pixels)
    sizes_rad, origins = body_sizes(rays), rig.positions_m
    seen = np.isfinite(rays[..., sample.skeleton.matched, 0]).astype(np.float32)
    shared = seen[first, :, :_MOST_SOUGHT] @ seen[second].swapaxes(-1, -2)
    pair, frame, a, b = np.nonzero(shared >= _FEWEST_JOINTS)
    ends = (first[pair], frame, a), (second[pair], frame, b)
    least = np.full((2, *shared.shape[:2]), np.nan)
    # NumPy warns of a body behind a camera, which has no size and fits worst.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        errors = _errors(sample.skeleton, *((origins[end[0]], rays[end], sizes_rad[end]) for end in ends))
    # A part of a body fits by chance more easily than the whole.
    errors *= shared.max(axis=(1, 2, 3), initial=0)[pair] / shared[pair, frame, a, b]
    for found, counted in zip(least, (errors, errors[1:]), strict=True):
        np.fmin.at(found, (pair, frame), np.fmin(np.linalg.norm(counted, axis=0), WORST))
    return least


def lower_quartile(misfit: Floats) -> Floats:
    """(pair, frame) -> (pair,). The better frames count, since in the others someone may be hidden."""
    return _quantile(misfit, 0.25)


def _errors(skeleton: Skeleton, *views: tuple[Floats, Floats, Floats]) -> Floats:
    """(kind, body): each kind of error over its usual size, with the shared epipolar error first.

    Each of the two views is its origins (body, 3), its rays (body, joint, 3) and its sizes (body,). Joints
    are triangulated by the midpoint method.
    """
    (origin_a, rays_a, size_a), (origin_b, rays_b, size_b) = views
    baseline, normal = (origin_b - origin_a)[:, None], np.cross(rays_a, rays_b)
    cosine, on_a, on_b = np.vecdot(rays_a, rays_b), np.vecdot(baseline, rays_a), np.vecdot(baseline, rays_b)
    sine2 = np.maximum(1 - cosine**2, 1e-12)
    far_a, far_b = (on_a - cosine * on_b) / sine2, (cosine * on_a - on_b) / sine2
    distance_a, distance_b = _quantile(far_a, 0.5), _quantile(far_b, 0.5)
    in_front = np.minimum(distance_a, distance_b) > 0
    size = np.where(in_front, np.maximum(size_a * distance_a, size_b * distance_b), 0)
    normals = (normal / np.sqrt(sine2)[..., None])[:, skeleton.matched]
    errors = _epipolar_errors(np.vecdot(baseline, normals) / size[:, None], np.nan_to_num(normals))
    if skeleton.human:
        xyz = baseline + far_a[..., None] * rays_a + far_b[..., None] * rays_b
        xyz[sine2 < _LEAST_SINE**2] = np.nan
        # Rays near one line, as of cameras that face each other, tell little of depth, and so of shape.
        sine = np.sqrt(_quantile(sine2, 0.25))
        errors += [
            sine * np.nan_to_num(disproportion(xyz, skeleton.joints), posinf=0) / _USUAL_DISPROPORTION,
            sine * backwardness(xyz, skeleton.joints) / _USUAL_BACKWARDNESS,
        ]
    return np.array(errors)


def _epipolar_errors(gaps: Floats, normals: Floats) -> list[Floats]:
    """Split the (body, joint) gaps between rays into the part that one shift explains, and the rest.

    That is a shift in space, since between cameras that face each other the normals point all ways.
    """
    middle, most = _quantile(gaps, 0.5)[:, None], WORST * _USUAL_SCATTER
    winsorised = np.nan_to_num(middle + np.clip(gaps - middle, -most, most))
    shifts = np.linalg.solve(normals.mT @ normals + _RIDGE * np.eye(3), normals.mT @ winsorised[..., None])
    scatter = np.nanmean(np.minimum(abs(gaps - (normals @ shifts)[..., 0]), most), axis=1)
    return [np.linalg.norm(shifts[..., 0], axis=1) / _USUAL_OFFSET, scatter / _USUAL_SCATTER]


def _quantile(values: Floats, share: float) -> Floats:
    """The quantile of each row's numbers. `np.nanquantile` would loop over the rows in Python."""
    if not values.size:
        return np.full(len(values), np.nan)
    places = (share * np.isfinite(values).sum(axis=1, keepdims=True)).astype(int)
    return np.take_along_axis(np.sort(values, axis=1), places, axis=1)[:, 0]
