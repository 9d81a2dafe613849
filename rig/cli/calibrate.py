"""`rig calibrate`, `rig check` and `rig board`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rig.cli import board as board_commands
from rig.cli.terminal import progress_bars
from rig.errors import InputError, RigError

if TYPE_CHECKING:
    from rig.pipeline.calibration_footage import BoardFacts

app = typer.Typer()
app.add_typer(board_commands.app, name="board")


class LensKind(StrEnum):
    standard = "standard"
    fisheye = "fisheye"


class Solver(StrEnum):
    rig = "rig"
    aniposelib = "aniposelib"


SquareMm = Annotated[float | None, typer.Option(help="The side of one square, as measured on the print.")]
Squares = Annotated[
    str | None,
    typer.Option(metavar="7x5", help="Squares across, then down. Read from the pictures if left out."),
]
Chessboard = Annotated[bool, typer.Option("--chessboard", help="The board has no markers; give --board too.")]
ThicknessMm = Annotated[float | None, typer.Option(help="Between the faces of a double-sided board.")]


@app.command()
def calibrate(
    trial: Annotated[
        Path | None, typer.Argument(help="A recording of the board. Without it, calibrate live.")
    ] = None,
    floor_trial: Annotated[
        Path | None, typer.Argument(help="With --floor: a second recording, of the board on the ground.")
    ] = None,
    square_mm: SquareMm = None,
    board: Squares = None,
    chessboard: Chessboard = False,
    thickness_mm: ThicknessMm = None,
    out: Annotated[
        Path | None, typer.Option(help="Where to write it.", show_default="calibration.toml")
    ] = None,
    lens: Annotated[
        LensKind, typer.Option(case_sensitive=False, help="Fisheye suits views past 110°.")
    ] = LensKind.standard,
    intrinsics: Annotated[Path | None, typer.Option(help="Keep the lenses of this calibration.")] = None,
    floor: Annotated[
        bool,
        typer.Option(
            "--floor", help="Take the floor and the origin from where the board lies on the ground."
        ),
    ] = False,
    calibration: Annotated[
        Path | None, typer.Option(help="With --floor: only set the floor of this calibration.")
    ] = None,
    tape: Annotated[
        tuple[str, str, float] | None,
        typer.Option(
            metavar="CAMERA CAMERA METRES", help="Check the scale against a distance from lens to lens."
        ),
    ] = None,
    solver: Annotated[
        Solver, typer.Option(case_sensitive=False, help="aniposelib gives a second opinion.")
    ] = Solver.rig,
) -> None:
    """Find every camera's lens and place from a board, and say how right they are in millimetres."""
    from rig.calibration.verdict import Tape
    from rig.pipeline import calibrate as pipeline
    from rig.pipeline.settings import load_settings
    from rig.report.calibration import calibration_text, floor_text

    facts = _facts(square_mm, board, chessboard, thickness_mm)
    if facts is None:
        raise InputError("Measure one square of the board and give its side, as in --square-mm 120.")
    if (floor_trial or calibration) and not (floor and trial):
        raise InputError("A second recording, or --calibration, only goes with a recording and --floor.")
    standing = load_settings().calibration_path
    if out is None and solver is Solver.aniposelib:
        # A second opinion must not take the place of the calibration in force.
        out = standing.with_stem(f"{standing.stem}-aniposelib")
    out = pipeline.checked_destination(out or calibration or standing)
    method = pipeline.Method(lens.value, intrinsics, solver.value, Tape(*tape) if tape else None)
    with progress_bars() as progress:
        if trial is None:
            raise InputError("Give a recording of the board.")
        if floor and not floor_trial and (calibration or pipeline.shows_only_a_floor(trial, facts)):
            source = calibration or (out if out.exists() else standing)
            print(
                floor_text(pipeline.set_floor(trial, facts, source, out, progress)), f"Wrote {out}", sep="\n"
            )
            return
        result = pipeline.calibrate(trial, facts, method, progress)
        no_floor = None
        if floor and result.verdict.outcome != "failed":
            try:
                result = pipeline.with_floor(result, facts, floor_trial, progress)
            except RigError as error:
                no_floor = error
    print(calibration_text(result.rig, result.checks, result.verdict))
    if no_floor:
        raise RigError(f"{no_floor} Nothing was written; leave --floor out to calibrate without a floor.")
    page = pipeline.save(result, out)
    if result.verdict.outcome == "failed":
        raise RigError(f"The calibration failed, so {out} was not written. {page} shows why.")
    print(f"\nWrote {out} and {page}")


@app.command()
def check(
    trial: Annotated[Path, typer.Argument(help="A recording of a board, or of a person.")],
    calibration: Annotated[
        Path | None, typer.Option(help="By default the trial's own, or the standing one.")
    ] = None,
    square_mm: SquareMm = None,
    board: Squares = None,
    chessboard: Chessboard = False,
    thickness_mm: ThicknessMm = None,
    camera_map: Annotated[
        list[str] | None, typer.Option("--map", help="RECORDING=CAMERA, where names differ.")
    ] = None,
    unit: Annotated[str | None, typer.Option(help="Of a calibration that states none: m, cm or mm.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Does the calibration hold for this recording? Names any camera that has moved, and exits with 1."""
    from rig.formats.calibration import read_calibration
    from rig.pipeline.check import check_with_board
    from rig.pipeline.pairing import parse_map

    facts = _facts(square_mm, board, chessboard, thickness_mm)
    assert facts and calibration
    with progress_bars() as progress:
        result = check_with_board(
            trial, read_calibration(calibration, unit), facts, parse_map(camera_map or []), progress
        )
    print(json.dumps(result.as_json(), indent=2) if as_json else result)
    raise typer.Exit(0 if result.holds else 1)


def _facts(
    square_mm: float | None, squares: str | None, chessboard: bool, thickness_mm: float | None
) -> "BoardFacts | None":
    from rig.pipeline.calibration_footage import BoardFacts
    from rig.pipeline.settings import load_settings

    standing = load_settings().board
    square_mm = standing.square_mm if square_mm is None else square_mm
    return (
        None
        if square_mm is None
        else BoardFacts(square_mm, squares or standing.squares, chessboard, thickness_mm)
    )
