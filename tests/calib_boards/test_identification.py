from dataclasses import replace

import cv2
import numpy as np
import pytest

from calib_boards import Board, BoardError, UnsettledError, detect, identify


@pytest.mark.parametrize(
    "board",
    [
        Board(7, 5),
        Board(5, 7, "DICT_6X6_50", 0.5),
        Board(8, 6, legacy=True),
        Board(7, 6, "DICT_5X5_50", legacy=True, inverted=True),
        Board(4, 4, "DICT_7X7_50"),
        Board(5, 3),
        Board(3, 3),
        Board(12, 9, "DICT_4X4_100"),
        Board(6, 5, "DICT_APRILTAG_36h11"),
        Board(6, 4, "DICT_ARUCO_ORIGINAL"),
    ],
    ids=str,
)
@pytest.mark.parametrize("turn_deg", [10, 115])
def test_one_picture_tells_the_whole_board(photograph, board, turn_deg):
    found = identify([photograph(board, 48, turn_deg)[0]])
    assert found.marker_ratio == pytest.approx(board.marker_ratio, abs=0.03)
    assert replace(found, marker_ratio=board.marker_ratio) == board


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        ("opencv-5x7-6x6", (5, 7, "DICT_6X6_50", False)),
        ("photonvision-8x8", (8, 8, "DICT_4X4_50", False)),
        ("photonvision-8x8-legacy", (8, 8, "DICT_4X4_50", True)),
        ("deepcharuco-5x5", (5, 5, "DICT_4X4_50", False)),
    ],
)
def test_real_photographs_are_identified(data, folder, expected):
    files = sorted((data / "boards/photos" / folder).glob("*.[jp][pn]g"))
    board = identify(cv2.imread(str(file), cv2.IMREAD_GRAYSCALE) for file in files)
    assert (board.columns, board.rows, board.dictionary, board.legacy, board.inverted) == (*expected, False)


@pytest.mark.parametrize(
    ("size", "said"), [((5, 7), "look swapped"), ((7, 6), "show 7x5"), ((6, 4), "show 7x5")]
)
def test_a_size_that_contradicts_the_pictures_is_told_what_was_seen(photograph, size, said):
    with pytest.raises(BoardError, match=said):
        identify([photograph(Board(7, 5))[0]], size)


@pytest.mark.parametrize("edge", range(395, 490, 16))
@pytest.mark.parametrize("cover", ["cut", 25, 120, 215])
def test_a_hidden_bottom_edge_is_asked_about_and_never_guessed(photograph, edge, cover):
    picture = photograph(Board(7, 7), turn_deg=4)[0]
    if cover == "cut":
        picture = picture[: edge - 30]
    else:
        picture[edge - 30 :] = cover
    with pytest.raises(UnsettledError, match="Film all of it"):
        identify([picture])
    assert identify([picture], (7, 7)).rows == 7


@pytest.mark.long
def test_the_rows_that_show_are_enough_to_calibrate_with(photograph):
    picture, corners = photograph(Board(12, 14, "DICT_4X4_100"), turn_deg=4)
    board = identify([picture[:450]] * 30, in_part=True)
    assert (board.columns, board.rows < 14) == (12, True)
    found = detect(picture[:450], board)
    assert found.count > 60
    assert np.nanmax(np.abs(found.pixels - corners[: len(found.pixels)])) < 0.5


def test_a_board_too_small_to_read_is_reported_as_that(photograph):
    with pytest.raises(BoardError, match=r"too small to read.* about [789] px"):
        identify([photograph(Board(7, 5), square_px=8)[0]])


@pytest.mark.long
def test_a_plain_chessboard_and_an_empty_room_are_told_apart(photograph):
    with pytest.raises(BoardError, match="no marker on it can be read"):
        identify([photograph(Board(9, 6, None))[0]])
    with pytest.raises(BoardError, match="No board was found"):
        identify([np.full((480, 640), 90, np.uint8)])
