"""A known board's corners in pictures."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from calib_boards.board import Board, Floats, Ints, Picture
from calib_boards.chessboard import find_chessboard
from calib_boards.corners import local_maps, refine
from calib_boards.markers import BOTH_WAYS, OUTLINE, Markers, count_markers, find_markers, on_one_board

_FEWEST_CORNERS = 4
_FEWEST_MARKERS = 2
_LOOK_EVERY = 6
"""In frames. A shorter sight of the board may be missed."""
_READ_EVERY = 3
"""In frames. Between them a waved board is within a quarter of a square of the interpolated place."""
_CHANGE_STEP_PX = 8
_LEAST_CHANGE = 16
"""In grey levels: more than noise, and less than the contrast of the dimmest board that can be read."""
_EASY_SQUARE_PX = 40
"""Markers are read best, and no slower than need be, at about this size of square."""


@dataclass(frozen=True, eq=False)
class Detection:
    pixels: Floats
    """(corner, 2) in the order of `Board.corners`; NaN where a corner was not found."""
    mirrored: bool = False
    """The pattern was seen mirrored: the back of a double-sided board, or a camera that mirrors."""

    @property
    def count(self) -> int:
        return int(np.isfinite(self.pixels[:, 0]).sum())

    def square_px(self, board: Board) -> float:
        """The side of a square in the picture, along the board's less foreshortened direction."""
        grid = self.pixels.reshape(board.rows - 1, board.columns - 1, 2)
        sides = [np.hypot(*steps.T) for steps in (grid[1:] - grid[:-1], grid[:, 1:] - grid[:, :-1])]
        seen = (side[np.isfinite(side)] for side in sides)
        return max((float(side.mean()) for side in seen if side.size), default=25.0)


def detect(picture: Picture, board: Board) -> Detection | None:
    """Search one grey picture as hard as is useful."""
    if board.dictionary is None:
        pixels = find_chessboard(picture, board)
        return None if pixels is None else Detection(pixels)
    for zoom in zooms(picture):
        if found := corners_from(picture, board, _markers(picture, board, zoom, thorough=zoom <= 1)):
            return found
    return None


def follow(
    pictures: Sequence[Picture], board: Board, time_s: Sequence[float] | None = None
) -> list[Detection | None]:
    """Detect in a second or so of consecutive frames: many times faster than `detect` on each.

    Every sixth frame gets a quick look. From each find the board is followed forwards and backwards by its
    markers, in every third frame. Its corners in the frames between are interpolated, and then measured. The
    full search, which finds small and dim boards, is a last resort.

    Without `time_s`, the frames are taken to be evenly spaced.
    """
    found: dict[int, Detection | None] = {}
    times = range(len(pictures)) if time_s is None else time_s

    def search(index: int, last: Detection) -> Detection | None:
        picture, near = pictures[index], sorted(found, key=lambda other: abs(other - index))[:4]
        path = {times[other] - times[index]: seen for other in near if (seen := found[other])}
        return _interpolate(picture, board, path) or _search_near(picture, board, last)

    def spread(start: int, stride: int) -> None:
        for step in (-stride, stride):
            index = start
            while (last := found[index]) and 0 <= (index := index + step) < len(pictures):
                if found.get(index):
                    break
                found[index] = search(index, last)
                if stride == 1 and not found[index]:
                    found[index] = _quick_search(pictures[index], board)

    empty = None
    for index in range(0, len(pictures), _LOOK_EVERY):
        if not found.get(index):
            found[index] = _quick_search(pictures[index], board, empty)
            if empty is None and not found[index]:
                empty = pictures[index]
            spread(index, _READ_EVERY)
    if pictures and not any(found.values()):
        middle = len(pictures) // 2
        found[middle] = detect(pictures[middle], board)
        spread(middle, _READ_EVERY)
    for index in sorted(found):
        spread(index, 1)
    return [found.get(index) for index in range(len(pictures))]


def zooms(picture: Picture) -> list[float]:
    """The scales at which to look for markers of unknown size, the likeliest first."""
    side = max(picture.shape)
    return [zoom for zoom in (0.5, 1.0, 2.0, 4.0) if zoom == 1 or 900 <= side * zoom <= 3900]


