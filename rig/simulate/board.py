"""How a technician waves a board through the room."""

import numpy as np

from rig.simulate.rigs import UP, looking_at
from triangulate import Floats


def waved_poses(
    time_s: Floats, size_m: tuple[float, float] = (0.84, 0.60), seed: int = 0
) -> tuple[Floats, Floats]:
    """World from board: (frame, 3, 3) rotations and (frame, 3) translations. It turns full circle in 6 s.

    The board's frame is OpenCV's: the origin at the top left of the squares, x across, y down, z inwards.
    """
    phases = np.random.default_rng(seed).uniform(0, 2 * np.pi, 5)
    x, y, z, pitch, roll = np.sin(np.outer(time_s, [1.9, 1.45, 2.7, 3.3, 0.9]) + phases).T
    centres = np.stack([0.9 * x, 0.9 * y, 1.05 + 0.65 * z], axis=-1)
    heading = 2 * np.pi * time_s / 6
    facing = np.stack([np.cos(heading), np.sin(heading), np.zeros_like(heading)], axis=-1)
    facing += np.outer(0.15 + 0.45 * pitch, UP)
    rotations = np.empty((len(time_s), 3, 3))
    for frame, (normal, turn) in enumerate(zip(facing, 0.5 * roll, strict=True)):
        spin = np.array([[np.cos(turn), -np.sin(turn), 0], [np.sin(turn), np.cos(turn), 0], [0, 0, 1]])
        rotations[frame] = looking_at(normal, np.zeros(3)).T @ spin
    return rotations, centres - rotations @ np.array([*size_m, 0]) / 2


def pose_on_floor(size_m: tuple[float, float] = (0.84, 0.60)) -> tuple[Floats, Floats]:
    """World from board, for one that lies face up in front of the figure."""
    rotation = np.diag([1.0, -1.0, -1.0])
    return rotation, np.array([0.7, 0, 0]) - rotation @ np.array([*size_m, 0]) / 2
