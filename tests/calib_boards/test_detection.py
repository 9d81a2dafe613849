import cv2
import numpy as np
import pytest

from calib_boards import Board, detect, detection, follow

BOARD = Board(7, 5)


@pytest.mark.parametrize("turn_deg", [12, 100, 200])
@pytest.mark.parametrize(
    "board", [BOARD, Board(6, 8, "DICT_5X5_100", 0.5, legacy=True, inverted=True), Board(9, 6, None)], ids=str
)
def test_every_corner_is_found_to_a_twentieth_of_a_pixel(photograph, board, turn_deg):
    picture, truth = photograph(board, turn_deg=turn_deg)
    found = detect(picture, board)
    assert not found.mirrored
    assert np.sqrt(((found.pixels - truth) ** 2).mean()) < 0.05


def test_a_mirrored_board_keeps_its_corners_numbers(photograph):
    picture, truth = photograph(BOARD)
    found = detect(picture[:, ::-1].copy(), BOARD)
    assert found.mirrored
    assert found.pixels == pytest.approx(truth * [-1, 1] + [959, 0], abs=0.15)


def test_a_small_board_far_away_is_found(photograph):
    picture, truth = photograph(BOARD, square_px=18)
    assert detect(picture, BOARD).pixels == pytest.approx(truth, abs=0.25)


@pytest.mark.parametrize("shade", [20, 130, 230])
def test_covered_corners_are_left_out_and_none_is_invented(photograph, shade):
    picture, truth = photograph(BOARD)
    cv2.circle(picture, (540, 380), 62, shade, -1)
    found = detect(picture, BOARD)
    assert 10 <= found.count < 24
    assert np.nanmax(np.abs(found.pixels - truth)) < 0.5


@pytest.mark.parametrize("board", [BOARD, Board(7, 4, None)], ids=str)
def test_following_finds_the_frames_between_its_looks_and_nothing_in_empty_ones(photograph, board):
    empty = np.random.default_rng(0).integers(0, 255, (72, 96), np.uint8).repeat(10, 0).repeat(10, 1)
    pictures = [empty, *(photograph(board, turn_deg=5 * step)[0] for step in range(6)), empty, empty]
    assert [found and found.count for found in follow(pictures, board)] == [
        None,
        *[len(board.corners)] * 6,
        None,
        None,
    ]


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize(
    "board", [BOARD, Board(6, 8, "DICT_5X5_100", 0.5, legacy=True, inverted=True)], ids=str
)
def test_corners_between_two_readings_of_the_markers_are_as_exact(photograph, monkeypatch, board, mirrored):
    time_s = np.cumsum([0, 1, 2, 2, 1, 2, 2]) / 25
    pictures, truths = zip(*(photograph(board, turn_deg=60 * at_s) for at_s in time_s), strict=True)
    if mirrored:
        pictures, truths = [one[:, ::-1].copy() for one in pictures], np.array(truths) * [-1, 1] + [959, 0]
    read, find = [], detection.find_markers
    monkeypatch.setattr(detection, "find_markers", lambda *given: read.append(1) or find(*given))
    found = follow(pictures, board, time_s)
    assert len(read) == 3 and {one.mirrored for one in found} == {mirrored}
    assert np.sqrt(np.mean(np.subtract([one.pixels for one in found], truths) ** 2)) < 0.05


@pytest.mark.parametrize("squares", [(1, 1), (2, 0), (0, 2)])
def test_a_board_that_jumped_by_whole_squares_keeps_its_corners_numbers(squares):
    """It overfills the picture, so the corners of another part lie just where the last ones were."""
    board = Board(12, 12, "DICT_4X4_100")
    markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_100)
    drawn = cv2.GaussianBlur(
        cv2.aruco.CharucoBoard((12, 12), 1, 0.75, markers).generateImage((576, 576)), (0, 0), 1
    )
    corners = [(24, 24), 24 + 48 * np.array(squares), (24, 24), (24, 24)]
    found = follow([drawn[y : y + 336, x : x + 336] for x, y in corners], board)
    for one, corner in zip(found, corners, strict=True):
        assert one.count == 49 and np.nanmax(np.abs(one.pixels + corner + 0.5 - 48 * board.corners)) < 0.1


def test_markers_drawn_half_a_pixel_off_centre_do_not_shrink_the_board():
    markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_5X5_50)
    drawn = cv2.aruco.CharucoBoard((6, 4), 1, 0.75, markers).generateImage((400, 280), marginSize=20)
    board = Board(6, 4, "DICT_5X5_50")
    found = detect(cv2.GaussianBlur(drawn, (0, 0), 0.8), board)
    assert np.abs(found.pixels - (60 * board.corners + 19.5)).max() < 0.08
