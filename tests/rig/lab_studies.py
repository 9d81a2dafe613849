"""Simulated studies of a lab: true movements, and measurements of them with errors that are known."""

from dataclasses import asdict, replace
from functools import cache

import numpy as np

from rig.agreement.errors import agreement
from rig.kinematics.measure import measure_points
from rig.model.motion import given_points
from rig.model.result import Provenance
from rig.pipeline.study.bias import studied_trial
from rig.simulate.body import SKELETON, pose
from rig.simulate.rigs import UP

TIME_S = np.arange(45) / 30
PEAKS_DEG = {
    "walk": {"hip_flexion": 30, "knee_flexion": 50, "shoulder_flexion": 20},
    "squat": {"hip_flexion": 85, "knee_flexion": 95, "shoulder_flexion": 20},
    "shoulder-flexion": {"hip_flexion": 5, "knee_flexion": 5, "shoulder_flexion": 55},
}
"""How far each movement goes from a rest in which every angle can be measured."""
_REST_DEG = {"knee_flexion": 15, "elbow_flexion": 60, "shoulder_abduction": 15, "ankle_dorsiflexion": 0}


def moving(movement="squat", **errors_deg):
    """Points, as a detector with these constant errors on both sides would find them."""
    effort, peaks = np.sin(np.pi * TIME_S / TIME_S[-1]) ** 2, PEAKS_DEG[movement]
    angles = {
        f"{name}_{side}": _REST_DEG.get(name, 0) + peaks.get(name, 0) * effort + errors_deg.get(name, 0)
        for name in {*peaks, *_REST_DEG, *errors_deg}
        for side in "lr"
    }
    return given_points(SKELETON, TIME_S, pose(angles) + np.outer(TIME_S, [0.1, 0, 0])[:, None] + UP, UP)


@cache
def truth(movement):
    return measure_points(moving(movement), Provenance(labels={"movement": movement}))


def erring(movement, errors_deg, recording=""):
    """A result whose columns are off by these, each a number or (frame,)."""
    true = truth(movement)
    degrees = true.readings.degrees.copy()
    for column, error_deg in errors_deg.items():
        degrees[:, true.readings.columns.index(column)] += error_deg
    summary = true.summary | {"inputs": {"points": recording}}
    return replace(true, summary=summary, readings=replace(true.readings, degrees=degrees))


def studied(person, movement, errors_deg):
    """One trial of a study, whose reference has only these columns."""
    result, true = erring(movement, errors_deg, f"{person} {movement}"), truth(movement)
    pairs = {c: [of(r, c).degrees for r in (result, true)] for c in errors_deg}
    angles = {column: asdict(agreement(*pair)) for column, pair in pairs.items()}
    # As in a summary, a correlation that can't be told is None.
    angles = {c: each | {"r": each["r"] if np.isfinite(each["r"]) else None} for c, each in angles.items()}
    return studied_trial(result, {"angles": angles, "adjusted": None}, person, labelled=True)


def of(result, column):
    """The readings of one column, as (frame,) arrays."""
    readings, index = result.readings, result.readings.columns.index(column)
    return replace(readings, degrees=readings.degrees[:, index], sd_deg=readings.sd_deg[:, index])


def errors_and_sds(result, column):
    ours = of(result, column)
    return ours.degrees - of(truth(result.summary["labels"]["movement"]), column).degrees, ours.sd_deg
