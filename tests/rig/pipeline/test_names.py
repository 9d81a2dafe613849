"""Once a subject is mended, the earlier name is in no output. Every file's bytes are searched for it."""

import json
import re
import shutil
from pathlib import Path

import pytest

import rig
from rig.console.visits import make_sheet
from rig.errors import RigError
from rig.pipeline.compare import compare
from rig.pipeline.scoring.reps import cut_recordings
from rig.pipeline.visit import visit
from rig.store.amendments import amend
from rig.store.opensim import results_under
from rig.store.sheets import read_sheet, write_visit
from rig.store.trial_names import trial_name
from tests.rig.amending import console_on, contents, move_in_console, process, replay, write_walk

TIME = "2026-11-03_093000"


@pytest.fixture(scope="module")
def replayed(tmp_path_factory):
    trial = write_walk(tmp_path_factory.mktemp("walk") / TIME)
    replay(trial)
    return trial


@pytest.fixture
def trials(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "trials"


@pytest.mark.parametrize(
    ("folder", "subject", "called"),
    [(f"{TIME}_Okafor_walk", "P2", TIME), (f"{TIME}_Okafor_walk", "", TIME), ("okafor walk", "P2", "walk")],
)
def test_no_output_holds_the_earlier_name(replayed, trials, folder, subject, called):
    trial = shutil.copytree(replayed, trials / folder)
    void = shutil.copytree(replayed, trials / "2026-11-03_093100_Okafor_walk")
    broken = shutil.copytree(
        replayed, trials / "2026-11-03_093200_Okafor_walk", ignore=shutil.ignore_patterns("results")
    )
    next(broken.rglob("*.json")).write_text("{")
    for each in (trial, void, broken):
        amend(each, {"subject": subject}, void=each == void)
    write_visit(visit([trial, void]), Path("out/before processing"))
    with pytest.raises(RigError, match="1 of 2 trials failed"):
        replay(trials)
    process(void)
    rig.gait(trial, "out/gait")
    write_visit(visit([trial, void], [trial], labels={folder: "walk"}), Path("out/sheet"))

    written = contents(Path("out")) | {
        f"{n}/{name}": content
        for n, each in enumerate((trials, trial, void))
        for name, content in contents(each / "results").items()
    }
    written["0/index.html"] = re.sub(rb'href="[^"]*"', b"", written["0/index.html"])
    assert {"0/study.csv", "0/gait.csv", "1/gait/strides.csv", "gait/gait.json", "sheet/visit.csv"} < set(
        written
    )
    spellings = [b"okafor", "okafor".encode("utf-32-le")]
    assert [name for name, content in written.items() if any(s in content.lower() for s in spellings)] == []
    assert f"Trial {called}</span>".encode() in written["1/report.html"]
    assert b"marked as void" in written["2/report.html"]


@pytest.mark.parametrize(
    ("folder", "former", "called"),
    [
        (f"{TIME}-2", ["2"], f"{TIME}-2"),
        ("S01/day 2/S01_squat", ["s01"], "day 2/squat"),
        (f"11/{TIME}", ["11"], TIME),
        ("S012_squat", ["S01"], "S012_squat"),
        ("Ana-Pérez", ["Ana Pérez"], "trial"),
    ],
)
def test_a_folder_loses_only_a_whole_earlier_name(folder, former, called):
    assert trial_name(folder, former) == called


@pytest.mark.parametrize(("folder", "called"), [(f"{TIME}_Okafor_walk", TIME), ("Okafor lap", "lap")])
def test_nor_does_a_command_that_only_reads_results(replayed, trials, folder, called):
    trial = shutil.copytree(replayed, trials / folder)
    amend(trial, {"subject": "P2"})
    (markers := Path("markers")).mkdir()
    shutil.copy(trial / "results/points.trc", markers / f"{folder}.trc")
    comparisons = {"one": compare(trial, trial / "results/points.trc"), "study": compare(trials, markers)}
    for name, comparison in comparisons.items():
        comparison.write_page(Path(f"out/{name}.html"))
        Path(f"out/{name}.json").write_text(json.dumps(comparison.summary))
    cut_recordings([trial], Path("out/reps"), "knee_flexion")
    written = contents(Path("out"))
    assert comparisons["study"].summary["trials"][0]["person"] == "P2"
    assert list(results_under(trials)) == [Path(called)]
    assert all(called.encode() in written[name] for name in ("reps/repetitions.csv", "one.html"))
    assert [name for name, content in written.items() if b"Okafor" in content] == []


def is_marked(sheet):
    in_page = "This sheet is out of date" in (sheet / "visit.html").read_text(encoding="utf-8")
    assert in_page == ("out_of_date" in json.loads((sheet / "visit.json").read_bytes()))
    return in_page


def test_a_sheet_is_marked_while_one_of_its_trials_is_not_as_it_was(replayed, trials):
    trial, other = (shutil.copytree(replayed, trials / name) for name in (TIME, "other"))
    amend(other, {"subject": "P3"})
    archive = console_on(trials)
    sheets = [make_sheet(archive, "Okafor", "2026-11-03", "").parent, write_visit(visit([trial]))]
    fresh = [contents(sheet) for sheet in sheets]
    archive.amend(archive.find("other"), {"subject": "P4"}, {})
    assert not any(map(is_marked, sheets))
    for change, undo in (({"subject": "P2"}, {"subject": "Okafor"}), ({}, {})):
        archive.amend(archive.find(TIME), change, {"void": not change})
        assert all(map(is_marked, sheets))
        assert "sheet is out of date" in " ".join(visit([replayed], [sheets[1]])["notes"])
        archive.amend(archive.find(TIME), undo, {"void": False})
        assert [contents(sheet) for sheet in sheets] == fresh
    move_in_console(trial / "results/gait")
    assert all(map(is_marked, sheets))


def test_a_replay_in_the_terminal_marks_a_sheet_too(replayed, trials):
    trial = shutil.copytree(replayed, trials / TIME)
    sheet = write_visit(visit([trial]))
    replay(trial, "--subject", "P2")
    assert is_marked(sheet)


def test_a_sheet_from_an_earlier_release_is_marked_and_still_read(tmp_path):
    lab = shutil.copytree(Path(__file__).parents[2] / "released/0.2.0", tmp_path / "lab")
    archive = console_on(lab)
    archive.amend(archive.find("walk"), {}, {"void": True})
    assert [is_marked(lab / name) for name in ("visit-walk", "visit")] == [True, False]
    assert read_sheet(lab / "visit-walk")["gait"]


def test_a_printed_sheet_holds_no_link(replayed, trials, browser):
    sheet = write_visit(visit([shutil.copytree(replayed, trials / TIME)])).absolute()
    page = browser.new_page()
    page.goto((sheet / "visit.html").as_uri())
    assert b"report.html" not in page.pdf()
    assert page.locator("a[href$='report.html']").count()
