"""What one camera sees of the room, as the median of some frames, and where a frame differs from that."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from rig.model.motion import Picture
from triangulate import Bools, Ints

Mask = NDArray[np.uint8]
_Levels = NDArray[np.float32]

_DIFFERS = 22
"""Of 255, in any colour. A cell averages many pixels, so a sensor's noise stays far below it."""
_BRIGHT_PERCENTILE = 90
"""A picture's exposure is judged by this, so that a lamp or a small window doesn't count."""
_BRIGHT = 170
"""Of 255. A well lit picture has that percentile here or higher, and a darker one is brightened to it."""
_MOST_GAIN = 10
"""A picture that needs more shows little but noise."""
_PATCH = 15
"""In cells. The background's picture is put together from patches of about this size, which holds a head."""


@dataclass(frozen=True, eq=False)
class Background:
    cells: _Levels
    """(row, column, 3), at the usual exposure."""
    best_frame: Ints
    """(row, column): the sampled frame that is most like the background about each cell."""

    @classmethod
    def of(cls, samples: Mapping[int, Picture], hidden: Bools) -> "Background":
        """`samples` are as `coarse` gives them. `hidden` (sample, row, column) is where a person is.

        A cell's median is of the samples in which nobody hides it, if there are any.
        """
        stack = np.array([sample * np.float32(_gain(sample)) for sample in samples.values()])
        cells = np.nanmedian(np.where((hidden & ~hidden.all(axis=0))[..., None], np.nan, stack), axis=0)
        distances = [cv2.blur(_distance(sample, cells), (_PATCH, _PATCH)) for sample in stack]
        return cls(cells, np.array(list(samples))[np.argmin(distances, axis=0)])

    def differs(self, sample: Picture) -> Mask:
        return np.asarray(_distance(sample, self.cells) > _DIFFERS, np.uint8)

    def picture(self, frames: Iterable[tuple[int, Picture]], size: tuple[int, int]) -> Picture:
        """In full detail, from the sampled frames. Whoever is a part of the background is in it."""
        whole = np.zeros((*size[::-1], 3), np.uint8)
        for frame, picture in frames:
            own = np.asarray(self.best_frame == frame, np.uint8)
            cv2.copyTo(brightened(picture), cv2.resize(own, size, interpolation=cv2.INTER_NEAREST), whole)
        return whole


def coarse(picture: Picture, grid: tuple[int, int]) -> Picture:
    """Each cell's mean. Averaging is quick only by a whole factor, so it is done in two steps."""
    finer = cv2.resize(picture, (4 * grid[0], 4 * grid[1]), interpolation=cv2.INTER_LINEAR)
    return np.asarray(cv2.resize(finer, grid, interpolation=cv2.INTER_AREA), np.uint8)


def brightened(picture: Picture) -> Picture:
    """Whoever gets a dark video can brighten it, so heads are looked for in what they would then see."""
    return np.asarray(cv2.convertScaleAbs(picture, alpha=_gain(picture)), np.uint8)


def _gain(picture: Picture) -> float:
    bright = np.percentile(picture[::4, ::4], _BRIGHT_PERCENTILE)
    return float(np.clip(_BRIGHT / max(bright, 1), 1, _MOST_GAIN))


def _distance(sample: Picture | _Levels, cells: _Levels) -> _Levels:
    """In the colour that differs most, after any change of exposure, which scales each, is taken out."""
    gains = np.median((cells[::4, ::4] + 1) / (sample[::4, ::4] + np.float32(1)), axis=(0, 1))
    apart = np.abs((sample + np.float32(1)) * gains - (cells + 1))
    return np.asarray(np.maximum(np.maximum(apart[..., 0], apart[..., 1]), apart[..., 2]), np.float32)
