"""A rig to a file, without ever losing the file that was there."""

import itertools
import logging
import os
from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from rig.errors import InputError
from rig.formats.calibration import anipose, caliscope, opencv_yaml
from triangulate import Rig

log = logging.getLogger(__name__)

WRITERS: dict[str, Callable[[Rig], str]] = {
    "anipose": anipose.text,
    "pose2sim": anipose.pose2sim_text,
    "caliscope": caliscope.text,
    "opencv": opencv_yaml.text,
}


def write_calibration(
    path: str | Path, rig: Rig, *, metadata: Mapping[str, Any] | None = None, to: str = "anipose"
) -> Path | None:
    """Write `rig` in one of the `WRITERS`' formats; only Anipose's layout, which is ours, holds `metadata`.

    A different file at `path` is kept beside it under the date that it was made; that path is returned.
    """
    if to not in WRITERS:
        raise InputError(f"There is no format {to!r} to write. Choose from {', '.join(WRITERS)}.")
    path = Path(path)
    content = (anipose.text(rig, metadata) if to == "anipose" else WRITERS[to](rig)).encode()
    if path.exists() and path.read_bytes() == content:
        return None
    path.parent.mkdir(parents=True, exist_ok=True)
    staged = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with staged.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        kept = _move_aside(path) if path.exists() else None
        staged.replace(path)
    finally:
        staged.unlink(missing_ok=True)
    return kept


def _move_aside(path: Path) -> Path:
    dated = f"{path.stem}-{datetime.fromtimestamp(path.stat().st_mtime):%Y-%m-%d-%H%M%S}"
    names = (path.with_stem(f"{dated}-{n}" if n > 1 else dated) for n in itertools.count(1))
    kept = path.rename(next(name for name in names if not name.exists()))
    log.info("The earlier %s is now %s.", path.name, kept)
    return kept
