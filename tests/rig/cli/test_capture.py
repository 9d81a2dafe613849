import os
import re
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

from capture import open_trial
from capture.manifest import Gap
from rig.cli.capture_keys import keys
from rig.cli.capture_loop import _steer
from rig.cli.capture_screen import _gap_lines
from rig.errors import InputError
from rig.formats.calibration.writing import write_calibration
from rig.recording.session import Choices, Session
from rig.simulate.rigs import surround
from rig.store.settings import Settings
from tests.capture.tools import packets_of, until


def test_every_frame_of_a_real_recording_is_stored_untouched_at_its_time(run_rig, data, tmp_path):
    videos = data / "boards/webcams-a/videos"
    done = run_rig("capture", "--cams", 4, "--source", videos, "--out", "T", cwd=tmp_path)
    assert "228 frames from 4 cameras, 0 lost" in done.stdout
    trial, theirs = open_trial(tmp_path / "T"), pd.read_csv(videos / "timestamps.csv")
    assert trial.shared_clock
    for number, stamps in theirs.groupby("cam_id"):
        recording = trial.recordings[f"cam_{number}"]
        assert packets_of(recording.path) == packets_of(videos / f"cam_{number}.mp4")
        assert recording.time_s == pytest.approx(stamps.frame_time - theirs.frame_time.min(), abs=1e-8)


@pytest.mark.parametrize("cams", [3, 5])
def test_with_the_wrong_number_of_cameras_they_are_listed_and_nothing_is_recorded(run_rig, tmp_path, cams):
    for name in "abcd":
        (tmp_path / f"{name}.mp4").touch()
    said = run_rig("capture", "--cams", cams, "--source", ".", cwd=tmp_path, status=2).stderr
    assert f"Asked for {cams} cameras and found 4" in said and "d: d.mp4" in said
    assert not (tmp_path / "trials").exists()


def test_init_names_the_cameras_and_doctor_tries_them(run_rig, tmp_path, monkeypatch):
    pytest.importorskip("pypylon")
    monkeypatch.setenv("PYLON_CAMEMU", "1")
    assert "basler:0815-0000" in run_rig("cameras").stdout
    assert re.search(r"cam\d+: basler:0815-0000", run_rig("init", cwd=tmp_path).stdout)
    assert "exists already" in run_rig("init", cwd=tmp_path, status=2).stderr
    settings = tmp_path / "rig.toml"
    uncommented = re.sub(r"(?m)^# (?!listen|cams)(\w+ =)", r"\1", settings.read_text())
    settings.write_text(uncommented.replace("rtmpose", "nothing").replace("[1920, 1080]", "[64, 48]"))
    said = run_rig(
        "doctor", "--source", "basler:0815-0000", "--model", "coloured-joints", cwd=tmp_path
    ).stdout
    assert "MB/s" in said and "no calibration.toml" in said and "coloured-joints loads" in said
    assert "No Basler camera" in run_rig("doctor", "--source", "basler:1", cwd=tmp_path, status=1).stdout


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
@pytest.mark.long
def test_space_records_trial_after_trial_while_angles_are_shown(tmp_path):
    import pty
    import threading

    write_calibration(tmp_path / "calibration.toml", surround(3))
    keyboard, terminal = pty.openpty()
    shown = bytearray()

    def watch():
        try:
            while text := os.read(keyboard, 4096):
                shown.extend(text)
        except OSError:
            pass

    arguments = ["capture", "--cams", "3", "--source", "sim", "--live", "--subject", "../x"]
    with subprocess.Popen(
        [sys.executable, "-m", "rig", *arguments],
        cwd=tmp_path,
        env={**os.environ, "TERM": "xterm", "COLUMNS": "120", "NO_COLOR": "1", "PYTHONUTF8": "1"},
        **dict.fromkeys(("stdin", "stdout", "stderr"), terminal),
    ) as command:
        try:
            os.close(terminal)
            threading.Thread(target=watch, daemon=True).start()
            until(lambda: re.search(r"knee flexion[^\n]*\d°", shown.decode(errors="replace")), 180)
            os.write(keyboard, b" ")
            until(lambda: b"from 3 cameras, 0 lost" in shown)
            time.sleep(1)
            os.write(keyboard, b" ")
            until(lambda: len(list(tmp_path.glob("trials/*/videos/*.mkv"))) == 6)
            # Processing yields to everything else on the machine, so it is left to the next test.
            for _ in range(600):
                os.write(keyboard, b"q")
                if b"Not processed" in shown or command.poll() is not None:
                    break
                time.sleep(1)
            assert command.wait(60) == 0, shown.decode(errors="replace")[-2000:]
        finally:
            command.kill()
            os.close(keyboard)
    trials = [open_trial(folder) for folder in sorted((tmp_path / "trials").iterdir())]
    assert [trial.labels for trial in trials] == [{"subject": "../x"}] * 2
    assert all(trial.manifest.ended == "complete" for trial in trials)


