"""A C3D's analog channels, and the force plates that its `FORCE_PLATFORM` group makes of them."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain, islice, repeat
from typing import Any

import numpy as np

from rig.formats.signals.units import NEWTON_METRES, metres_per_unit_of, unit_key
from rig.model.notes import Note
from rig.model.signals import Mark, Plate, SignalChannel, SignalFile, SignalStream
from triangulate import Floats

_Group = Mapping[str, Any]

DRAWN_ROUND = "Corners unknown: drawn round the centre of pressure"
"""Describes the channels of a plate of ours whose corners are not its true edges."""

_CHANNELS_BY_TYPE = {1: 6, 2: 6, 3: 8, 4: 6}
"""Type 1 gives a centre of pressure, 2 moments, 3 Kistler's eight sensors, and 4 moments through a matrix."""


def signals_of(name: str, groups: Mapping[str, _Group], analogs: Floats, time_s: Floats) -> SignalFile:
    """`analogs` is (channel, sample), already scaled by the `ANALOG` group."""
    marks = _marks(groups.get("EVENT", {}))
    if not analogs.size:
        return SignalFile(name, marks=marks)
    texts = (
        _texts(groups.get("ANALOG", {}), key, len(analogs)) for key in ("LABELS", "UNITS", "DESCRIPTIONS")
    )
    channels = tuple(
        SignalChannel(label or f"channel {number}", unit, description)
        for number, (label, unit, description) in enumerate(zip(*texts, strict=True), start=1)
    )
    stream = SignalStream(name, time_s, channels, np.where(np.isfinite(analogs), analogs, np.nan).T)
    group, plates, notes = groups.get("FORCE_PLATFORM", {}), [], []
    if wrapped := _unwrap(stream.values, groups.get("ANALOG", {}), group):
        notes.append(Note("channels_unwrapped", file=name, channels=[channels[c].label for c in wrapped]))
    used = int(_first_number(group.get("USED", ())) or 0)
    for index, kind in enumerate(np.ravel(group.get("TYPE", ()))[:used].tolist()):
        if kind not in _CHANNELS_BY_TYPE:
            notes.append(Note("plate_type_unknown", file=name, plate=index + 1, type=kind))
            continue
        # Labs leave plates half set up, which must not cost them the others.
        try:
            plates.append(_plate(group, index, int(kind), stream))
        except (KeyError, IndexError, ValueError, TypeError):
            notes.append(Note("plate_incomplete", file=name, plate=index + 1))
    mass_kg = _first_number(groups.get("PROCESSING", {}).get("Bodymass", ()))
    return SignalFile(name, (stream,), tuple(plates), marks, mass_kg, tuple(notes))


def _unwrap(values: Floats, analog: _Group, plates: _Group) -> list[int]:
    """Mend, in place, the plates' channels that overflowed 16 bits in some export. Returns their columns.

    A moment in N·mm does so easily, and then jumps from one end of the range to the other.
    """
    scales, mended = np.ravel(analog.get("SCALE", ())) * np.prod(analog.get("GEN_SCALE", 1)), []
    numbers = set(np.ravel(plates.get("CHANNEL", ())).tolist())
    for column in (column for column in range(min(len(scales), values.shape[1])) if column + 1 in numbers):
        period, series = 2**16 * abs(scales[column]), values[:, column]
        if 0.9 * period < abs(np.diff(series)).max(initial=0) and np.ptp(series) <= period:
            values[:, column] = np.unwrap(series, period=period)
            mended.append(column)
    return mended


