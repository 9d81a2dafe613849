"""A folder of many trials' points, angles or results: what is in it, and what pairs with what."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from rig.errors import InputError
from rig.formats.tables import key
from rig.store.signal_files import trial_named_by
from rig.store.staging import MANIFEST, our_files
from rig.store.studies import study_files

MARKER_FILES = (".c3d", ".trc")
# Of several files of one trial, the first serves.
_REFERENCE_FILES = (".c3d", ".mot", ".trc", ".csv", ".xlsx")


def find_point_files(paths: Sequence[Path]) -> dict[str, Path]:
    """By name within the study: these files, and the TRC and C3D files under these folders, to any depth."""
    for path in paths:
        if not path.exists():
            raise InputError("path_missing", path=path)
    found = [file for path in paths for file in (_walk(path, MARKER_FILES) if path.is_dir() else [path])]
    if not (files := sorted({Path(os.path.abspath(file)) for file in found if file.is_file()})):  # noqa: PTH100
        raise InputError("no_point_files", path=paths[0])
    # The file of a trial's forces is no trial of its own.
    trials = {file.with_suffix("") for file in files}
    files = [file for file in files if file.with_name(trial_named_by(file) or file.name) not in trials]
    folders = [path if path.is_dir() else path.parent for path in paths]
    root = os.path.commonpath([os.path.abspath(folder) for folder in folders])  # noqa: PTH100
    names = {file: file.relative_to(root) for file in files}
    stems = [name.with_suffix("").as_posix().casefold() for name in names.values()]
    # walk.trc and walk.c3d must not share a folder of results, nor walk.trc with those of walk/.
    clashing = {parent.as_posix() for stem in stems for parent in Path(stem).parents}
    clashing |= {a for a, b in zip(sorted(stems), sorted(stems)[1:], strict=False) if a == b}
    return {
        (name if stem in clashing else name.with_suffix("")).as_posix(): file
        for (file, name), stem in zip(names.items(), stems, strict=True)
    }


def find_measurements(folder: Path, is_reference: bool) -> dict[str, Path]:
    """By name: a study's results, or else its files of points or angles; for a reference, files first."""
    paths = sorted(_walk(folder, _REFERENCE_FILES))
    results = {_name(path.relative_to(folder)): path for path in paths if (path / "summary.json").is_file()}
    files: dict[str, Path] = {}
    tables = (path for path in paths if path.is_file() and path.name not in study_files())
    for path in sorted(tables, key=lambda path: _REFERENCE_FILES.index(path.suffix.lower())):
        files.setdefault(path.relative_to(folder).with_suffix("").as_posix(), path)
    if not (found := (files or results) if is_reference else (results or files)):
        raise InputError("nothing_to_compare", folder=folder)
    return dict(sorted(found.items()))


def find_measured(folder: Path) -> list[tuple[str, Path]]:
    """Each folder that a replay or `angles_from_file` wrote under this one, with its name in a study."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if MANIFEST in names and (written := our_files(Path(parent))):
            folders.clear()
            if any(name.endswith("summary.json") for name in written):
                found.append((_name(Path(parent).relative_to(folder)), Path(parent)))
    if not found:
        raise InputError("no_results_to_collect", path=folder)
    return found


def pair_names(ours: Collection[str], theirs: Collection[str]) -> dict[str, str]:
    """Names that are the same but for case, separators and leading zeros; or else, but for outer folders.

    A name that could be either of two is left unpaired.
    """
    endings = {name: _endings(name) for name in (*ours, *theirs)}
    pairs: dict[str, str] = {}
    for depth in (1, None):
        free = [name for name in theirs if name not in pairs.values()]
        fitting = [
            (a, b)
            for a in ours
            if a not in pairs
            for b in free
            if endings[a][0] in endings[b][:depth] or endings[b][0] in endings[a][:depth]
        ]
        firsts, seconds = [a for a, _ in fitting], [b for _, b in fitting]
        pairs |= {a: b for a, b in fitting if firsts.count(a) == seconds.count(b) == 1}
    return pairs


def person_in(name: str) -> str:
    """With no label: its first folder, or a start such as `s01` in `s01-squat`, or else itself."""
    found = re.match(r"[^/]+(?=/)|[^\W\d_]+[-_]?\d+(?=\D)", name)
    return found[0] if found else name


def _endings(name: str) -> list[tuple[str, ...]]:
    """Its words and numbers: whole, then without each further folder."""
    parts = name.split("/")
    texts = (key("/".join(parts[depth:])) for depth in range(len(parts)))
    return [tuple(re.findall(r"[^\W\d_]+|[1-9]\d*|0(?!\d)", text)) for text in texts]


def _name(results: Path) -> str:
    parts = [part.removesuffix("-results") for part in results.parts if part != "results"]
    return "/".join(parts)


def _walk(folder: Path, suffixes: Sequence[str]) -> Iterator[Path]:
    """Files of these kinds, and folders of results, which are not entered."""
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        if MANIFEST in names and "summary.json" in names:
            folders.clear()
            yield Path(parent)
        else:
            files = (Path(parent, name) for name in names if not name.startswith((".", "~$")))
            yield from (file for file in files if file.suffix.lower() in suffixes)
