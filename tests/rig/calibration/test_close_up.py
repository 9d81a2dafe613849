"""A rig for small things, whose pictures hold only a part of the board."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from calib_boards import Board
from capture import group_by_time
from rig.calibration.from_board import solve_and_check
from rig.calibration.tracks import Footage
from rig.calibration.verdict import judge
from rig.progress import silent
from rig.simulate.rigs import looking_at
from rig.simulate.sightings import sighted_corners
from triangulate import Camera, Lens, Rig

BOARD, SQUARE_M, TIME_S = Board(15, 11), 0.004, np.arange(80) / 10


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_board_that_overfills_the_pictures_gives_every_figure_and_its_stretch_in_digits_that_show_it():
    lens = Lens((1280, 720), np.array([[9500.0, 0, 640], [0, 9500, 360], [0, 0, 1]]), np.zeros(5))
    places_m = np.array([[0.2, -0.07, 0], [0.2, 0.07, 0]])
    turns = [looking_at(place_m, np.zeros(3)) for place_m in places_m]
    cameras = Rig(tuple(Camera(f"cam{n}", lens, turn, -turn @ places_m[n]) for n, turn in enumerate(turns)))
    corners_m = np.column_stack([BOARD.corners * SQUARE_M * (1, 1.005), np.zeros(len(BOARD.corners))])
    tilts = Rotation.from_rotvec(0.45 * np.sin(np.outer(TIME_S, [1.1, 1.7, 0.7]))).as_matrix()
    rotations = looking_at([1, 0, 0], np.zeros(3)).T @ tilts
    poses = rotations, 0.005 * np.sin(np.outer(TIME_S, [0.9, 1.3, 2.1])) - rotations @ corners_m.mean(axis=0)
    sighted = sighted_corners(cameras, corners_m, poses, noise_px=0.2)
    tracks = Footage.of_pixels(BOARD, SQUARE_M, cameras, TIME_S, *sighted).tracks
    footage = Footage(BOARD, SQUARE_M, tuple(tracks), group_by_time)
    solution, checks = solve_and_check(footage, False, "rig", {}, silent)
    assert 0 < checks.expected_at_board_mm < 0.1
    notes = " ".join(map(str, judge(checks, solution.rig, SQUARE_M, None, {}).notes))
    assert "4 mm across and 4.02 mm down" in notes
