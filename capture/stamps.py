"""The tables that give a video's frames their times: ours, and Caliscope's."""

import csv
import math
import re
from collections import defaultdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from capture.errors import BadInputError

HEADER = "sequence,time_ns,stamp_ns\n"


def read_times_ns(path: Path) -> NDArray[np.int64]:
    """The `time_ns` of each row of `videos/NAME.csv`, in the order of the video's packets."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    # A crash can cut the last row short, and half a number would be a wrong time.
    rows = [row for row in text[: text.rfind("\n") + 1].splitlines()[1:] if row]
    try:
        return np.array([int(row.split(",")[1]) for row in rows], dtype=np.int64)
    except (ValueError, IndexError, OverflowError) as error:
        raise BadInputError(
            f"{path} is not as it was recorded ({error}). Restore it: a spreadsheet rounds its numbers."
        ) from error


def has_our_header(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.readline(200).startswith("sequence,time_ns")


def read_caliscope_times_s(path: Path) -> dict[int, NDArray[np.float64]]:
    """Each camera's frame times in rising order, by the number in its name, from the earliest of all."""
    lines = path.read_text(encoding="utf-8-sig", errors="replace").lower().splitlines()
    top = next((n for n, line in enumerate(lines) if re.search("frame.?time", line) and "cam" in line), None)
    if top is None:
        return {}
    separator = max(",;\t|", key=lines[top].count)
    rows = csv.reader(lines[top:], delimiter=separator, skipinitialspace=True)
    header = [re.sub("[^a-z]", "", cell) for cell in next(rows)]
    times_s = defaultdict(list)
    for number, row in enumerate(rows, top + 2):
        if not "".join(row).strip():
            continue
        try:
            time_s = float(row[header.index("frametime")].replace(",", "."))
            if not math.isfinite(time_s) or any(cell.strip() for cell in row[len(header) :]):
                raise ValueError
            times_s[int(row[header.index("camid")].removesuffix(".0"))].append(time_s)
        except (ValueError, IndexError):
            raise BadInputError(
                f"{path}, line {number}: {lines[number - 1]!r} does not give a cam_id and a frame_time in "
                "seconds. Correct or remove that line."
            ) from None
    first_s = min(map(min, times_s.values()), default=0.0)
    return {camera: np.sort(times) - first_s for camera, times in times_s.items()}


def last_number(name: str) -> int | None:
    numbers = re.findall(r"[0-9]+", name)
    return int(numbers[-1]) if numbers else None
