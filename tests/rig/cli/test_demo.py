import re
import subprocess
import sys

import pytest


@pytest.fixture(scope="module")
def demo(run_rig, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    return folder / "rig-demo", run_rig("--verbose", "demo", cwd=folder)


def test_the_demo_comes_near_the_simulators_truth(demo):
    folder, done = demo
    figures = {name: float(value) for name, value in re.findall(r"  (\w+) +([\d.]+)", done.stdout)}
    assert figures["calibration"] < 0.5
    assert figures["joints"] < 2
    assert figures["angles"] < 0.5
    assert figures["strides"] < 10
    pages = re.findall(r"^(?:Calibration|Report|Gait): (.+)$", done.stdout, re.MULTILINE)
    assert [(folder.parent / page).is_file() for page in pages] == [True] * 3


def test_reprojection_error_is_logged_as_the_objective_and_is_in_no_result(demo):
    folder, done = demo
    logged = [line for line in done.stderr.splitlines() if "reproj" in line.lower()]
    assert logged
    assert all("objective" in line.lower() for line in logged)
    written = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".mkv"]
    assert {"calibration.toml", "calibration.html", "summary.json", "report.html"} <= {
        p.name for p in written
    }
    for content in (done.stdout.encode(), *(path.read_bytes() for path in written)):
        assert b"reproj" not in content.lower()


def test_the_demo_overwrites_no_recording(demo, run_rig):
    assert "left alone" in run_rig("demo", "--out", demo[0], status=2).stderr


def test_the_command_starts_without_any_heavy_library():
    code = "import sys, rig.cli; print(*{'numpy', 'cv2', 'av', 'pandas', 'zmq'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
