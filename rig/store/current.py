"""Stored results as their trial now stands, for the commands that read them and measure nothing."""

from dataclasses import replace
from pathlib import Path

from capture.manifest import FILE_NAME as MANIFEST
from rig.errors import InputError
from rig.model.result import Result
from rig.model.summary import Summary
from rig.problems import Problem
from rig.store.amendments import FILE_NAME as AMENDMENTS
from rig.store.amendments import name_of
from rig.store.fingerprint import as_amended, differences, provenance_of
from rig.store.results import find_results, read_results, read_summary
from rig.store.trial_names import with_plain_names, without_labels
from rig.store.trials import trial_of


def summary_as_amended(path: Path) -> Summary:
    """The summary of a results folder or a trial, with the name, labels and mark of void that hold now."""
    summary, folder = with_plain_names(read_summary(path)), find_results(path) or path
    now = as_amended(summary, folder, trial_of(folder))
    return {**summary, "name": now.name, "labels": dict(now.labels), "void": now.void}


def read_current(path: Path) -> Result:
    """As `read_results`, with `summary_as_amended`. Results that must be measured again are refused."""
    result = read_results(path)
    folder = result.folder or path
    now = as_amended(result.summary, folder, trial := trial_of(folder))
    if differences(now, provenance_of(result.summary)).measurement:
        raise InputError("results_outdated", trial=shown_path(trial or path))
    return replace(result, summary=summary_as_amended(path))


def shown_path(path: Path, text: str | None = None) -> str:
    """How an output spells a path: a trial's folder in it has no subject who has since been replaced.

    `text` is the part of the path that is to be shown, if not all of it.
    """
    text, place = text or str(path), path.absolute()
    for trial in (place, *place.parents):
        if (trial / AMENDMENTS).is_file() or (trial / MANIFEST).is_file():
            return name_of(trial, text)
    return without_labels(text)


def shown_problem(error: object, path: Path) -> Problem:
    """The problem in an error about `path`, for an output."""
    shown = shown_path(path)
    return Problem.of(error).with_texts(lambda text: without_labels(text.replace(str(path), shown)))
