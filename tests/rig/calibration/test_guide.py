import numpy as np

from calib_boards import Detection
from rig.calibration.checks import checks_of
from rig.calibration.guide import Guide
from rig.calibration.solve import solve
from rig.calibration.verdict import judge
from rig.simulate.rigs import surround

RIG = surround(6)


def detections(footage, frame):
    return {t.name: Detection(t.pixels[t.found == frame][0]) for t in footage.tracks if frame in t.found}


def guide_for(footage):
    return Guide(footage.board, {track.name: track.size for track in footage.tracks})


def test_what_the_guide_calls_enough_calibrates_well(film):
    footage = film(RIG, frames=600)
    guide = guide_for(footage)
    assert len(guide.guidance().pairs_needed) == 5
    assert guide.guidance().advice == "Turn the board to face cam1."
    for frame in range(600):
        guide.see(frame / 10, detections(footage, frame))
        if guide.guidance().enough:
            break
    assert 40 < frame < 599
    solution = solve(film(RIG, frames=frame + 1))
    assert judge(checks_of(solution), solution.rig, 0.12).outcome == "good"


def test_a_board_held_still_counts_once_and_is_known_to_rest(film):
    footage = film(RIG)
    guide, seen = guide_for(footage), detections(footage, 0)
    for time_s in np.arange(50) / 10:
        guide.see(time_s, seen)
    assert max(camera.views for camera in guide.guidance().cameras) == 1
    assert guide.still_for_s() == 4.9
    guide.see(5.0, detections(footage, 1))
    assert guide.still_for_s() == 0
