"""What there is to export under some paths: trials, results, files of points, and the trials of sheets."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TypeVar

from capture import CaptureError
from rig.errors import InputError, RigError
from rig.formats.hashes import file_hash
from rig.model.visit import Visit, VisitTrial
from rig.problems import Problem
from rig.store.exported import KIND, STANDING
from rig.store.hashes import input_hashes
from rig.store.point_studies import find_measured, find_point_files
from rig.store.results import read_summary, result_folders
from rig.store.sheets import read_sheet
from rig.store.signal_files import signal_files
from rig.store.staging import our_files
from rig.store.studies import find_study
from rig.store.trials import TrialFiles, only_trial, trial_of
from rig.store.visits import Found, find

log = logging.getLogger(__name__)

_Item = TypeVar("_Item")

_MOST_NAMED = 8
"""Of the paths in one message."""


@dataclass(frozen=True, eq=False)
class ToExport:
    """One trial, folder of results or file of points."""

    path: Path
    people: tuple[Found, ...]
    """One, unless its results are of several people."""
    files: TrialFiles | None
    """None unless it is a trial, which can be replayed."""

    def recording_hash(self) -> str:
        """What stays the same when it is renamed, moved, relabelled or measured again."""
        if results := self.people[0].results:
            inputs = read_summary(results)["inputs"]
        elif self.files:
            inputs = input_hashes(self.files, self.files.keypoints, None, None)
        else:
            return file_hash(self.path)
        kinds = (
            [d for name, d in inputs.items() if name.startswith(kind)] for kind in ("video ", "keypoints ")
        )
        return min(next(filter(None, kinds), list(inputs.values())[:1] or [str(self.path.resolve())]))


def find_exports(paths: Sequence[Path], out: Path) -> list[ToExport]:
    """Each once. Void trials are left out, and so is an earlier export to `out`."""
    found = {each.path.resolve(): each for path in paths for each in _named(path, len(paths) > 1)}
    # A shell's wildcard may name a trial's results beside the trial.
    covered = {each.files.results.resolve() for each in found.values() if each.files}
    wanted = [each for path, each in found.items() if path not in covered and not path.is_relative_to(out)]
    for each in wanted:
        if each.people[0].left_out:
            log.info("%s is marked as void, so it is left out.", each.path)
    if not (counted := [each for each in wanted if not each.people[0].left_out]):
        raise InputError("nothing_to_export", path=paths[0])
    return counted


def _named(path: Path, among_others: bool) -> list[ToExport]:
    if path.is_dir() and (sheet := read_sheet(path)):
        found = list(_of_sheet(path, sheet))
    else:
        found = _under(path)
        found += _beside(found, path) if path.is_dir() else []
    if not (found or among_others):
        raise InputError("nothing_to_export", path=path)
    if not found:
        log.warning(Problem("nothing_to_export", path=path))
    return found


def _under(path: Path) -> list[ToExport]:
    """A folder stands for its trials; or else for its results; or else for its files of markers."""
    found = _unless("no_trial", lambda: find([path]))
    if path.is_dir() and not any(each.results or each.files or each.fault for each in found):
        found = find(_point_files(path))
    if sum(bool(each.files and each.files.apart and not each.left_out) for each in found) > 1:
        # Cards hold the take of the board among the trials, and a study leaves it out.
        counted = {trial.path for trial in find_study([path])[1]}
        found = [each for each in found if each.left_out or each.path in counted]
    return [_to_export(each) for each in found if not _in_an_export(each.path, path)]


def _beside(found: Sequence[ToExport], folder: Path) -> list[ToExport]:
    """The other results and files of markers in a folder that holds several kinds.

    What may be one of its trials over again would count twice in a study, so it is named and left behind.
    """
    written = {each.files.results if each.files else each.path for each in found}
    written |= {each.path / STANDING for each in found}
    signals = {file for each in found if each.files for file in signal_files(each.path)}
    # A project keeps several trials in one folder, so theirs have none of their own.
    homes = {each.path if each.path.exists() else each.path.parent for each in found if each.files}

    def is_new(path: Path) -> bool:
        return written.isdisjoint((path, *path.parents)) and not _in_an_export(path, folder)

    results = [_to_export(each) for each in find(list(filter(is_new, _results_folders(folder))))]
    files = [file for file in _point_files(folder) if is_new(file) and file not in signals]
    if not (results or files):
        return []
    measured = {digest for each in (*found, *results) for digest in _input_hashes(each)}
    others = results + [_to_export(each) for each in find([f for f in files if file_hash(f) not in measured])]
    recordings = {digest for each in found if each.files for digest in _input_hashes(each)} if results else ()
    again = [
        each
        for each in others
        if not homes.isdisjoint(each.path.parents) or any(d in recordings for d in _recording_hash(each))
    ]
    if again:
        paths, more = [each.path for each in again[:_MOST_NAMED]], len(again[_MOST_NAMED:])
        log.warning(Problem("copies_left_behind", paths=paths, more=more))
    return [each for each in others if each not in again]


def _recording_hash(each: ToExport) -> list[str]:
    """Empty for what is damaged, which the export itself will name."""
    with suppress(RigError, CaptureError):
        return [each.recording_hash()]
    return []


def _input_hashes(each: ToExport) -> list[str]:
    results = None if each.people[0].fault else each.people[0].results
    return list(read_summary(results)["inputs"].values()) if results else _recording_hash(each)


def _unless(nothing_there: str, search: Callable[[], Iterable[_Item]]) -> list[_Item]:
    """What a search finds. The error with this code only says that it found nothing."""
    try:
        return list(search())
    except InputError as error:
        if error.code != nothing_there:
            raise
        return []


def _results_folders(folder: Path) -> list[Path]:
    return [path for _, path in _unless("no_results_to_collect", lambda: find_measured(folder))]


def _point_files(folder: Path) -> list[Path]:
    return _unless("no_point_files", lambda: find_point_files([folder]).values())


def _in_an_export(path: Path, named: Path) -> bool:
    """An earlier export that lies in a study is no part of that study."""
    return any(our_files(folder, KIND) for folder in path.parents if named in folder.parents)


def _to_export(found: Found) -> ToExport:
    """A path that names a trial's folder of results asks for those alone."""
    files = found.files
    if not files and found.trial == found.path.absolute() and found.results != found.path:
        files = only_trial(found.path)
    whole = files.results if files else found.path
    folders = result_folders(whole) if whole.is_dir() else []
    people = find(folders) if len(folders) > 1 else [found]
    return ToExport(found.path, tuple(people), files)


