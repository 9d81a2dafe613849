"""The gait tables of docs/accuracy/gait.md: `RIG_TEST_DATA=… python benchmarks/gait.py`.

Each person's events are found with lags fitted to the other eight. The last line gives the lags of all nine,
which are `rig.analyses.gait.footfalls.LAGS_S`.
"""

import os
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import find_peaks

from benchmarks import realistic
from rig.analyses.gait.fit import plate_events
from rig.analyses.gait.footfalls import LAGS_S, detect_events, find_swings
from rig.analyses.gait.strides import find_strides, is_running
from rig.analyses.gait.walk import UP, walk_in_space
from rig.formats.point_files import read_points
from rig.kinetics.plates import CONTACT_N
from rig.model.events import OTHER_SIDE, Event, times_of
from rig.model.motion import given_points
from rig.pipeline.angles import angles_from_file
from rig.pipeline.arrays import reconstruct
from rig.simulate.rigs import surround
from tests.rig import walks
from tests.rig.walks import JOINTS, KINDS, NEAR_S, error_s, plate_walk, through_one_camera, through_rig

SEEDS = 3


def zeni(time_s, heels, toes):
    """Zeni et al. 2008: the heel is furthest ahead of the pelvis at a strike, the toe behind at an off."""
    return tuple(
        Event(time_s[frame], side, kind)
        for side in OTHER_SIDE
        for kind, ahead in (("strike", heels[side]), ("off", -toes[side]))
        for frame in find_peaks(ahead, prominence=0.005, distance=0.5 / time_s[1])[0]
    )


def zeni_of(time_s, pose):
    hips = (pose["left_hip"] + pose["right_hip"])[:, 0] / 2
    return zeni(
        time_s, *({s: pose[f"{s}_{p}"][:, 0] - hips for s in OTHER_SIDE} for p in ("heel", "big_toe"))
    )


def with_faults(known, faults, seed):
    """With a real detector's drifts, outliers, swaps and gaps in place of plain noise. The arms only hang."""
    time_s = np.arange(0, known.time_s[-1], 1 / 30)
    pose = dict(
        zip(
            JOINTS,
            (known.at(time_s) - np.nanmean(known.xyz_m, axis=(0, 1)) * (1, 1, 0)).swapaxes(0, 1),
            strict=True,
        )
    )
    for side in OTHER_SIDE:
        pose |= {
            f"{side}_{part}": pose[f"{side}_shoulder"] - drop_m * UP
            for part, drop_m in (("elbow", 0.28), ("wrist", 0.52))
        }
    rig, joints = surround(4, 4.0), realistic.SKELETON.joints
    truth = given_points(realistic.SKELETON, time_s, np.stack([pose[joint] for joint in joints], axis=1), UP)
    return walk_in_space(reconstruct(rig, realistic.film(truth, rig, faults, seed), time_s, joints))


def cue_lags(name, known, walk):
    for swing in find_swings(walk):
        for kind, cues_s in swing.cues_s.items():
            for cue, time_s in cues_s.items():
                lag_s = -error_s(Event(time_s, swing.side, kind), known.events, NEAR_S * swing.slowness * 1.5)
                yield name[:6], cue, swing.slowness, lag_s


def fitted_lags(cues):
    """For each cue, the line through the medians of the real walks and of the slowed ones."""
    real, slowed = (
        part[["slowness", "lag_s"]].groupby(part["cue"]).median() for _, part in cues.groupby("slowed")
    )
    growth_s = (slowed - real)["lag_s"] / (slowed - real)["slowness"]
    usual_s = real["lag_s"] - growth_s * (real["slowness"] - 1)
    return {cue: (round(float(usual_s[cue]), 3), round(float(growth_s[cue]), 3)) for cue in real.index}


