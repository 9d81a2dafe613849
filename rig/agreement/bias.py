"""Which angles a lab's constant correction helps, by how much, and what error it leaves in a new person.

A person is the unit throughout. Their trials of one movement are averaged, then their movements, then their
sides. The gain is found by leave-one-person-out cross-validation, and its significance by Student's t-test
on the people's mean errors, with Holm's correction for the number of angles.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from rig.model.bias import FEWEST_PEOPLE, MOST_BIAS_DEG
from rig.signal.averages import mean_of_seen
from triangulate import Floats

_FALSE_GAIN_CHANCE = 0.05
"""That a study with no bias at all gives a correction for any angle."""
_FALSE_SPLIT_CHANCE = 0.01
"""That sides with one bias get two. It is strict, since two would show as an asymmetry in everyone."""
_LEAST_SPLIT_DEG = 1.0
"""Sides that differ by less share one bias, since no page would show the difference."""
_LEAST_GAIN_DEG = 0.5
"""Of the RMSE. Pages show whole degrees, so a smaller gain or loss is not worth a correction."""
_LEAST_GAIN_SHARE = 0.1
"""Of the RMSE. A smaller gain leaves the band much as it was."""
_FEWEST_IN_PART = FEWEST_PEOPLE // 2
"""People, for one side or one movement to count as evidence by itself."""
_LEAST_SYSTEMATIC_SHARE = 0.25
"""Of the variance within a person. It is kept even where our random SDs would explain all of that."""
_LEAST_SD_DEG = 0.5
"""No reference system is known to be better than this."""

Verdict = Literal["corrected", "few_people", "convention", "no_gain", "unsure", "worse_in_a_movement"]


@dataclass(frozen=True)
class TrialErrors:
    """One side of one angle in one trial: ours minus the reference, in degrees."""

    person: str
    movement: str
    side: int
    """The place of its column among the angle's."""
    mean: float
    mean_square: float
    random_variance: float
    """The mean square of the random SDs that we stated."""


@dataclass(frozen=True)
class AngleFit:
    verdict: Verdict
    people: int
    rmse_before_deg: float
    rmse_left_out_deg: float = np.nan
    biases_deg: tuple[float, ...] = ()
    """Of its first and second column."""
    p_value: float = 1.0
    """Before Holm's correction."""
    sds_deg: Mapping[tuple[str, int], float] = field(default_factory=dict)
    """By movement and side: the systematic error that remains, where enough people show it."""


def fit_biases(errors: Mapping[str, Sequence[TrialErrors]]) -> dict[str, AngleFit]:
    """By angle."""
    fits = {angle: _fit(trials) for angle, trials in errors.items()}
    tested = sorted((fit.p_value, angle) for angle, fit in fits.items() if fit.people >= FEWEST_PEOPLE)
    is_clear = True
    for rank, (p_value, angle) in enumerate(tested):
        is_clear &= p_value * (len(tested) - rank) <= _FALSE_GAIN_CHANCE
        if not is_clear and fits[angle].verdict == "corrected":
            fits[angle] = replace(fits[angle], verdict="unsure")
    return fits


def _fit(trials: Sequence[TrialErrors]) -> AngleFit:
    movements, (means, squares, random) = _cells(trials)
    people, before_deg = len(means), _rmse(squares)
    if people < FEWEST_PEOPLE:
        return AngleFit("few_people", people, before_deg)
    biases_deg, p_value, split = _biases(means)
    held_out_deg = np.array([_biases(np.delete(means, person, axis=0))[0] for person in range(people)])
    left_out = _squares_about(held_out_deg[:, None], means, squares)
    after_deg = _rmse(left_out)
    people_in = np.isfinite(means).any(axis=2).sum(axis=0)
    losses_deg = [
        _rmse(left_out[:, [m]]) - _rmse(squares[:, [m]]) for m in np.flatnonzero(people_in >= _FEWEST_IN_PART)
    ]
    verdict: Verdict = "corrected"
    if abs(biases_deg).max() > MOST_BIAS_DEG:
        verdict = "convention"
    elif before_deg - after_deg < max(_LEAST_GAIN_DEG, _LEAST_GAIN_SHARE * before_deg):
        verdict = "no_gain"
    elif max(losses_deg, default=0) > _LEAST_GAIN_DEG:
        verdict = "worse_in_a_movement"
    remaining = np.array([means - biases_deg, _squares_about(biases_deg, means, squares), random])
    sds_deg = {}
    for place, movement in enumerate(movements):
        for side in np.flatnonzero(np.isfinite(means[:, place]).sum(axis=0) >= _FEWEST_IN_PART):
            cells = remaining[:, :, place, [side] if split else slice(None)]
            if (counted := np.isfinite(cells[0]).any(axis=1)).sum() >= FEWEST_PEOPLE:
                sds_deg[movement, int(side)] = _systematic_sd_deg(*cells[:, counted])
    return AngleFit(verdict, people, before_deg, after_deg, tuple(biases_deg.tolist()), p_value, sds_deg)


