"""OpenCV `FileStorage` YAML: EasyMocap's `intri.yml` and `extri.yml`, both in one file, or a single lens."""

import re
from typing import Any
from urllib.parse import quote, unquote

import cv2

from rig.formats.calibration.stored import (
    MOST_CAMERAS_IN_A_FILE,
    Entry,
    Fields,
    File,
    Stored,
    rotation_vector,
)
from rig.problems import Problem
from rig.units import axis_name
from triangulate import Rig

_OTHER_HALF = {"intri": "extri", "extri": "intri"}
# OpenCV finds each key and each item by a search from the first, so their numbers must be bounded.
_MOST_KEYS, _MOST_ITEMS = 16 * MOST_CAMERAS_IN_A_FILE, 2 * MOST_CAMERAS_IN_A_FILE


def recognises(file: File) -> bool:
    return _without_heading(file).startswith("%YAML")


def read(file: File) -> Stored:
    values = _values(file)
    if "camera_matrix" in values:
        return Stored([_single_lens(file, values)])
    other = file.path.with_stem(_OTHER_HALF.get(file.path.stem, file.path.stem))
    if other != file.path and other.is_file():
        values = _values(File(other)) | values
    if not isinstance(values.get("names"), list):
        file.refuse(Problem("yaml_without_cameras"))
    # Its keys can't hold every name, so our own files list the real ones beside them, percent-encoded.
    keys = [key for key in values["names"] if key != "none"]
    file.check_count(len(keys))
    real = values.get("camera_names")
    names = dict(zip(keys, map(unquote, real), strict=False)) if isinstance(real, list) else {}
    entries = [_entry(file, key, names.get(key, key), values) for key in keys]
    return Stored(entries, *file.unit_and_up(values))


def text(rig: Rig) -> str:
    storage = cv2.FileStorage(".yml", cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    plain = all(re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]*", name) and name != "none" for name in rig.names)
    encoded = [quote(name) for name in rig.names]
    keys = list(rig.names) if plain else [str(i) for i in range(len(rig))]
    for list_key, names in {"names": keys, **({} if plain else {"camera_names": encoded})}.items():
        storage.startWriteStruct(list_key, cv2.FILE_NODE_SEQ)
        for name in names:
            storage.write("", name)
        storage.endWriteStruct()
    storage.write("unit", "m")
    if up := axis_name(rig.up):
        storage.write("up", up)
    for key, camera in zip(keys, rig, strict=True):
        storage.write(f"W_{key}", camera.lens.size[0])
        storage.write(f"H_{key}", camera.lens.size[1])
        storage.write(f"fisheye_{key}", int(camera.lens.fisheye))
        storage.write(f"K_{key}", camera.lens.matrix)
        storage.write(f"dist_{key}", camera.lens.distortions[None])
        storage.write(f"R_{key}", rotation_vector(camera.rotation)[:, None])
        storage.write(f"Rot_{key}", camera.rotation)
        storage.write(f"T_{key}", camera.translation_m[:, None])
    return storage.releaseAndGetString()


def _entry(file: File, key: str, name: str, values: dict[str, Any]) -> Entry:
    size = values.get(f"W_{key}", 0), values.get(f"H_{key}", 0)
    fields = Fields(file, name, values | {"fisheye": values.get(f"fisheye_{key}", False), "W, H": size})
    lens = fields.lens(
        (0, 0) if size in ((0, 0), (-1, -1)) else fields.size("W, H"), f"K_{key}", f"dist_{key}"
    )
    return fields.entry(lens, f"R_{key}" if f"R_{key}" in values else f"Rot_{key}", f"T_{key}")


def _single_lens(file: File, values: dict[str, Any]) -> Entry:
    key = "image_width, image_height"
    size, fisheye = [values.get(side) for side in key.split(", ")], values.get("fisheye_model", False)
    fields = Fields(file, file.path.stem, values | {key: size, "fisheye": fisheye})
    return Entry(fields.camera, fields.lens(fields.size(key), "camera_matrix", "distortion_coefficients"))


def _without_heading(file: File) -> str:
    """YAML allows comments above its directive, and OpenCV doesn't."""
    return re.sub(r"\A(?:#.*+\s*+)*+", "", file.text)


def _values(file: File) -> dict[str, Any]:
    # OpenCV's parser never returns from a damaged block of base64.
    if "!!binary" in file.text:
        file.refuse(Problem("yaml_binary"))
    try:
        storage = cv2.FileStorage(_without_heading(file), cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        root = storage.root()
        if root.size() > _MOST_KEYS:
            file.check_count(root.size())
        return {key: _value(root.getNode(key)) for key in root.keys()}  # noqa: SIM118 - not a dict
    except (cv2.error, SystemError):
        file.refuse(Problem("file_not_yaml"))


def _value(node: cv2.FileNode) -> Any:
    if node.isSeq():
        items = [node.at(i) for i in range(min(node.size(), _MOST_ITEMS))]
        return [item.string() if item.isString() else f"{item.real():.0f}" for item in items]
    if node.isMap():
        # Read number by number, so that a matrix with one missing is refused by its name.
        data = node.getNode("data")
        return [data.at(i).real() for i in range(min(data.size(), _MOST_ITEMS))]
    # OpenCV takes a comment after a bare word for more of it.
    return node.string().partition(" #")[0].strip() if node.isString() else node.real()
