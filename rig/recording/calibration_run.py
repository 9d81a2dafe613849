"""One live calibration from start to verdict, in a thread, for the terminal and the console to watch."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from capture import Capture, CaptureError
from rig.calibration.board_facts import BoardFacts
from rig.calibration.verdict import Tape
from rig.errors import RigError
from rig.pipeline.calibrate import Method, calibrate
from rig.pipeline.floor import with_floor
from rig.pipeline.options import ReplayOptions
from rig.pipeline.recalibrate import calibrate_from_people
from rig.problems import Problem
from rig.recording.live_calibration import LiveCalibration, LiveState, LiveWalk
from rig.recording.record import cameras_down
from rig.recording.search_ahead import SearchAhead
from rig.report.calibration_figures import AnyCalibration
from rig.store.calibrations import merits_of, save
from rig.store.lenses import LensFiles
from rig.store.outages import outages
from rig.store.replacing import NO_CONSENT, Consent, Question, UnconfirmedError, confirm

log = logging.getLogger(__name__)

_LABELS = {"movement": "calibration"}
_LOOK_EVERY_S = 0.05


@dataclass(frozen=True)
class BoardJob:
    facts: BoardFacts
    out: Path
    method: Method = field(default_factory=Method)
    floor: bool = True
    """Whether to ask for the board on the floor."""
    seconds: float | None = None
    consent: Consent = NO_CONSENT
    """What may be lost without asking."""


@dataclass(frozen=True)
class WalkJob:
    """With no board, from someone who walks round the room. One of `height_m` and `tape` gives the scale."""

    out: Path
    options: ReplayOptions
    height_m: float | None
    tape: Tape | None
    intrinsics: LensFiles | None


class CalibrationRun:
    """Records to `folder` while it guides, then solves. `on_saved` is given a file that passed.

    `in_force` is a calibration that the new one would displace, though it is written to another file.
    """

    def __init__(
        self,
        capture: Capture,
        folder: Path,
        job: BoardJob | WalkJob,
        on_saved: Callable[[Path], None],
        in_force: Path | None = None,
    ) -> None:
        self.job, self.folder = job, folder
        self._capture, self._on_saved, self._in_force = capture, on_saved, in_force
        self._live = (
            LiveCalibration(capture, job.facts, job.floor, job.method.intrinsics is not None)
            if isinstance(job, BoardJob)
            else LiveWalk(capture)
        )
        self._moving_on, self._cancelled, self._agreed = (threading.Event() for _ in range(3))
        self.guiding = self._live.state()
        self.solving: tuple[str, int, int] | None = None
        """The step, and how far it is, once the recording has ended."""
        self.question: Question | None = None
        """While it waits for `agree` or `cancel`."""
        self.result: AnyCalibration | None = None
        self.page: Path | None = None
        self.error: RigError | CaptureError | None = None
        self.no_floor: Problem | None = None
        """Why there is no floor, though the board was laid down."""
        self._take = capture.start_trial(folder, _LABELS, job.seconds if isinstance(job, BoardJob) else None)
        self._ahead = SearchAhead(capture, self._take)
        self._thread = threading.Thread(target=self._run, name="calibration", daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def move_on(self) -> None:
        """End the waving, or the wait for the floor, with what there is."""
        self._moving_on.set()

    def agree(self) -> None:
        """Answer the question with yes."""
        if self.question:
            self._agreed.set()

    def cancel(self) -> None:
        """Stop without writing a calibration. The recording is kept."""
        self._cancelled.set()

    def _run(self) -> None:
        try:
            self._guide()
            self._solve()
        except (RigError, CaptureError) as error:
            self.error = error
        except OSError as error:
            self.error = RigError("system_error", path=error.filename, cause=error.strerror or str(error))
        except Exception as error:
            log.debug("The calibration failed", exc_info=True)
            self.error = RigError("calibration_fault", fault=repr(error), kept=self._kept())

    def _guide(self) -> None:
        try:
            while self._capture.recording is self._take and self.guiding.phase != "done":
                self._stop_if_cancelled()
                if self._moving_on.is_set():
                    self._moving_on.clear()
                    self._live.move_on()
                self.guiding = self._look()
                if self.guiding.board:
                    self._ahead.keep_up(self.guiding.board)
                time.sleep(_LOOK_EVERY_S)
        finally:
            if self._capture.recording is self._take:
                self._capture.stop_trial()
            self._ahead.stop()

    def _look(self) -> LiveState:
        state = self._live.look()
        if down := ", ".join(f"{name} ({fault})" for name, fault in cameras_down(self._capture).items()):
            return replace(state, advice=Problem("waiting_for_cameras", cameras=down))
        return state

    def _solve(self) -> None:
        self._progress("Closing the recording", 0, 1)
        self._take.wait()
        if self._take.failure:
            log.warning("%s", self._take.failure)
        job = self.job
        try:
            result = self._from_board(job) if isinstance(job, BoardJob) else self._from_walk(job)
        except RigError as error:
            if down := outages(self.folder):
                raise RigError("calibration_with_outages", outages=down, cause=error) from error
            raise
        self._stop_if_cancelled()
        self.result = result
        self.page = self._save(result)
        if result.verdict.outcome != "failed":
            self._on_saved(job.out)

    def _from_walk(self, job: WalkJob) -> AnyCalibration:
        return calibrate_from_people(
            self.folder, job.options, job.tape, job.height_m, job.intrinsics, self._progress
        )

    def _from_board(self, job: BoardJob) -> AnyCalibration:
        result = calibrate(self.folder, job.facts, job.method, self._progress, self._ahead.searched)
        if (after_s := self._live.floor_after_s) is not None and result.verdict.outcome != "failed":
            try:
                return with_floor(result, job.facts, after_s=after_s)
            except RigError as error:
                self.no_floor = error.problem
        return result

    def _save(self, result: AnyCalibration) -> Path:
        consent = replace(self.job.consent if isinstance(self.job, BoardJob) else NO_CONSENT, ask=self._ask)
        try:
            if self._in_force and self._in_force != self.job.out and result.verdict.outcome != "failed":
                confirm(self._in_force, merits_of(result), consent)
            return save(result, self.job.out, consent, self.folder)
        except UnconfirmedError as error:
            raise RigError("calibration_unconfirmed", cause=error, kept=self._kept()) from None

    def _ask(self, question: Question) -> bool:
        """Whichever screen answers first decides."""
        self._agreed.clear()
        self.question = question
        while not (self._agreed.wait(_LOOK_EVERY_S) or self._cancelled.is_set()):
            pass
        self.question = None
        return self._agreed.is_set()

    def _progress(self, step: str, done: int, total: int) -> None:
        self._stop_if_cancelled()
        self.solving = step, done, total

    def _stop_if_cancelled(self) -> None:
        if self._cancelled.is_set():
            raise RigError("calibration_stopped", kept=self._kept())

    def _kept(self) -> Problem:
        job = self.job
        if isinstance(job, BoardJob):
            flags = f"--square-mm {job.facts.square_mm:g}"
        elif tape := job.tape:
            flags = f"--no-board --tape {tape.first} {tape.second} {tape.metres:g}"
        else:
            flags = f"--no-board --height-m {job.height_m:g}"
        return Problem("board_recording_kept", folder=self.folder, flags=flags)
