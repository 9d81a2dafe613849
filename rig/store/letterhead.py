"""The clinic's name and logo, from `rig.toml` to the head of a page."""

from base64 import b64encode
from pathlib import Path

from rig.errors import InputError
from rig.model.clinic import Clinic

MOST_LOGO_BYTES = 500_000
"""Every page holds its own copy, and a study has a thousand pages."""
_HEAD_BYTES = 1024
"""A page names its letterhead within this many bytes of its start."""
_SIGNATURES = {b"\x89PNG\r\n\x1a\n": "image/png", b"\xff\xd8\xff": "image/jpeg"}
"""How each kind of file begins. SVG is not among them, since it may hold a script."""


def read_logo(path: Path) -> str:
    """The picture as a `data:` address. Its content says what kind it is, whatever its name."""
    import cv2
    import numpy as np

    if not path.is_file():
        raise InputError("logo_missing", path=path)
    if (size := path.stat().st_size) > MOST_LOGO_BYTES:
        raise InputError("logo_too_large", path=path, size_kb=size / 1000, most_kb=MOST_LOGO_BYTES / 1000)
    content = path.read_bytes()
    kind = next((kind for start, kind in _SIGNATURES.items() if content.startswith(start)), None)
    if not kind or cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_GRAYSCALE) is None:
        raise InputError("logo_not_a_picture", path=path)
    return f"data:{kind};base64,{b64encode(content).decode()}"


def lacks_letterhead(page: Path, clinic: Clinic | None) -> bool:
    """With no clinic, any letterhead will do: results keep theirs when they are replayed from elsewhere."""
    if clinic is None:
        return False
    with page.open("rb") as file:
        return clinic.digest.encode() not in file.read(_HEAD_BYTES)
