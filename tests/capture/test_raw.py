from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
from av.video.reformatter import ColorRange

from capture import CameraSpec, Capture
from capture.preflight import check_cameras
from capture.sources.jpeg import Compressor
from tests.capture import fake_camera
from tests.capture.test_cameras import webcam
from tests.capture.tools import until


@pytest.mark.parametrize("levels", [ColorRange.UNSPECIFIED, ColorRange.JPEG])
@pytest.mark.parametrize("pixels", ["yuyv422", "uyvy422", "nv12"])
def test_a_raw_frame_is_stored_in_the_colours_that_ffmpeg_gives_it(pixels, levels, monkeypatch):
    monkeypatch.setattr(cv2, "setNumThreads", lambda _: None)
    patches = np.random.default_rng(0).integers(0, 256, (3, 5, 3), np.uint8)
    picture = patches.repeat(18, axis=0).repeat(18, axis=1)
    frame = av.VideoFrame.from_ndarray(picture, "bgr24").reformat(format=pixels, dst_color_range=levels)
    frame.colorspace, frame.color_range = 2, levels
    stored = cv2.imdecode(np.frombuffer(Compressor()(frame), np.uint8), cv2.IMREAD_COLOR)
    assert np.abs(stored.astype(int) - frame.to_ndarray(format="bgr24"))[9::18, 9::18].max() <= 5


def said(count, frame_ms, cores, hosts=1, format="YCbCr422_8"):
    cameras = [
        replace(
            webcam(f"cam{n}", format=format),
            frame_cpu_s=frame_ms / 1e3,
            host_cores=cores,
            host=f"pc{n % hosts}",
        )
        for n in range(count)
    ]
    return [f"{level}: {text}" for level, text in check_cameras(cameras) if "ompressing" in text]


def test_more_raw_cameras_than_their_machine_can_compress_are_warned_of():
    (fine,), (over,) = said(4, 9, cores=2), said(5, 9, cores=2)
    assert fine.startswith("ok") and "takes 1.1 of the 2 cores of pc0, which holds 4" in fine
    assert over.startswith("warning") and "which holds 4" in over
    assert [line[:2] for line in said(8, 9, cores=2, hosts=2)] == ["ok", "ok"]
    assert not said(16, 11, cores=2, format="mjpeg") and not said(5, 0, cores=0)


def test_a_camera_too_fast_for_one_core_is_warned_of_however_many_there_are():
    (line,) = said(1, 45, cores=64)
    assert line.startswith("warning: cam0 will lose frames") and "rate to 20 or less" in line


def test_each_daemon_measures_what_its_own_frames_cost(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(fake_camera.ROOT))
    cameras = [CameraSpec("raw", "fake://20/raw"), CameraSpec("mjpeg", "fake://20/1")]
    with Capture(cameras, daemon_module=fake_camera.MODULE) as capture:
        capture.wait_ready()
        until(lambda: all(camera.rate_hz for camera in capture.status()))
        raw, compressed = capture.status()
    assert raw.frame_cpu_s > compressed.frame_cpu_s and raw.host_cores >= 1
    assert any("raw frames of raw takes" in finding.text for finding in check_cameras([raw, compressed]))
