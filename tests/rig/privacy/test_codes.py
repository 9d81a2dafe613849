import pytest
from hypothesis import given
from hypothesis import strategies as st

from rig.analyses.movements import MOVEMENT_NAMES, movement_named
from rig.anatomy.pelvis import find_pelvis
from rig.privacy.codes import Codebook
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
