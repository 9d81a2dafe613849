"""Jumps against force plates, and the awkward cases built from those."""

from dataclasses import replace

import numpy as np
import pytest

import rig
from rig.formats.point_files import read_points
from rig.kinematics.measure import measure_points
from rig.model.result import Provenance
from rig.pipeline.analyse import analyse
from tests.rig import attempts
from tests.rig.attempts import as_points, codes, counted, drop_jump, hidden, joined, standing_jump


def assert_is_the_jump(row, known, height_m=0.015):
    assert row["height_m"] == pytest.approx(known.truth["height_m"], abs=height_m)
    if "contact_s" in known.truth:
        assert row["contact_s"] == pytest.approx(known.truth["contact_s"], abs=0.012)


@pytest.mark.parametrize(("name", "rate_hz"), [("DJ1", 60), ("DJ2", 30), ("DJAsym1", 120)])
def test_a_drop_jump_through_cameras_has_the_plates_contact_and_height(data, name, rate_hz):
    known = drop_jump(data, name)
    result = attempts.through_rig(known, rate_hz)
    (row,) = counted(result)
    assert len(result.outcomes) == 1
    assert_is_the_jump(row, known)
    assert all(abs(row[name] - known.truth[name]) < 2.5 * row[f"{name}_sd"] for name in ("height_m", "rsi"))
    assert 20 < row["knee_flexion_l_contact_deg"] + 20 < row["knee_flexion_l_peak_deg"]


@pytest.mark.parametrize("source", ["markers", "theia"])
def test_a_standing_jump_has_the_figures_of_the_plates_impulse(data, source):
    known = standing_jump(data, source)
    (row,) = counted(as_points(known))
    assert_is_the_jump(row, known, 0.02)
    # The plates' force, integrated once and twice.
    assert row["rise_m"] == pytest.approx(0.27, abs=0.02)
    assert row["depth_m"] == pytest.approx(0.29, abs=0.02)


def test_one_side_on_camera_takes_its_scale_from_gravity(data):
    known = standing_jump(data)
    (row,) = counted(attempts.through_one_camera(known))
    assert_is_the_jump(row, known, 0.03)
    assert row["depth_m"] == pytest.approx(0.29, abs=0.04)


def test_force_plates_outrank_the_cameras(data):
    folder, known = data / "motion/jumps-and-rises", drop_jump(data)
    result = rig.angles_from_file(
        folder / "DJ1.trc", labels={"movement": "drop-jump"}, signals=[folder / "DJ1_grf.mot"]
    )
    assert {event.source for event in result.events} == {"file"}
    assert_is_the_jump(*counted(result), known, 0.007)


def test_fewer_frames_widen_the_sd(data):
    slow, fast = (counted(attempts.through_rig(drop_jump(data), rate_hz))[0] for rate_hz in (30, 120))
    assert slow["contact_s_sd"] > 1.15 * fast["contact_s_sd"]


@pytest.mark.parametrize(
    "change",
    [
        attempts.stepped_off,
        attempts.stepped_up,
        lambda known: attempts.stepped_up(attempts.stepped_off(known), 0.35),
        attempts.on_one_leg,
        attempts.tucked,
        lambda known: known.during(1.3),
        lambda known: known.during(0, known.truth["landing"] + 0.04),
    ],
    ids=[
        "stepped off",
        "stepped up",
        "stepped up and off",
        "one leg",
        "tucked",
        "starts in the air",
        "ends early",
    ],
)
def test_a_drop_jump_is_the_same_however_it_is_made(data, change):
    known = drop_jump(data)
    result = as_points(change(known), 60)
    assert len(result.outcomes) == 1
    assert_is_the_jump(*counted(result), known)


@pytest.mark.parametrize(
    "change",
    [
        hidden("elbow", "wrist"),
        hidden("shoulder", "elbow", "wrist"),
        hidden("heel", "big_toe"),
        hidden("", during_s=(2.3, 2.42)),
        hidden("left_big_toe", "left_ankle", during_s=(2.1, 2.3)),
        lambda points: replace(points, up=None),
    ],
    ids=["no arms", "legs alone", "no feet", "out of view at the top", "one foot hidden", "no vertical"],
)
def test_a_drop_jump_is_the_same_with_less_seen(data, change):
    known = drop_jump(data)
    assert_is_the_jump(*counted(as_points(known, 60, change)), known)


def test_a_take_off_that_is_hidden_gives_no_height(data):
    result = as_points(standing_jump(data), 60, hidden("ankle", "heel", "big_toe", during_s=(1.4, 1.65)))
    assert not counted(result)


