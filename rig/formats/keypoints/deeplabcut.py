"""DeepLabCut's CSV, for one animal or several."""

import re
from itertools import product
from pathlib import Path

import numpy as np

from rig.errors import InputError
from rig.formats.keypoints.detections import LEAST_CONFIDENCE, Detections, from_dense
from rig.formats.tables import numbers, read_cells


def recognises(path: Path) -> bool:
    if path.suffix.lower() not in (".csv", ".tsv", ".txt") or not path.is_file():
        return False
    with path.open("rb") as file:
        return re.search(rb"(?im)^\W*bodyparts\b", file.read(2**16).replace(b"\r", b"\n")) is not None


def camera_name(path: Path) -> str:
    """The video's name, without the network's, which DeepLabCut appends."""
    return re.sub(r"(?<=.)(DLC|DeepCut)_.*", "", path.stem)


def files(path: Path) -> list[Path]:
    return [path]


def read(path: Path) -> Detections:
    cells = read_cells(path)
    titles = [title.casefold() for title in cells.iloc[:50, 0]]
    if "coords" not in titles[:-1] or "bodyparts" not in titles[: titles.index("coords")]:
        raise InputError(f"{path} lacks the rows `bodyparts`, then `coords`, then frames. Export it again.")
    header = {
        title: list(cells.iloc[row, 1:]) for row, title in enumerate(titles[: titles.index("coords") + 1])
    }
    parts, coords = header["bodyparts"], [coord.casefold() for coord in header["coords"]]
    owners = header.get("individuals", [""] * len(parts))
    table = numbers(cells.iloc[titles.index("coords") + 1 :], path)
    frames = table[:, 0]
    if not ((np.abs(frames) < 1e15).all() and (frames % 1 == 0).all() and (np.diff(frames) > 0).all()):
        raise InputError(f"{path}: the first column must hold frame numbers, rising. Export it again.")
    column = {
        names: i for i, names in enumerate(zip(owners, parts, coords, strict=True), start=1) if all(names[1:])
    }
    # `single` is DeepLabCut's name for the owner of landmarks that belong to no animal.
    animals = list(dict.fromkeys(owner for owner, _, _ in column if owner != "single")) or ["single"]
    labels = tuple(dict.fromkeys(part for owner, part, _ in column if owner in animals))
    lacking = next((names for names in product(animals, labels, "xy") if names not in column), None)
    if lacking or not labels:
        raise InputError(f"{path} has no column for {' '.join(lacking or ('any point',))}. Export it again.")
    wanted = [column[names] for names in product(animals, labels, "xy")]
    pixels = table[:, wanted].reshape(len(table), len(animals), len(labels), 2)
    for (owner, part, coord), i in column.items():
        if coord == "likelihood" and owner in animals:
            pixels[table[:, i] < LEAST_CONFIDENCE, animals.index(owner), labels.index(part)] = np.nan
    return from_dense(path, labels, frames.astype(np.int64), pixels)
