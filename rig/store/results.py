"""A `Result` as a folder of files, and back. `docs/reference/results.md` describes them."""

import json
import math
import re
import shutil
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from rig.analyses.bias_text import correction_lines
from rig.analyses.corrections import timeline_of
from rig.anatomy.bodies import body_of
from rig.errors import InputError
from rig.formats.c3d import fits_c3d, write_c3d
from rig.formats.mot import write_mot
from rig.formats.series_csv import points_of, write_series
from rig.formats.tables import LARGEST_NUMBER, write_csv
from rig.formats.trc import write_trc
from rig.model.angles import Angles, by_column
from rig.model.bias import bias_mark
from rig.model.clinic import Clinic
from rig.model.events import Event, footfalls
from rig.model.motion import PicturePoints, Points, Series
from rig.model.reasons import Reason
from rig.model.result import Result
from rig.model.skeleton import Skeleton, SkeletonFile
from rig.model.summary import FORMAT_VERSION, Summary, angles_of
from rig.report.methods.paragraph import METHODS, methods_file, methods_text
from rig.report.methods.wording import described
from rig.report.trial import trial_page
from rig.store.analysis_folders import write_analyses
from rig.store.event_tables import check_read, tables_in
from rig.store.kinetics import ARCHIVE, read_kinetics, write_kinetics
from rig.store.measured import MEASURED, measured_bytes, stored_timeline, unrounded
from rig.store.migrations import current_columns, current_summary
from rig.store.staging import altered_files, our_files, staged_folder

OVERLAY = "overlay.mp4"

_READ = ("angles.csv", "angles_sd.csv", "refusals.csv", "points.csv", "picture.csv", MEASURED, ARCHIVE)
_DERIVED = {"velocities": 2, "velocities_sd": 2, "centre_of_mass": 5, "centre_of_mass_sd": 5}
_DERIVED |= {"angles_raw": 3, "angles_raw_sd": 3}
"""The tables that not every result has, with their decimals."""


class DamagedResultsError(InputError):
    """Results that were cut short or edited. A replay may replace them."""


def write_results(result: Result, folder: str | Path) -> Result:
    """Write a whole results folder, and return the result with its `folder` set."""
    return write_people([result], Path(folder), {})[0]


def write_people(
    results: Sequence[Result],
    out: Path,
    beside: Mapping[str, bytes | Path],
    draw_overlay: Callable[[Result, Path], None] | None = None,
    clinic: Clinic | None = None,
) -> list[Result]:
    """One person's results, or a folder for each of several, with other files, or copies, beside them."""
    folders = person_folders(Path(), len(results))
    with staged_folder(out, last_look=lambda earlier: check_read(*tables_in(earlier))) as stage:
        for result, folder in zip(results, folders, strict=True):
            (stage / folder).mkdir(exist_ok=True)
            if draw_overlay:
                draw_overlay(result, stage / folder / OVERLAY)
            filmed = draw_overlay or (folder / OVERLAY).as_posix() in beside
            _write_files(result, stage / folder, OVERLAY if filmed else None, clinic)
            write_analyses(result, stage / folder, clinic)
        for name, content in beside.items():
            if isinstance(content, Path):
                shutil.copyfile(content, stage / name)
            else:
                (stage / name).write_bytes(content)
    return [replace(result, folder=out / folder) for result, folder in zip(results, folders, strict=True)]


def person_folders(out: Path, people: int) -> list[Path]:
    return [out / f"person{number + 1}" for number in range(people)] if people > 1 else [out]


