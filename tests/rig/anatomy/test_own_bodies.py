"""Skeleton files and Anipose's settings. The angles are worked out again by other means, with SciPy."""

import shutil
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

import rig
from rig.anatomy import ANGLES
from rig.anatomy.bodies import body_of
from rig.errors import InputError
from rig.formats.skeleton import load_skeleton
from rig.kinematics.measure import measure_points
from rig.model.motion import given_points
from rig.report.figure import Figure, scene_data
from rig.simulate import body
from rig.store.results import read_results

XYZ = np.random.default_rng(0).normal(size=(200, 5, 3))
CONFIG = """
project = "flies"
[triangulation]
cam_regex = 'Cam-([A-Z])'
constraints = [["L1A", "L1B"], ["R1A", "R1B"], ["L1B", "L1C"]]
constraints_weak = [["L1A", "R1A"]]
[labeling]
scheme = [["L2A", "L2B"], ["head"]]
[angles]
L1_flex = ["R1A", "L1A", "L1B"]
L1_tibia = ["L1A", "L1B", "L1C"]
"""


@pytest.fixture
def skeleton(tmp_path):
    def made(text, joints="abcde"):
        (tmp_path / "own.toml").write_text(text)
        return body_of(joints, load_skeleton(tmp_path / "own.toml"))

    return made


def measured(skeleton, xyz=XYZ):
    return measure_points(given_points(skeleton, np.arange(len(xyz)) / 30, xyz))


def assert_alike(ours, theirs_deg):
    assert ours.notna().mean() > 0.7
    assert ((ours - theirs_deg + 180) % 360 - 180).abs().max() < 2e-3


def frames(along, towards):
    """Each has z along one vector, and x as near to the other as that allows."""
    pairs = zip(along, np.broadcast_to(towards, along.shape), strict=True)
    return Rotation.concatenate(
        [Rotation.align_vectors(pair, [[0, 0, 1], [1, 0, 0]], [np.inf, 1])[0] for pair in pairs]
    )


def test_three_points_give_aniposes_three_kinds_of_angle(skeleton):
    text = '[angles]\nf = ["a", "b", "c"]\nx = ["axis", "a", "b", "c"]\nn = ["cross-axis", "a", "b", "c"]'
    angles, (a, b, c) = measured(skeleton(text)).angles, XYZ.swapaxes(0, 1)[:3]
    ab, bc, ca = (np.linalg.norm(side, axis=1) for side in (a - b, b - c, c - a))
    assert_alike(angles["f"], np.degrees(np.arccos((ab**2 + bc**2 - ca**2) / (2 * ab * bc))))
    for name, axis, pointer in (("x", a - b, b - c), ("n", np.cross(a - b, b - c), c - a)):
        x, y, _ = frames(axis, [1, 0, 0]).inv().apply(pointer).T
        assert_alike(angles[name], np.degrees(np.arctan2(y, x)))


def test_a_chain_gives_the_euler_angles_between_its_segments(skeleton):
    angles = measured(skeleton('[angles]\nleg = ["chain", "a", "b", "c/", "d", "e"]')).angles
    assert " ".join(angles) == "time_s a_flex a_rot a_abduct b_flex b_rot c_flex c_rot d_flex"
    bones = np.diff(XYZ, axis=1).swapaxes(0, 1)
    segments = [frames(near, s * far) for (near, far), s in zip(pairwise(bones), (1, -1, 1), strict=True)]
    for name, degrees in zip(("rot", "flex", "abduct"), segments[0].as_euler("zyx", True).T, strict=True):
        assert_alike(angles[f"a_{name}"], degrees)
    for joint, (near, far) in zip("bc", pairwise(segments), strict=True):
        # Of the two sets of Euler angles, Anipose takes that in which a straight joint reads 180°.
        rot, flex, flipped = (near.inv() * far).as_euler("zyx", True).T
        assert_alike(angles[f"{joint}_flex"], np.where(abs(flipped) > 90, flex, 180 - flex))
        assert_alike(angles[f"{joint}_rot"], np.where(abs(flipped) > 90, rot, rot + 180))


def test_a_twist_needs_three_tenths_of_its_pointer_off_the_axis(skeleton):
    xyz = np.array([[[0, 0, 1], [0, 0, 0], [off, 0, -np.sqrt(1 - off**2)]] for off in (0.29, 0.31)])
    refusals = measured(skeleton('[angles]\nx = ["axis", "a", "b", "c"]', "abc"), xyz).refusals
    assert refusals["x"].fillna("").tolist() == ["limb_too_straight", ""]


def test_with_axes_a_twist_is_the_same_however_the_room_lies(skeleton):
    twist = '[angles]\nx = ["axis", "a", "b", "c"]'
    xyz = XYZ.copy()
    xyz[:, 0], xyz[:, 3], xyz[:, 4] = (0, 0, 0), (2, 0, 0), (1, 0, 3)
    turned = Rotation.random(random_state=2).apply(xyz.reshape(-1, 3)).reshape(xyz.shape)
    with_axes = skeleton('axes = [["x", "a", "d"], ["z", "a", "e"]]\n' + twist)
    assert_alike(measured(with_axes, turned).angles["x"], measured(skeleton(twist), xyz).angles["x"])


