"""Videos of simulated people, and a model for them with a real one's faults."""

from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from rig.pose.model import Region, Sighting
from rig.simulate import body
from rig.simulate.rigs import surround
from tests.rig.scenes import wandering

RIG = surround(4, size=(320, 180))
TIME_S = np.arange(160) / 20
PLAIN, SHY, UNSEEN = 250, 150, 0
"""The detector finds a plain person always, a shy one only from close up, and an unseen one never."""


def person(place_m=(0, 0, 0), seed=0, during=slice(None)):
    xyz_m = np.full((len(TIME_S), len(body.SKELETON.joints), 3), np.nan)
    xyz_m[during] = (wandering(TIME_S, seed) + place_m)[during]
    return xyz_m


class Picture(np.ndarray):
    """With the true joints, for the pose network. The detector has only the pixels."""


@dataclass
class Video:
    camera: object
    people: list
    """Each one's (frame, joint, 3), and how they look to the detector."""
    time_s: np.ndarray = field(default_factory=TIME_S.copy)
    size, path = (320, 180), Path("video.mp4")

    def frames(self, colour, threaded):
        for index, time_s in enumerate(self.time_s):
            picture = np.zeros((180, 320, 3), np.uint8).view(Picture)
            picture.people = []
            for xyz_m, look in self.people:
                if np.isfinite(pixels := self.camera.project(xyz_m[round(20 * time_s)])).all():
                    picture.people.append(pixels)
                    region = _region(pixels)
                    (x, y), half = np.rint(region.centre_px).astype(int), round(region.height_px / 4)
                    picture[y - half : y + half, x - 2 : x + 2] = look
            yield index, picture


class Model:
    """`imagines` a person in the middle of any crop with nobody in it."""

    joints, device = body.SKELETON.joints, "cpu"

    def __init__(self, imagines=False):
        self.detections, self._imagines = 0, imagines

    def detect(self, picture, tilt_rad):
        self.detections += 1
        least = SHY if picture.shape[0] == picture.shape[1] else PLAIN
        _, _, boxes, centres = cv2.connectedComponentsWithStats(np.uint8(picture[..., 0] > least - 50))
        return [Region(centre, 2.0 * box[3]) for box, centre in zip(boxes[1:], centres[1:], strict=True)]

    def estimate(self, crops):
        return [self._sighting(*crop) for crop in crops]

    def _sighting(self, picture, region):
        for pixels in picture.people:
            if np.linalg.norm(_region(pixels).centre_px - region.centre_px) < 0.2 * region.height_px:
                return Sighting(pixels, _region(pixels))
        upright = np.linspace([0, -0.3], [0, 0.3], len(self.joints))
        return Sighting(region.centre_px + region.height_px * upright, region) if self._imagines else None


def videos(*people, looks=(PLAIN,) * 4):
    """`looks` are the first person's, by camera. The others are plain."""
    return [
        Video(camera, [(people[0], look), *((other, PLAIN) for other in people[1:])])
        for camera, look in zip(RIG, looks, strict=True)
    ]


def _region(pixels):
    return Region((pixels.min(axis=0) + pixels.max(axis=0)) / 2, 1.3 * np.ptp(pixels[:, 1]))
