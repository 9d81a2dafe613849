"""The tables of docs/accuracy/force-plates.md: `RIG_TEST_DATA=… python benchmarks/kinetics.py [PART…]`.

The parts are `walks`, `jumps`, `refusals`, `opensim` and `recording`. Each trial is seen by four simulated
cameras at 60 Hz with 2 px of noise, and its plates start at a time that the product is not told.
"""

import os
import sys
import tempfile
import tracemalloc
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from capture.camera_files import NEVER_NS, Span
from capture.signals.recorder import StreamFile
from capture.signals.source import Layout, Samples
from rig.errors import InputError
from rig.formats.mot import read_mot
from rig.kinematics.measure import measure_points
from rig.kinetics.clocks import SourceFile
from rig.kinetics.measure import SignalInputs, with_signals
from rig.model.result import Provenance
from rig.pipeline.opensim import fit_model
from rig.store.results import write_results
from tests.rig import plates

DATA = Path(os.environ["RIG_TEST_DATA"])
WALKS = sorted(path.stem for path in (DATA / "motion/walks-on-plates").glob("*.c3d"))
JUMPS = sorted(p.name.removesuffix("_grf.mot") for p in (DATA / "motion/jumps-and-rises").glob("*_grf.mot"))
_OPENSIM = {"ankle_plantarflexion": "ankle_angle", "knee_extension": "knee_angle"}
_OPENSIM |= {"hip_extension": "hip_flexion", "hip_abduction": "hip_adduction"}
"""In Rajagopal's family of models, each is positive the other way."""


@cache
def seen(name):
    """The filmed points, the signals on a clock of their own, and the true offset."""
    trial = (plates.real_walk if name in WALKS else plates.real_jump)(DATA, name)
    seed = [*WALKS, *JUMPS].index(name)
    later_s = np.random.default_rng(seed).uniform(-20, 20)

    def moved(series):
        return replace(series, time_s=series.time_s + later_s)

    signals = replace(plates.changed(trial.signals, moved), streams=tuple(map(moved, trial.signals.streams)))
    return plates.filmed(trial.points, seed), replace(signals, mass_kg=None), trial.offset_s - later_s


def attempt(points, signals, **inputs):
    try:
        return plates.measured(points, signals, **inputs)
    except InputError as error:
        return error


def in_stance(result, side):
    whole = [c for c in result.kinetics.contacts if c.refusal is None and c.sides[0][0] == side]
    return np.any(
        [0 * result.time_s, *((result.time_s >= c.start_s) & (result.time_s <= c.end_s) for c in whole)], 0
    )


def offsets(names):
    results = {name: attempt(*seen(name)[:2]) for name in names}
    refused = {name: result.code for name, result in results.items() if isinstance(result, InputError)}
    results = {name: result for name, result in results.items() if name not in refused}
    errors_ms = np.array(
        [1e3 * (plates.clock_of(r)["offset_s"] - seen(name)[2]) for name, r in results.items()]
    )
    stated_ms = [1e3 * plates.clock_of(result)["sd_s"] for result in results.values()]
    print(
        f"Offsets of {len(results)}: mean {errors_ms.mean():+.1f} ms, SD {errors_ms.std():.1f}, "
        f"worst {abs(errors_ms).max():.1f}; stated SD {np.median(stated_ms):.1f}. Not found: {refused}"
    )
    return results


def walks():
    errors, by_trial = defaultdict(list), defaultdict(list)
    results = offsets(WALKS)
    for name, result in results.items():
        if not (kinetics := result.kinetics).moments:
            print(f"{name} has no moments: {plates.codes_of(result)}")
            continue
        time_s, theirs = plates.vicon(DATA, name)
        for column, (label, axis, scale) in plates.VICON_COLUMNS.items():
            curves, own = kinetics.powers if "power" in column else kinetics.moments, []
            for side in "lr":
                index = curves.columns.index(f"{column}_{side}")
                true = np.interp(result.time_s, time_s, scale * theirs[side.upper() + label][axis])
                own.append(
                    np.column_stack([curves.values[:, index] - true, curves.sd[:, index]])[
                        in_stance(result, side)
                    ]
                )
            errors[column] += own
            by_trial[column].append(np.nanmean(abs(np.vstack(own)[:, 0])))
    rows = {}
    for column, parts in errors.items():
        error, sd = (both := np.vstack(parts))[np.isfinite(both[:, 0])].T
        covered = np.mean(abs(error) < 1.96 * sd)
        rows[column] = {"MAE": abs(error).mean(), "worst walk": max(by_trial[column]), "in 95% band": covered}
    print(pd.DataFrame(rows).T.round(3))
    masses = {name: result.summary["signals"]["weighed_kg"] for name, result in results.items()}
    shares = [abs(kg / plates.real_walk(DATA, n).signals.mass_kg - 1) for n, kg in masses.items() if kg]
    print(f"Weighed {len(shares)}: median error {np.median(shares):.1%}, worst {max(shares):.1%}")


