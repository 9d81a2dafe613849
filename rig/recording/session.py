"""A sitting at the rig: the cameras stay open through calibrations and trials.

The terminal and the console both steer this one object, from their own threads.
"""

import logging
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

from msgspec.structs import replace

from capture import Capture
from capture.preflight import seconds_left
from capture.take import Take, check_unused
from rig.errors import InputError, RigError
from rig.problems import Problem
from rig.recording import record as recording
from rig.recording.calibration_in_force import fault_of
from rig.recording.daemon import SIMULATED
from rig.recording.phones import changed_phones, falling_behind, falling_short, missing_frames
from rig.recording.record import cameras_down
from rig.recording.replay_queue import ReplayQueue
from rig.recording.signals import signal_problems
from rig.recording.steps import first_untried, in_order, labels_after, labels_for
from rig.recording.watch import Watch, watching
from rig.store.folders import unused_folder
from rig.store.preferences import read_preferences, write_preferences
from rig.store.settings import Settings
from rig.store.todays_trials import todays_labels, written_today

if TYPE_CHECKING:
    from rig.recording.calibration_run import BoardJob, CalibrationRun, WalkJob

log = logging.getLogger(__name__)


class NotReadyError(RigError):
    """A refusal to start a trial. It holds for as long as its `code` is among `Session.obstacles`."""


@dataclass(frozen=True)
class Choices:
    """`rig capture`'s flags."""

    sources: Sequence[str] = ()
    cams: int | None = None
    listen: str | None = None
    out: Path | None = None
    seconds: float | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    calibration: Path | None = None
    model: str | None = None
    live: bool = False
    process: bool = True
    phones: int | None = None
    lsl: Sequence[str] = ()
    lsl_marks: bool = False


