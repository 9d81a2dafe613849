"""`rig gait`: one person's walks, to their strides and the page that a gait lab reads."""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

from rig.analyses.corrections import corrected_events
from rig.analyses.gait.analysis import ANALYSIS as GAIT
from rig.analyses.gait.analysis import mode_for
from rig.analyses.gait.comparison import against_controls, against_earlier
from rig.analyses.gait.cycles import found_events
from rig.analyses.gait.summary import summarise_gait
from rig.analyses.gait.tables import GaitReport
from rig.analyses.movements import task_of
from rig.errors import InputError
from rig.formats.events_csv import read_events
from rig.model.corrections import Correction
from rig.model.gait import GaitSummary, mode_of
from rig.model.result import Result
from rig.pipeline.analyse import corrected
from rig.pipeline.controls import controls_in
from rig.pipeline.options import ReplayOptions
from rig.pipeline.walks import earlier_gait, find_walks, measure_walks
from rig.store.corrections import (
    corrections_on_record,
    edited_for_others,
    keep_edits,
    keep_results_edits,
    keep_table,
    with_unread_edits,
)
from rig.store.event_tables import (
    EVENTS,
    EditedMeanwhileError,
    has_unread_edits,
    is_users,
    read_as_read,
    recordings_in,
)
from rig.store.gait import write_gait
from rig.store.results import whole_results
from rig.store.staging import check_replaceable

_Path = str | PathLike[str]


def gait(
    inputs: _Path | Result | Sequence[_Path | Result],
    out: _Path | None = None,
    *,
    reference: _Path | None = None,
    previous: _Path | None = None,
    events: _Path | None = None,
    movement: str | None = None,
    subject: str | None = None,
    dates: Sequence[str] = (),
    **options: Any,
) -> GaitReport:
    """Pool trials, their results, files of 3D points or `Result`s, and write to `out` if it is given.

    `reference` is a folder of the lab's controls, and `previous` an earlier visit. `events` is a table like
    `events.csv`, to use in place of the trials' own events. `movement` is `walk` or `run`: the strides that
    count, whatever the trials' labels. `options` are those of `ReplayOptions`, but
    `person` may also be a name, for a file whose labels read `NAME:point`.
    """
    if isinstance(person := options.get("person"), str):
        options |= {"person": int(person) if person.isdecimal() else None, "person_name": person}
    settings, folder = ReplayOptions(**options), None if out is None else Path(out)
    given = [inputs] if isinstance(inputs, str | PathLike | Result) else list(inputs)
    table = None if events is None else Path(events)
    mode = None if movement is None else mode_for(task_of({"movement": movement}))
    if movement is not None and not mode:
        raise InputError("not_a_gait", movement=movement)
    if folder:
        check_replaceable(folder, GAIT.name)
        read = [Path(path) for path in (*given, previous) if isinstance(path, str | PathLike)]
        if inside := [path for path in read if path.resolve().is_relative_to(folder.resolve())]:
            raise InputError("gait_out_would_replace", folder=folder, path=inside[0])
    results, days = find_walks(given, settings, subject, dates, mode=mode)
    earlier = list[GaitSummary]()
    while True:
        if folder:
            _keep_edits(folder, results, table)
        now = {name: corrected(result, _corrections(result, folder)) for name, result in results.items()}
        tables = read_events(table, list(results), GAIT) if table else {}
        walks = measure_walks(now, tables, settings.start_s, settings.end_s, mode)
        summary = summarise_gait(walks, subject or "", days)
        if previous is not None and not earlier:
            earlier = [earlier_gait(Path(previous), settings, subject, mode_of(summary))]
        if reference is not None:
            controls = controls_in(Path(reference), settings.for_another_trial(), [summary, *earlier], folder)
            summary = against_controls(summary, *controls)
        if earlier:
            summary = against_earlier(summary, earlier[0])
        if not folder:
            return GaitReport(walks, summary)
        # If `events.csv` was saved in the meantime, the folder stays as it is, and that is read too.
        with suppress(EditedMeanwhileError):
            summary = write_gait(
                folder,
                walks,
                summary,
                table or (folder / EVENTS if is_users(folder) else None),
                settings.clinic,
            )
            for name, result in results.items() if table else ():
                before = corrected_events(found_events(result), now[name], GAIT.event_kinds)
                keep_table(folder, result, before[0], tables[name])
            return GaitReport(walks, summary, folder)


def _keep_edits(folder: Path, results: Mapping[str, Result], table: Path | None) -> None:
    """Put what was edited in the folder's `events.csv` on its trials' records."""
    trials = {digest: result.trial for result in results.values() for digest in _recordings(result)}
    as_read = read_as_read(folder) if is_users(folder) else None
    if as_read and not all(trials.keys() & shown.recordings for shown in as_read.trials.values()):
        raise edited_for_others(folder, as_read.trials)
    unread = is_users(folder) and has_unread_edits(folder)
    if table and unread and not (table.exists() and table.samefile(folder / EVENTS)):
        raise InputError("gait_edits_would_be_lost", path=folder / EVENTS)

    def trial_of(recordings: Collection[str]) -> Path | None:
        return next((trials[digest] for digest in recordings if digest in trials), None)

    # The trials' own tables were read for this page already, so their edits come first.
    for trial in filter(None, set(trials.values())) if has_unread_edits(folder) else ():
        if os.access(trial, os.W_OK):
            keep_results_edits(trial / "results", trial_of)
    keep_edits(folder, trial_of, folder, lambda: list(results.values()))


def _corrections(result: Result, folder: Path | None) -> list[Correction]:
    """Those on its trial's record or in its results' table, and then any that are kept in `folder`."""
    recordings, own = _recordings(result), result.folder or (result.trial and result.trial / "results")
    known = result.summary.get("corrections", ())
    corrections = corrections_on_record(result.trial, own and whole_results(own), recordings, known)
    corrections = with_unread_edits(corrections, own, recordings) if own else corrections
    return [*corrections, *corrections_on_record(None, folder, recordings)]


def _recordings(result: Result) -> tuple[str, ...]:
    return recordings_in(result.summary["inputs"], result.summary["name"])
