import numpy as np
import pytest

from calib_boards import Board
from capture import group_by_time
from rig.calibration.held_out import rms
from rig.calibration.tracks import Footage
from rig.pipeline.threads import one_thread_each
from rig.simulate.board import waved_poses
from rig.simulate.sightings import sighted_corners
from triangulate.rigid import misses_after_alignment

BOARD, SQUARE_M = Board(7, 5), 0.12
CORNERS_M = np.column_stack([BOARD.corners * SQUARE_M, np.zeros(len(BOARD.corners))])


@pytest.fixture(autouse=True)
def _small_matrices_on_one_thread():
    with one_thread_each():
        yield


@pytest.fixture(scope="session")
def film():
    """Simulated footage. `late_s` is how long after its stamps each camera really exposes."""

    def film(rig, frames=150, noise_px=0.2, seed=0, thickness_m=None, late_s=None, poses=None, rate_hz=10):
        time_s = np.arange(frames) / rate_hz
        tracks = []
        for index, name in enumerate(rig.names):
            placed = poses or waved_poses(time_s + (late_s[index] if late_s else 0), seed=seed)
            one = rig.select([name])
            seen = sighted_corners(one, CORNERS_M, placed, noise_px, thickness_m, 100 * seed + index)
            tracks += Footage.of_pixels(BOARD, SQUARE_M, one, time_s, *seen).tracks
        return Footage(BOARD, SQUARE_M, tuple(tracks), group_by_time)

    return film


@pytest.fixture(scope="session")
def room_error_mm():
    def error(found, truth):
        points = np.random.default_rng(0).uniform([-1, -1, 0], [1, 1, 1.9], (500, 3))
        pixels = np.array([camera.lens.crop(camera.project(points)) for camera in truth])
        return 1e3 * rms(misses_after_alignment(found.triangulate(pixels), points))

    return error
