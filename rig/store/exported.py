"""`export.toml`: what an exported trial was measured with, so that a replay elsewhere needs no flag."""

import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, cast

import msgspec

from capture.errors import BadInputError
from capture.toml_files import read_toml, toml_text
from rig.errors import InputError
from rig.model.kinetics import Kinetics, SignalFigures
from rig.model.motion import Keypoints
from rig.model.signals import SignalFile
from rig.store.kinetics import ARCHIVE, kinetics_arrays, read_kinetics
from rig.store.measured import archive_bytes
from rig.store.videos import TrialVideos

VERSION = 1
KIND = "export"
"""What the manifest of a whole export calls it."""
FILE_NAME = "export.toml"
CALIBRATION, SKELETON, STANDING, BIAS = "calibration.toml", "skeleton.toml", "standing", "bias.toml"
"""Each of these is used if it lies in the trial's folder, as is the archive of signals."""

_Number = Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)]


class Exported(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Every table is by camera."""

    version: int
    model: str | None = None
    """The pose model that found the keypoints, if it was one of ours."""
    weights: str | None = None
    people: int = 1
    cutoff_hz: _Number | None = None
    mass_kg: _Number | None = None
    shared_clock: bool = False
    offsets_s: dict[str, _Number] = {}
    """Those that were given, or that were found by the sound, which has stayed behind."""
    starts_s: dict[str, _Number] = {}
    """How much later than the first camera each began, by their own clocks."""
    first_frame_s: dict[str, _Number] = {}
    """The time of each video's first frame. The file itself counts from 0."""
    crops_px: dict[str, tuple[_Number, _Number]] = {}


@dataclass(frozen=True, eq=False)
class ExportedVideos(TrialVideos):
    """What the lab's videos said of their clocks, with the exported ones if there are any."""

    starts_s: Mapping[str, float] = field(default_factory=dict)

    @property
    def expected_starts_s(self) -> dict[str, float]:
        return dict(self.starts_s)

    def stamped(self, keypoints: Mapping[str, Keypoints]) -> bool:
        return self.shared_clock


def read_exported(trial: Path) -> Exported | None:
    """None for a trial that is no export."""
    if not (path := trial / FILE_NAME).is_file():
        return None
    try:
        return msgspec.convert(read_toml(path, VERSION), Exported)
    except BadInputError as error:
        raise InputError(error) from error
    except msgspec.ValidationError as error:
        raise InputError("exported_file_damaged", path=path, cause=error) from error


def write_exported(trial: Path, exported: Exported) -> None:
    tables = {name: value for name, value in msgspec.to_builtins(exported).items() if value != {}}
    (trial / FILE_NAME).write_text(toml_text(tables), encoding="utf-8", newline="\n")


def on_the_labs_clock(videos: TrialVideos, exported: Exported) -> TrialVideos:
    recordings = {
        camera: replace(video, time_s=video.time_s + exported.first_frame_s.get(camera, 0.0))
        for camera, video in videos.recordings.items()
    }
    return ExportedVideos(recordings, exported.shared_clock, videos.notes, exported.starts_s)


def write_signal_archive(trial: Path, kinetics: Kinetics) -> None:
    (trial / ARCHIVE).write_bytes(archive_bytes(kinetics_arrays(kinetics)))


def read_signal_archive(path: Path) -> SignalFile:
    """The streams, plates and marks that an exported trial is measured with again."""
    try:
        kinetics = read_kinetics(path.parent, cast(SignalFigures, {"contacts": []}))
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError("exported_file_damaged", path=path, cause=error) from None
    return SignalFile(path.name, kinetics.streams, kinetics.plates, kinetics.marks)
