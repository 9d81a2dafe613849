"""A take as the models see it: a row for each whole repetition."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from rig.analyses.repetitions.cutting import Cut, cut
from rig.analyses.repetitions.exercise import Exercise
from rig.analyses.repetitions.performance import Performance, Unusable, on_body_axes
from rig.scoring.features import kinematic_features
from rig.scoring.likeness import is_stray, signature
from triangulate import Floats

Kind = Literal["position", "orientation"]


@dataclass(frozen=True, eq=False)
class Inputs:
    joints: tuple[str, ...]
    steps: Floats
    """(repetition, step, joint, 3 or 4): metres or quaternions on the body's axes, filtered."""
    features: Floats
    """(repetition, feature)"""

    def rows(self, chosen: NDArray[Any]) -> "Inputs":
        return Inputs(self.joints, self.steps[chosen], self.features[chosen])

    @staticmethod
    def join(parts: Sequence["Inputs"]) -> "Inputs":
        steps, features = [part.steps for part in parts], [part.features for part in parts]
        return Inputs(parts[0].joints, np.concatenate(steps), np.concatenate(features))


@dataclass(frozen=True, eq=False)
class PreparedTake:
    name: str
    spans_s: Floats
    """(repetition, 2): start and end."""
    inputs: Inputs
    signature: Floats
    """What tells this exercise from others."""


def prepare(recording: Performance, exercise: Exercise, joints: tuple[str, ...], kind: Kind) -> PreparedTake:
    """Cut and describe a take from the named joints alone. Raises `Unusable` with the reason."""
    recording = recording.only(joints)
    if kind == "position":
        recording = replace(recording, quaternions=None)
    elif recording.quaternions is None:
        raise Unusable("take_without_orientations")
    found = _whole(cut(recording, exercise))
    body = found.recording
    steps = found.steps(body.xyz_m if body.quaternions is None else body.quaternions)
    spans_s = body.time_s[[[r.first, r.last] for r in found.repetitions]]
    return PreparedTake(
        recording.name, spans_s, Inputs(joints, steps, kinematic_features(found)), signature(found)
    )


def _whole(found: Cut) -> Cut:
    """On the body's axes, with only the repetitions in which every joint was seen."""
    if not found.repetitions:
        raise Unusable("take_without_repetitions", exercise=found.exercise.name)
    body = on_body_axes(found.recording)
    if is_stray(replace(found, recording=body)):
        raise Unusable("take_mostly_other_movement", exercise=found.exercise.name)
    seen = np.asarray(np.isfinite(body.xyz_m).all(axis=2))
    if body.quaternions is not None:
        seen &= np.isfinite(body.quaternions).all(axis=2)
    whole = tuple(repetition for repetition in found.repetitions if seen[repetition.frames].all())
    if not whole:
        raise Unusable("take_full_of_gaps", joint=body.joints[seen.sum(axis=0).argmin()])
    return replace(found, recording=body, repetitions=whole)


def usual_quaternions(steps: Floats) -> Floats:
    """(joint, 4): the mean orientation of each joint, whatever the signs of its quaternions."""
    return np.asarray(np.linalg.eigh(np.einsum("rsja,rsjb->jab", steps, steps))[1][:, :, -1])


def with_signs_of(usual: Floats, inputs: Inputs) -> Inputs:
    """q and -q are one orientation, so give a model the one nearer to what it was trained on."""
    signs = np.where(np.einsum("rsja,ja->rj", inputs.steps, usual) < 0, -1.0, 1.0)
    return replace(inputs, steps=inputs.steps * signs[:, None, :, None])
