from dataclasses import replace

import numpy as np
import pytest

from rig.association.resampling import at_instants
from rig.errors import InputError
from rig.model.clock import Clock, Jump
from rig.signal.correlation import lag_of_sounds_s
from rig.simulate import body
from rig.simulate.rigs import surround
from rig.sync.instants import common_instants, on_clock
from rig.sync.offsets import find_clocks
from rig.sync.synchronise import synchronise
from tests.rig.scenes import filmed, wandering

RIG = surround(4)
ASIDE_M = np.array([0.7, 0.5, 0])


def started(movement, starts_s, rates_hz=(30, 30, 30, 30), ends_s=(8, 8, 8, 8)):
    keypoints = []
    for i, (camera, start_s, rate_hz, end_s) in enumerate(zip(RIG, starts_s, rates_hz, ends_s, strict=True)):
        own_s = np.arange(round((end_s - start_s) * rate_hz)) / rate_hz
        keypoints.append(filmed(camera, own_s, movement(own_s + start_s), noise_px=2, seed=i))
    return keypoints


def find_offsets(*arguments):
    clocks, question = find_clocks(*arguments)
    if question:
        raise InputError(question)
    assert not any(clock.drift or clock.jumps for clock in clocks.values())
    return clocks


def seconds(offsets):
    return [offset.offset_s for offset in offsets.values()]


def test_cameras_of_any_start_rate_and_length_are_brought_into_step():
    keypoints = started(wandering, (0, 1.31, -0.52, 0.017), (30, 60, 25, 30), (8, 7, 6.5, 9))
    assert seconds(find_offsets(RIG, keypoints, {})) == pytest.approx([0, 1.31, -0.52, 0.017], abs=0.006)


def test_recordings_of_one_length_are_checked_too():
    keypoints = started(wandering, (0, 0, 0.2, 0), ends_s=(8, 8, 8.2, 8))
    assert seconds(find_offsets(RIG, keypoints, {})) == pytest.approx([0, 0, 0.2, 0], abs=1e-9)


def cyclic(time_s):
    return body.exercise(4 * time_s)


def test_a_movement_that_repeats_asks_for_the_offset_and_takes_it():
    keypoints = started(cyclic, (0, 0.4, 0, 0))
    with pytest.raises(InputError, match=r"repeats.*--offset cam2=SECONDS.*cam1"):
        find_offsets(RIG, keypoints, {})
    assert seconds(find_offsets(RIG, keypoints, {"cam2": 0.4})) == [0, 0.4, 0, 0]


def test_sound_settles_a_movement_that_repeats():
    offsets = find_offsets(RIG, started(cyclic, (0, 0.4, 0, 0)), {}, lambda first, second: 0.4)
    assert (offsets["cam2"].offset_s, offsets["cam2"].source) == (0.4, "sound")


def test_cameras_on_one_trigger_need_no_offset_though_the_movement_repeats():
    assert seconds(find_offsets(RIG, started(cyclic, (0, 0, 0, 0)), {})) == [0, 0, 0, 0]


def test_recordings_of_one_length_that_are_nearly_in_step_are_not_asked_about():
    keypoints = started(cyclic, (0, 0, 0.1, 0), ends_s=(8, 8, 8.1, 8))
    assert seconds(find_offsets(RIG, keypoints, {})) == pytest.approx([0, 0, 0.1, 0], abs=1e-9)


def test_someone_who_is_lost_and_found_again_does_not_put_a_camera_a_whole_cycle_off():
    def skipping(time_s):
        """The same 2 s over and over, with a jump back at the end of each."""
        return wandering(time_s % 2) + np.outer(time_s % 2 - 1, [0.5, 0.4, 0])[:, None]

    assert seconds(find_offsets(RIG, started(skipping, (0, 0, 0, 0), ends_s=[6] * 4), {})) == [0, 0, 0, 0]


