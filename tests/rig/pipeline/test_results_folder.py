import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rig.errors import InputError
from rig.motion import Points
from rig.people import reconstruct
from rig.pipeline.results.folder import read_results, write_files, write_results
from rig.pipeline.results.result import Provenance, measure, measure_one_camera
from rig.pipeline.results.staging import staged_folder
from rig.simulate.body import JOINTS, exercise
from rig.simulate.rigs import surround

TIME_S = np.arange(45) / 30


def filmed():
    rig = surround(4)
    pixels = rig.project(exercise(TIME_S)) + np.random.default_rng(0).normal(0, 1, (4, 45, len(JOINTS), 2))
    pixels[1:, 10:15, JOINTS.index("left_knee")] = np.nan
    return measure(reconstruct(rig, pixels, TIME_S, JOINTS), Provenance("squat", checks_mm={"board": 0.4}))


@pytest.fixture(scope="module")
def result():
    return filmed()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_files_are_the_results_tables_and_read_back_as_them(result, tmp_path):
    again = read_results(write_results(result, tmp_path / "out").folder)
    assert again.summary == result.summary
    for name in ("angles", "angles_sd", "refusals", "points"):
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
    assert len(files) == 10
    assert [name for name, content in files.items() if b"reproj" in content.lower()] == []


def test_one_camera_writes_no_3d_points(tmp_path):
    result = measure_one_camera(exercise(TIME_S)[..., [0, 2]] * (300, -300), TIME_S, JOINTS)
    again = read_results(write_results(result, tmp_path / "out").folder)
    assert not list(again.folder.glob("points.*"))
    pd.testing.assert_frame_equal(again.angles, result.angles)
    np.testing.assert_allclose(again.source.pixels, result.source.pixels, atol=0.01)


@pytest.mark.parametrize("xyz", [np.ones((1, 2, 3)), np.full((5, 2, 3), np.nan)], ids=["one frame", "unseen"])
def test_points_that_are_no_body_still_make_a_folder(tmp_path, xyz):
    points = Points(("snout", "=tail"), np.arange(len(xyz)) / 30, xyz, np.zeros(xyz.shape[:2], np.uint8))
    folder = write_results(measure(points), tmp_path / "out").folder
    assert read_results(folder).angles.iloc[:, 1:].isna().all(axis=None)
    assert ",'=tail_x," in (folder / "points.csv").read_text()


def test_a_folder_that_is_not_ours_is_left_alone(result, tmp_path):
    (tmp_path / "angles.csv").write_text("mine")
    with pytest.raises(InputError, match="left alone"):
        write_results(result, tmp_path)
    assert contents(tmp_path) == {"angles.csv": b"mine"}


def test_new_results_replace_ours_and_keep_the_users_files(result, tmp_path):
    with staged_folder(tmp_path / "out") as stage:
        write_files(result, stage / "person2")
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
    (folder / "summary.json").write_text(json.dumps({**result.summary, "format_version": 2}))
    with pytest.raises(InputError, match="newer"):
        read_results(folder)
