"""A user's corrections to a trial's events, in terms of the recording and not of any one set of results."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal, NotRequired, TypedDict

from msgspec import Meta

from rig.model.events import EventKind, EventSide
from triangulate import Floats

_Number = Annotated[float, Meta(ge=-1e12, le=1e12)]


class Correction(TypedDict):
    """One event that was added or removed. A moved event is one of each, and they apply in order."""

    action: Literal["add", "remove"]
    side: EventSide
    event: EventKind
    time_s: _Number
    """In the results that were corrected. It places the event only where `frames` is empty."""
    person: str
    """As `--person` said then. It tells whose the event is only where `pixels` can't."""
    frames: NotRequired[dict[str, _Number]]
    """By recording, its own frame at that instant, counted from 0 and with a fraction."""
    pixels: NotRequired[dict[str, Annotated[list[_Number], Meta(min_length=2, max_length=2)]]]
    """By recording, where the middle of the person was in the picture."""
    recording: NotRequired[str]
    """The hash of what was measured, for a correction that could not be kept in a trial's own folder."""


@dataclass(frozen=True, eq=False)
class Timeline:
    """What ties one person's results to the recording, whatever their rate, span and numbering of people."""

    time_s: Floats
    person: str
    frames: Mapping[str, Floats] = field(default_factory=dict)
    """By recording, (instant,): its own frame, counted from 0 and with a fraction."""
    boxes_px: Mapping[str, Floats] = field(default_factory=dict)
    """By recording, (instant, 3): the middle of the box round the person, and its diagonal. NaN = unseen."""
