"""`rig browse`: mending trials that are on disk."""

import json

import numpy as np
import pandas as pd
import pytest

import rig
from capture.manifest import Manifest, write_manifest
from rig.console.archive import Archive
from rig.console.routes import browsing_app
from rig.console.server import listener, serving
from rig.console.visits import make_sheet
from rig.errors import RigError
from rig.model.motion import Keypoints
from rig.recording.replay_queue import ReplayQueue
from rig.simulate.rigs import surround
from rig.store.amendments import amend
from rig.store.results import read_summary
from rig.store.settings import load_settings
from tests.rig import walks
from tests.rig.console.browsing import expect, opened
from tests.rig.scenes import wandering, write_openpose, write_trial


def recorded_files(trial):
    files = (path for path in trial.rglob("*") if path.is_file() and "results" not in path.parts)
    return {path: path.read_bytes() for path in files if path.name != "amendments.toml"}


@pytest.mark.long
def test_a_person_is_chosen_a_label_mended_and_a_span_measured_and_the_recording_stays(
    console, browser, clinic
):
    time_s, aside_m = np.arange(30) / 30, np.array([0.6, 0, 0])
    trial = write_trial(
        clinic / "trials/pair", wandering(time_s) + aside_m, wandering(time_s, 1) - aside_m, under="pose"
    )
    write_manifest(trial, Manifest(ended="complete", labels={"subject": "S10", "movement": "squat"}))
    (trial / "Config.toml").write_text("[project]\nframe_rate = 30\n")
    before = recorded_files(trial)
    process, address = console("browse")
    page, trouble = opened(browser, address, "tablet")
    expect(page.locator("#visits h3").first).to_contain_text("<b>S02</b>")
    page.get_by_label("Search").fill("s10")
    expect(page.locator("#found")).to_have_text("1 of 4 trials")
    page.locator("#visits .open").tap()

    page.locator("#relabel [name=subject]").fill("S01")
    page.locator("#relabel [name=effort]").select_option("passive")
    page.get_by_role("button", name="Save labels").tap()
    expect(page.locator("#history")).to_contain_text("subject: S10 → S01")
    page.locator("#remarks").get_by_label("Comment").press_sequentially("No <b>cane</b>")
    page.get_by_role("button", name="Save examiner and comment").tap()
    expect(page.locator("#history")).to_contain_text("comment: none → No <b>cane</b>")
    page.get_by_label("Start, s").fill("0.8")
    page.get_by_label("End, s").fill("0.2")
    page.get_by_role("button", name="Measure this span").tap()
    expect(page.locator("#trim .refusal")).to_contain_text("The end must come after the start")
    page.get_by_label("Start, s").fill("0.2")
    page.get_by_label("End, s").fill("0.8")
    page.get_by_role("button", name="Measure this span").tap()

    expect(page.locator("#people button")).to_have_count(2)
    page.wait_for_function("() => document.querySelector('#people img').naturalWidth")
    x_m = float(page.locator("#people button").last.inner_text().partition("at (")[2].partition(",")[0])
    page.locator("#people button").last.tap()
    expect(page.get_by_role("link", name="Report")).to_be_visible()
    points = pd.read_csv(trial / "results/points.csv")
    assert points.time_s.iloc[[0, -1]].tolist() == pytest.approx([0.2, 0.8], abs=0.04)
    assert points.left_hip_x.mean() == pytest.approx(x_m, abs=0.3)
    assert read_summary(trial)["labels"] == {
        "subject": "S01",
        "movement": "squat",
        "effort": "passive",
        "comment": "No <b>cane</b>",
    }
    assert recorded_files(trial) == before
    process.terminate()
    assert process.wait(240) == 0
    assert trouble == []


@pytest.mark.long
def test_a_gait_event_is_corrected_and_a_doubted_side_confirmed(browser, clinic, data, request):
    walk, cameras = walks.repeated(walks.plate_walk(data, "NP1014a05"), 3), surround(4, 4)
    trial, time_s = clinic / "trials/walk", np.arange(0, walk.time_s[-1], 1 / 30)
    pixels = cameras.project(walk.at(time_s) - np.nanmean(walk.xyz_m, axis=(0, 1)) * (1, 1, 0))
    for name, seen in zip(cameras.names, pixels, strict=True):
        keypoints = Keypoints(walk.points.skeleton, time_s, np.arange(len(time_s)), seen)
        write_openpose(trial / f"keypoints/{name}_json", keypoints)
    rig.write_calibration(trial / "calibration.toml", cameras)
    detected = rig.replay(trial, out=trial / "results", fps=30, labels={"movement": "walk"}).gait.events

    summary = read_summary(lame := clinic / "trials/2025-06-01_squat")
    summary["labels"] |= {"movement": "knee-flexion", "side": "left"}
    summary["angles"]["knee_flexion_l"]["range_deg"], summary["angles"]["knee_flexion_r"]["range_deg"] = 5, 90
    (lame / "results/summary.json").write_text(json.dumps(summary))
    amend(lame, summary["labels"])

    archive = Archive(clinic / "trials", ReplayQueue(None), load_settings())
    with serving(browsing_app(archive), listener("127.0.0.1")) as gate:
        page, trouble = opened(browser, gate.address + "#trial?key=walk", "phone")
        event = detected[2]
        page.get_by_label(f"{event.side} {event.kind} at {event.time_s:.2f}").tap()
        page.get_by_role("button", name="Later").tap()
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        page.get_by_role("button", name="Save events").tap()
        expect(page.locator("#trial-row")).to_contain_text("Processing")
        expect(page.locator("#events:not([inert]) .edited")).to_have_count(1)
        events = rig.gait(trial / "results").events
        assert len(events) == len(detected)
        assert events.query("source == 'edited'").time_s.tolist() == pytest.approx(
            [event.time_s + 1 / 30], abs=0.002
        )

        with pytest.raises(RigError, match="other side moved"):
            make_sheet(archive, "S01", "2025-06-01", "")
        page.goto(gate.address + f"#trial?key={lame.name}")
        expect(page.locator("#other-side")).to_contain_text("the right side moved")
        archive.queue.cancel()
        page.get_by_role("button", name="Keep left").tap()
        expect(page.locator("#history")).to_contain_text("side confirmed as: none → left")
        assert trouble == []
        firefox = request.getfixturevalue("firefox")
        firefox.shows(gate.address + "#trial?key=walk", "#timeline", "▼")
        firefox.shows(gate.address + "files/walk/results/gait/gait.html", "body", "Cadence")
