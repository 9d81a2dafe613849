"""KIMORE with its faults, headset tables, tables of scores and model files."""

import io
import json
import pickle
import shutil
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from rig.analyses.repetitions.performance import HEAD_HANDS
from rig.errors import InputError
from rig.formats import kimore
from rig.formats.headset import read_headset
from rig.formats.score_model import read_model, write_model
from rig.formats.score_table import read_scores
from rig.pipeline.scoring.datasets import DatasetSource, load
from rig.pipeline.scoring.score import score_recordings
from tests.rig.mangling import changed_texts


def write(folder, take, stamp="010101_000000"):
    kimore.write_take(folder, take.time_s, take.xyz_m, take.quaternions, stamp)
    return folder / "Raw" / f"JointPosition{stamp}.csv"


def headset_table(take):
    take = take.only(HEAD_HANDS)
    columns = {f"{j}_{a}": take.xyz_m[:, i, k] for i, j in enumerate(HEAD_HANDS) for k, a in enumerate("xyz")}
    return pd.DataFrame({"time_s": take.time_s, **columns})


@pytest.mark.parametrize("stays", [range(30, 120), range(10_000)], ids=["passes", "stays"])
def test_the_subject_is_followed_past_a_bystander_in_either_slot(tmp_path, simulate, stays):
    take = simulate(1)
    file = write(tmp_path / "Es1", take)
    other = (
        ",".join(map(str, np.pad(take.xyz_m[0] + (1.5, 0, 0.3), ((0, 0), (0, 1)), constant_values=2).ravel()))
        + ","
    )
    rows = file.read_text().splitlines()
    rows = [
        (other + row if n % 50 < 25 else row + other) if n in stays else row for n, row in enumerate(rows)
    ]
    file.write_text("\n\n\n" + "\n".join(rows))
    np.testing.assert_allclose(kimore.read_take(file).xyz_m, take.xyz_m, atol=1e-4)


def test_a_take_cut_off_in_a_row_is_read_up_to_there_with_its_stamps(tmp_path, simulate):
    take = simulate(1)
    file = write(tmp_path / "Es1", take)
    text = file.read_text()
    file.write_text(text[: text.rindex("-", 0, -100) + 1])
    read = kimore.read_take(file, orientations=True)
    np.testing.assert_allclose(read.time_s, take.time_s[:-1], atol=1e-6)
    np.testing.assert_allclose(read.quaternions[:, 3], take.quaternions[:-1, 2], atol=1e-4)


def test_kimores_faults_are_got_round_or_skipped_with_a_reason(tmp_path, simulate):
    take, root = simulate(1, repetitions=2), tmp_path / "CG" / "Expert"
    for person in range(1, 7):
        write(root / f"E_ID{person}" / "Es1", take)
        kimore.write_scores(root / f"E_ID{person}" / "Es1", np.full(5, person / 10))
    write(root / "E_ID1/Es1", take, "020202_000000")
    write(root / "E_ID2/Es6", take)
    shutil.copy(root / "E_ID1/Es1/Label/ClinicalAssessment_E_ID1.xlsx", root / "E_ID3/Es1/Label")
    shutil.rmtree(root / "E_ID4/Es1/Raw")
    kimore.write_scores(root / "E_ID5/Es1", np.full(5, np.nan))
    (root / "E_ID6/Es1/Raw/JointPosition010101_000000.csv").write_text("1,2,3,\n")
    (dataset,), skipped = load(DatasetSource(tmp_path))
    assert list(zip(dataset.people, dataset.scores, strict=True)) == [("e_id1", 0.1)] * 2 + [
        ("e_id2", 0.2),
        ("e_id3", 0.3),
    ]
    expected = {
        "E_ID2": "none of the five",
        "E_ID4": "no JointPosition",
        "E_ID5": "no score",
        "E_ID6": "25 joints",
    }
    assert len(skipped) == len(expected)
    for person, reason in expected.items():
        assert any(person in skip.recording and reason in skip.reason for skip in skipped)


