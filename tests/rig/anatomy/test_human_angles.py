import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from rig.anatomy import ANGLES, skeleton_of
from rig.kinematics.series import joint_angles
from rig.model.angles import by_column
from rig.model.motion import Points
from rig.model.reasons import Reason
from rig.simulate.body import JOINTS, pose

COLUMNS = tuple(by_column(ANGLES))
UP = np.array([0.0, 0, 1])
seeds = st.integers(0, 2**32 - 1)
sides = pytest.mark.parametrize("side", "lr")


def read(**angles):
    return frame_angles(pose(angles), JOINTS, UP)


def frame_angles(xyz, joints, up=None):
    """Each column's degrees in one pose, or the reason for none."""
    gaps = np.where(np.isnan(xyz[None, :, 0]), Reason.TOO_FEW_VIEWS, 0).astype(np.uint8)
    readings = joint_angles(Points(skeleton_of(joints), np.zeros(1), xyz[None], gaps, up))
    found = zip(COLUMNS, readings.degrees[0], readings.reasons[0], strict=True)
    return {column: Reason(reason) if reason else degrees for column, degrees, reason in found}


def trial(xyz, joints=JOINTS, up=UP):
    return joint_angles(
        Points(skeleton_of(joints), np.arange(len(xyz)) / 30, xyz, np.zeros(xyz.shape[:2], np.uint8), up)
    )


def series(xyz, column):
    return trial(xyz).degrees[:, COLUMNS.index(column)]


def contortions(seed):
    """Poses that no body need be able to take, with small toes."""
    joints = (*JOINTS, "left_small_toe", "right_small_toe")
    return np.random.default_rng(seed).normal(size=(3, len(joints), 3)), joints


def test_standing_straight_is_zero_but_for_the_tilt_of_the_pelvis():
    measured = {column: value for column, value in read().items() if not isinstance(value, Reason)}
    assert len(measured) == 25
    assert 10 < measured.pop("hip_flexion_l") == measured.pop("hip_flexion_r") < 15
    assert measured == pytest.approx(dict.fromkeys(measured, 0), abs=1e-9)


@sides
@given(st.floats(-30, 130), st.floats(-25, 60), st.floats(-55, 55), st.floats(18, 150), st.floats(-50, 30))
def test_a_posed_leg_gives_back_its_angles(side, flexion, abduction, rotation, knee, ankle):
    names = "hip_flexion", "hip_abduction", "hip_rotation", "knee_flexion", "ankle_dorsiflexion"
    posed = {
        f"{n}_{side}": v for n, v in zip(names, (flexion, abduction, rotation, knee, ankle), strict=True)
    }
    got = read(**posed, trunk_flexion=20)
    got[f"hip_flexion_{side}"] = got[f"thigh_trunk_flexion_{side}"]
    assert {name: got[name] for name in posed} == pytest.approx(posed, abs=1e-6)
    assert got["trunk_flexion"] == pytest.approx(20)


@sides
@pytest.mark.parametrize("plane", ["flexion", "abduction"])
@given(st.floats(-40, 149), st.floats(-100, 100), st.floats(18, 150))
def test_a_posed_arm_gives_back_its_angles(side, plane, raised, rotation, elbow):
    posed = {
        f"shoulder_{plane}_{side}": raised,
        f"shoulder_rotation_{side}": rotation,
        f"elbow_flexion_{side}": elbow,
    }
    got = read(**posed)
    assert {name: got[name] for name in posed} == pytest.approx(posed, abs=1e-6)
    assert got[f"shoulder_elevation_{side}"] == pytest.approx(abs(raised), abs=1e-6)


def test_the_signs_that_the_figure_has_no_joint_for():
    joints = (*JOINTS, "right_small_toe")

    def after(column, **moves):
        xyz = np.vstack([pose({}), pose({})[JOINTS.index("right_big_toe")] - (0, 0.07, 0)])
        for joint, move in moves.items():
            xyz[joints.index(joint)] += move
        return frame_angles(xyz, joints, UP)[column]

    assert after("ankle_inversion_r", right_small_toe=(0, 0, -0.07)) == pytest.approx(45)
    assert after("knee_valgus_r", right_knee=(0, 0.05, 0)) == pytest.approx(13.42, abs=0.01)
    assert after("pelvis_obliquity", right_hip=(0, 0, -0.2)) == pytest.approx(45)
    assert after("trunk_rotation", right_shoulder=(-0.19, 0, 0), left_shoulder=(0.19, 0, 0)) == pytest.approx(
        45
    )
    rightward = dict.fromkeys(("left_shoulder", "right_shoulder"), (0, -0.52, 0))
    assert after("trunk_lateral_bend", **rightward) == pytest.approx(45)


@given(seeds, st.floats(0.01, 1000))
def test_turning_moving_and_scaling_the_world_changes_nothing(seed, scale):
    xyz, joints = contortions(seed)
    turn = Rotation.random(rng=seed).as_matrix()
    before, after = trial(xyz, joints), trial(scale * (xyz @ turn.T + (3, -7, 2)), joints, turn @ UP)
    np.testing.assert_allclose(after.degrees, before.degrees, atol=1e-6)
    np.testing.assert_array_equal(after.reasons, before.reasons)


