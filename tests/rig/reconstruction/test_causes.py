import itertools
import re
import shlex
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import rig
from rig.anatomy import built_in_skeletons, skeleton_of
from rig.formats.calibration import write_calibration
from rig.pipeline.check import check
from rig.pipeline.opening import open_for_replay
from rig.pipeline.options import ReplayOptions
from rig.progress import silent
from rig.reconstruction.cameras import inspect_cameras, inspect_room
from rig.reconstruction.causes import unexplained
from rig.reconstruction.misfit import sample_of
from rig.simulate.rigs import surround
from rig.store.trials import only_trial
from tests.rig.scenes import all_filmed, unpack_openpose, wandering, write_openpose, write_trial

PAIRS = list(itertools.combinations(range(4), 2))
WIDTH, HEIGHT = 1088, 1920
TIME_S = np.arange(30) / 30


def real_trial(folder, calibration, **options):
    trial = open_for_replay(only_trial(folder), ReplayOptions(calibration, fps=60, **options))
    views = trial.keypoints(folder, silent)[0]
    return trial.cameras.rig.select(views), list(views.values())


def real_sample(folder, calibration):
    return sample_of(*real_trial(folder, calibration))


@pytest.fixture(scope="module")
def balancing_trial(data, tmp_path_factory):
    folder = unpack_openpose(data / "motion/balancing", tmp_path_factory.mktemp("balancing"))
    return real_trial(folder, data / "motion/balancing/Calib.qca.txt", skeleton="body-25b")


@pytest.fixture(scope="module")
def balancing(balancing_trial):
    return sample_of(*balancing_trial)


def with_first(sample, change):
    return replace(sample, pixels=np.stack([change(sample.pixels[0]), *sample.pixels[1:]]))


def alarms(sample):
    cameras = range(len(sample.rig))
    subsets = (subset for size in cameras[1:] for subset in itertools.combinations(cameras, size + 1))
    return [subset for subset in subsets if unexplained(sample.select(subset))]


@pytest.mark.long
def test_no_subset_of_a_sound_recordings_cameras_raises_an_alarm(balancing, data):
    assert alarms(balancing) == []
    for animal in (data / "motion/fly", data / "boards/mouse-rig"):
        assert alarms(real_sample(animal, animal / "calibration.toml")) == []


@pytest.mark.parametrize("pair", PAIRS)
@pytest.mark.long
def test_two_real_cameras_alone_show_that_they_are_exchanged(balancing, pair):
    two = balancing.select(pair)
    cause, (a, b) = unexplained(replace(two, pixels=two.pixels[::-1]), ["x", "y"]), two.rig.names
    assert f"--map x={b},y={a}" in str(cause)


@pytest.mark.parametrize("cameras", [*PAIRS, (2, 0, 1, 3)])
@pytest.mark.long
def test_a_mirrored_camera_is_named(balancing, cameras):
    twins, few = balancing.skeleton.mirror(), balancing.select(cameras)
    cause = unexplained(with_first(few, lambda pixels: (pixels * (-1, 1) + (WIDTH - 1, 0))[..., twins, :]))
    assert (cause.code, cause.fields["recordings"]) == ("pictures_mirrored", [few.rig.names[0]])


@pytest.mark.long
def test_a_detector_that_swaps_the_sides_in_one_view_is_no_mirror(balancing):
    twins = balancing.skeleton.mirror()
    for pair in PAIRS:
        assert unexplained(with_first(balancing.select(pair), lambda pixels: pixels[..., twins, :])) is None


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda pixels: pixels * 2 / 3, r"about 0\.6[5-8] times the 1088×1920"),
        (lambda pixels: pixels[..., ::-1] * (-1, 1) + (HEIGHT - 1, 0), "turned sideways, clockwise"),
        (lambda pixels: pixels - (150, 300), r"cropped, by about 1[3-7]0 px at the left"),
    ],
)
@pytest.mark.long
def test_what_was_done_to_the_pictures_is_named(balancing, change, words):
    assert re.search(words, unexplained(replace(balancing, pixels=change(balancing.pixels))).text)


@pytest.mark.parametrize("cameras", [(0, 1), (0, 1, 2, 3)])
@pytest.mark.long
def test_either_25_point_skeleton_is_told_from_the_other(balancing, cameras):
    few, other = balancing.select(cameras), skeleton_of(built_in_skeletons()["body-25"].joints)
    assert str(unexplained(replace(few, skeleton=other))).endswith("Give --skeleton body-25b.")
    names = {"mid_hip": "head"}
    order = [few.skeleton.joints.index(names.get(joint, joint)) for joint in other.joints]
    assert str(unexplained(replace(few, pixels=few.pixels[..., order, :]))).endswith(
        "Give --skeleton body-25."
    )


def test_two_of_64_cameras_that_are_exchanged_are_named():
    ring = surround(64)
    views = all_filmed(ring, TIME_S, wandering(TIME_S), noise_px=3)
    assert unexplained(sample_of(ring, views)) is None
    views[9], views[40] = views[40], views[9]
    assert unexplained(sample_of(ring, views)).fields["cameras"] == {"cam10": "cam41", "cam41": "cam10"}


@pytest.mark.long
def test_another_rigs_calibration_is_blamed_though_the_cameras_cant_be_brought_into_step(tmp_path):
    other = surround(4, radius_m=2, arc_deg=120, size=(1920, 1080), seed=5)
    for seen, name, frames in zip(
        all_filmed(surround(4), TIME_S, wandering(TIME_S)), other.names, (30, 24, 18, 30), strict=True
    ):
        write_openpose(tmp_path / f"{name}_json", seen.during(slice(0, frames)))
    with pytest.raises(rig.RigError, match=r"^[^\n]*calibration does not hold[^\n]*another rig's"):
        rig.replay(tmp_path, other, fps=30)


