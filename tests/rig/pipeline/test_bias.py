"""A lab's own correction, from a study's files to every result that has it."""

import shutil
from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd
import pytest

import rig
from rig.formats.bias_file import read_bias, write_bias
from rig.formats.trc import write_trc
from rig.kinematics.conditions import conditions_of, conditions_over, method_of
from rig.model.bias import MeasuringMethod
from rig.model.motion import given_points
from rig.pipeline.as_before import open_as_before
from rig.pipeline.compare import compare
from rig.pipeline.opening import open_for_replay
from rig.pipeline.options import ReplayOptions, lab_defaults
from rig.pipeline.reliability import table_reliability
from rig.pipeline.scoring.takes import read_take
from rig.pipeline.update import update, update_as_before
from rig.pipeline.visit import visit
from rig.recording.live_angles import LiveAngles
from rig.report.visit import visit_page, visit_table
from rig.simulate.body import SKELETON
from rig.simulate.filming import SimulatedCamera
from rig.simulate.rigs import UP, surround
from rig.simulate.walk import walk
from rig.store.settings import load_settings
from rig.store.sheets import write_visit
from rig.store.trials import only_trial
from tests.rig.attempts import as_points, drop_jump
from tests.rig.lab_studies import moving, truth
from tests.rig.runs import plate_run, run_names
from tests.rig.scenes import write_trial

KNEE, SAID = "knee_flexion_l", "own correction of bias"
SQUAT = {"subject": "new", "movement": "squat"}


