import json
import shutil
from contextlib import suppress
from itertools import count

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from capture.manifest import Manifest, write_manifest
from rig.analyses import movements as vocabulary
from rig.errors import InputError
from rig.formats.trc import write_trc
from rig.kinematics.measure import measure_points
from rig.model.motion import Points, given_points
from rig.model.result import Provenance
from rig.pipeline.visit import visit
from rig.report.visit import visit_text
from rig.simulate.body import SKELETON, pose
from rig.store.amendments import amend
from rig.store.results import write_json
from rig.store.sheets import write_visit
from tests.rig.mangling import changed_values

RISE = np.interp(np.arange(40), (3, 18, 22, 37), (0, 1, 1, 0))


@pytest.fixture
def trial(tmp_path):
    numbers = count(1)

    def make(movement, side, subject="S01", hide=slice(0), roll_deg=0 * RISE, **angles):
        xyz, name = pose(angles), f"t{next(numbers)}"
        xyz = xyz @ Rotation.from_euler("x", -roll_deg[:, None], degrees=True).as_matrix()
        xyz[hide] = np.nan
        points = given_points(
            SKELETON, np.arange(40) / 30, xyz, np.array([0.0, 0, 1]) if roll_deg.any() else None
        )
        labels = {"subject": subject, "movement": movement, "side": side}
        (tmp_path / name / "results").mkdir(parents=True)
        write_json(
            tmp_path / name / "results/summary.json", measure_points(points, Provenance(name, labels)).summary
        )
        return tmp_path / name

    return make


def test_a_resting_arm_is_not_tested_rather_than_stiff(trial):
    (row,) = visit([trial("Shoulder Abduction", "R", shoulder_abduction_r=150 * RISE)])["rows"]
    assert row["sides"]["left"] == {"status": "not tested"}
    assert row["sides"]["right"]["range_deg"] == 150
    assert row["asymmetry"] is None


def test_two_tested_sides_give_an_asymmetry_from_each_ones_best_attempt(trial):
    attempts = [("right", 130), ("left", 70), ("left", 90)]
    (row,) = visit(
        [trial("knee-flexion", s, **{f"knee_flexion_{s[0]}": peak * RISE}) for s, peak in attempts]
    )["rows"]
    assert row["asymmetry"] == {"left_minus_right_deg": -40, "share": 0.3077, "flagged": True}


def test_a_peak_that_was_not_seen_proves_no_asymmetry(trial):
    left = trial("knee flexion", "left", hide=slice(10, 30), knee_flexion_l=130 * RISE)
    (row,) = visit([left, trial("knee flexion", "right", knee_flexion_r=130 * RISE)])["rows"]
    assert row["asymmetry"] is None


def test_rotation_raises_no_flag(trial):
    bent = {"elbow_flexion_l": 90, "elbow_flexion_r": 90}
    both = trial(
        "shoulder external rotation",
        "both",
        **bent,
        shoulder_rotation_l=-80 * RISE,
        shoulder_rotation_r=-RISE,
    )
    (row,) = visit([both])["rows"]
    assert (row["sides"]["left"]["range_deg"], row["screening_only"], row["asymmetry"]) == (80, True, None)


def test_internal_and_external_rotation_in_two_trials_make_one_arc(trial):
    trials = [
        trial(f"hip {way} rotation", "left", knee_flexion_l=90, hip_rotation_l=peak * RISE)
        for way, peak in (("internal", 35), ("external", -45), ("external", -30))
    ]
    left = visit(trials)["rows"][0]["sides"]["left"]
    assert (left["least_deg"], left["greatest_deg"], left["range_text"]) == (-45, 35, "80°")


def test_sides_that_were_tested_in_other_directions_give_no_asymmetry(trial):
    left = trial("shoulder extension", "left", shoulder_flexion_l=-50 * RISE)
    (row,) = visit([left, trial("shoulder flexion", "right", shoulder_flexion_r=160 * RISE)])["rows"]
    assert row["asymmetry"] is None


def test_a_visit_stands_beside_the_previous_one_and_replaces_nothing(trial, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    earlier, later = (
        trial("knee flexion", "left", "../<b>", knee_flexion_l=peak * RISE) for peak in (80, 105)
    )
    first = write_visit(visit([earlier]))
    for previous in (first, earlier):
        content = visit([later], [previous])
        assert content["rows"][0]["sides"]["left"]["change_deg"] == 25
    second = write_visit(content)
    assert (first.name, second.name) == ("visit-b", "visit-b-2")
    assert "../&lt;b&gt;" in (second / "visit.html").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="left alone"):
        write_visit(content, later / "results")


def test_two_people_make_no_visit(trial):
    with pytest.raises(InputError, match="S01 and S02"):
        visit([trial("squat", "", subject, knee_flexion_l=RISE) for subject in ("S01", "S02")])


