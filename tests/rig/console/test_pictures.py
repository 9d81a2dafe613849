"""The mending page's cache of pictures."""

import cv2
import numpy as np
import pytest

from rig.console.mending import pictures
from rig.console.mending.pictures import PictureCache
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
