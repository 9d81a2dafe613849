"""The tables of docs/accuracy/angles.md: `RIG_TEST_DATA=… python benchmarks/angles.py`."""

import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from rig.agreement.errors import difference_deg
from rig.anatomy import EVERY_ANGLE
from rig.formats.markers import Z_UP
from rig.formats.point_files import read_points
from rig.kinematics.formulas import pose_angles
from rig.kinematics.one_camera import hinge_deg, picture_angles
from rig.kinematics.picture import flat_pose
from rig.kinematics.series import joint_angles
from rig.model.angles import by_column
from rig.pipeline.compare import compare
from rig.reconstruction.points import triangulate_body
from rig.signal.smoothing import DEFAULT_CUTOFF_HZ
from rig.simulate.rigs import looking_at, surround

NOISE_PX = 3.0
RIGS = {f"{count} around": surround(count) for count in (3, 4, 6, 9)} | {
    "3 on a 40° arc": surround(3, 3.0, 40)
}
FLAT_ANGLES = (
    "knee_flexion",
    "thigh_trunk_flexion",
    "ankle_dorsiflexion",
    "shoulder_flexion",
    "elbow_flexion",
)


def against_vicon(data):
    """A row of raw figures for each trial, angle and side that Vicon's files have."""
    pairs = [
        (t, t.with_suffix(".vicon.csv")) for t in sorted(data.glob("motion/vicon-range-of-motion/*.trc"))
    ]
    pairs += [(c3d, c3d) for c3d in sorted(data.glob("motion/plug-in-gait/*.c3d"))]
    return pd.DataFrame(
        {
            "set": measured.parent.name,
            "trial": measured.stem,
            "angle": by_column(EVERY_ANGLE)[column].name,
            **figures,
        }
        for measured, reference in pairs
        for column, figures in compare(measured, reference).summary["angles"].items()
        if figures["n"]
    )


def real_motions(data):
    """The 24 range-of-motion trials, each in the middle of the simulated room and facing +x."""
    motions = []
    for path in sorted(data.glob("motion/vicon-range-of-motion/*.trc")):
        points = read_points(path)
        xyz_m = points.stood_up(Z_UP)
        left, right = (
            np.nanmean(xyz_m[:, points.joints.index(f"{s}_hip")], axis=0) for s in ("left", "right")
        )
        y = (left - right) * (1, 1, 0) / np.linalg.norm((left - right)[:2])
        xyz_m = (xyz_m - (left + right) * (0.5, 0.5, 0)) @ np.array([np.cross(y, Z_UP), y, Z_UP]).T
        motions.append(replace(points, xyz_m=xyz_m, up=Z_UP))
    return motions


def through_rig(motions, rig):
    """Per angle: the error from the noise-free angle with and without gates, and the intervals' coverage."""
    random, parts = np.random.default_rng(0), defaultdict(list)
    for truth in motions:
        pixels = rig.project(truth.xyz_m)
        points = triangulate_body(
            rig, pixels + random.normal(0, NOISE_PX, pixels.shape), truth.time_s, truth.skeleton
        )
        readings = joint_angles(points)
        exact, ungated = (pose_angles(p.xyz_m, truth.skeleton, Z_UP)[0] for p in (truth, points))
        errors = abs(difference_deg(ungated, exact))
        for index, angle in enumerate(by_column(readings.definitions).values()):
            kept = np.isfinite(readings.degrees[:, index])
            frames = {"ungated": errors[:, index], "kept": kept, "sd": readings.random_sd_deg[:, index]}
            parts[angle.name].append(pd.DataFrame(frames)[np.isfinite(exact[:, index])])
    return _figures(parts)


