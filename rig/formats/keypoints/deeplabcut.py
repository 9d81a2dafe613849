"""DeepLabCut's CSV and H5, for one animal or several, in the whole picture's pixels."""

import re
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from rig.errors import InputError
from rig.formats.isolated import pandas_table, read_isolated
from rig.formats.keypoints.detections import LEAST_CONFIDENCE, Detections, from_dense
from rig.formats.markers import MarkerTable
from rig.formats.pickles import PickledArray, load_plain
from rig.limits import is_rate
from triangulate import Floats

_Columns = list[tuple[str, str, str]]
"""Each one's animal, point and coordinate."""

_H5 = (".h5", ".hdf5")
_MOST_STEPS = 100_000


def recognises(path: Path) -> bool:
    """One camera's keypoints: not the bones' lengths, nor the 3D points, that may lie beside them."""
    if re.search(r"DLC_3D|(DLC|DeepCut)_.*_skeleton$", path.stem) or not is_table(path):
        return False
    with suppress(InputError):
        return "3d" not in path.stem.lower() or all(coord != "z" for _, _, coord in _read(path)[0])
    return True


def is_table(path: Path) -> bool:
    if path.suffix.lower() not in (".csv", ".tsv", ".txt", *_H5) or not path.is_file():
        return False
    if path.suffix.lower() in _H5:
        import h5py

        with suppress(OSError, KeyError, ValueError, RuntimeError), h5py.File(path) as stored:
            return any("pandas_type" in stored[name].attrs for name in stored)
        return False
    with path.open("rb") as file:
        return re.search(rb"(?im)^\W*bodyparts\b", file.read(2**16).replace(b"\r", b"\n")) is not None


def camera_name(path: Path) -> str:
    """The video's name, without the network's, which DeepLabCut appends."""
    return re.sub(r"(?<=.)(DLC|DeepCut)_.*", "", path.stem)


def files(path: Path) -> list[Path]:
    """With what records a crop. Anipose renames that, as it does the keypoints."""
    stem = re.sub(r"(_el|_bx|_sk)?(_?filtered)?$", "", path.stem)
    endings = ("_meta.pickle", "includingmetadata.pickle", ".pickle")
    return [path, *[meta for end in endings if (meta := path.with_name(stem + end)).is_file()][:1]]


def read(path: Path) -> Detections:
    names, frames, table = _read(path)
    column = {name: i for i, name in enumerate(names) if all(name[1:])}
    if any(coord == "z" for _, _, coord in column):
        raise InputError("keypoints_are_3d", path=path)
    # `single` is DeepLabCut's name for the owner of landmarks that belong to no animal.
    animals = list(dict.fromkeys(owner for owner, _, _ in column if owner != "single")) or ["single"]
    labels = tuple(dict.fromkeys(part for owner, part, _ in column if owner in animals))
    lacking = next((names for names in product(animals, labels, "xy") if names not in column), None)
    if lacking or not labels:
        raise InputError("keypoint_column_missing", path=path, point=" ".join(lacking or ("any point",)))
    wanted = [column[names] for names in product(animals, labels, "xy")]
    pixels = table[:, wanted].reshape(len(table), len(animals), len(labels), 2)
    for (owner, part, coord), i in column.items():
        if coord == "likelihood" and owner in animals:
            pixels[table[:, i] < LEAST_CONFIDENCE, animals.index(owner), labels.index(part)] = np.nan
    corner, rate_hz = next(map(_read_meta, files(path)[1:]), (np.zeros(2), None))
    return replace(from_dense(path, labels, frames.astype(np.int64), pixels + corner), rate_hz=rate_hz)


def read_3d(path: Path, fps: float | None) -> MarkerTable:
    """What DeepLabCut triangulated. Its unit is the calibration board's square, and is not stored."""
    names, frames, table = _read(path)
    column = {(":".join(filter(None, name[:2])), name[2]): i for i, name in enumerate(names)}
    labels = tuple(dict.fromkeys(label for label, _ in column))
    if not set(product(labels, "xyz")) <= column.keys():
        raise InputError("points_are_2d", path=path)
    if not fps:
        raise InputError("frames_without_times", path=path)
    xyz = table[:, [column[name] for name in product(labels, "xyz")]].reshape(len(table), -1, 3)
    return MarkerTable(labels, frames / fps, xyz, None, None)


def _read(path: Path) -> tuple[_Columns, Floats, Floats]:
    """The columns' names, the frames' numbers, and (frame, column)."""
    names, frames, table = _read_h5(path) if path.suffix.lower() in _H5 else _read_csv(path)
    if not ((np.abs(frames) < 1e15).all() and (frames % 1 == 0).all() and (np.diff(frames) > 0).all()):
        raise InputError("frame_numbers_not_rising", path=path)
    return names, frames, table


def _read_csv(path: Path) -> tuple[_Columns, Floats, Floats]:
    from rig.formats.tables import numbers, read_cells

    cells = read_cells(path)
    titles = [title.casefold() for title in cells.iloc[:50, 0]]
    if "coords" not in titles[:-1] or "bodyparts" not in titles[: titles.index("coords")]:
        raise InputError("deeplabcut_header_missing", path=path)
    header = {
        title: list(cells.iloc[row, 1:]) for row, title in enumerate(titles[: titles.index("coords") + 1])
    }
    parts, coords = header["bodyparts"], [coord.casefold() for coord in header["coords"]]
    owners = header.get("individuals", [""] * len(parts))
    table = numbers(cells.iloc[titles.index("coords") + 1 :], path)
    return list(zip(owners, parts, coords, strict=True)), table[:, 0], table[:, 1:]


def _read_h5(path: Path) -> tuple[_Columns, Floats, Floats]:
    try:
        frames, blocks = read_isolated(pandas_table, path)
        names = [
            (str(levels[-3]) if len(levels) > 3 else "", str(levels[-2]), levels[-1].casefold())
            for block, _ in blocks
            for levels in (load_plain(block, _MOST_STEPS) if isinstance(block, bytes) else block)
        ]
        table = np.column_stack([values for _, values in blocks]).astype(np.float64)
        if not len(frames) or table.shape != (len(frames), len(names)):
            raise ValueError(table.shape)
        return names, frames.astype(np.float64), table
    except Exception as error:  # `pickle` documents no limit to what damaged input raises
        raise InputError("deeplabcut_damaged", path=path) from error


def _read_meta(path: Path) -> tuple[Floats, float | None]:
    """The corner of what was analysed, which the points count from; and the video's rate."""

    def plain(value: Any) -> Any:
        return value.numbers() if isinstance(value, PickledArray) else value

    try:
        meta = load_plain(path.read_bytes(), _MOST_STEPS, skip_objects=True)["data"]
        box = plain(meta["cropping_parameters"]) if plain(meta.get("cropping")) else [0] * 4
        fps = float(plain(meta.get("fps")) or 0)
        return np.array([float(plain(box[0])), float(plain(box[2]))]), fps if is_rate(fps) else None
    except Exception as error:
        raise InputError("deeplabcut_crop_unreadable", path=path) from error
