"""`rig compare` on a study: each trial beside its reference, and agreement across people."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from rig.agreement.across_people import FEWEST_PEOPLE, limits_across
from rig.agreement.errors import difference_deg
from rig.errors import InputError
from rig.store.current import shown_message, shown_path, summary_as_amended
from rig.store.point_studies import find_measurements, pair_names, person_in
from rig.store.trial_names import named_apart
from triangulate import Floats

Compared = tuple[dict[str, Any], dict[str, tuple[Floats, Floats]]]
"""One trial's summary, and its pairs of readings."""


def study_agreement(
    measured: Path, reference: Path, compare: Callable[[Path, Path], Compared]
) -> dict[str, Any]:
    ours, theirs = find_measurements(measured, False), find_measurements(reference, True)
    pairs, trials = pair_names(ours, theirs), []
    shown = dict(zip(ours, named_apart([shown_path(ours[name], name) for name in ours]), strict=True))
    left_out = {shown[name]: "no one reference has its name" for name in ours if name not in pairs}
    for name in sorted(pairs):
        try:
            stored = summary_as_amended(ours[name]) if ours[name].is_dir() else None
            if stored and stored.get("void"):
                raise InputError("it is marked as void")
            summary, readings = compare(ours[name], theirs[pairs[name]])
        except InputError as error:
            left_out[shown[name]] = shown_message(error, ours[name])
            continue
        labels = stored["labels"] if stored else {}
        # A reference that is named as its trial holds the same earlier subject.
        partner = shown_path(ours[name], pairs[name])
        person = labels.get("subject") or person_in(max(shown[name], partner, key=lambda n: n.count("/")))
        figures = {
            column: _extent(*pair) for column, pair in readings.items() if summary["angles"][column]["n"]
        }
        who = {"trial": shown[name], "person": person, "labelled": bool(labels.get("subject"))}
        file = theirs[pairs[name]]
        called = shown_path(ours[name], str(file))
        notes = [note.replace(file.name, Path(called).name) for note in summary["notes"]]
        trials.append({**who, **summary, "reference": called, "notes": notes, "extents": figures})
    if not trials:
        why = f"{next(iter(left_out))}: {next(iter(left_out.values()))}" if pairs else "No names pair."
        raise InputError(
            f"Nothing could be compared. {why}\n  measured:  {', '.join(list(ours)[:6])}\n  reference: "
            f"{', '.join(list(theirs)[:6])}\nGive each reference its trial's name."
        )
    adjusted = [trial for trial in trials if trial["adjusted"]]
    unused = [shown_path(path, name) for name, path in theirs.items() if name not in pairs.values()]
    return {
        "format_version": 1,
        "measured": str(measured),
        "reference": str(reference),
        "angles": _across([(trial["person"], trial["angles"]) for trial in trials]),
        "ranges": _across([(trial["person"], trial["extents"]) for trial in trials]),
        "adjusted": _across([(trial["person"], trial["adjusted"]["angles"]) for trial in adjusted]) or None,
        "trials": trials,
        "left_out": left_out,
        "notes": _notes(trials, left_out, unused),
    }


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


def _notes(trials: list[dict[str, Any]], left_out: dict[str, str], unused: list[str]) -> list[str]:
    notes = [f"{name} was left out: {why.rstrip('.')}." for name, why in left_out.items()]
    if unused:
        notes.append(f"References with no trial: {', '.join(unused)}.")
    if len({trial["person"] for trial in trials}) < FEWEST_PEOPLE:
        notes.append(f"Limits across people need {FEWEST_PEOPLE} or more. Label the trials with --subject.")
    if not all(trial["labelled"] for trial in trials):
        notes.append(
            "Trials with no subject label were given to people by their names. If one person is listed as "
            "two, the limits seem surer than they are: put each person's trials in a folder."
        )
    # What is said of each file alike is said once.
    said: dict[str, list[str]] = {}
    for trial in trials:
        for note in trial["notes"]:
            alike = note.replace(Path(trial["reference"]).name, "the reference")
            said.setdefault(alike[0].upper() + alike[1:], []).append(trial["trial"])
    return notes + [
        n if len(names) == len(trials) else f"{', '.join(names)}: {n}" for n, names in said.items()
    ]
