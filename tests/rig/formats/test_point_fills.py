from dataclasses import replace

import numpy as np
import pytest

import rig
from rig.anatomy import skeleton_of
from rig.formats.point_files import read_points
from rig.formats.point_fills import filled_spans
from rig.formats.trc import read_trc, write_trc
from rig.model.motion import given_points
from rig.signal.smoothing import smooth
from rig.simulate import body
from tests.rig import fills, walks

LEG = ["left_knee", "left_ankle", "left_heel", "left_big_toe"]


@pytest.fixture(scope="module")
def walk(data):
    return fills.at_60_hz(walks.plate_walk(data, "NP1014a05").points)


def read_back(points, tmp_path):
    write_trc(tmp_path / "walk.trc", points)
    return rig.angles_from_file(tmp_path / "walk.trc")


@pytest.mark.parametrize(
    ("fill", "joints", "frames"),
    [
        ("held", ["left_knee"], 12),
        ("held", ["left_knee"], 20),
        ("held", ["left_hip"], 20),
        ("held", LEG, 40),
        ("zeros", ["left_knee"], 3),
        ("zeros", ["left_ankle"], 20),
        ("line", ["left_knee"], 40),
        ("spline", ["left_knee"], 50),
    ],
)
def test_a_gap_that_was_filled_and_smoothed_is_a_gap_again(walk, tmp_path, fill, joints, frames):
    true = rig.measure(fills.smoothed(walk)).angles
    wrong = fills.smoothed(fills.filled(walk, fill, joints, 70, 70 + frames))
    assert (rig.measure(wrong).angles - true)["knee_flexion_l"].abs().max() > 10
    result = read_back(wrong, tmp_path)
    assert (result.angles - true)["knee_flexion_l"].abs().max() < 3
    assert frames <= result.angles["knee_flexion_l"].isna().sum() < frames + 50
    assert joints[0] in result.summary["findings"][0]["fields"]["joints"]
    assert result.angles["ankle_dorsiflexion_r"].notna().all()


def test_a_lost_knee_costs_the_other_leg_nothing(walk, tmp_path):
    angles = read_back(fills.smoothed(fills.filled(walk, "held", ["left_knee"], 70, 90)), tmp_path).angles
    assert angles["knee_flexion_r"].notna().all()


def test_a_held_small_toe_costs_only_the_angle_that_needs_it(walk, tmp_path):
    wrong = fills.smoothed(fills.filled(walk, "held", ["left_small_toe"], 60, 120))
    angles = read_back(wrong, tmp_path).angles
    assert angles["ankle_inversion_l"][90:120].isna().all() and angles["ankle_dorsiflexion_l"].notna().all()


@pytest.mark.parametrize("start", [70, 130, 190])
def test_a_knee_that_is_held_in_a_slow_walk_is_a_gap_from_end_to_end(data, start):
    slow = fills.at_60_hz(read_points(data / "motion/parkinson-walk/walk.c3d"))
    wrong = fills.smoothed(fills.filled(slow, "held", ["left_knee"], start, start + 36))
    gaps = filled_spans(wrong.xyz_m, wrong.time_s, wrong.skeleton)[:, slow.joints.index("left_knee")]
    assert gaps[start + 2 : start + 36].all() and gaps.mean() < 0.5


def test_a_fill_is_still_found_where_rows_are_missing(walk, tmp_path):
    wrong, kept = fills.smoothed(fills.filled(walk, "held", ["left_knee"], 70, 90)), np.arange(150) % 50 != 9
    points = given_points(walk.skeleton, walk.time_s[:150][kept], wrong.xyz_m[:150][kept], walk.up)
    angles = read_back(points, tmp_path).angles
    assert angles["knee_flexion_l"][70:87].isna().all() and angles["ankle_dorsiflexion_r"].notna().all()


def test_a_heel_that_sets_off_backwards_is_no_fill(data):
    points = read_points(data / "motion/plug-in-gait/gaitalytics_treadmill_events.c3d")
    assert not filled_spans(points.xyz_m[::-1], points.time_s, points.skeleton).any()


