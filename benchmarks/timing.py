"""Drift, dropped frames and offsets, on real movements with real detectors' faults.

`RIG_TEST_DATA=… python benchmarks/timing.py`. The thresholds were set with other seeds, the
`vicon-range-of-motion` movements, `balancing`, the mouse and the fly.
"""

import os
import time
import timeit
from collections import Counter
from dataclasses import replace
from enum import StrEnum
from itertools import combinations
from pathlib import Path

import numpy as np

import rig
from benchmarks.realistic import DETECTORS, SKELETON, detector_faults, film, motions
from rig.model.motion import Keypoints, given_points
from rig.reconstruction.body import reconstruct_body
from rig.reconstruction.cameras import inspect_cameras
from rig.simulate import body
from rig.simulate.rigs import UP, surround
from rig.sync.offsets import find_clocks
from rig.sync.synchronise import synchronise

RATE_HZ = 30
KINDS = ("varied", "repeating", "mostly still", "two people")
_SEATED = {"hip_flexion_l": 90, "hip_flexion_r": 90, "knee_flexion_r": 90}
LIMBS = {
    "seated knee extension": lambda effort: _SEATED | {"knee_flexion_l": 90 - 80 * effort},
    "one elbow bent": lambda effort: {"elbow_flexion_l": 130 * effort},
    "one arm raised": lambda effort: {"shoulder_abduction_l": 10 + 120 * effort},
    "standing still": lambda effort: {"elbow_flexion_l": 0 * effort},
}


class Outcome(StrEnum):
    """How the timing of a trial can end. Each kind of failure has a column of its own."""

    EXACT = "Exact"
    RIGHT = "Within a frame"
    ASKS = "Asks for the offset"
    WRONG = "Wrong by 1 to 4 frames"
    FAR_WRONG = "Wrong by more"
    FALSE_FAULT = "False drift or jump"


def session(clips, kind, seconds, seed):
    """The people, each a function from times to (frame, joint, 3): marker clips, played to and fro."""
    from scipy.interpolate import CubicSpline

    if kind == "two people":
        (first,), (second,) = (session(clips, "varied", seconds, seed + more) for more in (0, 1000))
        return [first, lambda time_s: second(time_s) + np.array([-0.9, 0.9, 0])]
    random, parts = np.random.default_rng(seed), []
    whole = [c.xyz_m for name, c in clips.items() if np.isfinite(c.xyz_m).all() and "walks" not in name]
    clip = whole[random.integers(len(whole))]
    while sum(map(len, parts)) < (seconds + 20) * RATE_HZ:
        clip = clip if kind == "repeating" else whole[random.integers(len(whole))]
        if parts and kind != "repeating":
            ease = (1 - np.cos(np.linspace(0, np.pi, RATE_HZ)))[:, None, None] / 2
            parts.append(parts[-1][-1] + ease * (clip[0] - parts[-1][-1]))
        parts.append(np.concatenate([clip, clip[::-1]]))
        if kind == "mostly still":
            parts.append(np.repeat(clip[:1], 25 * RATE_HZ, axis=0))
    xyz_m = np.concatenate(parts)
    return [CubicSpline(np.arange(len(xyz_m)) / RATE_HZ, xyz_m)]


def recorded(people, cameras, faults, true_times_s, seed):
    """By camera, keypoints of frames that were exposed at these times, but are said to be at 30 Hz."""
    keypoints = {}
    for i, (camera, time_s) in enumerate(zip(cameras, true_times_s, strict=True)):
        truths = [given_points(SKELETON, time_s, person(time_s), UP) for person in people]
        pixels = np.stack([film(t, cameras, faults, seed + n)[i] for n, t in enumerate(truths)], axis=1)
        seen, said_s = np.isfinite(pixels).any(axis=(2, 3)), np.arange(len(time_s)) / RATE_HZ
        keypoints[camera.name] = Keypoints(SKELETON, said_s, np.nonzero(seen)[0], pixels[seen])
    return keypoints