def refused(call, *arguments, **options):
    with pytest.raises(rig.RigError) as caught:
        call(*arguments, **options)
    return rig.problems.Problem.of(caught.value).code


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Six people's knees read 8° too straight. Their shoulders' errors are as large, but each their own."""
    folder = tmp_path_factory.mktemp("lab")
    for name in ("points", "markers"):
        (folder / name).mkdir()
    for number, (knee, shoulder) in enumerate(
        zip([-7, -9, -8, -6, -10, -8], [9, -8, 7, -9, 8, 6], strict=True)
    ):
        write_trc(folder / f"points/s{number}.trc", moving(knee_flexion=knee, shoulder_rotation=shoulder))
        truth("squat").angles.to_csv(folder / f"markers/s{number}.csv", index=False)
    write_bias(compare(folder / "points", folder / "markers").bias, folder)
    write_trc(folder / "new.trc", moving(knee_flexion=-8.5))
    rig.angles_from_file(folder / "new.trc", folder / "raw", labels=SQUAT)
    rig.angles_from_file(folder / "new.trc", folder / "corrected", labels=SQUAT, bias=folder / "bias.toml")
    return folder


def rewritten(lab, folder, **fields):
    return write_bias(msgspec.structs.replace(read_bias(lab / "bias.toml"), **fields), folder)


def test_only_the_angle_that_gains_is_corrected_and_its_raw_readings_stay(lab):
    assert {c: a.bias_deg for c, a in read_bias(lab / "bias.toml").angles.items()} == {
        KNEE: -8,
        "knee_flexion_r": -8,
    }
    raw, result = rig.read_results(lab / "raw"), rig.read_results(lab / "corrected")
    assert (result.angles - truth("squat").angles)[KNEE].to_numpy() == pytest.approx(-0.5, abs=0.01)
    assert result.angles_sd[KNEE].max() < 2.5 < 6 < raw.angles_sd[KNEE].min()
    assert result.angles.filter(regex="^(?!knee_fl)").equals(raw.angles.filter(regex="^(?!knee_fl)"))
    assert result.summary["angles"][KNEE]["greatest_deg"] == pytest.approx(109.5, abs=0.3)
    same = {
        "angles_raw": "angles",
        "angles_raw_sd": "angles_sd",
        "velocities": "velocities",
        "points": "points",
    }
    for ours, theirs in same.items():
        assert (lab / f"corrected/{ours}.csv").read_bytes() == (lab / f"raw/{theirs}.csv").read_bytes()
    for name in ("report.html", "angles.mot"):
        assert [SAID in (lab / folder / name).read_text("utf-8") for folder in ("raw", "corrected")] == [
            False,
            True,
        ]
    assert SAID in result._repr_html_()
    assert read_take(lab / "corrected")[0].angles_deg[KNEE] == pytest.approx(raw.angles[KNEE].to_numpy())
    assert rig.measure(raw.points, bias=lab / "bias.toml").summary["bias"] == result.summary["bias"]


def test_five_people_or_bare_tables_give_no_correction_and_say_why(lab, tmp_path):
    shutil.copytree(lab / "points", tmp_path / "five", ignore=shutil.ignore_patterns("s5*"))
    for measured, why in {
        tmp_path / "five": "takes 6 people, and this study has 5",
        lab / "markers": "table",
    }.items():
        comparison = compare(measured, lab / "markers")
        assert comparison.bias is None and why in comparison.summary["notes"][-1]


def test_corrected_results_give_the_same_correction_again_and_are_not_pooled_with_raw_ones(lab, tmp_path):
    for file in (lab / "points").iterdir():
        rig.angles_from_file(file, tmp_path / file.stem, bias=lab / "bias.toml")
    again = compare(tmp_path, lab / "markers", remove_offset=True)
    assert again.summary["angles"][KNEE]["bias"] == pytest.approx(0, abs=0.01)
    assert again.bias.angles == read_bias(lab / "bias.toml").angles
    rig.angles_from_file(lab / "points/s3.trc", tmp_path / "s3")
    assert refused(compare, tmp_path, lab / "markers") == "corrected_differently"
    assert refused(compare, lab / "raw", lab / "corrected/angles.csv") == "corrected_differently"


def test_a_copy_of_the_corrected_angles_says_so_and_is_still_all_numbers(lab, tmp_path):
    name = read_bias(lab / "bias.toml").name
    tables = {f: pd.read_csv(lab / f"corrected/{f}.csv") for f in ("angles", "angles_sd", "refusals")}
    for table in tables.values():
        assert list(table) == [*pd.read_csv(lab / "raw/angles.csv"), f"corrected_by_{name}"]
    assert tables["angles"].astype(float).isna().equals(tables["refusals"].notna().assign(time_s=False))
    tables["angles"].to_excel(tmp_path / "mine.xlsx", index=False)
    for copy in (tmp_path / "mine.xlsx", shutil.copy(lab / "corrected/angles.mot", tmp_path / "mine.mot")):
        assert compare(copy, lab / "markers/s0.csv").summary["lab_correction"] == name
        assert refused(compare, lab / "raw", copy) == "corrected_differently"


def test_a_reference_that_counts_the_other_way_is_no_bias(lab, tmp_path):
    for number in range(6):
        # Turned about its own mean, so that the difference is small enough to pass for a bias.
        knee = truth("squat").angles.filter(["time_s", KNEE])
        knee.assign(**{KNEE: 2 * knee[KNEE].mean() + 20 - knee[KNEE]}).to_csv(
            tmp_path / f"s{number}.csv", index=False
        )
    assert compare(lab / "points", tmp_path).summary["learnt"]["knee_flexion"]["verdict"] == "convention"


def test_the_file_is_never_overwritten_and_is_the_same_however_it_is_saved(lab, tmp_path):
    bias = read_bias(lab / "bias.toml")
    assert [rewritten(lab, tmp_path, trials=n).name for n in (6, 7, 6)] == [
        "bias.toml",
        "bias-2.toml",
        "bias.toml",
    ]
    text = (lab / "bias.toml").read_text("utf-8")
    (file := tmp_path / "saved.toml").write_text(text.replace("= -8.0", "= -8"), "utf-8-sig", newline="\r\n")
    assert read_bias(file).digest == bias.digest
    for old, new in (("= -8.0", "= nan"), ("bias_deg =", "bais_deg ="), ("people = 6", "people = 2")):
        file.write_text(text.replace(old, new), "utf-8")
        assert refused(read_bias, file) == "bias_file_unusable"
    file.write_text(text.replace("angles.knee_flexion_l", "angles.knee_flexon_l"), "utf-8")
    assert refused(read_bias, file) == "bias_angle_unknown"
    file.write_text(text.replace("version = 1", "version = 2"), "utf-8")
    with pytest.raises(rig.InputError, match="Update surround-rig"):
        read_bias(file)


def test_it_is_refused_for_other_points_markers_or_zero_but_the_lab_s_default_passes_other_kinds_by(
    lab, tmp_path
):
    file, method = lab / "new.trc", read_bias(lab / "bias.toml").method
    other = rewritten(lab, tmp_path, method=msgspec.structs.replace(method, points=method.points[1:]))
    assert refused(rig.angles_from_file, file, bias=other) == "bias_for_other_model"
    for change in ({"source": "markers"}, {"source": "videos"}, {"zeroed": True}, {"cameras": "one_camera"}):
        other = rewritten(lab, tmp_path, method=msgspec.structs.replace(method, **change))
        assert refused(rig.angles_from_file, file, bias=other) == "bias_for_other_method"
        assert "bias" not in rig.angles_from_file(file, default_bias=other).summary


def test_a_sheet_shows_no_change_between_raw_and_corrected_visits_unless_both_get_the_file(lab):
    def knee(sheet):
        return next(row for row in sheet["rows"] if row["angle"] == "knee_flexion")["sides"]["left"]

    sheet = visit([lab / "corrected"], [lab / "raw"])
    assert (
        knee(sheet)["changes"] == {} and "without the lab" in visit_page(sheet) and SAID in visit_page(sheet)
    )
    assert set(visit_table(sheet)["lab_correction"]) == {read_bias(lab / "bias.toml").name}
    for bias, peak_deg in {lab / "bias.toml": 109.5, "none": 101.5}.items():
        cell = knee(visit([lab / "corrected"], [lab / "raw"], options=ReplayOptions(bias=bias)))
        assert (cell["greatest_deg"], cell["change_deg"]) == pytest.approx((peak_deg, 0), abs=0.3)


def test_a_sheet_does_not_choose_between_raw_and_corrected_attempts(lab, tmp_path):
    rig.angles_from_file(lab / "points/s0.trc", tmp_path / "second", labels=SQUAT)
    assert refused(visit, [lab / "corrected", tmp_path / "second"]) == "corrected_differently"


def test_a_corrected_stance_gives_the_zero_that_a_raw_one_does(lab, tmp_path):
    points = moving(knee_flexion=-8.5)
    write_trc(tmp_path / "stance.trc", replace(points, xyz_m=points.xyz_m[:1] + points.xyz_m[:, :1] * 1e-3))
    rig.angles_from_file(tmp_path / "stance.trc", tmp_path / "stance", bias=lab / "bias.toml")
    zeroed = rig.angles_from_file(lab / "new.trc", neutral=tmp_path / "stance")
    assert zeroed.angles[KNEE][0] == pytest.approx(0, abs=0.05)


def test_walks_are_pooled_and_compared_only_under_one_correction(lab, tmp_path):
    time_s, file = np.arange(120) / 30, lab / "bias.toml"
    for name, shift_m in (("walk", 0), ("control", 0.1)):
        write_trc(tmp_path / f"{name}.trc", given_points(SKELETON, time_s, walk(time_s) + shift_m, UP))
    rig.gait(tmp_path / "control.trc", tmp_path / "controls/one")
    raw = rig.gait(tmp_path / "walk.trc", tmp_path / "before")
    now = rig.gait(tmp_path / "walk.trc", tmp_path / "now", bias=file, previous=tmp_path / "before")
    assert (now.cycles[KNEE] - raw.cycles[KNEE]).dropna().to_numpy() == pytest.approx(8, abs=0.02)
    assert "previous" not in now.summary and SAID in (tmp_path / "now/gait.html").read_text("utf-8")
    for name in ("strides.csv", "cycles.csv"):
        assert set(pd.read_csv(tmp_path / "now" / name)["lab_correction"]) == {read_bias(file).name}
    assert (
        refused(rig.gait, tmp_path / "walk.trc", bias=file, reference=tmp_path / "controls") == "no_control"
    )
    both = [result for report in (raw, now) for result, _ in report.walks.values()]
    assert refused(rig.gait, both) == "corrected_differently"


def test_reliability_refuses_visits_that_were_corrected_differently(tmp_path):
    rows = [
        f"{who},{day},{90 + n + day},{'lab-1' * (day - 1)}" for n, who in enumerate("abc") for day in (1, 2)
    ]
    (file := tmp_path / "visits.csv").write_text("\n".join(["subject,visit,knee,lab_correction", *rows]))
    assert refused(table_reliability, file) == "visits_corrected_differently"
    file.write_text(file.read_text().replace(",\n", ",lab-1\n"))
    assert table_reliability(file)[0]["measure"].tolist() == ["knee"]


def test_the_knee_at_a_run_s_strike_agrees_with_its_corrected_curve(lab, data, tmp_path):
    raw = rig.measure(plate_run(data, run_names(data)[0]).points)
    bias = rewritten(lab, tmp_path, method=method_of(raw))
    before, after = (rig.gait(raw, bias=file).strides["knee_at_strike_deg"] for file in (None, bias))
    assert (after - before).to_numpy() == pytest.approx(8, abs=0.01)


def test_a_jump_s_knee_figures_follow_the_correction_and_show_no_change_from_raw_ones(lab, data, tmp_path):
    write_trc(file := tmp_path / "jump.trc", as_points(drop_jump(data)).source)
    labels = {"subject": "new", "movement": "drop-jump"}
    raw = rig.angles_from_file(file, tmp_path / "raw", labels=labels)
    bias = rewritten(lab, tmp_path, method=method_of(raw))
    result = rig.angles_from_file(file, labels=labels, bias=bias)
    figures = [f"{KNEE}_contact_deg", f"{KNEE}_peak_deg", "height_m"]
    assert (result.outcomes[figures] - raw.outcomes[figures]).iloc[0].tolist() == pytest.approx(
        [8, 8, 0], abs=0.01
    )
    assert set(result.outcomes["lab_correction"]) == {read_bias(bias).name}
    write_visit(visit([tmp_path / "raw"]), tmp_path / "sheet")
    (pooled,) = visit([tmp_path / "raw"], [tmp_path / "sheet"], options=ReplayOptions(bias=bias))["outcomes"]
    peak = pooled["figures"][figures[1]]
    assert peak["value"] - peak["before"] == pytest.approx(8, abs=0.01) and "change" not in peak


@pytest.mark.long
def test_live_angles_have_the_lab_s_correction_and_say_so(lab, tmp_path):
    cameras, cameras_rig = [SimulatedCamera("person", index, 3) for index in range(3)], surround(3)
    rig.write_calibration(calibration := tmp_path / "calibration.toml", cameras_rig)
    bias = rewritten(lab, tmp_path, method=MeasuringMethod("videos", "3d", False, "coloured-joints"))
    sizes, pictures = [camera.size for camera in cameras], [camera.picture_at(0.5) for camera in cameras]
    raw, moment = (
        LiveAngles(calibration, cameras_rig.names, sizes, "coloured-joints", "cpu", file).measure(
            pictures, [0.5] * 3
        )
        for file in (None, bias)
    )
    assert moment.angles[KNEE] - raw.angles[KNEE] == pytest.approx(8) and SAID in moment.notes[-1].text


@pytest.mark.long
def test_a_replay_takes_it_from_the_settings_and_its_results_follow_the_file(lab, tmp_path):
    trial = write_trial(tmp_path / "trial", moving(knee_flexion=-8).xyz_m)
    raw = rig.replay(trial, fps=30)
    sd_deg = {KNEE: 2.0, "knee_flexion_r": 2.0}
    studied = conditions_over("squat", 6, [conditions_of(raw)], sd_deg, ["knee_flexion"])
    file = rewritten(lab, tmp_path, method=method_of(raw), conditions=(studied,))
    (tmp_path / "rig.toml").write_text('bias = "bias.toml"')
    usual, files = replace(lab_defaults(load_settings(tmp_path)), fps=30), only_trial(trial)

    def replayed(options):
        return update(open_for_replay(files, options), files.results).measurement

    replayed(usual)
    result = rig.read_results(trial)
    assert (result.angles - raw.angles)[KNEE].to_numpy() == pytest.approx(8, abs=0.01)
    assert result.angles_sd[KNEE].max() < 3
    assert replayed(replace(usual, bias=file)) == ()
    # A new label is analysed from the stored numbers, and must leave the correction as it is.
    replayed(replace(usual, labels={"movement": "walk"}))
    assert rig.read_results(trial).angles_raw.equals(result.angles_raw)
    assert rig.read_results(trial).angles.equals(result.angles)
    # An amendment alone must not bring in a file that has changed since.
    kept = file.read_text("utf-8")
    file.write_text(kept.replace("-8.0", "-7.0"), "utf-8")
    assert refused(open_as_before, files, rig.read_results(trial).summary, usual, False) == "made_otherwise"
    file.write_text(kept, "utf-8")
    update_as_before(files, ReplayOptions(), asked=True)
    assert "bias" not in rig.read_results(trial).summary and not (files.results / "angles_raw.csv").exists()
    assert replayed(usual) == ("bias",)

    fewer = write_trial(tmp_path / "fewer", moving(knee_flexion=-8).xyz_m, rig=surround(3))
    assert "cameras placed as here" in rig.replay(fewer, fps=30, bias=file).summary["notes"][-1]
    other = rewritten(lab, tmp_path, method=MeasuringMethod("videos", "3d", False, "rtmpose", "sha256:0"))
    assert refused(replayed, replace(usual, default_bias=other)) == "bias_for_other_model"
