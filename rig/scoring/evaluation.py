"""Train on scored takes, and measure the error on people whom the model never saw."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from rig.analyses.repetitions.exercise import Exercise
from rig.errors import InputError
from rig.scoring.inputs import Inputs, Kind, PreparedTake, usual_quaternions, with_signs_of
from rig.scoring.learners import Learner, Lesson, Parameters
from triangulate import Floats

FOLDS = 5

Split = Literal["person", "repetition"]


@dataclass(frozen=True, eq=False)
class Dataset:
    """The scored takes of one exercise."""

    exercise: Exercise
    kind: Kind
    source: str
    skeleton: tuple[str, ...]
    """Every joint of the recordings, used or not."""
    takes: tuple[PreparedTake, ...]
    people: NDArray[np.str_]
    """(take,)"""
    scores: Floats
    """(take,), from 0 to 1."""
    everyone: tuple[str, ...]
    """Those with no usable take too, so that the folds are the same whatever the joints and the input."""

    @cached_property
    def inputs(self) -> Inputs:
        return Inputs.join([take.inputs for take in self.takes])

    @cached_property
    def take_of(self) -> NDArray[np.int64]:
        """(repetition,)"""
        return np.repeat(np.arange(len(self.takes)), [len(take.spans_s) for take in self.takes])


class Errors(msgspec.Struct, frozen=True):
    """Over takes, with scores from 0 to 1."""

    rmse: float
    mae: float
    mape: float | None
    """In percent, over the takes whose score is not 0."""
    spearman: float | None


def fit(learner: Learner, dataset: Dataset, rows: NDArray[Any], seed: int) -> Parameters:
    """Train on some of the repetitions."""
    inputs, takes = dataset.inputs.rows(rows), dataset.take_of[rows]
    signs = {}
    if dataset.kind == "orientation":
        signs["usual_quaternions"] = usual_quaternions(inputs.steps)
        inputs = with_signs_of(signs["usual_quaternions"], inputs)
    weights = 1 / np.bincount(takes)[takes]
    return signs | learner.fit(
        Lesson(inputs, dataset.scores[takes], weights, dataset.people[takes], takes, seed)
    )


def score_repetitions(learner: Learner, parameters: Parameters, inputs: Inputs) -> Floats:
    if "usual_quaternions" in parameters:
        inputs = with_signs_of(parameters["usual_quaternions"], inputs)
    return learner.predict(parameters, inputs).clip(0, 1)


def folds(dataset: Dataset, split: Split, seed: int) -> NDArray[np.int64]:
    """(repetition,): the fold in which each is held out."""
    if (count := len(set(dataset.people))) < FOLDS:
        raise InputError("too_few_people_to_test", exercise=dataset.exercise.name, people=count, folds=FOLDS)
    random = np.random.default_rng(seed)
    if split == "repetition":
        return random.permutation(len(dataset.take_of)) % FOLDS
    fold_of = dict(
        zip(sorted(dataset.everyone), random.permutation(len(dataset.everyone)) % FOLDS, strict=True)
    )
    by_take = np.array([fold_of[person] for person in dataset.people])
    if len(set(by_take)) < FOLDS:
        by_take = random.permutation(count)[np.unique(dataset.people, return_inverse=True)[1]] % FOLDS
    return np.asarray(by_take[dataset.take_of])


def held_out_scores(
    learner: Learner,
    dataset: Dataset,
    split: Split = "person",
    seed: int = 0,
    on_fold: Callable[[], None] | None = None,
) -> Floats:
    """(take,): the mean over each take's repetitions, each scored by a model trained without it."""
    fold_of = folds(dataset, split, seed)
    scores = np.empty(len(fold_of))
    for fold in range(FOLDS):
        held = fold_of == fold
        scores[held] = score_repetitions(
            learner, fit(learner, dataset, ~held, seed), dataset.inputs.rows(held)
        )
        if on_fold:
            on_fold()
    return np.asarray(np.bincount(dataset.take_of, scores) / np.bincount(dataset.take_of))


def errors(predicted: Floats, scores: Floats) -> Errors:
    from scipy.stats import spearmanr

    residuals, scored = np.abs(predicted - scores), scores > 0
    ranked = np.ptp(predicted) > 1e-12 and np.ptp(scores) > 0
    return Errors(
        rmse=float(np.sqrt(np.mean(residuals**2))),
        mae=float(residuals.mean()),
        mape=float(100 * np.mean(residuals[scored] / scores[scored])) if scored.any() else None,
        spearman=float(spearmanr(predicted, scores).statistic) if ranked else None,
    )
