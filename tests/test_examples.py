import os
import re
import runpy
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import rig
from rig.simulate.walk import STRIDE_M, STRIDE_S

EXAMPLES = Path(__file__).parents[1] / "examples"


def figures(name, capsys):
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    return [float(figure) for figure in re.findall(r"\d+(?:\.\d+)?", capsys.readouterr().out)]


def test_reprojection_error_falls_while_the_true_error_does_not(capsys):
    shown = figures("objective_is_not_accuracy.py", capsys)
    for before_px, before_mm, after_px, after_mm in (shown[:4], shown[4:]):
        assert after_px < 0.95 * before_px
        assert after_mm > 0.95 * before_mm


def test_the_triangulated_ball_falls_as_gravity_has_it(capsys):
    assert abs(figures("triangulate_points.py", capsys)[0] - 9.81) < 0.05


def test_the_recorded_squat_is_as_deep_as_the_simulated_one(capsys):
    assert figures("record_and_replay.py", capsys)[:2] == [95, 1]


@pytest.mark.long
def test_the_notebook_goes_from_a_folder_of_trials_to_a_figure_a_table_and_a_paragraph(tmp_path, monkeypatch):
    notebook = nbformat.read(EXAMPLES / "study.ipynb", as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in cells)
    for name in ("TMPDIR", "IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    # The kernel imports the same `rig` as this test, wherever it starts.
    monkeypatch.setenv("PYTHONPATH", str(Path(rig.__file__).parents[1]), prepend=os.pathsep)
    NotebookClient(notebook, timeout=600, startup_timeout=300).execute(cwd=str(tmp_path))
    _, trials, figure, table, paragraph = (cell.outputs[-1] for cell in cells)
    rows = re.findall(r"<tr>.*?</tr>", trials.data["text/html"], re.DOTALL)
    assert ["P06/squat" in row for row in rows if "knee_flexion" in row or "hip_flexion" in row] == [True]
    traces = figure.data["application/vnd.plotly.v1+json"]["data"]
    # Two movements and two angles, each with a band and a mean for each side.
    assert len(traces) == 16
    speed_m_s, people = re.search(r"speed_m_s +left +(\S+) +\S+ +(\d+)", table.data["text/plain"]).groups()
    assert (float(speed_m_s), people) == (pytest.approx(STRIDE_M / STRIDE_S, abs=0.1), "6")
    assert "12 measured trials (squat: 6, walk: 6) of 6 participants" in paragraph.text