def test_a_camera_that_sees_someone_else_than_the_first_is_placed_by_the_others():
    time_s = np.arange(150) / 30
    sees = [(0,), (1,), (0, 1), (0, 1)]
    keypoints = [
        filmed(camera, time_s, *(wandering(time_s + start_s, who) + who * ASIDE_M for who in people))
        for camera, people, start_s in zip(RIG, sees, (0, 0.2, 0, 0), strict=True)
    ]
    assert seconds(find_offsets(RIG, keypoints, {})) == pytest.approx([0, 0.2, 0, 0], abs=1e-9)


def test_a_camera_that_shares_a_view_only_with_one_far_down_the_list_is_placed_by_it():
    rig, time_s, starts_s = surround(7), np.arange(150) / 30, [0, 0.4, 0, 0, 0, 0, 0.2]
    keypoints = [
        filmed(camera, time_s, *(wandering(time_s + start_s, who) + who * ASIDE_M for who in people))
        for camera, people, start_s in zip(rig, [(0,), (1,), *[(0,)] * 4, (0, 1)], starts_s, strict=True)
    ]
    assert seconds(find_offsets(rig, keypoints, {})) == pytest.approx(starts_s, abs=1e-9)


def test_movement_along_the_epipolar_lines_is_asked_about_though_the_lengths_are_equal():
    rig, time_s = surround(2, arc_deg=70), np.arange(150) / 30
    along_m = np.diff(rig.positions_m, axis=0)[0] / 10
    swaying_m = wandering(0 * time_s) + np.sin(time_s)[:, None, None] * along_m
    with pytest.raises(InputError, match=r"too little about time.*--offset 0"):
        find_offsets(rig, [filmed(camera, time_s, swaying_m) for camera in rig], {})


def test_where_a_jump_may_lie_only_the_joints_that_stay_in_place_are_kept():
    time_s = np.arange(90) / 30
    bending_m = body.pose({"elbow_flexion_l": 60 + 60 * np.sin(4 * time_s)}) + np.array([0, 0, 0.95])
    kept = on_clock(filmed(RIG.cameras[1], time_s, bending_m), Clock(0, "motion", 0, (Jump(1, 2, 0.4),)))
    refused, wrist = np.isnan(kept.pixels[..., 0]), body.JOINTS.index("left_wrist")
    assert refused[31:60, wrist].all()
    assert refused.sum() == 29


def test_in_a_crowd_two_people_who_move_alike_by_chance_give_no_offset():
    time_s, places_m = np.arange(60) / 30, 0.45 * np.mgrid[-2:2, -2:2, 0:1].reshape(3, -1).T
    keypoints = [
        filmed(camera, time_s, *(wandering(time_s + start_s, i) + m for i, m in enumerate(places_m)))
        for camera, start_s in zip(RIG, (0, 0, 0.2, 0), strict=True)
    ]
    assert seconds(find_offsets(RIG, keypoints, {})) == pytest.approx([0, 0, 0.2, 0], abs=1e-9)


def test_standing_still_needs_no_offset():
    offsets = find_offsets(RIG, started(lambda time_s: wandering(0 * time_s), (0, 1, 0, 2)), {})
    assert {offset.source for offset in offsets.values()} == {"reference", "assumed"}


def test_an_assumed_offset_is_noted_with_the_flag_that_settles_it():
    views = dict(zip(RIG.names, started(lambda time_s: wandering(0 * time_s), (0, 0, 0, 0)), strict=True))
    (note,) = synchronise(views, RIG, {}).notes
    assert note.code == "offsets_assumed"
    assert "--offset cam2=SECONDS" in str(note)
    assert not synchronise(views, RIG, dict.fromkeys(RIG.names, 0.0)).notes


def test_a_video_of_another_take_is_refused():
    keypoints = started(wandering, (0, 0, 0, 0))
    keypoints[2] = started(lambda time_s: wandering(time_s, 5), (0, 0, 0, 0), ends_s=[7] * 4)[2]
    with pytest.raises(InputError, match=r"cam3.*same take"):
        find_offsets(RIG, keypoints, {})


