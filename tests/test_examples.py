import re
import runpy
from pathlib import Path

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
