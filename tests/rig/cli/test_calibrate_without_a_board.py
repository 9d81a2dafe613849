import json
import shlex
import tarfile
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from rig.formats.calibration import read_calibration, read_metadata, write_calibration
from triangulate.parameters import stepped
from triangulate.rigid import rotation_deg

READING = "--skeleton", "body-25b", "--fps", 60


@pytest.fixture
def balancing(data, tmp_path):
    with tarfile.open(data / "motion/balancing/openpose.tar.gz") as archive:
        archive.extractall(tmp_path / "a trial", filter="data")
    return tmp_path / "a trial", data / "motion/balancing/Calib.qca.txt"


def between_pairs_deg(found, truth):
    turns = [camera.rotation.T @ truth[camera.name].rotation for camera in found]
    return np.mean([rotation_deg(a @ b.T) for a, b in combinations(turns, 2)])


@pytest.mark.long
def test_a_real_person_on_one_spot_gives_a_rig_that_admits_its_error(run_rig, balancing, tmp_path):
    trial, qualisys = balancing
    command = "calibrate", trial, "--no-board", "--intrinsics", qualisys, *READING
    assert "--height-m" in run_rig(*command, cwd=tmp_path, status=2).stderr
    assert "usable only where the people were" in run_rig(*command, "--height-m", 1.72, cwd=tmp_path).stdout
    path, truth = tmp_path / "calibration.toml", read_calibration(qualisys)
    found, before = read_calibration(path), path.read_bytes()
    assert between_pairs_deg(found, truth) < min(1.3, read_metadata(path)["checks"]["expected_deg"])
    assert found.positions_m[:, 2] == pytest.approx(truth.positions_m[:, 2], abs=0.25)
    assert "--rescale" in run_rig(*command, "--height-m", 1.27, cwd=tmp_path, status=1).stderr
    assert path.read_bytes() == before


@pytest.mark.long
def test_a_limited_calibration_from_people_replaces_a_good_one_only_when_told_to(
    run_rig, balancing, tmp_path
):
    trial, qualisys = balancing
    path = tmp_path / "calibration.toml"
    write_calibration(path, read_calibration(qualisys), metadata={"verdict": "good", "evidence": "board"})
    before = path.read_bytes()
    command = "calibrate", trial, "--no-board", "--intrinsics", qualisys, "--height-m", 1.72, "--rescale"
    assert "--downgrade" in run_rig(*command, *READING, cwd=tmp_path, status=1).stderr
    assert path.read_bytes() == before
    run_rig(*command, *READING, "--downgrade", cwd=tmp_path)
    assert read_metadata(path)["verdict"] == "limited"


@pytest.mark.long
def test_the_command_that_a_check_prints_mends_the_moved_camera_in_a_new_file(run_rig, balancing, tmp_path):
    trial, qualisys = balancing
    truth, stale = read_calibration(qualisys), tmp_path / "calibration.toml"
    knock = np.array([0.06, 0.06, 0.02, 0.03, 0.04, 0] + [0] * 9)
    write_calibration(
        stale, replace(truth, cameras=tuple(stepped(c, knock * (c.name == "cam02")) for c in truth))
    )
    before, check = stale.read_bytes(), ("check", trial, *READING, "--json", "--calibration")
    command = json.loads(run_rig(*check, stale, cwd=tmp_path, status=1).stdout)["refit_command"]
    run_rig(*shlex.split(command)[1:], cwd=tmp_path)
    found = read_calibration(tmp_path / "refit-cam02.toml")
    assert stale.read_bytes() == before
    assert rotation_deg(found["cam02"].rotation @ truth["cam02"].rotation.T) < 1
    assert np.delete(found.positions_m, 1, 0) == pytest.approx(np.delete(truth.positions_m, 1, 0), abs=1e-9)
    assert found.up == pytest.approx(truth.up)
    run_rig(*check, tmp_path / "refit-cam02.toml", cwd=tmp_path)
