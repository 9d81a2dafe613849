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
from rig.problems import Problem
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
        log.warning(Problem("cameras_without_pose", path=path, cameras=names))
    positions = np.array([camera.position_m for camera in posed])
    metres = metres_per(unit or _unit(path, stored))
    cameras = tuple(replace(c, translation_m=metres * c.translation_m) for c in posed)
    up = None if stored.up is None else axis_vector(stored.up)
    if up is not None and "up" not in stored.metadata and (positions @ up < 0).all():
        log.warning(Problem("cameras_under_floor", path=path))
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
        raise InputError("no_video_camera", path=path)
    if odd := [entry.name for entry in stored.entries if not re.fullmatch(_NAME, entry.name)]:
        raise InputError("camera_name_unusable", path=path, name=odd[0][:40])
    name, uses = Counter(entry.name for entry in stored.entries).most_common(1)[0]
    if uses > 1:
        raise InputError("camera_name_twice", path=path, uses=uses, name=name)
    return stored


def _read_posed(path: str | Path) -> Stored:
    if not _posed(stored := _read(Path(path))):
        raise InputError("only_lenses", path=path)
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
    raise InputError("calibration_form_unknown", path=file.path)


def _read_folder(folder: Path) -> Stored:
    if (folder / "intri.yml").is_file():
        return _read_file(File(folder / "intri.yml"))
    name = "Cam*/cameraIntrinsicsExtrinsics.pickle"
    if pickles := sorted([*folder.glob(name), *folder.glob(f"Videos/{name}")]):
        return Stored([entry for path in pickles for entry in opencap.read(File(path)).entries], "mm")
    raise InputError("calibration_is_a_folder", folder=folder)


def _unit(path: str | Path, stored: Stored) -> str:
    if stored.unit is not None:
        return stored.unit
    positions = np.array([camera.position_m for camera in _posed(stored)])
    across = np.linalg.norm(np.ptp(positions, axis=0) if len(positions) > 1 else positions[0])
    unit = "mm" if across > _WIDEST_RIG_M else "m"
    log.info(Problem("calibration_unit_assumed", path=path, unit=unit, across_m=across * metres_per(unit)))
    return unit
