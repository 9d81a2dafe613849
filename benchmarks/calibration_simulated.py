"""Calibration on simulated detections: are its error bars honest, its alarms true, and its cost linear?"""

import sys
import time
import tracemalloc
from dataclasses import replace

import numpy as np

from calib_boards import Board
from rig.calibration.moved_by_board import board_scene, moved_by_board
from rig.calibration.solve import solve
from rig.calibration.tracks import Footage
from rig.pipeline.threads import one_thread_each
from rig.simulate.board import waved_poses
from rig.simulate.rigs import surround
from rig.simulate.sightings import sighted_corners
from triangulate import calibration_modes
from triangulate.parameters import stepped
from triangulate.rigid import fit_motion, transform_points

BOARD, SQUARE_M, NOISE_PX = Board(7, 5), 0.12, 0.3


def film(rig, frames, seed):
    time_s = np.arange(frames) / 10
    corners_m = np.column_stack([BOARD.corners * SQUARE_M, np.zeros(len(BOARD.corners))])
    seen = sighted_corners(rig, corners_m, waved_poses(time_s, seed=seed), NOISE_PX, seed=seed)
    return Footage.of_pixels(BOARD, SQUARE_M, rig, time_s, *seen)


def honesty(rigs=100):
    """Each rig is calibrated, then checked on a second recording: as it is, and with one camera turned."""
    inside, false_alarms, found = [], 0, 0
    for seed in range(rigs):
        random = np.random.default_rng(seed)
        truth = surround(5 + seed % 4, seed=seed)
        rig = solve(film(truth, 150, seed)).rig
        points = random.uniform([-0.9, -0.9, 0.3], [0.9, 0.9, 1.8], (100, 3))
        pixels = np.array([camera.lens.crop(camera.project(points)) for camera in truth])
        placed = rig.triangulate(pixels)
        sd = np.linalg.norm(calibration_modes(rig, placed, np.isfinite(pixels[..., 0])), axis=-1)
        inside.append(np.abs(transform_points(fit_motion(points, placed), points) - placed) < 1.96 * sd)

        false_alarms += bool(moved_by_board(*board_scene(rig, film(truth, 60, seed + 1000))).moved)
        name, axis = random.choice(truth.names), random.normal(size=3)
        step = np.pad(np.radians(0.2) * axis / np.linalg.norm(axis), (0, 12))
        turned = replace(truth, cameras=tuple(stepped(c, step) if c.name == name else c for c in truth))
        found += list(moved_by_board(*board_scene(rig, film(turned, 60, seed + 1000))).moved) == [name]
    print(f"95% intervals that hold the truth: {np.mean(inside):.1%}")
    print(f"False alarms: {false_alarms} of {rigs} rigs")
    print(f"A turn of 0.2° about a random axis, and only that camera, named: {found} of {rigs}")


def scaling():
    print("| Frames, 24 cameras | Views | CPU seconds | Peak MB |\n|---|---|---|---|")
    for frames in (1000, 3000, 10_000):
        footage = film(surround(24), frames, 0)
        tracemalloc.start()
        started = time.process_time()
        views = len(solve(footage).views)
        seconds, peak = time.process_time() - started, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"| {frames} | {views} | {seconds:.1f} | {peak / 1e6:.0f} |", flush=True)


if __name__ == "__main__":
    with one_thread_each():
        solve(film(surround(), 60, 0))  # Loads the compiled kernels.
        for part in sys.argv[1:] or ["honesty", "scaling"]:
            {"honesty": honesty, "scaling": scaling}[part]()
