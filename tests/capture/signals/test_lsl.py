"""Through liblsl itself, in a network namespace that has only its loopback."""

import os
import shutil
import subprocess
import sys
import tomllib
from contextlib import ExitStack

import numpy as np
import pytest
import pyxdf

from tests.capture.signals import amplifier
from tests.capture.tools import until

_LISTENER = """
import pylsl
inlet = pylsl.StreamInlet(pylsl.resolve_byprop("name", "surround-rig")[0])
inlet.open_stream()
print("listening", flush=True)
(text,), stamp_s = inlet.pull_sample()
print(text, stamp_s - pylsl.local_clock())
"""


@pytest.fixture
def prefix(tmp_path):
    if sys.platform != "linux" or os.geteuid() != 0 or not shutil.which("ip"):
        pytest.skip("needs root, to make a network namespace")
    with amplifier.confined(tmp_path) as prefix:
        yield prefix


@pytest.mark.long
def test_an_outlet_is_recorded_on_time_through_a_restart_and_a_crash(prefix, spawn, tmp_path):
    def stream():
        manifest = tmp_path / "t/trial.toml"
        return (
            tomllib.loads(manifest.read_text())["signals"][0] if manifest.exists() else {"samples_stored": 0}
        )

    with ExitStack() as stack:

        def start(*arguments):
            process = subprocess.Popen(
                [*prefix, sys.executable, *arguments], stdout=subprocess.PIPE, text=True
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        sending = "-m", amplifier.__name__, "emg/1", "4", "2000"
        first = start(*sending)
        flags = "--source", "a=fake://30/2", "--lsl", "emg/1", "--out", "t", "--console", "off"
        capture = spawn("capture", *flags, prefix=prefix)
        until(lambda: stream()["samples_stored"] > 3000)
        first.kill()
        start(*sending)
        until(lambda: stream().get("gaps"))
        on_record = stream()
        capture.kill()
        capture.wait()
    manifest = tomllib.loads((tmp_path / "t/trial.toml").read_text())
    ((recorded,), _) = pyxdf.load_xdf(tmp_path / "t/signals" / on_record["file"], dejitter_timestamps=False)
    time_s, true_s = recorded["time_stamps"], recorded["time_series"][:, 0] - manifest["started_ns"] / 1e9
    assert len(time_s) >= on_record["samples_stored"]
    assert abs(time_s - true_s).max() < 0.002
    (gap,), last = on_record["gaps"], np.diff(time_s).argmax()
    assert gap["reason"] == "stream_lost"
    assert (gap["from_s"], gap["to_s"]) == pytest.approx(time_s[last : last + 2], abs=1e-3)


@pytest.mark.long
def test_another_recorder_hears_a_trials_stop(prefix, spawn, tmp_path):
    flags = "--source", "a=fake://30/2", "--lsl-marks", "--out", "t", "--console", "off"
    capture = spawn("capture", *flags, prefix=prefix)
    until((tmp_path / "t/trial.toml").exists)
    with subprocess.Popen(
        [*prefix, sys.executable, "-c", _LISTENER], stdout=subprocess.PIPE, text=True
    ) as other:
        try:
            other.stdout.readline()
            capture.terminate()
            heard = other.communicate(timeout=60)[0]
        finally:
            other.kill()
    assert capture.wait(60) == 0
    start, stop = tomllib.loads((tmp_path / "t/trial.toml").read_text())["marks"]
    assert start["time_s"] == 0 and stop["text"].startswith("stop of ")
    assert heard.rpartition(" ")[0] == stop["text"] and -30 < float(heard.split()[-1]) <= 0
