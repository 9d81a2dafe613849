"""What the coordinator knows of one camera, across connections, daemon restarts and trials."""

import os
from collections import deque
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Literal

import av

from capture import wire
from capture.camera_files import CameraFiles
from capture.clock import COMPUTER, PHONE, ClockEstimator
from capture.listeners import Peer
from capture.manifest import CameraRecord, ClockRecord
from capture.numbering import Pace
from capture.undelivered import Undelivered
from capture.video_writer import StampedFrame

State = Literal["joining", "ready", "streaming", "stalled", "camera_lost", "daemon_lost", "ended"]

HUNG_NS = 5_000_000_000
_PROBES_TO_JOIN, _PROBES_PER_TICK = 30, 3
_RECENT_NS = 250_000_000
_MAX_GROUP_BYTES = 32 << 20
# A network camera may send a keyframe only every few seconds, and nothing before it is of use.
_FIRST_KEYFRAME_NS = 12_000_000_000
_LATE_FRAME_NS = 1_500_000_000
# How many of a daemon's earlier clocks are remembered, for the frames that it stamped with them.
_EARLIER_CLOCKS = 100
# A phone holds back a new clock's frames for up to 6 s while that clock is probed, and then has to send them.
_PROBING_NS = 8_000_000_000
# A phone's rate is told from no fewer intervals between frames than this.
_FEWEST_INTERVALS = 4


@dataclass(frozen=True)
class CameraStatus:
    name: str
    source: str
    host: str
    asked: dict[str, str]
    stream: wire.Stream
    state: State
    problem: str
    rate_hz: float
    bytes_per_s: float
    stored: int
    lost: int
    """In the current trial, or else the last."""
    waiting: int
    """Frames that the daemon has and the coordinator doesn't yet."""
    clock: ClockRecord
    frame_cpu_s: float = 0.0
    """What reading and compressing a frame takes on the daemon's machine."""
    host_cores: int = 0
    phone: bool = False
    gap: str = ""
    """Why it is losing frames now, as one of the reasons that a trial records, if it has said."""
    to_come_s: float = 0.0
    """How much of the open trials it has yet to deliver."""


