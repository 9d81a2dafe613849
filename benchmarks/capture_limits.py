"""How many cameras a machine holds with the console open, and the memory that watching them takes.

Arguments choose among `mjpeg`, `raw` and `memory`. Needs chromium, RIG_TEST_DATA and 3 GB to spare.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
import psutil
from playwright.sync_api import sync_playwright

from capture.manifest import read_manifest
from tests.capture import fake_camera

DATA = Path(os.environ["RIG_TEST_DATA"])
BALANCING = DATA / "motion/balancing"
# The driver's. Linux gives a webcam up to 32, and pylon gives a Basler 10.
BUFFERS = 8
TILES = """performance.getEntriesByType('resource')
    .filter(one => one.name.includes('/tile?') && one.responseStatus == 200).length"""


class Run(NamedTuple):
    stored: int
    lost: int
    previews_hz: float
    cores: float
    peaks_mb: list[float]
    """The coordinator's, then its children's."""
    log: str


def record(flags, seconds, browser=None, module=fake_camera.MODULE):
    """One `rig capture`, with its console open in `browser` if there is one."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as opened:
        log = Path(folder, "log")
        page = browser and opened.enter_context(browser.new_page(viewport={"width": 1920, "height": 1080}))
        command = psutil.Popen(
            [sys.executable, "-m", module, "capture", *flags, "--seconds", str(seconds), "--out", "trial"],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=opened.enter_context(log.open("w")),
            text=True,
        )
        opened.callback(lambda: command.poll() is None and command.kill())
        if not (address := command.stdout.readline().removeprefix("Console: ").strip()):
            sys.exit(log.read_text())
        processes, samples = [command, *command.children()], []
        end_s = time.monotonic() + seconds - 1
        if page:
            page.add_init_script("performance.setResourceTimingBufferSize(100000)")
            page.goto(address, wait_until="commit")
        while time.monotonic() < end_s:
            cpu_s = sum(sum(process.cpu_times()[:2]) for process in processes)
            samples.append([time.monotonic(), cpu_s, *(one.memory_info().rss / 1e6 for one in processes)])
            time.sleep(0.25)
        previews = page.evaluate(TILES) if page else 0
        if command.wait(120):
            sys.exit(log.read_text())
        cameras = read_manifest(Path(folder, "trial")).cameras
        stored, lost = np.sum([(camera.frames_stored, camera.frames_lost) for camera in cameras], axis=0)
        elapsed_s, cpu_s = np.subtract(samples[-1], samples[0])[:2]
        peaks_mb = np.max(samples, axis=0)[2:].tolist()
        return Run(stored, lost, previews / elapsed_s, cpu_s / elapsed_s, peaks_mb, log.read_text())


def fakes(number, source):
    return [f"--source=cam{n}=fake://{source}" for n in range(number)]


def mjpeg(browser):
    run = record(fakes(16, "60/150"), 20, browser)
    print("Sixteen MJPEG cameras, 1080p60, 150 kB a frame, 20 s, with the console open")
    print(f"  Frames stored, lost        {run.stored}, {run.lost}")
    print(f"  Previews a second, in all  {run.previews_hz:.0f}")
    print(f"  Cores, without the browser {run.cores:.2f}")
    print(f"  Coordinator, daemon, MB    {run.peaks_mb[0]:.0f}, {max(run.peaks_mb[1:]):.0f}", flush=True)


def raw(browser):
    print("Raw cameras, 1080p30 YUYV, 6 s, with the console open, until frames are lost")
    for number in count(max(1, os.cpu_count() // 2)):
        run = record(fakes(number, "30/raw"), 6, browser)
        warned = "warned" if "Frames may be lost" in run.log else "no warning"
        print(
            f"  {number}: {run.stored} stored, {run.lost} lost, {run.cores:.2f} cores, {warned}", flush=True
        )
        if run.lost:
            return


def memory(browser):
    """`balancing`'s four H.264 videos, played round and round."""
    with tempfile.TemporaryDirectory() as folder:
        for video in (BALANCING / "videos").iterdir():
            looped(video, Path(folder, video.name), 8)
        shown = record(["--source", folder], 6, browser, "rig")
        flags = ["--model", DATA / "models/blazepose", "--calibration", BALANCING / "Calib.qca.txt"]
        live = record(["--source", folder, "--live", "--no-process", *flags], 10, None, "rig")
    if "can't be measured" in live.log:
        sys.exit(live.log)
    print("Four 1080p60 H.264 cameras, peak MB")
    print(f"  Coordinator, console open  {shown.peaks_mb[0]:.0f} ({shown.previews_hz:.0f} previews a second)")
    print(f"  --live, with BlazePose     {max(live.peaks_mb[1:]):.0f}, in a process of its own")


def looped(source, target, times):
    with av.open(source) as video, av.open(target, "w") as container:
        stream = container.add_stream_from_template(video.streams.video[0])
        for turn in range(times):
            video.seek(0)
            for packet in (packet for packet in video.demux(video=0) if packet.size):
                shift = turn * packet.stream.duration
                packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                container.mux(packet)


if __name__ == "__main__":
    os.environ |= {"PYTHONPATH": str(fake_camera.ROOT), "FAKE_BUFFERS": str(BUFFERS)}
    with (
        sync_playwright() as driver,
        driver.chromium.launch(executable_path=shutil.which("chromium")) as chromium,
    ):
        for name in sys.argv[1:] or ["mjpeg", "raw", "memory"]:
            {"mjpeg": mjpeg, "raw": raw, "memory": memory}[name](chromium)
