"""A command that only reads results gets them as their trial now stands."""

import shutil

import pytest

from rig.errors import InputError
from rig.pipeline.compare import compare
from rig.pipeline.scoring.datasets import DatasetSource, load
from rig.pipeline.scoring.reps import cut_recordings
from rig.store.amendments import amend
from rig.store.current import read_current
from tests.rig.amending import process, replay, write_walk


@pytest.fixture(scope="module")
def replayed(tmp_path_factory):
    trial = write_walk(tmp_path_factory.mktemp("walk") / "t")
    replay(trial)
    return trial


@pytest.fixture
def trial(replayed, tmp_path):
    return shutil.copytree(replayed, tmp_path / "trials/t")


def test_results_from_before_a_trim_are_refused_until_they_are_made_again(trial, replayed, tmp_path):
    amend(trial, start_s=1.0)
    for read in (lambda: compare(trial, replayed), lambda: cut_recordings([trial], tmp_path / "o", "squat")):
        with pytest.raises(InputError, match="another span"):
            read()
    process(trial)
    assert read_current(trial).time_s[0] == pytest.approx(1.0)


def test_a_score_goes_by_the_mended_subject_and_a_void_trial_is_left_out(trial, caplog):
    (trial.parent / "scores.csv").write_text("subject,exercise,score\nOkafor,squat,0.2\nP2,squat,0.9\n")
    amend(trial, {"subject": "P2", "movement": "squat"}, void=True)
    (left_by_a_kill := trial / ".results.0123abcd.partial").mkdir()
    (left_by_a_kill / "summary.json").write_text("{")
    with caplog.at_level("INFO", "rig"), pytest.raises(InputError):
        load(DatasetSource(trial.parent))
    assert "no results are labelled with okafor" in caplog.text and "marked as void" in caplog.text


def test_a_study_of_agreement_leaves_out_a_void_trial(trial, replayed, tmp_path):
    shutil.copytree(replayed, trial.with_name("u"))
    (references := tmp_path / "references").mkdir()
    for name in "tu":
        shutil.copy(replayed / "results/points.trc", references / f"{name}.trc")
    amend(trial, void=True)
    assert compare(trial.parent, references).summary["left_out"] == {"t": "it is marked as void"}
