"""How far each reading may be off by chance, and whether the rig can support it at all.

The points' covariances are carried to the angles to first order, which is the delta method.
None of this sees an error that every view shares, such as a detector that puts the hip 2 cm too far forward.
"""

from collections.abc import Callable, Iterator

import numpy as np

from rig.cores import on_all_cores, slices
from rig.kinematics.formulas import angle_gradients
from rig.kinematics.scatter import jitter_variance, ray_variances
from rig.model.angles import SIDES, by_column
from rig.model.motion import Points, Views
from rig.model.skeleton import Skeleton
from rig.signal.sampling import rate_of
from triangulate import Bools, Floats, Ints, Rig, calibration_modes
from triangulate.intersect import cofactors
from triangulate.uncertainty import timing_modes

MAX_ELONGATION = 3.0
"""Of a point's error ellipsoid. Cameras all round give under 2; a shallow arc leaves depth far looser."""
MAX_TWIST_SD_DEG = 20.0
"""Before smoothing, which would hide how little each frame says. Past it a twist is mostly noise."""
MAX_SD_DEG = 20.0
"""Of any one reading. Its 95% band would span most of what a joint can do."""

_CHUNK_FRAMES = 4096
"""So many frames are differentiated at once, which bounds the memory."""
_MODE_FRAMES = 256
"""So many are moved by the rig's errors at once, of which there are up to 18 for each camera."""
_MOST_SAMPLED_FRAMES = 2000
"""The median elongation is taken over at most so many frames, spread over all that were measured."""

_Gradients = Callable[[slice], Iterator[tuple[Ints, Floats]]]
"""`angle_gradients` of a run of frames."""


