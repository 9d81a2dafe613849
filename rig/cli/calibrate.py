"""`rig calibrate`, `rig check` and `rig board`."""

import json
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rig.cli import board as board_commands
from rig.cli.capture_phones import Certificate, Key, PhoneCount, with_certificate
from rig.cli.replacing import Downgrade, Rescale, consent_of
from rig.cli.terminal import LOOPBACK, ConsoleAddress, flag, progress_bars
from rig.errors import InputError
from rig.problems import Problem

if TYPE_CHECKING:
    from rig.calibration.board_facts import BoardFacts
    from rig.pipeline.options import ReplayOptions
    from rig.store.settings import Settings

app = typer.Typer()
app.add_typer(board_commands.app, name="board")


class LensKind(StrEnum):
    standard = "standard"
    fisheye = "fisheye"


class Solver(StrEnum):
    rig = "rig"
    aniposelib = "aniposelib"


SquareMm = Annotated[float | None, flag("Board", "One square's side, across, as measured on the print.")]
Squares = Annotated[str | None, flag("Board", "Squares across, then down; else read from it.", metavar="7x5")]
Chessboard = Annotated[bool, flag("Board", "It has no markers; give --board too.", "--chessboard")]
ThicknessMm = Annotated[float | None, flag("Board", "Between the faces of a double-sided board.")]
Pairs = Annotated[list[str] | None, flag("Cameras", "RECORDING=CAMERA, where names differ.", "--map")]


Model = Annotated[str | None, flag("People", "The pose network, as for `rig replay`.")]
SkeletonName = Annotated[str | None, flag("People", "Of the keypoints: body-25b… or a TOML file.")]
From = Annotated[str | None, flag("People", "videos or keypoints, if it has both.", "--from")]
Fps = Annotated[float | None, flag("People", "The rate of keypoints or images.")]
Offsets = Annotated[list[str] | None, flag("People", "CAMERA=SECONDS, as for `rig replay`.")]
Unit = Annotated[str | None, flag("Cameras", "The calibration's: m, cm or mm.")]


@app.command()
def calibrate(
    trial: Annotated[
        Path | None, typer.Argument(help="A recording of the board or of people; without, live.")
    ] = None,
    floor_trial: Annotated[Path | None, typer.Argument(help="With --floor: the board lying down.")] = None,
    out: Annotated[Path | None, typer.Option(help="By default calibration.toml.")] = None,
    rescale: Rescale = False,
    downgrade: Downgrade = False,
    square_mm: SquareMm = None,
    board: Squares = None,
    chessboard: Chessboard = False,
    thickness_mm: ThicknessMm = None,
    no_board: Annotated[bool, flag("People", "Calibrate from the people in it.", "--no-board")] = False,
    height_m: Annotated[float | None, flag("People", "For the scale: the walker's height.")] = None,
    model: Model = None,
    skeleton: SkeletonName = None,
    read_from: From = None,
    fps: Fps = None,
    offset: Offsets = None,
    lens: Annotated[LensKind, flag("Solving", "Fisheye suits views past 110°.")] = LensKind.standard,
    intrinsics: Annotated[
        list[Path] | None, flag("Solving", "Keep the lenses of this calibration; may be repeated.")
    ] = None,
    solver: Annotated[Solver, flag("Solving", "aniposelib gives a second opinion.")] = Solver.rig,
    tape: Annotated[
        tuple[str, str, float] | None,
        flag("Solving", "From lens to lens: checks the scale, or sets it.", metavar="CAMERA CAMERA METRES"),
    ] = None,
    floor: Annotated[bool, flag("Solving", "Set the floor where the board lies still.", "--floor")] = False,
    refit: Annotated[str | None, flag("Cameras", "Place only this one again.", metavar="CAMERA")] = None,
    calibration: Annotated[Path | None, flag("Cameras", "The one to --refit, or to give a --floor.")] = None,
    pairs: Pairs = None,
    unit: Unit = None,
    cams: Annotated[int | None, flag("Live", "How many cameras.", min=1)] = None,
    source: Annotated[list[str] | None, flag("Live", "As for `rig capture`; repeat it.")] = None,
    listen: Annotated[str | None, flag("Live", "An address for phones or daemons to join.")] = None,
    seconds: Annotated[float | None, flag("Live", "Stop after this long at the latest.")] = None,
    console: ConsoleAddress = LOOPBACK,
    phones: PhoneCount = None,
    certificate: Certificate = None,
    key: Key = None,
) -> None:
    """Find every camera's lens and place from a board or from people, and say how right they are."""
    from rig.calibration.verdict import Tape
    from rig.cli import calibrate_runs as runs
    from rig.pipeline.calibrate import Method
    from rig.store.calibrations import checked_destination
    from rig.store.pairing import parse_map
    from rig.store.settings import load_settings

    settings, of_a_board = load_settings(), square_mm is not None or board is not None or chessboard
    facts, by_people = (
        board_facts(settings, square_mm, board, chessboard, thickness_mm),
        no_board or refit is not None,
    )
    board_only = floor or floor_trial or lens is LensKind.fisheye or solver is not Solver.rig
    faults = {
        Problem("people_need_a_recording"): by_people and not trial,
        Problem("board_flags_with_people"): by_people and board_only,
        Problem("board_and_no_board"): no_board and of_a_board,
        Problem("refit_with_scale"): refit and (intrinsics or tape or height_m is not None),
        Problem("no_board_with_calibration"): no_board and not refit and calibration,
        Problem("people_flags_with_board"): not by_people
        and (height_m is not None or model or skeleton or read_from or fps or offset or unit),
        Problem("square_or_no_board"): facts is None and (of_a_board or not by_people),
        Problem("second_recording_without_floor"): not by_people
        and (floor_trial or calibration)
        and not (floor and trial),
        Problem("map_without_calibration"): pairs and not (intrinsics or floor or refit),
        Problem("live_flags_with_trial"): trial and (cams or source or phones or listen or seconds),
    }
    if fault := next((problem for problem, found in faults.items() if found), None):
        raise InputError(fault)
    standing, consent = settings.calibration_path, consent_of(rescale, downgrade)
    method = Method(
        lens.value, intrinsics or None, solver.value, Tape(*tape) if tape else None, parse_map(pairs or [])
    )
    if trial and by_people:
        options = _reading(settings, calibration, model, read_from, skeleton, pairs, offset, fps, unit)
        if refit is None:
            return runs.no_board(
                trial, options, method, height_m, checked_destination(out or standing), consent
            )
        return runs.refit(
            trial,
            refit,
            options,
            facts if of_a_board else None,
            facts,
            no_board,
            out and checked_destination(out),
            consent,
        )
    assert facts
    if out is None and solver is Solver.aniposelib:
        # A second opinion must not take the place of the calibration in force.
        out = standing.with_stem(f"{standing.stem}-aniposelib")
    out = checked_destination(out or calibration or standing)
    if trial:
        return runs.with_board(trial, facts, method, floor, floor_trial, calibration, out, consent)
    from rig.cli.capture_keys import has_keyboard
    from rig.cli.capture_loop import run_session
    from rig.recording.calibration_run import BoardJob
    from rig.recording.session import Choices

    # Without a keyboard nobody could skip the floor, so there it is waited for only when asked.
    job = BoardJob(facts, out, method, floor or has_keyboard(), seconds, consent)
    sources = ["sim:lab" if name == "sim" else name for name in source or ()]
    choices = Choices(sources, cams, listen, phones=phones)
    run_session(choices, with_certificate(settings, certificate, key), console, calibrate=job)
    return None


