import asyncio
import json
import socket
import stat
import sys
import time
from contextlib import ExitStack, closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from capture import BadInputError, CameraSpec, open_trial, wire
from capture.phones import relay
from capture.phones.messages import MalformedError, read_frames
from capture.phones.troubles import advice
from capture.preflight import check_cameras
from tests.capture.phones.client import OPTICS, PICTURES, Phone, packed
from tests.capture.tools import number_in, rows_of, until, write_video


def numbers(trial, name):
    return [number_in(picture) for _, picture in open_trial(trial).recordings[name].frames()]


def test_frames_that_outlast_a_reload_keep_their_own_clock_and_are_stored_once(lab, tmp_path):
    capture, new_phone = lab()
    phone = new_phone().join()
    capture.start_trial(tmp_path / "trial")
    phone.pause()
    phone.film(5)
    again = list(phone.kept)
    phone.send()
    phone.film(5)
    # The page is loaded again, with another clock, and doesn't know which of its frames arrived.
    phone.clock, phone.ahead_ns, phone.kept = 2, -3600 * 10**9, again + phone.kept
    phone.join().film(5)
    (camera,) = phone.finish(capture).manifest.cameras
    sequence, time_ns, _ = rows_of(tmp_path / "trial", "phone1").T
    assert numbers(tmp_path / "trial", "phone1") == list(range(1, 17))
    assert (camera.frames_lost, camera.source, camera.granted) == (0, "phone", OPTICS)
    # Under load the probes are slow, and the fit says so. An hour's error would be another matter.
    assert np.abs(time_ns - np.array(phone.true_ns)[sequence]).max() < 20e6


def test_a_phone_keeps_its_name_and_needs_no_new_code_on_another_day(lab):
    yesterday, new_phone = lab(2)
    first, second = new_phone().join(), new_phone().join()
    assert (first.name, second.name) == ("phone1", "phone2")
    today, new_phone = lab(3)
    old_secret, secret = (each.phone_address.split("/")[3] for each in (yesterday, today))
    stale = today.phone_address.replace(secret, old_secret)
    with closing(Phone(stale)) as stranger, closing(Phone(stale, second.cookie)) as known:
        assert stranger.ask("offer")[0] == 401
        assert new_phone().join().name == "phone3"
        assert known.join().name == "phone2"
        forgetful = new_phone()
        assert forgetful.ask("offer")[1]["free"] == ["phone1"]
        assert forgetful.hello("phone2")[0] == 403
        assert forgetful.join("phone1").name == "phone1"
    # In another working folder it is unknown, but brings its name along.
    assert lab(folder="elsewhere")[1](cookie=second.cookie).join().name == "phone2"


def test_a_newcomer_beyond_the_number_is_turned_away_until_a_place_is_free(lab, monkeypatch):
    capture, new_phone = lab()
    first, second = new_phone().join(), new_phone()
    status, reason = second.hello()
    assert status == 403 and "have joined" in reason
    until(lambda: "ack" in first.echo())
    monkeypatch.setattr(relay, "_ABSENT_S", 0)
    until(lambda: second.hello()[0] == 200)
    assert [camera.name for camera in capture.status()] == ["phone2"]


def test_the_secret_opens_the_page_and_nothing_else(lab):
    _, new_phone = lab(2)
    phone, other = new_phone().join(), new_phone().join()
    assert ">Join<" in phone.ask("", method="GET")[1]
    for path in "state", "tile?camera=phone2", "trials", "../relay.py", "%2e%2e/relay.py":
        assert phone.ask(path, method="GET")[0] == 404
    assert phone.ask(f"{other.link}/frames", packed({"sequence": 9, "stamp_ns": 0}, PICTURES[0]))[0] == 409
    assert phone.ask("offer", origin="https://127.0.0.1:1")[0] == 401
    for path in "/", "/wrong/", "/wrong/phone.js":
        assert new_phone().ask(path, method="GET")[0] == 401


