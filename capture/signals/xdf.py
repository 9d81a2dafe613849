"""Writing one stream as XDF, the format of Lab Streaming Layer's own recorder.

The file is a row of chunks, each with its length, so one that was never closed reads up to the cut.
"""

import os
import struct
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from capture.signals.source import Layout, Samples

CORNERS = "corners_m"
"""The element of a stream's description that says where a plate lies."""

_FILE_HEADER, _STREAM_HEADER, _SAMPLES, _CLOCK_OFFSET = 1, 2, 3, 4
_STREAM_ID = struct.pack("<I", 1)
_OURS = b"<info><version>1.0</version><surround_rig>1</surround_rig></info>"
_TYPES = {"float32": "<f4", "double64": "<f8"}


class XdfWriter:
    """Stamps are stored in seconds from `zero_ns`, already on the coordinator's clock."""

    def __init__(self, path: Path, layout: Layout, zero_ns: int) -> None:
        self._layout, self._zero_ns = layout, zero_ns
        self._file = path.open("xb")
        self._write(
            b"XDF:"
            + _chunk(_FILE_HEADER, _OURS)
            + _chunk(_STREAM_HEADER, _STREAM_ID + _header(layout))
            + _chunk(_CLOCK_OFFSET, _STREAM_ID + struct.pack("<2d", 0, 0))
        )

    def write(self, samples: Samples) -> None:
        times_s = (samples.times_ns - self._zero_ns) / 1e9
        if self._layout.format == "string":
            body = b"".join(
                struct.pack("<Bd", 8, time_s) + b"".join(_length(len(text)) + text for text in sample)
                for time_s, sample in zip(times_s, samples.values, strict=True)
            )
        else:
            values = _TYPES[self._layout.format], (len(self._layout.channels),)
            rows = np.empty(len(times_s), [("stamp_bytes", "u1"), ("time_s", "<f8"), ("values", *values)])
            rows["stamp_bytes"], rows["time_s"], rows["values"] = 8, times_s, samples.values
            body = rows.tobytes()
        self._write(_chunk(_SAMPLES, _STREAM_ID + _length(len(times_s)) + body))

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()

    def _write(self, content: bytes) -> None:
        self._file.write(content)
        self._file.flush()


def is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return b"<surround_rig>" in file.read(len(_OURS) + 16)


def _header(layout: Layout) -> bytes:
    info = Element("info")
    facts = {"name": layout.name, "type": layout.kind, "channel_count": len(layout.channels)}
    for name, value in (facts | {"nominal_srate": layout.rate_hz, "channel_format": layout.format}).items():
        SubElement(info, name).text = str(value)
    description = SubElement(info, "desc")
    channels = SubElement(description, "channels")
    for texts in layout.channels:
        channel = SubElement(channels, "channel")
        for name, text in zip(("label", "unit", "type"), texts, strict=True):
            SubElement(channel, name).text = text
    if layout.corners_m:
        SubElement(description, CORNERS).text = layout.corners_m
    return tostring(info, encoding="unicode").encode(errors="replace")


def _chunk(tag: int, content: bytes) -> bytes:
    return _length(2 + len(content)) + struct.pack("<H", tag) + content


def _length(count: int) -> bytes:
    return struct.pack("<BI", 4, count)