class Session:
    def __init__(self, choices: Choices, settings: Settings) -> None:
        self.choices, self.settings = choices, settings
        self._calibration = recording.active_calibration(choices.calibration, settings)
        if choices.live and not self.calibration:
            raise InputError("live_needs_calibration", cause=self._calibration_fault)
        if choices.seconds is not None and not 0 < choices.seconds < 1e9:
            raise InputError("trial_length_unusable", seconds=choices.seconds)
        if choices.out:
            check_unused(choices.out)
        self.labels = in_order(choices.labels)
        """Of the next trial, whoever starts it."""
        self._displaced: dict[str, str] = {}
        """The labels that a change of subject replaced, which a screen may still be showing."""
        self._needs_subject = "subject" in self.labels
        """Once a sitting has named its subjects, a trial with none is a slip."""
        self._earlier_today = written_today(settings.trials_path)
        self.preferences = read_preferences(settings.trials_path)
        self.trials: list[Take] = []
        """Without the recordings of the board."""
        self.calibration_run: CalibrationRun | None = None
        self.board_job: BoardJob | None = None
        """The last, whose flags a second try keeps."""
        self.by_hand = False
        """Someone is starting and stopping trials, so the session must not end when one does."""
        self.ending = threading.Event()
        self.queue = ReplayQueue(choices.model, lambda: self.capture.recording is not None)
        self.watch = Watch(live=False)
        self._lock, self._watching, self._watched = threading.RLock(), ExitStack(), False
        self.capture = recording.open_capture(
            choices.sources,
            choices.cams,
            settings,
            listen=choices.listen,
            phones=choices.phones,
            lsl=choices.lsl,
            lsl_marks=choices.lsl_marks,
            on_finished=self._finished,
        )
        self.joining = bool(self.capture.phones)
        """The console is open for its code, and the cameras have not all joined and been checked."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Finish the recordings and release the cameras. What is in `queue` goes on being processed."""
        self.end()
        with self._lock, self.capture:
            self._watching.close()

    @property
    def calibration(self) -> Path | None:
        """None while its file is missing or damaged: that must not keep a patient from being recorded."""
        return None if self._calibration_fault else self._calibration

    @property
    def calibration_file(self) -> Path | None:
        """Where the calibration in force is kept, whatever has become of the file."""
        return self._calibration

    @property
    def calibration_destination(self) -> Path:
        """Where a new calibration goes. Never to a `--calibration`, which may be another tool's file."""
        return self.board_job.out if self.board_job else self.settings.calibration_path

    @property
    def _calibration_fault(self) -> Problem | None:
        return fault_of(self._calibration) if self._calibration else None

    @property
    def notices(self) -> list[Problem]:
        of_the_rig = [fault] if (fault := self._calibration_fault) else self.watch.notices
        cameras = self.capture.status()
        of_the_phones = (
            falling_behind(cameras) + falling_short(cameras) + missing_frames(self.capture, self.trials)
        )
        return self._changed_phones + of_the_rig + of_the_phones + signal_problems(self.capture)

    @property
    def _changed_phones(self) -> list[Problem]:
        return [] if self.calibrating else changed_phones(self.calibration, self.capture.status())

    @property
    def disk(self) -> Path:
        return self.choices.out or self.settings.trials_path

    @property
    def disk_left_s(self) -> float | None:
        """At the cameras' present rate. None while they send nothing, or if the disk can't be asked."""
        with suppress(OSError):
            if bytes_per_s := sum(camera.bytes_per_s for camera in self.capture.status()):
                return seconds_left(self.disk, bytes_per_s)
        return None

    @property
    def calibrating(self) -> bool:
        return self.calibration_run is not None and self.calibration_run.running

    @property
    def simulated(self) -> bool:
        return not self.capture.phones and all(SIMULATED.fullmatch(c.source) for c in self.capture.status())

    def get_ready(self, watch: bool = True, wait: Callable[[Capture], object] = Capture.wait_ready) -> None:
        """Once all cameras have joined: refuse to go on with a faulty one, and look for a moved one."""
        recording.raise_faults(recording.preflight(self.capture, self.disk, self.choices.seconds, wait))
        if watch:
            self._use(self._calibration)
        self.joining = False
        for change in self._changed_phones if self.by_hand else ():
            log.warning(change)

    def set_label(self, name: str, text: str, replaces: Collection[str]) -> None:
        """For the next trial, unless it now has a value that the typist had not seen."""
        with self._lock:
            self._needs_subject |= name == "subject"
            if self.labels.get(name, "") not in replaces and self._displaced.get(name) not in replaces:
                return
            if name == "subject":
                shown = {other: self.labels.get(other, "") for other in ("movement", "side", "effort")}
                self._displaced = shown | self._displaced
                self.labels = labels_for(text.strip(), self.labels, self._steps, self._recorded())
            else:
                self._displaced.pop(name, None)
                self.labels = in_order(self.labels | {name: text})

    def take_up_list(self) -> None:
        """Unless a movement was given, begin where the subject left the visit's list today."""
        if self._steps and "movement" not in self.labels:
            step = first_untried(self.labels.get("subject", ""), self._steps, self._recorded())
            self.labels = in_order({**step, **self.labels})

    def obstacles(self, labels: Mapping[str, str]) -> list[str]:
        """The codes of whatever keeps a trial with these labels from starting now."""
        found = {
            "still_joining": self.joining,
            "phone_changed": bool(self._changed_phones),
            "no_cameras": len(cameras_down(self.capture)) == self.capture.count,
            "no_subject": self._needs_subject and "subject" not in labels,
        }
        return [code for code, holds in found.items() if holds]

    def remember(self, **choices: object) -> None:
        with self._lock:
            self.preferences = replace(self.preferences, **choices)
            write_preferences(self.settings.trials_path, self.preferences)

    def start_trial(self, labels: Mapping[str, str] | None = None) -> Take:
        """`labels` are those that the screen showed from which it was started."""
        with self._lock:
            self._check_free()
            if self.capture.recording:
                raise RigError("already_recording")
            labels = in_order(self.labels if labels is None else labels)
            if changes := self._changed_phones:
                raise NotReadyError(changes[0])
            if obstacles := self.obstacles(labels):
                raise NotReadyError("no_cameras" if "no_cameras" in obstacles else "no_subject")
            if (out := self.choices.out) is None:
                folder = recording.dated_folder(self.settings.trials_path)
            else:
                folder = unused_folder(out) if self.trials else out
            if not self._watched:
                # The sitting began with a calibration that came to nothing, so the old one is in force.
                self._use(self._calibration)
            attached = recording.attachments(self.calibration)
            take = self.capture.start_trial(folder, labels, self.choices.seconds, attached)
            self.trials = [*self.trials, take]
            self.labels, self._displaced = labels_after(labels, self._steps, self._recorded()), {}
            self._needs_subject |= "subject" in labels
            if fault := self._calibration_fault:
                log.warning(fault)
            # Until the cameras have been looked at again, the last finding stands.
            take.warn([change.text for change in self.watch.changed_views])
            return take

    def stop_trial(self, name: str | None = None) -> Take | None:
        """If a `name` is given, only the trial whose folder has it."""
        with self._lock:
            take = self.capture.recording
            meant = take and name in (None, take.folder.name) and not self.calibrating
            return self.capture.stop_trial() if meant else None

    def start_calibration(self, job: "BoardJob | WalkJob") -> "CalibrationRun":
        from rig.recording.calibration_run import BoardJob, CalibrationRun

        with self._lock:
            self._check_free()
            # `rig replay` passes over a folder of this name, so a board never turns up in a study.
            folder = recording.dated_folder(self.settings.trials_path / "calibration")
            in_force = self.calibration if self.choices.calibration else None
            self.calibration_run = CalibrationRun(self.capture, folder, job, self._use, in_force)
            if isinstance(job, BoardJob):
                self.board_job = job
            return self.calibration_run

    def attached_calibrations(self) -> list[Path]:
        """The copies that today's trials were given, the latest last."""
        copies = (folder / "calibration.toml" for folder in self._todays_folders())
        return [copy for copy in copies if copy.is_file()]

    def bring_back(self, earlier: Path) -> None:
        """Put an earlier calibration in force from the next trial. The present one is kept under its date."""
        from rig.store.replacing import bring_back

        with self._lock:
            self._check_free()
            bring_back(earlier, self.calibration_destination)
            # The last attempt's verdict and page are not this calibration's.
            self.calibration_run = None
            self._use(self.calibration_destination)

    def end(self) -> None:
        self.ending.set()
        with self._lock:
            if self.calibration_run:
                self.calibration_run.cancel()
            self.capture.stop_trial()

    @property
    def _steps(self) -> Sequence[Mapping[str, str]]:
        return self.settings.visit.steps

    def _recorded(self) -> list[dict[str, str]]:
        """The labels of today's trials, read from the disk so that restarts and amendments count."""
        return list(todays_labels(self._todays_folders())) if self._steps else []

    def _todays_folders(self) -> list[Path]:
        return [*self._earlier_today, *(take.folder for take in self.trials)]

    def _check_free(self) -> None:
        if self.ending.is_set():
            raise RigError("cameras_closing")
        if self.joining:
            raise NotReadyError("still_joining")
        if self.calibrating:
            raise RigError("being_calibrated")

    def _use(self, calibration: Path | None) -> None:
        with self._lock:
            self._calibration, self._watched = calibration, True
            self._watching.close()
            if not self.ending.is_set():
                live, model = self.choices.live, self.choices.model or self.settings.model
                device, bias = self.settings.device, self.settings.bias_path
                looking = watching(self.capture, calibration, live, model, device, bias)
                self.watch = self._watching.enter_context(looking)

    def _finished(self, take: Take) -> None:
        # A recording of the board is given no calibration, so this passes it over too.
        if self.choices.process and not take.failure and (take.folder / "calibration.toml").is_file():
            self.queue.add(take.folder.absolute())
