"""An export as a whole: its codes, its folders, its list of trials, and the key that stays behind."""

import os
import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import pandas as pd

from capture import CaptureError
from rig.errors import InputError, RigError
from rig.formats.tables import write_csv
from rig.pipeline.export.sources import ToExport, find_exports
from rig.pipeline.export.trial import TrialExporter
from rig.pipeline.options import ReplayOptions
from rig.pose.model import PoseModel
from rig.privacy.codes import Codebook, name_words
from rig.problems import Problem
from rig.progress import Progress, silent
from rig.report.contact_sheet import CONTACT_SHEET
from rig.store.export_key import DEFAULT_KEY, add_codes, open_key
from rig.store.exported import KIND
from rig.store.staging import our_files, staged_folder
from rig.store.weights import COLOURED_JOINTS, PUBLISHED, find_weights

_LIST = "trials.csv"
_COLUMNS = (
    "folder",
    "subject",
    "visit_number",
    "movement",
    "side",
    "effort",
    "group",
    "condition",
    "session",
    "holds",
)
_PARTS = ("results", "keypoints", "videos")
_NO_DATE_S = 946_728_000
"""Noon on 1 January 2000, which every file is dated. An export is often made on the day of the visit."""


@dataclass(frozen=True)
class Export:
    """What `export` wrote."""

    folder: Path
    key: Path
    trials: dict[Path, Path]
    """From each trial, folder of results or file of points to its folder in the export."""
    failed: dict[Path, Problem]
    """Those that are not in the export, with the reason."""
    contact_sheets: tuple[Path, ...] = ()


def export(
    inputs: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    out: str | os.PathLike[str],
    *,
    videos: bool = False,
    key: str | os.PathLike[str] | None = None,
    keep: Sequence[str] = (),
    **options: object,
) -> Export:
    """Write a folder that can leave the lab, with codes in place of names. It is not thereby anonymous.

    `inputs` are trials, studies, results, visits' sheets or files of points. With `videos`, those go too,
    with heads covered. `key` is the file of the codes' secret and meanings; it is made if there is none.
    `keep` are words, or names of labels, that may go as they were typed. `options` are those of `replay`, for
    what has no results yet; `model` also looks for bystanders. Unless every input fails, one that does is
    listed in `failed`, and the rest are exported.
    """
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    chosen = ReplayOptions(**options)  # type: ignore[arg-type]
    words = [keep] if isinstance(keep, str) else keep
    return export_folder(
        [Path(p) for p in paths], Path(out), videos, Path(key) if key else None, words, chosen
    )


def export_folder(
    paths: Sequence[Path],
    out: Path,
    videos: bool,
    key: Path | None,
    keep: Sequence[str],
    options: ReplayOptions,
    progress: Progress = silent,
) -> Export:
    out, key = out.resolve(), (key or DEFAULT_KEY).expanduser().resolve()
    _check_places(paths, out, key)
    sources = find_exports([Path(os.path.abspath(path)) for path in paths], out)  # noqa: PTH100
    if inside := next((s.path for s in sources if out.is_relative_to(s.path.resolve())), None):
        raise InputError("export_inside_trial", out=out, path=inside)
    kept = {word.casefold() for word in (*keep, *PUBLISHED, COLOURED_JOINTS)}
    people = (source.people[0].labels.get(who, "") for source in sources for who in ("subject", "examiner"))
    codes = Codebook(bytes.fromhex(open_key(key).secret), kept, name_words(people))
    # A model that is named only to look for heads must not choose videos over keypoints.
    asked, options = options.model, replace(options, model=None, default_model=_model_name(options))

    @cache
    def head_finder(model: str | Path) -> PoseModel | None:
        weights = find_weights(asked or model)
        # The simulator's figure is found by its colours, and nobody else is in its pictures.
        return None if weights.name == COLOURED_JOINTS else weights.load(options.device)

    exporter = TrialExporter(codes, options, head_finder if videos else None, progress)
    errors: dict[Path, Exception] = {}
    places, rows = _places(sources, codes, errors), {}
    with staged_folder(out, KIND) as stage:
        # In the order of the codes, so that not even the disk's own order tells which was recorded first.
        for done, (place, source) in enumerate(sorted(places.items())):
            progress("Trials", done, len(places))
            try:
                labels = exporter.write(source, stage / place)
            except (RigError, CaptureError) as error:
                errors[source.path] = error
                _remove(stage, place)
            else:
                holds = " ".join(part for part in _PARTS if (stage / place / part).is_dir())
                rows[place] = {**labels, "folder": place.as_posix(), "holds": holds}
        progress("Trials", len(places), len(places))
        if not rows:
            raise next(iter(errors.values()))
        numbers = _visit_numbers({place: places[place] for place in rows})
        listed = [row | {"visit_number": numbers.get(place, "")} for place, row in rows.items()]
        write_csv(stage / _LIST, pd.DataFrame(listed, columns=list(_COLUMNS)))
        shutil.copyfile(Path(__file__).with_name("README.txt"), stage / "README.txt")
        # No folder appears whose codes the key can't explain.
        add_codes(key, codes.meanings)
        _check_places(paths, out, key)
    for path in (*out.rglob("*"), out):
        os.utime(path, (_NO_DATE_S, _NO_DATE_S))
    sheets = tuple(sheet for place in rows if (sheet := out / place / "videos" / CONTACT_SHEET).is_file())
    failed = {path: Problem.of(error) for path, error in errors.items()}
    return Export(out, key, {places[place].path: out / place for place in rows}, failed, sheets)


