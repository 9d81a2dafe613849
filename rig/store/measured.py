"""`measured.npz`: a result's numbers before they were rounded for its tables.

With it, new labels or events are analysed without measuring again, and give what a whole replay would.
"""

import io
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rig.model.angles import Angles
from rig.model.corrections import Timeline
from rig.model.motion import Points, Views
from rig.model.result import Result
from triangulate import Camera, Lens, Rig

MEASURED = "measured.npz"

_VERSION = 1
_READINGS = ("degrees", "reasons", "sd_deg", "random_sd_deg")
_PICTURE = ("pixels", "obliquity_deg", "facing")


def measured_bytes(result: Result) -> bytes:
    source = result.source
    arrays = {"version": _VERSION, "time_s": result.time_s}
    arrays |= {name: getattr(result.readings, name) for name in _READINGS}
    if raw := result.raw_readings:
        arrays |= {"raw_degrees": raw.degrees, "raw_sd_deg": raw.sd_deg}
    arrays |= timeline_arrays(result.timeline, "timeline_") if result.timeline else {}
    if not isinstance(source, Points):
        arrays |= {} if source.unsmoothed_px is None else {"unsmoothed": source.unsmoothed_px}
        return archive_bytes(arrays | {name: getattr(source, name) for name in _PICTURE})
    arrays |= {"xyz_m": source.xyz_m, "point_reasons": source.reasons}
    arrays |= {"unsmoothed": source.unsmoothed_m} if source.views else {}
    for number, camera in enumerate(source.views.rig if source.views else ()):
        arrays |= camera_arrays(camera, number)
    return archive_bytes(arrays)


def unrounded(result: Result, folder: Path) -> Result:
    """A result that was read from its tables, made exact. Those from before 0.3.0 stay as they are.

    Its points' views have the cameras, which the report draws, and the unsmoothed points, but no pixels.
    """
    if not (folder / MEASURED).is_file():
        return result
    with np.load(folder / MEASURED) as file:
        if file["version"] > _VERSION:
            raise ValueError(f"{MEASURED} is of a newer version")
        time_s, source = file["time_s"], result.source
        readings = Angles(result.readings.definitions, *(file[name] for name in _READINGS))
        if result.raw_readings:
            raw = replace(readings, degrees=file["raw_degrees"], sd_deg=file["raw_sd_deg"])
            result = replace(result, raw_readings=raw)
        if isinstance(source, Points):
            source = replace(source, time_s=time_s, xyz_m=file["xyz_m"], reasons=file["point_reasons"])
            if "camera_0_0" in file:
                rig = Rig(tuple(camera_from(file, *each) for each in enumerate(result.summary["cameras"])))
                no_pixels = np.empty((len(rig), 0, len(source.joints), 2))
                unsmoothed_m = file.get("unsmoothed", source.xyz_m[:0])
                source = replace(
                    source, views=Views(rig, no_pixels, unsmoothed_m, result.summary["cutoff_hz"])
                )
        else:
            source = replace(
                source, unsmoothed_px=file.get("unsmoothed"), **{name: file[name] for name in _PICTURE}
            )
    return replace(result, time_s=time_s, readings=readings, source=source)


def stored_timeline(folder: Path) -> Timeline | None:
    if not (folder / MEASURED).is_file():
        return None
    with np.load(folder / MEASURED) as file:
        return timeline_from(file, "timeline_") if "timeline_time_s" in file else None


def timeline_arrays(timeline: Timeline, prefix: str) -> dict[str, Any]:
    arrays: dict[str, Any] = {"time_s": timeline.time_s, "person": timeline.person}
    for name, table in (("frames", timeline.frames), ("boxes_px", timeline.boxes_px)):
        arrays |= {f"{name}_of": np.array(list(table), str), name: np.array(list(table.values()))}
    return {prefix + name: array for name, array in arrays.items()}


def timeline_from(arrays: Mapping[str, Any], prefix: str) -> Timeline:
    frames, boxes_px = (
        dict(zip(arrays[f"{prefix}{name}_of"].tolist(), arrays[prefix + name], strict=True))
        for name in ("frames", "boxes_px")
    )
    return Timeline(arrays[f"{prefix}time_s"], str(arrays[f"{prefix}person"]), frames, boxes_px)


def archive_bytes(arrays: Mapping[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def camera_arrays(camera: Camera, number: int) -> dict[str, Any]:
    lens = camera.lens
    parts = camera.rotation, camera.translation_m, lens.size, lens.matrix, lens.distortions, lens.fisheye
    return {f"camera_{number}_{place}": part for place, part in enumerate(parts)}


def camera_from(arrays: Mapping[str, Any], number: int, name: str) -> Camera:
    rotation, translation_m, size, *lens, fisheye = (arrays[f"camera_{number}_{place}"] for place in range(6))
    matrix, distortions = lens
    return Camera(
        name, Lens(tuple(size.tolist()), matrix, distortions, bool(fisheye)), rotation, translation_m
    )
