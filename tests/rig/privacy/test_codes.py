import pytest
from hypothesis import given
from hypothesis import strategies as st

from rig.analyses.movements import MOVEMENT_NAMES, movement_named, task_of
from rig.anatomy.pelvis import find_pelvis
from rig.privacy.codes import Codebook, name_words
from rig.privacy.names import Renaming, coded_labels

CODES = Codebook(b"secret")
KNOWN = st.sampled_from(["knee", "EMG", "left", "Fz", "walk", "LASI", "1"])
SECRET = st.sampled_from(
    ["Okafor", "Pérez", "李娜", "2026-11-03", "3.11.26", "P12", "MarkJones", "10.0.0.7", "J.S."]
)


@given(st.lists(KNOWN, max_size=3), SECRET, st.lists(KNOWN, max_size=3), st.sampled_from(" _-/:.\n"))
def test_no_name_date_or_number_of_a_patient_survives_among_known_words(before, secret, after, between):
    assert secret not in CODES.text(between.join([*before, secret, *after]))


@pytest.mark.parametrize(
    "text", [*MOVEMENT_NAMES, "Force.Fz1", "LKneeAngles", "C7", "EMG 12", "L Vastus Lateralis"]
)
def test_the_fields_own_words_stay(text):
    assert CODES.text(text) == text


@pytest.mark.parametrize(
    "label", ["Okaforsquat", "walk 2026-11-03", "Okafor drop jump", "knee-extension P12"]
)
def test_a_coded_movement_is_the_same_movement(label):
    coded = coded_labels({"movement": label}, CODES)["movement"]
    assert movement_named(coded) == movement_named(label) is not None
    assert not any(text in coded for text in ("Okafor", "2026", "12"))


def test_one_person_has_one_code_which_depends_on_the_secret():
    assert CODES.subject("José  Pérez") == CODES.subject(" JOSE\u0301 pérez") != CODES.subject("José Peréz")
    assert CODES.subject("P1") != Codebook(b"another").subject("P1")


def test_points_lose_their_subject_stay_distinct_and_still_show_the_pelvis():
    labels = ["Okafor:LASI", "Okafor:RASI", "Okafor:SACR", "Ito:nose", "nose", "Okafor.Head", "Ito.Head"]
    names = list(map(Renaming.of(CODES, {}, labels).joint, labels))
    assert find_pelvis(names) and len(set(names)) == len(labels) and names[4] == "nose"
    assert not any(person in name for name in names for person in ("Okafor", "Ito"))


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [
        ("group", "ACL+", "ACL-"),
        ("group", "control ♀", "control ♂"),
        ("condition", "BMI<30", "BMI>30"),
        ("movement", "drop jump 30cm", "drop jump 45cm"),
        ("movement", "walk 1.2", "walk 1.5"),
        ("movement", "exercise 101", "exercise 102"),
    ],
)
def test_labels_that_differ_still_do(name, one, other):
    assert coded_labels({name: one}, CODES) != coded_labels({name: other}, CODES)


def test_labels_that_a_study_or_a_sheet_takes_for_one_still_are():
    def task(label):
        return task_of(coded_labels({"movement": label}, CODES))

    assert coded_labels({"condition": "AFO"}, CODES) == coded_labels({"condition": "afo "}, CODES)
    assert task("walk 2026-11-03") == task("walk001") == task("walk")
    assert task("drop jump 30cm") != task("drop jump 45cm")


def test_a_name_that_is_also_one_of_the_fields_words_is_coded_if_someone_has_it():
    codes = Codebook(b"secret", names=name_words(["Anna Hand", "Left, R.", "Control 03"]))
    typed = {"movement": "Hand squat", "condition": "HandSlow", "group": "control", "side": "left"}
    coded = coded_labels(typed, codes)
    assert "hand" not in str(coded).lower() and (coded["group"], coded["side"]) == ("control", "left")
    points = Renaming.of(codes, {}, ["Hand_left_knee", "Power:L5", "LHand", "left_hip"]).joints
    assert list(points.values())[:2] == ["LHand", "left_hip"]
    assert "Hand" not in points["Hand_left_knee"] and points["Power:L5"] == "L5"
