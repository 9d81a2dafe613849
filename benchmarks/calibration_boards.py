"""Boards that are not perfect, and what the held-out figure is worth. Needs RIG_TEST_DATA."""

import logging
import os
from dataclasses import replace
from pathlib import Path

import numpy as np

import capture
from calib_boards import Board
from rig.calibration import held_out
from rig.calibration.board_facts import BoardFacts
from rig.calibration.held_out import rms
from rig.calibration.solve import solve
from rig.calibration.tracks import Footage
from rig.pipeline.footage import read_footage
from rig.pipeline.threads import one_thread_each
from rig.simulate.board import waved_poses
from rig.simulate.rigs import surround
from rig.simulate.sightings import sighted_corners
from triangulate.rigid import misses_after_alignment

SQUARES_MM = {"rendered": 120, "mouse-rig": 24, "webcams-a": 54, "webcams-b": 54}


def imperfect():
    board, time_s = Board(7, 5), np.arange(150) / 10
    x, y = board.corners.T * 0.12
    points = np.random.default_rng(0).uniform([-1, -1, 0], [1, 1, 1.9], (2000, 3))
    for name, stretch, bow_m in (
        ("Perfect", 0, 0 * x),
        ("2% too tall, bowed by 5 mm across", 0.02, 0.005 * np.sin(np.pi * x / 0.84)),
        ("2% too tall, bowed by 5 mm down", 0.02, 0.005 * np.sin(np.pi * y / 0.6)),
        (
            "2% too tall, bowed by 5 mm between its inner corners",
            0.02,
            0.005 * np.sin(np.pi * (x - 0.12) / 0.6),
        ),
        ("0.14% too tall, which is taken as true", 0.0014, 0 * x),
    ):
        errors_mm = []
        for seed in range(3):
            truth, corners_m = surround(6, seed=seed), np.column_stack([x, y * (1 + stretch), bow_m])
            seen = sighted_corners(truth, corners_m, waved_poses(time_s, seed=seed), 0.2, seed=seed)
            rig = solve(Footage.of_pixels(board, 0.12, truth, time_s, *seen)).rig
            pixels = np.array([camera.lens.crop(camera.project(points)) for camera in truth])
            errors_mm.append(1e3 * rms(misses_after_alignment(rig.triangulate(pixels), points)))
        print(f"| {name} | {min(errors_mm):.2f} to {max(errors_mm):.2f} mm |", flush=True)


def never_seen(name, footage):
    """The held-out error as reported, and from a solver that was never given those frames at all."""
    whole = solve(footage)
    held, tracks = held_out.held_out_views(whole.views), []
    for index, track in enumerate(footage.tracks):
        hidden = {corners.tobytes() for corners in whole.views.pixels[held & (whole.views.camera == index)]}
        kept = np.array([corners.tobytes() not in hidden for corners in track.pixels])
        tracks.append(
            replace(track, found=track.found[kept], pixels=track.pixels[kept], mirrored=track.mirrored[kept])
        )
    blind = solve(replace(footage, tracks=tuple(tracks)))
    timing_s = blind.scene.timing_s + np.outer(blind.started_late_s - whole.started_late_s, [1, 0, 0])
    blind_mm = held_out.measure(replace(blind.scene, timing_s=timing_s), whole.views, held).shape_mm
    print(f"| `{name}` | {whole.held_out.shape_mm:.3f} mm | {blind_mm:.3f} mm |", flush=True)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with one_thread_each():
        print("| Print | True error through the room |\n|---|---|")
        imperfect()
        print("\n| Held-out error | As reported | Truly never seen |\n|---|---|---|")
        for name, square_mm in SQUARES_MM.items():
            trial = capture.open_trial(Path(os.environ["RIG_TEST_DATA"]) / "boards" / name)
            never_seen(name, read_footage(trial, BoardFacts(square_mm))[0])
