"""Who is who, and when, between a camera that has no place yet and what is known already.

What is known is another camera's picture, or bodies in the room. Either way one matrix takes the known
joints into the new picture: a fundamental matrix to their epipolar lines, or a projection to their points.
The squared residuals of a whole body are then a quadratic form in that matrix. Forms add up, so any set of
paired bodies is fitted by one small eigenproblem, and every offset in time by one cross-correlation.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from rig.association.detector import DETECTOR_ERROR
from rig.pose.linking import Bodies, rows_in, tracks_of
from rig.signal.correlation import lagged_sums, likely_lags
from rig.signal.gaussian import SIGNIFICANT_SDS
from rig.sync.instants import LONGEST_OFFSET_S, SAMPLE_SIZE
from rig.sync.pairs import STILL_TRAVEL
from rig.tracking.people import LONGEST_GAP_S
from triangulate import Floats, Ints

FEWEST_JOINTS = 6
"""A body is used if this many of its joints are seen, which is half of a trunk and limbs."""
# In body sizes: the RMS residual past which two bodies are not one.
_TOLERANCE = SIGNIFICANT_SDS * DETECTOR_ERROR
# In body sizes: a smaller RMS residual is no better. It is about a pixel, for a person who is seen whole.
_LEAST_ERROR = 0.003
# Only this many tracks of each camera are correlated, since the work grows with the square.
_TRACKS = 6


@dataclass(frozen=True, eq=False)
class Sightings:
    """Bodies on an even clock: in a picture, at unit focal length, or in the room."""

    bodies: Bodies

    @cached_property
    def homogeneous(self) -> Floats:
        """(row, joint, 3 or 4), with Hartley's normalisation for a well-conditioned fit; 0 where unseen."""
        places = (self.bodies.places - np.nanmean(self.bodies.places, axis=(0, 1))) / self._spread
        return np.asarray(np.nan_to_num(np.concatenate([places, 1 + 0 * places[..., :1]], axis=-1)))

    @cached_property
    def sizes(self) -> Floats:
        return self.bodies.sizes / self._spread

    @cached_property
    def tracks(self) -> list[Ints]:
        """The few that move the most; and those that move strung together, as one walker comes and goes."""
        bodies, step = self.bodies, max(1, round(LONGEST_GAP_S / self.bodies.time_s[1]))
        tracks = tracks_of(bodies, LONGEST_GAP_S)
        travels = [np.minimum(bodies.apart(track[:-step], track[step:]), 0.3).sum() for track in tracks]
        order, strung = np.argsort(np.negative(travels), kind="stable"), np.full(len(bodies.time_s), -1)
        for track, travel in ((tracks[i], travels[i]) for i in order):
            if travel > STILL_TRAVEL / 2 * len(track) and (strung[bodies.frame[track]] < 0).all():
                strung[bodies.frame[track]] = track
        best, walker = [tracks[i] for i in order[:_TRACKS]], strung[strung >= 0]
        return [*best, walker] if len(walker) > len(best[0]) else best

    @cached_property
    def _spread(self) -> float:
        return float(np.sqrt(np.nanvar(self.bodies.places, axis=(0, 1)).mean()))


@dataclass(frozen=True, eq=False)
class Correspondence:
    offset: int
    """Ticks to add to the new camera's."""
    support: float
    known: Floats
    seen: Floats
    """(point, 2 or 3) and (point, 2): the joints of the bodies that were paired."""


def correspond(
    known: Sightings, new: Sightings, expected: int, search: bool, hints: Iterable[int] = ()
) -> Correspondence | None:
    """At the `expected` offset, unless a `search`, with its `hints`, finds one with more support."""
    if not (len(known.bodies.frame) and len(new.bodies.frame)):
        return None
    offsets = [expected, *hints, *_likely_offsets(known, new)] if search else [expected]
    found = [paired for offset in dict.fromkeys(offsets) if (paired := _paired(known, new, offset))]
    return max(found, key=lambda paired: paired.support, default=None)


