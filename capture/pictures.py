"""Decoded frames as arrays."""

from typing import Literal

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


class Converter:
    """Keeps FFmpeg's conversion tables from one frame to the next. One per thread."""

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()

    def __call__(self, frame: av.VideoFrame, colour: Colour, rotation_deg: int = 0) -> Picture:
        """Grey is the luma plane as stored, so a video's black is usually 16 and its white 235."""
        if colour == "grey" and frame.format.name in _LUMA_FIRST:
            plane = frame.planes[0]
            rows = np.asarray(plane, np.uint8)[: plane.line_size * plane.height].reshape(plane.height, -1)
            # A copy, since the decoder predicts later frames from this memory.
            return np.rot90(rows[:, : plane.width], round(rotation_deg / 90)).copy()
        picture = self._reformatter.reformat(frame, format=_FORMATS[colour]).to_ndarray()
        return np.ascontiguousarray(np.rot90(picture, round(rotation_deg / 90)), np.uint8)
