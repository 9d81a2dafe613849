"""The colours of a person's clothes, by which two people of one build are told apart."""

import warnings

import cv2
import numpy as np

from rig.pose.model import AnyPicture, part_around
from triangulate import Floats

# Each garment is sampled between two lines of the body. Thighs, since shorts and skirts leave shanks bare.
_GARMENTS = (("shoulder", "hip"), ("hip", "knee"))
_DOWN = np.linspace(0.2, 0.8, 6)[:, None, None]
# The trunk is sampled about its middle; between the thighs there is only the room.
_ACROSS = np.array([[0.25, 0.4, 0.6, 0.75], [0, 0.05, 0.95, 1]])[:, None, :, None]
# Lightness changes as a person walks under the lamps, and hue hardly does.
_WEIGHTS = np.array([0.5, 1, 1])
_FEWEST_SIGHTINGS = 5
OTHER_CLOTHES = 16.0
"""A `colour_distance` past which the clothes are someone else's."""


def garment_corners(joints: tuple[str, ...]) -> list[int]:
    """The places of the joints that `garment_colours` needs; empty if the skeleton lacks any."""
    names = [f"{side}_{end}" for ends in _GARMENTS for end in ends for side in ("left", "right")]
    return [joints.index(name) for name in names] if {*names} <= {*joints} else []


def garment_colours(picture: AnyPicture, corners_px: Floats) -> Floats:
    """(garment, 3): the median of a few pixels of each, in CIELAB. NaN if it is not all in the picture."""
    left, right = corners_px.reshape(2, 2, 2, 1, 1, 2).transpose(2, 0, 1, 3, 4, 5)
    lines = left + _ACROSS[:, None] * (right - left)
    at = np.rint(lines[:, 0] + _DOWN * (lines[:, 1] - lines[:, 0])).reshape(2, -1, 2)
    whole = ((at >= 0) & (at < picture.shape[1::-1])).all(axis=(1, 2))
    colours = np.full((len(at), 3), np.nan)
    if whole.any():
        part, corner = part_around(picture, at[whole].reshape(-1, 2))
        x, y = (at[whole] - corner).astype(int).transpose(2, 0, 1)
        middle = np.sort(part[y, x], axis=1)[:, at.shape[1] // 2]
        colours[whole] = cv2.cvtColor(middle[None].astype(np.float32) / 255, cv2.COLOR_BGR2Lab)[0]
    return colours


def usual_colours(colours: Floats) -> Floats:
    """(sighting, garment, 3) -> (garment, 3); NaN for one that was hardly seen."""
    seen = (garment[np.isfinite(garment[:, 0])] for garment in colours.swapaxes(0, 1))
    return np.array([np.median(s, axis=0) if len(s) >= _FEWEST_SIGHTINGS else [np.nan] * 3 for s in seen])


def colour_distance(first: Floats, second: Floats) -> float:
    """Between two (camera, garment, 3): that of the garment which differs more. NaN if nothing tells.

    Each camera has its own white balance, so it is compared only with itself.
    """
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return float(np.nanmax(np.nanmedian(np.linalg.norm((first - second) * _WEIGHTS, axis=-1), axis=0)))
