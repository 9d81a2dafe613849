from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from rig.anatomy import ANGLES
from rig.kinematics.series import joint_angles
from rig.model.angles import by_column
from rig.model.motion import Points
from rig.model.reasons import Reason
from rig.reconstruction.points import triangulate_body
from rig.simulate.body import SKELETON, exercise, pose
from rig.simulate.rigs import UP, surround
from triangulate import parameters

COLUMNS = tuple(by_column(ANGLES))
TIME_S = np.arange(240) / 60
XYZ = exercise(TIME_S)
TWISTS = [index for index, column in enumerate(COLUMNS) if "rotation" in column]


def from_file(xyz):
    return joint_angles(Points(SKELETON, TIME_S, xyz, np.zeros(xyz.shape[:2], np.uint8), UP))


def through(rig, noise, cutoff_hz=6.0):
    return joint_angles(triangulate_body(rig, rig.project(XYZ) + noise, TIME_S, SKELETON, cutoff_hz))


def white(rig, px=3):
    return np.random.default_rng(0).normal(0, px, (len(rig), *XYZ.shape[:2], 2))


def held(readings):
    ratio = abs(readings.degrees - from_file(XYZ).degrees) / readings.random_sd_deg
    ratio = np.delete(ratio, COLUMNS.index("pelvis_rotation"), axis=1)
    return np.mean(ratio[np.isfinite(ratio)] < 1.96)


@pytest.mark.parametrize("cutoff_hz", [0, 6])
@pytest.mark.parametrize("rig", [surround(3), surround(6), surround(3, arc_deg=40)], ids=["3", "6", "arc"])
def test_intervals_hold_the_truth(rig, cutoff_hz):
    assert 0.92 < held(through(rig, white(rig), cutoff_hz)) < 0.98


def test_a_detector_that_errs_the_same_way_for_a_while_gets_wider_intervals():
    rig = surround(6)
    assert 0.9 < held(through(rig, lfilter([0.3], [1, -0.95], white(rig), axis=1))) < 0.99


def test_a_spell_in_which_a_joint_shakes_gets_wider_intervals_than_the_rest():
    rig, knee = surround(3), COLUMNS.index("knee_flexion_l")
    noise = white(rig, 1)
    noise[:, 100:120, SKELETON.joints.index("left_knee")] *= 4
    steady, shaken = (through(rig, error).random_sd_deg[:, knee] for error in (white(rig, 1), noise))
    assert (shaken / steady)[105:115].min() > 2
    assert (shaken / steady)[150:].max() < 1.3


def test_points_from_a_file_get_intervals_from_their_jitter():
    assert 0.92 < held(from_file(XYZ + np.random.default_rng(0).normal(0, 0.004, XYZ.shape))) < 0.98


def test_the_calibrations_share_matches_rigs_that_are_wrong_by_that_much():
    rig, random, sd_m = surround(3), np.random.default_rng(0), 0.02
    variances = np.zeros((3, parameters.COUNT))
    variances[:, 3:6] = sd_m**2
    stated = through(replace(rig, covariance=np.diag(variances.ravel())), 0).random_sd_deg
    tries = []
    for _ in range(60):
        moved = tuple(replace(c, translation_m=c.translation_m + random.normal(0, sd_m, 3)) for c in rig)
        xyz = replace(rig, cameras=moved).triangulate(rig.project(XYZ[::60]))
        tries.append(
            joint_angles(Points(SKELETON, TIME_S[:4], xyz[:3], np.zeros(xyz.shape[:2], np.uint8)[:3])).degrees
        )
    knee = COLUMNS.index("knee_flexion_l")
    assert stated[60, knee] == pytest.approx(np.std(tries, axis=0)[1, knee], rel=0.3)


@pytest.mark.parametrize(
    ("rig", "noise_px", "weak"),
    [(surround(3), 3, False), (surround(6), 3, False), (surround(3, arc_deg=40), 0.1, True)],
)
def test_twists_are_refused_for_the_whole_trial_on_a_shallow_arc_alone(rig, noise_px, weak):
    readings = through(rig, white(rig, noise_px))
    assert (readings.reasons[:, TWISTS] == Reason.WEAK_GEOMETRY).any() == weak
    assert np.isnan(readings.degrees[:, TWISTS]).all() == weak
    assert np.isfinite(readings.degrees[:, COLUMNS.index("knee_flexion_l")]).all()


def test_a_twist_that_is_mostly_noise_is_refused_even_with_cameras_all_round():
    rig = surround(4)
    readings = through(rig, white(rig, 20))
    assert np.isnan(readings.degrees[:, COLUMNS.index("shoulder_rotation_l")]).all()


def test_a_reading_that_two_close_cameras_leave_too_uncertain_is_refused():
    rig = surround(2, arc_deg=20)
    readings = through(rig, white(rig, 12), 0)
    assert np.nanmax(readings.random_sd_deg) <= 20
    assert (readings.reasons[:, COLUMNS.index("knee_flexion_l")] == Reason.WEAK_GEOMETRY).mean() > 0.5


def test_the_detectors_error_widens_the_band_but_not_its_random_part():
    readings, knee = through(surround(4), 0), COLUMNS.index("knee_flexion_l")
    assert readings.random_sd_deg[:, knee].max() < 0.1
    assert 6 < readings.sd_deg[:, knee].min() < 8


def test_cameras_that_agree_on_an_impossible_angle_are_not_believed():
    rig, xyz = surround(4), pose({"hip_abduction_l": np.full(240, -80)}) + UP
    readings = joint_angles(triangulate_body(rig, rig.project(xyz), TIME_S, SKELETON))
    assert (readings.reasons[:, COLUMNS.index("hip_abduction_l")] == Reason.IMPLAUSIBLE).all()
