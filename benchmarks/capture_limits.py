"""How many cameras a machine holds with the console open, and the memory that watching them takes.

Arguments choose among `mjpeg`, `raw` and `memory`. Needs chromium, RIG_TEST_DATA and 3 GB to spare.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

import av
import psutil
from playwright.sync_api import sync_playwright

from capture.manifest import read_manifest
from tests.capture import fake_camera

DATA = Path(os.environ["RIG_TEST_DATA"])
# The driver's. Linux gives a webcam up to 32, and pylon gives a Basler 10.
BUFFERS = 8
WARNING = "Frames may be lost"


def record(flags, seconds, browser=None, module=fake_camera.MODULE):
    """One `rig capture`, with its console open in `browser` if there is one."""
    found = {"tiles": 0, "MB": {}}
    with tempfile.TemporaryDirectory() as folder, ExitStack() as opened:
        log = Path(folder, "log")
        command = psutil.Popen(
            [sys.executable, "-m", module, "capture", *flags, "--seconds", str(seconds), "--out", "trial"],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=opened.enter_context(log.open("w")),
            text=True,
        )
        opened.callback(lambda: command.poll() is None and command.kill())
        address = command.stdout.readline().removeprefix("Console: ").strip()
        if not address:
            sys.exit(log.read_text())
        processes, start_s, wait = [command, *command.children()], time.monotonic(), time.sleep
        cpu_s = sum(sum(process.cpu_times()[:2]) for process in processes)
        if browser:
            page = opened.enter_context(browser.new_page(viewport={"width": 1920, "height": 1080}))
            page.goto(address)
            page.evaluate("performance.setResourceTimingBufferSize(100000)")
        while (elapsed_s := time.monotonic() - start_s) < seconds - 1:
            found["cores"] = (sum(sum(one.cpu_times()[:2]) for one in processes) - cpu_s) / (elapsed_s + 1e-9)
            for process in processes:
                found["MB"][process] = max(found["MB"].get(process, 0), process.memory_info().rss / 1e6)
            wait(0.5)
        if browser:
            tiles = "performance.getEntriesByType('resource').filter(one => one.name.includes('/tile?'))"
            found["tiles"] = (
                page.evaluate(f"{tiles}.filter(one => one.responseStatus == 200).length") / elapsed_s
            )
        while command.poll() is None and not read_manifest(Path(folder, "trial")).ended == "complete":
            wait(0.2)
        with suppress(psutil.NoSuchProcess):
            command.wait(60)
        cameras = read_manifest(Path(folder, "trial")).cameras
        found["log"] = log.read_text()
    found["stored"], found["lost"] = (
        sum(c.frames_stored for c in cameras),
        sum(c.frames_lost for c in cameras),
    )
    found["MB"] = list(found["MB"].values())
    return found


def fakes(number, source):
    return [f"--source=cam{n}=fake://{source}" for n in range(number)]


def mjpeg(browser):
    found = record(fakes(16, "60/150"), 20, browser)
    print("Sixteen MJPEG cameras, 1080p60, 150 kB a frame, 20 s, with the console open")
    print(f"  Frames stored, lost       {found['stored']}, {found['lost']}")
    print(f"  Previews a second         {found['tiles']:.0f} in all")
    print(f"  Cores, but the browser    {found['cores']:.2f}")
    print(f"  Coordinator, daemon, MB   {found['MB'][0]:.0f}, {max(found['MB'][1:]):.0f}", flush=True)


def raw(browser):
    print("Raw cameras, 1080p30 YUYV, 6 s, with the console open, until frames are lost")
    for number in count(int(1.5 * os.cpu_count())):
        found = record(fakes(number, "30/raw"), 6, browser)
        print(
            f"  {number} cameras: {found['stored']} stored, {found['lost']} lost, {found['cores']:.2f} cores, "
            f"{'warned' if WARNING in found['log'] else 'no warning'}",
            flush=True,
        )
        if found["lost"]:
            return


def memory(browser):
    """`balancing`'s four H.264 videos, played round and round."""
    with tempfile.TemporaryDirectory() as folder:
        for video in (DATA / "motion/balancing/videos").iterdir():
            looped(video, Path(folder, video.name), 8)
        flags = ["--source", folder]
        found = record(flags, 6, browser, "rig")
        print("Four 1080p60 H.264 cameras, peak MB")
        print(f"  Coordinator, console open {found['MB'][0]:.0f} ({found['tiles']:.0f} previews a second)")
        flags += ["--live", "--no-process", "--model", str(DATA / "models/blazepose")]
        found = record(
            [*flags, "--calibration", str(DATA / "motion/balancing/Calib.qca.txt")], 10, None, "rig"
        )
        if "can't be measured" in found["log"]:
            sys.exit(found["log"])
        print(
            f"  --live, with BlazePose    {max(found['MB'][1:]):.0f}, and {found['MB'][0]:.0f} in the coordinator"
        )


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
