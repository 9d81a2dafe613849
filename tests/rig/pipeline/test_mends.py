"""Mends on a trial's record, through replays of every kind."""

import shutil

import numpy as np
import pandas as pd
import pytest

import rig
from rig.errors import InputError
from rig.mending.making import exchanging, leaving_out, placing
from rig.pipeline.study.writing import write_study
from rig.simulate import body
from rig.simulate.rigs import surround
from rig.store.amendments import read_amendments
from rig.store.fingerprint import changes_since
from rig.store.mends import MENDS, add_mend, mend_id, undo_mends
from rig.store.studies import Outcome
from tests.rig.amending import process
from tests.rig.planted import (
    FLAGS,
    KNEE,
    WRONG,
    knee_error_deg,
    replayed,
    squatting,
    true_knee_deg,
    with_wrong_knee,
    write_views,
)

TRUTH_M, CAMERAS = squatting(), surround(4)
OTHER_M = squatting()[::-1] + np.array([0, 0.9, 0])


def place(trial, seen, views, frames=WRONG[::4], truth_m=TRUTH_M):
    for view in views:
        for frame in frames:
            pixel = CAMERAS[seen.films[view].camera].project(truth_m[frame, KNEE]).tolist()
            add_mend(trial, placing(seen, [], view, "left_knee", frame, pixel, WRONG))


def codes(result):
    return [note["code"] for note in result.summary["findings"] if note["code"].startswith("mend")]


@pytest.fixture(scope="module")
def _planted(tmp_path_factory):
    """All four views agree on the wrong knee."""
    trial = write_views(tmp_path_factory.mktemp("squat"), CAMERAS, [[with_wrong_knee(TRUTH_M)]] * 4)
    result, seen = replayed(trial)
    assert knee_error_deg(result, TRUTH_M) > 10
    return trial, seen


@pytest.fixture
def planted(_planted, tmp_path):
    return shutil.copytree(_planted[0], tmp_path / "squat"), _planted[1]


def test_key_frames_in_two_views_outweigh_the_others_and_are_counted(planted, tmp_path):
    trial, seen = planted
    place(trial, seen, [0, 1])
    assert changes_since(trial / "results", trial).names == (MENDS,)
    process(trial)
    assert not changes_since(trial / "results", trial)
    result = rig.read_results(trial)
    assert knee_error_deg(result, TRUTH_M) < 1
    counts = result.summary["mends"]["readings"]
    assert counts["knee_flexion_l"] == len(WRONG)
    assert "elbow_flexion_l" not in counts
    assert f"{sum(counts.values())} of the" in (trial / "results/report.html").read_text("utf-8")
    write_study(tmp_path, [Outcome("squat", trial / "results", "done", (), {trial: result.summary})])
    knees = pd.read_csv(tmp_path / "study.csv").query("angle == 'knee_flexion'")
    assert knees["mended_readings"].tolist() == [len(WRONG), 0]


def test_undoing_every_mend_gives_the_first_results_back(planted):
    trial, seen = planted
    before = rig.read_results(trial).angles
    place(trial, seen, [0], [15, 27])
    first, second = map(mend_id, read_amendments(trial).mends)
    undo_mends(trial, [first])
    with pytest.raises(InputError, match="no longer on record"):
        undo_mends(trial, [first, second])
    undo_mends(trial, [second])
    assert not changes_since(trial / "results", trial)
    pd.testing.assert_frame_equal(rig.replay(trial, **FLAGS).angles, before)
    assert [(change.before, change.after) for change in read_amendments(trial).history[1:3]] == [
        ("", "left knee placed in cam1, frame 27"),
        ("left knee placed in cam1, frame 15", ""),
    ]


def test_a_placed_joint_that_no_other_view_supports_is_refused_aloud(planted):
    trial, seen = planted
    place(trial, seen, [0], truth_m=TRUTH_M + np.array([0, 0, 0.2]))
    result = rig.replay(trial, **FLAGS)
    assert result.angles["knee_flexion_l"][WRONG].isna().all()
    assert codes(result) == ["mended", "mends_unsupported"]


