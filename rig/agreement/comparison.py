"""How one recording's angles and points agree with a reference's, which is resampled."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rig.agreement.errors import LONGEST_LAG_S, agreement, best_lag_s, point_errors
from rig.anatomy import skeleton_of
from rig.errors import InputError
from rig.model.angles import Angle
from rig.model.motion import Points
from rig.model.result import Result
from rig.problems import Problem
from rig.signal.sampling import resample
from triangulate import Floats


@dataclass(frozen=True, eq=False)
class Measurements:
    angles: pd.DataFrame
    definitions: Mapping[str, Angle]
    """By column."""
    points: Points | None
    notes: list[Problem]
    result: Result | None = None
    """Where we measured the angles, and did not read them from a table."""
    bias: str = ""
    """The name of the lab's own correction that they have had."""

    @property
    def time_s(self) -> Floats:
        return self.angles["time_s"].to_numpy()


def paired(
    ours: Measurements, theirs: Measurements, columns: list[str], lag_s: float
) -> dict[str, tuple[Floats, Floats]]:
    reference = resample(theirs.angles[columns].to_numpy(), theirs.time_s, ours.time_s - lag_s, period=360)
    return {c: (ours.angles[c].to_numpy(), series) for c, series in zip(columns, reference.T, strict=True)}


def adjusted_figures(
    ours: Measurements, theirs: Measurements, columns: list[str], offset: bool, lag: bool, flip: Sequence[str]
) -> dict[str, Any]:
    if unknown := [name for name in flip if not any(name in (c, ours.definitions[c].name) for c in columns)]:
        raise InputError("flip_unknown", name=unknown[0], columns=columns)
    flipped = [column for column in columns if column in flip or ours.definitions[column].name in flip]
    theirs = replace(theirs, angles=theirs.angles.assign(**{c: -theirs.angles[c] for c in flipped}))
    measured, reference = (recording.angles[columns].to_numpy() for recording in (ours, theirs))
    lag_s = best_lag_s(measured, ours.time_s, reference, theirs.time_s) if lag else 0.0
    if abs(lag_s) > LONGEST_LAG_S + 0.01:
        raise InputError("lag_past_limit", longest_lag_s=LONGEST_LAG_S)
    pairs = paired(ours, theirs, columns, lag_s)
    offsets = {column: agreement(*pair).bias for column, pair in pairs.items()} if offset else {}
    return {
        "flipped": flipped,
        "lag_s": lag_s if lag else None,
        "offsets_deg": offsets,
        "angles": {c: asdict(agreement(a - offsets.get(c, 0), b)) for c, (a, b) in pairs.items()},
    }


def point_figures(ours: Points | None, theirs: Points | None, notes: list[Problem]) -> dict[str, Any] | None:
    if ours is None or theirs is None:
        return None
    joints = [joint for joint in ours.joints if joint in theirs.joints]
    if ours.up is not None and theirs.up is not None and not np.allclose(ours.up, theirs.up):
        theirs = replace(theirs, xyz_m=theirs.stood_up(ours.up))
        notes.append(Problem("reference_stood_upright"))
    # A lab's file has many markers beside the joints, which would swamp the mean.
    joints = [joints[i] for i in skeleton_of(joints).drawn] or joints
    measured, reference = (p.xyz_m[:, [p.joints.index(joint) for joint in joints]] for p in (ours, theirs))
    reference = resample(reference, theirs.time_s, ours.time_s)
    if not np.isfinite(measured + reference).any():
        return None
    raw, rigid, procrustes = (
        pd.DataFrame(1000 * e, columns=joints) for e in point_errors(measured, reference)
    )
    return {
        "n": int(raw.count().sum()),
        "coverage": raw.count().sum() / np.isfinite(reference[..., 0]).sum(),
        "mpjpe_mm": raw.melt()["value"].mean(),
        "rigid_mpjpe_mm": rigid.melt()["value"].mean(),
        "pa_mpjpe_mm": procrustes.melt()["value"].mean(),
        "joints_mm": raw.mean().to_dict(),
    }
