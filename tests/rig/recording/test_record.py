import os
import re

import cv2
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from capture import BadInputError, CameraSpec, CaptureError, Mode
from rig.errors import InputError
from rig.recording.record import dated_folder, record
from rig.recording.replay_queue import ReplayQueue
from rig.recording.sources import choose_cameras, one_camera
from rig.simulate.filming import SimulatedCamera
from rig.store.settings import Settings, load_settings
from tests.capture.tools import until

SETTINGS = """\ufeffcalibration = "lab/rig.toml"\r
[capture]
rate_hz = 60
focus = "auto"
[cameras.left]
source = "basler:1"
focus = 0
[cameras.right]
source = "rtsp://lab:hunter2@camera/1"
"""


@pytest.fixture
def settings(tmp_path):
    (tmp_path / "rig.toml").write_text(SETTINGS, encoding="utf-8")
    return load_settings(tmp_path)


def test_the_simulator_is_recorded_with_its_exact_times_and_nearly_its_pixels(tmp_path):
    trial = record(tmp_path / "trial", ["sim:board:5"], cams=2, paced=False)
    assert trial.shared_clock and list(trial.recordings) == ["cam1", "cam2"]
    recording, camera = trial.recordings["cam2"], SimulatedCamera("board", 1, 2)
    assert recording.time_s.tolist() == [round(camera.stamp_s(frame), 9) for frame in range(5)]
    for (_, picture), time_s in zip(recording.frames(), recording.time_s, strict=True):
        assert cv2.PSNR(picture, camera.picture_at(time_s)) > 42


def test_a_cameras_own_settings_come_before_those_for_all(settings, tmp_path):
    left, right = choose_cameras([], 2, settings)
    assert left == CameraSpec("left", "basler:1", Mode(rate_hz=60, focus=0))
    assert right.mode == Mode(rate_hz=60, focus="auto")
    assert (
        choose_cameras(["basler:1"], None, settings) == choose_cameras(["left"], 6, settings, True) == [left]
    )
    assert settings.calibration_path == tmp_path / "lab/rig.toml"
    with pytest.raises(InputError, match="right: rtsp://camera/1"):
        choose_cameras([], 3, settings)


@pytest.mark.parametrize(
    ("sources", "names"),
    [
        (["sim", "top=basler:7"], ["cam1", "cam2", "top"]),
        (["sim", "sim", "sim"], ["cam1", "cam2", "cam3"]),
        (["http://u:p@a:80/v?c=1", "http://a:80/v?c=2", "rtsp://b/"], ["a_80_v-1", "a_80_v-2", "b"]),
    ],
)
def test_sources_get_names_of_their_own(sources, names):
    assert [camera.name for camera in choose_cameras(sources, 3, Settings())] == names


def test_a_simulated_daemon_stands_where_its_name_says():
    assert one_camera("sim:board", "cam4", Settings()).source == "sim:board:4/6"


@pytest.mark.parametrize(
    ("source", "message"), [("vidoes", "no file, folder or camera"), ("ftp://a:hunter2@b", "ftp://b is not")]
)
def test_an_unknown_source_is_refused(source, message):
    with pytest.raises(BadInputError, match=message):
        choose_cameras([source], None, Settings())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version = 2\nnew = 1", "format version 2"),
        ("[capture]\nfps = 30", "unknown field `fps`"),
        ("[capture]\nsize = [9000, 10]", "8192"),
        ("[cameras.a]\nfocus = 3", r"\[cameras\.a\].*`source`"),
        ("model = rtmpose", "line 1"),
        ('[capture]\ntrials = "D:\\trials"', "'single quotes' - at `capture.trials`"),
        ('calibration = "C:\\Users"', "single quotes"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("a = {" + "b." * 5000 + "c = 1}", "nested too deeply"),
        ("version = " + "9" * 5000, "not valid TOML"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_settings_are_refused_with_the_place(tmp_path, text, message):
    (tmp_path / "rig.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_settings(tmp_path)


def test_a_trials_folder_is_named_by_its_date_and_time_alone(tmp_path):
    assert re.fullmatch(r"\d{4}-\d\d-\d\d_\d{6}", dated_folder(tmp_path).name)


def test_settings_are_read_up_to_their_limit_and_no_further(tmp_path):
    (tmp_path / "rig.toml").write_bytes(b"#" * (16 << 20))
    assert load_settings(tmp_path) == Settings()
    (tmp_path / "rig.toml").write_bytes(b"#" * (16 << 20) + b"\n")
    with pytest.raises(InputError, match="limit of 16 MiB"):
        load_settings(tmp_path)


@given(st.integers(0, len(SETTINGS)), st.integers(0, 8), st.text('"=[].~\\u0\n', max_size=6))
def test_mistyped_settings_give_cameras_or_a_message(tmp_path_factory, place, length, typed):
    folder = tmp_path_factory.mktemp("settings")
    (folder / "rig.toml").write_text(SETTINGS[:place] + typed + SETTINGS[place + length :], encoding="utf-8")
    try:
        assert choose_cameras([], 2, load_settings(folder), listening=True) is not None
    except (InputError, CaptureError) as error:
        assert ". " in str(error)


@pytest.mark.skipif(os.name != "posix", reason="Windows can't pause a process")
def test_the_background_replay_stands_still_while_a_trial_is_recorded(tmp_path):
    recording = [True]
    queue = ReplayQueue(None, lambda: recording[0])
    try:
        queue.add(tmp_path)
        until(lambda: any(child.status() == "stopped" for child in psutil.Process().children()))
        recording[0] = False
        assert queue.jobs[tmp_path].result(120).failure.code == "no_trial"
    finally:
        queue.cancel()
