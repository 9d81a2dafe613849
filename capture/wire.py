"""The messages between a daemon and the coordinator. docs/reference/protocol.md is their specification."""

import time
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from capture.limits import MAX_SIDE_PX

PROTOCOL = 1
SILENCE_NS = 3_000_000_000
"""After this long without a message, either side takes the connection for broken."""

now_ns = time.perf_counter_ns
"""The only clock that capture reads. It never steps, and is fine-grained on Windows too."""

# Bounded so that sums of a few still fit in 64 bits.
Ns = Annotated[int, Meta(ge=-(2**61), le=2**61)]
Count = Annotated[int, Meta(ge=0, le=2**53)]
Text = Annotated[str, Meta(max_length=1000)]
Table = Annotated[dict[Annotated[str, Meta(pattern=r"\A[a-z0-9_]{1,40}\Z")], Text], Meta(max_length=64)]
Reason = Annotated[str, Meta(pattern=r"\A[a-z_]{0,40}\Z")]
Side = Annotated[int, Meta(gt=0, le=MAX_SIDE_PX)]
Codec = Literal["mjpeg", "h264", "hevc", "mpeg4", "mpeg2video", "vp8", "vp9", "av1", "prores", "ffv1"]
Stamps = Literal["exposure", "driver", "camera", "arrival", "recorded", "unsynchronised"]
OPTICS = ("lens", "zoom", "orientation")
"""The granted settings that a calibration holds for, and no others."""


class Stream(msgspec.Struct, frozen=True):
    """What a source delivers."""

    codec: Codec
    size: tuple[Side, Side]
    rate_hz: Annotated[float, Meta(ge=0, le=100_000)]
    """What the camera claims, or 0."""
    stamps: Stamps
    extradata: Annotated[bytes, Meta(max_length=1 << 20)] = b""
    rotation_deg: Annotated[int, Meta(ge=-360, le=360)] = 0
    granted: Table = {}
    mirrored: bool = False
    """Left and right are to be exchanged, after the rotation."""

    @property
    def played(self) -> bool:
        """The frames exist already or are made to order: they can wait, and their stamps count from 0."""
        return self.stamps in ("recorded", "unsynchronised")

    @property
    def raw(self) -> bool:
        """The camera's frames can't be stored as they come, so its daemon compresses them."""
        return self.granted.get("format", self.codec) != self.codec

    @property
    def shown_size(self) -> tuple[int, int]:
        return self.size[::-1] if self.rotation_deg % 180 else self.size

    @property
    def optics(self) -> dict[str, str]:
        """Empty for a camera that has no choice of lens, zoom or orientation."""
        return {setting: self.granted[setting] for setting in OPTICS if setting in self.granted}

    def continues(self, other: "Stream") -> bool:
        """Can the frames of both go into one video?"""
        same_format = (self.codec, self.size, self.played) == (other.codec, other.size, other.played)
        return same_format and self.optics == other.optics


class _Message(msgspec.Struct, frozen=True, tag_field="type", tag=str.lower):
    pass


class Hello(_Message, frozen=True):
    protocol: int
    name: Text
    run: Text
    stream: Stream
    host: Text = ""
    source: Text = ""
    asked: Table = {}
    cores: Count = 0
    """Of the daemon's machine; 0 if it doesn't tell."""


class Frame(_Message, frozen=True, omit_defaults=True):
    """The picture follows, as the message's second part."""

    sequence: Count
    stamp_ns: Ns
    keyframe: bool = True
    lead_ns: Annotated[int, Meta(ge=0, le=2**40)] = 0
    gap: Reason = ""
    clock: Count = 0
    """Which of the daemon's clocks gave the stamp. A browser's begins again with each load of its page."""


class Echo(_Message, frozen=True):
    sent_ns: Ns
    received_ns: Ns
    replied_ns: Ns
    next_sequence: Count
    problem: Text = ""
    ended: bool = False
    frame_cpu_ns: Count = 0
    """The processor time that reading and compressing a frame has lately taken."""
    gap: Reason = ""
    """Why frames are being lost now, in case no later frame comes to say so."""
    clock: Count = 0


class Probe(_Message, frozen=True):
    sent_ns: Ns


class Welcome(_Message, frozen=True):
    next_sequence: Count
    from_ns: Ns = 0


class Ack(_Message, frozen=True):
    received: Count
    stored: Count
    recording: bool


class Refuse(_Message, frozen=True):
    reason: str


class Bye(_Message, frozen=True):
    pass


class _Versioned(msgspec.Struct):
    protocol: int = PROTOCOL


class ProtocolError(Exception):
    """The peer is dropped, and told this."""


FromDaemon = Hello | Frame | Echo
FromCoordinator = Probe | Welcome | Ack | Refuse | Bye

encode = msgspec.msgpack.Encoder().encode
_from_daemon = msgspec.msgpack.Decoder(FromDaemon)
_from_coordinator = msgspec.msgpack.Decoder(FromCoordinator)
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


def decode_from_daemon(header: bytes) -> FromDaemon:
    try:
        message: FromDaemon = _from_daemon.decode(header)
    except _UNREADABLE as error:
        # Another version's hello may have other fields, and deserves the better explanation.
        _check_version(_version_in(header))
        raise ProtocolError(f"it sent a malformed message ({str(error)[:200]})") from error
    if isinstance(message, Hello):
        _check_version(message.protocol)
    return message


def decode_from_coordinator(header: bytes) -> FromCoordinator:
    try:
        message: FromCoordinator = _from_coordinator.decode(header)
    except _UNREADABLE as error:
        raise ProtocolError(f"it sent a malformed message ({str(error)[:200]})") from error
    return message


def _version_in(header: bytes) -> int:
    try:
        return msgspec.msgpack.decode(header, type=_Versioned).protocol
    except _UNREADABLE:
        return PROTOCOL


def _check_version(version: int) -> None:
    if version != PROTOCOL:
        raise ProtocolError(
            f"it speaks protocol {version} and the coordinator {PROTOCOL}; install the same version on both"
        )
