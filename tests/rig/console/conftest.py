import shutil
import subprocess
import sys

import psutil
import pytest

import rig
from capture.manifest import Manifest, write_manifest
from tests.rig.console.firefox import started_firefox
from tests.rig.scenes import write_trial


@pytest.fixture
def console(tmp_path):
    """Start `rig` in `tmp_path` with these arguments; gives its process and the console's address."""
    started = []

    def start(*arguments):
        with (tmp_path / "log").open("w") as log:
            command = [sys.executable, "-m", "rig", *map(str, arguments)]
            process = psutil.Popen(
                command, cwd=tmp_path, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log, text=True
            )
        started.append(process)
        line = process.stdout.readline()
        assert line.startswith("Console: http://127.0.0.1:"), (tmp_path / "log").read_text()
        return process, line.split()[1]

    yield start
    for process in started:
        if process.poll() is None:
            process.kill()
        process.communicate()
    assert "Traceback" not in (tmp_path / "log").read_text()


@pytest.fixture(scope="package")
def _firefox():
    if not (shutil.which("firefox") and shutil.which("geckodriver")):
        pytest.skip("firefox and geckodriver are not on PATH")
    with started_firefox() as started:
        yield started


@pytest.fixture
def firefox(_firefox):
    yield _firefox
    _firefox.start_afresh()


@pytest.fixture(scope="session")
def _two_visits(tmp_path_factory):
    trials = tmp_path_factory.mktemp("trials")
    for day, subject in [("2025-03-01", "S01"), ("2025-06-01", "S01"), ("2025-06-02", "<b>S02</b>")]:
        trial = write_trial(trials / f"{day}_squat")
        labels = {"subject": subject, "movement": "squat"}
        write_manifest(trial, Manifest(started=f"{day}T09:30:00+01:00", ended="complete", labels=labels))
        rig.replay(trial, out=trial / "results", fps=30, skeleton="halpe-26")
    return trials


@pytest.fixture
def clinic(_two_visits, tmp_path, monkeypatch):
    """The working folder of a lab with a list of movements, two visits of S01's, and one of another's."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rig.toml").write_text('[visit]\nmovements = ["squat", "knee-flexion:left:passive"]\n')
    shutil.copytree(_two_visits, tmp_path / "trials")
    return tmp_path
