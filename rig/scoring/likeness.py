"""Whether a take shows the exercise that a model was trained on, however well or badly it is done."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rig.analyses.repetitions.cutting import Cut, low_pass
from triangulate import Floats

MARGIN = 1.6
"""Times the distance that nine in ten left-out training takes stay within."""

LEAST_LIMIT = 6.0
"""Keeps the limit from closing in on a training set whose people are all alike."""

_LEAST_SPREAD = 0.03
_PAIRS = ("hand", "elbow", "shoulder", "hip", "knee", "ankle")


def signature(found: Cut) -> Floats:
    """The posture, and which parts move along which axes. How far is left out: that is the score."""
    body = found.recording
    pairs = [pair for joint in _PAIRS if body.has(*(pair := (f"left_{joint}", f"right_{joint}")))]
    groups = [("head",)] * body.has("head") + pairs
    places = np.stack([body.centre_m(*group) for group in groups], axis=1)
    from_top = places[:, 1:] - places[:, :1]
    across = body.centre_m(pairs[0][1]) - body.centre_m(pairs[0][0])
    posture_m = np.median(found.steps(from_top).mean(axis=1), axis=0)[:, 1:]
    moving = np.concatenate([places, from_top[:, :1], across[:, None]], axis=1)
    travel_m = np.median(found.steps(moving).std(axis=1), axis=0).ravel()
    # The factor puts a part that moves e times as much on a level with 0.2 m of posture.
    return np.concatenate(
        [posture_m.ravel(), 0.2 * np.log(travel_m / (np.linalg.norm(travel_m) + 1e-9) + 0.05)]
    )


def is_stray(found: Cut) -> bool:
    """Whether a repetition or two were a moment in another movement, like raising the arms to start."""
    path_m = np.linalg.norm(
        np.diff(low_pass(found.recording.xyz_m, found.exercise.cutoff_hz), axis=0), axis=2
    )
    inside_m = sum(np.nansum(path_m[repetition.first : repetition.last]) for repetition in found.repetitions)
    return len(found.repetitions) < 3 and bool(inside_m < 0.5 * np.nansum(path_m))


@dataclass(frozen=True, eq=False)
class Likeness:
    """The spread of the training takes' signatures."""

    centre: Floats
    precision: Floats
    limit: float = 1.0

    @staticmethod
    def of(signatures: Floats, people: NDArray[Any]) -> "Likeness":
        left_out = np.empty(len(signatures))
        for person in np.unique(people):
            left_out[people == person] = _spread(signatures[people != person]).strangeness(
                signatures[people == person]
            )
        spread = _spread(signatures)
        return Likeness(
            spread.centre, spread.precision, max(MARGIN * float(np.quantile(left_out, 0.9)), LEAST_LIMIT)
        )

    def strangeness(self, signatures: Floats) -> Floats:
        """The Mahalanobis distance over the limit: above 1 is another movement."""
        offsets = signatures - self.centre
        return np.asarray(np.sqrt(np.einsum("...a,ab,...b", offsets, self.precision, offsets)) / self.limit)


def _spread(signatures: Floats) -> Likeness:
    """Fitted twice, the second time without the strangest twentieth, which may be failed takes."""

    def fit(rows: Floats) -> Likeness:
        covariance = np.cov(rows.T) + _LEAST_SPREAD**2 * np.eye(rows.shape[1])
        return Likeness(rows.mean(axis=0), np.asarray(np.linalg.inv(covariance), dtype=float))

    distances = fit(signatures).strangeness(signatures)
    return fit(signatures[distances <= np.quantile(distances, 0.95, method="higher")])
