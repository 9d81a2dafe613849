import openpyxl
import pytest

from rig.errors import InputError
from rig.store.amendments import amend
from rig.store.study_labels import labels_from, without_amended

TRIALS = ["007/walk", "007/squat", "P2/walk"]


def labelled(root, source, names=TRIALS):
    found = labels_from(source, root, {root / name: name for name in names})
    return {path.relative_to(root).as_posix(): labels for path, labels in found.items()}


def table(folder, text):
    (folder / "labels.csv").write_text(text, encoding="utf-8")
    return folder / "labels.csv"


@pytest.mark.parametrize(
    ("pattern", "name", "labels"),
    [
        ("{subject}/{movement}", "site/007/drop_jump", {"subject": "007", "movement": "drop_jump"}),
        ("{subject}_{movement}", "P01_drop_jump", {"subject": "P01", "movement": "drop_jump"}),
        ("{movement}_{side}_*", "knee_flexion_L_03", {"movement": "knee_flexion", "side": "left"}),
        ("sub-{subject}\\ses-{session}\\*", "SUB-a.b/ses-2/x", {"subject": "a.b", "session": "2"}),
        ("({group}) {subject}", "(a+b) =1+1", {"group": "a+b", "subject": "=1+1"}),
    ],
)
def test_a_pattern_reads_the_end_of_a_trials_path(tmp_path, pattern, name, labels):
    assert labelled(tmp_path, pattern, [name]) == {name: labels}


@pytest.mark.parametrize(
    ("pattern", "name", "code"),
    [
        ("{subject}_{movement}", "P_01_walk", "label_pattern_ambiguous"),
        ("{subject}_{movement}", "P01_fast_walk", "label_pattern_ambiguous"),
        ("{subjet}/{movement}", "P01/walk", "label_pattern_unusable"),
        ("{subject}/{subject}", "P01/walk", "label_pattern_unusable"),
        ("{subject/walk", "P01/walk", "label_pattern_unusable"),
        ("{subject}_{side}", "P01_walk", "labels_fit_no_trial"),
    ],
)
def test_a_pattern_that_would_have_to_guess_is_refused(tmp_path, pattern, name, code):
    with pytest.raises(InputError) as raised:
        labelled(tmp_path, pattern, [name])
    assert raised.value.code == code


def test_a_row_names_a_trial_or_a_folder_and_its_text_stays_text(tmp_path):
    text = "Study 4;;;\nTrial;Participant ID;Side;Age\n007;007;;61\n.\\007\\Squat\\;;L;\nP2/walk;'=1+1;;40\n"
    assert labelled(tmp_path, table(tmp_path, text)) == {
        "007/walk": {"subject": "007", "side": ""},
        "007/squat": {"subject": "007", "side": "left"},
        "P2/walk": {"subject": "=1+1", "side": ""},
    }


def test_a_code_that_excel_shows_with_leading_zeros_keeps_them(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["trial", "subject"])
    book.active.append([7, 7])
    for cell in book.active[2]:
        cell.number_format = "000"
    book.save(tmp_path / "labels.xlsx")
    assert labelled(tmp_path, tmp_path / "labels.xlsx")["007/walk"] == {"subject": "007"}


def test_a_row_without_a_trial_and_a_trial_without_a_row_are_both_named(tmp_path, caplog):
    assert list(labelled(tmp_path, table(tmp_path, "trial,subject\n7/walk,A\nP2,B\n"))) == ["P2/walk"]
    assert "line 2 (7/walk)" in caplog.text
    assert "no labels for 007/walk, 007/squat" in caplog.text


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("007,A,\nP2,B,\n007/walk,C,", "Lines 2 and 4 .* subject of 007/walk: A and C"),
        ("walk,A,", "Line 2 .* could be 007/walk or P2/walk"),
        ("P2,A,links", "Line 2 .* 'links'"),
        ("P3,A,", "fits none of the trials"),
    ],
)
def test_rows_that_disagree_or_could_mean_two_trials_are_refused_by_their_lines(tmp_path, rows, words):
    with pytest.raises(InputError, match=words):
        labelled(tmp_path, table(tmp_path, f"trial,subject,side\n{rows}\n"))


def test_the_whole_studys_table_serves_for_one_of_its_trials(tmp_path):
    trial, path = tmp_path / "P2/walk", table(tmp_path, "trial,subject\n007,A\nP2,B\n")
    assert labels_from(path, trial, {trial: "walk"}) == {trial: {"subject": "B"}}


def test_a_label_that_was_corrected_on_the_trial_is_not_undone(tmp_path, caplog):
    amend(tmp_path, {"subject": "P9"})
    assert without_amended({"subject": "P1", "movement": "walk"}, tmp_path, "t") == {"movement": "walk"}
    assert "P9" in caplog.text


def test_the_studys_own_folder_is_a_subject_only_if_it_is_one_persons(tmp_path, caplog):
    root = tmp_path / "trials"
    trials = {root / name: name for name in ("P01/walk", "standing")}
    expected = {root / "P01/walk": {"subject": "P01", "movement": "walk"}}
    assert labels_from("{subject}/{movement}", root, trials) == expected
    assert "standing" in caplog.text
    assert labels_from("{subject}/{movement}", root / "P01", {root / "P01/walk": "walk"}) == expected
