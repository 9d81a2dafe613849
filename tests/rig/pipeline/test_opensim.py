import json
import shutil
import sys
from contextlib import chdir

import numpy as np
import pytest

from benchmarks.opensim_models import against_vicon
from rig.errors import InputError
from rig.formats import osim
from rig.formats.mot import read_mot
from rig.formats.point_files import read_points
from rig.kinematics.measure import measure_points
from rig.model.motion import given_points
from rig.model.result import Provenance
from rig.pipeline.angles import angles_from_file
from rig.pipeline.compare import compare
from rig.pipeline.opensim import fit_model, fit_models
from rig.simulate.body import JOINTS, SKELETON, pose
from rig.store.opensim import parse_masses
from rig.store.results import write_results

TIME_S = np.arange(20) / 20
KNEE_DEG = 5 + 60 * np.sin(np.pi * TIME_S)


@pytest.fixture(scope="module")
def model(data):
    pytest.importorskip("opensim")
    return data / "models/opensim/Model_Pose2Sim_simple.osim"


def results(folder, gaps=(), subject="", up=(0.0, 0, 1)):
    """A figure that faces +y and lifts its right knee."""
    angles = {"hip_flexion_r": KNEE_DEG / 2, "knee_flexion_r": KNEE_DEG, "elbow_flexion_l": 60}
    xyz_m = pose(angles)[..., [1, 0, 2]] * (-1, 1, 1) + (1, 2, 0.93)
    for joint, frames in gaps:
        xyz_m[frames, JOINTS.index(joint)] = np.nan
    points = given_points(SKELETON, TIME_S, xyz_m, up and np.array(up))
    return write_results(measure_points(points, Provenance(labels={"subject": subject})), folder).folder


@pytest.fixture(scope="module")
def fitted(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    gaps = [("left_hip", slice(6, 8)), ("right_ankle", slice(12, 14))]
    return folder / "model", fit_model(results(folder / "results", gaps), model, {"": 61}, folder / "model")


def test_the_model_takes_the_posed_angles_and_keeps_the_gaps(fitted):
    folder, fit = fitted
    motion = read_mot(folder / "kinematics.mot")
    np.testing.assert_allclose(motion["time_s"], TIME_S)
    assert np.flatnonzero(motion["knee_angle_r"].isna()).tolist() == [6, 7, 12, 13]
    assert np.flatnonzero(motion["knee_angle_l"].isna()).tolist() == [6, 7]
    assert motion.iloc[6, 1:].isna().all()
    assert (motion["knee_angle_r"] - KNEE_DEG).abs().max() < 4
    assert motion[["pelvis_tilt", "pelvis_list", "pelvis_rotation"]].abs().max().max() < 4
    assert fit["rms_mm"] < 15


def test_what_the_points_cannot_show_is_listed(fitted):
    folder, fit = fitted
    why = {name: text.split()[0].strip(":") for name, text in fit["not_measured"].items()}
    assert why["pelvis_tilt"] == why["L5_S1_Flex_Ext"] == why["hip_flexion_r"] == "set"
    assert why["hip_rotation_l"] == why["arm_rot_r"] == why["subtalar_angle_r"] == "locked"
    assert why["hip_rotation_r"] == "interpolated"
    assert not {"knee_angle_r", "arm_rot_l"} & set(why)
    assert read_mot(folder / "kinematics.mot")["hip_rotation_l"].abs().max() == 0
    assert any(
        "ASIS-PSIS" in n
        for n in compare(folder.parent / "results", folder / "kinematics.mot").summary["notes"]
    )


def test_opensims_own_tools_make_the_same_from_the_setup_files(fitted, tmp_path):
    opensim, folder = osim.library(), shutil.copytree(fitted[0], tmp_path / "copy")
    with chdir(folder):
        ours = opensim.Model("scaled.osim")
        (folder / "scaled.osim").unlink()
        opensim.ScaleTool("scale_setup.xml").run()
        assert opensim.InverseKinematicsTool("ik_setup.xml").run()
        theirs = opensim.Model("scaled.osim")
        assert opensim.Storage("kinematics.mot").getSize() == len(TIME_S)
    for scaled in (ours, theirs):
        assert scaled.getTotalMass(scaled.initSystem()) == pytest.approx(61)
    columns = ["knee_angle_r", "hip_flexion_r", "pelvis_tilt", "elbow_flex_l"]
    first, again = (
        read_mot(folder / f"kinematics{n}.mot").round(4).set_index("time_s") for n in ("", "-again")
    )
    assert (first - again)[columns].abs().max().max() < 1


@pytest.mark.long
def test_a_walks_knee_agrees_with_vicon(model, data, tmp_path):
    walk = data / "motion/walks-on-plates/NP1003a09.c3d"
    figures = against_vicon(walk, model.with_name("LaiUhlrich2022.osim"), tmp_path)
    assert figures["knee MAE"] < 5
    assert figures["given"] > 0.95


def test_a_study_goes_on_past_a_trial_that_fails(model, tmp_path, run_rig):
    results(tmp_path / "study/a/results", subject="P01")
    results(tmp_path / "study/b/results", subject="P02", up=None)
    results(tmp_path / "study/c/results", subject="P03")
    flags = "--model", model, "--mass-kg", "70", "--mass-kg", "p03=55,5", "--out", "models"
    done = run_rig("opensim", "study", *flags, cwd=tmp_path, status=1)
    assert "b failed: The vertical is unknown" in done.stderr
    masses = [json.loads(p.read_text())["mass_kg"] for p in sorted(tmp_path.glob("models/*/opensim.json"))]
    assert masses == [70, 55.5]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["models", "study"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace("femur_l", "thigh_l"), "lacks femur_l"),
        (lambda text: text[: len(text) // 2], "can't load"),
        (lambda text: "time,knee\n0,1\n", "can't load"),
    ],
)
def test_an_unsuitable_model_is_refused(model, tmp_path, change, message):
    (tmp_path / "odd.osim").write_text(change(model.read_text()))
    with pytest.raises(InputError, match=message):
        next(fit_models(tmp_path, tmp_path / "odd.osim", {"": 70}, tmp_path / "out"))


def test_our_results_are_never_replaced(model, tmp_path):
    with pytest.raises(InputError, match="left alone"):
        fit_model(results(tmp_path / "results"), model, {"": 70}, tmp_path / "results")


@pytest.mark.parametrize("texts", [["1.75"], ["70000"], ["nan"], ["heavy"], ["70", "80"]])
def test_a_mass_that_is_a_slip_is_refused(texts):
    with pytest.raises(InputError, match="--mass-kg"):
        parse_masses(texts)


def test_without_the_extra_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "opensim", None)
    with pytest.raises(InputError, match=r"\[opensim\]"):
        osim.library.__wrapped__()


