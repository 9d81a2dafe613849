"""Measure human movement with ordinary cameras. `docs/reference/api.md` describes these names."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rig.calibration.board_facts import BoardFacts as BoardFacts
    from rig.errors import InputError as InputError
    from rig.errors import RigError as RigError
    from rig.formats.calibration import read_calibration as read_calibration
    from rig.formats.calibration import write_calibration as write_calibration
    from rig.model.result import Result as Result
    from rig.pipeline.angles import angles_from_file as angles_from_file
    from rig.pipeline.arrays import measure as measure
    from rig.pipeline.arrays import reconstruct as reconstruct
    from rig.pipeline.calibrate import calibrate as calibrate
    from rig.pipeline.export.folder import Export as Export
    from rig.pipeline.export.folder import export as export
    from rig.pipeline.gait import gait as gait
    from rig.pipeline.replay import replay as replay
    from rig.pipeline.replay import replay_people as replay_people
    from rig.pipeline.study.api import Study as Study
    from rig.pipeline.study.api import collect_study as collect_study
    from rig.pipeline.study.api import methods as methods
    from rig.pipeline.study.api import read_study as read_study
    from rig.pipeline.study.api import replay_study as replay_study
    from rig.pipeline.study.example import example_study as example_study
    from rig.recording.record import record as record
    from rig.store.results import read_results as read_results
    from rig.store.results import write_results as write_results
    from triangulate import Rig as Rig

# Loaded on first use, so that `rig --help` doesn't wait for NumPy, OpenCV and onnxruntime.
_HOMES = {
    "BoardFacts": "rig.calibration.board_facts",
    "Export": "rig.pipeline.export.folder",
    "InputError": "rig.errors",
    "Result": "rig.model.result",
    "Rig": "triangulate",
    "RigError": "rig.errors",
    "Study": "rig.pipeline.study.api",
    "angles_from_file": "rig.pipeline.angles",
    "calibrate": "rig.pipeline.calibrate",
    "collect_study": "rig.pipeline.study.api",
    "example_study": "rig.pipeline.study.example",
    "export": "rig.pipeline.export.folder",
    "gait": "rig.pipeline.gait",
    "measure": "rig.pipeline.arrays",
    "methods": "rig.pipeline.study.api",
    "read_calibration": "rig.formats.calibration",
    "read_results": "rig.store.results",
    "read_study": "rig.pipeline.study.api",
    "reconstruct": "rig.pipeline.arrays",
    "record": "rig.recording.record",
    "replay": "rig.pipeline.replay",
    "replay_people": "rig.pipeline.replay",
    "replay_study": "rig.pipeline.study.api",
    "write_calibration": "rig.formats.calibration",
    "write_results": "rig.store.results",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rig' has no attribute {name!r}")
    import_module("rig.opencv").check_opencv()
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