def through_one_camera(motions, obliquity_deg):
    """The same from each side, 3 m away and 1 m up, against the 3D angle; and how the view was judged."""
    random, parts, facing, estimates = np.random.default_rng(0), defaultdict(list), [], []
    for truth in motions:
        exact = joint_angles(truth).degrees
        for sign in (1, -1):
            turn = np.radians(obliquity_deg)
            position_m = np.array([3 * np.sin(turn), -3 * sign * np.cos(turn), 1.0])
            rotation = looking_at(position_m, Z_UP)
            camera = replace(surround(2).cameras[0], rotation=rotation, translation_m=-rotation @ position_m)
            pixels = camera.project(truth.xyz_m) + random.normal(0, NOISE_PX, (*truth.xyz_m.shape[:2], 2))
            readings, picture = picture_angles(pixels, truth.time_s, truth.skeleton, DEFAULT_CUTOFF_HZ)
            facing.append(picture.facing == sign)
            estimates.append(picture.obliquity_deg)
            pose = flat_pose(picture.pixels, truth.joints)
            for name, side in ((name, side) for name in FLAT_ANGLES for side in ("left", "right")):
                index = readings.columns.index(column := f"{name}_{side[0]}")
                errors = abs(
                    difference_deg(
                        hinge_deg(pose, side, by_column(EVERY_ANGLE)[column], sign), exact[:, index]
                    )
                )
                frames = pd.DataFrame({"ungated": errors, "kept": np.isfinite(readings.degrees[:, index])})
                parts[name].append(frames.assign(sd=np.nan)[np.isfinite(exact[:, index])])
    return _figures(parts), np.concatenate(facing).mean(), np.nanmedian(np.concatenate(estimates))


def _figures(parts):
    rows = {}
    for name, pieces in parts.items():
        if len(frames := pd.concat(pieces)):
            kept = frames[frames["kept"]]
            rows[name] = {
                "gated": kept["ungated"].mean(),
                "ungated": frames["ungated"].mean(),
                "refused": 1 - len(kept) / len(frames),
                "held": (kept["ungated"] <= 1.96 * kept["sd"]).mean(),
            }
    return pd.DataFrame(rows).T


def _print(title, table):
    print(f"\n{title}\n\n| | {' | '.join(table.columns)} |\n|{'---|' * (table.shape[1] + 1)}")
    for name, row in table.iterrows():
        print(f"| {name} | {' | '.join(row)} |".replace("nan%", "–").replace("nan", "–"))


def _errors(figures):
    return figures.apply(
        lambda row: "{gated:.1f} / {ungated:.1f} / {refused:.0%}".format(**row), axis="columns"
    )


def main():
    data = Path(os.environ["RIG_TEST_DATA"])
    vicon = against_vicon(data)
    by_angle = vicon[vicon["set"] == "vicon-range-of-motion"].groupby("angle")
    table = by_angle.agg(
        series=("n", "size"), MAE=("mae", "median"), worst=("mae", "max"), bias=("bias", "median")
    ).round(1)
    table = table.join(by_angle["r"].agg(["median", "min"]).round(3).add_suffix(" r"))
    _print("Against Vicon: medians over trials and sides", table.astype(str))
    gait = vicon[vicon["set"] == "plug-in-gait"].groupby(["angle", "trial"])["mae"]
    gait = gait.agg(lambda errors: ", ".join(f"{error:.1f}" for error in errors))
    _print("Plug-in Gait: MAE, left and right", gait.unstack(fill_value="–"))

    squats = sorted(data.glob("motion/vicon-range-of-motion/*squat.trc"))
    hips = [
        compare(s, s.with_suffix(".vicon.csv")).pairs[f"hip_flexion_{side}"] for s in squats for side in "lr"
    ]
    for name, figure in (("range", np.ptp), ("peak", np.max)):
        excess = [figure(ours) - figure(theirs) for ours, theirs in hips]
        print(f"\nHip flexion's {name} in a squat, less Vicon's: {min(excess):.0f} to {max(excess):.0f}°")

    motions = real_motions(data)
    rigs = {name: through_rig(motions, rig) for name, rig in RIGS.items()}
    _print("Rigs: MAE with gates / without / refused", pd.DataFrame({n: _errors(f) for n, f in rigs.items()}))
    held = pd.DataFrame({name: figures["held"] for name, figures in rigs.items()})
    _print("Share of 95% intervals that hold the truth", held.map("{:.1%}".format))
    views = {}
    for obliquity_deg in (0, 15, 30, 45, 90):
        figures, facing, estimate = through_one_camera(motions, obliquity_deg)
        judged = pd.Series({"facing correct": f"{facing:.1%}", "obliquity found": f"{estimate:.0f}°"})
        views[f"{obliquity_deg}°"] = pd.concat([_errors(figures), judged])
    _print("One camera by obliquity: MAE with gates / without / refused", pd.DataFrame(views))


if __name__ == "__main__":
    main()
