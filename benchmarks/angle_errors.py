"""Where `rig/anatomy/errors.py` comes from: `RIG_TEST_DATA=… python benchmarks/angle_errors.py [FOLDER]`.

FOLDER is a checkout of lbmc-lyon/Benchmarking_markerless (MIT).
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.angles import against_vicon
from rig.anatomy import ANGLES, skeleton_of
from rig.calibration.held_out import rms
from rig.formats.trc import read_trc
from rig.kinematics.series import joint_angles
from rig.model.angles import by_column
from rig.model.motion import given_points

LBMC_ANGLES = {
    "RHip_AA": "hip_abduction",
    "RKnee_FE": "knee_flexion",
    "RAnkle_FE": "ankle_dorsiflexion",
    "RShoulder_AA": "shoulder_abduction",
    "RShoulder_RIE": "shoulder_rotation",
    "RElbow_FE": "elbow_flexion",
}
_Y_UP = np.array([0.0, 1.0, 0.0])


def opencap_points(data):
    """One walk's joints from real video, and from the markers that were worn in it."""
    table = read_trc(data / "motion/opencap-walk/walking1.trc")
    at = {label.casefold(): table.xyz[:, index] / 1e3 for index, label in enumerate(table.labels)}
    video, markers = {}, {}
    for s, side, other in (("l", "left", "r"), ("r", "right", "l")):
        inward = at[f"{other}_hjc"] - at[f"{s}_hjc"]
        inward /= np.linalg.norm(inward, axis=1, keepdims=True)
        # The walk has no medial markers on the legs, so half of an adult's knee and ankle stand in for them.
        centres = {
            "shoulder": at[f"{s}_shoulder"] - 0.04 * _Y_UP,
            "elbow": (at[f"{s}_elbow_med"] + at[f"{s}_elbow_lat"]) / 2,
            "wrist": (at[f"{s}_wrist_radius"] + at[f"{s}_wrist_ulna"]) / 2,
            "hip": at[f"{s}_hjc"],
            "knee": at[f"{s}_knee"] + 0.055 * inward,
            "ankle": at[f"{s}_ankle"] + 0.04 * inward,
            "heel": at[f"{s}_calc"],
            "big_toe": at[f"{s}_toe"],
            "small_toe": at[f"{s}_5meta"],
        }
        markers |= {f"{side}_{joint}": xyz_m for joint, xyz_m in centres.items()}
        video |= {f"{side}_{joint}": at[s + joint.replace("_", "")] for joint in centres}
    return [
        given_points(skeleton_of(joints), table.time_s, np.stack(list(joints.values()), axis=1), _Y_UP)
        for joints in (video, markers)
    ]


def opencap_errors(data):
    """A row for each reading of that walk: its error from the same angle of the markers, and its SD."""
    video, markers = map(joint_angles, opencap_points(data))
    columns = by_column(video.definitions).items()
    errors = zip(columns, (video.degrees - markers.degrees).T, video.sd_deg.T, strict=True)
    return pd.concat(
        pd.DataFrame({"angle": angle.name, "column": column, "error": error, "sd": sd})
        for (column, angle), error, sd in errors
    ).dropna()


def lbmc_errors(folder):
    """A row for each reading of each method: its error from the markers."""
    parts = []
    for path in sorted(folder.glob("Data/Markerless/Method*/*.csv")):
        video, markers = (pd.read_csv(p, index_col=0) for p in (path, folder / "Data/Markers" / path.name))
        for column in video.columns.intersection(LBMC_ANGLES):
            errors = np.degrees(video[column] - np.interp(video.index, markers.index, markers[column]))
            parts.append(pd.DataFrame({"angle": LBMC_ANGLES[column], "series": path, "error": errors}))
    return pd.concat(parts).dropna()


def _held_percent(errors, sd_deg):
    return 100 * (errors["error"].abs() <= 1.96 * sd_deg).groupby(errors["angle"]).mean()


def main():
    data = Path(os.environ["RIG_TEST_DATA"])
    walk = opencap_errors(data)
    stated = pd.Series({a.name: np.hypot(a.definition_sd_deg, a.detector_sd_deg) for a in ANGLES})
    table = {
        "Vicon RMS": against_vicon(data).groupby("angle")["rmse"].agg(rms),
        "walk RMS": walk.groupby("angle")["error"].agg(rms),
        "walk bias": walk.groupby(["angle", "column"])["error"].mean().groupby("angle").agg(rms),
        "stated": stated,
        "walk held %": _held_percent(walk, walk["sd"]),
    }
    for folder in sys.argv[1:]:
        lbmc = lbmc_errors(Path(folder))
        table["LBMC RMS"] = lbmc.groupby(["angle", "series"])["error"].agg(rms).groupby("angle").median()
        for random_deg in (0, 5):
            sd_deg = np.hypot(lbmc["angle"].map(stated), random_deg)
            table[f"held %, random {random_deg}"] = _held_percent(lbmc, sd_deg)
    print(pd.DataFrame(table).round(1).to_string(na_rep="–"))


if __name__ == "__main__":
    main()
