"""A running capture: the cameras stay open while trial after trial is recorded."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from capture.camera import CameraSpec
from capture.camera_files import NEVER_NS, Span
from capture.channel import CameraStatus, Channel
from capture.children import Child
from capture.coordinator import Coordinator
from capture.errors import BadInputError, CaptureError
from capture.grouping import measure_offsets_s
from capture.launch import DaemonJob
from capture.limits import check_count
from capture.manifest import MarkRecord
from capture.phones import Phones
from capture.pictures import Colour
from capture.preview import Recent, View, Viewer
from capture.signals.recorder import Publish, Signals
from capture.signals.source import OpenSignal
from capture.take import Take, claim_folder
from capture.undelivered import Undelivered
from capture.wire import now_ns

if TYPE_CHECKING:
    from capture.phones.server import PhoneServer

log = logging.getLogger(__name__)


class Capture:
    """Starts a daemon for each of `cameras`, and admits `remote` more at `listen`, and `phones`.

    It is safe from any thread.

    `daemon_module` is run for each local daemon: see `capture.launch.main`. Files and other played sources
    begin with the first trial, in real time if `paced`. `on_finished` is called, from another thread, with
    each trial once it is whole on the disk, and again if a phone adds late frames to it. `signals` open the
    streams that are recorded beside the cameras, and `publish` is told each trial's start, marks and stop.
    """

    def __init__(
        self,
        cameras: Sequence[CameraSpec],
        *,
        remote: int = 0,
        listen: str | None = None,
        phones: Phones | None = None,
        signals: Sequence[OpenSignal] = (),
        publish: Publish | None = None,
        paced: bool = True,
        daemon_module: str = "capture.launch",
        on_finished: Callable[[Take], None] | None = None,
    ) -> None:
        self.phones = phones.count if phones else 0
        self.count = len(cameras) + remote + self.phones
        check_count(self.count)
        names = [camera.name for camera in cameras]
        if len({name.casefold() for name in names}) < len(names):
            raise BadInputError(f"Two cameras have one name: {', '.join(names)}. Give each its own.")
        if not self.count or (remote and listen is None):
            raise BadInputError("A capture needs a camera of its own, or an address to listen on for others.")
        _allow_open_files(self.count)
        self.takes: list[Take] = []
        self._order = {name: place for place, name in enumerate(names)}
        self._on_finished = on_finished
        self._viewer, self._viewer_lock = Viewer(), threading.Lock()
        self._failure: CaptureError | None = None
        self._closing = threading.Event()
        self._played_from_ns: int | None = None
        with ExitStack() as undo:
            self.signals = Signals(signals, self._played_span_ns, publish)
            undo.callback(self.signals.close)
            self._coordinator = Coordinator(names, remote, listen, self.phones)
            self._phone_server = self._serve_phones(phones, names) if phones else None
            undo.pop_all()
        ticket = self._coordinator.listeners.local.ticket
        self._children = [Child(DaemonJob(camera, ticket, paced), daemon_module) for camera in cameras]
        self._minder = threading.Thread(target=self._mind_children, name="daemons", daemon=True)
        self._minder.start()

    def _serve_phones(self, phones: Phones, taken_names: Sequence[str]) -> "PhoneServer":
        from capture.phones.server import PhoneServer

        try:
            return PhoneServer(phones, self._coordinator.listeners.connect_phone, taken_names)
        except BaseException:
            self._coordinator.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def ticket(self) -> str | None:
        """What `rig daemon --join` takes. It holds a secret key."""
        listener = self._coordinator.listeners.remote
        return listener.ticket.to_text() if listener else None

    @property
    def phone_address(self) -> str | None:
        """The page that a phone opens. It holds a secret."""
        return self._phone_server.address if self._phone_server else None

    @property
    def daemon_pids(self) -> dict[str, int]:
        return {child.job.camera.name: child.process.pid for child in self._children}

    def wait_ready(self, timeout_s: float | None = None) -> bool:
        """True once every camera has joined. Raises if one of this machine's can't be opened."""
        deadline_s = time.monotonic() + (float("inf") if timeout_s is None else timeout_s)
        while True:
            if self._failure:
                raise self._failure
            if sum(map(_has_joined, self.status())) == self.count:
                return True
            if time.monotonic() >= deadline_s:
                return False
            time.sleep(0.02)

    def play(self) -> None:
        """Let played sources begin without a trial, to look at them."""
        with self._coordinator.lock:
            self._play(now_ns())

    def _play(self, zero_ns: int) -> None:
        self._coordinator.play(zero_ns)
        self._played_from_ns = self._played_from_ns or zero_ns

    def _played_span_ns(self) -> tuple[int, int] | None:
        if self._played_from_ns is None:
            return None
        with self._coordinator.lock:
            return self._played_from_ns, self._coordinator.trial_now_ns()

    def start_trial(
        self,
        folder: str | Path,
        labels: Mapping[str, str] | None = None,
        seconds: float | None = None,
        attach: Mapping[str, Path] | None = None,
    ) -> Take:
        """Record until `stop_trial`, for `seconds`, or to the sources' end. `attach` is copied in."""
        if seconds is not None and not 0 < seconds < 1e9:
            raise BadInputError(f"A trial can't last {seconds} seconds. Give a positive number.")
        if odd := [key for key in labels or {} if not key.isidentifier()]:
            raise BadInputError(f"{odd[0]!r} can't name a label. Use one word, such as subject.")
        coordinator = self._coordinator
        with coordinator.lock:
            channels = self._channels()
            if len(channels) < self.count:
                raise CaptureError(f"Only {len(channels)} of {self.count} cameras have joined. Wait for all.")
            if self.recording:
                raise CaptureError(f"{self.recording.folder} is being recorded. Stop it first.")
            claim_folder(Path(folder), attach or {})
            start_ns = coordinator.trial_now_ns()
            length_ns = None if seconds is None else max(round(seconds * 1e9), 1)
            span = Span(start_ns, start_ns + length_ns if length_ns else NEVER_NS)
            due_ns = now_ns() + length_ns if length_ns else NEVER_NS
            take = Take(
                Path(folder),
                labels or {},
                channels,
                span,
                due_ns,
                coordinator.lock,
                self._on_finished,
                self.signals,
                self._phone_server.late.add if self._phone_server else None,
            )
            coordinator.takes.append(take)
            self._play(start_ns)
            self.takes.append(take)
            return take

    @property
    def recording(self) -> Take | None:
        """The trial that has started and not stopped. A stopped one may still be waiting for frames."""
        with self._coordinator.lock:
            take = self.takes[-1] if self.takes else None
            running = take and not take.closed and self._coordinator.trial_now_ns() < take.span.stop_ns
            return take if running else None

    def elapsed_s(self, take: Take) -> float:
        with self._coordinator.lock:
            return (min(self._coordinator.trial_now_ns(), take.span.stop_ns) - take.span.start_ns) / 1e9

    def stop_trial(self) -> Take | None:
        """Returns at once. The next trial may start while this one's last frames are on their way."""
        with self._coordinator.lock:
            if take := self.recording:
                take.stop(self._coordinator.trial_now_ns(), now_ns())
            return take

    def mark(self) -> MarkRecord | None:
        """Mark the present moment of the trial, if one is being recorded."""
        with self._coordinator.lock:
            take = self.recording
            return take.signals.mark(self._coordinator.trial_now_ns()) if take else None

    def give_up_waiting(self) -> None:
        """Close every trial now, counting the frames that have not arrived as lost."""
        with self._coordinator.lock:
            for take in self._coordinator.takes:
                take.abandon(self._coordinator.trial_now_ns(), "not_delivered")

    def undelivered(self) -> list[Undelivered]:
        """What phones were filming of this capture's closed trials, and have not sent."""
        entries = self._phone_server.late.of_this_capture() if self._phone_server else []
        return [entry for entry in entries if entry.filming]

    def status(self) -> list[CameraStatus]:
        """Of the cameras that have joined."""
        if crash := self._coordinator.crash:
            raise CaptureError(f"The coordinator failed ({crash!r}). What was recorded is intact.") from crash
        with self._coordinator.lock:
            return [channel.status(now_ns()) for channel in self._channels()]

    def offsets_ms(self) -> dict[str, float]:
        """How much later than the first camera's each one's frames have been, over the last few."""
        with self._coordinator.lock:
            streaming = [c for c in self._channels() if c.state(now_ns()) == "streaming"]
            times_s = {c.hello.name: sorted(time_ns / 1e9 for time_ns in c.times_ns) for c in streaming}
        offsets_s = measure_offsets_s(list(times_s.values()))
        return {
            name: 1e3 * offset_s
            for name, offset_s in zip(times_s, offsets_s, strict=True)
            if offset_s is not None
        }

    def recent(self) -> dict[str, Recent]:
        """The last frames as they came, for a `Viewer` elsewhere to decode."""
        with self._coordinator.lock:
            return {
                c.hello.name: Recent(c.hello.stream, c.recent(), c.state(now_ns()) == "streaming")
                for c in self._channels()
            }

    def views(self, colour: Colour = "bgr") -> dict[str, View | None]:
        """What each camera sees now, or None. The caller's thread does the decoding."""
        with self._viewer_lock:
            return self._viewer.views(self.recent(), colour)

    def close(self) -> None:
        """Stop the trial, wait for its last frames, and release the cameras."""
        try:
            self.stop_trial()
            for take in self.takes:
                while not take.wait(0.2):
                    pass
        finally:
            # After an interrupted wait, phones must not be told to forget frames that a trial lacks.
            self.give_up_waiting()
            self._closing.set()
            self._minder.join()
            if self._phone_server:
                self._phone_server.close()
            self._coordinator.close()
            for child in self._children:
                child.ask_to_stop()
            for child in self._children:
                child.stop()
            for take in self.takes:
                take.wait()
            self.signals.close()

    def _channels(self) -> list[Channel]:
        return sorted(
            self._coordinator.channels.values(),
            key=lambda channel: (self._order.get(channel.hello.name, self.count), channel.hello.name),
        )

    def _mind_children(self) -> None:
        reported: dict[Child, str] = {}
        while not self._closing.wait(0.25):
            for child in self._children:
                with self._coordinator.lock:
                    channel = self._coordinator.channels.get(child.job.camera.name.casefold())
                    # Before the first trial a stalled camera is reported, not nursed.
                    hung = channel and channel.shown and channel.peer and channel.hung(now_ns())
                failure = child.failure()
                if failure is None and hung:
                    failure = CaptureError(f"Camera {child.job.camera.name} has stalled.")
                if failure is None:
                    continue
                if channel is None:
                    self._failure = failure
                    continue
                if reported.get(child) != str(failure):
                    log.warning("%s Starting it again.", failure)
                    reported[child] = str(failure)
                child.stop()
                child.start()


def _has_joined(camera: CameraStatus) -> bool:
    """A phone is in someone's hand when it joins, so it is waited for until it films."""
    return camera.state == "streaming" if camera.phone else camera.state not in ("joining", "daemon_lost")


def _allow_open_files(cameras: int) -> None:
    """macOS starts a program with room for 256. A camera takes six, and nine while two trials overlap.

    The phones' server holds up to 128 connections, and six more for each phone.
    """
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 512 + 18 * cameras
        if 0 <= soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (min(wanted, hard) if hard >= 0 else wanted, hard))
