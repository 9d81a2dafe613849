"""Inverse kinematics on a scaled OpenSim model, with the setup file by which OpenSim's own tool repeats it.

The cost is that tool's, and OpenSim gives every position and Jacobian. The steps are Gauss-Newton's: the
tool's quasi-Newton search takes several times as long, and if hurried stops degrees short on a limb's twist.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rig.formats.mot import write_mot
from rig.formats.osim import IK_SETUP, MARKERS, MOTION, SCALED, library
from rig.formats.osim.linkage import Linkage
from rig.formats.osim.model import couplers, free_coordinates
from rig.formats.trc import write_trc
from rig.kinematics.inverse import nearest_pose
from rig.kinematics.musculoskeletal import Support
from rig.model.motion import Points
from rig.signal.sampling import runs
from triangulate import Bools, Floats

_WEIGHTS = {"shoulder": 3.0, "elbow": 3.0, "wrist": 3.0, "heel": 1.0, "toe": 1.0}
"""The models have rigid shoulders and feet, and what they miss there must not bend the legs."""
_LEG_WEIGHT = 10.0
_REST_WEIGHT = 1e-6
"""A faint pull towards rest, for an angle whose points are in a gap. A radian costs what 1 mm RMS does."""
_CLEAR_GAIN = 0.1
"""The same pose has other angles too, so the last frame's are left only for a fit this much better."""


@dataclass(frozen=True, eq=False)
class ModelMotion:
    """Each array is (frame,), and NaN where both hips were not seen."""

    values: dict[str, Floats]
    """By coordinate, as OpenSim's files hold them: degrees, or metres."""
    misses_m: dict[str, Floats]
    """From each marker to its point."""
    at_limit: dict[str, Bools]
    """Where a coordinate lies at an end of the range that the model allows it."""


def solve(model: Any, points: Points, supports: Mapping[str, Support], out: Path) -> ModelMotion:
    """Follow those of the points that the model has markers for. Writes them, and the setup."""
    linkage = Linkage(model)
    names, bounds = [marker.getName() for marker in linkage.markers], linkage.bounds()
    targets_m = points.xyz_m[:, [points.joints.index(name) for name in names]]
    hips_m = targets_m[:, [names.index("left_hip"), names.index("right_hip")]]
    placed = np.isfinite(hips_m.sum(axis=(1, 2)))
    write_trc(out / MARKERS, replace(points, time_s=points.time_s[placed], xyz_m=points.xyz_m[placed]))
    _write_setup(out / IK_SETUP, model, names, points.time_s[placed])

    weights = np.array([_weight(name) for name in names]) * np.isfinite(targets_m[..., 0])
    values, misses_m = np.full((len(placed), len(linkage.names)), np.nan), np.full(weights.shape, np.nan)

    def fit(frame: int, guesses: list[Floats], within: Floats, gain: float = _CLEAR_GAIN) -> None:
        pose = _best_pose(linkage, targets_m[frame], weights[frame], guesses, within, gain)
        misses_m[frame] = np.linalg.norm(linkage.positions_m(pose) - targets_m[frame], axis=1)
        values[frame] = linkage.values

    for start, stop in runs(placed):
        for frame in range(start, stop):
            guesses = [values[frame - 1, linkage.free]] if frame > start else []
            # After a gap, the person or a limb may be anywhere.
            if not guesses or (weights[frame] > weights[frame - 1]).any():
                guesses.append(linkage.first_guess(*hips_m[frame]))
            fit(frame, guesses, bounds)
            for arm in linkage.arms:
                twist, pose = supports[arm.twist], values[frame, linkage.free]
                fresh = frame == start or twist.shown[frame] > twist.shown[frame - 1]
                if fresh or (twist.locked and arm.went_round(pose)):
                    fit(frame, [arm.nearest_rest(pose)], bounds)
                pose = values[frame, linkage.free]
                if not twist.locked and twist.seen_bent[frame] and (fresh or arm.is_straight(pose)):
                    fit(frame, [pose, arm.turned_over(pose)], bounds, gain=0.0)
    held = np.column_stack(
        [
            _bridge(values[:, i], points.time_s, supports[name])
            for i, name in zip(linkage.free, linkage.moving, strict=True)
        ]
    )
    for frame in np.flatnonzero(np.isfinite(held).any(axis=1)).tolist():
        fit(frame, [values[frame, linkage.free]], np.where(np.isnan(held[frame]), bounds, held[frame]))
    columns = zip(linkage.coordinates.items(), values.T, strict=True)
    at_limit = (values[:, linkage.free] <= bounds[0]) | (values[:, linkage.free] >= bounds[1])
    return ModelMotion(
        {name: np.degrees(q) if c.getMotionType() == c.Rotational else q for (name, c), q in columns},
        dict(zip(names, misses_m.T, strict=True)),
        dict(zip(linkage.moving, at_limit.T, strict=True)),
    )


