"""A result's signals, moments and powers as files, and back. `signals.npz` keeps them unrounded."""

import json
import re
from collections.abc import Mapping
from dataclasses import astuple
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from rig.formats.series_csv import write_series
from rig.formats.tables import as_text
from rig.formats.text_rows import csv_line, in_fewest_digits, with_decimals, write_rows
from rig.model.kinetics import Contact, Curves, Kinetics, SignalFigures
from rig.model.result import Result
from rig.model.signals import Mark, Plate, SignalChannel, SignalStream
from rig.store.measured import archive_bytes

ARCHIVE = "signals.npz"

_VERSION = 1
_PLATE_SERIES = ("time_s", "force_n", "moment_nm", "surface_m")


def write_kinetics(result: Result, folder: Path) -> None:
    if not (kinetics := result.kinetics):
        return
    for name, curves in (("moments", kinetics.moments), ("powers", kinetics.powers)):
        if curves:
            for suffix, values in (("", curves.values), ("_sd", curves.sd)):
                rows = np.column_stack([result.time_s, values.round(4) + 0.0])
                table = pd.DataFrame(rows, columns=["time_s", *curves.columns])
                write_series(folder / f"{name}{suffix}.csv", table, decimals=4)
    if kinetics.envelopes:
        _write_stream(folder / "emg_envelopes.csv", kinetics.envelopes)
    taken: set[str] = set()
    for stream in kinetics.streams:
        # A stream's name is its sender's, and may hold anything.
        name = re.sub(r"[^\w\-+() .]+|^\.", "_", stream.name.encode(errors="replace").decode())[:80].strip()
        while not name or name.casefold() in taken:
            name += "_"
        taken.add(name.casefold())
        (folder / "signals").mkdir(exist_ok=True)
        _write_stream(folder / "signals" / f"{name}.csv", stream)
    (folder / ARCHIVE).write_bytes(archive_bytes(kinetics_arrays(kinetics)))


def read_kinetics(folder: Path, figures: SignalFigures) -> Kinetics:
    """Raises `ValueError`, `KeyError` or `FileNotFoundError` if the archive is not as it was written."""
    with np.load(folder / ARCHIVE) as file:
        if file["version"] > _VERSION:
            raise ValueError(f"{ARCHIVE} is of a newer version")
        names = json.loads(str(file["names"]))
        streams = {
            key: SignalStream(
                name, file[f"{key}_time_s"], tuple(SignalChannel(*c) for c in channels), file[f"{key}_values"]
            )
            for key, (name, channels) in names["streams"].items()
        }
        plates = tuple(
            Plate(
                name,
                **{part: file[f"{key}_{part}"] for part in _PLATE_SERIES},
                corners_m=file.get(f"{key}_corners_m"),
            )
            for key, name in names["plates"].items()
        )
        curves = {
            key: Curves(tuple(columns), file[f"{key}_values"], file[f"{key}_sd"])
            for key, columns in names["curves"].items()
        }
    envelopes = streams.pop("envelopes", None)
    return Kinetics(
        tuple(streams.values()),
        tuple(Mark(*mark) for mark in names["marks"]),
        plates,
        tuple(msgspec.convert(contact, Contact) for contact in figures["contacts"]),
        curves.get("moments"),
        curves.get("powers"),
        envelopes,
    )


def kinetics_arrays(kinetics: Kinetics) -> Mapping[str, Any]:
    streams = {f"stream_{number}": stream for number, stream in enumerate(kinetics.streams)}
    streams |= {"envelopes": kinetics.envelopes} if kinetics.envelopes else {}
    plates = {f"plate_{number}": plate for number, plate in enumerate(kinetics.plates)}
    curves = {k: each for k, each in (("moments", kinetics.moments), ("powers", kinetics.powers)) if each}
    names = {
        "streams": {key: (each.name, list(map(astuple, each.channels))) for key, each in streams.items()},
        "plates": {key: plate.name for key, plate in plates.items()},
        "curves": {key: each.columns for key, each in curves.items()},
        "marks": list(map(astuple, kinetics.marks)),
    }
    arrays = {"version": _VERSION, "names": json.dumps(names)}
    for things, parts in (
        (streams, ("time_s", "values")),
        (plates, (*_PLATE_SERIES, "corners_m")),
        (curves, ("values", "sd")),
    ):
        arrays |= {f"{key}_{part}": getattr(thing, part) for key, thing in things.items() for part in parts}
    return {name: array for name, array in arrays.items() if array is not None}


def _write_stream(path: Path, stream: SignalStream) -> None:
    """Under the file's own labels, each with its unit in brackets."""
    labels = (f"{c.label} ({c.unit})" if c.unit else c.label for c in stream.channels)

    def cells(rows: slice) -> list[Any]:
        # The seven digits of a 32-bit float are more than any amplifier gives.
        channels = stream.values[rows].T.astype(np.float32)
        return [with_decimals(stream.time_s[rows], 6), *map(in_fewest_digits, channels)]

    write_rows(path, csv_line(["time_s", *map(as_text, labels)]), len(stream.time_s), cells, ",")
