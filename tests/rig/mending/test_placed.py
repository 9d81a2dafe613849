"""Triangulating a joint that was placed by hand."""

import numpy as np

from rig.mending.placed import triangulate_mended
from rig.model.mends import Mended
from rig.reconstruction.points import triangulate_body
from rig.simulate.body import SKELETON
from rig.simulate.rigs import surround
from tests.rig.planted import KNEE, TIME_S, WRONG, squatting, two_cameras


def test_a_second_view_that_agrees_by_chance_is_refused_throughout_and_not_only_where_it_is_worst():
    cameras, truth_m = two_cameras(), squatting()
    ray = cameras["cam1"].position_m - truth_m[WRONG, KNEE]
    wrong_m = truth_m.copy()
    # The limb's stretch wavers round the limit.
    wrong_m[WRONG, KNEE] += (
        np.resize([0.11, 0.14], len(ray))[:, None] * ray / np.linalg.norm(ray, axis=1)[:, None]
    )
    pixels = cameras.project(wrong_m)
    placed = np.zeros(pixels.shape[:3], bool)
    placed[0, WRONG, KNEE] = True
    points = triangulate_mended(
        cameras,
        Mended(pixels, placed, placed, ("used",)),
        SKELETON,
        lambda pixels, skeleton: triangulate_body(cameras, pixels, TIME_S, skeleton, 6.0),
    )
    assert np.flatnonzero(np.isnan(points.xyz_m[:, KNEE, 0])).tolist() == WRONG.tolist()


def test_placing_a_joint_where_it_was_found_changes_nothing_though_a_camera_is_a_little_off():
    cameras = surround(4)
    pixels = cameras.project(squatting()) + np.reshape([[8, 0], [-2, -3], [7, 6], [1, -3]], (4, 1, 1, 2))
    placed = np.zeros(pixels.shape[:3], bool)
    placed[:2, WRONG, KNEE] = True

    def triangulate(pixels, skeleton):
        return triangulate_body(cameras, pixels, TIME_S, skeleton, 6.0)

    points = triangulate_mended(cameras, Mended(pixels, placed, placed, ("used",)), SKELETON, triangulate)
    assert abs(points.xyz_m - triangulate(pixels, SKELETON).xyz_m).max() < 1e-4
