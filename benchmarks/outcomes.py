"""The tables of docs/accuracy/outcomes.md: jumps, rises, up-and-go, sway, velocities and the centre of mass.

`RIG_TEST_DATA=… python benchmarks/outcomes.py [PART…] [--stand FILE] [--up-and-go FILE]`

`--stand` is `data/postureData.txt` of `BMClab/BMC`, a real centre of mass in 60 s of standing.
`--up-and-go` is `tests/tugturn/s26_m1_t1.csv` of `vaila-multimodaltoolbox/vaila`, a patient on video.
"""

import argparse
import os
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import realistic
from rig.anatomy import built_in_skeletons, skeleton_of
from rig.formats.point_files import read_points
from rig.kinematics.measure import measure_points
from rig.model.motion import given_points
from rig.model.result import Provenance
from rig.pipeline.analyse import analyse, labelled
from rig.signal.sampling import resample
from rig.simulate.rigs import UP
from tests.rig import attempts
from tests.rig.attempts import as_points, counted, through_one_camera, through_rig

MOVEMENTS = ("jump", "drop-jump", "sit-to-stand", "timed-up-and-go", "balance")


def ways(faults, rates_hz=(30, 60, 120), radius_m=3.5):
    """By name: a rate, and a function of a known trial and a seed that gives its result."""

    def rig(rate_hz, detector=None, **more):
        def film(seed):
            return detector and (lambda points, cameras: realistic.film(points, cameras, detector, seed))

        return rate_hz, lambda known, seed: through_rig(
            known, rate_hz, seed, film(seed), radius_m=radius_m, **more
        )

    usual_hz = 60 if 60 in rates_hz else rates_hz[0]
    found = {f"4 cameras, {rate_hz} Hz": rig(rate_hz) for rate_hz in rates_hz}
    found |= {f"{name}'s errors": rig(usual_hz, detector) for name, detector in faults.items()}
    found["no feet"] = rig(usual_hz, without=("heel", "big_toe"))
    found["1 side-on camera"] = usual_hz, lambda known, seed: through_one_camera(known, usual_hz, seed)
    return found


def errors(result, truth, names):
    """Of the one attempt that counts: each figure's error, and whether its 95% interval holds the truth."""
    if len(rows := counted(result)) != 1:
        return {"given": False}
    found = {"given": True}
    for name in (name for name in names if name in truth and np.isfinite(rows[0][name])):
        error = rows[0][name] - truth[name]
        found |= {name: error, f"{name} held": abs(error) < 1.96 * rows[0][f"{name}_sd"]}
    return found


def show(title, rows, by, scales=()):
    """Mean absolute errors, and shares."""
    table = pd.DataFrame(rows).set_index(by).astype(float).abs()
    for name, scale in dict(scales).items():
        table[name] *= scale
    grouped = table.groupby(by, sort=False)
    print(f"\n{title}\n{grouped.mean().assign(n=grouped.size()).round(2).to_string()}", flush=True)


def jumps(data, faults, given):
    drops = [attempts.drop_jump(data, name) for name in attempts.DROP_JUMPS]
    kinds = {"drop jumps": drops} | {s: [attempts.standing_jump(data, s)] for s in ("markers", "theia")}
    every = {"file of points": (100, lambda known, _: as_points(known))} | ways(faults)
    rows = [
        {"of": kind, "way": way} | errors(see(known, seed), known.truth, ("contact_s", "height_m", "rsi"))
        for kind, trials in kinds.items()
        for way, (_, see) in every.items()
        for known in trials
        for seed in (range(10, 16) if way != "file of points" else [0])
    ]
    show("Jumps against plates: ms and cm", rows, ["of", "way"], {"contact_s": 1000, "height_m": 100})


def rises(data, faults, given):
    trials = [attempts.rises(data, name) for name in attempts.RISES]
    trials += [
        attempts.recorded(path, "sit-to-stand") for path in sorted(data.glob("*/*/s0?-sit-to-stand.trc"))
    ]
    trials += [attempts.paced(trials[0], lambda time_s: 1 + 0.8 * np.sin(1.3 * time_s))]
    rows, names = [], ("rise_s", "five_rises_s", "peak_speed_m_s")
    for seed, known in enumerate(trials):
        exact = counted(as_points(known))
        for way, (rate_hz, see) in ways(faults, (30, 60)).items():
            found = counted(result := see(known, seed))
            offs_s = [
                e.time_s + attempts.sampled(known, rate_hz, seed)[1]
                for e in result.events
                if e.kind == "seat_off"
            ]
            for number, true in enumerate(exact):
                row = {"way": way, "given": len(found) == len(exact)}
                for name in names if row["given"] else ():
                    if np.isfinite(error := found[number][name] - true[name]):
                        row |= {name: error, f"{name} held": abs(error) < 1.96 * found[number][f"{name}_sd"]}
                if row["given"] and known in trials[:2]:
                    row["seat-off"] = offs_s[number] - known.truth["seat_off"][number]
                rows.append(row)
    scales = dict.fromkeys((*names, "seat-off"), 1000)
    show("Rises against the markers' own, and seat-off against plates: ms and mm/s", rows, ["way"], scales)


