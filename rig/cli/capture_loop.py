"""The terminal's side of `rig capture`: keys in, a table out."""

import logging
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from rich.console import Console
from rich.live import Live

from capture import Capture, CaptureError
from capture.take import Take
from rig.cli.capture_keys import INTERRUPT, ReadKey, has_keyboard
from rig.cli.capture_screen import screen, status_line, summary
from rig.errors import RigError
from rig.pipeline.recording_jobs import ReplayQueue
from rig.pipeline.recording_watch import Watch

log = logging.getLogger(__name__)

_TOGGLE, _QUIT = (" ", "\n", "\r"), ("q", "Q", INTERRUPT)
# A key that is held down repeats, and would cut a trial into crumbs.
_REPEAT_S = 0.6
_LOG_EVERY_S = 5.0


def wait_for_cameras(capture: Capture, read_key: ReadKey) -> None:
    if capture.ticket:
        print(f"rig daemon --join {capture.ticket} --source SOURCE --name NAME", flush=True)
        log.info("Run that line on each machine, once per camera. Whoever holds the ticket can join.")
    joined: set[str] = set()
    while True:
        ready = capture.wait_ready(0.1)
        for camera in capture.status():
            if capture.ticket and camera.name not in joined:
                joined.add(camera.name)
                log.info(
                    "%s joined from %s (%d of %d).", camera.name, camera.host, len(joined), capture.count
                )
        if ready:
            return
        if read_key(0) in _QUIT:
            names = ", ".join(camera.name for camera in capture.status()) or "none"
            raise RigError(
                f"Stopped before all {capture.count} cameras had joined ({names}). Nothing was recorded."
            )


def run_trials(
    capture: Capture, start: Callable[[], Take], read_key: ReadKey, watch: Watch, folder: Path, wait: bool
) -> None:
    """Until the user quits, or a trial ends by itself while nobody is starting them by hand."""
    console = Console(stderr=True)
    by_hand, quitting = wait, False
    reported: set[Take] = set()
    pressed_s, logged_s = 0.0, time.monotonic()
    if not wait:
        log.info("Recording to %s", start().folder)
    with Live(
        console=console, transient=True, auto_refresh=False, redirect_stdout=sys.stdout.isatty()
    ) as live:
        while True:
            key = read_key(0.2 if console.is_terminal else 0.05)
            if key in _QUIT:
                if quitting:
                    capture.give_up_waiting()
                capture.stop_trial()
                quitting = True
            elif key in _TOGGLE and not quitting:
                if time.monotonic() - pressed_s > _REPEAT_S and not capture.stop_trial():
                    _try_to_start(start)
                by_hand, pressed_s = True, time.monotonic()
            for take in capture.takes:
                if take.finished and take not in reported:
                    reported.add(take)
                    _report(take, by_hand and not quitting)
            exhausted = all(camera.state == "ended" for camera in capture.status())
            if len(reported) == len(capture.takes) and (quitting or exhausted or not by_hand):
                return
            # A terminal that has gone away must not take the recording with it.
            with suppress(OSError):
                if console.is_terminal:
                    live.update(
                        screen(capture, folder, watch.angles, watch.notices, _help(quitting)), refresh=True
                    )
                elif time.monotonic() - logged_s > (1 if watch.angles else _LOG_EVERY_S):
                    logged_s = time.monotonic()
                    log.info("%s", status_line(capture, watch.angles))


def _help(quitting: bool) -> str:
    if quitting:
        return "Ctrl-C again gives up on the frames that have not arrived."
    return "Space stops a trial or starts the next. Q or Ctrl-C ends." if has_keyboard() else "Ctrl-C ends."


def _try_to_start(start: Callable[[], Take]) -> None:
    try:
        start()
    except (CaptureError, RigError) as error:
        log.warning("%s", error)


def _report(take: Take, going_on: bool) -> None:
    with suppress(OSError):
        print("\n".join(summary(take)), flush=True)
        if take.failure and going_on:
            log.warning("%s", take.failure)


def wait_for_processing(queue: ReplayQueue, read_key: ReadKey) -> None:
    if queue.pending():
        log.info("The recordings are safe. Processing them; Ctrl-C leaves that for `rig replay`.")
    while pending := queue.pending():
        if read_key(0.2) in _QUIT:
            log.info("Not processed: %s", ", ".join(map(str, pending)))
            return
