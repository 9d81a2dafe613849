from dataclasses import replace

import ezc3d
import numpy as np
import pytest

import rig
from rig.anatomy import skeleton_of
from rig.anatomy.landmarks import built_in_marker_sets, marker_faults
from rig.formats.c3d import read_c3d
from rig.formats.point_files import read_points
from rig.formats.trc import write_trc
from rig.model.motion import given_points

SAGITTAL = [f"{angle}_{side}" for angle in ("hip_flexion", "knee_flexion") for side in "lr"]
# The landmarks of the patient's walk, in the order of each row of `LABELS`.
OURS = (
    "{S}.ASIS {S}.PSIS {S}.Knee {S}.Knee.Medial {S}.Ankle {S}.Ankle.Medial {S}.Heel {S}.MT1 {S}.MT2 {S}.MT5"
)
LABELS = {
    "Plug-in Gait": "{S}ASI {S}PSI {S}KNE {S}KNM {S}ANK {S}MED {S}HEE {S}FMH {S}TOE {S}VMH",
    "Helen Hayes": "{S}_ASIS {S}_PSIS {S}_Knee {S}_Knee_Medial {S}_Ankle {S}_Ankle_Medial {S}_Heel - "
    "{S}_Toe -",
    "IOR": "{S}ASIS {S}PSIS {S}LE {S}ME {S}LM {S}MM {S}CA {S}FM - {S}VM",
    "CAST": "P1:{S}IAS P1:{S}IPS P1:{S}FLE P1:{S}FME P1:{S}FAL P1:{S}TAM P1:{S}FCC - P1:{S}FM2 P1:{S}FM5",
    "Qualisys": "Q_Waist{S}Front Q_{S}Sips Q_{S}KneeOut Q_{S}KneeIn Q_{S}AnkleOut - "
    "Q_{S}HeelBack - Q_{S}Forefoot2 -",
    "OpenCap": "{S}.ASIS {S}.PSIS {S}_knee {S}_mknee {S}_ankle {S}_mankle {S}_calc - {S}_toe {S}_5meta",
    "OpenSim gait2392": "{S}.ASIS {S}.PSIS {S}.Knee.Lat {S}.Knee.Med {S}.Ankle.Lat {S}.Ankle.Med "
    "{S}.Heel {S}.Toe.Med - {S}.Toe.Lat",
    "OpenSim Rajagopal": "{S}ASI {S}PSI {S}LFC {S}MFC {S}LMAL {S}MMAL {S}CAL - {S}TOE {S}MT5",
    "ISB": "{S}ASIS {S}PSIS {S}LFE {S}MFE {S}LM {S}SPH {S}CAL {S}MFH1 - {S}MFH5",
    "Human Body Model": "{S}ASIS {S}PSIS {S}LEK {S}MEK {S}LM {S}MM {S}HEE - {S}MT2 {S}MT5",
}


@pytest.fixture(scope="module")
def patient(data):
    return rig.angles_from_file(data / "motion/parkinson-walk/walk.c3d")


@pytest.fixture(scope="module")
def markers(data):
    return read_c3d(data / "motion/parkinson-walk/walk.c3d")


def saved(markers, path, names, frames=slice(0, 300, 2), scale=1):
    """Some of the markers under other labels, given as new label: old label."""
    xyz_m = markers.xyz[frames][:, [markers.labels.index(old) for old in names.values()]] * scale / 1000
    write_trc(path, given_points(skeleton_of(names), markers.time_s[frames], xyz_m, np.array([0.0, 1, 0])))
    return path


def relabelled(row):
    pairs = [pair for pair in zip(row.split(), OURS.split(), strict=True) if pair[0] != "-"]
    return {new.format(S=side): old.format(S=side) for new, old in pairs for side in "LR"}


def apart_deg(result, patient, columns=SAGITTAL):
    return np.abs(result.angles[columns].to_numpy() - patient.angles[columns][0:300:2].to_numpy()).mean(
        axis=0
    )


def finding(result, code):
    return next((note for note in result.summary["findings"] if note["code"] == code), None)


def test_a_patients_walk_is_read_as_it_lies_with_its_vertical_events_and_plates(patient):
    assert patient.summary["up"] == [0, 1, 0]
    assert len(patient.source.events) == 24 and {event.source for event in patient.source.events} == {"file"}
    # The lab's own marks put a left stance from 1.53 to 2.22 s.
    assert pytest.approx((1.52, 2.2), abs=0.011) in [(c.start_s, c.end_s) for c in patient.kinetics.contacts]
    gait = rig.gait(patient).summary
    assert sum(gait["strides"].values()) == 9
    for side in ("left", "right"):
        knee_deg = gait["angles"]["knee_flexion"][side]["mean_deg"]
        assert 42 < max(knee_deg) < 55 and 68 < np.argmax(knee_deg) < 80


