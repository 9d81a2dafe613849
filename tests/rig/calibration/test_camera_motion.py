import tarfile
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from rig.calibration.board_facts import BoardFacts
from rig.calibration.check import check_footage
from rig.calibration.moved_by_board import board_scene, moved_by_board
from rig.calibration.solve import solve
from rig.formats.calibration import read_calibration
from rig.pipeline.check import check
from rig.pipeline.footage import footage_for
from rig.pipeline.options import ReplayOptions
from rig.reconstruction.camera_motion import changes_by_person
from rig.simulate.body import SKELETON, exercise
from rig.simulate.rigs import surround
from triangulate.parameters import stepped
from triangulate.rigid import camera_from_world, nudge, placed


def turned(rig, name, axis, degrees):
    step = np.radians(degrees) * np.eye(15)[axis]
    return replace(rig, cameras=tuple(stepped(c, step) if c.name == name else c for c in rig))


def moved_by_person(rig, pixels):
    return changes_by_person(rig, pixels, SKELETON, {})[0]


def by_board(rig, footage):
    return list(moved_by_board(*board_scene(rig, footage)).moved)


@pytest.mark.parametrize("axis", [0, 1, 2], ids=["tilt", "pan", "roll"])
def test_a_board_shows_a_turn_of_a_fifth_of_a_degree(film, axis):
    rig = surround(6, seed=axis)
    assert by_board(rig, film(turned(rig, "cam3", axis, 0.2), frames=60)) == ["cam3"]


def test_a_board_raises_no_false_alarm_even_from_cameras_out_of_step(film):
    for seed in range(8):
        rig = surround(4 + seed % 4, seed=seed)
        late_s = np.random.default_rng(seed).uniform(-0.015, 0.015, len(rig)).tolist()
        assert by_board(rig, film(rig, 180, 0.4, seed, late_s=late_s, rate_hz=30)) == []


def test_a_board_shows_two_moved_cameras_and_one_that_slid(film):
    rig = surround(8)
    now = turned(turned(rig, "cam2", 1, 0.4), "cam6", 0, 6)
    assert by_board(rig, film(now, frames=60)) == ["cam2", "cam6"]
    slid = placed(rig["cam4"], nudge(np.array([0, 0, 0, 0.02, 0, 0])) @ camera_from_world(rig["cam4"]))
    now = replace(rig, cameras=tuple(slid if camera.name == "cam4" else camera for camera in rig))
    assert by_board(rig, film(now, frames=60)) == ["cam4"]


@pytest.mark.parametrize(("name", "axis"), list(product(["cam1", "cam2"], [0, 1])))
def test_of_two_cameras_that_disagree_neither_is_cleared(film, name, axis):
    rig = surround(2, arc_deg=60)
    assert by_board(rig, film(turned(rig, name, axis, 0.5))) == ["cam1", "cam2"]


@pytest.mark.parametrize("cameras", [3, 4, 8])
def test_a_person_shows_a_tilt_through_noisy_keypoints(cameras):
    rig, random = surround(cameras), np.random.default_rng(0)
    joints = exercise(np.arange(90) / 30)

    def keypoints(rig):
        pixels = rig.project(joints)
        return pixels + 4 * random.standard_t(3, pixels.shape) + random.normal(0, 5, pixels[:, :1].shape)

    assert not moved_by_person(rig, keypoints(rig)).moved
    assert moved_by_person(rig, keypoints(turned(rig, "cam2", 0, 3))).moved == {
        "cam2": pytest.approx(3, abs=0.6)
    }


@pytest.mark.parametrize("share_before", [0.3, 0.55, 0.75])
def test_a_person_shows_a_knock_in_mid_trial(share_before):
    rig, joints = surround(4), exercise(np.arange(90) / 30)
    pixels, knock = rig.project(joints), round(90 * share_before)
    pixels[:, knock:] = turned(rig, "cam2", 0, 3).project(joints[knock:])
    pixels += np.random.default_rng(0).normal(0, 2, pixels.shape)
    assert list(moved_by_person(rig, pixels).moved) == ["cam2"]


def test_a_camera_that_sees_nobody_is_unchecked_and_not_cleared():
    rig = surround(4)
    pixels = rig.project(exercise(np.arange(30) / 30))
    pixels[1] = np.nan
    assert moved_by_person(rig, pixels).unchecked == ("cam2",)
    assert moved_by_person(rig, pixels * np.nan).unchecked == rig.names


def test_cameras_that_shared_views_only_with_a_moved_one_are_unchecked():
    rig = surround(3)
    pixels = turned(rig, "cam1", 0, 20).project(exercise(np.arange(60) / 30))
    pixels[1, 30:] = pixels[2, :30] = np.nan
    findings = moved_by_person(rig, pixels)
    assert "cam1" in findings.moved and {*findings.moved, *findings.unchecked} == set(rig.names)


@pytest.mark.parametrize("frames", [1, 2, 3, 5])
def test_a_few_frames_raise_no_alarm(frames):
    rig = surround(4)
    assert not moved_by_person(rig, rig.project(exercise(np.arange(frames) / 30))).moved


def test_real_keypoints_show_a_turn_of_three_degrees_and_no_alarm_as_they_are(data, tmp_path):
    with tarfile.open(data / "motion/balancing/openpose.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    rig = read_calibration(data / "motion/balancing/Calib.qca.txt")

    def moved(rig):
        return list(check(tmp_path / "openpose", ReplayOptions(rig, fps=60)).findings.moved)

    assert moved(rig) == []
    for name, axis, degrees in product(rig.names, (0, 1), (3, -3)):
        assert moved(turned(rig, name, axis, degrees)) == [name]
    for name in rig.names:
        assert moved(turned(rig, name, 2, 5)) == [name]
    first, second, *others = rig
    swapped = replace(first, name=second.name), replace(second, name=first.name)
    assert sorted(moved(replace(rig, cameras=(*swapped, *others)))) == [first.name, second.name]


@pytest.mark.long
def test_real_corners_show_a_turn_of_a_third_of_a_degree_and_no_alarm_as_they_are(data):
    trial = data / "boards/webcams-a"
    makers, footage = footage_for(read_calibration(trial / "camera_array.toml"), trial, BoardFacts(54, "4x5"))
    ours = solve(footage).rig
    assert check_footage(makers, footage).holds and check_footage(ours, footage).holds
    for axis, name in enumerate(ours.names):
        assert by_board(turned(ours, name, axis % 2, 0.3), footage) == [name]


def test_a_board_shows_two_cameras_whose_cables_were_swapped(film):
    rig = surround(8)
    swapped = rig.select(["cam1", "cam3", "cam2", *rig.names[3:]])
    now = replace(
        rig, cameras=tuple(replace(c, name=name) for c, name in zip(swapped, rig.names, strict=True))
    )
    assert by_board(rig, film(now, frames=60)) == ["cam2", "cam3"]
