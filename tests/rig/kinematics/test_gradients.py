import numpy as np
import pytest

from rig.anatomy import built_in_skeletons, skeleton_of
from rig.anatomy.bodies import with_own_axes
from rig.formats.point_files import read_points
from rig.kinematics.formulas import angle_gradients, pose_angles
from rig.kinematics.uncertainty import points_in_use
from rig.simulate.rigs import UP


def assert_as_when_every_angle_is_read_for_every_point(xyz_m, skeleton, up):
    degrees = pose_angles(xyz_m, skeleton, up)[0]
    assert np.isfinite(degrees).any()
    for joint, (columns, gradient) in enumerate(
        angle_gradients(xyz_m, skeleton, up, points_in_use(skeleton))
    ):
        moved = np.repeat(xyz_m[None], 3, axis=0)
        moved[:, :, joint] += 1e-6 * np.eye(3)[:, None]
        expected = (pose_angles(moved, skeleton, up)[0] - degrees) / 1e-6
        found = np.zeros_like(expected)
        found[..., columns] = gradient.mT
        known = np.isfinite(expected)
        np.testing.assert_allclose(found[known], expected[known], atol=1e-4, err_msg=skeleton.joints[joint])


@pytest.mark.parametrize("name", built_in_skeletons())
def test_an_angle_moves_only_with_the_points_that_it_names(name):
    skeleton = skeleton_of(built_in_skeletons()[name].joints)
    xyz_m = np.random.default_rng(0).normal(0, 0.3, (8, len(skeleton.joints), 3))
    assert_as_when_every_angle_is_read_for_every_point(xyz_m, with_own_axes(skeleton, xyz_m), UP)


def test_so_does_an_angle_of_a_labs_markers(data):
    points = read_points(min((data / "motion/walks-on-plates").glob("*.c3d")))
    xyz_m = points.xyz_m[:: len(points.xyz_m) // 8]
    assert_as_when_every_angle_is_read_for_every_point(xyz_m, points.skeleton, points.up)
