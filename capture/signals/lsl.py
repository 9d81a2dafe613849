"""Lab Streaming Layer, through pylsl: its streams as sources, and our marks as one of them.

liblsl looks for streams on the whole local network, and serves ours to it, unless an `lsl_api.cfg` says
otherwise. So nothing here runs unless the user has asked for it.
"""

import socket
import time
from contextlib import suppress
from typing import Any

import numpy as np

from capture.errors import BadInputError, CaptureError
from capture.extras import install_command
from capture.signals.source import Layout, Samples, StreamLostError
from capture.signals.xdf import CORNERS
from capture.wire import now_ns

MARKS = "surround-rig"
"""The name of the stream that we publish."""

_SEARCH_S = 1.0
"""One search of the network. liblsl asks again after half a second."""
_SEARCHES = 5
"""Before a stream that was asked for is taken not to be there."""
_CONNECT_S = 5.0
_BUFFER_S = 60
"""liblsl holds this much for us, should the disk stall."""
_MOST_VALUES_AT_ONCE = 1 << 18
_SILENT_S = 5.0
"""A steady stream that is silent this long is looked for again, as a cut cable closes no connection."""


class LslSource:
    """The one stream of this name. After a loss it is found again, if it has the same channels."""

    played = False

    def __init__(self, name: str) -> None:
        self._pylsl, self._name = _pylsl(), name
        self._correction_s, self._ahead_ns, self._heard_s = 0.0, 0, 0.0
        for _ in range(_SEARCHES):
            found = self._pylsl.resolve_streams(_SEARCH_S)
            if any(info.name() == name for info in found):
                break
        else:
            others = ", ".join(sorted({info.name() for info in found}))
            there = f"These are: {others}." if others else "None is. Start the amplifier's LSL program."
            raise BadInputError(f"No Lab Streaming Layer stream named {name!r} is on the network. {there}")
        try:
            self._inlet, self.layout = self._connect(found)
        except RuntimeError as error:
            raise CaptureError(f"The stream {name!r} does not answer. Check its firewall.") from error

    def pull(self, timeout_s: float) -> Samples | None:
        # pylsl's errors for a lost stream and for a timeout are both of this class.
        try:
            if self._inlet is None:
                self._reconnect()
            most = _MOST_VALUES_AT_ONCE // len(self.layout.channels) if self.layout.format != "string" else 64
            values, stamps_s = self._inlet.pull_chunk(timeout_s, max(most, 1), as_numpy=True)
            if not len(stamps_s):
                if self.layout.rate_hz and time.monotonic() - self._heard_s > _SILENT_S:
                    raise StreamLostError
                return None
            # Samples that came just before a loss keep the last correction.
            with suppress(RuntimeError):
                self._correction_s = self._inlet.time_correction(_CONNECT_S)
        except (RuntimeError, StreamLostError, BadInputError) as error:
            self.close()
            raise StreamLostError from error
        self._heard_s, local_s = time.monotonic(), np.asarray(stamps_s) + self._correction_s
        sound = abs(local_s) < 2**62 / 1e9
        return Samples(
            np.rint(local_s[sound] * 1e9).astype(np.int64) + self._ahead_ns, np.array(values)[sound]
        )

    def close(self) -> None:
        self._inlet = None

    def _reconnect(self) -> None:
        inlet, layout = self._connect(self._pylsl.resolve_streams(_SEARCH_S))
        if layout != self.layout:
            raise StreamLostError
        self._inlet = inlet

    def _connect(self, found: list[Any]) -> tuple[Any, Layout]:
        named = [info for info in found if info.name() == self._name]
        if not named:
            raise StreamLostError
        if len(named) > 1:
            hosts = ", ".join(info.hostname() for info in named)
            raise BadInputError(
                f"{len(named)} streams are named {self._name!r}, on {hosts}. Rename all but one."
            )
        # liblsl's own recovery is silent, and a gap must be on record.
        inlet = self._pylsl.StreamInlet(named[0], max_buflen=_BUFFER_S, recover=False)
        layout = _layout(self._pylsl, inlet.info(_CONNECT_S))
        inlet.open_stream(_CONNECT_S)
        self._correction_s = inlet.time_correction(_CONNECT_S)
        self._ahead_ns, self._heard_s = _ahead_ns(self._pylsl), time.monotonic()
        return inlet, layout


class MarkOutlet:
    """Our marks, for another recorder to keep among its streams."""

    def __init__(self) -> None:
        self._pylsl = pylsl = _pylsl()
        info = pylsl.StreamInfo(
            MARKS, "Markers", 1, pylsl.IRREGULAR_RATE, "string", f"{MARKS} {socket.gethostname()}"
        )
        self._outlet = pylsl.StreamOutlet(info)

    def __call__(self, text: str, at_ns: int) -> None:
        self._outlet.push_sample([text], (at_ns - _ahead_ns(self._pylsl)) / 1e9)


def _pylsl() -> Any:
    try:
        import pylsl
    except ImportError:
        raise BadInputError(f"Lab Streaming Layer needs pylsl. Run {install_command('lsl')}.") from None
    return pylsl


def _ahead_ns(pylsl: Any) -> int:
    """How far the coordinator's clock is ahead of liblsl's, by the least interrupted of a few readings."""
    readings = [(now_ns(), pylsl.local_clock(), now_ns()) for _ in range(5)]
    before_ns, local_s, after_ns = min(readings, key=lambda reading: reading[2] - reading[0])
    return (before_ns + after_ns) // 2 - round(float(local_s) * 1e9)


def _layout(pylsl: Any, info: Any) -> Layout:
    channels, element = [], info.desc().child("channels").child("channel")
    for _ in range(info.channel_count()):
        channels.append(
            (element.child_value("label"), element.child_value("unit"), element.child_value("type"))
        )
        element = element.next_sibling("channel")
    # Every 8- and 16-bit integer is a 32-bit float, and every 32-bit one a double.
    formats = {
        pylsl.cf_string: "string",
        **dict.fromkeys((pylsl.cf_float32, pylsl.cf_int8, pylsl.cf_int16), "float32"),
    }
    format = formats.get(info.channel_format(), "double64")
    return Layout(
        info.name(),
        info.type(),
        info.nominal_srate(),
        format,
        tuple(channels),
        info.desc().child_value(CORNERS),
    )
