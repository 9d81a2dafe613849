import pytest

from rig.anatomy import built_in_skeletons, canonical_names, skeleton_of
from rig.anatomy.person import LIMB_JOINTS
from rig.errors import InputError
from rig.formats.skeleton import load_skeleton


@pytest.mark.parametrize("name", built_in_skeletons())
def test_every_skeleton_has_the_limbs_and_a_twin_for_each_sided_joint(name):
    joints = load_skeleton(name).joints
    assert set(LIMB_JOINTS) <= set(joints)
    assert all(
        (i != twin) == joints[i].startswith(("left", "right"))
        for i, twin in enumerate(skeleton_of(joints).mirror())
    )


@pytest.mark.parametrize("label", ["LHip", "left hip", "HipLeft", "hip_l", "LEFT_HIP", "Anna:LFEP"])
def test_a_joint_is_known_however_a_tool_spells_it(label):
    assert canonical_names([label, "tail"]) == ("left_hip", "tail")


def test_two_peoples_labels_are_not_merged():
    assert canonical_names(["a:LHip", "b:LHip"]) == ("a:LHip", "b:LHip")


def test_a_users_skeleton_renames_labels(tmp_path):
    (tmp_path / "own.toml").write_text('\ufeff[labels]\nGenouG = "left_knee"\n', encoding="utf-8")
    assert load_skeleton(tmp_path / "own.toml").rename(["genoug", "x"]) == ("left_knee", "x")


@pytest.mark.parametrize("text", ['joints = ["a", "a"]', "version = 3", "joint = []", "joints = ["])
def test_a_bad_skeleton_is_refused_by_name(tmp_path, text):
    (tmp_path / "own.toml").write_text(text)
    with pytest.raises(InputError, match=r"own\.toml"):
        load_skeleton(tmp_path / "own.toml")
