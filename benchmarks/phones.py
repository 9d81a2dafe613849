"""Phones, with Chromium and its stand-in camera in their place.

    python benchmarks/phones.py [times] [angles] [steady]

`times`: the error of stored times, and what an outage and a reload cost, over a delayed link.
`angles`: from nothing to a report through the `rig` command, against the same videos read from disk.
`steady`: the same, with the stand-in's frames stamped by their place in the file, as a sensor's would be.

Needs Linux, where Chromium stamps its camera's frames with the coordinator's own clock.
"""

import json
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright
from scipy.interpolate import CubicSpline

sys.path.insert(0, str(Path(__file__).parents[1]))

from capture import Capture, open_trial
from capture.manifest import read_manifest
from capture.phones import Phones
from rig.simulate.board import waved_poses
from rig.simulate.render import draw_board, draw_figure, draw_room
from rig.simulate.rigs import surround
from rig.simulate.walk import walk
from rig.store.optics import calibrated_optics
from tests.capture.phones import browsers
from tests.capture.phones.network import Wifi
from tests.capture.tools import number_in, until, write_device_video

OUTAGE_S = 10
CAMERAS, SIZE = 4, (960, 540)
BOARD_HZ, BOARD_S = 10, 12
WALK_HZ, WALK_S = 15, 5
ANGLES = ("hip_flexion", "knee_flexion", "ankle_dorsiflexion", "shoulder_flexion", "elbow_flexion")
# Each stand-in plays its file from the moment at which it is opened, so all are opened at an agreed time.
TOGETHER = """
const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = async (wanted) => {
  await new Promise((resume) => setTimeout(resume, localStorage.openAtMs - Date.now()));
  return open(wanted);
};
"""
# The stand-in stamps a picture whenever it gets round to reading it, which on a busy machine is tens of
# milliseconds late, and it never catches up. A sensor's stamp says when its picture was taken.
STEADY = """
const Real = MediaStreamTrackProcessor;
window.MediaStreamTrackProcessor = function ({ track }) {
  const processor = new Real({ track, maxBufferSize: 100 }), reader = processor.readable.getReader();
  const periodUs = 1e6 / track.getSettings().frameRate;
  let count = 0;
  const read = async () => {
    const { value } = await reader.read();
    const timestamp = Math.round(periodUs * (++count + (processor.discardedFrames ?? 0)));
    try { return { value: value && new VideoFrame(value, { timestamp }) } } finally { value?.close() }
  };
  this.readable = { getReader: () => ({ read }) };
};
"""


def times(playwright, folder, ahead_s, reload_in_outage):
    scripts = browsers.clock_ahead(ahead_s), browsers.NOTE_TRUE_TIMES
    page, errors = browsers.launch_phone(
        playwright, folder / "profile", browsers.write_numbers(folder / "n.y4m"), *scripts
    )
    with (
        Capture([], phones=Phones(1, "127.0.0.1", folder / ".phones")) as capture,
        Wifi(capture.phone_address, 0.020, 0.010, seed=round(ahead_s)) as wifi,
    ):
        browsers.join(page, wifi.address)
        capture.wait_ready()
        take = capture.start_trial(folder / "trial")
        time.sleep(5)
        wifi.down = True
        time.sleep(OUTAGE_S)
        if reload_in_outage:
            page.goto("about:blank")
            wifi.down = False
            page.goto(wifi.address)
        else:
            wifi.down = False
            time.sleep(8)
            page.reload()
        time.sleep(10)
        capture.stop_trial().wait()
    true_s = (browsers.true_times_ns(page) - take.span.start_ns) / 1e9
    page.context.close()
    assert not errors, errors
    video = open_trial(take.folder).recordings["phone1"]
    nearest = np.abs(true_s[:, None] - video.time_s).argmin(axis=0)
    error_ms = 1e3 * np.abs(video.time_s - true_s[nearest])
    numbers = np.array([number_in(picture) for _, picture in video.frames()])
    # The stand-in itself shows its first picture twice whenever its file begins again.
    doubled = (np.diff(numbers[numbers > 0]) == 0).sum() + (np.diff(nearest) == 0).sum()
    gaps = ", ".join(f"{gap.reason} {gap.to_s - gap.from_s:.1f} s" for gap in take.manifest.cameras[0].gaps)
    print(
        f"clock {ahead_s:+} s, reload {'in' if reload_in_outage else 'after'} the outage: "
        f"{nearest[-1] - nearest[0] + 1} frames compressed, {len(numbers)} stored, {doubled} doubled; "
        f"times off by {np.median(error_ms):.2f} ms (median), {error_ms.max():.2f} ms (most); "
        f"gaps: {gaps}",
        flush=True,
    )


