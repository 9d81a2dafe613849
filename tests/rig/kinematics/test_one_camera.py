import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from rig.anatomy import skeleton_of
from rig.kinematics.measure import measure_picture
from rig.simulate.body import JOINTS, SKELETON, pose
from rig.simulate.rigs import looking_at
from triangulate import Camera, Lens

TIME_S = np.arange(90) / 30
RISE = np.sin(np.pi * TIME_S / 3) ** 2
POSED = {
    "knee_flexion_r": -10 + 110 * RISE,
    "hip_flexion_r": -15 + 90 * RISE,
    "ankle_dorsiflexion_r": -20 + 40 * RISE,
    "shoulder_flexion_r": -30 + 215 * RISE,
    "elbow_flexion_r": -8 + 120 * RISE,
}


def seen(posed=POSED, turn_deg=0.0):
    """From far away on the figure's right, so that it faces the picture's right."""
    turns = Rotation.from_euler("z", np.broadcast_to(turn_deg, len(TIME_S))[:, None], degrees=True)
    return (pose(posed) @ turns.as_matrix().mT)[..., [0, 2]] * (300, -300) + 500


def measured(pixels, joints=JOINTS, **options):
    return measure_picture(pixels, TIME_S, skeleton_of(joints), cutoff_hz=0, **options)


@pytest.mark.parametrize("turn_deg", [0, 180])
def test_side_on_gives_the_posed_angles_with_hyperextension_negative(turn_deg):
    result = measured(seen(turn_deg=turn_deg))
    for column, posed in POSED.items():
        np.testing.assert_allclose(result.angles[column.replace("hip", "thigh_trunk")], posed, atol=1e-3)
    assert result.summary["view"]["facing_right_share"] == (turn_deg == 0)


def test_a_mirrored_or_rolled_video_gives_the_same_angles():
    pixels = seen(turn_deg=12) + np.random.default_rng(0).normal(0, 2, (90, len(JOINTS), 2))
    plain = measured(pixels).angles
    np.testing.assert_allclose(measured(pixels * (-1, 1)).angles, plain, atol=1e-3)
    np.testing.assert_allclose(measured(pixels[..., ::-1] * (-1, 1)).angles, plain, atol=1e-3)
    relabelled = measured(pixels[:, SKELETON.mirror()] * (-1, 1)).angles
    np.testing.assert_allclose(relabelled["knee_flexion_l"], plain["knee_flexion_r"], atol=1e-3)


@pytest.mark.parametrize("turn_deg", [0, 20, 45, 60])
def test_obliquity_is_reported_and_gates(turn_deg):
    result = measured(seen(turn_deg=turn_deg))
    assert result.summary["view"]["median_obliquity_deg"] == pytest.approx(turn_deg, abs=8)
    assert (result.refusals["knee_flexion_r"] == "oblique_view").all() == (turn_deg > 30)


def test_someone_who_turns_round_is_never_read_with_the_wrong_sign():
    result = measured(seen({"knee_flexion_r": np.full(90, -9.0)}, np.interp(TIME_S, (1, 2), (0, 180))))
    knee = result.angles["knee_flexion_r"]
    assert knee.iloc[[0, -1]].tolist() == [-9, -9]
    assert knee.max() < -7


def test_a_thigh_that_points_at_the_lens_is_foreshortened():
    refusals = measured(seen({"hip_abduction_r": np.full(90, 60.0)})).refusals
    assert (refusals[["hip_flexion_r", "knee_flexion_r"]] == "foreshortened").all(axis=None)
    assert refusals["knee_flexion_l"].isna().all()


def test_an_upper_arm_that_looks_short_for_its_forearm_is_foreshortened():
    # Near the lens the whole arm is magnified, so against the trunk alone it would pass.
    pixels = seen({"shoulder_abduction_r": np.full(90, 45.0)})
    shoulder, elbow, wrist = (JOINTS.index(f"right_{joint}") for joint in ("shoulder", "elbow", "wrist"))
    pixels[:, elbow] += 0.2 * (pixels[:, elbow] - pixels[:, shoulder])
    pixels[:, wrist] = pixels[:, elbow] + 1.2 * (seen()[0, wrist] - seen()[0, elbow])
    refusals = measured(pixels).refusals
    assert (refusals[["shoulder_flexion_r", "elbow_flexion_r"]] == "foreshortened").all(axis=None)
    assert refusals["elbow_flexion_l"].isna().all()


def test_with_no_feet_face_or_bend_the_facing_is_unknown():
    kept = [i for i, joint in enumerate(JOINTS) if not joint.endswith(("nose", "heel", "toe"))]
    result = measured(seen({"hip_flexion_r": 20 * RISE})[:, kept], [JOINTS[i] for i in kept])
    assert (result.refusals["hip_flexion_r"] == "facing_unknown").all()


def test_nothing_that_needs_depth_is_given():
    result = measured(seen())
    flat = ("knee_flex", "hip_flex", "thigh_trunk", "ankle_dorsi", "shoulder_flex", "elbow_flex", "time_s")
    others = [column for column in result.refusals if not column.startswith(flat)]
    assert (result.refusals[others] == "not_observable").all(axis=None)
    assert list(result.points) == ["time_s"]


def test_a_calibration_takes_out_the_lens_distortion():
    matrix, position = np.array([[500.0, 0, 640], [0, 500, 360], [0, 0, 1]]), np.array([1.5, -2.5, 0])
    rotation = looking_at(position, (1.5, 0, 0))
    camera = Camera(
        "side", Lens((1280, 720), matrix, np.array([-0.3, 0.1, 0, 0, 0])), rotation, -rotation @ position
    )
    xyz = pose(POSED) * (1, 0.01, 1)
    with_lens, without = (measured(camera.project(xyz), camera=known).angles for known in (camera, None))
    assert abs(with_lens["knee_flexion_r"] - POSED["knee_flexion_r"]).max() < 0.01
    assert abs(without["knee_flexion_r"] - POSED["knee_flexion_r"]).max() > 3


def test_an_empty_picture_gives_reasons():
    result = measured(np.full((90, len(JOINTS), 2), np.nan))
    assert (result.refusals["knee_flexion_r"] == "missing_keypoint").all()


@pytest.mark.parametrize("turn_deg", [0, 15, -15])
def test_an_arm_raised_sideways_is_not_read_as_overhead_flexion(turn_deg):
    result = measured(seen({"shoulder_abduction_r": 175 * RISE}, turn_deg))
    assert result.angles["shoulder_flexion_r"].abs().max() < 20
    assert not result.summary["angles"]["shoulder_flexion_r"]["greatest_seen"]


@pytest.mark.parametrize("bend_deg", [15, 30, 45, 80])
def test_an_elbow_bent_towards_the_lens_is_refused_or_inside_its_band(bend_deg):
    result = measured(seen({"elbow_flexion_r": np.full(90, bend_deg), "shoulder_rotation_r": -80}))
    error_deg = (result.angles["elbow_flexion_r"] - bend_deg).abs()
    assert not (error_deg > 1.96 * result.angles_sd["elbow_flexion_r"]).any()
