"""Whether a calibration's vertical is one. Most formats only imply it, and a board may have stood upright."""

import numpy as np

from rig.anatomy.posture import body_axis, lies_down
from rig.model.notes import Note
from rig.problems import Problem
from rig.units import axis_name
from triangulate import Floats, Rig

# A camera on the floor, two metres from someone's chest, looks up by this much.
_MOST_UPWARD_DEG = 35


def doubt_by_cameras(rig: Rig) -> Note | None:
    """Known before any picture is looked at, which a network would otherwise be shown on its side."""
    if rig.up is None:
        return None
    rises = np.array([camera.rotation[2] @ rig.up for camera in rig])
    if rises.max() < np.sin(np.radians(_MOST_UPWARD_DEG)):
        return None
    return _doubted(rig.up, Problem("camera_would_look_up", camera=rig.names[rises.argmax()]))


def doubt_by_person(rig: Rig, xyz_m: Floats, joints: tuple[str, ...]) -> Note | None:
    """Someone may well lie down. Cameras then look down on them, and stand around the vertical, not them."""
    if rig.up is None or not lies_down(xyz_m, joints, rig.up):
        return None
    towards = rig.positions_m - np.nanmedian(xyz_m, axis=(0, 1))
    towards /= np.linalg.norm(towards, axis=1, keepdims=True)
    heights, along_body = towards @ rig.up, abs(towards @ body_axis(xyz_m, joints))
    if heights.min() > 0 and heights.mean() < along_body.mean():
        return None
    return _doubted(rig.up, Problem("person_would_lie"))


def _doubted(up: Floats, because: Problem) -> Note:
    return Note("vertical_doubted", axis=axis_name(up), calibrated=True, because=because)
