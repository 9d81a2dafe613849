import json
from dataclasses import replace

import ezc3d
import numpy as np
import pandas as pd
import pytest

import rig
from rig.analyses.event_lists import events_table, merged
from rig.analyses.gait.page import gait_page
from rig.anatomy.muscles import muscles_of
from rig.formats.point_files import read_points
from rig.formats.trc import write_trc
from rig.kinematics.measure import measure_picture, measure_points
from rig.model.events import Event
from rig.model.result import Provenance
from rig.pipeline.options import ReplayOptions
from rig.pipeline.study.jobs import Job, run_job
from rig.pipeline.study.writing import write_study
from rig.pipeline.visit import visit
from rig.report.page import filled
from rig.simulate import body
from rig.simulate.rigs import surround
from rig.store.gait import read_gait
from rig.store.sheets import write_visit
from rig.store.studies import Outcome
from rig.store.trials import only_trial
from tests.rig import walks
from tests.rig.scenes import write_trial

WALK = {"movement": "Walk", "subject": "P1"}


@pytest.fixture(scope="module")
def steady(data):
    return walks.repeated(walks.plate_walk(data, "NP1014a05"), 4)


@pytest.fixture
def file(steady, tmp_path):
    return saved(steady, tmp_path / "walk.trc")


def saved(known, path):
    path.parent.mkdir(exist_ok=True)
    write_trc(path, known.points)
    return path


def correct_events(results, events):
    events_table({"": events}).to_csv(results / "gait/events.csv", index=False)


def curve(report, angle, side="left"):
    return np.array(report.summary["angles"][angle][side]["mean_deg"], dtype=float)


def test_the_command_writes_the_files_and_refuses_what_is_no_walk(run_rig, data, file, steady, tmp_path):
    done = run_rig("gait", file, "--out", tmp_path / "out")
    assert "Strides kept: 3 left, 3 right." in done.stdout
    events, strides, cycles = (
        pd.read_csv(tmp_path / f"out/{n}.csv") for n in ("events", "strides", "cycles")
    )
    assert list(events) == ["time_s", "side", "event", "source"] and set(events["source"]) == {"detected"}
    assert events["time_s"].tolist() == pytest.approx([event.time_s for event in steady.events], abs=0.03)
    assert len(cycles) == 101 * len(strides) and strides["left_out"].isna().all()
    left = read_gait(tmp_path / "out")["parameters"]["stride_length_m"]["left"]["mean"]
    assert left == pytest.approx(strides.query("side == 'left'")["stride_length_m"].mean(), abs=1e-3)

    done = run_rig("gait", data / "motion/vicon-hips/s01-lunge.trc", "--out", tmp_path / "lunge", status=2)
    assert "no walking" in done.stderr and not (tmp_path / "lunge").exists()


def test_a_walk_that_was_recorded_under_another_name_does_not_print_it(steady):
    named = Provenance("2026-03-02_101500_P7_walk", WALK)
    page = filled(gait_page(rig.gait(measure_points(steady.points, named)).summary))
    assert "2026-03-02_101500" in page and "P7" not in page


def test_running_is_refused(steady):
    with pytest.raises(rig.InputError, match="running"):
        rig.gait(rig.measure(walks.running(steady).points))


def test_cycles_are_vicons_knee_angles_between_its_events(data):
    path = data / "motion/plug-in-gait/gaitalytics_test_small.c3d"
    report, source = rig.gait(path), ezc3d.c3d(str(path))
    assert set(report.events["source"]) == {"file"}
    vicon = source["data"]["points"][0, source["parameters"]["POINT"]["LABELS"]["value"].index("LKneeAngles")]
    stride = report.strides.query("side == 'left'").iloc[0]
    expected = np.interp(np.linspace(stride.start_s, stride.end_s, 101), np.arange(len(vicon)) / 100, vicon)
    ours = report.cycles.query("stride == @stride.stride")["knee_flexion_l"]
    assert abs(ours - expected).mean() < 2


def test_pelvis_rotation_counts_from_the_direction_of_travel(steady, file):
    whole, trimmed = rig.gait(file), rig.gait(rig.angles_from_file(file, start_s=0.5))
    assert curve(trimmed, "pelvis_rotation") == pytest.approx(curve(whole, "pelvis_rotation"), abs=0.2)
    there_and_back = rig.gait(rig.measure(walks.there_and_back(walks.repeated(steady, 7)).points))
    assert curve(there_and_back, "pelvis_rotation") == pytest.approx(curve(whole, "pelvis_rotation"), abs=1)
    # Each side's hip is forward as its own foot lands, and back as the other's does.
    for side in ("left", "right"):
        assert curve(whole, "pelvis_rotation", side)[0] > curve(whole, "pelvis_rotation", side)[50] + 3


