"""Giving a calibration its floor, from a board that lies on the ground."""

import logging
from pathlib import Path

from rig.calibration import floor
from rig.calibration.board_facts import BoardFacts
from rig.calibration.from_board import Calibration, floor_in
from rig.calibration.merits import losses
from rig.errors import InputError, RigError
from rig.formats.calibration import read_calibration
from rig.pipeline.calibrate import Method, calibrate
from rig.pipeline.footage import footage_for
from rig.progress import Progress, silent
from rig.store.calibrations import merits_of
from rig.store.replacing import merits_at
from triangulate import Rig

log = logging.getLogger(__name__)


def with_floor(
    calibration: Calibration,
    board: BoardFacts,
    trial: Path | None = None,
    progress: Progress = silent,
    after_s: float | None = None,
) -> Calibration:
    """With z up from where the board lay on the ground: in `trial`, or else in its own recording.

    There, only a rest that lasts past `after_s` counts.
    """
    solution = calibration.solution
    if trial is None:
        return calibration.on_floor(floor.world_from_floor(solution.scene, solution.views, after_s))
    return calibration.on_floor(floor_in(*footage_for(solution.rig, trial, board, progress=progress)))


def calibrate_or_set_floor(
    trial: Path, board: BoardFacts, method: Method, existing: Path, progress: Progress = silent
) -> Calibration | Rig:
    """For a recording that shows the floor, when there is a calibration already. Nothing is written.

    A few seconds of a board being laid down must not replace a good calibration with a poor one. So unless
    the recording itself gives a good one that loses nothing, the existing one is returned with its new floor.
    """
    try:
        fresh = calibrate(trial, board, method, progress)
    except InputError:
        raise
    except RigError:
        return set_floor(trial, board, method, existing, progress)
    old = merits_at(existing)
    # The fresh one has yet to get its floor, and another scale is a question for the user.
    worse = old and {loss.code for loss in losses(old, merits_of(fresh))} - {"loses_floor", "loses_scale"}
    if worse or fresh.verdict.outcome != "good":
        try:
            return set_floor(trial, board, method, existing, progress)
        except RigError:
            if floor.lies_still(fresh.solution.views):
                raise
    return fresh


def set_floor(
    trial: Path, board: BoardFacts, method: Method, source: Path, progress: Progress = silent
) -> Rig:
    """The calibration in `source`, with the floor that `trial` shows. Nothing is written."""
    rig = read_calibration(source)
    rig = floor.on_floor(rig, floor_in(*footage_for(rig, trial, board, method.camera_map, progress)))
    if method.tape:
        method.tape.check_against(list(rig.names))
        outcome, finding = method.tape.compare(rig, board.square_mm / 1e3)
        if outcome == "failed":
            raise RigError("floor_against_tape", finding=finding, source=source)
        log.info("%s", finding)
    return rig