@pytest.mark.parametrize(
    ("movement", "side"), [("", ""), ("juggling", "left"), ("knee flexion", ""), ("single-leg squat", "")]
)
def test_a_trial_without_usable_labels_asks_for_them(trial, movement, side):
    unlabelled = trial(movement, side, knee_flexion_l=90 * RISE)
    with pytest.raises(InputError, match=r"--label '?t1="):
        visit([unlabelled])
    assert (
        visit([unlabelled], labels={"t1": "knee-extension:left"})["rows"][0]["sides"]["left"]["range_deg"]
        == 90
    )


def recorded(folder, day, **labels):
    """What `rig capture` says of a trial. Without videos, any attempt to measure it fails."""
    folder.mkdir(parents=True, exist_ok=True)
    write_manifest(folder, Manifest(started=f"{day}T09:00:00+01:00", labels=labels))
    return folder


def test_a_labs_folder_gives_one_persons_day_and_never_a_mixture(trial, tmp_path):
    for subject, day, peak in (
        ("S01", "2026-03-02", 80),
        ("S01", "2026-04-01", 100),
        ("S02", "2026-04-01", 130),
    ):
        recorded(trial("knee-flexion", "left", subject, knee_flexion_l=peak * RISE), day)
    recorded(tmp_path / "calibration/board", "2026-03-01", movement="calibration")
    (tmp_path / "results").mkdir()
    (tmp_path / "results/study.csv").touch()
    for paths in ([tmp_path], sorted(tmp_path.iterdir())):
        with pytest.raises(InputError, match=r"S01 and S02.*--subject"):
            visit(paths)
        with pytest.raises(InputError, match="--date 2026-04-01"):
            visit(paths, subject="s01")
        with pytest.raises(InputError, match="There are: S01 2026-03-02"):
            visit(paths, subject="S02", dates=["2026-03-02"])
        content = visit(paths, subject="s01", dates=["2026-03-02"])
        assert (content["subject"], content["rows"][0]["sides"]["left"]["range_deg"]) == ("S01", 80)


def test_a_trial_of_nobody_joins_a_persons_sheet_only_by_its_label(trial):
    trials = [trial("knee-flexion", "left", who, knee_flexion_l=90 * RISE) for who in ("S01", "")]
    with pytest.raises(InputError, match="name no subject: t2"):
        visit(trials)
    choices = {"subject": "S01"}, {"labels": {"t2": ""}}, {"labels": {"t2": "knee-flexion:left"}}
    assert [len(visit(trials, **choice)["trials"]) for choice in choices] == [1, 1, 2]


def test_every_bad_label_is_listed_before_anything_is_measured(tmp_path):
    for name, movement in (("a", "squat"), ("b", "elbow"), ("c", "knee-extension")):
        recorded(tmp_path / name, "2026-03-02", movement=movement)
    with pytest.raises(InputError, match=r"--label b=elbow-flexion:SIDE\n.*--label c=knee-extension:SIDE"):
        visit([tmp_path])


def test_every_movement_that_is_offered_is_understood():
    tests_no_angle = [n for n in vocabulary.MOVEMENT_NAMES if not vocabulary.tested("t", n, "left").columns]
    assert tests_no_angle == ["balance", "timed-up-and-go"]


def test_the_sheet_has_its_date_and_links_to_the_reports(trial, tmp_path):
    own = recorded(trial("squat", "", knee_flexion_l=RISE), "2026-03-02").rename(tmp_path / "a #1")
    (own / "results/report.html").touch()
    page = (write_visit(visit([own]), tmp_path / "sheet") / "visit.html").read_text(encoding="utf-8")
    assert "2026-03-02" in page and 'href="../a%20%231/results/report.html"' in page


def test_a_standing_trial_gives_the_whole_visit_its_zero(tmp_path):
    for name, knee in (("stand", 0 * RISE + 6), ("bend", 6 + 90 * RISE)):
        xyz = pose({"knee_flexion_l": knee})
        write_trc(
            tmp_path / f"{name}.trc",
            Points(SKELETON, np.arange(40) / 30, xyz, np.zeros(xyz.shape[:2], np.uint8)),
        )
    content = visit(
        sorted(tmp_path.iterdir()), labels={"bend": "knee-flexion:l"}, neutral=tmp_path / "stand.trc"
    )
    assert content["rows"][0]["sides"]["left"]["greatest_deg"] == 90
    assert "knee_flexion_l +6.0°" in visit_text(content)


def test_a_label_that_fits_two_trials_is_refused(trial, tmp_path):
    first = trial("", "", knee_flexion_l=90 * RISE)
    with pytest.raises(InputError, match="Several trials are named t1"):
        visit([first, shutil.copytree(first, tmp_path / "again")], labels={"t1": "knee-flexion:left"})


