from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rig.analyses.repetitions.cutting import cut, low_pass
from rig.analyses.repetitions.exercise import Exercise, Signal, shipped
from rig.analyses.repetitions.performance import HEAD_HANDS, Performance
from rig.errors import InputError
from rig.simulate.exercises import perform
from rig.store.exercises import parse_exercise
from tests.rig.mangling import changed_texts

BEND = Exercise("bend", (Signal(10.0, angle="knee_flexion"),))


def bumps(time_s, *each):
    """(start, duration, height) for each."""
    return sum(
        height * np.sin(np.pi * np.clip((time_s - at) / lasts, 0, 1)) ** 2 for at, lasts, height in each
    )


def cut_bends(time_s, degrees):
    take = Performance(
        "take", (), time_s, np.empty((len(time_s), 0, 3)), angles_deg={"knee_flexion_l": degrees}
    )
    return cut(take, BEND)


def spans(time_s, degrees):
    found = cut_bends(time_s, degrees)
    return np.array([found.recording.time_s[[r.first, r.last]] for r in found.repetitions]).reshape(-1, 2)


@pytest.mark.parametrize("exercise", shipped(), ids=lambda exercise: exercise.name)
@pytest.mark.parametrize("headset", [False, True])
@pytest.mark.parametrize(("quality", "count"), [(1.0, 5), (0.0, 3)])
def test_each_exercise_is_cut_where_its_repetitions_were_made(simulate, exercise, headset, quality, count):
    take = simulate(exercise.kimore, quality, seed=3, repetitions=count)
    found = cut(take.only(HEAD_HANDS) if headset else take, exercise)
    cuts_s = [found.recording.time_s[[r.first, r.last]] for r in found.repetitions]
    np.testing.assert_allclose(cuts_s, perform(exercise.kimore, quality, 3, count).spans_s, atol=0.4)
    assert found.steps(found.recording.xyz_m).shape == (count, 104, 3 if headset else 25, 3)


@given(st.integers(1, 12), st.floats(1.5, 8), st.floats(0, 4), st.sampled_from([12.0, 30.0, 90.0]))
def test_any_count_tempo_pause_and_rate_is_cut_without_the_pauses(count, lasts, pause, rate_hz):
    starts = 1 + np.arange(count) * (lasts + pause)
    time_s = np.arange(0, starts[-1] + lasts + 1, 1 / rate_hz)
    found = spans(time_s, bumps(time_s, *((at, lasts, 80) for at in starts)))
    np.testing.assert_allclose(found, np.column_stack([starts, starts + lasts]), atol=0.35)


def test_wobbles_tracker_jumps_and_a_dip_at_the_top_are_not_repetitions():
    time_s = np.arange(0, 30, 1 / 30)
    degrees = bumps(time_s, (1, 4, 90), (9, 4, 80), (17, 4, 70), (25, 4, 50))
    degrees += bumps(time_s, (6, 2, 18), (14.8, 0.5, 110), (10.3, 1.4, -28))
    np.testing.assert_allclose(spans(time_s, degrees).mean(axis=1), [3, 11, 19, 27], atol=0.3)


def test_standing_still_has_no_repetitions(simulate):
    take = simulate(5)
    jitter = np.random.default_rng(0).normal(0, 0.005, take.xyz_m.shape)
    assert not any(
        cut(replace(take, xyz_m=take.xyz_m[0] + jitter), exercise).repetitions for exercise in shipped()
    )


def test_a_gap_is_not_filled_but_a_dropped_frame_costs_nothing():
    time_s = np.arange(0, 11, 1 / 30)
    degrees = bumps(time_s, (1, 3, 80), (4, 3, 80), (7, 3, 80))
    degrees[(abs(time_s - 5.5) < 0.5) | (abs(time_s - 2) < 0.05)] = np.nan
    np.testing.assert_allclose(spans(time_s, degrees), [[1, 4], [7, 10]], atol=0.2)


def test_a_repetition_that_a_gap_or_the_end_cuts_short_is_marked():
    time_s = np.arange(0, 12.3, 1 / 30)
    degrees = bumps(time_s, (1, 3, 80), (4, 3, 80), (7, 3, 80), (10, 3, 80))
    degrees[(time_s > 6.3) & (time_s < 6.7)] = np.nan
    assert [r.cut_short for r in cut_bends(time_s, degrees).repetitions] == [False, True, False, True]


@pytest.mark.parametrize("hz", [0.3, 1.0, 2.0])
def test_the_filter_is_a_third_order_butterworth_run_both_ways(hz):
    wave = np.sin(2 * np.pi * hz * np.arange(1800) / 30)
    gain = 1 / (1 + (np.tan(np.pi * hz / 30) / np.tan(np.pi / 30)) ** 6)
    np.testing.assert_allclose(low_pass(wave, 1.0)[600:1200], gain * wave[600:1200], atol=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('name = "x"', "signal"),
        ('name = "x"\n[[signal]]\nleast_travel = 1', "either `points` or an `angle`"),
        ('name = "x"\n[[signal]]\npoints = ["head"]\nleast_travel = 1\nalong = "north"', "along"),
        ("version = 3", "newer"),
        ("name = ", "not an exercise"),
        pytest.param("name = " + "[" * 3000, "not an exercise", id="nested"),
        pytest.param("version = " + "9" * 5000, "not an exercise", id="digits"),
    ],
)
def test_a_faulty_exercise_file_names_its_fault(text, message):
    with pytest.raises(InputError, match=message):
        parse_exercise(text, "mine.toml")


def test_a_mangled_exercise_file_is_read_or_refused_with_a_message():
    whole = 'name = "x"\ncutoff_hz = 1.5\n[[signal]]\npoints = ["head"]\nleast_travel = 0.1\n'
    for text in changed_texts(whole, 200):
        with suppress(InputError):
            assert parse_exercise(text, "mine.toml").signal[0].least_travel > 0


def test_a_take_is_cut_up_to_four_hours_and_refused_past_that():
    time_s = np.arange(4 * 3600 * 5 + 2) / 5
    degrees = bumps(time_s, (14_000, 4, 60))
    assert len(cut_bends(time_s[:-1], degrees[:-1]).repetitions) == 1
    with pytest.raises(InputError, match="limit of 4 hours"):
        cut_bends(time_s, degrees)
