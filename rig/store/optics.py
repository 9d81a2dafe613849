"""The lens, zoom and orientation with which each phone filmed a trial, or was calibrated."""

from pathlib import Path

from capture.manifest import read_manifest
from capture.wire import OPTICS
from rig.formats.calibration import read_metadata


def filmed_optics(trial: Path) -> dict[str, dict[str, str]]:
    """By the camera's name. Cameras that have no choice of them are left out."""
    manifest = read_manifest(trial) if trial.is_dir() else None
    found = {
        camera.name: {setting: camera.granted[setting] for setting in OPTICS if setting in camera.granted}
        for camera in (manifest.cameras if manifest else ())
    }
    return {name: optics for name, optics in found.items() if optics}


def calibrated_optics(calibration: Path) -> dict[str, dict[str, str]]:
    """As `filmed_optics`, for the recording that the calibration was made from."""
    tables = read_metadata(calibration).get("cameras")
    return {
        str(table.get("name")): {setting: str(value) for setting, value in table["optics"].items()}
        for table in (tables.values() if isinstance(tables, dict) else ())
        if isinstance(table, dict) and isinstance(table.get("optics"), dict)
    }
