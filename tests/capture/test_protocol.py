"""A daemon built from docs/reference/protocol.md alone, with no code of ours, and what it can get wrong."""

import base64
import time

import cv2
import msgspec
import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st
from zmq.utils import z85

from capture import BadInputError, open_trial, wire
from capture.camera_files import CameraFiles, Span
from capture.listeners import parse_address
from capture.ticket import Ticket
from tests.capture.tools import number_in, numbered_picture, until

STREAM = {"codec": "mjpeg", "size": [128, 96], "rate_hz": 10.0, "stamps": "recorded"}


class Foreign:
    def __init__(self, context, ticket, name="foreign", secret=None, **hello):
        body = base64.urlsafe_b64decode(ticket[5:] + "==")[:-4]
        self.link = context.socket(zmq.DEALER)
        self.link.curve_serverkey, self.link.curve_secretkey = body[:32], secret or body[32:64]
        self.link.curve_publickey = zmq.curve_public(z85.encode(secret or body[32:64]))
        self.link.connect(f"tcp://{body[66:].decode()}:{int.from_bytes(body[64:66])}")
        self.count, self.ended = 0, False
        self.send({"type": "hello", "protocol": 1, "name": name, "run": "r", "stream": STREAM} | hello)

    def send(self, header, *rest):
        self.link.send_multipart([msgspec.msgpack.encode(header), *rest])

    def frame(self, number):
        picture = cv2.imencode(".jpg", numbered_picture(number))[1].tobytes()
        self.send({"type": "frame", "sequence": number, "stamp_ns": number * 10**8}, picture)
        self.count = max(self.count, number + 1)

    def serve_until(self, wanted):
        while not wanted(message := self._receive()):
            pass
        return message

    def _receive(self):
        assert self.link.poll(30_000)
        message = msgspec.msgpack.decode(self.link.recv())
        if message["type"] == "probe":
            times = dict.fromkeys(("received_ns", "replied_ns"), time.monotonic_ns())
            self.send(message | times | {"type": "echo", "next_sequence": self.count, "ended": self.ended})
        return message

    def refusal(self):
        return self.serve_until(lambda message: message["type"] == "refuse")["reason"]


@pytest.fixture
def context():
    context = zmq.Context()
    yield context
    context.destroy(linger=0)


def test_a_foreign_daemon_records_and_is_acknowledged_only_for_what_is_in_the_file(tmp_path, fakes, context):
    capture = fakes(remote=1, listen="127.0.0.1")
    daemon = Foreign(context, capture.ticket)
    daemon.serve_until(lambda _: capture.wait_ready(0))
    take = capture.start_trial(tmp_path / "trial")
    daemon.serve_until(lambda message: message["type"] == "welcome")
    for number in (0, 1, 2, 1, 2, 3):
        daemon.frame(number)
    ack = daemon.serve_until(lambda message: message.get("received") == 4)
    assert ack["stored"] == len(open_trial(take.folder).recordings["foreign"]) == 3

    again = Foreign(context, capture.ticket)
    assert again.serve_until(lambda message: message["type"] == "welcome")["next_sequence"] == 4
    again.frame(6)
    again.ended = True
    again.serve_until(lambda _: take.finished)
    trial = open_trial(take.folder)
    assert [number_in(picture) for _, picture in trial.recordings["foreign"].frames()] == [0, 1, 2, 3, 6]
    assert trial.manifest.cameras[0].frames_lost == 2


