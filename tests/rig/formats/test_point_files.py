import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec

import ezc3d
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rig.anatomy import skeleton_of
from rig.errors import InputError
from rig.formats.c3d import fits_c3d, write_c3d
from rig.formats.mot import read_mot, write_mot
from rig.formats.point_checks import filled_gaps
from rig.formats.point_files import read_points
from rig.formats.trc import write_trc
from rig.kinematics.measure import measure_points
from rig.model.motion import Points
from rig.simulate.body import JOINTS, SKELETON, exercise, pose

WRITERS = pytest.mark.parametrize(("name", "write"), [("a.trc", write_trc), ("a.c3d", write_c3d)])


@pytest.fixture
def points():
    time_s = np.arange(40) / 30
    xyz = exercise(time_s) + np.random.default_rng(0).normal(0, 1e-3, (40, len(JOINTS), 3))
    xyz[5:9, 3] = xyz[7, -1] = xyz[12] = np.nan
    return Points(SKELETON, time_s, xyz, np.zeros(xyz.shape[:2], np.uint8), np.array([0.0, 0, 1]))


@WRITERS
def test_a_round_trip_keeps_angles_and_gaps(points, tmp_path, name, write):
    write(tmp_path / name, points)
    again = read_points(tmp_path / name)
    notes = list(map(str, again.notes))
    assert (again.joints, notes) == (JOINTS, [])
    np.testing.assert_allclose(measure_points(again).angles, measure_points(points).angles, atol=0.01)


@WRITERS
def test_an_unknown_vertical_stays_unknown(points, tmp_path, name, write):
    write(tmp_path / name, replace(points, up=None))
    assert read_points(tmp_path / name).up is None


@WRITERS
@pytest.mark.parametrize("share", [0, 0.02, 0.3, 0.8])
def test_a_cut_file_is_refused(points, tmp_path, name, write, share):
    write(path := tmp_path / name, points)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=name):
        read_points(path)


def test_ezc3d_finds_the_person_upright_in_mm_with_gaps_and_lost_frames_marked(points, tmp_path):
    kept = np.delete(np.arange(40), [20, 21])
    y_down = replace(
        points, time_s=points.time_s[kept], xyz_m=points.xyz_m[kept][..., [0, 2, 1]] * (1, -1, 1)
    )
    write_c3d(tmp_path / "a.c3d", replace(y_down, up=np.array([0.0, -1, 0])))
    data = ezc3d.c3d(str(tmp_path / "a.c3d"))["data"]
    expected = 1000 * points.xyz_m
    expected[20:22] = np.nan
    np.testing.assert_allclose(data["points"][:3].T, expected, atol=1e-3)
    np.testing.assert_array_equal(data["meta_points"]["residuals"][0].T < 0, np.isnan(expected[..., 0]))


# In a process of its own, since OpenSim brings its own builds of ezc3d and BLAS.
OPENSIM_READS = """
import numpy, opensim
markers, angles = opensim.TimeSeriesTableVec3("a.trc"), opensim.TimeSeriesTable("a.mot")
flat = markers.flatten()
numpy.savez("read", labels=markers.getColumnLabels(), xyz=flat.getMatrix().to_numpy(),
            angles=angles.getMatrix().to_numpy())
assert opensim.MarkerData("a.trc").getNumFrames() == 40 and opensim.Storage("a.mot").isInDegrees()
"""


@pytest.mark.may_skip
@pytest.mark.parametrize("floor", [True, False])
def test_opensim_reads_our_trc_upright_and_our_mot_with_their_gaps(points, tmp_path, floor):
    if not find_spec("opensim"):
        pytest.skip("OpenSim has no wheel for this platform")
    angles = measure_points(points).angles
    write_trc(tmp_path / "a.trc", points if floor else replace(points, up=None))
    write_mot(tmp_path / "a.mot", angles, ["A remark, with punctuation."])
    subprocess.run([sys.executable, "-c", OPENSIM_READS], cwd=tmp_path, check=True)
    with np.load(tmp_path / "read.npz") as read:
        assert tuple(read["labels"]) == JOINTS
        expected = points.xyz_m[..., [0, 2, 1]] * (1, 1, -1) if floor else points.xyz_m
        np.testing.assert_allclose(read["xyz"].reshape(expected.shape), expected, atol=1e-6)
        np.testing.assert_allclose(read["angles"], angles.iloc[:, 1:])


