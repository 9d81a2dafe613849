"""The longest waits: `RIG_TEST_DATA=… python benchmarks/waits.py [long] [first] [gait] [analyses]`.

- `long`: ten minutes of six cameras at 60 Hz, from CSV files to the report, against pandas reading them.
- `first`: the first replay of `balancing`'s videos after an install, against the second.
- `gait`: `rig gait` on 20 minutes at 100 Hz. With `--beside CHECKOUT`, against that version of the code.
- `analyses`: each analysis from a file of points to its folder, at a usual size and at ten times it.

All but the last time a whole command, from its start to its exit. Not for Windows.
"""

import argparse
import contextlib
import io
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from rig.anatomy import skeleton_of
from rig.cli import app
from rig.formats.calibration import write_calibration
from rig.formats.mot import write_mot
from rig.formats.series_csv import write_series
from rig.formats.trc import write_trc
from rig.model.motion import given_points
from rig.simulate import body, plates
from rig.simulate.rigs import UP, surround
from rig.simulate.walk import walk
from tests.rig import attempts, runs
from tests.rig.scenes import wandering
from triangulate import parameters

DATA = Path(os.environ["RIG_TEST_DATA"])
CHECKOUT = Path(__file__).resolve().parents[1]
# A child's peak memory counts its parent's, so a small process stands between.
_LAUNCHER = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "rig", *sys.argv[1:]], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


class Cost(NamedTuple):
    clock_s: float
    cpu_s: float
    peak_mb: float

    def __str__(self):
        return f"{self.clock_s:.1f} s, {self.cpu_s:.1f} s of CPU, {self.peak_mb:.0f} MB"

    def over(self, other):
        return f"{self.clock_s / other.clock_s:.2f} ({self.cpu_s / other.cpu_s:.2f} in CPU time)"


