"""Why a point or an angle has no value."""

from collections.abc import Mapping
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

Reasons = NDArray[np.uint8]


class Reason(IntEnum):
    """Files hold the name in lower case."""

    MEASURED = 0
    TOO_FEW_VIEWS = 1
    MISSING_KEYPOINT = 2
    WEAK_GEOMETRY = 3
    OUT_OF_PLANE = 4
    LIMB_TOO_STRAIGHT = 5
    SINGULAR_POSE = 6
    NO_FLOOR = 7
    NOT_OBSERVABLE = 8
    FORESHORTENED = 9
    OBLIQUE_VIEW = 10
    FACING_UNKNOWN = 11
    OUTSIDE_MODEL = 12
    IMPLAUSIBLE = 13


EXPLANATIONS = {
    Reason.TOO_FEW_VIEWS: "Fewer than two cameras agreed on a point that the angle needs.",
    Reason.MISSING_KEYPOINT: "A point that the angle needs was not found, left out, or not in this skeleton.",
    Reason.WEAK_GEOMETRY: "The cameras' layout can't fix the points well enough for this angle.",
    Reason.OUT_OF_PLANE: "The limb was too far from the plane in which this angle is read.",
    Reason.LIMB_TOO_STRAIGHT: "A twist shows only when the knee or elbow is bent by 17.5° or more.",
    Reason.SINGULAR_POSE: "The angle has no steady meaning in this pose.",
    Reason.NO_FLOOR: "The vertical is unknown. Calibrate with the board on the floor, or name it.",
    Reason.NOT_OBSERVABLE: "These points, or this one view, can't show the angle.",
    Reason.FORESHORTENED: "The limb pointed towards or away from the camera.",
    Reason.OBLIQUE_VIEW: "The person was not side-on to the camera.",
    Reason.FACING_UNKNOWN: "It was unclear which way the person faced.",
    Reason.OUTSIDE_MODEL: "The pelvis's model does not cover this pose, such as lying down or bending over.",
    Reason.IMPLAUSIBLE: "No body does what was seen: a jump, a stretched limb or an impossible angle.",
}


def main_reason(refused_share: Mapping[str, float]) -> str:
    """Why most of an angle's refusals were made, as a sentence."""
    reason = max(refused_share, key=refused_share.__getitem__, default="")
    return {known.name.lower(): text for known, text in EXPLANATIONS.items()}.get(reason, "")
