"""What the default model sees of a repetition: posture, range, symmetry, tempo and smoothness."""

from collections.abc import Callable, Iterator

import numpy as np

from rig.analyses.repetitions.cutting import Cut, low_pass
from rig.analyses.repetitions.performance import RATE_HZ, Performance
from triangulate import Floats

DETAIL_HZ = 3.0
"""Keeps hesitations, which the cutting filter removes, and drops most of a tracker's jitter."""

_SEGMENTS = (("shoulder", "elbow"), ("elbow", "wrist"), ("hip", "knee"), ("knee", "ankle"))
_JOINT_ANGLES = (
    ("shoulder", "elbow", "wrist"),
    ("hip", "shoulder", "elbow"),
    ("shoulder", "hip", "knee"),
    ("hip", "knee", "ankle"),
)
_PAIRED = ("hand", "elbow", "shoulder", "hip", "knee", "ankle")
_MIRROR = np.array([-1.0, 1.0, 1.0])


def kinematic_features(found: Cut) -> Floats:
    """(repetition, feature), for a take on the body's axes. Its joints decide which features there are."""
    body = found.recording

    def each_repetition(values: Floats, describe: Callable[[Floats], Floats]) -> Floats:
        filtered = low_pass(values, DETAIL_HZ)
        return np.array([describe(filtered[repetition.frames]) for repetition in found.repetitions])

    if body.quaternions is not None:
        # Products of a quaternion's parts are the same for q and -q, and span its rotation matrix.
        first, second = np.triu_indices(4)
        products = body.quaternions[..., first] * body.quaternions[..., second]
        return each_repetition(products.reshape(len(products), -1), _summaries)
    plain, mirrored = (
        each_repetition(np.column_stack(list(_measures(body, mirrored))), _summaries)
        for mirrored in (False, True)
    )
    # What the take shares with its mirror image, and its asymmetry: a weak left scores as a weak right does.
    return np.hstack(
        [(plain + mirrored) / 2, np.abs(plain - mirrored), each_repetition(found.signal, _timing)]
    )


def _measures(body: Performance, mirrored: bool) -> Iterator[Floats]:
    """Places, directions, distances and angles through time, of the middle and of one side."""
    near, far = ("right", "left") if mirrored else ("left", "right")

    def at(*joints: str) -> Floats:
        return body.centre_m(*joints) * (_MIRROR if mirrored else 1)

    def middle(joint: str) -> Floats:
        return at(f"left_{joint}", f"right_{joint}")

    def has(*joints: str) -> bool:
        return body.has(*(f"{side}_{joint}" for side in (near, far) for joint in joints))

    for joint in filter(has, _PAIRED):
        across = at(f"{far}_{joint}") - at(f"{near}_{joint}")
        yield from (middle(joint), _unit(across)[:, 1:], np.linalg.norm(across, axis=1))
    for segment in _SEGMENTS:
        if has(*segment):
            yield _unit(at(f"{near}_{segment[1]}") - at(f"{near}_{segment[0]}"))
    for chain in _JOINT_ANGLES:
        if has(*chain):
            a, b, c = (at(f"{near}_{joint}") for joint in chain)
            yield np.arctan2(np.linalg.norm(np.cross(a - b, c - b), axis=1), ((a - b) * (c - b)).sum(axis=1))
    if has("hip", "shoulder"):
        yield _unit(middle("shoulder") - middle("hip"))
    if body.has("head"):
        yield at("head")
        if has("shoulder"):
            yield _unit(at("head") - middle("shoulder"))
        if has("hand"):
            reach = at(f"{near}_hand") - at("head")
            yield from (reach, np.linalg.norm(reach, axis=1))


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6))


def _summaries(channels: Floats) -> Floats:
    low, high = np.quantile(channels, [0.05, 0.95], axis=0)
    speed = np.abs(np.diff(channels, axis=0)).mean(axis=0) * RATE_HZ
    return np.concatenate([channels.mean(axis=0), low, high, channels.std(axis=0), speed])


def _timing(key: Floats) -> Floats:
    """Tempo and smoothness of the key signal."""
    duration_s, travel = len(key) / RATE_HZ, np.ptp(key) + 1e-9
    speed = np.abs(np.diff(key)) * RATE_HZ + 1e-9
    jerk = np.diff(key, 3) * RATE_HZ**3
    dimensionless_jerk = np.sum(jerk**2) / RATE_HZ * duration_s**5 / travel**2
    detour = speed.mean() * duration_s / travel
    evenness = speed.mean() / speed.max()
    return np.array([np.log(duration_s), travel, speed.max(), evenness, np.log1p(dimensionless_jerk), detour])
