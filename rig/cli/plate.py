"""`rig plate`."""

from pathlib import Path
from typing import Annotated

import typer

from rig.cli.calibrate import Chessboard, Pairs, SquareMm, Squares, board_facts
from rig.cli.terminal import progress_bars
from rig.errors import InputError

app = typer.Typer()


@app.command()
def plate(
    trial: Annotated[
        Path, typer.Argument(help="A recording of the board, with its top left corner on the plate's +x +y.")
    ],
    size_mm: Annotated[str, typer.Option(metavar="400x600", help="The plate's, along its own x and y.")],
    name: Annotated[str, typer.Option(help="Its number or name in the files of forces.")] = "1",
    z_up: Annotated[
        bool, typer.Option("--z-up", help="Its own z points up; most makers' points down.")
    ] = False,
    calibration: Annotated[Path | None, typer.Option(help="By default calibration.toml.")] = None,
    square_mm: SquareMm = None,
    board: Squares = None,
    chessboard: Chessboard = False,
    pairs: Pairs = None,
) -> None:
    """Keep a force plate's place with the calibration, from the board laid on its corner."""
    from rig.pipeline.plate import place_plate
    from rig.store.pairing import parse_map
    from rig.store.settings import load_settings

    settings = load_settings()
    if not (facts := board_facts(settings, square_mm, board, chessboard, None)):
        raise InputError("plate_needs_square")
    calibration = calibration or settings.calibration_path
    with progress_bars() as progress:
        corners_m = place_plate(
            trial, name, size_mm, facts, calibration, z_up, parse_map(pairs or []), progress
        )
    x_m, y_m, z_m = corners_m.mean(axis=0).round(3) + 0.0
    print(f"The middle of plate {name} is at {x_m:.3f}, {y_m:.3f}, {z_m:.3f} m.\nWrote {calibration}")
