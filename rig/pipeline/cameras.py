"""The calibrated cameras that a trial is measured with."""

import logging
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rig.errors import InputError
from rig.formats.calibration import read_calibration, read_metadata
from rig.model.notes import Note
from rig.reconstruction.cameras import Origins
from rig.reconstruction.vertical import doubt_by_cameras
from rig.store.pairing import pair_cameras
from rig.store.trials import TrialFiles, nearest_calibration
from rig.units import parse_up
from triangulate import Rig

log = logging.getLogger(__name__)

_MOST_NAMED = 8


@dataclass(frozen=True, eq=False)
class PairedCameras:
    pairs: dict[str, str]
    """Each recording in use -> its camera's name. With one, the angles are those of its picture."""
    rig: Rig | None = None
    """Those cameras, in that order; None for one camera with no calibration."""
    file: Path | None = None
    notes: tuple[Note, ...] = ()
    """On the cameras and recordings that play no part, a weak calibration, and a vertical that is none."""
    up_assumed: bool = False
    whole: Rig | None = None
    """The calibration with all its cameras, which is the same whichever of them a trial has."""

    def origins(self, trial: Path, cameras: Sequence[str], flags: Sequence[str] = ()) -> Origins:
        recordings = {camera: name for name, camera in self.pairs.items()}
        folder, file = (shlex.quote(str(path)) for path in (trial, self.file or "FILE"))
        return Origins([recordings[camera] for camera in cameras], folder, file, self.up_assumed, flags)

    @property
    def checks_mm(self) -> dict[str, float]:
        """What `rig calibrate` measured on frames that it held out."""
        checks = read_metadata(self.file).get("checks", {}) if self.file else {}
        return {
            f"calibration_{name.removesuffix('_mm')}": value
            for name, value in (checks.items() if isinstance(checks, dict) else ())
            if name.endswith("_mm") and isinstance(value, float)
        }


def find_calibration(trial: TrialFiles, names: Sequence[str], default: Path | None) -> Path:
    if (found := nearest_calibration(trial) or default) is None:
        raise InputError("trial_without_calibration", path=trial.path, cameras=len(names), camera=names[0])
    log.info("Calibration: %s", found)
    return found


def paired_cameras(
    names: Sequence[str],
    calibration: Rig | str | Path | None,
    only: str | None,
    camera_map: Mapping[str, str],
    unit: str | None,
    up: str | None,
) -> PairedCameras:
    """The recordings of these names, or the `only` one, with their cameras."""
    chosen = [_one_camera(only, names)] if only else names
    if calibration is None:
        return PairedCameras({name: name for name in chosen})
    rig = calibration if isinstance(calibration, Rig) else read_calibration(calibration, unit)
    pairs = {name: c for name, c in pair_cameras(names, rig.names, camera_map).items() if name in chosen}
    if len(pairs) < min(2, len(chosen)):
        raise InputError("too_few_cameras_calibrated", cameras=chosen)
    notes = _unused(chosen, rig.names, pairs) if len(chosen) > 1 else ()
    file = None if isinstance(calibration, Rig) else Path(calibration)
    metadata = read_metadata(file) if file else {}
    if metadata.get("verdict") == "limited":
        # 0.1.0 names no evidence: it had only boards.
        from_people = metadata.get("evidence") == "people"
        notes = (*notes, Note("calibration_limited", from_people=from_people))
    up_assumed = up is None and file is not None and "up" not in metadata
    if up is not None:
        rig = replace(rig, up=parse_up(up))
    elif up_assumed and (doubt := doubt_by_cameras(rig)):
        rig, notes = replace(rig, up=None), (*notes, doubt)
    log.info("Cameras: %s", pairs_text(pairs))
    return PairedCameras(pairs, rig.select(pairs.values()), file, notes, up_assumed, rig)


def pairs_text(pairs: Mapping[str, str]) -> str:
    return ", ".join(name if name == camera else f"{name} = {camera}" for name, camera in pairs.items())


def _unused(recordings: Sequence[str], cameras: Sequence[str], pairs: dict[str, str]) -> tuple[Note, ...]:
    notes = []
    if spare := [name for name in recordings if name not in pairs]:
        notes.append(Note("recordings_unused", recordings=spare))
    if absent := [name for name in cameras if name not in pairs.values()]:
        notes.append(
            Note(
                "cameras_unused",
                cameras=absent,
                used=len(pairs),
                calibrated=len(cameras),
                many=len(absent) > _MOST_NAMED,
            )
        )
    return tuple(notes)


def _one_camera(wanted: str, names: Sequence[str]) -> str:
    try:
        return pair_cameras([wanted], names)[wanted]
    except InputError:
        raise InputError("camera_unknown", camera=wanted, known=names) from None
