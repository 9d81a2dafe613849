"""From measured people to their folder of results, with no edit to their events lost on the way."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from rig.analyses.repetitions.exercise import Exercise
from rig.model.clinic import Clinic
from rig.model.result import Provenance, Result
from rig.pipeline.analyse import analyse, labelled
from rig.store.corrections import corrections_on_record, keep_results_edits
from rig.store.event_tables import EditedMeanwhileError, recordings_in
from rig.store.results import write_people


def analyse_and_write(
    measured: Sequence[Result],
    origin: Provenance,
    exercise: Exercise | None,
    trial: Path | None,
    out: Path,
    beside: Mapping[str, bytes | Path],
    draw_overlay: Callable[[Result, Path], None] | None = None,
    clinic: Clinic | None = None,
) -> list[Result]:
    """An `events.csv` in `out` that is saved meanwhile is read, and the analysis done again with it."""
    recordings = recordings_in(origin.inputs, origin.name)
    while True:
        keep_results_edits(out, partial(_trial_of, trial, out, recordings), measured)
        origin = replace(
            origin, corrections=corrections_on_record(trial, out, recordings, origin.corrections)
        )
        results = [analyse(labelled(replace(result, trial=trial), origin), exercise) for result in measured]
        with suppress(EditedMeanwhileError):
            return write_people(results, out, beside, draw_overlay, clinic)


def _trial_of(trial: Path | None, out: Path, ours: Collection[str], edited: Collection[str]) -> Path | None:
    """A folder that `--out` names may hold another trial's results, whose edits are not this one's."""
    own = trial is not None and out.resolve().parent == trial.resolve()
    return trial if own or set(ours) & set(edited) else None
