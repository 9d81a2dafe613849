"""Against a head and hands that are posed by rotations, and against Vicon's own angles."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import rig
from rig.analyses import movements
from rig.anatomy import ANGLES, skeleton_of
from rig.formats.reference import read_angles
from rig.formats.skeleton import load_skeleton
from rig.kinematics.measure import measure_points
from rig.model.motion import Keypoints, given_points
from rig.simulate.rigs import surround
from rig.simulate.whole_body import SKELETON, whole_body
from tests.rig.scenes import write_calibration, write_openpose

POSE = {
    "neck_flexion": 30,
    "neck_lateral_bend": -20,
    "neck_rotation": 55,
    "forearm_pronation": -60,
    "wrist_flexion": 70,
    "wrist_ulnar_deviation": 25,
    "index_mcp_flexion": -20,
    "middle_pip_flexion": 105,
    "pinky_dip_flexion": 40,
    "thumb_ip_flexion": 50,
}


def measured(xyz_m):
    return measure_points(given_points(SKELETON, np.zeros(1), xyz_m[None]))


def test_each_angle_is_read_back_on_both_sides_however_the_room_lies():
    angles = measured(Rotation.random(random_state=1).apply(whole_body(**POSE))).angles.iloc[0]
    for column, degrees in angles.filter(regex="^(neck|forearm|wrist)|_(mcp|.?ip)_").items():
        assert degrees == pytest.approx(POSE.get(column.removesuffix("_l").removesuffix("_r"), 0), abs=1e-3)


def test_the_signs_are_a_clinics():
    """The figure faces +x with z up, so its right is -y. Its elbows are bent, with the thumbs up."""

    def moved(joint, **pose):
        return (whole_body(**pose) - whole_body())[SKELETON.joints.index(joint)]

    assert moved("nose", neck_flexion=20)[2] < 0
    assert moved("right_ear", neck_lateral_bend=20)[2] < moved("left_ear", neck_lateral_bend=20)[2]
    assert moved("nose", neck_rotation=20)[1] < 0
    assert (
        moved("right_index_mcp", forearm_pronation=40)[1]
        > 0
        > moved("left_index_mcp", forearm_pronation=40)[1]
    )
    assert moved("right_middle_mcp", wrist_flexion=40)[1] > 0
    assert moved("right_middle_mcp", wrist_ulnar_deviation=20)[2] < 0
    assert moved("right_index_tip", index_pip_flexion=40)[1] > 0


@pytest.mark.parametrize(
    ("pose", "column", "reason"),
    [
        ({"elbow_flexion": 17}, "forearm_pronation_r", "limb_too_straight"),
        ({"wrist_ulnar_deviation": 70}, "wrist_flexion_l", "out_of_plane"),
        ({"neck_lateral_bend": 70}, "neck_rotation", "out_of_plane"),
    ],
)
def test_a_pose_that_hides_an_angle_is_refused(pose, column, reason):
    assert measured(whole_body(**pose)).refusals[column][0] == reason


def test_points_that_make_no_hand_or_face_are_refused():
    xyz_m, at = whole_body(), SKELETON.joints.index
    xyz_m[at("left_index_mcp")] = xyz_m[at("left_pinky_mcp")] + (0.03, 0, 0.005)
    xyz_m[:3] = (xyz_m[3] + xyz_m[4]) / 2 + (0.01, 0, 0)
    refused = measured(xyz_m).refusals.iloc[0][["wrist_flexion_l", "ring_pip_flexion_l", "neck_flexion"]]
    assert set(refused) == {"singular_pose"}


@pytest.mark.parametrize(
    ("name", "added"),
    [("kinect-v2", 0), ("plug-in-gait", 0), ("halpe-26", 3), ("blazepose", 3), ("coco-133", 20)],
)
def test_a_skeleton_gains_only_the_angles_whose_points_it_has(name, added):
    assert len(skeleton_of(load_skeleton(name).joints).angles) == len(ANGLES) + added


def test_133_unnamed_points_are_measured_to_the_fingers(tmp_path):
    cameras, time_s = surround(4), np.arange(8) / 30
    xyz_m = np.tile(whole_body(**POSE) + np.array([0, 0, 0.95]), (len(time_s), 1, 1))
    for seed, camera in enumerate(cameras):
        pixels = camera.project(xyz_m) + np.random.default_rng(seed).normal(0, 0.05, (*xyz_m.shape[:2], 2))
        keypoints = Keypoints(SKELETON, time_s, np.arange(len(time_s)), pixels)
        write_openpose(tmp_path / f"{camera.name}_json", keypoints, "coco-133")
    write_calibration(tmp_path / "calibration.toml", cameras)
    angles = rig.replay(tmp_path, fps=30).angles.median()
    for name, degrees in POSE.items():
        assert angles.filter(regex=f"^{name}").to_numpy() == pytest.approx(degrees, abs=2)


def test_a_table_of_133_points_tells_its_unit_by_the_limbs(tmp_path):
    points = measured(whole_body(**POSE)).points
    points.loc[1] = points.loc[0] + 0.01
    points.to_csv(tmp_path / "points.csv", index=False)
    assert rig.angles_from_file(tmp_path / "points.csv").summary["findings"][0]["fields"] == {"unit": "m"}


def test_plug_in_gaits_markers_give_vicons_neck_forearm_and_wrist(data):
    path = data / "motion/walks-on-plates/NP1014a05.c3d"
    theirs = read_angles(path)[0].filter(regex="^(neck|forearm|wrist)")
    error = rig.angles_from_file(path).angles[theirs.columns] - theirs
    assert error.shape[1] == 9
    assert error.filter(regex="^(forearm|wrist)").abs().mean().max() < 1.5
    # The trunk line is not Vicon's thorax, which leaves an offset.
    assert error.filter(like="neck").std().max() < 3
    assert error.filter(like="neck").mean().abs().max() < 20


@pytest.mark.parametrize(
    ("label", "angle", "end"),
    [
        ("neck-flexion", "neck_flexion", ""),
        ("Cervical extension", "neck_flexion", "least"),
        ("neck lateral flexion", "neck_lateral_bend", "least"),
        ("wrist-extension", "wrist_flexion", "least"),
        ("radial deviation", "wrist_ulnar_deviation", "least"),
        ("supination", "forearm_pronation", "least"),
        ("forearm-rotation", "forearm_pronation", ""),
        ("finger-extension", "index_mcp_flexion", "least"),
        ("ring PIP flexion", "ring_pip_flexion", ""),
    ],
)
def test_a_visit_knows_them_by_a_clinics_names(label, angle, end):
    test = movements.tested("trial", label, "left")
    assert (test.angles[0], test.end) == (angle, end)
