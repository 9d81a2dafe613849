"""Replay of real videos: its error, its overhead, the detector's runs, and how it grows with length.

Arguments choose among `growth`, `accuracy`, `overhead` and `overlay`.
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import av
import numpy as np

import capture
import rig
from rig.anatomy.person import LIMB_JOINTS
from rig.pipeline import replay as pipeline
from rig.pose.blazepose import BlazePose
from rig.pose.network import CPU_LANES
from rig.store.weights import find_weights
from tests.rig.scenes import distances_mm, limbs_m, reference_limbs_m, unpack_openpose

DATA = Path(os.environ["RIG_TEST_DATA"])
TRIAL, MODEL = DATA / "motion/balancing", DATA / "models/blazepose"
CALIBRATION = TRIAL / "Calib.qca.txt"
LONGER = 5


def row(name, result, errors_mm):
    print(
        f"{name:<34}{np.nanmedian(errors_mm):>8.1f}{np.nanpercentile(errors_mm, 95):>8.1f}"
        f"{result.summary['checks_mm']['limb_length_scatter']:>9.1f}{np.isfinite(errors_mm).mean():>10.1%}",
        *(f"{60 * seconds:+.2f}" for seconds in result.summary["offsets_s"].values()),
    )


def accuracy(scratch):
    reference_m = reference_limbs_m(TRIAL / "reference/points.trc")
    keypoints = unpack_openpose(TRIAL, scratch)

    def replayed(name, trial, **options):
        result = rig.replay(trial, CALIBRATION, **options)
        row(name, result, distances_mm(limbs_m(result.points), reference_m))

    print(f"{f'{len(LIMB_JOINTS)} limb joints, mm':<34}  median     95%  limb SD  measured offsets, frames")
    replayed("videos, BlazePose", TRIAL, model=MODEL)
    replayed("OpenPose keypoints", keypoints, skeleton="body-25b", fps=60)
    files = sorted(keypoints.glob("cam02_json/*"))
    for later, file in zip(files[7:], files, strict=False):
        later.replace(file)
    replayed("the same, cam02 less 7 frames", keypoints, skeleton="body-25b", fps=60)
    two_people()


def two_people():
    """The subject and his reference are `balancing`'s, but these videos show their first frame twice."""
    trial = DATA / "motion/two-people"
    reference_m = reference_limbs_m(trial / "reference/person2.trc")
    result, runs = counted_replay(trial, trial / "Calib.qca.txt", person=1)
    measured_m = limbs_m(result.points)
    row("two-people, BlazePose", result, distances_mm(measured_m, reference_m))
    row("the same, less the repeated frame", result, distances_mm(measured_m[1:], reference_m[:-1]))
    print(f"two-people: {detector_text(trial, runs)}")


def counted_replay(*arguments, **options):
    """Its result, and how often the detector ran, on whole pictures or from close up."""
    runs, detect = [], BlazePose.detect
    with mock.patch.object(BlazePose, "detect", lambda *given: runs.append(1) or detect(*given)):
        return rig.replay(*arguments, model=MODEL, **options), len(runs)


def detector_text(trial, runs):
    """Against the fewest runs of cameras that search by themselves, twice a second each."""
    videos = capture.open_trial(trial).recordings.values()
    alone = sum(1 + int(2 * np.ptp(video.time_s)) for video in videos)
    return f"{runs} runs of the detector, {runs / alone:.2f} of the {alone} that cameras by themselves need"


def decoded(trial, colour):
    """Decode every video, on all cores, and count the frames. `lazy-bgr` converts none of their colours."""
    videos = capture.open_trial(trial).recordings.values()

    def count(video):
        return sum(1 for _ in video.frames(colour, threaded=len(videos) < os.cpu_count()))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return sum(pool.map(count, videos))


def networks(frames, detector_runs):
    """Both networks on ready inputs, as often as replay ran them, with all cores busy."""
    model, random = find_weights(MODEL).load("cpu"), np.random.default_rng(0)
    for network, batch, calls in ((model._landmarks, 4, frames // 4), (model._detector, 1, detector_runs)):
        with ThreadPoolExecutor(CPU_LANES) as lanes:
            list(lanes.map(network, [random.random((batch, *network.size, 3), np.float32)] * calls))


def timed(work, *arguments, **options):
    """Its seconds by the wall and of the processor, and its result."""
    start = clocks()
    result = work(*arguments, **options)
    return clocks() - start, result


def ratios(name, seconds, decoding, converting, rest=0):
    print(f"{name}: {seconds[0]:.1f} s")
    for floor, what in ((converting + rest, "decoded to BGR"), (decoding + rest, "decoded alone")):
        print(f"  {what}: {floor[0]:.1f} s, ratio %.2f (%.2f in CPU time)" % tuple(seconds / floor))


def overhead(scratch):
    """A replay against its videos' decoding and the networks. A first one loads numba."""
    rig.replay(TRIAL, CALIBRATION, model=MODEL)
    for trial, turns in ((TRIAL, 3), (looped(scratch / "longer", LONGER), 1)):
        rows = []
        for turn in range(turns):
            ours, (_, runs) = timed(counted_replay, trial, CALIBRATION, scratch / f"{trial.name}-{turn}")
            decoding, frames = timed(decoded, trial, "lazy-bgr")
            rows.append([ours, decoding, timed(decoded, trial, "bgr")[0], timed(networks, frames, runs)[0]])
        ratios(f"Replay of {frames} frames, against the networks and the videos", *np.median(rows, axis=0))
        print(f"  {detector_text(trial, runs)}")


def overlay(scratch):
    """Writing the overlay, its own decoding included, against that decoding."""
    rows, write = [], pipeline.write_overlay

    def compared(*arguments):
        for _ in range(3):
            floors = [timed(decoded, TRIAL, colour)[0] for colour in ("lazy-bgr", "bgr")]
            rows.append([timed(write, *arguments)[0], *floors])

    with mock.patch.object(pipeline, "write_overlay", compared):
        rig.replay(TRIAL, CALIBRATION, scratch / "overlay", model=MODEL, overlay=True)
    ratios("The overlay, against the videos", *np.median(rows, axis=0))


def clocks():
    return np.array([time.perf_counter(), time.process_time()])


def looped(folder, times):
    """The videos' packets, `times` over."""
    folder.mkdir()
    for video in (TRIAL / "videos").iterdir():
        with av.open(folder / video.name, "w") as out:
            for turn in range(times):
                with av.open(video) as source:
                    stream = source.streams.video[0]
                    copy = out.streams[0] if turn else out.add_stream_from_template(stream)
                    for packet in source.demux(stream):
                        if packet.size:
                            packet.pts, packet.dts = (
                                t + turn * stream.duration for t in (packet.pts, packet.dts)
                            )
                            packet.stream = copy
                            out.mux(packet)
    return folder


def growth(scratch):
    print("\n`rig replay`   seconds  peak MB")
    for times in (1, LONGER):
        trial = looped(scratch / f"times-{times}", times)
        arguments = "replay", trial, "--calibration", CALIBRATION, "--model", MODEL
        start = time.perf_counter()
        command = subprocess.Popen(
            [sys.executable, "-m", "rig", *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(command.pid, 0)
        assert status == 0
        print(f"{100 * times:>5} frames {time.perf_counter() - start:>9.1f} {usage.ru_maxrss / 1e3:>8.0f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        parts = {part.__name__: part for part in (growth, accuracy, overhead, overlay)}
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))
