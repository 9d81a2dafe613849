import numpy as np
import pytest

from capture import CameraSpec, Capture, open_trial
from capture.growing import frames_as_stored
from capture.recording import decode_packet
from tests.capture.tools import number_in, write_video


@pytest.mark.parametrize(("codec", "rotation"), [("mjpeg", 0), ("libx264", 90)])
def test_a_video_read_as_it_grows_gives_the_times_and_pictures_of_the_finished_one(tmp_path, codec, rotation):
    source = write_video(tmp_path / "source.mkv", 45, codec, rotation=rotation)
    with Capture([CameraSpec("cam1", str(source))]) as capture:
        capture.wait_ready()
        take = capture.start_trial(tmp_path / "T")
        frames = frames_as_stored(
            tmp_path / "T/videos/cam1.mkv", take.span.start_ns, lambda: not take.finished
        )
        early = [(time_s, read()) for time_s, read in frames]
    video = open_trial(tmp_path / "T").recordings["cam1"]
    assert len(early) >= 42  # The decoder keeps back those that it might yet have to reorder.
    for (time_s, picture), (index, stored) in zip(early, video.frames("grey"), strict=False):
        assert time_s == video.time_s[index]
        assert np.array_equal(picture, stored)


@pytest.mark.parametrize("threaded", [False, True])
@pytest.mark.parametrize("name", ["libx264.mp4", "libx264.ts", "libx265.mp4", "mpeg4.avi", "mpeg2video.mkv"])
def test_frames_far_apart_are_those_of_a_full_decoding_without_its_cost(
    tmp_path, monkeypatch, name, threaded
):
    path = write_video(tmp_path / name, 240, name.split(".")[0])
    (video,) = open_trial(path).recordings.values()
    every, decoded = dict(video.frames("bgr")), []
    monkeypatch.setattr(
        "capture.recording.decode_packet", lambda *given: decoded.append(1) or decode_packet(*given)
    )
    for first in range(9):
        decoded.clear()
        wanted = [first, 100 + first, 101 + first, 231 + first]
        some = dict(video.frames("bgr", wanted, threaded))
        assert [number_in(picture) for picture in some.values()] == wanted
        assert all(np.array_equal(some[index], every[index]) for index in wanted)
        assert threaded or len(decoded) < 80


@pytest.mark.parametrize("x264", [":open-gop=1:keyint=6", ":intra-refresh=1", ":intra-refresh=1:bframes=0"])
def test_no_frame_is_lost_or_spoilt_by_starting_at_a_keyframe_that_rests_on_others(tmp_path, x264):
    (video,) = open_trial(write_video(tmp_path / "a.mp4", 80, x264=x264)).recordings.values()
    every = dict(video.frames("bgr"))
    for wanted in ([index, index + 40] for index in range(24, 40)):
        np.testing.assert_equal(dict(video.frames("bgr", wanted)), {index: every[index] for index in wanted})
