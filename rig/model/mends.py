"""What a user changed among a trial's keypoints, in terms of the recording and not of any results."""

from dataclasses import dataclass
from typing import Annotated, Literal, TypedDict

import msgspec
import numpy as np

from rig.model.skeleton import Skeleton
from triangulate import Bools, Floats, Ints, Rig

_Number = Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)]

Spot = tuple[_Number, _Number, _Number]
"""One of a camera's own frames, counted from 0, and the x and y of a pixel in it."""
Action = Literal["place", "leave_out", "exchange"]
Outcome = Literal["used", "outside_span", "other_person", "no_camera", "no_joint"]
"""What became of a mend in one set of results."""


class Mend(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One change. `docs/how-to/mending.md` describes each key."""

    action: Action
    frames: Annotated[dict[str, tuple[_Number, _Number]], msgspec.Meta(min_length=1)]
    """By the recording of each view that it changes, the first and the last frame of its span."""
    person: list[dict[str, Spot]]
    """For some instants of the span, and by recording, where the middle of the person's trunk was."""
    joint: str = ""
    """Empty where a whole view is left out, or where whole groups of joints change sides."""
    places: dict[str, dict[str, list[Spot]]] = {}
    """By recording and joint, where the user says that it is."""

    def __post_init__(self) -> None:
        if any(last < first for first, last in self.frames.values()):
            raise ValueError("A span must not end before it begins")
        places = [self.places.get(recording, {}) for recording in self.frames]
        if self.action == "place" and any(len(spots.get(self.joint, ())) != 1 for spots in places):
            raise ValueError("A placed joint has one place in each of its views")
        if self.action == "exchange" and not all(any(spots.values()) for spots in places):
            raise ValueError("An exchange has places in each of its views")


class MendFigures(TypedDict):
    """How far a result rests on mends."""

    outcomes: list[Outcome]
    """For each mend on the trial's record."""
    readings: dict[str, int]
    """By column of `angles.csv`, the readings that have a mended point. Columns with none are absent."""


@dataclass(frozen=True, eq=False)
class Film:
    """What ties one view's keypoints, at the results' instants, to its camera's own frames."""

    camera: str
    recording: str
    frames: Floats
    """(instant,): its own frame, as `Timeline.frames` counts them."""
    sweep_frames: tuple[float, float] = (0.0, 0.0)
    """A rolling shutter's `Timing.sweep_s`, in frames."""
    size: tuple[int, int] | None = None
    """Of its pictures, where the source tells."""
    video: str = ""
    """The name of its video, if it has one."""
    pictures: Ints | None = None
    """(instant,): the index of the video's nearest picture, or -1 where it has none near."""
    corner: tuple[float, float] = (0.0, 0.0)
    """Where a cropped video's top left corner lies among the keypoints' pixels."""

    def instants(self, first: float, last: float) -> Ints:
        """Those whose nearest frame lies in this span."""
        return np.arange(*np.searchsorted(self.frames, [first - 0.5, last + 0.5]))

    def nearest_instants(self, frames: Floats) -> Ints:
        return np.searchsorted((self.frames[1:] + self.frames[:-1]) / 2, frames)

    def frame_at(self, instant: int) -> int:
        """The frame that is shown for an instant."""
        return int(np.floor(self.frames[instant] + 0.5))


@dataclass(frozen=True, eq=False)
class PersonViews:
    """One person's keypoints in each view that measures them, before any view is dropped."""

    skeleton: Skeleton
    time_s: Floats
    pixels: Floats
    """(camera, instant, joint, 2), NaN = unseen."""
    films: tuple[Film, ...]
    rig: Rig | None
    """None for one camera with no calibration."""


@dataclass(frozen=True, eq=False)
class Mended:
    """A person's keypoints after their mends."""

    pixels: Floats
    """(camera, instant, joint, 2)"""
    placed: Bools
    """(camera, instant, joint): the user put it there, in a key frame or between two."""
    changed: Bools
    """(camera, instant, joint): it was placed, left out or exchanged."""
    outcomes: tuple[Outcome, ...]

    def during(self, instants: slice) -> "Mended":
        placed, changed = self.placed[:, instants], self.changed[:, instants]
        return Mended(self.pixels[:, instants], placed, changed, self.outcomes)
