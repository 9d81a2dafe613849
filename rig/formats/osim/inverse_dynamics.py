"""External loads in a model's axes, and OpenSim's own Inverse Dynamics tool run on them."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import binary_erosion

from rig.formats.mot import read_mot, write_mot
from rig.formats.osim import SCALED, library
from rig.model.events import Side
from rig.signal.sampling import rate_of
from triangulate import Bools, Floats

LOADS, LOADS_SETUP = "external_loads.mot", "external_loads.xml"
ID_SETUP, MOMENTS = "id_setup.xml", "inverse_dynamics.sto"

_FILLED, _AGAIN = "kinematics-filled.mot", "inverse_dynamics-again.sto"
_LEG = ("hip_flexion", "hip_adduction", "hip_rotation", "knee_angle", "ankle_angle")
_CUTOFF_HZ = 12.0
"""For the coordinates, as for our own moments. OpenSim's usual 6 Hz loses the leg's share of an impact."""
_NEAR_GAP_S = 0.05
"""Accelerations that are this near a gap or an end come partly from what was not seen."""


def write_loads(time_s: Floats, loads: Mapping[Side, Floats], out: Path) -> None:
    """Each load is (sample, 9): a force, its point and a torque."""
    opensim, table = library(), {"time_s": time_s}
    setup = opensim.ExternalLoads()
    setup.setDataFileName(LOADS)
    for side, load in loads.items():
        names = f"ground_force_{side[0]}_v", f"ground_force_{side[0]}_p", f"ground_torque_{side[0]}_"
        table |= dict(zip((name + axis for name in names for axis in "xyz"), load.T, strict=True))
        force = opensim.ExternalForce()
        force.setName(side)
        force.setAppliedToBodyName(f"calcn_{side[0]}")
        force.setForceIdentifier(names[0])
        force.setPointIdentifier(names[1])
        force.setTorqueIdentifier(names[2])
        setup.cloneAndAppend(force)
    remark = "A foot's load is 0 in the air, and also wherever no plate measured the whole of it."
    write_mot(out / LOADS, pd.DataFrame(table), [remark], title="External loads", decimals=5)
    setup.printToXML(str(out / LOADS_SETUP))


def write_moments(
    time_s: Floats,
    values: Mapping[str, Floats],
    kept: Mapping[str, Bools],
    loaded: Mapping[Side, Mapping[str, Bools]],
    out: Path,
) -> None:
    """Run the tool, and keep of each leg's moments those whose load and whose angles were measured.

    `loaded` has the frames in which each joint's load is known. The tool takes no gaps, so they are filled.
    """
    filled = {
        name: np.interp(time_s, time_s[np.isfinite(q)], q[np.isfinite(q)]) for name, q in values.items()
    }
    remark = "Gaps are filled, for the Inverse Dynamics tool alone."
    write_mot(out / _FILLED, pd.DataFrame({"time_s": time_s, **filled}), [remark], "Coordinates", decimals=6)
    found = _run_tool(time_s, out)
    table, reach = {"time_s": time_s}, max(round(_NEAR_GAP_S * rate_of(time_s)), 1)
    for side, joints in loaded.items():
        leg = [name for stem in _LEG if (name := f"{stem}_{side[0]}") in kept]
        seen = np.all([kept[name] for name in kept if name in leg or name.startswith("pelvis")], axis=0)
        seen = binary_erosion(seen, iterations=reach)
        for name in leg:
            moment_nm = np.interp(time_s, found["time_s"], found[f"{name}_moment"])
            table[f"{name}_moment"] = np.where(seen & joints[name.partition("_")[0]], moment_nm, np.nan)
    remark = "In newton metres. A gap is where a foot's force or the leg's angles were not measured."
    write_mot(out / MOMENTS, pd.DataFrame(table), [remark], title="Inverse Dynamics Generalized Forces")


def _run_tool(time_s: Floats, out: Path) -> pd.DataFrame:
    opensim = library()
    tool = opensim.InverseDynamicsTool()
    tool.setModelFileName(SCALED)
    tool.setCoordinatesFileName(_FILLED)
    tool.setExternalLoadsFileName(LOADS_SETUP)
    tool.setExcludedForces(opensim.ArrayStr("All", 1))
    tool.setLowpassCutoffFrequency(min(_CUTOFF_HZ, 0.4 * rate_of(time_s)))
    tool.setStartTime(float(time_s[0]))
    tool.setEndTime(float(time_s[-1]))
    tool.setResultsDir(".")
    tool.setOutputGenForceFileName(_AGAIN)
    tool.printToXML(str(out / ID_SETUP))
    # The setup's paths are relative, so that the folder can be moved.
    with chdir(out), _without_stdout():
        opensim.InverseDynamicsTool(ID_SETUP).run()
    found = read_mot(out / _AGAIN, to_degrees=False)
    (out / _AGAIN).unlink()
    return found


@contextmanager
def _without_stdout() -> Iterator[None]:
    """The tool prints a summary of the model whatever the log's level, which would spoil our JSON."""
    sys.stdout.flush()
    ours = os.dup(1)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 1)
        yield
    finally:
        os.dup2(ours, 1)
        os.close(ours)
