"""`trial.toml`: what a trial says about itself. docs/reference/trial-format.md describes each field."""

from pathlib import Path

import msgspec

from capture.atomic import atomic_write
from capture.errors import BadInputError
from capture.toml_files import read_toml, toml_text
from capture.wire import Ns

VERSION = 1
FILE_NAME = "trial.toml"


class Gap(msgspec.Struct, frozen=True):
    """Frames that are missing between two times, in seconds from the trial's start."""

    from_s: float
    to_s: float
    frames: int
    reason: str


class ClockRecord(msgspec.Struct, frozen=True):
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
    clock: ClockRecord | None = None
    gaps: list[Gap] = []


class SignalRecord(msgspec.Struct, frozen=True):
    """A stream that was recorded beside the cameras. Its gaps count samples, in `frames`."""

    name: str
    file: str
    """In the trial's `signals` folder."""
    rate_hz: float = 0.0
    channels: int = 0
    samples_stored: int = 0
    gaps: list[Gap] = []


class MarkRecord(msgspec.Struct, frozen=True):
    """A moment, in seconds from the trial's start."""

    time_s: float
    text: str


class Manifest(msgspec.Struct, frozen=True):
    version: int = VERSION
    started: str = ""
    started_ns: Ns = 0
    started_unix_ns: int | None = None
    stopped_ns: Ns | None = None
    ended: str = "interrupted"
    shared_clock: bool = True
    labels: dict[str, str] = {}
    warnings: list[str] = []
    skew: Skew | None = None
    cameras: list[CameraRecord] = []
    signals: list[SignalRecord] = []
    marks: list[MarkRecord] = []


def read_manifest(folder: Path) -> Manifest | None:
    path = folder / FILE_NAME
    if not path.is_file():
        return None
    tables = read_toml(path, VERSION)
    try:
        if isinstance(labels := tables.get("labels"), dict):
            # Someone who adds labels by hand writes `subject = 12`.
            tables["labels"] = {key: str(value) for key, value in labels.items()}
        return msgspec.convert(tables, Manifest)
    except ValueError as error:
        raise BadInputError(f"{path} can't be read: {error}. Correct that line.") from error


def write_manifest(folder: Path, manifest: Manifest) -> None:
    tables = msgspec.to_builtins(manifest)
    # The library leaves out an empty table inside an array of tables, so that would not read back.
    tables["cameras"] = [{key: v for key, v in camera.items() if v != {}} for camera in tables["cameras"]]
    tables = {key: value for key, value in tables.items() if value or key not in ("signals", "marks")}
    with atomic_write(folder / FILE_NAME) as temporary:
        temporary.write_text(toml_text(tables), encoding="utf-8", errors="replace", newline="\n")
