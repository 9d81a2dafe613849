"""Measure human movement with ordinary cameras. `docs/api.md` describes these names."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that `rig --help` doesn't wait for NumPy, OpenCV and onnxruntime.
_HOMES = {
    "BoardFacts": "rig.pipeline.calibration.footage",
    "InputError": "rig.errors",
    "Result": "rig.pipeline.results.result",
    "Rig": "triangulate",
    "RigError": "rig.errors",
    "angles_from_file": "rig.pipeline.results.point_file",
    "calibrate": "rig.pipeline.calibration.calibrate",
    "measure": "rig.pipeline.results.result",
    "read_calibration": "rig.formats.calibration",
    "read_results": "rig.pipeline.results.folder",
    "reconstruct": "rig.people",
    "record": "rig.pipeline.recording.record",
    "replay": "rig.pipeline.replay.trial",
    "replay_people": "rig.pipeline.replay.trial",
    "write_calibration": "rig.formats.calibration",
    "write_results": "rig.pipeline.results.folder",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rig' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