def figures(cases, whole=False):
    """Of (known walk, walk as seen, lags). With `whole`, the known events are all that there are."""
    found = defaultdict(list)
    for known, walk, lags_s in cases:
        events = zeni_of(walk.time_s, walk.pose) if lags_s is None else detect_events(walk, lags_s)
        for truth in known.events:
            found[truth.kind].append(-1000 * error_s(truth, events))
        # Beyond the plates, the markers say which steps there were.
        real = known.events
        if not whole:
            real += zeni_of(known.time_s, dict(zip(known.joints, known.xyz_m.swapaxes(0, 1), strict=True)))
        found["invented"] += [
            np.isnan(error_s(e, real)) for e in events if 0.1 < e.time_s < walk.time_s[-1] - 0.1
        ]
        strides = find_strides(walk, tuple(sorted(events)))
        found["kept"] += [stride.left_out is None for stride in strides]
        for stride in (stride for stride in strides if not stride.left_out):
            for span_s in pairwise(times_of(known.events, stride.side, "strike")):
                if abs(span_s[0] - stride.start_s) < NEAR_S:
                    heel_m = known.at(np.array(span_s))[:, known.joints.index(f"{stride.side}_heel"), :2]
                    heel_m += np.outer(span_s, stride.direction[:2]) * known.belt_m_s
                    found["length"].append(
                        stride.parameters["stride_length_m"] - np.linalg.norm(np.diff(heel_m, axis=0))
                    )
    length_mm = 1000 * pd.Series(found["length"], dtype=float).abs()
    return {
        **{
            f"{kind} MAE (bias), ms": "{:.1f} ({:+.0f})".format(
                *np.nanmean([np.abs(found[kind]), found[kind]], axis=1)
            )
            for kind in KINDS
        },
        "found": f"{np.isfinite(found['strike'] + found['off']).mean():.1%}",
        "invented": f"{sum(found['invented'])} of {len(found['invented'])}",
        "strides kept": f"{sum(found['kept'])} of {len(found['kept'])}",
        "stride length MAE (worst), mm": f"{length_mm.mean():.1f} ({length_mm.max():.0f})".replace(
            "nan (nan)", "–"
        ),
    }


def others(motion):
    """Other labs, against the events that they marked, or their forces."""
    rows = {}
    for title, name in (("Treadmill", "treadmill_events"), ("Overground", "test_small")):
        path = motion / "plug-in-gait" / f"gaitalytics_{name}.c3d"
        points = read_points(path)
        labels = [joint if joint in points.joints else None for joint in JOINTS]
        xyz_m = np.stack(
            [points.xyz_m[:, points.joints.index(j)] if j else points.xyz_m[:, 0] * np.nan for j in labels], 1
        )
        belt_m_s = np.median(walk_in_space(points).belt)
        marked = walks.KnownWalk(JOINTS, points.time_s, xyz_m, points.events, belt_m_s)
        plates = plate_events(angles_from_file(path).kinetics, walk_in_space(points))
        filmed = [through_rig(marked, seed=seed) for seed in range(SEEDS)]
        rows[f"{title}, markers, against the lab's events"] = figures(
            [(marked, walk_in_space(points), LAGS_S)], whole=True
        )
        rows[f"{title}, four cameras, against the lab's events"] = figures(
            [(marked, w, LAGS_S) for w in filmed], whole=True
        )
        on_plates = figures([(replace(marked, events=plates), w, LAGS_S) for w in filmed], whole=True)
        rows[f"{title}, four cameras, against clean plates"] = {
            c: text if "ms" in c or c == "found" else "–" for c, text in on_plates.items()
        }
    points = read_points(motion / "parkinson-walk" / "walk.c3d")
    upright_m = points.stood_up(UP)
    xyz_m = np.stack(
        [
            upright_m[:, points.joints.index(j)] if j in points.joints else upright_m[:, 0] * np.nan
            for j in JOINTS
        ],
        1,
    )
    marked = walks.KnownWalk(JOINTS, points.time_s, xyz_m, points.events)
    rows["Parkinson's disease, four cameras, against the lab's events"] = figures(
        [(marked, through_rig(marked, seed=seed), LAGS_S) for seed in range(SEEDS)], whole=True
    )
    points = read_points(motion / "opencap-walk" / "walking1.trc", skeleton="body-25")
    forces = pd.read_csv(motion / "opencap-walk" / "walking1_forces.mot", sep="\t", skiprows=6)
    events = []
    for side in OTHER_SIDE:
        over_n = forces[f"{side[0].upper()}_ground_force_vy"].to_numpy() - CONTACT_N
        for row in np.flatnonzero(np.diff(over_n > 0)):
            time_s = forces["time"][row] + 0.01 * over_n[row] / (over_n[row] - over_n[row + 1])
            events.append(Event(time_s, side, "off" if over_n[row] > 0 else "strike"))
    known = walks.KnownWalk(points.joints, points.time_s, points.stood_up(UP), tuple(sorted(events)))
    rows["OpenCap's video keypoints, against plates"] = figures(
        [(known, walk_in_space(points), LAGS_S)], whole=True
    )
    return rows


