"""MOT: OpenSim's table of angles through time."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from rig.errors import InputError
from rig.formats.markers import checked_times
from rig.formats.tables import key, numbers, read_text, split_cells
from rig.formats.text_rows import timed, write_rows


def read_mot(path: Path, to_degrees: bool = True) -> pd.DataFrame:
    """`time_s`, then the file's own columns. Unless they hold no angles, radians are turned `to_degrees`."""
    lines = read_text(path).splitlines()
    keys = [key(line) for line in lines[:200]]
    if "endheader" not in keys:
        raise InputError("not_mot", path=path)
    start = keys.index("endheader") + 1
    cells = split_cells(lines[start:], None, path, first_line=start + 1)
    if len(cells) < 2 or key(cells.iloc[0].iloc[0]) != "time":
        raise InputError("mot_without_table", path=path)
    if (short := (cells == "").any(axis="columns")).any():
        raise InputError("mot_row_short", path=path, line=short.idxmax())
    rows = cells.iloc[1:].set_axis(list(cells.iloc[0]), axis="columns")
    values = numbers(rows, path)
    angles = np.degrees(values[:, 1:]) if to_degrees and "indegrees_no" in keys[:start] else values[:, 1:]
    time_s = checked_times(values[:, 0], list(rows.index), path)
    return pd.DataFrame(np.column_stack([time_s, angles]), columns=["time_s", *rows.columns[1:]])


def write_mot(
    path: Path,
    angles: pd.DataFrame,
    remarks: Sequence[str] = (),
    title: str = "Joint angles",
    decimals: int = 3,
) -> None:
    """`angles` is `time_s`, then degrees."""
    header = [
        title,
        # Under version 1, OpenSim takes the first gap for 0 and drops every row after it.
        "version=3",
        "DataType=double",
        f"nRows={len(angles)}",
        f"nColumns={angles.shape[1]}",
        "inDegrees=yes",
        *remarks,
        "endheader",
        "\t".join(["time", *angles.columns[1:]]),
    ]
    values, head = angles.to_numpy(np.float64), "\n".join(header) + "\n"
    write_rows(path, head, len(values), lambda rows: timed(values[rows], decimals), "\t", gap="nan")
