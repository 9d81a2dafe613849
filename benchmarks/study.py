"""A study of 200 keypoint trials: one at a time, on two cores, and on a Dask cluster of two workers."""

import hashlib
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from rig.formats.calibration import write_calibration
from rig.simulate.rigs import surround
from tests.rig.cluster import dask_cluster, start, wait_for
from tests.rig.scenes import wandering, write_trial

TRIALS = 200


def replay(trials, out, *flags):
    began = time.perf_counter()
    command = [sys.executable, "-m", "rig", "replay", trials, "--fps", "30", "--out", out, *flags]
    counts = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()[-3]
    return time.perf_counter() - began, counts


def digest(folder):
    """Of every visible file, which is then deleted: 200 reports fill a gigabyte."""
    hashed = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.is_file() and "/." not in f"/{path.relative_to(folder)}":
            hashed.update(str(path.relative_to(folder)).encode() + path.read_bytes())
    shutil.rmtree(folder)
    return hashed.hexdigest()


def main(scratch):
    study, out = scratch / "study", scratch / "out"
    write_calibration(study / "calibration.toml", surround(4))
    for number in range(TRIALS):
        movement_m = wandering(np.arange(150) / 30, number)
        write_trial(study / f"p{number // 20}" / f"t{number}", movement_m, calibration=False)
    replay(study / "p0/t0", scratch / "warm")
    tenth_s, _ = replay(study / "p0", scratch / "tenth")
    serial_s, _ = replay(study, out)
    expected = digest(out)
    print(f"20 trials {tenth_s:.1f} s; {TRIALS} trials {serial_s:.1f} s, {serial_s / tenth_s:.1f} times")

    def report(name, seconds):
        same = digest(out) == expected
        print(f"{name}: {seconds:.1f} s, {serial_s / seconds:.2f} times as fast; same bytes: {same}")

    report("--jobs 2", replay(study, out, "--jobs", "2")[0])
    with dask_cluster() as (address, workers):
        report("--scheduler", replay(study, out, "--scheduler", address)[0])
        client = start("rig", "replay", study, "--fps", 30, "--out", out, "--scheduler", address)
        for victim, finished in ((workers[0], 20), (client, 40)):
            wait_for(lambda finished=finished: len(list(out.glob("*/t*/manifest.json"))) >= finished)
            victim.kill()
        _, counts = replay(study, out, "--scheduler", address)
    print(f"worker killed at 20, client at 40; then {counts}; same bytes: {digest(out) == expected}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
