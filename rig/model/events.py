"""The instants that divide a movement, such as those at which a foot meets the ground and leaves it."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Literal, TypedDict, cast

Side = Literal["left", "right"]
EventSide = Side | Literal["both"]
EventKind = str
"""One of its analysis's `event_kinds`."""
EventSource = Literal["detected", "file", "edited"]

FOOTFALLS = ("strike", "off")

OTHER_SIDE: dict[Side, Side] = {"left": "right", "right": "left"}

SIDE_WORDS: dict[str, Side] = {"left": "left", "l": "left", "right": "right", "r": "right"}
_STRIKES = ("strike", "footstrike", "heelstrike", "initialcontact", "fs", "hs", "ic", "on")
_OFFS = ("off", "footoff", "toeoff", "fo", "to")
KIND_WORDS: dict[str, EventKind] = {
    word: "off" if word in _OFFS else "strike" for word in (*_STRIKES, *_OFFS)
}
"""What labs call the two events, in lower case and without spaces."""


@dataclass(frozen=True, order=True)
class Event:
    time_s: float
    side: EventSide
    kind: EventKind
    source: EventSource = "detected"

    @property
    def name(self) -> str:
        """In words: `left strike`, or `take off`."""
        return f"{self.side} {self.kind}".removeprefix("both ").replace("_", " ")


Events = tuple[Event, ...]
"""In order of time."""


def times_of(events: Iterable[Event], side: EventSide, kind: EventKind) -> list[float]:
    return [event.time_s for event in events if (event.side, event.kind) == (side, kind)]


class StoredEvent(TypedDict):
    time_s: float
    side: EventSide
    kind: EventKind
    source: EventSource


def stored(events: Events) -> list[StoredEvent]:
    return [cast(StoredEvent, asdict(event)) for event in events]


def footfalls(events: Iterable[Event]) -> Events:
    return tuple(event for event in events if event.kind in FOOTFALLS)
