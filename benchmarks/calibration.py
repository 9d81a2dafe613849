"""Calibration beside aniposelib and Caliscope: accuracy and time on the public recordings.

Needs RIG_TEST_DATA and the `anipose` extra. Caliscope brings a second OpenCV, so it has an environment of
its own, whose Python CALISCOPE_PYTHON names; without that it is left out. Arguments choose recordings,
and `files` has Caliscope's own reader take what `rig convert` writes for it.
"""

import logging
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np
from scipy.optimize import least_squares

import capture
from rig.calibration.board_facts import BoardFacts
from rig.calibration.held_out import rms
from rig.calibration.solve import solve
from rig.formats.calibration import read_calibration, write_calibration
from rig.pipeline.convert import convert_calibration
from rig.pipeline.footage import read_footage
from rig.pipeline.threads import one_thread_each
from triangulate import Rig
from triangulate.board_shape import STRETCH, shape_modes
from triangulate.rigid import fit_motion, misses_after_alignment, transform_points

BOARDS = Path(os.environ["RIG_TEST_DATA"]) / "boards"
# Columns, rows, square in mm, marker ratio.
SPECS = {"rendered": (7, 5, 120, 0.75), "webcams-a": (4, 5, 54, 0.75), "mouse-rig": (8, 11, 24, 0.78125)}
PYTHONS = {
    "aniposelib": sys.executable,
    "caliscope": os.environ.get("CALISCOPE_PYTHON"),
    "we": sys.executable,
}
TOOLS = [tool for tool, python in PYTHONS.items() if python]


def run(tool, videos, spec, work):
    """The rig, the wall and processor seconds from videos to file in a fresh process, and a peer's solve."""
    out = Path(tempfile.mkdtemp(dir=work)) / f"{tool}.toml"
    if tool == "we":
        command = ["-m", "rig", "calibrate", videos, "--square-mm", spec[2], "--out", out]
    else:
        command = [Path(__file__).with_name("calibration_peers.py"), tool, videos, out, *spec]
    started = clocks()
    done = subprocess.run([PYTHONS[tool], *map(str, command)], capture_output=True, text=True)
    seconds = clocks() - started
    if done.returncode:
        sys.exit(done.stderr)
    solve_s = None if tool == "we" else float(done.stdout.split()[-1])
    return read_calibration(out, "mm" if tool == "aniposelib" else "m"), seconds, solve_s


def quickest(tool, work):
    """Of three runs. On a virtual machine, the first use of some memory can cost half a second."""
    runs = (run(tool, BOARDS / "rendered/videos", SPECS["rendered"], work) for _ in range(3))
    return min(runs, key=lambda each: each[1][0])


def clocks():
    return np.array([time.perf_counter(), os.times().children_user + os.times().children_system])


def rendered(work):
    truth = read_calibration(BOARDS / "rendered/truth.toml")
    points = np.random.default_rng(0).uniform([-1, -1, 0], [1, 1, 1.9], (5000, 3))
    pixels = np.array([camera.lens.crop(camera.project(points)) for camera in truth])
    with one_thread_each():
        footage, _ = read_footage(capture.open_trial(BOARDS / "rendered"), BoardFacts(120))
        solve(footage)  # Compiles the kernels, which happens once after installing.
        started = time.perf_counter()
        solve(footage)
        our_solve_s = time.perf_counter() - started
    rigs, totals, solves = zip(*(quickest(tool, work) for tool in TOOLS), strict=True)
    errors = [rms(misses_after_alignment(rig.triangulate(pixels), points)) for rig in rigs]
    row("rendered, true error through the room", [f"{1e3 * error:.2f} mm" for error in errors])
    totals, processor = np.transpose(totals)
    spans = {
        "videos to file": totals,
        "in CPU time": processor,
        "the solve alone": [*solves[:-1], our_solve_s],
    }
    for name, times in spans.items():
        row(
            f"rendered, {name}",
            [f"{seconds:.1f} s ({times[0] / seconds:.1f} times as fast)" for seconds in times],
        )
    floor_s = decoding_s(BOARDS / "rendered")
    cells = [*[""] * (len(TOOLS) - 1), f"{floor_s:.1f} s ({totals[0] / floor_s:.1f} times as fast)"]
    row("rendered, decoding alone on all cores, which is the floor", cells)


def decoding_s(trial):
    def decode(recording):
        with av.open(recording.path) as container:
            container.streams.video[0].codec_context.thread_count = 1
            return sum(1 for _ in container.decode(video=0))

    recordings = capture.open_trial(trial).recordings.values()
    started = time.perf_counter()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(decode, recordings))
    return time.perf_counter() - started


