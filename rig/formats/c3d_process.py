"""Reads one C3D file with ezc3d, in a process of its own, and pickles what it found to stdout.

A damaged parameter can make ezc3d crash, loop or ask for all memory. Here that costs only this process.
"""

import pickle
import sys
from pathlib import Path

import ezc3d
import numpy as np


def main(path: Path) -> None:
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
    found = xyz, header["first_frame"], header["frame_rate"], texts, list(file["parameters"])
    pickle.dump(found, sys.stdout.buffer)


def _cap_memory(file_bytes: int) -> None:
    """To far more than any whole file of this size needs. Only Linux enforces such a cap."""
    if sys.platform == "linux":
        import resource

        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        if soft == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_AS, (used + 2**29 + 200 * file_bytes, hard))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
