import contextlib
import shutil
import subprocess

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calib_boards import Board, BoardError, detect, printing
from calib_boards.board import dictionary_named
from rig.calibration.board_facts import parse_squares
from rig.errors import InputError


def pages(board, square_mm, layout, folder, px_per_mm, double_sided=False):
    if not shutil.which("pdftoppm"):
        pytest.skip("pdftoppm (poppler-utils) is not installed")
    (folder / "board.pdf").write_bytes(printing.board_pdf(board, square_mm, layout, double_sided))
    subprocess.run(
        ["pdftoppm", "-gray", "-r", str(25.4 * px_per_mm), "board.pdf", "page"], cwd=folder, check=True
    )
    return [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in sorted(folder.glob("page*"))]


def test_opencv_reads_the_print_at_true_size_and_the_back_is_its_mirror(tmp_path):
    board, square_mm = Board(7, 5), printing.square_mm_for(3)
    layout = printing.lay_out(board, square_mm)
    assert (square_mm, layout.paper, layout.sheets) == (120, "A0", 1)
    front, back = pages(board, square_mm, layout, tmp_path, 1, double_sided=True)
    theirs = cv2.aruco.CharucoBoard((7, 5), 120, 90, cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50))
    corners = cv2.aruco.CharucoDetector(theirs).detectBoard(front)[0].reshape(-1, 2)
    assert corners - corners[0] == pytest.approx((board.corners - 1) * 120, abs=0.3)
    behind = detect(back, board)
    assert behind.mirrored
    assert behind.pixels * [-1, 1] + [1188, 0] == pytest.approx(corners, abs=1)


def test_tiles_cut_at_their_marks_join_into_the_board(tmp_path):
    board = Board(7, 5)
    layout = printing.lay_out(board, 80, "a4")
    width, height = 600 / layout.across, 440 / layout.down
    left, top = (layout.page[0] - width) / 2, (layout.page[1] - 16 - height) / 2
    cut = np.s_[round(3 * top) : round(3 * (top + height)), round(3 * left) : round(3 * (left + width))]
    tiles = [page[cut] for page in pages(board, 80, layout, tmp_path, 3)]
    joined = np.block([tiles[row * layout.across : (row + 1) * layout.across] for row in range(layout.down)])
    assert detect(joined, board).pixels / 3 == pytest.approx(board.corners * 80 + 20, abs=0.7)


def test_a_board_past_a0_is_tiled_and_one_past_its_dictionary_is_refused():
    assert printing.lay_out(Board(7, 5), printing.square_mm_for(5)).paper == "A4"
    with pytest.raises(BoardError, match="only 50"):
        printing.board_pdf(Board(12, 9), 20, printing.lay_out(Board(12, 9), 20))


@pytest.mark.parametrize("typed", ["DICT_5X5_100", "dict_5x5_100", " 5x5_100"])
def test_a_dictionary_is_named_in_any_case(typed):
    assert dictionary_named(typed) == "DICT_5X5_100"


def test_the_limits_on_a_board_hold_from_both_sides():
    assert [parse_squares(text) for text in ("3x3", "44 × 44")] == [(3, 3), (44, 44)]
    for text in ("2x3", "3x45"):
        with pytest.raises(InputError, match="3 to 44"):
            parse_squares(text)
    assert printing.lay_out(Board(7, 5), printing.square_mm_for(0.1)).paper == "A4"
    assert printing.lay_out(Board(7, 5), printing.square_mm_for(20), "A0").sheets < 100
    with pytest.raises(BoardError, match="to 20"):
        printing.square_mm_for(20.1)


@given(st.text("0123456789xX×*, -٣", max_size=8))
def test_any_typed_size_is_a_board_or_is_refused(text):
    with contextlib.suppress(InputError):
        assert all(3 <= side <= 44 for side in parse_squares(text))
