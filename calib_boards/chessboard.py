"""Plain chessboards: found whole or not at all, and numbered from a dark corner square."""

import cv2
import numpy as np

from calib_boards.board import Board, Floats, Picture
from calib_boards.corners import local_maps, refine


def has_one_way_up(board: Board) -> bool:
    """A chessboard looks the same turned half a turn, unless one side is odd and the other even."""
    return board.dictionary is not None or (board.columns + board.rows) % 2 == 1


def find_chessboard(picture: Picture, board: Board, thorough: bool = True) -> Floats | None:
    """(corner, 2) pixels. Every camera numbers them alike only if the board `has_one_way_up`."""
    shape = board.columns - 1, board.rows - 1
    flags = cv2.CALIB_CB_ADAPTIVE_THRESH + cv2.CALIB_CB_FAST_CHECK * (not thorough)
    found, rough = cv2.findChessboardCorners(picture, shape, flags=flags)
    if thorough and not found:
        found, rough = cv2.findChessboardCornersSB(picture, shape, flags=cv2.CALIB_CB_EXHAUSTIVE)
    if not found:
        return None
    grid = np.asarray(rough, np.float64).reshape(*shape[::-1], 2)
    across, down = grid[0, 1] - grid[0, 0], grid[1, 0] - grid[0, 0]
    if across[0] * down[1] < across[1] * down[0]:
        grid = grid[:, ::-1]
    maps = local_maps(board.corners, board.corners, grid.reshape(-1, 2))
    pixels, contrast = refine(picture, maps, margin=0.2)
    odd = board.corners.sum(axis=1) % 2 == 1
    upright = ((contrast > 0) == odd).mean() > 0.5
    if np.isfinite(pixels[:, 0]).mean() < 0.5:
        return None
    return pixels if upright else pixels[::-1]
