"""What looks at the pictures while a capture runs. It takes the latest when it is free, and never queues.

It has a process of its own, at low priority: in the coordinator's, a pose network would compete for the
interpreter, and its crash would end the recording.
"""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from capture import Capture, CaptureError
from capture.pictures import Colour, Picture
from capture.preview import Recent, View, Viewer
from rig.errors import RigError
from rig.model.motion import Moment
from rig.problems import Problem
from rig.recording.calibration_in_force import fault_of
from rig.recording.daemon import SIMULATED
from rig.recording.replay_queue import yield_to_recording

log = logging.getLogger(__name__)

_RETRY_S = 0.5
_LAST_CHECK_S = 20.0
_LIVE_PERIOD_S = 0.1


_Views = Callable[[Colour, Mapping[str, int]], dict[str, View | None]]


class _Ask(Enum):
    FRAMES = auto()
    TRIALS = auto()
    """How many have been started; None once the capture is ending."""


class _Checked(NamedTuple):
    trials: int
    """How many had been started when the check began."""
    changes: list[Problem]


class _Pipe(Protocol):
    """The looker sends an `_Ask`, a `Moment`, a `_Checked`, or a `Problem` that ends the live angles."""

    def send(self, message: Any, /) -> None: ...
    def recv(self) -> Any: ...


class Watch:
    def __init__(self, live: bool) -> None:
        self.live = live
        """Angles are being measured, or will be once the model has loaded."""
        self.moment: Moment | None = None
        self.changed_views: list[Problem] = []
        """As of the latest trial's start."""
        self.failures: list[Problem] = []

    @property
    def notices(self) -> list[Problem]:
        return self.changed_views + self.failures

    @property
    def angles(self) -> Mapping[str, float | str] | None:
        """The latest; empty until there are any, and None if there will be none."""
        return (moment.angles if (moment := self.moment) else {}) if self.live else None


@contextmanager
def watching(
    capture: Capture,
    calibration: Path | None,
    live: bool,
    model: str | None = None,
    device: str | None = None,
    bias: Path | None = None,
) -> Iterator[Watch]:
    """Warn of cameras moved since `calibration`, now and at each trial. If `live`, measure angles too."""
    watch = Watch(live)
    if calibration is None:
        yield watch
        return
    cameras = capture.status()
    if model is None and all(SIMULATED.fullmatch(camera.source) for camera in cameras):
        from rig.store.weights import COLOURED_JOINTS

        model = COLOURED_JOINTS
    sizes = {camera.name: camera.stream.shown_size for camera in cameras}
    spawning = multiprocessing.get_context("spawn")
    ours, theirs = spawning.Pipe()
    looker = spawning.Process(
        target=_look, args=(theirs, calibration, sizes, live, model, device, bias), daemon=True
    )
    looker.start()
    theirs.close()
    ending = threading.Event()
    arguments = ours, capture, watch, ending, len(capture.takes)
    server = threading.Thread(target=_serve, args=arguments, name="watch", daemon=True)
    server.start()
    try:
        yield watch
    finally:
        ending.set()
        # Even after a very short trial, a camera that has moved is worth a moment's wait to hear of.
        looker.join(0 if live else _LAST_CHECK_S)
        looker.terminate()
        server.join(5)
        ours.close()


def _serve(pipe: _Pipe, capture: Capture, watch: Watch, ending: threading.Event, unchecked: int) -> None:
    """Answer the looker. What it finds goes on record in the trials from number `unchecked` on."""
    sent: dict[str, int] = {}
    with suppress(EOFError, OSError):
        while True:
            message = pipe.recv()
            if message is _Ask.FRAMES:
                pipe.send({name: _unsent(name, recent, sent) for name, recent in capture.recent().items()})
            elif message is _Ask.TRIALS:
                pipe.send(None if ending.is_set() else len(capture.takes))
            elif isinstance(message, _Checked):
                for change in message.changes:
                    log.warning(change)
                watch.changed_views = message.changes
                for take in capture.takes[unchecked:]:
                    take.warn([change.text for change in message.changes])
                unchecked = max(unchecked, message.trials)
            elif isinstance(message, Problem):
                log.warning(message)
                watch.live, watch.moment, watch.failures = False, None, [message]
            else:
                watch.moment = message
    if watch.live and not ending.is_set():
        log.warning(Problem("live_angles_ended"))
    # The last reading must not stay on the screen as if it were still true.
    watch.live, watch.moment = False, None