def _plate(group: _Group, index: int, kind: int, stream: SignalStream) -> Plate:
    corners = np.reshape(group["CORNERS"], (3, 4, -1))[..., index].T.astype(float)
    sides = np.linalg.norm(corners - np.roll(corners, 1, axis=0), axis=1)
    numbers = np.reshape(group["CHANNEL"], (len(group["CHANNEL"]), -1))[: _CHANNELS_BY_TYPE[kind], index]
    area = np.linalg.norm(np.cross(corners[0] - corners[2], corners[1] - corners[3]))
    if len(numbers) < _CHANNELS_BY_TYPE[kind] or numbers.min() < 1 or not (sides.min() > 0 and area > 0):
        raise ValueError("The plate is not set up.")
    # A file without points need not state their unit, which is also the plate's.
    metres = metres_per_unit_of(float(sides.min()))
    columns = numbers.astype(int) - 1
    values, units = stream.values[:, columns], [unit_key(stream.channels[column].unit) for column in columns]
    origin_m = np.reshape(group["ORIGIN"], (3, -1))[:, index] * metres
    if kind == 3:
        force_n, moment_nm = _from_sensors(values, origin_m, _pressure_correction(group, index))
    elif kind == 1:
        force_n, at_m = values[:, :3], np.pad(values[:, 3:5] * metres, [(0, 0), (0, 1)])
        moment_nm = np.cross(at_m, force_n) + np.outer(
            values[:, 5], (0, 0, NEWTON_METRES.get(units[5], metres))
        )
    else:
        if kind == 4 and np.any(group["CAL_MATRIX"]):
            values = values @ np.asarray(group["CAL_MATRIX"]).reshape(6, 6, -1)[..., index].T
        # The surface's centre lies above the sensors. Makers write that vector either way round.
        to_surface_m = -origin_m if origin_m[2] > 0 else origin_m
        force_n = values[:, :3]
        moment_nm = values[:, 3:] * NEWTON_METRES.get(units[3], metres) - np.cross(to_surface_m, force_n)
    own = Plate(str(index + 1), stream.time_s, force_n, moment_nm, np.zeros_like(force_n))
    laid = own.laid_at(corners * metres)
    return replace(laid, corners_m=None) if stream.channels[columns[0]].description == DRAWN_ROUND else laid


def _from_sensors(sensors_n: Floats, origin_m: Floats, correction: Floats) -> tuple[Floats, Floats]:
    """Kistler's formulas. `origin_m` holds the sensors' distances from the two axes, and their depth."""
    x12, x34, y14, y23, z1, z2, z3, z4 = sensors_n.T
    a_m, b_m, depth_m = abs(origin_m)
    force_n = np.column_stack([x12 + x34, y14 + y23, z1 + z2 + z3 + z4])
    moment_nm = np.column_stack(
        [b_m * (z1 + z2 - z3 - z4), a_m * (z2 + z3 - z1 - z4), b_m * (x34 - x12) + a_m * (y14 - y23)]
    )
    moment_nm += np.cross((0, 0, depth_m), force_n)
    # The plate bends, for which the maker gives a polynomial in the centre of pressure, in millimetres.
    load_n = np.where(force_n[:, 2] == 0, np.inf, force_n[:, 2])
    at_mm = 1000 * np.clip(np.array([-moment_nm[:, 1], moment_nm[:, 0]]) / load_n, -2 * b_m, 2 * b_m)
    errors_mm = [
        np.polyval(terms[:3], across**2) * along**3 + np.polyval(terms[3:], across**2) * along
        for terms, along, across in zip(correction, at_mm, at_mm[::-1], strict=True)
    ]
    return force_n, moment_nm - np.cross(np.column_stack([*errors_mm, 0 * z1]) / 1000, force_n)


def _pressure_correction(group: _Group, index: int) -> Floats:
    """(2, 6): the coefficients for x and for y. They are all 0 where the file gives none."""
    given = np.asarray(group.get("FPCOPPOLY", ()), float)
    return given.reshape(6, 2, -1)[..., index].T if given.size >= 12 * (index + 1) else np.zeros((2, 6))


def _marks(group: _Group) -> tuple[Mark, ...]:
    times = np.asarray(group.get("TIMES", ()))
    if times.dtype.kind not in "fi" or times.shape[:1] != (2,):
        return ()
    times_s = (60, 1) @ times.reshape(2, -1)
    words = zip(*(_texts(group, key, len(times_s)) for key in ("CONTEXTS", "LABELS")), strict=True)
    texts = (" ".join(pair).removeprefix("General").strip() for pair in words)
    marks = map(Mark, times_s.tolist(), texts)
    return tuple(sorted(mark for mark in marks if np.isfinite(mark.time_s)))


def _texts(group: _Group, name: str, count: int) -> list[str]:
    """Past 255 entries a parameter goes on in `NAME2`. Old files' texts may be in a local code page."""
    parts = (group[key] for key in sorted(group) if key.rstrip("0123456789") == name)
    texts = (str(text).encode(errors="replace").decode().strip() for part in parts for text in part)
    return list(islice(chain(texts, repeat("")), count))


def _first_number(value: Any) -> float | None:
    """The first of a parameter's values, if it is a positive number."""
    numbers = np.ravel(value)
    return float(numbers[0]) if numbers.size and numbers.dtype.kind in "fi" and 0 < numbers[0] < 1e6 else None
