"""Streams that stay open while trial after trial is recorded, and each trial's files and marks."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from capture.camera import name_from
from capture.camera_files import NEVER_NS, Span
from capture.manifest import Gap, MarkRecord, SignalRecord
from capture.signals import FOLDER
from capture.signals.source import Layout, OpenSignal, PlayedClock, Samples, SignalSource, StreamLostError
from capture.signals.xdf import XdfWriter
from capture.wire import now_ns

log = logging.getLogger(__name__)

Publish = Callable[[str, int], None]
"""Sends a mark's text and its time on the coordinator's clock."""
State = Literal["streaming", "stalled", "lost", "wrong_clock"]

_PULL_S = 0.05
"""Samples are written this often, so a crash of the program loses no more than this."""
_BEFORE_NS = 1_000_000_000
"""A file begins this long before its trial, since a frame shows what happened before its stamp."""
_AFTER_NS = 250_000_000
"""It ends this long after, to leave room for finding the offset."""
_HELD_PULLS = 100
"""What is kept for the next trial's beginning: five seconds or more."""
_LAST_SAMPLES_S = 2.0
"""How long a trial that has stopped waits for a stream's last samples."""
_STALLED_S = 1.0
_SHORTEST_GAP_S = 0.05
"""Stamps that fall behind their count by less than this may only have jittered."""
_WRONG_CLOCK_NS = 30_000_000_000
"""Stamps that are further than this from the present are not by the sender's LSL clock."""
_MOST_GAPS = 200
"""The manifest is written each second, and has a limit to its size."""


@dataclass(frozen=True)
class SignalStatus:
    name: str
    state: State
    rate_hz: float
    channels: int


class StreamFile:
    """One stream's part of a trial. Its feed's thread writes it."""

    def __init__(self, path: Path, layout: Layout, span: Span) -> None:
        self._path, self._layout, self._span = path, layout, span
        self._writer, self._lock = XdfWriter(path, layout, span.start_ns), threading.Lock()
        self._stored, self._last_ns = 0, span.start_ns
        self._gaps: list[Gap] = []
        self._reason = ""
        """Why samples are missing since the last, where that is known."""
        self.done = threading.Event()

    def write(self, samples: Samples, wrong_clock: bool) -> None:
        times_ns = samples.times_ns
        # Samples with a wrong clock are kept, since nothing can record them again.
        kept = (times_ns >= self._span.start_ns - _BEFORE_NS) | wrong_clock
        with self._lock:
            if self.done.is_set() or not kept.any():
                return
            try:
                self._writer.write(Samples(times_ns[kept], samples.values[kept]))
            except OSError:
                self._reason = "write_failed"
                self.done.set()
                return
            self._stored += int(kept.sum())
            if not wrong_clock:
                self._note_gap(times_ns[kept])
            if self._last_ns >= self._span.stop_ns + _AFTER_NS:
                self.done.set()

    def note_loss(self) -> None:
        self._reason = self._reason or "stream_lost"

    def sync(self) -> None:
        self._writer.sync()

    def finish(self) -> None:
        with self._lock, suppress(OSError):
            self.done.set()
            if self._layout.rate_hz and self._span.stop_ns < NEVER_NS:
                self._add_gap(self._last_ns, self._span.stop_ns, self._reason or "stream_stalled")
            self._writer.sync()
        with suppress(OSError):
            self._writer.close()

    def record(self) -> SignalRecord:
        layout = self._layout
        return SignalRecord(
            layout.name, self._path.name, layout.rate_hz, len(layout.channels), self._stored, self._gaps[:]
        )

    def _note_gap(self, times_ns: NDArray[np.int64]) -> None:
        """Samples are missing if more time has passed than they fill. A late burst makes up for it."""
        edges_ns = np.append(self._last_ns, times_ns)
        if rate_hz := self._layout.rate_hz:
            if (edges_ns[-1] - edges_ns[0]) / 1e9 - (len(times_ns) + 1) / rate_hz > _SHORTEST_GAP_S:
                longest = int(np.diff(edges_ns).argmax())
                after_ns, before_ns = edges_ns[longest : longest + 2].tolist()
                self._add_gap(after_ns, before_ns, self._reason or "samples_dropped")
        elif self._reason:
            self._add_gap(self._last_ns, int(times_ns[0]), self._reason)
        self._last_ns, self._reason = int(times_ns[-1]), ""

    def _add_gap(self, after_ns: int, before_ns: int, reason: str) -> None:
        start_ns, stop_ns = self._span.start_ns, self._span.stop_ns
        from_s, to_s = ((min(max(at, start_ns), stop_ns) - start_ns) / 1e9 for at in (after_ns, before_ns))
        missing = round((to_s - from_s) * self._layout.rate_hz) - 1
        if to_s - from_s > _SHORTEST_GAP_S and (missing > 0 or not self._layout.rate_hz):
            gap = Gap(round(from_s, 4), round(to_s, 4), max(missing, 0), reason)
            if len(self._gaps) == _MOST_GAPS:
                earlier = self._gaps.pop()
                gap = Gap(earlier.from_s, gap.to_s, earlier.frames + gap.frames, "several")
            self._gaps.append(gap)


