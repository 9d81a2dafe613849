"""An analysis's events, to look at and to correct."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import msgspec

from rig.analyses.analysis import Analysis
from rig.analyses.registry import analyses_in
from rig.console.archive import State
from rig.errors import InputError
from rig.model.events import Event
from rig.model.summary import Summary
from rig.store.corrections import keep_events
from rig.store.event_tables import figures_in
from rig.store.fingerprint import EVENTS, changes_since
from rig.store.results import read_summary
from rig.store.sheet_marks import mark_sheets
from rig.store.trials import trial_of


def describe_events(results: Path) -> State | None:
    """None unless the results have events to correct."""
    summary = read_summary(results)
    if not (analysis := _with_events(summary)) or not (file := figures_in(results / analysis.name)):
        return None
    events, spans = analysis.timeline(summary, msgspec.json.decode(file.read_bytes()))
    return {
        "title": analysis.title,
        "kinds": analysis.event_kinds,
        "sides": analysis.event_sides,
        "events": events,
        "spans": list(map(asdict, spans)),
        "corrected": any(note["code"] == "events_edited" for note in summary["findings"]),
        "step_s": summary["duration_s"] / max(summary["frames"] - 1, 1),
    }


def replace_events(results: Path, events: Sequence[Event] | None) -> None:
    """On the trial's record, for the next replay to use. With None, it detects them again."""
    if not (analysis := _with_events(read_summary(results))):
        raise InputError("trial_without_events")
    if events is not None and not events:
        raise InputError("no_events_left")
    if any(e.kind not in analysis.event_kinds or e.side not in analysis.event_sides for e in events or ()):
        raise InputError("events_of_other_movement")
    trial = trial_of(results)
    # What the page showed may no longer be what the corrections would be applied to.
    if (changes := changes_since(results, trial)).need_measuring or EVENTS in changes.analysis:
        raise InputError("trial_changed_since_processed")
    keep_events(results, trial, None if events is None else tuple(sorted(events)))
    if trial:
        mark_sheets(trial, [Path()])


def _with_events(summary: Summary) -> Analysis | None:
    return next((analysis for analysis in analyses_in(summary) if analysis.event_kinds), None)
