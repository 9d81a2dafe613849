import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

from rig.analyses.repetitions.performance import Unusable
from rig.cli import score as commands
from rig.errors import InputError
from rig.formats import kimore
from rig.formats.score_model import read_model
from rig.kinematics.measure import measure_points
from rig.model.motion import Points
from rig.model.result import Provenance
from rig.pipeline.analyse import analyse
from rig.pipeline.scoring.datasets import DatasetSource, load
from rig.pipeline.scoring.evaluation import evaluate
from rig.pipeline.scoring.reps import cut_recordings
from rig.pipeline.scoring.score import score_recordings, train_model
from rig.pipeline.scoring.takes import read_take
from rig.scoring import learners
from rig.simulate import body
from rig.store.exercises import labelled_exercise
from rig.store.results import write_results


def squats(depths_deg, **labels):
    """A trial of ours at 20 Hz: a second's rest, then a squat of 3 s to each depth."""
    time_s = np.arange(0, 2 + 3 * len(depths_deg), 0.05)
    bend = sum(d * np.sin(np.pi * np.clip((time_s - 1) / 3 - n, 0, 1)) ** 2 for n, d in enumerate(depths_deg))
    xyz_m = body.pose(
        {f"{j}_flexion_{s}": 5 + share * bend for j, share in (("knee", 1), ("hip", 0.5)) for s in "lr"}
    )
    xyz_m -= xyz_m[:, [body.JOINTS.index("left_ankle")]]
    points = Points(body.SKELETON, time_s, xyz_m, np.zeros(xyz_m.shape[:2], np.uint8), np.eye(3)[2])
    return analyse(measure_points(points, Provenance(labels=labels)), labelled_exercise(labels, [Path()])[0])


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    """Six people's results folders, scored by how deep they squat."""
    root = tmp_path_factory.mktemp("clinic")
    for person in range(6):
        write_results(
            squats([60 + 10 * person] * 2, subject=f"P{person}", movement="squat"),
            root / f"t{person}" / "results",
        )
    rows = "".join(f"p{person},Squat,{4 + person}\n" for person in range(7))
    (root / "scores.csv").write_text(f"Subject,Exercise,Score\n{rows}")
    return root


def test_train_then_predict_scores_new_people_and_refuses_another_exercise(
    tmp_path, run_rig, arm_lifts, simulate
):
    done = run_rig("score", "train", arm_lifts, "--exercise", 1, "--out", tmp_path / "model")
    assert "30 takes of arm-lift" in done.stdout
    folders = [tmp_path / name / "Es1" for name in ("poor", "good", "mislabelled")]
    for folder, take in zip(folders, (simulate(1, 0.3), simulate(1, 0.9), simulate(3)), strict=True):
        kimore.write_take(folder, take.time_s, take.xyz_m, take.quaternions)
    poor, good, other = json.loads(run_rig("score", "predict", tmp_path / "model", *folders, "--json").stdout)
    for found, truth in ((poor, 0.3), (good, 0.9)):
        assert found["interval"][0] < truth < found["interval"][1] < found["interval"][0] + 0.3
        assert found["score"] == pytest.approx(np.mean([r["score"] for r in found["repetitions"]]), abs=1e-3)
        assert len(found["repetitions"]) == 5
    assert (other["score"], other["interval"], other["repetitions"]) == (None, None, [])
    assert "no repetitions" in other["reason"]


def test_a_take_unlike_the_training_data_is_refused(body_model, simulate):
    model, take = read_model(body_model), simulate(1)
    seated = take.xyz_m.copy()
    seated[:, [13, 14, 15, 17, 18, 19]] += (0, 0.4, -0.4)
    unlike = {
        "labelled squat": replace(take, exercise="5"),
        "unlike any arm-lift": replace(take, xyz_m=seated),
        "another skeleton": take.only(take.joints[:20]),
        "another sensor": replace(take, source="points"),
        "1 s apart": replace(take, time_s=30 * take.time_s),
        "no repetitions": replace(take, xyz_m=take.xyz_m[:1].repeat(len(take.time_s), axis=0)),
        "left_knee is missing": replace(
            take, xyz_m=np.where(np.arange(25)[:, None] == 13, np.nan, take.xyz_m)
        ),
    }
    for reason, recording in unlike.items():
        with pytest.raises(Unusable, match=reason):
            model.score(recording)


def test_evaluate_writes_a_table_and_a_chart_and_labels_the_flattering_split(tmp_path, run_rig, arm_lifts):
    flags = "--model", "kinematic", "--split", "repetition", "--repeats", 2, "--joints", "head-hands"
    done = run_rig("score", "evaluate", arm_lifts, *flags, cwd=tmp_path)
    assert "repetition (optimistic)" in done.stdout
    assert "for comparison only" in (tmp_path / "evaluation/evaluation.html").read_text(encoding="utf-8")
    results = json.loads((tmp_path / "evaluation/evaluation.json").read_text())["results"]
    takes = pd.read_csv(tmp_path / "evaluation/predictions.csv")
    mae = (takes["predicted"] - takes["score"]).abs().groupby([takes["model"], takes["split"]]).mean()
    assert {(r["model"], r["split"]): r["mae"] for r in results} == pytest.approx(mae.to_dict(), abs=2e-4)
    assert len(results) == 4


def test_our_own_trials_train_and_score_by_their_labels(tmp_path, clinic, body_model):
    model = train_model(DatasetSource(clinic, max_score=10), "squat", tmp_path / "model")
    assert model.card.people == 6
    shallow, deep = score_recordings(tmp_path / "model", [clinic / "t1", clinic / "t4/results"])
    assert (shallow["score"], deep["score"]) == pytest.approx((0.5, 0.8), abs=0.05)
    assert score_recordings(body_model, [clinic / "t1"])[0]["score"] is None


