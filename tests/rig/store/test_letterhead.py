import json
import logging
import shutil
from base64 import b64encode
from pathlib import Path

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from rig.cli import app
from rig.store.fingerprint import changes_since
from rig.store.letterhead import MOST_LOGO_BYTES
from rig.store.settings import load_settings
from tests.rig import attempts

PNG = cv2.imencode(".png", np.random.default_rng(0).integers(0, 255, (20, 40, 3), np.uint8))[1].tobytes()


def with_logo(folder, content, name="Mill Lane"):
    (folder / "rig.toml").write_text(f'[clinic]\nname = "{name}"\nlogo = "logo.png"\n', encoding="utf-8")
    if content is not None:
        (folder / "logo.png").write_bytes(content)
    return folder


def test_a_logo_is_embedded_as_what_it_is_whatever_its_name(tmp_path):
    jpeg = cv2.imencode(".jpg", np.zeros((8, 8, 3), np.uint8))[1].tobytes()
    clinic = load_settings(with_logo(tmp_path, jpeg)).letterhead()
    assert clinic.logo == f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (None, "logo_missing"),
        (b"", "logo_not_a_picture"),
        (PNG[:200], "logo_not_a_picture"),
        (b'<svg xmlns="http://www.w3.org/2000/svg"><script>1</script></svg>', "logo_not_a_picture"),
        (PNG + bytes(MOST_LOGO_BYTES), "logo_too_large"),
    ],
    ids=["missing", "empty", "cut", "svg", "large"],
)
def test_an_unfit_logo_is_named_and_holds_nothing_up(tmp_path, monkeypatch, caplog, content, code):
    monkeypatch.setattr(logging.getLogger("rig"), "propagate", True)
    clinic = load_settings(with_logo(tmp_path, content)).letterhead()
    assert (clinic.name, clinic.logo) == ("Mill Lane", "")
    assert caplog.records[-1].msg.code == code


def run(*words):
    done = CliRunner().invoke(app, words)
    assert done.exit_code == 0, done.exception


def test_a_new_letterhead_reaches_the_pages_and_changes_nothing_else(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    attempts.write_keypoints(attempts.standing_jump(data), Path("trial"), 30)
    run("replay", "trial")
    results = Path("trial/results")
    before = {file: file.read_bytes() for file in results.rglob("*.*") if file.suffix in (".csv", ".json")}
    with_logo(tmp_path, PNG, "<b>Mill</b>")
    assert not changes_since(results, Path("trial"))
    run("replay", "trial")
    page = (results / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;Mill" in page and b64encode(PNG).decode() in page
    assert [file.name for file in before if file.read_bytes() != before[file]] == []
    written = (results / "report.html").stat().st_mtime_ns
    run("replay", "trial")
    assert (results / "report.html").stat().st_mtime_ns == written


def test_a_sheet_that_is_made_again_keeps_its_comment_but_not_for_another_person(data, tmp_path, monkeypatch):
    monkeypatch.chdir(with_logo(tmp_path, PNG))
    shutil.copy(data / "motion/jumps-and-rises/DJ1.trc", "jump.trc")

    def typed(subject, *flags):
        run("visit", "jump.trc", "--label", "jump=squat", "--subject", subject, "--out", "sheet", *flags)
        sheet = json.loads(Path("sheet/visit.json").read_bytes())
        assert "Mill Lane" in Path("sheet/visit.html").read_text(encoding="utf-8")
        return sheet.get("examiner"), sheet.get("comment")

    assert typed("P1", "--examiner", "JO", "--comment", "Sore.") == typed("P1") == ("JO", "Sore.")
    assert typed("P1", "--comment", "") == ("JO", "")
    assert typed("P2") == (None, None)
