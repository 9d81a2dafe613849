"""What a phone can do: join, answer probes, send frames and leave. See docs/reference/protocol.md."""

import asyncio
import logging
import secrets
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import msgspec
import zmq
from msgspec.structs import replace
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from capture import wire
from capture.camera import Mode
from capture.coordinator import CHANGED_IN_MID_TRIAL
from capture.phones import messages
from capture.phones.gate import Visitor
from capture.phones.late import Delivery, LateFrames, LateLink
from capture.phones.link import PhoneLink
from capture.phones.names import Names

log = logging.getLogger(__name__)

# What a phone may send, in bytes a second: five times the 19 Mbit/s of 1080p at 60 Hz.
_BYTES_PER_S = 12e6
# A request or a frame counts as at least this many bytes, which allows 1,500 of them a second.
_LEAST_BYTES = 8000
# A phone that has been silent for this many seconds may have its name or its place taken by another.
_ABSENT_S = 30.0
# The coordinator notices a closed connection within this many seconds.
_NOTICED_S = 0.3
# A phone that is in touch asks many times within this many seconds.
_IN_TOUCH_S = 1.0
_USUAL_SIZE = 1920, 1080
_USUAL_RATE_HZ = 30


class _Reply(msgspec.Struct, omit_defaults=True):
    """The coordinator's latest message of each kind. Nothing is lost with a reply, as the next repeats it."""

    probe: wire.Probe | None = None
    welcome: wire.Welcome | None = None
    ack: wire.Ack | None = None
    bye: bool = False
    name: str = ""
    link: str = ""


@dataclass
class _Allowance:
    """A leaky bucket that holds one second's worth. Whoever overfills it waits for the answer."""

    empty_at_s: float = 0.0

    async def spend(self, size_bytes: int) -> None:
        now_s = wire.now_ns() / 1e9
        self.empty_at_s = max(self.empty_at_s, now_s) + max(size_bytes, _LEAST_BYTES) / _BYTES_PER_S
        if (wait_s := self.empty_at_s - now_s - 1) > 0:
            await asyncio.sleep(wait_s)


