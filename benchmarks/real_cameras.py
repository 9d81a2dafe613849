"""Cameras that stamp late and read out row by row, against ideal ones that film the same real movements.

`RIG_TEST_DATA=… python benchmarks/real_cameras.py`. No threshold was set on these walks or runs.
"""

import os
from pathlib import Path

import numpy as np

import rig
from benchmarks.realistic import DETECTORS, SKELETON, detector_faults, film, motions
from benchmarks.timing import LIMBS, one_limb
from calib_boards import Board
from capture import group_by_time
from rig.anatomy import skeleton_of
from rig.calibration.check import check_footage
from rig.calibration.solve import solve
from rig.calibration.tracks import BoardTrack, Footage
from rig.formats.point_files import read_points
from rig.model.motion import Keypoints, given_points
from rig.reconstruction.body import reconstruct_body
from rig.reconstruction.cameras import inspect_cameras
from rig.simulate.rigs import UP, surround
from rig.simulate.shutter import as_exposed
from rig.simulate.sightings import waved_corners
from rig.sync.synchronise import synchronise
from triangulate import Timing

RATE_HZ = 30
BOARD, SQUARE_M = Board(7, 5), 0.12
KNEES = ["knee_flexion_l", "knee_flexion_r"]


def real_rig(count, seed, readouts_s=(0.015, 0.032)):
    """Cameras with latencies of up to 80 ms, against the first; and the phases of their frames."""
    random = np.random.default_rng(seed)
    latencies_s, sweeps_s = random.uniform(0, 0.08, count), random.uniform(*readouts_s, count)
    timings = (Timing(a, sweep_s=(0, b)) for a, b in zip(latencies_s - latencies_s[0], sweeps_s, strict=True))
    phases_s = random.uniform(0, 1 / RATE_HZ, count)
    return surround(count, seed=seed).with_timings(timings), phases_s - phases_s[0]


def untimed(cameras):
    """As another tool's calibration has them."""
    return cameras.with_timings([Timing()] * len(cameras))


def board_footage(cameras, phases_s, seed=0, seconds=12, noise_px=0.2):
    tracks = []
    for camera, phase_s in zip(cameras, phases_s, strict=True):
        stamps_s = np.arange(seconds * RATE_HZ) / RATE_HZ + phase_s
        pixels = waved_corners(camera, BOARD.corners_m(SQUARE_M), stamps_s, noise_px, seed)
        found = np.flatnonzero(np.isfinite(pixels).any(axis=(1, 2)))
        front = np.zeros(len(found), bool)
        tracks.append(
            BoardTrack(camera.name, camera.lens.size, stamps_s, found, pixels[found], front, True, RATE_HZ)
        )
    return Footage(BOARD, SQUARE_M, tuple(tracks), group_by_time)


def as_movement(points, speed=1.0):
    """A function from times to points, and the times for which it holds whatever the latency."""
    from scipy.interpolate import CubicSpline

    whole = np.isfinite(points.xyz_m).all(axis=(1, 2))
    time_s = points.time_s[whole] / speed
    return CubicSpline(time_s, points.xyz_m[whole]), np.arange(
        time_s[0] + 0.13, time_s[-1] - 0.13, 1 / RATE_HZ
    )


def runs(data):
    """By name, the legs of treadmill runs in the middle of a simulated room."""
    found = {}
    for path in sorted((data / "motion/treadmill-runs").glob("*.trc")):
        points = read_points(path)
        xyz_m = points.stood_up(UP)
        xyz_m = xyz_m - np.nanmean(xyz_m, axis=(0, 1)) * (1, 1, 0)
        found[path.stem] = given_points(skeleton_of(points.joints), points.time_s, xyz_m, UP)
    return found


