"""Which ChArUco board is in some pictures."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

import cv2
import numpy as np

from calib_boards.board import (
    MOST_SQUARES,
    Board,
    BoardError,
    Floats,
    Ints,
    Picture,
    marker_centres,
    smallest_dictionary,
)
from calib_boards.corners import local_maps
from calib_boards.detection import corners_from, zooms
from calib_boards.markers import BOTH_WAYS, OUTLINE, Markers, find_markers, on_one_board, steps_between
from calib_boards.unreadable import READABLE_SQUARE_PX, UnsettledError, too_small, why_unread

FAMILIES = (
    *(f"DICT_{side}X{side}_1000" for side in (4, 5, 6, 7)),
    "DICT_ARUCO_ORIGINAL",
    "DICT_ARUCO_MIP_36h12",
    *(f"DICT_APRILTAG_{code}" for code in ("36h11", "36h10", "25h9", "16h5")),
)
_ENOUGH_PICTURES = 5
_MOST_PICTURES = 24
_LEGIBLE, _PLENTY_OF_MARKERS = 0.8, 12


@dataclass(frozen=True, eq=False)
class _Sight:
    """The markers of one picture that have a diagonal neighbour."""

    picture: Picture
    """With its markers' borders dark, however they were printed."""
    family: str
    inverted: bool
    markers: Markers
    pairs: Ints
    """(pair, 2) ids; the second lies in the row below the first."""
    steps: Floats
    """(pair, 2) from first to second, in marker sides."""

    @property
    def square_px(self) -> float:
        sides_px = np.linalg.norm(np.diff(self.markers.pixels, axis=1), axis=-1)
        return float(np.median(sides_px) * np.median(np.abs(self.steps)))


def identify(
    pictures: Iterable[Picture], size: tuple[int, int] | None = None, in_part: bool = False
) -> Board:
    """Read grey pictures until the board in them is certain.

    `size` is columns and rows as the user counted them. It settles what the pictures leave open, and is an
    error where they contradict it. `in_part`, a board whose last rows never show ends with the last that do.
    """
    sights: list[_Sight] = []
    unread: list[Picture] = []
    for count, picture in enumerate(pictures):
        if sight := _look(picture, sights[0] if sights else None, hard=count % 10 == 9):
            sights.append(sight)
        elif count % 10 == 9 or count < 9:
            unread = [*unread[-11:], picture]
        if len(sights) > _MOST_PICTURES:
            sights.remove(min(sights[1:], key=lambda sight: int(sight.markers.ids.max())))
        elif sight and len(sights) >= _ENOUGH_PICTURES:
            with suppress(UnsettledError):
                return _conclude(sights, size, in_part=False)
    for picture in unread if len(sights) < _MOST_PICTURES else ():
        if sight := _look(picture, sights[0] if sights else None, hard=True):
            sights.append(sight)
    if not sights:
        raise why_unread(unread)
    # Where markers can barely be read, that is why the rest can't.
    legible = (square_px := max(sight.square_px for sight in sights)) >= _LEGIBLE * READABLE_SQUARE_PX
    legible |= max(len(sight.markers.ids) for sight in sights) >= _PLENTY_OF_MARKERS
    try:
        return _conclude(sights, size, in_part and legible)
    except UnsettledError as error:
        if legible:
            raise
        raise too_small(square_px) from error


def shows_markers(picture: Picture) -> bool:
    """A quick look for markers that lie as a board's do."""
    return _look(picture, None, hard=False) is not None


def _look(picture: Picture, like: _Sight | None, hard: bool) -> _Sight | None:
    """Every family and scale is tried only when `hard`, as a recording may long show no board at all."""
    families = [like.family] if like else FAMILIES if hard else FAMILIES[:3]
    codes, best = [(family, None, way) for family in families for way in BOTH_WAYS], None
    for zoom in zooms(picture) if hard else [min(1.0, 1280 / max(picture.shape))]:
        for inverted in [like.inverted] if like else [False, True]:
            shown = ~picture if inverted else picture
            for (family, *_), markers in zip(codes, find_markers(shown, codes, zoom, hard), strict=True):
                steps = steps_between(markers)
                across, down = np.abs(steps[..., 0]), steps[..., 1]
                diagonal = (down > 1) & (down < 2.7) & (np.abs(across - down) < 0.2 * down)
                diagonal &= markers.ids[:, None] < markers.ids
                # Small markers' neighbours lie as far off as large markers' next but one.
                diagonal &= down < 1.6 * down[diagonal].min(initial=np.inf)
                if diagonal.sum() >= (len(best.pairs) + 1 if best else 3):
                    linked = markers.only((diagonal | diagonal.T).sum(axis=0) > 0)
                    pairs = markers.ids[np.argwhere(diagonal)]
                    best = _Sight(shown, family, inverted, linked, pairs, steps[diagonal])
        if best and len(best.pairs) >= 8 and max(picture.shape) * zoom >= 900:
            break
    return best


