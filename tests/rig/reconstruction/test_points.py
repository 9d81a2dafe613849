import numpy as np
import pytest

from rig.model.reasons import Reason
from rig.reconstruction.points import triangulate_body
from rig.simulate.body import JOINTS, SKELETON
from rig.simulate.rigs import surround
from tests.rig.scenes import distances_mm, wandering
from triangulate.intersect import cofactors, intersections, redundancy, residuals_m

TIME_S = np.arange(90) / 30
TRUTH_M = wandering(TIME_S)
KNEE = JOINTS.index("left_knee")
LEGS = np.array([any(part in joint for part in ("hip", "knee", "ankle", "heel", "toe")) for joint in JOINTS])


def noisy(rig):
    return rig.project(TRUTH_M) + np.random.default_rng(0).normal(0, 1.5, (len(rig), 90, len(JOINTS), 2))


def worst_mm(rig, pixels):
    return distances_mm(triangulate_body(rig, pixels, TIME_S, SKELETON).xyz_m, TRUTH_M).max()


def test_a_wrong_place_that_two_views_agree_on_is_refused_for_its_limb():
    rig = surround(2, arc_deg=90)
    pixels, ankle = noisy(rig), JOINTS.index("left_ankle")
    pixels[:, 40:44, ankle] = rig.project(TRUTH_M[40:44, ankle] + np.array([0.6, 0.6, 0.3]))
    points = triangulate_body(rig, pixels, TIME_S, SKELETON)
    assert (points.reasons[40:44, ankle] == Reason.IMPLAUSIBLE).all()
    assert np.nanmax(distances_mm(points.xyz_m, TRUTH_M)[:, ankle]) < 30


def test_a_view_that_strays_is_dropped():
    rig = surround(4)
    pixels = noisy(rig)
    pixels[1, 20:50, KNEE] += (30, -90)
    assert worst_mm(rig, pixels) < 25
    assert distances_mm(rig.triangulate(pixels), TRUTH_M).max() > 80


@pytest.mark.parametrize(("count", "cameras"), [(4, [2]), (4, [0, 1]), (4, [0, 1, 3]), (3, [1]), (2, [0])])
@pytest.mark.parametrize("legs_only", [False, True])
@pytest.mark.long
def test_swapped_sides_are_mended_even_in_most_of_the_cameras(count, cameras, legs_only):
    rig = surround(count, arc_deg=360 if count > 2 else 90)
    pixels = noisy(rig)
    order = np.where(LEGS | (not legs_only), SKELETON.mirror(), np.arange(len(JOINTS)))
    for camera in cameras:
        pixels[camera, 30:36] = pixels[camera, 30:36][:, order]
    assert worst_mm(rig, pixels) < 35


def test_legs_that_every_camera_swaps_after_a_gap_follow_the_shoulders():
    rig = surround(4)
    pixels = noisy(rig)
    pixels[:, 32:50] = pixels[:, 32:50][:, :, np.where(LEGS, SKELETON.mirror(), np.arange(len(JOINTS)))]
    pixels[:, [30, 31, 50, 51]] = np.where(LEGS[:, None], np.nan, pixels[:, [30, 31, 50, 51]])
    errors_mm = distances_mm(triangulate_body(rig, pixels, TIME_S, SKELETON).xyz_m, TRUTH_M)
    assert errors_mm[32:50].max() < 35


def test_hips_alone_the_wrong_way_round_are_refused():
    rig, hips = surround(4), [JOINTS.index("left_hip"), JOINTS.index("right_hip")]
    pixels = noisy(rig)
    pixels[:, 40, hips] = pixels[:, 40, hips[::-1]]
    points = triangulate_body(rig, pixels, TIME_S, SKELETON)
    assert (points.reasons[40, hips] == Reason.IMPLAUSIBLE).all()
    assert np.nanmax(distances_mm(points.xyz_m, TRUTH_M)) < 35


def test_each_gap_stays_a_gap_and_has_its_reason():
    rig = surround(4)
    pixels = noisy(rig)
    pixels[:, 10, KNEE] = pixels[1:, 20, KNEE] = pixels[2:, 30, KNEE] = np.nan
    pixels[0, 30, KNEE] += (0, 150)
    points = triangulate_body(rig, pixels, TIME_S, SKELETON)
    expected = [Reason.MISSING_KEYPOINT, Reason.TOO_FEW_VIEWS, Reason.TOO_FEW_VIEWS]
    assert points.reasons[[10, 20, 30], KNEE].tolist() == expected
    np.testing.assert_array_equal(np.isnan(points.xyz_m[..., 0]), points.reasons != Reason.MEASURED)
    assert (points.reasons != Reason.MEASURED).sum() == 3


@pytest.mark.parametrize(("arc_deg", "weak"), [(5, True), (20, False)])
def test_rays_too_near_parallel_give_weak_geometry(arc_deg, weak):
    rig = surround(2, arc_deg=arc_deg, seed=3)
    second = rig.cameras[1]
    level_m = second.position_m * (1, 1, 0) + rig.positions_m[0] * (0, 0, 1)
    second.translation_m[:] = -second.rotation @ level_m
    reasons = triangulate_body(rig, rig.project(TRUTH_M), TIME_S, SKELETON).reasons
    assert (reasons == (Reason.WEAK_GEOMETRY if weak else Reason.MEASURED)).all()


def test_cofactors_and_residuals_match_rays_that_err_at_random():
    origins_m, random = surround(3, arc_deg=70).positions_m, np.random.default_rng(0)
    towards_m = np.array([0.2, 0.1, 1.0]) - origins_m[:, None] + random.normal(0, 0.01, (3, 5000, 3))
    rays = towards_m / np.linalg.norm(towards_m, axis=-1, keepdims=True)
    xyz_m = intersections(origins_m, rays)
    np.testing.assert_allclose(np.cov(xyz_m.T) / 0.01**2, cofactors(rays).mean(axis=0), rtol=0.1, atol=0.04)
    squares = (residuals_m(origins_m, rays, xyz_m) ** 2).sum(axis=0) / 0.01**2
    assert squares.mean() == pytest.approx(redundancy(np.ones(3, bool)), rel=0.05)
