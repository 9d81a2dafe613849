from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from rig.errors import InputError
from rig.kinetics.clocks import SourceFile
from rig.model.signals import Mark, SignalChannel, SignalFile, SignalStream
from tests.rig.plates import (
    changed,
    clock_of,
    codes_of,
    filmed,
    measured,
    real_jump,
    real_walk,
    shifted,
    simulated,
    without_corners,
)


def later(signals, by_s):
    streams = tuple(replace(stream, time_s=stream.time_s + by_s) for stream in signals.streams)
    return changed(
        replace(signals, streams=streams), lambda plate: replace(plate, time_s=plate.time_s + by_s)
    )


def load_alone(signals):
    return changed(signals, lambda plate: replace(plate, moment_nm=plate.moment_nm * np.nan, corners_m=None))


def refusal(*arguments, **inputs):
    with pytest.raises(InputError) as raised:
        measured(*arguments, **inputs)
    return raised.value


def emg(name="emg", marks=()):
    time_s = np.arange(0, 5, 0.001)
    values = np.random.default_rng(0).normal(size=(len(time_s), 1))
    return SignalFile(name, (SignalStream(name, time_s, (SignalChannel("EMG 1"),), values),), marks=marks)


def test_a_walk_through_cameras_gives_its_offset_and_its_mass(data):
    trial = real_walk(data, "NP1023a03")
    result = measured(filmed(trial.points), replace(later(trial.signals, 123.456), mass_kg=None))
    clock, figures = clock_of(result), result.summary["signals"]
    assert clock["offset_s"] == pytest.approx(trial.offset_s - 123.456, abs=0.01)
    assert clock["source"] == "movement" and 0.002 < clock["sd_s"] < 0.008
    assert (figures["mass_kg"], figures["mass_source"]) == (pytest.approx(57.0, rel=0.02), "plates")


@pytest.mark.parametrize("name", ["DJ1", "STS1"])
@pytest.mark.parametrize("away_m", [0, 2])
def test_a_jump_or_a_rise_gives_its_offset_whether_or_not_the_axes_are_shared(data, name, away_m):
    trial = real_jump(data, name)
    result = measured(trial.points, shifted(later(trial.signals, -7.0), (away_m, 0, 0)))
    assert clock_of(result)["offset_s"] == pytest.approx(7.0, abs=0.01)
    assert (result.kinetics.moments is None) == bool(away_m) == ("plates_unplaced" in codes_of(result))


def test_one_step_on_a_single_plate_is_enough(data):
    trial = real_walk(data, "NP1023a03")
    result = measured(trial.points, replace(trial.signals, plates=trial.signals.plates[3:]))
    assert len(result.kinetics.contacts) == 1
    assert clock_of(result)["offset_s"] == pytest.approx(trial.offset_s, abs=0.015)


def test_the_same_person_s_other_walk_in_nearly_the_same_footprints_is_refused(data):
    first, second = real_walk(data, "NP1008a11"), real_walk(data, "NP1008a12")
    assert refusal(first.points, second.signals).code == "pressure_misfit"
    assert refusal(second.points, first.signals).code == "pressure_misfit"


def test_another_jump_s_forces_are_refused_and_a_found_file_only_left_out(data):
    points, signals = real_jump(data, "DJ1").points, real_jump(data, "DJ2").signals
    assert refusal(points, signals).code in ("pressure_misfit", "forces_misfit")
    result = measured(points, signals, origin="found")
    assert codes_of(result) == ["signals_left_out"] and not result.kinetics.streams


def test_where_steps_repeat_and_nothing_places_them_it_asks(data):
    trial = real_walk(data, "NP1023a03")
    error = refusal(trial.points, load_alone(trial.signals))
    assert error.code == "offset_ambiguous" and "--signals-offset" in str(error)
    chosen_s = min(error.fields["offsets_s"], key=lambda offset_s: abs(offset_s - trial.offset_s))
    result = measured(trial.points, load_alone(trial.signals), offset_s=round(chosen_s, 3))
    assert [event.time_s for event in result.kinetics.footfalls()[:1]] == pytest.approx([1.2467], abs=0.01)
    assert result.kinetics.moments is None and "plates_without_pressure" in codes_of(result)


