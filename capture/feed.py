"""The daemon's thread that reads the camera, and opens it again when it fails."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future

from capture.backlog import Backlog
from capture.camera import CameraSpec
from capture.errors import CaptureError
from capture.limits import MAX_MESSAGE_BYTES
from capture.numbering import Numbering
from capture.sources import Opener, Source
from capture.wire import Stream, now_ns

log = logging.getLogger(__name__)

_RETRY_S = 0.5
# Windows counts processor time in steps of 16 ms, so it is averaged over this many frames.
_TIMED_FRAMES = 60


class Feed:
    def __init__(
        self, camera: CameraSpec, opener: Opener, backlog: Backlog, wake: Callable[[], None], paced: bool
    ) -> None:
        self._camera, self._opener, self._paced = camera, opener, paced
        self._backlog, self._wake = backlog, wake
        self._go, self._stop = threading.Event(), threading.Event()
        self._from_ns = 0
        self._thread = threading.Thread(target=self._run, name=f"feed {camera.name}", daemon=True)
        self._opened: Future[Stream] = Future()
        self.problem = ""
        self.ended = False
        self.frame_cpu_ns = 0

    def open(self) -> Stream:
        """Raises what the source raised, if it can't be opened this first time."""
        self._thread.start()
        return self._opened.result()

    def go(self, from_ns: int) -> None:
        """Until the coordinator first asks, a played source waits and a camera's frames are let go."""
        if not self._go.is_set():
            self._from_ns = from_ns
            self._go.set()

    def stop(self) -> None:
        self._stop.set()
        self._go.set()
        # A driver that hangs must not keep the process, and so the camera, from going.
        self._thread.join(2)

    def _run(self) -> None:
        try:
            self._read_until_stopped()
        except Exception as error:  # noqa: BLE001 - whatever it is, the coordinator has to hear of it
            self.problem = str(error)[:1000] or type(error).__name__
            if self._opened.done():
                log.warning("%s", self.problem)
            else:
                self._opened.set_exception(error)
        self.ended = True

    def _read_until_stopped(self) -> None:
        numbering = None
        while not self._stop.is_set():
            try:
                with self._opener(self._camera) as source:
                    if numbering is None:
                        numbering = Numbering(source.stream)
                        self._opened.set_result(source.stream)
                    if not source.stream.continues(self._opened.result()):
                        width, height = source.stream.size
                        raise CaptureError(
                            f"The camera came back as {width}×{height} {source.stream.codec}, which is not "
                            "how it began. Put its mode back, or start the capture again."
                        )
                    self._read(source, numbering)
                    return
            except CaptureError as error:
                if numbering is None or self._opened.result().played:
                    raise
                if not self.problem:
                    log.warning("%s Trying again.", error)
                self.problem = str(error)[:1000]
                numbering.interrupt()
                self._stop.wait(_RETRY_S)

    def _read(self, source: Source, numbering: Numbering) -> None:
        played = source.stream.played
        if played:
            self._go.wait()
        zero_ns = now_ns() - self._from_ns
        cpu_ns: deque[int] = deque(maxlen=_TIMED_FRAMES)
        for packet in source.packets(self._from_ns):
            cpu_ns.append(time.thread_time_ns())
            self.frame_cpu_ns = (cpu_ns[-1] - cpu_ns[0]) // max(len(cpu_ns) - 1, 1)
            if played:
                self._wait_for_turn(zero_ns + packet.stamp_ns - packet.lead_ns)
            if self._stop.is_set():
                return
            self.problem = ""
            if not self._go.is_set() or (frame := numbering.number(packet)) is None:
                continue
            if len(packet.payload) > MAX_MESSAGE_BYTES:
                numbering.lose(frame, "frame_too_large")
            elif self._backlog.put(frame, packet.payload):
                self._wake()
            else:
                numbering.lose(frame, "daemon_disk_full")

    def _wait_for_turn(self, due_ns: int) -> None:
        if self._paced and (early_ns := due_ns - now_ns()) > 0:
            self._stop.wait(early_ns / 1e9)
        while not self._backlog.wait_for_room(0.2) and not self._stop.is_set():
            pass