class Relay:
    def __init__(
        self, connect: Callable[[], zmq.Socket[bytes]], names: Names, mode: Mode, late: LateFrames
    ) -> None:
        self._connect, self._names, self._mode, self._late = connect, names, mode, late
        self._capture = secrets.token_hex(8)
        """Tells this capture from an earlier one, whose frames a phone may still hold."""
        self._links: dict[str, PhoneLink | LateLink] = {}
        self._deliveries: dict[str, Delivery] = {}
        """Both are by the phone's name."""
        self._allowances: defaultdict[str, _Allowance] = defaultdict(_Allowance)
        self._joining = asyncio.Lock()
        self._ending = False
        self.routes = [
            Route("/offer", self._offer, methods=["POST"]),
            Route("/hello", self._hello, methods=["POST"]),
            Route("/{link}/echo", self._echo, methods=["POST"]),
            Route("/{link}/frames", self._frames, methods=["POST"]),
            Route("/{link}/leave", self._leave, methods=["POST"]),
        ]

    async def say_goodbye(self) -> None:
        """A phone hears of the end only when it next asks, so those that are in touch are waited for."""
        self._ending = True
        while any(link.silent_s < _IN_TOUCH_S for link in self._links.values()):
            await asyncio.sleep(0.02)

    def close(self) -> None:
        for name in list(self._links):
            self._unlink(name)
        for delivery in self._deliveries.values():
            delivery.close()

    async def _offer(self, request: Request) -> Response:
        visitor = Visitor.of(request)
        name = self._names.of(visitor.device)
        offer = {
            "capture": self._capture,
            "name": name,
            "free": [each for each in self._names.known if each != name and self._is_free(each)],
            "size": self._mode.size or _USUAL_SIZE,
            "rate_hz": self._mode.rate_hz or _USUAL_RATE_HZ,
        }
        return visitor.remember(_json(offer), name or visitor.earlier_name)

    async def _hello(self, request: Request) -> Response:
        visitor = Visitor.of(request)
        hello = messages.read_hello(await _body(request, messages.MAX_MESSAGE_BYTES), visitor.host)
        if not visitor.has_cookie:
            raise HTTPException(400, "it keeps no cookies, so it could not keep its name")
        known = replace(hello, name=self._names.of(visitor.device) or "")
        if self._is_late(known):
            if self._ending:
                raise HTTPException(409, "it has to say hello to the next capture")
            late_link = self._late_link(known, visitor.device)
            return self._reply(late_link, name=known.name, token=late_link.token)
        if self._ending or not hello.run.startswith(self._capture):
            return _json(_Reply(bye=True))
        async with self._joining:
            # Hellos share one allowance, since whoever has the secret can pose as any number of devices.
            await self._allowances[""].spend(100 * _LEAST_BYTES)
            # What the lab's settings ask for outranks a choice that the phone remembers.
            asked = hello.asked | Mode(size=self._mode.size, rate_hz=self._mode.rate_hz).as_text()
            hello = replace(hello, name=self._name_for(visitor, hello.name), asked=asked)
            link = await self._admitted(hello, visitor.device)
        if hello.name == known.name:
            self._late.give_up_other_runs(hello)
        return visitor.remember(self._reply(link, name=hello.name, token=link.token), hello.name)

    def _is_late(self, hello: wire.Hello) -> bool:
        """Whether a closed trial lacks frames of this run."""
        return any(entry.run == hello.run for entry in self._late.of_phone(hello.name))

    def _late_link(self, hello: wire.Hello, device: str) -> LateLink:
        delivery = self._deliveries.get(hello.name)
        if delivery is None or delivery.ended or delivery.run != hello.run:
            if delivery:
                delivery.close()
            entries = [entry for entry in self._late.of_phone(hello.name) if entry.run == hello.run]
            delivery = self._deliveries[hello.name] = Delivery(self._late, entries)
        if hello.name in self._links:
            self._unlink(hello.name)
        link = self._links[hello.name] = LateLink(delivery, hello, device)
        return link

    def _name_for(self, visitor: Visitor, chosen: str) -> str:
        own = self._names.of(visitor.device)
        if not chosen or chosen == own:
            return own or self._names.unused(visitor.earlier_name)
        if chosen not in self._names.known or not self._is_free(chosen):
            raise HTTPException(403, "that name is not free")
        return chosen

    def _is_free(self, name: str) -> bool:
        return name not in self._links or self._links[name].silent_s > _ABSENT_S

    async def _admitted(self, hello: wire.Hello, device: str) -> PhoneLink:
        """The coordinator decides whether there is a place. It gives away those of phones that have gone."""
        if absent := [name for name in self._links if self._is_free(name)]:
            for name in absent:
                self._unlink(name)
            await asyncio.sleep(_NOTICED_S)
        link = PhoneLink(self._connect(), hello, device)
        try:
            await link.send(hello)
            await link.wait_for_answer()
            if link.refusal:
                raise HTTPException(423 if link.refusal == CHANGED_IN_MID_TRIAL else 403, link.refusal)
        except BaseException:
            link.close()
            raise
        for name in [name for name, old in self._links.items() if name == hello.name or old.device == device]:
            self._unlink(name)
        self._links[hello.name] = link
        try:
            self._names.give(hello.name, device)
        except OSError as error:
            log.warning("%s will not keep its name after today: %s.", hello.name, error)
        return link

    async def _echo(self, request: Request) -> Response:
        link = self._link_of(request)
        await link.send(messages.read_echo(await _body(request, messages.MAX_MESSAGE_BYTES)))
        await self._allowances[link.hello.name].spend(0)
        return self._reply(link)

    async def _frames(self, request: Request) -> Response:
        link = self._link_of(request)
        if not link.welcome:
            raise HTTPException(409, "it has not been welcomed")
        allowance = self._allowances[link.hello.name]
        await allowance.spend(_length(request, messages.MAX_UPLOAD_BYTES))
        frames = messages.read_frames(await _body(request, messages.MAX_UPLOAD_BYTES), link.hello.stream)
        await allowance.spend(sum(max(_LEAST_BYTES - len(picture), 0) for _, picture in frames))
        for frame, picture in frames:
            await link.send(frame, picture)
        return Response(status_code=204)

    async def _leave(self, request: Request) -> Response:
        self._unlink(self._link_of(request).hello.name)
        return Response(status_code=204)

    def _link_of(self, request: Request) -> PhoneLink | LateLink:
        claimed = request.path_params["link"], Visitor.of(request).device
        for link in self._links.values():
            if (link.token, link.device) == claimed:
                return link
        raise HTTPException(409, "it has to say hello again")

    def _reply(self, link: PhoneLink | LateLink, name: str = "", token: str = "") -> Response:
        link.collect()
        # A goodbye, a refusal or the coordinator's acknowledgement would make the phone forget late frames.
        if isinstance(link, LateLink):
            must_rejoin = link.delivery.ended or self._ending
        else:
            must_rejoin = self._is_late(link.hello)
        if must_rejoin:
            self._unlink(link.hello.name)
            raise HTTPException(409, "it has to say hello again")
        if link.refusal or self._ending:
            self._unlink(link.hello.name)
            if link.refusal:
                raise HTTPException(403, link.refusal)
            return _json(_Reply(bye=True))
        return _json(_Reply(wire.Probe(wire.now_ns()), link.welcome, link.ack, name=name, link=token))

    def _unlink(self, name: str) -> None:
        self._links.pop(name).close()


def _length(request: Request, most_bytes: int) -> int:
    """The HTTP server reads no more of a body than this header says, unless the body comes in chunks."""
    length = int(request.headers.get("content-length", most_bytes + 1))
    if length > most_bytes or "transfer-encoding" in request.headers:
        raise HTTPException(413, f"a request states its length, of at most {most_bytes} bytes")
    return length


async def _body(request: Request, most_bytes: int) -> bytes:
    _length(request, most_bytes)
    return await request.body()


def _json(content: object) -> Response:
    return Response(msgspec.json.encode(content), media_type="application/json")