@pytest.mark.parametrize("by_m", [(0.03, 0, 0), (0, 0.1, 0), (0, -0.1, 0), (0, 0, 0.3), (2, 1, 0)])
def test_plates_in_the_wrong_place_give_no_moments(data, by_m):
    trial = real_walk(data, "NP1023a03")
    assert refusal(trial.points, shifted(trial.signals, by_m)).code == "pressure_misfit"
    assert (
        measured(trial.points, shifted(trial.signals, by_m), offset_s=trial.offset_s).kinetics.moments is None
    )


@pytest.mark.parametrize("wrong_s", [-0.05, 0.05, 0.53, 1.07])
def test_a_wrong_given_offset_is_used_for_the_channels_and_gives_no_moments(data, wrong_s):
    trial = real_walk(data, "NP1023a03")
    result = measured(trial.points, trial.signals, offset_s=trial.offset_s + wrong_s)
    assert result.kinetics.streams[0].time_s[0] == pytest.approx(wrong_s)
    assert result.kinetics.moments is None and not result.kinetics.footfalls()
    (finding,) = result.summary["findings"]
    assert finding["fields"]["found_s"] == pytest.approx(trial.offset_s, abs=0.01)


def test_a_kept_place_serves_for_a_plate_in_its_own_axes_and_for_a_whole_file_in_others(data):
    trial = real_walk(data, "NP1023a03")
    expected = measured(trial.points, trial.signals).kinetics.moments.values
    kept = {plate.name: plate.corners_m for plate in trial.signals.plates}
    flip, turn = np.diag([1.0, -1, -1]), np.array([[0.0, 1, 0], [0, 0, 1], [1, 0, 0]])

    def own_axes(plate):
        own = np.array([plate.corners_m[0] - plate.corners_m[1], plate.corners_m[0] - plate.corners_m[3]])
        own /= np.linalg.norm(own, axis=1, keepdims=True)
        own = np.vstack([own, np.cross(*own)])
        local = plate.moved(own, -own @ plate.corners_m.mean(axis=0))
        # As a plate's own software has it: the person's load on the plate.
        return replace(local, force_n=-local.force_n, moment_nm=-local.moment_nm, corners_m=None)

    elsewhere = changed(trial.signals, lambda plate: plate.moved(turn @ flip, np.array([3.0, 1, 2])))
    for signals, places in ((changed(trial.signals, own_axes), kept), (elsewhere, {"2": kept["2"]})):
        moments = measured(trial.points, signals, kept_corners_m=places).kinetics.moments.values
        np.testing.assert_allclose(moments, expected, atol=0.01)


@pytest.mark.parametrize("scene", ["walk", "person"])
def test_the_latency_that_the_cameras_share_is_found_and_applied_to_the_other_streams(scene):
    trial = simulated(scene, 4.0, offset_s=0.06)
    sources = SourceFile(trial.signals, "recorded", 0.0), SourceFile(emg(), "recorded", 0.0)
    result = measured(trial.points, *sources, stamped_marks=[Mark(1.0, "mark 1")])
    assert clock_of(result, "emg")["camera_latency_s"] == pytest.approx(0.06, abs=0.01)
    assert result.kinetics.marks[0].time_s == pytest.approx(1.06, abs=0.01)
    assert result.kinetics.moments is not None


def test_shared_marks_time_a_file_and_say_that_the_latency_is_unknown():
    marks = (Mark(0.5, "start of then"), Mark(2.5, "stop of then"), Mark(3, "beep"), Mark(4, "beep"))
    own = [Mark(0.0, "start of then"), Mark(2.0, "stop of then"), Mark(1, "beep")]
    result = measured(simulated().points, emg(marks=marks), stamped_marks=own)
    assert clock_of(result) == {"offset_s": -0.5, "sd_s": 0.06, "source": "marks"}
    assert codes_of(result) == ["latency_unknown"]


