"""No command replaces a calibration with a worse one unasked."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from capture.manifest import CameraRecord, Gap, Manifest, write_manifest
from rig.calibration.board_facts import BoardFacts
from rig.calibration.checks import checks_of
from rig.calibration.from_board import Calibration
from rig.calibration.solve import solve
from rig.calibration.verdict import judge
from rig.cli import calibrate_runs
from rig.formats.calibration import read_calibration, read_metadata, write_calibration
from rig.pipeline import floor, recalibrate
from rig.pipeline.calibrate import Method
from rig.pipeline.options import ReplayOptions
from rig.report.calibration import calibration_page, calibration_text
from rig.simulate.rigs import surround
from rig.store.calibrations import save, save_refit
from rig.store.optics import calibrated_optics
from rig.store.outages import naming_outages
from rig.store.replacing import NO_CONSENT, Consent, UnconfirmedError
from tests.rig.calibration.conftest import film  # noqa: F401

UP = np.array([0.0, 0.0, 1.0])
GOOD = {"verdict": "good", "evidence": "board"}
RIG = replace(surround(7), up=UP)


@pytest.fixture(scope="module")
def six(film):  # noqa: F811
    """A good calibration of six cameras, with no floor."""
    solution = solve(film(surround(6)))
    checks = checks_of(solution)
    verdict = judge(checks, solution.rig, 0.12)
    assert verdict.outcome == "good"
    return Calibration(solution, checks, verdict, {}, "rig")


@pytest.fixture
def standing(tmp_path):
    write_calibration(path := tmp_path / "calibration.toml", RIG, metadata=GOOD)
    return path


def test_with_nobody_to_ask_only_another_file_or_a_downgrade_is_written(six, standing):
    before = standing.read_bytes()
    with pytest.raises(UnconfirmedError, match=r"6 of 7 cameras: it lacks cam7.*no floor.*--downgrade"):
        save(six, standing, Consent(rescale=True))
    assert [path.read_bytes() for path in standing.parent.iterdir()] == [before]
    save(six, standing.with_name("other.toml"))
    save(six, standing, Consent(downgrade=True))
    assert len(read_calibration(standing)) == 6
    assert [path.read_bytes() for path in standing.parent.glob("calibration-*.toml")] == [before]


def test_a_refit_asks_like_the_rest_and_keeps_the_weaker_evidence(six, standing, monkeypatch):
    limited = replace(six, verdict=replace(six.verdict, outcome="limited"))
    monkeypatch.setattr(recalibrate, "refit", lambda *_: (limited, "cam2", standing))

    def refit(out):
        calibrate_runs.refit(standing.parent, "cam2", ReplayOptions(), None, None, False, out, NO_CONSENT)

    with pytest.raises(UnconfirmedError, match="usable only where"):
        refit(standing)
    write_calibration(standing, RIG, metadata=GOOD | {"evidence": "people"})
    refit(None)
    assert read_metadata(standing.with_name("refit-cam2.toml"))["evidence"] == "people"


def test_a_floors_recording_gives_only_the_floor_if_its_own_calibration_would_lose_a_camera(
    six, standing, monkeypatch
):
    monkeypatch.setattr(floor, "calibrate", lambda *_: six)
    monkeypatch.setattr(floor, "footage_for", lambda *_: ())
    chair = np.eye(4)
    monkeypatch.setattr(floor, "floor_in", lambda: chair)
    command = standing.parent, BoardFacts(120), Method(), True, None, None, standing, NO_CONSENT
    calibrate_runs.with_board(*command)
    assert len(read_calibration(standing)) == 7
    chair[2, 3] = 0.45
    with pytest.raises(UnconfirmedError, match=r"floor is 0\.45 m higher"):
        calibrate_runs.with_board(*command)


def test_convert_compares_what_the_new_format_holds(standing, run_rig, tmp_path):
    (tmp_path / "copy.toml").write_bytes(before := standing.read_bytes())
    command = "convert", "copy.toml", "calibration.toml", "--to", "caliscope"
    said = run_rig(*command, cwd=tmp_path, status=1).stderr
    assert "no floor" in said and "not been checked" in said and standing.read_bytes() == before
    run_rig(*command, "--downgrade", cwd=tmp_path)
    assert read_calibration(standing).up is None


@pytest.mark.long
@pytest.mark.parametrize(("answer", "cameras"), [("n", 7), ("y", 3)])
def test_a_terminal_is_shown_both_and_asked(standing, tmp_path, answer, cameras):
    write_calibration(tmp_path / "three.toml", RIG.select(RIG.names[:3]), metadata=GOOD)
    keyboard, terminal = os.openpty()
    os.write(keyboard, f"{answer}\n".encode())
    command = [sys.executable, "-m", "rig", "convert", "three.toml", "calibration.toml"]
    said = subprocess.run(command, cwd=tmp_path, stdin=terminal, capture_output=True, text=True).stderr
    os.close(keyboard)
    os.close(terminal)
    assert "cam6, cam7  cam1, cam2, cam3\n" in said and "Replace the existing one?" in said
    assert len(read_calibration(standing)) == cameras


def test_a_camera_that_was_down_is_named_in_the_verdict(six, tmp_path):
    cameras = [
        CameraRecord("cam1", frames_stored=99, gaps=[Gap(2, 2.1, 2, "camera_dropped")]),
        CameraRecord("cam2", frames_stored=99, gaps=[Gap(2, 9, 210, "camera_lost")]),
        CameraRecord("cam7"),
    ]
    write_manifest(tmp_path, Manifest(ended="complete", cameras=cameras))
    named = naming_outages(six, tmp_path)
    for text in (calibration_text(named), calibration_page(named)):
        assert "cam2 was down for 7 s" in text and "cam7 was down and gave no picture" in text
        assert "cam1 was down" not in text


def test_a_calibration_keeps_how_each_phone_was_set(six, tmp_path):
    optics = {"lens": "Caméra\xa0arrière", "zoom": "1.00", "orientation": "90"}
    cameras = [CameraRecord("cam1"), CameraRecord("cam2", granted=optics | {"focus": "auto"})]
    write_manifest(tmp_path, Manifest(cameras=cameras))
    page = save(six, tmp_path / "new.toml", trial=tmp_path)
    assert calibrated_optics(tmp_path / "new.toml") == {"cam2": optics}
    assert "Cameras that see a whole person" in page.read_text("utf-8")
    save_refit(six, "cam2", tmp_path / "new.toml", None, tmp_path / "refit.toml")
    assert calibrated_optics(tmp_path / "refit.toml") == {"cam2": optics}
