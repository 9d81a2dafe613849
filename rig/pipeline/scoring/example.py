"""A simulated dataset in KIMORE's layout, for trying the scoring commands without patients' data."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rig.errors import InputError
from rig.formats import kimore
from rig.progress import Progress, silent
from rig.simulate.exercises import perform


def write_example(
    root: Path,
    people: int,
    exercises: Sequence[int] = (1, 2, 3, 4, 5),
    repetitions: int = 5,
    progress: Progress = silent,
) -> None:
    """A score is the quality with which the figure moved, misjudged by about 2 points of 50."""
    if root.exists() and not (root.is_dir() and not any(root.iterdir())):
        raise InputError("example_folder_exists", path=root)
    random = np.random.default_rng(0)
    for person in range(1, people + 1):
        qualities = (random.uniform(0.1, 1) + random.normal(0, 0.05, 5)).clip(0, 1)
        scores = (qualities + random.normal(0, 0.04, 5)).clip(0.02, 1)
        for number in exercises:
            folder = root / "CG" / "Simulated" / f"SIM_ID{person}" / f"Es{number}"
            done = perform(number, qualities[number - 1], 10 * person + number, repetitions)
            kimore.write_take(folder, done.time_s, done.xyz_m, done.quaternions)
            kimore.write_scores(folder, scores)
        progress("Simulating", person, people)