def test_bad_uploads_and_a_stalled_phone_cost_the_other_cameras_nothing(lab, tmp_path, caplog):
    file = CameraSpec("file", str(write_video(tmp_path / "file.mp4", frames=10)))
    capture, new_phone = lab(3, [file])
    until(capture.status)
    good, bad, stalled = (new_phone().join() for _ in range(3))
    take = capture.start_trial(tmp_path / "trial")
    good.pause()
    good.film(10)
    whole = packed({"sequence": 1, "stamp_ns": bad.now_ns()}, PICTURES[1])
    for body in whole[:-1], whole + b"\0", whole.replace(b"sequence", b"SEQUENCE"), whole * 257, b"\xff" * 99:
        assert bad.ask(f"{bad.link}/frames", body)[0] == 400
    assert bad.ask(f"{bad.link}/frames", packed({"sequence": 1, "stamp_ns": 0}, b"not video"))[0] == 400
    assert bad.ask(f"{bad.link}/frames", **{"content-length": str(1 << 30)})[0] == 413
    assert bad.ask(f"{bad.link}/echo", b"[" * 10_000)[0] == 400
    for wrong in {"size": [8000, 96]}, {"rate_hz": 1e5}, {"codec": "prores"}, {"stamps": "recorded"}:
        assert bad.hello(**wrong)[0] == 400
    # These pass for H.264, and are nonsense.
    bad.hello(new_run=True, extradata="AAAAAWf/")
    while "welcome" not in bad.echo():
        pass
    junk = (packed({"sequence": n, "stamp_ns": bad.now_ns()}, b"\0\0\1" + b"\xff" * 50) for n in range(3))
    bad.ask(f"{bad.link}/frames", b"".join(junk))
    # An upload that never ends, and more idle connections than the server keeps.
    stalled._connection.request(
        "POST",
        f"{stalled.url.path}{stalled.link}/frames",
        b"\0",
        {"content-length": "99", "cookie": stalled.cookie},
    )
    with ExitStack() as idle:
        first, *_ = [
            idle.enter_context(socket.create_connection(("127.0.0.1", good.url.port))) for _ in range(160)
        ]
        assert first.recv(1) == b""
        good.film(10)
        good.send()
    capture.views()
    until(lambda: "file" not in take.awaited())
    good.pause()
    capture.stop_trial()
    good.pause()
    good.film(1)
    good.send()
    until(lambda: "phone1" not in take.awaited())
    capture.give_up_waiting()
    take.wait()
    capture.close()
    assert not take.failure and "Traceback" not in caplog.text
    assert numbers(take.folder, "phone1") == list(range(1, 21))
    assert numbers(take.folder, "file") == list(range(10))


def test_a_phone_that_falls_silent_is_on_record_with_the_reason_that_it_gave(lab, tmp_path, monkeypatch):
    monkeypatch.setattr("capture.take._WAIT_FOR_REMOTE_TICKS", 3)
    capture, new_phone = lab()
    phone = new_phone().join()
    take = capture.start_trial(tmp_path / "trial")
    phone.pause()
    phone.film(2)
    phone.sequence += 7
    phone.film(1, gap="encoder_behind")
    phone.send()
    until(lambda: capture.status()[0].to_come_s > 0.2)
    phone.gap = "page_hidden"
    phone.echo()
    assert "locked" in until(lambda: capture.status()[0].problem) == advice(capture.status()[0])
    capture.stop_trial().wait()
    assert [gap.reason for gap in take.manifest.cameras[0].gaps] == ["encoder_behind", "page_hidden"]


def test_a_trial_does_not_wait_for_ever_on_a_phone_that_answers_and_sends_nothing(lab, tmp_path, monkeypatch):
    monkeypatch.setattr("capture.take._WAIT_FOR_REMOTE_TICKS", 3)
    capture, new_phone = lab()
    phone = new_phone().join()
    phone.film(5)
    take = capture.start_trial(tmp_path / "trial", seconds=0.2)
    # Once the trial is closed, the phone is told to say hello again and to send its late frames.
    with pytest.raises(AssertionError, match="hello again"):
        until(lambda: not phone.echo())
    take.wait()
    assert [gap.reason for gap in take.manifest.cameras[0].gaps] == ["daemon_lost"]


def test_a_reloaded_phone_is_not_stalled_while_its_new_clock_is_probed(lab):
    capture, new_phone = lab()
    phone = new_phone().join()
    (channel,) = capture._coordinator.channels.values()

    def state_after(seconds):
        phone.echo()
        until(lambda: capture.status()[0].waiting == len(phone.kept))
        with capture._coordinator.lock:
            channel.heard_ns = wire.now_ns() + seconds * 10**9
            return channel.state(channel.heard_ns)

    phone.clock = 2
    phone.film(3)
    assert [state_after(5), state_after(9)] == ["joining", "stalled"]
    phone.send()
    phone.film(1)
    assert state_after(5) == "stalled"