def test_theias_poses_and_the_markers_of_the_same_jump_give_the_same_angles(data):
    folder = data / "motion/jump-with-theia"
    skin, theia = (rig.angles_from_file(folder / name) for name in ("markers.c3d", "theia.c3d"))
    limbs = theia.angles.filter(regex="^(hip_flexion|knee_flexion|ankle_dorsiflexion|shoulder_elevation)")
    apart = limbs - skin.angles[limbs.columns]
    assert apart.count().min() > 600 and (apart**2).mean().max() < 7**2 and apart.std().max() < 4
    assert 80 < skin.angles["knee_flexion_l"].max() < 95


def test_a_cut_file_of_poses_is_refused(data, tmp_path):
    (tmp_path / "cut.c3d").write_bytes((data / "motion/jump-with-theia/theia.c3d").read_bytes()[:500_000])
    with pytest.raises(rig.InputError, match=r"cut short|damaged"):
        read_points(tmp_path / "cut.c3d")


@pytest.mark.parametrize("name", LABELS)
def test_each_set_is_recognised_and_gives_the_same_walk(markers, patient, tmp_path, name):
    result = rig.angles_from_file(saved(markers, tmp_path / "a.trc", relabelled(LABELS[name])))
    assert [note["code"] for note in result.summary["findings"]] == ["centres_from_markers"]
    assert finding(result, "centres_from_markers")["fields"]["marker_set"] == name
    # The sets differ in their regressions for the hip.
    assert apart_deg(result, patient, [*SAGITTAL, "ankle_dorsiflexion_l"]).max() < 3.5


def test_markers_named_only_after_their_joints_give_centres_beside_a_pelvis(markers, patient, tmp_path):
    row = "{S}ASIS {S}PSIS {S}KNEE - {S}ANKLE - {S}HEEL - {S}TOE -"
    result = rig.angles_from_file(saved(markers, tmp_path / "a.trc", relabelled(row)))
    assert finding(result, "centres_from_markers") and apart_deg(result, patient).max() < 5


@pytest.mark.parametrize(("people", "person"), [(["Skeleton_001"], None), (["Ann", "Ann2"], "Ann2")])
def test_a_subjects_name_may_end_in_an_underscore_as_motive_writes_it(
    markers, patient, tmp_path, people, person
):
    pairs = relabelled(LABELS["Plug-in Gait"]).items()
    names = {f"{name}_{new}": old for name in people for new, old in pairs}
    result = rig.angles_from_file(saved(markers, tmp_path / "a.trc", names), person=person)
    assert apart_deg(result, patient).max() < 3.5


def test_waist_markers_on_no_bone_carry_the_hips_but_measure_no_tilt(markers, patient, tmp_path):
    row = "Waist{S}Front Waist{S}Back {S}KneeOut - {S}AnkleOut - {S}Heel {S}ToeIn - {S}ToeOut"
    result = rig.angles_from_file(saved(markers, tmp_path / "a.trc", relabelled(row)))
    assert apart_deg(result, patient, SAGITTAL[2:]).max() < 5 and result.angles["pelvis_tilt"].isna().all()


def test_one_sets_legs_go_with_anothers_arms(markers, patient, tmp_path):
    arms = {"CAJ": "SHO", "HLE": "EL", "HME": "EM", "RSP": "WL", "USP": "WM"}
    names = relabelled(LABELS["IOR"]) | {f"{s}_{new}": s + old for new, old in arms.items() for s in "LR"}
    result = rig.angles_from_file(saved(markers, tmp_path / "a.trc", names))
    assert apart_deg(result, patient, ["elbow_flexion_l", "elbow_flexion_r"]).max() < 1


def test_centres_that_are_spelt_like_markers_stay_centres(patient, tmp_path):
    names = {
        f"{s[0].upper()}{p.title()}": f"{s}_{p}" for s in ("left", "right") for p in ("hip", "knee", "ankle")
    }
    names |= {label: label for label in ("L.ASIS", "R.ASIS", "L.PSIS", "R.PSIS", "L.MT5", "R.MT5")}
    points = patient.source.during(slice(0, 300, 2))
    xyz_m = points.xyz_m[:, [points.joints.index(old) for old in names.values()]]
    write_trc(tmp_path / "a.trc", replace(points, skeleton=skeleton_of(names), xyz_m=xyz_m))
    assert apart_deg(rig.angles_from_file(tmp_path / "a.trc"), patient).max() < 0.01


def test_our_own_points_of_a_marker_file_give_its_angles_again(patient, tmp_path):
    write_trc(tmp_path / "a.trc", patient.source.during(slice(0, 300, 2)))
    again = rig.angles_from_file(tmp_path / "a.trc")
    assert apart_deg(again, patient).max() < 0.01 and not again.summary["notes"]


