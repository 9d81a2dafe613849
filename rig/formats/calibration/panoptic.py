"""CMU Panoptic Studio's JSON."""

import json

from rig.formats.calibration.stored import Fields, File, Stored
from rig.problems import Problem


def recognises(file: File) -> bool:
    return file.text.startswith("{")


def read(file: File) -> Stored:
    try:
        cameras = json.loads(file.text).get("cameras")
    except (ValueError, RecursionError) as error:
        file.refuse(Problem("file_not_json", cause=error))
    if not isinstance(cameras, list) or not all(isinstance(camera, dict) for camera in cameras):
        file.refuse(Problem("json_without_cameras"))
    file.check_count(len(cameras))
    entries = []
    for place, camera in enumerate(cameras):
        fields = Fields(file, str(camera.get("name", place)), camera)
        entries.append(fields.entry(fields.lens(fields.size("resolution"), "K", "distCoef"), "R", "t"))
    return Stored(entries, "cm", "-y")
