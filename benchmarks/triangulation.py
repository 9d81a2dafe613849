"""Triangulation beside aniposelib's: six cameras, with undistortion, warm, in interleaved runs."""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from aniposelib.cameras import CameraGroup

import rig
from rig.simulate.rigs import surround


def rates(ours, theirs, our_pixels, their_pixels, runs=5):
    """Each side's median points a second, after a run that warms its compiler up."""
    measured = [[], []]
    for _ in range(runs + 1):
        for own, solve, pixels in zip(measured, (ours, theirs), (our_pixels, their_pixels), strict=True):
            start = time.perf_counter()
            np.asarray(solve(pixels))
            own.append(pixels.shape[1] / (time.perf_counter() - start))
    return [statistics.median(own[1:]) for own in measured]


def main():
    cameras, random = surround(6), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        rig.write_calibration(Path(folder, "c.toml"), cameras)
        group = CameraGroup.load(str(Path(folder, "c.toml")))
    true_m = random.uniform((-1, -1, 0.3), (1, 1, 1.8), (200_000, 3))
    pixels = cameras.project(true_m) + random.normal(0, 1, (6, len(true_m), 2))
    strays = pixels.copy()
    strays[random.integers(0, 6, len(true_m)), np.arange(len(true_m))] += 80

    def rejecting(views):
        return cameras.triangulate(np.where(cameras.agreeing_views(views, 0.02)[..., None], views, np.nan))

    def ransac(views):
        return group.triangulate_ransac(views, progress=False)[0]

    print(f"{'':<26}{'points/s':>12}{'aniposelib':>12}{'ratio':>9}{'error mm':>10}{'aniposelib':>12}")
    for name, ours, theirs, views, few, runs in (
        ("plain", cameras.triangulate, group.triangulate, pixels, len(true_m), 5),
        ("one wrong view of six", rejecting, ransac, strays, 40, 2),
    ):
        our_rate, their_rate = rates(ours, theirs, views, views[:, :few], runs)
        errors_mm = [
            1e3 * np.linalg.norm(f(views[:, :few]) - true_m[:few], axis=-1).mean() for f in (ours, theirs)
        ]
        print(
            f"{name:<26}{our_rate:>12,.0f}{their_rate:>12,.0f}{our_rate / their_rate:>9,.0f}"
            f"{errors_mm[0]:>10.2f}{errors_mm[1]:>12.2f}"
        )


if __name__ == "__main__":
    main()