def _unsent(name: str, recent: Recent, sent: dict[str, int]) -> Recent:
    frames = [f._replace(payload=bytes(f.payload)) for f in recent.frames if f.sequence > sent.get(name, -1)]
    if frames:
        sent[name] = frames[-1].sequence
    return recent._replace(frames=frames)


def _look(
    pipe: _Pipe,
    calibration: Path,
    sizes: dict[str, tuple[int, int]],
    live: bool,
    model: str | None,
    device: str | None,
    bias: Path | None,
) -> None:
    # Ctrl-C reaches the terminal's whole group, and is for the parent to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    yield_to_recording(os.getpid())
    viewer = Viewer()

    def ask(question: _Ask) -> Any:
        try:
            pipe.send(question)
            return pipe.recv()
        except OSError as error:
            # The capture was killed in mid-answer.
            raise EOFError from error

    def views(colour: Colour, latencies_ns: Mapping[str, int]) -> dict[str, View | None]:
        return viewer.views(ask(_Ask.FRAMES), colour, latencies_ns)

    def check(trials: int) -> None:
        pictures = _one_of_each(views, len(sizes), lambda: ask(_Ask.TRIALS) is None)
        # A phone that was turned when the watch began may have been turned back.
        sizes.update({name: (picture.shape[1], picture.shape[0]) for name, picture in pictures.items()})
        pipe.send(_Checked(trials, _changes(calibration, sizes, pictures)))

    with suppress(EOFError, BrokenPipeError, ConnectionResetError):
        check(checked := ask(_Ask.TRIALS) or 0)
        moments = _moments(views, calibration, sizes, model, device, bias)
        while (trials := ask(_Ask.TRIALS)) is not None:
            due_s = time.monotonic() + (_LIVE_PERIOD_S if live else _RETRY_S)
            if trials != checked:
                check(checked := trials)
            try:
                if live:
                    pipe.send(next(moments))
            except (RigError, CaptureError) as error:
                live = False
                pipe.send(Problem("live_angles_failed", cause=error))
            time.sleep(max(due_s - time.monotonic(), 0))


def _one_of_each(views: _Views, count: int, ending: Callable[[], bool]) -> dict[str, Picture]:
    """A camera that sends nothing for a few seconds after the others is left out."""
    pictures: dict[str, Picture] = {}
    rounds = 0
    while True:
        pictures |= {name: view.picture for name, view in views("grey", {}).items() if view}
        rounds += bool(pictures)
        if len(pictures) == count or rounds == 6 or ending():
            return pictures
        time.sleep(_RETRY_S)


def _changes(
    calibration: Path, sizes: dict[str, tuple[int, int]], pictures: Mapping[str, Picture]
) -> list[Problem]:
    from rig.calibration.picture_sizes import paired_rig
    from rig.formats.calibration import read_calibration
    from rig.store.calibrations import changed_views
    from rig.store.pairing import pair_cameras

    if fault_of(calibration):
        # The session tells of that for as long as it lasts. Said here, it would stay on the trials for good.
        return []
    try:
        rig = read_calibration(calibration)
        pairs = pair_cameras(list(sizes), rig.names)
        paired_rig(rig, pairs, sizes)
        changes = changed_views(calibration, pictures)
    except RigError as error:
        return [Problem("calibration_unfit_for_cameras", path=calibration, cause=error)]
    return [
        Problem(
            "view_moved"
            if change.kind == "moved"
            else "views_swapped"
            if change.kind == "swapped"
            else "view_unrecognised",
            change=change.message,
        )
        for change in changes
    ]


def _moments(
    views: _Views,
    calibration: Path,
    sizes: dict[str, tuple[int, int]],
    model: str | None,
    device: str | None,
    bias: Path | None,
) -> Iterator[Moment]:
    from rig.recording.live_angles import LiveAngles

    angles = LiveAngles(calibration, list(sizes), list(sizes.values()), model, device or "auto", bias)
    while True:
        seen = views(
            "bgr", {name: round(1e9 * seconds) for name, seconds in angles.latencies_s.items()}
        ).values()
        yield angles.measure(
            [view.picture if view else None for view in seen],
            [view.time_ns / 1e9 if view else 0 for view in seen],
        )
