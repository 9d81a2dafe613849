"""`NAME.keypoints.npz`: one camera's keypoints with their times, as an export holds them."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from rig.errors import InputError
from rig.formats.keypoints.detections import Detections, check_crowd
from rig.model.motion import Keypoints

ENDING = ".keypoints.npz"

_VERSION = 1


def recognises(path: Path) -> bool:
    return path.name.endswith(ENDING) and path.is_file()


def camera_name(path: Path) -> str:
    return path.name.removesuffix(ENDING)


def files(path: Path) -> list[Path]:
    return [path]


def write(path: Path, view: Keypoints) -> None:
    arrays: dict[str, object] = {"joints": view.skeleton.joints, "time_s": view.time_s, "frame": view.frame}
    arrays |= {"pixels": view.pixels, "size": view.size, "colours": view.colours}
    present = {name: np.asarray(array) for name, array in arrays.items() if array is not None}
    np.savez_compressed(path, allow_pickle=False, version=_VERSION, **present)


def read(path: Path) -> Detections:
    try:
        with np.load(path) as file:
            newer = file["version"] > _VERSION
            found = None if newer else _detections(dict(file))
    except (ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError("exported_file_damaged", path=path, cause=error) from None
    if found is None:
        raise InputError("written_by_newer_release", path=path)
    check_crowd(path, int(np.bincount(found.frame).max(initial=0)))
    return found


def _detections(arrays: dict[str, np.ndarray]) -> Detections:
    joints, time_s = tuple(map(str, arrays["joints"])), arrays["time_s"].astype(np.float64)
    frame, pixels = arrays["frame"].astype(np.int64), arrays["pixels"].astype(np.float64)
    in_order = (np.diff([0, *frame, len(time_s) - 1]) >= 0).all()
    if pixels.shape != (len(frame), len(joints), 2) or not in_order or not np.isfinite(time_s).all():
        raise ValueError("its arrays don't fit each other")
    width, height = arrays["size"].tolist() if "size" in arrays else (0, 0)
    size = (width, height) if width else None
    return Detections(
        joints, np.arange(len(time_s)), frame, pixels, None, time_s, size, arrays.get("colours")
    )
