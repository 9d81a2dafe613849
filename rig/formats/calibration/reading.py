"""From any calibration file to a rig in metres."""

import logging
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from rig.errors import InputError
from rig.formats.calibration import anipose, caliscope, opencap, opencv_yaml, panoptic, qualisys, vicon
from rig.formats.calibration.stored import File, Stored
from rig.units import axis_vector, metres_per
from triangulate import Camera, Lens, Rig

log = logging.getLogger(__name__)

# No rig is 60 m across, and none 60 mm.
_WIDEST_RIG_M = 60
_NAME = r"[^\x00-\x1f\ud800-\udfff]{1,255}"
"""What a video could be named after."""


class _Format(Protocol):
    """What each format's module offers."""

    def recognises(self, file: File) -> bool: ...
    def read(self, file: File) -> Stored: ...


def read_calibration(path: str | Path, unit: str | None = None) -> Rig:
    """The cameras of a calibration, in metres. `unit` (m, cm or mm) overrules what the file says or implies.

    `path` may also be a folder with EasyMocap's two files, or an OpenCap session.
    """
    stored = _read_posed(path)
    posed = _posed(stored)
    if len(posed) < len(stored.entries):
        names = [entry.name for entry in stored.entries if entry.rotation is None]
        log.warning("%s: no `rotation` or `translation` for %s, so left out.", path, ", ".join(names))
    positions = np.array([camera.position_m for camera in posed])
    metres = metres_per(unit or _unit(path, stored))
    cameras = tuple(replace(c, translation_m=metres * c.translation_m) for c in posed)
    up = None if stored.up is None else axis_vector(stored.up)
    if up is not None and "up" not in stored.metadata and (positions @ up < 0).all():
        log.warning("%s: every camera is under its floor, so its vertical is not used. See --up.", path)
        up = None
    whole = len(posed) == len(stored.entries) and metres == 1
    return Rig(cameras, up, stored.covariance if whole else None)


def read_lenses(path: str | Path) -> dict[str, Lens]:
    """Each camera's lens, from a calibration or from a file of lenses alone."""
    return {entry.name: entry.lens for entry in _read(Path(path)).entries}


def read_metadata(path: str | Path) -> dict[str, Any]:
    """The `[metadata]` table of a file in Anipose's layout; empty for any other."""
    return _read(Path(path)).metadata


def read_unit(path: str | Path) -> str:
    """The unit that `read_calibration` takes the file's lengths to be in."""
    return _unit(path, _read_posed(path))


def _read(path: Path) -> Stored:
    stored = _read_folder(path) if path.is_dir() else _read_file(File(path))
    if not stored.entries:
        raise InputError(f"{path} holds no calibrated video camera. Calibrate the rig, then export it again.")
    if odd := [entry.name for entry in stored.entries if not re.fullmatch(_NAME, entry.name)]:
        raise InputError(f"{path}: {odd[0][:40]!r} can't be a camera's `name`. Give it a short, plain one.")
    name, uses = Counter(entry.name for entry in stored.entries).most_common(1)[0]
    if uses > 1:
        raise InputError(f"{path}: {uses} cameras have the `name` {name}. Give each its own.")
    return stored


def _read_posed(path: str | Path) -> Stored:
    if not _posed(stored := _read(Path(path))):
        raise InputError(
            f"{path} holds lenses but no `rotation` or `translation`. "
            "Give it to `rig calibrate --intrinsics`, with a recording of the board."
        )
    return stored


def _posed(stored: Stored) -> list[Camera]:
    """Still in the file's unit."""
    return [
        Camera(entry.name, entry.lens, entry.rotation, entry.translation, entry.timing)
        for entry in stored.entries
        if entry.rotation is not None and entry.translation is not None
    ]


def _read_file(file: File) -> Stored:
    if opencap.recognises(file):
        return opencap.read(file)
    xml: list[_Format] = [qualisys, vicon]
    others: list[_Format] = [opencv_yaml, panoptic, caliscope, anipose]
    for candidate in xml if file.text.startswith("<") else others:
        if candidate.recognises(file):
            return candidate.read(file)
    raise InputError(
        f"{file.path} holds no cameras in a form that we know. Give a calibration from `rig calibrate`, "
        "Anipose, Caliscope, EasyMocap, FreeMoCap, OpenCap, Panoptic, Pose2Sim, Qualisys or Vicon."
    )


def _read_folder(folder: Path) -> Stored:
    if (folder / "intri.yml").is_file():
        return _read_file(File(folder / "intri.yml"))
    name = "Cam*/cameraIntrinsicsExtrinsics.pickle"
    if pickles := sorted([*folder.glob(name), *folder.glob(f"Videos/{name}")]):
        return Stored([entry for path in pickles for entry in opencap.read(File(path)).entries], "mm")
    raise InputError(
        f"{folder} is a folder, but not EasyMocap's or OpenCap's. Name the calibration file in it."
    )


def _unit(path: str | Path, stored: Stored) -> str:
    if stored.unit is not None:
        return stored.unit
    positions = np.array([camera.position_m for camera in _posed(stored)])
    across = np.linalg.norm(np.ptp(positions, axis=0) if len(positions) > 1 else positions[0])
    unit = "mm" if across > _WIDEST_RIG_M else "m"
    log.info(
        "%s names no unit. Taking %s, which makes the rig %.2f m across; --unit overrules that.",
        *(path, unit, across * metres_per(unit)),
    )
    return unit
