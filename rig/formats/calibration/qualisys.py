"""Qualisys Track Manager's `.qca.txt`."""

from xml.etree.ElementTree import Element

import numpy as np

from rig.formats.calibration.stored import Entry, Fields, File, Stored

_SUBPIXELS = 64
_TERMS = ("radialDistortion1", "radialDistortion2", "tangentalDistortion1", "tangentalDistortion2")


def recognises(file: File) -> bool:
    return file.xml.tag == "calibration"


def read(file: File) -> Stored:
    cameras = [camera for camera in file.xml.iterfind("cameras/camera") if camera.get("active") != "0"]
    file.check_count(len(cameras))
    return Stored([_entry(file, camera) for camera in cameras], "mm", "z")


def _entry(file: File, camera: Element) -> Entry:
    name = camera.get("serial", "without a serial")
    parts = [part for tag in ("fov_video", "transform", "intrinsic") for part in camera.iterfind(tag)]
    number = Fields(file, name, {"radialDistortion3": 0} | {k: v for p in parts for k, v in p.items()}).number
    left, top = number("left"), number("top")
    fu, fv, cu, cv = (
        number(key + axis) / _SUBPIXELS for key in ("focalLength", "centerPoint") for axis in "UV"
    )
    # Its cameras look along -z with y up.
    flipped = np.diag([1, -1, -1]) @ [[number(f"r{row}{column}") for column in "123"] for row in "123"]
    fields = Fields(
        file,
        name,
        {
            "fov_video": (number("right") - left + 1, number("bottom") - top + 1),
            "intrinsic": [[fu, 0, cu - left], [0, fv, cv - top], [0, 0, 1]],
            "distortion": [number(term) for term in (*_TERMS, "radialDistortion3")],
            "transform": flipped,
        },
    )
    lens = fields.lens(fields.size("fov_video"), "intrinsic", "distortion")
    rotation = fields.rotation("transform")
    return Entry(name, lens, rotation, -rotation @ [number(axis) for axis in "xyz"])
