"""Caliscope's `camera_array.toml`, and the `config.toml` of its older versions."""

import logging
import re
from typing import Any

from capture.toml_files import toml_text
from rig.formats.calibration.anipose import camera_table
from rig.formats.calibration.stored import Fields, File, Stored
from rig.problems import Problem
from triangulate import Rig

log = logging.getLogger(__name__)


def recognises(file: File) -> bool:
    return any({"cam_id", "port", "rotation_count"} & table.keys() for table in _cameras(file).values())


def read(file: File) -> Stored:
    file.check_count(len(_cameras(file)))
    entries = []
    for number, table in _cameras(file).items():
        given = {key: value for key, value in table.items() if value != "null"}
        fields = Fields(file, str(given.get("name", f"cam_{number}")), given)
        if given.get("ignore") is True or not {"matrix", "distortions", "rotation"} & given.keys():
            log.info("%s: camera %s is ignored or not calibrated there.", file.path, fields.camera)
            continue
        lens = fields.lens(fields.size("size"), "matrix", "distortions")
        entries.append(fields.entry(lens, "rotation", "translation"))
    return Stored(entries, "m")


def text(rig: Rig) -> str:
    """Caliscope knows a camera by a number: the last in its name, if those differ, or else its place."""
    numbers = [int(digits[-1]) for name in rig.names if (digits := re.findall("[0-9]{1,9}", name))]
    if len(set(numbers)) < len(rig):
        numbers = list(range(len(rig)))
        pairs = ", ".join(f"{name} is cam_{number}" for number, name in enumerate(rig.names))
        log.warning(Problem("caliscope_numbers", pairs=pairs))
    cameras = {
        str(number): {"cam_id": number, "rotation_count": 0, "ignore": False, **camera_table(camera)}
        for number, camera in zip(numbers, rig, strict=True)
    }
    return toml_text({"cameras": cameras})


def _cameras(file: File) -> dict[str, dict[str, Any]]:
    tables = file.tables.get("cameras")
    if not isinstance(tables, dict):
        tables = {key[4:]: table for key, table in file.tables.items() if key.startswith("cam_")}
    return {number: table for number, table in tables.items() if isinstance(table, dict)}