def test_angles_of_your_own_join_a_persons_unless_the_file_has_segments(skeleton):
    angle = '[angles]\n"=reach" = ["LHip", "Left_Shoulder", "left_wrist"]'
    assert [a.name for a in skeleton(angle, body.JOINTS).angles] == [*(a.name for a in ANGLES), "_reach"]
    segments = 'segments = [["left_hip", "left_knee"]]\n'
    dog = skeleton(segments + angle, body.JOINTS)
    assert (len(dog.angles), len(dog.rigid), dog.human) == (1, 1, False)
    assert len(skeleton("human = true\n" + segments + angle, body.JOINTS).angles) == len(ANGLES) + 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('segments = [["a", "tail"]]', "names a point tail"),
        ('segments = ["a", "b"]', "not a skeleton"),
        ('pairs = [["a", "b"], ["b", "c"]]', "only one of the `pairs`"),
        ('[angles]\nx = ["a", "b"]', "three different points"),
        ('[angles]\nx = ["twist", "a", "b", "c"]', "three different points"),
        ('[angles]\ntime_s = ["a", "b", "c"]', "named time"),
        ('[angles]\nx = ["a", "b", "c"]\n[ranges]\nx = [90, 10]', "the least first"),
        ('axes = [["x", "a", "b"]]', "two different axes"),
    ],
)
def test_a_slip_in_the_file_is_named(skeleton, text, message):
    with pytest.raises(InputError, match=message):
        skeleton(text)


def test_aniposes_own_points_are_measured_by_its_settings_in_the_axes_that_they_have(tmp_path):
    (tmp_path / "config.toml").write_text(
        '[triangulation]\nreference_point = "a"\naxes = [["x", "a", "d"], ["z", "a", "e"]]\n'
        '[constraints]\nlegs = [["a", "b"]]\n[angles]\nx = ["axis", "a", "b", "c"]'
    )
    table = pd.DataFrame(XYZ.reshape(-1, 15), columns=[f"{p}_{axis}" for p in "abcde" for axis in "xyz"])
    (path := tmp_path / "day/pose-3d/walk.csv").parent.mkdir(parents=True)
    table.assign(a_error=0.5, M_00=1, center_0=0, fnum=range(len(XYZ))).to_csv(path, index=False)
    with pytest.raises(InputError, match="Give --unit"):
        rig.angles_from_file(path, fps=300)
    result = rig.angles_from_file(path, fps=300, unit="mm")
    x, y, _ = frames(XYZ[:, 0] - XYZ[:, 1], [1, 0, 0]).inv().apply(XYZ[:, 1] - XYZ[:, 2]).T
    assert_alike(result.angles["x"], np.degrees(np.arctan2(y, x)))
    assert result.source.skeleton.rigid == ((0, 1),)


@pytest.fixture(scope="module")
def fly(data, tmp_path_factory):
    project = tmp_path_factory.mktemp("anipose")
    (project / "config.toml").write_text(CONFIG.replace("([A-Z])", "([A-Z]).*"))
    for folder, pattern in (("pose-2d", "*.csv"), ("calibration", "*.toml")):
        (project / "day" / folder).mkdir(parents=True)
        for path in (data / "motion/fly").glob(pattern):
            shutil.copyfile(path, project / "day" / folder / path.name)
    return rig.replay(project / "day", out=project / "out", fps=300)


def test_an_anipose_project_gives_its_own_angles_with_sds_and_refusals(fly):
    assert list(fly.angles) == ["time_s", "L1_flex", "L1_tibia"]
    assert set(fly.refusals["L1_tibia"]) == {"missing_keypoint"}
    assert 0 < fly.angles_sd["L1_flex"].median() < 10
    assert 0 < fly.summary["checks_mm"]["limb_length_scatter"] < 0.1
    assert (
        "hip"
        not in (fly.folder / "report.html").read_text().partition("<h1")[2].partition("<script")[0].split()
    )


def test_a_flys_stored_points_are_fine_enough_to_give_its_angles_again(fly):
    points = pd.read_csv(fly.folder / "points.csv")
    a, b, c = (points.filter(like=joint).to_numpy() for joint in ("R1A", "L1A", "L1B"))
    cosine = ((a - b) * (c - b)).sum(axis=1) / np.linalg.norm(a - b, axis=1) / np.linalg.norm(c - b, axis=1)
    assert_alike(fly.angles["L1_flex"], np.degrees(np.arccos(cosine)))


def test_a_stored_fly_reads_back_with_its_segments_and_fills_its_drawing(fly):
    points = read_results(fly.folder).source
    assert (len(points.skeleton.segments), len(points.skeleton.rigid)) == (4, 2)
    scene = scene_data(Figure(points.skeleton, points.xyz_m), 1)
    assert (len(scene["sides"]), len(scene["bones"])) == (12, 4)
    assert scene["body_reach"] < 2 * np.nanmax(np.linalg.norm(points.xyz_m - points.xyz_m[:, :1], axis=-1))
