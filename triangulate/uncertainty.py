"""How wrong a triangulated point may be: from the keypoints' noise, the calibration and the clocks.

All follow `Rig.triangulate` to first order: the point nearest to its rays, each counting the same.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from triangulate import parameters
from triangulate.arrays import Bools, Floats
from triangulate.parameters import POSE, pixel_jacobian
from triangulate.point_normals import normal_matrices, symmetric_inverses
from triangulate.rig import Rig
from triangulate.rigid import adjoint, camera_from_world, cross_matrix

_POINTS_AT_ONCE = 2048


def noise_covariance(rig: Rig, points_m: ArrayLike, used: Bools, pixel_sd: ArrayLike) -> Floats:
    """(..., 3, 3) in m², of (..., 3) points that were triangulated from the `used` views, (camera, ...).

    `pixel_sd` is the SD of each pixel coordinate: one number, or any shape that broadcasts to `used`.
    NaN with fewer than two views.
    """
    points, flat_used = _flat(points_m, used)
    sd = np.broadcast_to(pixel_sd, used.shape).reshape(flat_used.shape)
    covariance = np.empty((len(points), 3, 3))
    for run in _runs(len(points)):
        gains = _gains(rig, points[run], flat_used[:, run])[0]
        gains *= np.where(flat_used[:, run], sd[:, run], 0)[..., None, None]
        covariance[run] = (gains @ gains.mT).sum(axis=0)
    return covariance.reshape(*used.shape[1:], 3, 3)


def calibration_modes(rig: Rig, points_m: ArrayLike, used: Bools) -> Floats:
    """(..., 3, mode) in metres: how the points move for one SD of each independent error of the calibration.

    A mode is the same error for every point and every call, so a difference of two points has the
    difference of their modes, and a point's covariance is `modes @ modes.mT`. There are up to 15 modes a
    camera, so pass a long trial in pieces; a rig with no covariance has none.
    """
    points, flat_used = _flat(points_m, used)
    if rig.covariance is None:
        return np.zeros((*used.shape[1:], 3, 0))
    sd = np.sqrt(np.maximum(rig.covariance.diagonal(), 1e-300))
    variances, axes = np.linalg.eigh(rig.covariance / sd / sd[:, None])
    real = variances > 1e-12
    root = sd[:, None] * axes[:, real] * np.sqrt(variances[real])
    modes = np.empty((len(points), 3, root.shape[1]))
    for run in _runs(len(points)):
        jacobian = _point_jacobian(rig, points[run], flat_used[:, run])
        modes[run] = (jacobian.reshape(-1, len(root)) @ root).reshape(modes[run].shape)
    return modes.reshape(*used.shape[1:], 3, root.shape[1])


def delay_shifts(rig: Rig, points_m: Floats, velocity: Floats, used: Bools) -> Floats:
    """(camera, ..., 3): how far (..., 3) points would shift for each unit of time that a camera is late.

    A late camera sees a point further along its way, and draws it after itself across its own ray.
    """
    points_m, velocity = (np.moveaxis(each, -1, 0).copy()[:, None] for each in (points_m, velocity))
    rays = np.ascontiguousarray(points_m - rig.positions_m.T.reshape(3, -1, *[1] * (used.ndim - 1)))
    rays = np.where(used, rays / np.linalg.norm(rays, axis=0), 0)
    across = np.nan_to_num(normal_matrices(rays, used))
    # A point with one view may slide along it. This keeps it from doing so.
    across[range(3), range(3)] += 2e-9
    pulls = used * velocity - rays * (rays * velocity).sum(axis=0)
    shifts: Floats = np.einsum("ij...,jc...->ic...", symmetric_inverses(across), pulls)
    return np.moveaxis(shifts, 0, -1)


def timing_modes(rig: Rig, points_m: Floats, velocity_m_s: Floats, used: Bools) -> Floats:
    """(..., 3, mode) in metres, as `calibration_modes`, for the SDs of the cameras' latencies and readouts.

    A readout's error may lie across the picture or down it, so it has two modes.
    """
    sds_s = np.array([[t.latency_sd_s or 0, *[t.readout_sd_s or 0] * 2] for t in (c.timing for c in rig)])
    if not sds_s.any():
        return np.zeros((*points_m.shape, 0))
    places = np.stack([camera.lens.from_middle(camera.project(points_m)) for camera in rig], axis=-2)
    delays_s = sds_s * np.concatenate([np.ones_like(places[..., :1]), places], axis=-1)
    shifts_m = np.moveaxis(delay_shifts(rig, points_m, velocity_m_s, used), 0, -1)
    modes = np.repeat(np.nan_to_num(shifts_m), 3, axis=-1)
    return np.asarray(modes * np.nan_to_num(delays_s).reshape(*points_m.shape[:-1], 1, sds_s.size))


def anchored(rig: Rig, points_m: Floats, used: Bools) -> Rig:
    """Restate the covariance so that these (point, 3) points, as a whole, neither shift nor turn.

    A solver holds its first camera still, which charges that camera's error to the whole room, although
    moving the room changes no distance or joint angle.
    """
    assert rig.covariance is not None
    jacobian = _point_jacobian(rig, points_m, used)
    known = np.isfinite(jacobian).all(axis=(1, 2))
    if known.sum() < 3:
        return rig
    shifts = np.broadcast_to(np.eye(3), (known.sum(), 3, 3))
    rigid = np.concatenate([-cross_matrix(points_m[known]), shifts], axis=-1).reshape(-1, 6)
    drift = np.linalg.pinv(rigid) @ jacobian[known].reshape(len(rigid), -1)
    follow = np.zeros((len(rig), parameters.COUNT, 6))
    follow[:, POSE] = adjoint(np.array([camera_from_world(camera) for camera in rig]))
    restate = np.eye(len(rig.covariance)) + follow.reshape(-1, 6) @ drift
    covariance = restate @ rig.covariance @ restate.T
    return replace(rig, covariance=(covariance + covariance.T) / 2)


def _point_jacobian(rig: Rig, points: Floats, used: Bools) -> Floats:
    """(point, 3, every camera's parameters): how a point triangulated from fixed pixels moves."""
    gains, jacobian = _gains(rig, points, used)
    return -(gains @ jacobian).transpose(1, 2, 0, 3).reshape(len(points), 3, len(rig) * parameters.COUNT)


def _gains(rig: Rig, points: Floats, used: Bools) -> tuple[Floats, Floats]:
    """Metres of a point per pixel, (camera, point, 3, 2); pixels per parameter, (camera, point, 2, 15)."""
    sideways = np.empty((len(rig), len(points), 3, 2))
    jacobian = np.empty((len(rig), parameters.COUNT, 2, len(points)))
    rays = np.empty((3, len(rig), len(points)))
    for index, camera in enumerate(rig):
        local = points @ camera.rotation.T + camera.translation_m
        pixel_jacobian(camera.lens, np.where(used[index], local.T, 1.0), jacobian[index])
        # A pixel's two gradients are both square to its ray, so their dual basis moves the ray sideways.
        u, v = jacobian[index, 3:6].transpose(1, 2, 0) @ camera.rotation
        ray = np.cross(u, v)
        area = np.linalg.norm(ray, axis=1, keepdims=True)
        ray *= used[index, :, None] / area
        sideways[index] = np.stack([np.cross(v, ray), np.cross(ray, u)], axis=-1) / area[..., None]
        rays[:, index] = ray.T
    inverse = symmetric_inverses(normal_matrices(rays, used), least_determinant=1e-12).transpose(2, 0, 1)
    return np.ascontiguousarray(inverse) @ sideways, jacobian.transpose(0, 3, 2, 1)


def _flat(points_m: ArrayLike, used: Bools) -> tuple[Floats, Bools]:
    points = np.asarray(points_m, dtype=np.float64).reshape(-1, 3)
    return points, used.reshape(len(used), len(points)) & np.isfinite(points).all(axis=1)


def _runs(count: int) -> list[slice]:
    return [slice(start, start + _POINTS_AT_ONCE) for start in range(0, count, _POINTS_AT_ONCE)]
