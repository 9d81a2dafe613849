"""The video cameras of a Vicon `.xcp`."""

import logging
from dataclasses import replace
from xml.etree.ElementTree import Element

import numpy as np

from rig.formats.calibration.stored import Entry, Fields, File, Stored
from rig.problems import Problem
from triangulate import Floats, Lens

log = logging.getLogger(__name__)


def recognises(file: File) -> bool:
    return file.xml.tag == "Cameras"


def read(file: File) -> Stored:
    cameras = [
        (camera, key_frame)
        for camera in file.xml.iterfind("Camera")
        if camera.get("ISDV", "0") != "0" or "video" in camera.get("TYPE", "").casefold()
        if (key_frame := camera.find("KeyFrames/KeyFrame")) is not None
    ]
    file.check_count(len(cameras))
    return Stored([_entry(file, *camera) for camera in cameras], "mm", "z")


def _entry(file: File, camera: Element, key_frame: Element) -> Entry:
    from scipy.spatial.transform import Rotation

    values = camera.attrib | key_frame.attrib
    values["VICON_RADIAL2"] = values.get("VICON_RADIAL2", "").removeprefix("Vicon3Parameter")
    fields = Fields(file, camera.get("DEVICEID", "without a DEVICEID"), values)
    focal, aspect = fields.number("FOCAL_LENGTH"), fields.number("PIXEL_ASPECT_RATIO")
    if min(focal, aspect) <= 0:
        fields.refuse("FOCAL_LENGTH", Problem("field_not_positive"))
    cx, cy = fields.numbers("PRINCIPAL_POINT", 2)
    matrix = np.array([[focal, 0, cx], [0, focal / aspect, cy], [0, 0, 1]])
    radial = fields.numbers("VICON_RADIAL", 2) if "VICON_RADIAL" in values else None
    if radial is None or values["VICON_RADIAL2"]:
        radial = fields.numbers("VICON_RADIAL2", 4, 5)[2:]
    lens, residuals_px = _refitted(Lens(fields.size("SENSOR_SIZE"), matrix, np.zeros(5)), radial)
    log.info(
        "Camera %s: Vicon's distortion refitted to OpenCV's model, to %.1f px RMS and %.1f px in a corner.",
        *(fields.camera, np.sqrt(np.mean(residuals_px**2)), residuals_px.max()),
    )
    quaternion = fields.numbers("ORIENTATION", 4)
    if abs(np.linalg.norm(quaternion) - 1) > 1e-3:
        fields.refuse("ORIENTATION", Problem("field_not_quaternion"))
    rotation = Rotation.from_quat(quaternion).as_matrix()
    return Entry(fields.camera, lens, rotation, -rotation @ fields.numbers("POSITION", 3))


def _refitted(pinhole: Lens, radial: Floats) -> tuple[Lens, Floats]:
    """Vicon's polynomial takes a radius in the picture to the corrected one; OpenCV's goes the other way."""
    focal = pinhole.matrix.diagonal()[:2]
    grid = np.stack(np.meshgrid(*(np.linspace(0, side - 1, 40) for side in pinhole.size)), axis=-1)
    seen = np.linalg.norm((grid - pinhole.matrix[:2, 2]) / focal, axis=-1).ravel()
    corrected = seen * np.polynomial.polynomial.polyval((focal[0] * seen) ** 2, [1, *radial])
    powers = corrected[:, None] ** np.array([3, 5, 7])
    k1, k2, k3 = terms = np.linalg.lstsq(powers, seen - corrected)[0]
    residuals_px = focal[0] * np.abs(corrected + powers @ terms - seen)
    return replace(pinhole, distortions=np.array([k1, k2, 0, 0, k3])), residuals_px
