"""How a result names the content of an input."""

import hashlib
from pathlib import Path


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()
