"""How often a mistaken calibration or keypoint file is named, and how often a sound one is accused.

    RIG_TEST_DATA=… python benchmarks/causes.py [--results REPLAY_OF_BALANCING] [--trials 200]

The thresholds were set on `balancing` with OpenPose, and on the `vicon-range-of-motion` movements.
"""

import argparse
import itertools
import os
import tarfile
import tempfile
import time
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import realistic
from scipy.spatial.transform import Rotation

from rig.model.motion import Keypoints
from rig.pipeline.opening import open_for_replay
from rig.pipeline.options import ReplayOptions
from rig.progress import silent
from rig.reconstruction.cameras import inspect_room
from rig.reconstruction.causes import unexplained
from rig.reconstruction.misfit import sample_of
from rig.simulate.rigs import surround
from rig.store.trials import only_trial


def mistakes(sample, camera=0):
    """By name: the sample with that mistake, and the codes that name it."""
    pixels, (width, height) = sample.pixels, sample.rig.cameras[camera].lens.size
    order = np.arange(len(pixels))
    order[[camera, camera - 1]] = order[[camera - 1, camera]]

    def one(changed):
        return replace(
            sample,
            pixels=np.where(np.arange(len(pixels))[:, None, None, None, None] == camera, changed, pixels),
        )

    return {
        "sound": (sample, None),
        "exchanged": (replace(sample, pixels=pixels[order]), "cameras_exchanged"),
        "one mirrored": (
            one((pixels * (-1, 1) + (width - 1, 0))[..., sample.skeleton.mirror(), :]),
            "pictures_mirrored",
        ),
        "one sideways": (one(pixels[..., ::-1] * (-1, 1) + (height - 1, 0)), "pictures_turned"),
        "all at 2/3": (replace(sample, pixels=pixels * 2 / 3), "pictures_resized"),
        "all cropped": (replace(sample, pixels=pixels - (0.12 * width, 0.12 * height)), "pictures_cropped"),
    }


def placed(truth, random, reach_m, size=None):
    """The movement somewhere in the room, facing anywhere, by default of a child or an adult."""
    turn = Rotation.from_euler("z", random.uniform(0, 360), degrees=True).as_matrix()
    place_m = np.append(random.uniform(-reach_m, reach_m, 2), 0)
    return replace(truth, xyz_m=(size or random.uniform(0.8, 1.1)) * truth.xyz_m @ turn.T + place_m)


def aged(rig, random, degrees):
    """With each camera turned a little, as `balancing`'s are."""
    turns = Rotation.from_rotvec(random.normal(0, degrees, (len(rig), 3)), degrees=True).as_matrix()
    return replace(rig, cameras=tuple(map(turned, rig, turns)))


def turned(camera, turn):
    return replace(camera, rotation=turn @ camera.rotation, translation_m=turn @ camera.translation_m)


def keypoints_of(people, rig, faults, random, hidden=0.0):
    """Each person is `hidden` from each camera, throughout, with that chance."""
    count = min(len(person.time_s) for person in people)
    pixels = np.stack(
        [realistic.film(p, rig, faults, random.integers(2**31))[:, :count] for p in people], axis=2
    )
    seen = np.isfinite(pixels).any(axis=(3, 4)) & (random.random((len(rig), 1, len(people))) >= hidden)
    return [
        Keypoints(realistic.SKELETON, people[0].time_s[:count], np.nonzero(s)[0], p[s])
        for p, s in zip(pixels, seen, strict=True)
    ]


def simulated(motions, faults, cameras, people, trials, seed, aged_deg=0.5):
    random = np.random.default_rng(seed)
    for _ in range(trials):
        ring = surround(
            max(cameras, random.integers(4, 9)), random.uniform(3, 4.5), seed=random.integers(2**31)
        )
        rig = ring.select(np.array(ring.names)[np.sort(random.choice(len(ring), cameras, replace=False))])
        chosen = [
            placed(motions[i], random, 0.5 if people == 1 else 1.3)
            for i in random.integers(len(motions), size=people)
        ]
        filmed = keypoints_of(
            chosen,
            aged(rig, random, aged_deg),
            faults[random.integers(len(faults))],
            random,
            0.15 * (people > 1),
        )
        yield rig, filmed