def _model_name(options: ReplayOptions) -> str | None:
    return str(options.model) if options.model else options.default_model


def _check_places(paths: Sequence[Path], out: Path, key: Path) -> None:
    if not paths:
        raise InputError("nothing_to_export", path=Path.cwd())
    if key.is_relative_to(out) or any(our_files(folder, KIND) for folder in key.parents):
        raise InputError("key_inside_export", key=key)
    if inside := next((path for path in paths if path.resolve().is_relative_to(out)), None):
        raise InputError("input_inside_out", path=inside, out=out)
    # Other folders keep what a user has put among our files. Here it would leave the lab unseen.
    if ours := our_files(out, KIND):
        files = (path for path in sorted(out.rglob("*")) if path.is_symlink() or not path.is_dir())
        if foreign := next((path for path in files if path.relative_to(out).as_posix() not in ours), None):
            raise InputError("export_has_other_files", out=out, path=foreign)


def _places(
    sources: Sequence[ToExport], codes: Codebook, errors: dict[Path, Exception]
) -> dict[Path, ToExport]:
    """By its folder in the export. With no subject, it lies in coded folders as it lay among the rest."""
    places, copies = {}, Counter[str]()
    parents = [source.path.resolve().parent for source in sources]
    shared = min(map(len, (parent.parts for parent in parents)))
    while len({parent.parts[:shared] for parent in parents}) > 1:
        shared -= 1
    for parent, source in sorted(zip(parents, sources, strict=True), key=lambda pair: pair[1].path):
        try:
            if fault := source.people[0].fault:
                raise InputError(fault)
            digest = source.recording_hash()
        except (RigError, CaptureError) as error:
            errors[source.path] = error
            continue
        subject, date = source.people[0].subject, source.people[0].date
        folders = (
            [codes.subject(subject)] if subject else [codes.code("folder", n) for n in parent.parts[shared:]]
        )
        folders += [codes.code("visit", f"{folders[0]} {date}", date)] if subject and date else []
        # One recording may have been measured in several ways.
        copies[digest] += 1
        places[Path(*folders, codes.code("trial", f"{digest} {copies[digest]}", str(source.path)))] = source
    return places


def _visit_numbers(places: dict[Path, ToExport]) -> dict[Path, str]:
    """Which of its subject's visits each trial belongs to, from 1. The time between them stays behind."""
    dated = {
        place: s.people[0].date for place, s in places.items() if s.people[0].subject and s.people[0].date
    }
    dates: dict[str, set[str]] = {}
    for place, date in dated.items():
        dates.setdefault(place.parts[0], set()).add(date)
    return {place: str(sorted(dates[place.parts[0]]).index(date) + 1) for place, date in dated.items()}


def _remove(stage: Path, place: Path) -> None:
    """A failed trial's folder, and those above it that it leaves empty."""
    shutil.rmtree(stage / place, ignore_errors=True)
    for folder in place.parents[:-1]:
        with suppress(OSError):
            (stage / folder).rmdir()