def film(folder):
    """Each scene as MP4s on the disk, and the same pictures for the stand-in cameras."""
    for scene, rate_hz, seconds in ("board", BOARD_HZ, BOARD_S), ("walk", WALK_HZ, WALK_S):
        time_s = np.arange(rate_hz * seconds) / rate_hz
        poses, joints_m = list(zip(*waved_poses(time_s), strict=True)), walk(time_s - 0.8)
        for number, camera in enumerate(surround(CAMERAS, size=SIZE), 1):
            pictures = [draw_room(camera).copy() for _ in time_s]
            for picture, pose, joints in zip(pictures, poses, joints_m, strict=True):
                if scene == "board":
                    draw_board(picture, camera, lambda _, pose=pose: pose)
                else:
                    draw_figure(picture, camera, joints)
            video = write_device_video(folder / scene / f"phone{number}.mp4", time_s, pictures=pictures)
            (stored,) = open_trial(video).recordings.values()
            decoded = (picture for _, picture in stored.frames())
            browsers.write_y4m(folder / f"{scene}{number}.y4m", decoded, rate_hz)


@contextmanager
def rig(folder, *arguments):
    command = [sys.executable, "-m", "rig", *map(str, arguments)]
    with (
        (folder / "log").open("a") as log,
        subprocess.Popen(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log, text=True
        ) as process,
    ):
        try:
            yield lambda: process.stdout.readline().split()[1]
            log.write(process.communicate()[0])
            assert process.returncode == 0, (folder / "log").read_text()
        finally:
            process.kill()


def open_together(pages, lab, scene):
    """Returns the time at which the files begin to play."""
    at_s = time.time() + 8
    for number, page in enumerate(pages, 1):
        (lab / f"camera{number}.y4m").unlink(missing_ok=True)
        (lab / f"camera{number}.y4m").symlink_to(lab.parent / f"{scene}{number}.y4m")
        page.evaluate(f"localStorage.openAtMs = {1e3 * at_s}")
        page.reload()
    return at_s


def through_phones(playwright, lab, scripts):
    lab.mkdir()
    phones = "--phones", CAMERAS, "--listen", "127.0.0.1"
    with ExitStack() as stack:
        pages = []
        with rig(
            lab, "calibrate", *phones, "--square-mm", 120, "--board", "7x5", "--seconds", BOARD_S + 2
        ) as next_address:
            address = next_address()
            for number in range(1, CAMERAS + 1):
                (lab / f"camera{number}.y4m").symlink_to(lab.parent / f"board{number}.y4m")
                page, _ = browsers.launch_phone(
                    playwright, lab / f"profile{number}", lab / f"camera{number}.y4m", *scripts
                )
                stack.callback(page.context.close)
                page.goto(address)
                pages.append(page)
            open_together(pages, lab, "board")
            for page in pages:
                page.get_by_role("button", name="Join").click()
        assert len(calibrated_optics(lab / "calibration.toml")) == CAMERAS
        options = "--wait", "--seconds", WALK_S - 1, "--model", "coloured-joints", "--out", "walk"
        with rig(lab, "capture", *phones, *options) as next_address:
            next_address()
            console = next_address()
            # The phones were left standing, and need no new code.
            began_s = open_together(pages, lab, "walk")
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            time.sleep(max(began_s + 3 - time.time(), 0))
            until(
                lambda: (
                    not (state := json.load(direct.open(f"{console}state")))["obstacles"]
                    and all(camera["rate_hz"] > 0.8 * WALK_HZ for camera in state["cameras"])
                ),
                300,
            )
            time.sleep((began_s + 0.7 - time.time()) % WALK_S)
            direct.open(
                f"{console}command", json.dumps({"type": "start", "labels": {"movement": "walk"}}).encode()
            )
            until(lambda: read_manifest(lab / "walk").ended == "complete", 300)
            direct.open(f"{console}command", json.dumps({"type": "end"}).encode())
            stack.close()


