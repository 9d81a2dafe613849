"""OpenSim's models and setup files, through its own library, which is the extra `opensim`."""

from functools import cache
from typing import Any

from capture.extras import install_command
from rig.errors import InputError

UNSCALED, SCALED, MARKER_SET, MARKERS = "unscaled.osim", "scaled.osim", "markers.xml", "markers.trc"
SCALE_SETUP, IK_SETUP, MOTION = "scale_setup.xml", "ik_setup.xml", "kinematics.mot"


@cache
def library() -> Any:
    try:
        import opensim
    except ImportError as error:
        raise InputError("opensim_missing", cause=error, install=install_command("opensim")) from None
    # It would leave opensim.log in the working folder, and print a line for each frame and each lost mesh.
    opensim.Logger.removeFileSink()
    opensim.Logger.setLevelString("off")
    return opensim
