from dataclasses import replace
from types import SimpleNamespace

import pytest

from rig.pipeline import pose
from rig.progress import silent
from rig.store import kept_keypoints
from tests.rig.pose.studio import PLAIN, RIG, SHY, TIME_S, Model, person, videos


@pytest.fixture
def estimate(tmp_path, monkeypatch):
    """Gives the cameras that the model ran on, and the frames in which `cam1` then has the person."""
    films = dict(zip(RIG.names, videos(person(), looks=(SHY, PLAIN, PLAIN, PLAIN)), strict=True))
    for film in films.values():
        film.time_s = TIME_S[:30]
    weights = SimpleNamespace(name="test", digest="test", plugin=None, load=lambda device: Model())
    asked, find = [], pose.find_keypoints
    monkeypatch.setattr(pose, "find_keypoints", lambda v, *rest: asked.extend(v) or find(v, *rest))

    def estimate(rig, **changed):
        asked.clear()
        chosen, hashes = {name: films[name] for name in rig.names}, {name: name for name in films} | changed
        views, _, kept = pose.estimate_keypoints(chosen, hashes, rig, weights, "cpu", tmp_path, silent)
        (tmp_path / kept_keypoints.KEPT_KEYPOINTS).write_bytes(kept)
        return [film.camera.name for film in asked], len(views["cam1"].frame)

    return estimate


def shifted(by_m):
    first, *others = RIG
    return replace(RIG, cameras=(replace(first, translation_m=first.translation_m + by_m), *others))


def test_a_camera_that_a_wrong_calibration_left_blind_is_searched_again_with_the_right_one(estimate):
    assert estimate(shifted([1.5, 0, 0])) == (list(RIG.names), 0)
    assert estimate(shifted([1.5, 0, 0])) == ([], 0)
    assert estimate(RIG) == (["cam1"], 29)


def test_a_camera_that_was_searched_alone_is_searched_again_with_the_others_help(estimate):
    assert estimate(RIG.select(["cam1"])) == (["cam1"], 0)
    assert estimate(RIG) == (["cam2", "cam3", "cam4", "cam1"], 29)


def test_a_fresh_calibration_costs_nothing_and_a_changed_video_only_its_own(estimate):
    estimate(RIG)
    assert estimate(shifted([0.01, 0, 0])) == ([], 29)
    assert estimate(RIG, cam1="changed") == (["cam1"], 29)


def test_a_wrong_calibration_does_not_spoil_what_the_right_one_found(estimate):
    estimate(RIG)
    assert estimate(shifted([1.5, 0, 0])) == (["cam1"], 29)
    assert estimate(RIG) == ([], 29)
