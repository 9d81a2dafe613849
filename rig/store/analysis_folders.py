"""An analysis's own folder: its events, which people may edit, and its figures, tables and pages."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from rig.analyses.analysis import Analysis, FolderContent, Html
from rig.analyses.corrections import timeline_of
from rig.analyses.event_lists import UNMOVED_S, events_table, lacking
from rig.analyses.registry import analyses
from rig.errors import InputError
from rig.formats.events_csv import read_events
from rig.formats.tables import write_csv
from rig.model.clinic import Clinic
from rig.model.events import Events
from rig.model.result import Result
from rig.report.page import filled
from rig.store.event_tables import EVENTS, AsRead, ShownEvents, recordings_in, table_hash, write_as_read
from rig.store.staging import staged_folder


def write_analyses(result: Result, results: Path, clinic: Clinic | None = None) -> None:
    """A folder among a trial's results for each analysis that has events to correct."""
    for name, found in result.analysed.items():
        if (analysis := analyses()[name]).event_kinds:
            with staged_folder(results / name, name) as stage:
                trials = {result.summary["name"]: (result, found.events)}
                fill_folder(stage, analysis, trials, analysis.folder(result), clinic=clinic)


def fill_folder(
    folder: Path,
    analysis: Analysis,
    trials: Mapping[str, tuple[Result, Events]],
    content: FolderContent,
    table: Path | None = None,
    clinic: Clinic | None = None,
) -> dict[str, Any]:
    """Gives the figures as they were written, with the hash of the table that they are from.

    The user's own `table` of events is kept to the byte while it holds just the events that were used.
    """
    used, figures = {name: events for name, (_, events) in trials.items()}, dict(content.figures)
    if table:
        shutil.copy2(table, folder / EVENTS)
    if table and _holds(folder / EVENTS, analysis, used):
        figures["edited_hash"] = table_hash(folder)
    else:
        (folder / EVENTS).unlink(missing_ok=True)
        write_csv(folder / EVENTS, events_table(used))
        figures["events_hash"] = table_hash(folder)
    shown = {
        name: ShownEvents(
            recordings_in(result.summary["inputs"], result.summary["name"]), events, timeline_of(result)
        )
        for name, (result, events) in trials.items()
    }
    write_as_read(folder, AsRead(analysis.name, table_hash(folder), shown))
    (folder / f"{analysis.name}.json").write_bytes(msgspec.json.format(msgspec.json.encode(figures)) + b"\n")
    for name, file in content.files.items():
        if isinstance(file, Html):
            (folder / name).write_text(filled(file, clinic), encoding="utf-8", errors="replace", newline="\n")
        else:
            write_csv(folder / name, file)
    return figures


def _holds(table: Path, analysis: Analysis, events: Mapping[str, Events]) -> bool:
    try:
        theirs = read_events(table, list(events), analysis)
    except InputError:
        return False
    pairs = [(events[name], theirs[name]) for name in events]
    return not any(lacking(a, b, UNMOVED_S) or lacking(b, a, UNMOVED_S) for a, b in pairs)
