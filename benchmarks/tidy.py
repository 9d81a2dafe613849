"""A study's long table at 50 and 500 trials, and how often the rule marks a trial that is not odd."""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import rig
from rig.store.results import read_summary
from rig.studies.means import Member, Variable, samples_of
from rig.studies.outliers import outliers_by_member
from rig.studies.procedure import procedure_of

COLLECT = "import rig, sys; rig.collect_study(sys.argv[1], sys.argv[2])"
STUDIES = 100
"""Of each size, for the rule."""


def collected(trials, out):
    """The CPU seconds and the peak megabytes of a process that writes the study."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-c", COLLECT, trials, out], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, after.ru_maxrss / 1024


def relabelled(source, results, subject):
    shutil.copytree(source, results, copy_function=os.link)
    summary = json.loads((source / "summary.json").read_bytes())
    summary["labels"]["subject"] = subject
    (results / "summary.json").unlink()
    (results / "summary.json").write_text(json.dumps(summary), encoding="utf-8")


def scale(scratch, measured):
    """The example's results are linked under as many people's names as it takes."""
    sources = sorted(measured.glob("P*/*/results"))
    for count in (50, 500):
        trials, out = scratch / f"trials-{count}", scratch / f"out-{count}"
        for number in range(count):
            relabelled(sources[number % len(sources)], trials / f"t{number:03}/results", f"S{number // 4}")
        first_s, peak_mb = collected(trials, out)
        shutil.rmtree(trials / "t007")
        relabelled(sources[0], trials / "t007/results", "S1")
        again_s, _ = collected(trials, out)
        csv_mb, parquet_mb = ((out / name).stat().st_size / 1e6 for name in ("tidy.csv", "tidy.parquet"))
        print(
            f"{count} trials: {first_s:.1f} s, and {again_s:.1f} s after one changed; peak {peak_mb:.0f} MB; "
            f"CSV {csv_mb:.0f} MB, Parquet {parquet_mb:.0f} MB"
        )


def rule(summary):
    """People differ by a normal offset of 4° and a change of shape of 3° RMS, in each of six curves."""
    random, turns = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 101)
    shapes = np.array([np.full(101, 4.0), *(2.1 * f(k * turns) for k in (1, 2) for f in (np.sin, np.cos))])
    angles = ("hip_flexion", "knee_flexion", "ankle_dorsiflexion")
    curves = [Variable("angle", name, side, "", "deg") for name in angles for side in ("left", "right")]
    speed, procedure = Variable("figure", "speed_m_s", "left", "", "m/s"), procedure_of(summary, 30)
    for people in (5, 10, 30):
        false, found = 0, 0
        for _ in range(STUDIES):
            members = []
            for number in range(people):
                means = {curve: random.normal(size=len(shapes)) @ shapes for curve in curves}
                means[speed] = random.normal(1.3, 0.15, 1)
                labels = {"subject": str(number), "movement": "walk"}
                members.append(Member(str(number), "1", summary | {"labels": labels}, procedure, means))
            false += len(outliers_by_member(samples_of(members)))
            means = members[0].means | {curves[2]: members[0].means[curves[2]] + 30}
            members[0] = replace(members[0], means=means)
            found += members[0] in outliers_by_member(samples_of(members))
        print(
            f"{people} people: {false / people / STUDIES:.1%} of usual trials marked; "
            f"a knee that is 30° off is marked in {found / STUDIES:.0%}"
        )


def main(scratch):
    trials = rig.example_study(scratch / "example")
    rig.replay_study(trials, labels_from="{subject}/{movement}", fps=30)
    rule(read_summary(trials / "P01/walk"))
    scale(scratch, trials)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
