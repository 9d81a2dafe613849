"""Corrections to events: from an edited `events.csv` into a trial's `amendments.toml`, and out again.

Where a trial has no folder of its own that we may write in, as a file of points has none, they go into an
`amendments.toml` in the folder that was edited, each under its recording's hash.
"""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rig.analyses.corrections import corrections_between, is_within, time_in, timeline_of
from rig.analyses.event_lists import SAME_EVENT_S, UNMOVED_S, lacking, merged
from rig.analyses.gait.analysis import ANALYSIS as GAIT
from rig.analyses.gait.cycles import found_events
from rig.analyses.registry import analyses
from rig.errors import InputError
from rig.formats.events_csv import read_events
from rig.model.corrections import Correction
from rig.model.events import Event, Events
from rig.model.result import Result
from rig.store.amendments import amend_events, read_amendments
from rig.store.event_tables import (
    EVENTS,
    AsRead,
    ShownEvents,
    figures_in,
    has_unread_edits,
    read_as_read,
    recordings_in,
    table_hash,
    tables_in,
    write_as_read,
)
from rig.store.gait import SUMMARY, read_gait
from rig.store.results import DamagedResultsError, find_results, read_results

TrialOf = Callable[[Collection[str]], Path | None]
"""From the hashes of a recording to its trial's path, if that is known."""


@dataclass(frozen=True, eq=False)
class _Edit:
    """What a user made of one trial's events."""

    shown: ShownEvents
    edited: Events | None
    """None to go back to the events that we find."""
    analysis: str

    def applied_to(self, corrections: Sequence[Correction], recording: str | None = None) -> list[Correction]:
        shown = self.shown
        if self.edited is None:
            return [
                correction
                for correction in corrections
                if correction["event"] not in analyses()[self.analysis].event_kinds
                or not _is_of(correction, shown.recordings)
                or time_in(shown.timeline, correction) is None
            ]
        added = corrections_between(shown.events, self.edited, shown.timeline)
        for correction in added if recording else ():
            correction["recording"] = recording or ""
        # A run may have been killed after recording this edit, which must not be recorded twice.
        return (
            list(corrections)
            if added and list(corrections[-len(added) :]) == added
            else [*corrections, *added]
        )

    @property
    def history(self) -> list[tuple[str, str]]:
        """Each change in words, as it was before and after."""
        if self.edited is None:
            return [("corrected", "as detected")]
        added, changes = lacking(self.edited, self.shown.events, UNMOVED_S), []
        for event in lacking(self.shown.events, self.edited, UNMOVED_S):
            moved_to = next((new for new in added if not lacking((new,), (event,), 2 * SAME_EVENT_S)), None)
            added = [new for new in added if new is not moved_to]
            changes.append((_words(event), f"{moved_to.time_s:.3f} s" if moved_to else ""))
        return [*changes, *(("", _words(event)) for event in added)]


def corrections_on_record(
    trial: Path | None, out: Path | None, recordings: Collection[str], known: Sequence[Correction] = ()
) -> list[Correction]:
    """The trial's corrections, then those kept in `out`. With no trial, `known` stands in for its record."""
    own = read_amendments(trial).events if trial else [c for c in known if "recording" not in c]
    apart = read_amendments(out).events if out else []
    return [*own, *(correction for correction in apart if _is_of(correction, recordings))]


def with_unread_edits(
    corrections: Sequence[Correction], out: Path, recordings: Collection[str]
) -> list[Correction]:
    """With any edits to the tables among the results in `out`, for a reader that changes no file."""
    for folder in filter(has_unread_edits, tables_in(out)):
        for edit in _edits(folder, _stored_result(folder, ()))[1].values():
            if set(edit.shown.recordings) & set(recordings):
                corrections = edit.applied_to(corrections)
    return list(corrections)


def keep_results_edits(out: Path, trial_of: TrialOf, stand_ins: Sequence[Result] = ()) -> None:
    """Put on record the edits to the tables among one trial's results.

    `stand_ins` are new results, which place the events of damaged ones from 0.2.0.
    """
    for folder in filter(has_unread_edits, tables_in(out)):
        keep_edits(folder, trial_of, out, _stored_result(folder, stand_ins))


def keep_edits(folder: Path, trial_of: TrialOf, out: Path, results: Callable[[], Sequence[Result]]) -> None:
    """Put on record the edits to a folder's table. `results` are its trials', in case it is from 0.2.0."""
    if not has_unread_edits(folder):
        return
    before, edits = _edits(folder, results)
    for edit in edits.values():
        _keep(edit, trial_of(edit.shown.recordings), out)
    now = {name: replace(edit.shown, events=edit.edited or ()) for name, edit in edits.items()}
    write_as_read(folder, replace(before, trials=now))


def keep_events(results: Path, trial: Path | None, events: Events | None) -> None:
    """Put these on record in place of the events that a trial's results show. None goes back to ours."""
    keep_results_edits(results, lambda _: trial)
    (folder,) = tables_in(results)
    as_read = read_as_read(folder) or _as_in_summary(folder, _stored_result(folder, ())(), of_figures=True)
    (shown,) = as_read.trials.values()
    _check_within(shown, events or ())
    _keep(_Edit(shown, events, as_read.analysis), trial, results)


