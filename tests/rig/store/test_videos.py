from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import pytest

import rig
from capture import open_trial
from capture.manifest import CameraRecord, Manifest, write_manifest
from capture.video_writer import StampedFrame, VideoWriter
from capture.wire import Stream
from rig.errors import InputError
from rig.pipeline.footage import open_footage
from rig.simulate.rigs import surround
from rig.store.square_pixels import keypoints_in_square_pixels, lenses_in_square_pixels
from rig.store.trials import only_trial
from rig.store.videos import open_videos
from tests.capture.test_speed import IPHONE, android
from tests.capture.tools import clap, packets_of, write_device_video
from tests.rig.scenes import filmed, wandering, write_openpose
from triangulate import Rig

FRAMES = np.arange(48)


def opened(folder, fps=None):
    files = only_trial(folder)
    return open_videos(files, {name: name for name in files.videos}, True, fps)


def keypoints_beside(video, size, rate_hz):
    """Of one camera, and a black video of that size with its frames at 30 Hz."""
    camera = surround(4).cameras[0]
    write_openpose(
        video.with_name("side_json"), filmed(camera, FRAMES / rate_hz, wandering(FRAMES / rate_hz))
    )
    return [np.zeros(size[::-1], np.uint8)] * len(FRAMES)


def test_keypoints_take_the_true_times_of_slow_motion_and_no_output_tells_where_it_was_filmed(tmp_path):
    place = "+51.5334-000.1255/"
    tags = android(120) | {"location": place, "com.apple.quicktime.location.ISO6709": place}
    pictures = keypoints_beside(tmp_path / "side.mp4", (1280, 720), 120)
    write_device_video(tmp_path / "side.mp4", FRAMES / 30, tags, pictures)
    result = rig.replay(tmp_path, out=tmp_path / "results", overlay=True, end_s=0.1)
    assert np.diff(result.time_s) == pytest.approx(1 / 120)
    assert any("measured at the 120 that its tag gives" in note for note in result.summary["notes"])
    written = {path.name: path.read_bytes() for path in (tmp_path / "results").iterdir()}
    assert "overlay.mp4" in written
    assert not [name for name, content in written.items() if b"51.5334" in content]


def test_a_slowed_video_is_not_passed_over_for_its_name(tmp_path):
    keypoints_beside(tmp_path / "side.mp4", (16, 16), 120)
    write_device_video(tmp_path / "VID_1.mp4", FRAMES / 30, android(120))
    with pytest.raises(InputError, match=r"VID_1\.mp4 doesn't play at its true speed.*Name it"):
        rig.replay(tmp_path)


def test_a_file_of_keypoints_that_is_named_alone_has_the_video_beside_it(tmp_path):
    (tmp_path / "side.csv").write_text(
        "scorer,a,a,a\nbodyparts,nose,nose,nose\ncoords,x,y,likelihood\n0,1,1,1\n"
    )
    for name in "side", "front":
        write_device_video(tmp_path / f"{name}.mp4", FRAMES / 30, android(120))
    videos = open_videos(only_trial(tmp_path / "side.csv"), {"side": "side"}, False, None).recordings
    assert {name: video.time_s[1] for name, video in videos.items()} == {"side": pytest.approx(1 / 120)}


def test_a_doubt_is_a_question_and_its_answer_leaves_the_other_cameras_alone(tmp_path):
    write_device_video(tmp_path / "a.mov", FRAMES / 30, IPHONE, ticks_hz=2400)
    write_device_video(tmp_path / "b.mp4", FRAMES / 60)
    with pytest.raises(InputError, match=r"a\.mov is an export of an iPhone's slow motion.*--fps"):
        opened(tmp_path)
    videos = opened(tmp_path, fps=240).recordings
    assert [video.time_s[1] for video in videos.values()] == pytest.approx([1 / 240, 1 / 60])


