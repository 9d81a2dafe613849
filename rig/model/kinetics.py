"""Signals on a result's clock, and what follows from its force plates."""

from dataclasses import dataclass
from typing import Literal, NotRequired, TypedDict

from rig.model.events import Event, Events, Side
from rig.model.signals import Mark, Plate, SignalStream
from triangulate import Floats

MOMENTS = (
    "ankle_plantarflexion",
    "knee_extension",
    "hip_extension",
    "hip_abduction",
    "knee_abduction",
)
"""Internal moments, each named by the way in which it is positive."""
POWERS = ("ankle_power", "knee_power", "hip_power")
"""Of the first three moments. Power that the joint generates is positive."""
_SAME_TOUCH_S = 0.08
"""The cameras time a take-off or a landing to well within this, and no flight is so brief."""

Refusal = Literal["two_feet", "across_edge", "not_under_foot", "foot_unseen", "plate_unplaced"]
"""Why a contact gives no moments."""


@dataclass(frozen=True)
class Contact:
    """A span in which one plate bore weight."""

    plate: str
    start_s: float
    end_s: float
    landed: bool
    """It begins with a foot's landing, and not with the recording or the end of a gap."""
    lifted: bool
    """It ends with a foot's lifting."""
    firm_s: tuple[float, float]
    """Its start and its end by the higher threshold that is usual for running."""
    sides: tuple[Side, ...]
    """The feet that stood on the plate. Empty where nothing tells."""
    refusal: Refusal | None = None

    @property
    def is_whole_foot(self) -> bool:
        """Whether it is one foot's contact from end to end, even if nothing says where the plate lies."""
        return len(self.sides) == 1 and self.refusal in (None, "plate_unplaced")

    def footfalls(self, running: bool = False) -> Events:
        """The foot's strike and its off, as far as the plate shows them."""
        if not self.is_whole_foot:
            return ()
        start_s, end_s = self.firm_s if running else (self.start_s, self.end_s)
        strike = [Event(round(start_s, 4), self.sides[0], "strike", "file")] * self.landed
        return (*strike, *[Event(round(end_s, 4), self.sides[0], "off", "file")] * self.lifted)


@dataclass(frozen=True, eq=False)
class Curves:
    """Named series at a result's frames, NaN where they are refused."""

    columns: tuple[str, ...]
    values: Floats
    """(frame, column)"""
    sd: Floats
    """(frame, column)"""


@dataclass(frozen=True, eq=False)
class Kinetics:
    """All times are on the result's clock."""

    streams: tuple[SignalStream, ...] = ()
    marks: tuple[Mark, ...] = ()
    plates: tuple[Plate, ...] = ()
    """Their zeroed loads on the person, in the axes of the points. One that is unplaced has no moment, and
    its force stands straight up."""
    contacts: tuple[Contact, ...] = ()
    moments: Curves | None = None
    """In N·m/kg."""
    powers: Curves | None = None
    """In W/kg."""
    envelopes: SignalStream | None = None
    """Of the EMG channels, at the result's frames and in the channels' own units."""

    def footfalls(self) -> Events:
        return tuple(sorted(event for contact in self.contacts for event in contact.footfalls()))

    def flight_end_s(self, landing: bool, near_s: float, feet: int = 2) -> float | None:
        """The plates' time for the landing or take-off near `near_s`, if they bore that many feet."""
        ends = [
            (time_s, contact)
            for contact in self.contacts
            for time_s, shown in [
                (contact.start_s, contact.landed) if landing else (contact.end_s, contact.lifted)
            ]
            if shown and abs(time_s - near_s) < _SAME_TOUCH_S
        ]
        whole = (contact for _, contact in ends if contact.refusal in (None, "two_feet", "plate_unplaced"))
        if len({side for contact in whole for side in contact.sides}) < feet:
            return None
        return (min if landing else max)(time_s for time_s, _ in ends)


OffsetSource = Literal["given", "same_file", "movement", "marks", "clock"]


class SignalClock(TypedDict):
    offset_s: float
    """The results' time at which the file's own time is 0."""
    sd_s: float | None
    source: OffsetSource
    camera_latency_s: NotRequired[float]
    """What the movement added to the offset that a shared clock or shared marks gave."""


class StoredContact(TypedDict):
    plate: str
    start_s: float
    end_s: float
    landed: bool
    lifted: bool
    firm_s: list[float]
    sides: list[Side]
    refusal: Refusal | None


class StoredMark(TypedDict):
    time_s: float
    text: str


class SignalFigures(TypedDict):
    """`signals` in `summary.json`."""

    files: dict[str, SignalClock]
    marks: list[StoredMark]
    contacts: list[StoredContact]
    mass_kg: float | None
    mass_source: Literal["given", "file", "plates"] | None
    weighed_kg: float | None
    """By the plates, while they bore the whole body."""
