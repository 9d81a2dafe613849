"""Which trials, results and files at some paths are walks. Nothing is measured here."""

from collections.abc import Sequence
from pathlib import Path

from rig.analyses.gait.analysis import ANALYSIS as GAIT
from rig.analyses.movements import task_of
from rig.errors import InputError
from rig.formats.hashes import file_hash
from rig.model.gait import GaitSummary
from rig.store.gait import SUMMARY
from rig.store.results import find_results
from rig.store.trials import find_trials
from rig.store.visits import Found, find

_MARKER_FILES = (".c3d", ".trc")


def walks_at(paths: Sequence[Path]) -> list[Found]:
    """Whatever is named itself; and of several in a folder, those that are not labelled as something else."""
    walks: dict[Path, Found] = {}
    for path in paths:
        found = find(_within(path) or [path])
        if len(found) > 1:
            found = [trial for trial in found if GAIT.serves(task_of({"movement": "walk", **trial.labels}))]
        if not found:
            raise InputError(f"No trial in {path} is labelled walk or gait. Name the walks themselves.")
        walks |= {(trial.results or trial.path).resolve(): trial for trial in found}
    return list(walks.values())


def gait_files(folder: Path) -> list[Path]:
    if not folder.exists():
        raise InputError(f"{folder} does not exist. Give --reference a folder of your controls' walks.")
    return [folder] if folder.suffix == ".json" else sorted(folder.rglob(SUMMARY))


def unmeasured_files(folder: Path, summaries: Sequence[GaitSummary]) -> list[str]:
    """The names of the folder's own files of markers that are in none of these summaries."""
    known = {
        digest for summary in summaries for trial in summary["trials"] for digest in trial["inputs"].values()
    }
    files = (path for path in sorted(folder.glob("[!.]*")) if path.suffix.lower() in _MARKER_FILES)
    # A folder that `rig gait` wrote has a copy of its own walk.
    return [path.name for path in files if path.name != "points.c3d" and file_hash(path) not in known]


def _within(folder: Path) -> list[Path]:
    """The files of points and folders of results in a folder that is no trial, and holds none."""
    if not folder.is_dir() or find_results(folder) or find_trials(folder):
        return []
    entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    results = [path for path in entries if find_results(path)]
    return results or [path for path in entries if path.suffix.lower() in _MARKER_FILES]