class SignalFeed:
    """A source, with the thread that empties it into whichever trials are open."""

    def __init__(self, source: SignalSource) -> None:
        self.source = source
        self._files: list[StreamFile] = []
        self._held: deque[tuple[Samples, bool]] = deque(maxlen=_HELD_PULLS)
        self._state: State = "streaming"
        self._heard_s = time.monotonic()
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"signal {source.layout.name}", daemon=True)
        self._thread.start()

    def status(self) -> SignalStatus:
        layout, state = self.source.layout, self._state
        silent = layout.rate_hz and time.monotonic() - self._heard_s > _STALLED_S + 2 / layout.rate_hz
        state = "stalled" if silent and state != "lost" and not self.source.played else state
        return SignalStatus(layout.name, state, layout.rate_hz, len(layout.channels))

    def add(self, file: StreamFile) -> None:
        with self._lock:
            for samples, wrong_clock in self._held:
                file.write(samples, wrong_clock)
            self._files.append(file)

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self.source.close()

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                samples = self.source.pull(_PULL_S)
            except StreamLostError:
                self._state = "lost"
                for file in self._files:
                    file.note_loss()
                self._closing.wait(_PULL_S)
                continue
            if samples is None or not len(samples.times_ns):
                self._state = "streaming" if self._state == "lost" else self._state
                continue
            wrong = not self.source.played and abs(int(samples.times_ns[-1]) - now_ns()) > _WRONG_CLOCK_NS
            self._state, self._heard_s = "wrong_clock" if wrong else "streaming", time.monotonic()
            with self._lock:
                self._held.append((samples, wrong))
                self._files = [file for file in self._files if not file.done.is_set()]
                for file in self._files:
                    file.write(samples, wrong)


class TakeSignals:
    """One trial's streams and marks. A mark's text holds the trial's date, to tell it from another's."""

    def __init__(
        self, folder: Path, span: Span, started: str, feeds: Sequence[SignalFeed], publish: Publish | None
    ) -> None:
        self._span, self._started, self._publish = span, started, publish
        self._files: dict[SignalFeed, StreamFile] = {}
        self.marks: list[MarkRecord] = []
        self.marked = 0
        """How many moments the user has marked."""
        names: set[str] = set()
        for feed in feeds:
            name = name_from(feed.source.layout.name)
            while name.casefold() in names:
                name += "_"
            names.add(name.casefold())
            (folder / FOLDER).mkdir(exist_ok=True)
            self._files[feed] = StreamFile(folder / FOLDER / f"{name}.xdf", feed.source.layout, span)
            feed.add(self._files[feed])
        if publish:
            self._mark("start", span.start_ns)

    def mark(self, at_ns: int) -> MarkRecord:
        """Of a moment that the user chose."""
        self.marked += 1
        return self._mark(f"mark {self.marked}", at_ns)

    def records(self) -> list[SignalRecord]:
        return [file.record() for file in self._files.values()]

    def sync(self) -> None:
        for file in self._files.values():
            file.sync()

    def finish(self) -> None:
        """Once the trial has stopped. It waits a moment for the last samples."""
        if self._publish and self._span.stop_ns < NEVER_NS:
            self._mark("stop", self._span.stop_ns)
        deadline_s = time.monotonic() + _LAST_SAMPLES_S
        for feed, file in self._files.items():
            due = feed.source.layout.rate_hz and self._span.stop_ns < NEVER_NS
            file.done.wait(deadline_s - time.monotonic() if due else _AFTER_NS / 1e9)
            file.finish()

    def _mark(self, word: str, at_ns: int) -> MarkRecord:
        mark = MarkRecord(round((at_ns - self._span.start_ns) / 1e9, 6), f"{word} of {self._started}")
        self.marks = [*self.marks, mark]
        if self._publish:
            self._publish(mark.text, at_ns)
        return mark


class Signals:
    """All of a capture's streams. Opening them raises `CaptureError` if one is not there."""

    def __init__(self, openers: Sequence[OpenSignal], played: PlayedClock, publish: Publish | None) -> None:
        self._publish = publish
        with ExitStack() as opened:
            self._feeds = []
            for open_signal in openers:
                self._feeds.append(SignalFeed(open_signal(played)))
                opened.callback(self._feeds[-1].close)
            self.close = opened.pop_all().close

    def status(self) -> list[SignalStatus]:
        return [feed.status() for feed in self._feeds]

    def begin(self, folder: Path, span: Span, started: str) -> TakeSignals:
        return TakeSignals(folder, span, started, self._feeds, self._publish)
