"""A phone's requests as the wire's messages. Whatever a phone sends is checked here."""

import struct
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from capture import wire
from capture.phones.troubles import STOPPAGES

MAX_MESSAGE_BYTES = 16 << 10
MAX_UPLOAD_BYTES = 4 << 20
MAX_UPLOAD_FRAMES = 256
_MAX_SIDE_PX = 4096
_RATES_HZ = 1, 240
_SETTINGS = (*wire.OPTICS, "size", "rate_hz", "focus")
_LENGTHS = struct.Struct(">II")
# What each codec's keyframe has in its first bytes: H.264's start code (Annex B), or VP8's (RFC 6386, 9.1).
_SIGNATURES = {"h264": b"\0\0\1", "vp8": b"\x9d\x01\x2a"}
_SIGNATURE_WITHIN_BYTES = 6
_Message = TypeVar("_Message", wire.Hello, wire.Echo, wire.Frame)


class MalformedError(ValueError):
    """The request is refused whole, and nothing of it reaches the coordinator."""


def read_hello(body: bytes, host: str) -> wire.Hello:
    """With only the settings that a phone has, and with `host` in place of what it says of itself."""
    hello = _decoded(body, wire.Hello)
    stream = hello.stream
    if hello.protocol != wire.PROTOCOL:
        raise MalformedError("it speaks another protocol")
    if stream.codec not in _SIGNATURES or stream.played:
        raise MalformedError("it is not live H.264 or VP8")
    if max(stream.size) > _MAX_SIDE_PX or not _RATES_HZ[0] <= stream.rate_hz <= _RATES_HZ[1]:
        raise MalformedError(
            f"a phone may film up to {_MAX_SIDE_PX} px a side, and at up to {_RATES_HZ[1]} Hz"
        )
    stream = wire.Stream(
        stream.codec,
        stream.size,
        stream.rate_hz,
        stream.stamps,
        stream.extradata,
        0,
        _settings(stream.granted),
    )
    return wire.Hello(hello.protocol, hello.name, hello.run, stream, host, "phone", _settings(hello.asked))


def read_echo(body: bytes) -> wire.Echo:
    echo = _decoded(body, wire.Echo)
    problem = STOPPAGES.get(echo.gap, "")
    return replace(echo, problem=problem, ended=echo.gap == "phone_left", frame_cpu_ns=0)


def read_frames(body: bytes, stream: wire.Stream) -> list[tuple[wire.Frame, bytes]]:
    """Each frame is its header's and its picture's lengths, as 32-bit big-endian integers, and then both."""
    frames: list[tuple[wire.Frame, bytes]] = []
    start = 0
    while start < len(body):
        if len(frames) == MAX_UPLOAD_FRAMES or start + _LENGTHS.size > len(body):
            raise MalformedError("it is cut short, or holds too many frames")
        header_bytes, picture_bytes = _LENGTHS.unpack_from(body, start)
        middle = start + _LENGTHS.size + header_bytes
        if not picture_bytes or middle + picture_bytes > len(body):
            raise MalformedError("a picture is missing or cut short")
        frame = _decoded(body[start + _LENGTHS.size : middle], wire.Frame)
        start = middle + picture_bytes
        picture = body[middle:start]
        signed = frame.keyframe or stream.codec == "h264"
        if signed and _SIGNATURES[stream.codec] not in picture[:_SIGNATURE_WITHIN_BYTES]:
            raise MalformedError(f"a picture is not {stream.codec}")
        frames.append((frame, picture))
    return frames


def _decoded(text: bytes, kind: type[_Message]) -> _Message:
    try:
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise MalformedError(str(error)[:200]) from error


def _settings(table: dict[str, str]) -> dict[str, str]:
    """They are shown in a terminal, which would obey control characters."""
    return {key: "".join(filter(str.isprintable, table[key]))[:200] for key in _SETTINGS if key in table}