def held_out(name, work):
    """Every tool gets videos with the held-out frames blanked, and is judged on OpenCV's corners in those."""
    columns, rows, square_mm, ratio = SPECS[name]
    dictionary = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
    board = cv2.aruco.CharucoBoard((columns, rows), square_mm / 1e3, ratio * square_mm / 1e3, dictionary)
    corners = board.getChessboardCorners().astype(float)
    videos = work / name
    videos.mkdir()
    if (stamps := BOARDS / name / "videos/timestamps.csv").exists():
        shutil.copy(stamps, videos)
    seen = []
    for recording in capture.open_trial(BOARDS / name).recordings.values():
        held = np.arange(len(recording)) // (len(recording) // 16) % 4 == 2
        pixels = np.full((len(recording), len(corners), 2), np.nan)
        with av.open(videos / f"{recording.name}.mp4", "w") as container:
            rate = round(1 / np.median(np.diff(recording.time_s)))
            stream = container.add_stream("libx264", rate, options={"qp": "0", "preset": "ultrafast"})
            stream.codec_context.width, stream.codec_context.height = recording.size
            for index, picture in recording.frames("grey"):
                # aniposelib can't read a board that is printed inverted.
                picture = ~picture if name == "webcams-a" else picture
                if held[index]:
                    found, ids, *_ = cv2.aruco.CharucoDetector(board).detectBoard(picture)
                    if ids is not None:
                        pixels[index, ids.ravel()] = found.reshape(-1, 2)
                    picture = np.full_like(picture, 128)
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "gray")))
            container.mux(stream.encode())
        seen.append(pixels[held])
    scores = []
    for tool in TOOLS:
        points = run(tool, videos, SPECS[name], work)[0].triangulate(np.array(seen))
        points = points[np.isfinite(points[..., 0]).sum(axis=1) >= 6]
        printed, (wider, taller, *_) = fitted_print(corners, points)
        errors_m = (
            misses_after_alignment(np.broadcast_to(b, points.shape), points) for b in (printed, corners)
        )
        scores.append(
            [*(f"{1e3 * rms(misses):.3f} mm" for misses in errors_m), f"{wider:+.2%}, {taller:+.2%}"]
        )
    titles = (
        "held-out corners against the print that fits them",
        "against a perfect print",
        "that print, across and down",
    )
    for title, cells in zip(titles, zip(*scores, strict=True), strict=True):
        row(f"{name}, {title}", cells)


def fitted_print(corners_m, points_m):
    """The one rigid board that best fits (frame, corner, 3), and its width, height, bows and twist.

    Nobody measured these prints. Against a perfect one, a tool that finds the true stretch would lose to one
    that bends its cameras to hide it. So each tool's points get their own print, with the same freedom.
    """
    across = (corners_m - corners_m.mean(axis=0)) * (1, 0, 0)
    modes = np.array([across, *shape_modes(corners_m)[STRETCH:]])

    def misses_m(terms):
        board = corners_m + np.tensordot(terms, modes, 1)
        placed = transform_points(fit_motion(np.broadcast_to(board, points_m.shape), points_m), board)
        return np.nan_to_num(placed - points_m).ravel()

    terms = least_squares(misses_m, np.zeros(len(modes)), x_scale="jac").x
    return corners_m + np.tensordot(terms, modes, 1), terms


def files(work):
    """Caliscope's reader must project the pixels that we do, from every kind of calibration that we read."""
    if not PYTHONS["caliscope"]:
        return
    folder, expected = BOARDS.parent / "calibration-files", []
    sources = [source for source in sorted(folder.glob("*/*")) if source.name != "cameraIntrinsics.pickle"]
    write_calibration(work / "fisheye.toml", with_fisheyes(read_calibration(BOARDS / "rendered/truth.toml")))
    cloud = np.random.default_rng(0).uniform(-0.3, 0.3, (20, 3))
    for number, source in enumerate([*sources, work / "fisheye.toml"]):
        rig = convert_calibration(source, work / f"converted-{number:02}.toml", "caliscope")
        points = np.array([camera.position_m + 2 * camera.rotation[2] + cloud for camera in rig])
        np.save(work / f"converted-{number:02}.npy", points)
        expected += [camera.project(own) for camera, own in zip(rig, points, strict=True)]
    reader = Path(__file__).with_name("calibration_caliscope_reader.py")
    subprocess.run([PYTHONS["caliscope"], reader, work], check=True)
    worst_px = np.abs(np.load(work / "pixels.npy") - expected).max()
    cells = [f"{worst_px:.0e} px" if tool == "caliscope" else "" for tool in TOOLS]
    row(f"{len(expected)} converted cameras, largest difference from our pixels", cells)
    if not worst_px < 0.001:
        sys.exit("Caliscope reads our files differently.")


def with_fisheyes(rig):
    terms = np.array([0.05, -0.02, 0.01, -0.002])
    return Rig(tuple(replace(one, lens=replace(one.lens, distortions=terms, fisheye=True)) for one in rig))


def row(name, cells):
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    row("Work", TOOLS)
    row("---", ["---"] * len(TOOLS))
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or [*SPECS, "files"]:
            {"rendered": rendered, "files": files}.get(name, partial(held_out, name))(Path(folder))
