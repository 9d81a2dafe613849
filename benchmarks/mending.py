"""How quickly the console's mending page answers in a ten-minute H.264 trial: `python benchmarks/mending.py`.

Times are the CPU time of the console's process, for all four views together. A folder may be given,
which keeps the trial for the next run.
"""

import json
import os
import shutil
import sys
import tempfile
import threading
import time
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import psutil
from playwright.sync_api import sync_playwright
from threadpoolctl import threadpool_limits

from rig.console.archive import Archive
from rig.console.mending.service import Mending
from rig.console.routes import browsing_app
from rig.console.server import listener, serving
from rig.kinematics.measure import measure_points
from rig.model.mends import Film, PersonViews
from rig.reconstruction.points import triangulate_body
from rig.recording.replay_queue import ReplayQueue
from rig.simulate.body import JOINTS, SKELETON, exercise
from rig.simulate.rigs import surround
from rig.store.results import write_people
from rig.store.settings import Settings
from rig.store.sightings import SIGHTINGS, sightings_bytes

RATE_HZ, FRAMES = 60, 36_000
GROUPS = 60, 250
"""Frames from one keyframe to the next: a phone's, and x264's default."""
QUERY = {"key": "long", "joint": JOINTS.index("left_knee")}
PRESS = """(key) => new Promise((done) => {
    const started = performance.now();
    const drawn = () => requestAnimationFrame(() => setTimeout(() => done(performance.now() - started)));
    const views = document.querySelector("#views");
    new MutationObserver(drawn).observe(views, { attributeFilter: ["data-instant"] });
    dispatchEvent(new KeyboardEvent("keydown", { key }));
})"""


def write_video(path, source, group):
    """A real video's pictures at 1080 by 1920, encoded once as a group and repeated for ten minutes."""
    with av.open(str(source)) as container:
        pictures = [frame.to_ndarray(format="yuv420p") for frame in container.decode(video=0)]
    options = {"preset": "veryfast", "x264-params": f"keyint={group}:scenecut=0"}
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", RATE_HZ, options, width=1080, height=1920)
        there_and_back = [*pictures, *pictures[::-1]] * 2
        frames = (av.VideoFrame.from_ndarray(picture, "yuv420p") for picture in there_and_back[:group])
        packets = [packet for frame in (*frames, None) for packet in stream.encode(frame)]
        for start in range(0, FRAMES, group):
            for packet in packets:
                copy = av.Packet(bytes(packet))
                copy.stream, copy.time_base, copy.is_keyframe = (
                    stream,
                    Fraction(1, RATE_HZ),
                    packet.is_keyframe,
                )
                copy.pts, copy.dts = packet.pts + start, packet.dts + start
                container.mux(copy)


def write_results(trial):
    rig, time_s = surround(4), np.arange(FRAMES) / RATE_HZ
    pixels = rig.project(exercise(time_s)) + np.random.default_rng(0).normal(
        0, 2, (4, FRAMES, len(JOINTS), 2)
    )
    for first in range(29_000, FRAMES - 100, 533):
        pixels[1:, first : first + 20, QUERY["joint"]] = np.nan
    film = Film("", "", np.arange(FRAMES, dtype=float), pictures=np.arange(FRAMES))
    films = tuple(replace(film, camera=name, recording=name, video=name) for name in rig.names)
    result = measure_points(triangulate_body(rig, pixels, time_s, SKELETON, 6.0))
    stored = sightings_bytes(PersonViews(SKELETON, time_s, pixels, films, rig), [], result)
    write_people([result], trial / "results", {SIGHTINGS: stored})


def cpu_ms(work, *arguments):
    started = time.process_time()
    work(*arguments)
    return 1e3 * (time.process_time() - started)


