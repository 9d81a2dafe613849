"""KIMORE's five exercises as a Kinect would see them, done well or badly by a figure of any size."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from rig.anatomy import built_in_skeletons
from rig.simulate import body
from triangulate import Floats

JOINTS = built_in_skeletons()["kinect-v2"].joints
RATE_HZ = 30.0

_BONES = {"elbow": "shoulder", "wrist": "elbow", "hand": "wrist", "knee": "hip", "ankle": "knee"}
_SENSOR_FROM_FIGURE = np.array([[0.0, -1.0, 0.0], [0.0, 0.0, 1.0], [-1.0, 0.0, 0.0]])


@dataclass(frozen=True, eq=False)
class SimulatedTake:
    time_s: Floats
    xyz_m: Floats
    """(frame, joint, 3), y up and z away from the sensor."""
    quaternions: Floats
    """(frame, joint, 4)"""
    spans_s: Floats
    """(repetition, 2): the truth."""


def perform(exercise: int, quality: float, seed: int = 0, repetitions: int = 5) -> SimulatedTake:
    """Exercise 1 to 5. As `quality` falls from 1 to 0, the movement shrinks, elbows bend and trunk stoops."""
    random = np.random.default_rng(seed)
    durations_s = (
        random.uniform(2.6, 3.4) * random.uniform(0.9, 1.1, repetitions) * (1.5 if exercise in (2, 3) else 1)
    )
    edges_s = 1.0 + np.concatenate([[0], np.cumsum(durations_s)])
    time_s = np.arange(0, edges_s[-1] + 1, 1 / RATE_HZ)
    phase = 2 * np.pi * np.interp(time_s, edges_s, np.arange(repetitions + 1))
    at = _kinect_joints(_pose(exercise, quality, phase))
    sensor = (
        Rotation.from_euler("yx", random.uniform(-1, 1, 2) * (15, 4), degrees=True).as_matrix()
        @ _SENSOR_FROM_FIGURE
    )
    at = {joint: place @ sensor.T for joint, place in at.items()}
    xyz_m = np.stack([at[joint] for joint in JOINTS], axis=1) * random.uniform(0.92, 1.08)
    xyz_m += random.uniform((-0.3, -1.1, 2.2), (0.3, -0.9, 3.0)) + random.normal(0, 0.003, xyz_m.shape)
    quaternions = np.stack([_orientation(joint, at) for joint in JOINTS], axis=1)
    return SimulatedTake(time_s, xyz_m, quaternions, np.column_stack([edges_s[:-1], edges_s[1:]]))


def _pose(exercise: int, quality: float, phase: Floats) -> dict[str, Floats]:
    """The figure's joints, with its ankles about the origin."""
    size = 0.45 + 0.55 * quality
    out, swing = size * np.sin(phase / 2) ** 2, size * np.sin(phase)
    limbs: dict[str, Floats | float] = {
        1: {"shoulder_flexion": 5 + 165 * out},
        2: {"shoulder_flexion": 165.0},
        3: {"shoulder_flexion": 85.0, "hip_flexion": 90.0, "knee_flexion": 90.0},
        4: {"shoulder_abduction": 30.0, "shoulder_rotation": 70.0, "elbow_flexion": 80.0},
        5: {"shoulder_flexion": 80.0, "hip_flexion": 100 * out, "knee_flexion": 110 * out},
    }[exercise]
    limbs.setdefault("elbow_flexion", 5 + 35 * (1 - quality))
    angles = {f"{name}_{side}": angle for name, angle in limbs.items() for side in "lr"}
    stoop = 8 * (1 - quality) + (30 * out if exercise == 5 else 0 * out)
    at = dict(zip(body.JOINTS, body.pose({**angles, "trunk_flexion": stoop}).swapaxes(0, 1), strict=True))
    upper = [joint for joint in at if joint.endswith(("nose", "shoulder", "elbow", "wrist"))]
    if exercise in (2, 3):
        turn = Rotation.from_rotvec(
            np.outer(swing, (30, 0, 0) if exercise == 2 else (0, 0, 60)), degrees=True
        )
        at |= {joint: turn.apply(at[joint]) for joint in upper}
    if exercise == 4:
        circle_m = 0.12 * np.column_stack([out, swing, 0 * out])
        shares = {"hip": 1.0, "wrist": 1.0, "elbow": 0.6, "knee": 0.5, "shoulder": 0.2}
        at = {joint: place + shares.get(joint.partition("_")[2], 0) * circle_m for joint, place in at.items()}
    feet = (at["left_ankle"] + at["right_ankle"]) / 2
    return {joint: place - feet for joint, place in at.items()}


def _kinect_joints(at: dict[str, Floats]) -> dict[str, Floats]:
    pelvis, chest = ((at[f"left_{joint}"] + at[f"right_{joint}"]) / 2 for joint in ("hip", "shoulder"))
    spine = {"spine_base": 0, "spine_mid": 0.5, "spine_shoulder": 1, "neck": 1.15, "head": 1.4}
    at = at | {joint: pelvis + share * (chest - pelvis) for joint, share in spine.items()}
    for side in ("left", "right"):
        wrist, forearm = at[f"{side}_wrist"], at[f"{side}_wrist"] - at[f"{side}_elbow"]
        at |= {
            f"{side}_{joint}": wrist + share * forearm
            for joint, share in (("hand", 0.3), ("thumb", 0.4), ("hand_tip", 0.6))
        }
        at[f"{side}_foot"] = (at[f"{side}_heel"] + at[f"{side}_big_toe"]) / 2
    return at


def _orientation(joint: str, at: dict[str, Floats]) -> Floats:
    """As the Kinect gives it: y along the bone that ends here, and zeros at the end of a chain."""
    side, _, part = joint.partition("_")
    if joint.endswith(("head", "foot", "hand_tip", "thumb")):
        return np.zeros((len(at[joint]), 4))
    along = at[joint] - at[f"{side}_{_BONES[part]}"] if part in _BONES else at["neck"] - at["spine_base"]
    normal = np.cross(at["left_shoulder"] - at["right_shoulder"], along)
    axes = np.stack([np.cross(along, normal), along, normal], axis=-1)
    return np.asarray(Rotation.from_matrix(axes / np.linalg.norm(axes, axis=1, keepdims=True)).as_quat())