def _conclude(sights: list[_Sight], size: tuple[int, int] | None, in_part: bool) -> Board:
    steps = np.concatenate([sight.steps for sight in sights])
    ratio = float(1 / np.median(np.abs(steps)))
    layouts = _layouts(np.concatenate([sight.pairs for sight in sights]), np.sign(steps))
    if size and len(layouts) > 1:
        possible = [(columns, starts) for columns, starts in layouts if not (starts and size[1] % 2)]
        layouts = [layout for layout in possible if layout[0] == size[0]] or layouts
    if len(layouts) > 1:
        raise UnsettledError(
            "Too little of the board shows to tell its size and pattern. Film all of it.",
            code="board_partly_seen",
        )
    ((columns, starts_with_marker),) = layouts
    centres = marker_centres(columns, 2100, starts_with_marker)
    sights = [replace(sight, markers=on_one_board(sight.markers, centres, ratio)) for sight in sights]
    rows = int(max(centres[sight.markers.ids, 1].max() for sight in sights)) + 1
    rows = max(rows + (starts_with_marker and rows % 2), 3)
    board = Board(columns, rows, sights[0].family, ratio, starts_with_marker)
    measured = [found for sight in sights if (found := _measure(sight, board))]
    ends = any(ends for ends, _ in measured)
    if size and (size[0] != columns or size[1] < rows or (ends and size[1] > rows)):
        swapped = " The two numbers look swapped." if size == (rows, columns) else ""
        raise BoardError(
            f"The board was given as {size[0]}x{size[1]}, but the pictures show {columns}x{rows}"
            f"{'' if ends else ' or more rows'}: squares across, then down.{swapped}",
            code="board_size_contradicted",
            columns=columns,
            rows=rows,
        )
    if not (ends or size or in_part):
        raise UnsettledError(
            f"The board is {columns} squares across and at least {rows} down, but its bottom edge never "
            "shows. Film all of it.",
            code="board_end_unseen",
            columns=columns,
            rows=rows,
        )
    rows = size[1] if size else rows
    ratio = float(np.median([ratio for _, ratio in measured])) if measured else ratio
    dictionary = smallest_dictionary(sights[0].family, columns * rows // 2)
    return Board(columns, rows, dictionary, round(ratio, 2), starts_with_marker, sights[0].inverted)


def _layouts(pairs: Ints, directions: Floats) -> list[tuple[int, bool]]:
    """The widths and patterns under which the most pairs of ids lie as they were seen to."""
    votes = {}
    for columns in range(3, MOST_SQUARES + 1):
        for starts_with_marker in (False, True):
            centres = marker_centres(columns, 2 * pairs.max() // columns + 2, starts_with_marker)
            fits = (centres[pairs[:, 1]] - centres[pairs[:, 0]] == directions).all(axis=1)
            votes[columns, starts_with_marker] = int(fits.sum())
    if max(votes.values()) < 0.8 * len(pairs):
        raise UnsettledError(
            "The pictures show markers, but not in the order of one ChArUco board. Keep one board in view, "
            "with ids that start at 0.",
            code="markers_out_of_order",
        )
    return [layout for layout, count in votes.items() if count == max(votes.values())]


def _measure(sight: _Sight, board: Board) -> tuple[bool, float] | None:
    """Whether the board is seen to end after its last row, and the marker ratio."""
    found = corners_from(sight.picture, board, sight.markers)
    if found is None or found.count < min(6, len(board.corners)):
        return None
    seen, centres = np.isfinite(found.pixels[:, 0]), board.marker_centres[sight.markers.ids]
    # Markers' outlines are rough, so they only steady the fit where the corners lie in a line.
    anchors = np.concatenate(
        [*[board.corners[seen]] * 20, *(centres[:, None] + board.marker_ratio * OUTLINE)]
    )
    pixels = np.concatenate([*[found.pixels[seen]] * 20, *sight.markers.pixels])

    def shades(places: Floats, offsets: Floats) -> Floats:
        """(place, offset); NaN outside the picture."""
        x, y, w = (
            local_maps(places, anchors, pixels) @ np.vstack([offsets.T, np.ones(len(offsets))])
        ).swapaxes(0, 1)
        x, y = (x / w).astype(np.float32), (y / w).astype(np.float32)
        inside = (x >= 0) & (y >= 0) & (x <= sight.picture.shape[1] - 1) & (y <= sight.picture.shape[0] - 1)
        return np.where(inside, cv2.remap(sight.picture, x, y, cv2.INTER_LINEAR), np.nan)

    out = np.linspace(0.46 * board.marker_ratio, 0.25 + board.marker_ratio / 4 + 0.03, 24)
    sides = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])
    profile = np.nanmean(
        shades(centres, (sides[:, None] * out[:, None]).reshape(-1, 2)).reshape(-1, 24), axis=0
    )
    rising = np.maximum.accumulate(profile)
    ratio = 2 * float(np.interp((rising[0] + rising[-1]) / 2, rising, out))

    across, along = np.arange(board.columns) + 0.5, np.array([[x, 0.0] for x in (-0.3, -0.15, 0.15, 0.3)])
    last, below, above = (
        shades(np.column_stack([across, np.full(board.columns, y)]), along).mean(axis=1)
        for y in (board.rows - 0.1, board.rows + 0.12, -0.12)
    )
    dark = (np.arange(board.columns) + board.rows - 1 + board.starts_with_marker) % 2 == 0
    contrast = float(rising[-1] - rising[0])
    whole = last[dark].max() < rising[0] + 0.4 * contrast
    # A sleeve across the board is plain too, but unlike a margin it doesn't match the top edge.
    plain = np.abs(np.diff(below)).max() < 0.4 * contrast and not abs(np.mean(below - above)) > 0.5 * contrast
    return bool(whole and plain), ratio