def test_a_span_keeps_the_trials_times_and_figures(file):
    whole, part = rig.gait(file).strides, rig.gait(file, start_s=1, end_s=3.5).strides
    within = whole.query("start_s >= 1 and end_s <= 3.5").reset_index(drop=True)
    assert len(part) > 1
    pd.testing.assert_frame_equal(part.drop(columns="stride"), within.drop(columns="stride"))


def test_a_refused_angle_costs_only_its_own_curve(file):
    report = rig.gait(file)
    assert 0.2 < np.isnan(curve(report, "hip_rotation")).mean() < 0.8
    assert "limb_too_straight" in report.summary["angles"]["hip_rotation"]["left"]["refused_share"]
    assert np.isnan(curve(report, "pelvis_tilt")).all() and np.isfinite(curve(report, "knee_flexion")).all()


def test_edited_events_are_used_and_never_overwritten(steady, file, tmp_path):
    out = tmp_path / "out"
    events = rig.gait(file, out).events
    strike = events.query("event == 'strike'").index[2]
    events.loc[strike, "time_s"] += 0.05
    typed = events.rename(columns=str.title).iloc[::-1].to_csv(sep=";", decimal=",", index=False).upper()
    (out / "events.csv").write_text(typed, encoding="utf-8-sig")
    kept = (out / "events.csv").read_bytes()
    for _ in range(2):
        again = rig.gait(file, out)
        assert again.events.query("source == 'edited'").index.tolist() == [strike]
        assert events.loc[strike, "time_s"] == pytest.approx(again.events.loc[strike, "time_s"])
    carried = read_points(out / "points.c3d").events
    assert [event.source for event in carried] == again.events["source"].tolist()
    with pytest.raises(rig.InputError, match="edited for other trials"):
        rig.gait(saved(walks.limping(steady), tmp_path / "other" / "walk.trc"), out)
    assert (out / "events.csv").read_bytes() == kept


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,middle,off", "line 2: the side"),
        ("1,left,hop", "line 2: the event"),
        (",left,off", "time is missing"),
    ],
)
def test_a_mistyped_event_is_named(file, tmp_path, row, message):
    (tmp_path / "typed.csv").write_text(f"time_s,side,event\n{row}\n")
    with pytest.raises(rig.InputError, match=message):
        rig.gait(file, events=tmp_path / "typed.csv")


def test_a_trial_labelled_as_a_walk_gets_its_gait_unasked_and_keeps_corrections(file, tmp_path):
    results = tmp_path / "results"
    first = rig.angles_from_file(file, results, labels=WALK)
    assert first.summary["gait"]["strides"] == {"left": 3, "right": 3}
    assert (results / "gait/gait.html").is_file()
    assert 'href="gait/gait.html"' in (results / "report.html").read_text(encoding="utf-8")
    assert len(read_points(results / "points.c3d").events) == len(first.gait.events)

    correct_events(results, first.gait.events[2:])
    assert "gait" not in rig.angles_from_file(file, results).summary
    again = rig.angles_from_file(file, results, labels=WALK)
    assert again.gait.events == first.gait.events[2:]
    assert len(rig.gait(results).events) == len(again.gait.events)

    write_study(tmp_path / "study", [Outcome("walk", results, "done", (), {results: again.summary})])
    table = pd.read_csv(tmp_path / "study/gait.csv")
    assert table[["subject", "side"]].values.tolist() == [["P1", "left"], ["P1", "right"]]
    assert (
        table["stride_length_m"][0] == again.summary["gait"]["parameters"]["stride_length_m"]["left"]["mean"]
    )


def test_a_walk_that_is_none_still_gets_its_report(data):
    result = rig.angles_from_file(data / "motion/vicon-hips/s01-squat.trc", labels=WALK)
    assert result.gait is None and "no_gait" in [note["code"] for note in result.summary["findings"]]


