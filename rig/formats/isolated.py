"""Reading with a native library in a process of its own, which runs this file.

A damaged file can make ezc3d or HDF5 crash, loop deaf to Ctrl-C, or ask for all memory. Here that costs only
that process.
"""

import json
import logging
import pickle
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

log = logging.getLogger(__name__)

_SLOWEST_START_S, _SLOWEST_BYTES_PER_S = 60, 200_000
_C3D_GROUPS = ("ANALOG", "EVENT", "FORCE_PLATFORM", "PROCESSING", "ROTATION", "THEIA3D")


def read_isolated(reader: Callable[[Path], Any], path: Path) -> Any:
    """What one of this file's readers returns. None if it failed, or took too long."""
    timeout_s = _SLOWEST_START_S + path.stat().st_size / _SLOWEST_BYTES_PER_S
    with TemporaryDirectory() as spare:
        # On Windows, ezc3d opens only ASCII paths.
        plain = path if path.name.isascii() else shutil.copyfile(path, Path(spare, "plain"))
        # -P keeps this file's neighbours from standing in for modules of the same name.
        command = [sys.executable, "-P", __file__, reader.__name__, plain.name]
        try:
            done = subprocess.run(
                command, cwd=plain.parent, capture_output=True, check=True, timeout=timeout_s
            )
        except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
            log.debug("%s\n%s", error, (error.stderr or b"").decode(errors="replace"))
            return None
    return pickle.loads(done.stdout)


def sleap_names(path: Path) -> tuple[tuple[str, ...], list[str] | None]:
    """Of the points, and of the axes where the file gives them."""
    import h5py

    _cap_memory(path.stat().st_size)
    with h5py.File(path) as file:
        axes = file["tracks"].attrs.get("dims")
        return tuple(file["node_names"].asstr("utf-8")), None if axes is None else list(json.loads(axes))


def pandas_table(path: Path) -> tuple[Any, list[tuple[Any, Any]]]:
    """The row numbers, and each block's column names and values. The `table` layout pickles the names."""
    import h5py

    _cap_memory(path.stat().st_size)
    with h5py.File(path) as file:
        group = next(node for node in file.values() if "pandas_type" in node.attrs)
        if "table" in group:
            rows, attributes = group["table"][()], group["table"].attrs
            return rows["index"], [(bytes(attributes[f"{n}_kind"]), rows[n]) for n in rows.dtype.names[1:]]
        blocks = []
        for block in (f"block{number}" for number in range(group.attrs["nblocks"])):
            levels = [
                group[f"{block}_items_level{i}"].asstr("utf-8")[()][group[f"{block}_items_label{i}"][()]]
                for i in range(group.attrs[f"{block}_items_nlevels"])
            ]
            blocks.append((list(zip(*levels, strict=True)), group[f"{block}_values"][()].astype(float)))
        return group["axis1"][()].astype(float), blocks


def c3d_content(path: Path) -> tuple[Any, ...]:
    import ezc3d
    import numpy as np

    _cap_memory(path.stat().st_size)
    file = ezc3d.c3d(str(path))
    header, point = file["header"]["points"], file["parameters"]["POINT"]
    xyz = file["data"]["points"][:3].T.copy()
    xyz[file["data"]["meta_points"]["residuals"][0].T < 0] = np.nan
    texts = {
        # Old files name their markers in a local code page, which would be no valid text to write out.
        name: [text.encode(errors="replace").decode() for text in parameter["value"]]
        for name, parameter in point.items()
        if parameter.get("type") == ezc3d.ezc3d.CHAR
    }
    groups = {
        name: {key: part["value"] for key, part in group.items() if "value" in part and name in _C3D_GROUPS}
        for name, group in file["parameters"].items()
    }
    analogs = file["data"]["analogs"][0], file["header"]["analogs"]["frame_rate"]
    poses = np.moveaxis(file["data"]["rotations"], (3, 2), (0, 1))
    return xyz, header["first_frame"], header["frame_rate"], texts, groups, analogs, poses


def _cap_memory(file_bytes: int) -> None:
    """To far more than any whole file of this size needs. Only Linux enforces such a cap."""
    if sys.platform == "linux":
        import resource

        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        if soft == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_AS, (used + 2**29 + 200 * file_bytes, hard))


if __name__ == "__main__":
    pickle.dump(globals()[sys.argv[1]](Path(sys.argv[2])), sys.stdout.buffer)
