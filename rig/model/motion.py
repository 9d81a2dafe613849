"""What the stages hand to each other: keypoints in a picture, then points in the world."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rig.model.events import Events
from rig.model.notes import Note
from rig.model.reasons import Reason, Reasons
from rig.model.signals import SignalFile
from rig.model.skeleton import Skeleton, body_size
from triangulate import Bools, Floats, Ints, Rig

Picture = NDArray[np.uint8]
"""(height, width, 3), BGR."""

MOST_PEOPLE = 32
"""In one picture."""


@dataclass(frozen=True, eq=False)
class Keypoints:
    """All that one camera saw: a row for each person in each frame, in order of frame."""

    skeleton: Skeleton
    time_s: Floats
    """(frame,)"""
    frame: NDArray[np.int64]
    """(row,): the frame of each row. A frame with nobody in it has no row."""
    pixels: Floats
    """(row, joint, 2), NaN = unseen."""
    size: tuple[int, int] | None = None
    """The picture's width and height, where the source tells."""
    colours: Floats | None = None
    """(row, garment, 3): the clothes' colours in CIELAB, where there were pictures. NaN = unseen."""

    @property
    def is_alone(self) -> bool:
        """An animal or an object that its tracker found once a frame, which needs no telling from others."""
        return not self.skeleton.landmarks and len(np.unique(self.frame)) == len(self.frame)

    def rows(self, rows: Bools | Ints | slice) -> "Keypoints":
        colours = None if self.colours is None else self.colours[rows]
        return replace(self, frame=self.frame[rows], pixels=self.pixels[rows], colours=colours)

    def during(self, frames: slice) -> "Keypoints":
        kept = self.rows(slice(*np.searchsorted(self.frame, [frames.start, frames.stop])))
        return replace(kept, time_s=self.time_s[frames], frame=kept.frame - frames.start)


@dataclass(frozen=True, eq=False)
class Views:
    """What a person's points were triangulated from."""

    rig: Rig
    pixels: Floats
    """(camera, frame, joint, 2), NaN where a view was unseen or dropped."""
    unsmoothed_m: Floats
    """(frame, joint, 3)"""
    cutoff_hz: float
    """Of the smoothing that made the points from these; 0 for none."""


@dataclass(frozen=True, eq=False)
class Points:
    """One person's named points through time. A gap is NaN, and has its reason."""

    skeleton: Skeleton
    time_s: Floats
    """(frame,), from the trial's first."""
    xyz_m: Floats
    """(frame, joint, 3)"""
    reasons: Reasons
    """(frame, joint) of `Reason`."""
    up: Floats | None = None
    """The vertical as a unit vector, where it is known."""
    views: Views | None = None
    """None for points that were read from a file."""
    notes: tuple[Note, ...] = ()
    """What was left out or assumed on the way here."""
    events: Events = ()
    """Those that the lab's file marks."""
    first_frame: int = 0
    """The file's own number, from 0, for the frame at time 0."""
    signals: SignalFile | None = None
    """The analog channels of the same file. Their first sample is at time 0."""

    @property
    def joints(self) -> tuple[str, ...]:
        return self.skeleton.joints

    @property
    def decimals(self) -> int:
        """Of a metre, to write them with: micrometres for a person, and as fine a share of a small animal."""
        size_m = body_size(self.xyz_m[:: max(1, len(self.xyz_m) // 100)]) or 1.0
        return int(np.clip(np.ceil(5.5 - np.log10(size_m)), 6, 12))

    @property
    def unsmoothed_m(self) -> Floats:
        """For timing an impact, whose corner smoothing rounds off. Where they were not kept, `xyz_m`."""
        return self.views.unsmoothed_m if self.views and len(self.views.unsmoothed_m) else self.xyz_m

    def stood_up(self, up: Floats) -> Floats:
        """`xyz_m` after the smallest turn that takes the vertical, if it is known, to `up`."""
        return self.xyz_m if self.up is None else np.asarray(self.xyz_m @ smallest_turn(self.up, up).T)

    def during(self, frames: slice) -> "Points":
        """Some of the frames, without their views."""
        return replace(
            self,
            time_s=self.time_s[frames],
            xyz_m=self.xyz_m[frames],
            reasons=self.reasons[frames],
            views=None,
        )


def smallest_turn(direction: Floats, to: Floats) -> Floats:
    """(3, 3): the rotation that takes one direction to another by the shortest way."""
    from scipy.spatial.transform import Rotation

    return np.asarray(Rotation.align_vectors(to, direction)[0].as_matrix())


def given_points(skeleton: Skeleton, time_s: Floats, xyz_m: Floats, up: Floats | None = None) -> Points:
    """Points that we did not triangulate, whose gaps have no better reason than that they are missing."""
    reasons = np.where(np.isnan(xyz_m[..., 0]), Reason.MISSING_KEYPOINT, Reason.MEASURED).astype(np.uint8)
    return Points(skeleton, time_s, xyz_m, reasons, up)


@dataclass(frozen=True, eq=False)
class PicturePoints:
    """What one camera's picture shows of a person."""

    skeleton: Skeleton
    pixels: Floats
    """(frame, joint, 2), NaN = unseen."""
    obliquity_deg: Floats
    """(frame,): 0 side-on, 90 face-on, NaN where nothing tells."""
    facing: Floats
    """(frame,): 1 to the right, with the person's head at the top; -1 to the left; NaN where unknown."""
    unsmoothed_px: Floats | None = None
    """What `pixels` were smoothed from. Results that were read from their tables lack it."""


@dataclass(frozen=True, eq=False)
class Series:
    """Figures through time that follow from the points or the angles. Each is (frame, column); NaN = gap."""

    values: Floats
    sd: Floats


@dataclass(frozen=True, eq=False)
class Moment:
    """The person in the rig just now, for a live display."""

    rig: Rig
    joints: tuple[str, ...]
    xyz_m: Floats
    """(joint, 3)"""
    angles: dict[str, float | str]
    """Degrees, or the reason for a refusal."""
    people_inside: int
    """With any number but one, nothing is measured."""
    notes: tuple[Note, ...] = ()
