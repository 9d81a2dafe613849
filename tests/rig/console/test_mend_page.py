"""Mending a planted wrong keypoint in the browser."""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import pytest

import rig
from rig.console.archive import Archive
from rig.console.mending.service import Mending
from rig.console.routes import browsing_app
from rig.console.server import listener, serving
from rig.errors import InputError
from rig.recording.replay_queue import ReplayQueue
from rig.store.amendments import read_amendments
from rig.store.settings import Settings
from tests.rig.amending import console_on, process
from tests.rig.console.browsing import FITS, expect, opened
from tests.rig.planted import (
    KNEE,
    WRONG,
    knee_error_deg,
    replayed,
    squatting,
    true_knee_deg,
    two_cameras,
    with_wrong_knee,
    write_views,
)

TRUTH_M, CAMERAS = squatting(), two_cameras()
ON_SCREEN = """([view, x, y]) => {
    const drawing = document.querySelectorAll(".view svg")[view];
    const point = new DOMPoint(x, y).matrixTransform(drawing.getScreenCTM());
    return [point.x, point.y];
}"""


@pytest.fixture
def trial(tmp_path, monkeypatch):
    """Two cameras, of which the first has the left knee wrong for a while."""
    monkeypatch.chdir(tmp_path)
    trial = write_views(tmp_path / "trials/squat", CAMERAS, [[with_wrong_knee(TRUTH_M)], [TRUTH_M]])
    assert knee_error_deg(replayed(trial)[0], TRUTH_M) > 10
    return trial


@contextmanager
def served(trial):
    """The results stay as they are, so the curves can only be the console's own."""
    with serving(browsing_app(console_on(trial.parent)), listener("127.0.0.1")) as gate:
        yield gate.address


def go_to(page, frame):
    page.locator("#cursor").fill(str(frame))
    expect(page.locator("#views")).to_have_attribute("data-instant", str(frame))