def angles(playwright, folder, steady):
    if not (folder / f"walk{CAMERAS}.y4m").exists():
        film(folder)
    lab = folder / ("steady" if steady else "plain")
    through_phones(playwright, lab, [TOGETHER, STEADY] if steady else [TOGETHER])
    if not (folder / "results").exists():
        with rig(folder, "calibrate", "board", "--square-mm", 120, "--board", "7x5"):
            pass
        with rig(folder, "replay", "walk", "--model", "coloured-joints", "--out", "results"):
            pass
    assert (lab / "walk/results/report.html").is_file(), (lab / "log").read_text()
    ours, disk = (
        pd.read_csv(results / "angles.csv") for results in (lab / "walk/results", folder / "results")
    )
    columns = [f"{angle}_{side}" for angle in ANGLES for side in "lr"]

    ours_s, ours_deg = ours.time_s.to_numpy(), ours[columns].to_numpy().T
    disk_s, disk_deg = disk.time_s.to_numpy(), disk[columns].to_numpy().T
    # At this rate a straight line between frames would itself be a degree off, so a spline joins them.
    splines = [CubicSpline(disk_s[np.isfinite(deg)], deg[np.isfinite(deg)]) for deg in disk_deg]

    def differences_deg(shift_s):
        measured = np.isfinite([np.interp(ours_s + shift_s, disk_s, deg, np.nan, np.nan) for deg in disk_deg])
        there_deg = np.where(measured, [spline(ours_s + shift_s) for spline in splines], np.nan)
        return np.abs(ours_deg - there_deg)

    # The two begin at different moments of the walk. One shift, for all the angles, brings them together.
    shifts_s = np.arange(-WALK_S, WALK_S, 0.002)
    counts = np.array([np.isfinite(differences_deg(shift_s)).sum() for shift_s in shifts_s])
    shift_s = min(shifts_s[counts > 0.8 * counts.max()], key=lambda s: np.nanmean(differences_deg(s)))
    found = differences_deg(shift_s)
    lost = sum(camera.frames_lost for camera in read_manifest(lab / "walk").cameras)
    print(
        f"{CAMERAS} {'steady ' * steady}phones at {SIZE[0]}×{SIZE[1]}, {lost} frames lost, "
        f"{np.isfinite(found).sum()} readings against the disk's: "
        f"{np.nanmean(found):.2f}° (mean), {np.nanmean(found, axis=1).max():.2f}° (the worst angle's mean), "
        f"{np.nanpercentile(found, 95):.2f}° (95%), {np.nanmax(found):.2f}° (most)"
    )


if __name__ == "__main__":
    parts = sys.argv[1:] or ["times", "angles", "steady"]
    with sync_playwright() as driver, tempfile.TemporaryDirectory() as scratch:
        if "times" in parts:
            for case in (5, False), (-5, True), (-5, False), (5, True):
                times(driver, Path(tempfile.mkdtemp(dir=scratch)), *case)
        for part in sorted({"angles", "steady"} & set(parts)):
            angles(driver, Path(scratch), steady=part == "steady")
