import base64
import itertools
import re
import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest

from capture import CameraSpec, Capture, CaptureError, open_trial
from capture.camera import without_secrets
from capture.sources import open_source
from rig.calibration.appearance import remember
from rig.formats.calibration import write_calibration
from rig.recording.session import Choices, Session
from rig.simulate.rigs import surround
from rig.store.settings import Settings
from tests.capture.tools import number_in, numbered_picture, packets_of, until, write_video
from triangulate import Rig

PASSWORD = "hunter2"
JPEGS = [cv2.imencode(".jpg", numbered_picture(number))[1].tobytes() for number in range(256)]


class Multipart(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] != "Basic " + base64.b64encode(f"lab:{PASSWORD}".encode()).decode():
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.send_header("Content-Length", "0")
            self.end_headers()
            return
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with suppress(OSError):
            for jpeg in itertools.islice(itertools.cycle(JPEGS), 30_000):
                if self.server.down:
                    return
                jpeg = self.server.still or jpeg
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                self.wfile.write(head.encode() + jpeg + b"\r\n")
                time.sleep(1 / 40)

    def log_message(self, *_):
        pass


@pytest.fixture
def mjpeg_server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Multipart) as server:
        server.down, server.still = False, None
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.down = True
        server.shutdown()


@pytest.fixture
def rtsp_url(tmp_path):
    """MediaMTX, to which FFmpeg publishes H.264 with a keyframe each second."""
    if not shutil.which("mediamtx"):
        pytest.skip("needs mediamtx on the PATH")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (tmp_path / "mediamtx.yml").write_text(
        f"rtspAddress: 127.0.0.1:{port}\nrtspTransports: [tcp]\nrtmp: no\nhls: no\nwebrtc: no\nsrt: no\n"
        f"authInternalUsers:\n- user: lab\n  pass: {PASSWORD}\n"
        "  permissions: [action: publish, action: read]\n"
        "paths:\n  all_others:\n"
    )
    url = f"rtsp://lab:{PASSWORD}@127.0.0.1:{port}/side"
    video = write_video(tmp_path / "source.mp4", 256, gop=32)
    publish = ["ffmpeg", "-v", "error", "-re", "-stream_loop", "9", "-i", video, "-c", "copy"]
    log = tmp_path / "mediamtx.log"
    with log.open("w") as file, subprocess.Popen(["mediamtx"], cwd=tmp_path, stdout=file) as server:
        try:
            until(lambda: "[RTSP]" in log.read_text(), 30)
            with subprocess.Popen(
                [*publish, "-f", "rtsp", "-rtsp_transport", "tcp", url], stdin=subprocess.DEVNULL
            ) as camera:
                try:
                    until(lambda: "is publishing" in log.read_text(), 30)
                    yield url
                finally:
                    camera.kill()
        finally:
            server.kill()


def holds_password(folder):
    return any(PASSWORD.encode() in path.read_bytes() for path in folder.rglob("*.*"))


def test_an_mjpeg_stream_is_stored_as_it_came_and_rejoins(tmp_path, mjpeg_server, caplog):
    url = f"http://lab:{PASSWORD}@127.0.0.1:{mjpeg_server.server_port}/video?pwd={PASSWORD}"
    with Capture([CameraSpec("web", url)]) as capture:
        capture.wait_ready()
        capture.start_trial(tmp_path / "trial")
        until(lambda: capture.status()[0].stored > 10)
        mjpeg_server.down = True
        problem = until(lambda: capture.status()[0].problem)
        mjpeg_server.down = False
        until(lambda: capture.status()[0].lost)
    trial = open_trial(tmp_path / "trial")
    assert set(packets_of(trial.recordings["web"].path)) <= set(JPEGS)
    assert "camera_lost" in [gap.reason for gap in trial.manifest.cameras[0].gaps]
    assert PASSWORD not in problem + caplog.text and not holds_password(trial.path)


