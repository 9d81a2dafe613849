from dataclasses import replace

import numpy as np
import pytest

from tests.rig import attempts
from tests.rig.attempts import as_points, counted, hidden, up_and_go

PHASES = ("stand_up_s", "walk_out_s", "turn_s", "walk_back_s", "turn_and_sit_s")


def test_the_phases_through_cameras_add_up_to_the_total(data):
    known = up_and_go(data)
    (row,) = counted(attempts.through_rig(known, 30, radius_m=4.5))
    assert sum(row[phase] for phase in PHASES) == pytest.approx(row["total_s"], abs=0.001)
    assert row["turn_s"] == pytest.approx(known.truth["turn_s"], abs=0.15)
    assert row["total_s"] == pytest.approx(known.truth["total_s"], abs=0.15)
    assert row["distance_m"] == pytest.approx(2.9, abs=0.1)


@pytest.mark.parametrize("pace", [0.3, 1.5])
def test_a_slow_and_a_quick_person_are_timed(data, pace):
    known = up_and_go(data, pace)
    (row,) = counted(as_points(known, 30))
    assert row["total_s"] == pytest.approx(known.truth["total_s"], rel=0.02)
    assert row["turn_s"] == pytest.approx(known.truth["turn_s"], rel=0.15)


def test_one_camera_and_a_turn_out_of_view_give_the_total_and_no_turn(data):
    known = up_and_go(data)
    for result in attempts.through_one_camera(known, 30), as_points(known, 30, hidden("", during_s=(4.3, 7))):
        (row,) = counted(result)
        assert row["total_s"] == pytest.approx(known.truth["total_s"], abs=0.15)
        assert np.isnan([row["turn_s"], row["distance_m"], row["walk_speed_m_s"]]).all()


def test_an_attempt_that_is_cut_short_has_no_total(data):
    (row,) = as_points(up_and_go(data).during(0, 8), 30).outcomes.to_dict("records")
    assert row["left_out"] == "unfinished"
    assert np.isnan(row["total_s"])


def test_chair_rises_and_a_walk_are_no_up_and_go(data):
    for known in attempts.rises(data), up_and_go(data).during(2.5, 9):
        assert as_points(replace(known, movement="timed-up-and-go"), 30).outcomes is None
