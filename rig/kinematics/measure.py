"""From a person's points to a `Result`: angles, their summary, and what produced them."""

from dataclasses import replace
from functools import cache
from importlib.metadata import version

import msgspec
import numpy as np

from rig.kinematics.centre_of_mass import centre_series
from rig.kinematics.one_camera import picture_angles
from rig.kinematics.rates import angular_velocities
from rig.kinematics.series import joint_angles
from rig.kinematics.summary import summarise, totals
from rig.limits import check_pace, check_times
from rig.model.angles import Angles
from rig.model.events import stored
from rig.model.motion import PicturePoints, Points
from rig.model.result import Provenance, Result
from rig.model.skeleton import Skeleton
from rig.model.summary import FORMAT_VERSION, Summary, Viewpoint, definition_of
from rig.signal.cutoff import choose_cutoff
from rig.signal.sampling import rate_of
from triangulate import Camera, Floats

_UNKNOWN = Provenance()
_SD_OF_VIEWS = (
    "Each SD has a random part, from the scatter of the keypoints, the geometry of the rays, what is unknown "
    "of the cameras' clocks and, where the calibration has one, its covariance. To that it adds how far pose "
    "networks and the angle's definition lay from marker labs in published recordings."
)
_SD_OF_JITTER = (
    "Each SD has a random part, from the points' jitter between frames. To that it adds how far the angle's "
    "definition lay from marker labs, and a pose network's error unless the file has a lab's pelvis markers."
)
_SD_OF_PICTURE = (
    "Each SD has a random part, from the keypoints' jitter. To that it adds the error of reading a 3D "
    "movement in a flat picture, and how far pose networks and the definition lay from marker labs."
)


def measure_points(points: Points, provenance: Provenance = _UNKNOWN) -> Result:
    """Every angle of one person's 3D points."""
    _check_timing(
        points.xyz_m if points.views is None else points.views.unsmoothed_m, points.time_s, points.skeleton
    )
    cameras = list(points.views.rig.names) if points.views else []
    result = _result(points.time_s, joint_angles(points), points, cameras, provenance)
    if points.views:
        result.summary["cutoff_hz"] = points.views.cutoff_hz
    if points.events or points.first_frame:
        result.summary["first_frame"], result.summary["file_events"] = (
            points.first_frame,
            stored(points.events),
        )
    rates = angular_velocities(result.readings, points.time_s, result.summary.get("cutoff_hz", 0.0))
    return replace(result, rates=rates, centre=centre_series(points)).noting(*points.notes)


def measure_picture(
    pixels: Floats,
    time_s: Floats,
    skeleton: Skeleton,
    size: tuple[int, int] | None = None,
    camera: Camera | None = None,
    provenance: Provenance = _UNKNOWN,
    cutoff_hz: float | None = None,
    filmed_hz: float = np.inf,
) -> Result:
    """Flexion angles in the picture, from one person's unsmoothed (frame, joint, 2) keypoints, NaN = unseen.

    A point outside a picture of this `size` is the detector's guess, and is dropped. With a calibrated
    `camera`, the lens's distortion is taken out.
    """
    seen = np.isfinite(pixels)
    if size is not None:
        seen &= (pixels >= -0.5) & (pixels <= np.subtract(size, 0.5))
    pixels = np.where(seen.all(axis=-1, keepdims=True), pixels, np.nan)
    _check_timing(pixels, time_s, skeleton)
    if camera is not None:
        rays = camera.lens.rays(pixels)
        depth = np.where(rays[..., 2:] > 0, rays[..., 2:], np.nan)
        pixels = camera.lens.focal_px * rays[..., :2] / depth + camera.lens.matrix[:2, 2]
    if cutoff_hz is None:
        cutoff_hz = choose_cutoff(pixels, rate_of(time_s), skeleton, filmed_hz=filmed_hz)
    readings, picture = picture_angles(pixels, time_s, skeleton, cutoff_hz)
    result = _result(time_s, readings, picture, [camera.name] if camera else [], provenance)
    result.summary["cutoff_hz"] = cutoff_hz
    return replace(result, rates=angular_velocities(readings, time_s, cutoff_hz))


def _check_timing(positions: Floats, time_s: Floats, skeleton: Skeleton) -> None:
    check_times({"this trial": time_s})
    check_pace(positions, time_s, skeleton)


def _result(
    time_s: Floats, readings: Angles, source: Points | PicturePoints, cameras: list[str], origin: Provenance
) -> Result:
    figures, angles = summarise(readings, time_s), readings.definitions
    points = source if isinstance(source, Points) else None
    summary: Summary = {
        "format_version": FORMAT_VERSION,
        # A folder that was named in another encoding has bytes that no page or JSON can hold.
        "name": origin.name.encode(errors="replace").decode(),
        "labels": dict(origin.labels),
        "frames": len(time_s),
        "duration_s": round(float(time_s[-1] - time_s[0]), 6),
        "method": "3d" if points else "one_camera",
        "cameras": cameras,
        "up": points.up.tolist() if points and points.up is not None else None,
        "view": _viewpoint(source) if isinstance(source, PicturePoints) else None,
        "sd_basis": (_SD_OF_VIEWS if points.views else _SD_OF_JITTER) if points else _SD_OF_PICTURE,
        "checks_mm": {k: round(float(v), 3) for k, v in origin.checks_mm.items() if np.isfinite(v)},
        "notes": [],
        "findings": [],
        "neutral": None,
        "definitions": [definition_of(angle) for angle in angles],
        "angles": figures,
        "totals": totals(angles, figures),
        "caveats": [angle.caveat for angle in angles if angle.caveat] + ["This is not a medical device."],
        "settings": dict(origin.settings),
        "inputs": dict(origin.inputs),
        "versions": dict(_versions()),
    }
    if origin.recorded:
        summary["recorded"] = origin.recorded
    if source.skeleton.file and source.skeleton.file.angles:
        summary["sd_basis"] += " A skeleton file's own angles have only the random part."
    if source.skeleton.file:
        summary["skeleton"] = msgspec.json.decode(msgspec.json.encode(source.skeleton.file))
    return Result(time_s, readings, summary, source).noting(*origin.notes)


def _viewpoint(picture: PicturePoints) -> Viewpoint:
    obliquity = picture.obliquity_deg[np.isfinite(picture.obliquity_deg)]
    return {
        "median_obliquity_deg": round(float(np.median(obliquity)), 1) if len(obliquity) else None,
        "facing_right_share": round(float(np.mean(picture.facing > 0)), 4),
        "facing_left_share": round(float(np.mean(picture.facing < 0)), 4),
    }


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in ("surround-rig", "numpy", "scipy")}
