"""What a layout of cameras can measure, by simulation or by leaving recorded cameras out."""

from collections.abc import Sequence
from itertools import combinations
from math import comb
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

from rig.agreement.errors import difference_deg
from rig.anatomy import skeleton_of
from rig.calibration.room import vertical
from rig.errors import InputError
from rig.kinematics.series import joint_angles
from rig.model.angles import Angles
from rig.model.motion import PicturePoints, Points, given_points
from rig.model.reasons import Reason
from rig.model.skeleton import Skeleton
from rig.progress import Progress, silent
from rig.reconstruction.points import triangulate_body
from rig.simulate import body
from rig.simulate.floor_map import DEFAULT_NOISE_PX
from rig.simulate.rigs import UP, aim_point_m
from triangulate import Floats, Rig

_RATE_HZ, _SECONDS = 30, 8
_SUBSETS_PER_SIZE = 8
_MAX_SUBSET_FRAMES = 1800


def simulated_losses(
    rig: Rig, noise_px: float = DEFAULT_NOISE_PX, progress: Progress = silent
) -> dict[str, Any]:
    """Each angle's expected error and share refused, for a figure that moves where the cameras aim."""
    if not 0 <= noise_px <= 100 or len(rig) < 2:
        raise InputError("nothing_to_plan")
    random, time_s = np.random.default_rng(0), np.arange(_SECONDS * _RATE_HZ) / _RATE_HZ
    skeleton, figure_m = _test_movement(time_s)
    pairs = []
    for done, turn_deg in enumerate(turns := (-30, 0, 30), start=1):
        xyz_m = _placed(figure_m, rig, turn_deg)
        pixels = np.stack([camera.lens.crop(camera.project(xyz_m)) for camera in rig])
        points = triangulate_body(rig, pixels + random.normal(0, noise_px, pixels.shape), time_s, skeleton)
        truth = given_points(skeleton, time_s, xyz_m, vertical(rig))
        pairs.append((joint_angles(points), joint_angles(truth)))
        progress("Simulating", done, len(turns))
    return {"cameras": list(rig.names), "noise_px": noise_px, "angles": _losses(pairs)}


def subset_losses(points: Points | PicturePoints, progress: Progress = silent) -> dict[str, Any]:
    """How a recorded trial's angles change, from those of all its cameras, when only some are used."""
    if isinstance(points, PicturePoints) or points.views is None or len(points.views.rig) < 3:
        raise InputError("too_few_cameras_for_subsets")
    rig, cutoff_hz = points.views.rig, points.views.cutoff_hz
    pixels, time_s = points.views.pixels[:, :_MAX_SUBSET_FRAMES], points.time_s[:_MAX_SUBSET_FRAMES]

    def angles_of(subset: Sequence[int]) -> Angles:
        part = rig.select(rig.names[index] for index in subset)
        return joint_angles(triangulate_body(part, pixels[list(subset)], time_s, points.skeleton, cutoff_hz))

    whole, subsets, rows = angles_of(range(len(rig))), _subsets(len(rig)), []
    for subset in subsets:
        names = [rig.names[index] for index in subset]
        rows.append({"cameras": names, "angles": _losses([(angles_of(subset), whole)])})
        progress("Subsets", len(rows), len(subsets))
    return {"cameras": list(rig.names), "frames": len(time_s), "subsets": rows}


def _subsets(count: int) -> list[tuple[int, ...]]:
    """All but one camera, each way; and of smaller sizes, all subsets or a fixed sample."""
    random = np.random.default_rng(0)
    chosen = list(combinations(range(count), count - 1))
    for size in (size for size in (8, 6, 5, 4, 3, 2) if size < count - 1):
        sample: set[tuple[int, ...]] = set()
        while len(sample) < min(_SUBSETS_PER_SIZE, comb(count, size)):
            sample.add(tuple(sorted(random.choice(count, size, replace=False).tolist())))
        chosen += sorted(sample)
    return chosen


def _losses(pairs: Sequence[tuple[Angles, Angles]]) -> dict[str, dict[str, Any]]:
    """Of (measured, reference) pairs, both sides together, over the readings that the reference has."""
    errors = np.concatenate([abs(difference_deg(got.degrees, want.degrees)) for got, want in pairs])
    reasons = np.concatenate([got.reasons for got, _ in pairs])
    wanted = np.concatenate([want.reasons == Reason.MEASURED for _, want in pairs])
    losses = {}
    for angle in pairs[0][0].definitions:
        counted = wanted & np.isin(pairs[0][0].columns, angle.columns)
        if counted.any():
            counts = np.bincount(reasons[counted], minlength=len(Reason))
            losses[angle.name] = {
                "mae_deg": pd.Series(errors[counted]).mean(),
                "p95_deg": pd.Series(errors[counted]).quantile(0.95),
                "refused_share": 1 - counts[0] / counts.sum(),
                "main_reason": Reason(1 + int(counts[1:].argmax())).name.lower()
                if counts[1:].any()
                else None,
            }
    return losses


def _test_movement(time_s: Floats) -> tuple[Skeleton, Floats]:
    """Every joint through a usual range, each at its own pace, on the floor."""
    ranges_deg = {
        "hip_flexion": (0, 70),
        "hip_abduction": (0, 25),
        "hip_rotation": (-25, 25),
        "knee_flexion": (0, 100),
        "ankle_dorsiflexion": (-20, 20),
        "shoulder_flexion": (-10, 100),
        "shoulder_abduction": (5, 55),
        "shoulder_rotation": (-45, 45),
        "elbow_flexion": (10, 120),
    }
    named = {f"{name}_{side}": ends for name, ends in ranges_deg.items() for side in "lr"}
    named["trunk_flexion"] = (0, 25)
    paces_hz = np.random.default_rng(1).uniform(0.2, 0.5, len(named))
    angles = {
        name: low + (high - low) * np.sin(np.pi * pace_hz * time_s) ** 2
        for (name, (low, high)), pace_hz in zip(named.items(), paces_hz, strict=True)
    }
    xyz_m = body.pose(angles) + 0.93 * UP
    toes_m = xyz_m[:, [body.JOINTS.index("left_big_toe"), body.JOINTS.index("right_big_toe")]]
    small_toes_m = toes_m + np.array([[0, 0.07, 0], [0, -0.07, 0]])
    return skeleton_of((*body.JOINTS, "left_small_toe", "right_small_toe")), np.concatenate(
        [xyz_m, small_toes_m], axis=1
    )


def _placed(figure_m: Floats, rig: Rig, turn_deg: float) -> Floats:
    """The figure with its waist where the optical axes meet, turned from facing the cameras' middle."""
    aim_m = aim_point_m(rig)
    towards = rig.positions_m.mean(axis=0) - aim_m + 1e-3 * (rig.positions_m[0] - aim_m)
    world_from_body = Rotation.align_vectors([vertical(rig), towards], [UP, (1, 0, 0)], weights=[np.inf, 1])[
        0
    ]
    turned = world_from_body * Rotation.from_euler("z", turn_deg, degrees=True)
    return np.asarray((figure_m - UP) @ turned.as_matrix().T + aim_m)
