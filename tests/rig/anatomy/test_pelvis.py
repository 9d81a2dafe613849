"""The hip against a measured and a modelled pelvis."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from benchmarks import hip as benchmark
from rig.anatomy import skeleton_of, tilt
from rig.formats.point_files import read_points
from rig.formats.reference import read_angles
from rig.formats.trc import write_trc
from rig.kinematics.measure import measure_picture, measure_points
from rig.kinematics.neutral import with_neutral
from rig.model.motion import given_points
from rig.simulate.body import JOINTS, SKELETON, pose

UP = np.array([0.0, 0, 1])
PELVIS_M = np.array([[0.05, 0.12, 0.07], [0.05, -0.12, 0.07], [-0.12, 0.04, 0.07], [-0.12, -0.04, 0.07]])
MARKERS = ("LASI", "RASI", "LPSI", "RPSI")


def figure(tilt_deg=None, labels=MARKERS, up=UP, turn=None, **angles):
    """Four frames of one pose, with pelvis markers if it has a tilt."""
    xyz, joints = pose(angles), JOINTS
    if tilt_deg is not None:
        markers = Rotation.from_euler("y", tilt_deg, degrees=True).apply(PELVIS_M)
        markers = markers if len(labels) == 4 else [*markers[:2], markers[2:].mean(axis=0)]
        xyz, joints = np.vstack([xyz, markers]), (*JOINTS, *labels)
    xyz = xyz if turn is None else turn.apply(xyz)
    return given_points(skeleton_of(joints), np.arange(4) / 30, np.tile(xyz, (4, 1, 1)), up)


def basis(result):
    return next(d["basis"] for d in result.summary["definitions"] if d["name"] == "hip_flexion")


@given(st.floats(-20, 40), st.floats(-20, 110), st.floats(-20, 50), st.floats(-180, 180))
def test_markers_give_the_posed_pelvis_whichever_way_it_faces(tilt_deg, thigh, abduction, heading):
    turn = Rotation.from_euler("z", heading, degrees=True)
    points = figure(tilt_deg, turn=turn, hip_flexion_l=thigh, hip_abduction_l=abduction)
    got = measure_points(points).angles.iloc[0]
    names = ["pelvis_tilt", "hip_flexion_l", "hip_abduction_l", "thigh_trunk_flexion_l"]
    assert got[names].tolist() == pytest.approx([tilt_deg, thigh + tilt_deg, abduction, thigh], abs=2e-3)


@pytest.mark.parametrize(
    "labels",
    [
        ("L.ASIS", "r.ASIS", "L.PSIS", "r.PSIS"),
        ("left_asis", "right_asis", "left_psis", "right_psis"),
        ("Ann:LASI", "Ann:RASI", "Ann:SACR"),
    ],
)
def test_the_pelvis_is_found_under_any_usual_labels(labels):
    result = measure_points(figure(15, labels, up=None))
    assert (basis(result), result.angles["hip_flexion_r"][0]) == ("measured", 15)
    assert result.refusals["pelvis_tilt"][0] == "no_floor"


def test_a_lost_marker_is_a_gap_but_one_never_seen_leaves_the_hip_to_the_model(tmp_path):
    points = figure(15)
    points.xyz_m[:2, -1] = np.nan
    write_trc(tmp_path / "lost.trc", points)
    result = measure_points(read_points(tmp_path / "lost.trc"))
    assert (basis(result), result.angles["hip_flexion_l"].count()) == ("measured", 2)
    points.xyz_m[:, -1] = np.nan
    write_trc(tmp_path / "never.trc", points)
    result = measure_points(read_points(tmp_path / "never.trc"))
    assert (basis(result), result.angles["hip_flexion_l"].count()) == ("modelled", 4)
    assert result.refusals["pelvis_tilt"][0] == "not_observable"


@pytest.mark.parametrize(
    "posed",
    [
        {"turn": Rotation.from_euler("y", -90, degrees=True)},
        {"turn": Rotation.from_euler("y", 90, degrees=True)},
        {"turn": Rotation.from_euler("x", 80, degrees=True)},
        {"trunk_flexion": 70, "hip_flexion_l": 70, "hip_flexion_r": 70},
    ],
    ids=["supine", "prone", "on one side", "touching the toes"],
)
def test_the_model_refuses_poses_that_it_never_saw(posed):
    result = measure_points(figure(**posed))
    assert result.refusals["hip_flexion_l"][0] == "outside_model"
    assert result.angles["thigh_trunk_flexion_l"].count() == 4


def test_a_file_of_someone_lying_down_is_not_taken_for_upright(tmp_path):
    write_trc(tmp_path / "supine.trc", figure(turn=Rotation.from_euler("y", -90, degrees=True)))
    assert measure_points(read_points(tmp_path / "supine.trc")).refusals["hip_flexion_l"][0] == "no_floor"


def test_one_camera_has_the_model_for_no_vertical_and_its_error():
    points = figure(up=None, hip_flexion_l=20, hip_flexion_r=80, knee_flexion_r=60)
    solid = measure_points(points)
    flat = measure_picture(points.xyz_m[..., [0, 2]] * (300, -300), points.time_s, SKELETON, cutoff_hz=0)
    assert basis(flat) == basis(solid) == "modelled without a vertical"
    assert flat.angles["hip_flexion_r"][0] == pytest.approx(solid.angles["hip_flexion_r"][0], abs=0.01)
    assert flat.angles_sd["hip_flexion_r"][0] > 10


def test_a_zero_serves_only_a_hip_of_its_own_basis():
    marked, plain = (measure_points(figure(tilt_deg)) for tilt_deg in (25, None))
    assert with_neutral(plain, marked).angles["hip_flexion_l"][0] == pytest.approx(0, abs=0.01)
    kept = with_neutral(marked, plain)
    assert kept.angles["hip_flexion_l"][0] == 25
    assert "keeps its own zero" in kept.summary["notes"][-1]


@pytest.fixture(scope="module")
def readings(data):
    return benchmark.readings(benchmark.trials(data))


@pytest.mark.parametrize("name", ["WITH_LEAN", "WITHOUT_LEAN"])
@pytest.mark.long
def test_the_model_is_the_fit_and_holds_for_people_left_out(readings, name):
    form, model = benchmark.FORMS[name], getattr(tilt, name)
    np.testing.assert_allclose(np.take(model.coefficients, form), benchmark.fit(readings, form), rtol=0.01)
    hip = benchmark.left_out(readings, form)
    assert (np.array(list(benchmark.figures(readings, hip).values())) <= (6.5, 7.2, 9.0)).all()
    assert 0.85 < (abs(hip - readings["vicon"]) < 1.96 * model.error_deg(readings["thighs"])).mean() < 0.99


@pytest.mark.parametrize(
    "name", ["walks-on-plates/NP1001a16.c3d", "plug-in-gait/gaitalytics_treadmill_events.c3d"]
)
def test_markers_give_vicons_hip_and_tilt_even_without_shoulders(data, name):
    columns = ["hip_flexion_l", "hip_flexion_r", "pelvis_tilt"]
    ours, vicon = measure_points(read_points(data / "motion" / name)), read_angles(data / "motion" / name)[0]
    assert (ours.angles[columns] - vicon[columns]).abs().mean(skipna=False).max() < 0.5


def test_skin_markers_alone_give_joint_centres_near_vicons(data, tmp_path):
    vicon = read_points(data / "motion/plug-in-gait/gaitalytics_test_small.c3d")
    legs = [f"{side}_{joint}" for side in ("left", "right") for joint in ("hip", "knee", "ankle")]
    kept = [index for index, joint in enumerate(vicon.joints) if joint not in legs]
    skeleton = skeleton_of(vicon.joints[index] for index in kept)
    write_trc(tmp_path / "skin.trc", replace(vicon, skeleton=skeleton, xyz_m=vicon.xyz_m[:, kept]))
    ours = read_points(tmp_path / "skin.trc")
    found_m, true_m = (p.stood_up(UP)[:, [p.joints.index(joint) for joint in legs]] for p in (ours, vicon))
    assert np.linalg.norm(found_m - true_m, axis=-1).mean(axis=0).max() < 0.015
    assert ours.notes[-1].code == "centres_from_markers"


def test_opencaps_markers_or_its_video_keypoints_are_measured_and_agree(data):
    path = data / "motion/opencap-walk/walking1.trc"
    markers, video = (measure_points(read_points(path, skeleton=name)) for name in (None, "body-25"))
    assert (basis(markers), basis(video)) == ("measured", "modelled")
    assert "keypoints were measured" in video.summary["notes"][0]
    assert (markers.angles - video.angles).filter(like="hip_flexion").abs().mean(skipna=False).max() < 6
    # The file's own regression, Harrington's too, in the direction of the walk.
    assert (markers.points["right_hip_x"] - markers.points["R_HJC_reg_x"]).abs().mean() < 0.005
