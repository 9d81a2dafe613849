"""Pictures of what the cameras see now, decoded in the caller's thread from frames that are kept anyway."""

from collections import deque
from dataclasses import dataclass
from typing import cast

import av

from capture.pictures import Colour, Converter, Picture
from capture.video_writer import StampedFrame
from capture.wire import Stream


@dataclass(frozen=True)
class View:
    time_ns: int
    picture: Picture


class Preview:
    """One camera's decoder."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        decoder = av.CodecContext.create("libdav1d" if stream.codec == "av1" else stream.codec, "r")
        self._decoder = cast(av.VideoCodecContext, decoder)
        self._decoder.extradata = stream.extradata or None
        self._decoder.width, self._decoder.height = stream.size
        self._convert = Converter()
        self._undecoded: dict[int, StampedFrame] = {}
        self._decoded: deque[av.VideoFrame] = deque(maxlen=4)
        self._fed = -1

    def advance(self, recent: list[StampedFrame]) -> list[int]:
        """Take in the latest frames, which begin with a keyframe, and return the times that can be shown."""
        if self._decoder.codec.intra_only:
            self._undecoded = {frame.time_ns: frame for frame in recent}
            return list(self._undecoded)
        if recent and recent[0].sequence > self._fed + 1:
            self._decoder.flush_buffers()
        for frame in recent:
            if frame.sequence > self._fed:
                self._decoded.extend(self._decode(frame))
                self._fed = frame.sequence
        return [frame.pts for frame in self._decoded if frame.pts is not None]

    def view(self, time_ns: int, colour: Colour) -> View | None:
        frames = self._decode(self._undecoded[time_ns]) if time_ns in self._undecoded else self._decoded
        for frame in frames:
            if frame.pts == time_ns:
                return View(time_ns, self._convert(frame, colour, self.stream.rotation_deg))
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
