import pytest

from capture.manifest import Manifest, write_manifest
from rig.errors import InputError
from rig.store.amendments import Amendments, amend, read_amendments

RECORDED = {"subject": "S01", "movement": "squat", "side": "left"}


def test_a_changed_label_keeps_each_earlier_value_and_the_manifest_is_untouched(tmp_path):
    write_manifest(tmp_path, Manifest(labels=RECORDED))
    manifest = (tmp_path / "trial.toml").read_bytes()
    amend(tmp_path, {"subject": 'S"02\\', "movement": "squat"})
    amend(tmp_path, {"subject": "S03", "side": ""}, void=True)
    amendments = read_amendments(tmp_path)
    assert amendments.relabel(RECORDED) == {"subject": "S03", "movement": "squat"}
    assert [(change.field, change.before, change.after) for change in amendments.history] == [
        ("subject", "S01", 'S"02\\'),
        ("subject", 'S"02\\', "S03"),
        ("side", "left", ""),
        ("void", "", "yes"),
    ]
    assert (tmp_path / "trial.toml").read_bytes() == manifest


def test_another_span_forgets_the_chosen_person(tmp_path):
    amend(tmp_path, person=2, start_s=1.0)
    assert amend(tmp_path, start_s=1.0, end_s=None).person == 2
    assert amend(tmp_path, start_s=1.5).person is None


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"start_s": 2.0, "end_s": 1.0}, "The end must come after the start. Nothing"),
        ({"start_s": -1.0}, "can't start or end at -1 s"),
        ({"end_s": 1e12}, "can't start or end at 1e+12 s"),
        ({"person": 0}, "People are counted from 1."),
    ],
)
def test_an_impossible_span_or_person_is_refused_in_plain_words(tmp_path, settings, words):
    with pytest.raises(InputError) as refusal:
        amend(tmp_path, {"subject": "S02"}, **settings)
    assert words in refusal.value.problem.text
    assert read_amendments(tmp_path) == Amendments()


@pytest.mark.parametrize("text", ["version = 3", "viod = true", "person = 0", "void ="])
def test_a_file_that_cannot_be_understood_is_refused_and_kept(tmp_path, text):
    (tmp_path / "amendments.toml").write_text(text)
    with pytest.raises(InputError, match=r"amendments\.toml"):
        amend(tmp_path, void=True)
    assert (tmp_path / "amendments.toml").read_text() == text
