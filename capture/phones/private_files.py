"""Files that only their owner may read."""

import os
from pathlib import Path

from capture.atomic import atomic_write


def write_private(path: Path, content: bytes) -> None:
    """The folder is made if need be, and marked so that Git leaves it alone."""
    if not path.parent.is_dir():
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        (path.parent / ".gitignore").write_text("*\n", encoding="ascii")
    with (
        atomic_write(path) as draft,
        os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file,
    ):
        file.write(content)
