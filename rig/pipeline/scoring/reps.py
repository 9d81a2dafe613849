"""`rig reps`: cut recordings, and write the repetitions with a plot of the cuts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rig.analyses.repetitions.cutting import Cut, cut
from rig.analyses.repetitions.exercise import Exercise
from rig.analyses.repetitions.performance import Unusable
from rig.analyses.repetitions.ranges import describe
from rig.errors import InputError
from rig.formats import kimore
from rig.formats.headset import Axes
from rig.model.repetitions import Repetitions
from rig.pipeline.scoring.takes import read_take, takes_in
from rig.progress import Progress, silent
from rig.report.exercises import MOST_PLOTS
from rig.store.current import shown_path, shown_problem
from rig.store.exercises import find_exercise, named_exercise
from rig.store.repetitions import step_arrays, write_repetitions
from rig.store.staging import check_replaceable


def cut_recordings(
    paths: Sequence[Path],
    out: Path,
    exercise: str | None = None,
    axes: Axes = "openxr",
    progress: Progress = silent,
) -> list[dict[str, Any]]:
    """An object for each take. Of several, one that can't be cut has a `reason`, and the rest go on."""
    check_replaceable(out, "repetitions")
    chosen = named_exercise(exercise) if exercise else None
    takes = [take for path in paths for folder in _recordings(path, chosen) for take in takes_in(folder)]
    summaries: list[dict[str, Any]] = []
    plotted, steps = dict[int, Repetitions](), dict[str, Any]()
    for number, take in enumerate(takes, 1):
        try:
            found, summary = _cut(take, chosen, axes)
        except InputError as reason:
            if len(takes) == 1 and isinstance(reason, Unusable):
                raise InputError("take_cannot_be_cut", take=take, cause=reason) from None
            if len(takes) == 1:
                raise
            summary = {
                "exercise": None,
                "count": None,
                "repetitions": [],
                "reason": shown_problem(reason, take).text,
            }
        else:
            steps |= step_arrays(found, number)
            if len(plotted) < MOST_PLOTS:
                plotted[number] = found.curve
        summaries.append({"number": number, "recording": shown_path(take), "reason": None} | summary)
        if len(takes) > 1:
            progress("Cutting", number, len(takes))
    write_repetitions(out, summaries, steps, plotted)
    return summaries


def _recordings(path: Path, chosen: Exercise | None) -> list[Path]:
    """The path, or the exercise folders under it if it is KIMORE or a part of that."""
    if not path.exists():
        raise InputError("path_missing", path=path)
    folders = kimore.exercise_folders(path) if path.is_dir() else []
    number = chosen and chosen.kimore
    return [folder for folder in folders if number in (None, kimore.exercise_number(folder))] or [path]


def _cut(take: Path, chosen: Exercise | None, axes: Axes) -> tuple[Cut, dict[str, Any]]:
    recording, result = read_take(take, axes=axes)
    labels = result.summary["labels"] if result else {}
    label = labels.get("movement") or recording.exercise
    exercise = chosen or (find_exercise(label, side=labels.get("side")) if label else None)
    if exercise is None:
        raise Unusable("take_exercise_unknown", label=label)
    found = cut(recording, exercise)
    return found, describe(found, result)
