"""Describe, print, detect and identify calibration boards."""

from calib_boards import opencv as opencv  # first: the others use what an older OpenCV lacks
from calib_boards.board import Board, BoardError
from calib_boards.detection import Detection, detect, follow
from calib_boards.identification import identify
from calib_boards.unreadable import UnsettledError

__all__ = ["Board", "BoardError", "Detection", "UnsettledError", "detect", "follow", "identify"]
