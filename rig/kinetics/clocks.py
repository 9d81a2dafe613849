"""Which files of signals share a clock, and how each clock stands to a result's."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from rig.errors import InputError
from rig.kinetics.body import Body
from rig.kinetics.offset import WRONG_OFFSET_S, Loads, at_offset, contradicts, find_offset, refine_offset
from rig.kinetics.plates import placements, zeroed
from rig.model.events import Events
from rig.model.kinetics import OffsetSource, SignalClock
from rig.model.notes import Note
from rig.model.signals import Mark, Plate, SignalFile
from triangulate import Floats

_LATENCIES_S = (-0.05, 0.35)
"""The range of the latency that cameras share, less an amplifier's. Webcams' is 0.03 to 0.15 s."""
_UNKNOWN_LATENCY_SD_S = 0.06
"""Of an offset that rests on the cameras' stamps alone."""
_MARKS_AGREE_S = 0.05
"""Shared marks that disagree by more than this about the offset are alike only by name."""
_SAME_SPAN_S = 0.011
"""Files that begin and end together within this are of one recording. It is a sample at 100 Hz."""


@dataclass(frozen=True, eq=False)
class SourceFile:
    file: SignalFile
    origin: Literal["given", "found", "recorded", "own"]
    """Named by the user, lying with the trial, recorded with its cameras, or the file of its points."""
    offset_s: float | None = None
    """Of the last two kinds, by the cameras' stamps or by the points' frames."""


@dataclass(frozen=True, eq=False)
class Timed:
    """One clock's files, with the offset that puts them on the result's."""

    clock: SignalClock
    loads: Loads
    """On their own clock, and in the body's axes if they are placed."""
    trusted: bool = True
    """False if the movement belies the offset. The plates then give neither events nor moments."""
    notes: tuple[Note, ...] = ()


def by_clock(sources: Sequence[SourceFile], all_on_one: bool) -> list[list[SourceFile]]:
    """The files, grouped by clock. Those with plates come first, as their marks may time others."""
    groups: list[list[SourceFile]] = []
    for source in sources:
        if group := next((each for each in groups if _share_clock(each[0], source, all_on_one)), None):
            group.append(source)
        else:
            groups.append([source])
    return sorted(groups, key=lambda group: (group[0].offset_s is None, not plates_of(group)))


def plates_of(group: Sequence[SourceFile]) -> list[Plate]:
    """They are numbered in the order of their files, if each file calls its own plate the same."""
    plates = [plate for source in group for plate in source.file.plates]
    if len({plate.name for plate in plates}) == len(plates):
        return plates
    return [replace(plate, name=str(number)) for number, plate in enumerate(plates, start=1)]


def offset_by_marks(marks: Sequence[Mark], known: Sequence[Mark]) -> float | None:
    """From the marks whose text occurs just once on each clock."""

    def single_s(each: Sequence[Mark]) -> dict[str, float]:
        times_s: dict[str, list[float]] = {}
        for mark in each:
            times_s.setdefault(mark.text, []).append(mark.time_s)
        return {text: at_s[0] for text, at_s in times_s.items() if text and len(at_s) == 1}

    own_s, known_s = single_s(marks), single_s(known)
    offsets_s = [known_s[text] - own_s[text] for text in sorted(own_s.keys() & known_s.keys())]
    return float(np.median(offsets_s)) if offsets_s and np.ptp(offsets_s) < _MARKS_AGREE_S else None


