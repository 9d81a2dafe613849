import numpy as np
import pytest

from rig.analyses.repetitions.performance import Performance
from rig.simulate.exercises import JOINTS, perform


@pytest.fixture(scope="session")
def simulate():
    def recording(exercise, quality=0.7, seed=999, repetitions=5):
        done = perform(exercise, quality, seed, repetitions)
        return Performance(
            "take", JOINTS, done.time_s, done.xyz_m, np.array([0.0, 1, 0]), done.quaternions, "kinect"
        )

    return recording
