"""Calibration from people, against a known rig. Needs RIG_TEST_DATA. Arguments choose tables."""

import logging
import os
import sys
import tarfile
import tempfile
from dataclasses import replace
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np

from benchmarks import realistic
from benchmarks.realistic import DETECTORS, SKELETON
from rig.calibration.held_out import rms
from rig.calibration.people.placing import PeopleFootage
from rig.calibration.people.solve import from_people, refit_from_people
from rig.calibration.picture_sizes import fit_to_pictures
from rig.calibration.verdict import Tape
from rig.errors import RigError
from rig.formats.calibration import read_calibration
from rig.kinematics.formulas import pose_angles
from rig.model.motion import Keypoints, given_points
from rig.pipeline.opening import open_for_replay
from rig.pipeline.options import ReplayOptions
from rig.pipeline.threads import one_thread_each
from rig.progress import silent
from rig.simulate.rigs import surround
from rig.store.trials import only_trial
from triangulate.parameters import stepped
from triangulate.rigid import nudge, rotation_deg

DATA = Path(os.environ["RIG_TEST_DATA"])
RATE_HZ = 30


def between_pairs_deg(found, truth, with_camera=None):
    """The mean, over pairs of cameras, of the error in their rotation to each other."""
    turns = {camera.name: camera.rotation.T @ truth[camera.name].rotation for camera in found}
    pairs = [pair for pair in combinations(turns, 2) if with_camera in (None, *pair)]
    return np.mean([rotation_deg(turns[a] @ turns[b].T) for a, b in pairs])


def joint_error_deg(found, truth, xyz_m):
    """RMS over the angles that need no floor, of exact pixels read by the two rigs."""
    pixels = np.array([camera.lens.crop(camera.project(xyz_m)) for camera in truth])
    (ours, _), (right, refused) = (pose_angles(r.triangulate(pixels), SKELETON, None) for r in (found, truth))
    return rms(((ours - right + 180) % 360 - 180)[refused == 0])


def footage(truth, keypoints, lenses_known=True):
    return PeopleFootage(keypoints, {camera.name: camera.lens for camera in truth if lenses_known}, {})


def solved(name, truth, keypoints, lenses_known=True, xyz_m=None):
    tape = Tape(*truth.names[:2], float(np.linalg.norm(truth.positions_m[0] - truth.positions_m[1])))
    found = from_people(footage(truth, keypoints, lenses_known), tape, None)
    joints = "" if xyz_m is None else f"{joint_error_deg(found.rig, truth, xyz_m[::30]):.2f}°"
    ups = [a.rotation[:, 2] @ b.rotation[:, 2] for a, b in zip(found.rig, truth, strict=True)]
    row(
        name,
        between_pairs_deg(found.rig, truth),
        found,
        joints,
        f"{np.degrees(np.arccos(np.mean(ups))):.1f}°",
    )


def refitted(name, truth, keypoints, index, seed):
    directions = np.random.default_rng(seed).normal(size=(2, 3))
    turn, slide = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    step, camera = np.concatenate([np.radians(5) * turn, 0.05 * slide, np.zeros(9)]), truth.names[index]
    stale = replace(truth, cameras=tuple(stepped(c, step * (c.name == camera)) for c in truth))
    found = refit_from_people(stale, camera, footage(truth, keypoints))
    row(f"{name}, {camera} refitted", between_pairs_deg(found.rig, truth, camera), found)


def row(name, error_deg, found, joints="", floor=""):
    checks = found.checks
    stated = f"{checks.expected_deg:.2f}° | {checks.halves_deg:.2f}° | {checks.limb_change:.1%}"
    print(
        f"| {name} | {error_deg:.2f}° | {stated} | {found.verdict.outcome} | {joints} | {floor} |", flush=True
    )


