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

    @property
    def redundancy(self) -> float:
        """How many independent residuals are left once the board's poses are fitted."""
        return float(self.repeat_weights @ (2 * self.seen.sum(axis=1) - 6 / self.company))

    def sum_by_pose(self, values: Floats) -> Floats:
        """(view, ...) -> (pose, ...)."""
        return np.add.reduceat(values, np.flatnonzero(np.diff(self.pose, prepend=-1)), axis=0)

    @cached_property
    def delay_s(self) -> Floats:
        """(view,): how long after its frame's mean time each was stamped."""
        return np.nan_to_num(self.time_s - self.sum_by_pose(self.time_s)[self.pose] / self.company)

    @cached_property
    def flanked(self) -> Bools:
        """(2, view): the same camera saw the board just before, and just after."""
        flanked = np.zeros((2, len(self)), bool)
        for camera in np.unique(self.camera):
            of_camera = np.flatnonzero(self.camera == camera)
            flanked[0, of_camera[1:]] = flanked[1, of_camera[:-1]] = (
                np.diff(self.time_s[of_camera]) < _LONGEST_STEP_S
            )
        return flanked

    @cached_property
    def movement(self) -> Floats:
        """(2, view, corner, 2): velocity and acceleration in pixels and seconds; 0 where unknown.

        They are those of the parabola through a camera's views before and after. A straight line won't do: a
        waved board always curves back towards the middle, so its errors add up to a wrong scale.
        """
        movement = np.zeros((2, *self.pixels.shape))
        for camera in np.unique(self.camera[np.isfinite(self.time_s)]):
            of_camera = np.flatnonzero(self.camera == camera)
            steps_s = np.diff(self.time_s[of_camera])[:, None, None]
            steps_s[~((steps_s > 0) & (steps_s < _LONGEST_STEP_S))] = np.nan
            rates, steps_s = (
                _either_side(np.diff(self.pixels[of_camera], axis=0) / steps_s),
                _either_side(steps_s),
            )
            bends = 2 * (rates[1] - rates[0]) / steps_s.sum(axis=0)
            # The first and last views of a run borrow from the view next to them.
            borrowed = np.where(
                np.isnan(rates), np.nan, [_either_side(bends[:-1])[0], _either_side(bends[1:])[1]]
            )
            bends = np.where(np.isnan(bends), _mean_of_known(borrowed), bends)
            # A step's rate is the velocity halfway along it.
            velocity = _mean_of_known(rates + bends * steps_s * np.reshape([0.5, -0.5], (2, 1, 1, 1)))
            movement[:, of_camera] = velocity, bends
        return movement

    @cached_property
    def repeat_weights(self) -> Floats:
        """(view,): 1, or less for views that repeat the one before. A board at rest repeats its errors."""
        weights = np.ones(len(self))
        for camera in np.unique(self.camera):
            of_camera = np.flatnonzero(self.camera == camera)
            steps_px = np.nan_to_num(np.abs(np.diff(self.pixels[of_camera], axis=0)).max(axis=-1), nan=-1)
            still = (steps_px.max(axis=1) >= 0) & (steps_px.max(axis=1) < _STILL_PX)
            spell = np.cumsum([True, *~still])
            weights[of_camera] = 1 / np.bincount(spell)[spell]
        return weights


def _either_side(steps: Floats) -> Floats:
    """(view - 1, ...) between views -> (2, view, ...): that before each view and that after, or NaN."""
    padded = np.pad(steps, ((1, 1), (0, 0), (0, 0)), constant_values=np.nan)
    return np.stack([padded[:-1], padded[1:]])


def _mean_of_known(pair: Floats) -> Floats:
    return np.asarray(np.nansum(pair, axis=0) / np.maximum(np.isfinite(pair).sum(axis=0), 1))