def test_a_mot_in_radians_comes_out_in_degrees(tmp_path):
    (tmp_path / "a.mot").write_text("name\ninDegrees=no\nendheader\ntime\tknee_angle_r\n 0\t 0.5\n0.1\tnan\n")
    np.testing.assert_allclose(read_mot(tmp_path / "a.mot"), [[0, np.degrees(0.5)], [0.1, np.nan]])


def test_a_gap_filled_with_the_last_value_or_zeros_is_a_gap_again(points):
    xyz = points.xyz_m
    xyz[21:30, 2], xyz[33:, 4], xyz[15, 6] = xyz[20, 2], xyz[32, 4], 0
    expected = [(15, 6)] + [(f, 2) for f in range(21, 30)] + [(f, 4) for f in range(33, 40)]
    assert list(map(tuple, np.argwhere(filled_gaps(xyz)))) == expected


def test_standing_still_is_no_gap(data):
    assert not filled_gaps(pose({"knee_flexion_l": np.repeat([0, 16, 19, 90], 10)})).any()
    assert not filled_gaps(exercise(np.arange(120) / 30)).any()
    for path in data.glob("motion/vicon-range-of-motion/*.trc"):
        assert read_points(path).notes == ()


@pytest.mark.parametrize(("unit", "scale"), [("m", 1), ("cm", 100), ("mm", 1000)])
def test_a_tables_unit_is_told_from_the_body_and_said(points, tmp_path, unit, scale):
    table = measure_points(points).points.set_index("time_s") * scale
    table.rename(columns=lambda name: name.replace("_", " ").title()).to_csv(
        tmp_path / "a.csv", sep=";", decimal=","
    )
    again = read_points(tmp_path / "a.csv")
    notes = list(map(str, again.notes))
    np.testing.assert_allclose(again.xyz_m, points.xyz_m, atol=1e-6)
    assert f"; {unit} fits" in notes[0]


def test_a_body_of_impossible_size_is_an_error(points, tmp_path):
    write_trc(tmp_path / "a.trc", replace(points, xyz_m=1000 * points.xyz_m))
    with pytest.raises(InputError, match="--unit"):
        read_points(tmp_path / "a.trc")
    np.testing.assert_allclose(
        read_points(tmp_path / "a.trc", unit="mm").xyz_m[0, 0, 1], points.xyz_m[0, 0, 2]
    )


def test_a_number_that_stands_for_a_gap_gives_no_angle(points, tmp_path):
    points.xyz_m[20:22, JOINTS.index("left_knee")] = 9999
    write_trc(path := tmp_path / "a.trc", points)
    again = read_points(path)
    notes = list(map(str, again.notes))
    assert (measure_points(again).refusals["knee_flexion_l"][20:22] == "missing_keypoint").all()
    assert notes == ["Where a point lay over 3 m from the body, it was taken for a gap: left_knee."]
    path.write_text(path.read_text().replace("9999.000000", "1e308"))
    with pytest.raises(InputError, match="line 27: 1e308 is no measurement"):
        read_points(path)


def test_left_handed_axes_are_refused(points, tmp_path):
    write_trc(tmp_path / "a.trc", replace(points, xyz_m=points.xyz_m * (-1, 1, 1)))
    with pytest.raises(InputError, match="mirror image"):
        read_points(tmp_path / "a.trc")


def test_one_bad_frame_of_straight_legs_is_no_mirror_image(tmp_path):
    knee_deg = np.where(np.arange(60) == 7, -40.0, 2.0)
    legs = [i for i, joint in enumerate(JOINTS) if not joint.endswith(("heel", "toe"))]
    xyz = pose({"knee_flexion_l": knee_deg})[:, legs] + np.random.default_rng(0).normal(0, 1e-3, (60, 13, 3))
    joints = tuple(JOINTS[i] for i in legs)
    write_trc(
        tmp_path / "a.trc", Points(skeleton_of(joints), np.arange(60) / 30, xyz, np.zeros((60, 13), np.uint8))
    )
    assert read_points(tmp_path / "a.trc").joints == joints


