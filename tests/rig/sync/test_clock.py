"""Drift and dropped frames, with OpenPose's real faults on real movements."""

import numpy as np
import pytest

from benchmarks.realistic import detector_faults, motions
from benchmarks.timing import RATE_HZ, Outcome, angles_deg, one_limb, outcome, recorded, session, short_trial
from rig.errors import InputError
from rig.simulate.rigs import surround
from rig.sync.synchronise import synchronise

TWO = surround(2, arc_deg=70)
MINUTE_S = np.arange(60 * RATE_HZ) / RATE_HZ
DROPPED_S = np.delete(MINUTE_S, range(900, 906))


@pytest.fixture(scope="module")
def faults(data):
    return detector_faults(data, "openpose")


@pytest.fixture(scope="module")
def take(data, faults):
    clips = motions(data, ["vicon-range-of-motion"])

    def filmed(*true_times_s, kind="varied", cameras=TWO):
        return recorded(session(clips, kind, true_times_s[0][-1], 7), cameras, faults, true_times_s, 7)

    return filmed


def near(value):
    return pytest.approx(value, abs=1)


def offsets_s(seen):
    return {name: clock.offset_s for name, clock in seen.clocks.items()}


def codes(seen):
    return [note.code for note in seen.notes]


@pytest.mark.parametrize("kind", ["varied", "repeating", "mostly still", "two people"])
def test_a_sound_recording_is_left_as_it_is_though_one_view_is_shorter(take, kind):
    seen = synchronise(take(MINUTE_S, MINUTE_S[:1300], kind=kind), TWO, {})
    assert (offsets_s(seen), codes(seen), seen.question) == ({"cam1": 0, "cam2": 0}, [], None)


def test_ten_minutes_at_29_97_hz_are_put_on_the_first_cameras_frames(take):
    frames = np.arange(600 * RATE_HZ)
    seen = synchronise(take(frames / 30, frames[:17982] / 29.97), TWO, {})
    assert seen.clocks["cam2"](frames / 30) == pytest.approx(frames / 29.97, abs=0.3 / 30)
    assert seen.time_s == pytest.approx(frames[: len(seen.time_s)] / 30)
    assert "29.97" in seen.notes[0].text


def test_a_slight_movement_that_repeats_tells_dropped_frames_to_within_one(take):
    (note,) = synchronise(take(MINUTE_S, DROPPED_S, kind="repeating"), TWO, {}).notes
    assert (note.fields["frames"], note.fields["at_s"]) == ([near(6)], [near(30)])


@pytest.mark.parametrize("given_s", [{}, {"cam1": 0, "cam2": 0}])
def test_six_dropped_frames_are_found_and_leave_the_angles_as_they_were(take, given_s):
    seen = synchronise(take(MINUTE_S, DROPPED_S), TWO, given_s)
    (note,) = seen.notes
    assert (note.fields["frames"], note.fields["at_s"]) == ([6], [near(30)])
    sound = angles_deg(synchronise(take(MINUTE_S, MINUTE_S), TWO, given_s), TWO)
    mended = angles_deg(seen, TWO)
    assert np.nanpercentile(abs(mended - sound), 99) < 2
    assert mended.count().sum() > 0.95 * sound.count().sum()


def test_when_the_first_camera_drops_frames_the_others_follow_its_times(take):
    three = surround(3)
    seen = synchronise(take(DROPPED_S, MINUTE_S, MINUTE_S, cameras=three), three, {})
    assert [note.fields["frames"] for note in seen.notes] == [[-6], [-6]]
    assert len(seen.time_s) == len(DROPPED_S)
    view = seen.keypoints["cam2"]
    counts = np.bincount(view.frame, np.isfinite(view.pixels[..., 0]).sum(axis=1))
    assert counts[899:901].max() < np.median(counts)


def test_frames_dropped_while_nobody_moves_are_found_and_the_still_spell_is_kept(take):
    time_s = np.arange(100 * RATE_HZ) / RATE_HZ
    seen = synchronise(take(time_s, np.delete(time_s, range(1500, 1506)), kind="mostly still"), TWO, {})
    (jump,) = seen.clocks["cam2"].jumps
    assert jump.after_s < 50 < jump.before_s
    assert (jump.size_s, jump.before_s - jump.after_s) == (pytest.approx(0.2), pytest.approx(25, abs=4))
    assert np.isfinite(seen.keypoints["cam2"].pixels[..., 0]).sum() > 0.9 * 16 * len(time_s)


@pytest.mark.parametrize("limb", ["seated knee extension", "one elbow bent", "one arm raised"])
def test_one_limb_is_enough_to_time_recordings_of_one_length_or_else_it_asks(faults, limb):
    trials = [short_trial(one_limb(limb, 5), 2, faults, seed) for seed in range(8)]
    sound, late = ([outcome(*trial, frames) for trial in trials] for frames in (0, 12))
    assert set(sound) <= {Outcome.EXACT, Outcome.ASKS}
    assert set(late) <= {Outcome.EXACT, Outcome.RIGHT, Outcome.WRONG, Outcome.ASKS}
    assert sound.count(Outcome.ASKS) <= 1
    # A foot that is kicked towards the cameras moves mostly along their epipolar lines.
    assert late.count(Outcome.ASKS) <= (7 if "seated" in limb else 3)


def test_a_rate_that_is_far_off_is_asked_about_and_not_made_a_staircase(take):
    seen = synchronise(take(MINUTE_S, np.arange(1500) / 25), TWO, {})
    with pytest.raises(InputError, match="same take and rate"):
        seen.check_in_step()


def test_exchanged_cameras_get_no_offset_and_are_left_to_the_check_of_the_calibration(take):
    first, second = take(MINUTE_S, MINUTE_S).values()
    seen = synchronise({"cam1": second, "cam2": first}, TWO, {})
    assert (set(offsets_s(seen).values()), seen.question) == ({0}, None)
    assert not any(clock.drift or clock.jumps for clock in seen.clocks.values())
