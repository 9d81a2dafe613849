"""`rig board print` and `rig board identify`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from rig.errors import InputError

app = typer.Typer(no_args_is_help=True, help="Print a calibration board, or identify one in pictures.")


@app.command("print")
def print_board(
    out: Annotated[Path, typer.Option(help="The PDF to write.")] = Path("board.pdf"),
    board: Annotated[str, typer.Option(metavar="7x5", help="Squares across, then down.")] = "7x5",
    distance: Annotated[
        float | None, typer.Option(help="Metres from camera to board, which sets its size.", show_default="3")
    ] = None,
    square_mm: Annotated[float | None, typer.Option(help="Or the side of a square.")] = None,
    paper: Annotated[
        str | None,
        typer.Option(help="A4 to A0, or letter; tiled if too small.", show_default="the smallest that fits"),
    ] = None,
    tiled: Annotated[bool, typer.Option("--tiled", help="The same as --paper A4.")] = False,
    double_sided: Annotated[bool, typer.Option("--double-sided", help="Add the mirrored back.")] = False,
    dictionary: Annotated[str | None, typer.Option(help="OpenCV's name.", show_default="DICT_4X4_50")] = None,
) -> None:
    """Write a true-size ChArUco board as a PDF."""
    from calib_boards import Board, printing
    from calib_boards.board import dictionary_named, smallest_dictionary
    from rig.calibration.board_facts import parse_squares
    from rig.pipeline.footage import board_errors

    if distance is not None and square_mm is not None:
        raise InputError("distance_and_square_size")
    if out.suffix.lower() != ".pdf":
        raise InputError("board_out_not_pdf", out=out)
    columns, rows = parse_squares(board)
    with board_errors():
        side_mm = (
            printing.square_mm_for(3 if distance is None else distance) if square_mm is None else square_mm
        )
        family = dictionary_named(dictionary) if dictionary else None
        pattern = Board(columns, rows, family or smallest_dictionary("DICT_4X4_50", columns * rows // 2))
        layout = printing.lay_out(pattern, side_mm, paper or ("A4" if tiled else None))
        remark = f"Then: rig calibrate --square-mm {side_mm:g}"
        content = printing.board_pdf(pattern, side_mm, layout, double_sided, remark)
    if out.exists() and out.read_bytes() != content:
        raise InputError("board_out_exists", out=out)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(content)
    sheets = f"{layout.sheets} {layout.paper} sheet{'s' * (layout.sheets > 1)}{' a side' * double_sided}"
    print(
        f"Wrote {out}: {pattern}, with {side_mm:g} mm squares, {columns * side_mm:g} × {rows * side_mm:g} "
        f"mm, on {sheets}."
    )
    print("Print it at 100% on matt paper, check its ruler, and glue it to something flat and stiff.")
    if layout.sheets > 1:
        print("Cut each sheet between its corner marks, and butt the pieces together.")


@app.command()
def identify(
    path: Annotated[Path, typer.Argument(help="A picture, a video, a folder of pictures or a trial.")],
    board: Annotated[
        str | None, typer.Option(metavar="7x5", help="The size, if the pictures don't settle it.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Read a ChArUco board's size, dictionary and pattern from pictures of it."""
    from rig.calibration.board_facts import parse_squares
    from rig.pipeline.footage import identify_board

    found = identify_board(path, parse_squares(board) if board else None)
    print(
        json.dumps(asdict(found)) if as_json else f"{found}, with markers {found.marker_ratio:g} of a square"
    )
