"""`rig compare` on a study: each trial beside its reference, and agreement across people."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from rig.agreement.across_people import FEWEST_PEOPLE, limits_across
from rig.agreement.bias import AngleFit
from rig.agreement.comparison import Measurements
from rig.agreement.errors import difference_deg
from rig.errors import InputError
from rig.model.bias import COLUMN, Bias
from rig.pipeline.study.bias import StudiedTrial, learn_bias, studied_trial
from rig.problems import Problem
from rig.store.current import shown_path, shown_problem, summary_as_amended
from rig.store.point_studies import find_measurements, pair_names, person_in
from rig.store.trial_names import named_apart
from triangulate import Floats

Compared = tuple[dict[str, Any], dict[str, tuple[Floats, Floats]], Measurements]
"""One trial's summary, its pairs of readings, and what was measured."""


def study_agreement(
    measured: Path, reference: Path, compare: Callable[[Path, Path], Compared]
) -> tuple[dict[str, Any], Bias | None]:
    """The summary, and the lab's own correction if the study gives one."""
    trials: list[dict[str, Any]] = []
    studied: list[StudiedTrial] = []
    ours, theirs = find_measurements(measured, False), find_measurements(reference, True)
    pairs = pair_names(ours, theirs)
    shown = dict(zip(ours, named_apart([shown_path(ours[name], name) for name in ours]), strict=True))
    left_out = {shown[name]: Problem("reference_missing") for name in ours if name not in pairs}
    for name in sorted(pairs):
        try:
            stored = summary_as_amended(ours[name]) if ours[name].is_dir() else None
            if stored and stored.get("void"):
                left_out[shown[name]] = Problem("take_void")
                continue
            summary, readings, measurements = compare(ours[name], theirs[pairs[name]])
        except InputError as error:
            left_out[shown[name]] = shown_problem(error, ours[name])
            continue
        labels = stored["labels"] if stored else {}
        # A reference that is named as its trial holds the same earlier subject.
        partner = shown_path(ours[name], pairs[name])
        person = labels.get("subject") or person_in(max(shown[name], partner, key=lambda n: n.count("/")))
        figures = {
            column: _extent(*pair) for column, pair in readings.items() if summary["angles"][column]["n"]
        }
        who = {"trial": shown[name], "person": person, "labelled": bool(labels.get("subject"))}
        if trials and summary[COLUMN] != trials[0][COLUMN]:
            raise InputError("corrected_differently", first=trials[0]["trial"], second=shown[name])
        if measurements.result:
            studied.append(studied_trial(measurements.result, summary, person, bool(labels.get("subject"))))
        file = theirs[pairs[name]]
        called = shown_path(ours[name], str(file))
        notes = [
            _renamed(Problem.restored(note), file.name, Path(called).name) for note in summary["findings"]
        ]
        trials.append({**who, **summary, "reference": called, **_worded(notes), "extents": figures})
    if not trials:
        raise InputError(
            "nothing_compared",
            first=next(iter(left_out)),
            cause=next(iter(left_out.values())) if pairs else None,
            measured=list(ours)[:6],
            references=list(theirs)[:6],
        )
    adjusted = [trial for trial in trials if trial["adjusted"]]
    unused = [shown_path(path, name) for name, path in theirs.items() if name not in pairs.values()]
    learnt = learn_bias(studied)
    study = {
        "format_version": 1,
        "measured": str(measured),
        "reference": str(reference),
        COLUMN: trials[0][COLUMN],
        "angles": _across([(trial["person"], trial["angles"]) for trial in trials]),
        "ranges": _across([(trial["person"], trial["extents"]) for trial in trials]),
        "adjusted": _across([(trial["person"], trial["adjusted"]["angles"]) for trial in adjusted]) or None,
        "trials": trials,
        "left_out": {name: str(cause) for name, cause in left_out.items()},
        "learnt": {angle: _learnt_figures(fit) for angle, fit in learnt.fits.items()},
        **_worded([*_notes(trials, left_out, unused), *learnt.notes]),
    }
    return study, learnt.bias


def _learnt_figures(fit: AngleFit) -> dict[str, Any]:
    figures = {name: value for name, value in vars(fit).items() if name != "sds_deg"}
    return figures | {"biases_deg": list(fit.biases_deg), "sd_deg": max(fit.sds_deg.values(), default=None)}


def _extent(measured: Floats, reference: Floats) -> dict[str, float]:
    """A trial's range as one reading, over the instants that both have; and where its readings lie."""
    both = np.isfinite(measured + reference)
    ours = measured[both]
    theirs = ours - difference_deg(ours, reference[both])
    apart = float(np.ptp(ours) - np.ptp(theirs))
    means = {
        "range_deg": float(np.ptp(ours) + np.ptp(theirs)) / 2,
        "mean_deg": float(np.mean([ours, theirs])),
    }
    return {"n": 1, "bias": apart, "rmse": abs(apart), **means}


def _across(trials: list[tuple[str, dict[str, Any]]]) -> dict[str, Any]:
    rows: dict[str, list[tuple[Any, ...]]] = {}
    for person, angles in trials:
        for column, figures in angles.items():
            if figures["n"]:
                rows.setdefault(column, []).append((person, figures["n"], figures["bias"], figures["rmse"]))
    return {column: limits_across(*zip(*each, strict=True)) for column, each in rows.items()}


def _renamed(note: Problem, old: str, new: str) -> Problem:
    return note.with_texts(lambda text: text.replace(old, new))


def _worded(notes: list[Problem]) -> dict[str, Any]:
    return {"notes": list(map(str, notes)), "findings": [note.stored() for note in notes]}


def _notes(trials: list[dict[str, Any]], left_out: dict[str, Problem], unused: list[str]) -> list[Problem]:
    notes = [
        Problem("trial_not_compared", name=name, cause=cause, clause=not str(cause).endswith("."))
        for name, cause in left_out.items()
    ]
    if unused:
        notes.append(Problem("references_unused", references=unused))
    if len({trial["person"] for trial in trials}) < FEWEST_PEOPLE:
        notes.append(Problem("too_few_people_for_limits", fewest_people=FEWEST_PEOPLE))
    if not all(trial["labelled"] for trial in trials):
        notes.append(Problem("people_told_by_names"))
    # What is said of each file alike is said once.
    said: dict[Problem, list[str]] = {}
    for trial in trials:
        name = Path(trial["reference"]).name
        for note in map(Problem.restored, trial["findings"]):
            alike = _renamed(note, name, "The reference" if note.text.startswith(name) else "the reference")
            said.setdefault(alike, []).append(trial["trial"])
    return notes + [
        n if len(names) == len(trials) else Problem("about", name=names, problem=n)
        for n, names in said.items()
    ]
