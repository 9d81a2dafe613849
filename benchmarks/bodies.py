"""Neck and wrist against Vicon, a mouse and a fly against Anipose, and the choice of cut-off.

    PYTHONPATH=. python benchmarks/bodies.py [DATA]

Anipose's angles need none of its dependencies but aniposelib: `pip install --no-deps anipose`.
"""

import os
import sys
import tempfile
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import rig
from benchmarks import realistic
from capture.toml_files import toml_text
from rig.formats.reference import read_angles
from rig.kinematics.measure import measure_points
from rig.model.motion import given_points
from rig.reconstruction.points import triangulate_body
from rig.signal.sampling import resample
from rig.signal.smoothing import smooth
from rig.simulate import body
from rig.simulate.rigs import UP, surround

MOUSE = {
    "segments": [["Nose", "Head"], ["Ear_L", "Head", "Ear_R"], ["TTI", "Tail_0", "Tail_1", "Tail_2"]],
    "links": [["Head", "Neck", "Trunk", "TTI"], ["Tail_2", "TailTip"]],
    "pairs": [["Ear_L", "Ear_R"], ["Shoulder_left", "Shoulder_right"], ["Haunch_left", "Haunch_right"]],
    "angles": {
        "neck": ["Nose", "Neck", "Trunk"],
        "back": ["flex", "Neck", "Trunk", "TTI"],
        "tail": ["TTI", "Tail_1", "TailTip"],
        "ear_turn": ["axis", "Neck", "Head", "Ear_L"],
        "ears": ["cross-axis", "Ear_L", "Nose", "Ear_R"],
        "zigzag": ["chain", "Nose", "Ear_L", "Shoulder_right/", "Haunch_left", "TTI"],
    },
}
LEGS = [side + number for side in "LR" for number in "123"]
FLY = {
    "segments": [[f"{leg}A", f"{leg}B"] for leg in LEGS],
    "links": [["L1A", "L2A", "L3A", "R3A", "R2A", "R1A", "L1A"]],
    "pairs": [[f"L{leg}{point}", f"R{leg}{point}"] for leg in "123" for point in "AB"],
    "angles": {
        "L1": ["R1A", "L1A", "L1B"],
        "R1": ["L1A", "R1A", "R1B"],
        "L3": ["L1A", "L3A", "L3B"],
        "L1_turn": ["axis", "R1A", "L1A", "L1B"],
        "R1_plane": ["cross-axis", "L1A", "R1A", "R1B"],
        "front": ["chain", "L1B", "L1A", "R1A/", "R1B"],
    },
}


def against_vicon(data):
    rows = []
    for path in sorted((data / "motion/walks-on-plates").glob("*.c3d")):
        ours, theirs = rig.angles_from_file(path).angles, read_angles(path)[0]
        for column in theirs.filter(regex="^(neck|forearm|wrist)"):
            error = (ours[column] - theirs[column]).dropna()
            name = column.removesuffix("_l").removesuffix("_r")
            rows.append((name, (error**2).mean(), error.mean(), error.var(), len(error) / len(ours)))
    table = pd.DataFrame(rows, columns=["angle", "rmse", "bias", "about_own_offset", "measured"])
    table = table.groupby("angle", sort=False).mean()
    table[["rmse", "about_own_offset"]] **= 0.5
    print(table.round(2))


def against_anipose(name, trial, anatomy, **options):
    from anipose.compute_angles import get_angles

    with tempfile.TemporaryDirectory() as scratch:
        (skeleton := Path(scratch, f"{name}.toml")).write_text(toml_text(anatomy))
        result = rig.replay(trial, trial / "calibration.toml", skeleton=skeleton, **options)
    whole = result.points.notna().all(axis="columns")
    points = {joint: result.points[whole].filter(regex=f"^{joint}_[xyz]$") for joint in result.source.joints}
    theirs = pd.DataFrame(get_angles({j: xyz.to_numpy() for j, xyz in points.items()}, anatomy["angles"]))
    ours = result.angles[whole].drop(columns="time_s").reset_index(drop=True)
    assert set(ours) == set(theirs)
    apart = ((ours - theirs + 180) % 360 - 180).abs()
    print(f"{name}: {apart.count().sum()} readings of {apart.shape[1]} angles in {len(apart)} frames")
    print(f"  {ours.isna().mean(axis=None):.0%} refused; at most {np.nanmax(apart):.4f}° from Anipose's")


def throw(time_s):
    """(frame, joint, 3): at 1.5 s, an arm swings through 130° and its elbow snaps, in a tenth of a second."""
    swing, snap = 1 / (1 + np.exp((1.5 - time_s) / 0.02)), np.exp(-(((time_s - 1.5) / 0.06) ** 2))
    return (
        body.pose({"shoulder_flexion_r": 160 - 130 * swing, "elbow_flexion_r": 100 - 85 * snap}) + 0.95 * UP
    )


def stiff_drop_jump(time_s, contact_s=0.2):
    """(frame, joint, 3): a fall, a contact about time 0 in which the knees bend to 75°, and a rebound."""
    knee_deg = 10 + 65 * np.cos(np.pi * np.clip(time_s / contact_s, -0.5, 0.5))
    shares = {"knee_flexion": 1, "hip_flexion": 0.55, "ankle_dorsiflexion": 0.45}
    xyz_m = body.pose({f"{name}_{side}": share * knee_deg for name, share in shares.items() for side in "lr"})
    flown_s = (abs(time_s) - contact_s / 2).clip(0, 0.25)
    ankle_m = xyz_m[:, body.JOINTS.index("left_ankle")] * (1, 0, 1)
    return xyz_m + (np.outer(0.08 + 2.45 * flown_s - 4.9 * flown_s**2, UP) - ankle_m)[:, None]


