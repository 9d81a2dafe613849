"""TRC: marker paths as tab-separated text, Y up, as OpenSim and Pose2Sim keep them."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from rig.errors import InputError
from rig.formats.markers import NO_VERTICAL, Y_UP, MarkerTable, checked_times
from rig.formats.tables import key, numbers, read_text, split_cells
from rig.formats.text_rows import timed, with_decimals, write_rows
from rig.model.motion import Points
from rig.signal.sampling import rate_of


def read_trc(path: Path) -> MarkerTable:
    text = read_text(path)
    lines = text.splitlines()
    cells = split_cells(lines, "\t", path)
    head = cells.head(20).to_numpy().tolist()
    starts = [key(row[0]) for row in head]
    if "frame" not in starts or "datarate" not in starts[: starts.index("frame")]:
        raise InputError("not_trc", path=path)
    at, names = starts.index("datarate"), starts.index("frame")
    # Some writers double the tabs, to line the values up under their titles.
    titles, said = ([cell for cell in row if cell] for row in head[at : at + 2])
    titles, said = (titles, said) if len(titles) == len(said) else head[at : at + 2]
    header = dict(zip(map(key, titles), said, strict=True))
    labels = tuple(label for label in head[names][2:] if label)
    width = 2 + 3 * len(labels)
    rows = cells.iloc[names + 2 :]
    if rows.empty or not labels:
        raise InputError("trc_empty", path=path)
    if (rows.iloc[:, width:] != "").any(axis=None):
        raise InputError("trc_too_wide", path=path, markers=len(labels))
    promised = int(header["numframes"]) if re.fullmatch(r"\d{1,18}", header.get("numframes", "")) else 0
    # Pose2Sim has counted one frame too many. A last line without its end may have lost digits.
    cut_short = not text.endswith("\n") and lines[-1].count("\t") < width - 1
    if len(rows) < promised - 1 or cut_short:
        raise InputError("trc_cut_short", path=path, frames=len(rows), promised=promised)
    values = numbers(rows.reindex(columns=range(1, width), fill_value=""), path)
    return MarkerTable(
        labels,
        checked_times(values[:, 0], list(rows.index), path),
        values[:, 1:].reshape(len(rows), -1, 3),
        header.get("units", "").casefold() or None,
        None if NO_VERTICAL in lines[0] else Y_UP,
    )


def write_trc(path: Path, points: Points) -> None:
    frames, count = points.xyz_m.shape[:2]
    rate = f"{rate_of(points.time_s) or 1.0:.6g}"
    labels = [re.sub(r"\s+|^[=+\-@]", "_", joint) for joint in points.joints]
    header = [
        f"PathFileType\t4\t(X/Y/Z)\t{path.name}" + (f" ({NO_VERTICAL})" if points.up is None else ""),
        "DataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits\tOrigDataRate\tOrigDataStartFrame\tOrigNumFrames",
        f"{rate}\t{rate}\t{frames}\t{count}\tm\t{rate}\t1\t{frames}",
        "Frame#\tTime\t" + "".join(f"{label}\t\t\t" for label in labels),
        "\t\t" + "".join(f"X{n}\tY{n}\tZ{n}\t" for n in range(1, count + 1)),
        "",
    ]
    values = np.column_stack([points.time_s, points.stood_up(Y_UP).reshape(frames, -1)])
    frame_numbers, decimals = np.arange(1, frames + 1, dtype=np.float64), points.decimals

    def cells(rows: slice) -> list[Any]:
        # OpenSim's reader drops a row's last cell if it is empty, so each row ends in a tab.
        return [with_decimals(frame_numbers[rows], 0), *timed(values[rows], decimals), ""]

    write_rows(path, "\n".join(header) + "\n", frames, cells, "\t")