def test_one_placed_frame_is_kept_although_it_looks_like_a_jump(planted):
    trial, seen = planted
    place(trial, seen, [0, 1], [21])
    views = rig.replay(trial, **FLAGS).source.views
    assert (
        np.linalg.norm(views.unsmoothed_m[21, seen.skeleton.joints.index("left_knee")] - TRUTH_M[21, KNEE])
        < 0.003
    )


@pytest.mark.parametrize("flags", [{"fps": 25}, {"start_s": 0.6, "end_s": 1.2}], ids=["rate", "span"])
def test_mends_stay_with_their_frames(planted, flags):
    trial, seen = planted
    place(trial, seen, [0, 1])
    result = rig.replay(trial, **FLAGS | flags)
    frames = np.rint(result.timeline.frames["cam1"]).astype(int)
    assert abs(result.angles["knee_flexion_l"] - true_knee_deg(TRUTH_M)[frames]).max(skipna=False) < 1


def test_one_camera_takes_its_own_mends_and_names_the_others(planted):
    trial, seen = planted
    place(trial, seen, [0, 1])
    result = rig.replay(trial, camera="cam1", **FLAGS)
    off_px = result.source.unsmoothed_px[WRONG, result.source.skeleton.joints.index("left_knee")]
    assert abs(off_px - CAMERAS["cam1"].project(TRUTH_M[WRONG, KNEE])).max() < 1
    assert result.summary["mends"]["outcomes"] == ["used"] * 4 + ["no_camera"] * 4
    assert "4 needed a camera that is not in use" in " ".join(result.summary["notes"])


def test_a_mend_stays_with_its_person_whatever_their_number(tmp_path):
    trial = write_views(tmp_path, CAMERAS, [[TRUTH_M, OTHER_M]] * 4)
    _, seen = replayed(trial, person=2)
    add_mend(trial, leaving_out(seen, range(4), "left_knee", WRONG))
    first, second = rig.replay_people(trial, people=2, **FLAGS)
    assert first.angles["knee_flexion_l"].notna().all()
    assert (codes(first), first.summary["mends"]["outcomes"]) == (["mends_unplaced"], ["other_person"])
    assert np.flatnonzero(second.angles["knee_flexion_l"].isna()).tolist() == WRONG.tolist()


def test_an_exchange_is_not_undone_and_does_not_spoil_a_model_that_was_right(tmp_path):
    legs = np.ravel(
        body.SKELETON.pairs[0] if KNEE in np.ravel(body.SKELETON.pairs[0]) else body.SKELETON.pairs[1]
    )
    mirror = np.array(body.SKELETON.mirror())
    trial = write_views(tmp_path / "first", CAMERAS, [[TRUTH_M]] * 4)
    _, seen = replayed(trial)
    add_mend(trial, exchanging(seen, [], [0], "left_knee", "body", WRONG))
    # The automatic swaps would turn this view back, and then use it.
    assert codes(rig.replay(trial, **FLAGS)) == ["mended", "mends_outvoted"]

    swapped_m = TRUTH_M.copy()
    swapped_m[WRONG[:, None], legs] = TRUTH_M[WRONG[:, None], mirror[legs]]
    trial = write_views(tmp_path / "swapped", CAMERAS, [[swapped_m]] * 4)
    _, seen = replayed(trial, camera="cam1")
    add_mend(trial, exchanging(seen, [], [0], "left_knee", "group", WRONG))
    right = write_views(tmp_path / "right", CAMERAS, [[TRUTH_M]] * 4)
    shutil.copy(trial / "amendments.toml", right)
    for each in (trial, right):
        picture = rig.replay(each, camera="cam1", **FLAGS).source
        knee_px = picture.unsmoothed_px[:, picture.skeleton.joints.index("left_knee")]
        assert abs(knee_px - CAMERAS["cam1"].project(TRUTH_M[:, KNEE])).max() < 1


@pytest.mark.parametrize(
    "fault", [("[ 15.0, 27.0,]", "[ 27.0, 15.0,]"), ('joint = "left_knee"', 'joint = "nose"')]
)
def test_a_mend_that_was_mistyped_is_refused(planted, fault):
    trial, seen = planted
    place(trial, seen, [0], [15])
    file = trial / "amendments.toml"
    assert fault[0] in file.read_text()
    file.write_text(file.read_text().replace(*fault))
    with pytest.raises(InputError, match=r"amendments\.toml"):
        read_amendments(trial)
