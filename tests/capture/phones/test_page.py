from dataclasses import replace
from urllib.parse import urlsplit

import numpy as np
import pytest

from capture import Capture, open_trial
from capture.phones import Phones
from tests.capture.phones import browsers
from tests.capture.phones.browsers import join, shows
from tests.capture.phones.network import Wifi
from tests.capture.tools import number_in, until

pytestmark = pytest.mark.long

HIDE = """(hidden) => {
  Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
}"""
SLEEP = "() => { const date = Date.now; Date.now = () => date() + 600 }"
CALL = """(muted) => {
  const [track] = preview.srcObject.getTracks();
  Object.defineProperty(track, "muted", { value: muted, configurable: true });
  track.dispatchEvent(new Event(muted ? "mute" : "unmute"));
}"""
TURN = """(on) => {
  Object.defineProperty(screen.orientation, "angle", { value: on ? 180 : 0, configurable: true });
}"""
FILL = """(on) => {
  window.put ??= IDBObjectStore.prototype.put;
  IDBObjectStore.prototype.put = on ? () => { throw new DOMException("", "QuotaExceededError") } : put;
}"""
CLOG = """(on) => {
  Object.defineProperty(VideoEncoder.prototype, "encodeQueueSize", { value: on ? 8 : 0, configurable: true });
}"""
# A camera like an Android phone's, whose focus and exposure can be locked.
LOCKABLE = """
window.lockedBrightness = %d;
const track = MediaStreamTrack.prototype, { getSettings } = track, modes = ["continuous", "manual"];
window.lens = { focusMode: "continuous", exposureMode: "continuous", locks: 0 };
track.getCapabilities = () => ({ focusMode: modes,
  exposureMode: modes, focusDistance: { min: 0.1, max: 5 } });
track.getSettings = function () { return { ...getSettings.call(this), ...lens } };
track.applyConstraints = async ({ advanced: [wanted] }) => {
  Object.assign(lens, wanted, { locks: lens.locks + (wanted.exposureMode === "manual") });
};
OffscreenCanvasRenderingContext2D.prototype.getImageData = () => ({
  data: new Uint8ClampedArray(1024).fill(lens.exposureMode === "manual" ? lockedBrightness : 100),
});
"""


def filming(capture, frames=5):
    """Wait until that many more frames are in the trial."""
    stored = capture.status()[0].stored
    until(lambda: (camera := capture.status()[0]).stored >= stored + frames and not camera.problem)


def test_an_outage_and_a_reload_lose_nothing_and_double_nothing(chromium_phone, tmp_path):
    page = chromium_phone(browsers.clock_ahead(5), browsers.NOTE_TRUE_TIMES, LOCKABLE % 100)
    with (
        Capture([], phones=Phones(1, "127.0.0.1", tmp_path / ".phones")) as capture,
        Wifi(capture.phone_address, 0.004, 0.002) as wifi,
    ):
        join(page, wifi.address)
        assert capture.wait_ready(120)
        until(
            lambda: page.evaluate("lens.exposureMode === 'manual' && !caveats.innerText.includes('lock the')")
        )
        take = capture.start_trial(tmp_path / "trial")
        filming(capture)
        wifi.down = True
        shows(page, "No connection")
        until(lambda: capture.status()[0].to_come_s > 2)
        # The page goes with those frames still on the phone, and comes back with another clock.
        page.goto("about:blank")
        wifi.down = False
        page.goto(wifi.address)
        shows(page, "Recording")
        until(lambda: capture.status()[0].waiting < 10 and capture.status()[0].gap == "")
        filming(capture, 15)
        capture.stop_trial().wait()
    (camera,), video = take.manifest.cameras, open_trial(take.folder).recordings["phone1"]
    true_s = (browsers.true_times_ns(page) - take.span.start_ns) / 1e9
    nearest = np.abs(true_s[:, None] - video.time_s).argmin(axis=0)
    # Only a frame that was between the encoder and the storage as the page went may be missing.
    assert (np.diff(nearest) >= 1).all() and (np.diff(nearest) > 1).sum() <= 1 and np.diff(nearest).max() < 10
    assert np.abs(true_s[nearest] - video.time_s).max() < 0.01
    assert len([number_in(picture) for _, picture in video.frames()]) == len(video) > 75
    assert camera.codec == "h264"
    assert {gap.reason for gap in camera.gaps} - {"camera_dropped", "camera_stalled", "encoder_behind"} == {
        "page_reloaded"
    }


