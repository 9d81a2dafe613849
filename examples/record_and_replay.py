"""Record a squat through real daemons, replay it, and work with the angles as a DataFrame."""

import tempfile
from pathlib import Path

import rig
from rig.simulate.rigs import surround

with tempfile.TemporaryDirectory() as folder:
    trial = Path(folder, "squat-01")
    # With real cameras: rig.record(trial, cams=4, seconds=2), and rig.read_calibration("calibration.toml").
    rig.record(trial, ["sim:person:60"], cams=4, paced=False)
    result = rig.replay(trial, surround(4))

deepest = result.angles.loc[result.angles["knee_flexion_l"].idxmax()]
print(f"The left knee bends to {deepest['knee_flexion_l']:.0f}° at {deepest['time_s']:.2f} s.")
print("Its hip rotation was refused as:", result.refusals["hip_rotation_l"].value_counts().to_dict())
