import numpy as np
import pytest

from rig.kinematics.extremes import extremes

TIME_S = np.arange(180) / 30
SQUATS = 10 + 80 * np.sin(np.pi * TIME_S / 3) ** 2


def ends(degrees, sd_deg=0.0, hidden=slice(0), in_view=True):
    degrees = degrees.copy()
    degrees[hidden] = np.nan
    return extremes(degrees, np.broadcast_to(sd_deg, 180), TIME_S, np.broadcast_to(in_view, 180))


@pytest.mark.parametrize("hidden", [slice(105, 165), slice(100, None)], ids=["within", "to the end"])
def test_a_gap_long_enough_for_a_deeper_squat_leaves_the_peak_unseen(hidden):
    assert not ends(SQUATS, hidden=hidden)[1].seen


def test_time_after_the_person_left_hides_nothing():
    assert ends(SQUATS, hidden=slice(100, None), in_view=np.arange(180) < 100)[1].seen


def test_an_unsure_reading_sets_no_end_and_leaves_it_in_doubt():
    degrees, sd_deg = SQUATS.copy(), np.full(180, 2.0)
    degrees[130:140], sd_deg[130:140] = 100, 15
    low, high = ends(degrees, sd_deg)
    assert low.seen
    assert not high.seen
    assert 83 < high.degrees < 90


def test_a_seen_end_is_near_the_truth_and_a_bound_is_true_whatever_the_gaps():
    random, seen = np.random.default_rng(0), 0
    for _ in range(300):
        truth = sum(
            random.uniform(0, 20) * np.sin(hz * 2 * np.pi * TIME_S + random.uniform(0, 7))
            for hz in (0.2, 0.7)
        )
        start = random.integers(180)
        low, high = ends(truth, hidden=slice(start, start + random.integers(1, 60)))
        for end, missed_deg in ((low, low.degrees - truth.min()), (high, truth.max() - high.degrees)):
            assert 0 <= missed_deg < (3 if end.seen else np.inf)
            seen += end.seen
    assert seen > 150


def test_noise_on_a_held_position_adds_less_to_its_end_than_to_its_highest_reading():
    degrees = np.minimum(SQUATS, 50) + np.repeat(np.random.default_rng(0).normal(0, 4, 60), 3)
    assert 50 < ends(degrees, 4.0)[1].degrees < degrees.max() - 1.5


def test_a_brief_spike_counts_less_the_less_sure_it_is():
    degrees = SQUATS.copy()
    degrees[44:47] += 8
    assert ends(degrees, 0.1)[1].degrees > 97
    assert ends(degrees, 6.0)[1].degrees == pytest.approx(90, abs=2.5)


def test_one_bad_frame_sets_no_end_but_a_peak_as_brief_with_flanks_does():
    degrees = SQUATS.copy()
    degrees[40] = 130
    assert ends(degrees)[1].degrees == pytest.approx(90, abs=0.5)
    degrees[38:43] = 95, 115, 130, 115, 95
    assert ends(degrees)[1].degrees == 130


@pytest.mark.parametrize("first", [0, 90], ids=["at the start", "after a gap"])
def test_a_slip_where_a_joint_is_found_sets_no_end(first):
    degrees = np.full(180, 10.0)
    degrees[first : first + 3] = 70, 42, 18
    high = ends(degrees, 9.0, hidden=slice(max(first - 2, 0), first))[1]
    assert not high.seen
    assert high.degrees <= 10


def test_what_lay_between_two_frames_counts_as_flattening():
    high = ends(60 - 2000 * (TIME_S - 3 - 1 / 60) ** 2)[1]
    assert high.degrees + high.flattening_deg == pytest.approx(60)


def test_bounds_that_pass_each_other_give_no_range():
    still = np.full(180, 20.0)
    assert ends(still, 15.0) is None
    assert [end.degrees for end in ends(still, 0.5, hidden=slice(60, 120))] == [20, 20]


def test_a_bound_is_true_though_the_error_lasts():
    random, bounds = np.random.default_rng(0), []
    for _ in range(200):
        found = ends(SQUATS + np.repeat(random.normal(0, 16, 12), 15), 16.0)
        bounds += [found[0].degrees >= 10, found[1].degrees <= 90] if found else []
    assert len(bounds) > 300
    assert np.mean(bounds) > 0.95
