"""Channels as plate and EMG software export them to CSV: any lines of its own, a header, and the samples.

A row's time comes from a column of times, or else from its number and a rate among those first lines. Each
column of times begins a stream, since Delsys gives each sensor its own.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from pathlib import Path

import numpy as np

from rig.errors import InputError
from rig.formats.markers import checked_times
from rig.formats.signals.labelled_plates import plates_in
from rig.formats.signals.units import KNOWN_UNITS, SECONDS, metres_per_unit_of, unit_key
from rig.formats.tables import cells_of, is_number, key, numbers, rows_in
from rig.model.signals import Mark, Plate, SignalChannel, SignalFile, SignalStream
from triangulate import Floats

_Row = tuple[int, Sequence[str]]
"""A line's number in the file, and its cells."""

_LONGEST_PREAMBLE = 300
"""Lines before the samples. Delsys writes a few for each channel."""
_ROWS_AT_ONCE = 20_000
"""Cells are held as text for this many rows at a time, as text takes ten times the memory of numbers."""
_TIME = re.compile(r"(abs_|rel_)?(time|timestamp|t|seconds)|x_s|.*time_series")
_COUNTS = ("frame", "sub_frame", "subframe", "sample", "samples", "index", "")
_MARKS = ("marker", "markers", "mark", "marks", "event", "events", "marker_name")
_RATE = re.compile(r"(sampl\w+_)?(frequency|rate)(_hz)?|devices")
"""What stands before the rate. Vicon writes it alone on the line under `Devices`."""
_SLOWEST_RATE_HZ = 5.0
"""Times with no unit that give a lower rate than this in seconds are in some other unit."""
_QUALISYS_CORNERS = ("posx_posy", "negx_posy", "negx_negy", "posx_negy")


@dataclass(frozen=True)
class _Header:
    channels: tuple[SignalChannel, ...]
    preamble: list[Sequence[str]]
    first_row: int
    """The place of the first sample among the rows that hold anything."""


def read_table_signals(path: Path) -> SignalFile:
    rows = _filled(rows_in(path))
    start = list(islice(rows, _LONGEST_PREAMBLE))
    if (header := _header(start)) is None:
        raise InputError("signals_without_header", path=path)
    roles = [
        "remarks" if role == "channel" and _holds_words(start[header.first_row :], column) else role
        for column, role in enumerate(map(_role, header.channels))
    ]
    lines, values, texts = _samples(chain(start[header.first_row :], rows), header.channels, roles, path)
    streams = _streams(path, header, roles, lines, values)
    time_s = _times_s(path, header, roles, values, 0)
    marks = tuple(Mark(float(time_s[row]), text) for row, text in texts if np.isfinite(time_s[row]))
    corners_m = _corners_m(header.preamble)
    found = [plates_in(stream, corners_m) for stream in streams]
    plates = tuple(_in_lab(plate, header.preamble) for plates, _ in found for plate in plates)
    return SignalFile(path.stem, streams, plates, marks, notes=tuple(chain(*(notes for _, notes in found))))


def header_of(path: Path) -> tuple[SignalChannel, ...]:
    """The channels that a table names, with none for a file that is no such table."""
    with suppress(InputError, OSError):
        if header := _header(list(islice(_filled(rows_in(path)), _LONGEST_PREAMBLE))):
            return header.channels
    return ()


def _filled(rows: Iterable[_Row]) -> Iterator[_Row]:
    return ((line, cells) for line, cells in rows if any(map(str.strip, cells)))


def _header(rows: list[_Row]) -> _Header | None:
    """It is the last row of names before the first samples. Rows of units or rates may lie between."""
    table = [[cell.strip() for cell in cells] for _, cells in rows]
    doubtful = None
    for place, names in enumerate(table):
        if not _is_names(names):
            continue
        first = place + 1
        while first < len(table) and _is_units(table[first]):
            first += 1
        marked = [column for column, name in enumerate(names) if key(name) in _MARKS]
        units = table[place + 1] if first > place + 1 else []
        devices = table[place - 1] if place and "sub_frame" in map(key, names) else []
        header = _Header(_channels(names, units, devices), list(table[:place]), first)
        if first < len(table) and all(_is_sample(row, marked) for row in table[first : first + 2]):
            return header
        # If nothing better comes, reading under this row names the cell that is no number.
        if not doubtful and first < len(table) and {"time", "channel"} <= set(map(_role, header.channels)):
            doubtful = header
    return doubtful