def _write_files(result: Result, folder: Path, overlay: str | None, clinic: Clinic | None = None) -> None:
    mark = bias_mark(result.summary, 1.0)
    write_series(folder / "angles.csv", result.angles.assign(**mark), decimals=3)
    write_series(folder / "angles_sd.csv", result.angles_sd.assign(**mark), decimals=3)
    # It has the columns of the angles, with a reason only where their cell is empty.
    refusals = result.refusals.assign(**bias_mark(result.summary, None))
    refusals.to_csv(folder / "refusals.csv", index=False, float_format="%.6f", lineterminator="\n")
    for name, decimals in _DERIVED.items():
        if (table := getattr(result, name)) is not None:
            write_series(folder / f"{name}.csv", table, decimals)
    caveats = [angle.caveat.replace("°", " degrees") for angle in result.readings.definitions if angle.caveat]
    write_mot(folder / "angles.mot", result.angles, [*correction_lines(result.summary), *caveats])
    if isinstance(source := result.source, PicturePoints):
        write_series(folder / "picture.csv", _picture_table(result, source), decimals=2)
    else:
        write_series(folder / "points.csv", result.points, decimals=source.decimals)
        write_trc(folder / "points.trc", source)
        if fits_c3d(source):
            write_c3d(folder / "points.c3d", source, footfalls(result.events) or None, result.kinetics)
    if result.outcomes is not None:
        write_csv(folder / "outcomes.csv", result.outcomes)
    write_kinetics(result, folder)
    (folder / MEASURED).write_bytes(measured_bytes(result))
    (folder / "report.html").write_text(trial_page(result, overlay, clinic), encoding="utf-8", newline="\n")
    (folder / METHODS).write_bytes(methods_file(methods_text([described(result)])))
    # In one order, whichever steps a result has been through.
    places = {key: place for place, key in enumerate(Summary.__annotations__)}
    ordered = sorted(result.summary.items(), key=lambda item: places.get(item[0], len(places)))
    write_json(folder / "summary.json", dict(ordered))


def write_json(path: Path, content: Any) -> None:
    path.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8", newline="\n")


def find_results(path: Path) -> Path | None:
    """The results folder that `path` is, or that the trial at `path` has."""
    return next((f for f in (path, path / "results") if (f / "summary.json").is_file()), None)


def result_folders(out: Path) -> list[Path]:
    """The finished results in `out`: itself, or a folder for each person."""
    written = our_files(out) or set()
    people = (out / f"person{number}" for number in range(1, len(written)))
    return [f for f in (out, *people) if (f / "summary.json").relative_to(out).as_posix() in written]


def whole_results(folder: Path) -> Path:
    """The folder that a replay wrote: `folder` itself, unless that is one of several people's."""
    among = re.fullmatch(r"person\d+", folder.name) and our_files(folder) is None and our_files(folder.parent)
    return folder.parent if among else folder


def read_summary(path: Path) -> Summary:
    """The summary of a results folder, or of a trial's."""
    folder = find_results(path)
    if folder is None:
        people = sorted(path.glob("person*/summary.json")) or sorted(
            path.glob("results/person*/summary.json")
        )

        raise InputError("no_results", path=path, example=people[0].parent if people else None)
    try:
        stored = msgspec.json.decode((folder / "summary.json").read_bytes())
        if stored["format_version"] <= FORMAT_VERSION:
            return _checked(current_summary(stored))
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise DamagedResultsError("summary_damaged", path=folder / "summary.json", cause=error) from None
    raise InputError("written_by_newer_release", path=folder)


def _checked(content: Any) -> Summary:
    summary = msgspec.convert(content, Summary)
    if list(summary["angles"]) != list(by_column(angles_of(summary))):
        raise ValueError("its angles are not those that it defines")
    if "surround-rig" not in summary["versions"] or not 0.99 < math.hypot(*summary["up"] or [1]) < 1.01:
        raise ValueError("it lacks the version that made it, or `up` is no direction")
    for figures in summary["angles"].values():
        absent = (figures["least_deg"], figures["greatest_deg"], figures["range_deg"]).count(None)
        if absent not in (0, 3) or not (figures["measured_share"] or figures["refused_share"]):
            raise ValueError("an angle has only some of its figures")
    return summary


def read_results(path: str | Path) -> Result:
    """A results folder, or a trial's, as it was written. Its points come without their views."""
    return _read(Path(path), exact=False)


def read_measured(path: Path) -> Result:
    """As `read_results`, but with the numbers as they were before they were rounded, to analyse again."""
    return _read(path, exact=True)


