from dataclasses import replace

import numpy as np
import pytest

from calib_boards import Board, Detection
from capture.recording import Recording
from rig.pipeline import board_search
from rig.pipeline.board_search import Search, Searched, search_growing


class Numbered(Recording):
    size = 4, 4

    def _pictures(self, colour, wanted, threaded):
        return ((index, np.full((4, 4), index % 251, np.uint8)) for index in np.flatnonzero(wanted).tolist())


@pytest.mark.parametrize(("rate_hz", "count", "left"), [(30, 1300, 25), (59.94, 1000, 25), (30, 400, 225)])
def test_what_was_searched_while_recording_is_not_searched_again_and_changes_nothing(
    monkeypatch, rate_hz, count, left
):
    board, searched = Board(7, 5), []

    def follow(pictures, board, time_s):
        searched.extend(pictures)
        return [Detection(np.full((24, 2), one[0, 0] + 0.5)) if one[0, 0] % 3 else None for one in pictures]

    def track(known):
        searched.clear()
        search = Search(recording, board, False, known)
        while search.advance():
            pass
        assert len(search.backgrounds()) == 7
        return search.track()

    monkeypatch.setattr(board_search, "follow", follow)
    monkeypatch.setattr(board_search.appearance, "small", lambda picture: picture)
    # Half a frame off the ticks, where the jitter decides which frame is the nearer.
    time_s = (np.arange(count) + np.random.default_rng(0).normal(0.5, 0.05, count)) / rate_hz
    recording = Numbered("cam1", None, time_s)
    frames = ((float(time_s[index]), lambda one=one: one) for index, one in recording.frames("grey"))
    known = {at_s: found for batch in search_growing(frames, board) for at_s, found in batch.items()}
    afresh, helped = track({}), track(known)
    assert len(searched) <= left
    assert np.array_equal(helped.time_s, afresh.time_s) and np.array_equal(helped.pixels, afresh.pixels)
    if count > 900:
        assert np.mean(np.diff(afresh.time_s)) == pytest.approx(1 / 15, rel=0.01)


def test_corners_of_a_board_that_was_misread_while_recording_are_not_used():
    board = Board(7, 5)
    assert Searched(board).holds_for(replace(board, marker_ratio=0.76))
    assert not Searched(board).holds_for(replace(board, marker_ratio=0.6))
    assert not Searched(board).holds_for(replace(board, rows=6))
