from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import least_squares

from rig.formats.calibration import read_calibration
from rig.formats.keypoints import find_keypoint_files
from rig.simulate.rigs import surround

POINTS_M = np.random.default_rng(0).uniform((-1, -1, 0.3), (1, 1, 1.8), (50, 100, 3))


@given(st.integers(2, 9), st.integers(0, 1000))
def test_points_come_back_from_their_pixels(count, seed):
    rig = surround(count, arc_deg=150, seed=seed)
    np.testing.assert_allclose(rig.triangulate(rig.project(POINTS_M)), POINTS_M, atol=1e-8)


def test_a_point_is_the_one_nearest_to_all_its_rays():
    rig = surround(5)
    pixels = rig.project(POINTS_M[0, 0]) + np.random.default_rng(1).normal(0, 8, (5, 2))
    rays = rig.rays(pixels)
    nearest = least_squares(lambda x: np.cross(x - rig.positions_m, rays).ravel(), np.zeros(3), xtol=1e-14).x
    np.testing.assert_allclose(rig.triangulate(pixels), nearest, atol=1e-7)


def test_two_views_make_a_point_and_one_does_not():
    rig = surround(4)
    pixels = rig.project(POINTS_M[0, :2])
    pixels[2:, 0] = pixels[1:, 1, 0] = np.nan
    points_m = rig.triangulate(pixels)
    np.testing.assert_allclose(points_m[0], POINTS_M[0, 0], atol=1e-8)
    assert np.isnan(points_m[1]).all()


def test_pixels_of_the_wrong_shape_are_refused_with_the_right_one():
    with pytest.raises(ValueError, match=r"\(4, \.\.\., 2\).*cam1"):
        surround(4).triangulate(np.zeros((10, 4, 2)))
    assert surround(4).triangulate(np.zeros((4, 0, 2))).shape == (0, 3)


@given(st.integers(0, 1000))
def test_views_that_disagree_are_the_ones_left_out(seed):
    rig, random = surround(7), np.random.default_rng(seed)
    pixels = rig.project(POINTS_M[0]) + random.normal(0, 0.5, (7, 100, 2))
    wrong = random.random((7, 100)).argsort(axis=0) < 2
    pixels[wrong] += random.choice([-1, 1], (200, 2)) * random.uniform(40, 200, (200, 2))
    np.testing.assert_array_equal(rig.agreeing_views(pixels, 0.015), ~wrong)


def test_selecting_cameras_keeps_their_blocks_of_the_covariance():
    rig = replace(surround(3), covariance=np.diag([1.0, 1, 2, 2, 3, 3]))
    assert rig.select(["cam3", "cam1"]).covariance.diagonal().tolist() == [3, 3, 1, 1]


def test_a_real_mouse_triangulates_as_it_does_in_aniposelib(data):
    cameras = pytest.importorskip("aniposelib.cameras")
    folder = data / "boards/mouse-rig"
    files = find_keypoint_files(sorted((folder / "keypoints").iterdir()))
    pixels = np.stack([file.read().pixels for file in files.values()]).reshape(4, -1, 2)
    theirs_mm = cameras.CameraGroup.load(str(folder / "calibration.toml")).triangulate(pixels)
    ours_mm = 1e3 * read_calibration(folder / "calibration.toml").triangulate(pixels)
    apart_mm = np.linalg.norm(ours_mm - theirs_mm, axis=-1)
    # Its DLT minimises a slightly different sum. The rays themselves miss the points by over 1 mm.
    assert np.median(apart_mm) < 0.2
    assert apart_mm.max() < 1