def _is_names(row: Sequence[str]) -> bool:
    filled = [cell for cell in row if cell]
    return (
        2 * sum(map(is_number, filled)) < len(filled) + 1 and not is_number(filled[0]) and not _is_units(row)
    )


def _is_units(row: Sequence[str]) -> bool:
    """Also a row of Delsys's rates, such as `1259.26 Hz`."""
    words = [unit_key(re.sub(r"^[\d.,]+\s", "", cell)) for cell in row if cell not in ("", "-")]
    return 2 * sum(word in KNOWN_UNITS or word in ("hz", "unit", "units") for word in words) > len(words)


def _is_sample(row: Sequence[str], marked: Sequence[int]) -> bool:
    cells = [cell for column, cell in enumerate(row) if cell and column not in marked]
    return bool(cells) and is_number(cells[0]) and 2 * sum(map(is_number, cells)) > len(cells)


def _channels(
    names: Sequence[str], units: Sequence[str], devices: Sequence[str]
) -> tuple[SignalChannel, ...]:
    """Vicon names a device above the first of its columns."""
    channels, device = [], ""
    for column, name in enumerate(names):
        device = (devices[column] if column < len(devices) else "") or device
        label, unit = name, units[column] if column < len(units) else ""
        found = re.fullmatch(r"(.*?)\s*(?:[(\[]([^()\[\]]+)[)\]]|,\s*(\S+))", name)
        if found and unit_key(stated := found[2] or found[3]) in KNOWN_UNITS:
            label, unit = found[1], stated
        unit = "" if unit[:1].isdigit() or unit == "-" else unit.strip("()[]")
        channels.append(SignalChannel(f"{device} {label}".strip() if label else "", unit))
    return tuple(channels)


def _role(channel: SignalChannel) -> str:
    name = key(channel.label)
    stem, _, last = name.rpartition("_")
    if (
        _TIME.fullmatch(name)
        or (last in SECONDS and _TIME.fullmatch(stem))
        or unit_key(channel.unit) in SECONDS
    ):
        return "time"
    return "count" if name in _COUNTS else "mark" if name in _MARKS else "channel"


def _holds_words(rows: Iterable[_Row], column: int) -> bool:
    """Whether a column has words alone, such as a subject's name or remarks."""
    cells = [cell for _, row in rows for cell in map(str.strip, row[column : column + 1]) if cell]
    return bool(cells) and all(cell[0].isalpha() and not is_number(cell) for cell in cells)


def _seconds(channel: SignalChannel) -> float:
    return SECONDS.get(unit_key(channel.unit) or key(channel.label).rpartition("_")[2], 1.0)


def _samples(
    rows: Iterator[_Row], channels: Sequence[SignalChannel], roles: Sequence[str], path: Path
) -> tuple[list[int], Floats, list[tuple[int, str]]]:
    """Each row's line, the (row, column) values, and the row and the text of each mark."""
    lines: list[int] = []
    blocks, marks, rows = [], [], _to_next_section(rows)
    while block := list(islice(rows, _ROWS_AT_ONCE)):
        cells = cells_of(block, path)
        if (spilt := cells.iloc[:, len(channels) :].map(is_number).any(axis="columns")).any():
            raise InputError("row_wider_than_header", path=path, line=spilt.idxmax())
        cells = cells.reindex(columns=range(len(channels)), fill_value="").astype(object)
        for column, role in enumerate(roles):
            if role == "mark":
                texts = enumerate(cells[column], start=len(lines))
                marks += [(row, text) for row, text in texts if text not in ("", "0")]
            if role in ("mark", "remarks") or not channels[column].label:
                cells[column] = ""
        blocks.append(numbers(cells.set_axis([channel.label for channel in channels], axis="columns"), path))
        lines += list(cells.index)
    return lines, np.concatenate(blocks), marks


def _to_next_section(rows: Iterator[_Row]) -> Iterator[_Row]:
    """Vicon goes on with other sections, each under a title alone on its line."""
    for line, cells in rows:
        if cells[0][:1].isalpha() and not any(map(str.strip, cells[1:])) and not is_number(cells[0]):
            return
        yield line, cells


