"""The guide's wait for the floor, with the board's corners as simulated cameras would find them."""

from types import SimpleNamespace

import numpy as np

from calib_boards import Board, Detection
from rig.calibration.board_facts import BoardFacts
from rig.recording import live_calibration
from rig.simulate.rigs import surround

BOARD = Board(7, 5)
CORNERS_M = np.column_stack([BOARD.corners * 0.12, np.zeros(len(BOARD.corners))])


class Cameras:
    """Stands in for a capture. A picture holds the corners that are to be found in it."""

    count, recording, rig = 2, True, surround(2)

    def __init__(self):
        self.time_s, self.height_m = 0.0, 1.0

    def elapsed_s(self, take):
        return self.time_s

    def views(self, colour):
        def picture(camera):
            hidden = self.height_m is None
            corners = None if hidden else Detection(camera.project(np.add(CORNERS_M, (0, 0, self.height_m))))
            return SimpleNamespace(shape=(720, 1280), corners=corners)

        return {c.name: SimpleNamespace(picture=picture(c), time_ns=self.time_s * 1e9) for c in self.rig}


def test_a_board_that_rests_on_a_chair_at_the_prompt_is_not_the_floor_until_it_is_moved(monkeypatch):
    monkeypatch.setattr(live_calibration, "identify", lambda *_: BOARD)
    monkeypatch.setattr(live_calibration, "follow", lambda pictures, board: [pictures[0].corners])
    cameras = Cameras()
    live = live_calibration.LiveCalibration(cameras, BoardFacts(120))

    def keep_at(height_m, seconds):
        cameras.height_m = height_m
        for _ in range(2 * seconds):
            cameras.time_s += 0.5
            state = live.look()
        return state

    keep_at(1.0, 2)
    assert keep_at(0.45, 4).phase == "wave"
    live.move_on()
    assert keep_at(0.45, 5).advice.text.endswith("lift it and lay it down again.")
    # Someone walks between the chair and the cameras.
    keep_at(None, 1)
    assert keep_at(0.45, 5).phase == "floor"
    left_the_chair_s = cameras.time_s
    assert keep_at(0.0, 2).phase == "floor"
    assert keep_at(0.0, 2).phase == "done"
    assert live.floor_after_s == left_the_chair_s + 0.5