def repeat_weights(places: Floats, within: Floats | float) -> Floats:
    """(body,): one over the number of bodies within this RMS distance, where a detector errs alike."""
    seen, flat = (each.reshape(len(places), -1) for each in (np.isfinite(places), np.nan_to_num(places)))
    limit = np.reshape(within, (-1, 1)) ** 2 / places.shape[-1]
    # Each product is the sum of (a - b)² - limit over the coordinates that both bodies have.
    own, others = np.hstack([flat**2 - limit * seen, seen, -2 * flat]), np.hstack([seen, flat**2, flat]).T
    near = [(part @ others < 0).sum(axis=1) for part in np.array_split(own, len(own) // SAMPLE_SIZE + 1)]
    return np.asarray(1 / np.maximum(np.concatenate(near), 1))


def _outer(vectors: Floats) -> Floats:
    return (vectors[..., :, None] * vectors[..., None, :]).reshape(*vectors.shape[:-1], -1)


def _constraints(new: Sightings, rows: Ints, columns: int) -> Floats:
    """(row, joint, 10): what each joint asks of the matrix's image, in body sizes, and whether it is seen."""
    points = new.homogeneous[rows]
    if columns == 3:
        forms = _outer(points)
    else:
        x, y, one = np.moveaxis(points, -1, 0)
        forms = _outer(np.stack([one, 0 * x, -x], axis=-1)) + _outer(np.stack([0 * x, one, -y], axis=-1))
    return np.concatenate([forms / new.sizes[rows, None, None] ** 2, points[..., 2:]], axis=-1)


def _forms(sums: Floats) -> tuple[Floats, Floats]:
    """(n, 10, columns²) -> the algebraic residuals' form, and the one that divides them into distances."""
    columns = round(sums.shape[-1] ** 0.5)
    sums = sums.reshape(len(sums), 10, columns, columns)
    residuals = sums[:, :9].reshape(-1, 3, 3, columns, columns).transpose(0, 1, 3, 2, 4)
    # A line's distance is divided by the length of its normal, and a point's by its depth.
    divisors = np.einsum("ab,nij->naibj", np.diag([1, 1, 0] if columns == 3 else [0, 0, 1]), sums[:, 9])
    return residuals.reshape(len(sums), 3 * columns, -1), divisors.reshape(len(sums), 3 * columns, -1)


def _fitted(residuals: Floats, divisors: Floats) -> Floats:
    """(n, 3 × columns): Taubin's fit, the least ratio of the two forms, found by inverse iteration."""
    ridge = 1e-9 * (1 + residuals.trace(axis1=1, axis2=2))[:, None, None] * np.eye(residuals.shape[1])
    step, matrices = np.linalg.solve(residuals + ridge, divisors), np.ones((*residuals.shape[:2], 1))
    for _ in range(6):
        matrices = step @ matrices
        matrices /= np.linalg.norm(matrices, axis=1, keepdims=True) + 1e-300
    return matrices[..., 0]


def _errors(matrices: Floats, residuals: Floats, divisors: Floats) -> Floats:
    """(matrix, form): RMS in body sizes."""
    above, below = (_outer(matrices) @ form.reshape(len(form), -1).T for form in (residuals, divisors))
    return np.sqrt(np.abs(above) / np.maximum(below, 1e-300) + _LEAST_ERROR**2 + (below <= 0))


def _paired(known: Sightings, new: Sightings, offset: int) -> Correspondence | None:
    """RANSAC with local refits, over whole bodies, each as labelled and with its sides swapped."""
    shared = np.intersect1d(known.bodies.frame, new.bodies.frame + offset)
    ticks = shared[:: max(1, len(shared) // SAMPLE_SIZE)]
    place, targets = rows_in(new.bodies.frame, ticks - offset)
    target, source = rows_in(known.bodies.frame, ticks[place])
    if not len(source):
        return None
    sources, source_place = np.unique(source, return_inverse=True)
    weights = np.minimum(
        repeat_weights(new.bodies.places[targets], _TOLERANCE * new.bodies.sizes[targets])[target],
        repeat_weights(known.bodies.places[sources], _TOLERANCE * known.bodies.sizes[sources])[source_place],
    ).repeat(2)
    orders = np.array([range(len(new.bodies.mirror)), new.bodies.mirror])
    outer = _outer(known.homogeneous[source][:, orders])
    sums = _constraints(new, targets, known.homogeneous.shape[-1])[target, None].mT @ outer
    sums = sums.reshape(-1, *sums.shape[2:])
    weights = weights * (sums[:, 9, -1] >= min(FEWEST_JOINTS, orders.shape[1]))
    if not weights[::2].any():
        return None
    residuals, divisors = _forms(sums)
    starts = np.flatnonzero(np.diff(target.repeat(2), prepend=-1))

    def gains(matrices: Floats) -> tuple[Floats, Floats]:
        """(matrix, pair), with 0 for all but each new body's best; and (matrix,) their sums."""
        gain = weights * np.log(np.maximum(_TOLERANCE / _errors(matrices, residuals, divisors), 1))
        best = np.maximum.reduceat(gain, starts, axis=1)
        return np.where(gain == best[:, target.repeat(2)], gain, 0), best.sum(axis=1)

    tries = int(np.clip(100 * (len(source) / len(targets)) ** 2, 100, 1500))
    drawn = 2 * np.random.default_rng(0).choice(len(source), (tries, 3), p=weights[::2] / weights[::2].sum())
    # Two bodies fix the matrix less well than three, but in a crowd are right together far more often.
    drawn[::2, 2] = drawn[::2, 0]
    matrices = _fitted(residuals[drawn].sum(axis=1), divisors[drawn].sum(axis=1))
    support = np.concatenate([gains(matrices[at : at + 100])[1] for at in range(0, tries, 100)])
    matrices = matrices[np.argsort(-support)[:12]]
    for _ in range(5):
        gain = gains(matrices)[0]
        matrices = _fitted(*(np.tensordot(gain, form, 1) for form in (residuals, divisors)))
    gain, support = gains(matrices)
    pair, swapped = np.divmod(np.flatnonzero(gain[support.argmax()]), 2)
    there = known.bodies.places[source[pair, None], orders[swapped]]
    here = new.bodies.places[targets[target[pair]]]
    both = np.isfinite(there[..., 0] + here[..., 0])
    # A short overlap fits well by luck, and a long one gathers support however poorly it fits.
    score = float(support.max() / len(ticks) * np.sqrt(len(shared)))
    return Correspondence(offset, score, there[both], here[both]) if both.sum() >= 12 else None


def _likely_offsets(known: Sightings, new: Sightings) -> list[int]:
    """The offsets at which some track of each fits the other's far better than at most offsets."""
    period_s, columns = known.bodies.time_s[1], known.homogeneous.shape[-1]
    reach = round(LONGEST_OFFSET_S / period_s)
    evidence = np.zeros(2 * reach + 1)
    for a, b in product(known.tracks, new.tracks):
        first, second = known.bodies.frame[a], new.bodies.frame[b]
        offsets = np.arange(max(first[0] - second[-1], -reach), min(first[-1] - second[0], reach) + 1)
        if not len(offsets) or min(len(a), len(b)) * period_s < 1:
            continue
        series = []
        for ticks, values in (first, _outer(known.homogeneous[a])), (second, _constraints(new, b, columns)):
            series.append(np.zeros((np.ptp(ticks) + 1, *values.shape[1:])))
            series[-1][ticks - ticks[0]] = values
        sums = lagged_sums(series[0], series[1], offsets - first[0] + second[0]).mT
        shared = sums[:, 9, -1] / len(new.bodies.mirror)
        if (enough := shared >= max(0.7 / period_s, shared.max() / 4)).any():
            forms = _forms(sums[enough])
            matrices = _fitted(*forms)
            above, below = (np.einsum("ni,nij,nj->n", matrices, form, matrices) for form in forms)
            errors = np.sqrt(np.abs(above / below) + _LEAST_ERROR**2)
            better = np.log(np.maximum(np.percentile(errors, 75) / errors, 1))
            evidence[offsets[enough] + reach] += shared[enough] * better**2
    return [int(lag) for lag in likely_lags(evidence, np.arange(-reach, reach + 1))]
