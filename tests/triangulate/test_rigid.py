import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.spatial.transform import Rotation

from triangulate.pose_graph import groups
from triangulate.rigid import nudge, rotation_deg


@pytest.mark.parametrize("radians", [0, 1e-9, 1e-4, 1, np.pi - 1e-6, np.pi, 5])
def test_rotations_and_their_angles_are_scipys(radians):
    steps = np.random.default_rng(0).normal(size=(4, 5, 6))
    steps[..., :3] *= radians / np.linalg.norm(steps[..., :3], axis=-1, keepdims=True)
    theirs, ours = Rotation.from_rotvec(steps[..., :3].reshape(-1, 3)), nudge(steps)[..., :3, :3]
    assert ours.reshape(-1, 3, 3) == pytest.approx(theirs.as_matrix(), abs=1e-14)
    assert rotation_deg(ours[0, 0]) == pytest.approx(np.degrees(theirs.magnitude()[0]), abs=1e-11)


@pytest.mark.parametrize("seed", range(20))
def test_groups_of_cameras_are_scipys_connected_components(seed):
    joined = np.random.default_rng(seed).random((12, 12)) < 0.06
    label = connected_components(joined, directed=False)[1]
    expected = [np.flatnonzero(label == value).tolist() for value in set(label)]
    assert sorted(groups(12, list(map(tuple, np.argwhere(joined))))) == sorted(expected)