def command(*arguments, checkout=CHECKOUT, **environment):
    start, environment = time.perf_counter(), os.environ | {"PYTHONPATH": str(checkout)} | environment
    done = subprocess.run(
        [sys.executable, "-c", _LAUNCHER, *arguments],
        cwd=checkout,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    cpu_s, peak = map(float, done.stdout.split()[-2:])
    return Cost(time.perf_counter() - start, cpu_s, peak / (1e6 if sys.platform == "darwin" else 1e3))


def in_process(work):
    start, before = time.perf_counter(), time.process_time()
    work()
    return Cost(time.perf_counter() - start, time.process_time() - before, np.nan)


def write_keypoints(folder, seconds):
    """With 2 px of noise, a few strays and gaps, and a calibration that has a covariance as ours do."""
    rig, time_s, random = surround(6), np.arange(60 * seconds) / 60, np.random.default_rng(0)
    folder.mkdir()
    write_calibration(
        folder / "calibration.toml", replace(rig, covariance=1e-8 * np.eye(6 * parameters.COUNT))
    )
    levels = [["net"], body.JOINTS, ["x", "y", "likelihood"]]
    columns, xyz_m = (
        pd.MultiIndex.from_product(levels, names=["scorer", "bodyparts", "coords"]),
        wandering(time_s),
    )
    for camera in rig:
        pixels = random.normal(camera.project(xyz_m), 2)
        pixels[random.random(pixels.shape[:2]) < 0.005] += 60
        values = np.dstack([pixels, random.uniform(0.28, 1, pixels.shape[:2])]).reshape(len(time_s), -1)
        pd.DataFrame(values.round(2), columns=columns).to_csv(folder / f"{camera.name}.csv")
    return folder


def long(scratch, _):
    command("replay", write_keypoints(scratch / "short", 5), "--fps", "60")
    trial = write_keypoints(scratch / "long", 600)

    def read():
        return [pd.read_csv(file, header=[0, 1, 2], index_col=0) for file in trial.glob("*.csv")]

    reading, ours = min(in_process(read) for _ in range(3)), command("replay", trial, "--fps", "60")
    print(f"Ten minutes of six cameras: {ours}. pandas: {reading.clock_s:.2f} s. Ratio {ours.over(reading)}")


def first(scratch, _):
    """pip compiles Python's own code as it installs, so only numba's cache starts empty."""
    trial = DATA / "motion/balancing"
    flags = "--calibration", trial / "Calib.qca.txt", "--model", DATA / "models/blazepose"
    cold, warm = (
        command("replay", trial, *flags, "--out", scratch / name, NUMBA_CACHE_DIR=scratch / "compiled")
        for name in ("first", "second")
    )
    print(f"The first replay: {cold}. The second: {warm}. Ratio {cold.over(warm)}")


def write_points(path, joints, xyz_m, rate_hz):
    """With a millimetre of noise."""
    noisy_m = np.random.default_rng(0).normal(xyz_m, 0.001)
    write_trc(path, given_points(skeleton_of(joints), np.arange(len(xyz_m)) / rate_hz, noisy_m, UP))
    return path


def gait(scratch, beside):
    xyz_m = walk(np.arange(100 * 1200) / 100)
    xyz_m[..., 0] -= xyz_m[:, [body.JOINTS.index("left_hip")], 0]
    file = write_points(scratch / "treadmill.trc", body.JOINTS, xyz_m, 100)

    def quickest(checkout):
        """Of three. On a virtual machine, the first use of a gigabyte of memory costs up to a second."""
        folders = (tempfile.mkdtemp(dir=scratch) for _ in range(3))
        return min(command("gait", file, "--out", folder, checkout=checkout) for folder in folders)

    ours = quickest(CHECKOUT)
    print(f"Gait of 20 minutes: {ours}")
    if beside:
        theirs = quickest(beside.resolve())
        print(f"At {beside}: {theirs}. Ratio {ours.over(theirs)}")


def repeated(known, count):
    def write(folder, times):
        xyz_m = attempts.joined(*[known] * count * times).xyz_m[:: attempts.RATE_HZ // 100]
        return [write_points(folder / "trial.trc", attempts.JOINTS, xyz_m, 100), "--movement", known.movement]

    return write


def a_stand(folder, times):
    return repeated(attempts.stand(DATA, seconds=30 * times), 1)(folder, 1)


def a_run(folder, times):
    """A minute of the same few real strides, from one left strike to another."""
    known = runs.plate_run(DATA, "r012-35")
    strikes_s = [event.time_s for event in known.events if (event.side, event.kind) == ("left", "strike")]
    strides_m = known.xyz_m[slice(*np.searchsorted(known.time_s, (strikes_s[0], strikes_s[-1])))]
    xyz_m = strides_m[np.arange(150 * 60 * times) % len(strides_m)]
    return [write_points(folder / "trial.trc", known.joints, xyz_m, 150), "--movement", "run"]


def a_walk(folder, times):
    return [
        write_points(
            folder / "trial.trc", body.JOINTS, walk(np.arange(3000 * times) / 100) - plates.ORIGIN_M, 100
        ),
        "--movement",
        "walk",
    ]


def with_signals(folder, times):
    """The same walk, with two plates at 1 kHz and 16 channels of EMG at 2 kHz."""
    time_s = np.arange(30_000 * times) / 1000
    forces = {"time_s": time_s}
    for number, side in enumerate(("left", "right"), start=1):
        force_n, moment_nm = np.hsplit(plates.ground_reaction("walk", side, time_s), 2)
        pressure_m = np.cross(UP, moment_nm) / force_n[:, 2:].clip(1)
        for kind, values in (("force_v", force_n), ("force_p", pressure_m), ("torque_", 0 * force_n)):
            y_up = values[:, [0, 2, 1]] * (1, 1, -1)
            forces |= {f"{number}_ground_{kind}{axis}": y_up[:, place] for place, axis in enumerate("xyz")}
    write_mot(folder / "forces.mot", pd.DataFrame(forces), decimals=5)
    emg = pd.DataFrame(np.random.default_rng(0).normal(0, 0.1, (2 * len(time_s), 16))).add_prefix("EMG ")
    emg.insert(0, "time_s", np.arange(len(emg)) / 2000)
    write_series(folder / "emg.csv", emg, decimals=5)
    files = "--signals", folder / "forces.mot", "--signals", folder / "emg.csv"
    return [*a_walk(folder, times), *files, "--signals-offset", "0", "--mass-kg", str(plates.MASS_KG)]


def trials():
    """By name: what writes a trial of so many times the usual size, and gives its arguments."""
    return {
        "A minute's run": a_run,
        "Five jumps": repeated(attempts.standing_jump(DATA), 5),
        "Five chair rises": repeated(attempts.rises(DATA), 1),
        "Three up-and-gos": repeated(attempts.up_and_go(DATA), 3),
        "A 30 s stand": a_stand,
        "A 30 s walk": a_walk,
        "The same with moments and EMG": with_signals,
    }


def analyses(scratch, _):
    """Velocities and the centre of mass are part of each. A first run loads the code, and is not counted."""
    print(f"{'Seconds of CPU':<32}   usual  ten times   ratio")
    for name, write in trials().items():
        cpu_s = []
        for times in (1, 1, 10):
            folder = Path(tempfile.mkdtemp(dir=scratch))
            arguments = ["angles", *map(str, write(folder, times)), "--out", str(folder / "results")]
            with contextlib.redirect_stdout(io.StringIO()):
                cpu_s.append(in_process(partial(app, arguments, standalone_mode=False)).cpu_s)
            assert any(
                (folder / "results" / table).exists() for table in ("outcomes.csv", "gait/strides.csv")
            )
        print(f"{name:<32}{cpu_s[1]:>8.2f}{cpu_s[2]:>11.2f}{cpu_s[2] / cpu_s[1]:>8.1f}", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (long, first, gait, analyses)}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--beside", type=Path)
    given = parser.parse_args()
    for name in given.parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder), given.beside)