@pytest.mark.parametrize(
    ("asked", "period_s", "words"),
    [
        ({"size": "96x128", "rate_hz": "30"}, 1 / 29, []),
        ({"size": "1920x1080"}, 1 / 30, ["films at 128×96, and was asked for 1920×1080"]),
        ({"rate_hz": "60"}, 1 / 30, ["films 30 frames a second, and was asked for 60"]),
        ({"size": "large", "rate_hz": "nan"}, 1 / 10, ["films 10 frames a second, and was asked for 30"]),
    ],
)
def test_small_or_few_pictures_are_warned_of_though_they_come_in_a_burst(lab, asked, period_s, words):
    capture, new_phone = lab()
    phone = new_phone(ahead_s=1000).join(asked=asked)
    until(lambda: "ack" in phone.echo() and capture.status()[0].state == "streaming")
    for sent in range(3):
        now_ns = phone.now_ns()
        for before in range(40, 0, -1):
            header = {"sequence": phone.sequence, "stamp_ns": now_ns - round(1e9 * before * period_s)}
            phone.kept.append(packed(header | {"clock": 1}, PICTURES[sent]))
            phone.sequence += 1
        phone.send()
        time.sleep(0.11)
    camera = until(lambda: (status := capture.status()[0]).rate_hz and status)
    warnings = [finding.text for finding in check_cameras([camera]) if finding.level == "warning"]
    assert len(warnings) == len(words) and all(map(str.__contains__, warnings, words))


def test_a_phone_that_floods_is_made_to_wait(monkeypatch):
    waits_s = []

    async def sleep(wait_s):
        waits_s.append(wait_s)

    monkeypatch.setattr(relay.asyncio, "sleep", sleep)
    monkeypatch.setattr(wire, "now_ns", lambda: 10**9)
    allowance = relay._Allowance()
    for _ in range(5):
        asyncio.run(allowance.spend(4_000_000))
    assert waits_s[-2:] == pytest.approx([1 / 3, 2 / 3]) and sum(waits_s[:-2]) < 1e-9


def test_another_lens_is_refused_in_mid_trial_and_taken_after_it(lab, tmp_path):
    capture, new_phone = lab()
    phone, wide = new_phone().join(), OPTICS | {"lens": "Ultra\x1b[2J Wide"}
    capture.start_trial(tmp_path / "trial")
    with closing(Phone(capture.phone_address, phone.cookie)) as changed:
        assert changed.hello(granted=wide)[0] == 423
        phone.finish(capture)
        changed.join(granted=wide)
    assert capture.status()[0].stream.optics["lens"] == "Ultra[2J Wide"


def test_no_secret_reaches_a_trial_or_a_log_and_the_keys_are_private(lab, tmp_path, caplog):
    caplog.set_level("DEBUG")
    capture, new_phone = lab()
    phone = new_phone().join()
    capture.start_trial(tmp_path / "trial")
    phone.film(3)
    phone.finish(capture)
    written = caplog.text.encode() + b"".join(
        path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()
    )
    for secret in capture.phone_address.split("/")[3], phone.cookie.partition("=")[2].partition(".")[0]:
        assert len(secret) > 20 and secret.encode() not in written
    kept = [tmp_path / ".phones", *(tmp_path / ".phones").glob("[cn]*")]
    assert len(kept) == 3
    assert sys.platform == "win32" or not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in kept)


def test_a_damaged_list_of_names_is_refused_rather_than_begun_again(lab, tmp_path):
    (tmp_path / ".phones").mkdir()
    (tmp_path / ".phones/names.json").write_text(json.dumps({"version": 2, "devices": {}}))
    with pytest.raises(BadInputError, match="check each phone's name"):
        lab()


@given(st.integers(0, 200), st.integers(0, 9), st.binary(max_size=9))
def test_a_damaged_upload_is_read_or_refused_and_never_crashes(at, cut, inserted):
    body = b"".join(packed({"sequence": n, "stamp_ns": n}, PICTURES[n][:50]) for n in range(2))
    try:
        frames = read_frames(
            body[:at] + inserted + body[at + cut :], wire.Stream("h264", (8, 8), 30, "camera")
        )
    except MalformedError:
        return
    assert len(frames) <= 2 and all(b"\0\0\1" in picture for _, picture in frames)
