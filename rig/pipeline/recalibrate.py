"""Calibrating with no board, and placing one moved camera again."""

from dataclasses import replace
from pathlib import Path

from rig.calibration.board_facts import BoardFacts
from rig.calibration.from_board import Calibration, refit_from_board
from rig.calibration.people.placing import PeopleFootage, lens_support
from rig.calibration.people.solve import PeopleCalibration, from_people, refit_from_people
from rig.calibration.picture_sizes import fit_to_pictures
from rig.calibration.verdict import Tape
from rig.errors import InputError
from rig.model.motion import Keypoints
from rig.pipeline.footage import footage_for, shows_a_board
from rig.pipeline.opening import OpenTrial, open_for_replay
from rig.pipeline.options import ReplayOptions
from rig.pipeline.threads import one_thread_each
from rig.progress import Progress, silent
from rig.store.calibrations import calibrated_with, filmed_at
from rig.store.lenses import LensFiles, check_sizes_known, given_lenses
from rig.store.outages import naming_outages
from rig.store.square_pixels import lenses_in_square_pixels
from rig.store.trials import only_trial
from triangulate import Rig


def calibrate_from_people(
    path: str | Path,
    options: ReplayOptions,
    tape: Tape | None = None,
    height_m: float | None = None,
    intrinsics: LensFiles | None = None,
    progress: Progress = silent,
) -> PeopleCalibration:
    """`options.map` pairs recordings with the `intrinsics`. Nothing is written, and the verdict may fail."""
    if tape is None and height_m is None:
        raise InputError("scale_missing")
    if height_m is not None and not 0.5 <= height_m <= 2.5:
        raise InputError("height_implausible", height_m=height_m)
    trial = open_for_replay(only_trial(Path(path)), replace(options, calibration=None), calibrated=False)
    names = list(trial.cameras.pairs)
    if tape:
        tape.check_against(names)
    given = given_lenses(intrinsics, names, options.map) if intrinsics else Rig(())
    keypoints = trial.keypoints(trial.files.results, progress)[0]
    check_sizes_known(keypoints, given.names)
    with one_thread_each():
        given = _sized(trial, keypoints, given)
        found = from_people(_footage(trial, keypoints, given), tape, height_m, progress)
    return naming_outages(replace(found, made=filmed_at(trial.files.path)), trial.files.path)


def refit(
    path: str | Path,
    camera: str,
    options: ReplayOptions,
    board: BoardFacts | None = None,
    usual_board: BoardFacts | None = None,
    no_board: bool = False,
    progress: Progress = silent,
) -> tuple[Calibration | PeopleCalibration, str, Path]:
    """The trial's cameras with this one placed again, its name among them, and their calibration's file.

    With `board`, the trial is of that board. Unless `no_board`, its pictures decide. Nothing is written.
    """
    trial = open_for_replay(only_trial(Path(path)), replace(options, source="videos") if board else options)
    cameras = trial.cameras
    if cameras.rig is None or cameras.file is None or len(cameras.rig) < 2:
        raise InputError("one_camera_to_refit", path=path)
    name = camera if camera in cameras.rig.names else cameras.pairs.get(camera)
    if name is None:
        raise InputError("refit_camera_unknown", cameras=cameras.rig.names)
    if not (board or no_board or options.model) and trial.from_videos and shows_a_board(trial.files.path):
        board = usual_board or calibrated_with(cameras.file)
    found: Calibration | PeopleCalibration
    if board:
        rig, footage = footage_for(cameras.rig, trial.files.path, board, cameras.pairs, progress)
        with one_thread_each():
            found = refit_from_board(rig, name, footage, progress)
    else:
        keypoints = trial.keypoints(trial.files.results, progress)[0]
        with one_thread_each():
            rig = _sized(trial, keypoints, cameras.rig.select(keypoints))
            found = refit_from_people(rig, name, _footage(trial, keypoints, rig))
    return replace(found, made=filmed_at(trial.files.path)), name, cameras.file


def _sized(trial: OpenTrial, keypoints: dict[str, Keypoints], rig: Rig) -> Rig:
    sizes = {name: view.size for name, view in keypoints.items()}
    rig = lenses_in_square_pixels(rig, trial.videos.recordings)
    return fit_to_pictures(rig, sizes, lambda lenses: lens_support(_footage(trial, keypoints, lenses)))


def _footage(trial: OpenTrial, keypoints: dict[str, Keypoints], lenses: Rig) -> PeopleFootage:
    stamped = dict.fromkeys(keypoints, 0.0) if trial.videos.stamped(keypoints) else {}
    if given_s := trial.options.given_offsets_s(trial.cameras.pairs):
        # An offset is told from a camera that has none.
        given_s = dict.fromkeys([name for name in keypoints if name not in given_s][:1], 0.0) | given_s
    return PeopleFootage(keypoints, {camera.name: camera.lens for camera in lenses}, stamped | given_s)
