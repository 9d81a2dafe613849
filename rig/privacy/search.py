"""A search of one picture for everybody in it, tile by tile, which finds people too small to be followed."""

import itertools
import math

import numpy as np

from rig.model.motion import Picture
from rig.pose.model import PoseModel, Region, turning
from rig.privacy.heads import heads_of
from triangulate import Floats

_TILES = (1.0, 0.5, 0.28)
"""Their sides, as shares of the picture's shorter side."""
_STEP = 0.6
"""Between tiles, as a share of their side. Whoever is cut by one tile's edge has their head in the next."""
_SMALLEST_TILE_PX = 160
"""A smaller one has no detail to show a detector."""
_HEAD_ABOVE_MIDDLE = 0.3
"""As a share of a detector's region, which has a margin about a standing person."""
_UNCONFIRMED_RADIUS = 0.16
"""The same, for the disc that covers the head of someone whose joints can't be found."""


def search_heads(picture: Picture, model: PoseModel, tilt_rad: float) -> Floats:
    """(head, 3): the x, y and radius of a disc over each. A head may be found several times."""
    size, found = (picture.shape[1], picture.shape[0]), model.detect(picture, tilt_rad)
    for left, top, side in _tiles(size):
        regions = model.detect(np.ascontiguousarray(picture[top : top + side, left : left + side]), tilt_rad)
        found += [Region(r.centre_px + np.array([left, top]), r.height_px, r.tilt_rad) for r in regions]
    discs_px = []
    for region, sighting in zip(
        found, model.estimate([(picture, r) for r in found]) if found else (), strict=True
    ):
        heads = sighting and heads_of(sighting.pixels[None], model.joints, size)
        if heads and heads.placed[0]:
            discs_px.append(heads.discs_px[0])
        else:
            above = turning(region.tilt_rad) @ (0, -_HEAD_ABOVE_MIDDLE * region.height_px)
            discs_px.append(np.append(region.centre_px + above, _UNCONFIRMED_RADIUS * region.height_px))
    return np.reshape(discs_px, (-1, 3))


def _tiles(size: tuple[int, int]) -> list[tuple[int, int, int]]:
    """The left, the top and the side of each."""
    sides = [side for share in _TILES if (side := round(share * min(size))) >= _SMALLEST_TILE_PX]

    def starts(length: int, side: int) -> list[int]:
        return [
            round(at) for at in np.linspace(0, length - side, 1 + math.ceil((length - side) / side / _STEP))
        ]

    return [(x, y, side) for side in sides for x, y in itertools.product(*(starts(n, side) for n in size))]
