"""A figure 1.75 m tall, posed from its angles. It faces +x, with +y to its left and z up."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from rig.anatomy import built_in_skeletons, skeleton_of
from triangulate import Floats

JOINTS = built_in_skeletons()["coloured-joints"].joints
SKELETON = skeleton_of(JOINTS)
THIGH_M, SHANK_M = 0.43, 0.42
HEEL_M, TOE_M, ANKLE_M = 0.06, 0.18, 0.07
"""How far behind the ankle the heel lies, how far ahead the toe, and how far below it both."""


def pose(angles_deg: Mapping[str, ArrayLike]) -> Floats:
    """(..., joint, 3) in the order of `JOINTS`, with the mid-hip at the origin. An angle not given is 0.

    Takes `trunk_flexion`, and with `_l` or `_r`: `knee_flexion`, `elbow_flexion`, `ankle_dorsiflexion`,
    and the `flexion`, `abduction` and `rotation` of `hip` and `shoulder`, applied in that order.
    Its spine is rigid, so the `hip_flexion` that poses it is measured as `thigh_trunk_flexion`.
    """
    shape = np.broadcast_shapes(*(np.shape(angle) for angle in angles_deg.values()))

    def turn(axis: int, sign: float, name: str) -> Floats:
        return _about(axis, sign * np.broadcast_to(np.radians(angles_deg.get(name, 0.0)), shape))

    trunk = turn(1, 1, "trunk_flexion")
    at = {"nose": trunk @ (0.1, 0, 0.7)}
    for side, s, left in (("left", "l", 1.0), ("right", "r", -1.0)):
        thigh, arm = (
            trunk
            @ turn(1, -1, f"{joint}_flexion_{s}")
            @ turn(0, left, f"{joint}_abduction_{s}")
            @ turn(2, -left, f"{joint}_rotation_{s}")
            for joint in ("hip", "shoulder")
        )
        shank, forearm = thigh @ turn(1, 1, f"knee_flexion_{s}"), arm @ turn(1, -1, f"elbow_flexion_{s}")
        foot = shank @ turn(1, -1, f"ankle_dorsiflexion_{s}")
        hip = at[f"{side}_hip"] = trunk @ (0, 0.1 * left, 0)
        knee = at[f"{side}_knee"] = hip + thigh @ (0, 0, -THIGH_M)
        ankle = at[f"{side}_ankle"] = knee + shank @ (0, 0, -SHANK_M)
        at[f"{side}_heel"] = ankle + foot @ (-HEEL_M, 0, -ANKLE_M)
        at[f"{side}_big_toe"] = ankle + foot @ (TOE_M, 0, -ANKLE_M)
        shoulder = at[f"{side}_shoulder"] = trunk @ (0, 0.19 * left, 0.52)
        elbow = at[f"{side}_elbow"] = shoulder + arm @ (0, 0, -0.3)
        at[f"{side}_wrist"] = elbow + forearm @ (0, 0, -0.26)
    return np.stack([at[joint] for joint in JOINTS], axis=-2)


def exercise(time_s: Floats) -> Floats:
    """(frame, joint, 3) on the floor: in 4 s, a squat with arms forward, then arms raised sideways."""
    effort = np.sin(np.pi * time_s / 2) ** 2
    squat, lift = effort * (time_s % 4 < 2), effort * (time_s % 4 >= 2)
    angles: dict[str, ArrayLike] = {"trunk_flexion": 30 * squat}
    for side, reach in (("l", 1.0), ("r", 0.8)):
        angles |= {
            f"hip_flexion_{side}": 3 + 90 * squat,
            f"hip_abduction_{side}": 5 + 6 * squat,
            f"knee_flexion_{side}": 5 + 90 * squat,
            f"ankle_dorsiflexion_{side}": 2 + 30 * squat,
            f"shoulder_flexion_{side}": 100 * squat,
            f"shoulder_abduction_{side}": 12 + 90 * reach * lift,
            f"elbow_flexion_{side}": 10 + 20 * squat + 60 * lift,
        }
    points = pose(angles)
    heels = points[:, [JOINTS.index("left_heel"), JOINTS.index("right_heel")]].mean(axis=1, keepdims=True)
    return np.asarray(points - heels + (0, 0, 0.02))


def _about(axis: int, angle: Floats) -> Floats:
    i, j = (axis + 1) % 3, (axis + 2) % 3
    rotation = np.zeros((*angle.shape, 3, 3))
    rotation[..., axis, axis] = 1
    rotation[..., i, i] = rotation[..., j, j] = np.cos(angle)
    rotation[..., j, i], rotation[..., i, j] = np.sin(angle), -np.sin(angle)
    return rotation
