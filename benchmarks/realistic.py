"""Keypoints with a real detector's faults, of real movements, through any rig.

The movements are marker recordings. The faults are OpenPose's or BlazePose's on `balancing`: slow
drifts, outliers, swapped sides and gaps, none of which white noise has. They lack what all views share.
"""

import tarfile
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from rig.anatomy import skeleton_of
from rig.formats.point_files import read_points
from rig.model.motion import given_points
from rig.pipeline.opening import open_for_replay
from rig.pipeline.options import ReplayOptions
from rig.progress import silent
from rig.signal.sampling import resample
from rig.signal.smoothing import smooth
from rig.simulate.rigs import UP
from rig.store.trials import only_trial

_PARTS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle", "heel", "big_toe")
SKELETON = skeleton_of(f"{side}_{part}" for side in ("left", "right") for part in _PARTS)
DETECTORS = ("openpose", "blazepose")
SETS = ("vicon-range-of-motion", "vicon-hips", "walks-on-plates")
_RATE_HZ = 60


@dataclass(frozen=True, eq=False)
class Faults:
    residuals_m: np.ndarray
    """(view, frame, joint, 2), across the ray at the person, with the sides put right. NaN = unseen."""
    swapped: np.ndarray
    """(view, frame, joint): the detector gave this joint its twin's name."""


def detector_faults(data, detector, results=None):
    """`results` is a replay of `balancing`, whose kept keypoints spare running BlazePose."""
    rig, pixels = subject_pixels(data, detector, results)
    xyz_m = rig.triangulate(np.where(rig.agreeing_views(pixels, 0.06)[..., None], pixels, np.nan))
    steady_m = pd.DataFrame(xyz_m.reshape(len(xyz_m), -1)).rolling(5, 1, center=True).median()
    xyz_m = smooth(steady_m.interpolate(limit_direction="both").to_numpy().reshape(xyz_m.shape), _RATE_HZ)
    expected, twins = rig.project(xyz_m), SKELETON.mirror()
    straight, crossed = (np.linalg.norm(p - expected, axis=-1) for p in (pixels, pixels[:, :, twins]))
    swapped = np.zeros(straight.shape, bool)
    for joints in map(np.ravel, SKELETON.pairs):
        swaps = np.nansum(crossed[..., joints], axis=-1) < 0.7 * np.nansum(straight[..., joints], axis=-1)
        swapped[..., joints] = swaps[..., None]
    residuals_px = np.where(swapped[..., None], pixels[:, :, twins], pixels) - expected
    # Triangulation has taken up three of a point's eight degrees of freedom.
    return Faults(residuals_px / _px_per_m(rig, xyz_m) * np.sqrt(8 / 5), swapped)


def subject_pixels(data, detector, results=None, name="balancing", reference="points-smoothed"):
    """A recording's rig, and (camera, frame, joint, 2) of whoever is nearest to its reference points."""
    trial = data / "motion" / name
    with tempfile.TemporaryDirectory() as scratch:
        folder, options = trial, {"model": str(data / "models/blazepose")}
        if detector == "openpose":
            with tarfile.open(trial / "openpose.tar.gz") as archive:
                archive.extractall(scratch, filter="data")
            folder, options = Path(scratch, "openpose"), {"skeleton": "body-25b", "fps": _RATE_HZ}
        opened = open_for_replay(only_trial(folder), ReplayOptions(trial / "Calib.qca.txt", **options))
        views = opened.keypoints(Path(results or scratch), silent)[0]
    rig = opened.cameras.rig.select(views)
    reference_m = _our_joints(read_points(trial / "reference" / f"{reference}.trc"))[..., [2, 0, 1]]
    pixels = np.full((len(rig), *reference_m.shape[:2], 2), np.nan)
    for chosen, expected, view in zip(pixels, rig.project(reference_m), views.values(), strict=True):
        rows = view.pixels[:, [view.skeleton.joints.index(joint) for joint in SKELETON.joints]]
        apart_px = pd.DataFrame(np.linalg.norm(rows - expected[view.frame], axis=-1)).median(axis="columns")
        nearest = apart_px[apart_px < 400].groupby(view.frame[apart_px < 400]).idxmin()
        chosen[nearest.index] = rows[nearest]
    return rig, pixels


def motions(data, sets=SETS, rate_hz=30):
    """By name, true `Points` in the middle of a simulated room, facing +x. A walk keeps its middle 3 m."""
    found = {}
    for path in (p for name in sets for p in sorted((data / "motion" / name).glob("*.[tc][r3][cd]"))):
        points = read_points(path)
        time_s = np.arange(0, points.time_s[-1], 1 / rate_hz)
        xyz_m = resample(_our_joints(replace(points, xyz_m=points.stood_up(UP))), points.time_s, time_s)
        left, right = (xyz_m[:, hip] for hip in SKELETON.girdles[0])
        middle_m, leftward = (np.nanmean(v, axis=0) * (1, 1, 0) for v in ((left + right) / 2, left - right))
        leftward /= np.linalg.norm(leftward)
        near = np.flatnonzero(np.linalg.norm(((left + right) / 2 - middle_m)[:, :2], axis=1) < 1.5)
        xyz_m = (xyz_m[near[0] : near[-1] + 1] - middle_m) @ np.array(
            [np.cross(leftward, UP), leftward, UP]
        ).T
        found[f"{path.parent.name}/{path.stem}"] = given_points(SKELETON, time_s[: len(xyz_m)], xyz_m, UP)
    return found


def film(truth, rig, faults, seed=0):
    """(camera, frame, joint, 2) of `Points` with `SKELETON`'s joints, NaN = unseen.

    Each camera gets one real view's faults, from its own start, played to and fro and perhaps mirrored.
    """
    random, twins = np.random.default_rng(seed), SKELETON.mirror()
    views, frames = faults.swapped.shape[:2]
    filmed = rig.project(truth.xyz_m)
    sources = np.resize(random.permutation(views), len(rig))
    for pixels, scale, camera, view in zip(filmed, _px_per_m(rig, truth.xyz_m), rig, sources, strict=True):
        played = truth.time_s * _RATE_HZ * random.uniform(1, 1.2) + random.uniform(0, 2 * frames)
        frame = abs(played.astype(int) % (2 * frames - 2) - frames + 1)
        residuals_m, swapped = faults.residuals_m[view, frame], faults.swapped[view, frame]
        if random.random() < 0.5:
            residuals_m = residuals_m[:, twins] * (-1, 1)
        pixels += residuals_m * scale
        pixels[:] = camera.lens.crop(np.where(swapped[..., None], pixels[:, twins], pixels))
    return filmed


def _our_joints(points):
    return points.xyz_m[:, [points.joints.index(joint) for joint in SKELETON.joints]]


def _px_per_m(rig, xyz_m):
    return np.array([c.lens.focal_px / np.linalg.norm(xyz_m - c.position_m, axis=-1)[..., None] for c in rig])