def last_camera_times_s(seconds):
    sound_s = np.arange(seconds * RATE_HZ) / RATE_HZ
    half = len(sound_s) // 2
    return {
        "sound": sound_s,
        "29.97 Hz": sound_s[: round(seconds * 29.97)] * RATE_HZ / 29.97,
        "6 dropped": np.delete(sound_s, range(half, half + 6)),
        "late, drift, 2 drops": np.delete(
            sound_s, [*range(half // 2, half // 2 + 3), *range(half, half + 30)]
        )
        * (1 - 4e-4)
        + 1.21,
        "cut short": sound_s[: len(sound_s) * 2 // 3],
    }


def angles_deg(seen, cameras, cutoff_hz=None):
    pixels = np.full((len(cameras), len(seen.time_s), len(SKELETON.joints), 2), np.nan)
    for dense, view in zip(pixels, seen.keypoints.values(), strict=True):
        dense[view.frame] = view.pixels
    inspection = inspect_cameras(seen.timed(cameras), pixels, SKELETON)
    angles = rig.measure(reconstruct_body(inspection, pixels, seen.time_s, SKELETON, cutoff_hz)).angles
    # The pelvis's rotation counts from the first frame, which is another when a camera starts late.
    unlike = ["time_s", *["pelvis_rotation"] * (seen.zero_s > 0.5)]
    return angles.drop(columns=unlike).set_axis(np.rint((seen.time_s + seen.zero_s) * RATE_HZ))


def apart_deg(readings, sound):
    return np.nanpercentile(np.abs((readings - sound + 180) % 360 - 180).to_numpy(), 99)


def report(faults_by_detector, clips, seeds, seconds=300, kinds=KINDS, count=2, angles=True):
    print("detector | movement | fault | found | frames off, p99 | degrees off, p99 | readings")
    for seed in seeds:
        for (detector, faults), kind in ((f, k) for f in faults_by_detector.items() for k in kinds):
            cameras = surround(count, arc_deg=70 if count == 2 else 360, seed=seed)
            people, times_s = session(clips, kind, seconds, seed), last_camera_times_s(seconds)
            for fault, true_s in times_s.items():
                keypoints = recorded(
                    people, cameras, faults, [*[times_s["sound"]] * (count - 1), true_s], seed
                )
                seen = synchronise(keypoints, cameras, {})
                clock, said_s = seen.clocks[cameras.names[-1]], np.arange(len(true_s)) / RATE_HZ
                frames = np.percentile(abs(clock(said_s) - true_s)[clock.sure(said_s)], 99) * RATE_HZ
                found = f"{clock.offset_s:+.3f} s {clock.drift * 1e6:.0f} ppm {len(clock.jumps)} jumps"
                row = [detector, kind, fault, "asks" if seen.question else found, f"{frames:.2f}"]
                if angles and len(people) == 1 and not seen.question:
                    readings = angles_deg(seen, cameras)
                    if fault == "sound":
                        sound = readings
                    share = readings.count().sum() / sound[readings.columns].count().sum()
                    row += [f"{apart_deg(readings, sound):.1f}", f"{share:.0%}"]
                    if apart_deg(readings, sound) > 6:
                        # Replay may have chosen another cut-off than for the sound recording.
                        row.append(f"{apart_deg(angles_deg(seen, cameras, 6), sound):.1f} at 6 Hz")
                print(*row, sep=" | ", flush=True)


def one_limb(name, seconds):
    """(frame, joint, 3) of one repetition, there and back."""
    effort = np.sin(np.linspace(0, np.pi, int(seconds * RATE_HZ))) ** 2
    xyz_m = body.pose(LIMBS[name](effort))[:, [body.JOINTS.index(joint) for joint in SKELETON.joints]]
    return xyz_m + UP * (0.55 if "seated" in name else 0.95)


def short_trial(xyz_m, count, faults, seed):
    """Cameras, and their keypoints in step. Each also sees each joint's travel as up to 8% more or less."""
    from scipy.spatial.transform import Rotation

    random, time_s = np.random.default_rng(seed), np.arange(len(xyz_m)) / RATE_HZ
    xyz_m = xyz_m @ Rotation.from_euler("z", random.uniform(-60, 60), degrees=True).as_matrix()
    cameras = surround(count, arc_deg=random.uniform(60, 120) if count == 2 else 360, seed=seed)
    views = []
    for i in range(count):
        seen_m = xyz_m[0] + (xyz_m - xyz_m[0]) * random.uniform(0.92, 1.08, (xyz_m.shape[1], 1))
        pixels = film(given_points(SKELETON, time_s, seen_m, UP), cameras, faults, seed)[i]
        views.append(Keypoints(SKELETON, time_s, np.arange(len(time_s)), pixels))
    return cameras, views


def outcome(cameras, views, late):
    """When the last camera starts so many frames late, and the others stop as much earlier."""
    count, starts = len(views[0].time_s) - late, [0] * (len(views) - 1) + [late]
    views = [
        replace(view.during(slice(start, start + count)), time_s=view.time_s[:count])
        for view, start in zip(views, starts, strict=True)
    ]
    clocks, question = find_clocks(cameras, views, {})
    if question:
        return Outcome.ASKS
    if any(clock.drift or clock.jumps for clock in clocks.values()):
        return Outcome.FALSE_FAULT
    frames = np.array([clock.offset_s for clock in clocks.values()]) / np.diff(views[0].time_s).mean()
    off = np.abs(frames - starts).max().round(2)
    if not off:
        return Outcome.EXACT
    return Outcome.RIGHT if off <= 1 else Outcome.WRONG if off <= 4 else Outcome.FAR_WRONG


def report_outcomes(name, trials, lates):
    for late in lates:
        counts = Counter(outcome(*trial, late) for trial in trials)
        print("|", " | ".join([name, str(late), *(str(counts[each]) for each in Outcome)]), "|", flush=True)


def report_offsets(faults, clips, recordings, seeds=range(300, 350)):
    print("| Recording | Frames late |", " | ".join(Outcome), "|")
    print("|---" * (2 + len(Outcome)) + "|")
    for name, cameras, views in recordings:
        places = range(len(views))
        subsets = [subset for size in places[1:] for subset in combinations(places, size + 1)]
        trials = [(cameras.select(cameras.names[i] for i in s), [views[i] for i in s]) for s in subsets]
        report_outcomes(name, trials, (0, 2, 3) if "balancing" in name else (0,))
    hips = [clip.xyz_m for name, clip in clips.items() if "hips" in name]
    for name in (*LIMBS, "marker movements"):
        trials = [
            short_trial(
                one_limb(name, 3 + seed % 6) if name in LIMBS else hips[seed % len(hips)],
                2 + (seed % 5 == 0),
                each,
                seed,
            )
            for seed in seeds
            for each in faults
        ]
        report_outcomes(name, trials, (0,) if "still" in name else (0, 3, 12))


def report_speed(faults, clips):
    """The clocks of ten minutes of six cameras at 60 Hz, against triangulating the same keypoints once."""
    cameras, time_s = surround(6), np.arange(600 * 60) / 60
    starts_s = (0, 1.21, 0.37, 2.5, 0.9, 1.6)
    filmed = recorded(session(clips, "varied", 600, 3), cameras, faults, [time_s + s for s in starts_s], 3)
    views = [replace(view, time_s=time_s) for view in filmed.values()]
    pixels = np.full((len(views), len(time_s), len(SKELETON.joints), 2), np.nan)
    for dense, view in zip(pixels, views, strict=True):
        dense[view.frame] = view.pixels
    find_clocks(cameras, [view.during(slice(0, 200)) for view in views], {})
    seconds = [
        min(timeit.repeat(work, timer=time.process_time, number=1, repeat=3))
        for work in (lambda: find_clocks(cameras, views, {}), lambda: cameras.triangulate(pixels))
    ]
    print(f"Ten minutes' clocks take {seconds[0]:.1f} s, or {seconds[0] / seconds[1]:.1f} triangulations")


if __name__ == "__main__":
    from causes import real

    data = Path(os.environ["RIG_TEST_DATA"])
    faults_by_detector, clips = {name: detector_faults(data, name) for name in DETECTORS}, motions(data)
    report_offsets(list(faults_by_detector.values()), clips, real(data, None))
    report(faults_by_detector, clips, [100])
    report(faults_by_detector, clips, [101], kinds=KINDS[:1])
    report_speed(faults_by_detector["openpose"], clips)
