"""Triangulate any points, from any detector, with a calibration file."""

import tempfile
from pathlib import Path

import numpy as np

import rig
from rig.simulate.rigs import surround

with tempfile.TemporaryDirectory() as folder:
    rig.write_calibration(Path(folder, "calibration.toml"), surround(4))
    cameras = rig.read_calibration(Path(folder, "calibration.toml"))

time_s = np.linspace(0, 0.8, 25)
ball_m = np.column_stack([2 * time_s - 0.8, 0 * time_s, 0.8 + 4 * time_s - 9.81 / 2 * time_s**2])
pixels = cameras.project(ball_m) + np.random.default_rng(0).normal(0, 0.5, (4, 25, 2))  # (camera, frame, 2)
pixels[0, 10:15] = np.nan  # The first camera loses the ball for a while.

points_m = cameras.triangulate(pixels)  # (frame, 3)
print(f"The ball falls at {-2 * np.polyfit(time_s, points_m[:, 2], 2)[0]:.2f} m/s².")