@given(seeds)
def test_mirroring_swaps_left_and_right(seed):
    xyz, joints = contortions(seed)
    before, after = trial(xyz, joints), trial(xyz[:, skeleton_of(joints).mirror()] * (1, -1, 1), joints)
    for index, column in enumerate(COLUMNS):
        twin = column[:-2] + {"_l": "_r", "_r": "_l"}.get(column[-2:], column[-2:])
        sign = -1 if twin == column and column != "trunk_flexion" else 1
        np.testing.assert_allclose(
            after.degrees[:, COLUMNS.index(twin)], sign * before.degrees[:, index], atol=1e-6
        )


@given(seeds)
def test_every_cell_has_a_value_or_a_reason_and_never_both(seed):
    xyz, joints = contortions(seed)
    xyz[0, seed % len(joints)] = np.nan
    xyz[1, seed % 7] = xyz[1, seed % 11]
    readings = trial(xyz, joints)
    np.testing.assert_array_equal(np.isnan(readings.degrees), readings.reasons != Reason.MEASURED)


@sides
@pytest.mark.parametrize(
    ("posed", "column", "expected"),
    [
        ({"knee_flexion": 16}, "hip_rotation", Reason.LIMB_TOO_STRAIGHT),
        ({"knee_flexion": 19}, "hip_rotation", 0),
        ({"knee_flexion": -22}, "hip_rotation", Reason.LIMB_TOO_STRAIGHT),
        ({"knee_flexion": -22}, "knee_flexion", -22),
        ({"elbow_flexion": 16}, "shoulder_rotation", Reason.LIMB_TOO_STRAIGHT),
        ({"shoulder_abduction": 65}, "shoulder_flexion", Reason.OUT_OF_PLANE),
        ({"shoulder_abduction": 62}, "shoulder_flexion", 0),
        ({"shoulder_abduction": 160}, "shoulder_flexion", Reason.OUT_OF_PLANE),
        ({"shoulder_flexion": 160}, "shoulder_abduction", Reason.OUT_OF_PLANE),
        ({"shoulder_flexion": 190}, "shoulder_flexion", 190),
        ({"shoulder_flexion": 155, "elbow_flexion": 90}, "shoulder_rotation", Reason.SINGULAR_POSE),
        ({"hip_abduction": 70}, "hip_flexion", Reason.OUT_OF_PLANE),
        ({"hip_abduction": 70, "knee_flexion": 90}, "hip_rotation", Reason.SINGULAR_POSE),
        ({"hip_rotation": -120, "knee_flexion": 100}, "knee_flexion", 100),
        ({"knee_flexion": 61}, "knee_valgus", Reason.OUT_OF_PLANE),
        ({}, "ankle_inversion", Reason.MISSING_KEYPOINT),
    ],
)
def test_gates(side, posed, column, expected):
    got = read(**{f"{name}_{side}": value for name, value in posed.items()})[f"{column}_{side}"]
    assert isinstance(got, Reason) == isinstance(expected, Reason)
    assert got == pytest.approx(expected, abs=1e-9)


def test_only_angles_that_need_the_vertical_miss_it():
    refused = {column for column, got in frame_angles(pose({}), JOINTS).items() if got is Reason.NO_FLOOR}
    assert refused == {"trunk_flexion", "trunk_lateral_bend", "pelvis_obliquity", "pelvis_rotation"}
    assert read()["pelvis_tilt"] is Reason.NOT_OBSERVABLE


def test_a_lost_point_hands_on_its_reason_to_the_angles_that_need_it():
    xyz = pose({"knee_flexion_r": 90})
    xyz[JOINTS.index("left_hip")] = np.nan
    got = frame_angles(xyz, JOINTS, UP)
    assert got["hip_flexion_r"] is Reason.TOO_FEW_VIEWS
    assert got["knee_flexion_r"] == pytest.approx(90)


def test_a_knock_knee_passes_into_hyperextension_without_a_jump():
    xyz = pose({"knee_flexion_r": np.arange(60, -15, -0.5)})
    xyz[:, JOINTS.index("right_ankle"), 1] -= 0.07
    knee = series(xyz, "knee_flexion_r")
    assert abs(np.diff(knee)).max() < 2.5
    assert knee[-1] < -10


def test_turning_on_the_spot_counts_on_past_a_full_circle():
    rightward = np.arange(0.0, 500, 10)
    turns = Rotation.from_euler("z", 40 - rightward[:, None], degrees=True).as_matrix()
    np.testing.assert_allclose(series(pose({}) @ turns.mT, "pelvis_rotation"), rightward, atol=1e-6)


def test_an_arm_raised_across_the_chest_does_not_leap_to_269_degrees():
    abduction = series(pose({"shoulder_abduction_r": np.arange(-70.5, -110, -1)}), "shoulder_abduction_r")
    assert np.nanmax(abduction) == pytest.approx(-70.5)
