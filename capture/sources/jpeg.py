"""Raw frames are compressed where they are taken, so that neither the network nor the disk carries them."""

import cv2

from capture.errors import CaptureError
from capture.pictures import Picture

# Each frame stands alone, so a lost one costs no other. Halved colour would shift coloured edges.
_SETTINGS = (
    cv2.IMWRITE_JPEG_QUALITY,
    95,
    cv2.IMWRITE_JPEG_SAMPLING_FACTOR,
    cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444,
)


def to_jpeg(picture: Picture) -> bytes:
    """Compress a grey or BGR picture."""
    done, encoded = cv2.imencode(".jpg", picture, _SETTINGS)
    if not done:
        raise CaptureError(f"A picture of shape {picture.shape} could not be compressed.")
    return encoded.tobytes()