def _streams(
    path: Path, header: _Header, roles: Sequence[str], lines: list[int], values: Floats
) -> tuple[SignalStream, ...]:
    columns_by_times: dict[bytes, tuple[Floats, list[int]]] = {}
    for column in (column for column, role in enumerate(roles) if role == "channel"):
        time_s = _times_s(path, header, roles, values, column)
        columns_by_times.setdefault(time_s.tobytes(), (time_s, []))[1].append(column)
    streams = []
    for number, (time_s, columns) in enumerate(columns_by_times.values(), start=1):
        # A slower sensor's columns end before the others.
        count = len(np.trim_zeros(np.isfinite(time_s) | np.isfinite(values[:, columns]).any(axis=1), "b"))
        if count > 1:
            time_s = _sound_times(time_s[:count], lines, path)
            name = path.stem if number == 1 else f"{path.stem}-{number}"
            streams.append(
                SignalStream(
                    name, time_s, tuple(header.channels[c] for c in columns), values[:count, columns]
                )
            )
    return tuple(streams)


def _times_s(path: Path, header: _Header, roles: Sequence[str], values: Floats, column: int) -> Floats:
    """A column's times are the nearest to its left, or else the first."""
    if not (clocks := [place for place, role in enumerate(roles) if role == "time"]):
        return _counted_s(path, header, values)
    clock = max((place for place in clocks if place < column), default=clocks[0])
    return values[:, clock] * _seconds(header.channels[clock])


def _sound_times(time_s: Floats, lines: list[int], path: Path) -> Floats:
    """Times that rise. Those written with too few decimals for their rate repeat, and are spread evenly."""
    steps_s = np.diff(time_s)
    if (steps_s == 0).mean() > 0.1 and (steps_s >= 0).all() and steps_s.any():
        even_s = np.polyval(np.polyfit(np.arange(len(time_s)), time_s, 1), np.arange(len(time_s)))
        time_s = (
            np.asarray(even_s, np.float64)
            if abs(even_s - time_s).max() < steps_s[steps_s > 0].min()
            else time_s
        )
    time_s = checked_times(time_s, lines, path)
    if (rate_hz := 1 / np.median(np.diff(time_s))) < _SLOWEST_RATE_HZ:
        raise InputError("signal_times_not_seconds", path=path, rate_hz=rate_hz)
    return time_s


def _counted_s(path: Path, header: _Header, values: Floats) -> Floats:
    """Times from the rate. Vicon's frames count from 1, and a cropped trial begins with a later one."""
    cells = [cell for row in header.preamble for cell in re.split(r"\s*[:=]\s*|\t", "\t".join(row)) if cell]
    rates = (after for cell, after in pairwise(cells) if _RATE.fullmatch(key(cell)))
    found = next(filter(None, (re.fullmatch(r"(\d+[.,]?\d*)\s*(?i:hz)?", rate) for rate in rates)), None)
    if not found or not (rate_hz := float(found[1].replace(",", "."))):
        raise InputError("signals_without_times", path=path)
    names = [key(channel.label) for channel in header.channels]
    if {"frame", "sub_frame"} <= set(names):
        frame, part = values[:, names.index("frame")], values[:, names.index("sub_frame")]
        return np.asarray(((frame - 1) * (np.fmax.reduce(part) + 1) + part) / rate_hz)
    return np.arange(len(values)) / rate_hz


def _corners_m(preamble: Sequence[Sequence[str]]) -> Floats | None:
    """Qualisys writes a file for each plate, with its corners in the lab's axes."""
    given = {key(row[0]): row[1].replace(",", ".") for row in preamble if len(row) > 1}
    with suppress(KeyError, ValueError):
        names = (f"force_plate_corner_{corner}_{axis}" for corner in _QUALISYS_CORNERS for axis in "xyz")
        corners: Floats = np.array([float(given[name]) for name in names]).reshape(4, 3)
        if np.linalg.norm(np.cross(corners[0] - corners[2], corners[1] - corners[3])) > 0:
            return corners * metres_per_unit_of(float(np.linalg.norm(corners[0] - corners[1])))
    return None


def _in_lab(plate: Plate, preamble: Sequence[Sequence[str]]) -> Plate:
    """Qualisys says whether the load is in the plate's own axes, while the corners are in the lab's."""
    local = any(key(row[0]) == "description" and "local" in " ".join(row).casefold() for row in preamble)
    return plate.laid_at(plate.corners_m) if local and plate.corners_m is not None else plate