def test_each_of_several_jumps_and_hops_has_its_row(data):
    jump = standing_jump(data)
    hop = attempts.lower(jump, 0.3)
    result = as_points(joined(jump, hop, attempts.tucked(jump), jump.during(0, 1.9)), 60)
    assert result.outcomes["left_out"].fillna("").tolist() == ["", "", "", "unseen"]
    for row, known in zip(counted(result), (jump, hop, jump), strict=True):
        assert_is_the_jump(row, known, 0.02)


def test_a_hop_off_a_box_has_no_height(data):
    result = as_points(replace(drop_jump(data, "DJAsym1"), movement="jump"))
    assert result.outcomes["left_out"].fillna("").tolist() == ["uneven", ""]
    assert np.isnan(result.outcomes["height_m"][0])


@pytest.mark.parametrize(
    ("label", "left_out"), [("single-leg jump left", ""), ("single-leg jump right", "wrong_leg")]
)
def test_a_jump_on_one_leg_must_be_on_that_leg(data, label, left_out):
    result = as_points(replace(attempts.on_one_leg(standing_jump(data)), movement=label))
    assert result.outcomes["left_out"].fillna("").tolist() == [left_out]
    assert result.outcomes["knee_flexion_r_contact_deg"].isna().all()


@pytest.mark.parametrize(
    ("scale", "pace"), [(1.33, 1), (0.75, 1), (1, 0.5), (1, 2), (1, 5 / 6), (1, 1.2), (1, 1 / 8)]
)
def test_gravity_names_a_wrong_scale_or_rate_and_no_height_is_given(data, scale, pace):
    def change(points):
        return replace(points, xyz_m=points.xyz_m * scale, time_s=points.time_s / pace)

    result = as_points(drop_jump(data), 120, change)
    assert set(result.outcomes["left_out"]) == {"gravity"}
    assert result.outcomes[["height_m", "rise_m", "rsi"]].isna().all(axis=None)
    (fields,) = (note["fields"] for note in result.summary["findings"] if note["code"] == "gravity_wrong")
    assert fields["times"] == pytest.approx(scale * pace**2, rel=0.07)


@pytest.mark.parametrize("pace", [5 / 6, 1.2])
def test_legs_alone_tell_50_frames_a_second_from_60(data, pace):
    result = as_points(attempts.paced(drop_jump(data), pace), 60, hidden("shoulder", "elbow", "wrist"))
    assert "gravity_wrong" in codes(result) and not counted(result)


@pytest.mark.parametrize(("scale", "notes"), [(1, []), (1.12, ["gravity_doubtful"])])
def test_a_scale_that_is_a_little_wrong_is_named_and_the_jump_counts(data, scale, notes):
    result = as_points(drop_jump(data), 60, lambda points: replace(points, xyz_m=points.xyz_m * scale))
    assert codes(result) == notes and len(counted(result)) == 1


def test_legs_alone_give_the_height_of_a_tuck_jump(data):
    known = attempts.tucked(drop_jump(data))
    assert_is_the_jump(*counted(as_points(known, 60, hidden("shoulder", "elbow", "wrist"))), known)


def test_one_camera_at_half_its_rate_gives_no_height(data):
    result = attempts.through_one_camera(attempts.paced(standing_jump(data), 0.5), 30)
    assert "gravity_wrong_rate" in codes(result)
    assert not counted(result)


@pytest.mark.parametrize("movement", ["jump", "drop-jump"])
@pytest.mark.parametrize(
    "file",
    [
        "walks-on-plates/NP1012a07.c3d",
        "vicon-hips/s02-squat.trc",
        "vicon-hips/s02-hurdle-step.trc",
        "treadmill-runs/r002-25.trc",
        "treadmill-runs/r018-25.trc",
        "treadmill-runs/r018-35.trc",
        "jumps-and-rises/STS1.trc",
    ],
)
def test_another_movement_says_so_and_keeps_its_angles(data, file, movement):
    points = read_points(data / "motion" / file)
    result = analyse(measure_points(points, Provenance(labels={"movement": movement})))
    assert result.outcomes is None
    assert "not_shown" in codes(result)
    assert result.summary["angles"]["knee_flexion_l"]["range_deg"] > 30


@pytest.mark.parametrize("name", ["r018-35", "r018-45", "r022-45", "r023-45"])
@pytest.mark.parametrize("rate_hz", [30, 60])
def test_a_run_through_cameras_is_no_series_of_jumps(data, name, rate_hz):
    run = attempts.recorded(data / "motion/treadmill-runs" / f"{name}.trc", "jump")
    result = attempts.through_rig(run, rate_hz)
    assert result.outcomes is None and "not_shown" in codes(result)


def test_a_jump_from_standing_is_no_drop_jump(data):
    jump = standing_jump(data)
    assert as_points(replace(joined(jump, jump), movement="drop-jump")).outcomes is None
