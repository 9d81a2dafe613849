"""What the user says of the board."""

import re
from dataclasses import dataclass

from calib_boards import Board, BoardError
from calib_boards.chessboard import has_one_way_up
from rig.errors import InputError


@dataclass(frozen=True)
class BoardFacts:
    """What the user says of the board. The rest is read from the pictures."""

    square_mm: float
    squares: str | None = None
    """The squares are counted across, then down, as in "7x5"."""
    chessboard: bool = False
    thickness_mm: float | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.square_mm <= 2000:
            raise InputError("square_outside_limits", square_mm=self.square_mm)
        if self.thickness_mm is not None and not 0 <= self.thickness_mm <= 200:
            raise InputError("thickness_outside_limits", thickness_mm=self.thickness_mm)
        if self.size is None and self.chessboard:
            raise InputError("chessboard_without_size")

    @property
    def size(self) -> tuple[int, int] | None:
        return None if self.squares is None else parse_squares(self.squares)

    @property
    def thickness_m(self) -> float | None:
        return None if self.thickness_mm is None else self.thickness_mm / 1e3

    def flags(self) -> list[str]:
        """These facts as they would be typed on the command line."""
        values = {"--square-mm": self.square_mm, "--board": self.squares, "--thickness-mm": self.thickness_mm}
        words = [word for flag, value in values.items() if value is not None for word in (flag, str(value))]
        return words + ["--chessboard"] * self.chessboard

    def plain_board(self, cameras: int) -> Board:
        assert self.size is not None
        board = Board(*self.size, dictionary=None)
        if cameras > 1 and not has_one_way_up(board):
            raise InputError("chessboard_symmetric", board=board)
        return board


def parse_squares(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\s*([0-9]{1,4})\s*[xX×*,]\s*([0-9]{1,4})\s*", text)):
        raise InputError("squares_malformed", text=text)
    try:
        board = Board(int(match[1]), int(match[2]))
    except BoardError as error:
        raise InputError(error) from error
    return board.columns, board.rows