def time_page(folder, group):
    archive = Archive(folder, ReplayQueue(None), Settings())
    archive.queue.cancel()
    archive.index.scan()
    (allowed := threading.Event()).set()
    mending = Mending(archive, allowed.is_set)

    def show(instant):
        json.dumps(mending.instant(QUERY | {"instant": instant}))
        assert all(mending.picture(QUERY | {"instant": instant, "view": view}) for view in range(4))

    def prefetch():
        for film in desk.draft.seen.films:
            desk.pictures(film.video).wait_until_ready()

    def save(change):
        mending.change(QUERY, json.dumps(change | {"basis": basis, "joint": QUERY["joint"]}).encode())
        json.dumps(mending.curves(QUERY | {"first": change["instant"] - 300}))
        mending.instant(QUERY | {"instant": change["instant"]})

    print(f"\nA keyframe every {group} frames")
    opening_ms, first_ms = cpu_ms(mending.trial, QUERY), cpu_ms(show, 0)
    print(f"Opening: {opening_ms / 1e3:.1f} s, and the first pictures {first_ms / 1e3:.1f} s")
    desk, basis, at = mending.desk(QUERY), mending.trial(QUERY)["basis"], 30_100
    for name, step, count in (
        ("Forwards", 1, 60),
        ("Backwards", -1, 130),
        ("Ten on", 10, 15),
        ("Ten back", -10, 15),
    ):
        at -= 3000
        show(at)
        prefetch()
        times = np.array([(cpu_ms(show, at := at + step), cpu_ms(prefetch)) for _ in range(count)])
        shown, most, ahead = np.median(times[:, 0]), times[:, 0].max(), times[:, 1].mean()
        print(f"{name}: median {shown:.0f} ms, most {most:.0f} ms; then {ahead:.0f} ms of prefetching a step")
    held_bytes = sum(desk.pictures(film.video).held_bytes for film in desk.draft.seen.films)
    print(f"Held: {held_bytes / 1e6:.0f} MB of pictures")
    # Without prefetching, the time is that of the pictures that are waited for.
    allowed.clear()
    doubts = [doubt for doubt in desk.doubts if doubt.first > at][:6]
    for name, targets in (
        ("Six doubts in a row", [d.first for d in doubts]),
        ("Home and End", [0, FRAMES - 1]),
    ):
        print(f"{name}: most {max(cpu_ms(show, instant) for instant in targets):.0f} ms")
    allowed.set()
    show(doubts[0].first)
    prefetch()
    print(f"Prefetching after the next doubt: {cpu_ms(show, doubts[1].first) + cpu_ms(prefetch):.0f} ms")
    mending.expect(QUERY | {"instant": 12_345})
    prefetch()
    allowed.clear()
    print(f"A click where the pointer rested: {cpu_ms(show, 12_346):.0f} ms")
    jumps = [cpu_ms(show, instant) for instant in np.random.default_rng(0).integers(FRAMES, size=6).tolist()]
    print(f"A jump to anywhere: median {np.median(jumps):.0f} ms, most {max(jumps):.0f} ms")
    pixel = desk.draft.seen.pixels[0, 20_000, QUERY["joint"]] + 5
    changes = {
        "A key frame": {"type": "place", "views": [0], "instant": 20_000, "pixel": pixel.tolist()},
        "An exchange over 2 s": {"type": "exchange", "views": [1], "instant": 9000, "span": [9000, 9120]},
        "A view left out throughout": {
            "type": "leave_out",
            "views": [2],
            "instant": 5000,
            "whole_view": True,
        },
    }
    changes["A view left out throughout"]["span"] = [0, FRAMES - 1]
    for name, change in changes.items():
        print(f"{name}, saved and in the curves: {cpu_ms(save, change):.0f} ms")
    (desk.trial / "amendments.toml").unlink()
    desk.close()
    return archive


def time_browser(archive):
    """The CPU time is that of all Chromium's processes. It draws without a GPU."""
    with serving(browsing_app(archive), listener("127.0.0.1")) as gate, sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_viewport_size({"width": 1280, "height": 800})
        page.goto(f"{gate.address}mend?key=long")
        page.wait_for_selector("#views[data-instant]", timeout=120_000)
        browser = [p for p in psutil.Process().children(recursive=True) if "chrom" in p.name()]
        for key, presses, rest_ms in ("ArrowRight", 30, 500), ("n", 6, 6000):
            used_ms = np.empty((presses, 2))
            for press in range(presses):
                page.wait_for_timeout(rest_ms)
                used_ms[press, 0] = 1e3 * sum(sum(process.cpu_times()[:2]) for process in browser)
                page.evaluate(PRESS, key)
                used_ms[press, 1] = 1e3 * sum(sum(process.cpu_times()[:2]) for process in browser)
            print(f"Chromium: {np.diff(used_ms).mean():.0f} ms from the key {key} to the frame")


def main(data, folder):
    threadpool_limits(1)
    (videos := folder / "long/videos").mkdir(parents=True, exist_ok=True)
    if not (folder / "long/results").exists():
        write_results(folder / "long")
    for group in GROUPS:
        if not (video := folder / f".{group}.mp4").exists():
            write_video(video, data / "motion/balancing/videos/cam01.mp4", group)
        for name in surround(4).names:
            (videos / f"{name}.mp4").unlink(missing_ok=True)
            (videos / f"{name}.mp4").hardlink_to(video)
        archive = time_page(folder, group)
    time_browser(archive)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(os.environ["RIG_TEST_DATA"]), Path(next(iter(sys.argv[1:]), scratch)))
