"""2D keypoints from other tools: a file, or a folder of files, for each camera."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from rig.errors import InputError
from rig.formats.keypoints import archive, deeplabcut, openpose, sleap
from rig.formats.keypoints.detections import Detections

__all__ = ["Detections", "KeypointFile", "find_keypoint_files"]


class _Format(Protocol):
    """What each format's module offers."""

    def recognises(self, path: Path) -> bool: ...
    def camera_name(self, path: Path) -> str: ...
    def files(self, path: Path) -> list[Path]: ...
    def read(self, path: Path) -> Detections: ...


_FORMATS: dict[str, _Format] = {
    "DeepLabCut": deeplabcut,
    "SLEAP": sleap,
    "OpenPose": openpose,
    "surround-rig": archive,
}


@dataclass(frozen=True)
class KeypointFile:
    path: Path
    tool: str

    def files(self) -> list[Path]:
        return _FORMATS[self.tool].files(self.path)

    def read(self) -> Detections:
        return _FORMATS[self.tool].read(self.path)


def find_keypoint_files(paths: list[Path]) -> dict[str, KeypointFile]:
    """Those of `paths` that hold one camera's keypoints, by the camera's name."""
    found: dict[str, KeypointFile] = {}
    # DeepLabCut writes an H5 beside each CSV, and filtered copies of both. One that is unfiltered serves.
    paths = sorted(paths, key=lambda path: (_original(path) != path.stem, path.suffix.lower() == ".h5"))
    taken: set[str] = set()
    for tool, kind in _FORMATS.items():
        for path in paths:
            if _original(path) in taken or not kind.recognises(path):
                continue
            if kind is deeplabcut:
                taken.add(_original(path))
            name = kind.camera_name(path)
            if name in found:
                raise InputError("camera_file_twice", path=found[name].path, other=path.name, camera=name)
            found[name] = KeypointFile(path, tool)
    return dict(sorted(found.items(), key=lambda item: item[1].path))


def _original(path: Path) -> str:
    return re.sub(r"(?<=.)_?filtered$", "", path.stem)
