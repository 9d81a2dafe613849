"""Rigid motions as (..., 4, 4) matrices, named `a_from_b`."""

from dataclasses import replace

import numpy as np

from triangulate.arrays import Floats
from triangulate.rig import Camera, Rig

_CROSS_OF_AXES = np.cross(np.eye(3), np.eye(3)[:, None]).reshape(3, 9)


def motion(rotation: Floats, translation: Floats) -> Floats:
    matrix = np.zeros((*rotation.shape[:-2], 4, 4))
    matrix[..., :3, :3], matrix[..., :3, 3], matrix[..., 3, 3] = rotation, translation, 1
    return matrix


def transform_points(a_from_b: Floats, points: Floats) -> Floats:
    """(..., point, 3) in b -> (..., point, 3) in a."""
    return points @ a_from_b[..., :3, :3].mT + a_from_b[..., None, :3, 3]


def cross_matrix(vectors: Floats) -> Floats:
    """(..., 3) -> (..., 3, 3) such that `cross_matrix(a) @ b` is a × b."""
    return (vectors @ _CROSS_OF_AXES).reshape(*vectors.shape, 3)


def rotation_from_vector(vectors: Floats) -> Floats:
    """Rodrigues' formula. Loading SciPy's takes a third as long as a whole calibration's solve."""
    cross, turns = cross_matrix(vectors), np.linalg.norm(vectors, axis=-1)[..., None, None] / np.pi
    return np.asarray(np.eye(3) + np.sinc(turns) * cross + np.sinc(turns / 2) ** 2 / 2 * cross @ cross)


def nudge(steps: Floats) -> Floats:
    """(..., 6): a rotation vector, then a translation -> the motion."""
    return motion(rotation_from_vector(steps[..., :3]), steps[..., 3:])


def rotation_deg(rotation: Floats) -> float:
    """The angle through which a (3, 3) matrix turns."""
    sine = np.linalg.norm(rotation - rotation.T) / np.sqrt(8)
    return float(np.degrees(np.arctan2(sine, (np.trace(rotation) - 1) / 2)))


def adjoint(a_from_b: Floats) -> Floats:
    """(..., 6, 6): turns a small `nudge` in b's axes into the same in a's."""
    rotation = a_from_b[..., :3, :3]
    matrix = np.zeros((*rotation.shape[:-2], 6, 6))
    matrix[..., :3, :3] = matrix[..., 3:, 3:] = rotation
    matrix[..., 3:, :3] = cross_matrix(a_from_b[..., :3, 3]) @ rotation
    return matrix


def nearest_rotation(matrices: Floats) -> Floats:
    left, _, right = np.linalg.svd(matrices)
    left[..., 2] *= np.linalg.det(left @ right)[..., None]
    return np.asarray(left @ right)


def fit_motion(source: Floats, target: Floats) -> Floats:
    """`target_from_source` that brings (..., point, 3) closest together, ignoring points that are NaN."""
    both = np.isfinite(source + target).all(axis=-1, keepdims=True)
    source, target = np.where(both, source, 0), np.where(both, target, 0)
    count = np.maximum(both.sum(axis=-2, keepdims=True), 1)
    source_mean, target_mean = (points.sum(axis=-2, keepdims=True) / count for points in (source, target))
    rotation = nearest_rotation(((target - target_mean) * both).mT @ (source - source_mean))
    return motion(rotation, (target_mean - source_mean @ rotation.mT)[..., 0, :])


def fit_rotation(source: Floats, target: Floats) -> Floats:
    """The rotation that brings (ray, 3) directions closest together, ignoring those that are NaN."""
    return nearest_rotation(np.nan_to_num(target).T @ np.nan_to_num(source))


def misses_after_alignment(source: Floats, target: Floats) -> Floats:
    """(..., point): the distances that no rigid motion takes away."""
    return np.asarray(np.linalg.norm(transform_points(fit_motion(source, target), source) - target, axis=-1))


def camera_from_world(camera: Camera) -> Floats:
    return motion(camera.rotation, camera.translation_m)


def placed(camera: Camera, camera_from_world: Floats) -> Camera:
    return replace(camera, rotation=camera_from_world[:3, :3], translation_m=camera_from_world[:3, 3])


def in_new_world(rig: Rig, old_from_new: Floats) -> Rig:
    """The same cameras in other axes. The covariance is in the cameras' own axes, so it stands."""
    cameras = tuple(placed(camera, camera_from_world(camera) @ old_from_new) for camera in rig)
    return replace(rig, cameras=cameras, up=None if rig.up is None else rig.up @ old_from_new[:3, :3])
