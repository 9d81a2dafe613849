from dataclasses import replace

import numpy as np
import pytest

from rig import replay
from rig.pose.inference import _block_counts, find_keypoints
from rig.simulate import body
from rig.tracking.guide import RigGuide
from tests.rig.pose.studio import PLAIN, RIG, SHY, TIME_S, UNSEEN, Model, Video, person, videos
from tests.rig.scenes import distances_mm, limbs_m, reference_limbs_m
from triangulate import Rig


def found(films, rig=RIG, model=None):
    guide = rig and RigGuide(rig, body.SKELETON, {})
    return find_keypoints(films, model or Model(), [0.0] * len(films), guide=guide)


def counts(view):
    return np.bincount(view.frame, minlength=len(view.time_s))


def moved(index, by_m):
    cameras = list(RIG)
    cameras[index] = replace(cameras[index], translation_m=cameras[index].translation_m + by_m)
    return Rig(tuple(cameras))


def test_cameras_that_agree_share_one_cameras_runs_of_the_detector():
    alone, guided = Model(), Model()
    views = found(videos(person()), None, alone), found(videos(person()), RIG, guided)
    assert (alone.detections, guided.detections) == (4 * 16, 4 + 13)
    for a, b in zip(*views, strict=True):
        np.testing.assert_array_equal(a.pixels, b.pixels)


def test_a_newcomer_is_in_every_camera_soon_after_one_camera_has_its_turn():
    for view in found(videos(person(), person((0.9, 0, 0), 1, slice(43, None)))):
        assert (counts(view)[51:100] == 2).all()


def test_someone_whom_one_cameras_detector_misses_is_found_where_the_others_put_them():
    films = videos(person(), looks=(SHY, PLAIN, PLAIN, PLAIN))
    assert not counts(found(films, None)[0]).any()
    # The calibration is a little off, and the joints must not show it.
    view = found(films, moved(0, [0.1, 0, 0]))[0]
    np.testing.assert_allclose(view.pixels, RIG.cameras[0].project(person())[1:])


def test_cameras_of_other_rates_and_starts_guide_each_other():
    films = videos(person(), looks=(SHY, PLAIN, PLAIN, UNSEEN))
    films[0].time_s, films[1].time_s = TIME_S[::2], TIME_S[40:]
    first, second, *_ = found(films)
    assert (counts(first)[21:] == 1).all()
    assert (counts(second) == 1).all()


def test_a_hidden_person_is_not_imagined_where_expected_and_is_soon_sought_less_often():
    films, model = videos(person()), Model(imagines=True)
    films[0].people = []
    assert not counts(found(films, model=model)[0]).any()
    alone = Model()
    found(films[:1], None, alone)
    assert model.detections - alone.detections < 25


@pytest.mark.parametrize("fault", ["moved", "exchanged", "out of step"])
def test_a_camera_that_does_not_fit_still_finds_a_newcomer_by_itself_in_half_a_second(fault):
    walker = person((0.5, 0, 0)) + np.outer(np.cos(TIME_S), [0, 0.8, 0])[:, None]
    films, rig = videos(walker), moved(0, [0, 0.8, 0]) if fault == "moved" else RIG
    if fault == "exchanged":
        films[:2] = films[1::-1]
    if fault == "out of step":
        films[0].people = [(np.roll(walker, 60, axis=0), PLAIN)]
    films[0].people.append((person((-1, 0, 0), 1, slice(51, None)), PLAIN))
    for film in films:
        film.time_s = TIME_S[:66]
    assert counts(found(films, rig)[0])[[50, 61]].tolist() == [1, 2]


def test_a_crop_left_on_furniture_is_dropped():
    (view,) = found(videos(person(during=slice(20)))[:1], None, Model(imagines=True))
    assert TIME_S[view.frame[-1]] < 1 + 5


def test_someone_who_turns_their_back_is_kept_by_a_close_up_or_by_another_camera():
    def turning_away(camera, look):
        return Video(camera, [(person(during=slice(5)), PLAIN), (person(during=slice(5, None)), look)])

    assert counts(found([turning_away(RIG.cameras[0], SHY)], None)[0]).all()
    films = [turning_away(camera, UNSEEN if i else PLAIN) for i, camera in enumerate(RIG)]
    assert all(counts(view).all() for view in found(films))


def test_a_burst_of_frames_is_not_held_whole_and_none_is_lost():
    steady_s = np.arange(300) / 30
    burst_s = np.sort(np.concatenate([steady_s, 5 + np.arange(1, 100) / 1e4]))
    blocks = _block_counts([steady_s, burst_s], most=2)
    assert (blocks.sum(axis=1).tolist(), blocks.max()) == ([300, 399], 4)


@pytest.mark.long
def test_a_real_subject_whom_the_detector_misses_in_one_camera_is_measured_with_it(data):
    trial = data / "motion/two-people"
    result = replay(trial, trial / "Calib.qca.txt", model=data / "models/blazepose", person=1)
    # These videos show their first frame twice, and the reference doesn't.
    errors_mm = distances_mm(
        limbs_m(result.points)[1:], reference_limbs_m(trial / "reference/person2.trc")[:-1]
    )
    assert np.nanmedian(errors_mm) < 45
    assert np.isfinite(errors_mm).mean() > 0.97