def test_a_real_detectors_keypoints_lose_nothing(data):
    points = read_points(data / "motion/opencap-walk/walking1.trc", skeleton="body-25")
    assert "hidden_gaps" not in [note.code for note in points.notes]


def test_a_point_that_is_held_for_most_of_the_trial_does_not_set_its_segments_length(walk, tmp_path):
    wrong = fills.smoothed(fills.filled(walk, "held", ["left_knee"], 80, len(walk.time_s)))
    knee = read_back(wrong, tmp_path).angles["knee_flexion_l"]
    assert knee[:55].notna().all() and knee[80:].isna().all()


def test_a_whole_body_that_freezes_and_leaps_is_a_gap(walk, tmp_path):
    knee = read_back(fills.smoothed(fills.filled(walk, "held", walk.joints, 70, 110)), tmp_path).angles
    assert knee["knee_flexion_l"][70:110].isna().all() and knee["knee_flexion_l"][:45].notna().all()


@pytest.mark.parametrize("marker", ["L_knee", "L.ASIS"])
def test_a_filled_skin_marker_gives_no_wrong_centre(data, tmp_path, marker):
    table = read_trc(data / "motion/opencap-walk/walking1.trc")
    skin = given_points(skeleton_of(table.labels[:47]), table.time_s, table.xyz[:, :47] / 1000, table.up)
    true, wrong = (
        read_back(replace(points, xyz_m=smooth(points.xyz_m, 100)), tmp_path).angles["knee_flexion_l"]
        for points in (skin, fills.filled(skin, "held", [marker], 50, 80))
    )
    assert wrong[55:80].isna().all() and wrong.notna().sum() > 50 and abs(wrong - true).max() < 4


@pytest.mark.parametrize(
    "name",
    [
        "balancing/reference/points-smoothed.trc",
        "jumps-and-rises/DJ1.trc",
        "treadmill-runs/r014-35.trc",
        "vicon-hips/s04-sit-to-stand.trc",
        "walks-on-plates/NP1023a04.c3d",
    ],
)
def test_a_sound_recording_loses_nothing_as_it_is_or_smoothed(data, name):
    points = read_points(data / "motion" / name)
    assert "hidden_gaps" not in [note.code for note in points.notes]
    again = fills.smoothed(fills.at_60_hz(points))
    assert not filled_spans(again.xyz_m, again.time_s, again.skeleton).any()


@pytest.mark.parametrize("seed", range(5))
def test_any_rigid_figure_keeps_all_its_points_however_it_stops_and_starts(seed):
    random = np.random.default_rng(seed)
    frames, rate_hz = random.choice([1, 2, 5, 200]), random.choice([1, 30, 240])
    degrees = np.repeat(random.uniform(0, 90, 10), 20)[:frames]
    xyz_m = body.pose({"knee_flexion_l": degrees, "elbow_flexion_r": degrees[::-1]})
    xyz_m[random.random(xyz_m.shape[:2]) < 0.05] = np.nan
    assert not filled_spans(xyz_m, np.arange(frames) / rate_hz, body.SKELETON).any()


def test_an_animals_point_that_stretches_its_segment_is_a_gap(tmp_path):
    (tmp_path / "tail.toml").write_text('segments = [["a", "b", "c"]]\n[angles]\nbend = ["a", "b", "c"]')
    xyz_m = np.eye(3) + np.random.default_rng(0).normal(0, 0.01, (50, 3, 3))
    xyz_m[20:25, 2] *= 3
    write_trc(tmp_path / "a.trc", given_points(skeleton_of("abc"), np.arange(50) / 50, xyz_m))
    bend = rig.angles_from_file(tmp_path / "a.trc", skeleton=str(tmp_path / "tail.toml")).angles["bend"]
    assert np.flatnonzero(bend.isna()).tolist() == [20, 21, 22, 23, 24]
