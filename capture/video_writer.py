"""One camera's `NAME.mkv` and `NAME.csv`, both readable wherever a crash cuts them."""

import io
import os
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av

from capture.stamps import HEADER
from capture.wire import Stream

# The muxer holds a cluster until the next begins, by default for seconds. This begins one with each frame.
_OPTIONS = {
    "cluster_time_limit": "0",
    "flush_packets": "1",
    "write_crc32": "0",
    "avoid_negative_ts": "disabled",
}
_TICK = Fraction(1, 1000)
ZERO_TAG = "RIG_ZERO_NS"


class StampedFrame(NamedTuple):
    sequence: int
    time_ns: int
    stamp_ns: int
    keyframe: bool
    payload: bytes | memoryview


class VideoWriter:
    def __init__(self, folder: Path, name: str, stream: Stream, zero_ns: int) -> None:
        """`zero_ns` is the first frame's time. The video's own times count from it, and a tag says so."""
        path = (folder / f"{name}.mkv").absolute()
        self._zero_ns, self.table_path = zero_ns, path.with_suffix(".csv")
        with ExitStack() as opening:
            # Made here, exclusively, so that nothing is ever overwritten. FFmpeg opens it again.
            self._video = opening.enter_context(path.open("xb", buffering=0))
            self._table = opening.enter_context(self.table_path.open("xb", buffering=0))
            self._append(HEADER)
            self._muxer = av.open(str(path), "w", format="matroska", container_options=_OPTIONS)
            self._muxer.metadata[ZERO_TAG] = str(zero_ns)
            _add_stream(self._muxer, stream)
            self._files = opening.pop_all()
        self._duration = round(1000 / stream.rate_hz) if stream.rate_hz > 0.1 else 0
        self._held = 0
        self.held_from: int | None = None
        """The first sequence number that is still in the muxer."""
        self.frames = 0
        """How many are in the file."""
        self._size_bytes = 0

    @property
    def written(self) -> int:
        """How many frames the file will have once it is finished."""
        return self.frames + self._held

    def write(self, frame: StampedFrame) -> None:
        # The row goes first, so that no picture is ever without its time.
        self._append(f"{frame.sequence},{frame.time_ns},{frame.stamp_ns}\n")
        packet = av.Packet(frame.payload)
        packet.time_base, packet.is_keyframe, packet.duration = _TICK, frame.keyframe, self._duration
        # Matroska stores no decoding time; the muxer only wants one that never falls or passes the pts.
        packet.pts, packet.dts = max((frame.time_ns - self._zero_ns + 500_000) // 1_000_000, 0), 0
        self._muxer.mux_one(packet)
        size_bytes = os.fstat(self._video.fileno()).st_size
        if size_bytes > self._size_bytes:
            # The file grows by whole clusters, each holding all that came before this frame.
            self._size_bytes, self.frames = size_bytes, self.frames + self._held
            self._held, self.held_from = 0, frame.sequence
        self._held += 1

    def finish(self) -> None:
        """Write the last cluster and the index."""
        try:
            self._muxer.close()
        except av.FFmpegError as error:
            # Packets that are not of their codec can fail as late as this. That is no fault of the disk's.
            if isinstance(error, OSError):
                raise
            return
        self.frames, self._held, self.held_from = self.frames + self._held, 0, None

    def sync(self) -> None:
        """Against a power cut. It can take long, and is safe from another thread."""
        os.fsync(self._table.fileno())
        os.fsync(self._video.fileno())

    def close(self) -> None:
        self._files.close()

    def _append(self, text: str) -> None:
        row = text.encode()
        while row:
            row = row[self._table.write(row) :]


def _add_stream(muxer: av.container.OutputContainer, stream: Stream) -> None:
    # PyAV takes a codec's parameters without starting an encoder only by way of a template.
    with av.open(io.BytesIO(), "w", format="matroska") as scratch:
        rate = Fraction(stream.rate_hz).limit_denominator(1001) or 30
        template = scratch.add_stream(stream.codec, rate, width=stream.size[0], height=stream.size[1])
        assert isinstance(template, av.VideoStream)
        video = muxer.add_stream_from_template(template, opaque=True)
    video.time_base = _TICK
    video.codec_context.framerate = Fraction(rate)
    if stream.extradata:
        video.codec_context.extradata = stream.extradata
    if stream.rotation_deg or stream.mirrored:
        video.set_display_rotation(stream.rotation_deg, hflip=stream.mirrored)
