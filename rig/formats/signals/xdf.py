"""XDF, the file of Lab Streaming Layer. pyxdf puts its streams on one clock, across any resets."""

import io
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from capture.signals.xdf import CORNERS, is_ours
from rig.errors import InputError
from rig.formats.signals.labelled_plates import plates_in
from rig.model.notes import Note
from rig.model.signals import Mark, Plate, SignalChannel, SignalFile, SignalStream
from triangulate import Floats

_JITTER_S = 0.25
"""Within this time, some sample arrives without delay."""
_LEAST_LOSS_S = 0.003
"""A lasting step in the stamps that is smaller than this is not taken for lost samples."""
_STEADY_S = 10.0
"""An amplifier's rate is steady over this time, and its stamps' jitter averages out."""


def read_xdf(path: Path) -> SignalFile:
    """A file that was cut short reads up to the cut. One of ours is on the clock of its trial's stamps."""
    import pyxdf

    ours = is_ours(path)
    try:
        with _quietly():
            contents, _ = pyxdf.load_xdf(_whole_chunks(path), dejitter_timestamps=not ours)
    except Exception as error:
        # pyxdf fails in many ways on damage, and with a plain Exception.
        raise InputError("xdf_damaged", path=path) from error
    streams: list[SignalStream] = []
    plates: list[Plate] = []
    marks: list[Mark] = []
    notes: list[Note] = []
    for content in contents:
        info, time_s, values = content["info"], content["time_stamps"], content["time_series"]
        if _text(info, "channel_format") == "string" or _text(info, "type").casefold() == "markers":
            texts = (" ".join(map(str, sample)).strip() for sample in values)
            marks += map(Mark, time_s.tolist(), texts)
        elif len(time_s) > 1:
            time_s = _without_jitter(time_s, float(_text(info, "nominal_srate"))) if ours else time_s
            rising = time_s > np.append(-np.inf, np.maximum.accumulate(time_s)[:-1])
            values = np.where(np.isfinite(values), values, np.nan)[rising]
            name = _text(info, "name") or path.stem
            streams.append(SignalStream(name, time_s[rising], _channels(info, values.shape[1]), values))
            found, doubts = plates_in(streams[-1], _corners_m(info))
            plates += found
            notes += doubts
    return SignalFile(path.stem, tuple(streams), tuple(plates), tuple(sorted(marks)), notes=tuple(notes))


def _whole_chunks(path: Path) -> str | io.BytesIO:
    """The file, or as much of it as is whole. pyxdf fails on a cut within a chunk's first bytes."""
    size, end = path.stat().st_size, 4
    with path.open("rb") as file:
        while end < size:
            file.seek(end)
            if (width := file.read(1)[0]) not in (1, 4, 8):
                break  # This is damage, past which pyxdf finds its own way.
            if (following := end + 1 + width + int.from_bytes(file.read(width), "little")) > size:
                file.seek(0)
                return io.BytesIO(file.read(end))
            end = following
    return str(path)


def _without_jitter(time_s: Floats, nominal_hz: float) -> Floats:
    """Each unbroken run of stamps, evened out. pyxdf's own line would run across a gap of under a second.

    Jitter only delays some stamps. Where samples are lost, even the promptest stamps are late from then on.
    """
    from scipy.ndimage import minimum_filter1d, uniform_filter1d

    reach = max(round(_JITTER_S * nominal_hz), 1)
    if not nominal_hz > 0 or len(time_s) <= 2 * reach:
        return time_s
    period_s = np.median(time_s[reach:] - time_s[:-reach]) / reach
    late_s = time_s - period_s * np.arange(len(time_s))
    before_s = minimum_filter1d(late_s, reach, mode="nearest", origin=(reach - 1) // 2)
    after_s = minimum_filter1d(late_s, reach, mode="nearest", origin=-(reach // 2))
    least_s = max(period_s / 2, _LEAST_LOSS_S)
    lost = (after_s[1:] - before_s[:-1] > least_s) & (np.diff(late_s) > least_s)
    # At either end there are too few stamps to tell a small loss from a late burst.
    lost[:reach] &= np.diff(late_s[: reach + 1]) > _JITTER_S / 5
    lost[-reach:] &= np.diff(late_s[-reach - 1 :]) > _JITTER_S / 5
    evened = []
    for run_s in np.split(time_s, np.flatnonzero(lost) + 1):
        counts = np.arange(len(run_s))
        line_s = np.polyval(np.polyfit(counts, run_s, 1), counts) if len(run_s) > 2 else run_s
        evened.append(line_s + uniform_filter1d(run_s - line_s, max(round(_STEADY_S * nominal_hz), 1)))
    return np.concatenate(evened)


def _channels(info: Mapping[str, Any], count: int) -> tuple[SignalChannel, ...]:
    described = _child(_child(info, "desc"), "channels").get("channel", [])
    each = (entry or {} for entry in (described if len(described) == count else [{}] * count))
    return tuple(
        SignalChannel(
            _text(entry, "label") or f"channel {number}",
            _text(entry, "unit"),
            _text(entry, "type") or _text(info, "type"),
        )
        for number, entry in enumerate(each, start=1)
    )


def _corners_m(info: Mapping[str, Any]) -> Floats | None:
    try:
        return np.array(_text(_child(info, "desc"), CORNERS).split(), float).reshape(4, 3)
    except ValueError:
        return None


def _child(element: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    first = (element.get(name) or [None])[0] if isinstance(element, Mapping) else None
    return first if isinstance(first, Mapping) else {}


def _text(element: Mapping[str, Any], name: str) -> str:
    first = (element.get(name) or [None])[0] if isinstance(element, Mapping) else None
    return first.strip() if isinstance(first, str) else ""


@contextmanager
def _quietly() -> Iterator[None]:
    """pyxdf logs an error for the cut end of a crashed recording, and a warning for each clock reset."""
    logger = logging.getLogger("pyxdf")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)
