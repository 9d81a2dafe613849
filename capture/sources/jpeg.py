"""Raw frames are compressed where they are taken, so that neither the network nor the disk carries them."""

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace

from capture.errors import CaptureError
from capture.pictures import Converter, Picture

# Each frame stands alone, so a lost one costs no other. Halved colour would shift coloured edges.
_SETTINGS = (
    cv2.IMWRITE_JPEG_QUALITY,
    95,
    cv2.IMWRITE_JPEG_SAMPLING_FACTOR,
    cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444,
)
# What webcams send. OpenCV converts these in a tenth of FFmpeg's time, but knows only BT.601 at video levels.
_PACKED = {"yuyv422": cv2.COLOR_YUV2BGR_YUY2, "uyvy422": cv2.COLOR_YUV2BGR_UYVY}
_UNSPECIFIED = 2


class Compressor:
    """Decoded frames as JPEGs, in the caller's thread alone: there is a process for each camera."""

    def __init__(self) -> None:
        cv2.setNumThreads(1)
        self._convert = Converter()

    def __call__(self, frame: av.VideoFrame) -> bytes:
        usual = frame.colorspace in (_UNSPECIFIED, Colorspace.ITU601) and frame.color_range != ColorRange.JPEG
        if usual and frame.format.name in _PACKED and frame.width % 2 == 0 and frame.planes[0].line_size > 0:
            plane = frame.planes[0]
            rows = np.asarray(plane, np.uint8)[: plane.line_size * plane.height].reshape(plane.height, -1)
            pairs = rows[:, : 2 * frame.width].reshape(frame.height, -1, 2)
            return to_jpeg(np.asarray(cv2.cvtColor(pairs, _PACKED[frame.format.name]), np.uint8))
        return to_jpeg(self._convert(frame, "bgr"))


def to_jpeg(picture: Picture) -> bytes:
    """Compress a grey or BGR picture."""
    done, encoded = cv2.imencode(".jpg", picture, _SETTINGS)
    if not done:
        raise CaptureError(f"A picture of shape {picture.shape} could not be compressed.")
    return encoded.tobytes()