def test_one_persons_trials_pool_and_two_peoples_do_not(steady, file, tmp_path):
    slow = saved(walks.paced(steady, lambda t: 0 * t + 0.8), tmp_path / "slow" / "walk.trc")
    pooled = rig.gait([file, slow], tmp_path / "out")
    assert pooled.summary["strides"] == {"left": 6, "right": 6}
    assert pooled.strides.groupby("trial")["speed_m_s"].mean().pct_change().iloc[1] == pytest.approx(
        -0.2, abs=0.01
    )
    pooled.events.query("trial == 'walk (1)' or time_s > 2").to_csv(tmp_path / "out/events.csv", index=False)
    assert rig.gait([file, slow], tmp_path / "out").strides.groupby("trial").size().tolist() == [6, 3]

    people = [rig.angles_from_file(file, tmp_path / name, labels={"subject": name}) for name in ("P1", "P2")]
    for inputs in (people, [person.folder for person in people]):
        with pytest.raises(rig.InputError, match="P1 and P2"):
            rig.gait(inputs)
    with pytest.raises(rig.InputError, match="P1 and P2"):
        rig.gait(people[0], subject="P2")
    child = saved(replace(steady, xyz_m=0.8 * steady.xyz_m), tmp_path / "child.trc")
    with pytest.raises(rig.InputError, match="cm in child"):
        rig.gait([file, child])


def test_the_profile_score_is_the_distance_from_the_controls(file, tmp_path):
    result = rig.angles_from_file(file)
    knees = [column.startswith("knee_flexion") for column in result.readings.columns]
    for name, shift_deg in (("a", 4), ("b", 8)):
        readings = replace(result.readings, degrees=result.readings.degrees + shift_deg * np.array(knees))
        summary = result.summary | {"inputs": {"walk.trc": name}}
        rig.gait(replace(result, readings=readings, summary=summary), tmp_path / "controls" / name)
    report = rig.gait(file, tmp_path / "out", reference=tmp_path / "controls")
    both = (curve(report, "knee_flexion") + curve(report, "knee_flexion", "right")) / 2
    assert report.summary["reference"]["angles"]["knee_flexion"]["mean_deg"] == pytest.approx(
        both + 6, abs=0.02
    )
    score = report.summary["profile_score"]["left"]
    assert score["angles_deg"]["knee_flexion"] == pytest.approx(
        np.sqrt(np.mean((both + 6 - curve(report, "knee_flexion")) ** 2)), abs=0.02
    )
    assert score["score_deg"] == pytest.approx(
        np.sqrt(np.mean(np.square([*score["angles_deg"].values()]))), abs=0.02
    )
    assert not {"hip_rotation", "pelvis_tilt"} & score["angles_deg"].keys()
    earlier = rig.gait(file, previous=tmp_path / "controls/a").summary["previous"]
    before = earlier["angles"]["knee_flexion"]["left"]["mean_deg"]
    assert before == pytest.approx(curve(report, "knee_flexion") + 4, abs=0.02)

    stored = json.loads((tmp_path / "controls/a/gait.json").read_text(encoding="utf-8"))
    stored["angles"]["hip_flexion"]["basis"] = "another pelvis"
    (tmp_path / "controls/a/gait.json").write_text(json.dumps(stored))
    unlike = rig.gait(file, reference=tmp_path / "controls/a").summary
    assert (
        "hip_flexion" not in unlike["profile_score"]["left"]["angles_deg"]
        and "hip flexion" in unlike["notes"][-1]
    )


def test_one_side_on_camera_gives_times_and_sagittal_cycles_and_no_lengths(data):
    known = walks.plate_walk(data, "NP1014a05")
    time_s, pixels = walks.side_on(known)
    flat = rig.gait(measure_picture(pixels, time_s, known.points.skeleton))
    solid = rig.gait(rig.measure(known.points))
    assert (
        flat.strides[["stride_length_m", "step_length_m", "step_width_m", "speed_m_s"]].isna().all(axis=None)
    )
    assert flat.strides["stance_share"].mean() == pytest.approx(
        solid.strides["stance_share"].mean(), abs=0.02
    )
    assert np.nanmean(abs(curve(flat, "knee_flexion") - curve(solid, "knee_flexion"))) < 4
    assert np.isnan(curve(flat, "hip_abduction")).all() and not flat.summary["trials"][0]["footprints"]

    time_s, pixels = walks.side_on(replace(known, xyz_m=known.xyz_m[..., [1, 0, 2]] * (-1, 1, 1)))
    with pytest.raises(rig.InputError, match=r"side-on|no walking"):
        rig.gait(measure_picture(pixels, time_s, known.points.skeleton))


@pytest.mark.parametrize("name", ["NP1001a16", "NP1012a07"])
def test_force_plates_give_each_clean_stance(data, name):
    """In the second, a foot also lands half on a plate. Both files mark events under the lab's own labels."""
    events = rig.angles_from_file(data / f"motion/walks-on-plates/{name}.c3d").kinetics.footfalls()
    assert events == tuple(replace(event, source="file") for event in walks.plate_walk(data, name).events)


