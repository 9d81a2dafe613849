import subprocess
import sys

import pytest

from tests.rig.scenes import write_trial


@pytest.mark.long
def test_a_keypoint_replay_loads_none_of_the_slowest_libraries(tmp_path):
    slowest = {"scipy.signal", "scipy.stats", "scipy.optimize", "onnxruntime"}
    replay = "rig.replay(sys.argv[1], out=sys.argv[2], fps=30)"
    code = f"import sys, rig; {replay}; print({slowest} & sys.modules.keys())"
    command = [sys.executable, "-c", code, write_trial(tmp_path / "trial"), tmp_path / "results"]
    assert subprocess.check_output(command, text=True).strip() == "set()"


def test_a_calibration_from_a_board_begins_before_the_slow_libraries_have_loaded():
    code = "import sys, rig.cli.calibrate_runs; print({'numba', 'pandas', 'scipy'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