def test_a_clap_gives_the_lag_and_a_metronome_or_silence_does_not():
    random = np.random.default_rng(0)
    click = random.normal(0, 1, 400) * np.exp(-np.arange(400) / 80)

    def heard(times_s):
        room = np.convolve(np.isin(np.arange(80_000), 8000 * np.array(times_s)), click)
        hum = 0.2 * np.sin(np.arange(len(room)) / 25)
        return [
            (own + random.normal(0, 0.01, len(own))).astype(np.float32)
            for own in (room + hum, (room + hum)[9876:])
        ]

    assert lag_of_sounds_s(*heard([3]), 8000) == pytest.approx(9876 / 8000, abs=1e-3)
    assert lag_of_sounds_s(*heard(np.arange(0, 10, 0.5)), 8000) is None
    assert lag_of_sounds_s(*heard([]), 8000) is None


def test_a_free_running_camera_is_interpolated_but_not_across_a_lost_frame():
    camera, instants_s = RIG.cameras[0], np.arange(1, 59) / 60
    own_s = np.delete(np.arange(60) / 60 + 0.006, 30)
    found = at_instants(filmed(camera, own_s, wandering(own_s), noise_px=0), instants_s)
    assert set(range(58)) - set(found.frame) == {29, 30}
    assert np.abs(found.pixels - camera.project(wandering(instants_s[found.frame]))).max() < 0.5


def test_people_are_not_blended_when_interpolating():
    camera, own_s = RIG.cameras[0], np.arange(30) / 30
    people_m = wandering(0 * own_s), wandering(0 * own_s) + np.array([0, 0.8, 0])
    keypoints = filmed(camera, own_s, *people_m, noise_px=0)
    found = at_instants(replace(keypoints, time_s=own_s - 0.015), own_s[:-1])
    assert len(np.unique(found.pixels[:, 0].round(6), axis=0)) == 2


def test_instants_last_as_long_as_two_cameras_recorded():
    frames_s = np.arange(100) / 60
    np.testing.assert_allclose(common_instants([frames_s[7:], frames_s, frames_s[:90]]), frames_s, atol=1e-12)
    np.testing.assert_allclose(common_instants([frames_s[7:], frames_s]), frames_s[7:], atol=1e-12)


@pytest.mark.parametrize(("first", "count"), [(600, 60), (300, 240)])
def test_a_long_unmarked_drop_is_found(first, count):
    two, time_s = RIG.select(RIG.names[:2]), np.arange(1200) / 30
    true_times_s = time_s, np.delete(time_s, range(first, first + count))
    views = [
        filmed(c, time_s[: len(t)], wandering(t), noise_px=2) for c, t in zip(two, true_times_s, strict=True)
    ]
    clocks, question = find_clocks(two, views, {})
    assert question is None
    assert clocks["cam2"].offset_s == 0
    assert [jump.size_s for jump in clocks["cam2"].jumps] == [pytest.approx(count / 30, abs=0.02)]


@pytest.mark.parametrize("later_s", [30, 40, 60])
def test_two_takes_of_one_person_are_not_brought_into_step(later_s):
    two, time_s = RIG.select(RIG.names[:2]), np.arange(300) / 30
    views = [filmed(c, time_s, wandering(time_s + s, 3)) for c, s in zip(two, (0, later_s), strict=True)]
    assert "same take" in str(find_clocks(two, views, {})[1])


def test_a_crowd_is_timed_but_not_a_camera_of_another_take(data):
    """Four walkers hide each other, so their tracks in each picture pass from one to another."""
    from benchmarks.calibration_people import room

    truth, filming, _ = room(9, "openpose", people=4)
    cameras = truth.select(name for name in truth.names if name != "cam3")
    views = [filming[name] for name in cameras.names]
    clocks, question = find_clocks(cameras, views, {})
    shorter_s = [views[0].time_s[-1] - view.time_s[-1] for view in views]
    assert question is None
    assert [clock.offset_s for clock in clocks.values()] == pytest.approx(shorter_s, abs=0.05)
    last = views[-1]
    backwards = replace(last, frame=last.frame.max() - last.frame[::-1], pixels=last.pixels[::-1])
    assert find_clocks(cameras, [*views[:-1], backwards], {})[1].fields["camera"] == "cam6"
