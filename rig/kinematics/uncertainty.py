"""How far each reading may be off by chance, and whether the rig can support it at all.

The points' covariances are carried to the angles to first order, which is the delta method.
None of this sees an error that every view shares, such as a detector that puts the hip 2 cm too far forward.
"""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from rig.kinematics.formulas import pose_angles
from rig.kinematics.scatter import jitter_variance, ray_variances
from rig.model.angles import SIDES, by_column
from rig.model.motion import Points, Views
from rig.model.skeleton import Skeleton
from rig.signal.sampling import rate_of
from triangulate import Bools, Floats, calibration_modes
from triangulate.intersect import cofactors
from triangulate.uncertainty import timing_modes

MAX_ELONGATION = 3.0
"""Of a point's error ellipsoid. Cameras all round give under 2; a shallow arc leaves depth far looser."""
MAX_TWIST_SD_DEG = 20.0
"""Before smoothing, which would hide how little each frame says. Past it a twist is mostly noise."""
MAX_SD_DEG = 20.0
"""Of any one reading. Its 95% band would span most of what a joint can do."""

_STEP_M = 1e-6
"""Of the finite differences: far under any noise, and far over rounding."""
_CHUNK_FRAMES = 256
"""So many frames are differentiated at once, which bounds the memory."""


def spread(points: Points, measured: Bools) -> tuple[Floats, Bools]:
    """Each reading's SD (frame, column), and the readings that the cameras' geometry can't support."""
    columns = by_column(points.skeleton.angles)
    needed = [points.skeleton.needed(angle, angle.sides[column]) or [] for column, angle in columns.items()]
    optional = {name for angle in columns.values() for name in angle.optional_joints}
    optional |= {f"{side}_{name}" for name in optional for side in SIDES.values()}
    used = sorted({*chain(*needed), *(i for i, joint in enumerate(points.joints) if joint in optional)})
    variance, weak = np.full(measured.shape, np.nan), np.zeros(measured.shape, np.bool_)
    if measured.any() and points.views is not None:
        variance, raw, elongation = _from_views(points, points.views, used, len(columns))
        for index, angle in enumerate(columns.values()):
            if angle.axial and (frames := measured[:, index]).any():
                elongations = elongation[frames][:, np.searchsorted(used, needed[index])]
                too_long = np.nanmedian(elongations) > MAX_ELONGATION
                weak[:, index] = too_long or np.median(raw[frames, index]) > MAX_TWIST_SD_DEG**2
        weak |= variance > MAX_SD_DEG**2
    elif measured.any() and len(points.time_s) > 3:
        jitter_m2 = jitter_variance(points.xyz_m[:, used])
        for run, jacobian in _jacobians(points, used):
            variance[run] = np.einsum("fjac,fjac,j->fc", jacobian, jacobian, jitter_m2)
    return np.sqrt(variance), weak


def _from_views(points: Points, views: Views, used: list[int], columns: int) -> tuple[Floats, Floats, Floats]:
    """(frame, column) variances after smoothing and before it, and each point's elongation (frame, joint)."""
    seen = np.isfinite(views.pixels[:, :, used, 0])
    unit_covariance = np.empty((len(points.time_s), len(used), 3, 3))
    for index, joint in enumerate(used):
        unit_covariance[:, index] = np.nan_to_num(cofactors(views.rig.rays(views.pixels[:, :, joint])))
    scatter_m2 = ray_variances(points, used, unit_covariance)
    velocity = _velocity(points, used, max(camera.timing.latency_sd_s or 0 for camera in views.rig))
    variances = np.empty((2, len(points.time_s), columns))
    for frames, jacobian in _jacobians(points, used):
        xyz_m = points.xyz_m[frames, used]
        by_joint = (jacobian * (unit_covariance[frames] @ jacobian)).sum(axis=2)
        variances[:, frames] = np.einsum("fjc,sfj->sfc", by_joint, scatter_m2[:, frames])
        # An error of a camera or its clock moves neighbouring joints alike, so it is summed before squaring.
        modes = np.nan_to_num(calibration_modes(views.rig, xyz_m, seen[:, frames]))
        modes = np.concatenate([modes, timing_modes(views.rig, xyz_m, velocity[frames], seen[:, frames])], -1)
        flat = len(xyz_m), 3 * len(used)
        shifts = jacobian.reshape(*flat, columns).mT @ modes.reshape(*flat, modes.shape[-1])
        variances[:, frames] += (shifts**2).sum(axis=-1)
    return variances[0], variances[1], _elongation(unit_covariance)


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


def _jacobians(points: Points, used: list[int]) -> Iterator[tuple[slice, Floats]]:
    """A run of frames at a time: (frame, joint, 3, column) degrees a metre, by finite differences."""
    part = Skeleton(tuple(points.joints[index] for index in used), angles=points.skeleton.angles)
    nudges = np.eye(3 * len(used)).reshape(-1, 1, len(used), 3) * _STEP_M
    for start in range(0, len(points.time_s), _CHUNK_FRAMES):
        frames = slice(start, start + _CHUNK_FRAMES)
        xyz_m = points.xyz_m[frames, used]
        change = pose_angles(xyz_m + nudges, part, points.up)[0] - pose_angles(xyz_m, part, points.up)[0]
        change -= 360 * np.rint(change / 360)
        yield frames, (change / _STEP_M).swapaxes(0, 1).reshape(*xyz_m.shape, -1)
