"""A pose model: `rig replay TRIAL --model bright-spot` follows one lamp or reflective marker.

A real one would run its network where this one looks for bright pixels.
"""

from collections.abc import Sequence

import numpy as np

from rig.pose.model import Region, Sighting

# The least grey level of a lamp, of 255.
BRIGHT = 200
# The width and height of the crop that is searched, in its own pixels.
CROP_PX = (128, 128)


class BrightSpot:
    joints = ("lamp",)
    """A person's joints would have the names in docs/reference/skeletons.md, such as `left_knee`."""

    def __init__(self, device: str) -> None:
        """Takes `auto`, `cpu` or `cuda`, and keeps where the model really runs."""
        self.device = "cpu"

    def detect(self, picture: np.ndarray, tilt_rad: float) -> list[Region]:
        """A region about each subject in a whole BGR picture."""
        spot_px = _middle_of_light(picture)
        return [] if spot_px is None else [Region(spot_px, picture.shape[0] / 2)]

    def estimate(self, crops: Sequence[tuple[np.ndarray, Region]]) -> list[Sighting | None]:
        """The joints in each region, in the whole picture's pixels, and where to look next."""
        sightings: list[Sighting | None] = []
        for picture, region in crops:
            in_crop_px = _middle_of_light(region.crop(picture, CROP_PX))
            if in_crop_px is None:
                sightings.append(None)
            else:
                spot_px = region.to_picture(in_crop_px, CROP_PX)
                sightings.append(Sighting(spot_px[None], Region(spot_px, region.height_px)))
        return sightings


def _middle_of_light(picture: np.ndarray) -> np.ndarray | None:
    rows, columns = np.nonzero(picture.min(axis=-1) > BRIGHT)
    return np.array([columns.mean(), rows.mean()]) if len(rows) else None
