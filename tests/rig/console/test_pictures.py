"""The mending page's cache of pictures."""

import cv2
import numpy as np
import pytest

from rig.console.mending import pictures
from rig.console.mending.desk import jump_targets
from rig.console.mending.pictures import PictureCache
from rig.mending.doubts import DoubtfulSpan
from tests.capture.test_seeking import write_video


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "a.mp4", "libx264", {"g": "30"}, 230)


@pytest.mark.parametrize("most_bytes", [100, 30_000, 10**7])
def test_any_order_of_requests_gets_the_right_pictures_in_bounded_memory(video, most_bytes):
    whole, cache = (
        np.array([p for _, p in video.frames()], int),
        PictureCache(video, most_bytes, lambda: True),
    )
    for frame in np.cumsum(np.random.default_rng(0).choice([1, -1, 10, -10, 97], 40)) % len(video):
        picture = cv2.imdecode(np.frombuffer(cache.jpeg(int(frame), [5]), np.uint8), cv2.IMREAD_COLOR)
        assert abs(whole - picture).mean(axis=(1, 2, 3)).argmin() == frame
    cache.wait_until_ready()
    assert cache.held_bytes <= max(most_bytes, 10_000)
    cache.close()


@pytest.mark.parametrize("may_prefetch", [True, False])
def test_neighbours_and_a_likely_jump_are_decoded_ahead_unless_a_trial_is_recorded(
    video, monkeypatch, may_prefetch
):
    encoded, jpeg_of = [], pictures._jpeg_of
    monkeypatch.setattr(pictures, "_jpeg_of", lambda picture: encoded.append(jpeg_of(picture)) or encoded[-1])
    cache = PictureCache(video, 10**7, lambda: may_prefetch)
    cache.jpeg(100, [200])
    cache.wait_until_ready()
    ready = list(encoded)
    assert [cache.jpeg(frame) in ready for frame in (101, 110, 99, 90, 200)] == [may_prefetch] * 5
    cache.close()


@pytest.fixture
def decoded(monkeypatch):
    """The frames that get a picture, in order."""
    order, pictures_from = [], pictures.pictures_from

    def noting(video, first):
        for index, picture in pictures_from(video, first):
            order.extend([index] * (picture is not None))
            yield index, picture

    monkeypatch.setattr(pictures, "pictures_from", noting)
    return order


def test_after_a_jump_the_next_jumps_come_before_the_frames_behind(video, decoded):
    cache = PictureCache(video, 10**7, lambda: True)
    cache.jpeg(100, [150, 190, 225])
    cache.wait_until_ready()
    assert sorted([101, 153, 190, 112, 99, 225], key=decoded.index) == [101, 153, 190, 112, 99, 225]
    cache.close()


def test_the_frames_under_a_resting_pointer_are_ready_for_the_click(video, decoded):
    cache = PictureCache(video, 10**7, lambda: True)
    cache.expect(170)
    cache.wait_until_ready()
    assert {168, 170, 172} <= set(decoded[:7])
    assert cache.ready_jpeg(170) == cache.jpeg(170) and cache.ready_jpeg(60) is None
    cache.close()


def test_every_key_that_jumps_has_its_target_made_ready():
    doubts = [
        DoubtfulSpan(first, first + 40, joint, "gap", 0)
        for first in range(100, 5000, 100)
        for joint in (1, 2)
    ]
    assert jump_targets(doubts, 1000, 6000) == [1100, 1040, 1200, 900, 800, 1300, 1400, 1500, 1600, 0, 5999]
