"""One camera placed again, and what a new calibration changes about the one in force."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from rig.problems import Problem
from triangulate import Camera, Rig, parameters
from triangulate.rigid import camera_from_world, placed, rotation_deg

# The share by which unmoved cameras may come out larger or smaller. A mistyped square is off by more.
_OTHER_SCALE = 0.015
# Two cameras count as unmoved while their turn and their bearing to each other change by less. Calibrations
# from people differ by a few degrees.
_UNMOVED_DEG = 5.0


def movement_text(before: Camera, after: Camera) -> Problem:
    turn_deg = rotation_deg(after.rotation @ before.rotation.T)
    slide_mm = 1e3 * np.linalg.norm(after.position_m - before.position_m)
    return Problem("camera_placed_again", camera=after.name, turn_deg=turn_deg, slide_mm=slide_mm)


def with_refitted(whole: Rig, fitted: Rig, name: str) -> Rig:
    """The calibration as it was stored, with every camera and lens, but for this camera's place."""
    camera = placed(whole[name], camera_from_world(fitted[name]))
    cameras = tuple(camera if other.name == name else other for other in whole)
    if whole.covariance is None or fitted.covariance is None:
        return replace(whole, cameras=cameras)
    here, there = (rig.names.index(name) * parameters.COUNT + np.arange(6) for rig in (whole, fitted))
    covariance = whole.covariance.copy()
    covariance[here], covariance[:, here] = 0, 0
    covariance[np.ix_(here, here)] = fitted.covariance[np.ix_(there, there)]
    return Rig(cameras, whole.up, covariance)


def changed_scale(before: Rig, after: Rig) -> float | None:
    """How many times larger the same cameras have come out, if most are unmoved and it is not about 1."""
    names = [name for name in after.names if name in before.names]
    ratios = []
    for a, b in combinations(names, 2):
        then, now = (
            camera_from_world(rig[a]) @ np.linalg.inv(camera_from_world(rig[b])) for rig in (before, after)
        )
        then_m, now_m = np.linalg.norm([then[:3, 3], now[:3, 3]], axis=1)
        same_bearing = then[:3, 3] @ now[:3, 3] > np.cos(np.radians(_UNMOVED_DEG)) * then_m * now_m
        if same_bearing and rotation_deg(then[:3, :3] @ now[:3, :3].T) < _UNMOVED_DEG:
            ratios.append(now_m / then_m)
    # A third of the pairs will do, since one moved camera of three spoils two pairs.
    if not ratios or len(ratios) < len(names) * (len(names) - 1) / 6:
        return None
    ratio = float(np.median(ratios))
    return ratio if abs(ratio - 1) > _OTHER_SCALE else None
