"""A trained model with what it knows of itself, and the scoring of one take by it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np

from rig.analyses.repetitions.exercise import Exercise, find_shipped
from rig.analyses.repetitions.performance import HEAD_HANDS, Performance, Unusable
from rig.scoring.evaluation import Dataset, Errors, errors, fit, held_out_scores, score_repetitions
from rig.scoring.inputs import Kind, PreparedTake, prepare
from rig.scoring.learners import Damaged, Learner, Parameters, learner
from rig.scoring.learners.baselines import Mean
from rig.scoring.likeness import Likeness
from triangulate import Floats

COVERAGE = 0.9
"""The share of new people whose clinician's score should lie in the interval."""


class ModelCard(msgspec.Struct, frozen=True):
    """What a model was trained on, and how well it did on people left out."""

    model: str
    exercise: Exercise
    input: Kind
    joints: tuple[str, ...]
    skeleton: tuple[str, ...]
    source: str
    people: int
    takes: int
    repetitions: int
    epochs: int | None
    seed: int
    held_out: Errors
    training_mean_held_out: Errors
    interval_half_width: Annotated[float, msgspec.Meta(ge=0, le=1)]


@dataclass(frozen=True, eq=False)
class ScoreModel:
    card: ModelCard
    parameters: Parameters
    likeness: Likeness

    def score(self, recording: Performance) -> tuple[PreparedTake, Floats]:
        """A score for each repetition. Raises `Unusable` for a take unlike those it was trained on."""
        card = self.card
        labelled = find_shipped(recording.exercise or "")
        if labelled and card.exercise.kimore not in (None, labelled.kimore):
            raise Unusable("take_labelled_otherwise", labelled=labelled.name, exercise=card.exercise.name)
        self._check_sensor(recording)
        take = prepare(recording, card.exercise, card.joints, card.input)
        try:
            with np.errstate(all="ignore"):
                strangeness = float(self.likeness.strangeness(take.signature))
                scores = score_repetitions(learner(card.model), self.parameters, take.inputs)
        except (KeyError, TypeError, ValueError) as error:
            raise Damaged("model_arrays_misfit", cause=error) from error
        if not np.isfinite(scores).all():
            raise Damaged("model_gives_no_number")
        if not strangeness <= 1:
            raise Unusable("take_unlike_training", exercise=card.exercise.name, strangeness=strangeness)
        return take, scores

    @property
    def beats_the_mean(self) -> bool:
        return self.card.held_out.mae < self.card.training_mean_held_out.mae

    def interval(self, score: float) -> tuple[float, float]:
        reach = self.card.interval_half_width
        return max(score - reach, 0.0), min(score + reach, 1.0)

    def _check_sensor(self, recording: Performance) -> None:
        card = self.card
        if recording.source == "headset" and card.joints != HEAD_HANDS:
            raise Unusable("take_of_headset")
        if recording.source != "headset" and set(recording.joints) != set(card.skeleton):
            odd = ", ".join(sorted(set(recording.joints) ^ set(card.skeleton))[:4])
            raise Unusable("take_of_other_joints", odd=odd)
        # Trackers that name their joints alike still place them differently. Only head and hands carry over.
        if recording.source != card.source and (recording.source, card.input) != ("headset", "position"):
            raise Unusable("take_of_other_sensor", input=card.input, source=card.source)


def train(
    name: str,
    method: Learner,
    dataset: Dataset,
    epochs: int | None,
    seed: int,
    on_fold: Callable[[], None] | None = None,
) -> ScoreModel:
    """Measure the error on five folds by person, then train on everyone."""
    predicted = held_out_scores(method, dataset, seed=seed, on_fold=on_fold)
    card = ModelCard(
        model=name,
        exercise=dataset.exercise,
        input=dataset.kind,
        joints=dataset.inputs.joints,
        skeleton=dataset.skeleton,
        source=dataset.source,
        people=len(set(dataset.people)),
        takes=len(dataset.takes),
        repetitions=len(dataset.take_of),
        epochs=epochs,
        seed=seed,
        held_out=errors(predicted, dataset.scores),
        training_mean_held_out=errors(held_out_scores(Mean(), dataset, seed=seed), dataset.scores),
        interval_half_width=half_width(np.abs(predicted - dataset.scores)),
    )
    parameters = fit(method, dataset, np.arange(len(dataset.take_of)), seed)
    return ScoreModel(
        card, parameters, Likeness.of(np.array([take.signature for take in dataset.takes]), dataset.people)
    )


def half_width(residuals: Floats) -> float:
    """The conformal quantile of held-out residuals. Too few support no interval but the whole scale."""
    rank = math.ceil((len(residuals) + 1) * COVERAGE - 1e-9)
    return float(np.sort(residuals)[rank - 1]) if rank <= len(residuals) else 1.0
