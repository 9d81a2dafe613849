"""The tables that give a video's frames their times: ours, and Caliscope's."""

import csv
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from capture.errors import BadInputError

HEADER = "sequence,time_ns,stamp_ns\n"
# What fits in 64 bits.
_WHOLE = re.compile(r"\s*(-?[0-8]?[0-9]{1,18})(?:\.0+)?\s*")


def read_times_ns(path: Path) -> NDArray[np.int64]:
    """The `time_ns` of each row of `videos/NAME.csv` that has one."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    # A crash can cut the last row short. Its time is whole if the next column has begun.
    whole, _, last = text.rpartition("\n")
    text = text if len(re.findall("[0-9]+", last)) > 2 else whole
    try:
        cells = [cell for _, _, cell, _ in _rows(text, "sequence", "timens")]
    except (ValueError, csv.Error):
        cells = []
    times_ns = [int(found[1]) for found in map(_WHOLE.fullmatch, cells) if found]
    if 2 * len(times_ns) < max(len(cells), 1) and re.search("[0-9]", text):
        cause = "its times are not whole numbers" if cells else "it has no column time_ns"
        raise BadInputError(
            f"{path} is not as it was recorded: {cause}. Restore it; a spreadsheet rounds its numbers."
        )
    return np.array(times_ns, dtype=np.int64)


def has_our_header(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return re.search(r"(?i)sequence\W+time_ns", file.read(1000)) is not None


def read_caliscope_times_s(path: Path) -> dict[int, NDArray[np.float64]]:
    """Each camera's frame times in rising order, by the number in its name, from the earliest of all."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    times_s, number = defaultdict(list), 1
    try:
        for number, camera, time, extra in _rows(text, "camid", "frametime"):  # noqa: B007
            time_s = float(time.replace(",", "."))
            if not math.isfinite(time_s) or "".join(extra).strip():
                raise ValueError
            times_s[int(camera.removesuffix(".0"))].append(time_s)
    except (ValueError, csv.Error):
        raise BadInputError(
            f"{path}, line {number}: {text.splitlines()[number - 1]!r} does not give a cam_id and a "
            "frame_time in seconds. Correct or remove that line."
        ) from None
    first_s = min(map(min, times_s.values()), default=0.0)
    return {camera: np.sort(times) - first_s for camera, times in times_s.items()}


def _rows(text: str, key: str, value: str) -> Iterator[tuple[int, str, str, list[str]]]:
    """Under the header with these two columns: each line's number, its two cells, and any past the last."""
    lines = text.splitlines()
    top = next((n for n, line in enumerate(map(_letters, lines)) if key in line and value in line), None)
    if top is None:
        return
    rows = csv.reader(lines[top:], delimiter=max(",;\t|", key=lines[top].count), skipinitialspace=True)
    header = list(map(_letters, next(rows)))
    first, second, width = header.index(key), header.index(value), len(header)
    for row in rows:
        if "".join(row).strip():
            row += [""] * (width - len(row))
            yield top + rows.line_num, row[first], row[second], row[width:]


def _letters(text: str) -> str:
    return re.sub("[^a-z]", "", text.lower())


def last_number(name: str) -> int | None:
    numbers = re.findall(r"[0-9]+", name)
    return int(numbers[-1]) if numbers else None