def test_a_score_from_a_model_without_skill_says_so(tmp_path, clinic):
    train_model(DatasetSource(clinic, max_score=10), "squat", tmp_path / "model", "mean")
    assert "no better than guessing" in score_recordings(tmp_path / "model", [clinic / "t1"])[0]["notes"][0]


def test_a_table_may_name_its_trials_and_an_exercise_of_its_own(tmp_path, clinic):
    (tmp_path / "dip.toml").write_text(
        'name = "Knee dip"\n[[signal]]\nangle = "knee_flexion"\nleast_travel = 10\n'
    )
    rows = ["subject,exercise,score,trial", f"a,dip,0.5,{clinic / 't0'}", "b,dip,0.5,gone", "c,yoga,0.5,x"]
    (tmp_path / "table.csv").write_text("\n".join(rows))
    (dataset,), skipped = load(DatasetSource(tmp_path / "table.csv"))
    assert (dataset.exercise.name, len(dataset.take_of), len(skipped)) == ("Knee dip", 2, 2)
    (tmp_path / "table.csv").write_text("\n".join([*rows, rows[1].replace("a,", "d,", 1)]))
    with pytest.raises(InputError, match="lines 2 and 5"):
        load(DatasetSource(tmp_path / "table.csv"))


@pytest.mark.parametrize("movement", ["squat", "knee_flexion"])
def test_a_trial_gets_the_range_and_duration_of_each_repetition(movement):
    repetitions = squats([100, 80, 90], movement=movement).summary["repetitions"]["repetitions"]
    assert [r["angles"]["knee_flexion_l"]["range_deg"] for r in repetitions] == pytest.approx(
        [100, 80, 90], abs=3
    )
    assert [r["duration_s"] for r in repetitions] == pytest.approx([3, 3, 3], abs=0.3)
    assert "repetitions" not in squats([100], movement="walking").summary


def test_the_repetitions_reach_the_report_and_the_summary(clinic):
    assert json.loads((clinic / "t0/results/summary.json").read_text())["repetitions"]["count"] == 2
    assert "<h2>Repetitions</h2>" in (clinic / "t0/results/report.html").read_text(encoding="utf-8")


def test_reps_writes_the_cuts_their_104_steps_and_a_plot(tmp_path, run_rig, arm_lifts, clinic):
    folder = kimore.exercise_folders(arm_lifts)[0]
    found = json.loads(run_rig("reps", folder, clinic / "t0", "--json", cwd=tmp_path).stdout)
    assert [(take["exercise"], take["count"]) for take in found] == [("arm-lift", 2), ("squat", 2)]
    assert np.load(tmp_path / "repetitions/steps.npz")["xyz_m_1"].shape == (2, 104, 25, 3)
    table = pd.read_csv(tmp_path / "repetitions/repetitions.csv")
    assert table["knee_flexion_l_range_deg"].dropna().tolist() == pytest.approx([60, 60], abs=3)
    assert (tmp_path / "repetitions/repetitions.html").read_text(encoding="utf-8").count('class="plot"') == 2


def test_an_exercises_name_stays_text_in_the_page_and_the_table(tmp_path, clinic):
    (tmp_path / "x.toml").write_text(
        'name = "=<img src=x>"\n[[signal]]\nangle = "knee_flexion"\nleast_travel = 10\n'
    )
    cut_recordings([clinic / "t0"], tmp_path / "out", str(tmp_path / "x.toml"))
    assert "<img src=x>" not in (tmp_path / "out/repetitions.html").read_text(encoding="utf-8")
    assert pd.read_csv(tmp_path / "out/repetitions.csv")["exercise"][0].startswith("'=")


def test_no_output_replaces_a_trials_results_or_someones_file(clinic):
    with pytest.raises(InputError, match="left alone"):
        cut_recordings([clinic / "t0"], clinic / "t0/results")
    with pytest.raises(InputError, match="left alone"):
        evaluate(DatasetSource(clinic), clinic / "t0/results", models=["mean"])
    with pytest.raises(InputError, match="left alone"):
        train_model(DatasetSource(clinic), "squat", clinic / "scores.csv")


@pytest.mark.parametrize(
    ("name", "extra"), [("xgboost", "scoring"), ("stnn", "networks"), ("stgcn", "networks")]
)
def test_a_model_that_needs_an_extra_names_it(tmp_path, monkeypatch, arm_lifts, name, extra):
    monkeypatch.setattr(learners, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=rf"\[{extra}\]"):
        train_model(DatasetSource(arm_lifts), "1", tmp_path / "model", name)


def test_the_command_offers_every_model():
    assert set(commands.ModelKind) == set(learners.NAMES)


@pytest.mark.parametrize(("name", "library"), [("xgboost", "xgboost"), ("stnn", "torch")])
def test_the_studys_models_score_from_their_files(tmp_path, clinic, name, library):
    pytest.importorskip(library)
    source, epochs = DatasetSource(clinic, "head-hands", max_score=10), 1 if name == "stnn" else None
    with threadpool_limits(1):
        model = train_model(source, "squat", tmp_path / "model", name, epochs)
    expected = model.score(read_take(clinic / "t2")[0])[1].mean()
    assert score_recordings(tmp_path / "model", [clinic / "t2"])[0]["score"] == pytest.approx(
        expected, abs=1e-4
    )
