"""How each camera's view looked at calibration, and whether it still does.

A calibration's pictures show the technician, and its file is copied into every trial. So no picture is kept,
only the places and ORB descriptors (Rublee et al. 2011) of a few hundred corners of the background. They are
matched with a new picture's, and RANSAC finds the matches that one homography explains.
"""

import base64
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from calib_boards.board import Picture
from rig.problems import Problem
from triangulate import Floats, Lens
from triangulate.rigid import fit_rotation, rotation_deg

# In pixels: the longer side at which views are compared. Stored features are in these pixels.
_WIDTH = 640
# A feature as a calibration's file holds it.
_FEATURE = np.dtype([("place", "<f2", 2), ("descriptor", "u1", 32)])
# So many are stored, in 14 kB. A new picture gives four times as many, so that most are found again.
_MOST_FEATURES = 300
# Fewer matches than this, three times what a homography needs, may agree by chance.
_FEWEST_MATCHES = 12
# In those pixels: a feature that is found this near has not moved. It is about 0.2° through a webcam.
_SAME_PLACE_PX = 1.5


@dataclass(frozen=True)
class ViewChange:
    camera: str
    kind: Literal["moved", "swapped", "unrecognised"]
    message: Problem
    turn_deg: float | None = None


class _Matches(NamedTuple):
    unmoved: int
    """How many features are where they were."""
    inliers: Floats
    """(feature, then and now, 2): the places of those that one homography explains."""


def small(picture: Picture) -> Picture:
    """A grey or BGR picture as grey, at the size that views are compared at."""
    grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) if picture.ndim == 3 else picture
    scale = _WIDTH / max(grey.shape)
    return np.asarray(cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8)


def remember(pictures: Sequence[Picture]) -> str:
    """Text for a calibration's file, from the median of pictures that are spread over the recording."""
    background = np.sort([small(picture) for picture in pictures], axis=0)[len(pictures) // 2]
    features = _features(background, _MOST_FEATURES)
    # A bare wall's features are noise, and would look changed at every capture. Real ones are found again.
    ends = (_features(small(picture), 4 * _MOST_FEATURES) for picture in (pictures[0], pictures[-1]))
    repeatable = any(_matches(features, end).unmoved >= 2 * _FEWEST_MATCHES for end in ends)
    return base64.b64encode(features.tobytes()).decode() if repeatable else ""


def changed_views(
    remembered: Mapping[str, str], lenses: Mapping[str, Lens], pictures: Mapping[str, Picture]
) -> list[ViewChange]:
    """Compare a picture from each camera, by its name in the calibration, with what `remember` kept."""
    decoded = {name: _decoded(text) for name, text in remembered.items()}
    known = {name: features for name, features in decoded.items() if len(features) >= 3 * _FEWEST_MATCHES}
    changes = (_change(name, picture, known, lenses) for name, picture in pictures.items() if name in known)
    return [change for change in changes if change]


def _change(
    name: str, picture: Picture, known: Mapping[str, NDArray[np.void]], lenses: Mapping[str, Lens]
) -> ViewChange | None:
    now = _features(small(picture), 4 * _MOST_FEATURES)
    unmoved, inliers = _matches(known[name], now)
    # Something large may have moved before a camera that has not, so a minority of unmoved features will do.
    if unmoved >= max(_FEWEST_MATCHES, 0.3 * len(inliers)):
        return None
    others = {other: len(_matches(known[other], now).inliers) for other in known if other != name}
    likest = max(others, key=others.__getitem__, default=name)
    if others.get(likest, 0) >= 2 * max(_FEWEST_MATCHES, len(inliers)):
        return ViewChange(name, "swapped", Problem("shows_another_view", camera=name, other=likest))
    # A board or a shirt that moves before a bare wall spans only a part of the picture.
    if len(inliers) < _FEWEST_MATCHES or np.ptp(inliers[:, 0], axis=0).max() <= _WIDTH / 2:
        return ViewChange(name, "unrecognised", Problem("looks_different", camera=name))
    pixels = (inliers.swapaxes(0, 1) + 0.5) * max(lenses[name].size) / _WIDTH - 0.5
    degrees = rotation_deg(fit_rotation(*lenses[name].rays(pixels)))
    return ViewChange(name, "moved", Problem("background_turned", camera=name, degrees=degrees), degrees)


def _features(picture: Picture, most: int) -> NDArray[np.void]:
    """The strongest corner of each cell of a grid in turn, so that a board or a shirt can't take them all."""
    # A low threshold finds corners in a dim room. A camera that is only turned needs no other scales.
    orb = cv2.ORB.create(nfeatures=6000, nlevels=1, edgeThreshold=16, fastThreshold=7)
    corners = sorted(orb.detect(picture), key=lambda corner: -corner.response)
    taken, ranks = Counter[tuple[float, float]](), []
    for corner in corners:
        cell = corner.pt[0] // 64, corner.pt[1] // 64
        taken[cell] += 1
        ranks.append(taken[cell])
        # A knock rolls a camera by a few degrees at most, and upright descriptors are more distinctive.
        corner.angle = 0
    kept, descriptors = orb.compute(picture, [corners[i] for i in np.argsort(ranks, kind="stable")[:most]])
    features = np.zeros(len(kept), _FEATURE)
    if len(kept):
        features["place"], features["descriptor"] = [corner.pt for corner in kept], descriptors
    return features


def _decoded(text: str) -> NDArray[np.void]:
    try:
        return np.frombuffer(base64.b64decode(text), _FEATURE)
    except (ValueError, TypeError):
        return np.zeros(0, _FEATURE)


def _matches(then: NDArray[np.void], now: NDArray[np.void]) -> _Matches:
    """Match mutual nearest neighbours that differ in under 50 of their 256 bits."""
    descriptors = (np.ascontiguousarray(features["descriptor"]) for features in (then, now))
    nearest = (
        cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(*descriptors) if len(then) * len(now) else []
    )
    pairs = [(then["place"][m.queryIdx], now["place"][m.trainIdx]) for m in nearest if m.distance < 50]
    if len(pairs) < _FEWEST_MATCHES:
        return _Matches(0, np.empty((0, 2, 2)))
    places = np.array(pairs, np.float64)
    inliers = cv2.findHomography(places[:, 0], places[:, 1], cv2.RANSAC, 2.0)[1].ravel() > 0
    shifts_px = np.linalg.norm(places[:, 1] - places[:, 0], axis=1)
    return _Matches(int((shifts_px < _SAME_PLACE_PX).sum()), places[inliers])
