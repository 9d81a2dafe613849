"""The frames that a daemon still answers for: in memory up to a limit, then on its disk."""

import shutil
import tempfile
import threading
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from capture.wire import Frame

MEMORY_BYTES = 32 << 20
_WINDOW_BYTES = 4 << 20
_SEGMENT_BYTES = 64 << 20
_LEAVE_FREE_BYTES = 256 << 20


def default_spill_folder() -> Path:
    # /tmp is memory on many Linux systems.
    return Path("/var/tmp") if Path("/var/tmp").is_dir() else Path(tempfile.gettempdir())


class _Segment:
    """A nameless file, which the system takes back when its last frame is acknowledged or the daemon dies."""

    def __init__(self, folder: Path) -> None:
        self.file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self.size = 0
        self.frames = 0


class _Entry(NamedTuple):
    frame: Frame
    size: int
    payload: bytes = b""
    segment: _Segment | None = None
    offset: int = 0


class Backlog:
    """One thread puts frames in; another sends them and reports what became of them."""

    def __init__(self, spill_folder: Path, memory_bytes: int = MEMORY_BYTES) -> None:
        self._folder, self._memory_bytes = spill_folder, memory_bytes
        self._lock = threading.Condition()
        self._waiting: deque[_Entry] = deque()
        self._in_flight: deque[_Entry] = deque()
        self._received: deque[_Entry] = deque()
        self._held_bytes = self._in_flight_bytes = 0
        self._segment: _Segment | None = None
        self.next_sequence = 0

    def __len__(self) -> int:
        return len(self._waiting) + len(self._in_flight) + len(self._received)

    def put(self, frame: Frame, payload: bytes) -> bool:
        """False if there is room neither in memory nor on the disk."""
        with self._lock:
            if self._held_bytes + len(payload) <= self._memory_bytes:
                self._held_bytes += len(payload)
                self._waiting.append(_Entry(frame, len(payload), payload))
            else:
                try:
                    self._waiting.append(self._spill(frame, payload))
                except OSError:
                    return False
            self.next_sequence = frame.sequence + 1
            return True

    def wait_for_room(self, timeout_s: float) -> bool:
        """For a source that can wait, which then never spills."""
        with self._lock:
            return len(self._waiting) < 32 or self._lock.wait_for(lambda: len(self._waiting) < 8, timeout_s)

    def take(self) -> tuple[Frame, bytes] | None:
        """The next frame to send, unless enough are under way: ZeroMQ's own limits don't count bytes."""
        with self._lock:
            if not self._waiting or (self._in_flight_bytes >= _WINDOW_BYTES and len(self._in_flight) > 1):
                return None
            entry = self._waiting.popleft()
            self._in_flight.append(entry)
            self._in_flight_bytes += entry.size
            if len(self._waiting) == 7:
                self._lock.notify()
            return entry.frame, self._read(entry)

    def acknowledge(self, received: int, stored: int) -> None:
        """Frames numbered below `received` have arrived, and those below `stored` can be forgotten."""
        with self._lock:
            while self._in_flight and self._in_flight[0].frame.sequence < received:
                self._received.append(self._in_flight.popleft())
                self._in_flight_bytes -= self._received[-1].size
            while self._received and self._received[0].frame.sequence < stored:
                self._forget(self._received.popleft())

    def rewind(self, received: int) -> None:
        """What was under way when a connection broke has to be sent again."""
        with self._lock:
            self.acknowledge(received, 0)
            self._waiting.extendleft(reversed(self._in_flight))
            self._in_flight.clear()
            self._in_flight_bytes = 0

    def drain(self) -> Iterator[tuple[Frame, bytes]]:
        """Give up every frame that was not acknowledged as stored."""
        with self._lock:
            for queue in (self._received, self._in_flight, self._waiting):
                while queue:
                    yield queue[0].frame, self._read(queue[0])
                    self._forget(queue.popleft())

    def _spill(self, frame: Frame, payload: bytes) -> _Entry:
        if self._segment is None or self._segment.size >= _SEGMENT_BYTES:
            if shutil.disk_usage(self._folder).free < _LEAVE_FREE_BYTES:
                raise OSError("the disk is nearly full")
            self._segment = _Segment(self._folder)
        segment, offset = self._segment, self._segment.size
        segment.file.seek(offset)
        segment.file.write(payload)
        segment.file.flush()
        segment.size += len(payload)
        segment.frames += 1
        return _Entry(frame, len(payload), segment=segment, offset=offset)

    def _read(self, entry: _Entry) -> bytes:
        if entry.segment is None:
            return entry.payload
        entry.segment.file.seek(entry.offset)
        return entry.segment.file.read(entry.size)

    def _forget(self, entry: _Entry) -> None:
        if entry.segment is None:
            self._held_bytes -= entry.size
            return
        entry.segment.frames -= 1
        if not entry.segment.frames:
            entry.segment.file.close()
            if entry.segment is self._segment:
                self._segment = None
