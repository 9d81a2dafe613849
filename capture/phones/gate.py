"""Who is let through to the phones' page: whoever has the code's secret, and phones that have joined before.

A phone that has been calibrated must not be taken off its tripod to scan each day's code.
"""

import asyncio
import secrets
from collections import Counter
from dataclasses import dataclass
from typing import cast

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from capture.phones.connections import Connections
from capture.phones.names import Names

# A cookie outlasts a change of port, and Safari's clearing of what scripts have stored.
_COOKIE = "__Host-rig-phone"
# Browsers keep a cookie for 400 days at most. Each visit renews it.
_COOKIE_S = 400 * 86_400
# A phone has one echo and one upload under way. The rest is for those that an outage has left hanging.
_MOST_REQUESTS = 8
# An upload of 4 MiB takes this many seconds at 1 Mbit/s.
_LONGEST_REQUEST_S = 35
_HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "referrer-policy": "strict-origin",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
    # These two isolate the page, which is then given a finer performance.now().
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-embedder-policy": "require-corp",
}
_REFUSAL = "This address is not the rig's present one. Scan the code that the computer shows."


@dataclass(frozen=True)
class Visitor:
    host: str
    device: str
    """The random word in its cookie, or a new one."""
    has_cookie: bool
    earlier_name: str
    """What it was last called, perhaps in another working folder."""

    @staticmethod
    def of(request: HTTPConnection) -> "Visitor":
        device, _, name = request.cookies.get(_COOKIE, "").partition(".")
        host = request.client.host if request.client else ""
        return Visitor(host, device or secrets.token_urlsafe(24), bool(device), name)

    def remember(self, response: Response, name: str) -> Response:
        response.set_cookie(_COOKIE, f"{self.device}.{name}", _COOKIE_S, secure=True, httponly=True)
        return response


class PhoneGate:
    def __init__(self, app: ASGIApp, secret: str, names: Names, connections: Connections) -> None:
        self._app, self._secret, self._names, self._connections = app, secret, names, connections
        self._under_way: Counter[str] = Counter()
        """The uploads and other posts that are being read or answered, by the phone's name."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
                if message["status"] >= 400:
                    # Otherwise the server would go on to read whatever body was announced.
                    MutableHeaders(scope=message)["connection"] = "close"
            await send(message)

        request = HTTPConnection(scope)
        given = scope["path"].removeprefix("/").partition("/")[0]
        name = self._names.of(Visitor.of(request).device) or ""
        own_origin = f"https://{request.headers.get('host')}"
        admitted = name or secrets.compare_digest(given.encode(errors="replace"), self._secret.encode())
        posting = scope["method"] == "POST"
        if not admitted or request.headers.get("origin", own_origin) != own_origin:
            return await PlainTextResponse(_REFUSAL, 401)(scope, receive, send_guarded)
        if posting and self._under_way[name] >= _MOST_REQUESTS:
            return await PlainTextResponse("it asks too much at once", 429)(scope, receive, send_guarded)
        if name:
            self._connections.trust(cast(tuple[str, int], scope["client"]))
        self._under_way[name] += posting
        try:
            async with asyncio.timeout(_LONGEST_REQUEST_S):
                await self._app({**scope, "root_path": f"/{given}"}, receive, send_guarded)
        except TimeoutError:
            await PlainTextResponse("it took too long", 408)(scope, receive, send_guarded)
        finally:
            self._under_way[name] -= posting
        return None
