"""A standing figure with a face and hands, as COCO-WholeBody's points. Both arms take the same pose."""

import numpy as np
from scipy.spatial.transform import Rotation

from rig.anatomy import built_in_skeletons, skeleton_of
from rig.anatomy.extremities import FINGERS
from rig.simulate import body
from triangulate import Floats

SKELETON = skeleton_of(built_in_skeletons()["coco-133"].joints)

_HEAD_M = {
    "nose": (0.11, 0, 0.04),
    "left_eye": (0.08, 0.03, 0.08),
    "right_eye": (0.08, -0.03, 0.08),
    "left_ear": (0, 0.075, 0.06),
    "right_ear": (0, -0.075, 0.06),
}
_KNUCKLES_M = {
    "thumb": (0.02, 0, 0.035),
    **{finger: (0.09, 0, 0.022 * (1 - i)) for i, finger in enumerate(("index", "middle", "ring", "pinky"))},
}
_BONES_M = 0.042, 0.026, 0.022


def whole_body(elbow_flexion: float = 90, **angles_deg: float) -> Floats:
    """(joint, 3), with the angles of the neck, forearms, wrists and fingers by name. It faces +x."""

    def turn(axis: str, name: str, sense: int = 1) -> Rotation:
        return Rotation.from_euler(axis, sense * angles_deg.get(name, 0), degrees=True)

    trunk = body.pose({"elbow_flexion_l": elbow_flexion, "elbow_flexion_r": elbow_flexion})
    at = dict(zip(body.JOINTS, trunk, strict=True))
    head = turn("y", "neck_flexion") * turn("x", "neck_lateral_bend") * turn("z", "neck_rotation", -1)
    neck_m = (at["left_shoulder"] + at["right_shoulder"]) / 2 + (0, 0, 0.12)
    at |= {name: neck_m + head.apply(offset_m) for name, offset_m in _HEAD_M.items()}
    hand = Rotation.from_euler("y", 90 - elbow_flexion, degrees=True) * turn("x", "forearm_pronation", -1)
    hand = hand * turn("y", "wrist_ulnar_deviation") * turn("z", "wrist_flexion")
    right_m = {"hand_root": np.zeros(3)}
    for finger, points in FINGERS.items():
        bone, right_m[points[0]] = hand, hand.apply(_KNUCKLES_M[finger])
        for joint, following, length_m in zip(points, points[1:], _BONES_M, strict=False):
            bone = bone * turn("z", f"{joint}_flexion")
            right_m[following] = right_m[joint] + bone.apply((length_m, 0, 0))
    for side, mirror in (("right", (1, 1, 1)), ("left", (1, -1, 1))):
        at |= {
            f"{side}_{name}": at[f"{side}_wrist"] + offset_m * mirror for name, offset_m in right_m.items()
        }
    return np.array([at.get(joint, np.full(3, np.nan)) for joint in SKELETON.joints])
