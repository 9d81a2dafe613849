"""The manual's tables on KIMORE, but for the networks': `python benchmarks/scoring.py KIMORE`.

Last comes, on people left out, how often the interval holds and which takes the default model refuses.
"""

import itertools
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from rig.analyses.repetitions.performance import Performance, Unusable
from rig.display import table_text
from rig.formats import kimore
from rig.pipeline.scoring.datasets import DatasetSource, load
from rig.scoring.evaluation import FOLDS, Dataset, folds
from rig.scoring.learners import DEFAULT, learner
from rig.scoring.model import ScoreModel, train


def without(dataset: Dataset, people: set[str]) -> Dataset:
    kept = ~np.isin(dataset.people, list(people))
    takes = tuple(take for take, keep in zip(dataset.takes, kept, strict=True) if keep)
    everyone = tuple(set(dataset.everyone) - people)
    return replace(
        dataset, takes=takes, people=dataset.people[kept], scores=dataset.scores[kept], everyone=everyone
    )


def interval(model: ScoreModel, recording: Performance) -> tuple[float, float] | None:
    """With the folder's name hidden, so that only the movement can tell the exercise."""
    try:
        return model.interval(float(model.score(replace(recording, exercise=None))[1].mean()))
    except Unusable:
        return None


def run_commands(root: Path) -> None:
    models = "--model kinematic --model xgboost"
    cells = itertools.product(("all", "head-hands"), ("position", "orientation"))
    for command, flags in (
        ("score evaluate", "--model kinematic --repeats 10"),
        *(("score evaluate", f"{models} --repeats 3 --joints {j} --input {i}") for j, i in cells),
        ("score evaluate", f"{models} --split repetition"),
        ("reps", ""),
    ):
        with tempfile.TemporaryDirectory() as folder:
            line = [sys.executable, "-m", "rig", *command.split(), root, *flags.split()]
            done = subprocess.run(line, check=True, capture_output=True, text=True, cwd=folder)
        print(f"rig {command} KIMORE {flags}\n{done.stdout}", flush=True)


def main(root: Path) -> None:
    run_commands(root)
    recordings = [
        (folder.parent.name.casefold(), kimore.read_take(file))
        for folder in kimore.exercise_folders(root)
        if kimore.exercise_number(folder) != 6
        for file in kimore.position_files(folder)
    ]
    rows = [["Joints", "Interval holds", "Half-width", "Own exercise refused", "Other exercises refused"]]
    for joints in ("all", "head-hands"):
        holds, widths, own, others = [], [], [], []
        for dataset in load(DatasetSource(root, joints))[0]:
            scores = {take.name: score for take, score in zip(dataset.takes, dataset.scores, strict=True)}
            fold_of = folds(dataset, "person", 0)
            for fold in range(FOLDS):
                held = set(dataset.people[dataset.take_of[fold_of == fold]])
                model = train(DEFAULT, learner(DEFAULT), without(dataset, held), None, 0)
                widths.append(model.card.interval_half_width)
                for recording in (recording for person, recording in recordings if person in held):
                    ends = interval(model, recording)
                    if not dataset.exercise.is_called(recording.exercise or ""):
                        others.append(ends is None)
                    elif recording.name in scores:
                        own.append(ends is None)
                        holds += [ends[0] <= scores[recording.name] <= ends[1]] if ends else []
        shares = [f"{sum(x)} of {len(x)} ({np.mean(x):.1%})" for x in (holds, own, others)]
        rows.append([joints, shares[0], f"{np.mean(widths):.2f}", *shares[1:]])
    print(table_text(rows))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
