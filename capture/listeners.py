"""The coordinator's sockets, and who is let through them.

Its own daemons come in over loopback with a password. Everyone else needs the ticket, and is encrypted.
Phones come in through `capture.phones`, which checks them itself and reaches a socket inside this process.
"""

import ipaddress
import logging
import re
import secrets
import socket
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import zmq
from zmq.utils import z85

from capture import wire
from capture.errors import BadInputError
from capture.limits import MAX_MESSAGE_BYTES
from capture.ticket import Ticket

log = logging.getLogger(__name__)

# What encryption adds to each part, which ZeroMQ counts towards its limit.
_CURVE_BYTES = 33
# A sender waits once this many of its messages are unread.
_QUEUED_MESSAGES = 64
_PHONES_ENDPOINT = "inproc://phones"
_DONTWAIT, _MORE = int(zmq.DONTWAIT), int(zmq.DONTWAIT | zmq.SNDMORE)

Kind = Literal["local", "remote", "phone"]


@dataclass(frozen=True, eq=False)
class Listener:
    socket: zmq.Socket[bytes]
    kind: Kind


@dataclass(frozen=True, eq=False)
class _TicketedListener(Listener):
    ticket: Ticket
    credential: bytes


class Peer(NamedTuple):
    """One connection. A daemon that connects again is a new one."""

    listener: Listener
    identity: bytes

    def send(self, message: wire.FromCoordinator) -> bool:
        """False if the connection has closed. Never waits: all that we send is sent again or superseded."""
        try:
            self.listener.socket.send(self.identity, _MORE)
            self.listener.socket.send(wire.encode(message), _DONTWAIT)
        except zmq.ZMQError as error:
            return error.errno != zmq.EHOSTUNREACH
        return True


class Listeners:
    def __init__(self, listen: str | None) -> None:
        self._context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
        self._context.linger = 0
        # Without a handler at this address, a CURVE server admits any key.
        self._keeper = self._context.socket(zmq.REP)
        self._keeper.bind("inproc://zeromq.zap.01")
        self._strangers: set[bytes] = set()
        try:
            self.local = self._open_local()
            self.remote = None if listen is None else self._open_remote(listen)
        except BaseException:
            self._context.destroy(0)
            raise
        phones = Listener(self._router(), "phone")
        phones.socket.bind(_PHONES_ENDPOINT)
        self._listeners = [listener for listener in (self.local, self.remote, phones) if listener]
        self._poller = zmq.Poller()
        for listening in (self._keeper, *(listener.socket for listener in self._listeners)):
            self._poller.register(listening, zmq.POLLIN)

    def _router(self) -> zmq.Socket[bytes]:
        router = self._context.socket(zmq.ROUTER)
        router.maxmsgsize, router.rcvhwm, router.router_mandatory = MAX_MESSAGE_BYTES, _QUEUED_MESSAGES, True
        router.zap_domain = b"rig"
        return router

    def _open_local(self) -> _TicketedListener:
        router, password = self._router(), secrets.token_hex(16).encode()
        router.plain_server = True
        ticket = Ticket("127.0.0.1", _bind(router, "127.0.0.1", 0), password)
        return _TicketedListener(router, "local", ticket, password)

    def _open_remote(self, listen: str) -> _TicketedListener:
        host, port = parse_address(listen)
        (server_public, server_secret), (public, secret) = zmq.curve_keypair(), zmq.curve_keypair()
        router = self._router()
        router.maxmsgsize = MAX_MESSAGE_BYTES + _CURVE_BYTES
        router.curve_server, router.curve_secretkey = True, server_secret
        try:
            address = ipaddress.ip_address(host if ":" in host else socket.gethostbyname(host))
            router.ipv6 = address.version == 6
            port = _bind(router, f"[{address}]" if address.version == 6 else str(address), port)
        except (zmq.ZMQError, OSError, ValueError) as error:
            raise BadInputError(
                f"Can't listen on {listen}: {getattr(error, 'strerror', error)}. Give one of this machine's "
                "addresses, and a port that is free or none."
            ) from error
        reachable = _local_address() if address.is_unspecified else str(address)
        ticket = Ticket(reachable, port, z85.decode(secret), z85.decode(server_public))
        return _TicketedListener(router, "remote", ticket, z85.decode(public))

    def connect_phone(self) -> zmq.Socket[bytes]:
        """A phone's end of a new connection. It is the calling thread's, which closes it before `close`."""
        link = self._context.socket(zmq.DEALER)
        link.sndhwm = _QUEUED_MESSAGES
        link.connect(_PHONES_ENDPOINT)
        return link

    def wait(self, timeout_ms: int) -> list[Listener]:
        """The listeners that have messages."""
        ready = dict(self._poller.poll(timeout_ms))
        if self._keeper in ready:
            self._judge()
        return [listener for listener in self._listeners if listener.socket in ready]

    def _judge(self) -> None:
        """Answer one request of ZeroMQ's authentication protocol (RFC 27)."""
        version, request, _, address, _, mechanism, *credentials = self._keeper.recv_multipart()
        listener = {b"PLAIN": self.local, b"CURVE": self.remote}.get(mechanism)
        admitted = listener and credentials and secrets.compare_digest(credentials[-1], listener.credential)
        if not admitted and address not in self._strangers and len(self._strangers) < 100:
            self._strangers.add(address)
            log.warning("Turned away %s, which does not hold this capture's ticket.", address.decode())
        self._keeper.send_multipart([version, request, b"200" if admitted else b"400", b"", b"", b""])

    def close(self) -> None:
        # Long enough for the goodbyes to leave.
        self._context.destroy(linger=200)


def messages(listener: Listener, most: int) -> Iterator[tuple[Peer, bytes, list[memoryview]]]:
    """Those that have arrived: the sender, the header and any further parts."""
    receive = listener.socket.recv
    for _ in range(most):
        try:
            identity = receive(_DONTWAIT)
        except zmq.Again:
            return
        header = part = receive(copy=False)
        rest = []
        while part.more:
            part = receive(copy=False)
            rest.append(part.buffer)
        yield Peer(listener, identity), header.bytes, rest


def parse_address(text: str) -> tuple[str, int]:
    """HOST, HOST:PORT or :PORT. Port 0 stands for any that is free."""
    found = re.fullmatch(r"(?:tcp://)?(?:\[([^]]+)\]|([^:]*))(?::([0-9]{1,5}))?", text.strip())
    if not found or int(found[3] or 0) > 65535 or not text.strip():
        raise BadInputError(f"{text!r} is not an address to listen on. Give it as 192.168.1.10 or HOST:PORT.")
    host = found[1] or found[2]
    return "0.0.0.0" if host in ("", "*") else host, int(found[3] or 0)


def _bind(router: zmq.Socket[bytes], host: str, port: int) -> int:
    router.bind(f"tcp://{host}:{port or '*'}")
    return int(router.getsockopt_string(zmq.LAST_ENDPOINT).rpartition(":")[2])


def _local_address() -> str:
    """The address on the interface that leads away from this machine."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as asking:
        try:
            # Connecting a datagram socket only consults the routing table: nothing is sent.
            asking.connect(("192.0.2.1", 9))
        except OSError:
            raise BadInputError(
                "This machine's address can't be told from its routes. Listen at the address by which "
                "the other machines reach it."
            ) from None
        return str(asking.getsockname()[0])