def stamped(cameras, phases_s, skeleton, movement, time_s, faults=None, seed=0):
    """By camera, keypoints with their stamps. Without a detector's `faults` they are exact."""
    views = {}
    for index, (camera, phase_s) in enumerate(zip(cameras, phases_s, strict=True)):
        xyz_m = as_exposed(camera, movement, time_s + phase_s)
        pixels = camera.lens.crop(camera.project(xyz_m))
        if faults:
            pixels = film(given_points(skeleton, time_s, xyz_m, UP), cameras, faults, seed)[index]
        views[camera.name] = Keypoints(
            skeleton, time_s + phase_s, np.arange(len(time_s)), pixels, camera.lens.size
        )
    return views


def measured(views, cameras):
    """As a replay goes on from keypoints on one clock: the result, by the first camera's stamps."""
    seen = synchronise(views, cameras, {}, shared_clock=True)
    skeleton = next(iter(views.values())).skeleton
    pixels = np.full((len(cameras), len(seen.time_s), len(skeleton.joints), 2), np.nan)
    for dense, view in zip(pixels, seen.keypoints.values(), strict=True):
        dense[view.frame] = view.pixels
    inspection = inspect_cameras(seen.timed(cameras), pixels, skeleton)
    return rig.measure(reconstruct_body(inspection, pixels, seen.time_s + seen.zero_s, skeleton)), seen


def knee_errors_deg(points, cameras, phases_s, calibration, speed=1.0):
    """Against ideal cameras in the same places. Each replay chooses its own cut-off."""
    (movement, time_s), ideal = as_movement(points, speed), untimed(cameras)
    knees = []
    for filming in (cameras, phases_s, calibration), (ideal, 0 * phases_s, ideal):
        result, _ = measured(stamped(*filming[:2], points.skeleton, movement, time_s), filming[2])
        knees.append(result.angles[KNEES].set_axis(np.rint((result.time_s - time_s[0]) * RATE_HZ)))
    return (knees[0].reindex(knees[1].index) - knees[1]).abs().to_numpy()


def report_knees(name, errors_deg):
    means, worst = ([reduce(each) for each in errors_deg] for reduce in (np.nanmean, np.nanmax))
    given = np.mean([np.isfinite(each).mean() for each in errors_deg])
    print(
        f"{name} | {np.mean(means):.2f}°, {max(means):.2f}°",
        f"| {np.median(worst):.1f}°, {max(worst):.1f}° | {given:.0%}",
        flush=True,
    )


def report_movements(walks, legs, seeds=range(6)):
    print("work | the knee's mean error: of all, in the worst trial | its greatest: usual, worst | readings")
    for name, readouts_s, speed in (
        ("Walks, latencies, another tool's calibration", (0, 0), 1),
        ("The same, with readouts", (0.015, 0.032), 1),
        ("The same, 2.5 times as fast", (0.015, 0.032), 2.5),
    ):
        rigs = [real_rig(4, seed, readouts_s) for seed in range(len(walks))]
        each = zip(walks, rigs, strict=True)
        report_knees(name, [knee_errors_deg(walk, *real, untimed(real[0]), speed) for walk, real in each])
    rigs = [real_rig(4 + 2 * (seed % 2), seed) for seed in seeds]
    footages = [board_footage(*real, seed) for seed, real in enumerate(rigs)]
    solved = [solve(footage).rig for footage in footages]
    for name, calibrations in (
        ("calibrated by the board", solved),
        ("another tool's", [untimed(r[0]) for r in rigs]),
    ):
        errors = [
            knee_errors_deg(run, *rigs[i % len(rigs)], calibrations[i % len(rigs)])
            for i, run in enumerate(legs)
        ]
        report_knees(f"Runs, {name}", errors)
    pairs = [
        pair for (true, _), found in zip(rigs, solved, strict=True) for pair in zip(true, found, strict=True)
    ]
    for figure in "latency_s", "readout_s":
        worst_s = max(abs(getattr(true, figure) - getattr(found, figure)) for true, found in pairs)
        print(f"From the board, {figure} is at worst {1e3 * worst_s:.2f} ms off")
    for name, kept in ("its own calibration", lambda cameras: cameras), ("another tool's", untimed):
        checks = [
            check_footage(kept(found), footage) for found, footage in zip(solved, footages, strict=True)
        ]
        worst_mm = max(check.board_error_mm for check in checks)
        print(
            f"rig check by {name}:",
            f"{sum(c.holds for c in checks)} of {len(checks)} hold, to {worst_mm:.2f} mm",
        )