@app.command()
def check(
    trial: Annotated[Path, typer.Argument(help="A recording of a board, or of a person.")],
    calibration: Annotated[
        Path | None, typer.Option(help="Ours or another tool's; else the nearest.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    square_mm: SquareMm = None,
    board: Squares = None,
    chessboard: Chessboard = False,
    thickness_mm: ThicknessMm = None,
    model: Model = None,
    skeleton: SkeletonName = None,
    source: From = None,
    fps: Fps = None,
    offset: Offsets = None,
    pairs: Pairs = None,
    unit: Unit = None,
) -> None:
    """Does the calibration hold for this recording? Names any camera that has moved, and exits with 1."""
    from rig.pipeline import check as pipeline
    from rig.store.settings import load_settings

    settings = load_settings()
    facts = board_facts(settings, square_mm, board, chessboard, thickness_mm)
    options = _reading(settings, calibration, model, source, skeleton, pairs, offset, fps, unit)
    of_a_board = square_mm is not None or board is not None or chessboard
    with progress_bars() as progress:
        result = pipeline.check(trial, options, facts if of_a_board else None, facts, progress)
    print(json.dumps(result.as_json(), indent=2) if as_json else result)
    raise typer.Exit(0 if result.holds else 1)


def _reading(
    settings: "Settings",
    calibration: Path | None,
    model: str | None,
    source: str | None,
    skeleton: str | None,
    pairs: list[str] | None,
    offsets: list[str] | None,
    fps: float | None,
    unit: str | None,
) -> "ReplayOptions":
    from rig.pipeline.options import lab_defaults, parse_offsets
    from rig.store.pairing import parse_map

    standing = settings.calibration_path
    return replace(
        lab_defaults(settings),
        calibration=calibration,
        model=model,
        source=source,
        skeleton=skeleton,
        map=parse_map(pairs or []),
        offsets_s=parse_offsets(offsets or []),
        fps=fps,
        unit=unit,
        default_calibration=standing if standing.is_file() else None,
    )


def board_facts(
    settings: "Settings",
    square_mm: float | None,
    squares: str | None,
    chessboard: bool,
    thickness_mm: float | None,
) -> "BoardFacts | None":
    from rig.calibration.board_facts import BoardFacts

    if square_mm is None and settings.board.square_mm is None:
        return None
    side_mm = settings.board.square_mm if square_mm is None else square_mm
    return BoardFacts(side_mm or 0, squares or settings.board.squares, chessboard, thickness_mm)
