"""A lab's own correction, from a study's trials and their errors against the reference."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rig.agreement.bias import AngleFit, TrialErrors, fit_biases
from rig.agreement.errors import STRONGLY_NEGATIVE_R
from rig.analyses.movements import movement_named, task_of
from rig.kinematics.bias import random_sd_deg, without_bias
from rig.kinematics.conditions import TrialConditions, conditions_of, conditions_over, method_of
from rig.model.angles import Angle, by_column
from rig.model.bias import FEWEST_PEOPLE, VERSION, AngleBias, Bias, MeasuringMethod, bias_taken_deg
from rig.model.result import Result
from rig.pipeline.bias import described
from rig.problems import Problem
from rig.store.event_tables import recordings_in
from rig.store.measured import unrounded

_FEWEST_READINGS = 10
"""Of one column in one trial. Fewer are a glimpse, which would count as much as a whole trial."""
_NO_PERSON = re.compile(
    r"(?i)(trial|take|rep|attempt|test|session|visit|day|week|cam)s?(?![a-z])|\d{4}\D?\d\d\D?\d\d"
)
"""How the name of a trial or a visit begins."""


@dataclass(frozen=True)
class StudiedTrial:
    """As little of a trial as the correction needs, since a study may have hundreds."""

    person: str
    """Empty if nothing says whose it is."""
    recording: tuple[str, ...]
    movement: str
    method: MeasuringMethod
    conditions: TrialConditions
    errors: Sequence[tuple[Angle, TrialErrors, float]]
    """Of each column's raw readings, with their correlation with the reference."""


@dataclass(frozen=True)
class Learnt:
    bias: Bias | None
    fits: Mapping[str, AngleFit]
    notes: list[Problem]


def studied_trial(result: Result, compared: Mapping[str, Any], person: str, labelled: bool) -> StudiedTrial:
    """`compared` is the trial's summary of agreement. Any lag or sign that it put right stays so."""
    raw = without_bias(unrounded(result, result.folder) if result.folder else result)
    columns, adjusted, errors = by_column(raw.readings.definitions), compared["adjusted"], []
    person = re.sub(r"[\W_]+|(?<!\d)0+(?=\d)", "", person.casefold()) if labelled or _is_name(person) else ""
    movement = task_of(raw.summary["labels"]).movement
    for column, figures in (adjusted or compared)["angles"].items():
        if figures["n"] < _FEWEST_READINGS or (angle := columns[column]).heading:
            continue
        # Whatever was taken off is put back, so that no correction is learnt on top of another.
        offset_deg = adjusted["offsets_deg"].get(column, 0.0) if adjusted else 0.0
        mean_deg = figures["bias"] + offset_deg + bias_taken_deg(result.summary, column)
        square = mean_deg**2 + max(figures["rmse"] ** 2 - figures["bias"] ** 2, 0)
        random_deg = random_sd_deg(raw, column)
        random = float(np.nansum(random_deg**2) / max(np.isfinite(random_deg).sum(), 1))
        side = angle.columns.index(column)
        errors.append(
            (angle, TrialErrors(person, movement, side, mean_deg, square, random), figures["r"] or 0.0)
        )
    recording = (*recordings_in(raw.summary["inputs"]), str(raw.summary["settings"].get("person") or ""))
    return StudiedTrial(person, recording, movement, method_of(raw), conditions_of(raw), errors)


def learn_bias(trials: Sequence[StudiedTrial]) -> Learnt:
    """From the trials of the method that most people were measured by."""
    if not trials:
        return Learnt(None, {}, [Problem("bias_needs_points")])
    notes, named = [], [trial for trial in trials if trial.person]
    if nameless := len(trials) - len(named):
        notes.append(Problem("bias_people_unknown", count=nameless))
    # A copy of one person's recording under another's name is no second person.
    owners = {trial.recording: trial.person for trial in reversed(named)}
    own = [trial for trial in named if owners[trial.recording] == trial.person]
    if copies := len(named) - len(own):
        notes.append(Problem("bias_without_copies", count=copies))
    methods = dict.fromkeys(trial.method for trial in own)
    alike = max(([t for t in own if t.method == method] for method in methods), key=_people, default=[])
    if others := len(own) - len(alike):
        notes.append(Problem("bias_from_one_method", method=described(alike[0].method), count=others))
    people = _people(alike)
    if people < FEWEST_PEOPLE:
        return Learnt(None, {}, [*notes, Problem("bias_needs_people", people=people, fewest=FEWEST_PEOPLE)])
    rows: dict[str, list[tuple[Angle, TrialErrors, float]]] = {}
    for row in (row for trial in alike for row in trial.errors):
        rows.setdefault(row[0].name, []).append(row)
    for name, each in rows.items():
        ((basis, _),) = Counter(angle.basis for angle, _, _ in each).most_common(1)
        rows[name] = [row for row in each if row[0].basis == basis]
    fits = fit_biases({name: [errors for _, errors, _ in each] for name, each in rows.items()})
    for name, each in rows.items():
        if np.median([r for _, _, r in each]) < STRONGLY_NEGATIVE_R:
            fits[name] = replace(fits[name], verdict="convention")
    gaining = {rows[name][0][0]: fit for name, fit in fits.items() if fit.verdict == "corrected"}
    if not gaining:
        return Learnt(None, fits, [*notes, Problem("bias_without_gain")])
    return Learnt(_bias(alike, gaining), fits, notes)


def _bias(trials: Sequence[StudiedTrial], fits: Mapping[Angle, AngleFit]) -> Bias:
    columns = [(angle, fit, *place) for angle, fit in fits.items() for place in enumerate(angle.columns)]
    angles = {
        column: AngleBias(
            angle.basis,
            round(fit.biases_deg[side], 2) + 0.0,
            fit.people,
            round(fit.rmse_before_deg, 2),
            round(fit.rmse_left_out_deg, 2),
        )
        for angle, fit, side, column in columns
    }
    conditions, names = [], [angle.name for angle in fits]
    for movement in sorted({trial.movement for trial in trials}):
        sd_deg = {
            column: round(fit.sds_deg[movement, side], 2)
            for _, fit, side, column in columns
            if (movement, side) in fit.sds_deg
        }
        if sd_deg:
            its = [trial for trial in trials if trial.movement == movement]
            conditions.append(
                conditions_over(movement, _people(its), [t.conditions for t in its], sd_deg, names)
            )
    return Bias(VERSION, _people(trials), len(trials), trials[0].method, angles, tuple(conditions))


def _people(trials: Sequence[StudiedTrial]) -> int:
    return len({trial.person for trial in trials})


def _is_name(text: str) -> bool:
    """Whether a folder's name can be a person's. Six walks of one person must not pass for six people."""
    return not (_NO_PERSON.match(text) or movement_named(text))
