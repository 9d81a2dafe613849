"""What the cameras saw of a board: the input of every solver here."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from triangulate.arrays import Bools, Floats, Ints

_LONGEST_STEP_S = 0.26
"""Two views further apart than this say nothing of the board's speed."""
_STILL_PX = 1.0


@dataclass(frozen=True, eq=False)
class BoardViews:
    """A view is one camera's sight of the board in one frame. Views are sorted by frame."""

    corners_m: Floats
    """(corner, 3) on the board's front, which is its plane z = 0. The back lies towards +z."""
    camera: Ints
    frame: Ints
    """Views of one frame share one pose of the board."""
    pixels: Floats
    """(view, corner, 2); NaN = unseen."""
    back: Bools
    """The view is of the back of a double-sided board."""
    time_s: Floats
    """When each picture was stamped; NaN for photographs."""

    def __len__(self) -> int:
        return len(self.camera)

    def only(self, chosen: Bools | Ints) -> "BoardViews":
        fields = ("camera", "frame", "pixels", "back", "time_s")
        return replace(self, **{name: getattr(self, name)[chosen] for name in fields})

    def each_alone(self) -> "BoardViews":
        """With a frame for each view."""
        return replace(self, frame=np.arange(len(self)), time_s=np.full(len(self), np.nan))

    @cached_property
    def seen(self) -> Bools:
        """(view, corner)."""
        return np.isfinite(self.pixels[..., 0])

    @cached_property
    def pose(self) -> Ints:
        """(view,): frames numbered without gaps, which is how board poses are indexed."""
        return np.unique(self.frame, return_inverse=True)[1]

    @cached_property
    def company(self) -> Ints:
        """(view,): how many cameras saw the board in that frame."""
        return np.bincount(self.pose)[self.pose]

    def sum_by_pose(self, values: Floats) -> Floats:
        """(view, ...) -> (pose, ...)."""
        return np.add.reduceat(values, np.flatnonzero(np.diff(self.pose, prepend=-1)), axis=0)

    @cached_property
    def delay_s(self) -> Floats:
        """(view,): how long after its frame's mean time each was stamped."""
        return np.nan_to_num(self.time_s - self.sum_by_pose(self.time_s)[self.pose] / self.company)

    @cached_property
    def velocity(self) -> Floats:
        """(view, corner, 2) in pixels a second, from a camera's views before and after; 0 where unknown."""
        velocity = np.zeros_like(self.pixels)
        for camera in np.unique(self.camera):
            own = np.flatnonzero(self.camera == camera)
            steps_s = np.diff(self.time_s[own])
            steps_s[~((steps_s > 0) & (steps_s < _LONGEST_STEP_S))] = np.nan
            rates = np.diff(self.pixels[own], axis=0) / steps_s[:, None, None]
            rates = np.pad(rates, ((1, 1), (0, 0), (0, 0)), constant_values=np.nan)
            sides = np.stack([rates[:-1], rates[1:]])
            velocity[own] = np.nansum(sides, axis=0) / np.maximum(np.isfinite(sides).sum(axis=0), 1)
        return velocity

    @cached_property
    def novelty(self) -> Floats:
        """(view,): 1, or less for views that repeat the one before. A board at rest repeats its errors."""
        novelty = np.ones(len(self))
        for camera in np.unique(self.camera):
            own = np.flatnonzero(self.camera == camera)
            steps_px = np.nan_to_num(np.abs(np.diff(self.pixels[own], axis=0)).max(axis=-1), nan=-1)
            still = (steps_px.max(axis=1) >= 0) & (steps_px.max(axis=1) < _STILL_PX)
            spell = np.cumsum([True, *~still])
            novelty[own] = 1 / np.bincount(spell)[spell]
        return novelty