def test_the_flag_overrules_a_tag_and_retimes_the_sound_but_keeps_lost_frames_if_it_agrees(tmp_path):
    kept = np.delete(FRAMES, 7)
    write_device_video(tmp_path / "a.mp4", kept / 30, android(120), sound=clap(1, 1.6))
    assert opened(tmp_path, fps=120).recordings["a"].time_s == pytest.approx(kept / 120)
    for fps in 30, 240:
        video = opened(tmp_path, fps).recordings["a"]
        assert video.time_s[1] == pytest.approx(1 / fps)
        assert np.argmax(np.abs(video.audio(8000)) > 0.2) / 8000 == pytest.approx(30 / fps, abs=0.002)


@pytest.mark.parametrize(
    ("cameras", "starts_s"),
    [
        ([("23:59:59:15", "10:00:00"), ("00:00:01:00", "10:00:07"), (None, None)], {"0": 0, "1": 1.5}),
        ([("10:00:00:15", "10:00:07"), (None, "10:00:04")], {"0": 3, "1": 0}),
        ([(None, None), (None, None)], {}),
    ],
)
def test_starts_are_expected_by_timecode_or_else_by_date(tmp_path, cameras, starts_s):
    for name, (timecode, at) in enumerate(cameras):
        tags = {"creation_time": f"2025-03-01T{at}Z"} if at else {}
        write_device_video(tmp_path / f"{name}.mp4", FRAMES[:3] / 30, tags, timecode=timecode)
    assert opened(tmp_path).expected_starts_s == pytest.approx(starts_s)


@pytest.fixture
def anamorphic(tmp_path):
    """It shows 1280×720."""
    pictures = [np.zeros((720, 960), np.uint8)] * 2
    path = write_device_video(
        tmp_path / "cam1.mp4", FRAMES[:2] / 30, None, pictures, pixel_aspect=Fraction(4, 3)
    )
    return open_trial(path).recordings["cam1"]


def test_a_live_cameras_lens_is_calibrated_in_the_pixels_that_a_session_sees(tmp_path, anamorphic):
    with av.open(str(anamorphic.path)) as source:
        stream = Stream("h264", (960, 720), 30, "camera", source.streams.video[0].codec_context.extradata)
    (tmp_path / "trial/videos").mkdir(parents=True)
    writer = VideoWriter(tmp_path / "trial/videos", "cam1", stream, 0)
    writer.write(StampedFrame(0, 0, 0, True, packets_of(anamorphic.path)[0]))
    writer.finish()
    writer.close()
    write_manifest(tmp_path / "trial", Manifest(cameras=[CameraRecord("cam1")]))
    assert open_footage(tmp_path / "trial").recordings["cam1"].size == stream.shown_size
    assert opened(tmp_path / "trial").recordings["cam1"].size == (1280, 720)


def test_keypoints_are_stretched_unless_they_were_found_in_a_stretched_picture(anamorphic):
    corners = np.array([[-0.5, -0.5], [959.5, 719.5], [np.nan, np.nan]])
    shown = np.array([[-0.5, -0.5], [1279.5, 719.5], [np.nan, np.nan]])
    for pixels in corners, shown:
        np.testing.assert_allclose(keypoints_in_square_pixels(pixels, anamorphic), shown)


@pytest.mark.parametrize("size", [(960, 720), (0, 0)])
def test_a_lens_is_stretched_only_if_it_was_calibrated_in_stored_pixels(anamorphic, size):
    true = surround(4).cameras[0]
    squeezed = np.array([[0.75, 0, -0.125], [0, 1, 0], [0, 0, 1]]) @ true.lens.matrix
    for lens in replace(true.lens, size=size, matrix=squeezed), true.lens, replace(true.lens, size=(0, 0)):
        (camera,) = lenses_in_square_pixels(Rig((replace(true, lens=lens),)), {"cam1": anamorphic})
        assert camera.lens.matrix == pytest.approx(true.lens.matrix)
        assert camera.lens.size in ((1280, 720), (0, 0))
