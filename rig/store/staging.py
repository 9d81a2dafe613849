"""Folders of results that appear whole or not at all, and never take the place of anyone else's files."""

import glob
import json
import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from capture.atomic import atomic_write
from rig.errors import InputError, RigError
from rig.formats.hashes import file_hash

MANIFEST = "manifest.json"
"""Marks a folder as ours, and lists what we wrote in it."""

Kind = str
"""`results`, `visit`, `repetitions`, `evaluation`, `model` or an analysis. Only like replaces like."""

EVENTS_AS_READ = "events-as-read.npz"
"""Beside an `events.csv`. It is ours even where no manifest lists it, as in a folder from 0.2.0."""

_VERSION = 1
_HASHED = (".csv", ".trc", ".c3d", ".mot", "measured.npz", "signals.npz")
"""How the names of the files that hold measurements end. The manifest has their hashes."""
_EDITABLE = ("events.csv", EVENTS_AS_READ)
_ABANDONED_S = 3600
"""An unfinished folder in which nothing was written for this long belongs to a run that was killed."""


def our_files(folder: Path, kind: Kind = "results") -> set[str] | None:
    """The relative paths of what we wrote in a folder, or None if it is not ours, or of another kind."""
    try:
        manifest = msgspec.json.decode((folder / MANIFEST).read_bytes())
        if manifest["format"] != f"surround-rig {kind}":
            return None
        if manifest["version"] <= _VERSION:
            return msgspec.convert(manifest["files"], set[str]) | {MANIFEST}
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return None
    raise InputError("newer_results_in_the_way", folder=folder)


def altered_files(folder: Path) -> list[str]:
    """Those of our results that were deleted or edited since. A table of events is there to be edited."""
    names = sorted(name for name in our_files(folder) or () if not name.endswith(_EDITABLE))
    hashes = msgspec.json.decode((folder / MANIFEST).read_bytes()).get("hashes") if names else None
    hashes = hashes if isinstance(hashes, dict) else {}
    return [
        name
        for name in names
        if not (folder / name).is_file() or (name in hashes and file_hash(folder / name) != hashes[name])
    ]


def restore(folder: Path) -> None:
    """Put back the earlier folder, if a run was killed between moving it away and moving the new one in."""
    if not os.path.lexists(folder := folder.resolve()):
        for old in _left_beside(folder, "replaced")[:1]:
            old.rename(folder)


def _left_beside(folder: Path, suffix: str) -> list[Path]:
    return sorted(folder.parent.glob(f".{glob.escape(folder.name[:64])}.{'?' * 8}.{suffix}"))


def _remove_abandoned(folder: Path) -> None:
    """What a killed run left is a hidden copy of results, with the labels of that time."""
    for stage in _left_beside(folder, "partial"):
        with suppress(OSError):
            written_s = max(path.lstat().st_mtime for path in (stage, *stage.rglob("*")))
            if time.time() - written_s > _ABANDONED_S:
                shutil.rmtree(stage)


def check_replaceable(folder: Path, kind: Kind = "results") -> None:
    """Raise unless this kind of output may go here. Call it before long work, so as to fail at once."""
    # ezc3d can open no such path, and it would fail only after all the work.
    if (shown := str(folder.absolute()).encode(errors="replace").decode()) != str(folder.absolute()):
        raise InputError("out_name_not_utf8", path=shown)
    restore(folder)
    free = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
    if not free and our_files(folder, kind) is None:
        raise InputError("other_files_in_the_way", folder=folder, kind=kind)
    if Path.cwd().is_relative_to(folder.resolve()):
        raise InputError("out_is_working_folder", folder=folder)


@contextmanager
def staged_folder(
    folder: Path, kind: Kind = "results", last_look: Callable[[Path], None] = lambda earlier: None
) -> Iterator[Path]:
    """Yield an empty folder to fill, which becomes `folder` if the block ends well.

    Earlier results there are replaced. Files that someone has put among them are kept. `last_look` is
    given the earlier folder once it has been moved out of anyone's reach, and keeps it in place by raising.
    """
    check_replaceable(folder, kind)
    folder = folder.resolve()
    stage = folder.with_name(f".{folder.name[:64]}.{uuid.uuid4().hex[:8]}.partial")
    _remove_abandoned(folder)
    stage.mkdir(parents=True)
    try:
        yield stage
        manifest = {"format": f"surround-rig {kind}", "version": _VERSION, "files": _listing(stage)}
        measured = (
            name for name in _listing(stage) if name.endswith(_HASHED) and not name.endswith(_EDITABLE)
        )
        manifest["hashes"] = {name: file_hash(stage / name) for name in measured if kind == "results"}
        (stage / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8", newline="\n")
        check_replaceable(folder, kind)
        _swap(stage, folder, our_files(folder, kind) or set(), last_look)
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _swap(stage: Path, folder: Path, ours: set[str], last_look: Callable[[Path], None]) -> None:
    if not folder.exists():
        stage.rename(folder)
        return
    for name in set(_listing(folder)) - ours:
        if name.endswith((EVENTS_AS_READ, ".draft")):
            continue
        if os.path.lexists(stage / name):
            raise InputError("foreign_file_in_the_way", path=folder / name)
        (stage / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(folder / name, stage / name, follow_symlinks=False)
    try:
        old = folder.rename(stage.with_suffix(".replaced"))
    except PermissionError as error:
        # Windows moves no folder that has a file open.
        raise RigError("results_locked", folder=folder) from error
    try:
        last_look(old)
        stage.rename(folder)
    except BaseException:
        old.rename(folder)
        raise
    # Under this name, what a kill leaves of it is never restored.
    old.rename(stage)


def _listing(folder: Path) -> list[str]:
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def add_files(out: Path, files: Mapping[str, bytes]) -> None:
    """Beside whatever results are there, which a failed replay must neither cost nor vouch for."""
    if (ours := our_files(out)) is None:
        with staged_folder(out):
            ours = set()
    for name in files.keys() - ours:
        if os.path.lexists(out / name):
            raise InputError("foreign_file_in_the_way", path=out / name)
    for name, content in files.items():
        with atomic_write(out / name) as draft:
            draft.write_bytes(content)
            # Listed first, since a kill must leave none of our files looking like the user's.
            manifest = msgspec.json.decode((out / MANIFEST).read_bytes())
            manifest["files"] = sorted({*manifest["files"], name})
            with atomic_write(out / MANIFEST) as listing:
                listing.write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8", newline="\n")
