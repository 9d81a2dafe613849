"""The key to an export's codes: their secret, and what each stands for. It never leaves the lab."""

import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import msgspec

from capture.phones.private_files import write_private
from rig.errors import InputError

DEFAULT_KEY = Path("~/.surround-rig/export-key.json")
"""In the user's own folder, where it is copied with neither a study nor an export."""

_VERSION = 1
_SECRET_BYTES = 32


class ExportKey(msgspec.Struct, frozen=True):
    version: int
    secret: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}\Z")]
    codes: dict[str, str] = {}


def open_key(path: Path) -> ExportKey:
    """The key at `path`, which is made if there is none. A file that is no key is never replaced."""
    if not path.exists():
        _write(path, ExportKey(_VERSION, secrets.token_hex(_SECRET_BYTES)))
    try:
        key = msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=ExportKey)
    except (ValueError, IsADirectoryError) as error:
        raise InputError("not_an_export_key", path=path, cause=error) from None
    if key.version > _VERSION:
        raise InputError("written_by_newer_release", path=path)
    return key


def add_codes(path: Path, meanings: Mapping[str, str]) -> None:
    """The key is read again, since another export may have added its own codes meanwhile."""
    key = open_key(path)
    readable = {code: meaning.encode(errors="replace").decode() for code, meaning in meanings.items()}
    _write(path, ExportKey(key.version, key.secret, dict(sorted((key.codes | readable).items()))))


def _write(path: Path, key: ExportKey) -> None:
    write_private(path, msgspec.json.format(msgspec.json.encode(key)) + b"\n")
