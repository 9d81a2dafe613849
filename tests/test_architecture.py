"""What docs/reference/architecture.md promises, beyond the layers that import-linter holds."""

import ast
import json
import os
import shutil
from collections import Counter
from pathlib import Path

import pandas as pd

import rig

SOURCE = Path(rig.__file__).parents[1]
RELEASED = Path(__file__).with_name("released") / "0.1.0"

NEW_ANGLE = """

@angle("apart", ("left_knee", "right_knee", *HIPS), sided=False)
def thigh_spread(pose):
    "Between the two thighs."
    left, right = (pose[f"{side}_knee"] - pose[f"{side}_hip"] for side in ("left", "right"))
    return between_deg(left, right), {}
"""


def test_an_angle_is_added_in_one_place_and_stored_results_still_open(tmp_path, monkeypatch, run_rig):
    shutil.copytree(SOURCE / "rig", tmp_path / "source" / "rig")
    with (tmp_path / "source/rig/anatomy/angles.py").open("a", encoding="utf-8") as file:
        file.write(NEW_ANGLE)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "source"), prepend=os.pathsep)
    stored = RELEASED / "results" / "first"
    printed = run_rig("angles", stored / "points.trc", "--out", "new", cwd=tmp_path).stdout
    # The simulated figure squats with its thighs side by side.
    assert pd.read_csv(tmp_path / "new/angles.csv")["thigh_spread"].between(0, 5).all()
    assert "Thigh spread" in printed
    assert "Between the two thighs." in (tmp_path / "new/report.html").read_text(encoding="utf-8")
    agreement = json.loads(run_rig("compare", "new", stored, "--json", cwd=tmp_path).stdout)
    assert agreement["angles"]["knee_flexion_l"]["mae"] < 0.01
    assert "thigh_spread" in rig.read_results(tmp_path / "new").angles


def test_a_class_name_means_one_thing():
    names = Counter(
        node.name
        for package in ("calib_boards", "capture", "rig", "triangulate")
        for file in (SOURCE / package).rglob("*.py")
        for node in ast.parse(file.read_bytes()).body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    assert [name for name, count in names.items() if count > 1] == []
