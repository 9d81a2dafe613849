import pytest

from rig.pipeline.scoring.datasets import DatasetSource
from rig.pipeline.scoring.example import write_example
from rig.pipeline.scoring.score import train_model


@pytest.fixture(scope="session")
def arm_lifts(tmp_path_factory):
    """Thirty people in KIMORE's layout."""
    root = tmp_path_factory.mktemp("arm-lifts")
    write_example(root, 30, exercises=(1,), repetitions=2)
    return root


@pytest.fixture(scope="session")
def body_model(arm_lifts, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "body.model"
    train_model(DatasetSource(arm_lifts), "1", path)
    return path


@pytest.fixture(scope="session")
def headset_model(arm_lifts, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "headset.model"
    train_model(DatasetSource(arm_lifts, "head-hands"), "1", path)
    return path
