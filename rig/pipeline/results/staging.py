"""Folders of results that appear whole or not at all, and never take the place of anyone else's files."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rig.errors import InputError

MANIFEST = "manifest.json"
"""Marks a folder as ours, and lists what we wrote in it."""

_FORMAT, _VERSION = "surround-rig results", 1


def our_files(folder: Path) -> set[str] | None:
    """The relative paths of what we wrote in a folder, or None if the folder is not ours."""
    try:
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        if manifest["format"] != _FORMAT:
            return None
        newer, listed = manifest["version"] > _VERSION, set(manifest["files"])
    except (OSError, ValueError, KeyError, TypeError):
        return None
    if newer:
        raise InputError(f"{folder} was written by a newer surround-rig. Upgrade, or choose another folder.")
    return listed | {MANIFEST}


def check_replaceable(folder: Path) -> None:
    """Raise unless results may go here. Call it before long work, so as to fail at once."""
    if folder.exists() and our_files(folder) is None and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(
            f"{folder} exists and is not a folder of results, so it was left alone. Give --out a new folder."
        )
    if Path.cwd().is_relative_to(folder.resolve()):
        raise InputError(f"Results can't replace {folder}, the working folder. Give --out a new folder.")


@contextmanager
def staged_folder(folder: Path) -> Iterator[Path]:
    """Yield an empty folder to fill, which becomes `folder` if the block ends well.

    Earlier results there are replaced. Files that someone has put among them are kept.
    """
    check_replaceable(folder)
    folder = folder.resolve()
    stage = folder.with_name(f".{folder.name[:64]}.{uuid.uuid4().hex[:8]}.partial")
    stage.mkdir(parents=True)
    try:
        yield stage
        manifest = {"format": _FORMAT, "version": _VERSION, "files": _listing(stage)}
        (stage / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8", newline="\n")
        check_replaceable(folder)
        _swap(stage, folder)
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def write_page(path: Path, html: str) -> None:
    """Write a page that stands alone. It may replace an earlier one of its kind, and nothing else."""
    kind = html[html.index('<p class="kind">') :].partition("\n")[0].encode()
    if path.exists() and not (path.is_file() and kind in path.read_bytes()):
        raise InputError(f"{path} exists and is not a page of this kind, so it was left alone. Change --out.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(html, encoding="utf-8", newline="\n")


def _swap(stage: Path, folder: Path) -> None:
    if not folder.exists():
        stage.rename(folder)
        return
    for name in set(_listing(folder)) - (our_files(folder) or set()):
        if os.path.lexists(stage / name):
            raise InputError(f"{folder / name} is not ours and would be replaced. Move it, and run again.")
        (stage / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(folder / name, stage / name, follow_symlinks=False)
    old = folder.rename(stage.with_suffix(".old"))
    try:
        stage.rename(folder)
    except BaseException:
        old.rename(folder)
        raise
    shutil.rmtree(old, ignore_errors=True)


def _listing(folder: Path) -> list[str]:
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in paths)
