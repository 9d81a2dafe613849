"""The whole job on a simulated rig. The truth is used only afterwards, to say how far off the results are."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rig.analyses.gait.page import PAGE
from rig.calibration.board_facts import BoardFacts
from rig.errors import InputError, RigError
from rig.kinematics.series import joint_angles
from rig.model.motion import Points, given_points
from rig.model.result import Result
from rig.pipeline.calibrate import calibrate
from rig.pipeline.floor import with_floor
from rig.pipeline.opening import open_for_replay
from rig.pipeline.options import ReplayOptions
from rig.pipeline.replay import replay_trial
from rig.progress import Progress, silent
from rig.recording.record import record
from rig.simulate import body
from rig.simulate.render import BOARD_SQUARE_M, BOARD_SQUARES
from rig.simulate.rigs import surround
from rig.simulate.walk import STRIDE_M
from rig.store.calibrations import save
from rig.store.folders import unused_folder
from rig.store.trials import only_trial
from triangulate import Floats
from triangulate.rigid import fit_motion

log = logging.getLogger(__name__)

_CAMERAS = 6
_FRAMES, _WALK_FRAMES = 120, 100
_ROOM_M = np.mgrid[-1:1:9j, -1:1:9j, 0:1.9:9j].reshape(3, -1).T
_LIMB_JOINTS = ("hip", "knee", "shoulder", "elbow")


@dataclass(frozen=True)
class Demo:
    calibration_mm: float
    joints_mm: float
    measured_share: float
    angles_deg: float
    strides: int
    stride_length_mm: float
    calibration_page: Path
    report: Path
    gait_page: Path


def run_demo(out: Path | None = None, progress: Progress = silent) -> Demo:
    out = out or unused_folder(Path("rig-demo"))
    calibration_file = out / "calibration.toml"
    board, squat, walked = (out / name for name in ("board", "squat", "walk"))
    if taken := [path for path in (board, squat, walked, calibration_file) if path.exists()]:
        raise InputError("demo_folder_exists", path=taken[0])

    log.info("1/4 Recording a waved board through %d daemons.", _CAMERAS)
    record(board, [f"sim:lab:{_FRAMES}"], cams=_CAMERAS, paced=False, labels={"movement": "calibration"})
    log.info("2/4 Calibrating.")
    facts = BoardFacts(1e3 * BOARD_SQUARE_M, "{}x{}".format(*BOARD_SQUARES))
    calibration = with_floor(calibrate(board, facts, progress=progress), facts)
    page = save(calibration, calibration_file)
    if calibration.verdict.outcome == "failed":
        raise RigError("demo_calibration_failed", page=page)
    log.info("3/4 Recording and measuring a squat.")
    result = _measured(squat, f"sim:person:{_FRAMES}", "squat and arm raise", calibration_file, progress)
    log.info("4/4 Recording and measuring a walk.")
    gait = _measured(walked, f"sim:walk:{_WALK_FRAMES}", "walk", calibration_file, progress).gait
    strides = [stride for stride in gait.strides if not stride.left_out] if gait else []
    if not strides:
        raise RigError("demo_without_stride", page=walked)
    assert isinstance(result.source, Points)

    # Our world starts where the board lay, the simulator's mid-room: one rigid motion joins them.
    room_m = calibration.rig.triangulate(
        [true.lens.crop(true.project(_ROOM_M)) for true in surround(_CAMERAS)]
    )
    placed = np.isfinite(room_m[:, 0])
    true_from_ours = fit_motion(room_m[placed], _ROOM_M[placed])

    def rms_mm(ours_m: Floats, true_m: Floats) -> float:
        misses_m = ours_m @ true_from_ours[:3, :3].T + true_from_ours[:3, 3] - true_m
        return 1e3 * float(np.sqrt(np.nanmean(np.sum(misses_m**2, axis=-1))))

    points, true_m = (
        result.source,
        body.exercise(result.time_s + result.summary["time_zero"]["in_recordings_s"]["cam1"]),
    )
    true_deg = joint_angles(given_points(body.SKELETON, points.time_s, true_m)).degrees
    of_limbs = [column.startswith(_LIMB_JOINTS) for column in result.readings.columns]
    return Demo(
        rms_mm(room_m, _ROOM_M),
        rms_mm(points.xyz_m, true_m),
        float(np.isfinite(points.xyz_m).mean()),
        float(np.nanmean(np.abs(result.readings.degrees - true_deg)[:, of_limbs])),
        len(strides),
        1e3 * float(np.mean([abs(stride.parameters["stride_length_m"] - STRIDE_M) for stride in strides])),
        page,
        squat / "results" / "report.html",
        walked / "results" / "gait" / PAGE,
    )


def _measured(trial: Path, source: str, movement: str, calibration: Path, progress: Progress) -> Result:
    labels = {"subject": "simulated figure", "movement": movement}
    record(trial, [source], cams=_CAMERAS, paced=False, labels=labels, calibration=calibration)
    return replay_trial(open_for_replay(only_trial(trial), ReplayOptions()), trial / "results", progress)[0]