def test_a_c3d_is_written_in_a_folder_with_accents_and_read_under_such_a_name(points, tmp_path):
    (folder := tmp_path / "José").mkdir()
    write_c3d(folder / "points.c3d", points)
    renamed = (folder / "points.c3d").rename(folder / "José.c3d")
    np.testing.assert_allclose(read_points(renamed).xyz_m, points.xyz_m, atol=1e-5)


def test_a_trc_with_z_up_gets_no_trunk_angles_until_told(points, tmp_path):
    write_trc(tmp_path / "a.trc", replace(points, up=np.array([0.0, 1, 0])))
    assert (measure_points(read_points(tmp_path / "a.trc")).refusals["trunk_flexion"] == "no_floor").all()
    told = measure_points(read_points(tmp_path / "a.trc", up="z"))
    np.testing.assert_allclose(told.angles, measure_points(points).angles, atol=0.01)


def test_of_two_people_in_a_file_one_must_be_named(points, tmp_path):
    joints = tuple(f"{name}:{joint}" for name in ("A", "B") for joint in JOINTS)
    write_c3d(
        tmp_path / "a.c3d",
        replace(points, skeleton=skeleton_of(joints), xyz_m=np.hstack([points.xyz_m, points.xyz_m + 1])),
    )
    with pytest.raises(InputError, match=r"A, B.*--person"):
        read_points(tmp_path / "a.c3d")
    np.testing.assert_allclose(read_points(tmp_path / "a.c3d", person="B").xyz_m, points.xyz_m + 1, atol=1e-5)


def test_a_c3d_that_crashes_its_library_is_an_error(points, tmp_path):
    write_c3d(tmp_path / "a.c3d", points)
    content = bytearray((tmp_path / "a.c3d").read_bytes())
    content[content.index(b"\x01RATE") + 8] = 255  # The number of the parameter's dimensions.
    (tmp_path / "a.c3d").write_bytes(content)
    with pytest.raises(InputError, match="is damaged"):
        read_points(tmp_path / "a.c3d")


def test_frame_numbers_need_a_rate(tmp_path):
    pd.DataFrame({"frame": [1, 2], "a_x": 1, "a_y": 2, "a_z": 3}).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match="--fps"):
        read_points(tmp_path / "a.csv", unit="m")
    assert read_points(tmp_path / "a.csv", unit="m", fps=50).time_s == pytest.approx([0, 0.02])


@given(st.integers(0, 1200), st.integers(0, 40), st.sampled_from(["", "\t", "\n", "x", "-1", "1e999", ","]))
def test_a_mangled_trc_is_read_or_refused_with_a_message(tmp_path_factory, at, length, text):
    path = tmp_path_factory.getbasetemp() / "mangled.trc"
    write_trc(
        path, Points(SKELETON, np.arange(3.0), exercise(np.arange(3.0)), np.zeros((3, len(JOINTS)), np.uint8))
    )
    whole = path.read_text()
    path.write_text(whole[:at] + text + whole[at + length :])
    try:
        points = read_points(path)
        assert points.xyz_m.shape == (len(points.time_s), len(points.joints), 3)
    except InputError as error:
        assert "mangled.trc" in str(error)


def test_a_c3d_is_whole_up_to_its_limit_and_neither_written_nor_read_past_it(tmp_path):
    def moving(frames):
        xyz = np.random.default_rng(0).random((frames, 1, 3))
        return Points(skeleton_of(("a",)), np.arange(frames) / 100, xyz, np.zeros((frames, 1), np.uint8))

    path = tmp_path / "a.c3d"
    assert [fits_c3d(moving(frames)) for frames in (65_535, 65_536)] == [True, False]
    write_c3d(path, moving(65_535))
    assert len(read_points(path).time_s) == 65_535
    path.write_bytes(path.read_bytes() + bytes(1024))
    with pytest.raises(InputError, match="limit of 65,535"):
        read_points(path)
