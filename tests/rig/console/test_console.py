"""The console in a real browser, against the real command, daemons and simulated cameras."""

import http.client
import json
import re
import socket
from urllib.parse import urlsplit

import pandas as pd
import pytest

import capture
import rig
from rig.simulate.rigs import surround
from rig.store.preferences import read_preferences
from tests.capture.tools import until
from tests.rig.console.browsing import expect, opened, press

NAMES = [("<script>alert(1)</script>", "../x"), ("=1+1", "squat")]


def frames_of_waving(lab):
    """In `sim:lab` the board is waved for 10.8 s of every 16, and then lies on the floor."""
    rows = [
        row for table in lab.glob("trials/*/*/videos/cam1.csv") for row in table.read_text().split()[1:-1]
    ]
    return sum(int(row.split(",")[2]) % 16e9 < 10.8e9 for row in rows)


@pytest.mark.long
def test_a_technician_calibrates_records_and_prints_a_sheet(console, browser, tmp_path, run_rig):
    process, address = console("capture", "--cams", 3, "--source", "sim:lab", "--wait")
    page, trouble = opened(browser, address, pictures=True)
    expect(page.locator(".tile img[src]")).to_have_count(3)
    expect(page.locator("#verdict")).to_have_text("Not calibrated yet")

    page.get_by_label("One square, mm").fill("120,0")
    page.keyboard.press("Enter")
    expect(page.locator("#toggle")).to_be_disabled()
    expect(page.locator(".covered").first).to_contain_text("covered")
    expect(page.locator(".tile").last).to_be_in_viewport(ratio=0.99)
    # The solver reads every frame, while the guide of a busy machine sees few and would ask for minutes more.
    until(lambda: frames_of_waving(tmp_path) >= 80, 240)
    # A hidden page asks for no pictures. Drawing them would take much of the time of what follows.
    page.evaluate("Object.defineProperty(document, 'hidden', { value: true })")
    page.get_by_text("Finish waving").evaluate_all("(buttons) => buttons[0]?.click()")
    expect(page.locator("#figures")).to_contain_text("Held-out error")
    expect(page.locator("#figures > div").first).to_contain_text(re.compile(r"mm · limit [\d.]+ mmHow far"))
    expect(page.locator("#sizes")).to_contain_text("Squares of 120 mm")
    expect(page.locator("#made")).not_to_contain_text("unknown")
    expect(page.locator("#room")).to_be_visible()
    expect(page.locator("#made")).to_contain_text("floor set")

    page.get_by_role("link", name="Record", exact=True).click()
    for subject, name in NAMES:
        page.locator("#record [name=subject]").fill(subject)
        page.locator("#record [name=movement]").fill(name)
        press(page, "Enter")
        page.wait_for_function(
            "() => document.getElementById('clock').textContent >= '0:01'", timeout=240_000
        )
        press(page, "Space")
        expect(page.locator("#headline")).to_have_text("Not recording")
    expect(page.locator("#latest b")).to_have_text([" · ".join(labels) for labels in NAMES[::-1]])
    expect(page.get_by_role("link", name="Report")).to_have_count(2)

    with page.expect_popup() as popup:
        page.get_by_role("link", name="Report").last.click()
    report = popup.value
    expect(report.locator("header")).to_contain_text(NAMES[0][0])
    # It opens at the peak, which may be the last frame.
    report.get_by_role("slider").press("Home")
    expect(report.locator("output")).to_contain_text("0.00")
    before = report.locator("#skeleton").screenshot()
    report.get_by_role("slider").press("End")
    expect(report.locator("output")).not_to_contain_text("0.00")
    assert report.locator("#skeleton").screenshot() != before
    report.close()

    page.get_by_role("link", name="Visit's sheet").click()
    with page.context.expect_page() as popup:
        page.get_by_role("button", name="Make the sheet").click()
    expect(popup.value.locator("body")).to_contain_text("Knee flexion")
    assert popup.value.pdf().startswith(b"%PDF")

    page.get_by_role("button", name="Close cameras").click()
    assert process.wait(240) == 0
    expect(page.locator("#headline")).to_contain_text("The cameras are closed")
    assert trouble == []
    trials = sorted(path.parent.parent for path in tmp_path.rglob("summary.json"))
    assert [trial.parent for trial in trials] == [tmp_path / "trials"] * 2
    assert [tuple(capture.open_trial(trial).labels.values()) for trial in trials] == NAMES
    run_rig("replay", "trials", cwd=tmp_path)
    assert set(pd.read_csv(tmp_path / "trials/results/study.csv")["subject"]) == {NAMES[0][0], "'=1+1"}


