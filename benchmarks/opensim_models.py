"""`rig opensim` against Vicon and Pose2Sim: `RIG_TEST_DATA=… python -m benchmarks.opensim_models`.

`POSE2SIM_PYTHON` is that of an environment with Pose2Sim, for the times: CPU times, without the imports.
"""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.hip import joint_centres
from rig.formats.mot import read_mot
from rig.formats.reference import read_angles
from rig.kinematics.measure import measure_points
from rig.pipeline.angles import angles_from_file
from rig.pipeline.opensim import fit_model
from rig.store.results import write_results

POSE2SIM = """
import sys, time
from pathlib import Path
import opensim
from Pose2Sim import kinematics
opensim.Logger.setLevelString("off")
trc, setup = Path(sys.argv[1]), kinematics.get_opensim_setup_dir()
for simple in (True, True, True, False):
    start = time.process_time()
    kinematics.perform_scaling(trc, "BODY_25B", trc.parent, setup, use_simple_model=simple)
    kinematics.perform_IK(trc, trc.parent, setup, "BODY_25B")
    print("TOOK", kinematics.get_model_path(simple, setup), time.process_time() - start, sep="\\t")
"""


def against_vicon(walk, model, folder):
    write_results(measure_points(joint_centres(walk)), folder / "results")
    fit = fit_model(folder / "results", model, {"": 60}, folder / "model")
    ours, vicon = read_mot(folder / "model" / "kinematics.mot"), read_angles(walk)[0]
    knees = [abs(ours[f"knee_angle_{side}"] - vicon[f"knee_flexion_{side}"]) for side in "lr"]
    return {"knee MAE": np.nanmean(knees), "given": np.isfinite(knees).mean(), "fit mm": fit["rms_mm"]}


def against_pose2sim(python, trc, folder):
    """The least of each one's times, with each of Pose2Sim's two models."""
    angles_from_file(trc, folder / "balancing")
    command = [python, "-c", POSE2SIM, shutil.copy(trc, folder / "balancing.trc")]
    output = subprocess.run(command, check=True, capture_output=True, text=True, cwd=folder).stdout
    rows = []
    for _, model, theirs_s in (line.split("\t") for line in output.splitlines() if line.startswith("TOOK")):
        start_s = time.process_time()
        fit_model(folder / "balancing", Path(model), {"": 70}, folder / "model")
        rows.append(
            {"model": Path(model).stem, "ours": time.process_time() - start_s, "Pose2Sim": float(theirs_s)}
        )
    times_s = pd.DataFrame(rows).groupby("model").min()
    return times_s.assign(ratio=times_s["ours"] / times_s["Pose2Sim"])


def main():
    data = Path(os.environ["RIG_TEST_DATA"])
    with tempfile.TemporaryDirectory() as name:
        if python := os.environ.get("POSE2SIM_PYTHON"):
            trc = data / "motion/balancing/reference/points-smoothed.trc"
            print(against_pose2sim(python, trc, Path(name)).round(2).to_string())
        for model in sorted(data.glob("models/opensim/*.osim")):
            walks = sorted(data.glob("motion/walks-on-plates/*.c3d"))
            table = pd.DataFrame([against_vicon(walk, model, Path(name)) for walk in walks])
            print(f"\n{model.stem}\n{table.agg(['min', 'mean', 'max']).round(2).to_string()}")


if __name__ == "__main__":
    main()
