"""Events that a lab recorded, marked or corrected. They outrank those that we detect."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rig.analyses.event_lists import SAME_EVENT_S, UNMOVED_S, lacking, merged
from rig.analyses.gait.footfalls import detect_events
from rig.analyses.gait.walk import FOOT, NotWalkingError, mean_of_seen, walk_in_space
from rig.model.events import OTHER_SIDE, Event, Events, PlateContact, Side
from rig.model.motion import Points
from rig.model.notes import Note
from rig.signal.sampling import resample
from triangulate import Floats

_CLEAN_CONTACT_S = 0.08
"""A plate that bears weight this much before or after a foot's stance bears the other foot too."""
_OVERHANG_M = 0.01
"""A marker stands off the skin, so it may lie over the edge when the foot does not."""


def from_table(edited: Events, found: Events) -> tuple[Events, tuple[Note, ...]]:
    """A whole table of events, of which those that we would not have found ourselves are marked as theirs."""
    moved = set(lacking(edited, found, UNMOVED_S))
    events = tuple(replace(event, source="edited") if event in moved else event for event in edited)
    dropped = len(lacking(found, edited, SAME_EVENT_S))
    return events, (Note("events_edited", moved=len(moved), dropped=dropped),)


def plate_events(contacts: Sequence[PlateContact], points: Points) -> Events:
    """The ends of each contact that is one whole stance of one whole foot.

    A foot over the edge loads the plate late or unloads it early, by too little for its times to show it.
    """
    try:
        detected = detect_events(walk_in_space(points)) if contacts else ()
    except NotWalkingError:
        return ()
    events: Events = ()
    for contact in contacts:
        for side in OTHER_SIDE:
            ends = Event(contact.start_s, side, "strike", "file"), Event(contact.end_s, side, "off", "file")
            if not lacking(ends, detected, _CLEAN_CONTACT_S) and _stands_within(points, side, contact):
                events = merged(events, ends)
    return events


def _stands_within(points: Points, side: Side, contact: PlateContact) -> bool:
    foot = [points.joints.index(name) for part in FOOT if (name := f"{side}_{part}") in points.joints]
    early_s = contact.start_s + np.linspace(0.2, 0.5, 5) * (contact.end_s - contact.start_s)
    foot_m = mean_of_seen(resample(points.xyz_m[:, foot], points.time_s, early_s))
    margins_m = _inside_m(foot_m[np.isfinite(foot_m[:, 0])], contact.corners)
    return margins_m.size > 0 and bool((margins_m > -_OVERHANG_M).all())


def _inside_m(xyz_m: Floats, corners_m: Floats) -> Floats:
    """(point, edge): how far inside each edge of a rectangle, seen square on."""
    inward = np.roll(corners_m, -1, axis=0) - corners_m
    with np.errstate(invalid="ignore"):
        inward /= np.linalg.norm(inward, axis=1, keepdims=True)
    return np.asarray(((xyz_m[:, None] - corners_m) * inward).sum(axis=-1))
