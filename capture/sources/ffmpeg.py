"""A live camera that FFmpeg reads: USB on any system, RTSP or HTTP."""

import errno
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple, cast, get_args

import av

from capture.errors import CaptureError
from capture.limits import check_size
from capture.sources import Packet, Source
from capture.sources.stamping import Anchor
from capture.wire import Codec, Stamps, Stream, now_ns

OPEN_S, READ_S = 10.0, 4.0
"""How long a camera may take to answer, and to send its next frame."""
# What FFmpeg read ahead while it examined the stream comes in a burst, at times that mean nothing.
_SETTLE_NS = 300_000_000
# Where nothing tells the rate, FFmpeg guesses a frame for each tick of the stream's clock.
_SLOWEST_TICK_HZ = 1000


class _Arrival(NamedTuple):
    """A packet, with what the camera says of it."""

    arrival_ns: int
    packet: "av.Packet[Any]"
    shown_ns: int | None
    lead_ns: int
    """How long before it is shown the frame is decoded."""


def storable_codec(context: av.VideoCodecContext) -> Codec | None:
    """The codec's name if its packets can be stored as they are."""
    name = context.codec.canonical_name
    return cast(Codec, name) if name in get_args(Codec) else None


def live_source(
    container: av.container.InputContainer, label: str, granted: dict[str, str], set_hz: float = 0.0
) -> Source:
    """`set_hz` is the rate that the camera was set to. It counts if the stream declares none, as on macOS."""
    if not container.streams.video or container.streams.video[0].codec_context is None:
        raise CaptureError(
            f"{label} sends no video that can be read. Check the address and the camera's mode."
        )
    video = container.streams.video[0]
    context = video.codec_context
    if not context.width:
        raise CaptureError(f"{label} answers but sends no frames. Check that the camera is running.")
    check_size(label, context.width, context.height)
    codec = storable_codec(context)
    if codec is None:
        # Slow to load, so only where it is needed, and now: later the camera would seem to have stalled.
        from capture.sources.jpeg import Compressor
    arriving = _arriving(container, label)
    # Multipart JPEG has no times, and FFmpeg makes some up.
    untimed = container.format.name in ("mpjpeg", "mjpeg", "jpeg_pipe")
    anchor = Anchor()
    stamps: Stamps = "arrival"
    settled_ns = now_ns() + _SETTLE_NS
    for arrival_ns, _, shown_ns, lead_ns in arriving:
        if not untimed and shown_ns is not None:
            # Some drivers stamp the end of a frame that they hand over early.
            near = abs(arrival_ns - shown_ns) < 2_000_000_000
            # DirectShow's clock also counts from the boot, but is not ours.
            stamps = "driver" if near and sys.platform != "win32" else "camera"
            anchor.place(shown_ns - lead_ns, arrival_ns)
        if arrival_ns > settled_ns:
            break

    def stamp(arrival: _Arrival) -> tuple[int, int]:
        arrival_ns, _, shown_ns, lead_ns = arrival
        if stamps == "arrival" or shown_ns is None:
            return arrival_ns, 0
        if stamps == "driver":
            return shown_ns, lead_ns
        return anchor.place(shown_ns - lead_ns, arrival_ns) + lead_ns, lead_ns

    def untouched(_: int) -> Iterator[Packet]:
        for arrival in arriving:
            stamp_ns, lead_ns = stamp(arrival)
            keyframe = arrival.packet.is_keyframe or codec == "mjpeg"
            yield Packet(stamp_ns, bytes(arrival.packet), keyframe, lead_ns)

    def compressed(_: int) -> Iterator[Packet]:
        compress = Compressor()
        for arrival in arriving:
            stamp_ns = stamp(arrival)[0]
            try:
                frames = context.decode(arrival.packet)
            except av.FFmpegError:
                continue  # The hole in the stamps puts it on record.
            for frame in frames:
                yield Packet(stamp_ns, compress(frame))

    rates_hz = (float(rate or 0) for rate in (video.average_rate, set_hz, video.guessed_rate))
    rate_hz = 0.0 if untimed else next((hz for hz in rates_hz if 0 < hz < _SLOWEST_TICK_HZ), 0.0)
    granted = {"format": context.codec.canonical_name, **granted}
    extradata = (context.extradata or b"") if codec else b""
    stream = Stream(codec or "mjpeg", (context.width, context.height), rate_hz, stamps, extradata, 0, granted)
    return Source(stream, untouched if codec else compressed)


def _arriving(container: av.container.InputContainer, label: str) -> Iterator[_Arrival]:
    last_ns = now_ns()
    while True:
        try:
            arrival = _read(container)
        except av.FFmpegError as error:
            # AVFoundation may not wait for the next frame, but say to try again.
            if error.errno == errno.EAGAIN and now_ns() - last_ns < READ_S * 1e9:
                time.sleep(0.002)
                continue
            # The error's own text holds the URL, password and all.
            raise CaptureError(f"{label} stopped sending ({cause_of(error)}). Check its cable.") from None
        if arrival is None:
            raise CaptureError(f"{label} ended its stream. Check that the camera is running.")
        last_ns = arrival.arrival_ns
        yield arrival


def _read(container: av.container.InputContainer) -> _Arrival | None:
    """The next packet that isn't empty, or None at the end.

    A V4L2 packet points into the driver's buffer, and freeing it after the container has closed writes to
    freed memory. So none outlives this call: not in a waiting generator, a decoder or a traceback.
    """
    copied = container.format.name.startswith(("video4linux", "v4l2"))
    with closing(container.demux(container.streams.video[0])) as packets:  # type: ignore[type-var]
        arrivals = map(partial(_arrival, copied=copied), packets)
        return next((arrival for arrival in arrivals if arrival.packet.size), None)


def _arrival(packet: Any, copied: bool) -> _Arrival:
    arrival_ns, kept = now_ns(), packet
    if copied:
        kept = av.Packet(packet.size)
        kept.is_keyframe = packet.is_keyframe
        if packet.size:
            kept.update(packet)
    if packet.pts is None or not packet.time_base:
        return _Arrival(arrival_ns, kept, None, 0)
    tick_ns = packet.time_base * 10**9
    lead = 0 if packet.dts is None else max(packet.pts - packet.dts, 0)
    return _Arrival(arrival_ns, kept, round(packet.pts * tick_ns), round(lead * tick_ns))


def cause_of(error: av.FFmpegError) -> str:
    return "no answer in time" if isinstance(error, av.ExitError) else str(error.strerror)
