"""Serving the console, to whoever has its address and to nobody else."""

import ipaddress
import logging
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import uvicorn
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rig.errors import InputError
from rig.problems import Problem

log = logging.getLogger(__name__)

# Pages poll several times a second, but a browser slows a hidden tab's timers to one a minute.
_OPEN_FOR_S = 75.0
_HEADERS = {
    "cache-control": "no-store",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
    "cross-origin-resource-policy": "same-origin",
}


@dataclass
class Gate:
    """Lets a request through only with the token, our own Host, and no other site's Origin."""

    app: ASGIApp
    token: str
    hosts: frozenset[str]
    address: str
    last_seen_s: float = -_OPEN_FOR_S

    @property
    def open_in_a_browser(self) -> bool:
        return time.monotonic() - self.last_seen_s < _OPEN_FOR_S

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if self._admits(scope):
            self.last_seen_s = time.monotonic()
            await self.app({**scope, "root_path": f"/{self.token}"}, receive, send_guarded)
        else:
            refusal = PlainTextResponse("Open the whole address that `rig` printed in its terminal.", 403)
            await refusal(scope, receive, send_guarded)

    def _admits(self, scope: Scope) -> bool:
        headers = Headers(scope=scope)
        host, given = headers.get("host", "").lower(), scope["path"].removeprefix("/").partition("/")[0]
        # A page of another site can point its own name at this machine, but can't change its Host or Origin.
        return (
            host in self.hosts
            and headers.get("origin", f"http://{host}") == f"http://{host}"
            and secrets.compare_digest(given.encode(errors="replace"), self.token.encode())
        )


def listener(address: str) -> socket.socket | None:
    """The socket for `--console`: HOST or HOST:PORT, or None for `off`."""
    if address.casefold() == "off":
        return None
    host, _, port = address.partition(":")
    try:
        if not host or ipaddress.ip_address(socket.gethostbyname(host)).is_unspecified:
            raise ValueError("it names no one address")
        return socket.create_server((host, int(port or 0)))
    except (OSError, ValueError, OverflowError) as error:
        raise InputError("console_not_served", address=address, cause=error) from error


@contextmanager
def serving(app: ASGIApp, listening: socket.socket, end: Callable[[], None] | None = None) -> Iterator[Gate]:
    """`end` makes the app tell its pages that it is ending."""
    host, port = listening.getsockname()
    loopback = ipaddress.ip_address(host).is_loopback
    if not loopback:
        log.warning(Problem("console_not_encrypted"))
    token = secrets.token_urlsafe(24)
    names = [host, *["localhost"] * loopback]
    hosts = frozenset(name if port == 80 else f"{name}:{port}" for name in names)
    gate = Gate(app, token, hosts, f"http://{host}:{port}/{token}/")
    config = uvicorn.Config(
        gate,
        ws="none",
        lifespan="off",
        interface="asgi3",
        proxy_headers=False,
        log_config=None,
        log_level="error",
        access_log=False,
        timeout_graceful_shutdown=1,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listening],), name="console", daemon=True)
    thread.start()
    try:
        yield gate
        if end and gate.open_in_a_browser:
            # Time for one more poll, from which the page can tell this ending from a crash.
            end()
            time.sleep(0.5)
    finally:
        # uvicorn reports each reply that it cuts short, to a browser that has stopped reading, as a crash.
        logging.getLogger("uvicorn.error").setLevel(logging.CRITICAL)
        server.should_exit = True
        thread.join(3)
