"""A problem reaches the console with a next step that can be taken there."""

import json
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import toml
from scipy.spatial.transform import Rotation

import rig
from rig.calibration.board_facts import BoardFacts
from rig.console.archive import Archive
from rig.console.state import _active_calibration, _run
from rig.errors import RigError
from rig.pipeline.options import ReplayOptions
from rig.pipeline.study.jobs import Job, run_job
from rig.problems import Problem
from rig.recording.live_calibration import LiveCalibration
from rig.recording.replay_queue import ReplayQueue
from rig.simulate.rigs import surround
from rig.store.calibrations import stored_findings
from rig.store.failures import FILE_NAME
from rig.store.settings import Settings
from rig.store.trials import only_trial
from tests.rig.scenes import write_trial

CAMERAS = surround(4)


def archive_of(folder):
    archive = Archive(folder, ReplayQueue(None), Settings())
    archive.index.scan()
    return archive


def faults_shown(archive):
    return archive.row(archive.find("t"))["faults"]


def fault_after_a_study(trial):
    """What the console says of a trial that failed in a study's job."""
    files = only_trial(trial)
    outcome = run_job(Job("t", files, ReplayOptions(fps=30, skeleton="halpe-26"), files.results))
    assert outcome.status == "failed" and "--" in outcome.message
    (fault,) = faults_shown(archive_of(trial.parent))
    assert "--" not in fault
    return fault


def test_a_board_that_is_too_small_keeps_its_remedy():
    pattern = cv2.aruco.CharucoBoard((7, 5), 1, 0.7, cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50))
    picture = np.full((240, 320), 255, np.uint8)
    picture[30:100, 40:138] = cv2.resize(
        pattern.generateImage((700, 500)), (98, 70), interpolation=cv2.INTER_AREA
    )
    picture = cv2.GaussianBlur(picture, (0, 0), 1)
    capture = SimpleNamespace(count=1, views=lambda _: {"cam1": SimpleNamespace(picture=picture, time_ns=0)})
    live = LiveCalibration(capture, BoardFacts(square_mm=120))
    *_, guiding = (live.look() for _ in range(4))
    shown = _run(SimpleNamespace(running=True, question=None, solving=None, guiding=guiding))["advice"]
    assert "too small to read" in shown and "Bring it closer" in shown and "--" not in shown
    assert "--distance" in str(guiding.advice)


def test_a_moved_camera_keeps_its_remedy(tmp_path):
    def turned(camera):
        turn = Rotation.from_euler("x", 5, degrees=True).as_matrix()
        return replace(camera, rotation=turn @ camera.rotation, translation_m=turn @ camera.translation_m)

    trial = write_trial(tmp_path / "t", rig=CAMERAS)
    stale = replace(CAMERAS, cameras=(*map(turned, CAMERAS.cameras[:2]), *CAMERAS.cameras[2:]))
    (trial / "calibration.toml").unlink()
    rig.write_calibration(trial / "calibration.toml", stale)
    assert "calibrate again" in fault_after_a_study(trial).lower()


def test_a_wrong_unit_keeps_its_remedy(tmp_path):
    trial = write_trial(tmp_path / "t", rig=CAMERAS)
    tenfold = tuple(replace(camera, translation_m=10 * camera.translation_m) for camera in CAMERAS)
    (trial / "calibration.toml").unlink()
    rig.write_calibration(trial / "calibration.toml", replace(CAMERAS, cameras=tenfold))
    fault = fault_after_a_study(trial).lower()
    assert "square size" in fault and "calibrate again" in fault


@pytest.mark.long
def test_a_problem_comes_whole_from_the_replays_process_and_outlives_the_console(tmp_path):
    trial = write_trial(tmp_path / "t")
    archive = archive_of(tmp_path)
    archive.queue.add(trial)
    failure = archive.queue.jobs[trial].result(120).failure
    assert failure.code == "keypoints_without_rate" and "Give --fps" in str(failure)
    assert faults_shown(archive) == faults_shown(archive_of(tmp_path)) == [failure.text]
    assert "in a terminal with their rate" in failure.text


def test_a_failure_that_was_stored_as_a_sentence_is_shown_as_that(tmp_path):
    trial = write_trial(tmp_path / "t")
    (trial / FILE_NAME).write_text(json.dumps({"message": "It was dark.", "version": 1}))
    assert faults_shown(archive_of(tmp_path)) == ["It was dark."]


def test_a_calibrations_problems_are_worded_for_the_page_or_else_keep_their_sentences(tmp_path):
    problem = RigError("camera_unknown", camera='a "b", [é]\\x', known=["cam1", None]).problem
    metadata = {"verdict": "limited", "problems": ["As it was."]}
    rig.write_calibration(tmp_path / "old.toml", CAMERAS, metadata=metadata)
    rig.write_calibration(
        tmp_path / "new.toml", CAMERAS, metadata=metadata | {"findings": stored_findings([problem])}
    )
    assert _active_calibration(tmp_path / "old.toml")["problems"] == ["As it was."]
    assert _active_calibration(tmp_path / "new.toml")["problems"] == [problem.text]
    # Anipose reads the file with this library.
    (stored,) = json.loads(toml.load(tmp_path / "new.toml")["metadata"]["findings"])
    assert Problem.restored(stored).code == "camera_unknown"