def _of_sheet(folder: Path, sheet: Visit) -> Iterator[ToExport]:
    """Its trials, with the labels that the sheet gave them. They are found by its links, or beside it."""
    around = folder.resolve().parent
    beside = cache(lambda: _everything_under(around.parent if around.name == "visits" else around))
    for entry in sheet["trials"]:
        report = folder / (entry["report"] or "")
        linked = _results_or_their_trial(report.resolve().parent) if report.is_file() else None
        if not (trial := linked if linked and _is_of(linked, entry) else None):
            fitting = [
                each for each in beside() if each.people[0].name == entry["name"] and _is_of(each, entry)
            ]
            trial = max(
                fitting, key=lambda each: _summary(each).get("inputs") == entry["inputs"], default=None
            )
        if not trial:
            raise InputError("sheet_trial_not_found", sheet=folder, name=entry["name"])
        if entry["neutral"] and not _summary(trial).get("neutral"):
            log.warning(Problem("sheet_zero_left_behind", name=entry["name"]))
        given = {"subject": sheet["subject"], "movement": entry["movement"], "side": entry["side"]}
        labels = {name: text for name, text in (given | {"effort": entry["effort"]}).items() if text}
        people = (
            replace(p, labels={**p.labels, **labels}, date=p.date or entry["date"]) for p in trial.people
        )
        yield replace(trial, people=tuple(people))


def _everything_under(folder: Path) -> list[ToExport]:
    results = (_results_or_their_trial(file.parent) for file in sorted(folder.rglob("summary.json")))
    return [*filter(None, results), *_under(folder), *map(_to_export, find(_point_files(folder)))]


def _results_or_their_trial(results: Path) -> ToExport | None:
    found = find([trial if (trial := trial_of(results)) and results.name == "results" else results])
    return _to_export(found[0]) if found else None


def _is_of(trial: ToExport, entry: VisitTrial) -> bool:
    return not trial.people[0].fault and trial.recording_hash() in entry["inputs"].values()


def _summary(trial: ToExport) -> Mapping[str, object]:
    return read_summary(results) if (results := trial.people[0].results) else {}
