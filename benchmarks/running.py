"""The running table of docs/accuracy/gait.md: `RIG_TEST_DATA=… python benchmarks/running.py`.

Each runner's events are found with lags fitted to the other seven. The last line gives the lags of all eight,
which are `rig.analyses.gait.running.LAGS_S`.
"""

import os
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import realistic
from benchmarks.gait import show, with_faults
from rig.analyses.gait.footfalls import detect_events
from rig.analyses.gait.running import LAGS_S, find_running_stances, running_events
from rig.analyses.gait.strides import find_strides
from rig.analyses.gait.summary import gait_figures
from rig.analyses.gait.walk import walk_in_space
from rig.model.events import Event
from tests.rig.runs import overground, plate_run, run_names, through_one_camera
from tests.rig.walks import KINDS, error_s, through_rig


def cue_lags(name, known, stances):
    for stance in stances:
        for kind, cues_s in stance.cues_s.items():
            for cue, time_s in cues_s.items():
                yield name[:4], cue, -error_s(Event(time_s, stance.side, kind), known.events)


def fitted_lags(cues):
    """Each runner counts once, however many runs they have."""
    return LAGS_S | cues.groupby(["cue", "runner"])["lag_s"].median().groupby("cue").mean().round(3).to_dict()


def true_figures(known):
    """The means of a run's figures, from its markers at the plate's events."""
    strides = find_strides(walk_in_space(known.points), known.events, "run")
    means = {
        name: figure["both"]["mean"] for name, figure in gait_figures(strides, "run")["parameters"].items()
    }
    return means | {"speed_m_s": known.belt_m_s or means["speed_m_s"]}


def figures(cases):
    """Of (known run, run as seen, its stances, lags)."""
    found, errors, held = defaultdict(list), defaultdict(list), []
    for known, walk, stances, lags_s in cases:
        events = tuple(e for e in running_events(stances, lags_s) if 0 <= e.time_s <= walk.time_s[-1])
        for truth in known.events:
            found[truth.kind].append(-1000 * error_s(truth, events))
        # The plate's list has whole contacts only, so what lies beyond its ends is not judged.
        judged = (
            e for e in detect_events(walk) if known.events[0].time_s < e.time_s < known.events[-1].time_s
        )
        found["invented"] += [np.isnan(error_s(event, known.events)) for event in judged]
        strides = find_strides(walk, events, "run")
        found["kept"] += [not stride.left_out for stride in strides]
        truths = true_figures(known)
        for name, figure in gait_figures(strides, "run")["parameters"].items():
            if figure["both"]["n"] and truths[name] is not None:
                errors[name].append(figure["both"]["mean"] - truths[name])
                held.append(abs(errors[name][-1]) < 1.96 * figure["error_sd"])

    def mae(name, scale, decimals=0):
        return f"{scale * np.abs(errors[name]).mean():.{decimals}f}" if errors[name] else "–"

    return {
        **{
            f"{kind} MAE (bias), ms": "{:.1f} ({:+.0f})".format(
                *np.nanmean([np.abs(found[kind]), found[kind]], 1)
            )
            for kind in KINDS
        },
        "found": f"{np.isfinite(found['strike'] + found['off']).mean():.1%}",
        "invented": f"{sum(found['invented'])} of {len(found['invented'])}",
        "strides kept": f"{sum(found['kept'])} of {len(found['kept'])}",
        "contact, ms": mae("contact_s", 1000),
        "speed, m/s": mae("speed_m_s", 1, 2),
        "foot, °": mae("foot_strike_deg", 1, 1),
        "knee, °": mae("knee_at_strike_deg", 1, 1),
        "overstride, mm": mae("overstride_m", 1000),
        "oscillation, mm": mae("vertical_oscillation_m", 1000),
        "95% intervals hold": f"{np.mean(held):.0%}",
    }


def main():
    data = Path(os.environ["RIG_TEST_DATA"])
    on_belt = {name: plate_run(data, name) for name in run_names(data)}
    on_floor = {name: overground(known) for name, known in on_belt.items()}
    faults = realistic.detector_faults(data, "openpose")
    views = {
        "Four cameras, 60 Hz": (on_belt, lambda known, seed: through_rig(known, 60, seed)),
        "30 Hz": (on_belt, lambda known, seed: through_rig(known, 30, seed)),
        "120 Hz": (on_belt, lambda known, seed: through_rig(known, 120, seed)),
        "Overground, 6 m, 60 Hz": (on_floor, lambda known, seed: through_rig(known, 60, seed, radius_m=5)),
        "Ankles alone, 60 Hz": (on_belt, lambda known, seed: through_rig(known, 60, seed, ("toe", "heel"))),
        "One side-on camera, 60 Hz": (on_belt, through_one_camera),
        "OpenPose's real faults, 30 Hz": (on_belt, lambda known, seed: with_faults(known, faults, seed)),
        "The markers themselves": (on_belt, lambda known, seed: walk_in_space(known.points)),
    }
    seen = {
        title: [
            (name, known, walk := view(known, seed), find_running_stances(walk))
            for seed, (name, known) in enumerate(source.items())
        ]
        for title, (source, view) in views.items()
    }
    fitted = (
        case
        for title in ("Four cameras, 60 Hz", "30 Hz", "120 Hz", "Ankles alone, 60 Hz")
        for case in seen[title]
    )
    rows = [row for name, known, _, stances in fitted for row in cue_lags(name, known, stances)]
    cues = pd.DataFrame(rows, columns=["runner", "cue", "lag_s"]).dropna()
    lags_s = {runner: fitted_lags(cues[cues["runner"] != runner]) for runner in set(cues["runner"])}
    rows = {
        title: figures((*case, lags_s[name[:4]]) for name, *case in cases) for title, cases in seen.items()
    }
    show("Against the treadmill's force plate", rows)
    print("\nLags:", fitted_lags(cues))


if __name__ == "__main__":
    main()
