"""Which trials, results and files at some paths are walks. Nothing is measured here."""

from collections.abc import Sequence
from pathlib import Path

from rig.analyses.movements import task_of
from rig.errors import InputError
from rig.formats.hashes import file_hash
from rig.model.gait import GaitMode, GaitSummary
from rig.store.gait import SUMMARY
from rig.store.results import find_results
from rig.store.trials import find_trials
from rig.store.visits import Found, find

_MARKER_FILES = (".c3d", ".trc")


def walks_at(paths: Sequence[Path], mode: GaitMode | None = None) -> list[Found]:
    """Whatever is named itself; and of several in a folder, those that are not labelled as something else.

    With no `mode`, a folder's runs are taken only if it has no trial that is labelled as a walk.
    """
    walks: dict[Path, Found] = {}
    for path in paths:
        found = find(_within(path) or [path])
        if len(found) > 1:
            movements = [task_of(trial.labels).movement for trial in found]
            wanted = mode or ("run" if "run" in movements and "walk" not in movements else "walk")
            found = [
                t
                for t, m in zip(found, movements, strict=True)
                if m == wanted or not t.labels.get("movement")
            ]
        if not found:
            raise InputError("no_labelled_walk", path=path, mode=mode or "walk or run")
        walks |= {(trial.results or trial.path).resolve(): trial for trial in found}
    return list(walks.values())


def gait_files(folder: Path) -> list[Path]:
    if not folder.exists():
        raise InputError("no_controls_folder", folder=folder)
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