def test_a_wrong_password_is_named_as_a_cause_and_not_shown(mjpeg_server):
    camera = CameraSpec("web", f"http://lab:not-{PASSWORD}@127.0.0.1:{mjpeg_server.server_port}/")
    with pytest.raises(CaptureError, match="401") as raised, open_source(camera):
        pass
    assert PASSWORD not in f"{raised.value} {raised.value.__cause__} {camera!r}"


def test_an_rtsp_trial_is_whole_from_its_start_though_that_falls_between_keyframes(tmp_path, rtsp_url):
    with Capture([CameraSpec("side", rtsp_url)]) as capture:
        capture.wait_ready()
        until(lambda: capture.views()["side"])
        time.sleep(0.3)
        assert capture.start_trial(tmp_path / "trial", seconds=1.5).wait(60)
    trial = open_trial(tmp_path / "trial")
    recording, camera = trial.recordings["side"], trial.manifest.cameras[0]
    numbers = [number_in(picture) for _, picture in recording.frames()]
    assert (camera.codec, camera.stamps, camera.frames_lost) == ("h264", "camera", 0)
    assert len(numbers) == len(recording) >= 44 and (np.diff(numbers) % 256 == 1).all()
    assert np.median(np.diff(recording.time_s)) == pytest.approx(1 / 30, abs=1e-4)
    assert not holds_password(trial.path)


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://lab:hunter2@cam/a",
        "rtsp://lab:p@ss/hunter2#?@cam/a",
        "http://cam/video.cgi?user=lab&pwd=hunter2",
        "http://cam/video.cgi?pwd=x@hunter2",
        "rtsp://cam/user=lab_password=hunter2_channel=1",
        "rtsp://cam/user=lab&password=x@hunter2&channel=1",
    ],
)
def test_no_form_of_password_is_shown(url):
    assert PASSWORD not in without_secrets(url)


def test_a_camera_that_turns_between_trials_is_named_and_still_recorded(mjpeg_server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rig = surround(1)
    lens, blocks = rig.cameras[0].lens, np.random.default_rng(0).integers(0, 255, (27, 48), np.uint8)
    room = cv2.resize(blocks, lens.size, interpolation=cv2.INTER_NEAREST)
    remembered = {"cam_0": {"name": "cam1", "background": remember([room])}}
    write_calibration(tmp_path / "calibration.toml", rig, metadata={"cameras": remembered})

    def turn(degrees):
        rotation = cv2.Rodrigues(np.radians([0, degrees, 0.0]))[0]
        seen = cv2.warpPerspective(room, lens.matrix @ rotation @ np.linalg.inv(lens.matrix), lens.size)
        mjpeg_server.still = cv2.imencode(".jpg", seen)[1].tobytes()

    def trial_after_turning(degrees):
        turn(degrees)
        until(
            lambda: (
                {bytes(f.payload) for f in session.capture.recent()["cam1"].frames} == {mjpeg_server.still}
            )
        )
        return session.start_trial()

    turn(2)
    source = f"cam1=http://lab:{PASSWORD}@127.0.0.1:{mjpeg_server.server_port}/"
    with Session(Choices([source], process=False), Settings()) as session:
        assert session.capture.wait_ready(60)
        session.get_ready()
        (notice,) = map(str, until(lambda: session.watch.notices, 120))
        assert float(
            re.match(r"cam1 has turned by about (.*)° .* calibrate again", notice)[1]
        ) == pytest.approx(2, abs=0.3)
        trial_after_turning(0)
        until(lambda: not session.watch.notices)
        session.stop_trial()
        take = trial_after_turning(-1)
        assert "cam1 has turned" in until(lambda: session.watch.notices)[0].text
        until(lambda: session.capture.status()[0].stored)
        session.stop_trial()
        write_calibration(
            tmp_path / "calibration.toml",
            Rig((replace(rig.cameras[0], lens=replace(lens, size=(640, 480))),)),
        )
        session.start_trial()
        until(lambda: "was calibrated at 640×480" in "".join(map(str, session.watch.notices)))
    assert take.manifest.ended == "complete" and take.manifest.cameras[0].frames_stored
