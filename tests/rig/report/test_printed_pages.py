"""The patient's copy, as Chromium prints it and Poppler reads it."""

import re
import shutil
import subprocess
from dataclasses import replace

import pytest

import rig
from rig.analyses.registry import analyses, analyses_in
from rig.model.clinic import Clinic
from rig.model.notes import Note
from rig.pipeline.analyse import analyse
from rig.pipeline.visit import visit
from rig.store.exercises import labelled_exercise
from rig.store.results import write_people
from rig.store.sheets import write_visit
from tests.rig import attempts

CLINIC = Clinic("Mill <b>Lane</b> Clinic")
FOLDER = "take-qzx"
FOR_THE_LAB = re.compile(
    rf"{FOLDER}|NP10\d\d|DJ1|\w_\w|\.(c3d|trc|mot|csv|toml|json|html|mp4)\b|(?<!\S)--[a-z]|sha256|[0-9a-f]{{16}}"
    r"|(?<!\S)/\w+/|[“`]rig "
)
MARGIN_PT = 15 / 25.4 * 72


@pytest.fixture(scope="module")
def results(data, tmp_path_factory):
    """A trial of each analysis, by its movement. Each has two notes whose facts name a file."""
    root, motion = tmp_path_factory.mktemp("results"), data / "motion"
    measured = {
        "walk": rig.angles_from_file(motion / "walks-on-plates/NP1014a05.c3d"),
        "drop-jump": rig.angles_from_file(motion / "jumps-and-rises/DJ1.trc"),
        "sit-to-stand": attempts.as_points(attempts.rises(data), 30),
        "timed-up-and-go": attempts.as_points(attempts.up_and_go(data), 30),
        "balance": attempts.as_points(attempts.stand(data, seconds=12), 30),
        "squat": attempts.through_one_camera(attempts.rises(data), 30),
    }
    written = {}
    for number, (movement, result) in enumerate(measured.items()):
        labels = {"subject": "Ana Pérez", "movement": movement, "examiner": "J. Okoye"}
        labels |= {"comment": "No <i>cane</i> today."} if movement == "walk" else {}
        result = replace(result, summary=result.summary | {"labels": labels, "name": f"{FOLDER}{number}"})
        result = result.noting(
            Note("forces_repeated", file="plate.csv", other="other.csv"),
            Note("not_neutral", name=FOLDER, columns=["knee_flexion_l"]),
        )
        result = analyse(result, labelled_exercise(labels, [root])[0])
        (written[movement],) = write_people([result], root / movement, {}, clinic=CLINIC)
    return written


def printed(browser, file):
    """The text on A4. On both papers, no sheet may be nearly empty."""
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not on PATH")
    page = browser.new_page()
    page.goto(file.as_uri(), timeout=120_000)
    page.evaluate("typeof plotlyReady === 'undefined' || plotlyReady")
    for paper in ("Letter", "A4"):
        pdf = page.pdf(format=paper)
        boxes = subprocess.check_output(["pdftotext", "-bbox", "-", "-"], input=pdf).decode()
        for number, sheet in enumerate(boxes.split("<page ")[1:], start=1):
            end_pt = float(re.search(r'height="([\d.]+)"', sheet)[1]) - MARGIN_PT
            lowest_pt = max(y for y in map(float, re.findall(r'yMax="([\d.]+)"', sheet)) if y < end_pt + 2)
            assert (lowest_pt - MARGIN_PT) / (end_pt - MARGIN_PT) > 0.3, (file, paper, number)
    page.close()
    sheets = subprocess.check_output(["pdftotext", "-", "-"], input=pdf).decode().split("\f")[:-1]
    assert all("Not a medical device" in sheet and "Ana Pérez" in sheet for sheet in sheets)
    text = " ".join(" ".join(sheets).split())
    assert [found[0] for found in FOR_THE_LAB.finditer(text)] == [], file
    assert CLINIC.name in text and "Examiner: J. Okoye" in text and "Signature" in text
    assert "holds them far from it: left knee flexion." in text
    return text


def test_each_analysis_prints_full_sheets_in_plain_words(results, browser):
    assert {each.name for r in results.values() for each in analyses_in(r.summary)} == set(analyses())
    for movement, result in results.items():
        text = printed(browser, result.folder / "report.html")
        assert f"Ana Pérez · {movement.replace('-', ' ').capitalize()}" in text
        assert "95% interval" in text and "Where there is no reading, and why" in text


def test_the_gait_page_and_the_sheet_do_too(results, browser, tmp_path):
    text = printed(browser, results["walk"].folder / "gait/gait.html")
    assert "A twist shows only when the knee or elbow is bent" in text and "No <i>cane</i> today." in text
    folders = [result.folder for result in results.values()]
    content = visit(folders, folders[:1], {f"{FOLDER}4": ""}) | {"comment": "Review in <six> weeks."}
    text = printed(browser, write_visit(content, tmp_path / "visit", CLINIC) / "visit.html")
    assert "Review in <six> weeks." in text and "Trial 1 (walk): No <i>cane</i> today." in text
    assert "One trial is not on this sheet." in text and "can show no change: Trial 1 (walk)." in text