def test_a_previous_sheet_with_any_value_changed_is_used_or_refused_with_a_message(trial, tmp_path):
    own = trial("knee flexion", "left", knee_flexion_l=90 * RISE)
    for content in changed_values(visit([own]), 150):
        (tmp_path / "visit.json").write_text(json.dumps(content))
        with suppress(InputError):
            assert "Knee flexion" in visit_text(visit([own], [tmp_path / "visit.json"]))


def lines(content):
    """The terminal's table, with single spaces."""
    return [" ".join(line.split()) for line in visit_text(content).splitlines()]


def test_a_single_leg_squat_has_a_row_of_its_own_and_makes_no_asymmetry(trial):
    squat = trial("squats", "", knee_flexion_l=70 * RISE, knee_flexion_r=70 * RISE)
    single = trial("single-leg-squat", "left", knee_flexion_l=110 * RISE)
    rows = [row for row in visit([squat, single])["rows"] if row["angle"] == "knee_flexion"]
    assert [(row["movement"], row["sides"]["left"]["trial"]) for row in rows] == [
        ("squat", "t1"),
        ("single_leg_squat", "t2"),
    ]
    assert (rows[0]["asymmetry"]["left_minus_right_deg"], rows[1]["asymmetry"]) == (0, None)


def test_active_and_passive_tests_are_kept_apart(trial):
    trials = [trial("knee-flexion", "left", knee_flexion_l=peak * RISE) for peak in (90, 120)]
    rows = visit(trials, labels={"t1": "::active", "t2": "::Passive"})["rows"]
    assert [(r["effort"], r["sides"]["left"]["range_deg"]) for r in rows] == [
        ("active", 90),
        ("passive", 120),
    ]


def test_a_later_visit_is_no_previous_one(trial, tmp_path):
    march, april = (
        recorded(trial("knee-flexion", "left", knee_flexion_l=90 * RISE), day)
        for day in ("2026-03-02", "2026-04-01")
    )
    for later in (april, write_visit(visit([april]), tmp_path / "sheet")):
        with pytest.raises(InputError, match=r"previous visit \(2026-04-01\) was recorded after"):
            visit([march], [later])


def test_a_label_for_the_arm_that_rested_is_refused_until_it_is_confirmed(trial):
    mislabelled = trial(
        "shoulder-abduction", "left", shoulder_abduction_l=5 * RISE, shoulder_abduction_r=150 * RISE
    )
    with pytest.raises(InputError, match=r"the right side moved: 150°.*--confirm-side t1"):
        visit([mislabelled])
    assert visit([mislabelled], labels={"t1": ":right"})["rows"][0]["sides"]["right"]["range_deg"] == 150
    assert "confirmed" in visit_text(visit([mislabelled], confirmed=["t1"]))
    amend(mislabelled, {"side_confirmed": "left"})
    assert visit([mislabelled])["rows"][0]["sides"]["left"]["range_deg"] == 5


def test_each_direction_stands_under_its_own_name(trial):
    extension = trial("shoulder-extension", "left", shoulder_flexion_l=-24 * RISE)
    assert "Shoulder extension left Shoulder extension 24° t1" in lines(visit([extension]))
    lunge = trial("lunge", "left", ankle_dorsiflexion_l=46 * RISE - 17, knee_flexion_l=60 * RISE)
    assert {"Lunge left Ankle dorsiflexion 29° t2", "Ankle plantarflexion 17°"} <= set(lines(visit([lunge])))


def test_a_range_that_shifts_shows_at_both_ends_in_degrees_that_add_up(trial):
    before, now = (trial("knee-flexion", "left", knee_flexion_l=s + 99.8 * RISE) for s in (0.4, 20.6))
    assert {
        "Knee flexion left Knee flexion 120° 100° +20° yes t2",
        "Knee extension (other end) −21° 0° −21° yes",
        "Range 99° 100° −1° no",
    } <= set(lines(visit([now], [before])))


def test_the_page_says_what_was_left_out_and_what_was_much_refused(trial, tmp_path):
    void, damaged = (trial("knee-flexion", "left", knee_flexion_l=90 * RISE) for _ in range(2))
    amend(void, void=True)
    (damaged / "results/summary.json").write_text("{")
    gappy = trial("knee-flexion", "left", hide=slice(24, 40), knee_flexion_l=90 * RISE)
    content = visit([void, damaged, gappy], labels={"t2": ""})
    page = (write_visit(content, tmp_path / "sheet") / "visit.html").read_text(encoding="utf-8")
    assert "t1 is not on this sheet. It is void." in page
    assert "t2 is not on this sheet. It is damaged." in page
    assert "t3: left knee flexion has no reading in 40% of the frames" in page


