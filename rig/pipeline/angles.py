"""`rig angles`: results from a file of 3D points."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path

from rig.errors import InputError
from rig.formats.hashes import file_hash
from rig.formats.point_files import read_points
from rig.kinematics.measure import measure_points
from rig.kinematics.neutral import with_neutral
from rig.model.clinic import Clinic
from rig.model.result import Provenance, Result
from rig.pipeline.analyse import analyse, labelled
from rig.pipeline.bias import BiasFile, choose_bias
from rig.pipeline.signals import Given, TrialSignals, check_signal_flags
from rig.pipeline.writing import analyse_and_write
from rig.problems import Problem
from rig.signal.sampling import span
from rig.store.exercises import labelled_exercise
from rig.store.fingerprint import provenance_of
from rig.store.results import (
    DamagedResultsError,
    find_results,
    read_results,
    read_summary,
)
from rig.store.staging import check_replaceable

log = logging.getLogger(__name__)


def angles_from_file(
    file: str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    up: str | None = None,
    unit: str | None = None,
    fps: float | None = None,
    skeleton: str | None = None,
    person: str | None = None,
    start_s: float | None = None,
    end_s: float | None = None,
    neutral: str | PathLike[str] | None = None,
    labels: Mapping[str, str] | None = None,
    static: str | PathLike[str] | None = None,
    signals: Given = (),
    signals_offset_s: float | None = None,
    mass_kg: float | None = None,
    bias: BiasFile = None,
    default_bias: Path | None = None,
    clinic: Clinic | None = None,
) -> Result:
    """Measure a TRC, C3D or CSV file's points, unsmoothed, and write the results if `out` is given.

    `neutral` is a standing trial: another such file, or a folder of results. `static` is one that has knee
    or ankle markers which were taken off before the movement. `signals` are files of forces, EMG or marks, in
    place of any that are named after this one. `bias` is a lab's own correction, as `rig compare` wrote it.
    `default_bias` is that of `rig.toml`, which is passed over if it was not learnt for such files.
    `clinic` heads the pages.
    """
    path, lab_bias = Path(file), choose_bias(bias, default_bias)
    check_signal_flags(signals_offset_s, mass_kg)
    beside = TrialSignals(path, signals, signals_offset_s, mass_kg)
    if out is not None:
        check_replaceable(Path(out))
        if path.resolve().is_relative_to(Path(out).resolve()):
            raise InputError("input_inside_out", path=path, out=out)

    def measured(path: Path, start_s: float | None, end_s: float | None, inputs: dict[str, str]) -> Result:
        # The static trial may also be the one that gives zero, or lie among a study's files.
        stance = Path(static) if static and Path(static).resolve() != path.resolve() else None
        points = read_points(path, up=up, unit=unit, fps=fps, skeleton=skeleton, person=person, static=stance)
        inputs = inputs | ({f"static {stance.name}": file_hash(stance)} if stance else {})
        if not (points.skeleton.segments or points.skeleton.angles):
            raise InputError("no_known_joints", path=path, joints=points.joints[:12])
        settings = {"up": up, "unit": unit, "fps": fps, "skeleton": skeleton, "person": person}
        settings |= {name: at for name, at in {"start_s": start_s, "end_s": end_s}.items() if at is not None}
        origin = Provenance(path.stem, labels or {}, settings, {path.name: file_hash(path), **inputs})
        return measure_points(points.during(span(points.time_s, start_s, end_s)), origin)

    standing = None
    if neutral is not None:
        standing = read_results(zero) if (zero := Path(neutral)).is_dir() else measured(zero, None, None, {})
    exercise, inputs = labelled_exercise(labels or {}, [*path.absolute().parents, Path()])
    result = beside.added_to(measured(path, start_s, end_s, inputs | beside.hashes))
    result.summary["settings"] |= beside.settings
    result = with_neutral(result, standing) if standing else result
    result = lab_bias.applied_to(result) if lab_bias else result
    origin = provenance_of(result.summary)
    if out is None:
        return analyse(labelled(result, origin), exercise)
    another = _holds_another(Path(out), {path.name: result.summary["inputs"][path.name]})
    (result,) = analyse_and_write([result], origin, exercise, None, Path(out), {}, clinic=clinic)
    if another:
        log.warning(Problem("other_results_replaced", out=out))
    return result


def default_folder(file: Path) -> Path:
    """`NAME-results` in the working folder. Many people's files have one name, and must not share it."""
    folder = Path(f"{file.stem}-results")
    if file.is_file() and _holds_another(folder, {file.name: file_hash(file)}):
        raise InputError("other_results_in_the_way", folder=folder, name=file.stem)
    return folder


def _holds_another(folder: Path, inputs: Mapping[str, str]) -> bool:
    with suppress(DamagedResultsError):
        return find_results(folder) == folder and not inputs.items() <= read_summary(folder)["inputs"].items()
    return False
