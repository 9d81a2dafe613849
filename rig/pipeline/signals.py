"""A trial's files of signals: which they are, what they add to its fingerprint, and their reading."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from capture.manifest import Manifest
from capture.signals import FOLDER
from rig.errors import InputError
from rig.formats.c3d import c3d_signal_notes
from rig.formats.signals import read_signals
from rig.kinetics.clocks import SourceFile
from rig.kinetics.measure import SignalInputs, with_signals
from rig.model.motion import Points
from rig.model.notes import Note
from rig.model.result import Result
from rig.model.signals import Mark, SignalFile
from rig.store.exported import read_signal_archive
from rig.store.kinetics import ARCHIVE
from rig.store.signal_files import NONE, signal_files, signal_hashes
from triangulate import Floats

Given = Sequence[str | PathLike[str]] | PathLike[str]

_LEAST_MASS_KG, _MOST_MASS_KG = 5.0, 400.0
"""Of anybody who can stand on a plate."""


def check_signal_flags(offset_s: float | None, mass_kg: float | None) -> None:
    if not math.isfinite(offset_s or 0):
        raise InputError("signals_offset_not_seconds")
    if mass_kg is not None and not _LEAST_MASS_KG <= mass_kg <= _MOST_MASS_KG:
        raise InputError(
            "mass_outside_limits", mass_kg=mass_kg, least_kg=_LEAST_MASS_KG, most_kg=_MOST_MASS_KG
        )


def named_files(given: Given) -> list[Path]:
    """The files among what `signals` was given, which may be one path or several."""
    return [Path(path) for path in _listed(given) if str(path) != NONE]


def _listed(given: Given) -> Sequence[str | PathLike[str]]:
    return [given] if isinstance(given, str | PathLike) else given


@dataclass(frozen=True, eq=False)
class TrialSignals:
    trial: Path
    """Its folder, or the file that stands for it."""
    given: Given = ()
    """Files that take the place of any that lie with the trial. Those recorded with it are still used."""
    offset_s: float | None = None
    mass_kg: float | None = None
    manifest: Manifest = field(default_factory=Manifest)
    kept_corners_m: Mapping[str, Floats] = field(default_factory=dict)

    @property
    def refused(self) -> bool:
        return NONE in map(str, _listed(self.given))

    @cached_property
    def files(self) -> list[Path]:
        if self.refused:
            return []
        for path in named_files(self.given):
            if not path.is_file():
                raise InputError("not_a_file", path=path)
        lying = (path for path in signal_files(self.trial) if not self.given or self._is_recorded(path))
        return list({path.resolve(): path for path in (*lying, *named_files(self.given))}.values())

    @property
    def settings(self) -> dict[str, Any]:
        chosen = {
            "signals": NONE if self.refused else None,
            "signals_offset_s": self.offset_s,
            "mass_kg": self.mass_kg,
        }
        return {name: value for name, value in chosen.items() if value is not None}

    @cached_property
    def hashes(self) -> dict[str, str]:
        hashes = signal_hashes(self.files)
        if hashes and self.kept_corners_m:
            places = repr({name: corners.tolist() for name, corners in sorted(self.kept_corners_m.items())})
            hashes["places of the plates"] = "sha256:" + hashlib.sha256(places.encode()).hexdigest()
        return hashes

    def read(self) -> tuple[dict[Path, SignalFile], tuple[Note, ...]]:
        """Call it before the long work, so that a bad file fails at once. A found one only gets a note."""
        return self._contents

    @cached_property
    def _contents(self) -> tuple[dict[Path, SignalFile], tuple[Note, ...]]:
        named, files, notes = (
            {path.resolve() for path in named_files(self.given)},
            dict[Path, SignalFile](),
            [],
        )
        for path in self.files:
            try:
                file = read_signal_archive(path) if path.name == ARCHIVE else read_signals(path)
            except InputError as error:
                if path.resolve() in named:
                    raise
                # A C3D of markers alone may lie there as a reference.
                notes += [Note("signals_left_out", cause=error)] * (error.code != "no_signals_in_file")
                continue
            name = path.name if any(other.name == file.name for other in files.values()) else file.name
            if path.resolve() in named or file.streams or path.suffix.lower() != ".c3d":
                files[path] = replace(file, name=name.encode(errors="replace").decode())
        for stream in self.manifest.signals if not self.refused else ():
            if stream.gaps:
                lost_s = sum(gap.to_s - gap.from_s for gap in stream.gaps)
                notes.append(
                    Note("stream_has_gaps", stream=stream.name, lost_s=lost_s, from_s=stream.gaps[0].from_s)
                )
        return files, tuple(notes)

    def added_to(self, result: Result, stamp_zero_s: float | None = None, alone: bool = True) -> Result:
        """`stamp_zero_s` is the results' time of the trial's start, if its frames have stamps on one clock.

        Unless the person is `alone` in being measured, a file that doesn't fit them may be another's.
        """
        (files, notes), named = self.read(), {path.resolve() for path in named_files(self.given)}
        own = result.source.signals if isinstance(result.source, Points) and not self.refused else None
        sources = [SourceFile(own, "own", -float(stream.time_s[0])) for stream in own.streams] if own else []
        for path, file in files.items():
            if self._is_recorded(path) and stamp_zero_s is not None:
                sources.append(SourceFile(file, "recorded", stamp_zero_s))
            else:
                sources.append(SourceFile(file, "given" if alone and path.resolve() in named else "found"))
        if self.offset_s is not None and not sources:
            raise InputError("offset_without_signals")
        stamped = () if stamp_zero_s is None or self.refused else self.manifest.marks
        marks = [Mark(mark.time_s + (stamp_zero_s or 0), mark.text) for mark in stamped]
        result = with_signals(
            result, SignalInputs(sources, self.offset_s, self.mass_kg, self.kept_corners_m, marks, notes)
        )
        return result.noting(*c3d_signal_notes(result.kinetics))

    def _is_recorded(self, path: Path) -> bool:
        return any(
            path.resolve() == (self.trial / FOLDER / each.file).resolve() for each in self.manifest.signals
        )
