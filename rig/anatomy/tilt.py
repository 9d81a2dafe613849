"""The pelvis's tilt where no point shows it: a regression on the thighs and the trunk.

`benchmarks/hip.py` fits these coefficients and tests them on people left out. They come from the seven adults
of UI-PRMD (Vakanski et al. 2018, PDDL) and nine walkers of Moissenet's GaitEventsAlgorithms (GPL-3): all
healthy, and none lying down.
"""

from dataclasses import dataclass

import numpy as np

from triangulate import Bools, Floats

THIGHS_SEEN_DEG = -35.0, 150.0
"""The thighs' mean angle to the trunk. This and the limits on leaning lie about 15° past what was seen."""
MAX_BACKWARD_LEAN_DEG = 25.0
MAX_FORWARD_LEAN_DEG = (-35.0, 100.0), (6.0, 60.0)
"""Thighs' angles, and the lean at each. Nobody bent far over straight legs, where the spine rounds."""
MAX_SIDEWAYS_LEAN_DEG = 35.0
WORST_BEND_DEG = 80.0
"""The error on people left out grows up to this angle of the thighs, and no further."""


@dataclass(frozen=True)
class TiltModel:
    """How far the pelvis is tilted forward of the trunk line: what to add to thigh-to-trunk for the hip."""

    coefficients: tuple[float, float, float, float]
    """Of `terms`."""
    sd_deg: tuple[float, float]
    """Its error on new people with the thighs in line with the trunk, and what each degree of bend adds."""

    def tilt_deg(self, thighs_deg: Floats, lean_deg: Floats | float = 0.0) -> Floats:
        return np.asarray(terms(thighs_deg, lean_deg) @ self.coefficients)

    def error_deg(self, thighs_deg: Floats) -> Floats:
        return np.asarray(self.sd_deg[0] + self.sd_deg[1] * np.clip(thighs_deg, 0, WORST_BEND_DEG))


WITH_LEAN = TiltModel((13.0, -0.187, -0.132, 0.462), (6.0, 0.15))
WITHOUT_LEAN = TiltModel((11.6, 0.0, -0.184, 0.0), (5.3, 0.17))


def terms(thighs_deg: Floats, lean_deg: Floats | float) -> Floats:
    """(..., 4). The square is there as the pelvis rolls back ever faster as the hips run out of range."""
    return np.stack(np.broadcast_arrays(1.0, thighs_deg, thighs_deg**2 / 100, lean_deg), axis=-1)


def unseen_bend(thighs_deg: Floats) -> Bools:
    return (thighs_deg < THIGHS_SEEN_DEG[0]) | (thighs_deg > THIGHS_SEEN_DEG[1])


def unseen_lean(thighs_deg: Floats, forward_deg: Floats, sideways_deg: Floats) -> Bools:
    return (
        (forward_deg < -MAX_BACKWARD_LEAN_DEG)
        | (forward_deg > np.interp(thighs_deg, *MAX_FORWARD_LEAN_DEG))
        | (abs(sideways_deg) > MAX_SIDEWAYS_LEAN_DEG)
    )
