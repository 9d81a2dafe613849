"""What every pose model does: find people in a picture, then find the joints of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import cv2
import numpy as np

from rig.model.motion import Picture
from triangulate import Floats, Ints

_CORNERS = np.array([[0, 0, 1], [1, 0, 1], [0, 1, 1], [1, 1, 1]])


class AnyPicture(Protocol):
    """A BGR array, or what makes its pixels only when they are read, as `capture.lazy_picture` does.

    Another package's model is always given arrays.
    """

    @property
    def shape(self) -> tuple[int, ...]: ...
    def __array__(self) -> Picture: ...
    def __getitem__(self, part: tuple[slice, slice], /) -> Picture: ...


def part_around(picture: AnyPicture, points_px: Floats) -> tuple[Picture, Ints]:
    """As much of the picture as is needed to interpolate among (point, 2), and its top left pixel."""
    last = np.subtract(picture.shape[1::-1], 1)
    low, high = np.clip([points_px.min(axis=0), points_px.max(axis=0) + 1], 0, last).astype(np.int64)
    return picture[low[1] : high[1] + 1, low[0] : high[0] + 1], low


@dataclass(frozen=True, eq=False)
class Region:
    """A part of a picture to show a network, turned so that what is in it stands upright."""

    centre_px: Floats
    height_px: float
    tilt_rad: float = 0.0
    """How far clockwise from the picture's own up the region's up points."""

    def to_picture(self, points: Floats, size: tuple[int, int]) -> Floats:
        """(..., 2) in a crop of this width and height -> in the picture."""
        affine = self._picture_from_crop(size)
        return np.asarray(points @ affine[:, :2].T + affine[:, 2])

    def crop(self, picture: AnyPicture, size: tuple[int, int], border: int = 0) -> Picture:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        affine = self._picture_from_crop(size)
        part, corner = part_around(picture, np.nan_to_num(_CORNERS * (*size, 1) @ affine.T))
        affine[:, 2] -= corner
        return np.asarray(
            cv2.warpAffine(part, affine, size, flags=flags, borderValue=(border,) * 3), np.uint8
        )

    def _picture_from_crop(self, size: tuple[int, int]) -> Floats:
        linear = turning(self.tilt_rad) * self.height_px / size[1]
        return np.column_stack([linear, self.centre_px - linear @ size / 2])


@dataclass(frozen=True, eq=False)
class Sighting:
    pixels: Floats
    """(joint, 2), NaN where the model did not see the joint."""
    next_region: Region
    """Where to look for the same person in the frames that follow."""


@runtime_checkable
class PoseModel(Protocol):
    @property
    def joints(self) -> tuple[str, ...]: ...

    @property
    def device(self) -> str: ...

    def detect(self, picture: AnyPicture, tilt_rad: float) -> list[Region]:
        """A region about each person, best first, in a picture whose vertical leans by `tilt_rad`."""

    def estimate(self, crops: Sequence[tuple[AnyPicture, Region]]) -> list[Sighting | None]:
        """For each region its person's joints, or None if nobody is there."""


def turning(angle_rad: float) -> Floats:
    """Turns (x, y) clockwise as a picture shows it, y being down."""
    return np.array([[np.cos(angle_rad), -np.sin(angle_rad)], [np.sin(angle_rad), np.cos(angle_rad)]])
