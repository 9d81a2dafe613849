"""One camera's daemon: it keeps each frame until the coordinator says that the frame is in the file."""

import logging
import os
import secrets
import socket
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import zmq
from zmq.utils import z85

from capture import wire
from capture.backlog import Backlog, default_spill_folder
from capture.camera import CameraSpec, without_secrets
from capture.errors import BadInputError, CaptureError
from capture.feed import Feed
from capture.sources import Opener, open_source
from capture.ticket import Ticket
from capture.wire import now_ns

log = logging.getLogger(__name__)

PATIENCE_S = 600.0
# A closed port means that the coordinator is dead, unless a firewall is briefly answering in its place.
_CLOSED_PORT_S = 12.0
_FIRST_CONTACT_S = 8.0


class Daemon:
    def __init__(
        self,
        camera: CameraSpec,
        ticket: Ticket,
        opener: Opener = open_source,
        *,
        spill_folder: Path | None = None,
        patience_s: float = PATIENCE_S,
        paced: bool = True,
    ) -> None:
        """`patience_s` is the longest outage to sit out. Unless `paced`, a played source runs flat out."""
        if spill_folder and not spill_folder.is_dir():
            raise BadInputError(f"{spill_folder} is not a folder to spill frames into. Make it first.")
        self._camera, self._ticket, self._patience_s = camera, ticket, patience_s
        self._backlog = Backlog(spill_folder or default_spill_folder())
        self._feed = Feed(camera, opener, self._backlog, self._wake, paced)
        self._bell, self._bell_pull = socket.socketpair()
        self._bell.setblocking(False)
        self._rung = False
        self._stream: wire.Stream | None = None
        self._heard_ns = 0
        self._joined = self._recording = False

    def run(self) -> None:
        """Serve until the coordinator says goodbye. Raises `CaptureError` if it refuses us or is gone."""
        try:
            self._stream = self._feed.open()
            asked = self._camera.mode.as_text()
            source = without_secrets(self._camera.source)[:1000]
            run, host = secrets.token_hex(8), socket.gethostname()
            name, cores = self._camera.name, _usable_cores()
            hello = wire.Hello(wire.PROTOCOL, name, run, self._stream, host, source, asked, cores)
            self._heard_ns = now_ns()
            with zmq.Context() as context:
                while not self._serve_one_connection(context, hello):
                    self._check_patience()
            self._recording = False
        finally:
            self._feed.stop()
            self._bell.close()
            self._bell_pull.close()

    def rescue(self, parent: Path) -> Path | None:
        """After `run` has failed in mid-trial, write what the coordinator never stored into a new folder."""
        if not self._recording or self._stream is None or self._stream.played or len(self._backlog) < 2:
            return None
        from capture.video_writer import StampedFrame, VideoWriter

        folder = parent / f"rescued-{self._camera.name}-{datetime.now():%Y-%m-%d-%H%M%S}"
        folder.mkdir()
        writer = None
        for frame, payload in self._backlog.drain():
            if writer is None and frame.keyframe:
                writer = VideoWriter(folder, self._camera.name, self._stream, frame.stamp_ns)
            if writer:
                writer.write(
                    StampedFrame(frame.sequence, frame.stamp_ns, frame.stamp_ns, frame.keyframe, payload)
                )
        if writer is None:
            folder.rmdir()
            return None
        writer.finish()
        writer.close()
        return folder

    def _wake(self) -> None:
        if not self._rung:
            self._rung = True
            with suppress(OSError):
                self._bell.send(b"!")

    def _connect(self, context: zmq.Context[zmq.Socket[bytes]]) -> zmq.Socket[bytes]:
        link = context.socket(zmq.DEALER)
        link.linger, link.sndhwm, link.maxmsgsize, link.ipv6 = 0, 0, 1 << 16, ":" in self._ticket.host
        # ZeroMQ would reconnect behind our back and carry on after the messages that it lost.
        link.reconnect_ivl = -1
        if self._ticket.server_key is None:
            link.plain_username, link.plain_password = b"daemon", self._ticket.secret
        else:
            link.curve_serverkey, link.curve_secretkey = self._ticket.server_key, self._ticket.secret
            link.curve_publickey = zmq.curve_public(z85.encode(self._ticket.secret))
        link.connect(f"tcp://{self._ticket.address}")
        return link

    def _serve_one_connection(self, context: zmq.Context[zmq.Socket[bytes]], hello: wire.Hello) -> bool:
        """True after a goodbye, False after a silence. Starting afresh also escapes TCP's long back-off."""
        with self._connect(context) as link:
            poller = zmq.Poller()
            poller.register(link, zmq.POLLIN)
            poller.register(self._bell_pull.fileno(), zmq.POLLIN)
            _send(link, hello)
            opened_ns, welcome = now_ns(), False
            while True:
                ready = dict(poller.poll(250))
                if self._bell_pull.fileno() in ready:
                    self._bell_pull.recv(64)
                    self._rung = False
                if link in ready:
                    message = self._receive(link)
                    if isinstance(message, wire.Bye):
                        return True
                    welcome = welcome or isinstance(message, wire.Welcome)
                elif now_ns() - max(opened_ns, self._heard_ns) > wire.SILENCE_NS:
                    return False
                while welcome and (taken := self._backlog.take()):
                    _send(link, *taken)

    def _receive(self, link: zmq.Socket[bytes]) -> wire.FromCoordinator:
        header = link.recv()
        self._heard_ns = now_ns()
        try:
            message = wire.decode_from_coordinator(header)
        except wire.ProtocolError as error:
            raise CaptureError(f"Left the coordinator: {error}. Install the same version on both.") from None
        match message:
            case wire.Ack(received, stored, recording):
                self._backlog.acknowledge(received, stored)
                self._recording = recording
            case wire.Probe(sent_ns):
                # In this order: once the feed has ended, the count that is read after it is final.
                ended, problem, count = self._feed.ended, self._feed.problem, self._backlog.next_sequence
                cpu_ns = self._feed.frame_cpu_ns
                _send(link, wire.Echo(sent_ns, self._heard_ns, now_ns(), count, problem, ended, cpu_ns))
                if not self._joined:
                    log.info("Joined the coordinator at %s as %s.", self._ticket.address, self._camera.name)
                    self._joined = True
            case wire.Welcome(next_sequence, from_ns):
                if len(self._backlog):
                    log.info("Joined again; sending the %d frames that were kept.", len(self._backlog))
                self._backlog.rewind(next_sequence)
                self._feed.go(from_ns)
            case wire.Refuse(reason):
                raise CaptureError(f"The coordinator refused {self._camera.name}: {reason}.")
        return message

    def _check_patience(self) -> None:
        address, silent_s = self._ticket.address, (now_ns() - self._heard_ns) / 1e9
        answer = _probe_port(self._ticket)
        if not self._joined and silent_s > _FIRST_CONTACT_S:
            if answer == "open":
                raise CaptureError(f"{address} does not accept this ticket.", code="ticket_refused")
            raise CaptureError(
                f"No coordinator answers at {address}. Check that this is its latest ticket, and that no "
                "firewall blocks the port.",
                code="coordinator_silent",
            )
        if silent_s > self._patience_s or (answer == "closed" and silent_s > _CLOSED_PORT_S):
            raise CaptureError(
                f"The coordinator at {address} has been gone for {silent_s:.0f} s, so the camera is free. "
                "Join again with a new ticket."
            )
        if self._joined:
            log.warning(
                "No word from %s for %.0f s; keeping %d frames.", address, silent_s, len(self._backlog)
            )


def _send(link: zmq.Socket[bytes], message: wire.FromDaemon, payload: bytes | None = None) -> None:
    # On a broken connection there is nowhere to queue. The silence that follows brings a new one.
    with suppress(zmq.Again):
        link.send(wire.encode(message), zmq.DONTWAIT if payload is None else _MORE)
        if payload is not None:
            link.send(payload, zmq.DONTWAIT)


_MORE = int(zmq.DONTWAIT | zmq.SNDMORE)


def _probe_port(ticket: Ticket) -> str:
    try:
        socket.create_connection((ticket.host, ticket.port), timeout=0.5).close()
    except ConnectionRefusedError:
        return "closed"
    except OSError:
        return "silent"
    return "open"


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 0
