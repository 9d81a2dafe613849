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
    """Across, then down, as in "7x5"."""
    chessboard: bool = False
    thickness_mm: float | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.square_mm <= 2000:
            raise InputError(
                f"--square-mm is the side of one square in millimetres, 1 to 2000, not {self.square_mm:g}."
            )
        if self.thickness_mm is not None and not 0 <= self.thickness_mm <= 200:
            raise InputError(f"--thickness-mm must be 0 to 200, not {self.thickness_mm:g}.")
        if self.size is None and self.chessboard:
            raise InputError(
                "A plain chessboard doesn't tell its size. Count its squares, as in --board 9x6."
            )

    @property
    def size(self) -> tuple[int, int] | None:
        return None if self.squares is None else parse_squares(self.squares)

    @property
    def thickness_m(self) -> float | None:
        return None if self.thickness_mm is None else self.thickness_mm / 1e3

    def flags(self) -> list[str]:
        """As they would be typed."""
        values = {"--square-mm": self.square_mm, "--board": self.squares, "--thickness-mm": self.thickness_mm}
        words = [word for flag, value in values.items() if value is not None for word in (flag, str(value))]
        return words + ["--chessboard"] * self.chessboard

    def plain_board(self, cameras: int) -> Board:
        assert self.size is not None
        board = Board(*self.size, dictionary=None)
        if cameras > 1 and not has_one_way_up(board):
            raise InputError(
                f"A {board} looks the same upside down, so cameras can't agree on its corners. Use one with "
                "an odd and an even side, such as 9x6, or a ChArUco board from `rig board print`."
            )
        return board


def parse_squares(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\s*([0-9]{1,4})\s*[xX×*,]\s*([0-9]{1,4})\s*", text)):
        raise InputError(f"--board counts squares across, then down, as in 7x5; {text!r} is not that.")
    try:
        board = Board(int(match[1]), int(match[2]))
    except BoardError as error:
        raise InputError(str(error)) from error
    return board.columns, board.rows