class Channel:
    def __init__(self, hello: wire.Hello, peer: Peer, at_ns: int) -> None:
        self.open_files: list[CameraFiles] = []
        self.shown: CameraFiles | None = None
        self.last_ns: int | None = None
        """The time of the newest frame."""
        self.times_ns: deque[int] = deque(maxlen=32)
        self.zero_ns = 0
        """The coordinator's time at a played source's stamp 0."""
        self.kind = peer.listener.kind
        self.local = self.kind == "local"
        self.silent_ticks = 0
        self._groups: deque[list[StampedFrame]] = deque()
        self._group_bytes = self._frames = self._bytes = self._next_in_trials = 0
        self._counts: deque[tuple[int, int, int]] = deque(maxlen=21)
        self._pace = Pace(hello.stream.rate_hz)
        self._decoded_ns, self._reordered = 0, False
        self._begin_run(hello, at_ns)
        self.connect(hello, peer, at_ns)

    def _begin_run(self, hello: wire.Hello, at_ns: int) -> None:
        self.hello = hello
        self._begin_clock()
        self._earlier_fits: dict[int, ClockRecord] = {}
        self._stamping_clock = 0
        self._clock_began_ns = at_ns
        self._echo = wire.Echo(0, 0, 0, 0)
        self._base: int | None = None
        self._arrived_ns = at_ns
        self.received = self.acknowledged = 0
        self.started = False

    def _begin_clock(self) -> None:
        self._clock = ClockEstimator(PHONE if self.kind == "phone" else COMPUTER)
        self.fit = ClockRecord()

    def connect(self, hello: wire.Hello, peer: Peer, at_ns: int) -> None:
        if hello.run != self.hello.run:
            self._begin_run(hello, at_ns)
        self.peer: Peer | None = peer
        self.heard_ns = at_ns
        self._probes = 0
        self.welcomed = False

    @property
    def clock_known(self) -> bool:
        return self._probes >= _PROBES_TO_JOIN

    @property
    def wants_probe(self) -> bool:
        """Right after an echo both processes are awake, so the next trip is quicker than the first."""
        return not self.clock_known or (not self.local and self._probes % _PROBES_PER_TICK != 0)

    def welcome(self, at_ns: int) -> None:
        self.refit()
        self.welcomed = self.started = True
        self._arrived_ns = at_ns

    def on_echo(self, echo: wire.Echo, at_ns: int) -> None:
        if not echo.sent_ns <= at_ns or echo.replied_ns < echo.received_ns:
            raise wire.ProtocolError("its echo ran backwards in time")
        new_clock = echo.clock != self._echo.clock
        if new_clock:
            self._earlier_fits[self._echo.clock] = self._clock.refit()
            self._earlier_fits = dict(list(self._earlier_fits.items())[-_EARLIER_CLOCKS:])
            self._earlier_fits.pop(echo.clock, None)
            self._begin_clock()
            self._clock_began_ns = at_ns
        self._clock.add(echo.sent_ns, echo.received_ns, echo.replied_ns, at_ns)
        if new_clock:
            self.refit()
        self._echo = echo
        self._probes += 1

    def refit(self) -> None:
        # Processes on one machine share the clock, and then the exact answer is better than the estimate.
        same = self.local and self._clock.allows_same_clock()
        self.fit = ClockRecord() if same else self._clock.refit()

    def on_frame(self, header: wire.Frame, payload: memoryview, at_ns: int) -> None:
        if header.sequence < self.received:
            return
        played = self.hello.stream.played
        if header.clock != self._stamping_clock:
            self._stamping_clock = header.clock
            self.refit()
        # A clock that came and went unmeasured, during an outage, was set by the date as the present one was.
        fit = self._earlier_fits.get(header.clock, self.fit)
        time_ns = self.zero_ns + header.stamp_ns if played else fit.coordinator_ns(header.stamp_ns)
        if not played and time_ns > at_ns + 5 * 10**9:
            raise wire.ProtocolError("its stamps are not on the clock with which it answers probes")
        decoded_ns = time_ns - header.lead_ns
        missing, reason = header.sequence - self.received, header.gap or "unknown"
        if self._base is None:
            # A new daemon counts from 0 again, while the trial's numbers go on.
            away = 0 if self.last_ns is None else self._pace.frames_within(decoded_ns - self.last_ns)
            self._base = self._next_in_trials + away
            if away:
                missing, reason = missing + away, "daemon_lost"
        elif not missing:
            self._pace.add(decoded_ns - self._decoded_ns)
        frame = StampedFrame(self._base + header.sequence, time_ns, header.stamp_ns, header.keyframe, payload)
        self._reordered |= header.lead_ns > 0
        self._remember(frame)
        try:
            for files in self.open_files:
                if files.done:
                    continue
                if missing:
                    after_ns = self.last_ns or decoded_ns - round((missing + 1) * self._pace.period_ns)
                    files.note_gap(after_ns, decoded_ns, missing, reason)
                if decoded_ns >= files.span.stop_ns:
                    files.finish()
                else:
                    files.write(frame, self._lead_in)
        except (av.FFmpegError, ValueError) as error:
            # Its row is written, so nothing more may follow in these files.
            self.abandon(files, at_ns, "bad_frame")
            raise wire.ProtocolError(f"its frames are not {self.hello.stream.codec}") from error
        self.received, self._next_in_trials = header.sequence + 1, frame.sequence + 1
        self.last_ns, self._decoded_ns = max(time_ns, self.last_ns or time_ns), decoded_ns
        self._arrived_ns = at_ns

    def _remember(self, frame: StampedFrame) -> None:
        """Keep the last moments, from a keyframe on: for the preview, and for a trial to begin with."""
        self._frames += 1
        self._bytes += len(frame.payload)
        self.times_ns.append(frame.time_ns)
        groups = self._groups
        if frame.keyframe:
            groups.append([])
            self._group_bytes = 0
        self._group_bytes += len(frame.payload)
        if not frame.keyframe and self._group_bytes > _MAX_GROUP_BYTES:
            groups.clear()
        if groups:
            groups[-1].append(frame)
        while len(groups) > 8 or (len(groups) > 1 and groups[1][0].time_ns < frame.time_ns - _RECENT_NS):
            groups.popleft()

    def recent(self) -> list[StampedFrame]:
        return [frame for group in self._groups for frame in group]

    def _lead_in(self) -> list[StampedFrame]:
        """From a keyframe to the newest frame. B-frames just after one may rest on frames before it."""
        return self.recent() if self._reordered or not self._groups else self._groups[-1]

    def ack(self) -> wire.Ack:
        held = [
            files.writer.held_from
            for files in self.open_files
            if files.writer and files.writer.held_from is not None
        ]
        self.acknowledged = self.received
        stored = max(min(held) - self._base, 0) if held and self._base is not None else self.received
        if self.kind == "phone":
            # If it falls silent now, its late frames can be decoded only from that keyframe on.
            stored = min(stored, self._last_keyframe)
        return wire.Ack(self.received, stored, bool(self.open_files))

    @property
    def _last_keyframe(self) -> int:
        """By the daemon's own numbers."""
        if self._base is None or not self._groups:
            return self.received
        return max(self._groups[-1][0].sequence - self._base, 0)

    def tick(self, at_ns: int) -> None:
        heard = not self._counts or self.heard_ns >= self._counts[-1][0]
        if self.kind == "phone" and self._counts:
            # Its echoes may get through while its uploads don't, and a trial can't wait on that for ever.
            heard = self._frames > self._counts[-1][1]
        self.silent_ticks = 0 if heard else self.silent_ticks + 1
        self._counts.append((at_ns, self._frames, self._bytes))
        drained = self._echo.next_sequence <= self.received
        idle_ns = at_ns if self._echo.ended else self._echo.sent_ns
        for files in self.open_files:
            if drained and self._echo.ended and not self._echo.problem:
                files.finish()
            elif drained and self._echo.ended and self.hello.stream.played:
                self.abandon(files, max(at_ns, self.last_ns or 0), "camera_lost")
            elif drained and not self.hello.stream.played and idle_ns > files.span.stop_ns + _LATE_FRAME_NS:
                cause = "camera_lost" if self._echo.problem else "camera_stalled"
                self.abandon(files, at_ns, self._echo.gap or cause)
        self.open_files = [files for files in self.open_files if not files.done]

    def abandon(self, files: CameraFiles, at_ns: int, reason: str) -> None:
        """Close files that are short of their last frames, and put those on record."""
        period_ns = round(self._pace.period_ns)
        if reason == "daemon_lost" and self._echo.problem:
            # A locked phone says why it has stopped filming, and then falls silent.
            reason = self._echo.gap or reason
        files.cut_short(self.last_ns or files.span.start_ns - period_ns, at_ns, period_ns, reason)

    def undelivered(self, files: CameraFiles, trial: Path) -> Undelivered | None:
        """What a phone may still hold of files that are about to be abandoned."""
        span, period_ns = files.span, round(self._pace.period_ns)
        last_ns = self.last_ns or span.start_ns - period_ns
        if self.kind != "phone" or files.done or span.stop_ns - last_ns < period_ns:
            return None
        return Undelivered(
            trial=os.fsencode(trial.absolute()),
            camera=self.hello.name,
            run=self.hello.run,
            stream=self.hello.stream,
            start_ns=span.start_ns,
            stop_ns=span.stop_ns,
            last_ns=last_ns,
            period_ns=period_ns,
            keyframe=self._last_keyframe,
            received=self.received,
            base=self._next_in_trials if self._base is None else self._base,
            fit=self.fit,
            earlier_fits=dict(self._earlier_fits),
            stored=files.writer.written if files.writer else 0,
            lost=files.lost,
            gaps=list(files.gaps),
            filming=not self._out_of_action,
        )

    @property
    def _out_of_action(self) -> bool:
        """It has said that it is not filming, and has sent all that it had."""
        return bool(self._echo.problem) and self._echo.next_sequence <= self.received

    def connected(self, at_ns: int) -> bool:
        return self.peer is not None and at_ns - self.heard_ns < wire.SILENCE_NS // 2

    def state(self, at_ns: int) -> State:
        if self._echo.ended and not self._echo.problem and self._echo.next_sequence <= self.received:
            return "ended"
        if not self.connected(at_ns):
            return "daemon_lost"
        if self._echo.problem:
            return "camera_lost"
        if not self.welcomed:
            return "ready" if self.clock_known else "joining"
        stream, silent_ns = self.hello.stream, at_ns - self._arrived_ns
        if not self.received and (stream.played or stream.codec != "mjpeg"):
            return "joining" if silent_ns < _FIRST_KEYFRAME_NS else "stalled"
        if silent_ns > max(10**9, 4 * self._pace.period_ns):
            being_probed = (
                self._echo.clock != self._stamping_clock and self._echo.next_sequence > self.received
            )
            return "joining" if being_probed and at_ns - self._clock_began_ns < _PROBING_NS else "stalled"
        return "streaming" if self.received else "joining"

    def hung(self, at_ns: int) -> bool:
        """A driver that has stopped delivering doesn't fail by itself: only closing the camera frees it."""
        idle = self.state(at_ns) == "stalled" and self._echo.next_sequence <= self.received
        driven = self.hello.stream.stamps == "driver" or "usb_port" in self.hello.stream.granted
        return idle and driven and self._echo.sent_ns - self._arrived_ns > HUNG_NS

    def status(self, at_ns: int) -> CameraStatus:
        # From the first frame on, so that the wait for it doesn't read as a low rate.
        then_ns, frames, size = next((count for count in self._counts if count[1]), (at_ns, 0, 0))
        elapsed_s = (at_ns - then_ns) / 1e9
        per_s = 1 / elapsed_s if elapsed_s > 0.2 else 0.0
        rate_hz = (self._frames - frames) * per_s
        return CameraStatus(
            self.hello.name,
            self.hello.source,
            self.hello.host,
            self.hello.asked,
            self.hello.stream,
            self.state(at_ns),
            self._echo.problem,
            rate_hz=self._filmed_hz() if rate_hz and self.kind == "phone" else rate_hz,
            bytes_per_s=(self._bytes - size) * per_s,
            stored=self.shown.stored if self.shown else 0,
            lost=self.shown.lost if self.shown else 0,
            waiting=max(self._echo.next_sequence - self.received, 0),
            clock=self.fit,
            frame_cpu_s=self._echo.frame_cpu_ns / 1e9,
            host_cores=self.hello.cores,
            phone=self.kind == "phone",
            gap=self._echo.gap,
            to_come_s=self._to_come_s(at_ns),
        )

    def _filmed_hz(self) -> float:
        """By the frames' own times, since a phone sends in bursts. The longest interval may be a pause."""
        intervals_ns = sorted(later - earlier for earlier, later in pairwise(self.times_ns))[:-1]
        return 1e9 * len(intervals_ns) / max(sum(intervals_ns), 1) * (len(intervals_ns) >= _FEWEST_INTERVALS)

    def _to_come_s(self, at_ns: int) -> float:
        if self.hello.stream.played or self._out_of_action:
            return 0.0
        spans = [files.span for files in self.open_files if not files.done]
        lacking_ns = (min(at_ns, span.stop_ns) - max(self.last_ns or 0, span.start_ns) for span in spans)
        return sum(max(each_ns, 0) for each_ns in lacking_ns) / 1e9

    def record(self, files: CameraFiles) -> CameraRecord:
        hello, stream = self.hello, self.hello.stream
        return CameraRecord(
            hello.name,
            hello.source,
            hello.host,
            stream.codec,
            stream.size,
            round(stream.rate_hz or 1e9 / self._pace.period_ns, 4),
            stream.stamps,
            files.stored,
            files.lost,
            hello.asked,
            stream.granted,
            self.fit,
            list(files.gaps),
        )