@cache
def recorded(name, detector):
    """The Qualisys calibration, and each camera's keypoints."""
    folder, calibration = DATA / "motion" / name, DATA / "motion" / name / "Calib.qca.txt"
    with tempfile.TemporaryDirectory() as work:
        options = ReplayOptions(calibration, model=DATA / "models/blazepose")
        if detector == "openpose":
            with tarfile.open(folder / "openpose.tar.gz") as archive:
                archive.extractall(work, filter="data")
            folder, options = Path(work), ReplayOptions(calibration, skeleton="body-25b", fps=60)
        keypoints = open_for_replay(only_trial(folder), options).keypoints(Path(work), silent)[0]
    rig = fit_to_pictures(
        read_calibration(calibration).select(keypoints), {c: v.size for c, v in keypoints.items()}
    )
    return rig, {camera.name: replace(keypoints[camera.name], size=camera.lens.size) for camera in rig}


@cache
def faults(detector):
    return realistic.detector_faults(DATA, detector)


@cache
def real_walks():
    return list(realistic.motions(DATA, ["walks-on-plates"], 3 * RATE_HZ).values())


def round_the_room(random):
    """Every walk in turn, each in another direction and place."""
    placed = []
    for index in random.permutation(len(real_walks())):
        turn = nudge(np.eye(6)[2] * random.uniform(0, 2 * np.pi))[:3, :3]
        placed.append(real_walks()[index].xyz_m @ turn + [*random.uniform(-0.8, 0.8, 2), 0])
    xyz_m = np.concatenate(placed)
    return given_points(SKELETON, np.arange(len(xyz_m)) / 3 / RATE_HZ, xyz_m, None)


def room(seed, detector, people=1):
    """Five or six webcams 4 m from the middle, started up to 3 s apart."""
    truth, random, keypoints = surround(5 + seed % 2, 4.0, seed=seed), np.random.default_rng(seed), {}
    walkers = [round_the_room(random) for _ in range(people)]
    filmed = [
        realistic.film(walker, truth, faults(detector), 10 * seed + i) for i, walker in enumerate(walkers)
    ]
    for camera, pixels in zip(truth, np.stack(filmed, axis=2), strict=True):
        pixels = pixels[random.integers(9 * RATE_HZ) :: 3]
        if people > 1:
            # People hide each other: for a second at a time, wholly or below the waist.
            hidden = random.random((len(pixels) // RATE_HZ + 1, people)).repeat(RATE_HZ, 0)[: len(pixels)]
            legs = np.isin(np.arange(len(SKELETON.joints)), SKELETON.pairs[0])
            pixels[(hidden[..., None] < 0.15) | (hidden[..., None] < 0.3) & legs] = np.nan
        present, time_s = np.isfinite(pixels[..., 0]).sum(axis=2) >= 4, np.arange(len(pixels)) / RATE_HZ
        keypoints[camera.name] = Keypoints(
            SKELETON, time_s, np.nonzero(present)[0], pixels[present], camera.lens.size
        )
    return truth, keypoints, walkers[0].xyz_m


def real():
    for name, detector in ("balancing", "openpose"), ("two-people", "openpose"), ("balancing", "blazepose"):
        solved(f"{name}, {detector}", *recorded(name, detector))
    solved("balancing, openpose, lenses unknown", *recorded("balancing", "openpose"), lenses_known=False)
    for index in range(4):
        refitted("balancing, openpose", *recorded("balancing", "openpose"), index, index)


def walks():
    for seed in range(1, 5):
        truth, keypoints, xyz_m = room(seed, detector := DETECTORS[seed // 3])
        solved(f"walks {seed}, {detector}", truth, keypoints, True, xyz_m)
        solved(f"walks {seed}, {detector}, lenses unknown", truth, keypoints, False, xyz_m)
        refitted(f"walks {seed}, {detector}", truth, keypoints, seed, seed)


def crowd():
    for seed in 6, 7:
        name, (truth, keypoints, xyz_m) = f"four walkers {seed}", room(seed, "openpose", people=4)
        solved(name, truth, keypoints, True, xyz_m)
        try:
            refitted(name, truth, keypoints, 2, 6)
        except RigError as error:
            print(f"| {name}, refitted | Refused: {error} |")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    print(
        "| Work | Between pairs | Stated | Halves | Limbs | Verdict | Joint angles | Vertical |",
        "|---" * 8 + "|",
        sep="\n",
    )
    with one_thread_each():
        for table in real, walks, crowd:
            if table.__name__ in (sys.argv[1:] or [table.__name__]):
                table()
