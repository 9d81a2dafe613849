"""A study's long table, against each trial's own files."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import rig
from rig.analyses.breakdown import Breakdown, Cycle
from rig.analyses.outcomes.study import stored_attempts, titles
from rig.cli import app
from rig.formats import tidy
from rig.kinematics.measure import measure_points
from rig.kinetics.measure import SignalInputs, SourceFile, with_signals
from rig.model.kinetics import Kinetics
from rig.model.signals import SignalChannel, SignalStream
from rig.pipeline.study import writing
from rig.simulate.walk import STRIDE_M
from rig.store.amendments import amend
from rig.store.results import write_people
from rig.studies.rows import row_runs
from tests.rig import attempts, plates

RELEASED = Path(__file__).parents[2] / "released"
ROWS = [
    "trial,subject,movement,condition",
    "P01,007,,",
    "P02,=1+1,,",
    "P01/walk,,walk,NA",
    "P02/walk,,walk,NA",
]
ROWS += ["P01/squat,,squat,", "P02/squat,,squat,"]


def replayed(folder, rows=ROWS):
    (folder / "labels.csv").write_text("\n".join(rows), encoding="utf-8")
    return rig.replay_study(folder, labels_from=folder / "labels.csv", fps=30, offsets_s={"*": 0})


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return replayed(rig.example_study(tmp_path_factory.mktemp("tidy") / "trials", people=2))


@pytest.fixture
def copy(study, tmp_path):
    return shutil.copytree(study.folder.parent, tmp_path / "trials")


@pytest.fixture
def reads(monkeypatch):
    """The results whose rows were made anew."""
    read = []
    monkeypatch.setattr(writing, "read_results", lambda path: read.append(path) or rig.read_results(path))
    return read


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_every_reading_is_there_with_its_sd_or_its_reason(study):
    own = rig.read_results(study.folder.parent / "P01/walk")
    curves = study.table(trial="P01/walk", kind="curve", measure="angle")
    curves = {
        f"{name}_{side[0]}" if isinstance(side, str) else name: rows
        for (name, side), rows in curves.groupby(["variable", "side"], observed=True, dropna=False)
    }
    assert set(curves) == set(own.angles.dropna(axis="columns", how="all").columns[1:])
    assert own.refusals[list(curves)].notna().any(axis=None)
    for column, rows in curves.items():
        np.testing.assert_array_equal(rows["time_s"], own.angles["time_s"])
        np.testing.assert_array_equal(rows["value"], own.angles[column])
        np.testing.assert_array_equal(rows["sd"], own.angles_sd[column])
        assert rows["refusal"].astype(object).fillna("").tolist() == own.refusals[column].fillna("").tolist()
    (never,) = study.table(trial="P01/walk", variable="ankle_inversion", side="left", measure="range")[
        "refusal"
    ]
    assert never == own.refusals["ankle_inversion_l"].mode()[0]
    whole = study.table()
    assert (whole["value"].isna() == whole["refusal"].notna()).all()
    keys = ["trial", "kind", "measure", "variable", "side", "cycle", "percent", "time_s"]
    assert not whole.duplicated(keys).any()


def test_cycles_and_strides_are_those_of_the_trials_own_tables(study):
    gait = study.folder.parent / "P01/walk/results/gait"
    own = pd.read_csv(gait / "cycles.csv").query("side == 'right'")
    for column in ("knee_flexion_r", "pelvis_rotation", "foot_progression_r"):
        name = column.removesuffix("_r")
        rows = study.table(trial="P01/walk", kind="cycle", measure="angle", variable=name, side="right")
        assert (
            rows[["cycle", "percent"]].to_numpy().tolist() == own[["stride", "percent"]].to_numpy().tolist()
        )
        np.testing.assert_allclose(rows["value"], own[column], atol=0.03)
    lengths = study.table(trial="P01/walk", variable="stride_length_m")
    assert lengths["value"].tolist() == pd.read_csv(gait / "strides.csv")["stride_length_m"].tolist()
    assert lengths["value"].mean() == pytest.approx(STRIDE_M, rel=0.1)
    assert set(lengths["unit"]) == {"m"}


def test_a_labs_correction_is_on_each_reading_that_it_changed_and_on_no_other(study):
    result = rig.read_results(study.folder.parent / "P01/walk")
    bias = {"angles": {"knee_flexion_l": {"bias_deg": -6.0}}}
    runs = row_runs(replace(result, summary=result.summary | {"bias": bias}), [])
    assert {(run.measure, run.variable, run.side, run.bias_deg) for run in runs if run.bias_deg} == {
        (measure, "knee_flexion", "left", -6.0) for measure in ("angle", "least", "greatest")
    }


def test_the_means_are_what_pandas_makes_of_the_long_table(study):
    rows = study.table(kind="cycle", measure="angle", variable="knee_flexion", movement="squat", side="left")
    people = rows.groupby(["percent", "subject"], observed=True)["value"].mean().groupby("percent")
    means = study.means.query("movement == 'squat' and measure == 'angle' and variable == 'knee_flexion'")
    expected = people.agg(["mean", "std"])
    np.testing.assert_allclose(means.query("side == 'left'")[["mean", "sd"]], expected, atol=1e-3)


def test_the_csv_has_the_same_rows_and_labels_stay_text(study):
    whole = study.table()
    text = pd.read_csv(study.folder / "tidy.csv", usecols=["subject", "value"], dtype={"subject": str})
    np.testing.assert_array_equal(text["value"], whole["value"])
    assert set(text["subject"]) == {"007", "'=1+1"}
    assert set(whole["subject"]) == set(study.trials["subject"]) == {"007", "=1+1"}
    assert set(study.trials["condition"]) == set(study.means["condition"]) == {"", "NA"}
    with pytest.raises(rig.InputError, match="no column joint"):
        study.table(joint="knee")


def test_a_changed_label_redoes_one_trials_rows_and_gives_the_bytes_of_a_fresh_run(copy, reads):
    rows = [row.replace("P02/walk,,walk,NA", "P02/walk,,walk,") for row in ROWS]
    again = replayed(copy, rows)
    assert reads == [copy / "P02/walk/results"]
    assert again.trials["condition"].tolist() == ["", "NA", "", ""]
    updated = files(again.folder)
    shutil.rmtree(again.folder)
    assert files(replayed(copy, rows).folder) == updated


@pytest.mark.parametrize("name", ["tidy.csv", "tidy.parquet"])
def test_damaged_rows_are_not_copied(study, copy, name):
    content = bytearray((copy / "results" / name).read_bytes())
    content[len(content) // 3 : len(content) // 3 + 2000] = b"7" * 2000
    (copy / "results" / name).write_bytes(content)
    assert files(replayed(copy).folder) == files(study.folder)


def test_a_long_trial_goes_in_batches_that_change_no_row(study, tmp_path, monkeypatch, reads):
    monkeypatch.setattr(tidy, "_ROWS_AT_ONCE", 9000)
    for _ in range(2):
        rig.collect_study(study.folder.parent, tmp_path)
        for name in ("tidy.csv", "means.csv"):
            assert (tmp_path / name).read_bytes() == (study.folder / name).read_bytes()
    assert len(reads) == 4


@pytest.mark.parametrize("name", ["methods.txt", "means.csv", "tidy.parquet"])
def test_a_users_file_of_the_same_name_is_not_replaced(study, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(rig.InputError, match=name):
        rig.collect_study(study.folder.parent, tmp_path)
    assert files(tmp_path) == {name: b"mine"}


def test_another_cut_off_shows_in_the_table_on_the_page_and_in_the_paragraph(copy, tmp_path):
    labels = {"subject": "P03", "movement": "walk"}
    rig.replay(copy / "P01/walk", out=copy / "P03/walk/results", fps=30, cutoff_hz=12, labels=labels)
    mixed = rig.collect_study(copy, tmp_path / "out")
    assert mixed.trials.query("differs != ''")[["trial", "cutoff_hz", "differs"]].to_numpy().tolist() == [
        ["P03/walk", 12, "cutoff_hz"]
    ]
    page = (mixed.folder / "index.html").read_text(encoding="utf-8")
    differences = page[page.index('id="differences"') : page.index('id="means"')]
    assert "Cut-off" in differences and ">P03/walk<" in differences and "Rate" not in differences
    assert "cut-off at 6 Hz (4 trials) or 12 Hz (1 trial)" in mixed.methods


def test_collecting_leaves_out_a_void_trial_and_one_that_was_labelled_anew(copy, tmp_path):
    amend(copy / "P01/walk", void=True)
    amend(copy / "P02/walk", {"movement": "run"})
    trials = rig.collect_study(copy, tmp_path / "out").trials.set_index("trial")
    assert trials["status"].to_dict() == {"P01/squat": "ok", "P02/squat": "ok", "P02/walk": "failed"}


def test_the_command_takes_a_pattern_for_files_of_points(study, tmp_path):
    for name in ("007_walk_1", "7_walk_1"):
        shutil.copyfile(study.folder.parent / "P01/walk/results/points.trc", tmp_path / f"{name}.trc")
    done = CliRunner().invoke(app, ["angles", str(tmp_path), "--labels", "{subject}_{movement}_*"])
    assert done.exit_code == 0, done.output
    assert "(walk: 2) of 2 participants" in rig.read_study(tmp_path).methods


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_the_results_of_an_earlier_release_make_a_study(release, tmp_path):
    old = rig.collect_study(RELEASED / release, tmp_path)
    assert set(old.trials["version"]) == {release}
    knee = old.table(trial="first", kind="curve", measure="angle", variable="knee_flexion", side="left")
    own = pd.read_csv(RELEASED / release / "results/first/angles.csv")
    np.testing.assert_array_equal(knee["value"], own["knee_flexion_l"])
    assert set(old.table(kind="outcome")["trial"]) == set(old.trials["trial"])


def test_a_real_jumps_figures_and_a_walks_moments_have_their_units(data, tmp_path):
    jump = rig.write_results(attempts.as_points(attempts.drop_jump(data)), tmp_path / "trials/jump")
    walk = plates.simulated()
    inputs = SignalInputs([SourceFile(walk.signals, "given")])
    loaded = rig.write_results(with_signals(measure_points(walk.points), inputs), tmp_path / "trials/walk")
    both = rig.collect_study(tmp_path / "trials", tmp_path / "out")
    figures = both.table(trial="jump", measure="figure").dropna(subset="value").set_index("variable")
    (own,) = jump.outcomes.dropna(subset="rsi").to_dict("records")
    for name, unit in (("height_m", "m"), ("contact_s", "s"), ("rsi", "m/s")):
        assert figures.loc[name, ["value", "sd", "unit"]].tolist() == [own[name], own[f"{name}_sd"], unit]
    moments = both.table(kind="curve", measure="moment", variable="ankle_plantarflexion", side="left")
    np.testing.assert_allclose(moments["value"], loaded.moments["ankle_plantarflexion_l"])
    assert "Bosco C" in both.methods and "Winter DA" in both.methods


def test_measuring_a_study_another_way_keeps_its_labels(study, copy):
    for name in ("P01/squat", "P02"):
        shutil.rmtree(copy / name)
    (row,) = rig.replay_study(copy, fps=30, offsets_s={"*": 0}, cutoff_hz=9, redo=True).trials.itertuples()
    assert (row.cutoff_hz, row.subject, row.movement, row.condition) == (9, "007", "walk", "NA")


def test_two_people_of_one_recording_are_not_given_one_subject(study, tmp_path):
    walk = rig.read_results(study.folder.parent / "P01/squat")
    both = [{"settings": walk.summary["settings"] | {"people": 2}}] * 2
    write_people([replace(walk, summary=walk.summary | keys) for keys in both], tmp_path / "pair", {})
    rows = rig.collect_study(tmp_path, tmp_path / "out").table(measure="range")
    assert set(rows["person"]) == {"1", "2"} and rows["subject"].isna().all()


def test_a_muscle_has_its_own_side_and_is_in_that_sides_strides_alone(study):
    result = rig.read_results(study.folder.parent / "P01/walk")
    channels = SignalChannel("L Soleus", "mV"), SignalChannel("R Soleus", "mV")
    envelopes = SignalStream("emg", result.time_s, channels, np.tile([1.0, 2.0], (len(result.time_s), 1)))
    strides = Breakdown([Cycle(0.5, 1.5, "strike to strike", side=side) for side in ("left", "right")])
    runs = row_runs(replace(result, kinetics=Kinetics(envelopes=envelopes)), [strides])
    assert [(run.cycle, run.variable, run.side, run.value[0]) for run in runs if run.measure == "emg"] == [
        (1, "Soleus", "left", 1),
        (2, "Soleus", "right", 2),
        (0, "Soleus", "left", 1),
        (0, "Soleus", "right", 2),
    ]


def test_a_landings_knee_has_its_side_and_the_correction_that_is_in_it(data):
    jump = attempts.as_points(attempts.drop_jump(data))
    outcomes, bias = jump.summary["outcomes"], {"angles": {"knee_flexion_r": {"bias_deg": -6.0}}}
    runs = list(row_runs(replace(jump, summary=jump.summary | {"bias": bias}), [stored_attempts(outcomes)]))
    peaks = {r.side: (r.value[0], r.bias_deg) for r in runs if r.variable == "knee_flexion_peak_deg"}
    own = jump.outcomes.iloc[-1]
    assert peaks == {"left": (own.knee_flexion_l_peak_deg, 0), "right": (own.knee_flexion_r_peak_deg, -6)}
    assert titles(outcomes)["knee_flexion_peak_deg"] == "Peak knee flexion in landing"