def test_unknown_labels_are_named_with_their_cost_and_a_file_of_the_users_mends_them(
    markers, patient, tmp_path
):
    row = "{S}ASI {S}PSI {S}KNE {S}KNM {S}ANK {S}MED talon_{S} - orteil_{S} -"
    path = saved(markers, tmp_path / "a.trc", relabelled(row))
    note = finding(rig.angles_from_file(path), "unknown_labels")
    assert note["fields"]["labels"] == ["talon_L", "talon_R", "orteil_L", "orteil_R"]
    assert "ankle_dorsiflexion" in note["text"] and "knee_flexion" not in note["text"]
    (tmp_path / "lab.toml").write_text('[markers]\nheel = "talon_{S}"\nforefoot = ["x{S}", "orteil_{S}"]')
    result = rig.angles_from_file(path, skeleton=str(tmp_path / "lab.toml"))
    assert finding(result, "unknown_labels") is None
    assert apart_deg(result, patient, [*SAGITTAL, "ankle_dorsiflexion_l"]).max() < 3.5


@pytest.mark.parametrize(
    ("line", "message"), [('knee_out = "{S}K"', "knee_out is no landmark"), ('heel = "LH"', "LH needs {S}")]
)
def test_a_slip_in_a_users_set_is_named(tmp_path, line, message):
    (tmp_path / "lab.toml").write_text(f"[markers]\n{line}")
    with pytest.raises(rig.InputError, match=message):
        read_points(tmp_path / "a.trc", skeleton=str(tmp_path / "lab.toml"))


def test_a_users_file_adds_to_a_set_whose_markers_are_named_like_joints(markers, patient, tmp_path):
    row = "{S}.ASIS {S}.PSIS {S}.Knee {S}.Knee.Medial {S}.Ankle {S}.Ankle.Medial {S}.Heel - orteil{S} -"
    (tmp_path / "lab.toml").write_text('[markers]\nforefoot = "orteil{S}"')
    path = saved(markers, tmp_path / "a.trc", relabelled(row))
    result = rig.angles_from_file(path, skeleton=str(tmp_path / "lab.toml"))
    assert apart_deg(result, patient, [*SAGITTAL, "ankle_dorsiflexion_l"]).max() < 0.2


def test_our_own_sets_pass_the_same_check():
    assert [fault for file in built_in_marker_sets() for fault in marker_faults(file)] == []


def test_a_static_trial_gives_the_markers_that_were_taken_off(markers, patient, tmp_path):
    worn = relabelled(LABELS["IOR"]) | {f"{s}{n}": f"{s}.{n}" for s in "LR" for n in ("HF", "TT")}
    moving = {new: old for new, old in worn.items() if not new.endswith("MM")}
    path, static = (
        saved(markers, tmp_path / "a.trc", moving),
        saved(markers, tmp_path / "s.trc", worn, slice(935, 945)),
    )
    result = rig.angles_from_file(path, static=static)
    assert finding(result, "from_static")["fields"]["labels"] == ["LMM", "RMM"]
    true_m = markers.xyz[0:300:2, markers.labels.index("L.Ankle.Medial")] / 1000
    assert np.linalg.norm(result.points.filter(like="LMM").to_numpy() - true_m, axis=1).mean() < 0.01
    with pytest.raises(rig.InputError, match="this person's own"):
        rig.angles_from_file(path, static=saved(markers, tmp_path / "child.trc", worn, scale=0.8))


def test_clusters_carry_knees_and_ankles_that_a_walk_lacks_and_a_hand_is_no_part_of_one(data, tmp_path):
    source = read_c3d(data / "motion/walks-on-plates/NP1001a16.c3d")
    source = replace(source, xyz=source.xyz[..., [1, 2, 0]])
    clusters = ("ASI", "PSI", "THI", "DTHI", "PTHI", "DTHI2", "TIB", "DTIB", "PTIB", "TUB", "FIN", "WRA")
    moving, whole = (
        {s + n: s + n for s in "LR" for n in (*clusters, *more)} for more in ((), ("KNE", "ANK"))
    )
    path = saved(source, tmp_path / "a.trc", moving)
    assert "--static" in rig.angles_from_file(path).summary["notes"][-1]
    carried = rig.angles_from_file(path, static=saved(source, tmp_path / "s.trc", whole, slice(70, 74)))
    worn = rig.angles_from_file(saved(source, tmp_path / "b.trc", whole))
    assert (carried.angles - worn.angles)[SAGITTAL].abs().mean(skipna=False).max() < 4


@pytest.mark.parametrize(("screen", "up"), [("+Y", [0, 1, 0]), ("-X", [0, 0, 1])])
def test_a_c3ds_screen_axis_is_the_vertical_only_if_the_legs_bear_it_out(markers, tmp_path, screen, up):
    names, file = relabelled(LABELS["IOR"]), ezc3d.c3d()
    xyz = markers.xyz[:100, [markers.labels.index(old) for old in names.values()]]
    for name, value in (("RATE", [150]), ("UNITS", ["mm"]), ("LABELS", list(names))):
        file["parameters"]["POINT"][name]["value"] = value
    file.add_parameter("POINT", "Y_SCREEN", screen)
    file["data"]["points"] = (xyz if screen == "+Y" else xyz[..., [2, 0, 1]]).T
    file.write(str(tmp_path / "a.c3d"))
    assert read_points(tmp_path / "a.c3d").up.tolist() == up