def test_a_phone_that_was_out_of_reach_at_the_end_completes_the_trial_in_the_next_capture(
    chromium_phone, tmp_path
):
    page, phones = chromium_phone(), Phones(1, "127.0.0.1", tmp_path / ".phones")
    with Capture([], phones=phones) as capture, Wifi(capture.phone_address, 0, 0) as wifi:
        join(page, wifi.address)
        assert capture.wait_ready(120)
        take = capture.start_trial(tmp_path / "trial")
        filming(capture, 10)
        wifi.down = True
        shows(page, "No connection")
        capture.stop_trial()
        capture.give_up_waiting()
        (lacking,) = capture.undelivered()
        page.wait_for_timeout(300)
        page.goto("about:blank")
        capture.close()
        same_port = replace(phones, listen=urlsplit(capture.phone_address).netloc)
        with Capture([], phones=same_port) as next_capture:
            wifi.down = False
            page.goto(wifi.address)
            assert next_capture.wait_ready(120)
    trial = open_trial(take.folder)
    video, (camera,) = trial.recordings["phone1"], trial.manifest.cameras
    assert video.time_s[-1] > lacking.span_s[1] - 0.5 > lacking.span_s[0]
    assert "not_delivered" not in {gap.reason for gap in camera.gaps}
    numbers = np.array([number_in(picture) for _, picture in video.frames()])
    assert len(numbers) == len(video) and np.median(np.diff(numbers)) in (1, 2)


def test_each_trouble_is_named_and_on_record_in_a_browser_like_safari_without_h264(chromium_phone, tmp_path):
    page = chromium_phone(browsers.AS_SAFARI, browsers.WITHOUT_H264, LOCKABLE % 30)

    def lock(on):
        page.evaluate(HIDE, on) if on else (page.evaluate(SLEEP), page.evaluate(HIDE, on))

    troubles = [
        ("page_hidden", lambda on: page.evaluate(HIDE, on)),
        ("camera_interrupted", lambda on: page.evaluate(CALL, on)),
        ("page_hidden", lock),
        ("camera_changed", lambda on: page.evaluate(TURN, on)),
        ("phone_full", lambda on: page.evaluate(FILL, on)),
        ("encoder_behind", lambda on: page.evaluate(CLOG, on)),
    ]
    with Capture([], phones=Phones(1, "127.0.0.1", tmp_path / ".phones")) as capture:
        join(page, capture.phone_address)
        assert capture.wait_ready(120)
        assert page.evaluate("[lens.focusMode, lens.focusDistance]") == ["manual", 3]
        # A lock that darkens the picture is undone, and the page says so.
        page.get_by_text("can't lock the exposure").wait_for()
        assert page.evaluate("[lens.exposureMode, lens.locks]") == ["continuous", 3]
        take = capture.start_trial(tmp_path / "trial")
        for reason, cause in troubles:
            filming(capture)
            cause(True)
            until(lambda reason=reason: capture.status()[0].gap == reason)
            page.wait_for_timeout(300)
            cause(False)
            until(lambda: not capture.status()[0].problem)
        filming(capture)
        capture.stop_trial().wait()
        # Between trials, a turned phone goes on as it now is.
        page.evaluate(TURN, True)
        until(lambda: capture.status()[0].stream.optics["orientation"] == "180")
        for viewport in browsers.UPRIGHT, browsers.SIDEWAYS:
            page.set_viewport_size(viewport)
            box = page.get_by_role("button", name="Leave").bounding_box()
            assert box["height"] >= 48 and 0 <= viewport["height"] - box["y"] - box["height"] < 30
            assert 0 <= viewport["width"] - box["x"] - box["width"] < 30
        page.get_by_role("button", name="Leave").click()
        page.get_by_role("button", name="Join").wait_for()
        assert capture.status()[0].gap == "phone_left"
    (camera,), video = take.manifest.cameras, open_trial(take.folder).recordings["phone1"]
    assert {gap.reason for gap in camera.gaps} >= {"screen_locked", *(reason for reason, _ in troubles)}
    assert (camera.codec, camera.stamps, camera.granted["focus"]) == ("vp8", "arrival", "locked")
    numbers = np.array([number_in(picture) for _, picture in video.frames()])
    assert len(numbers) == len(video) and np.median(np.diff(numbers)) in (1, 2)