def test_a_headsets_table_scores_as_the_same_movement_does_in_kimore(
    tmp_path, simulate, headset_model, body_model
):
    take = simulate(1)
    write(tmp_path / "Es1", take)
    table = headset_table(take)
    table.to_csv(tmp_path / "plain.csv", index=False)
    saved = table.assign(**{name: table[name] * 1000 for name in table.columns[1:]})
    saved.columns = [
        name.replace("head_", "HMD Pos ").replace("_hand_", "Controller.position.") for name in saved
    ]
    (tmp_path / "saved.csv").write_text(
        "Monday\n\n" + saved.to_csv(index=False, sep=";", decimal=","), encoding="utf-8-sig"
    )
    table.assign(**{name: -table[name] for name in table if name.endswith("z")}).to_csv(
        tmp_path / "unity.csv"
    )
    found = score_recordings(headset_model, [tmp_path / name for name in ("Es1", "plain.csv", "saved.csv")])
    found += score_recordings(headset_model, [tmp_path / "unity.csv"], "unity")
    assert [one["score"] for one in found] == pytest.approx([found[0]["score"]] * 4, abs=0.002)
    assert "another sensor" in found[1]["notes"][0]
    assert "--joints head-hands" in score_recordings(body_model, [tmp_path / "plain.csv"])[0]["reason"]
    assert score_recordings(headset_model, [tmp_path / "unity.csv"])[0]["score"] is None


def test_a_headsets_table_without_a_hand_names_the_column(tmp_path, simulate):
    headset_table(simulate(1)).drop(columns="right_hand_y").to_csv(tmp_path / "log.csv")
    with pytest.raises(InputError, match="no column right_hand_y"):
        read_headset(tmp_path / "log.csv")


def test_scores_are_scaled_only_by_a_stated_maximum(tmp_path):
    file = tmp_path / "scores.csv"
    file.write_text("Clinic A\nPatient;Exercise;SCORE\n\nP01 ;Squat;42,5\np01;1;\n")
    assert [(row.subject, row.score) for row in read_scores(file, 50)] == [("p01", 0.85), ("p01", None)]
    with pytest.raises(InputError, match=r"line 4.*--max-score"):
        read_scores(file)


def test_a_model_file_is_json_and_arrays_and_reads_back_equal(tmp_path, body_model):
    with zipfile.ZipFile(body_model) as archive:
        card = json.loads(archive.read("model.json"))
        assert all(name.endswith((".json", ".npy")) for name in archive.namelist())
    assert (card["input"], len(card["joints"]), card["people"]) == ("position", 25, 30)
    assert card["held_out"]["mae"] < card["training_mean_held_out"]["mae"]
    write_model(read_model(body_model), tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == body_model.read_bytes()


def saved(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("member", "content", "message"),
    [
        ("known.npy", saved(np.array([{}], dtype=object)), "damaged"),
        ("known.npy", pickle.dumps([1]), "damaged"),
        ("known.npy", saved(np.zeros((2, 2))), "damaged"),
        ("mean.npy", saved(np.array(1j)), "damaged"),
        ("mean.npy", saved(np.array(1.0)).replace(b"}", b"("), "damaged"),
        ("model.json", b'{"format_version": 99}', "newer"),
        ("model.json", b"[]", "damaged"),
    ],
    ids=["objects", "pickle", "shape", "complex", "header", "newer", "list"],
)
def test_an_altered_model_file_is_refused(tmp_path, body_model, arm_lifts, member, content, message):
    with zipfile.ZipFile(body_model) as old, zipfile.ZipFile(tmp_path / "model", "w") as new:
        for name in old.namelist():
            new.writestr(name, content if name == member else old.read(name))
    with pytest.raises(InputError, match=message):
        score_recordings(tmp_path / "model", kimore.exercise_folders(arm_lifts)[:1])


def test_a_mangled_kimore_take_is_read_or_refused_with_a_reason(tmp_path):
    kimore.write_take(tmp_path, np.arange(2) / 30, np.ones((2, 25, 3)), np.ones((2, 25, 4)))
    (file,) = kimore.position_files(tmp_path)
    for text in changed_texts(file.read_text(), 60):
        file.write_text(text)
        with suppress(InputError):
            take = kimore.read_take(file)
            assert take.xyz_m.shape == (len(take.time_s), 25, 3)