def _interpolate(picture: Picture, board: Board, path: Mapping[float, Detection]) -> Detection | None:
    """The corners near the polynomial through some detections, by their times from now, the nearest first.

    Corners look alike, so two markers must prove that these are not their neighbours. None is also returned
    if a corner was lost, since a search for the markers may yet find it.
    """
    if board.dictionary is None or not min(path, default=0) < 0 < max(path):
        return None
    nearest, *_ = path.values()
    # This is Lagrange's form of it.
    weights = [math.prod(other / (other - own) for other in path if other != own) for own in path]
    expected = np.tensordot(weights, [seen.pixels for seen in path.values()], 1)
    known = np.isfinite(expected[:, 0])
    if known.sum() < min(6, len(known)):
        return None
    found = Detection(_corners_near(picture, board, board.corners[known], expected[known]), nearest.mirrored)
    proven = found.count >= nearest.count and count_markers(picture, board, found.pixels) >= _FEWEST_MARKERS
    return found if proven else None


def _search_near(picture: Picture, board: Board, last: Detection) -> Detection | None:
    if board.dictionary is None:
        return detect(picture, board)
    square_px = last.square_px(board)
    low = np.maximum(np.nanmin(last.pixels, axis=0) - 2.5 * square_px, 0).astype(int)
    high = (np.nanmax(last.pixels, axis=0) + 2.5 * square_px).astype(int) + 1
    zoom = 2.0 ** round(float(np.log2(_EASY_SQUARE_PX / square_px)))
    return _search_within(picture, board, low, high, min(zoom, 4.0), [last.mirrored])


def _quick_search(picture: Picture, board: Board, empty: Picture | None = None) -> Detection | None:
    """Given an `empty` picture, in which this search found nothing, only where the two differ."""
    if board.dictionary is None:
        pixels = find_chessboard(picture, board, thorough=False)
        return None if pixels is None else Detection(pixels)
    low, high = np.zeros(2, int), np.array(picture.shape[::-1])
    zoom = min(1.0, 1280 / max(picture.shape))
    if empty is not None:
        step = round(_CHANGE_STEP_PX / zoom)
        changed = np.argwhere(cv2.absdiff(picture[::step, ::step], empty[::step, ::step]) > _LEAST_CHANGE)
        if not len(changed):
            return None
        low, high = (
            step * np.maximum(changed.min(axis=0) - 4, 0)[::-1],
            step * (changed.max(axis=0) + 5)[::-1],
        )
    return _search_within(picture, board, low, high, zoom)


def _search_within(
    picture: Picture, board: Board, low: Ints, high: Ints, zoom: float, mirrored: Sequence[bool] = BOTH_WAYS
) -> Detection | None:
    """Markers are sought between these two pixels; the corners that they lead to may lie anywhere."""
    markers = _markers(picture[low[1] : high[1], low[0] : high[0]], board, zoom, False, mirrored)
    return corners_from(picture, board, replace(markers, pixels=markers.pixels + low))


def _markers(
    picture: Picture, board: Board, zoom: float, thorough: bool, mirrored: Sequence[bool] = BOTH_WAYS
) -> Markers:
    assert board.dictionary is not None
    centres = board.marker_centres
    shown = ~picture if board.inverted else picture
    sides = find_markers(shown, [(board.dictionary, len(centres), way) for way in mirrored], zoom, thorough)
    return max((on_one_board(side, centres, board.marker_ratio) for side in sides), key=len)


def corners_from(picture: Picture, board: Board, markers: Markers) -> Detection | None:
    """The board's corners, from the markers that were read."""
    if len(markers) < _FEWEST_MARKERS:
        return None
    marker_places = (board.marker_centres[markers.ids, None] + board.marker_ratio * OUTLINE).reshape(-1, 2)
    found = Detection(
        _corners_near(picture, board, marker_places, markers.pixels.reshape(-1, 2)), markers.mirrored
    )
    return found if found.count >= _FEWEST_CORNERS else None


def _corners_near(picture: Picture, board: Board, places: Floats, places_px: Floats) -> Floats:
    """Spread out from these places on the board, so that a corner needs no readable marker beside it."""
    light_top_left = (board.corners.sum(axis=1) + board.starts_with_marker + board.inverted) % 2 == 1
    pixels = np.full_like(board.corners, np.nan)
    found = np.zeros(len(pixels), bool)
    tried = found.copy()
    while not tried.all():
        anchors = np.concatenate([places, board.corners[found]])
        across, down = (np.abs(board.corners[:, None, axis] - anchors[:, axis]) < 1.5 for axis in (0, 1))
        near = (across & down).any(axis=1)
        if not (fresh := near & ~tried).any():
            break
        anchor_pixels = np.concatenate([places_px, pixels[found]])
        maps = local_maps(board.corners[fresh], anchors, anchor_pixels)
        settled, contrast = refine(picture, maps, max((1 - board.marker_ratio) / 2, 0.09))
        settled[(contrast > 0) != light_top_left[fresh]] = np.nan
        pixels[fresh], tried = settled, tried | fresh
        found = np.isfinite(pixels[:, 0])
    return pixels
