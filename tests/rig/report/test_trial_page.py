from dataclasses import replace

import av
import numpy as np
import pytest

from rig.anatomy import skeleton_of
from rig.kinematics.measure import measure_points
from rig.model.motion import given_points
from rig.model.notes import Note
from rig.model.result import Provenance
from rig.pipeline.study.writing import write_study
from rig.pipeline.visit import visit
from rig.reconstruction.points import triangulate_body
from rig.report.trial import trial_page
from rig.simulate.body import JOINTS, SKELETON, exercise
from rig.simulate.rigs import surround
from rig.store.results import write_people, write_results
from rig.store.sheets import write_visit
from rig.store.studies import Outcome

NAME = "</script><script>window.ran=1</script>"


@pytest.fixture(scope="module")
def result():
    rig, time_s = surround(4), np.arange(60) / 30
    pixels = rig.project(exercise(time_s)) + np.random.default_rng(0).normal(0, 1, (4, 60, len(JOINTS), 2))
    return measure_points(
        triangulate_body(rig, pixels, time_s, SKELETON),
        Provenance(NAME, {"subject": NAME}, notes=(Note("text", text=NAME),)),
    )


def write_video(path, frames):
    with av.open(path, "w") as video:
        stream = video.add_stream("libx264", rate=30)
        stream.codec_context.width, stream.codec_context.height = 64, 48
        for _ in range(frames):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((48, 64, 3), np.uint8))))
        video.mux(stream.encode())


def test_offline_in_chromium_one_slider_moves_curves_skeleton_and_video(result, browser, tmp_path):
    write_people([result], tmp_path, {}, lambda _, path: write_video(path, 60))
    page = browser.new_page()
    faults, requests = [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri(), timeout=120_000)
    skeleton = "document.getElementById('skeleton').toDataURL()"
    page.fill("#time", "0")
    standing = page.evaluate(skeleton)
    assert "limb too straight" in page.inner_text("[data-columns^=hip_rotation] .now")

    page.fill("#time", "30")
    knee = page.inner_text("[data-columns^=knee_flexion] .now span").split()[1]
    assert float(knee.rstrip("°")) == pytest.approx(result.angles["knee_flexion_l"][30], abs=0.06)
    assert page.evaluate(skeleton) != standing
    page.wait_for_function("overlay.readyState > 1 && Math.abs(overlay.currentTime - 1) < 0.01")
    page.wait_for_function("document.querySelectorAll('.curve .js-line').length > 20")
    assert (page.inner_text("h1"), page.evaluate("window.ran"), faults) == (
        f"{NAME} · Joint angles",
        None,
        [],
    )
    assert all(url.startswith(("file:", "data:")) for url in requests)


def test_ten_minutes_at_120_hz_of_133_points_stay_under_15_mb(result):
    frames = np.arange(72_000) % 60
    time_s, xyz_m = (
        np.arange(72_000) / 120,
        np.broadcast_to(np.arange(399.0).reshape(133, 3), (72_000, 133, 3)),
    )
    source = given_points(skeleton_of(map(str, range(133))), time_s, xyz_m)
    long = replace(result, time_s=time_s, readings=result.readings.during(frames), source=source)
    assert len(trial_page(long).encode()) < 15e6


def labelled(result, **labels):
    return replace(
        result, summary=result.summary | {"labels": labels, "recorded": "2026-03-02T09:41:00+01:00"}
    )


def test_a_report_leads_with_the_tested_angle_and_says_when_its_video_is_gone(result, browser, tmp_path):
    write_people(
        [labelled(result, movement="knee-flexion", side="left")], tmp_path, {}, lambda _, path: path.touch()
    )
    (tmp_path / "overlay.mp4").unlink()
    page = browser.new_page()
    page.goto((tmp_path / "report.html").as_uri(), timeout=120_000)
    lead = page.inner_text("#tested table")
    assert "Knee flexion" in lead and "Right, not tested" in lead and "Hip" not in lead
    assert "2026-03-02 09:41" in page.inner_text("header")
    assert "modelled" not in page.inner_text("#tested")
    page.wait_for_selector("#no-video", timeout=120_000)


@pytest.mark.long
def test_on_a_phone_no_page_scrolls_sideways_and_a_swipe_over_a_curve_scrolls(result, browser, tmp_path):
    trial = write_results(labelled(result, subject="P" * 60, movement="squat"), tmp_path / "trial")
    write_visit(visit([trial.folder], [trial.folder]), tmp_path / "visit")
    write_study(tmp_path, [Outcome("t" * 60, trial.folder, "done", (), {trial.folder: trial.summary})])
    page = browser.new_page(viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True)
    for name in ("index.html", "visit/visit.html", "trial/report.html"):
        page.goto((tmp_path / name).as_uri(), timeout=120_000)
        assert page.evaluate("document.documentElement.scrollWidth") == 390, name
        assert "2026-03-02" in page.inner_text("header")
    page.wait_for_selector(".curve .js-line", state="attached", timeout=120_000)
    page.eval_on_selector(".curve .plot", "plot => plot.scrollIntoView({block: 'center'})")
    before, touch = page.evaluate("scrollY"), page.context.new_cdp_session(page)
    for kind, y in [("touchStart", 420), *(("touchMove", y) for y in range(400, 200, -20))]:
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": 200, "y": y}]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_function(f"scrollY > {before} + 100", timeout=60_000)


def test_a_study_shows_the_tested_angles_and_does_not_call_a_trial_with_none_done(result, tmp_path):
    tested = labelled(result, movement="elbow-flexion", side="right").summary
    nothing = measure_points(given_points(skeleton_of(["snout"]), np.arange(3.0), np.ones((3, 1, 3)))).summary
    outcomes = [
        Outcome(n, tmp_path / n, "done", (), {tmp_path / n: s}) for n, s in (("a", tested), ("b", nothing))
    ]
    write_study(tmp_path, outcomes)
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert [outcome.verdict for outcome in outcomes] == ["done", "no angles"]
    assert "Elbow flexion" in page and "Knee" not in page and "Points, but no angles" in page


def test_the_error_beside_a_range_is_that_of_its_less_sure_end(result):
    angles = result.summary["angles"]
    unsure = angles["knee_flexion_r"] | {"least_sd_deg": None, "greatest_sd_deg": 50.0}
    summary = result.summary | {"angles": angles | {"knee_flexion_r": unsure}}
    assert "± 98°" in trial_page(replace(result, summary=summary))


def test_on_a_laptop_the_video_and_the_skeleton_stay_beside_every_curve(result, browser, tmp_path):
    write_people([labelled(result, movement="squat")], tmp_path, {}, lambda _, path: write_video(path, 60))
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.goto((tmp_path / "report.html").as_uri(), timeout=120_000)
    page.wait_for_function("overlay.readyState > 1")
    curves = page.locator(".curve .plot")
    for scrolled, curve in enumerate((curves.first, curves.last)):
        if scrolled:
            curve.evaluate("plot => scrollBy(0, plot.getBoundingClientRect().bottom - 700)")
        end_px = page.locator(".controls").bounding_box()["y"]
        for box in (
            shown.bounding_box() for shown in (curve, page.locator("#overlay"), page.locator("#skeleton"))
        ):
            assert 0 <= box["y"] < box["y"] + box["height"] <= end_px
