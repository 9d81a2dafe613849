"""Naming the cameras that were down while a calibration was filmed."""

from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from capture.manifest import read_manifest
from rig.problems import Problem
from rig.report.calibration_figures import AnyCalibration

_Calibration = TypeVar("_Calibration", bound=AnyCalibration)

# A camera whose gaps come to less than this has only skipped frames, as any may.
_LEAST_OUTAGE_S = 1.0


def outages(trial: Path) -> list[Problem]:
    """A finding for each camera that gave no picture, or none for a while. Only our own trials tell."""
    manifest = read_manifest(trial) if trial.is_dir() else None
    found = []
    for camera in manifest.cameras if manifest else ():
        down_s = sum(gap.to_s - gap.from_s for gap in camera.gaps if gap.frames > 1)
        # A trial that a crash cut short has not counted its frames.
        if not camera.frames_stored and manifest and manifest.ended != "interrupted":
            found.append(Problem("camera_down_for_calibration", camera=camera.name))
        elif down_s >= _LEAST_OUTAGE_S:
            found.append(Problem("camera_down_during_calibration", camera=camera.name, down_s=down_s))
    return found


def naming_outages(calibration: _Calibration, trial: Path) -> _Calibration:
    """The outages come first among the verdict's problems, since they may be the cause of the rest."""
    verdict = calibration.verdict
    return replace(calibration, verdict=replace(verdict, problems=(*outages(trial), *verdict.problems)))
