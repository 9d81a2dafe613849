"""The wait from the end of the waving to the verdict: six 1080p30 MJPEG cameras, a minute.

    python benchmarks/calibration_live.py [SECONDS]

The cameras play `rendered`, enlarged and with a sensor's noise. Needs RIG_TEST_DATA and 5 GB to spare.
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

import capture
from capture.manifest import read_manifest
from rig.calibration.board_facts import BoardFacts
from rig.calibration.held_out import rms
from rig.formats.calibration import read_calibration
from rig.pipeline.calibrate import calibrate
from triangulate.rigid import misses_after_alignment

ROOT, RENDERED = Path(__file__).parents[1], Path(os.environ["RIG_TEST_DATA"]) / "boards/rendered"
ZOOM, SIZE, RATE_HZ = 1.5, (1920, 1080), 30


def film(recording, folder, seconds):
    """Each picture lasts two frames, and the recording is played forwards and backwards."""
    cv2.setNumThreads(1)
    noise = np.random.default_rng(0).normal(0, 2, (SIZE[1] + 400, SIZE[0])).round().astype(np.int8)
    jpegs = []
    for index, picture in recording.frames("grey", threaded=False):
        large = cv2.resize(picture, SIZE, interpolation=cv2.INTER_CUBIC)
        noisy = cv2.add(large, noise[index : index + SIZE[1]], dtype=cv2.CV_8U)
        jpegs.append(
            cv2.imencode(".jpg", cv2.merge([noisy] * 3), [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
        )
    jpegs += jpegs[-2:0:-1]
    with av.open(folder / f"{recording.name}.mkv", "w") as container:
        stream = container.add_stream("mjpeg", RATE_HZ, width=SIZE[0], height=SIZE[1], pix_fmt="yuvj420p")
        for frame in range(RATE_HZ * (seconds + 1)):
            packet = av.Packet(jpegs[frame // 2 % len(jpegs)])
            packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, RATE_HZ), True
            packet.pts = packet.dts = frame
            container.mux(packet)
    return np.mean([len(jpeg) for jpeg in jpegs]) / 1e3


def calibrate_live(videos, seconds, work):
    """With --floor and no keyboard, the recording goes on to its time limit: no board is ever laid down."""
    work.mkdir()
    flags = [
        "--source",
        videos,
        "--square-mm",
        "120",
        "--floor",
        "--seconds",
        str(seconds),
        "--console",
        "off",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "rig", "calibrate", *flags],
        cwd=work,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as command:
        lines = [(time.perf_counter_ns(), line) for line in command.stdout]
    if command.returncode:
        sys.exit("".join(line for _, line in lines))
    verdict_ns = next(at_ns for at_ns, line in lines if line.startswith("Verdict"))
    manifest = read_manifest(next(work.glob("trials/calibration/*")))
    stored, lost = np.sum([(camera.frames_stored, camera.frames_lost) for camera in manifest.cameras], axis=0)
    wait_s = (verdict_ns - manifest.stopped_ns) / 1e9
    return wait_s, f"{stored}, {lost} | {true_error_mm(read_calibration(work / 'calibration.toml')):.3f} mm"


def true_error_mm(rig):
    points = np.random.default_rng(0).uniform([-1, -1, 0], [1, 1, 1.9], (5000, 3))
    truth = read_calibration(RENDERED / "truth.toml")
    pixels = np.array([camera.lens.crop(camera.project(points)) for camera in truth])
    return 1e3 * rms(misses_after_alignment(rig.triangulate((pixels + 0.5) * ZOOM - 0.5), points))


if __name__ == "__main__":
    seconds = int(sys.argv[1]) if sys.argv[1:] else 60
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        videos, work = Path(scratch, "videos"), Path(scratch, "work")
        videos.mkdir()
        recordings = capture.open_trial(RENDERED).recordings.values()
        kilobytes = np.mean(list(pool.map(lambda recording: film(recording, videos, seconds), recordings)))
        print(f"| {seconds} s at {kilobytes:.0f} kB a frame | Wait | Frames stored, lost | True error |")
        print("|---|---|---|---|")
        wait_s, cells = calibrate_live(videos, seconds, work)
        print(f"| Live | {wait_s:.1f} s | {cells} |", flush=True)
        afterwards = calibrate(next(work.glob("trials/calibration/*")), BoardFacts(120))
        print(f"| From the same videos afterwards | | | {true_error_mm(afterwards.rig):.3f} mm |")
