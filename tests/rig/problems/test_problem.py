import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from rig.errors import InputError, RigError
from rig.problems import Problem, for_terminal
from rig.problems.template import filled, names_in


@pytest.mark.parametrize(
    ("template", "value", "text"),
    [
        ("{x:.1f} px", 1.26, "1.3 px"),
        ("{x[0]}x{x[1]}", [640, 480], "640x480"),
        ("{x!r}", "a b", "'a b'"),
        ("{x}", ["a", "b", "c"], "a, b, c"),
        ("{x:and}", ["a", "b", "c"], "a, b and c"),
        ("{x:or}", ["a", "b"], "a or b"),
        ("{x:and}", ["a"], "a"),
        ("{x:.0f}", [1.2, 3.4], "1, 3"),
        ("{x:a frame|{x:,} frames}", 1, "a frame"),
        ("{x:a frame|{x:,} frames}", 1200, "1,200 frames"),
        ("{x:has|have}", ["a", "b"], "have"),
        ("lost{x:? {x} {x:frame|frames}| nothing}", 2, "lost 2 frames"),
        ("lost{x:? {x} {x:frame|frames}| nothing}", 0, "lost nothing"),
        ("seen{x:? by {x}}", None, "seen"),
    ],
)
def test_a_template_formats_numbers_lists_plurals_and_optional_parts(template, value, text):
    assert filled(template, {"x": value}, str) == text
    assert names_in(template) == {"x"}


def test_a_users_text_stays_text():
    typed = "{known} | `a` --up %s"
    error = InputError("unknown_unit", unit=typed, known=["m"])
    assert str(error) == error.problem.text == f"'{typed}' is not a unit that we know. Use m."
    assert filled("{x:?{x}|none}", {"x": typed}, str) == typed


@pytest.mark.parametrize("sentence", ["The lamp is {off}. Use --lamp.", "oops", ""])
def test_any_other_sentence_reads_as_it_is(sentence):
    error = InputError(sentence)
    assert (str(error), error.args, error.code) == (sentence, (sentence,), "text")


def test_an_error_keeps_its_code_and_fields_across_processes():
    error = pickle.loads(pickle.dumps(InputError("impossible_pace", rate_hz=np.float32(3000), span_s=0.1)))
    assert (type(error), error.code) == (InputError, "impossible_pace")
    assert error.fields == {"rate_hz": 3000, "span_s": 0.1}
    assert "Give --fps" in str(error) and "--" not in error.problem.text


def test_a_problem_inside_another_is_worded_for_the_same_reader_after_it_was_stored():
    inner = InputError("impossible_pace", rate_hz=3000, span_s=0.1)
    outer = Problem.restored(json.loads(json.dumps(RigError("text", text=inner).problem.stored())))
    assert (str(outer), outer.text) == (str(inner), inner.problem.text)


@pytest.mark.parametrize(
    "stored",
    [
        "As it was.",
        {"code": "from_a_later_release", "fields": {}, "text": "As it was."},
        {"code": "impossible_pace", "fields": {"rate_hz": 3}, "text": "As it was."},
        {"code": "impossible_pace", "fields": {"rate_hz": "high", "span_s": 1}, "text": "As it was."},
    ],
)
def test_a_stored_problem_that_cant_be_worded_keeps_its_text(stored):
    assert str(Problem.restored(stored)) == Problem.restored(stored).text == "As it was."


def test_a_pages_notes_are_worded_again_for_a_terminal():
    note = Problem("unit_assumed", unit="mm")
    plain, coded = for_terminal(["As it was.", note.text], [note.stored()])
    assert plain == "As it was." and coded.endswith("--unit overrules that.")


def test_a_name_that_is_not_utf8_can_be_stored():
    stored = Problem("unknown_unit", unit=Path("caf\udce9"), known=["m"]).stored()
    assert "caf?" in json.dumps(stored, ensure_ascii=False).encode().decode()


def test_the_command_starts_without_reading_the_catalogue():
    program = "import rig.cli, rig.problems.catalogue as c; print(c.entries.cache_info().misses)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "0"
