"""Other labs' events, people and controls, as `rig gait` meets them."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import rig
from rig.anatomy import skeleton_of
from rig.cli import app
from rig.formats.c3d import write_c3d
from rig.formats.point_files import read_points
from rig.formats.trc import write_trc
from rig.model.events import OTHER_SIDE
from rig.store.gait import read_gait
from tests.rig import walks


@pytest.fixture(scope="module")
def treadmill(data):
    return read_points(data / "motion/plug-in-gait/gaitalytics_treadmill_events.c3d")


@pytest.fixture(scope="module")
def steady(data):
    return walks.repeated(walks.plate_walk(data, "NP1014a05"), 3)


def gait_with(points, events):
    return rig.gait(rig.measure(replace(points, events=tuple(sorted(events)))))


def knee_deg(report):
    return np.array(report.summary["angles"]["knee_flexion"]["left"]["mean_deg"])


@pytest.mark.parametrize("shift_s", [-0.15, 0.07, 0.5, "sides"])
def test_events_that_do_not_fit_the_movement_are_named_and_give_no_wrong_cycle(treadmill, shift_s):
    wrong = [
        replace(e, side=OTHER_SIDE[e.side]) if shift_s == "sides" else replace(e, time_s=e.time_s + shift_s)
        for e in treadmill.events
    ]
    report, true = gait_with(treadmill, wrong), gait_with(treadmill, treadmill.events)
    assert set(true.events["source"]) == {"file"} and not true.summary["notes"]
    assert set(report.events["source"]) == {"detected"} and "events don't fit" in report.summary["notes"][0]
    assert abs(knee_deg(report) - knee_deg(true)).mean() < 3
    assert (shift_s == -0.15) == ("0.16 s early" in report.summary["notes"][0])


def test_one_slipped_event_is_named_and_the_others_are_kept(treadmill):
    events = list(treadmill.events)
    slipped = events[10] = replace(events[10], time_s=events[10].time_s + 0.2)
    report = gait_with(treadmill, events)
    assert f"{slipped.side} {slipped.kind} at {slipped.time_s:.2f} s" in report.summary["notes"][0]
    assert (report.events["source"] == "detected").sum() == 1 and report.strides["left_out"].isna().all()


def test_a_labs_marks_of_a_shuffling_patient_are_all_kept(data):
    report = rig.gait(data / "motion/parkinson-walk/walk.c3d")
    assert (report.events["source"] == "file").sum() == 24


@pytest.mark.parametrize("on_a_belt", [False, True])
def test_a_real_walk_played_backwards_is_not_forward(data, treadmill, on_a_belt):
    points = treadmill if on_a_belt else read_points(data / "motion/walks-on-plates/NP1001a16.c3d")
    for events in (points.events, ()):
        strides = gait_with(replace(points, xyz_m=points.xyz_m[::-1]), events).strides
        assert len(strides) > 3 and set(strides["left_out"]) == {"not_forward"}


def test_steps_back_cost_only_themselves(data):
    known = walks.repeated(walks.plate_walk(data, "NP1014a05"), 6)
    xyz_m = np.concatenate([known.xyz_m, known.xyz_m[::-1]])
    there_and_back = replace(known, xyz_m=xyz_m, time_s=np.arange(len(xyz_m)) / 150)
    summary = rig.gait(rig.measure(there_and_back.points)).summary
    assert sum(summary["strides"].values()) >= 8 and summary["left_out"]["not_forward"] >= 8


def test_one_of_two_people_in_a_file_is_measured_by_name(steady, tmp_path):
    joints = [f"{name}:{joint}" for name in ("Ann", "2") for joint in steady.joints]
    both_m = np.hstack([steady.xyz_m, 0.8 * steady.xyz_m + (0, 2, 0)])
    write_c3d(
        path := tmp_path / "two.c3d", replace(steady.points, skeleton=skeleton_of(joints), xyz_m=both_m)
    )
    with pytest.raises(rig.InputError, match=r"2, Ann.*--person"):
        rig.gait(path)
    done = CliRunner().invoke(app, ["gait", str(path), "--person", "ann", "--out", str(tmp_path / "ann")])
    assert done.exit_code == 0, done.output
    second = rig.gait(path, person="2", reference=tmp_path / "ann").summary
    lengths_m = [
        s["parameters"]["stride_length_m"]["both"]["mean"] for s in (second, read_gait(tmp_path / "ann"))
    ]
    assert lengths_m[0] == pytest.approx(0.8 * lengths_m[1], rel=0.01) and second["reference"]["people"] == 1


@pytest.fixture
def lab(steady, tmp_path):
    (tmp_path / "controls").mkdir()
    for number, name in enumerate(("patient", "controls/a", "controls/b", "controls/c")):
        write_trc(tmp_path / f"{name}.trc", walks.slowed(steady, 1 - number / 20).points)
    return tmp_path


def test_three_controls_count_as_three_and_what_is_passed_over_is_named(lab, caplog):
    controls = lab / "controls"
    for name in "abc":
        rig.gait(controls / f"{name}.trc", controls / name)
    clean = rig.gait(lab / "patient.trc", controls / "today", reference=controls).summary["reference"]
    shutil.copytree(controls / "a", controls / "a copy")
    shutil.copytree(controls / "b", controls / ".b.1f2e3d4c.partial")
    write_trc(controls / "d.trc", read_points(lab / "patient.trc").during(slice(1, None)))
    summary = rig.gait(lab / "patient.trc", reference=controls).summary
    passed_over = {"a copy": "copy", ".b.1f2e3d4c.partial": "hidden", "today": "own", "d.trc": "unmeasured"}
    assert clean["people"] == 3 and summary["reference"] == clean | {"passed_over": passed_over}
    assert all(f"controls: {name}:" in caplog.text for name in passed_over)
    assert "Passed over" in summary["notes"][-1] and "a copy" not in summary["notes"][-1]


def test_copies_among_walks_that_were_never_measured_count_once_too(lab):
    shutil.copy(lab / "controls/a.trc", lab / "controls/a (1).trc")
    shutil.copy(lab / "patient.trc", lab / "controls/z.trc")
    reference = rig.gait(lab / "patient.trc", reference=lab / "controls").summary["reference"]
    assert (reference["people"], reference["passed_over"]) == (3, {"a (1).trc": "copy", "z.trc": "own"})


def test_the_patients_other_visit_is_no_control_and_alone_it_is_an_error(lab):
    rig.gait(lab / "controls/a.trc", lab / "visits/march", subject="p1")
    with pytest.raises(rig.InputError, match="march: this person's own"):
        rig.gait(lab / "patient.trc", reference=lab / "visits", subject="P1")


def test_a_foot_that_strays_onto_the_other_belt_gives_no_event(data):
    """In seven of this walk's stances the other foot keeps the plate loaded, for up to 0.4 s."""
    result = rig.angles_from_file(data / "motion/plug-in-gait/gaitalytics_treadmill_events.c3d")
    report = rig.gait(replace(result, source=replace(result.source, events=())))
    ((_, gait),) = report.walks.values()
    errors_s = [walks.error_s(event, result.source.events) for event in gait.events if event.source == "file"]
    assert len(errors_s) > 20 and np.abs(errors_s).max() < 0.04
    assert "don't fit" not in " ".join(report.summary["notes"])
