"""Each form of `rig calibrate TRIAL`, from its recipe to the verdict on the screen and the files."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from rig.calibration.board_facts import BoardFacts
from rig.calibration.from_board import Calibration
from rig.cli.terminal import progress_bars
from rig.errors import RigError
from rig.formats.calibration import read_calibration
from rig.formats.calibration.plates import in_new_axes
from rig.pipeline.calibrate import Method, calibrate
from rig.pipeline.floor import calibrate_or_set_floor, set_floor, with_floor
from rig.report.calibration import calibration_text
from rig.report.calibration_figures import AnyCalibration, floor_note
from rig.store.calibrations import save, save_refit
from rig.store.replacing import Consent, our_metadata, replace_calibration
from triangulate import Rig

if TYPE_CHECKING:
    from rig.pipeline.options import ReplayOptions


def with_board(
    trial: Path,
    facts: BoardFacts,
    method: Method,
    floor: bool,
    floor_trial: Path | None,
    calibration: Path | None,
    out: Path,
    consent: Consent,
) -> None:
    result: Calibration | Rig
    with progress_bars() as progress:
        if calibration:
            result = set_floor(trial, facts, method, calibration, progress)
        elif floor and not floor_trial and out.exists():
            result = calibrate_or_set_floor(trial, facts, method, out, progress)
        else:
            result = calibrate(trial, facts, method, progress)
    if isinstance(result, Rig):
        source = calibration or out
        metadata = in_new_axes(our_metadata(source), source, read_calibration(source), result)
        replace_calibration(out, result, metadata, consent=consent)
        print(
            f"Kept the cameras of {calibration or out}. {floor_note(result, with_heights=True)}\nWrote {out}"
        )
        return
    if floor and result.verdict.outcome != "failed":
        try:
            result = with_floor(result, facts, floor_trial)
        except RigError as error:
            print(calibration_text(result))
            raise RigError("floor_not_found_in_recording", cause=error) from error
    _finish(result, out, lambda: save(result, out, consent, trial))


def no_board(
    trial: Path,
    options: "ReplayOptions",
    method: Method,
    height_m: float | None,
    out: Path,
    consent: Consent,
) -> None:
    from rig.pipeline.recalibrate import calibrate_from_people

    with progress_bars() as progress:
        result = calibrate_from_people(trial, options, method.tape, height_m, method.intrinsics, progress)
    _finish(result, out, lambda: save(result, out, consent, trial))


def refit(
    trial: Path,
    camera: str,
    options: "ReplayOptions",
    board: BoardFacts | None,
    usual_board: BoardFacts | None,
    no_board: bool,
    out: Path | None,
    consent: Consent,
) -> None:
    from rig.pipeline import recalibrate

    with progress_bars() as progress:
        result, name, source = recalibrate.refit(
            trial, camera, options, board, usual_board, no_board, progress
        )
    # Not a name that replay finds by itself: trials from before the camera moved need the earlier file.
    written = out or source.parent / f"refit-{re.sub(r'(?i)calib|[^0-9a-z_-]', '', name)}.toml"
    _finish(result, written, lambda: save_refit(result, name, source, options.unit, written, consent))
    print(f"For trials since {name} moved, give it as --calibration. Earlier ones keep theirs.")


def _finish(result: AnyCalibration, out: Path, write: Callable[[], Path]) -> None:
    print(calibration_text(result), flush=True)
    page = write()
    if result.verdict.outcome == "failed":
        raise RigError("calibration_failed", out=out, page=page)
    print(f"\nWrote {out} and {page}")
