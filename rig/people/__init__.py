"""From each camera's keypoints to each person's 3D points."""

from rig.people.following import Person, find_people
from rig.people.reconstruction import reconstruct

__all__ = ["Person", "find_people", "reconstruct"]
