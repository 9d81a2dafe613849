import subprocess
import sys

import numpy as np
import pytest

from tests.rig.scenes import wandering, write_trial

PROGRAM = """
import gc, sys, numba, rig
from rig.pipeline.kernels import loading_kernels

def loaded():
    kernels = (each for each in gc.get_objects() if type(each) is numba.core.registry.CPUDispatcher)
    return {(each.__name__, types) for each in kernels for types in each.signatures}

with loading_kernels(rig.read_calibration(sys.argv[1] + "/calibration.toml")):
    pass
ahead = loaded()
rig.replay(sys.argv[1], fps=30, person=1)
print(len(ahead), loaded() - ahead)
"""


@pytest.mark.long
def test_a_replay_of_two_people_needs_no_kernel_but_those_loaded_ahead(tmp_path):
    time_s = np.arange(30) / 30
    write_trial(tmp_path, wandering(time_s), wandering(time_s, 1) + np.array([0.8, 0.8, 0]))
    done = subprocess.run([sys.executable, "-c", PROGRAM, tmp_path], capture_output=True, text=True)
    assert done.stdout.strip() == "6 set()", done.stderr
