"""Compare score models on the same splits, and write the table and its chart."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from rig.errors import InputError
from rig.formats.tables import json_ready, write_csv
from rig.pipeline.scoring.datasets import DatasetSource, load
from rig.pipeline.scoring.score import watched_learner
from rig.problems import Problem
from rig.progress import Progress, silent
from rig.report.exercises import evaluation_page
from rig.scoring.comparison import results_table, takes_table
from rig.scoring.evaluation import FOLDS, Split, held_out_scores
from rig.scoring.learners import NAMES, require_extra
from rig.scoring.learners.networks import EPOCHS, has_gpu
from rig.store.results import write_json
from rig.store.staging import check_replaceable, staged_folder

log = logging.getLogger(__name__)

PAGE = "evaluation.html"


def evaluate(
    source: DatasetSource,
    out: Path,
    exercises: Sequence[str] = (),
    models: Sequence[str] = (),
    split: Split = "person",
    seeds: Sequence[int] = (0,),
    epochs: int | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Five folds for each seed. A split by repetition never comes without the one by person beside it."""
    names = list(dict.fromkeys(["mean", *(models or _affordable(epochs))]))
    for name in names:
        require_extra(name)
    check_replaceable(out, "evaluation")
    datasets, skipped = load(source, exercises, progress)
    splits: tuple[Split, ...] = ("person",) if split == "person" else ("person", "repetition")
    tables = []
    for name in names:
        fits = FOLDS * len(datasets) * len(splits) * len(seeds)
        method, on_fold = watched_learner(name, epochs, f"Testing {name}", fits, progress)
        tables += [
            takes_table(dataset, held_out_scores(method, dataset, by, seed, on_fold)).assign(
                model=name, split=by, seed=seed
            )
            for dataset in datasets
            for by in splits
            for seed in seeds
        ]
    predictions = pd.concat(tables, ignore_index=True)
    summary = {
        "format_version": 1,
        "dataset": str(source.path),
        "joints": source.joints,
        "input": source.kind,
        "folds": FOLDS,
        "seeds": list(seeds),
        "epochs": {name: epochs or EPOCHS[name] for name in names if name in EPOCHS},
        "exercises": {
            d.exercise.name: {
                "people": len(set(d.people)),
                "takes": len(d.takes),
                "repetitions": len(d.take_of),
            }
            for d in datasets
        },
        "results": json_ready(results_table(predictions).to_dict("records")),
        "skipped": [asdict(skip) for skip in skipped],
    }
    with staged_folder(out, "evaluation") as stage:
        write_json(stage / "evaluation.json", summary)
        write_csv(stage / "predictions.csv", predictions.round(4))
        (stage / PAGE).write_text(evaluation_page(summary, predictions), encoding="utf-8", newline="\n")
    return summary


def _affordable(epochs: int | None) -> list[str]:
    """Every model that is installed, but for networks that would take days."""
    names = []
    for name in NAMES:
        try:
            require_extra(name)
        except InputError as missing:
            log.info("Left out: %s", missing)
            continue
        if name in EPOCHS and not epochs and not has_gpu():
            log.info(Problem("training_too_slow", name=name, epochs=EPOCHS[name]))
        else:
            names.append(name)
    return names
