"""Which way is up in a file of points. Formats have a usual axis, and labs depart from it."""

import numpy as np

from rig.anatomy.posture import MAX_LEAN_DEG, lies_down
from rig.formats.markers import MarkerTable
from rig.model.notes import Note
from rig.problems import Problem
from rig.signal.sampling import row_medians
from rig.units import axis_name
from triangulate import Floats


def vertical_of(
    markers: MarkerTable, joints: tuple[str, ...], xyz: Floats
) -> tuple[Floats | None, list[Note]]:
    """A person's vertical: the file's own if they stand along it, or else the format's unless they lie."""
    usual, stated = markers.up, markers.stated_up
    if usual is None:
        return None, []
    # Writers fill in the screen's axes carelessly, so the body must bear them out.
    if stated is not None and _stands(xyz, joints, stated) and not _stands(xyz, joints, usual):
        return stated, [Note("vertical_from_file", axis=axis_name(stated), usual=axis_name(usual))]
    if not lies_down(xyz, joints, usual):
        return usual, []
    return None, [
        Note("vertical_doubted", axis=axis_name(usual), calibrated=False, because=Problem("person_would_lie"))
    ]


def _stands(xyz: Floats, joints: tuple[str, ...], up: Floats) -> bool:
    """Whether the lines from ankle to hip usually point up. Legs alone tell, as many sets have no trunk."""
    legs = [
        xyz[:, joints.index(f"{side}_hip")] - xyz[:, joints.index(f"{side}_ankle")]
        for side in ("left", "right")
        if {f"{side}_hip", f"{side}_ankle"} <= set(joints)
    ]
    lines = np.concatenate([np.full((1, 3), np.nan), *legs])
    with np.errstate(invalid="ignore"):
        cosines = lines @ up / np.linalg.norm(lines, axis=1)
    return bool(row_medians(cosines) > np.cos(np.radians(MAX_LEAN_DEG)))
