"""Two force plates under the simulated figure, one for each foot, along the whole of its way."""

import numpy as np

from rig.anatomy.segments import GRAVITY_M_S2, centre_of_mass
from rig.simulate.board import pose_on_floor
from rig.simulate.body import JOINTS, exercise
from rig.simulate.walk import FIRST_STRIKE_S, STANCE_SHARE, STRIDE_S, walk
from triangulate import Floats

MASS_KG = 70.0
CAMERA_LATENCY_S = 0.06
"""How long before the first camera's stamp a thing happens, and so is felt by the plates."""
ORIGIN_M = pose_on_floor((0, 0))[1]
"""Of the plates' axes. It is the origin that a calibration gets from the board on the simulated floor."""

_ENDS_M, _WIDTH_M = (-3.0, 7.0), 0.5
_STEP_S = 0.02
"""Of the differences that give the acceleration."""
_WALK_PRESSURE = (0.1, 0.9)
"""Where the pressure begins and ends in a stance, as a share of the way from the heel to the toe."""
_STANDING_PRESSURE = 0.4


def corners_m(side: str) -> Floats:
    """(4, 3) in C3D's order, for a plate whose own z points down."""
    (back_m, front_m), left_m = _ENDS_M, _WIDTH_M if side == "left" else 0.0
    right_m = left_m - _WIDTH_M
    return np.array([[front_m, right_m, 0], [back_m, right_m, 0], [back_m, left_m, 0], [front_m, left_m, 0]])


def ground_reaction(scene: str, side: str, time_s: Floats) -> Floats:
    """(sample, 6): the force on one foot in N, and its moment about `ORIGIN_M` in N·m, at the scene's times.

    The two feet together give the figure's centre its acceleration. How they share that, and where under a
    foot the force acts, is only made up, so the moments are no real walk's, and no truth to test.
    """
    movement = walk if scene == "walk" else exercise
    before, now, after = (movement(np.maximum(time_s + step * _STEP_S, 0)) for step in (-1, 0, 1))
    centres_m = [centre_of_mass(points, JOINTS, time_s)[0] for points in (before, now, after)]
    acceleration = (centres_m[0] - 2 * centres_m[1] + centres_m[2]) / _STEP_S**2
    # The walk begins at 0, and jumps back across the room to begin again.
    acceleration[(abs(acceleration) > GRAVITY_M_S2).any(axis=1) | (time_s < _STEP_S)] = 0
    share, along = np.full(len(time_s), 0.5), np.full(len(time_s), _STANDING_PRESSURE)
    if scene == "walk":
        phase, both = (time_s - FIRST_STRIKE_S[side]) / STRIDE_S % 1, STANCE_SHARE - 0.5
        share = np.interp(phase, (0, both, 0.5, STANCE_SHARE), (0, 1, 1, 0))
        along = np.interp(phase, (0, STANCE_SHARE), _WALK_PRESSURE)
    force_n = MASS_KG * share[:, None] * (acceleration + np.array([0, 0, GRAVITY_M_S2]))
    heel_m, toe_m = (now[:, JOINTS.index(f"{side}_{part}")] for part in ("heel", "big_toe"))
    pressure_m = (heel_m + along[:, None] * (toe_m - heel_m)) * (1, 1, 0) - ORIGIN_M
    return np.hstack([force_n, np.cross(pressure_m, force_n)])
