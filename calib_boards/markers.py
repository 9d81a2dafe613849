"""ArUco markers in a picture, and which of them lie as a board's would."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from calib_boards.board import Board, Floats, Ints, Picture, marker_bits

BOTH_WAYS = False, True
"""As printed, and mirrored."""
OUTLINE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
"""A marker's corners about its centre, in the order of `Markers.pixels`."""


@dataclass(frozen=True, eq=False)
class Markers:
    ids: Ints
    pixels: Floats
    """(marker, 4, 2): the corners printed top left, top right, bottom right and bottom left."""
    mirrored: bool

    def __len__(self) -> int:
        return len(self.ids)

    def only(self, chosen: NDArray[np.bool_]) -> "Markers":
        return Markers(self.ids[chosen], self.pixels[chosen], self.mirrored)


def find_markers(
    picture: Picture, codes: Sequence[tuple[str, int | None, bool]], zoom: float, thorough: bool
) -> list[Markers]:
    """Those of each code: a dictionary, how many of its markers, and whether they are mirrored."""
    settings = cv2.aruco.DetectorParameters()
    if zoom != 1:
        method = cv2.INTER_CUBIC if zoom > 1 else cv2.INTER_AREA if zoom < 0.5 else cv2.INTER_LINEAR
        picture = np.asarray(cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=method))
    if not thorough:
        settings.adaptiveThreshWinSizeMin = settings.adaptiveThreshWinSizeMax = 13
    settings.minMarkerPerimeterRate = 40 / max(picture.shape)
    settings.polygonalApproxAccuracyRate = 0.05
    # At the default, a marker is merged with the outline of the square that holds it, and lost.
    settings.minMarkerDistanceRate = 0.03
    dictionaries = [_dictionary(*code) for code in codes]
    quads, ids, _, which = cv2.aruco.ArucoDetector(dictionaries, settings).detectMarkersMultiDict(picture)
    pixels = (np.reshape(np.array(quads, np.float64), (-1, 4, 2)) + 0.5) / zoom - 0.5
    numbers, code = (np.ravel(values if len(quads) else []).astype(np.int64) for values in (ids, which))
    return [
        Markers(numbers, pixels[:, [1, 0, 3, 2]] if mirrored else pixels, mirrored).only(code == index)
        for index, (_, _, mirrored) in enumerate(codes)
    ]


@cache
def _dictionary(name: str, count: int | None, mirrored: bool) -> cv2.aruco.Dictionary:
    known = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, name))
    markers = marker_bits(name, count)[:, :, :: -1 if mirrored else 1]
    codes = np.concatenate([cv2.aruco.Dictionary.getByteListFromBits(marker.copy()) for marker in markers])
    return cv2.aruco.Dictionary(codes, known.markerSize, known.maxCorrectionBits)


def count_markers(picture: Picture, board: Board, corners_px: Floats) -> int:
    """How many markers show their own code, without a wrong bit, between four of these (corner, 2) pixels."""
    around, weights, bits = _inner_markers(board)
    cells_px = weights @ corners_px[around]
    whole = np.isfinite(cells_px[:, 0, 0])
    if not whole.any():
        return 0
    shades = cv2.remap(picture, cells_px[whole].astype(np.float32), None, cv2.INTER_LINEAR)
    light, dark = np.where(bits[whole], shades, 255).min(axis=1), np.where(bits[whole], 0, shades).max(axis=1)
    return int((light > dark).sum())


@cache
def _inner_markers(board: Board) -> tuple[Ints, Floats, NDArray[np.bool_]]:
    """The markers that lie between four corners.

    They are given as (marker, 4) of those corners, the (cell, 4) bilinear weights that lead from those to
    the cells of a code, and (marker, cell) of whether each is light.
    """
    assert board.dictionary is not None
    centres = board.marker_centres
    inner = ((centres > 1) & (centres < (board.columns - 1, board.rows - 1))).all(axis=1)
    around = (centres[inner, None] + OUTLINE - 1) @ (1, board.columns - 1)
    bits = marker_bits(board.dictionary, len(centres))[inner]
    side = bits.shape[-1]
    # The border is one cell wide.
    cells = (
        (np.indices((side, side))[::-1].reshape(2, -1).T - (side - 1) / 2) * board.marker_ratio / (side + 2)
    )
    weights = (0.5 + 2 * cells[:, None] * OUTLINE).prod(axis=-1)
    return around.astype(np.int64), weights, bits.reshape(-1, side**2) != board.inverted


def steps_between(markers: Markers) -> Floats:
    """(marker, marker, 2): how far across and down the second lies from the first, in marker sides.

    NaN where the two are not turned and sized alike.
    """
    axes = markers.pixels.transpose(0, 2, 1) @ OUTLINE
    shared = (axes[:, None] + axes[None]) / 2
    alike = np.abs(axes[:, None] - shared).sum(axis=(2, 3)) < 0.25 * np.abs(shared).sum(axis=(2, 3))
    alike &= np.abs(np.linalg.det(shared)) > 1
    shared[~alike] = np.eye(2)
    centres = markers.pixels.mean(axis=1)
    steps = np.linalg.solve(shared, (centres[None] - centres[:, None])[..., None])[..., 0]
    return np.where(alike[..., None], steps, np.nan)


def neighbours(steps: Floats, centres: Floats, marker_ratio: float) -> NDArray[np.bool_]:
    """(marker, marker): pairs that are close on the board, at `centres`, and lie so in the picture."""
    expected = centres[None] - centres[:, None]
    apart = np.linalg.norm(expected, axis=-1)
    miss = np.linalg.norm(steps * marker_ratio - expected, axis=-1)
    return np.asarray((apart > 0) & (apart < 3.2) & (miss < 0.25 * apart))


def on_one_board(markers: Markers, centres: Floats, marker_ratio: float) -> Markers:
    """The largest group of neighbours. This drops misread markers, and a second board or a reflection."""
    if len(markers) < 2:
        return markers
    linked = neighbours(steps_between(markers), centres[markers.ids], marker_ratio)
    group = np.arange(len(markers)) == linked.sum(axis=1).argmax()
    while (grown := group | linked[group].any(axis=0)).sum() > group.sum():
        group = grown
    return markers.only(group)
