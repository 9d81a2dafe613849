"""A rig to a file, without ever losing the file that was there."""

import itertools
import logging
import re
import shutil
import stat
from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from capture.atomic import atomic_write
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
        raise InputError("unknown_calibration_format", name=to, known=list(WRITERS))
    text = anipose.text(rig, metadata) if to == "anipose" else WRITERS[to](rig)
    return write_keeping(Path(path), text.encode())


def write_keeping(path: Path, content: bytes) -> Path | None:
    """Write a calibration's bytes. Returns where a different file at `path` was kept, under its date."""
    if path.exists() and path.read_bytes() == content:
        return None
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as staged:
        staged.write_bytes(content)
        return _keep_copy(path) if path.exists() else None


def kept_copies(path: Path) -> list[Path]:
    """The calibrations that were once at `path`, the latest first."""
    dated = re.compile(rf"{re.escape(path.stem)}-\d{{4}}-\d\d-\d\d-\d{{6}}(-\d+)?")
    found = (file for file in path.parent.glob(f"*{path.suffix}") if dated.fullmatch(file.stem))
    return sorted(found, key=lambda file: file.stem, reverse=True)


def _keep_copy(path: Path) -> Path:
    dated = f"{path.stem}-{datetime.fromtimestamp(path.stat().st_mtime):%Y-%m-%d-%H%M%S}"
    names = (path.with_stem(f"{dated}-{n}" if n > 1 else dated) for n in itertools.count(1))
    kept = next(name for name in names if not name.exists())
    with atomic_write(kept) as staged:
        shutil.copy2(path, staged)
        # A copy of a read-only file could not be flushed.
        staged.chmod(staged.stat().st_mode | stat.S_IWUSR)
    log.info("The earlier %s is now %s.", path.name, kept)
    return kept
