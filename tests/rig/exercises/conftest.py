import numpy as np
import pytest

from rig.exercises.recording import Recording
from rig.pipeline.scoring.dataset import Source
from rig.pipeline.scoring.example import write_example
from rig.pipeline.scoring.score import train_model
from rig.simulate.exercises import JOINTS, perform


@pytest.fixture(scope="session")
def simulate():
    def recording(exercise, quality=0.7, seed=999, repetitions=5):
        done = perform(exercise, quality, seed, repetitions)
        return Recording(
            "take", JOINTS, done.time_s, done.xyz_m, np.array([0.0, 1, 0]), done.quaternions, "kinect"
        )

    return recording


@pytest.fixture(scope="session")
def arm_lifts(tmp_path_factory):
    """Thirty people in KIMORE's layout."""
    root = tmp_path_factory.mktemp("arm-lifts")
    write_example(root, 30, exercises=(1,), repetitions=2)
    return root


@pytest.fixture(scope="session")
def body_model(arm_lifts, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "body.model"
    train_model(Source(arm_lifts), "1", path)
    return path


@pytest.fixture(scope="session")
def headset_model(arm_lifts, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "headset.model"
    train_model(Source(arm_lifts, "head-hands"), "1", path)
    return path
