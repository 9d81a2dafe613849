"""How the networks group and link the joints of any skeleton."""

import numpy as np
from numpy.typing import NDArray

_ARM = ("shoulder", "elbow", "wrist", "hand", "hand_tip", "thumb", "index", "pinky")
_LEG = ("hip", "knee", "ankle", "foot", "heel", "big_toe", "small_toe")

_PARENTS = {
    "nose": "head neck left_shoulder",
    "head": "neck",
    "neck": "spine_shoulder mid_hip",
    "spine_shoulder": "spine_mid",
    "spine_mid": "spine_base",
    **dict.fromkeys(("eye", "ear"), "nose"),
    "shoulder": "spine_shoulder neck _hip",
    "elbow": "_shoulder",
    "wrist": "_elbow",
    "hand": "_wrist head",
    **dict.fromkeys(_ARM[4:], "_hand _wrist"),
    "hip": "spine_base mid_hip left_hip",
    "knee": "_hip",
    "ankle": "_knee",
    **dict.fromkeys(_LEG[3:], "_ankle"),
}
"""A joint hangs from the first of these that the skeleton has. A leading _ means its own side."""


def body_parts(joints: tuple[str, ...]) -> list[list[int]]:
    """The joints of each arm, each leg and the rest, leaving out a part that has none."""
    limbs = [
        [index for index, joint in enumerate(joints) if joint in {f"{side}_{name}" for name in limb}]
        for limb in (_ARM, _LEG)
        for side in ("left", "right")
    ]
    trunk = [index for index in range(len(joints)) if not any(index in limb for limb in limbs)]
    return [part for part in (trunk, *limbs) if part]


def neighbours(joints: tuple[str, ...]) -> NDArray[np.bool_]:
    """(joint, joint): each is linked to itself and to the next one inwards that the skeleton has."""
    linked = np.eye(len(joints), dtype=bool)
    for index, joint in enumerate(joints):
        part = joint.removeprefix("left_").removeprefix("right_")
        side = joint.partition("_")[0]
        parents = [side + name if name[0] == "_" else name for name in _PARENTS.get(part, "").split()]
        inwards = [joints.index(parent) for parent in parents if parent in joints]
        linked[index, inwards[:1]] = linked[inwards[:1], index] = True
    return linked
