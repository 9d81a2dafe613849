"""The paragraph says what was done, and calls unknown what is not on record."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import rig
from rig.analyses.registry import analyses
from rig.report.methods.citations import REFERENCES, references_in, software_reference

ROOT = Path(__file__).parents[3]
RELEASED = ROOT / "tests/released"


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    """Another tool's keypoints with one of our calibrations, and an event that was corrected."""
    trial = tmp_path_factory.mktemp("methods") / "walk"
    shutil.copytree(RELEASED / "0.2.0/walk", trial)
    labels = {"subject": "Okafor", "movement": "walk"}
    return rig.replay(trial, out=trial / "results", fps=30, offsets_s={"*": 0}, labels=labels)


def changed(result, **keys):
    return replace(result, summary=result.summary | keys)


def test_a_trials_paragraph_is_beside_its_results_and_names_nobody(walk):
    text = rig.methods(walk)
    assert (walk.folder / "methods.txt").read_text(encoding="utf-8").startswith(text)
    assert rig.methods(walk.folder) == text
    for words in (
        "4 cameras at 30 Hz",
        "printed board with squares of 120 mm",
        "held out of the fit, its triangulated corners lay 0.13 mm",
        "by offsets that the user gave",
        "another tool, whose model and weights are unknown",
        "cut-off at 6 Hz",
        "Knee flexion, positive bent",
        "Events were corrected by hand",
    ):
        assert words in text
    assert not re.search(r"(?i)okafor|cam\d|reprojection|\d{4}-\d\d-\d\d", text)


def test_another_tools_calibration_gets_no_error_though_its_file_states_one(walk, tmp_path):
    rig.write_calibration(
        path := tmp_path / "theirs.toml", rig.read_calibration(walk.trial / "calibration.toml")
    )
    cameras = path.read_text(encoding="utf-8").partition("[metadata]")[0]
    path.write_text(f'{cameras}[metadata]\nerror = 0.4321\nunit = "m"\n', encoding="utf-8")
    text = rig.methods(rig.replay(walk.trial, path, fps=30, offsets_s={"*": 0}))
    assert "How the cameras were calibrated, and with what error, is unknown" in text
    assert "0.43" not in text and "Zhang" not in text


def test_a_trial_that_lacks_a_camera_still_has_the_same_calibration(walk, tmp_path):
    trial = shutil.copytree(walk.trial, tmp_path / "three", ignore=shutil.ignore_patterns("cam4*", "results"))
    text = rig.methods([walk, rig.replay(trial, fps=30, offsets_s={"*": 0})])
    assert "3 cameras (1 trial) or 4 cameras (1 trial)" in text
    assert "calibrations" not in text


def test_a_calibration_from_people_claims_no_held_out_error(walk):
    record = {"evidence": "people", "scale_from": "height", "verdict": "limited"}
    equipment = walk.summary["equipment"] | {"calibration": record}
    text = rig.methods(changed(walk, equipment=equipment, checks_mm={"calibration_halves": 21.0}))
    assert re.search("a person's height.*no held-out error.*21 mm.*“limited”", text)


def test_earlier_releases_get_only_what_they_recorded():
    first, second = (rig.methods(RELEASED / release / "results/first") for release in ("0.1.0", "0.2.0"))
    for text, release in ((first, "0.1.0"), (second, "0.2.0")):
        assert "own rates and picture sizes are unknown" in text
        assert "How the cameras were synchronised is unknown" in text
        assert software_reference(release) in text
        assert "Hartley" not in text
    # It was asked for 6 Hz, which 12 frames a second can't carry.
    assert "The points were not filtered" in first


def test_a_file_of_points_is_given_no_cameras_and_no_filter():
    text = rig.methods(rig.angles_from_file(RELEASED / "0.2.0/walk/results/points.trc"))
    assert "how they were captured, and whether they had been filtered, is unknown" in text
    assert not re.search("camera|Butterworth|triangulated", text)


def test_a_published_model_is_cited_with_its_hash_but_a_folder_of_that_name_is_not(walk):
    settings, weights = {"from": "videos", "model": "rtmpose"}, {"weights": "sha256:" + "ab12" * 16}
    ours = changed(walk, settings=settings, inputs=walk.summary["inputs"] | weights)
    assert re.search(r"RTMPose-m .*sha256:ab12ab12ab12\).*arXiv:2303.07399", rig.methods(ours), re.DOTALL)
    assert "Jiang" not in rig.methods(changed(ours, recipe={"labels": [], "model": "../rtmpose"}))


def test_where_trials_differ_it_gives_ranges_and_counts(walk):
    bias = {"name": "lab-1", "people": 8, "trials": 24, "angles": {"knee_flexion_l": {"bias_deg": -6.04}}}
    other = changed(
        walk,
        labels={"subject": "B", "movement": "walk"},
        equipment=walk.summary["equipment"] | {"calibration_hash": "sha256:" + "0" * 64},
        checks_mm={"calibration_held_out": 0.9},
        cameras=["a", "b", "c"],
        bias=bias,
        mends={"outcomes": ["used", "outside_span", "used"], "readings": {"knee_flexion_l": 17}},
    )
    text = rig.methods([walk, walk, other])
    for words in (
        "3 measured trials (walk: 3) of 2 participants",
        "3 cameras (1 trial) or 4 cameras (2 trials)",
        "(2 calibrations)",
        "0.13 to 0.9 mm",
        "by hand in 1 of the 3 trials (2 changes, on which 17 readings",
        "In 1 of the 3 trials, a constant bias was subtracted (left knee flexion -6.0°)",
    ):
        assert words in text
    assert "No correction" not in text


def test_refused_readings_are_counted_apart_from_an_angle_that_has_none(walk):
    whole = {"measured_share": 1.0, "refused_share": {}}
    angles = {column: figures | whole for column, figures in walk.summary["angles"].items()}
    angles["knee_flexion_l"] |= {"measured_share": 0.9, "refused_share": {"too_few_views": 0.1}}
    angles["ankle_dorsiflexion_r"] |= {"measured_share": 0.0, "refused_share": {"missing_keypoint": 1.0}}
    text = rig.methods(changed(walk, angles=angles))
    assert "2.0% of the main angles' readings (too few views: 2.0%)" in text
    assert "no reading at all of ankle dorsiflexion." in text


def test_whatever_an_analysis_cites_has_a_reference():
    said = " ".join(getattr(analysis, "described", "") for analysis in analyses().values())
    assert len(references_in(said)) == len(re.findall(r" \d{4}\)", said)) > 0
    assert all(reference.startswith(words.split()[0]) for words, reference in REFERENCES.items())


def test_what_plates_and_markers_did_is_said(data):
    jump = rig.angles_from_file(data / "motion/jumps-and-rises/DJ1.trc", labels={"movement": "drop-jump"})
    text = rig.methods(jump)
    assert "took their times from force plates" in text and "skin markers" not in text
    assert "the forces, and any unfiltered points, were low-pass filtered at 12 Hz" in text
    text = rig.methods(rig.angles_from_file(data / "motion/opencap-walk/walking1.trc"))
    assert "knee and ankle were estimated from skin markers (the OpenCap set)" in text
