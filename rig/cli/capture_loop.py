"""The terminal's side of `rig capture` and of a live `rig calibrate`: keys in, a table out."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from rich.console import Console
from rich.live import Live

from capture import Capture, CaptureError
from capture.take import Take
from rig.cli.calibrate_screen import advice, board_screen, verdict
from rig.cli.capture_keys import QUIT, ReadKey, has_keyboard, keys
from rig.cli.capture_phones import show_code, with_address
from rig.cli.capture_screen import screen, status_line, summary
from rig.cli.terminal import progress_bars
from rig.errors import RigError
from rig.problems import Problem
from rig.recording.phones import awaited_phones
from rig.recording.record import raise_failures
from rig.recording.replay_queue import ReplayQueue
from rig.recording.session import Choices, Session
from rig.store.settings import Settings

if TYPE_CHECKING:
    from rig.recording.calibration_run import BoardJob

log = logging.getLogger(__name__)

_TOGGLE = " ", "\n", "\r"
# A key that is held down repeats, and would cut a trial into crumbs.
_REPEAT_S = 0.6
_LOG_EVERY_S = 5.0


def _show_ticket(capture: Capture) -> None:
    if capture.ticket:
        print(f"rig daemon --join {capture.ticket} --source SOURCE --name NAME", flush=True)
        log.info("Run that line on each machine, once per camera. Whoever holds the ticket can join.")


def _waiter(read_key: ReadKey, ending: Callable[[], bool]) -> Callable[[Capture], None]:
    """Gives a function that waits for the cameras. It says who joins, and which phone holds the rest up."""
    joined: set[str] = set()
    told: list[Problem] = []

    def wait(capture: Capture) -> None:
        while True:
            ready, cameras = capture.wait_ready(0.1), capture.status()
            for camera in cameras:
                if (capture.ticket or capture.phones) and camera.name not in joined:
                    joined.add(camera.name)
                    log.info(
                        "%s joined from %s (%d of %d).", camera.name, camera.host, len(joined), capture.count
                    )
            if ready:
                return
            awaited = awaited_phones(cameras)
            for problem in awaited:
                if problem not in told:
                    log.warning(problem)
            told[:] = awaited
            if read_key(0) in QUIT or ending():
                names = ", ".join(camera.name for camera in cameras) or "none"
                raise RigError("stopped_before_all_joined", count=capture.count, names=names)

    return wait


def run_session(
    choices: Choices,
    settings: Settings,
    address: str,
    wait: bool = False,
    calibrate: "BoardJob | None" = None,
) -> None:
    """Open the cameras and the console. Begin with a calibration, or else, unless told to wait, a trial."""
    from rig.console.routes import console_app
    from rig.console.server import Gate, listener, serving

    def open_console() -> Gate | None:
        if listening is None:
            return None
        gate = served.enter_context(serving(console_app(session), listening, session.end))
        print(f"Console: {gate.address}", flush=True)
        return gate

    choices = with_address(choices, settings)
    listening = listener(address)
    with keys() as read_key, ExitStack() as last:
        with Session(choices, settings) as session, ExitStack() as served:
            last.callback(session.queue.cancel)
            session.by_hand = wait
            gate = None
            if session.capture.phone_address:
                show_code(session.capture.phone_address)
                # The console shows the code too, and each phone's picture while it is being aimed.
                gate = open_console()
            _show_ticket(session.capture)
            wait_for_cameras = _waiter(read_key, session.ending.is_set)
            wait_for_cameras(session.capture)
            session.get_ready(watch=calibrate is None, wait=wait_for_cameras)
            if wait or calibrate:
                session.take_up_list()
            if calibrate:
                log.info("Recording to %s", session.start_calibration(calibrate).folder)
            elif not wait:
                log.info("Recording to %s", session.start_trial().folder)
            elif session.simulated:
                session.capture.play()
            gate = gate or open_console()
            not_calibrated = _steer(session, read_key, lambda: gate is not None and gate.open_in_a_browser)
        wait_for_processing(session.queue, read_key)
    raise_failures(session.capture, session.trials)
    if not_calibrated and calibrate:
        raise not_calibrated


def _steer(session: Session, read_key: ReadKey, watched: Callable[[], bool]) -> Exception | None:
    """Until the user quits, or the work ends by itself while nobody is steering it by hand.

    Returns why the last calibration gave no result, if it gave none.
    """
    reported: set[object] = set()
    not_calibrated = None
    with _display(session) as show:
        # A key that was pressed while the cameras opened must not stop the trial that has just begun.
        pressed_s = time.monotonic()
        while True:
            key = read_key(0.1)
            if key in QUIT:
                if session.ending.is_set():
                    session.capture.give_up_waiting()
                session.end()
            elif key in _TOGGLE and not session.ending.is_set():
                if time.monotonic() - pressed_s > _REPEAT_S:
                    _toggle(session)
                pressed_s = time.monotonic()
            elif key.casefold() == "m":
                session.capture.mark()
            run, quitting = session.calibration_run, session.ending.is_set()
            if run and run.question:
                if key.casefold() == "y":
                    run.agree()
                elif key.casefold() == "n" or not (has_keyboard() or watched()):
                    run.cancel()
            for take in session.trials:
                if take.finished and take not in reported:
                    reported.add(take)
                    _report(take, session.by_hand and not quitting)
            if run and not run.running and run not in reported:
                reported.add(run)
                not_calibrated = verdict(run)
                # Whoever follows in the console would otherwise lose the page just as the verdict came.
                session.by_hand |= watched()
                if not_calibrated and session.by_hand and not quitting:
                    log.warning("%s", not_calibrated)
            exhausted = all(camera.state == "ended" for camera in session.capture.status())
            all_reported = reported >= {*session.trials, *filter(None, [session.calibration_run])}
            if all_reported and (quitting or exhausted or not session.by_hand):
                return not_calibrated
            # A terminal that has gone away must not take the recording with it.
            with suppress(OSError):
                show()


@contextmanager
def _display(session: Session) -> Iterator[Callable[[], None]]:
    """A table that is redrawn, on a terminal; a line now and then, in a log."""
    terminal, capture = Console(stderr=True), session.capture
    advised, logged_s = "", time.monotonic()

    def redraw() -> None:
        if session.calibration_run and session.calibrating:
            live.update(board_screen(session.calibration_run), refresh=True)
        else:
            watch, keys_help = session.watch, _help(session.ending.is_set())
            table = screen(
                capture, session.disk_left_s, watch.angles, session.notices, keys_help, session.labels
            )
            live.update(table, refresh=True)

    def write() -> None:
        nonlocal advised, logged_s
        if session.calibration_run and session.calibrating:
            if advice(session.calibration_run) != advised:
                log.info("%s", advised := advice(session.calibration_run))
        elif time.monotonic() - logged_s > (1 if session.watch.angles else _LOG_EVERY_S):
            logged_s = time.monotonic()
            log.info("%s", status_line(capture, session.watch.angles))

    with Live(
        console=terminal, transient=True, auto_refresh=False, redirect_stdout=sys.stdout.isatty()
    ) as live:
        yield redraw if terminal.is_terminal else write


def _toggle(session: Session) -> None:
    if session.calibration_run and session.calibrating:
        session.calibration_run.move_on()
        return
    session.by_hand = True
    try:
        if session.stop_trial() is None:
            session.start_trial()
    except (CaptureError, RigError) as error:
        log.warning(Problem.of(error))


def _help(quitting: bool) -> str:
    if quitting:
        return "Ctrl-C again stops waiting for the frames that have not arrived."
    return (
        "Space stops a trial or starts the next. M marks a moment. Q or Ctrl-C ends."
        if has_keyboard()
        else "Ctrl-C ends."
    )


def _report(take: Take, going_on: bool) -> None:
    with suppress(OSError):
        print("\n".join(summary(take)), flush=True)
        if take.failure and going_on:
            log.warning("%s", take.failure)


def wait_for_processing(queue: ReplayQueue, read_key: ReadKey) -> None:
    if not (total := len(queue.pending())):
        return
    log.info("The recordings are safe. Ctrl-C leaves their processing for `rig replay`.")
    with progress_bars() as progress:
        while pending := queue.pending():
            progress("Processing trials", total - len(pending), total)
            if read_key(0.2) in QUIT:
                log.info("Not processed: %s", ", ".join(map(str, pending)))
                return
