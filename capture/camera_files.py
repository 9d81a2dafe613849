"""One camera's part of a trial that is being recorded."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from capture.manifest import Gap
from capture.video_writer import StampedFrame, VideoWriter
from capture.wire import Stream

NEVER_NS = 2**62
# The manifest is written each second, and has a limit to its size.
_MOST_GAPS = 200


@dataclass
class Span:
    """A trial's start and stop on the coordinator's clock, which its cameras share."""

    start_ns: int
    stop_ns: int = NEVER_NS


class CameraFiles:
    def __init__(self, folder: Path, name: str, stream: Stream, span: Span) -> None:
        self._folder, self._name, self._stream, self.span = folder, name, stream, span
        self.writer: VideoWriter | None = None
        self.gaps: list[Gap] = []
        self.lost = 0
        self.done = False
        self.failure: OSError | None = None

    @property
    def stored(self) -> int:
        return self.writer.frames if self.writer else 0

    def write(self, frame: StampedFrame, lead_in: Callable[[], list[StampedFrame]]) -> None:
        """`lead_in` gives the frames from a keyframe up to this one, or none if no keyframe is at hand."""
        try:
            if self.writer:
                self.writer.write(frame)
            elif frame.time_ns >= self.span.start_ns:
                self._begin(frame, lead_in())
        except OSError as error:
            self.failure = error
            self.finish()

    def _begin(self, frame: StampedFrame, since_keyframe: list[StampedFrame]) -> None:
        if not since_keyframe:
            self.note_gap(frame.time_ns - 1, frame.time_ns + 1, 1, "no_keyframe")
            return
        self.writer = VideoWriter(self._folder, self._name, self._stream, since_keyframe[0].time_ns)
        for earlier in since_keyframe:
            self.writer.write(earlier)

    def note_gap(self, after_ns: int, before_ns: int, missing: int, reason: str) -> None:
        """Frames are missing between two times. Those that fall within the trial are its loss."""
        start_ns, stop_ns = self.span.start_ns, self.span.stop_ns
        step_ns = max(before_ns - after_ns, 1) / (missing + 1)
        first = max(math.ceil((start_ns - after_ns) / step_ns), 1)
        last = min(math.ceil((stop_ns - after_ns) / step_ns) - 1, missing)
        if last < first:
            return
        from_s, to_s = (
            round((at - start_ns) / 1e9, 4) for at in (max(after_ns, start_ns), min(before_ns, stop_ns))
        )
        gap = Gap(from_s, to_s, last - first + 1, reason)
        self.lost += gap.frames
        # A camera that drops every few frames for an hour makes one entry, not thousands.
        crowded = len(self.gaps) == _MOST_GAPS
        if crowded or (self.gaps and self.gaps[-1].reason == reason and from_s - self.gaps[-1].to_s < 1):
            earlier = self.gaps.pop()
            reason = reason if reason == earlier.reason else "several"
            gap = Gap(earlier.from_s, to_s, earlier.frames + gap.frames, reason)
        self.gaps.append(gap)

    def cut_short(self, after_ns: int, at_ns: int, period_ns: int, reason: str) -> None:
        """Finish, and put the frames from `after_ns` up to `at_ns` or the stop on record as lost."""
        if not self.done and (missing := (min(at_ns, self.span.stop_ns) - after_ns) // period_ns) > 0:
            self.note_gap(after_ns, after_ns + (missing + 1) * period_ns, missing, reason)
        self.finish()

    def finish(self) -> None:
        try:
            if self.writer and not self.done:
                self.writer.finish()
        except OSError as error:
            self.failure = self.failure or error
        finally:
            self.done = True