def spread(points: Points, measured: Bools) -> tuple[Floats, Bools]:
    """Each reading's SD (frame, column), and the readings that the cameras' geometry can't support."""
    columns, uses = by_column(points.skeleton.angles), points_in_use(points.skeleton)
    used = np.flatnonzero(uses.any(axis=1)).tolist()
    part = Skeleton(tuple(points.joints[index] for index in used), angles=points.skeleton.angles)

    def gradients(frames: slice) -> Iterator[tuple[Ints, Floats]]:
        return angle_gradients(points.xyz_m[frames, used], part, points.up, uses[used])

    variance, weak = np.full(measured.shape, np.nan), np.zeros(measured.shape, np.bool_)
    if measured.any() and points.views is not None:
        variance, raw, unit_covariance = _from_views(points, points.views, used, gradients, len(columns))
        for index, angle in enumerate(columns.values()):
            if angle.axial and len(frames := np.flatnonzero(measured[:, index])):
                sample = frames[:: 1 + len(frames) // _MOST_SAMPLED_FRAMES]
                elongations = _elongation(unit_covariance[sample][:, uses[used, index]])
                too_long = np.nanmedian(elongations) > MAX_ELONGATION
                weak[:, index] = too_long or np.median(raw[frames, index]) > MAX_TWIST_SD_DEG**2
        weak |= variance > MAX_SD_DEG**2
    elif measured.any() and len(points.time_s) > 3:
        variance = _from_jitter(points.xyz_m[:, used], gradients, len(columns))
    return np.sqrt(variance), weak


def points_in_use(skeleton: Skeleton) -> Bools:
    """(joint, column): the points that each angle is read from. One that lacks a point has none."""
    columns = by_column(skeleton.angles)
    uses = np.zeros((len(skeleton.joints), len(columns)), np.bool_)
    for index, (column, angle) in enumerate(columns.items()):
        if needed := skeleton.needed(angle, angle.sides[column]):
            sided = [f"{side}_{name}" for name in angle.optional_joints for side in SIDES.values()]
            uses[:, index] = np.isin(skeleton.joints, [*angle.optional_joints, *sided])
            uses[needed, index] = True
    return uses


def _from_jitter(xyz_m: Floats, gradients: _Gradients, count: int) -> Floats:
    """(frame, column) variances, of points that have no rays to judge them by."""
    jitter_m2 = jitter_variance(xyz_m)

    def of_run(frames: slice) -> Floats:
        variance = np.zeros((count, len(xyz_m[frames])))
        for (columns, gradient), of_joint_m2 in zip(gradients(frames), jitter_m2, strict=True):
            variance[columns] += of_joint_m2 * np.einsum("acf,acf->cf", gradient, gradient)
        return variance

    return np.hstack(list(on_all_cores(of_run, slices(len(xyz_m), _CHUNK_FRAMES)))).T


def _from_views(
    points: Points, views: Views, used: list[int], gradients: _Gradients, count: int
) -> tuple[Floats, Floats, Floats]:
    """(frame, column) variances after smoothing and before it; and the (frame, joint, 3, 3) cofactors."""
    seen, xyz_m = np.isfinite(views.pixels[:, :, used, 0]), points.xyz_m[:, used]
    runs = slices(len(xyz_m), _CHUNK_FRAMES)
    rays = (views.rig.rays(views.pixels[:, frames][:, :, used]) for frames in runs)
    unit_covariance = np.concatenate([np.nan_to_num(cofactors(of_run)) for of_run in rays])
    scatter_m2 = ray_variances(points, used, unit_covariance)
    velocity = _velocity(points, used, max(camera.timing.latency_sd_s or 0 for camera in views.rig))

    def of_run(frames: slice) -> Floats:
        covariances = np.ascontiguousarray(np.moveaxis(unit_covariance[frames], 0, -1))
        of_joints, variances = list(gradients(frames)), np.zeros((2, count, covariances.shape[-1]))
        for joint, (columns, gradient) in enumerate(of_joints):
            carried = np.einsum("abf,bcf->acf", covariances[joint], gradient)
            variances[:, columns] += scatter_m2[:, None, frames, joint] * (gradient * carried).sum(axis=0)
        for part in slices(covariances.shape[-1], _MODE_FRAMES):
            at = xyz_m[frames][part], velocity[frames][part], seen[:, frames][:, part]
            jacobian = np.zeros((len(at[0]), count, len(used), 3))
            for joint, (columns, gradient) in enumerate(of_joints):
                jacobian[:, columns, joint] = gradient[..., part].T
            variances[..., part] += _from_rig(views.rig, *at, jacobian)
        return variances

    smoothed, raw = np.concatenate(list(on_all_cores(of_run, runs)), axis=-1).mT
    return smoothed, raw, unit_covariance


def _from_rig(rig: Rig, xyz_m: Floats, velocity: Floats, seen: Bools, jacobian: Floats) -> Floats:
    """(column, frame) variances from the cameras and their clocks, by a (frame, column, joint, 3) Jacobian.

    Such an error moves neighbouring joints alike, so it is summed over them before it is squared.
    """
    of_calibration = np.nan_to_num(calibration_modes(rig, xyz_m, seen), copy=False)
    modes = np.concatenate([of_calibration, timing_modes(rig, xyz_m, velocity, seen)], axis=-1)
    shifts = jacobian.reshape(*jacobian.shape[:2], -1) @ modes.reshape(
        len(modes), xyz_m[0].size, modes.shape[-1]
    )
    return np.asarray(np.einsum("fcm,fcm->cf", shifts, shifts))


def _velocity(points: Points, used: list[int], within_s: float) -> Floats:
    """(frame, joint, 3) over about that time on either side, or on one side beside a gap."""
    rate_hz, xyz_m = rate_of(points.time_s), points.xyz_m[:, used]
    reach = max(round(within_s * rate_hz), 1)
    padded = np.pad(xyz_m, [(reach, reach), (0, 0), (0, 0)], constant_values=np.nan)
    steps_m = np.array([xyz_m - padded[: -2 * reach], padded[2 * reach :] - xyz_m])
    return np.asarray(np.nansum(steps_m, axis=0) / np.isfinite(steps_m).sum(axis=0).clip(1) * rate_hz / reach)


def _elongation(covariance: Floats) -> Floats:
    """(..., 3, 3) -> (...): the longest axis of each ellipsoid over its shortest; NaN where there is none."""
    axes = np.linalg.eigvalsh(covariance)
    return np.asarray(np.sqrt(axes[..., 2] / np.where(axes[..., 0] > 0, axes[..., 0], np.nan)))
