"""An analysis is one folder, and there is one list of movements."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rig
from rig.analyses.analysis import Task
from rig.analyses.movements import MOVEMENT_NAMES, movement_named, task_of
from rig.analyses.registry import analyses, analyses_for
from rig.analyses.repetitions.exercise import shipped
from rig.store.exercises import find_exercise

TRIAL = Path(__file__).parents[2] / "released/0.2.0/walk"

KNEE_BENDS = """
import numpy as np

from rig.analyses.analysis import Movement
from rig.analyses.outcomes.attempts import Attempt, Measured, OutcomeAnalysis, quantity
from rig.model.events import Event


class KneeBends(OutcomeAnalysis):
    name, title, attempt = "knee-bends", "Deepest bend", "bend"
    movements = (Movement("curtsy", ("knee_flexion",)),)
    event_kinds = ("deepest",)

    def quantities(self, task):
        return {"depth_deg": quantity("Depth of the bend", "degrees", 0, "The left knee's flexion.")}

    def find_events(self, result, task):
        return (Event(result.time_s[result.angles["knee_flexion_l"].argmax()], "both", "deepest"),)

    def measure(self, result, task, events):
        depths = [np.interp(e.time_s, result.time_s, result.angles["knee_flexion_l"]) for e in events]
        return Measured([Attempt(e.time_s, e.time_s, {"depth_deg": (d, 1)}) for e, d in zip(events, depths)])


ANALYSIS = KneeBends()
"""


def test_an_analysis_is_added_in_one_folder_and_appears_everywhere(tmp_path, monkeypatch, run_rig):
    shutil.copytree(Path(rig.__file__).parent, tmp_path / "source/rig")
    (folder := tmp_path / "source/rig/analyses/knee_bends").mkdir()
    (folder / "analysis.py").write_text(KNEE_BENDS, encoding="utf-8")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "source"), prepend=os.pathsep)
    for name in ("a", "b"):
        ignored = shutil.ignore_patterns("results", "amendments.toml")
        shutil.copytree(TRIAL, tmp_path / "study" / name, ignore=ignored)
    flags = "--fps", "30", "--movement", "curtsy"
    run_rig("replay", "study", *flags, cwd=tmp_path)

    results = tmp_path / "study/a/results"
    knee = pd.read_csv(results / "angles.csv").set_index("time_s")["knee_flexion_l"]
    assert pd.read_csv(results / "outcomes.csv")["depth_deg"].tolist() == [
        pytest.approx(knee.max(), abs=0.01)
    ]
    assert "Depth of the bend" in (results / "report.html").read_text(encoding="utf-8")
    assert pd.read_csv(tmp_path / "study/results/outcomes.csv")["trial"].tolist() == ["a", "b"]
    assert "Deepest bend: 1 of 1 counted" in (tmp_path / "study/results/index.html").read_text(
        encoding="utf-8"
    )

    (results / "knee-bends/events.csv").write_text("time_s,side,event\n1.0,,deepest\n", encoding="utf-8")
    run_rig("replay", "study/a", *flags, cwd=tmp_path)
    corrected_deg = np.interp(1.0, knee.index, knee)
    assert pd.read_csv(results / "outcomes.csv")["depth_deg"][0] == pytest.approx(corrected_deg, abs=0.01)
    assert "deepest" in (tmp_path / "study/a/amendments.toml").read_text(encoding="utf-8")

    run_rig("visit", "study/a", "--previous", "study/b", "--out", "sheet", cwd=tmp_path)
    (pooled,) = json.loads((tmp_path / "sheet/visit.json").read_bytes())["outcomes"]
    assert pooled["figures"]["depth_deg"]["change"] == pytest.approx(corrected_deg - knee.max(), abs=0.01)
    assert "Depth of the bend" in (tmp_path / "sheet/visit.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("label", "task"),
    [
        ("Walking 2", Task("walk", "walk")),
        ("gait", Task("walk", "walk")),
        ("fast walk", Task("walk", "fast-walk")),
        ("single-leg squat left", Task("squat", "single-leg-squat", "left")),
        ("trunk twist", Task()),
        ("trunk twists", Task()),
        ("5xSTS", Task("sit-to-stand", "sit-to-stand")),
        ("Squat jump", Task("squat-jump", "squat-jump")),
        ("Drop jumps", Task("drop-jump", "drop-jump")),
        ("TUG", Task("timed-up-and-go", "timed-up-and-go")),
        ("", Task()),
    ],
)
def test_a_label_as_people_type_it_names_its_task(label, task):
    assert task_of({"movement": label}) == task


def test_the_sheet_and_the_repetitions_know_the_same_movements():
    assert {exercise.name for exercise in shipped()} <= set(MOVEMENT_NAMES)
    assert [name for name in MOVEMENT_NAMES if movement_named(name).angles and not find_exercise(name)] == []


def test_no_movement_or_kind_of_event_belongs_to_two_analyses():
    assert all(len(analyses_for(task_of({"movement": name}))) <= 1 for name in MOVEMENT_NAMES)
    kinds = [kind for analysis in analyses().values() for kind in analysis.event_kinds]
    assert len(kinds) == len(set(kinds))