def jumps():
    offsets(JUMPS)


def refusals():
    def gives_moments(points, signals, **inputs):
        result = attempt(points, signals, **inputs)
        return not isinstance(result, InputError) and result.kinetics.moments is not None

    trials = [seen(name) for name in WALKS]
    cases = {
        "another walk's forces": [
            (t[0], trials[i - k][1], None) for i, t in enumerate(trials) for k in (1, 2)
        ]
    }
    cases["another walk's forces, from a single plate"] = [
        (points, replace(signals, plates=(plate,)), None)
        for points, signals, _ in cases["another walk's forces"][::2]
        for plate in signals.plates
    ]
    for late_s in (-0.05, 0.05, 0.5):
        cases[f"an offset given {late_s:+} s out"] = [(p, s, true_s + late_s) for p, s, true_s in trials]
    for way, distances_m in (("sideways", (0.03,)), ("along the walk", (0.05, 0.1))):
        for distance_m in distances_m:
            case = cases[f"plates {100 * distance_m:.0f} cm {way}"] = []
            for number, (points, signals, _) in enumerate(trials):
                along = np.eye(3)[np.nanstd(points.xyz_m[:, 0], axis=0).argmax()]
                by = (-1) ** number * (np.cross(along, (0, 0, 1)) if way == "sideways" else along)
                case.append((points, plates.shifted(signals, distance_m * by), None))
    for title, case in cases.items():
        passed = sum(gives_moments(points, signals, offset_s=given_s) for points, signals, given_s in case)
        print(f"{title}: {len(case) - passed} of {len(case)} refused")


def opensim():
    errors = defaultdict(list)
    for name in WALKS[::2]:
        points, signals, _ = seen(name)
        result = with_signals(
            measure_points(points, Provenance()), SignalInputs([SourceFile(signals, "given")])
        )
        time_s, vicon = plates.vicon(DATA, name)
        with tempfile.TemporaryDirectory() as folder:
            results, out = Path(folder, "results"), Path(folder, "model")
            write_results(result, results)
            mass_kg = fit_model(results, DATA / "models/opensim/LaiUhlrich2022.osim", {}, out)["mass_kg"]
            theirs = read_mot(out / "inverse_dynamics.sto", to_degrees=False)
        for (column, coordinate), side in ((pair, side) for pair in _OPENSIM.items() for side in "lr"):
            label, axis, scale = plates.VICON_COLUMNS[column]
            lab = np.interp(result.time_s, time_s, scale * vicon[side.upper() + label][axis])
            model = -theirs[f"{coordinate}_{side}_moment"].to_numpy() / mass_kg
            both = np.column_stack([result.moments[f"{column}_{side}"] - model, model - lab])
            errors[column].append(both[in_stance(result, side)])
    rows = {column: np.nanmean(abs(np.vstack(parts)), axis=0) for column, parts in errors.items()}
    print(pd.DataFrame(rows, index=["ours from OpenSim's", "OpenSim's from Vicon's"]).T.round(3))


def recording():
    """An hour of 16 channels at 2 kHz, as fast as it can be written."""
    layout, values = Layout("emg", "EMG", 2000, "float32", (("", "", ""),) * 16), np.zeros((100, 16))
    with tempfile.TemporaryDirectory() as folder:
        file, held = StreamFile(Path(folder, "emg.xdf"), layout, Span(0, NEVER_NS)), []
        tracemalloc.start()
        for pull in range(72_000):
            file.write(Samples((100 * pull + np.arange(100)) * 500_000, values), wrong_clock=False)
            held += [tracemalloc.get_traced_memory()[0]] * (pull in (1200, 71_999))
        tracemalloc.stop()
        file.finish()
        written_mb = Path(folder, "emg.xdf").stat().st_size / 1e6
    print(f"{written_mb:.0f} MB written. Bytes held after 1 and 60 minutes: {held}")


if __name__ == "__main__":
    for part in (walks, jumps, refusals, opensim, recording):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