def test_points_c3d_keeps_the_sources_frame_numbers_and_events(data, tmp_path):
    path = data / "motion/plug-in-gait/gaitalytics_test_small.c3d"
    rig.angles_from_file(path, tmp_path / "first", start_s=0.5)
    rig.write_results(rig.read_results(tmp_path / "first"), tmp_path / "copy")
    source, ours = ezc3d.c3d(str(path)), ezc3d.c3d(str(tmp_path / "copy/points.c3d"))
    assert ours["header"]["points"]["first_frame"] == source["header"]["points"]["first_frame"] + 50

    def marks(file):
        group = file["parameters"]["EVENT"]
        times_s = group["TIMES"]["value"][1].round(3)
        return sorted(zip(times_s, group["CONTEXTS"]["value"], group["LABELS"]["value"], strict=True))

    assert marks(ours) == marks(source)[2:]


def test_visual3ds_labels_and_a_calibrated_plate_are_read(data, tmp_path):
    source = ezc3d.c3d(str(data / "motion/walks-on-plates/NP1001a16.c3d"))
    plates, mixing = source["parameters"]["FORCE_PLATFORM"], np.random.default_rng(0).normal(size=(6, 6))
    for channels in plates["CHANNEL"]["value"].T - 1:
        source["data"]["analogs"][0, channels] = np.linalg.solve(
            mixing, source["data"]["analogs"][0, channels]
        )
    plates["TYPE"]["value"][:] = 4
    source.add_parameter("FORCE_PLATFORM", "CAL_MATRIX", np.dstack([mixing] * 4))
    source.add_event((0, 22 / 150 + 0.2), label="LHS")
    source.write(str(tmp_path / "a.c3d"))
    assert (
        ezc3d.c3d(str(tmp_path / "a.c3d"), extract_forceplat_data=True)["data"]["platform"][0]["force"][
            2
        ].max()
        > 200
    )
    result = rig.angles_from_file(tmp_path / "a.c3d")
    first, *rest = merged(result.source.events, result.kinetics.footfalls())
    assert first == Event(0.2, "left", "strike", "file")
    assert [e.time_s for e in rest] == pytest.approx(
        [e.time_s for e in walks.plate_walk(data, "NP1001a16").events]
    )


def test_the_page_has_moments_powers_and_muscles_over_the_cycle(data, tmp_path):
    curves = rig.gait(data / "motion/walks-on-plates/NP1012a07.c3d", tmp_path).summary["kinetics"]
    for name, peak in (("ankle_plantarflexion", (1.2, 1.9)), ("ankle_power", (2, 6))):
        mean = np.array(
            max(curves[name]["left"], curves[name]["right"], key=lambda c: c["strides"])["mean"], float
        )
        assert peak[0] < np.nanmax(mean) < peak[1] and 42 < np.nanargmax(mean) < 58
    page = (tmp_path / "gait.html").read_text(encoding="utf-8")
    assert "Ankle moment" in page and "Muscle activity" in page
    assert "its time 0 is at" in page and "The mass is 63.2 kg" in page


@pytest.mark.parametrize(
    ("labels", "muscles"),
    [
        (["LTA", "RTA", "RF"], [("TA", "left"), ("TA", "right"), ("RF", None)]),
        (["R SOLEUS: EMG 3", "Left_Soleus"], [("SOLEUS", "right"), ("Soleus", "left")]),
        (["L VL: EMG 1", "L VL: EMG 2"], [("L VL: EMG 1", "left"), ("L VL: EMG 2", "left")]),
    ],
)
def test_a_muscles_side_is_read_from_its_label_only_where_that_tells(labels, muscles):
    assert muscles_of(labels) == muscles


def test_the_page_fits_a_phone_and_keeps_names_as_text(file, tmp_path, browser):
    result = rig.angles_from_file(file, labels={"subject": "<b>P1</b>"})
    rig.gait(result, tmp_path / "earlier")
    rig.gait(rig.measure(result.source), tmp_path / "control")
    rig.gait(result, tmp_path / "out", reference=tmp_path / "control", previous=tmp_path / "earlier")
    page = browser.new_page(viewport={"width": 390, "height": 844})
    page.goto((tmp_path / "out/gait.html").as_uri())
    assert page.inner_text("h1") == "<b>P1</b> · Walk"
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.locator(".cycles figure").count() == 11 and page.locator(".floor .print").count() == 8
    page.set_viewport_size({"width": 1366, "height": 900})
    grid = page.locator(".cycles").bounding_box()
    assert grid["y"] + grid["height"] < 900


