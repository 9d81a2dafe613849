"""The measured pelvis: the hip's and the pelvis's angles where ASIS and PSIS or sacrum points are seen."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from rig.anatomy import axes, hips
from rig.anatomy.angles import ANGLES, on_one_side
from rig.anatomy.names import find_label
from rig.model.angles import Angle, Pose, Reading
from rig.signal.vectors import atan2_deg, cross, dot, square_to, unit
from triangulate import Floats

_DETECTED_TILT_SD_DEG = 5.0
"""10 mm at each end of a pelvis that is 160 mm deep. Assumed: no detector of these points has been tested."""


@dataclass(frozen=True)
class PelvisPoints:
    """Which of a skeleton's points mark the pelvis."""

    front: tuple[str, str]
    """The left and right anterior superior iliac spines."""
    back: tuple[str, ...]
    """The sacrum, or both posterior spines."""

    def axes(self, points: Mapping[str, Floats]) -> tuple[Floats, Floats, Floats]:
        """Forward, up and right, each (3, ...)."""
        right = unit(points[self.front[1]] - points[self.front[0]])
        forward = square_to(self.depth(points), right)
        return forward, cross(right, forward), right

    def depth(self, points: Mapping[str, Floats]) -> Floats:
        """From the back of the pelvis to the middle of its front."""
        front, back = (np.mean([points[name] for name in end], axis=0) for end in (self.front, self.back))
        return np.asarray(front - back)


def find_pelvis(labels: Iterable[str]) -> PelvisPoints | None:
    labels = list(labels)

    def both(bone: str) -> list[str]:
        # LASI is Plug-in Gait's, which comes first because a lab's own model was run on it.
        forms = [(s[0] + bone[:3], s[0] + bone, s + bone, bone + s, bone + s[0]) for s in ("left", "right")]
        return [label for spellings in forms if (label := find_label(labels, *spellings))]

    front, sacrum = both("asis"), find_label(labels, "sacr", "sacrum", "sacral", "vsacral")
    back = [sacrum] if sacrum else both("psis")
    whole = len(front) == 2 and (sacrum or len(back) == 2)
    return PelvisPoints((front[0], front[1]), tuple(back)) if whole else None


@cache
def angles_with(pelvis: PelvisPoints) -> tuple[Angle, ...]:
    """`ANGLES`, with the hip's three and the pelvis's three read against these points."""
    markers = (*pelvis.front, *pelvis.back)

    def on_markers(formula: Callable[[Pose], Reading]) -> Callable[[Pose], Reading]:
        def read(pose: Pose) -> Reading:
            _, up, right = pelvis.axes({name: pose[name] for name in markers})
            directions = {axes.PELVIS_RIGHT: right, axes.PELVIS_UP: up}
            return formula(Pose({**pose.points, **directions}, pose.up, pose.side))

        return read

    changes: dict[str, dict[str, Any]] = {
        "hip_flexion": {
            "definition": "The thigh seen in the pelvis's sagittal plane, from square to the ASIS-PSIS one.",
            "formula": lambda pose: hips.flexion(pose, pose[axes.PELVIS_UP]),
            "basis": "measured",
            "qualifier": "measured pelvis",
            "caveat": "Hip flexion is thigh to pelvis, measured from the pelvis's own points.",
            "joints": ("hip", "knee"),
            "needs_vertical": False,
            "without_vertical": None,
            "hinge": None,
            "model_sd_deg": None,
            "definition_sd_deg": 1.0,
        },
        "hip_abduction": {"joints": ("hip", "knee")},
        "hip_rotation": {},
        "pelvis_obliquity": {"definition": "The ASIS line against the horizontal.", "joints": ()},
        "pelvis_rotation": {
            "definition": "The ASIS line's heading, from the first one measured.",
            "joints": (),
        },
        "pelvis_tilt": {
            "definition": "The ASIS-PSIS plane against the horizontal, about the ASIS line.",
            "positive": "forward",
            "formula": _tilt,
            "needs_vertical": True,
            "definition_sd_deg": 1.0,
            "detector_sd_deg": _DETECTED_TILT_SD_DEG,
        },
    }

    def measured(angle: Angle) -> Angle:
        angle = replace(angle, **changes[angle.name])
        assert angle.formula
        return replace(angle, formula=on_markers(angle.formula), joints=(*angle.joints, *markers))

    return tuple(measured(angle) if angle.name in changes else angle for angle in ANGLES)


def _tilt(pose: Pose) -> Reading:
    """The last of rotation, obliquity and tilt, so that it is the same whichever way the person walks."""
    up = pose[axes.PELVIS_UP]
    forward = cross(up, axes.hip_line(pose))
    return atan2_deg(-dot(forward, pose.up), dot(up, pose.up)), on_one_side(pose)
