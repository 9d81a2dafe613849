"""The HTTPS server for phones, in a thread of its own. It serves one page and the relay, and nothing else."""

import asyncio
import mimetypes
import secrets
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from importlib.resources import files

import uvicorn
import zmq
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from capture.errors import CaptureError
from capture.phones import Phones
from capture.phones.addresses import listen_at
from capture.phones.certificate import check_certificate, own_certificate
from capture.phones.connections import Connections
from capture.phones.gate import PhoneGate
from capture.phones.late import LateFrames
from capture.phones.link import ClosedError
from capture.phones.messages import MalformedError
from capture.phones.names import Names
from capture.phones.relay import Relay

# A browser opens up to six connections to one host.
_CONNECTIONS_PER_PHONE = 6
_SPARE_CONNECTIONS = 128
_GOODBYE_S = 1.5


class PhoneServer:
    def __init__(
        self, phones: Phones, connect: Callable[[], zmq.Socket[bytes]], taken_names: Collection[str]
    ) -> None:
        """`connect` gives a new connection to the coordinator."""
        host, listening = listen_at(phones.listen)
        self._socket = Connections(listening, _SPARE_CONNECTIONS + _CONNECTIONS_PER_PHONE * phones.count)
        try:
            names = Names(phones.folder / "names.json", taken_names)
            self.late = LateFrames(phones.folder)
            certificate = phones.certificate or own_certificate(phones.folder, host)
            check_certificate(certificate, phones.key)
        except BaseException as error:
            self._socket.close()
            if isinstance(error, OSError):
                raise CaptureError(
                    f"Can't keep the phones' names and certificate in {phones.folder}: {error.strerror}. "
                    "Work in a folder that you may write to."
                ) from error
            raise
        secret, port = secrets.token_urlsafe(16), self._socket.getsockname()[1]
        self.address = f"https://{f'[{host}]' if ':' in host else host}:{port}/{secret}/"
        self._relay = Relay(connect, names, phones.mode, self.late)
        config = uvicorn.Config(
            PhoneGate(_app(self._relay), secret, names, self._socket),
            ssl_certfile=certificate,
            ssl_keyfile=phones.key,
            ws="none",
            lifespan="off",
            interface="asgi3",
            proxy_headers=False,
            server_header=False,
            log_config=None,
            log_level="error",
            access_log=False,
        )
        self._server = uvicorn.Server(config)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="phones", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Tell the phones that the capture has ended, and stop listening."""
        self._closing.set()
        self._thread.join()

    def _run(self) -> None:
        # Windows' usual event loop would accept connections without asking `Connections`.
        with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        serving = asyncio.create_task(self._server.serve([self._socket]))
        try:
            while not (self._closing.is_set() and self._server.started) and not serving.done():
                await asyncio.sleep(0.05)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._relay.say_goodbye(), _GOODBYE_S)
        finally:
            self._relay.close()
        self._server.should_exit = self._server.force_exit = True
        # An orderly end of TLS waits for an answer, which a phone that is out of reach never gives.
        self._socket.end_all()
        await serving


def _app(relay: Relay) -> Starlette:
    # Windows' registry may call scripts plain text, which a browser refuses to run.
    mimetypes.add_type("text/javascript", ".js")
    page = StaticFiles(directory=str(files("capture.phones") / "page"), html=True)
    return Starlette(
        routes=[*relay.routes, Mount("/", page)],
        exception_handlers=dict.fromkeys((MalformedError, ClosedError, ClientDisconnect), _refusal),
    )


def _refusal(request: Request, error: Exception) -> Response:
    if isinstance(error, MalformedError):
        return PlainTextResponse(f"it sent a malformed message ({error})", 400)
    return PlainTextResponse("it has to say hello again", 409)
