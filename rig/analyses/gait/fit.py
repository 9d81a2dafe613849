"""Whether a file's events fit its feet's movement. Cropping a trial can leave them all shifted."""

import numpy as np

from rig.analyses.event_lists import lacking
from rig.analyses.gait.footfalls import detect_events, find_swings
from rig.analyses.gait.walk import FOOT, Walk
from rig.model.events import SIDE_WORDS, Event, Events, times_of
from rig.model.kinetics import Kinetics
from rig.model.notes import Note
from rig.problems import Problem
from rig.signal.averages import mean_of_seen
from rig.signal.sampling import known_median

_MOST_ERROR_S = 0.1
"""Between one marked event and ours. A lab's marks of a shuffling patient's walk lay up to 0.05 s off."""
_MOST_SHIFT_S = 0.04
"""Of all the strikes and all the offs, the same way. Labs' conventions moved them by up to 0.02 s."""
_SAME_STEP_S = 0.35
"""A like event of ours that is further off than this is of another step."""
_AROUND_S = 0.2
"""A foot's speed is averaged over this time before an event, and after it."""
_LEAST_SPEED_RATIO = 2.0
"""A foot is this many times as fast on the swing's side of an event as on the stance's."""
_CLEAN_CONTACT_S = 0.08
"""A plate that bears weight this much before or after a foot's stance bears the other foot too."""
_MOST_NAMED = 12


def plate_events(kinetics: Kinetics, walk: Walk) -> Events:
    """The ends of each contact that is one foot's alone.

    Where a plate's place is unknown, only the times can show that the other foot strayed onto it.
    """
    unplaced = any(contact.refusal == "plate_unplaced" for contact in kinetics.contacts)
    detected, events = detect_events(walk) if unplaced else (), list[Event]()
    for contact in kinetics.contacts:
        ends = contact.footfalls(running=bool(walk.rebounds))
        if contact.refusal is None or not lacking(ends, detected, _CLEAN_CONTACT_S):
            events += ends
    return tuple(sorted(events))


def fitting_events(recorded: Events, walk: Walk) -> tuple[Events, tuple[Note, ...]]:
    """The recorded events that the feet bear out, and a note that names the others.

    The times above are for a usual swing, and grow in a slow walk. Our own events, and a user's corrections
    to them, are not judged; nor is anything where we find no walk.
    """
    marked = [event for event in recorded if event.source == "file"]
    if not marked or not (detected := detect_events(walk)):
        return recorded, ()
    slowness = max(1.0, float(np.median([swing.slowness for swing in find_swings(walk)] or [1])))
    ours_s = {key: np.array(times_of(detected, *key)) for key in {(e.side, e.kind) for e in marked}}
    late_s = np.array([min(e.time_s - ours_s[e.side, e.kind], key=abs, default=np.nan) for e in marked])
    matched = abs(late_s) < _SAME_STEP_S * slowness
    # We may have missed a step that the lab saw, so a mark with no match is judged by the foot itself.
    wrong = [
        event
        for event, error_s, has_match in zip(marked, abs(late_s), matched, strict=True)
        if (error_s > _MOST_ERROR_S * slowness if has_match else _belied(event, walk))
    ]
    strikes = np.array([event.kind == "strike" for event in marked])
    shifts_s = np.array([known_median(late_s[matched & kind]) for kind in (strikes, ~strikes)])
    shifts_s = shifts_s[np.isfinite(shifts_s)]
    shifted = matched.sum() > 2 and max(shifts_s.min(), -shifts_s.max()) > _MOST_SHIFT_S * slowness
    if shifted or len(wrong) > len(marked) / 2:
        shift_s = round(known_median(late_s[matched]), 2) if shifted else None
        wrong, late = marked, (shift_s or 0) > 0
        cause = Problem("all_events_misfit", count=len(marked), size_s=abs(shift_s or 0), late=late)
    elif wrong:
        shift_s, named = None, [f"{event.name} at {event.time_s:.2f} s" for event in wrong[:_MOST_NAMED]]
        cause = Problem("some_events_misfit", named=named, more=len(wrong) - len(named))
    else:
        return recorded, ()
    note = Note("events_misfit", cause=cause, times_s=[event.time_s for event in wrong], shift_s=shift_s)
    return tuple(sorted(set(recorded) - set(wrong))), (note,)


def _belied(event: Event, walk: Walk) -> bool:
    """Whether the foot is seen not to stop at a strike, or not to set off at an off."""
    frames = np.searchsorted(walk.time_s, event.time_s + _AROUND_S * np.array([-1, 0, 1]))
    if frames[0] == 0 or frames[2] == len(walk.time_s):
        return False
    speed = np.linalg.norm(walk.velocity(SIDE_WORDS[event.side], FOOT, slice(frames[0], frames[2])), axis=1)
    before, after = map(mean_of_seen, np.split(speed, [frames[1] - frames[0]]))
    swing, stance = (before, after) if event.kind == "strike" else (after, before)
    return bool(swing < _LEAST_SPEED_RATIO * stance)
