"""An OpenSim model's markers as a function of its free coordinates, with the Jacobian."""

from typing import Any, NamedTuple

import numpy as np

from rig.anatomy.angles import MIN_BEND_RATIO
from rig.formats.osim import library
from rig.formats.osim.model import couplers, free_coordinates
from triangulate import Floats

_ARM = "arm_flex", "arm_add", "arm_rot", "elbow_flex"
_FIRST_BEND = 0.5
"""In radians. From a straight limb the search could not tell which way to twist it."""


class Arm(NamedTuple):
    """Where its coordinates stand in a pose, and the ways out of a search that ended badly."""

    twist: str
    shoulder: list[int]
    """Flexion, adduction and, unless it is locked, the twist."""
    elbow: int

    def is_straight(self, pose: Floats) -> bool:
        return bool(pose[self.elbow] < MIN_BEND_RATIO / 2)

    def turned_over(self, pose: Floats) -> Floats:
        """Twisted the wrong way round, an elbow would have to bend backwards, and so stays straight."""
        turned, twist = pose.copy(), self.shoulder[2]
        turned[[twist, self.elbow]] = pose[twist] - np.copysign(np.pi, pose[twist]), _FIRST_BEND
        return turned

    def went_round(self, pose: Floats) -> bool:
        """Up on one side of the gimbal lock, and down on the other: it hangs with both angles near 180°."""
        return bool((np.cos(pose[self.shoulder[:2]]) < 0).all())

    def nearest_rest(self, pose: Floats) -> Floats:
        """The same arm, by the smaller of the two sets of Cardan angles that give it."""
        same, angles = pose.copy(), pose[self.shoulder]
        both = np.array([angles, np.pi + angles * (1, -1, 1)[: len(angles)]])
        same[self.shoulder] = min((both + np.pi) % (2 * np.pi) - np.pi, key=lambda q: q @ q)
        return same


class Linkage:
    def __init__(self, model: Any) -> None:
        opensim = library()
        self.model, self.state = model, model.initSystem()
        self.coordinates = {c.getName(): c for c in model.getCoordinateSet()}
        self.names, self.markers = list(self.coordinates), list(model.getMarkerSet())
        self.rest = np.array([c.getDefaultValue() for c in self.coordinates.values()])
        self.moving = [n for n in free_coordinates(model) if not self.coordinates[n].getDefaultLocked()]
        self.free = [self.names.index(name) for name in self.moving]
        self.arms = []
        for side in "lr":
            flexion, adduction, twist, elbow = (f"{name}_{side}" for name in _ARM)
            if {flexion, adduction, elbow} <= set(self.moving) and twist in free_coordinates(model):
                shoulder = [self.moving.index(n) for n in (flexion, adduction, twist) if n in self.moving]
                self.arms.append(Arm(twist, shoulder, self.moving.index(elbow)))
        self.couplers = [(self.names.index(a), self.names.index(b), f) for a, b, f in couplers(model)]
        # The state keeps the coordinates in an order of its own.
        for index, coordinate in enumerate(self.coordinates.values()):
            coordinate.setLocked(self.state, False)
            coordinate.setSpeedValue(self.state, float(index))
        self.order = self.state.getU().to_numpy().astype(int)
        self.bodies, self.stations = opensim.SimTKArrayMobilizedBodyIndex(), opensim.SimTKArrayVec3()
        for marker in self.markers:
            self.bodies.push_back(marker.getParentFrame().getMobilizedBodyIndex())
            self.stations.push_back(marker.get_location())
        self.values, self.by_free = self.rest.copy(), np.eye(len(self.names))[:, self.free]

    def bounds(self) -> Floats:
        moving = (self.coordinates[name] for name in self.moving)
        ranges = [
            (c.getRangeMin(), c.getRangeMax()) if c.getDefaultClamped() else (-np.inf, np.inf) for c in moving
        ]
        return np.array(ranges).T

    def positions_m(self, free_values: Floats) -> Floats:
        """(marker, 3). Leaves the model in that pose."""
        self.values[self.free] = free_values
        for follower, leader, function in self.couplers:
            self.values[follower] = function(self.values[leader])
            slope = (function(self.values[leader] + 1e-6) - self.values[follower]) / 1e-6
            self.by_free[follower] = slope * self.by_free[leader]
        self.state.setQ(library().Vector.createFromMat(self.values[self.order]))
        self.model.realizePosition(self.state)
        return np.array([marker.getLocationInGround(self.state).to_numpy() for marker in self.markers])

    def jacobian(self) -> Floats:
        """(marker, 3, free coordinate), in the last pose."""
        matrix = library().Matrix()
        self.model.getMatterSubsystem().calcStationJacobian(self.state, self.bodies, self.stations, matrix)
        return np.asarray(matrix.to_numpy() @ self.by_free[self.order]).reshape(len(self.markers), 3, -1)

    def first_guess(self, left_hip_m: Floats, right_hip_m: Floats) -> Floats:
        across = right_hip_m - left_hip_m
        guess = dict(zip(("pelvis_tx", "pelvis_ty", "pelvis_tz"), left_hip_m + across / 2, strict=True))
        guess["pelvis_rotation"] = np.arctan2(across[0], across[2])
        for name in (name for name in self.moving if name.startswith(("knee_angle", "elbow_flex"))):
            # gait2392's knee bends towards negative angles.
            ends = self.coordinates[name].getRangeMin() + self.coordinates[name].getRangeMax()
            guess[name] = np.copysign(_FIRST_BEND, ends)
        return np.array([guess.get(self.names[index], self.rest[index]) for index in self.free])