def movement_kept(points, cutoff_hz=None):
    """(joint,): the SD of each point's position, as a share of that before smoothing."""
    before_m = points.views.unsmoothed_m
    after_m = points.xyz_m if cutoff_hz is None else smooth(before_m, 1 / points.time_s[1], cutoff_hz)
    return np.sqrt(np.nanvar(after_m, axis=0).sum(axis=-1) / np.nanvar(before_m, axis=0).sum(axis=-1))


def cutoffs(data):
    """Every third walk is left out, since the method was worked out on those."""
    fly = rig.replay(data / "motion/fly", fps=300).source
    lost = [1 - movement_kept(fly, hz).min() for hz in (6, None)]
    print(f"fly: {fly.views.cutoff_hz} Hz; a point loses up to {lost[1]:.1%}, and at 6 Hz {lost[0]:.1%}")
    walks = list(realistic.motions(data, ("walks-on-plates",), 150).values())
    walks = [(walk.time_s, walk.xyz_m) for number, walk in enumerate(walks) if number % 3]
    time_s, joints = np.arange(0, 3, 1 / 600), [body.JOINTS.index(j) for j in realistic.SKELETON.joints]
    jumps = realistic.motions(data, ("jumps-and-rises",), 100)
    motions = {
        "walk": walks,
        "walk, 2.5 times as fast": [(time_s / 2.5, xyz_m) for time_s, xyz_m in walks],
        "drop jump": [(p.time_s, p.xyz_m) for name, p in jumps.items() if "DJ" in name],
        "throw": [(time_s, throw(time_s)[:, joints])] * 3,
    }
    cameras, faults, rows = surround(4), realistic.detector_faults(data, "openpose"), []
    for (name, trials), rate_hz, noise in product(motions.items(), (30, 60, 120), ("2 px", "OpenPose")):
        for seed, (time_s, xyz_m) in enumerate(trials):
            at_s = np.arange(0, time_s[-1], 1 / rate_hz)
            truth = given_points(realistic.SKELETON, at_s, resample(xyz_m, time_s, at_s), UP)
            pixels = np.random.default_rng(seed).normal(cameras.project(truth.xyz_m), 2)
            pixels = realistic.film(truth, cameras, faults, seed) if noise == "OpenPose" else pixels
            views = triangulate_body(cameras, pixels, at_s, truth.skeleton).views
            smoothed_m = (smooth(views.unsmoothed_m, rate_hz, hz) for hz in (6, views.cutoff_hz))
            worst_mm = [1e3 * np.nanmax(np.linalg.norm(m - truth.xyz_m, axis=-1)) for m in smoothed_m]
            rows.append((name, noise, rate_hz, views.cutoff_hz > 6, views.cutoff_hz, *worst_mm))
    columns = ["motion", "noise", "rate_hz", "raised", "cutoff_hz", "worst_at_6_mm", "worst_mm"]
    print(pd.DataFrame(rows, columns=columns).groupby(columns[:3], sort=False).mean().round(2).to_string())


def brief_peaks(data):
    """A stiff drop jump's peak knee flexion, which is 75°, at four phases of the frames."""
    cameras, faults, rows = surround(4), realistic.detector_faults(data, "openpose"), []
    joints = [body.JOINTS.index(joint) for joint in realistic.SKELETON.joints]
    for rate_hz, noise, seed in product((30, 60, 120), ("2 px", "OpenPose"), range(4)):
        time_s = np.arange(3 * rate_hz) / rate_hz
        xyz_m = stiff_drop_jump(time_s - 1.5 + seed / 4 / rate_hz)[:, joints]
        pixels = np.random.default_rng(seed).normal(cameras.project(xyz_m), 2)
        if noise == "OpenPose":
            pixels = realistic.film(
                given_points(realistic.SKELETON, time_s, xyz_m, UP), cameras, faults, seed
            )
        summary = measure_points(triangulate_body(cameras, pixels, time_s, realistic.SKELETON)).summary
        for knee in (summary["angles"][f"knee_flexion_{side}"] for side in "lr"):
            rows.append(
                (noise, rate_hz, summary["cutoff_hz"], knee["greatest_deg"], knee["greatest_random_sd_deg"])
            )
    table = pd.DataFrame(rows, columns=["noise", "rate_hz", "cutoff_hz", "peak_deg", "random_sd_deg"])
    print(table.groupby(["noise", "rate_hz"]).mean().round(1))


if __name__ == "__main__":
    data = Path(sys.argv[1] if sys.argv[1:] else os.environ["RIG_TEST_DATA"])
    against_vicon(data)
    cutoffs(data)
    brief_peaks(data)
    if not find_spec("anipose"):
        print("Not compared with Anipose. For that: pip install --no-deps anipose")
        sys.exit()
    against_anipose("mouse", data / "boards/mouse-rig", MOUSE)
    against_anipose("fly", data / "motion/fly", FLY, fps=300)