@dataclass(frozen=True, eq=False)
class Timekeeper:
    """What a clock can be set by."""

    body: Body | None
    footfalls: Events
    kept_corners_m: Mapping[str, Floats]
    given_s: float | None
    stamped_marks: Sequence[Mark]
    """The trial's own. They are timed as the frames' stamps are, which is late by the cameras' latency."""

    def timed(
        self, group: Sequence[SourceFile], earlier: Sequence[tuple[Sequence[SourceFile], Timed]]
    ) -> Timed:
        """Raises `InputError` if nothing ties these files to the result."""
        first, body = group[0], self.body
        name, marks = first.file.name, [mark for source in group for mark in source.file.marks]
        loads = tuple(map(zeroed, plates_of(group)))
        places = list(placements(loads, body.level_from_world, self.kept_corners_m)) if body else []
        if self.given_s is not None:
            return self._at(name, loads, places, self.given_s, None, "given")
        if first.origin == "own" and first.offset_s is not None:
            return self._at(name, loads, places, first.offset_s, None, "same_file")
        if first.offset_s is not None:
            return self._by_stamps(name, loads, places, first.offset_s, "clock", earlier)
        if (stamped_s := offset_by_marks(marks, self.stamped_marks)) is not None:
            return self._by_stamps(name, loads, places, stamped_s, "marks", earlier)
        for sources, other in earlier:
            theirs = [mark for source in sources for mark in source.file.marks]
            if (later_s := offset_by_marks(marks, theirs)) is not None:
                return self._at(
                    name, loads, places, other.clock["offset_s"] + later_s, other.clock["sd_s"], "marks"
                )
        if not (body and loads):
            raise InputError("signals_untimed", file=name, has_plates=bool(loads))
        found = find_offset(name, body, loads, places, self.footfalls)
        return Timed(SignalClock(offset_s=found.offset_s, sd_s=found.sd_s, source="movement"), found.loads)

    def _at(
        self,
        name: str,
        loads: Loads,
        places: list[Loads],
        offset_s: float,
        sd_s: float | None,
        source: OffsetSource,
    ) -> Timed:
        clock = SignalClock(offset_s=offset_s, sd_s=sd_s, source=source)
        if not (self.body and any(load.spans for load in loads)):
            return Timed(clock, loads)
        known, nearby = at_offset(self.body, loads, places, self.footfalls, offset_s, sd_s or 0)
        belied = contradicts(known, nearby, other_support=source == "same_file")
        # A given offset that is a whole step out fits as well, except that the feet are then elsewhere.
        elsewhere = source == "given" and not any(footing.load.placed for footing in known.footings)
        better = None
        if belied or elsewhere:
            with suppress(InputError):
                better = find_offset(name, self.body, loads, places, self.footfalls)
        if not belied and not (better and abs(better.offset_s - offset_s) > WRONG_OFFSET_S):
            return Timed(clock, known.loads)
        found_s = better and round(better.offset_s, 3)
        note = Note("offset_misfit", file=name, offset_s=offset_s, found=bool(better), found_s=found_s)
        return Timed(clock, known.loads, trusted=False, notes=(note,))

    def _by_stamps(
        self,
        name: str,
        loads: Loads,
        places: list[Loads],
        stamped_s: float,
        source: OffsetSource,
        earlier: Sequence[tuple[Sequence[SourceFile], Timed]],
    ) -> Timed:
        """The stamps are late by the latency that all the cameras share, which only the movement shows."""
        between_s = stamped_s + _LATENCIES_S[0], stamped_s + _LATENCIES_S[1]
        if (
            self.body
            and loads
            and (found := refine_offset(self.body, loads, places, self.footfalls, between_s))
        ):
            clock = SignalClock(offset_s=found.offset_s, sd_s=found.sd_s, source=source)
            return Timed(clock | {"camera_latency_s": found.offset_s - stamped_s}, found.loads)
        for clock in (other.clock for _, other in earlier if "camera_latency_s" in other.clock):
            return self._at(name, loads, places, stamped_s + clock["camera_latency_s"], clock["sd_s"], source)
        timed = self._at(name, loads, places, stamped_s, _UNKNOWN_LATENCY_SD_S, source)
        return replace(timed, notes=(*timed.notes, Note("latency_unknown", file=name)))


def _share_clock(first: SourceFile, second: SourceFile, all_on_one: bool) -> bool:
    if first.offset_s is not None or second.offset_s is not None:
        return (first.origin, first.offset_s) == (second.origin, second.offset_s)
    if all_on_one or not (first.file.streams and second.file.streams):
        return all_on_one
    ends_s = [source.file.streams[0].time_s[[0, -1]] for source in (first, second)]
    return bool(abs(ends_s[0] - ends_s[1]).max() < _SAME_SPAN_S)
