"""Giving each frame its number, so that one which never arrived leaves a hole with a reason."""

import statistics
from collections import deque

from capture.sources import Packet
from capture.wire import Frame, Stream

# Arrival times bunch and spread with the network, so only a long silence proves that frames are missing.
_STALL_NS = 500_000_000


class Pace:
    """A camera's real period, which in dim light is not the one that it claims."""

    def __init__(self, claimed_hz: float) -> None:
        self._claimed_ns = 1e9 / max(claimed_hz or 30, 1e-3)
        self._intervals_ns: deque[int] = deque(maxlen=15)

    def add(self, interval_ns: int) -> None:
        if interval_ns > 0:
            self._intervals_ns.append(interval_ns)

    @property
    def known(self) -> bool:
        return len(self._intervals_ns) >= 5

    @property
    def period_ns(self) -> float:
        return statistics.median(self._intervals_ns) if self.known else self._claimed_ns

    def frames_within(self, span_ns: int) -> int:
        """How many frames are missing between two that are this far apart."""
        return max(round(span_ns / self.period_ns) - 1, 0)


class Numbering:
    def __init__(self, stream: Stream) -> None:
        self._stamps, self._played = stream.stamps, stream.played
        self._pace = Pace(stream.rate_hz)
        self._sequence = 0
        self._last_ns: int | None = None
        self._gap = ""
        self._needs_keyframe = True

    def interrupt(self) -> None:
        """The camera went away. How many frames that cost shows when the next one comes."""
        self._gap, self._needs_keyframe = self._gap or "camera_lost", True

    def lose(self, frame: Frame, reason: str) -> None:
        """A frame that was numbered could not be kept."""
        self._gap, self._needs_keyframe = frame.gap or reason, True

    def number(self, packet: Packet) -> Frame | None:
        """None for a packet that can't be decoded for want of those before it."""
        decoded_ns = packet.stamp_ns - packet.lead_ns
        if self._last_ns is not None and not self._played:
            missed, reason = self._missed(packet, decoded_ns - self._last_ns)
            self._pace.add(decoded_ns - self._last_ns)
            if missed:
                self._sequence += missed
                self._gap = self._gap or reason
        if self._needs_keyframe and not packet.keyframe:
            if self._last_ns is not None:
                self._sequence, self._last_ns = self._sequence + 1, decoded_ns
            return None
        frame = Frame(self._sequence, packet.stamp_ns, packet.keyframe, packet.lead_ns, self._gap)
        self._sequence, self._last_ns = self._sequence + 1, decoded_ns
        self._gap, self._needs_keyframe = "", False
        return frame

    def _missed(self, packet: Packet, interval_ns: int) -> tuple[int, str]:
        if self._gap == "camera_lost":
            return self._pace.frames_within(interval_ns), self._gap
        if packet.missed is not None:
            return packet.missed, "camera_dropped"
        if not self._pace.known:
            return 0, ""
        periods = interval_ns / self._pace.period_ns
        if interval_ns > _STALL_NS and periods > 3:
            return self._pace.frames_within(interval_ns), "camera_stalled"
        if self._stamps != "arrival" and periods > 1.75:
            return self._pace.frames_within(interval_ns), "camera_dropped"
        return 0, ""