@pytest.mark.parametrize("name", ["LaiUhlrich2022", "Model_Pose2Sim_simple"])
def test_arms_that_start_overhead_keep_their_elbows_bend(model, data, tmp_path, name):
    """A search from rest once twisted the left arm the wrong way round, and held its elbow at 0°."""
    points = read_points(data / "motion/vicon-range-of-motion/s01-squat.trc").during(slice(10))
    folder = write_results(measure_points(points, Provenance()), tmp_path / "results").folder
    fit_model(folder, model.with_stem(name), {"": 70}, tmp_path / "model")
    motion = read_mot(tmp_path / "model/kinematics.mot")
    assert motion["elbow_flex_l"].between(15, 35).all()
    assert motion["arm_add_l"].between(-140, -115).all()
    assert motion["arm_add_r"].between(-140, -115).all()


def test_the_plates_are_turned_with_the_points_and_opensim_finds_our_moments(model, data, tmp_path, capfd):
    walk = data / "motion/walks-on-plates/NP1012a07.c3d"
    result = angles_from_file(walk, tmp_path / "results", start_s=1.0, end_s=2.0)
    fit = fit_model(tmp_path / "results", model, {}, tmp_path / "model")
    assert fit["inverse_dynamics"] and fit["turned_deg"] and fit["mass_kg"] == 63.2
    assert not capfd.readouterr().out
    loads = read_mot(tmp_path / "model/external_loads.mot", to_degrees=False)
    assert 700 < loads["ground_force_r_vy"].max() < 800
    theirs = read_mot(tmp_path / "model/inverse_dynamics.sto", to_degrees=False)
    for coordinate, ours, within in (
        ("ankle_angle", "ankle_plantarflexion", 0.06),
        ("hip_flexion", "hip_extension", 0.15),
    ):
        assert np.nanmean(abs(theirs[f"{coordinate}_r_moment"] / 63.2 + result.moments[f"{ours}_r"])) < within
    # The left foot is across a plate's edge until 1.2 s.
    assert theirs.query("time_s < 1.2")["hip_flexion_l_moment"].isna().all()
