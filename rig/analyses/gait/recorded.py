"""Events that a lab recorded, marked or corrected. They outrank those that we detect."""

from dataclasses import replace

from rig.analyses.event_lists import SAME_EVENT_S, UNMOVED_S, lacking
from rig.model.events import Events
from rig.model.notes import Note


def from_table(edited: Events, found: Events) -> tuple[Events, tuple[Note, ...]]:
    """A whole table of events, of which those that we would not have found ourselves are marked as theirs."""
    moved = set(lacking(edited, found, UNMOVED_S))
    events = tuple(replace(event, source="edited") if event in moved else event for event in edited)
    dropped = len(lacking(found, edited, SAME_EVENT_S))
    return events, (Note("events_edited", moved=len(moved), dropped=dropped),)
