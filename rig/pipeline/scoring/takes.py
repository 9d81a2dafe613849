"""From a path to takes: a KIMORE folder, a results folder, a headset's table or a file of points."""

import logging
from pathlib import Path

from rig.analyses.repetitions.performance import Performance, Unusable
from rig.analyses.repetitions.ranges import performance_of
from rig.errors import InputError
from rig.formats import kimore
from rig.formats.headset import Axes, read_headset
from rig.formats.point_files import read_points
from rig.kinematics.bias import without_bias
from rig.kinematics.measure import measure_points
from rig.model.bias import bias_name
from rig.model.result import Result
from rig.store.current import read_current, shown_path
from rig.store.results import find_results

log = logging.getLogger(__name__)


def takes_in(path: Path) -> list[Path]:
    """A KIMORE exercise folder may hold several takes. Anything else is one."""
    return kimore.position_files(path) or [path]


def read_take(
    path: Path, orientations: bool = False, axes: Axes = "openxr"
) -> tuple[Performance, Result | None]:
    """One of `takes_in`, and its measured angles if it has them.

    They are raw, since a score model goes from lab to lab, and must not depend on any one's correction.
    """
    if not path.exists():
        raise InputError("path_missing", path=path)
    if path.is_file() and kimore.position_files(path):
        return kimore.read_take(path, orientations), None
    if find_results(path):
        result = read_current(path)
        if bias_name(result.summary):
            log.info("%s: scores and cuts use its raw angles, not the lab's correction.", shown_path(path))
        result = without_bias(result)
    elif path.is_dir():
        if kimore.exercise_number(path.absolute()):
            raise Unusable("take_without_positions")
        raise InputError("not_a_take", path=path)
    elif path.suffix.lower() not in (".trc", ".c3d") and (recording := read_headset(path, axes)):
        return recording, None
    else:
        result = measure_points(read_points(path))
    return performance_of(result, shown_path(path)), result
