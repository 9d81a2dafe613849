"""What the page can ask for. It pulls everything, so a slow browser only sees less."""

import mimetypes
import re
from collections.abc import Callable, Mapping
from datetime import date
from importlib.resources import files
from pathlib import Path

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from capture import CaptureError
from rig.console.archive import Archive, State
from rig.console.commands import Command, obey
from rig.console.mending.service import Mending
from rig.console.state import describe
from rig.console.stills import describe_videos, still_jpeg
from rig.console.tiles import Tiles
from rig.console.visits import checklist, describe_visit, judged_row, other_side, trials_of
from rig.console.words import for_page
from rig.errors import RigError
from rig.problems import Problem
from rig.recording.session import NotReadyError, Session

_MOST_BYTES = 65_536
_POLICY = "default-src 'self'; img-src 'self' blob: data:; base-uri 'none'; form-action 'none'"
# A report has its scripts inside it. One that came with someone else's trial must not steer the console.
_REPORT_POLICY = (
    "default-src 'unsafe-inline' data: blob:; img-src 'self' data: blob:; media-src 'self' data: blob:; "
    "form-action 'none'"
)
_SERVED = re.compile(r".*\.html|(events|strides|cycles)\.csv|overlay\.mp4|who-is-who\.jpg")
_LATEST = 8

_Query = Mapping[str, str]


def console_app(session: Session) -> Starlette:
    """For recording."""
    archive, tiles = (
        Archive(session.settings.trials_path, session.queue, session.settings, session),
        Tiles(session),
    )

    def today(query: _Query) -> State:
        day = date.today().isoformat()
        latest = archive.fresh([trial for trial in archive.trials() if trial.date == day][:_LATEST])
        steps = checklist(archive, trials_of(archive, query.get("subject", ""), day))
        return {
            "date": day,
            "steps": steps,
            "trials": [judged_row(archive, trial) for trial in latest],
        }

    def earlier(query: _Query) -> list[State]:
        from rig.console.calibrations import offers

        return offers(session)

    def calibration_page(request: Request) -> Response:
        just_made = session.calibration_run and session.calibration_run.page
        return _file(just_made or (session.calibration and session.calibration.with_suffix(".html")))

    return _app(
        archive,
        session,
        _json("/state", lambda _: describe(session)),
        _json("/today", today),
        _json("/earlier", earlier),
        _jpeg("/tile", lambda query: tiles.jpeg(query.get("camera", ""))),
        Route("/calibration.html", calibration_page),
    )


def browsing_app(archive: Archive) -> Starlette:
    """For the trials on disk, with no cameras."""
    return _app(archive, None, _json("/state", lambda _: {"browsing": archive.index.root.name}))


def _app(archive: Archive, session: Session | None, *routes: Route) -> Starlette:
    # Windows' registry may call scripts plain text, which a browser refuses to run.
    mimetypes.add_type("text/javascript", ".js")
    page, shared = Path(str(files("rig.console") / "page")), Path(str(files("rig.report") / "templates"))

    def movements(query: _Query) -> list[str]:
        from rig.analyses.movements import MOVEMENT_NAMES

        return list(MOVEMENT_NAMES)

    def search(query: _Query) -> State:
        return archive.search(
            query.get("words", ""), query.get("by") == "subject", int(query.get("most", 50))
        )

    def details(query: _Query) -> State:
        trial = archive.find(query["key"])
        return archive.details(trial) | {"other_side": other_side(archive, trial)}

    def events(query: _Query) -> State | None:
        from rig.console.events import describe_events

        return describe_events(archive.results(archive.find(query["key"])))

    def folder(query: _Query) -> Path:
        return archive.folder(archive.find(query["key"]))

    def result_file(request: Request) -> Response:
        path = archive.file(request.path_params["path"])
        ours = (
            path
            and _SERVED.fullmatch(path.name)
            and any((f / "manifest.json").is_file() for f in path.parents[:2])
        )
        return _file(path if ours else None)

    def command(query: _Query, body: bytes) -> State | None:
        return obey(msgspec.json.decode(body, type=Command), archive, session)

    # A recording has first call on the processor.
    mending = Mending(archive, may_prefetch=lambda: not (session and session.capture.recording))
    return Starlette(
        routes=[
            *routes,
            _page("/", page / "index.html"),
            _page("/mend", page / "mend/index.html"),
            _json("/movements", movements),
            _json("/trials", search),
            _json("/trial", details),
            _json("/events", events),
            _json("/visit", lambda query: describe_visit(archive, query["subject"], query["date"])),
            _json("/videos", lambda query: describe_videos(folder(query), query.get("camera", ""))),
            _jpeg("/still", lambda query: still_jpeg(folder(query), query["camera"], float(query["time_s"]))),
            _posted("/command", command),
            _json("/mend/trial", mending.trial),
            _json("/mend/instant", mending.instant),
            _json("/mend/curves", mending.curves),
            _jpeg("/mend/picture", mending.picture),
            _json("/mend/expect", mending.expect),
            _posted("/mend/change", mending.change),
            Route("/files/{path:path}", result_file),
            Route("/skeleton.js", lambda _: FileResponse(shared / "skeleton.js")),
            Mount("/page", StaticFiles(directory=page)),
        ],
        exception_handlers=dict.fromkeys(
            (RigError, CaptureError, OSError, KeyError, ValueError, msgspec.DecodeError), _refusal
        ),
    )


def _refusal(request: Request, error: Exception) -> Response:
    if isinstance(error, NotReadyError):
        return PlainTextResponse(for_page(error), 409, {"obstacle": error.code})
    if isinstance(error, RigError | CaptureError):
        return PlainTextResponse(for_page(error), 409)
    if isinstance(error, OSError):
        return PlainTextResponse(Problem("system_error", path=None, cause=error.strerror).text, 409)
    return PlainTextResponse(f"That could not be understood: {for_page(error)}.", 400)


def _page(path: str, file: Path) -> Route:
    return Route(path, lambda _: FileResponse(file, headers={"content-security-policy": _POLICY}))


def _posted(path: str, answer: Callable[[_Query, bytes], State | None]) -> Route:
    async def reply(request: Request) -> Response:
        if int(request.headers.get("content-length", _MOST_BYTES + 1)) > _MOST_BYTES:
            return PlainTextResponse(f"A command states its length, of at most {_MOST_BYTES} bytes.", 413)
        state = await run_in_threadpool(answer, request.query_params, await request.body())
        return _encoded(state) if state else Response(status_code=204)

    return Route(path, reply, methods=["POST"])


def _json(path: str, answer: Callable[[_Query], object]) -> Route:
    return Route(path, lambda request: _encoded(answer(request.query_params)))


def _encoded(content: object) -> Response:
    return Response(msgspec.json.encode(content), media_type="application/json")


def _jpeg(path: str, picture: Callable[[_Query], bytes | None]) -> Route:
    def reply(request: Request) -> Response:
        jpeg = picture(request.query_params)
        return Response(jpeg, 200 if jpeg else 204, media_type="image/jpeg")

    return Route(path, reply)


def _file(path: Path | None) -> Response:
    if path and path.is_file():
        return FileResponse(path, headers={"content-security-policy": _REPORT_POLICY})
    return PlainTextResponse("It is not there yet.", 404)
