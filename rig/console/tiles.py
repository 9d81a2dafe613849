"""A camera's newest picture as a JPEG, from the frames that the coordinator keeps anyway."""

import threading

from capture import Capture
from capture.preview import Viewer

_WIDTH_PX = 960


class Tiles:
    def __init__(self, capture: Capture) -> None:
        self._capture, self._viewer = capture, Viewer()
        # However many browsers ask, previews take one core at most.
        self._decoding = threading.Lock()

    def jpeg(self, camera: str) -> bytes | None:
        recent = self._capture.recent().get(camera)
        if recent is None or not recent.streaming or not recent.frames:
            return None
        if recent.stream.codec == "mjpeg" and not recent.stream.rotation_deg:
            return bytes(recent.frames[-1].payload)
        import cv2

        with self._decoding:
            if (view := self._viewer.views({camera: recent}, "bgr")[camera]) is None:
                return None
            scale = min(1.0, _WIDTH_PX / max(view.picture.shape))
            return cv2.imencode(".jpg", cv2.resize(view.picture, None, fx=scale, fy=scale))[1].tobytes()
