import json
import logging
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rig.anatomy import skeleton_of
from rig.errors import InputError
from rig.kinematics.measure import measure_picture, measure_points
from rig.kinematics.neutral import with_neutral
from rig.model.motion import Points
from rig.model.result import Provenance
from rig.pipeline.angles import angles_from_file, default_folder
from rig.reconstruction.points import triangulate_body
from rig.report.trial_text import summary_text
from rig.simulate.body import JOINTS, SKELETON, exercise
from rig.simulate.rigs import surround
from rig.store.fingerprint import changes_in
from rig.store.results import (
    DamagedResultsError,
    read_results,
    read_summary,
    write_people,
    write_results,
)
from rig.store.staging import staged_folder
from tests.rig.mangling import changed_values

TIME_S = np.arange(45) / 30


def filmed():
    rig = surround(4)
    pixels = rig.project(exercise(TIME_S)) + np.random.default_rng(0).normal(0, 1, (4, 45, len(JOINTS), 2))
    pixels[1:, 10:15, JOINTS.index("left_knee")] = np.nan
    return measure_points(
        triangulate_body(rig, pixels, TIME_S, SKELETON), Provenance("squat", checks_mm={"board": 0.4})
    )


@pytest.fixture(scope="module")
def result():
    return filmed()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_files_are_the_results_tables_and_read_back_as_them(result, tmp_path):
    again = read_results(write_results(result, tmp_path / "out").folder)
    assert again.summary == result.summary
    for name in ("angles", "angles_sd", "refusals", "points", "velocities", "velocities_sd"):
        pd.testing.assert_frame_equal(getattr(again, name), getattr(result, name))
        pd.testing.assert_frame_equal(
            pd.read_csv(tmp_path / "out" / f"{name}.csv"), getattr(result, name), check_dtype=False
        )
    assert (result.refusals["knee_flexion_l"][10:15] == "too_few_views").all()
    assert result.angles.isna().equals(result.angles_sd.isna())


def test_the_same_input_gives_the_same_bytes(result, tmp_path):
    assert contents(write_results(result, tmp_path / "a").folder) == contents(
        write_results(filmed(), tmp_path / "b").folder
    )


def test_no_result_file_speaks_of_reprojection(result, tmp_path):
    files = contents(write_results(result, tmp_path / "out").folder)
    assert len(files) == 16
    assert [name for name, content in files.items() if b"reproj" in content.lower()] == []


def test_one_camera_writes_no_3d_points(tmp_path):
    result = measure_picture(exercise(TIME_S)[..., [0, 2]] * (300, -300), TIME_S, SKELETON)
    again = read_results(write_results(result, tmp_path / "out").folder)
    assert not list(again.folder.glob("points.*"))
    pd.testing.assert_frame_equal(again.angles, result.angles)
    np.testing.assert_allclose(again.source.pixels, result.source.pixels, atol=0.01)


@pytest.mark.parametrize("xyz", [np.ones((1, 2, 3)), np.full((5, 2, 3), np.nan)], ids=["one frame", "unseen"])
def test_points_that_are_no_body_still_make_a_folder(tmp_path, xyz):
    points = Points(
        skeleton_of(("snout", "=tail")), np.arange(len(xyz)) / 30, xyz, np.zeros(xyz.shape[:2], np.uint8)
    )
    folder = write_results(measure_points(points), tmp_path / "out").folder
    assert read_results(folder).angles.iloc[:, 1:].isna().all(axis=None)
    assert ",'=tail_x," in (folder / "points.csv").read_text()


def test_a_folder_that_is_not_ours_is_left_alone(result, tmp_path):
    (tmp_path / "angles.csv").write_text("mine")
    with pytest.raises(InputError, match="left alone"):
        write_results(result, tmp_path)
    assert contents(tmp_path) == {"angles.csv": b"mine"}


def test_new_results_replace_ours_and_keep_the_users_files(result, tmp_path):
    write_people([result, result], tmp_path / "out", {})
    (tmp_path / "out" / "notes.txt").write_text("mine")
    files = contents(write_results(result, tmp_path / "out").folder)
    assert files["notes.txt"] == b"mine"
    assert "person2" not in files
    assert "notes.txt" in contents(write_results(result, tmp_path / "out").folder)


def test_a_write_that_fails_leaves_the_earlier_results_and_nothing_else(result, tmp_path):
    before = contents(write_results(result, tmp_path / "out").folder)
    with pytest.raises(TypeError):
        write_results(replace(result, summary={**result.summary, "extra": object()}), tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert contents(tmp_path / "out") == before


def test_results_of_a_newer_format_are_refused(result, tmp_path):
    folder = write_results(result, tmp_path / "out").folder
    (folder / "summary.json").write_text(json.dumps({**result.summary, "format_version": 99}))
    with pytest.raises(InputError, match="newer"):
        read_results(folder)


def test_one_commands_folder_is_never_replaced_by_anothers(result, tmp_path):
    with staged_folder(tmp_path / "out", "visit") as stage:
        (stage / "visit.json").write_text("{}")
    with pytest.raises(InputError, match="left alone"):
        write_results(result, tmp_path / "out")


def test_two_files_of_one_name_do_not_share_their_results(result, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(logging.getLogger("rig"), "propagate", True)
    first, second = (write_results(result, tmp_path / name).folder / "points.trc" for name in "ab")
    second.write_text(second.read_text() + "\n")
    out = angles_from_file(first, default_folder(first)).folder
    assert default_folder(first) == out
    with pytest.raises(InputError, match="another points"):
        default_folder(second)
    angles_from_file(second, out)
    assert "were replaced" in caplog.text


def test_one_persons_stance_gives_no_zero_for_another(result):
    stance, trial = (replace(result, summary=result.summary | {"labels": {"subject": s}}) for s in "AB")
    with pytest.raises(InputError, match="is of A, so it gives no zero for B"):
        with_neutral(trial, stance)


@pytest.mark.parametrize("name", ["angles.csv", "points.csv"])
def test_a_table_that_was_sorted_or_cut_is_refused(result, tmp_path, name):
    path = write_results(result, tmp_path / "out").folder / name
    header, *rows = path.read_text().splitlines()
    for changed in (rows[::-1], rows[:-1]):
        path.write_text("\n".join([header, *changed]))
        with pytest.raises(DamagedResultsError):
            read_results(path.parent)


def test_a_summary_with_any_value_changed_is_usable_or_refused_with_a_message(result, tmp_path):
    for content in changed_values(result.summary, 300):
        (tmp_path / "summary.json").write_text(json.dumps(content))
        with suppress(InputError):
            assert "Knee flexion" in summary_text(read_summary(tmp_path))


def test_a_folder_named_in_another_encoding_is_refused_at_once(result, tmp_path):
    with pytest.raises(InputError, match=r"caf\? has a name that is not UTF-8"):
        write_results(result, tmp_path / "caf\udce9")


def test_results_are_not_up_to_date_once_their_skeleton_file_is_edited(result, tmp_path):
    origin = Provenance("fly", settings={"skeleton": "config.toml"}, inputs={"skeleton": "sha256:1"})
    write_results(measure_points(result.source, origin), tmp_path / "out")
    assert not changes_in(tmp_path / "out", origin)
    edited = replace(origin, inputs={"skeleton": "sha256:2"})
    assert changes_in(tmp_path / "out", edited).names == ("skeleton file",)
    assert changes_in(tmp_path / "out", Provenance("fly")).names == ("skeleton",)
