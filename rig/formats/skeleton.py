"""Skeleton files: ours by name, users' own, and an Anipose project's settings."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import msgspec

from capture.errors import BadInputError
from capture.toml_files import read_toml
from rig.anatomy import built_in_skeletons
from rig.anatomy.bodies import check_anatomy
from rig.errors import InputError
from rig.model.skeleton import SkeletonFile

VERSION = 2

_ANIPOSE_KEYS = {"project", "model_folder", "triangulation", "labeling", "calibration", "constraints"}


def load_skeleton(name_or_path: str | Path) -> SkeletonFile:
    """One of ours by name (`BODY_25B` and `body-25b` are the same), or the TOML file at a path."""
    for name, skeleton in built_in_skeletons().items():
        if _bare(name) == _bare(str(name_or_path)):
            return skeleton
    if not Path(name_or_path).is_file():
        raise InputError("unknown_skeleton", name=name_or_path, known=built_in_skeletons())
    return _read(Path(name_or_path))


def _bare(name: str) -> str:
    return re.sub(r"[-_ ]", "", name).casefold()


def anipose_settings(file: Path) -> Path | None:
    """The `config.toml` that defines a body for a file in an Anipose project's `pose-2d` or `pose-3d`."""
    folders = file.absolute().parents
    if not folders[0].name.startswith(("pose-2d", "pose-3d")):
        return None
    found = next((path for folder in folders if (path := folder / "config.toml").is_file()), None)
    tables = _tables(found) if found else {}
    return found if any(map(_from_anipose(tables).get, ("segments", "links", "angles"))) else None


def _tables(path: Path) -> dict[str, Any]:
    try:
        return read_toml(path, VERSION)
    except BadInputError as error:
        raise InputError(error) from error


def _read(path: Path) -> SkeletonFile:
    tables = _tables(path)
    of_anipose = path.name == "config.toml" or not _ANIPOSE_KEYS.isdisjoint(tables)
    of_anipose &= not {"joints", "labels", "markers", "segments"} & set(tables)
    try:
        skeleton = msgspec.convert(_from_anipose(tables) if of_anipose else tables, SkeletonFile)
    except msgspec.ValidationError as error:
        raise InputError("not_a_skeleton", path=path, cause=error) from error
    if twice := sorted(joint for joint, count in Counter(skeleton.joints).items() if count > 1):
        raise InputError("skeleton_point_twice", path=path, twice=twice)
    check_anatomy(skeleton := msgspec.structs.replace(skeleton, name=path.stem))
    return skeleton


def _from_anipose(tables: dict[str, Any]) -> dict[str, Any]:
    """One project's settings serve all its sessions, so they may name points that a trial lacks."""

    def table(name: str) -> dict[str, Any]:
        return found if isinstance(found := tables.get(name), dict) else {}

    triangulation = table("triangulation")
    # Anipose looks under [triangulation]. People also write them in a table of their own.
    lists = [(key, value) for key, value in (tables | triangulation).items() if key.startswith("constraints")]
    lists += [*table("constraints").items(), ("weak", table("labeling").get("scheme"))]
    chains: dict[bool, list[Any]] = {False: [], True: []}
    for key, value in lists:
        if isinstance(value, list) and value:
            found = [value] if isinstance(value[0], str) else value
            chains["weak" in key] += [c for c in found if not isinstance(c, list) or len(c) > 1]
    return {
        "version": VERSION,
        "segments": chains[False],
        "links": chains[True],
        "axes": triangulation.get("axes", []) if "reference_point" in triangulation else [],
        "angles": table("angles"),
        "human": True,
        "optional": True,
    }
