"""What happens to a trial after its first replay: nothing is stale, and no correction is lost."""

import os
import shutil
from pathlib import Path

import msgspec
import numpy as np
import pytest

import rig
from rig.console.commands import Command, obey
from rig.console.events import describe_events, replace_events
from rig.formats.calibration import write_calibration
from rig.model.events import Event
from rig.pipeline import gait as gait_recipe
from rig.pipeline import update, writing
from rig.pipeline.visit import visit
from rig.problems import Problem
from rig.recording.replay_queue import ReplayQueue, Reply
from rig.simulate.rigs import surround
from rig.simulate.walk import STRIDE_S, walk
from rig.store.amendments import amend, read_amendments
from rig.store.results import read_summary
from tests.rig.amending import (
    RATE_HZ,
    TIME_S,
    console_on,
    contents,
    edited_s,
    events_in,
    move_by_hand,
    move_in_console,
    process,
    replay,
    status_of,
    write_walk,
)
from tests.rig.scenes import wandering, write_trial

EITHER_WAY = pytest.mark.parametrize("move", [move_by_hand, move_in_console])


@pytest.fixture(scope="module")
def replayed(tmp_path_factory):
    trial = write_walk(tmp_path_factory.mktemp("walk") / "t")
    replay(trial)
    return trial


