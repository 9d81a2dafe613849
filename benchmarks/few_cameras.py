"""False ends of ranges with two to four cameras: `RIG_TEST_DATA=… python benchmarks/few_cameras.py`."""

import itertools
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.realistic import DETECTORS, SKELETON, detector_faults, film, motions, subject_pixels
from rig.association.sides import mend_sides
from rig.kinematics.measure import measure_points
from rig.reconstruction.points import triangulate_body
from rig.simulate.rigs import surround

_LIMBS = ("hip_flexion", "hip_abduction", "knee_flexion", "elbow_flexion", "shoulder_elevation")
COLUMNS = [*(f"{angle}_{side}" for angle in _LIMBS for side in "lr"), "trunk_flexion", "trunk_rotation"]
_NO_ZERO = ("neck", "pelvis_rotation")
FALSE_DEG = 15


def tallies(result, truth):
    """Of the main angles, and of the others but for the neck and the heading, which have no fixed zero."""
    others = [c for c in truth.readings.columns if c not in COLUMNS and not c.startswith(_NO_ZERO)]
    return [
        tally(result, truth, columns) | {"angles": name}
        for name, columns in (("main", COLUMNS), ("other", others))
    ]


def tally(result, truth, columns):
    """An end is false if it is seen and lies `FALSE_DEG` off, or is a bound and overshoots by that much."""
    errors = (result.angles[columns] - truth.angles[columns]).abs().to_numpy()
    random_deg = result.readings.random_sd_deg[:, list(map(result.readings.columns.index, columns))]
    counts = dict.fromkeys(("ends", "seen", "false"), 0)
    for column, (end, outward) in itertools.product(columns, (("least", -1), ("greatest", 1))):
        ours, true = result.summary["angles"][column], truth.summary["angles"][column]
        counts["ends"] += true[f"{end}_seen"]
        if true[f"{end}_seen"] and ours[f"{end}_deg"] is not None:
            beyond_deg = outward * (ours[f"{end}_deg"] - true[f"{end}_deg"])
            counts["seen"] += ours[f"{end}_seen"]
            counts["false"] += (abs(beyond_deg) if ours[f"{end}_seen"] else beyond_deg) > FALSE_DEG
    return counts | {
        "cameras": len(result.summary["cameras"]),
        "readings": truth.angles[columns].count().sum(),
        "given": np.isfinite(errors).sum(),
        "error": np.nansum(errors),
        "held": (errors <= 1.96 * random_deg).sum(),
    }


def shares(rows):
    """By the number of cameras. `held` is by the random part of the SD alone."""
    sums = pd.DataFrame(rows).groupby(["angles", "cameras"]).sum()
    out_of = {"false": "ends", "seen": "ends", "given": "readings", "error": "given", "held": "given"}
    return pd.DataFrame({name: sums[name] / sums[whole] for name, whole in out_of.items()})


def measured(rig, pixels, time_s):
    return measure_points(triangulate_body(rig, pixels, time_s, SKELETON))


def real_subsets(rig, pixels):
    """Every two and three of a recording's cameras, against all four."""
    time_s = np.arange(pixels.shape[1]) / 60
    whole = measured(rig, pixels, time_s)
    for kept in (list(kept) for size in (2, 3) for kept in itertools.combinations(range(len(rig)), size)):
        yield from tallies(measured(rig.select(rig.names[i] for i in kept), pixels[kept], time_s), whole)


def scenes(movements, faults):
    """Two cameras 60 to 150° apart, three on an arc or all round, and four all round: pixels and truth."""
    for seed, points in movements:
        random, ring = np.random.default_rng(seed), surround(12, 3.5, seed=seed)
        pair = (random.integers(12) + np.array([0, random.integers(2, 6)])) % 12
        three, truth = surround(3, 3.5, random.choice([120, 180, 360]), seed=seed), measure_points(points)
        for rig in (ring.select(ring.names[i] for i in pair), three, surround(4, 3.5, seed=seed)):
            yield rig, film(points, rig, random.choice(faults), seed), truth


def simulated(movements, faults):
    for rig, pixels, truth in scenes(movements, faults):
        yield from tallies(measured(rig, pixels, truth.time_s), truth)


def ceiling(movements, faults):
    """The share of the main readings whose points two cameras both see, rightly or not."""
    possible = whole = 0
    for rig, pixels, truth in scenes(movements, faults):
        if len(rig) == 2:
            both = np.isfinite(mend_sides(rig, pixels, SKELETON)).all(axis=0)
            points = replace(truth.source, xyz_m=np.where(both[..., :1], truth.source.xyz_m, np.nan))
            possible += measure_points(points).angles[COLUMNS].count().sum()
            whole += truth.angles[COLUMNS].count().sum()
    return possible / whole


def main():
    data = Path(os.environ["RIG_TEST_DATA"])
    faults = [detector_faults(data, detector) for detector in DETECTORS]
    movements = list(enumerate(motions(data).values()))
    for title, rows in {
        "balancing": (row for detector in DETECTORS for row in real_subsets(*subject_pixels(data, detector))),
        "two-people, OpenPose": real_subsets(
            *subject_pixels(data, "openpose", None, "two-people", "person2")
        ),
        "Simulated, the half that set the thresholds": simulated(movements[::2], faults),
        "Simulated, the other half": simulated(movements[1::2], faults),
    }.items():
        print(f"\n{title}\n{shares(rows).round(3)}")
    print(f"\nIn the other half, two cameras both see {ceiling(movements[1::2], faults):.1%} of the readings")


if __name__ == "__main__":
    main()
