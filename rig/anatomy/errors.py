"""How far each of a person's angles lies from a marker lab's, and how far it can go at all.

`benchmarks/angle_errors.py` measures the errors, and `docs/accuracy/angles.md` says which rests on what.
"""

from typing import Any

import numpy as np

from rig.anatomy import axes
from rig.model.angles import Pose
from rig.signal.vectors import between_deg
from triangulate import Floats

_KNEE_PLAY_DEG = 10.0
"""How far a shank stands sideways of its thigh with no twist of the hip: bowed legs, slack, joint centres."""
_UNNOTICED_TILT_DEG = 37.0
"""One camera refuses a segment that points further out of its picture."""


def _twist_from_play_deg(pose: Pose) -> Floats:
    """The less a knee is bent, the more of its bend is that play."""
    bend_deg = between_deg(axes.thigh(pose), axes.shank(pose)).clip(_KNEE_PLAY_DEG, 90)
    return np.asarray(
        np.degrees(np.arcsin(np.sin(np.radians(_KNEE_PLAY_DEG)) / np.sin(np.radians(bend_deg))))
    )


def _bend_out_of_picture_deg(flexion_deg: Floats) -> Floats:
    """An arm turns freely, so its elbow may bend towards the lens. The 95% band holds all of that."""
    bend_deg = np.degrees(
        np.arccos(np.cos(np.radians(_UNNOTICED_TILT_DEG)) * np.cos(np.radians(flexion_deg)))
    )
    return np.asarray(np.hypot((bend_deg - flexion_deg) / 1.96, 6))


def _errors(definition: float, detector: float, least: float, most: float, **more: Any) -> dict[str, Any]:
    return {
        "definition_sd_deg": definition,
        "detector_sd_deg": detector,
        "possible_deg": (least, most),
        **more,
    }


# The ranges leave room for a gymnast and for those errors. They catch what is absurd, not what is unusual.
ERRORS: dict[str, dict[str, Any]] = {
    "hip_flexion": _errors(0, 3, -70, 190, picture_sd_deg=3, standing_deg=(-20, 45)),
    "hip_abduction": _errors(0, 4, -65, 90),
    "hip_rotation": _errors(15, 6, -120, 120, model_sd_deg=_twist_from_play_deg),
    "thigh_trunk_flexion": _errors(0, 3, -90, 200, picture_sd_deg=3, standing_deg=(-30, 35)),
    # No knee or elbow bends further backwards: the limb has turned about its own axis.
    "knee_flexion": _errors(5, 4.5, -30, 175, picture_sd_deg=3, standing_deg=(-25, 35)),
    "knee_valgus": _errors(0, 4, -60, 60),
    "ankle_dorsiflexion": _errors(4, 8, -90, 70, picture_sd_deg=7),
    "ankle_inversion": _errors(0, 15, -85, 85),
    "shoulder_flexion": _errors(2.5, 7, -np.inf, np.inf, picture_sd_deg=7),
    "shoulder_abduction": _errors(5.5, 7, -np.inf, np.inf),
    "shoulder_elevation": _errors(5.5, 7, 0, 180),
    "shoulder_rotation": _errors(11, 12, -np.inf, np.inf),
    "elbow_flexion": _errors(0, 9, -30, 175, picture_sd_deg=_bend_out_of_picture_deg),
    "trunk_flexion": _errors(0, 3, -np.inf, np.inf),
    "trunk_lateral_bend": _errors(0, 3, -90, 90),
    "trunk_rotation": _errors(0, 3, -100, 100),
    "pelvis_obliquity": _errors(1.5, 3, -90, 90),
    "pelvis_rotation": _errors(0, 3, -np.inf, np.inf),
}
"""Fields of `Angle`, by its name."""
