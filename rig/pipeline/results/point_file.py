"""`rig angles`: results from a file of 3D points."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

from rig.errors import InputError
from rig.formats.point_files import read_points
from rig.pipeline.results.folder import read_results, write_results
from rig.pipeline.results.result import Provenance, Result, file_hash, measure, vertical
from rig.pipeline.results.staging import check_replaceable
from rig.skeletons import bones_among


def angles_from_file(
    file: str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    up: str | None = None,
    unit: str | None = None,
    fps: float | None = None,
    skeleton: str | None = None,
    person: str | None = None,
    neutral: str | PathLike[str] | None = None,
    labels: Mapping[str, str] | None = None,
) -> Result:
    """Measure a TRC, C3D or CSV file's points, unsmoothed, and write the results if `out` is given.

    `neutral` is a standing trial: another such file, or a folder of results.
    """
    path = Path(file)
    if out is not None:
        check_replaceable(Path(out))
        if path.resolve().is_relative_to(Path(out).resolve()):
            raise InputError(f"{path} lies in {out}, which the results would replace. Give another --out.")

    def measured(path: Path, zero: Result | None) -> Result:
        points, notes = read_points(path, unit=unit, fps=fps, skeleton=skeleton, person=person)
        if not bones_among(points.joints):
            raise InputError(
                f"{path} names no joints that we know (it has {', '.join(points.joints[:6])}…). Angles need "
                "joint centres such as left_knee, LKnee or LFEO; --skeleton FILE.toml maps other labels."
            )
        if up is not None:
            points = replace(points, up=vertical(up))
        settings = {"up": up, "unit": unit, "fps": fps, "skeleton": skeleton, "person": person}
        inputs = {path.name: file_hash(path)}
        return measure(
            points, Provenance(path.stem, labels or {}, settings, inputs, notes=tuple(notes)), zero
        )

    zero = None
    if neutral is not None:
        zero = read_results(Path(neutral)) if Path(neutral).is_dir() else measured(Path(neutral), None)
    result = measured(path, zero)
    return result if out is None else write_results(result, Path(out))
