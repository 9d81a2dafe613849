from dataclasses import replace

import numpy as np
import pytest

from tests.rig import attempts
from tests.rig.attempts import as_points, backwards, codes, counted, hidden, joined, paced, recorded, rises

LEGS_ALONE = hidden("shoulder", "elbow", "wrist")


def seat_offs_s(result):
    return [event.time_s for event in result.events if event.kind == "seat_off"]


def reasons(result):
    return result.outcomes["left_out"].fillna("").tolist()


@pytest.mark.parametrize("see", [attempts.through_rig, attempts.through_one_camera])
@pytest.mark.parametrize("name", attempts.RISES)
def test_each_rise_is_counted_and_leaves_the_seat_as_the_plates_say(data, name, see):
    known = rises(data, name)
    result = see(known, 30)
    assert reasons(result) == [""] * 5
    assert seat_offs_s(result) == pytest.approx(known.truth["seat_off"], abs=0.1)
    row, exact = counted(result)[0], counted(as_points(known, 50))[0]
    assert abs(row["five_rises_s"] - exact["five_rises_s"]) < 2 * row["five_rises_s_sd"] < 0.2


@pytest.mark.parametrize("pace", [0.25, 2.2, lambda time_s: 1 + 0.8 * np.sin(1.3 * time_s)])
def test_slow_quick_and_uneven_rises_all_count(data, pace):
    assert reasons(as_points(paced(rises(data), pace), 30)) == [""] * 5


def test_rises_with_no_pause_on_the_seat_are_counted_for_30_s(data):
    cycle = rises(data).during(3.25, 5.3)
    result = as_points(joined(*[cycle] * 17), 30)
    assert reasons(result) == [""] * 17
    assert counted(result)[0]["rises_in_30_s"] == 15


def test_a_failed_rise_and_one_from_short_of_the_seat_are_left_out(data):
    chair = rises(data)
    whole, half_up, half_down = chair.during(2.9, 5.5), chair.during(2.9, 3.75), chair.during(4.3, 4.9)
    result = as_points(
        joined(whole, half_up, backwards(half_up), chair.during(2.9, 4.3), half_down, backwards(half_down)),
        30,
    )
    assert reasons(result) == ["", "partial", "", "not_seated"]
    assert counted(result)[0]["rises"] == 2
    assert result.outcomes["five_rises_s"].isna().all()


def test_a_rise_that_sinks_back_half_way_and_goes_on_is_one(data):
    chair = rises(data)
    known = joined(chair.during(2.9, 3.85), backwards(chair.during(3.7, 3.85)), chair.during(3.7, 5.5))
    assert reasons(as_points(known, 30)) == [""]


def test_someone_who_never_gets_up_has_attempts_and_none_that_counts(data):
    half_up = rises(data).during(2.9, 3.75)
    assert reasons(as_points(joined(*[half_up, backwards(half_up)] * 2), 30)) == ["partial"] * 2


def test_no_count_is_given_across_a_gap_that_could_hide_a_rise(data):
    result = as_points(rises(data), 30, hidden("", during_s=(5.6, 8.1)))
    assert "rises_hidden" in codes(result)
    assert result.outcomes[["rises", "five_rises_s"]].isna().all(axis=None)


@pytest.mark.parametrize("change", [None, LEGS_ALONE], ids=["whole", "legs alone"])
@pytest.mark.parametrize("person", range(1, 8))
def test_a_rise_is_told_from_a_squat(data, person, change):
    sitting, squatting = (
        as_points(recorded(data / f"motion/vicon-hips/s0{person}-{name}.trc", "sit-to-stand"), 30, change)
        for name in ("sit-to-stand", "squat")
    )
    assert "not_shown" in codes(squatting)
    # The second never sits: they turn at the bottom in a squat's own posture, with no pause.
    assert len(counted(sitting)) == (person != 2)
    assert "seat_unsure" not in codes(sitting)


def test_quick_touches_count_after_one_real_sitting(data):
    sitting, touch = (recorded(data / f"motion/vicon-hips/s0{n}-sit-to-stand.trc", "sts") for n in (5, 2))
    assert reasons(as_points(joined(sitting, touch, touch), 30)) == [""] * 3


def test_someone_who_rests_stooped_over_their_feet_counts_with_a_note(data):
    touch = recorded(data / "motion/vicon-hips/s02-sit-to-stand.trc", "sit-to-stand")
    result = as_points(joined(attempts.held(touch, 0.96, 2), touch.during(0.96)), 30)
    assert reasons(result) == [""] and "seat_unsure" in codes(result)


@pytest.mark.parametrize("name", attempts.RISES)
def test_five_rises_take_as_long_with_no_trunk_to_show_the_first_lean(data, name):
    whole, legs = (as_points(rises(data, name), 30, change) for change in (None, LEGS_ALONE))
    row = counted(legs)[0]
    assert abs(row["five_rises_s"] - counted(whole)[0]["five_rises_s"]) < 0.15 < row["five_rises_s_sd"]
    assert np.isnan(row["lean_s"]) and "lean_unseen" in codes(legs)


@pytest.mark.parametrize("change", [None, LEGS_ALONE], ids=["whole", "legs alone"])
def test_a_jump_is_no_rise(data, change):
    jump = replace(attempts.standing_jump(data), movement="sit-to-stand")
    assert as_points(jump, change=change).outcomes is None
