"""Fit the modelled pelvis, and test it on people left out: `RIG_TEST_DATA=… python benchmarks/hip.py`.

It prints `rig/anatomy/tilt.py`'s coefficients and the hip's part of docs/accuracy/angles.md. The data are
seven adults of UI-PRMD (Vakanski et al. 2018, PDDL) and nine children and adults who walk, from
fmoissenet/GaitEventsAlgorithms (GPL-3). Both have Vicon's Plug-in Gait hip flexion.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from rig.anatomy import hips, skeleton_of, tilt
from rig.formats.markers import Z_UP
from rig.formats.point_files import read_points
from rig.formats.reference import read_angles
from rig.kinematics.measure import measure_picture, measure_points
from rig.model.angles import Pose
from rig.model.motion import given_points

FORMS = {
    "A constant": [0],
    "A straight line in the thighs and the lean": [0, 1, 3],
    "WITH_LEAN": [0, 1, 2, 3],
    "WITHOUT_LEAN": [0, 2],
}
"""Which of `tilt.terms` each has."""


def trials(data):
    """Each file, its joint centres alone as a pose network would see them, and Vicon's angles."""
    files = [(trc, trc.with_suffix(".vicon.csv")) for trc in sorted(data.glob("motion/vicon-hips/*.trc"))]
    files += [(c3d, c3d) for c3d in sorted(data.glob("motion/walks-on-plates/*.c3d"))]
    return [(path, joint_centres(path), read_angles(reference)[0]) for path, reference in files]


def joint_centres(path):
    points = read_points(path)
    drawn = points.skeleton.drawn
    skeleton = skeleton_of(points.joints[index] for index in drawn)
    return given_points(skeleton, points.time_s, points.xyz_m[:, drawn], points.up)


def readings(trials):
    """A row for each hip in each frame. Every trial weighs the same, however long."""
    parts = []
    for path, points, vicon in trials:
        by_joint = dict(zip(points.joints, np.moveaxis(points.stood_up(Z_UP), 0, -1), strict=True))
        person, movement = (path.stem[:6], "walk") if path.suffix == ".c3d" else path.stem.split("-", 1)
        for side in ("left", "right"):
            pose = Pose(by_joint, Z_UP[:, None], side)
            thighs, thigh, _ = hips.thighs(pose)
            columns = {"thighs": thighs, "thigh": thigh, "lean": hips.lean_deg(pose)}
            columns |= {"vicon": vicon[f"hip_flexion_{side[0]}"], "series": f"{path.stem} {side}"}
            parts.append(pd.DataFrame(columns).assign(person=person, movement=movement).dropna())
    table = pd.concat(parts, ignore_index=True)
    frames = table.groupby("series")["series"].transform("size")
    return table.assign(weight=1 / frames)


def terms(table, form):
    return tilt.terms(table["thighs"].to_numpy(), table["lean"].to_numpy())[:, form]


def fit(table, form):
    root = np.sqrt(table["weight"].to_numpy())
    return np.linalg.lstsq(terms(table, form) * root[:, None], (table["vicon"] - table["thigh"]) * root)[0]


def left_out(table, form):
    """Each person's hips, by a fit to everyone else."""
    return pd.concat(
        theirs["thigh"] + terms(theirs, form) @ fit(table[table["person"] != person], form)
        for person, theirs in table.groupby("person")
    ).sort_index()


def fit_error(table, hip):
    """The SD, as a line in the thighs' bend, whose 95% band is the best estimate of that quantile.

    The error is mostly the person's own tilt, so here every person weighs the same.
    """
    weight = table["weight"] / table.groupby("person")["series"].transform("nunique")
    miss, bend = abs(hip - table["vicon"]).to_numpy(), table["thighs"].clip(0, tilt.WORST_BEND_DEG).to_numpy()

    def pinball(line):
        over = miss - 1.96 * (line[0] + line[1] * bend)
        return np.maximum(0.95 * over, -0.05 * over) @ weight

    return min(((a, b) for a in np.arange(4, 10, 0.1) for b in np.arange(0, 0.2, 0.01)), key=pinball)


def figures(table, hip):
    series = table.assign(hip=hip, miss=abs(hip - table["vicon"])).groupby(["movement", "series"])
    mae, ranges = series["miss"].mean(), series[["hip", "vicon"]].agg(np.ptp).loc["squat"]
    return {
        "Walking, MAE": mae["walk"].mean(),
        "Six exercises, median MAE": mae.drop("walk").median(),
        "A squat's range, median error": abs(ranges["hip"] - ranges["vicon"]).median(),
    }


def side_on(points):
    """From a distant camera on the person's right."""
    xyz_m = points.stood_up(Z_UP)
    left, right = (np.nanmean(xyz_m[:, points.joints.index(f"{s}_hip")], axis=0) for s in ("left", "right"))
    ahead = np.cross(Z_UP, right - left)
    pixels = 300 * xyz_m @ np.array([ahead / np.linalg.norm(ahead), -Z_UP]).T
    return measure_picture(pixels, points.time_s, points.skeleton)


def as_shipped(trials, measure):
    """Through the product, with its refusals and bands. These people were in the fit."""
    rows = []
    for path, points, vicon in trials:
        result = measure(points)
        for column in ("hip_flexion_l", "hip_flexion_r"):
            miss = abs(result.angles[column] - vicon[column])
            row = {"MAE": miss.mean(), "given": miss.count() / vicon[column].count()}
            row |= {
                "held": (miss < 1.96 * result.angles_sd[column]).sum() / miss.count()
                if miss.count()
                else np.nan
            }
            rows.append(row | {"set": path.parent.name})
    return pd.DataFrame(rows).groupby("set").agg({"MAE": ["mean", "median"], "given": "mean", "held": "mean"})


def main():
    every = trials(Path(os.environ["RIG_TEST_DATA"]))
    table = readings(every)
    rows = {"Thigh to trunk": figures(table, table["thigh"])}
    for name, form in FORMS.items():
        hip = left_out(table, form)
        rows[name] = figures(table, hip)
        if model := getattr(tilt, name, None):
            held = abs(hip - table["vicon"]) < 1.96 * model.error_deg(table["thighs"].to_numpy())
            walks = table["movement"] == "walk"
            print(
                f"{name}: terms {form} {fit(table, form).round(3)}, SD {np.round(fit_error(table, hip), 2)}"
            )
            print(f"  bands hold {held[walks].mean():.1%} of walks, {held[~walks].mean():.1%} of exercises")
    print(pd.DataFrame(rows).T.round(1).to_string())
    for name, measure in {"3D": measure_points, "One camera": side_on}.items():
        print(f"\n{name}\n{as_shipped(every, measure).round(3).to_string()}")


if __name__ == "__main__":
    main()
