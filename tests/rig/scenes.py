"""Simulated keypoints, in memory and as other tools' files, and the real recordings' references."""

import json
import tarfile

import numpy as np

from rig.anatomy import canonical_names
from rig.anatomy.person import LIMB_JOINTS
from rig.formats.calibration import write_calibration
from rig.formats.skeleton import load_skeleton
from rig.model.motion import Keypoints
from rig.simulate import body
from rig.simulate.rigs import surround


def wandering(time_s, seed=0):
    """(frame, joint, 3) of a movement that never repeats."""
    random = np.random.default_rng(seed)
    angles = {}
    for name in ("hip_flexion", "knee_flexion", "shoulder_flexion", "shoulder_abduction", "elbow_flexion"):
        for side in "lr":
            waves = np.sin(np.outer(time_s, random.uniform(1, 6, 4)) + random.uniform(0, 6, 4))
            angles[f"{name}_{side}"] = 35 + 12 * waves.sum(axis=1)
    return body.pose(angles) + np.array([0, 0, 0.95])


def filmed(camera, time_s, *people_m, noise_px=1.0, seed=0):
    """One camera's keypoints of these people, in no order. Someone out of the picture is not there."""
    random = np.random.default_rng(seed)
    pixels = np.stack([camera.lens.crop(camera.project(own)) for own in people_m], axis=1)
    pixels += random.normal(0, noise_px, pixels.shape)
    order = random.permuted(np.tile(np.arange(len(people_m)), (len(time_s), 1)), axis=1)
    pixels = np.take_along_axis(pixels, order[..., None, None], axis=1)
    present = np.isfinite(pixels).any(axis=(2, 3))
    return Keypoints(body.SKELETON, time_s, np.nonzero(present)[0], pixels[present], camera.lens.size)


def all_filmed(rig, time_s, *people_m, noise_px=1.0):
    return [filmed(camera, time_s, *people_m, noise_px=noise_px, seed=i) for i, camera in enumerate(rig)]


def write_openpose(folder, keypoints, skeleton="halpe-26"):
    folder.mkdir(parents=True)
    joints = load_skeleton(skeleton).joints
    values = np.zeros((len(keypoints.frame), len(joints), 3))
    for i, joint in enumerate(keypoints.skeleton.joints):
        values[:, joints.index(joint)] = np.column_stack([keypoints.pixels[:, i], np.full(len(values), 0.9)])
    values[np.isnan(values).any(axis=-1)] = 0
    for frame in range(len(keypoints.time_s)):
        people = [{"pose_keypoints_2d": own.ravel().tolist()} for own in values[keypoints.frame == frame]]
        (folder / f"take_{frame:06}_keypoints.json").write_text(json.dumps({"people": people}))


def write_trial(folder, *people_m, rig=None, rate_hz=30, calibration=True, under="keypoints"):
    """A trial of OpenPose files from four cameras; by default of one person for a second."""
    rig, people_m = rig or surround(4), people_m or [wandering(np.arange(rate_hz) / rate_hz)]
    time_s = np.arange(len(people_m[0])) / rate_hz
    for name, keypoints in zip(rig.names, all_filmed(rig, time_s, *people_m), strict=True):
        write_openpose(folder / under / f"{name}_json", keypoints)
    if calibration:
        write_calibration(folder / "calibration.toml", rig)
    return folder


def unpack_openpose(recording, folder):
    with tarfile.open(recording / "openpose.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "openpose"


def reference_limbs_m(trc):
    """(frame, limb joint, 3) of Pose2Sim's points, whose axes are the calibration's y, z and x."""
    lines = trc.read_text().splitlines()
    joints = canonical_names([label for label in lines[3].split("\t")[2:] if label])
    values = np.genfromtxt(lines[5:], delimiter="\t", usecols=range(2, 2 + 3 * len(joints)))
    return values.reshape(len(values), -1, 3)[:, [joints.index(j) for j in LIMB_JOINTS]][..., [2, 0, 1]]


def limbs_m(points):
    """The same from a table like points.csv."""
    return np.stack(
        [points[[f"{joint}_{axis}" for axis in "xyz"]].to_numpy() for joint in LIMB_JOINTS], axis=1
    )


def distances_mm(a_m, b_m):
    return 1e3 * np.linalg.norm(a_m - b_m, axis=-1)