def knee_on_screen(page):
    box = page.locator(".view").first.locator("[data-joint=left_knee]").bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def test_a_wrong_knee_is_dragged_back_to_within_a_degree(browser, trial):
    queue = ReplayQueue(None)
    with serving(browsing_app(Archive(trial.parent, queue, Settings())), listener("127.0.0.1")) as gate:
        page, trouble = opened(browser, gate.address)
        page.set_viewport_size({"width": 1280, "height": 800})
        page.locator("#visits .open").click()
        page.get_by_role("link", name="Mend keypoints").click()
        expect(page.locator("#views")).to_have_attribute("data-instant", "0")
        for part in (".view >> nth=-1", ".plot >> nth=-1", "#next-doubt"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
        page.get_by_role("button", name="Next doubt").click()
        expect(page.locator("#doubt")).to_contain_text("The left knee")
        expect(page.locator("#span")).to_have_text("Span 0.50 to 0.90 s")
        page.get_by_role("button", name="Zoom").click()
        for count, frame in enumerate(WRONG[::6], start=1):
            go_to(page, frame)
            expect(page.locator(".view").first.locator(".epipolar")).to_have_count(1)
            page.mouse.move(*knee_on_screen(page))
            page.mouse.down()
            page.mouse.move(*page.evaluate(ON_SCREEN, [0, *CAMERAS["cam1"].project(TRUTH_M[frame, KNEE])]))
            page.mouse.up()
            expect(page.locator("#mends li")).to_have_count(count)
        expect(page.locator("#status")).to_have_text("The results are up to date.")
        expect(page.locator("#notes")).to_contain_text("readings rest on 3 mends")
        assert knee_error_deg(rig.read_results(trial), TRUTH_M) < 1
        page.get_by_role("link", name="Trial").click()
        expect(page.locator("#history")).to_contain_text("Mended: left knee placed in cam1, frame 21")
        assert trouble == []
    queue.cancel()


def test_the_keyboard_alone_mends_it_and_the_curves_follow_before_the_results(browser, trial):
    with served(trial) as address:
        page, trouble = opened(browser, address)
        page.goto(f"{address}mend?key=squat")
        expect(page.locator("#views")).to_have_attribute("data-instant", "0")
        page.get_by_label("Upper curve").select_option("Knee flexion")
        page.keyboard.press("n")
        page.keyboard.press("e")
        expect(page.locator("#views")).to_have_attribute("data-instant", str(WRONG[-1]))
        with page.expect_response("**/mend/expect?*instant=22") as hinted:
            page.locator("#cursor").hover()
        assert hinted.value.ok
        page.keyboard.press("b")
        page.keyboard.press("1")
        for frame in WRONG[::6]:
            expect(page.locator("#views")).to_have_attribute("data-instant", str(frame))
            now_px, true_px = (
                CAMERAS["cam1"].project(m[frame, KNEE]) for m in (with_wrong_knee(TRUTH_M), TRUTH_M)
            )
            for keys, steps in zip(("ad", "ws"), np.rint(true_px - now_px).astype(int).tolist(), strict=True):
                page.keyboard.type(keys[steps > 0] * abs(steps))
            page.keyboard.press("Enter")
            expect(page.locator("#mends li").first).to_contain_text(f"frame {frame}")
            for _ in range(6):
                page.keyboard.press("ArrowRight")
        go_to(page, 24)
        expect(page.locator("#status")).to_contain_text("The curves are a preview")
        page.wait_for_function(
            "deg => Math.abs(parseFloat(document.querySelector('.plot .left').innerText.slice(5)) - deg) < 1",
            arg=true_knee_deg(TRUTH_M)[24],
        )
        page.keyboard.press("l")
        expect(page.locator(".plot output .left").first).to_have_text("left \N{EN DASH}")
        page.keyboard.press("x")
        expect(page.locator("#mends li").first).to_contain_text(
            "left and right exchanged in cam1, frames 15 to 27"
        )
        page.keyboard.press("Control+z")
        expect(page.locator("#mends li")).to_have_count(4)
        page.keyboard.press("u")
        expect(page.locator("#mends li")).to_have_count(3)
        process(trial)
        assert knee_error_deg(rig.read_results(trial), TRUTH_M) < 1
        page.get_by_role("button", name="Undo all").click()
        expect(page.locator("#mends li")).to_have_count(0)
        assert (read_amendments(trial).mends, trouble, page.evaluate(FITS)) == ([], [], True)


def test_firefox_shows_the_page_and_leaves_a_view_out(firefox, trial):
    with served(trial) as address:
        firefox.shows(f"{address}mend?key=squat", "#doubt", "doubtful span")
        firefox.until("$('.view [data-joint=left_knee]') && $('.curve')")
        firefox.run("$('#leave-view').click()")
        firefox.until("$('#mends').innerText.includes('every joint left out in cam1, frame 0')")


def test_the_preview_is_what_the_results_become_and_a_lagging_page_saves_nothing(trial):
    mending, query = Mending(console_on(trial.parent)), {"key": "squat", "first": "0"}
    shown = mending.trial(query)
    change = {"type": "place", "basis": shown["basis"], "views": [0], "span": [15, 27]}
    change["joint"] = shown["joints"].index("left_knee")
    for frame in WRONG[::6].tolist():
        change |= {"instant": frame, "pixel": CAMERAS["cam1"].project(TRUTH_M[frame, KNEE]).tolist()}
        assert mending.change(query, json.dumps(change).encode())["ahead"]
    preview_deg = np.array(mending.curves(query)["degrees"])
    process(trial)
    assert not mending.trial(query)["ahead"]
    np.testing.assert_allclose(preview_deg, mending.curves(query)["degrees"], atol=0.1)
    with pytest.raises(InputError, match="no such frame"):
        mending.change(query, json.dumps(change | {"span": [15, 45]}).encode())
    replayed(trial, start_s=0.3)
    mending.trial(query)
    with pytest.raises(InputError, match="nothing was saved"):
        mending.change(query, json.dumps(change).encode())
    assert len(read_amendments(trial).mends) == 3


@pytest.mark.parametrize("flags", [{}, {"camera": "cam1"}], ids=["two cameras", "one"])
def test_leaving_everything_out_can_be_seen_and_undone(trial, flags):
    replayed(trial, **flags)
    mending, query = Mending(console_on(trial.parent)), {"key": "squat", "first": 0, "instant": 9, "joint": 0}
    shown, before = mending.trial(query), mending.curves(query)
    change = {"type": "leave_out", "basis": shown["basis"], "instant": 0, "span": [0, 44], "joint": 0}
    change |= {"views": list(range(len(shown["views"]))), "whole_view": True}
    (mend,) = mending.change(query, json.dumps(change).encode())["mends"]
    assert np.isnan(mending.curves(query)["degrees"]).all()
    assert np.isnan(mending.instant(query)["views"][0]["points"]).all()
    assert not mending.change(query, json.dumps({"type": "undo", "ids": [mend["id"]]}).encode())["ahead"]
    np.testing.assert_array_equal(mending.curves(query)["degrees"], before["degrees"])


def test_a_trial_of_videos_shows_each_keypoint_on_its_own_picture(tmp_path):
    """The simulator paints each joint in a colour of its own, on a grey room."""
    trial = shutil.copytree(Path(__file__).parents[2] / "released/0.2.0/trial", tmp_path / "filmed")
    mending, query = Mending(console_on(tmp_path)), {"key": "filmed", "instant": 3, "joint": 0}
    with pytest.raises(InputError, match="Process it again"):
        mending.trial(query)
    process(trial, asked=True)
    points = np.array([view["points"] for view in mending.instant(query)["views"]])
    joint, colours = np.flatnonzero(np.isfinite(points).all(axis=(0, 2)))[0], []
    for view in range(4):
        picture = cv2.imdecode(
            np.frombuffer(mending.picture(query | {"view": view}), np.uint8), cv2.IMREAD_COLOR
        )
        x, y = np.rint(points[view, joint]).astype(int)
        colours.append(picture[y, x].astype(int))
    assert np.ptp(colours, axis=0).max() < 40 < np.ptp(colours, axis=1).min()


def test_an_epipolar_line_passes_through_the_true_joint(trial):
    mending, query = Mending(console_on(trial.parent)), {"key": "squat", "instant": 20}
    query["joint"] = mending.trial(query)["joints"].index("left_knee")
    (line,) = mending.instant(query)["views"][0]["lines"]
    (x, y), (path_x, path_y) = CAMERAS["cam1"].project(TRUTH_M[20, KNEE]), np.transpose(sorted(line["path"]))
    assert abs(np.interp(x, path_x, path_y) - y) < 1