def _read(path: Path, exact: bool) -> Result:
    summary, folder = read_summary(path), find_results(path) or path
    columns = list(summary["angles"])
    whole = whole_results(folder)
    try:
        read = [folder / name for name in (*_READ, *(f"{table}.csv" for table in _DERIVED))]
        if edited := [name for name in altered_files(whole) if whole / name in read]:
            raise ValueError(f"{edited[0]} is not as it was written")
        angles, sd = _read_table(folder / "angles.csv"), _read_table(folder / "angles_sd.csv")
        names = pd.read_csv(folder / "refusals.csv", dtype=str)
        names = names.set_axis(current_columns(names.columns), axis="columns")[columns].fillna("measured")
        reasons = names.apply(lambda column: column.map({r.name.lower(): int(r) for r in Reason}))
        readings = Angles(
            angles_of(summary),
            angles[columns].to_numpy(),
            reasons.astype(np.uint8).to_numpy(),
            sd[columns].to_numpy(),
            np.full(sd[columns].shape, np.nan),
        )
        source = _read_picture(folder, summary) if summary["view"] else _read_points(folder, summary)
        rows = len(source.pixels if isinstance(source, PicturePoints) else source.xyz_m)
        if {len(angles), len(sd), len(names), rows} != {summary["frames"]}:
            raise ValueError("rows are missing")
        if (np.isnan(readings.degrees) != (readings.reasons != Reason.MEASURED)).any():
            raise ValueError("the angles don't match the refusals")
        result = Result(angles["time_s"].to_numpy(), readings, summary, source, folder=folder)
        rates = _read_series(folder, "velocities", columns, rows)
        result = replace(result, rates=rates, centre=_read_series(folder, "centre_of_mass", [*"xyz"], rows))
        if "bias" in summary:
            if not (raw := _read_series(folder, "angles_raw", columns, rows)):
                raise ValueError("the raw angles are missing")
            result = replace(result, raw_readings=replace(readings, degrees=raw.values, sd_deg=raw.sd))
        result = replace(unrounded(result, folder) if exact else result, timeline=stored_timeline(folder))
        if "signals" in summary:
            result = replace(result, kinetics=read_kinetics(folder, summary["signals"]))
    except (ValueError, KeyError, FileNotFoundError, EOFError, zipfile.BadZipFile) as error:
        raise DamagedResultsError("results_changed", folder=folder, cause=error) from None
    if whole == folder:
        return result
    return replace(result, timeline=timeline_of(result, int(folder.name.removeprefix("person"))))


def _read_table(path: Path) -> pd.DataFrame:
    table = pd.read_csv(path, dtype=np.float64)
    if (table.abs() > LARGEST_NUMBER).any(axis=None):
        raise ValueError(f"{path.name} has a number that is no measurement")
    if table.empty or not (np.diff(table["time_s"], prepend=-1e-9) > 0).all():
        raise ValueError(f"the rows of {path.name} are out of order")
    return table.set_axis(current_columns(table.columns), axis="columns")


def _read_series(folder: Path, name: str, columns: list[str], rows: int) -> Series | None:
    """None where the results have no such table. A file that a user put there under its name is not read."""
    whole, files = whole_results(folder), [folder / f"{name}{ending}.csv" for ending in ("", "_sd")]
    if files[0].relative_to(whole).as_posix() not in (our_files(whole) or ()):
        return None
    values, sd = (_read_table(file)[columns].to_numpy() for file in files)
    if {len(values), len(sd)} != {rows}:
        raise ValueError("rows are missing")
    return Series(values, sd)


def _read_points(folder: Path, summary: Summary) -> Points:
    table = _read_table(folder / "points.csv")
    table.attrs["up"] = summary["up"]
    events = tuple(Event(**event) for event in summary.get("file_events", ()))
    points = replace(points_of(table), events=events, first_frame=summary.get("first_frame", 0))
    return replace(points, skeleton=_skeleton(points.joints, summary))


def _skeleton(joints: tuple[str, ...], summary: Summary) -> Skeleton:
    return body_of(joints, msgspec.convert(summary.get("skeleton"), SkeletonFile | None))


def _picture_table(result: Result, picture: PicturePoints) -> pd.DataFrame:
    columns = [
        "time_s",
        "obliquity_deg",
        "facing",
        *(f"{j}_{a}_px" for j in picture.skeleton.joints for a in "xy"),
    ]
    pixels = picture.pixels.reshape(len(result.time_s), -1)
    values = np.column_stack([result.time_s, picture.obliquity_deg, picture.facing, pixels])
    return pd.DataFrame(values, columns=columns)


def _read_picture(folder: Path, summary: Summary) -> PicturePoints:
    table = _read_table(folder / "picture.csv")
    values, joints = table.to_numpy(), tuple(name.removesuffix("_x_px") for name in table.columns[3::2])
    return PicturePoints(
        _skeleton(joints, summary), values[:, 3:].reshape(len(table), -1, 2), values[:, 1], values[:, 2]
    )