def _best_pose(
    linkage: Linkage, targets_m: Floats, weights: Floats, guesses: list[Floats], bounds: Floats, gain: float
) -> Floats:
    scale, rest = np.sqrt(weights / weights.sum())[:, None], linkage.rest[linkage.free]
    pull = np.sqrt(_REST_WEIGHT) * np.array([_is_pulled(name) for name in linkage.moving])

    def residuals(pose: Floats) -> Floats:
        return np.append(scale * np.nan_to_num(linkage.positions_m(pose) - targets_m), pull * (pose - rest))

    def jacobian() -> Floats:
        return np.vstack([*(scale[..., None] * linkage.jacobian()), np.diag(pull)])

    poses = [nearest_pose(residuals, jacobian, guess, bounds) for guess in guesses]
    if len(poses) == 1:
        return poses[0]
    kept, fresh = (np.linalg.norm(residuals(pose)) for pose in poses)
    return poses[1] if fresh < (1 - gain) * kept else poses[0]


def _bridge(values: Floats, time_s: Floats, held: Support) -> Floats:
    """(frame,): what a coordinate is set to, and NaN where the points decide."""
    if held.bridged is None:
        return np.full(len(values), np.nan)
    known = held.seen_bent
    return np.where(held.bridged, np.interp(time_s, time_s[known], values[known]), np.nan)


def _weight(marker: str) -> float:
    return _WEIGHTS.get(marker.rpartition("_")[2], _LEG_WEIGHT)


def _is_pulled(coordinate: str) -> bool:
    return not coordinate.startswith("pelvis")


def write_motion(
    model: Any,
    time_s: Floats,
    solution: ModelMotion,
    kept: Mapping[str, Bools],
    remarks: Collection[str],
    out: Path,
) -> None:
    """`kept` has the free coordinates. One that follows another has the same gaps."""
    kept = dict(kept)
    for follower, leader, _ in couplers(model):
        kept[follower] = kept[leader]
    table = {"time_s": time_s} | {
        name: np.where(kept[name], q, np.nan) for name, q in solution.values.items()
    }
    write_mot(out / MOTION, pd.DataFrame(table), list(remarks), title="Coordinates", decimals=6)


def _write_setup(path: Path, model: Any, markers: list[str], time_s: Floats) -> None:
    opensim = library()
    tool = opensim.InverseKinematicsTool()
    tool.set_model_file(SCALED)
    tool.setMarkerDataFileName(MARKERS)
    tool.setOutputMotionFileName("kinematics-again.mot")
    tool.setStartTime(float(time_s[0]))
    tool.setEndTime(float(time_s[-1]))
    tool.set_accuracy(1e-6)
    tasks = [(opensim.IKMarkerTask(), name, _weight(name)) for name in markers]
    # With no task, a locked coordinate would be a constraint, which makes the tool many times slower.
    tasks += [(opensim.IKCoordinateTask(), n, _REST_WEIGHT) for n in free_coordinates(model) if _is_pulled(n)]
    for task, name, weight in tasks:
        task.setName(name)
        task.setWeight(weight)
        tool.getIKTaskSet().cloneAndAppend(task)
    tool.printToXML(str(path))
