from dataclasses import replace

import numpy as np
import pytest

from benchmarks import few_cameras, realistic
from rig.association.sides import mend_sides
from rig.model.reasons import Reason
from rig.model.skeleton import Skeleton
from rig.reconstruction.points import triangulate_body
from rig.simulate.body import JOINTS, SKELETON, exercise, pose
from rig.simulate.rigs import UP, surround
from tests.rig.scenes import distances_mm

TIME_S = np.arange(120) / 60
TRUTH_M = exercise(TIME_S)
HIP = JOINTS.index("left_hip")


def filmed(rig, xyz_m=TRUTH_M):
    pixels = rig.project(xyz_m)
    return pixels + np.random.default_rng(0).normal(0, 1.5, pixels.shape)


def along_the_ray(rig, pixels, frames, joint, metres):
    """The second camera sees the joint further along the first one's ray, so those two agree."""
    ray = TRUTH_M[frames, joint] - rig.positions_m[0]
    wrong_m = TRUTH_M[frames, joint] + metres * ray / np.linalg.norm(ray, axis=1, keepdims=True)
    pixels[1, frames, joint] = rig.cameras[1].project(wrong_m)
    pixels[0, frames, joint] = rig.cameras[0].project(wrong_m)
    return pixels


@pytest.mark.parametrize("skeleton", [SKELETON, Skeleton(JOINTS)], ids=["person", "no segments"])
def test_of_two_pairs_that_agree_the_one_without_a_jump_is_taken(skeleton):
    rig = surround(3)
    points = triangulate_body(rig, along_the_ray(rig, filmed(rig), slice(20, 25), HIP, 0.2), TIME_S, skeleton)
    assert distances_mm(points.xyz_m, TRUTH_M).max() < 25


def test_a_pelvis_that_stays_too_wide_is_mended_by_three_cameras_and_refused_by_two():
    three, frames = surround(3), slice(30, 60)
    pixels = along_the_ray(three, filmed(three), frames, HIP, -0.2)
    assert distances_mm(triangulate_body(three, pixels, TIME_S, SKELETON).xyz_m, TRUTH_M).max() < 25
    points = triangulate_body(three.select(three.names[:2]), pixels[:2], TIME_S, SKELETON)
    assert (points.reasons[frames, HIP] == Reason.IMPLAUSIBLE).all()
    assert np.nanmax(distances_mm(points.xyz_m, TRUTH_M)) < 30


def test_a_swap_along_level_epipolar_lines_is_mended():
    ring = surround(3, 4, 120)
    level = [
        replace(camera, translation_m=-camera.rotation @ (*camera.position_m[:2], 0.95)) for camera in ring
    ]
    rig, xyz_m = replace(ring, cameras=tuple(level)), pose({"knee_flexion_l": np.zeros(120)}) + 0.95 * UP
    pixels = rig.project(xyz_m) + np.random.default_rng(0).normal(0, 3, (3, 120, len(JOINTS), 2))
    swapped = pixels.copy()
    swapped[0, 40:80] = pixels[0, 40:80][:, SKELETON.mirror()]
    assert np.array_equal(mend_sides(rig, swapped, SKELETON), pixels, equal_nan=True)


@pytest.mark.parametrize("rate_hz", [10, 30, 60, 240])
def test_a_sudden_kick_and_a_jump_are_not_taken_for_faults(rate_hz):
    time_s, rig = np.arange(2 * rate_hz) / rate_hz, surround(2, 4, 90)
    kick = np.sin(np.pi * np.clip((time_s - 0.5) / 0.35, 0, 1)) ** 2
    height_m = np.maximum(0, 0.3 - 9.81 / 2 * (time_s - 1.5) ** 2)
    xyz_m = pose({"hip_flexion_r": 70 * kick, "knee_flexion_r": 5 + 30 * kick})
    xyz_m += (0.93 + height_m)[:, None, None] * UP
    assert not triangulate_body(rig, filmed(rig, xyz_m), time_s, SKELETON).reasons.any()


@pytest.mark.long
def test_real_movements_seen_well_lose_next_to_no_point(data):
    rig, sets = surround(2, 4, 90), realistic.SETS[:1]
    for name, truth in realistic.motions(data, sets).items():
        points = triangulate_body(rig, filmed(rig, truth.xyz_m), truth.time_s, truth.skeleton)
        assert np.mean(points.reasons == Reason.IMPLAUSIBLE) < 0.005, name


def test_two_or_three_real_views_seldom_give_a_false_end_and_still_measure(data):
    found = few_cameras.shares(few_cameras.real_subsets(*realistic.subject_pixels(data, "openpose")))
    assert (found.loc["other", "false"] <= 0.03).all()
    found = found.loc["main"]
    assert (found["false"] <= [0.03, 0.011]).all()
    assert (found["seen"] >= [0.5, 0.8]).all()
    assert (found["given"] >= [0.85, 0.98]).all()


def test_the_random_part_of_the_bands_holds_a_real_detectors_faults(data):
    movements = list(enumerate(realistic.motions(data, realistic.SETS[:1]).values()))[1::4]
    found = few_cameras.shares(
        few_cameras.simulated(movements, [realistic.detector_faults(data, "openpose")])
    )
    assert found["held"].between(0.9, 0.995).all()


@pytest.mark.long
def test_blazepose_with_fewer_cameras_says_what_four_say_or_that_it_did_not_see(data):
    rig, pixels = realistic.subject_pixels(data, "blazepose")
    whole, three, two = (
        few_cameras.measured(rig.select(rig.names[kept]), pixels[kept], TIME_S[:100]).summary["angles"]
        for kept in (slice(4), slice(3), slice(2, 4))
    )
    for column in ("pelvis_rotation", "trunk_flexion", "thigh_trunk_flexion_l", "knee_valgus_l"):
        assert (three[column]["range_deg"] or 0) <= whole[column]["range_deg"] + 15
    for column in ("trunk_flexion", "knee_valgus_l"):
        assert three[column]["least_deg"] > whole[column]["least_deg"] - 15
    assert whole["elbow_flexion_r"]["range_deg"] > 65
    assert not two["elbow_flexion_r"]["least_seen"]


@pytest.mark.parametrize("rate_hz", [60, 240])
def test_a_throw_that_three_views_agree_on_is_kept(rate_hz):
    time_s, rig = np.arange(-rate_hz, rate_hz) / rate_hz, surround(3, 4)
    shoulder_deg, elbow_deg = (
        160 - 130 / (1 + np.exp(-time_s / 0.02)),
        100 - 85 * np.exp(-((time_s / 0.06) ** 2)),
    )
    xyz_m = pose({"shoulder_flexion_r": shoulder_deg, "elbow_flexion_r": elbow_deg}) + 0.95 * UP
    assert not triangulate_body(rig, filmed(rig, xyz_m), time_s + 1, SKELETON).reasons.any()


@pytest.mark.parametrize("seed", range(4))
def test_two_cameras_mend_a_view_that_keeps_swapping_and_leave_a_sound_one(data, seed):
    truth = list(realistic.motions(data, realistic.SETS[:1]).values())[5 * seed]
    rig, faults = surround(2, arc_deg=70, seed=seed), realistic.detector_faults(data, "openpose")
    pixels = realistic.film(truth, rig, faults, seed)
    swapped, frames = pixels.copy(), np.arange(pixels.shape[1]) % 40 > 27
    swapped[1, frames] = pixels[1, frames][:, truth.skeleton.mirror()]
    for given, most in ((pixels, 0.01), (swapped, 0.05)):
        assert np.mean(abs(mend_sides(rig, given, truth.skeleton) - pixels) > 0) < most
