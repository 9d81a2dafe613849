"""The one thread that talks to the daemons and writes their frames."""

import logging
import threading
from collections.abc import Collection

from msgspec.structs import replace

from capture import wire
from capture.camera import check_name, without_secrets
from capture.channel import Channel
from capture.errors import BadInputError
from capture.listeners import Kind, Listeners, Peer, messages
from capture.take import Take
from capture.wire import ProtocolError, now_ns

log = logging.getLogger(__name__)

_TICK_NS = 100_000_000
_LONGEST_WAIT_MS = 5
_TICKS_PER_FIT = 5
_BATCH = 64
_FRAMES_PER_ACK = 8
CHANGED_IN_MID_TRIAL = "its size or codec changed in mid-trial; join again after the trial"


class Coordinator:
    """Other threads may touch `channels` and `takes`, and call the public methods, while they hold `lock`."""

    def __init__(
        self, local_names: Collection[str], remote: int, listen: str | None, phones: int = 0
    ) -> None:
        self.lock = threading.RLock()
        self.listeners = Listeners(listen)
        self.channels: dict[str, Channel] = {}
        self.takes: list[Take] = []
        self.crash: Exception | None = None
        self._local_names = {name.casefold() for name in local_names}
        self._places: dict[Kind, int] = {"remote": remote, "phone": phones}
        self._peers: dict[Peer, Channel] = {}
        self._dropped: dict[Peer, None] = {}
        self._zero_ns: int | None = None
        self._next_tick_ns = 0
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="coordinator", daemon=True)
        self._thread.start()

    def trial_now_ns(self) -> int:
        """The present, for starting and stopping trials. Played sources have their own: where they are."""
        channels = self.channels.values()
        if self._zero_ns is None or not all(channel.hello.stream.played for channel in channels):
            return now_ns()
        return max([self._zero_ns, *(c.last_ns + 1 for c in channels if c.last_ns is not None)])

    def play(self, zero_ns: int) -> None:
        """Let the played sources begin, if they have not."""
        if self._zero_ns is None:
            self._zero_ns, self._next_tick_ns = zero_ns, 0

    def close(self) -> None:
        self._closing = True
        self._thread.join()

    def _run(self) -> None:
        try:
            self._serve()
        except Exception as error:
            self.crash = error
            log.debug("The coordinator failed", exc_info=True)
        finally:
            with self.lock:
                for take in self.takes:
                    if self.crash:
                        take.failure = (
                            f"Recording failed ({self.crash!r}). {take.folder} is intact up to then."
                        )
                    take.abandon(self.trial_now_ns(), "not_delivered")
                for peer in self._peers if not self.crash else ():
                    peer.send(wire.Bye())
            self.listeners.close()

    def _serve(self) -> None:
        ticks = 0
        while not self._closing:
            ready = self.listeners.wait(_LONGEST_WAIT_MS)
            with self.lock:
                for listener in ready:
                    for peer, header, rest in messages(listener, _BATCH):
                        self._handle(peer, header, rest)
                if (at_ns := now_ns()) >= self._next_tick_ns:
                    ticks, self._next_tick_ns = ticks + 1, at_ns + _TICK_NS
                    self._tick(at_ns, refit=ticks % _TICKS_PER_FIT == 0)

    def _handle(self, peer: Peer, header: bytes, rest: list[memoryview]) -> None:
        at_ns = now_ns()
        if peer in self._dropped:
            return
        channel = self._peers.get(peer)
        try:
            message = wire.decode_from_daemon(header)
            if len(rest) != isinstance(message, wire.Frame) or (rest and not rest[0].nbytes):
                raise ProtocolError("it sent a message with the wrong parts")
            if channel is None:
                # Anything else is what was still under way on a connection that has been replaced.
                if isinstance(message, wire.Hello):
                    self._admit(peer, message, at_ns)
                return
            channel.heard_ns = at_ns
            if isinstance(message, wire.Frame) and channel.welcomed:
                channel.on_frame(message, rest[0], at_ns)
                if channel.received - channel.acknowledged >= _FRAMES_PER_ACK or rest[0].nbytes > 400_000:
                    peer.send(channel.ack())
            elif isinstance(message, wire.Echo):
                channel.on_echo(message, at_ns)
                if channel.wants_probe:
                    peer.send(wire.Probe(now_ns()))
                self._welcome(peer, channel, at_ns)
            else:
                raise ProtocolError("it sent a message out of turn")
        except ProtocolError as error:
            self._drop(peer, str(error))

    def _admit(self, peer: Peer, hello: wire.Hello, at_ns: int) -> None:
        try:
            check_name(hello.name)
        except BadInputError as error:
            raise ProtocolError(str(error).rstrip(".")) from None
        hello = replace(hello, source=without_secrets(hello.source))
        # Names that differ only in case are one file on Windows and macOS.
        key = hello.name.casefold()
        channel = self.channels.get(key)
        restarted = channel is not None and hello.run != channel.hello.run
        kind = peer.listener.kind
        # A phone's name is checked on its way here, so a second hello under it is from the same phone.
        rival = (
            channel.peer if channel and restarted and kind != "phone" and channel.connected(at_ns) else None
        )
        if (
            (key in self._local_names) != (kind == "local")
            or (channel and channel.kind != kind)
            or (rival and self._probe(rival))
        ):
            raise ProtocolError(f"another camera is called {hello.name}; give this one another name")
        if channel is None:
            if kind != "local":
                self._make_room(kind)
            channel = self.channels[key] = Channel(hello, peer, at_ns)
        else:
            if restarted and channel.open_files and not hello.stream.continues(channel.hello.stream):
                raise ProtocolError(CHANGED_IN_MID_TRIAL)
            self._peers = {other: c for other, c in self._peers.items() if c is not channel}
            channel.connect(hello, peer, at_ns)
        self._peers[peer] = channel
        self._probe(peer)

    def _make_room(self, kind: Kind) -> None:
        """A daemon that left before any trial, having been given the wrong name perhaps, keeps no place."""
        joined = {key: channel for key, channel in self.channels.items() if channel.kind == kind}
        if len(joined) < self._places[kind]:
            return
        left = next((key for key, c in joined.items() if c.peer is None and c.shown is None), None)
        if left is None:
            what = "phones" if kind == "phone" else "cameras"
            raise ProtocolError(f"all the {what} that were asked for have joined; raise that number")
        del self.channels[left]

    def _probe(self, peer: Peer) -> bool:
        return peer.send(wire.Probe(now_ns()))

    def _welcome(self, peer: Peer, channel: Channel, at_ns: int) -> None:
        if channel.welcomed or not channel.clock_known:
            return
        from_ns = 0
        if channel.hello.stream.played:
            if self._zero_ns is None:
                return
            channel.zero_ns = self._zero_ns
            if channel.last_ns is not None:
                # Like a camera, a played source whose daemon restarts has moved on meanwhile.
                from_ns = max(self.trial_now_ns(), channel.last_ns + 1) - self._zero_ns
        channel.welcome(at_ns)
        peer.send(wire.Welcome(channel.received, from_ns))

    def _drop(self, peer: Peer, reason: str) -> None:
        peer.send(wire.Refuse(reason))
        channel = self._forget(peer)
        stranger = "a phone" if peer.listener.kind == "phone" else "a daemon"
        log.warning("Dropped %s: %s.", channel.hello.name if channel else stranger, reason)
        self._dropped[peer] = None
        if len(self._dropped) > 1000:
            del self._dropped[next(iter(self._dropped))]

    def _forget(self, peer: Peer) -> Channel | None:
        channel = self._peers.pop(peer, None)
        if channel:
            channel.peer = None
        return channel

    def _tick(self, at_ns: int, refit: bool) -> None:
        for peer, channel in list(self._peers.items()):
            self._welcome(peer, channel, at_ns)
            if not (self._probe(peer) and peer.send(channel.ack())):
                self._forget(peer)
        for channel in self.channels.values():
            channel.tick(at_ns)
            if refit:
                channel.refit()
        for take in self.takes:
            take.tick(at_ns, self.trial_now_ns())
        self.takes = [take for take in self.takes if not take.closed]
