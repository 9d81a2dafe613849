"""A skeleton's angles in 3D poses, each pose on its own."""

from collections.abc import Iterator, Mapping

import numpy as np

from rig.model.angles import Angle, Pose, by_column
from rig.model.reasons import Reason, Reasons
from rig.model.skeleton import Skeleton
from triangulate import Bools, Floats, Ints

_STEP_M = 1e-6
"""Of the finite differences: far under any noise, and far over rounding."""


def pose_angles(xyz: Floats, skeleton: Skeleton, up: Floats | None) -> tuple[Floats, Reasons]:
    """(..., joint, 3) -> (..., column) degrees, and the reason to refuse each or `MEASURED`.

    The degrees are ungated, so that they can be differentiated; they are NaN only where a point is
    missing or two coincide. A heading is one in the world, still to be given its zero.
    """
    shape, columns = xyz.shape[:-2], by_column(skeleton.angles)
    poses = _poses(_by_joint(xyz, skeleton), up, shape)
    degrees = np.full((len(columns), *shape), np.nan)
    reasons = np.zeros(degrees.shape, np.uint8)
    with np.errstate(invalid="ignore", divide="ignore"):
        for index, (column, angle) in enumerate(columns.items()):
            reasons[index] = refused = never_measured(angle, up)
            if angle.formula and not refused:
                degrees[index], gates = angle.formula(poses[angle.sides[column]])
                for reason, shut in reversed(list(gates.items())):
                    reasons[index] = np.where(shut, reason, reasons[index])
    return np.moveaxis(degrees, 0, -1), np.moveaxis(reasons, 0, -1)


def angle_gradients(
    xyz_m: Floats, skeleton: Skeleton, up: Floats | None, uses: Bools
) -> Iterator[tuple[Ints, Floats]]:
    """For each joint of (frame, joint, 3): the columns that it moves, and their (3, column, frame) gradients.

    They are in degrees a metre, by forward differences. `uses` is (joint, column): the points of each angle.
    Only a point's own angles are read again when it is moved, which is about a quarter of them.
    """
    shape, angles = (3, len(xyz_m)), list(by_column(skeleton.angles).items())
    degrees, at_rest = pose_angles(xyz_m, skeleton, up)[0].T, _by_joint(xyz_m[None], skeleton)
    repeated = {name: np.broadcast_to(point, (3, *shape)) for name, point in at_rest.items()}
    for name, columns in zip(skeleton.joints, map(np.flatnonzero, uses), strict=True):
        poses = _poses(repeated | {name: at_rest[name] + _STEP_M * np.eye(3)[..., None]}, up, shape)
        change = np.full((3, len(columns), len(xyz_m)), np.nan)
        with np.errstate(invalid="ignore", divide="ignore"):
            for place, (column, angle) in enumerate(angles[index] for index in columns):
                if angle.formula and not never_measured(angle, up):
                    change[:, place] = angle.formula(poses[angle.sides[column]])[0]
        change -= degrees[columns]
        yield columns, (change - 360 * np.rint(change / 360)) / _STEP_M


def never_measured(angle: Angle, up: Floats | None) -> Reason:
    """What refuses an angle whatever the pose, or else `MEASURED`, which is false."""
    if angle.formula is None:
        return Reason.NOT_OBSERVABLE
    return Reason.NO_FLOOR if angle.needs_vertical and up is None else Reason.MEASURED


def systematic_sd_deg(xyz: Floats, skeleton: Skeleton, up: Floats | None, detected: bool) -> Floats:
    """(..., column): the error that no scatter shows. `detected` points are a pose network's."""
    poses, sds_deg = _poses(_by_joint(xyz, skeleton), up, xyz.shape[:-2]), []
    with np.errstate(invalid="ignore", divide="ignore"):
        for column, angle in by_column(skeleton.angles).items():
            model_deg = angle.model_sd_deg(poses[angle.sides[column]]) if angle.model_sd_deg else 0.0
            fixed_deg = np.hypot(angle.definition_sd_deg, detected * angle.detector_sd_deg)
            sds_deg.append(np.broadcast_to(np.hypot(fixed_deg, model_deg), xyz.shape[:-2]))
    return np.moveaxis(np.reshape(sds_deg, (-1, *xyz.shape[:-2])), 0, -1)


def _by_joint(xyz: Floats, skeleton: Skeleton) -> dict[str, Floats]:
    """Each point as (3, ...)."""
    return dict(zip(skeleton.joints, np.ascontiguousarray(np.moveaxis(xyz, (-2, -1), (0, 1))), strict=True))


def _poses(points: Mapping[str, Floats], up: Floats | None, shape: tuple[int, ...]) -> dict[str, Pose]:
    vertical = (np.full(3, np.nan) if up is None else up).reshape(3, *[1] * len(shape))
    return {side: Pose(points, vertical, side) for side in ("left", "right", "")}
