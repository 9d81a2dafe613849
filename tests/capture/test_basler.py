"""Basler cameras, through pylon's emulator."""

from itertools import islice

import numpy as np
import pytest

from capture import CameraSpec, Capture, CaptureError, Mode, open_trial
from capture.preflight import check_cameras
from capture.sources import basler

pylon = pytest.importorskip("pypylon.pylon")


@pytest.fixture(autouse=True)
def _emulated(monkeypatch):
    monkeypatch.setenv("PYLON_CAMEMU", "2")


def opened(**mode):
    return basler.open_basler(CameraSpec("a", "basler:0815-0000", Mode(size=(64, 48), **mode)))


def test_emulated_baslers_record_as_asked_or_wait_for_their_trigger(tmp_path):
    mode = Mode(size=(320, 240), rate_hz=20, exposure_ms=2)
    cameras = [
        CameraSpec("free", "basler:0815-0000", mode),
        CameraSpec("wired", "basler:0815-0001", Mode(trigger="Line1")),
    ]
    with Capture(cameras) as capture:
        capture.wait_ready()
        findings = check_cameras(capture.status())
        assert capture.start_trial(tmp_path / "trial", seconds=1).wait(60)
    trial = open_trial(tmp_path / "trial")
    free, wired = trial.manifest.cameras
    assert (free.size, free.granted["exposure_ms"], free.frames_lost) == ((320, 240), "2", 0)
    assert free.rate_hz == pytest.approx(20, abs=0.1)
    assert len(list(trial.recordings["free"].frames())) == free.frames_stored > 3
    assert (wired.granted["trigger"], wired.frames_stored) == ("Line1", 0)
    assert ("warning", "wired is waiting for its trigger on Line1.") in findings


@pytest.mark.parametrize(("mode", "limit_hz"), [({"rate_hz": 20}, 20), ({"trigger": "Line1"}, 5000)])
def test_a_dart_has_its_rate_set_without_a_switch(monkeypatch, mode, limit_hz):
    feature, devices = basler._feature, []

    def of_a_dart(device, *names):
        devices.append(device)
        return None if "AcquisitionFrameRateEnable" in names else feature(device, *names)

    monkeypatch.setattr(basler, "_feature", of_a_dart)
    with opened(**mode):
        assert devices[0].AcquisitionFrameRate.GetValue() == pytest.approx(limit_hz, rel=0.01)


@pytest.mark.parametrize("claims_a_clock", [False, True])
def test_frames_that_are_all_stamped_0_get_their_times_of_arrival(monkeypatch, claims_a_clock):
    """The emulator stamps so."""
    feature = basler._feature
    if claims_a_clock:
        monkeypatch.setattr(basler, "_feature", lambda d, *n: "TimestampLatch" in n or feature(d, *n))
    with opened(rate_hz=50) as source:
        stamps_ns = [packet.stamp_ns for packet in islice(source.packets(0), 5)]
    assert source.stream.stamps == ("camera" if claims_a_clock else "arrival")
    assert (np.diff(stamps_ns) > 0).all()


@pytest.mark.parametrize(
    ("pylon_says", "we_say"),
    [
        ("Failed to open device 'x'. Error: 'Device is exclusively opened by another client.'", "It is busy"),
        ("Failed to open 'x'. The device is controlled by another application. Err: y", "It is busy"),
        ("Error: 'The current user has insufficient permissions for device communications.'", "Permission"),
    ],
)
def test_a_refusal_is_named_for_what_it_is(monkeypatch, pylon_says, we_say):
    def refuse(_):
        raise pylon.RuntimeException(pylon_says)

    monkeypatch.setattr(pylon.InstantCamera, "Open", refuse)
    with pytest.raises(CaptureError, match=we_say), opened():
        pass