def up_and_go(data, faults, given):
    rows = [
        {"way": way} | errors(see(known, seed), known.truth, ("total_s", "turn_s"))
        for seed, known in enumerate(attempts.up_and_go(data, pace) for pace in (0.6, 1, 1.4))
        for way, (_, see) in ways(faults, (30,), radius_m=4.5).items()
    ]
    show("A built up-and-go: ms", rows, ["way"], {"total_s": 1000, "turn_s": 1000})
    if given.up_and_go:
        xyz_m = pd.read_csv(given.up_and_go).to_numpy()[:, 1:].reshape(-1, 33, 3)
        skeleton = skeleton_of(built_in_skeletons()["blazepose"].joints)
        points = given_points(skeleton, np.arange(len(xyz_m)) * 1.001 / 60, xyz_m, UP)
        result = analyse(measure_points(points, Provenance(labels={"movement": "timed-up-and-go"})))
        print(f"\nA real one\n{result.outcomes.filter(regex='(?<!_sd)$').round(2).to_string()}")


def sway(data, faults, given):
    stands = [attempts.stand(data, rms_m=(size, size / 2), seed=1) for size in (0.001, 0.004, 0.012)]
    if given.stand:
        table = pd.read_csv(given.stand)
        at_s = np.arange(0, 59.9, 1 / attempts.RATE_HZ)
        stands.append(
            attempts.stand(
                data, resample(table[["COG_X", "COG_Z"]].to_numpy(), table["Time"].to_numpy(), at_s)
            )
        )
    rows = []
    for known in stands:
        for way, (_, see) in list(ways(faults, (30,)).items())[:-2]:
            for result in (see(known, seed) for seed in range(2)):
                row = errors(result, known.truth, known.truth)
                shares = {name: row[name] / true for name, true in known.truth.items() if name in row}
                rows.append({"mm": round(known.truth["forward_mm"], 1), "way": way} | row | shares)
                rows[-1]["noise"] = result.outcomes["noise_mm"][0]
    show("Sway, as shares of the truth", rows, ["mm", "way"])


def series(data, faults, given):
    walks, rows = sorted(data.glob("motion/walks-on-plates/*.c3d")), []
    for seed, path in enumerate(walks):
        known = attempts.recorded(path, vicon=True)
        exact = as_points(known, attempts.RATE_HZ)
        every = {"file of points": (100, lambda known, _: as_points(known))} | ways(faults, radius_m=4.5)
        for way, (rate_hz, see) in list(every.items())[:-2]:
            if rate_hz == 120 and seed % 3:
                continue
            result = see(known, seed)
            at_s = result.time_s + attempts.sampled(known, rate_hz, seed * (way != "file of points"))[1]
            off_m = result.centre.values - resample(known.truth["centre_m"], known.time_s, at_s)
            seen = np.isfinite(off_m[:, 0])
            row = {"way": way, "seen": seen.mean(), "centre": np.linalg.norm(off_m[seen], axis=1).mean()}
            row |= {
                "rise and fall": off_m[seen, 2].std(),
                "held": (abs(off_m) < 1.96 * result.centre.sd)[seen].mean(),
            }
            if way != "file of points":
                true_s = exact.time_s + attempts.sampled(known, attempts.RATE_HZ)[1]
                true = np.interp(at_s, true_s, np.gradient(exact.angles["knee_flexion_l"], true_s))
                off = (result.velocities["knee_flexion_l"] - true).dropna()
                sd = result.velocities_sd["knee_flexion_l"][off.index]
                row |= {
                    "knee °/s": (off**2).mean() ** 0.5,
                    "SD": sd.median(),
                    "knee held": (abs(off) < 1.96 * sd).mean(),
                }
            rows.append(row)
    show(
        "Walks: the centre of mass against Vicon's, mm",
        rows,
        ["way"],
        {"centre": 1000, "rise and fall": 1000},
    )


def labels(data, faults, given):
    """Each recording under each label, as a file and with a detector's errors."""
    folders = ("vicon-hips", "vicon-range-of-motion", "walks-on-plates", "treadmill-runs", "jumps-and-rises")
    tally, totals = Counter(), Counter()
    for seed, path in enumerate(
        p for name in folders for p in sorted(data.glob(f"motion/{name}/*.[tc][r3][cd]"))
    ):
        kind = path.stem.partition("-")[2] if "vicon" in path.parent.name else path.parent.name
        kind = path.stem[:2] if path.parent.name == "jumps-and-rises" else kind
        results = [measure_points(read_points(path))]
        if "left_shoulder" in results[0].source.joints or kind == "treadmill-runs":
            results.append(ways(faults, (30,))["openpose's errors"][1](attempts.recorded(path), seed))
        for result in results:
            totals[kind] += 1
            for movement in MOVEMENTS:
                tally[kind, movement] += bool(
                    counted(analyse(labelled(result, Provenance(labels={"movement": movement}))))
                )
    print(
        f"\nTrials that give outcomes\n{pd.Series(tally).unstack().assign(of=pd.Series(totals)).to_string()}"
    )


PARTS = {part.__name__: part for part in (jumps, rises, up_and_go, sway, series, labels)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--stand", type=Path)
    parser.add_argument("--up-and-go", type=Path)
    given, data = parser.parse_args(), Path(os.environ["RIG_TEST_DATA"])
    faults = {name: realistic.detector_faults(data, name) for name in realistic.DETECTORS}
    for name in given.parts or PARTS:
        PARTS[name](data, faults, given)


if __name__ == "__main__":
    main()
