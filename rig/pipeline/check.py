"""`rig check` on any trial: by its board if it shows one, and otherwise by the person in it."""

from dataclasses import replace
from pathlib import Path

from rig.calibration.board_facts import BoardFacts
from rig.calibration.check import Check
from rig.errors import InputError
from rig.pipeline.calibrate import check_with_board
from rig.pipeline.footage import shows_a_board
from rig.pipeline.opening import open_for_replay
from rig.pipeline.options import ReplayOptions
from rig.progress import Progress, silent
from rig.reconstruction.body import check_unit
from rig.reconstruction.cameras import Origins, inspect_room
from rig.store.calibrations import calibrated_with
from rig.store.trials import only_trial
from rig.tracking.subjects import best_seen


def check(
    path: str | Path,
    options: ReplayOptions,
    board: BoardFacts | None = None,
    usual_board: BoardFacts | None = None,
    progress: Progress = silent,
) -> Check:
    """With `board`, the trial is of that board. Otherwise its pictures decide. Nothing is written."""
    trial = open_for_replay(only_trial(Path(path)), replace(options, source="videos") if board else options)
    cameras = trial.cameras
    if cameras.rig is None or len(cameras.rig) < 2:
        raise InputError("one_camera_to_check", path=path)
    if board is None and trial.from_videos and not options.model and shows_a_board(trial.files.path):
        board = usual_board or calibrated_with(cameras.file)
    if board:
        found = check_with_board(trial.files.path, cameras.rig, board, cameras.pairs, progress)
        flags = [*options.reading_flags(), *board.flags()]
        return _with_refit(found, cameras.origins(trial.files.path, cameras.rig.names, flags))
    rig, seen = trial.synchronised(trial.keypoints(trial.files.results, progress, to_measure=False)[0])
    assert rig
    origins = cameras.origins(trial.files.path, rig.names, options.reading_flags())
    keypoints = list(seen.keypoints.values())
    inspection, people = inspect_room(rig, keypoints, origins)
    moved = inspection.findings.moved
    # The report of a failed check can't ask about offsets, so a refusal does.
    if (inspection.cause and not moved) or (moved and seen.other_cause(moved) != seen.question):
        inspection.sound_cameras(seen.other_cause(moved))
    if not inspection.cause:
        seen.check_in_step()
        if not moved:
            check_unit(rig.triangulate(best_seen(rig, keypoints, people)), keypoints[0].skeleton)
    return _with_refit(Check("person", rig.names, inspection.findings), origins)


def _with_refit(found: Check, origins: Origins) -> Check:
    """One camera can be placed again, if two others vouch for each other."""
    moved = list(found.findings.moved)
    return replace(found, refit_command=origins.refit_command(moved[0])) if len(moved) == 1 else found
