"""Decoded frames as arrays, the way up that a player shows them."""

import math
import threading
from typing import Literal, NamedTuple

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

Colour = Literal["grey", "rgb", "bgr"]
Picture = NDArray[np.uint8]
"""(height, width) if grey, else (height, width, 3)."""

_FORMATS = {"grey": "gray", "rgb": "rgb24", "bgr": "bgr24"}
_LUMA_FIRST = {"gray", "nv12", "nv21"} | {
    f"yuv{full}{chroma}p" for full in ("", "j") for chroma in (411, 420, 422, 440, 444)
}


class Orientation(NamedTuple):
    """One of the eight ways in which a stored picture is shown."""

    rotation_deg: int = 0
    """Counter-clockwise."""
    mirrored: bool = False
    """Left and right are exchanged, after the rotation."""

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Orientation":
        """By the frame's display matrix, to the nearest quarter turn.

        Ask it of one frame for a whole video: PyAV frees a frame late once its side data has been read.
        """
        if (side_data := frame.side_data.get("DISPLAYMATRIX")) is None:
            return cls()
        # The stored (x, y) is shown at (a x + c y, b x + d y), with y downwards.
        a, b, _, c, d = np.frombuffer(bytes(side_data), np.int32, 5).tolist()
        mirrored = a * d < b * c
        return cls(90 * round(math.atan2(-b, -a if mirrored else a) / (math.pi / 2)), mirrored)

    def size(self, stored: tuple[int, int]) -> tuple[int, int]:
        return stored[::-1] if self.rotation_deg % 180 else stored

    def apply(self, stored: Picture) -> Picture:
        """OpenCV turns a picture twenty times as fast as NumPy copies a turned view of it."""
        if self == _AS_STORED:
            return stored
        import cv2

        turns = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
        turned = cv2.rotate(stored, turns[self._quarters]) if self._quarters else stored
        return np.asarray(cv2.flip(turned, 1) if self.mirrored else turned, np.uint8)

    def stored_part(self, stored: tuple[int, int], rows: slice, columns: slice) -> tuple[range, range]:
        """Where these rows and columns of the shown picture lie in a stored one of this width and height."""
        width, height = self.size(stored)
        down, across = range(height)[rows], range(width)[:: -1 if self.mirrored else 1][columns]
        for _ in range(self._quarters):
            # A quarter turn clockwise takes columns to rows, and rows to columns from the right.
            down, across = across, range(height - 1 - down.start, height - 1 - down.stop, -down.step)
            width, height = height, width
        return down[:: down.step], across[:: across.step]

    @property
    def _quarters(self) -> int:
        return round(self.rotation_deg / 90) % 4


_AS_STORED = Orientation()


class Converter(threading.local):
    """Keeps FFmpeg's conversion tables from one frame to the next, for each thread that calls it."""

    def __init__(self) -> None:
        self._reformatter, self._resizer = VideoReformatter(), VideoReformatter()

    def __call__(
        self, frame: av.VideoFrame, colour: Colour, orientation: Orientation = _AS_STORED, width: int = 0
    ) -> Picture:
        """The frame is first stretched to `width`, if that is given.

        Grey is otherwise the luma plane as stored, so a video's black is usually 16 and its white 235.
        """
        if width and width != frame.width:
            frame = self._reformatter.reformat(frame, width, format=_FORMATS[colour], interpolation="BICUBIC")
        if colour == "grey" and frame.format.name in _LUMA_FIRST:
            plane = frame.planes[0]
            rows = np.asarray(plane, np.uint8)[: plane.line_size * plane.height].reshape(plane.height, -1)
            # A copy, since the decoder predicts later frames from this memory.
            return orientation.apply(rows[:, : plane.width]).copy()
        return np.ascontiguousarray(orientation.apply(self.as_stored(frame, colour)))

    def as_stored(self, frame: av.VideoFrame, colour: Colour) -> Picture:
        """A view of FFmpeg's memory, in which the rows may lie apart."""
        converted = self._reformatter.reformat(frame, format=_FORMATS[colour], threads=1)
        return np.asarray(converted.to_ndarray(), np.uint8)

    def resized(self, frame: av.VideoFrame, orientation: Orientation, size: tuple[int, int]) -> Picture:
        """In BGR, at this width and height as shown. It is averaged, so that it does not alias."""
        # Converting the colours in the same step takes up to three times as long.
        first = frame.format.name if frame.format.name.startswith("yuv") else _FORMATS["bgr"]
        small = self._resizer.reformat(frame, *orientation.size(size), first, interpolation="AREA", threads=1)
        return orientation.apply(self.as_stored(small, "bgr"))
