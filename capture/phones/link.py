"""One phone's connection to the coordinator, held for it between its requests."""

import asyncio
import secrets
from contextlib import suppress

import zmq

from capture import wire

# How long a request rests, in seconds, before it looks again at a coordinator that is busy.
_POLL_S = 0.005


class ClosedError(Exception):
    """The phone has said hello again, or has left, so this connection is no more."""


class PhoneLink:
    """All its methods are for the server's one thread."""

    def __init__(self, socket: zmq.Socket[bytes], hello: wire.Hello, device: str) -> None:
        self._socket, self.hello, self.device = socket, hello, device
        self.token = secrets.token_urlsafe(12)
        self.heard_ns = wire.now_ns()
        self.answered = False
        """Whether the coordinator has sent anything, if only a probe."""
        self.welcome: wire.Welcome | None = None
        self.ack: wire.Ack | None = None
        self.refusal = ""

    @property
    def silent_s(self) -> float:
        return (wire.now_ns() - self.heard_ns) / 1e9

    async def send(self, message: wire.FromDaemon, *picture: bytes) -> None:
        """Waits while the coordinator is behind, which holds the phone back and costs no memory here."""
        self.heard_ns = wire.now_ns()
        while not self._socket.closed:
            with suppress(zmq.Again):
                self._socket.send_multipart([wire.encode(message), *picture], zmq.DONTWAIT)
                return
            await asyncio.sleep(_POLL_S)
        raise ClosedError

    async def wait_for_answer(self) -> None:
        while not self.answered:
            await asyncio.sleep(_POLL_S)
            self.collect()

    def collect(self) -> None:
        """Take in what the coordinator has sent. Its probes are stale by now, so each reply makes its own."""
        if self._socket.closed:
            raise ClosedError
        with suppress(zmq.Again):
            while True:
                match wire.decode_from_coordinator(self._socket.recv(zmq.DONTWAIT)):
                    case wire.Welcome() as welcome:
                        self.welcome = welcome
                    case wire.Ack() as ack:
                        self.ack = ack
                    case wire.Refuse(reason):
                        self.refusal = reason
                self.answered = True

    def close(self) -> None:
        """What has been sent is still delivered."""
        self._socket.close(linger=1000)
