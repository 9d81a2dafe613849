"""Project points through converted calibrations, with Caliscope alone. `calibration.py` runs this.

Usage: calibration_caliscope_reader.py FOLDER. Each `converted-N.toml` has its points beside it as `.npy`.
"""

import sys
import tomllib
from pathlib import Path

import cv2
import numpy as np
from caliscope.cameras.camera_array import CameraArray
from caliscope.core.reprojection import project_points

folder, pixels = Path(sys.argv[1]), []
for path in sorted(folder.glob("converted-*.toml")):
    cameras = CameraArray.from_toml(path).posed_cameras
    numbers = tomllib.loads(path.read_text(encoding="utf-8"))["cameras"]
    for number, points in zip(numbers, np.load(path.with_suffix(".npy")), strict=True):
        camera = cameras[int(number)]
        pose = cv2.Rodrigues(camera.rotation)[0], camera.translation
        pixels.append(project_points(points, *pose, camera.matrix, camera.distortions, camera.fisheye))
np.save(folder / "pixels.npy", pixels)
