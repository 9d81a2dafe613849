"""The joints of the simulator's figure, found by their hues. It needs no weights."""

from collections.abc import Sequence

import cv2
import numpy as np

from rig.anatomy import built_in_skeletons
from rig.model.motion import Picture
from rig.pose.model import AnyPicture, Region, Sighting
from triangulate import Floats

_VIVID = np.array([0, 150, 150]), np.array([255, 255, 255])
_LEAST_AREA_PX = 12
# A ball that another partly hides has its centroid in the wrong place, and is no longer round.
_LEAST_ROUNDNESS = 0.8


class ColouredJoints:
    device = "cpu"

    def __init__(self) -> None:
        self.joints = built_in_skeletons()["coloured-joints"].joints

    def detect(self, picture: AnyPicture, tilt_rad: float) -> list[Region]:
        return [Region(np.array(picture.shape[1::-1]) / 2, max(picture.shape[:2]))]

    def estimate(self, crops: Sequence[tuple[AnyPicture, Region]]) -> list[Sighting | None]:
        found = [(self._balls(np.asarray(picture)), region) for picture, region in crops]
        return [Sighting(pixels, region) if np.isfinite(pixels).any() else None for pixels, region in found]

    def _balls(self, picture: Picture) -> Floats:
        hsv = cv2.cvtColor(picture, cv2.COLOR_BGR2HSV_FULL)
        vivid = cv2.findNonZero(cv2.inRange(hsv, *_VIVID))
        pixels = np.full((len(self.joints), 2), np.nan)
        if vivid is None:
            return pixels
        places = np.asarray(vivid, np.int32).reshape(-1, 2)
        hues = hsv[places[:, 1], places[:, 0], 0] / 256
        joints = np.rint(hues * len(self.joints)).astype(int) % len(self.joints)
        for joint in np.flatnonzero(np.bincount(joints) >= _LEAST_AREA_PX):
            blob = places[joints == joint]
            # Where two balls touch, their colours blend into a few pixels of a third hue.
            blob = blob[np.hypot(*(blob - np.median(blob, axis=0)).T) < np.sqrt(len(blob))]
            if len(blob) >= _LEAST_AREA_PX:
                narrow, wide = np.linalg.eigvalsh(np.cov(blob.T))
                if narrow > _LEAST_ROUNDNESS * wide and len(blob) > _LEAST_ROUNDNESS * 4 * np.pi * wide:
                    pixels[joint] = blob.mean(axis=0)
        return pixels