@pytest.fixture
def trial(replayed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(replayed, tmp_path / "trials/t")


def cadence(results):
    return read_summary(results)["gait"]["parameters"]["cadence_per_min"]["both"]["mean"]


def numbers(trial):
    return {name: content for name, content in contents(trial / "results").items() if name.endswith(".csv")}


@pytest.mark.parametrize("change", [{"labels": {"subject": "P2"}}, {"void": True}])
def test_a_new_subject_or_a_void_needs_neither_the_recording_nor_the_consoles_model(trial, change):
    before = numbers(trial)
    (trial / "cam1.mp4").write_text("The console's model would be run on this.")
    (trial / "calibration.toml").unlink()
    amend(trial, **change)
    assert status_of(trial) == "outdated"
    process(trial, model="blazepose")
    assert (numbers(trial), status_of(trial)) == (before, "processed")
    page = (trial / "results/report.html").read_text(encoding="utf-8")
    assert ("<h1>P2 · " in page, "marked as void" in page) == ("labels" in change, "void" in change)


@pytest.mark.long
def test_results_of_another_model_than_the_consoles_are_relabelled_and_trimmed_with_it(data, tmp_path):
    trial, model = tmp_path / "t", shutil.copytree(data / "models/blazepose", tmp_path / "networks")
    trial.mkdir()
    shutil.copy(next((data / "motion/balancing").rglob("cam01.mp4")), trial)
    before = rig.replay(trial, out=trial / "results", model=model).angles
    amend(trial, {"subject": "P2"})
    process(trial)
    assert rig.read_results(trial).angles.equals(before)
    amend(trial, start_s=0.5)
    process(trial)
    assert read_summary(trial)["settings"].items() >= {"model": "networks", "start_s": 0.5}.items()
    with (model / "landmarks.onnx").open("ab") as file:
        file.write(b"\0")
    amend(trial, start_s=0.2)
    with pytest.raises(rig.RigError, match="another pose model"):
        process(trial)


def test_a_trim_uses_the_calibration_and_the_zero_that_the_results_were_made_with(tmp_path):
    trial = write_trial(tmp_path / "t", calibration=False)
    stance = write_trial(
        tmp_path / "2026-11-03_093000_Okafor_stand", wandering(0 * TIME_S[:20]), calibration=False
    )
    write_calibration(tmp_path / "calibration.toml", surround(4))
    first = rig.replay(trial, out=trial / "results", fps=30, neutral=stance, cutoff_hz=4, up="none").summary
    # The cameras have been moved since, so the lab has a new one.
    write_calibration(tmp_path / "calibration.toml", surround(4, radius_m=3.6))
    assert status_of(trial) == "processed"
    amend(trial, start_s=0.2)
    process(trial, model="blazepose")
    now = read_summary(trial)
    assert (now["inputs"], now["neutral"], now["up"]) == (first["inputs"], first["neutral"], None)
    assert now["settings"] == first["settings"] | {"start_s": 0.2}
    assert b"Okafor" not in b"".join(contents(trial / "results").values())


@EITHER_WAY
def test_each_person_has_their_own_events_however_they_are_numbered(tmp_path, move):
    slower_m = walk(0.8 * TIME_S) + np.array([0, 0.45, 0])
    trial, gait = write_walk(tmp_path / "t", slower_m), tmp_path / "t/results/gait"
    replay(trial, "--person", 2)
    untouched = cadence(trial), events_in(gait)
    replay(trial, "--person", 1)
    moved_s = move(gait)
    replay(trial, "--person", 2)
    assert cadence(trial) == untouched[0] and events_in(gait).equals(untouched[1])
    # As if a new span had numbered them the other way round.
    record = trial / "amendments.toml"
    record.write_text(record.read_text().replace('person = "1"', 'person = "2"'))
    replay(trial, "--people", 2)
    assert [edited_s(trial / f"results/person{n}/gait") for n in (1, 2)] == [[moved_s], []]


@EITHER_WAY
def test_a_strike_that_was_moved_at_a_mistyped_rate_stays_at_its_frame(trial, move):
    replay(trial, fps=16)
    moved_s = move(trial / "results/gait")
    replay(trial)
    assert cadence(trial) == pytest.approx(120 / STRIDE_S, rel=0.04)
    assert edited_s(trial / "results/gait") == pytest.approx([moved_s * 16 / RATE_HZ], abs=2e-4)
    assert len(events_in(trial / "results/gait")) == 12


def test_so_does_one_in_a_gait_folder_of_a_trial_or_of_a_file(trial, tmp_path):
    points = tmp_path / "walk.csv"
    rig.read_results(trial).points.drop(columns="time_s").rename_axis("frame").to_csv(points)
    for walked, out in ((trial, tmp_path / "a"), (points, tmp_path / "b")):
        rig.gait(walked, out, fps=16)
        moved_s = move_by_hand(out)
        rig.gait(walked, out, fps=RATE_HZ)
        assert edited_s(out) == pytest.approx([moved_s * 16 / RATE_HZ], abs=2e-4)
    assert status_of(trial) == "outdated"


def test_a_gait_page_for_another_person_is_measured_as_the_results_were(tmp_path):
    trial, out = write_walk(tmp_path / "t", walk(0.8 * TIME_S) + np.array([0, 0.45, 0])), tmp_path / "gait"
    replay(trial, "--person", 1)
    rig.gait(trial, out)
    moved_s = move_by_hand(out)
    assert set(rig.gait(trial, out, person=2).events["source"]) == {"detected"}
    assert rig.gait(trial, out).events.query("source == 'edited'")["time_s"].tolist() == [moved_s]


def test_an_edit_stays_at_its_frame_when_time_zero_moves(trial):
    """Time 0 is when a second camera has started, and cam2 starts four frames after the others."""
    files = sorted((trial / "keypoints/cam2_json").iterdir())
    for file, later in zip(files, [*files[4:], *[None] * 4], strict=True):
        later.replace(file) if later else file.unlink(missing_ok=True)
    options = {"out": trial / "results", "fps": RATE_HZ, "offsets_s": {"*": 0, "cam2": 0.2}}
    rig.replay(trial, **options)
    moved_s = move_by_hand(trial / "results/gait")
    shutil.rmtree(trial / "keypoints/cam3_json")
    rig.replay(trial, **options)
    assert edited_s(trial / "results/gait") == pytest.approx([moved_s - 0.2], abs=0.005)


@EITHER_WAY
def test_an_edit_in_a_trimmed_trial_costs_no_event_outside_the_span(trial, move):
    amend(trial, start_s=0.6, end_s=2.7)
    process(trial)
    moved_s = move(trial / "results/gait", row=2)
    for span, count in (
        ({"start_s": None, "end_s": None}, 12),
        ({"start_s": 1.7}, 6),
        ({"start_s": None}, 12),
    ):
        amend(trial, **span)
        process(trial)
        assert len(events_in(trial / "results/gait")) == count
    assert edited_s(trial / "results/gait") == [moved_s]


@pytest.mark.parametrize("command", ["gait", "replay"])
def test_a_table_that_is_saved_while_a_command_runs_is_kept_and_used(trial, monkeypatch, command):
    out, moved_s = trial / "results/gait", []
    module, step = (gait_recipe, "summarise_gait") if command == "gait" else (writing, "analyse")
    if command == "gait":
        rig.gait(trial, out := Path("gait"))
    real = getattr(module, step)

    def saving_meanwhile(*arguments):
        moved_s.extend([] if moved_s else [move_by_hand(out)])
        return real(*arguments)

    monkeypatch.setattr(module, step, saving_meanwhile)
    rig.gait(trial, out) if command == "gait" else replay(trial, "--cutoff", 5)
    assert moved_s[0] in events_in(out)["time_s"].tolist()
    assert f",{moved_s[0]}," in (out / "strides.csv").read_text()


@EITHER_WAY
def test_events_that_were_saved_but_not_processed_make_the_report_out_of_date(trial, move):
    moved_s = move(trial / "results/gait")
    archive = console_on(trial.parent)
    assert [archive.row(archive.find("t"))[key] for key in ("status", "report")] == ["outdated", None]
    assert moved_s in rig.gait(trial).events["time_s"].tolist()
    assert moved_s in [event["time_s"] for event in visit([trial])["gait"]["trials"][0]["events"]]
    process(trial, asked=True)
    assert archive.status(archive.find("t")) == "processed"
    (change,) = archive.details(archive.find("t"))["history"]
    assert (change.field, change.before[:14], change.after) == (
        "events",
        "left strike at",
        f"{moved_s:.3f} s",
    )


def test_corrections_are_taken_back_from_the_console_or_by_deleting_the_table(trial):
    gait, fresh = trial / "results/gait", contents(trial / "results")
    for take_back in (lambda: replace_events(gait.parent, None), (gait / "events.csv").unlink):
        move_by_hand(gait)
        process(trial)
        assert describe_events(gait.parent)["corrected"]
        take_back()
        process(trial)
        assert contents(trial / "results") == fresh


def test_an_event_outside_the_trial_is_refused_and_nothing_is_lost(trial):
    gait = trial / "results/gait"
    with pytest.raises(rig.InputError, match=r"13\.8 s is outside .* to 3\.25 s"):
        replace_events(gait.parent, [Event(13.8, "left", "strike")])
    assert status_of(trial) == "processed"
    move_by_hand(gait, by_s=12)
    typed = (gait / "events.csv").read_bytes()
    with pytest.raises(rig.InputError, match=r"is outside .*events\.csv"):
        replay(trial)
    assert (gait / "events.csv").read_bytes() == typed and not read_amendments(trial).events


def test_a_table_given_for_one_run_stays_in_that_runs_folder(trial):
    rig.gait(trial, "lab")
    moved_s = move_by_hand(Path("lab"))
    for events in ("lab/events.csv", "lab/events.csv", None):
        assert moved_s in rig.gait(trial, "out", events=events).events["time_s"].tolist()
    assert status_of(trial) == "processed"
    again_s = move_by_hand(Path("out"), by_s=0.25)
    assert rig.gait(trial, "out").events.query("source == 'edited'")["time_s"].tolist() == [again_s]


def test_an_edited_table_of_points_is_noticed_by_every_reader(trial):
    file, fresh = trial / "results/points.csv", contents(trial / "results")
    file.write_bytes(file.read_bytes().replace(b",0.8", b",0.7", 1))
    with pytest.raises(rig.InputError, match=r"points\.csv is not as it was written"):
        rig.read_results(trial)
    assert status_of(trial) == "outdated"
    assert visit([trial])["trials"][0]["report"] is None
    assert "up to date" not in replay(trial)
    assert contents(trial / "results") == fresh


def test_a_study_redoes_only_the_analysis_of_a_relabelled_trial_and_keeps_its_own_flags(trial, monkeypatch):
    shutil.copytree(trial, other := trial.with_name("u"))
    replay(other, "--start", 0.6, "--side", "both")
    amend(other, {"subject": "P2"})
    move_by_hand(other / "results/gait")
    monkeypatch.setattr(update, "replay_trial", lambda *_: pytest.fail("It was measured again."))
    assert "its own --side, --start" in (said := replay(trial.parent)) and "1 done, 1 skipped" in said
    assert read_summary(other)["labels"] == {"subject": "P2", "movement": "walk", "side": "both"}
    assert len(edited_s(other / "results/gait")) == 1


def test_a_label_that_a_flag_gave_can_be_cleared_and_a_deleted_amendment_no_longer_holds(trial):
    replay(trial, "--side", "left")
    archive = console_on(trial.parent)
    archive.amend(archive.find("t"), {"side": "", "subject": "P2"}, {"start_s": 0.5})
    process(trial)
    assert read_summary(trial)["labels"] == {"subject": "P2", "movement": "walk"}
    (trial / "amendments.toml").unlink()
    process(trial)
    assert (read_summary(trial)["labels"]["subject"], read_summary(trial)["frames"]) == (
        "Okafor",
        len(TIME_S),
    )


def test_results_that_go_elsewhere_follow_an_edit_among_the_trials_own(trial, tmp_path):
    replay(trial, "--out", tmp_path / "apart")
    moved_s = move_by_hand(trial / "results/gait")
    replay(trial, "--out", tmp_path / "apart")
    assert edited_s(tmp_path / "apart/gait") == [moved_s]


def test_the_consoles_failure_is_forgotten_once_the_terminal_has_replayed_the_trial(trial, monkeypatch):
    monkeypatch.setattr(ReplayQueue, "_ask_child", lambda *_: Reply(Problem.of("The model was not found.")))
    archive = console_on(trial.parent)
    archive.queue = ReplayQueue(None)
    archive.process(archive.find("t"))
    archive.queue.jobs[trial].result()
    assert archive.row(archive.find("t"))["faults"] == ["The model was not found."]
    replay(trial, "--side", "both")
    assert archive.row(archive.find("t"))["faults"] == []


def test_saving_events_does_not_ask_for_a_new_measurement(trial, monkeypatch):
    archive, asked = console_on(trial.parent), []
    monkeypatch.setattr(archive.queue, "add", lambda _, was_asked, ask_who: asked.append(was_asked))
    obey(msgspec.convert({"type": "events", "trial": "t", "events": None}, Command), archive, None)
    assert asked == [False]


def test_what_a_killed_replay_left_long_ago_is_removed_and_a_running_ones_is_not(trial):
    abandoned, running = (trial / f".results.{digit * 8}.partial" for digit in "01")
    for stage in (abandoned, running):
        stage.mkdir()
        (stage / "report.html").write_text("Okafor")
    for path in (abandoned / "report.html", abandoned, running):
        os.utime(path, (0, 0))
    replay(trial, "--subject", "P2")
    assert list(trial.glob(".*")) == [running]