def _cells(trials: Sequence[TrialErrors]) -> tuple[list[str], Floats]:
    """The movements, and (3, person, movement, side): the trials' three figures, averaged. NaN = no trial."""
    people, person = np.unique([trial.person for trial in trials], return_inverse=True)
    movements, movement = np.unique([trial.movement for trial in trials], return_inverse=True)
    sums = np.zeros((len(people), len(movements), 2, 4))
    for trial, row, column in zip(trials, person, movement, strict=True):
        sums[row, column, trial.side] += trial.mean, trial.mean_square, trial.random_variance, 1
    counts = np.where(sums[..., 3:] > 0, sums[..., 3:], np.nan)
    return movements.tolist(), np.moveaxis(sums[..., :3] / counts, -1, 0)


def _biases(means: Floats) -> tuple[Floats, float, bool]:
    """(person, movement, side) -> each side's bias, the p-value of there being none, and if they differ."""
    by_side = mean_of_seen(means, axis=1)
    apart = by_side[:, 0] - by_side[:, 1]
    apart = apart[np.isfinite(apart)]
    # One person fewer must do, since the cross-validation leaves one out.
    differ = len(apart) >= FEWEST_PEOPLE - 1 and abs(apart.mean()) > _LEAST_SPLIT_DEG
    if differ and _p_value(apart) < _FALSE_SPLIT_CHANCE:
        p_values = [_p_value(side[np.isfinite(side)]) for side in by_side.T]
        return mean_of_seen(by_side, axis=0), min(2 * min(p_values), 1.0), True
    by_person = mean_of_seen(by_side, axis=1)
    return np.full(2, by_person.mean()), _p_value(by_person), False


def _systematic_sd_deg(means: Floats, squares: Floats, random: Floats) -> float:
    """(person, side) of one movement's errors after the correction -> the SD to add to a reading's own.

    1.96 of the whole SD is a 95% prediction interval for a reading of a new person. The variance between
    people is enlarged by 1/n, since the bias is their mean. Each variance is also enlarged by Student's t for
    the number of people, since it is itself estimated from them.
    """
    from scipy.stats import norm, t

    by_person, count = mean_of_seen(means, axis=1), len(means)
    between_factor, within_factor = (t.ppf(0.975, [count - 1, 2 * count]) / norm.ppf(0.975)) ** 2
    between = between_factor * by_person.var(ddof=1) * (1 + 1 / count)
    within = within_factor * np.maximum(mean_of_seen(squares, axis=1) - by_person**2, 0).mean()
    # One bias serves all movements, so some of it may be left in this one.
    shared = between + by_person.mean() ** 2
    systematic = shared + max(within - mean_of_seen(random, axis=1).mean(), _LEAST_SYSTEMATIC_SHARE * within)
    return max(float(np.sqrt(systematic)), _LEAST_SD_DEG)


def _p_value(values: Floats) -> float:
    """Of Student's two-sided t-test for a mean of zero. Errors are rounded, so their SD is never quite 0."""
    from scipy.special import stdtr

    standard_error = max(values.std(ddof=1), 1e-3) / np.sqrt(len(values))
    return float(2 * stdtr(len(values) - 1, -abs(values.mean()) / standard_error))


def _squares_about(biases_deg: Floats, means: Floats, squares: Floats) -> Floats:
    """The mean square errors once these biases are taken off."""
    return np.asarray(np.maximum(squares - 2 * biases_deg * means + biases_deg**2, 0))


def _rmse(squares: Floats) -> float:
    """(person, movement, side), with each person counted once."""
    return float(np.sqrt(mean_of_seen(mean_of_seen(mean_of_seen(squares, axis=1), axis=1), axis=0)))