def test_a_moved_camera_comes_with_the_command_that_places_it_again(tmp_path):
    trial, ring = write_trial(tmp_path / "a trial"), surround(4)
    knocked = replace(ring["cam2"], translation_m=ring["cam2"].translation_m + np.array([0, 0.2, 0]))
    write_calibration(
        trial / "calibration.toml", replace(ring, cameras=(ring["cam1"], knocked, *ring.cameras[2:]))
    )
    command = [
        "rig",
        "calibrate",
        str(trial),
        "--refit",
        "cam2",
        "--calibration",
        str(trial / "calibration.toml"),
    ]
    assert shlex.join(command) in rig.replay(trial, fps=30).summary["notes"][0]
    with pytest.raises(rig.RigError) as refusal:
        rig.replay(trial, fps=30, map={"cam3": "", "cam4": ""})
    assert shlex.join(command).replace("cam2", "CAMERA") in str(refusal.value)


def pose2sim_trial(folder, cameras, person_m, turn):
    """In a world turned so, with a calibration that states no vertical and is taken for Z up."""
    write_trial(folder, person_m, rig=cameras, calibration=False)
    turned = tuple(replace(camera, rotation=camera.rotation @ turn.inv().as_matrix()) for camera in cameras)
    write_calibration(folder / "Calib.toml", replace(cameras, cameras=turned), to="pose2sim")
    return folder


@pytest.mark.parametrize("cameras", [surround(4), surround(3, arc_deg=90)])
@pytest.mark.long
def test_a_world_whose_y_is_up_gives_no_trunk_angle_until_up_names_it(tmp_path, cameras):
    y_up = Rotation.from_matrix([[0, 1, 0], [0, 0, 1], [1, 0, 0]])
    trial = pose2sim_trial(tmp_path, cameras, wandering(TIME_S), y_up)
    doubted = rig.replay(trial, fps=30)
    assert doubted.angles["trunk_flexion"].isna().all()
    assert "--up" in doubted.summary["notes"][0]
    assert rig.replay(trial, fps=30, up="y").angles["trunk_flexion"].abs().max() < 5


def test_someone_who_does_lie_down_keeps_the_vertical(tmp_path):
    lying_m = (wandering(TIME_S) - (0, 0, 0.95)) @ Rotation.from_euler("y", 90, degrees=True).as_matrix()
    trial = pose2sim_trial(tmp_path, surround(4), lying_m + np.array([0, 0, 0.6]), Rotation.identity())
    assert rig.replay(trial, fps=30).summary["up"] == [0, 0, 1]


def test_a_camera_that_sees_someone_else_instead_of_one_of_a_crowd_has_not_moved():
    ring = surround(3, radius_m=4)
    crowd_m = [wandering(TIME_S, i) + np.array([0.7 * i - 1, 0.5 * (i % 2), 0]) for i in range(4)]
    views = [*all_filmed(ring, TIME_S, *crowd_m[:3])[:2], all_filmed(ring, TIME_S, *crowd_m[1:])[2]]
    inspection, people = inspect_room(ring, views)
    assert (inspection.sound_cameras(), len(people)) == ([0, 1, 2], 3)


def test_a_camera_that_disagrees_is_named_before_any_question_of_time():
    ring = surround(4)
    views = all_filmed(ring, TIME_S, wandering(TIME_S))
    views[1] = replace(views[1], pixels=views[1].pixels + np.array([0, 80]))
    with pytest.raises(rig.InputError, match=r"^The calibration does not hold.* in cam2.*\n.*out of step"):
        inspect_room(ring, views)[0].sound_cameras("cam2 is out of step.")


def test_a_camera_is_not_blamed_for_the_poor_depth_of_two_that_stand_close(data):
    mouse = data / "boards/mouse-rig"
    three = real_sample(mouse, mouse / "calibration.toml").select([0, 2, 3])
    assert inspect_cameras(three.rig, three.pixels[:, :, 0], three.skeleton).sound_cameras() == [0, 1, 2]


@pytest.mark.parametrize(("pair", "degrees"), [((0, 3), 6), ((1, 2), 6), ((0, 1), -10)])
def test_two_cameras_whose_views_match_only_by_chance_are_refused(balancing_trial, pair, degrees):
    cameras, views = balancing_trial
    first, second = (cameras.cameras[i] for i in pair)
    tilt = Rotation.from_euler("x", degrees, degrees=True).as_matrix()
    tilted = replace(second, rotation=tilt @ second.rotation, translation_m=tilt @ second.translation_m)
    inspection, _ = inspect_room(replace(cameras, cameras=(first, tilted)), [views[i] for i in pair])
    with pytest.raises(rig.RigError, match=r"calibration does not hold.*[Aa] camera has moved"):
        inspection.sound_cameras()


def test_a_calibration_in_the_wrong_unit_fails_its_check(tmp_path):
    trial, ring = write_trial(tmp_path), surround(4)
    tenfold = tuple(replace(camera, translation_m=10 * camera.translation_m) for camera in ring)
    write_calibration(trial / "calibration.toml", replace(ring, cameras=tenfold))
    with pytest.raises(rig.InputError, match="unit or square size is wrong"):
        check(trial, ReplayOptions(fps=30))
