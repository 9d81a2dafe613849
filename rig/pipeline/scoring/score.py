"""Train a score model, and score recordings with it."""

import logging
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from rig.errors import InputError
from rig.formats.headset import Axes
from rig.formats.score_model import check_model_path, read_model, write_model
from rig.pipeline.scoring.datasets import DatasetSource, load
from rig.pipeline.scoring.takes import read_take, takes_in
from rig.problems import Problem
from rig.progress import Progress, silent
from rig.scoring.evaluation import FOLDS
from rig.scoring.learners import DEFAULT, Damaged, Learner, learner, require_extra
from rig.scoring.learners.networks import EPOCHS
from rig.scoring.model import ScoreModel, train
from rig.store.current import shown_path, shown_problem

log = logging.getLogger(__name__)


def train_model(
    source: DatasetSource,
    exercise: str,
    out: Path,
    name: str = DEFAULT,
    epochs: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> ScoreModel:
    """Train on the takes of one exercise, and write the model to `out`."""
    if epochs and name not in EPOCHS:
        raise InputError("model_has_no_epochs", name=name)
    method, on_fold = watched_learner(name, epochs, f"Training {name}", FOLDS + 1, progress)
    check_model_path(out)
    (dataset,), _ = load(source, [exercise], progress)
    model = train(name, method, dataset, epochs or EPOCHS.get(name), seed, on_fold)
    on_fold()
    write_model(model, out)
    if name != "mean" and not model.beats_the_mean:
        log.warning(Problem("model_without_skill"))
    return model


def watched_learner(
    name: str, epochs: int | None, step: str, fits: int, progress: Progress
) -> tuple[Learner, Callable[[], None]]:
    """A learner, and what to call after each fit. A network reports each epoch instead."""
    require_extra(name)
    done = count(1)
    method = learner(name, epochs, lambda _, total: progress(step, next(done), fits * total))
    return method, lambda: None if name in EPOCHS else progress(step, next(done), fits)


def score_recordings(model_file: Path, paths: Sequence[Path], axes: Axes = "openxr") -> list[dict[str, Any]]:
    """Each path's score as JSON, or null with the reason. The takes in a KIMORE folder are scored as one."""
    model = read_model(model_file)
    require_extra(model.card.model, to_train=False)
    if missing := [path for path in paths if not path.exists()]:
        raise InputError("path_missing", path=missing[0])
    try:
        return [_prediction(model, path, axes) for path in paths]
    except Damaged as error:
        raise InputError("score_model_damaged", path=model_file, cause=error) from None


def _prediction(model: ScoreModel, path: Path, axes: Axes) -> dict[str, Any]:
    scores, repetitions, refusals, notes = [], [], {}, []
    for file in takes_in(path):
        try:
            recording = read_take(file, model.card.input == "orientation", axes)[0]
            take, by_repetition = model.score(recording)
        except InputError as reason:
            refusals[file] = str(shown_problem(reason, file))
            continue
        scores.append(by_repetition.mean())
        repetitions += [
            {
                "take": shown_path(file, file.name),
                "start_s": round(start_s, 3),
                "end_s": round(end_s, 3),
                "score": round(score, 4),
            }
            for (start_s, end_s), score in zip(take.spans_s.tolist(), by_repetition.tolist(), strict=True)
        ]
        if recording.source != model.card.source:
            notes.append(
                f"The model was tested on another sensor; with a {recording.source} it may err more."
            )
    score = float(np.mean(scores)) if scores else None
    if score is not None:
        notes += [f"{file.name} was left out: {reason}" for file, reason in refusals.items()]
        notes += [] if model.beats_the_mean else [Problem("model_without_skill").text]
    return {
        "recording": shown_path(path),
        "exercise": model.card.exercise.name,
        "score": None if score is None else round(score, 4),
        "interval": None if score is None else [round(end, 4) for end in model.interval(score)],
        "reason": "; ".join(dict.fromkeys(refusals.values())) if score is None else None,
        "repetitions": repetitions,
        "notes": notes,
    }
