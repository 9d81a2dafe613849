import os
import signal

import numpy as np
import pytest

from capture import open_trial
from rig.calibration.board_facts import BoardFacts
from rig.pipeline import board_search
from rig.pipeline.footage import identify_board, read_footage
from rig.recording.record import open_capture
from rig.recording.search_ahead import SearchAhead
from tests.capture.tools import until


@pytest.mark.long
def test_corners_found_by_the_process_that_searches_ahead_are_those_of_the_stored_video(
    tmp_path, monkeypatch
):
    with open_capture(["sim:board:1/6:60"], paced=False) as capture:
        capture.wait_ready()
        take = capture.start_trial(tmp_path / "T")
        assert take.wait(120)
        board, ahead = identify_board(take.folder), SearchAhead(capture, take)
        try:
            ahead.keep_up(board)
            if os.name == "posix":  # Ctrl-C is the parent's to act on, from the first instant.
                os.kill(ahead._process.pid, signal.SIGINT)
            until(lambda: ahead.keep_up(board) or sum(map(len, ahead.searched.cameras.values())) == 50, 180)
        finally:
            ahead.stop()
    (afresh,) = read_footage(open_trial(take.folder), BoardFacts(120))[0].tracks
    searched, follow = [], board_search.follow
    monkeypatch.setattr(board_search, "follow", lambda *given: searched.extend(given[0]) or follow(*given))
    (helped,) = read_footage(open_trial(take.folder), BoardFacts(120), searched=ahead.searched)[0].tracks
    assert len(searched) == 10 and len(afresh.found) > 10
    assert np.array_equal(helped.pixels, afresh.pixels, equal_nan=True)
