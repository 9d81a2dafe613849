"""`trial.toml`: what a trial says about itself. docs/trial-format.md describes each field."""

import json
import os
import tomllib
from pathlib import Path

import msgspec
import toml

from capture.errors import BadInputError
from capture.limits import MAX_SETTINGS_BYTES

VERSION = 1
FILE_NAME = "trial.toml"


class Gap(msgspec.Struct, frozen=True):
    """Frames that are missing between two times, in seconds from the trial's start."""

    from_s: float
    to_s: float
    frames: int
    reason: str


class ClockFit(msgspec.Struct, frozen=True):
    """A daemon's clock against the coordinator's: an offset at one of its times, and a drift."""

    at_ns: int = 0
    offset_ns: int = 0
    drift_ppm: float = 0.0
    uncertainty_ns: int = 0

    def coordinator_ns(self, stamp_ns: int) -> int:
        return stamp_ns + self.offset_ns + round((stamp_ns - self.at_ns) * self.drift_ppm * 1e-6)


class Skew(msgspec.Struct, frozen=True):
    """How far apart the first and the last camera's frames of one instant were."""

    median_ms: float
    max_ms: float


class CameraRecord(msgspec.Struct, frozen=True):
    name: str
    source: str = ""
    host: str = ""
    codec: str = ""
    size: tuple[int, int] = (0, 0)
    rate_hz: float = 0.0
    stamps: str = ""
    frames_stored: int = 0
    frames_lost: int = 0
    asked: dict[str, str] = {}
    granted: dict[str, str] = {}
    clock: ClockFit | None = None
    gaps: list[Gap] = []


class Manifest(msgspec.Struct, frozen=True):
    version: int = VERSION
    started: str = ""
    started_ns: int = 0
    stopped_ns: int | None = None
    ended: str = "interrupted"
    shared_clock: bool = True
    labels: dict[str, str] = {}
    skew: Skew | None = None
    cameras: list[CameraRecord] = []


def read_manifest(folder: Path) -> Manifest | None:
    path = folder / FILE_NAME
    if not path.is_file():
        return None
    if path.stat().st_size > MAX_SETTINGS_BYTES:
        raise BadInputError(f"{path} is past the limit of 16 MiB. Move it aside if it is not a trial's.")
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if isinstance(version := table.get("version"), int) and version > VERSION:
            raise BadInputError(
                f"{path} has format version {version}, and this program knows {VERSION}. Update surround-rig."
            )
        if isinstance(labels := table.get("labels"), dict):
            # Someone who adds labels by hand writes `subject = 12`.
            table["labels"] = {key: str(value) for key, value in labels.items()}
        return msgspec.convert(table, Manifest)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, msgspec.ValidationError) as error:
        raise BadInputError(f"{path} can't be read: {error}. Correct that line.") from error


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """Replace the file in one step, so that a crash or a full disk leaves the last whole version."""
    encoder = toml.TomlEncoder()
    # The library's own quoting mangles backslashes and no-break spaces. JSON's is valid TOML but for DEL.
    encoder.dump_funcs[str] = lambda text: json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
    draft = folder / f".{FILE_NAME}.draft"
    try:
        with draft.open("w", encoding="utf-8", errors="replace", newline="\n") as file:
            file.write(toml.dumps(msgspec.to_builtins(manifest), encoder))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(folder / FILE_NAME)
    finally:
        draft.unlink(missing_ok=True)
