"""Whether the file of the calibration in force can still be used. Anyone may move or damage it meanwhile."""

from functools import lru_cache
from pathlib import Path

from rig.errors import RigError
from rig.problems import Problem


def fault_of(calibration: Path) -> Problem | None:
    """Why no trial can be given this file, with the next step. None if it is sound."""
    try:
        status = calibration.stat()
    except OSError:
        return Problem("calibration_in_force_missing", path=calibration)
    if _readable(calibration, (status.st_mtime_ns, status.st_ctime_ns, status.st_size)):
        return None
    return Problem("calibration_in_force_damaged", path=calibration)


@lru_cache(1)
def _readable(calibration: Path, stamps: tuple[int, ...]) -> bool:
    """The screens ask several times a second, so the file is read again only when its `stamps` change."""
    from rig.formats.calibration import read_calibration

    try:
        read_calibration(calibration)
    except (RigError, OSError):
        return False
    return True
