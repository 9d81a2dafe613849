"""Bringing results up to date, by redoing only what depends on whatever has changed."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from rig.analyses.repetitions.exercise import Exercise
from rig.model.clinic import Clinic
from rig.model.result import Provenance
from rig.pipeline.as_before import open_as_before
from rig.pipeline.opening import OpenTrial, open_for_replay
from rig.pipeline.options import ReplayOptions
from rig.pipeline.replay import replay_trial
from rig.pipeline.writing import analyse_and_write
from rig.progress import Progress, silent
from rig.store.corrections import keep_results_edits
from rig.store.exercises import labelled_exercise
from rig.store.fingerprint import OWN_CALIBRATION, Changes, as_amended, changes_in, stored_summary
from rig.store.kept_keypoints import KEPT_KEYPOINTS
from rig.store.letterhead import lacks_letterhead
from rig.store.recipes import path_at
from rig.store.results import OVERLAY, read_measured, result_folders
from rig.store.sheet_marks import mark_sheets
from rig.store.sightings import SIGHTINGS
from rig.store.staging import check_replaceable, our_files
from rig.store.trials import TrialFiles


def update(trial: OpenTrial, out: Path, progress: Progress = silent) -> Changes:
    """To what the trial gives as it was opened. Returns how the results differed from that."""
    check_replaceable(out)
    own, path = trial.files.results, trial.files.path
    # Results that go elsewhere follow an edit to the table among the trial's own too.
    if out.resolve() != own.resolve() and path.is_dir() and os.access(path, os.W_OK):
        keep_results_edits(own, lambda _: path)
    changes = changes_in(out, trial.provenance_in(out))
    if changes.need_measuring:
        replay_trial(trial, out, progress)
    elif changes or any(
        lacks_letterhead(f / "report.html", trial.options.clinic) for f in result_folders(out)
    ):
        _analyse_again(trial.files.path, out, trial.provenance, trial.exercise, trial.options.clinic)
    if changes:
        mark_sheets(trial.files.path, [trial.options.working_folder])
    return changes


def update_as_before(files: TrialFiles, usual: ReplayOptions, asked: bool = False) -> None:
    """To the trial's amendments, in the way that its results were made; or in the `usual` way if it has none.

    Unless the user `asked` for it, no number changes that the amendments don't bear on.
    """
    out = files.results
    check_replaceable(out)
    if not (summary := stored_summary(out)):
        update(open_for_replay(files, usual), out)
        return
    now = as_amended(summary, out, files.path)
    changes = changes_in(out, now)
    if not asked and changes.measurement == (OWN_CALIBRATION,):
        # A new label must change no angle, so the new calibration waits until someone asks for it.
        now = replace(now, inputs=summary["inputs"])
        changes = changes_in(out, now)
    # The console shows one person's results, so of several it has to ask which.
    if changes.need_measuring or (asked and not changes) or result_folders(out) != [out]:
        update(open_as_before(files, summary, usual, asked, people=1), out)
    elif changes:
        _analyse_again(files.path, out, *with_exercise(now, files.path, usual), usual.clinic)
        mark_sheets(files.path, [usual.working_folder])


def with_exercise(
    origin: Provenance, trial: Path | None, options: ReplayOptions
) -> tuple[Provenance, Exercise | None]:
    """The exercise that the labels now name, and the provenance with the hash of any file that defines it."""
    folders = [options.working_folder]
    if trial:
        earlier = origin.recipe.get("working_folder") if origin.recipe else None
        folders = [*trial.absolute().parents, *([path_at(trial, earlier)] if earlier else []), *folders]
    exercise, hashes = labelled_exercise(origin.labels, folders)
    inputs = {name: digest for name, digest in origin.inputs.items() if name != "exercise"}
    return replace(origin, inputs=inputs | hashes), exercise


def _analyse_again(
    trial: Path, out: Path, origin: Provenance, exercise: Exercise | None, clinic: Clinic | None
) -> None:
    measured = [read_measured(folder) for folder in result_folders(out)]
    analyse_and_write(measured, origin, exercise, trial, out, _unaffected(out), clinic=clinic)


def _unaffected(out: Path) -> Mapping[str, Path]:
    """The files that took the longest to make, and that no analysis bears on."""
    names = KEPT_KEYPOINTS, SIGHTINGS, OVERLAY
    return {name: out / name for name in our_files(out) or () if Path(name).name in names}