def show(title, rows):
    table = pd.DataFrame(rows).T
    print(f"\n{title}\n\n| | {' | '.join(table.columns)} |\n|{'---|' * (table.shape[1] + 1)}")
    for name, row in table.iterrows():
        print(f"| {name} | {' | '.join(row)} |")


def main():
    data = Path(os.environ["RIG_TEST_DATA"])
    names = sorted(path.stem for path in data.glob("motion/walks-on-plates/*.c3d"))
    hallux, metatarsal = (
        {name: plate_walk(data, name, is_hallux) for name in names} for is_hallux in (True, False)
    )
    faults = realistic.detector_faults(data, "openpose")
    views = {
        "Four cameras, 60 Hz": (hallux, lambda known, seed: through_rig(known, 60, seed)),
        "30 Hz": (hallux, lambda known, seed: through_rig(known, 30, seed)),
        "Plug-in Gait's toe, 60 Hz": (
            metatarsal,
            lambda known, seed: through_rig(known, 60, seed, "small_toe"),
        ),
        "Ankles alone, 60 Hz": (hallux, lambda known, seed: through_rig(known, 60, seed, ("toe", "heel"))),
        "One side-on camera, 60 Hz": (hallux, through_one_camera),
        "OpenPose's real faults, 30 Hz": (hallux, lambda known, seed: with_faults(known, faults, seed)),
        "The markers themselves": (metatarsal, lambda known, seed: walk_in_space(known.points)),
    }
    seen = {
        title: [(name, known, view(known, seed)) for name, known in source.items() for seed in range(SEEDS)]
        for title, (source, view) in views.items()
    }
    fitted = [
        case for title, cases in seen.items() if "60 Hz" in title and "One" not in title for case in cases
    ]
    slowed = [
        (name, slow := walks.slowed(known, 0.5), through_rig(slow, without=without))
        for name, known in hallux.items()
        for without in ((), ("toe", "heel"))
    ]
    cues = pd.DataFrame(
        [(cases is slowed, *row) for cases in (fitted, slowed) for case in cases for row in cue_lags(*case)],
        columns=["slowed", "person", "cue", "slowness", "lag_s"],
    ).dropna()
    lags_s = {person: fitted_lags(cues[cues["person"] != person]) for person in set(cues["person"])}
    rows = {
        title: figures((k, walk, lags_s[name[:6]]) for name, k, walk in cases)
        for title, cases in seen.items()
    }
    rows["Zeni's method, 60 Hz"] = figures(
        (known, walk, None) for _, known, walk in seen["Four cameras, 60 Hz"]
    )
    show("Against force plates", rows)

    loops = {name: walks.repeated(known, 5) for name, known in hallux.items() if len(known.events) == 6}
    made = {
        "On a treadmill": walks.on_treadmill,
        "There and back": walks.there_and_back,
        "On the toes": walks.on_toes,
        "Shuffling": walks.shuffling,
        "Limping": walks.limping,
        "At 0.7 of the speed": lambda known: walks.slowed(known, 0.7),
        "At half speed": lambda known: walks.slowed(known, 0.5),
        "With a stop": walks.stopping,
    }
    rows = {}
    for title, make in made.items():
        cases = [(name, make(known)) for name, known in loops.items()]
        rows[title] = figures(
            [(k, through_rig(k, radius_m=5), lags_s[name[:6]]) for name, k in cases], whole=True
        )
    ankles = [
        (k := walks.on_treadmill(known), through_rig(k, without=("toe", "heel")), lags_s[name[:6]])
        for name, known in loops.items()
    ]
    runs = [is_running(detect_events(through_rig(walks.running(k), radius_m=5))) for k in loops.values()]
    show("Made from the same walks", rows | {"On a treadmill, ankles alone": figures(ankles, whole=True)})
    print(f"\nMade runs told from walks: {sum(runs)} of {len(runs)}")
    show("Recordings that set nothing", others(data / "motion"))
    exercises = sorted(data.glob("motion/vicon-hips/*.trc"))
    taken = sum(bool(detect_events(walk_in_space(read_points(path)))) for path in exercises)
    print(f"\nExercises taken for a walk: {taken} of {len(exercises)}")
    print("\nLags:", fitted_lags(cues))


if __name__ == "__main__":
    main()