def test_a_bad_peer_is_dropped_and_nothing_else(tmp_path, fakes, context, caplog):
    capture = fakes("steady", remote=1, listen="127.0.0.1")
    ticket = capture.ticket
    assert "protocol 2" in Foreign(context, ticket, protocol=2, stream="new").refusal()
    assert "can't name a camera" in Foreign(context, ticket, "../../x").refusal()
    assert "can't name a camera" in Foreign(context, ticket, "\U0001d400" * 80).refusal()
    assert "another camera is called" in Foreign(context, ticket, "STEADY").refusal()
    assert "8192" in Foreign(context, ticket, stream=STREAM | {"size": [9000, 9]}).refusal()
    stranger = Foreign(context, ticket, "stranger", secret=z85.decode(zmq.curve_keypair()[1]))
    until(lambda: "Turned away 127.0.0.1" in caplog.text)
    assert not stranger.link.poll(0)

    misnamed = Foreign(context, ticket, "misnamed")
    misnamed.serve_until(lambda _: capture.wait_ready(0))
    misnamed.link.send(b"\xc1")
    assert "malformed" in misnamed.refusal() and not capture.wait_ready(0)
    daemon = Foreign(context, ticket)
    daemon.serve_until(lambda _: capture.wait_ready(0))
    take = capture.start_trial(tmp_path / "trial")
    assert "have joined" in Foreign(context, ticket, "spare").refusal()
    for parts in ([b"\xc1 garbage"], [b""], [wire.encode(wire.Frame(0, 0))], [b"\x91" * 100_000]):
        daemon = Foreign(context, ticket)
        daemon.serve_until(lambda message: message["type"] == "welcome")
        daemon.link.send_multipart(parts)
        assert "it sent a" in daemon.refusal()
    daemon = Foreign(context, ticket)
    daemon.serve_until(lambda message: message["type"] == "welcome")
    daemon.send({"type": "frame", "sequence": 0, "stamp_ns": -(10**9)}, bytes(64 << 20))
    daemon.serve_until(lambda message: message.get("received") == 1)
    daemon.send({"type": "frame", "sequence": 1, "stamp_ns": 0}, bytes((64 << 20) + 1))
    until(lambda: capture.status()[1].state == "daemon_lost")

    before = capture.status()[0].stored
    until(lambda: capture.status()[0].stored > before + 3)
    capture.give_up_waiting()
    assert take.wait(60)
    steady, foreign = take.manifest.cameras
    assert steady.frames_stored > 3 and foreign.frames_stored == 0
    assert all(gap.reason == "not_delivered" for gap in steady.gaps)
    assert list(open_trial(take.folder).recordings) == ["steady"]


def test_without_an_address_only_loopback_is_listened_on(fakes):
    import psutil

    capture = fakes("a")
    listening = [c.laddr.ip for c in psutil.Process().net_connections() if c.status == "LISTEN"]
    assert capture.ticket is None and set(listening) == {"127.0.0.1"}


@given(st.binary(max_size=60))
def test_any_bytes_are_a_message_or_a_protocol_error(header):
    with pytest.raises(wire.ProtocolError):
        wire.decode_from_daemon(b"\x83\xa4type\xa5frame" + header[:20] + b"\xc1" + header[20:])


@given(st.integers(0, 100), st.sampled_from("Aa0-_"))
def test_a_ticket_survives_line_breaks_but_not_a_typo(place, letter):
    ticket = Ticket("192.168.1.10", 5555, bytes(range(32)), bytes(range(32, 64)))
    text = ticket.to_text()
    assert Ticket.from_text(f" {text[:place]}\n{text[place:]}") == ticket
    if text[place] != letter:
        with pytest.raises(BadInputError, match="not a whole ticket"):
            Ticket.from_text(text[:place] + letter + text[place + 1 :])


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("10.0.0.1", ("10.0.0.1", 0)),
        ("tcp://lab:70", ("lab", 70)),
        ("[::1]:9", ("::1", 9)),
        (":5", ("0.0.0.0", 5)),
    ],
)
def test_listening_addresses_are_read_as_people_write_them(text, address):
    assert parse_address(text) == address


def test_a_daemon_with_ever_new_reasons_for_gaps_cannot_overfill_the_manifest(tmp_path):
    files = CameraFiles(tmp_path, "a", wire.Stream("mjpeg", (8, 8), 10, "driver"), Span(0))
    for number in range(1000):
        files.note_gap(number * 10**9, (number + 1) * 10**9, 1, "ab"[number % 2])
    assert len(files.gaps) == 200 and sum(gap.frames for gap in files.gaps) == files.lost == 1000
    assert (files.gaps[-1].reason, files.gaps[-1].to_s) == ("several", 1000)
