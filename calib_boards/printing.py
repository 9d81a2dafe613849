"""A board as a true-size PDF, on one sheet or tiled over several. Lengths are in millimetres."""

import io
import itertools
import math
from dataclasses import dataclass

import numpy as np
from reportlab.lib import pagesizes
from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import Canvas

from calib_boards.board import Board, BoardError, marker_bits

PAPERS = {
    name: (getattr(pagesizes, name)[0] / mm, getattr(pagesizes, name)[1] / mm)
    for name in ("A4", "A3", "A2", "A1", "A0", "LETTER")
}
_EDGE = 8.0
"""That printers leave blank."""
_FOOTER = 16.0
_MOST_SHEETS = 100


@dataclass(frozen=True)
class PrintLayout:
    paper: str
    page: tuple[float, float]
    across: int
    down: int

    @property
    def sheets(self) -> int:
        return self.across * self.down


def square_mm_for(distance_m: float) -> float:
    """Squares of 36 px for a 720p camera with a 70° view, which leaves 25 px when tilted by 45°."""
    if not 0.1 <= distance_m <= 20:
        raise BoardError(f"The distance is in metres, 0.1 to 20, not {distance_m:g}.")
    return float(max(math.ceil(40 * distance_m - 1e-9), 5))


def lay_out(board: Board, square_mm: float, paper: str | None = None) -> PrintLayout:
    """On the smallest sheet that holds the board, or tiled where `paper`, or even A0, is too small."""
    if paper is not None and paper.upper() not in PAPERS:
        raise BoardError(f"There is no paper {paper!r}. Choose from {', '.join(PAPERS)}.")
    if not 5 <= square_mm <= 1000:
        raise BoardError(f"A printed square is 5 to 1000 mm, not {square_mm:g}.")

    def on(name: str) -> PrintLayout:
        width, height = _extent(board, square_mm)
        both_ways = [
            PrintLayout(name, page, math.ceil(width / _window(page)[0]), math.ceil(height / _window(page)[1]))
            for page in (PAPERS[name][::-1], PAPERS[name])
        ]
        return min(both_ways, key=lambda layout: layout.sheets)

    whole = (layout for layout in map(on, PAPERS) if layout.sheets == 1)
    layout = on(paper.upper()) if paper else next(whole, on("A4"))
    if layout.sheets > _MOST_SHEETS:
        raise BoardError(
            f"That would take {layout.sheets} sheets, over the limit of {_MOST_SHEETS}. Use larger paper."
        )
    return layout


def board_pdf(
    board: Board, square_mm: float, layout: PrintLayout, double_sided: bool = False, remark: str = ""
) -> bytes:
    """With `double_sided`, the mirrored back follows the front. A `remark` ends each sheet's footer."""
    buffer = io.BytesIO()
    canvas = Canvas(buffer, pagesize=(layout.page[0] * mm, layout.page[1] * mm), invariant=True)
    canvas.setTitle(f"{board}, {square_mm:g} mm squares")
    canvas.setViewerPreference("PrintScaling", "None")
    extent, window = np.array(_extent(board, square_mm)), np.array(_window(layout.page))
    tile = extent / [layout.across, layout.down]
    left, top = (window - tile) / 2 + _EDGE
    for back, row, column in itertools.product(
        range(1 + double_sided), range(layout.down), range(layout.across)
    ):
        canvas.scale(mm, mm)
        place = f"Row {row + 1} of {layout.down}, column {column + 1} of {layout.across}. " * (
            layout.sheets > 1
        )
        _draw_footer(canvas, board, square_mm, "Back. " * back + place, remark, layout.page[0])
        canvas.translate(left, layout.page[1] - top)
        canvas.scale(1, -1)
        if layout.sheets > 1:
            _draw_cutting_marks(canvas, *tile)
        outline = canvas.beginPath()
        outline.rect(0, 0, *tile)
        canvas.clipPath(outline, stroke=0)
        canvas.translate(*(extent / 2 - tile * [column, row]))
        canvas.scale(-square_mm if back else square_mm, square_mm)
        canvas.translate(-board.columns / 2, -board.rows / 2)
        _draw_pattern(canvas, board)
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()


def _extent(board: Board, square_mm: float) -> tuple[float, float]:
    """With a quarter of a square of margin all round, by which the board's edge is recognised."""
    return (board.columns + 0.5) * square_mm, (board.rows + 0.5) * square_mm


def _window(page: tuple[float, float]) -> tuple[float, float]:
    return page[0] - 2 * _EDGE, page[1] - 2 * _EDGE - _FOOTER


def _draw_pattern(canvas: Canvas, board: Board) -> None:
    """In squares, y down. One path, so that no seam shows between neighbouring cells."""
    path = canvas.beginPath()
    if board.inverted:
        path.rect(-0.25, -0.25, board.columns + 0.5, board.rows + 0.5)
    for x, y in itertools.product(range(board.columns), range(board.rows)):
        if (x + y + board.starts_with_marker) % 2 == 0:
            path.rect(x, y, 1, 1)
    if board.dictionary is not None:
        markers = marker_bits(board.dictionary, len(board.marker_centres))
        if len(markers) < len(board.marker_centres):
            raise BoardError(
                f"This board has {len(board.marker_centres)} markers, and {board.dictionary} only "
                f"{len(markers)}. Choose a larger dictionary."
            )
        for centre, bits in zip(board.marker_centres, markers, strict=True):
            cell = board.marker_ratio / (len(bits) + 2)
            for down, across in np.argwhere(np.pad(bits, 1) == 0):
                path.rect(*(centre - board.marker_ratio / 2 + cell * np.array([across, down])), cell, cell)
    canvas.drawPath(path, stroke=0, fill=1, fillMode=0)


def _draw_cutting_marks(canvas: Canvas, width: float, height: float) -> None:
    for x, y in itertools.product((0, width), (0, height)):
        outward_x, outward_y = (1 if x else -1), (1 if y else -1)
        canvas.line(x + outward_x, y, x + 4 * outward_x, y)
        canvas.line(x, y + outward_y, x, y + 4 * outward_y)


def _draw_footer(
    canvas: Canvas, board: Board, square_mm: float, place: str, remark: str, page_width: float
) -> None:
    ruler = 100 * min(5, int((page_width - 2 * _EDGE - 10) // 100))
    canvas.setLineWidth(0.15)
    canvas.setFont("Helvetica", 2.4)
    left, base = _EDGE + 2, _EDGE + 7
    canvas.line(left, base, left + ruler, base)
    for tick in range(ruler + 1):
        canvas.line(
            left + tick, base, left + tick, base + (3 if tick % 10 == 0 else 2 if tick % 5 == 0 else 1)
        )
        if tick % 50 == 0:
            canvas.drawCentredString(left + tick, base + 3.5, str(tick))
    markers = f", {square_mm * board.marker_ratio:g} mm markers" * (board.dictionary is not None)
    canvas.drawString(left, _EDGE + 3.5, f"{place}{board}, {square_mm:g} mm squares{markers}.")
    canvas.drawString(left, _EDGE, f"Print at 100%: the ruler must measure {ruler} mm. {remark}".strip())
