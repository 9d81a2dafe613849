"""The directions in a person's body that angles are read between. Each is a unit vector, (3, ...)."""

from collections.abc import Callable

import numpy as np

from rig.model.angles import Pose, per_pose
from rig.signal.vectors import cross, dot, length, square_to, unit
from triangulate import Floats

MIN_PROJECTION_RATIO = 0.45
"""The least share of a limb that must lie in the plane where its angle is read: 63° out of that plane.

An error grows as one over this share, and at 0 the slightest sway swings the reading through 180°.
"""
FLEXION_TOP_DEG = 270.0
"""Flexion and abduction lie in (-90, 270], which puts their seam where no limb goes on purpose."""

PELVIS_RIGHT, PELVIS_UP = "pelvis, right", "pelvis, up"
"""Directions that `pelvis.py` puts among a pose's points, for the angles that it reads from markers."""


def _line(start: str, end: str) -> Callable[[Pose], Floats]:
    return per_pose(lambda pose: unit(pose[end] - pose[start]))


thigh, shank = _line("hip", "knee"), _line("knee", "ankle")
arm, forearm = _line("shoulder", "elbow"), _line("elbow", "wrist")


@per_pose
def hip_line(pose: Pose) -> Floats:
    """The pelvis's axis from left to right."""
    if PELVIS_RIGHT in pose.points:
        return pose[PELVIS_RIGHT]
    return unit(pose["right_hip"] - pose["left_hip"])


@per_pose
def thigh_in_plane(pose: Pose) -> Floats:
    """The share of the thigh that lies in the sagittal plane."""
    return length(cross(thigh(pose), hip_line(pose)))


@per_pose
def trunk(pose: Pose) -> Floats:
    """From mid-hip to mid-shoulder."""
    return unit(pose["left_shoulder"] + pose["right_shoulder"] - pose["left_hip"] - pose["right_hip"])


@per_pose
def shoulder_line(pose: Pose) -> Floats:
    """Rightward, and square to the trunk."""
    return square_to(pose["right_shoulder"] - pose["left_shoulder"], trunk(pose))


@per_pose
def chest(pose: Pose) -> tuple[Floats, Floats, Floats]:
    """Forward, outward and up."""
    return cross(trunk(pose), shoulder_line(pose)), pose.outward * shoulder_line(pose), trunk(pose)


@per_pose
def arm_in_chest(pose: Pose) -> tuple[Floats, Floats, Floats]:
    """How far the upper arm points ahead, aside and down."""
    forward, out, up = chest(pose)
    return dot(arm(pose), forward), dot(arm(pose), out), -dot(arm(pose), up)


@per_pose
def level_right(pose: Pose) -> Floats:
    """The hip line, along the floor."""
    return square_to(hip_line(pose), pose.up)


def north(pose: Pose) -> Floats:
    """Some direction along the floor that is fixed in the world."""
    return square_to(np.moveaxis(np.eye(3)[np.argmin(abs(pose.up), axis=0)], -1, 0), pose.up)
