"""A visit on each size of screen, and in Firefox."""

import pytest

from rig.store.amendments import read_amendments
from tests.rig.console.browsing import FITS, SCREENS, expect, opened, press, ready, session_served


@pytest.mark.parametrize("screen", SCREENS)
def test_a_visit_goes_from_step_to_step_to_its_sheet_with_start_and_stop_in_view(browser, clinic, screen):
    with session_served() as (session, address):
        page, trouble = opened(browser, address, screen)

        def touch(target):
            (target.tap if SCREENS[screen].get("has_touch") else target.click)()

        def in_view(*selectors):
            for selector in ("#toggle", *selectors):
                expect(page.locator(selector)).to_be_in_viewport(ratio=0.99)
            assert page.evaluate(f"{FITS} && innerWidth") == SCREENS[screen]["viewport"]["width"]

        page.get_by_label("One square, mm").fill("115")
        touch(page.locator("#begin"))
        in_view("#advice", "#cancel", ".tile")
        touch(page.locator("#cancel"))
        expect(page.locator("#attempt")).to_contain_text(
            "No calibration was made.Stopped without calibrating. The recording is kept. Calibrate again"
        )
        in_view("#verdict", "#begin")

        touch(page.get_by_role("link", name="Record", exact=True))
        page.locator("#record [name=subject]").fill("S01")
        touch(page.locator("#steps button").first)
        page.locator("#record [name=side]").focus()
        press(page, "Enter")
        expect(page.locator("#whom")).to_have_text("S01 · squat")
        page.locator("footer").scroll_into_view_if_needed()
        in_view("#whom")
        ready(page)
        touch(page.locator("#toggle"))
        expect(page.locator("#whom")).to_have_text("Next: S01 · knee-flexion · left · passive")
        touch(page.locator("#latest .open").first)
        touch(page.get_by_role("button", name="Mark as void"))
        expect(page.locator("#history")).to_contain_text("Marked as void")
        in_view()
        assert read_amendments(session.trials[0].folder).void
        touch(page.get_by_role("link", name="Record", exact=True))
        expect(page.locator("#steps li").first).to_contain_text("Record again")

        touch(page.get_by_role("link", name="Trials", exact=True))
        page.get_by_label("Search").fill("s01 2025-06")
        expect(page.locator("#found")).to_have_text("1 of 4 trials")
        in_view()
        touch(page.get_by_role("link", name="Visit's sheet"))
        expect(page.get_by_label("Compare with")).to_have_value("2025-03-01")
        in_view("#sheet button")
        with page.context.expect_page() as sheet:
            touch(page.get_by_role("button", name="Make the sheet"))
        expect(sheet.value.locator("body")).to_contain_text("2025-03-01")
        report = sheet.value.locator("a[href$='report.html']").first.evaluate("link => link.href")
        assert page.request.get(report).ok
    assert trouble == []
    with session_served() as (session, _):
        assert session.preferences.square_mm == 115


@pytest.mark.long
def test_the_console_and_its_reports_open_in_firefox(firefox, clinic, run_rig):
    with session_served() as (session, address):
        firefox.shows(address + "#calibrate", "#verdict", "Not calibrated yet")
        firefox.shows(address + "#record", "#steps", "knee-flexion")
        space = [{"type": kind, "value": " "} for kind in ("keyDown", "keyUp")]
        for headline in ("Recording", "Not recording"):
            firefox.until("!$('#toggle').disabled && !$('#toggle').dataset.resting")
            firefox.ask("/actions", actions=[{"type": "key", "id": "keyboard", "actions": space}])
            firefox.shows(address + "#record", "#headline", headline)
            firefox.until("$('.tile img').naturalWidth")
        assert len(session.trials) == 1
        firefox.shows(address + "#trials", "#visits", "<b>S02</b>")
        firefox.shows(firefox.run("$('#visits .open').href"), "#trim", "Measure this span")
        firefox.until("$('#trim img').naturalWidth")
        firefox.shows(address + "#visit?subject=S01&date=2025-06-01", "#visit-trials", "Report")
        report = firefox.run("$('#visit-trials .button').href")
        firefox.run("$('#sheet button').click()")
        firefox.until("$('#made-sheet').href")
        firefox.shows(firefox.run("$('#made-sheet').href"), "body", "Knee flexion")
        firefox.shows(report, "header", "S01")
        firefox.until("$('.js-plotly-plot svg') !== null")
    run_rig("replay", *clinic.glob("trials/2025-06*"), "--fps", 30, "--skeleton", "halpe-26", cwd=clinic)
    firefox.shows((clinic / "trials/results/index.html").as_uri(), "body", "<b>S02</b>")
