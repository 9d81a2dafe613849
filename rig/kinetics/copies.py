"""Which files to use where several hold the same plates, as when a lab exports a trial in two formats."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rig.kinetics.clocks import SourceFile
from rig.kinetics.emg import is_emg
from rig.kinetics.plates import RUNNING_CONTACT_N, zeroed
from rig.model.notes import Note
from rig.model.signals import SignalFile
from triangulate import Floats

_SAME_LOAD = 0.02
"""Copies' loads differ by less than this share, in root mean square, whatever their rates and rounding."""
_SAME_LOAD_OF_ONE_PLATE = 0.005
"""The same for files of one plate each, which may be the two feet of a symmetrical movement."""


def without_copies(sources: Sequence[SourceFile]) -> tuple[list[SourceFile], list[Note]]:
    """Of files with the same forces, the one that says most is kept. Together they would count twice."""
    sources = _own_or_others(sources)
    files = [x for x in sources if x.file.plates and x.origin != "recorded"]
    kept: list[SourceFile] = []
    copies = {}
    for source in sorted(files, key=lambda each: _fullness(each.file), reverse=True):
        if first := next((each for each in kept if _same_forces(each.file, source.file)), None):
            copies[source] = Note("forces_repeated", file=source.file.name, other=first.file.name)
        else:
            kept.append(source)
    return [source for source in sources if source not in copies], list(copies.values())


def _own_or_others(sources: Sequence[SourceFile]) -> list[SourceFile]:
    """The plates of a named file take the place of those that came with the points. A found file's do not."""
    own = [source for source in sources if source.origin == "own" and source.file.plates]
    if not any(source.file.plates for source in sources if source.origin == "given"):
        return [x for x in sources if not (own and x.origin == "found" and x.file.plates)]
    others = [source for source in sources if source not in own]
    if any(_has_emg(source.file) for source in others):
        return others
    return [replace(x, file=replace(x.file, plates=())) for x in own if _has_emg(x.file)] + others


def _has_emg(file: SignalFile) -> bool:
    return any(is_emg(channel) for stream in file.streams for channel in stream.channels)


def _fullness(file: SignalFile) -> tuple[bool, bool, bool]:
    has_moments = any(np.isfinite(plate.moment_nm).any() for plate in file.plates)
    return has_moments, any(plate.corners_m is not None for plate in file.plates), _has_emg(file)


def _same_forces(first: SignalFile, second: SignalFile) -> bool:
    (time_s, load_n), (other_s, other_n) = _load(first), _load(second)
    if not (load_n.any() and other_n.any()):
        return False
    # Each file has a clock of its own, so their loads' middles are put together.
    later_s = np.average(other_s, weights=other_n) - np.average(time_s, weights=load_n)
    apart_n = load_n - np.interp(time_s + later_s, other_s, other_n, left=0, right=0)
    single = len(first.plates) == len(second.plates) == 1
    share = _SAME_LOAD_OF_ONE_PLATE if single else _SAME_LOAD
    return bool(np.linalg.norm(apart_n) < share * np.linalg.norm(load_n))


def _load(file: SignalFile) -> tuple[Floats, Floats]:
    """The times, and the plates' total load. That is the same in any axes, and by foot or by plate."""
    time_s = file.plates[0].time_s
    loads_n = np.array([np.interp(time_s, plate.time_s, zeroed(plate).normal_n) for plate in file.plates])
    return time_s, np.where(loads_n > RUNNING_CONTACT_N, loads_n, 0).sum(axis=0)
