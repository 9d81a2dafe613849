"""A walk's events in the browser, through other changes to its trial."""

from rig.console.archive import Archive
from rig.console.routes import browsing_app
from rig.console.server import listener, serving
from rig.recording.replay_queue import ReplayQueue
from rig.store.settings import Settings
from tests.rig.amending import edited_s, events_in, replay, write_walk
from tests.rig.console.browsing import expect, opened


def test_a_changed_event_outlives_saving_the_labels_and_goes_on_record(browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trial = write_walk(tmp_path / "trials/walk")
    replay(trial)
    strike_s = events_in(trial / "results/gait")["time_s"][4]
    archive = Archive(trial.parent, ReplayQueue(None), Settings())
    with serving(browsing_app(archive), listener("127.0.0.1")) as gate:
        page, trouble = opened(browser, gate.address)
        page.get_by_label("Search").fill("3 nov")
        expect(page.locator("#found")).to_have_text("1 trial")
        page.locator("#visits .open").click()
        page.get_by_label(f"left strike at {strike_s:.2f}").click()
        page.locator("#event [name=time_s]").fill("13.8")
        page.get_by_role("button", name="Save events").click()
        expect(page.locator("#events .refusal")).to_contain_text("13.8 s is outside what was measured")
        page.locator("#event [name=time_s]").fill("1.38")

        page.locator("#relabel [name=subject]").fill("P2")
        page.get_by_role("button", name="Save labels").click()
        expect(page.locator("#trial-row")).to_contain_text("Processing")
        expect(page.locator("#events:not([inert]) .edited")).to_have_text("▼1.38")
        expect(page.locator("#timeline button")).to_have_count(12)
        page.get_by_role("button", name="Save events").click()
        expect(page.locator("#history")).to_contain_text(f"left strike at {strike_s:.3f} s → 1.380 s")
        expect(page.get_by_role("link", name="Report")).to_be_visible()
        expect(page.locator("#events:not([inert]) #save-events")).to_be_disabled()
        assert edited_s(trial / "results/gait") == [1.38]
        page.goto(gate.address + "files/walk/results/gait/gait.html")
        with page.expect_download() as download:
            page.get_by_role("link", name="events.csv").click()
        assert b"1.38,left,strike,edited" in download.value.path().read_bytes()
        assert trouble == []