def report_detectors(faults_by_detector, walks, exercises, seeds=range(30)):
    print("movement | cameras | latency's error: median, p95 | median SD | within 5 ms or 2 SDs | moved")
    for name, clips in ("Walks", walks), ("Exercises", exercises):
        for count in 2, 4, 6:
            rows, moved = [], 0
            for seed in seeds:
                cameras, phases_s = real_rig(count, seed)
                if count == 2:
                    cameras = surround(2, arc_deg=90, seed=seed).with_timings(c.timing for c in cameras)
                faults = faults_by_detector[seed % len(faults_by_detector)]
                views = stamped(
                    cameras, phases_s, SKELETON, *as_movement(clips[seed % len(clips)]), faults, seed
                )
                result, seen = measured(views, untimed(cameras))
                moved += any(note["code"] == "camera_moved" for note in result.summary["findings"])
                clocks = zip(cameras.cameras[1:], list(seen.clocks.values())[1:], strict=True)
                rows += [(abs(camera.latency_s + clock.offset_s), clock.sd_s) for camera, clock in clocks]
            errors_ms, sds_ms = 1e3 * np.transpose(rows)
            held = np.mean(errors_ms <= np.maximum(5, 2 * sds_ms))
            median, high = np.percentile(errors_ms, [50, 95])
            print(
                f"{name} | {count} | {median:.1f}, {high:.1f} ms",
                f"| {np.median(sds_ms):.1f} ms | {held:.0%} | {moved}",
                flush=True,
            )


def report_one_limb(faults_by_detector, seeds=range(300, 325)):
    """What a camera that is three frames late adds to the moving joint's error, against its band."""
    print("one limb, 100 ms late | trials left untimed | their readings in the random band | in the whole")
    angles = "knee_flexion_l", "elbow_flexion_l", "shoulder_abduction_l"
    for name, angle in zip(LIMBS, angles, strict=False):
        held = []
        for seed, faults in ((seed, faults) for seed in seeds for faults in faults_by_detector):
            xyz_m = one_limb(name, 3 + seed % 6)
            movement, time_s = as_movement(given_points(SKELETON, np.arange(len(xyz_m)) / RATE_HZ, xyz_m, UP))
            ideal = surround(2, arc_deg=60 + 2 * (seed % 30), seed=seed)
            late = ideal.with_timings([Timing(), Timing(0.1)])
            try:
                result, seen = measured(
                    stamped(late, [0, 0], SKELETON, movement, time_s, faults, seed), ideal
                )
            except rig.RigError:
                continue
            if abs(seen.clocks["cam2"].offset_s + 0.1) > 1 / RATE_HZ:
                true = rig.measure(given_points(SKELETON, result.time_s, movement(result.time_s), UP)).angles[
                    angle
                ]
                column = result.readings.columns.index(angle)
                errors = np.abs(result.angles[angle] - true).to_numpy()
                bands = result.readings.random_sd_deg[:, column], result.angles_sd[angle].to_numpy()
                held.append([np.mean(~(errors > 1.96 * sd)) for sd in bands])
        print(
            name,
            len(held),
            *(f"{share:.0%}" for share in np.mean(held or [[1, 1]], axis=0)),
            sep=" | ",
            flush=True,
        )


if __name__ == "__main__":
    data = Path(os.environ["RIG_TEST_DATA"])
    walks = list(motions(data, ["walks-on-plates"], rate_hz=100).values())
    report_movements(walks, list(runs(data).values()))
    faults = [detector_faults(data, name) for name in DETECTORS]
    exercises = motions(data, ["vicon-hips"], rate_hz=50).values()
    report_detectors(faults, walks, [each for each in exercises if np.isfinite(each.xyz_m).all()])
    report_one_limb(faults)
