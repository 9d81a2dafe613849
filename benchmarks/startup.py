"""A short keypoint trial from a cold command, beside Pose2Sim: `balancing`'s 4 × 100 OpenPose files.

Each side is a fresh process, timed from its start to its exit, imports included. A first round is not
counted: it fills the disk's cache, Python's and numba's.

Ours is `rig replay`: it reads the Qualisys file, synchronises, checks the cameras, matches people,
triangulates, filters, measures angles, and writes every table and the report.
Pose2Sim's is `personAssociation`, `triangulation` and `filtering`, with its demo's settings but no plots.
Its calibration is converted beforehand, and it doesn't synchronise or measure angles.
"""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.rig.scenes import unpack_openpose

TRIAL = Path(os.environ["RIG_TEST_DATA"]) / "motion/balancing"
CALIBRATION = TRIAL / "Calib.qca.txt"
ROUNDS = 5
SETTINGS = {
    "pose_model": "'BODY_25B'",
    "frame_rate": "60",
    "display_figures": "false",
    "save_filt_plots": "false",
}


def run(folder, *command):
    """Seconds on the clock, and of CPU."""
    start, before = time.perf_counter(), os.times()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])


def pose2sim(python, project, *steps):
    calls = "".join(f"; Pose2Sim.{step}()" for step in steps)
    return run(project, python, "-c", f"from Pose2Sim import Pose2Sim{calls}")


def pose2sim_project(python, project, keypoints):
    package = subprocess.check_output([python, "-c", "import Pose2Sim; print(*Pose2Sim.__path__)"], text=True)
    settings = (Path(package.strip()) / "Demo_SinglePerson/Config.toml").read_text("utf-8")
    for name, value in SETTINGS.items():
        settings = re.sub(rf"(?m)^{name} *=.*", f"{name} = {value}", settings)
    shutil.copytree(keypoints, project / "pose")
    (project / "Config.toml").write_text(settings, "utf-8")
    (project / "calibration").mkdir()
    shutil.copy(CALIBRATION, project / "calibration")
    pose2sim(python, project, "calibration")
    return project


def main(scratch, python):
    keypoints = unpack_openpose(TRIAL, scratch)
    project = python and pose2sim_project(python, scratch / "project", keypoints)
    flags = "--calibration", CALIBRATION, "--skeleton", "body-25b", "--fps", "60"
    ours, theirs = [], []
    for turn in range(1 + ROUNDS):
        out = scratch / f"results-{turn}"
        ours.append(run(None, sys.executable, "-m", "rig", "replay", keypoints, *flags, "--out", out))
        assert (out / "report.html").exists()
        if python:
            copy = shutil.copytree(project, scratch / f"peer-{turn}" / "project")
            theirs.append(pose2sim(python, copy, "personAssociation", "triangulation", "filtering"))
            assert list(copy.glob("pose-3d/*filt*.trc"))
    print(f"{f'Median of {ROUNDS}':<14}  clock, s    CPU, s")
    rows = {"rig replay": ours[1:], "Pose2Sim": theirs[1:]}
    rows["Ratio"] = [(a[0] / b[0], a[1] / b[1]) for a, b in zip(ours[1:], theirs[1:], strict=False)]
    for name, rounds in rows.items():
        medians = [f"{statistics.median(column):>10.2f}" for column in zip(*rounds, strict=True)]
        print(f"{name:<14}", *medians or ["  not run: set POSE2SIM_PYTHON"], sep="")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        peer = os.environ.get("POSE2SIM_PYTHON")
        main(Path(folder), peer and Path(peer).absolute())
