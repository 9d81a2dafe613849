"""Pictures of what the cameras see now, decoded in the caller's thread from frames that are kept anyway."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, cast

import av

from capture.pictures import Colour, Converter, Orientation, Picture
from capture.video_writer import StampedFrame
from capture.wire import Stream


@dataclass(frozen=True)
class View:
    time_ns: int
    picture: Picture


class Recent(NamedTuple):
    """A camera's last frames, still compressed. They begin with a keyframe, or go on from the last lot."""

    stream: Stream
    frames: list[StampedFrame]
    streaming: bool


class Viewer:
    def __init__(self) -> None:
        self._decoders: dict[str, _Decoder] = {}

    def views(
        self, recent: Mapping[str, Recent], colour: Colour, latencies_ns: Mapping[str, int] | None = None
    ) -> dict[str, View | None]:
        """Each camera's picture nearest the latest instant that all have reached; None if it has none.

        A picture is taken to have been exposed its camera's latency before its stamp.
        """
        times_ns, late_ns = {}, dict.fromkeys(recent, 0) | dict(latencies_ns or {})
        for name, (stream, frames, streaming) in recent.items():
            if name not in self._decoders or self._decoders[name].stream != stream:
                self._decoders[name] = _Decoder(stream)
            if (camera_ns := self._decoders[name].advance(frames)) and streaming:
                times_ns[name] = camera_ns
        instant_ns = min((max(camera_ns) - late_ns[name] for name, camera_ns in times_ns.items()), default=0)
        views: dict[str, View | None] = dict.fromkeys(recent)
        for name, camera_ns in times_ns.items():
            nearest_ns = min(camera_ns, key=lambda time_ns: abs(time_ns - late_ns[name] - instant_ns))
            views[name] = self._decoders[name].view(nearest_ns, colour)
        return views


class _Decoder:
    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        decoder = av.CodecContext.create("libdav1d" if stream.codec == "av1" else stream.codec, "r")
        self._decoder = cast(av.VideoCodecContext, decoder)
        self._decoder.extradata = stream.extradata or None
        self._decoder.width, self._decoder.height = stream.size
        # A stream's own headers may claim any size. The margin is for the padding that decoders add.
        self._decoder.options = {"max_pixels": str((stream.size[0] + 256) * (stream.size[1] + 256))}
        self._convert = Converter()
        self._undecoded: deque[StampedFrame] = deque(maxlen=8)
        self._decoded: deque[av.VideoFrame] = deque(maxlen=8)
        self._fed = -1

    def advance(self, recent: list[StampedFrame]) -> list[int]:
        """Take in the latest frames, and return the times that can be shown."""
        new = [frame for frame in recent if frame.sequence > self._fed]
        if self._decoder.codec.intra_only:
            self._undecoded.extend(new)
        else:
            if new and new[0].keyframe and new[0].sequence > self._fed + 1:
                self._decoder.flush_buffers()
            for frame in new:
                self._decoded.extend(self._decode(frame))
        self._fed = new[-1].sequence if new else self._fed
        return [frame.time_ns for frame in self._undecoded] or [frame.pts or 0 for frame in self._decoded]

    def view(self, time_ns: int, colour: Colour) -> View | None:
        waiting = next((frame for frame in self._undecoded if frame.time_ns == time_ns), None)
        for frame in self._decode(waiting) if waiting else self._decoded:
            if frame.pts == time_ns:
                orientation = Orientation(self.stream.rotation_deg, self.stream.mirrored)
                return View(time_ns, self._convert(frame, colour, orientation))
        return None

    def _decode(self, frame: StampedFrame) -> list[av.VideoFrame]:
        # Copied into a packet of FFmpeg's own, which has the padding that decoders read into.
        packet = av.Packet(len(frame.payload))
        packet.update(bytes(frame.payload))
        packet.pts = frame.time_ns
        try:
            return self._decoder.decode(packet)
        except av.FFmpegError:
            return []