def test_a_folder_of_undated_results_takes_the_date_that_is_given(trial, tmp_path):
    (tmp_path / "kept").mkdir()
    for side in ("left", "right"):
        results = trial("knee-flexion", side, **{f"knee_flexion_{side[0]}": 90 * RISE}) / "results"
        results.rename(tmp_path / "kept" / side)
    content = visit([tmp_path / "kept"], dates=["2026-03-02"])
    assert (content["dates"], len(content["trials"])) == (["2026-03-02"], 2)
    with pytest.raises(InputError, match="2/3/2026 is not a day"):
        visit([tmp_path / "kept"], dates=["2/3/2026"])


def test_a_joint_that_is_not_measured_is_not_taken_for_another():
    with pytest.raises(InputError, match="doesn't measure") as refusal:
        vocabulary.tested("t", "jaw-flexion", "left")
    assert "knee" not in str(refusal.value)
    with pytest.raises(InputError, match="t=knee-flexion:left"):
        vocabulary.tested("t", "kne-flexoin", "left")


def test_a_sheet_holds_no_absolute_path(trial, tmp_path):
    before, now = (trial("knee-flexion", "left", knee_flexion_l=90 * RISE) for _ in range(2))
    (now / "results/report.html").touch()
    folder = write_visit(visit([now], [before]), tmp_path / "visits" / "a")
    assert not any(tmp_path.name in file.read_text(encoding="utf-8") for file in folder.iterdir())
    assert (
        json.loads((folder / "visit.json").read_text())["trials"][0]["report"]
        == "../../t2/results/report.html"
    )


def test_a_bend_to_each_side_in_two_trials_shows_both(trial):
    left = trial("trunk-lateral-bend", "left", roll_deg=-40 * RISE)
    right = trial("trunk lateral bend right", "", roll_deg=30 * RISE)
    assert {
        "Trunk lateral bend Trunk lateral bend to the right 30° t1, t2",
        "Trunk lateral bend to the left 40°",
    } <= set(lines(visit([left, right])))
    assert "Trunk lateral bend to the right (other end) 0°" in lines(visit([left]))
    with pytest.raises(InputError, match="labelled right, but it went to the left: 40°"):
        visit([left], labels={"t1": ":right"})


@pytest.mark.parametrize(
    "label", ["knee-flexion-extension", "Ankle extension and flexion", "supination/pronation"]
)
def test_a_label_may_name_both_directions(label):
    test = vocabulary.tested("t", label, "left")
    assert (test.movement, test.end) == (test.angles[0], "both")


def test_the_attempt_that_went_furthest_counts_wherever_it_began(trial):
    attempts = [
        trial("knee-extension", "left", knee_flexion_l=start - (start - end) * RISE)
        for start, end in ((100, 15), (60, 0))
    ]
    assert "Knee extension left Knee extension 0° t2" in lines(visit(attempts))


def test_a_figure_before_that_is_of_another_test_says_so(trial, tmp_path):
    before, now = (trial(m, "left", knee_flexion_l=90 * RISE) for m in ("knee-extension", "knee-flexion"))
    page = (write_visit(visit([now], [before]), tmp_path / "sheet") / "visit.html").read_text("utf-8")
    assert "Before, knee flexion was tested as knee extension" in page


def test_a_comparison_says_what_it_took_on_trust(trial):
    before, now = (
        trial("knee-flexion", "left", subject, knee_flexion_l=90 * RISE) for subject in ("S01", "")
    )
    notes = " ".join(visit([now], [before])["notes"])
    assert "to be the earlier" in notes
    assert "to be one person's" in notes
    notes = visit(
        [recorded(now, "2026-04-01", subject="S01")], [recorded(before, "2026-03-02")], subject="S01"
    )
    assert not notes["notes"]


def test_another_pose_models_bias_is_no_change(trial, tmp_path):
    before, now = (trial("knee-flexion", "left", knee_flexion_l=peak * RISE) for peak in (90, 98))
    assert visit([now], [before])["rows"][0]["sides"]["left"]["change_deg"] == pytest.approx(8, abs=0.1)
    file = before / "results/summary.json"
    write_json(file, json.loads(file.read_text("utf-8")) | {"settings": {"model": "blazepose"}})
    sheet = visit([now], [before])
    assert sheet["rows"][0]["sides"]["left"]["changes"] == {}
    page = (write_visit(sheet, tmp_path / "sheet") / "visit.html").read_text("utf-8")
    assert "Before, knee flexion was measured with blazepose" in page


def test_readings_that_give_no_range_are_not_called_unmeasured(trial):
    sheet = visit([trial("knee flexion", "left", hide=np.arange(40) % 9 == 0, knee_flexion_l=90 * RISE)])
    assert "unsure" not in visit_text(sheet)
    sheet = visit([trial("knee flexion", "left", hide=slice(0, 40, 2), knee_flexion_l=90 * RISE)])
    assert "too unsure" in visit_text(sheet) and '"Too unsure": ' in visit_text(sheet)
