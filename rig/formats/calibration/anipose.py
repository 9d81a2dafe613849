"""Anipose's TOML: ours, FreeMoCap's and, with its own habits, Pose2Sim's."""

import base64
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from capture.toml_files import toml_text
from rig.errors import InputError
from rig.formats.calibration.stored import Fields, File, Stored, rotation_vector
from rig.formats.calibration.timing import read_timing, timing_table
from rig.problems import Problem
from rig.units import axis_name
from triangulate import Camera, Floats, Rig, parameters

FORMAT_VERSION = 1


def recognises(file: File) -> bool:
    return any(
        isinstance(table, dict) and {"matrix", "size"} & table.keys() for table in file.tables.values()
    )


def read(file: File) -> Stored:
    tables = {key: table for key, table in file.tables.items() if isinstance(table, dict)}
    metadata = tables.pop("metadata", {})
    if metadata.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        file.refuse(Problem("file_version_newer", version=FORMAT_VERSION))
    file.check_count(len(tables))
    entries = []
    for key, table in tables.items():
        fields = Fields(file, str(table.get("name", key)), table)
        lens = fields.lens(fields.size("size"), "matrix", "distortions")
        timing = read_timing(fields, metadata)
        entries.append(replace(fields.entry(lens, "rotation", "translation"), timing=timing))
    if "unit" not in metadata and all(_is_pose2sim(key, table) for key, table in tables.items()):
        return Stored(entries, "m", "z", metadata=metadata)
    unit, up = file.unit_and_up(metadata)
    covariance = (
        _unpacked(file, metadata.pop("covariance"), len(entries)) if "covariance" in metadata else None
    )
    return Stored(entries, unit, up, covariance, metadata)


def text(rig: Rig, metadata: Mapping[str, Any] | None = None) -> str:
    digits = len(str(len(rig)))
    ours = {
        "format_version": FORMAT_VERSION,
        "unit": "m",
        "up": axis_name(rig.up),
        "covariance": None if rig.covariance is None else _packed(rig.covariance),
    }
    cameras = {
        f"cam_{i:0{digits}}": camera_table(camera) | timing_table(camera.timing)
        for i, camera in enumerate(rig)
    }
    return toml_text({**cameras, "metadata": {**(metadata or {}), **ours}})


def pose2sim_text(rig: Rig) -> str:
    tables = {}
    for camera in rig:
        if camera.lens.fisheye:
            raise InputError("fisheye_for_pose2sim", camera=camera.name)
        if camera.name == "metadata":
            raise InputError("metadata_camera_for_pose2sim")
        table = tables[camera.name] = camera_table(camera)
        table["size"] = [float(side) for side in camera.lens.size]
        if not camera.lens.distortions[4:].any():
            table["distortions"] = camera.lens.distortions[:4]
    # Without `unit`, a reader takes the file for Z up, as Pose2Sim does.
    doubt = {} if axis_name(rig.up) == "z" else {"unit": "m", "up": axis_name(rig.up)}
    return toml_text({**tables, "metadata": {"adjusted": False, **doubt}})


def camera_table(camera: Camera) -> dict[str, Any]:
    return {
        "name": camera.name,
        "size": camera.lens.size,
        "matrix": camera.lens.matrix.astype(float),
        "distortions": camera.lens.distortions.astype(float),
        "rotation": rotation_vector(camera.rotation),
        "translation": camera.translation_m.astype(float),
        "fisheye": camera.lens.fisheye,
    }


def _is_pose2sim(key: str, table: Mapping[str, Any]) -> bool:
    """Two of its three habits, since cameras are often renamed by hand to match their videos."""
    four_terms = np.size(table["distortions"]) == 4 and not table.get("fisheye")
    return sum((table.get("name") == key, four_terms, isinstance(table["size"][0], float))) >= 2


def _packed(covariance: Floats) -> str:
    """The lower triangle, row by row, as little-endian doubles: as text, 64 cameras would pass 16 MiB."""
    return base64.b64encode(covariance[np.tril_indices(len(covariance))].astype("<f8").tobytes()).decode()


def _unpacked(file: File, packed: Any, cameras: int) -> Floats:
    try:
        lower = np.frombuffer(base64.b64decode(packed, validate=True), "<f8")
    except (TypeError, ValueError):
        lower = np.empty(0)
    side = parameters.COUNT * cameras
    if side * (side + 1) != 2 * len(lower) or not np.isfinite(lower).all():
        file.refuse(Problem("covariance_misfit", cameras=cameras))
    covariance = np.zeros((side, side))
    covariance[np.tril_indices(side)] = lower
    return covariance + np.tril(covariance, -1).T
