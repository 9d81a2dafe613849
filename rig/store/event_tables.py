"""What an `events.csv` held when we last wrote or read it, which is how a user's edits to it are told."""

import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from capture.atomic import atomic_write
from rig.analyses.registry import analyses
from rig.errors import InputError
from rig.formats.hashes import file_hash
from rig.model.corrections import Timeline
from rig.model.events import Events
from rig.store.measured import archive_bytes, timeline_arrays, timeline_from
from rig.store.staging import EVENTS_AS_READ

EVENTS = "events.csv"

_VERSION = 1


class EditedMeanwhileError(InputError):
    """An `events.csv` was saved after it was read, so the folder that holds it was not replaced."""


@dataclass(frozen=True, eq=False)
class ShownEvents:
    """One trial's rows of the table."""

    recordings: tuple[str, ...]
    """As `recordings_in` gives them."""
    events: Events
    timeline: Timeline


@dataclass(frozen=True, eq=False)
class AsRead:
    analysis: str
    table_hash: str
    """Empty if the table had been deleted."""
    trials: Mapping[str, ShownEvents]


class _Header(msgspec.Struct):
    version: int
    analysis: str
    table_hash: str
    trials: dict[str, tuple[tuple[str, ...], Events]]


def recordings_in(inputs: Mapping[str, str], name: str = "") -> tuple[str, ...]:
    """The hashes of what was recorded, which no new calibration, model or zero changes.

    Points that a program brought have none, so their `name` stands for one.
    """
    filmed = [digest for key, digest in inputs.items() if key.startswith(("video ", "keypoints "))]
    return tuple(filmed or list(inputs.values())[:1] or filter(None, [name]))


def tables_in(out: Path) -> list[Path]:
    """The folders, among one trial's results, that may hold a table of events."""
    names = [name for name, analysis in analyses().items() if analysis.event_kinds]
    folders = (results / name for results in (out, *sorted(out.glob("person*"))) for name in names)
    return [folder for folder in folders if folder.is_dir()]


def figures_in(folder: Path) -> Path | None:
    """The file of an analysis's figures that lies beside a table of events, unless it was deleted."""
    return next((file for name in analyses() if (file := folder / f"{name}.json").is_file()), None)


def table_hash(folder: Path) -> str:
    return file_hash(folder / EVENTS) if (folder / EVENTS).is_file() else ""


def write_as_read(folder: Path, content: AsRead) -> None:
    trials = {name: (shown.recordings, shown.events) for name, shown in content.trials.items()}
    header = msgspec.json.encode(_Header(_VERSION, content.analysis, content.table_hash, trials))
    arrays = {"header": np.frombuffer(header, np.uint8)}
    for number, shown in enumerate(content.trials.values()):
        arrays |= timeline_arrays(shown.timeline, f"{number}_")
    with atomic_write(folder / EVENTS_AS_READ) as draft:
        draft.write_bytes(archive_bytes(arrays))


def read_as_read(folder: Path) -> AsRead | None:
    """None for a folder from 0.2.0, and if the file was lost or damaged. The figures then stand in."""
    try:
        with np.load(folder / EVENTS_AS_READ) as file:
            if msgspec.json.decode(file["header"].tobytes())["version"] > _VERSION:
                raise InputError("written_by_newer_release", path=folder)
            header = msgspec.json.decode(file["header"].tobytes(), type=_Header)
            trials = {
                name: ShownEvents(*rows, timeline_from(file, f"{number}_"))
                for number, (name, rows) in enumerate(header.trials.items())
            }
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile):
        return None
    return AsRead(header.analysis, header.table_hash, trials)


def is_newer_than_figures(folder: Path) -> bool:
    """Whether the table was edited, or deleted, since the figures beside it were worked out."""
    ours, theirs = _hashes_in_summary(folder)
    return table_hash(folder) != (theirs or ours)


def is_users(folder: Path) -> bool:
    """Whether there is a table, and it is not as we wrote it."""
    return table_hash(folder) not in ("", _hashes_in_summary(folder)[0])


def has_unread_edits(folder: Path) -> bool:
    """Whether the table says something that is on no trial's record yet."""
    as_read = read_as_read(folder)
    return table_hash(folder) != as_read.table_hash if as_read else is_users(folder)


def check_read(*folders: Path) -> None:
    """Raise if replacing these folders would lose an edit."""
    if any(map(has_unread_edits, folders)):
        raise EditedMeanwhileError("event_edits_unread", file=EVENTS)


def _hashes_in_summary(folder: Path) -> tuple[str, str]:
    """Of the table that the figures are from, if we wrote it and if the user did."""
    try:
        file = figures_in(folder)
        summary = msgspec.json.decode(file.read_bytes(), type=_Hashes) if file else _Hashes()
    except (OSError, msgspec.DecodeError):
        summary = _Hashes()
    return summary.events_hash, summary.edited_hash


class _Hashes(msgspec.Struct):
    events_hash: str = ""
    edited_hash: str = ""
