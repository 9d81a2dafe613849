"""`rig plate`: where a force plate lies, from a board on its corner. The calibration keeps it."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from rig.calibration.board_facts import BoardFacts
from rig.calibration.from_board import floor_in
from rig.calibration.plate import plate_under_board
from rig.errors import InputError
from rig.formats.calibration import read_calibration, write_calibration
from rig.formats.calibration.plates import is_plate, plate_corners_m, with_plates
from rig.pipeline.footage import footage_for
from rig.progress import Progress, silent
from rig.store.replacing import our_metadata
from triangulate import Floats


def place_plate(
    trial: Path,
    name: str,
    size_mm: str,
    board: BoardFacts,
    calibration: Path,
    z_up: bool = False,
    camera_map: Mapping[str, str] | None = None,
    progress: Progress = silent,
) -> Floats:
    """Add the plate to the calibration, whose earlier file is kept, and return its (4, 3) corners."""
    found = re.fullmatch(r"\s*(\d+\.?\d*)\s*[xX×*]\s*(\d+\.?\d*)\s*", size_mm)
    size_m = np.array(found.groups() if found else (0, 0), float) / 1000
    if not is_plate(plate_under_board(np.eye(4), np.zeros(2), size_m, z_up)):
        raise InputError("plate_size_malformed", size=size_mm)
    rig, metadata = read_calibration(calibration), our_metadata(calibration)
    if not metadata:
        raise InputError("plate_needs_our_calibration", path=calibration)
    paired, footage = footage_for(rig, trial, board, camera_map or {}, progress)
    pattern_m = footage.square_m * np.array([footage.board.columns, footage.board.rows])
    corners_m = plate_under_board(floor_in(paired, footage), pattern_m, size_m, z_up)
    plates = plate_corners_m(metadata, calibration) | {name.strip(): corners_m}
    write_calibration(calibration, rig, metadata=with_plates(metadata, plates))
    return corners_m
