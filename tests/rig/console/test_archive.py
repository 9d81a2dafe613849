"""What the lists say of a trial, and what goes on a sheet."""

import json
import re
import shutil

import pytest
from msgspec.structs import replace
from typer.testing import CliRunner

from capture.manifest import CameraRecord, Gap, Manifest, read_manifest, write_manifest
from rig.cli.replay import app
from rig.console.archive import Archive
from rig.console.visits import checklist, make_sheet, trials_of
from rig.errors import RigError
from rig.recording.replay_child import replay
from rig.recording.replay_queue import ReplayQueue, Request
from rig.store.amendments import amend
from rig.store.results import read_summary
from rig.store.settings import load_settings

JUNE = "2025-06-01_squat"


def archive_of(clinic):
    archive = Archive(clinic / "trials", ReplayQueue(None), load_settings())
    archive.index.scan()
    return archive


def row_of(clinic, name):
    archive = archive_of(clinic)
    return archive.row(archive.find(name))


def test_a_trial_with_every_camera_unreachable_is_not_listed_as_saved(clinic):
    cameras = [CameraRecord(name, frames_lost=60) for name in ("a", "b")]
    (clinic / "trials/t").mkdir()
    write_manifest(clinic / "trials/t", Manifest(ended="complete", cameras=cameras))
    assert row_of(clinic, "t")["status"] == "empty"


def test_lost_frames_name_their_camera_and_time(clinic):
    lossy = CameraRecord("side", frames_stored=9, frames_lost=21, gaps=[Gap(1.2, 1.9, 21, "camera_lost")])
    trial = clinic / "trials" / JUNE
    write_manifest(
        trial, replace(read_manifest(trial), cameras=[CameraRecord("front", frames_stored=30), lossy])
    )
    assert row_of(clinic, JUNE)["faults"] == ["side lost 21 frames from 1.2 to 1.9 s (it was unplugged)."]


def test_a_report_under_the_old_name_is_neither_offered_nor_put_on_a_sheet(clinic):
    trial = clinic / "trials" / JUNE
    angles = (trial / "results/angles.csv").read_bytes()
    amend(trial, {"subject": "S03"})
    assert row_of(clinic, JUNE)["report"] is None
    with pytest.raises(RigError, match="no results that hold"):
        make_sheet(archive_of(clinic), "S03", "2025-06-01", "")
    # Its rate and skeleton were given as options, and must be found again.
    replay(trial, Request(None, asked=False, ask_who=False))
    assert row_of(clinic, JUNE)["report"] == f"files/{JUNE}/results/report.html"
    assert (trial / "results/angles.csv").read_bytes() == angles


def test_a_trials_new_calibration_is_used_only_when_processing_is_asked_for(clinic):
    from rig import write_calibration
    from rig.simulate.rigs import surround

    trial = clinic / "trials" / JUNE
    write_calibration(trial / "calibration.toml", surround(4, radius_m=3.02))
    angles = (trial / "results/angles.csv").read_bytes()
    amend(trial, {"subject": "S03"})
    replay(trial, Request(None, asked=False, ask_who=False))
    assert (read_summary(trial)["labels"]["subject"], row_of(clinic, JUNE)["status"]) == ("S03", "outdated")
    amend(trial, start_s=0.2)
    with pytest.raises(RigError, match="another calibration"):
        replay(trial, Request(None, asked=False, ask_who=False))
    assert (trial / "results/angles.csv").read_bytes() == angles
    replay(trial, Request(None, asked=True, ask_who=False))
    assert row_of(clinic, JUNE)["status"] == "processed"


def test_a_trial_that_failed_in_the_terminal_says_why_until_it_has_results(clinic):
    shutil.rmtree(clinic / "trials" / JUNE / "results")
    assert CliRunner().invoke(app, [f"trials/{JUNE}"]).exception
    row = row_of(clinic, JUNE)
    assert row["status"] == "failed" and "don't say their rate" in row["faults"][0]
    assert not CliRunner().invoke(app, [f"trials/{JUNE}", "--fps", "30"]).exception
    assert (row_of(clinic, JUNE)["status"], row_of(clinic, JUNE)["faults"]) == ("processed", [])
    assert CliRunner().invoke(app, [f"trials/{JUNE}", "--camera", "door"]).exception
    assert (row_of(clinic, JUNE)["status"], row_of(clinic, JUNE)["faults"]) == ("processed", [])


def test_a_mended_trials_pages_dont_name_the_other_person_whom_its_folder_does(clinic):
    trial = (clinic / "trials" / JUNE).rename(clinic / "trials/2025-06-01_093000_S01_squat")
    shutil.copytree(trial, void := trial.with_name("2025-06-01_093100_S01_squat"))
    for folder in trial, void:
        amend(folder, {"subject": "Pérez"}, void=folder == void)
        replay(folder, Request(None, asked=False, ask_who=False))
    sheet = make_sheet(archive_of(clinic), "Pérez", "2025-06-01", "").read_text(encoding="utf-8")
    printed = re.sub(r"<[^>]*>", " ", sheet)
    assert "S01" not in printed
    assert "2025-06-01_093100 is not on this sheet" in printed
    assert "Trial 2025-06-01_093000</span>" in (trial / "results/report.html").read_text(encoding="utf-8")
    assert row_of(clinic, trial.name)["folder"] == "2025-06-01_093000"
    assert archive_of(clinic).search("perez", by_subject=False, most=9)["found"] == 2


def test_the_sheet_names_a_void_attempt_and_an_empty_one_as_left_out(clinic):
    shutil.copytree(clinic / "trials" / JUNE, clinic / "trials/again")
    amend(clinic / "trials/again", void=True)
    empty = replace(read_manifest(clinic / "trials" / JUNE), cameras=[CameraRecord("a", frames_lost=60)])
    (clinic / "trials/empty").mkdir()
    write_manifest(clinic / "trials/empty", empty)
    sheet = json.loads(
        make_sheet(archive_of(clinic), "S01", "2025-06-01", "").with_suffix(".json").read_text()
    )
    assert (len(sheet["trials"]), len(sheet["left_out"])) == (1, 2)


def test_a_movement_whose_peak_was_not_seen_needs_another_attempt(clinic):
    def steps():
        archive = archive_of(clinic)
        return [
            (step["state"], step["why"])
            for step in checklist(archive, trials_of(archive, "s01", "2025-06-01"))
        ]

    assert steps() == [("done", ""), ("todo", "")]
    summary = read_summary(clinic / "trials" / JUNE)
    summary["angles"]["knee_flexion_r"]["greatest_seen"] = False
    (clinic / "trials" / JUNE / "results/summary.json").write_text(json.dumps(summary))
    assert steps()[0] == ("again", "Right knee flexion: its peak was not seen.")
