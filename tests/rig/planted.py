"""Trials with a planted wrong keypoint, and mends to them as the console makes them."""

from dataclasses import replace

import numpy as np

import rig
from rig.formats.calibration import write_calibration
from rig.kinematics.formulas import pose_angles
from rig.mending.applying import with_sides_found
from rig.model.angles import by_column
from rig.simulate import body
from rig.simulate.rigs import surround
from rig.store.sightings import read_sightings
from tests.rig.scenes import filmed, write_openpose

RATE_HZ = 30
TIME_S = np.arange(45) / RATE_HZ
KNEE = body.SKELETON.joints.index("left_knee")
WRONG = np.arange(15, 28)
"""The frames of the planted fault."""
FLAGS = {"fps": RATE_HZ, "skeleton": "halpe-26", "offsets_s": {"*": 0}}


def squatting(time_s=TIME_S):
    depth = 0.5 - 0.5 * np.cos(2 * np.pi * time_s / 3)
    angles = {"knee_flexion_l": 20 + 50 * depth, "knee_flexion_r": 10 + 20 * depth}
    angles |= {"hip_flexion_l": 15 + 40 * depth, "hip_flexion_r": 10 * depth, "elbow_flexion_l": 30 + depth}
    return body.pose(angles) + np.array([0, 0, 0.95])


def true_knee_deg(xyz_m):
    column = list(by_column(body.SKELETON.angles)).index("knee_flexion_l")
    return pose_angles(xyz_m, body.SKELETON, np.array([0, 0, 1.0]))[0][:, column]


def with_wrong_knee(xyz_m):
    """The left knee lies 7 cm too far forward for a while, in every view that sees this."""
    wrong_m = xyz_m.copy()
    wrong_m[WRONG, KNEE, 0] += 0.07
    return wrong_m


def write_views(folder, cameras, people_by_view, skeleton="halpe-26"):
    """Each camera's OpenPose files, of its own idea of where everyone is."""
    for seed, (camera, people_m) in enumerate(zip(cameras, people_by_view, strict=True)):
        time_s = np.arange(len(people_m[0])) / RATE_HZ
        keypoints = filmed(camera, time_s, *people_m, noise_px=0.2, seed=seed)
        write_openpose(folder / "keypoints" / f"{camera.name}_json", keypoints, skeleton)
    write_calibration(folder / "calibration.toml", cameras)
    return folder


def two_cameras():
    cameras = surround(4)
    return replace(cameras, cameras=cameras.cameras[:2])


def replayed(trial, **flags):
    """Its result, and its keypoints as the console shows them before any mend."""
    result = rig.replay(trial, out=trial / "results", **FLAGS | flags)
    return result, with_sides_found(read_sightings(trial / "results").seen)


def knee_error_deg(result, truth_m):
    """The worst; infinite if a reading is refused."""
    frames = np.rint(result.time_s * RATE_HZ).astype(int)
    errors = abs(result.angles["knee_flexion_l"].to_numpy() - true_knee_deg(truth_m)[frames])
    return np.nan_to_num(errors, nan=np.inf).max()
