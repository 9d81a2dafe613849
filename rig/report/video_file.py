"""Writing pictures as an H.264 video that any browser plays."""

import math
from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import cv2
import numpy as np

from rig.model.motion import Picture
from rig.signal.sampling import rate_of
from triangulate import Floats

# MPEG's own clock, on which a frame at any usual rate lasts a whole number of ticks.
_TICK_S = Fraction(1, 90_000)
# x264's quickest preset takes a quarter of the time of `veryfast`. The deblocking filter and arithmetic
# coding are put back, since they smooth the picture and shrink the file for little time.
_ENCODER = {"preset": "ultrafast", "x264-params": "deblock=0,0:cabac=1", "colorspace": "smpte170m"}


def write_video(path: Path, pictures: Iterable[Picture], time_s: Floats, crf: int = 18) -> None:
    """An MP4 of BGR pictures, each at its own time after the first, with a keyframe about every second.

    `crf` is x264's constant rate factor: 18 looks lossless, and each 6 more halve the file.
    """
    frames = map(_frame, pictures)
    first, rate = next(frames), Fraction(rate_of(time_s) or 1).limit_denominator(1001)
    with av.open(str(path.absolute()), "w", format="mp4", options={"movflags": "faststart"}) as container:
        video = container.add_stream("libx264", rate, _ENCODER | {"crf": str(crf), "g": str(math.ceil(rate))})
        codec = video.codec_context
        codec.width, codec.height, codec.pix_fmt = first.width, first.height, first.format.name
        codec.time_base, codec.thread_type = _TICK_S, "FRAME"
        for frame, since_s in zip(chain([first], frames), time_s - time_s[0], strict=True):
            frame.pts, frame.time_base = round(since_s / _TICK_S), _TICK_S
            container.mux(video.encode(frame))
        container.mux(video.encode())


def _frame(picture: Picture) -> av.VideoFrame:
    """In BT.601's colours. An odd side gets its last row or column twice, since 4:2:0 needs even ones."""
    height, width = picture.shape[:2]
    even = cv2.copyMakeBorder(picture, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    planes = np.asarray(cv2.cvtColor(even, cv2.COLOR_BGR2YUV_I420), np.uint8)
    return av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
