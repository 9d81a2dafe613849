import psutil
import pytest

from rig import write_calibration
from rig.calibration.board_facts import BoardFacts
from rig.errors import InputError, RigError
from rig.recording import calibration_run, session
from rig.recording.session import Choices, Session
from rig.recording.steps import labels_after, labels_for
from rig.simulate.rigs import surround
from rig.store.settings import Settings, load_settings
from tests.capture.tools import until


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_calibration("calibration.toml", surround(2))
    with Session(Choices(["sim"], 1, process=False), Settings()) as opened:
        opened.capture.wait_ready()
        yield opened


def test_with_the_calibration_moved_away_a_trial_is_recorded_and_the_screens_say_why_it_has_none(
    lab, tmp_path
):
    (tmp_path / "calibration.toml").rename(tmp_path / "moved.toml")
    assert "calibration.toml has been moved" in lab.notices[0].text
    assert not (lab.start_trial().folder / "calibration.toml").exists()
    assert lab.stop_trial("an earlier trial") is None and lab.capture.recording


def test_with_its_cameras_down_no_trial_starts_and_a_calibration_says_what_it_waits_for(lab, monkeypatch):
    for module in (session, calibration_run):
        monkeypatch.setattr(module, "cameras_down", lambda capture: {"cam1": "unreachable"})
    with pytest.raises(RigError, match="No camera is sending"):
        lab.start_trial()
    run = lab.start_calibration(calibration_run.BoardJob(BoardFacts(120), lab.settings.calibration_path))
    until(lambda: "Waiting for cam1 (unreachable)" in run.guiding.advice.text, 120)


def steps_of(tmp_path, movements):
    (tmp_path / "rig.toml").write_text(f"[visit]\nmovements = {movements!r}")
    return load_settings(tmp_path).visit.steps


def test_the_next_trial_is_the_next_step_that_this_subject_has_not_tried(tmp_path):
    steps = steps_of(tmp_path, ["squat", "Squat : Left", "lunge:passive:right"])
    squat, left, lunge = ({"subject": "S01"} | step for step in steps)
    assert lunge == {"subject": "S01", "movement": "lunge", "side": "right", "effort": "passive"}
    assert labels_after(squat, steps, [left | {"subject": "S00"}]) == left
    assert labels_after(squat, steps, [left]) == lunge
    assert labels_after(lunge, steps, [left]) == squat
    assert labels_after(lunge, steps, [squat, left]) == lunge
    assert labels_after({"movement": "jump"}, steps, []) == {"movement": "jump"}


def test_a_new_name_has_its_own_place_but_a_step_picked_for_a_name_being_typed_stays(tmp_path):
    squat, lunge, walk = steps = steps_of(tmp_path, ["squat", "lunge:left", "walk"])
    recorded = [{"subject": "S01"} | squat]

    def renamed(old, new, step):
        return labels_for(new, {"subject": old} | step, steps, recorded)

    assert renamed("S01", "S02", lunge) == {"subject": "S02"} | squat
    assert renamed("S02", "S01", squat) == {"subject": "S01"} | lunge
    assert renamed("S0", "S02", walk) == {"subject": "S02"} | walk
    assert renamed("S01", "S02", {"movement": "jump"}) == {"subject": "S02", "movement": "jump"}


@pytest.mark.parametrize("movements", [["squat:lfet"], [":left"], ["squat:left:right"], ["squat", "squat"]])
def test_a_mistyped_list_of_movements_is_refused(tmp_path, movements):
    with pytest.raises(InputError, match=r"rig\.toml"):
        steps_of(tmp_path, movements)


def test_a_trial_that_no_camera_reached_is_a_failure_and_not_complete(lab, tmp_path):
    daemon = psutil.Process(lab.capture.daemon_pids["cam1"])
    daemon.suspend()
    take = lab.capture.start_trial(tmp_path / "T")
    lab.capture.give_up_waiting()
    daemon.resume()
    assert take.wait(120)
    assert take.manifest.ended == "no_frames" and "No camera gave a picture" in take.failure
