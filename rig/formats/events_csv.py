"""`events.csv`: a row for each event of an analysis, which people edit by hand."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import numpy as np

from rig.analyses.analysis import Analysis
from rig.errors import InputError
from rig.formats.tables import as_text, key, numbers, read_table
from rig.model.events import KIND_WORDS, SIDE_WORDS, Event, Events, EventSide, EventSource

_Meaning = TypeVar("_Meaning")
_NEEDED = ("time_s", "side", "event")
_SOURCES: dict[str, EventSource] = {"detected": "detected", "file": "file"}


def read_events(path: Path, trials: list[str], analysis: Analysis) -> dict[str, Events]:
    """Each of these trials' events. With only one, a row need not name it."""
    table = read_table(path, lambda cells: set(_NEEDED) <= set(cells), "time_s, side and event").rename(
        columns=key
    )
    names = {spelling.casefold(): name for name in trials for spelling in (name, as_text(name))}
    names |= {"": trials[0]} if len(trials) == 1 else {}
    words: dict[str, EventSide] = {**SIDE_WORDS, "both": "both", "": "both"}
    sides = {word: side for word, side in words.items() if side in analysis.event_sides}
    kinds = {word: kind for word, kind in KIND_WORDS.items() if kind in analysis.event_kinds}
    kinds |= {kind.replace("_", ""): kind for kind in analysis.event_kinds}
    found: dict[str, set[Event]] = {name: set() for name in trials}
    for (line, row), (time_s,) in zip(table.iterrows(), numbers(table[["time_s"]], path), strict=True):
        where = f"{path}, line {line}"
        if np.isnan(time_s):
            raise InputError("event_time_missing", where=where)
        side = _one_of(
            sides, key(row["side"]), where, f"the side must be {' or '.join(analysis.event_sides)}"
        )
        kind = _one_of(
            kinds,
            key(row["event"]).replace("_", ""),
            where,
            f"the event must be {' or '.join(analysis.event_kinds)}",
        )
        trial = _one_of(
            names, row.get("trial", "").casefold(), where, f"the trial must be {' or '.join(trials)}"
        )
        found[trial].add(Event(float(time_s), side, kind, _SOURCES.get(key(row.get("source", "")), "edited")))
    return {name: tuple(sorted(events)) for name, events in found.items()}


def _one_of(meanings: Mapping[str, _Meaning], word: str, where: str, rule: str) -> _Meaning:
    if word not in meanings:
        raise InputError("event_word_unknown", where=where, rule=rule, word=word)
    return meanings[word]