def test_emg_is_timed_by_a_mark_that_it_shares_with_the_plates(data):
    trial = real_jump(data, "DJ1")
    forces = replace(later(trial.signals, 2.0), marks=(Mark(3.0, "sync"),))
    result = measured(trial.points, emg(marks=(Mark(1.5, "sync"),)), forces)
    assert clock_of(result, "emg")["offset_s"] == pytest.approx(-0.5, abs=0.01)


def test_emg_alone_asks_for_its_offset_and_one_outside_the_trial_is_refused():
    assert refusal(simulated().points, emg()).code == "signals_untimed"
    assert refusal(simulated().points, emg(), offset_s=100.0).code == "signals_outside_trial"


def test_a_trial_is_found_in_a_long_recording(data):
    trial = real_walk(data, "NP1023a03")
    others = [real_walk(data, name).signals for name in ("NP1008a11", "NP1008a12")] * 8

    def joined(number):
        plates = [each.plates[number] for each in (*others[:11], trial.signals, *others[11:])]
        parts = {
            name: np.vstack([getattr(p, name) for p in plates])
            for name in ("force_n", "moment_nm", "surface_m")
        }
        return replace(plates[11], time_s=np.arange(len(parts["force_n"])) / 1500, **parts)

    signals = SignalFile("day", plates=tuple(map(joined, range(4))))
    before_s = sum(len(each.plates[0].time_s) for each in others[:11]) / 1500
    assert clock_of(measured(trial.points, without_corners(signals)))["offset_s"] == pytest.approx(
        -before_s, abs=0.01
    )


def without_toes(plate):
    """The foot's last 4 cm of pressure lie beyond the plate's far edge, in a walk along y."""
    load_n, way_m = abs(plate.force_n[:, 2]), plate.centre_of_pressure_m(np.eye(3)[2])[:, 1]
    first_m, last_m = way_m[load_n > 100][[0, -1]]
    forward = np.sign(last_m - first_m)
    inside = (np.nan_to_num(forward * (last_m - way_m) - 0.04) / 0.03).clip(-6, 6)
    share, back_m = norm.cdf(inside)[:, None], 0.03 * norm.pdf(inside) / norm.cdf(inside)
    moment_nm = plate.moment_nm + np.cross(np.outer(back_m, (0, -forward, 0)), plate.force_n)
    return replace(plate, force_n=share * plate.force_n, moment_nm=share * moment_nm, corners_m=None)


@pytest.mark.parametrize("name", ["NP1003a09", "NP1005a05"])
def test_a_middle_step_across_an_edge_does_not_move_the_offset_to_another_step(data, name):
    trial = real_walk(data, name)
    middle, *others = without_corners(trial.signals).plates
    result = measured(filmed(trial.points), replace(trial.signals, plates=(without_toes(middle), *others)))
    assert clock_of(result)["offset_s"] == pytest.approx(trial.offset_s, abs=0.01)
    assert [contact.refusal for contact in result.kinetics.contacts] == [None, "across_edge", None]


def test_two_single_steps_with_the_floor_between_them_are_enough(data):
    trial = real_walk(data, "NP1001a16")
    result = measured(filmed(trial.points), replace(trial.signals, plates=trial.signals.plates[2:]))
    assert clock_of(result)["offset_s"] == pytest.approx(trial.offset_s, abs=0.015)


def test_a_step_that_leaves_a_hole_in_the_load_is_refused_and_the_others_are_kept(data):
    trial = real_walk(data, "NP1023a03")
    *others, first = without_corners(trial.signals).plates
    result = measured(filmed(trial.points), replace(trial.signals, plates=(*others, without_toes(first))))
    assert [contact.refusal for contact in result.kinetics.contacts] == ["across_edge", None, None]
