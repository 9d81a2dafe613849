import threading
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

import rig
from rig.cli import capture_loop, capture_phones
from rig.console.state import describe
from rig.errors import InputError, RigError
from rig.recording import record
from rig.recording.phones import awaited_phones, code_as_text
from rig.recording.record import preflight
from rig.recording.session import Choices, NotReadyError, Session
from rig.simulate.rigs import surround
from rig.store.settings import Settings
from tests.capture.phones.client import OPTICS, Phone
from tests.capture.tools import until


@pytest.fixture(autouse=True)
def _lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("capture.phones.relay._IN_TOUCH_S", 0)
    # These phones film only when told to, so their rate would be found wanting.
    monkeypatch.setattr(record, "preflight", lambda *_: [])


def test_opencv_reads_the_terminals_code():
    address = "https://192.168.1.20:8443/a-Secret_of-22-letters/"
    rows = [
        [[block in "█▀" for block in line], [block in "█▄" for block in line]]
        for line in code_as_text(address).split("\n")
    ]
    picture = np.kron(np.concatenate(rows), np.full((8, 8), 255)).astype(np.uint8)
    assert cv2.QRCodeDetector().detectAndDecode(picture)[0] == address


def test_with_no_address_and_no_terminal_nothing_listens_and_the_choices_are_named(tmp_path):
    with pytest.raises(InputError, match=r"127\.0\.0\.1.*--listen"):
        Session(capture_phones.with_address(Choices(phones=2), Settings()), Settings())
    assert not list(tmp_path.iterdir())


def test_at_a_terminal_the_address_is_asked_for(monkeypatch):
    monkeypatch.setattr("rig.cli.capture_keys.has_keyboard", lambda: True)
    monkeypatch.setattr(
        "capture.phones.addresses.own_addresses", lambda: {"127.0.0.2": "a", "127.0.0.1": "b"}
    )
    answers = iter(["", "7", "2"])
    monkeypatch.setattr("builtins.input", lambda: next(answers))
    assert capture_phones.with_address(Choices(phones=2), Settings()).listen == "127.0.0.1"


def test_phones_count_among_the_cameras():
    with record.open_capture(cams=3, listen="127.0.0.1", phones=2) as capture:
        assert (capture.count, capture.phones, capture.ticket[:5]) == (3, 2, "rig1-")
    with record.open_capture(listen="127.0.0.1", phones=2) as capture:
        assert (capture.count, capture.ticket) == (2, None)
    with pytest.raises(InputError, match="can't include 3 phones"):
        record.open_capture(cams=2, listen="127.0.0.1", phones=3)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"granted": OPTICS | {"lens": "Ultra Wide"}}, "its lens is Ultra Wide, and was Back Camera"),
        ({"granted": OPTICS | {"zoom": "2.00", "orientation": "180"}}, "was 1.00; its orientation is 180"),
        ({"size": [96, 128]}, "its size is 96×128, and was 128×96"),
    ],
)
def test_a_phone_that_is_not_as_calibrated_keeps_a_trial_from_starting(change, words, monkeypatch):
    monkeypatch.setattr(Session, "_use", lambda *_: None)
    cameras = surround(2, size=(128, 96))
    cameras = replace(
        cameras, cameras=tuple(replace(c, name=c.name.replace("cam", "phone")) for c in cameras)
    )
    metadata = {"cameras": {"cam_0": {"name": "phone1", "optics": OPTICS}}}
    rig.write_calibration("calibration.toml", cameras, metadata=metadata)
    with (
        Session(Choices(listen="127.0.0.1", phones=1, process=False), Settings()) as session,
        closing(Phone(session.capture.phone_address)) as phone,
    ):
        assert describe(session)["invitation"]["joined"] == 0
        with pytest.raises(NotReadyError, match="press Join"):
            session.start_trial()
        phone.join(**change)
        session.get_ready()
        assert words in describe(session)["notices"][0]
        with pytest.raises(NotReadyError, match=words):
            session.start_trial()
        phone.join(new_run=True)
        assert not session.notices
        session.start_trial()
        session.capture.give_up_waiting()


def test_a_phone_that_stops_filming_during_the_checks_is_named_and_waited_for(tmp_path, monkeypatch):
    monkeypatch.setattr(record, "_WATCH_S", 0)
    told = []

    def report(gap, state):
        phone.gap = gap
        phone.film(1)
        phone.send()
        phone.echo()
        until(lambda: capture.status()[0].state == state)

    def unlock(_):
        told.extend(map(str, awaited_phones(capture.status())))
        report("", "streaming")

    with (
        record.open_capture(listen="127.0.0.1", phones=1) as capture,
        closing(Phone(capture.phone_address).join()) as phone,
    ):
        report("page_hidden", "camera_lost")
        findings = preflight(capture, tmp_path, None, unlock)
    assert "fault" not in {finding.level for finding in findings}
    assert len(told) == 1 and "phone1" in told[0] and "Unlock it" in told[0]


def test_the_api_records_a_phone_and_tells_it_of_the_end(monkeypatch):
    monkeypatch.setattr("capture.phones.relay._IN_TOUCH_S", 60)
    done = threading.Event()

    def film(address):
        with closing(Phone(address).join()) as phone:
            while "bye" not in phone.echo():
                phone.film(1)
                phone.send()
        done.set()

    def invite(address):
        threading.Thread(target=film, args=(address,), daemon=True).start()

    trial = rig.record("trial", phones=1, listen="127.0.0.1", seconds=0.3, invite=invite)
    assert len(trial.recordings["phone1"]) > 0 and trial.shared_clock
    assert done.wait(60)


def test_the_next_trial_and_the_processing_go_on_while_a_silent_phone_is_waited_for():
    with (
        Session(Choices(listen="127.0.0.1", phones=2, process=False), Settings()) as session,
        closing(Phone(session.capture.phone_address).join()) as steady,
        closing(Phone(session.capture.phone_address).join(asked={"size": "1280x720"})),
    ):
        session.get_ready()
        assert "phone2 films at 128×96" in describe(session)["notices"][0]
        first = session.start_trial()
        until(lambda: session.capture.elapsed_s(first) > 0.1)
        session.stop_trial()
        assert not session.queue._recording()
        steady.join()
        second = session.start_trial()
        assert "phone2" in first.awaited() and session.capture.recording is second
        session.capture.give_up_waiting()
        assert any(f"{first.folder.name} lacks phone2's" in text for text in describe(session)["notices"])


def test_frames_that_are_left_on_a_phone_fail_the_command_and_it_says_how_to_get_them(monkeypatch):
    monkeypatch.setattr("capture.take._WAIT_FOR_REMOTE_TICKS", 3)

    def film_a_little(address):
        with closing(Phone(address).join()) as phone:
            until(lambda: phone.echo().get("ack", {}).get("recording"))
            phone.film(3)
            phone.send()

    monkeypatch.setattr(
        capture_loop,
        "show_code",
        lambda address: threading.Thread(target=film_a_little, args=[address]).start(),
    )
    choices = Choices(listen="127.0.0.1", phones=1, seconds=1, out=Path("trial"))
    with pytest.raises(
        RigError, match=r"trial lacks phone1's frames from 0\.\d to 1\.0 s.*--phones 1 --wait"
    ):
        capture_loop.run_session(choices, Settings(), "off")
