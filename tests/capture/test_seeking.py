"""Pictures from any frame on, against reading the whole file."""

from itertools import islice

import av
import numpy as np
import pytest

from capture.recording import scan_video
from capture.seeking import pictures_from

FRAMES = 70
FILES = {
    "b-frames.mp4": ("libx264", {"g": "16", "bf": "3"}),
    "open-groups.mp4": ("libx264", {"x264-params": "keyint=16:open-gop=1:bframes=3:b-adapt=0"}),
    "intra-refresh.mp4": ("libx264", {"x264-params": "keyint=16:intra-refresh=1:bframes=0"}),
    "b-frames.mkv": ("libx264", {"g": "16", "bf": "3"}),
    "b-frames.ts": ("libx264", {"g": "16", "bf": "3"}),
    "b-frames.avi": ("mpeg4", {"g": "16", "bf": "2"}),
    "intra.mkv": ("mjpeg", {}),
}


def write_video(path, codec, options, frames=FRAMES):
    texture = np.random.default_rng(0).integers(0, 255, (12, 60, 3), np.uint8).repeat(4, 0).repeat(4, 1)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 30, options, width=96, height=48)
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for index in range(frames):
            picture = np.ascontiguousarray(np.roll(texture, index, axis=1)[:, :96])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
        container.mux(stream.encode())
    return scan_video("cam", path)


@pytest.mark.parametrize("name", FILES)
def test_a_picture_that_is_sought_is_the_one_that_is_read_in_order(tmp_path, name):
    video = write_video(tmp_path / name, *FILES[name])
    whole = dict(video.frames())
    for first in (0, 1, 14, 15, 16, 17, 31, 47, 48, 68):
        found = list(islice(((n, p) for n, p in pictures_from(video, first) if p is not None), 20))
        assert [index for index, _ in found] == list(range(first, min(first + 20, FRAMES)))
        assert all(np.array_equal(picture, whole[index]) for index, picture in found)


def test_nothing_before_the_nearest_keyframe_is_decoded(tmp_path):
    video = write_video(tmp_path / "a.mp4", "libx264", {"x264-params": "keyint=16:scenecut=0"})
    assert next(pictures_from(video, 55))[0] == 48
