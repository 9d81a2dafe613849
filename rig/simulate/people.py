"""People who differ in size, pace and depth of squat, for a simulated study."""

from dataclasses import dataclass

import numpy as np

from rig.simulate import body
from rig.simulate.walk import walk
from triangulate import Floats

_SQUAT_S = 1.8
"""One squat at the usual pace."""
_REST_S = 0.4
"""Before the first squat."""
_LEG = [body.JOINTS.index(f"{side}_{joint}") for side in ("left", "right") for joint in ("hip", "knee")]


@dataclass(frozen=True, eq=False)
class SimulatedPerson:
    size: float
    """Against the simulator's figure."""
    pace: float
    depth_deg: float
    """Of the knees at the bottom of a squat."""
    misplaced_m: Floats
    """(4,): how far ahead of each hip and knee a pose network puts it in this person."""

    @staticmethod
    def drawn(random: np.random.Generator) -> "SimulatedPerson":
        size, pace, depth_deg = random.normal((1, 1, 90), (0.04, 0.06, 7))
        return SimulatedPerson(size, pace, depth_deg, random.normal(0, 0.012, len(_LEG)))

    def walking(self, time_s: Floats) -> Floats:
        """(frame, joint, 3) on the floor."""
        return self._as_seen(walk(self.pace * time_s))

    def squatting(self, time_s: Floats) -> Floats:
        """(frame, joint, 3) of two squats between rests."""
        effort = np.sin(np.pi * ((self.pace * time_s - _REST_S) / _SQUAT_S).clip(0, 2)) ** 2
        bend_deg = (self.depth_deg - 5) * effort
        limbs = {"hip_flexion": 3 + bend_deg, "knee_flexion": 5 + bend_deg, "shoulder_flexion": 80 * effort}
        limbs |= {"ankle_dorsiflexion": 2 + bend_deg / 3}
        angles = {f"{name}_{side}": degrees for name, degrees in limbs.items() for side in "lr"}
        points_m = body.pose(angles | {"trunk_flexion": bend_deg / 3})
        heels_m = points_m[:, [body.JOINTS.index("left_heel"), body.JOINTS.index("right_heel")]]
        return self._as_seen(points_m - heels_m.mean(axis=1, keepdims=True))

    def _as_seen(self, points_m: Floats) -> Floats:
        points_m = self.size * points_m
        points_m[:, _LEG, 0] += self.misplaced_m
        return points_m