def tally(samples, sound=True, wrong=True):
    counts = defaultdict(Counter)
    for sample in samples:
        for name, (mistaken, code) in mistakes(sample).items():
            if wrong if code else sound:
                found = unexplained(mistaken)
                counts[name]["passed" if found is None else "named" if found.code == code else "refused"] += 1
    return "; ".join(f"{name} {c['named']}/{c['refused']}/{c['passed']}" for name, c in counts.items())


def turned_cameras(rig, keypoints):
    """Each camera in turn, either way about each of its own axes."""
    counts = []
    for name, axis, degrees in (("tilt", "x", 3), ("pan", "y", 3), ("roll", "z", 5)):
        named = 0
        for camera, sign in itertools.product(rig, (-1, 1)):
            turn = Rotation.from_euler(axis, sign * degrees, degrees=True).as_matrix()
            wrong = replace(rig, cameras=tuple(turned(c, turn) if c is camera else c for c in rig))
            named += list(inspect_room(wrong, keypoints)[0].findings.moved) == [camera.name]
        counts.append(f"{name} of {degrees}° {named} of {2 * len(rig)}")
    return ", ".join(counts)


def real(data, results):
    """Each public recording's name, rig and keypoints."""
    motion, mouse = data / "motion", data / "boards/mouse-rig"
    with tempfile.TemporaryDirectory() as scratch:
        trials = {
            "balancing, BlazePose": (
                motion / "balancing",
                ReplayOptions(motion / "balancing/Calib.qca.txt", model=str(data / "models/blazepose")),
            ),
            "mouse": (mouse, ReplayOptions(mouse / "calibration.toml")),
            "fly": (motion / "fly", ReplayOptions(motion / "fly/calibration.toml", fps=300)),
        }
        for name in ("balancing", "two-people", "standing"):
            with tarfile.open(motion / name / "openpose.tar.gz") as archive:
                archive.extractall(Path(scratch, name), filter="data")
            options = ReplayOptions(motion / name / "Calib.qca.txt", skeleton="body-25b", fps=60)
            trials[f"{name}, OpenPose"] = Path(scratch, name, "openpose"), options
        for name, (folder, options) in trials.items():
            trial = open_for_replay(only_trial(folder), options)
            views = trial.keypoints(Path(results or scratch), silent)[0]
            yield name, trial.cameras.rig.select(views), list(views.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.set_defaults(data=Path(os.environ["RIG_TEST_DATA"]))
    parser.add_argument("--results", help="A replay of `balancing`, whose keypoints spare running BlazePose")
    parser.add_argument(
        "--trials", type=int, default=200, help="Sound ones of each kind; a tenth get mistakes"
    )
    given = parser.parse_args()
    print("Each mistake: named / refused for another cause / left to the test for moved cameras")
    for name, rig, keypoints in real(given.data, given.results):
        sample = sample_of(rig, keypoints)
        cameras = range(len(sample.rig))
        subsets = (subset for size in cameras[1:] for subset in itertools.combinations(cameras, size + 1))
        print(f"{name}, every subset: {tally(map(sample.select, subsets))}", flush=True)
        if name.startswith("balancing"):
            print(f"{name}, a turned camera is named: {turned_cameras(rig, keypoints)}", flush=True)
    motions = list(realistic.motions(given.data, realistic.SETS[1:]).values())
    faults = [realistic.detector_faults(given.data, name, given.results) for name in realistic.DETECTORS]
    for cameras, people in ((2, 1), (3, 1), (2, 4), (3, 4), (5, 4)):
        samples = [
            sample_of(*trial) for trial in simulated(motions, faults, cameras, people, given.trials, seed=2)
        ]
        mistaken = tally(samples[::10], sound=False)
        print(f"{cameras} cameras, {people} people: {tally(samples, wrong=False)}; {mistaken}", flush=True)
    for cameras in (2, 3, 5):
        crowds = simulated(motions, faults, cameras, 4, given.trials // 2, seed=3, aged_deg=0.25)
        accused = sum(bool(inspect_room(*crowd)[0].findings.moved) for crowd in crowds)
        print(
            f"{cameras} cameras, 4 people: a sound camera taken as moved in {accused} of {given.trials // 2}"
        )
    (trial,), start_s = simulated(motions, faults, 64, 1, 1, seed=2), time.process_time()
    outcome = tally([sample_of(*trial)], wrong=False)
    print(f"64 cameras: {outcome}, in {time.process_time() - start_s:.2f} s of CPU")


if __name__ == "__main__":
    main()
