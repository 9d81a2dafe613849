"""`rig visit`: one person's trials as one sheet."""

import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from rig.analyses.analysis import Task
from rig.analyses.movements import OtherSideMovedError, other_side_moved, task_of
from rig.analyses.registry import analyses_for
from rig.analyses.sheet import Attempt, sheet
from rig.errors import InputError
from rig.kinematics.neutral import with_neutral
from rig.model.bias import NONE, bias_name
from rig.model.result import Result
from rig.model.summary import Summary
from rig.model.visit import FORMAT_VERSION, Visit, add_note
from rig.pipeline.bias import choose_bias
from rig.pipeline.found import current_results, result_of, summary_of
from rig.pipeline.options import ReplayOptions
from rig.problems import Problem
from rig.store.amendments import name_of
from rig.store.sheet_marks import key_of, state_of
from rig.store.sheets import check_order, note_comparison_doubts, read_sheet, trial_entry
from rig.store.trial_names import named_apart
from rig.store.visits import Found, check_labels, distinct, find, one_visit


def visit(
    trials: Sequence[str | PathLike[str]],
    previous: Sequence[str | PathLike[str]] = (),
    labels: Mapping[str, str] | None = None,
    neutral: str | PathLike[str] | None = None,
    options: ReplayOptions | None = None,
    subject: str | None = None,
    dates: Sequence[str] = (),
    confirmed: Collection[str] = (),
) -> Visit:
    """From trials, folders of them, their results, or files of 3D points. The arguments are `rig visit`'s.

    `options` measure a trial without results. `confirmed` names those whose side is right, whatever moved.
    """
    labels, options, earlier = labels or {}, options or ReplayOptions(), [Path(path) for path in previous]
    before = read_sheet(earlier[0]) if len(earlier) == 1 else None
    found, found_before = find([Path(trial) for trial in trials]), find([] if before else earlier)
    # A trial may be named as the sheet calls it, or by its whole folder's name.
    called = {trial.path.name: trial.name for trial in (*found, *found_before)}
    called |= {name: name for name in called.values()}
    labels = {called.get(name, name): text for name, text in labels.items()}
    confirmed = [called.get(name, name) for name in confirmed]
    found, found_before = ([t.relabelled(labels.get(t.name)) for t in some] for some in (found, found_before))
    names = [trial.name for trial in (*found, *found_before)]
    if unknown := sorted({*labels, *confirmed} - set(names)):
        raise InputError("no_trial_of_that_name", unknown=unknown, names=names)
    stances = find([Path(neutral)]) if neutral else []
    if neutral and len(stances) != 1:
        raise InputError("neutral_is_not_one_trial", neutral=neutral, count=len(stances))
    stance = [trial.place for trial in stances]
    now = one_visit([trial for trial in found if trial.place not in stance], subject, dates)
    then = one_visit([t for t in found_before if t.place not in stance], subject, ()) if found_before else []
    named = [*(trial.subject for trial in (*now, *then)), before["subject"] if before else "", subject or ""]
    if len(people := distinct([name.strip() for name in named])) > 1:
        raise InputError("visits_of_two_people", people=people)
    check_labels(now, then)
    if then:
        before = _visit(then, options, None, confirmed, None)
    standing = result_of(stances[0], replace(options, bias=NONE)) if stances else None
    content = _visit(now, options, standing, confirmed, before)
    if before:
        check_order(before, content)
        content["subject"] = content["subject"] or subject or ""
        note_comparison_doubts(before, content)
        content["previous"] = ", ".join(name_of(path.resolve(), path.resolve().name) for path in earlier)
        content["previous_dates"] = before["dates"]
    content["subject"] = "".join(people)
    folders = [t.trial for t in (*now, *then, *stances) if t.trial and t.trial.is_dir() and not t.fault]
    content["made_from"] = {key_of(folder): state_of(folder) for folder in folders}
    return content


def _visit(
    found: list[Found],
    options: ReplayOptions,
    standing: Result | None,
    confirmed: Collection[str],
    before: Visit | None,
) -> Visit:
    counted, attempts, entries = [trial for trial in found if not trial.left_out], [], []
    to_analyse: dict[Task, list[Result]] = {}
    for trial in counted:
        task = task_of(trial.labels)
        if standing or analyses_for(task):
            result = _zeroed(trial, standing, options) if standing else result_of(trial, options)
            to_analyse.setdefault(task, []).append(result)
            summary = result.summary
        else:
            summary = summary_of(trial, options)
        attempts.append((trial.test, summary))
        entries.append(trial_entry(trial, summary, current_results(trial)))
        if moved := other_side_moved(trial.test, summary):
            if trial.name not in confirmed and trial.labels.get("side_confirmed") != trial.labels["side"]:
                name = shlex.quote(trial.name)
                raise OtherSideMovedError("other_side_moved", name=trial.name, moved=moved, quoted=name)
            entries[-1]["notes"].append(f"{moved} The label was confirmed as right.")
    _check_corrected_alike(attempts)
    content = Visit(
        format_version=FORMAT_VERSION,
        subject="".join(distinct([trial.subject for trial in counted])),
        dates=distinct([trial.date for trial in counted]),
        previous=None,
        previous_dates=[],
        rows=sheet(attempts, before["rows"] if before else ()),
        trials=entries,
        left_out={trial.name: trial.left_out for trial in found if trial.left_out},
        notes=[],
    )
    unsure = [trial.name for trial in counted if not (trial.subject and trial.date)]
    if unsure and len(counted) > 1:
        add_note(content, Problem("trials_taken_on_trust", names=unsure))
    for test, summary in attempts:
        if test.angles and not test.angles_in(summary):
            movement = test.movement.replace("_", " ")
            add_note(content, Problem("movement_not_in_points", name=summary["name"], movement=movement))
    for task, results in to_analyse.items():
        for analysis in analyses_for(task):
            analysis.add_to_sheet(content, task, _named_apart(results), before)
    return content


def _zeroed(trial: Found, standing: Result, options: ReplayOptions) -> Result:
    """Zero is taken from the raw angles. Only a correction that was learnt with such a zero follows it."""
    raw = result_of(trial, replace(options, bias=NONE))
    result = replace(with_neutral(raw, standing), folder=raw.folder)
    chosen = choose_bias(options.bias, options.default_bias)
    return chosen.applied_to(result) if chosen else result


def _check_corrected_alike(attempts: Sequence[Attempt]) -> None:
    """A test's best attempt is chosen by its angles, so none may win by a correction that others lack."""
    firsts: dict[tuple[str, str, str], Summary] = {}
    for test, summary in attempts:
        first = firsts.setdefault((test.movement, test.effort, summary["method"]), summary)
        if bias_name(first) != bias_name(summary):
            raise InputError("corrected_differently", first=first["name"], second=summary["name"])


def _named_apart(results: Sequence[Result]) -> list[Result]:
    names = named_apart([result.summary["name"] for result in results])
    return [
        replace(result, summary=result.summary | {"name": name})
        for name, result in zip(names, results, strict=True)
    ]
