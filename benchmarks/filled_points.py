"""Filled gaps in files of points, and marker sets: `RIG_TEST_DATA=… python benchmarks/filled_points.py`.

Their tables are in docs/accuracy/angles.md. The thresholds for fills were set on fills of NP1001a16, the
treadmill walk and STS1, so those here are of other walks. The sound files were all used to set them.
"""

import os
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import rig
from rig.formats.point_files import read_points
from rig.formats.point_fills import filled_spans
from rig.kinematics.series import joint_angles
from rig.model.motion import Points
from tests.rig import fills

LOST = (["left_knee"], ["left_ankle"], ["left_hip"], ["left_knee", "left_ankle", "left_heel", "left_big_toe"])
DURATIONS_S = (0.1, 0.2, 0.33, 0.67, 1.5)


def knee_deg(points: Points) -> np.ndarray:
    angles = joint_angles(points)
    return angles.degrees[:, angles.columns.index("knee_flexion_l")]


def checked(points: Points) -> Points:
    gaps = filled_spans(points.xyz_m, points.time_s, points.skeleton)
    return replace(points, xyz_m=np.where(gaps[..., None], np.nan, points.xyz_m))


def worst_errors(walks: list[Points]) -> pd.DataFrame:
    """For each fill, the greatest error of the knee's flexion that is left, without the check and with it."""
    rows, random = [], np.random.default_rng(0)
    for walk, fill, duration_s, joints in product(walks, fills.FILLS, DURATIONS_S, LOST):
        frames = round(duration_s * fills.RATE_HZ)
        start = random.integers(10, len(walk.time_s) - frames - 10)
        wrong = fills.smoothed(fills.filled(walk, fill, joints, start, start + frames))
        true_deg = knee_deg(fills.smoothed(walk))
        before, after = (np.fmax.reduce(abs(knee_deg(p) - true_deg)) for p in (wrong, checked(wrong)))
        rows.append({"fill": fill, "duration_s": duration_s, "unchecked": before, "checked": after})
    return pd.DataFrame(rows)


def main() -> None:
    motion = Path(os.environ["RIG_TEST_DATA"], "motion")
    every = {path: read_points(path) for path in sorted(motion.rglob("*")) if path.suffix in (".trc", ".c3d")}
    whole = {path: fills.at_60_hz(points) for path, points in every.items()}
    whole = {path: points for path, points in whole.items() if np.isfinite(points.xyz_m).all()}
    walks = [p for path, p in whole.items() if "on-plates" in str(path) and path.stem != "NP1001a16"]
    errors = worst_errors(walks).groupby(["fill", "duration_s"], sort=False)
    print(f"The worst knee error of a fill, in {len(walks)} walks: its median and 90th percentile")
    print(errors.quantile(np.array([0.5, 0.9])).unstack().round().to_string())

    print(f"\nOf {len(every)} sound files, these lose points:")
    for path, points in every.items():
        for note in (note for note in points.notes if note.code == "hidden_gaps"):
            print(f"  {path.relative_to(motion)}: {np.isnan(points.xyz_m[..., 0]).sum()} in {note.fields}")
    losing = sum(np.isnan(checked(fills.smoothed(points)).xyz_m).any() for points in whole.values())
    print(f"Of the {len(whole)} with no gap, smoothed at 6 Hz, {losing} lose any.")

    markers, theia = (rig.measure(every[motion / f"jump-with-theia/{n}.c3d"]) for n in ("markers", "theia"))
    apart = (theia.angles - markers.angles).drop(columns="time_s").dropna(axis="columns", how="all")
    print(f"\nTheia3D less Qualisys's markers\n{apart.agg(['mean', 'std']).T.round(1).to_string()}")


if __name__ == "__main__":
    main()
