"""From an edited list of events to corrections that are tied to the recording, and back."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from rig.analyses.event_lists import SAME_EVENT_S, UNMOVED_S, lacking
from rig.model.corrections import Correction, Timeline
from rig.model.events import Event, Events
from rig.model.notes import Note
from rig.model.result import Result
from rig.signal.sampling import periods_between, rate_of
from triangulate import Floats

_SAME_PERSON = 0.1
"""How far a person's middle may move between two replays, as a share of the diagonal of their box.

Two adults who walk shoulder to shoulder are 0.25 apart from the front. The same keypoints give 0.
"""
_POINTS = "points"
"""Stands for the recording's name in a file of 3D points."""


def frames_at(time_s: Floats, own_s: Floats, on_clock_s: Floats) -> Floats:
    """A camera's frame at each instant, from its frames' own times and those that the results give them.

    Frames that its own times show to be lost are counted.
    """
    numbers = np.concatenate([[0], np.cumsum(periods_between(own_s))])
    return _extrapolated(time_s, on_clock_s, numbers) if len(own_s) else np.zeros_like(time_s)


def boxes_of(pixels: Floats) -> Floats:
    """(frame, joint, 2) -> (frame, 3), as `Timeline.boxes_px` holds them."""
    low, high = np.fmin.reduce(pixels, axis=1), np.fmax.reduce(pixels, axis=1)
    return np.column_stack([(low + high) / 2, np.linalg.norm(high - low, axis=1)])


def timeline_of(result: Result, person: int = 1) -> Timeline:
    """Its own; or, for a file of points and for results from before 0.3.0, what its summary tells."""
    if result.timeline:
        return result.timeline
    summary, time_s = result.summary, result.time_s
    settings, frames = summary["settings"], time_s * rate_of(time_s)
    who = str(settings.get("person") or person)
    if "cameras" not in settings:
        return Timeline(time_s, who, {_POINTS: frames})
    # Stamped frames have times that no flag changes, and the summary doesn't say which frame came first.
    tables = {name for name in summary["inputs"] if name.endswith(".csv") and " " not in name}
    if "timestamps.csv" in tables or (tables and "trial.toml" in summary["inputs"]):
        return Timeline(time_s, who)
    # Time 0 was the first camera's frame at which a second camera had begun.
    starts_s = [summary.get("offsets_s", {}).get(camera, 0.0) for camera in settings["cameras"].values()]
    skipped = round((sorted(starts_s)[:2][-1] - starts_s[0]) * rate_of(time_s))
    return Timeline(time_s, who, {next(iter(settings["cameras"])): frames + skipped})


def corrections_between(shown: Events, edited: Events, timeline: Timeline) -> list[Correction]:
    """What turns the events that were shown into the edited ones."""
    removed = [_anchored(event, timeline) for event in lacking(shown, edited, UNMOVED_S)]
    added = [_anchored(event, timeline) for event in lacking(edited, shown, UNMOVED_S)]
    for correction in added:
        correction["action"] = "add"
    return [*removed, *added]


def corrected_events(
    found: Events, result: Result, kinds: Collection[str]
) -> tuple[Events, tuple[Note, ...]]:
    """After the result's corrections to events of these kinds. Any others were made under another label."""
    corrections = [c for c in result.summary.get("corrections", ()) if c["event"] in kinds]
    return with_corrections(found, corrections, timeline_of(result))


def with_corrections(
    found: Events, corrections: Sequence[Correction], timeline: Timeline
) -> tuple[Events, tuple[Note, ...]]:
    """The events after those corrections that are this person's, and a note on what changed.

    Either action first takes out the like event that is nearest, so an event that we find a little
    differently next time is still the one that was removed, and an added one is never there twice.
    """
    events = list(found)
    for correction in corrections:
        if (time_s := time_in(timeline, correction)) is None:
            continue
        side, kind = correction["side"], correction["event"]
        like = [
            e for e in events if (e.side, e.kind) == (side, kind) and abs(e.time_s - time_s) < SAME_EVENT_S
        ]
        if like:
            events.remove(like[int(np.argmin([abs(event.time_s - time_s) for event in like]))])
        if correction["action"] == "add":
            events.append(Event(time_s, side, kind, "edited"))
    now, notes = tuple(sorted(events)), []
    moved, dropped = len(set(now) - set(found)), len(lacking(found, now, SAME_EVENT_S))
    if moved or dropped:
        notes.append(Note("events_edited", moved=moved, dropped=dropped))
    if unplaced := [c for c in corrections if c.get("frames") and not _shared(c["frames"], timeline)]:
        cameras = list(unplaced[0]["frames"])
        notes.append(Note("events_unplaced", corrections=len(unplaced), cameras=cameras))
    return now, tuple(notes)


def time_in(timeline: Timeline, correction: Correction) -> float | None:
    """When a correction falls in these results. None if it is outside their span, or another person's."""
    time_s = correction["time_s"]
    if frames := correction.get("frames"):
        if not (shared := _shared(frames, timeline)):
            return None
        frame = np.array([frames[shared[0]]])
        time_s = round(float(_extrapolated(frame, timeline.frames[shared[0]], timeline.time_s)[0]), 4) + 0.0
    if not is_within(timeline, time_s):
        return None
    boxes_px = _boxes_at(timeline, time_s)
    distances = [
        np.hypot(*(boxes_px[name][:2] - pixel)) / boxes_px[name][2]
        for name, pixel in correction.get("pixels", {}).items()
        if name in boxes_px
    ]
    theirs = np.median(distances) < _SAME_PERSON if distances else correction["person"] == timeline.person
    return time_s if theirs else None


def is_within(timeline: Timeline, time_s: float) -> bool:
    return bool(timeline.time_s[0] - UNMOVED_S <= time_s <= timeline.time_s[-1] + UNMOVED_S)


def _anchored(event: Event, timeline: Timeline) -> Correction:
    at_s = np.array([event.time_s])
    correction = Correction(
        action="remove", side=event.side, event=event.kind, time_s=event.time_s, person=timeline.person
    )
    if timeline.frames:
        correction["frames"] = {
            name: round(float(_extrapolated(at_s, timeline.time_s, frames)[0]), 5)
            for name, frames in timeline.frames.items()
        }
    if is_within(timeline, event.time_s) and (boxes_px := _boxes_at(timeline, event.time_s)):
        correction["pixels"] = {name: box[:2].round(1).tolist() for name, box in boxes_px.items()}
    return correction


def _shared(frames: Mapping[str, float], timeline: Timeline) -> list[str]:
    return [name for name in frames if name in timeline.frames]


def _boxes_at(timeline: Timeline, time_s: float) -> dict[str, Floats]:
    """By recording, for those that saw the person at the nearest instant."""
    instant = abs(timeline.time_s - time_s).argmin()
    return {name: boxes[instant] for name, boxes in timeline.boxes_px.items() if boxes[instant, 2] > 0}


def _extrapolated(at: Floats, known_x: Floats, known_y: Floats) -> Floats:
    """Linear interpolation, which goes on at the mean slope beyond both ends."""
    slope = (known_y[-1] - known_y[0]) / (known_x[-1] - known_x[0] or 1.0)
    return np.asarray(np.interp(at, known_x, known_y) + slope * (at - at.clip(known_x[0], known_x[-1])))
