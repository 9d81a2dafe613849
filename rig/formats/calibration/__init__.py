"""Calibrations, ours and other tools'. A format is told from a file's content, not its name."""

from rig.formats.calibration.reading import read_calibration, read_lenses, read_metadata, read_unit
from rig.formats.calibration.writing import WRITERS, write_calibration

__all__ = ["WRITERS", "read_calibration", "read_lenses", "read_metadata", "read_unit", "write_calibration"]
