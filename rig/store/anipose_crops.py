"""The crops of an Anipose project: `offset = [x, y]` under `[cameras.NAME]` in its `config.toml`.

Such a project is calibrated on whole pictures and films only a part of each. Anipose adds the offset,
which is that part's top left corner, to every keypoint before it triangulates.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from capture.errors import BadInputError
from capture.limits import MAX_SIDE_PX
from capture.toml_files import read_toml
from rig.errors import InputError
from rig.formats.skeleton import VERSION
from rig.model.motion import Keypoints

_SETTINGS = "config.toml"
_PROJECT_FOLDERS = ("pose-2d", "videos-raw")

Corner = tuple[float, float]
_Pixel = Annotated[float, msgspec.Meta(ge=-MAX_SIDE_PX, le=MAX_SIDE_PX)]


class _Camera(msgspec.Struct):
    offset: Annotated[list[_Pixel], msgspec.Meta(min_length=2)] | None = None
    """A width and a height may follow the corner."""


class _Triangulation(msgspec.Struct):
    cam_regex: str = ""
    """Its first group finds the camera's name in a file's."""


class _Project(msgspec.Struct):
    cameras: dict[str, _Camera] = {}
    triangulation: _Triangulation = msgspec.field(default_factory=_Triangulation)


def crop_corners(files: Mapping[str, Path], skeleton: str | Path | None = None) -> dict[str, Corner]:
    """For each camera whose file of keypoints or video was cropped, the crop's corner in the whole picture.

    The settings are those of the project that the files lie in, or else a project's given as `skeleton`.
    """
    settings = _settings_for(next(iter(files.values())), skeleton)
    if settings is None:
        return {}
    corners = {}
    try:
        project = msgspec.convert(read_toml(settings, VERSION), _Project)
        offsets = {name: camera.offset for name, camera in project.cameras.items() if camera.offset}
        for camera, file in files.items() if offsets else ():
            found = re.search(project.triangulation.cam_regex, file.stem)
            name = found[1].strip() if found and found.lastindex and found[1] else camera
            if offset := offsets.get(name):
                corners[camera] = offset[0], offset[1]
    except BadInputError as error:
        raise InputError(error) from error
    except (msgspec.ValidationError, re.error) as error:
        raise InputError("crops_unreadable", path=settings, cause=error) from error
    return corners


def in_whole_pictures(
    keypoints: Mapping[str, Keypoints], corners: Mapping[str, Corner]
) -> dict[str, Keypoints]:
    """The keypoints as the calibrated cameras saw them. A cropped video doesn't tell those pictures' size."""
    return {
        camera: replace(view, pixels=view.pixels + np.array(corners[camera]), size=None)
        if camera in corners
        else view
        for camera, view in keypoints.items()
    }


def _settings_for(file: Path, skeleton: str | Path | None) -> Path | None:
    folders = file.absolute().parents
    candidates = (
        [folder / _SETTINGS for folder in folders] if folders[0].name.startswith(_PROJECT_FOLDERS) else []
    )
    if skeleton and Path(skeleton).name == _SETTINGS:
        candidates.append(Path(skeleton))
    return next(filter(Path.is_file, candidates), None)