@pytest.fixture
def filmed(data, tmp_path):
    known = walks.plate_walk(data, "NP1014a05")
    xyz_m = known.at(np.arange(0, known.time_s[-1], 1 / 30)) - known.xyz_m.mean(axis=(0, 1)) * (1, 1, 0)
    seen = [
        xyz_m[:, known.joints.index(j)] if j in known.joints else xyz_m[:, 0] * np.nan for j in body.JOINTS
    ]
    return known, write_trial(tmp_path / "trial", np.stack(seen, axis=1), rig=surround(4, 4.0))


def test_a_study_measures_a_walk_again_when_its_events_were_edited(filmed):
    _, trial = filmed
    job = Job("trial", only_trial(trial), ReplayOptions(fps=30, labels=WALK), trial / "results", False)

    def measured():
        outcome = run_job(job)
        return outcome.status, sum(outcome.summaries[job.out]["gait"]["strides"].values())

    _, strides = measured()
    assert measured() == ("skipped", strides)
    table = pd.read_csv(events := job.out / "gait/events.csv")
    table.drop(table.query("event == 'strike'").index[-1]).to_csv(events, index=False)
    assert [measured(), measured()] == [("done", strides - 1), ("skipped", strides - 1)]
    events.unlink()
    assert measured() == ("done", strides)


def test_a_filmed_walk_is_replayed_with_its_corrected_events(filmed):
    known, trial = filmed
    events = rig.replay(trial, out=trial / "results", fps=30, labels=WALK).gait.events
    assert np.abs([walks.error_s(truth, events) for truth in known.events]).mean() < 0.015

    correct_events(trial / "results", (replace(events[0], time_s=events[0].time_s + 0.04), *events[1:]))
    again = rig.replay(trial, out=trial / "results", fps=30, labels=WALK).gait.events
    assert [event.source for event in again] == ["edited"] + ["detected"] * (len(events) - 1)


def test_an_event_typed_twice_costs_only_its_strides(file, tmp_path):
    events = rig.gait(file).events
    twice = pd.concat([events, events.query("event == 'strike'").iloc[[3]].assign(source="edited")])
    twice.to_csv(tmp_path / "typed.csv", index=False)
    assert rig.gait(file, events=tmp_path / "typed.csv").strides["left_out"].isna().sum() >= 5


def test_an_event_beyond_the_trial_is_reported(file, tmp_path):
    events = rig.gait(file).events
    events.loc[3, "time_s"] *= 1000
    events.to_csv(tmp_path / "typed.csv", index=False)
    assert "1 of the edited events" in rig.gait(file, events=tmp_path / "typed.csv").summary["notes"][-1]


def test_a_note_says_where_the_events_of_points_c3d_end(steady, tmp_path):
    many = tuple(Event(number / 100, "left", "strike", "file") for number in range(300))
    result = rig.write_results(rig.measure(replace(steady.points, events=many)), tmp_path / "out")
    assert read_points(tmp_path / "out/points.c3d").events == many[:255]
    assert "no events after 2.5 s" in result.summary["notes"][-1]


def test_a_visits_sheet_serves_as_the_previous_walk_of_that_person(file, tmp_path):
    write_visit(
        visit([file], labels={"walk": "walk"}, subject="P1", dates=["2026-03-01"]), tmp_path / "sheet"
    )
    result = rig.angles_from_file(file)
    result.summary["recorded"] = "2026-03-04T10:00:00"
    summary = rig.gait(result, previous=tmp_path / "sheet").summary
    assert (summary["previous"]["dates"], summary["dates"]) == (["2026-03-01"], ["2026-03-04"])
    with pytest.raises(rig.InputError, match="P2 and P1"):
        rig.gait(result, previous=tmp_path / "sheet/visit.json", subject="P2")
    result.summary["recorded"] = "2026-02-01"
    with pytest.raises(rig.InputError, match="the later one"):
        rig.gait(result, previous=tmp_path / "sheet")


def test_walks_of_two_pose_models_are_neither_pooled_nor_compared(file, tmp_path):
    first, second = rig.angles_from_file(file), rig.angles_from_file(file)
    first.summary["settings"]["model"], second.summary["settings"]["model"] = "blazepose", "rtmpose"
    rig.gait(first, tmp_path / "first")
    assert rig.gait(first, previous=tmp_path / "first").summary["previous"]["angles"]
    assert not rig.gait(second, previous=tmp_path / "first").summary["previous"]["angles"]
    second.summary["name"], second.summary["inputs"] = "another", {"points": "0"}
    with pytest.raises(rig.InputError, match="can't be pooled"):
        rig.gait([first, second])
