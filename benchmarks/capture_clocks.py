"""The error of stored times, from daemons on another host whose clocks are 5 s off and drift by 100 ppm.

    sudo python benchmarks/capture_clocks.py

Needs Linux, iproute2, and for the delayed link Debian's vde-switch and vde-wirefilter.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from capture.manifest import read_manifest
from tests.capture import fake_camera, hosts
from tests.capture.tools import rows_of, until

SECONDS = 30
CLOCKS = {"ahead": "5 100", "behind": "-5 -100"}


@contextmanager
def running(*command, **options):
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def delayed(switch, folder):
    """Lead the cameras' port through wirefilter, which holds each packet for 2 ± 1 ms in each direction."""
    for tap in ("near", "far"):
        switch.ip(f"tuntap add dev {tap} mode tap")
        switch.ip(f"link set dev {tap} up")
    for line in (
        "add name br2 type bridge",
        "set dev br2 up",
        "set dev b master br2",
        "set dev far master br2",
    ):
        switch.ip(f"link {line}")
    switch.ip("link set dev near master br")
    hub, quiet = folder / "hub", {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
    with running(*switch.prefix, "vde_switch", "--hub", "--tap", "far", "--sock", hub, **quiet):
        until((hub / "ctl").exists, 10)
        # It rounds down to whole milliseconds, so this gives 1, 2 or 3.
        with running(*switch.prefix, "wirefilter", "-v", f"{hub}:tap://near", "-d", "2.5+1.5", **quiet):
            time.sleep(1)
            yield


def measure(link, folder):
    rig = sys.executable, "-m", fake_camera.MODULE
    environment = {**os.environ, "PYTHONPATH": str(fake_camera.ROOT)}
    with ExitStack() as stack:
        near, far, switch = stack.enter_context(hosts.two_hosts())
        if link != "quiet":
            stack.enter_context(delayed(switch, folder))
        capture = "capture", "--cams", 2, "--listen", hosts.COORDINATOR_ADDRESS, "--seconds", SECONDS
        coordinator = stack.enter_context(
            running(
                *near.prefix,
                *rig,
                *capture,
                "--out",
                "trial",
                cwd=folder,
                env=environment,
                stdout=subprocess.PIPE,
            )
        )
        ticket = re.search(rb"rig1-\S+", coordinator.stdout.readline())[0].decode()
        for name, clock in CLOCKS.items():
            daemon = "daemon", "--join", ticket, "--source", f"{name}=fake://30/20"
            stack.enter_context(
                running(*far.prefix, *rig, *daemon, cwd=folder, env=environment | {"FAKE_CLOCK": clock})
            )
        coordinator.wait(SECONDS + 90)
    for camera in read_manifest(folder / "trial").cameras:
        taken_ns = np.array(fake_camera.read_marks(folder / f"trial/videos/{camera.name}.mkv"))[:, 1]
        error_ms = np.abs(rows_of(folder / "trial", camera.name)[:, 1] - taken_ns) / 1e6
        print(
            f"{link:10}{camera.name:8}{np.median(error_ms):10.3f}{error_ms.max():10.3f}"
            f"{camera.clock.uncertainty_ns / 1e6:10.3f}{camera.clock.drift_ppm:11.1f}{camera.frames_lost:6}"
        )


if __name__ == "__main__":
    print("link      daemon   median ms  worst ms  bound ms  drift ppm  lost")
    for link in ("quiet", "2 ± 1 ms"):
        with tempfile.TemporaryDirectory() as folder:
            measure(link, Path(folder))
