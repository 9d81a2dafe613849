"""Finished trials, replayed one at a time in a process that stands still while another is recorded."""

import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import msgspec

from rig.problems import Problem

log = logging.getLogger(__name__)

_LOOK_EVERY_S = 0.05
# Windows has no signal that stops a process, but runs one of this class only when nothing else wants to.
_WINDOWS_FLAGS = getattr(subprocess, "IDLE_PRIORITY_CLASS", 0) | getattr(
    subprocess, "CREATE_NEW_PROCESS_GROUP", 0
)


def yield_to_recording(pid: int) -> None:
    """Lower a process's priority. The threads and processes that it starts later inherit that."""
    if sys.platform != "win32":
        with suppress(OSError):
            # A tenth of a normal share. At the very lowest, a busy machine would never finish a trial.
            os.setpriority(os.PRIO_PROCESS, pid, 10)


class Request(msgspec.Struct):
    model: str | None
    """For a trial that has no results yet."""
    asked: bool
    """The user asked for it to be processed, rather than only amending it."""
    ask_who: bool
    """Only find the people to choose from."""


class Reply(msgspec.Struct):
    failure: Problem | None = None
    """Why there are no new results."""
    people: list[str] = []
    """A description of each, if one must be chosen."""
    warnings: list[Problem] = []


class ReplayQueue:
    def __init__(self, model: str | None, recording: Callable[[], bool] | None = None) -> None:
        """`recording` says when to stand still. Without it there are no cameras to yield to."""
        self._model, self._recording = model, recording
        self._worker = ThreadPoolExecutor(1, "replay")
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._cancelled = False
        self.jobs: dict[Path, Future[Reply]] = {}
        """Each trial's latest."""

    def add(self, trial: Path, asked: bool = False, ask_who: bool = False) -> None:
        """It takes the place of a job for this trial that has not begun."""
        request = Request(self._model, asked, ask_who)
        with self._lock:
            if not self._cancelled:
                earlier = self.jobs.get(trial)
                self.jobs = {**self.jobs, trial: self._worker.submit(self._replay, trial, request)}
                if earlier:
                    earlier.cancel()

    def reply(self, trial: Path) -> Reply | None:
        """That of its latest job, if it has ended."""
        job = self.jobs.get(trial)
        return job.result() if job and job.done() and not job.cancelled() else None

    def pending(self) -> list[Path]:
        return [trial for trial, job in self.jobs.items() if not job.done()]

    def cancel(self) -> None:
        with self._lock:
            self._cancelled = True
            if self._process:
                self._process.terminate()
        self._worker.shutdown()

    def _replay(self, trial: Path, request: Request) -> Reply:
        try:
            reply = self._ask_child(trial, request)
        except OSError as error:
            reply = Reply(Problem("processing_not_started", cause=error.strerror))
        for warning in reply.warnings:
            log.warning(Problem("about", name=trial.name, problem=warning))
        if not reply.failure:
            log.info("Processed: %s", trial)
        elif not (self._cancelled or request.ask_who):
            log.warning(Problem("trial_not_processed", trial=trial, cause=reply.failure))
        return reply

    def _ask_child(self, trial: Path, request: Request) -> Reply:
        arguments = str(trial.absolute()), msgspec.json.encode(request).decode()
        with self._lock:
            if self._cancelled:
                return Reply(Problem("processing_cancelled"))
            process = self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "rig.recording.replay_child", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                # Linux shares the processor out by session before it looks at priorities: stay in ours.
                process_group=None if sys.platform == "win32" else 0,
                creationflags=_WINDOWS_FLAGS,
            )
        if self._recording:
            yield_to_recording(process.pid)
        output, errors = self._see_through(process)
        try:
            # A library may have printed something before it.
            return msgspec.json.decode(output.rpartition(b"\n")[2], type=Reply)
        except msgspec.DecodeError:
            last_words = errors.decode(errors="replace").strip().rpartition("\n")[2][-300:]
            return Reply(Problem("processing_crashed", last_words=last_words))

    def _see_through(self, process: subprocess.Popen[bytes]) -> tuple[bytes, bytes]:
        """Its stdout and stderr. A low priority alone would still take the cameras' disk and processor."""
        paused = False
        while True:
            if (
                sys.platform != "win32"
                and self._recording
                and paused != (self._recording() and not self._cancelled)
            ):
                paused = not paused
                process.send_signal(signal.SIGSTOP if paused else signal.SIGCONT)
            with suppress(subprocess.TimeoutExpired):
                return process.communicate(timeout=_LOOK_EVERY_S)
