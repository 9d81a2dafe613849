"""What is printed on a board.

Positions are in squares, from the top left of the printed face: x across, y down, z into the board.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Picture = NDArray[np.uint8]

MOST_SQUARES = 44
"""A side. A square board past this needs more markers than any dictionary has."""


class BoardError(ValueError):
    """A board can't be described, printed or identified. The message gives the cause and the next step.

    Where an application may have a step of its own to add, there is a `code`, with `fields`.
    """

    def __init__(self, message: str, /, code: str = "", **fields: object) -> None:
        super().__init__(message)
        self.code, self.fields = code, fields


@dataclass(frozen=True)
class Board:
    """A ChArUco board, or with no `dictionary` a plain chessboard. Sizes count squares, not corners."""

    columns: int
    rows: int
    dictionary: str | None = "DICT_4X4_50"
    marker_ratio: float = 0.75
    """A marker's side over a square's."""
    legacy: bool = False
    """OpenCV's pattern before 4.6, which starts with a marker where the number of rows is even."""
    inverted: bool = False
    """Black and white are swapped."""

    def __post_init__(self) -> None:
        if min(self.columns, self.rows) < 3 or max(self.columns, self.rows) > MOST_SQUARES:
            raise BoardError(
                f"A board has 3 to {MOST_SQUARES} squares a side, not {self.columns}x{self.rows}. "
                "Count the squares across, then down."
            )

    def __str__(self) -> str:
        if self.dictionary is None:
            return f"{self.columns}x{self.rows} chessboard"
        notes = [self.dictionary, *["legacy pattern"] * self.legacy, *["printed inverted"] * self.inverted]
        return f"{self.columns}x{self.rows} ChArUco board ({', '.join(notes)})"

    @cached_property
    def corners(self) -> Floats:
        """(corner, 2): where four squares meet, in OpenCV's order."""
        down, across = np.mgrid[1 : self.rows, 1 : self.columns]
        return np.column_stack([across.ravel(), down.ravel()]).astype(np.float64)

    @property
    def starts_with_marker(self) -> bool:
        return self.legacy and self.rows % 2 == 0

    @cached_property
    def marker_centres(self) -> Floats:
        """(marker, 2), by id."""
        return marker_centres(self.columns, self.rows, self.starts_with_marker)

    def corners_m(self, square_m: float) -> Floats:
        """(corner, 3) in metres, about the board's middle."""
        centred = self.corners - self.corners.mean(axis=0)
        return np.column_stack([centred * square_m, np.zeros(len(centred))])


def marker_centres(columns: int, rows: int, starts_with_marker: bool) -> Floats:
    """(marker, 2): markers fill the light squares in reading order."""
    down, across = np.mgrid[:rows, :columns]
    light = (across + down + starts_with_marker) % 2 == 1
    return np.column_stack([across[light] + 0.5, down[light] + 0.5])


def dictionary_named(typed: str) -> str:
    """OpenCV's name for a dictionary that is given in any letter case, with or without `DICT_`."""
    names = {name.upper(): name for name in sorted(dir(cv2.aruco)) if name.startswith("DICT_")}
    if name := names.get(f"DICT_{typed.strip().upper().removeprefix('DICT_')}"):
        return name
    raise BoardError(f"OpenCV has no dictionary {typed}. Name one such as DICT_4X4_50.")


def marker_bits(dictionary: str, count: int | None = None) -> Picture:
    """(marker, row, column): the first `count` markers without their borders; 1 is white."""
    known = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, dictionary_named(dictionary)))
    side = known.markerSize
    codes = known.bytesList[:count]
    return np.array([cv2.aruco.Dictionary.getBitsFromByteList(code[None], side) for code in codes], np.uint8)


def smallest_dictionary(family: str, markers: int) -> str:
    """`DICT_4X4_50` is the start of `DICT_4X4_100`, and so on up: the first of a family with enough."""
    stem, _, size = family.rpartition("_")
    if not size.isdigit():
        return family
    return f"{stem}_{next(size for size in (50, 100, 250, 1000) if size >= markers)}"