def keep_table(out: Path, result: Result, before: Events, table: Events) -> None:
    """Keep a table that was given for one run in that run's folder, where the next run uses it too."""
    _keep(_Edit(_shown(result, before), table, GAIT.name), None, out)


def _keep(edit: _Edit, trial: Path | None, out: Path) -> None:
    # Those in `out` apply last, so a later edit must follow them there.
    apart = corrections_on_record(None, out, edit.shown.recordings)
    own = trial if trial and trial.is_dir() and os.access(trial, os.W_OK) else None
    if own and (not apart or edit.edited is None):
        amend_events(own, edit.applied_to, edit.history)
    if apart or not own:
        amend_events(out, lambda kept: edit.applied_to(kept, edit.shown.recordings[0]), edit.history)


def _edits(folder: Path, results: Callable[[], Sequence[Result]]) -> tuple[AsRead, dict[str, _Edit]]:
    """What was shown, under the table's present hash; and what the table makes of each trial's events."""
    stored, file = read_as_read(folder), folder / EVENTS
    before = replace(stored or _as_in_summary(folder, results()), table_hash=table_hash(folder))
    trials, analysis = before.trials, before.analysis
    if not before.table_hash:
        # Whoever deletes the figures too is clearing the folder, and not taking back their corrections.
        again = figures_in(folder)
        return before, {
            n: _Edit(shown, None if again else shown.events, analysis) for n, shown in trials.items()
        }
    edited = read_events(file, list(trials), analyses()[analysis])
    # A table from 0.2.0 may hold events from before a trim, which are kept for when it is taken back.
    for name, shown in trials.items() if stored else ():
        _check_within(shown, edited[name], file)
    return before, {name: _Edit(shown, edited[name], analysis) for name, shown in trials.items()}


def _check_within(shown: ShownEvents, events: Events, file: Path | None = None) -> None:
    first_s, last_s = shown.timeline.time_s[[0, -1]]
    for event in lacking(events, shown.events, UNMOVED_S):
        if not is_within(shown.timeline, event.time_s):
            raise InputError(
                "event_outside_span",
                event=event.name,
                time_s=event.time_s,
                first_s=first_s,
                last_s=last_s,
                file=file,
            )


def _as_in_summary(folder: Path, results: Sequence[Result], of_figures: bool = False) -> AsRead:
    """For a folder with no such record, as from 0.2.0: the events before any edit, or those `of_figures`."""
    for summary in (result.summary for result in results[:1] if "outcomes" in result.summary):
        events = tuple(Event(**event) for event in summary["outcomes"]["events"])
        return AsRead(summary["outcomes"]["analysis"], "", {summary["name"]: _shown(results[0], events)})
    trials = read_gait(folder)["trials"] if (folder / SUMMARY).is_file() else None
    if trials is None:
        return AsRead(
            GAIT.name,
            "",
            {result.summary["name"]: _shown(result, found_events(result)) for result in results},
        )
    shown = {}
    for trial in trials:
        recordings, person = set(recordings_in(trial["inputs"], trial["name"])), trial.get("person", "")
        theirs = [
            r for r in results if recordings & set(recordings_in(r.summary["inputs"], r.summary["name"]))
        ]
        # A trial for which nobody was chosen may be anyone's.
        theirs = [
            r for r in theirs if len({person, str(r.summary["settings"].get("person") or "")} - {""}) < 2
        ]
        if not theirs:
            raise edited_for_others(folder, [trial["name"] for trial in trials])
        events = tuple(Event(**event) for event in trial["events"])
        unedited = merged(tuple(e for e in events if e.source != "edited"), found_events(theirs[0]))
        shown[trial["name"]] = _shown(theirs[0], events if of_figures else unedited)
    return AsRead(GAIT.name, "", shown)


def edited_for_others(folder: Path, names: Collection[str]) -> InputError:
    return InputError("events_edited_for_others", path=folder / EVENTS, names=names)


def _shown(result: Result, events: Events) -> ShownEvents:
    recordings = recordings_in(result.summary["inputs"], result.summary["name"])
    return ShownEvents(recordings, events, timeline_of(result))


def _stored_result(folder: Path, stand_ins: Sequence[Result]) -> Callable[[], Sequence[Result]]:
    """Reads the results that a table lies among, when asked to."""

    def read() -> Sequence[Result]:
        try:
            return (
                [read_results(folder.parent)] if find_results(folder.parent) or not stand_ins else stand_ins
            )
        except DamagedResultsError:
            if not stand_ins:
                raise
            return stand_ins

    return read


def _is_of(correction: Mapping[str, object], recordings: Collection[str]) -> bool:
    return "recording" not in correction or correction["recording"] in recordings


def _words(event: Event) -> str:
    return f"{event.name} at {event.time_s:.3f} s"