def test_doctor_fetches_no_weights_unasked(run_rig, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    done = run_rig("doctor", "--source", "missing", cwd=tmp_path, status=1)
    assert "`rig doctor --model rtmpose` fetches them" in done.stdout and "Fetching" not in done.stderr


def test_doctor_names_the_cameras_that_the_calibration_lacks(run_rig, tmp_path):
    write_calibration(tmp_path / "calibration.toml", surround(2))
    done = run_rig("doctor", "--source", "sim", "--cams", 3, "--model", "coloured-joints", cwd=tmp_path)
    assert re.search(r"warning +calibration .* lacks cam3", done.stdout)


def test_with_a_active_calibration_the_trial_gets_a_copy_and_results(run_rig, tmp_path):
    write_calibration(tmp_path / "calibration.toml", surround(3))
    done = run_rig("capture", "--cams", 3, "--source", "sim", "--seconds", 0.5, "--out", "T", cwd=tmp_path)
    assert "Processing trials: 0/1" in done.stderr and "Processed" in done.stderr
    assert (tmp_path / "T/calibration.toml").read_bytes() == (tmp_path / "calibration.toml").read_bytes()
    assert pd.read_csv(tmp_path / "T/results/angles.csv").time_s.to_numpy() == pytest.approx(
        np.arange(15) / 30, abs=1e-3
    )


def test_a_warning_about_the_cameras_is_kept_with_the_trial(run_rig, tmp_path):
    write_calibration(tmp_path / "calibration.toml", surround(2))
    sources = ["--source=front=sim", "--source=back=sim"]
    done = run_rig("capture", *sources, "--seconds", 0.2, "--out", "T", "--no-process", cwd=tmp_path)
    (warning,) = open_trial(tmp_path / "T").manifest.warnings
    assert all("can't use calibration.toml" in text for text in (warning, done.stderr))
    assert "--map" in done.stderr and "--map" not in warning


def test_a_key_pressed_while_the_cameras_open_does_not_stop_the_first_trial(tmp_path):
    typed = iter("\n")
    with Session(Choices(["sim"], 1, out=tmp_path / "T", seconds=0.5), Settings()) as session:
        session.capture.wait_ready()
        session.start_trial()
        _steer(session, lambda timeout_s: next(typed, "") or time.sleep(timeout_s) or "", lambda: False)
    assert len(open_trial(tmp_path / "T").recordings["cam1"]) == 15


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_function_key_that_ends_in_q_does_not_quit(monkeypatch):
    keyboard, terminal = os.openpty()
    with os.fdopen(keyboard, "wb", buffering=0) as typing, os.fdopen(terminal) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        with keys() as read_key:
            typing.write(b"\x1bOQ")
            assert read_key(60) == "\x1bOQ"
            typing.write(b"Q")
            assert read_key(60) == "Q"


def test_half_of_easymocaps_calibration_is_refused_before_any_trial_gets_it(tmp_path):
    (tmp_path / "intri.yml").touch()
    with pytest.raises(InputError, match="rig convert"):
        Session(Choices(["sim"], calibration=tmp_path / "intri.yml"), Settings())


def test_many_small_gaps_do_not_hide_a_large_one_from_the_summary():
    gaps = [Gap(at_s, at_s + 0.1, 2, "encoder_behind") for at_s in range(7)] + [Gap(9, 12, 90, "page_hidden")]
    assert _gap_lines("phone1", gaps)[4:] == [
        "  phone1 lost 90 from 9.0 to 12.0 s: page_hidden",
        "  phone1 lost 6 more, which trial.toml lists",
    ]