def test_live_angles_show_refusals_and_a_killed_daemon_shows_on_its_tile(console, browser, tmp_path):
    rig.write_calibration(tmp_path / "calibration.toml", surround(3))
    process, address = console("capture", "--cams", 3, "--source", "sim", "--wait", "--live", "--no-process")
    page, trouble = opened(browser, address)
    expect(page.locator("#angles .degrees").first).to_contain_text("°")
    expect(page.locator("#skeleton")).to_be_visible()
    page.get_by_text("Choose angles").click()
    page.get_by_label("Pelvis tilt").check()
    until(
        lambda: (
            page.wait_for_timeout(20) or "Pelvis tilt" in read_preferences(tmp_path / "trials").live_angles
        ),
        240,
    )
    expect(page.locator("#angles tr", has_text="Pelvis tilt")).to_contain_text("refusednot observable")
    for headline in ("Recording", "Not recording"):
        page.get_by_label("Pelvis tilt").focus()
        press(page, "Space")
        expect(page.locator("#headline")).to_have_text(headline)
    expect(page.get_by_label("Pelvis tilt")).to_be_checked()

    # It is started again within moments, so note the change as it happens.
    page.evaluate(
        """() => new MutationObserver(() => { window.dead ??= document.querySelector(".dead")?.textContent; })
        .observe(document.getElementById("tiles"), { subtree: true, attributes: true })"""
    )
    while not page.evaluate("window.dead"):
        daemons = [child for child in process.children() if "daemon" in " ".join(child.cmdline())]
        max(daemons, key=lambda child: child.create_time()).kill()
        page.wait_for_timeout(400)
    assert "Unreachable" in page.evaluate("window.dead")
    expect(page.locator(".tile[data-state=streaming]")).to_have_count(3)
    assert trouble == []


@pytest.mark.parametrize("command", [("capture", "--cams", 1, "--source", "sim", "--wait"), ("browse", ".")])
def test_only_the_whole_address_from_this_origin_gets_in(console, tmp_path, command):
    (tmp_path / "trials").mkdir()
    (tmp_path / "trials/letter.html").write_text("Not a report.")
    _, address = console(*command)
    url = urlsplit(address)

    def status(path, body=None, **headers):
        connection = http.client.HTTPConnection(url.hostname, url.port, timeout=60)
        connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
        with connection.getresponse() as reply:
            return reply.status

    assert status(url.path) == status(url.path + "state", Origin=f"http://{url.netloc}") == 200
    assert {status(path) for path in ("/", "/state", url.path[:-2] + "/state", "/%ff/state")} == {403}
    assert status(url.path + "state", Host=f"elsewhere.example:{url.port}") == 403
    assert (
        status(url.path + "command", {"type": "start", "labels": {}}, Origin="http://elsewhere.example")
        == 403
    )
    assert status(url.path + "command", {"type": "start", "labels": {"subject": "x" * 70_000}}) == 413
    assert status(url.path + "command", {"type": "calibrate", "square_mm": 0}) == 409
    assert status(url.path + "command", {"type": "start", "labels": {}}) == (
        409 if "browse" in command else 204
    )
    assert status(url.path + "command", {"type": "start", "labels": {}}) == 409
    assert status(url.path + "command", {"type": "amend", "trial": "..", "void": True}) == 409
    others = "files/letter.html", "files/trials/letter.html", "files/../log", "page/../routes.py"
    assert {status(url.path + path) for path in others} == {404}


def test_a_browser_that_stops_reading_costs_no_frame(console, tmp_path):
    process, address = console("capture", "--cams", 2, "--source", "sim", "--seconds", 2, "--out", "t")
    url = urlsplit(address)
    with socket.create_connection((url.hostname, url.port)) as stuck:
        stuck.sendall(f"GET {url.path}tile?camera=cam1 HTTP/1.1\r\nHost: {url.netloc}\r\n\r\n".encode() * 500)
        assert process.wait(240) == 0
    assert [len(recording) for recording in capture.open_trial(tmp_path / "t").recordings.values()] == [
        60,
        60,
    ]
