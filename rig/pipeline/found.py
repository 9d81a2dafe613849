"""The result that holds now, of a trial that was found for a sheet or a gait page. No file is written."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from rig.errors import InputError, RigError
from rig.kinematics.bias import without_bias
from rig.model.bias import NONE
from rig.model.result import Result
from rig.model.summary import Summary
from rig.pipeline.analyse import analyse, labelled, labelled_summary
from rig.pipeline.angles import angles_from_file
from rig.pipeline.as_before import flags_of, open_as_before
from rig.pipeline.bias import choose_bias
from rig.pipeline.opening import open_for_replay
from rig.pipeline.options import ReplayOptions
from rig.pipeline.replay import replay_trial
from rig.pipeline.update import with_exercise
from rig.problems import Problem
from rig.store.corrections import with_unread_edits
from rig.store.event_tables import recordings_in
from rig.store.fingerprint import as_amended, changes_since, provenance_of
from rig.store.results import read_measured, read_summary
from rig.store.sheets import unnamed
from rig.store.trial_names import with_plain_names
from rig.store.trials import TrialFiles, only_trial
from rig.store.visits import Found

log = logging.getLogger(__name__)

_SIGNAL_FLAGS = ("signals", "signals_offset_s", "mass_kg")


def current_results(trial: Found) -> Path | None:
    """Its folder of results, if they are up to date."""
    return trial.results if trial.results and not changes_since(trial.results, trial.trial) else None


def summary_of(trial: Found, options: ReplayOptions) -> Summary:
    """For its ranges of motion, which no label or event changes, so its tables need seldom be read."""
    if not trial.results or changes_since(trial.results, trial.trial).need_measuring:
        return result_of(trial, options).summary
    summary = read_summary(trial.results)
    if options.bias or options.default_bias:
        return result_of(trial, options).summary
    return labelled_summary(summary, as_amended(summary, trial.results, trial.trial))


def result_of(trial: Found, options: ReplayOptions) -> Result:
    """From its results, with whatever they are out of date in redone. Without any, it is measured now."""
    result = with_bias_as_asked(_result_of(trial, options), options)
    findings = [unnamed(finding, trial.path) for finding in result.summary["findings"]]
    return replace(result, summary=result.summary | {"findings": findings})


def with_bias_as_asked(result: Result, options: ReplayOptions) -> Result:
    """With the lab's correction that the options name, or with none. If they say nothing, it is as it was.

    The lab's default does not overrule a flag that the results were made with.
    """
    flagged = "bias" in result.summary.get("recipe", {})
    if chosen := choose_bias(options.bias, None if flagged else options.default_bias):
        changed = chosen.applied_to(result)
    else:
        changed = without_bias(result) if options.bias == NONE else result
    if changed.summary["inputs"] == result.summary["inputs"]:
        return result
    return analyse(changed, with_exercise(provenance_of(changed.summary), result.trial, options)[1])


def _result_of(trial: Found, options: ReplayOptions) -> Result:
    if trial.fault:
        raise InputError(trial.fault)
    if trial.results:
        return _brought_up_to_date(trial, trial.results, options)
    if trial.files and options.person_name and not options.person:
        raise InputError("person_needs_number", name=trial.name)
    if trial.files:
        log.info("%s has no results yet: measuring it now.", trial.name)
        try:
            return replay_trial(open_for_replay(trial.files, options), None)[0]
        except InputError as error:
            raise InputError("replay_first", cause=error, path=trial.path) from None
    skeleton = str(options.skeleton) if options.skeleton else None
    person = options.person_name or (str(options.person) if options.person else None)
    flags = {name: getattr(options, name) for name in ("up", "unit", "fps", *_SIGNAL_FLAGS)}
    return angles_from_file(trial.path, skeleton=skeleton, person=person, **flags)


def result_as_asked(trial: Found, options: ReplayOptions) -> Result:
    """As `result_of`, but measured again where the flags for measuring ask for other results."""
    if not trial.results or trial.fault:
        return result_of(trial, options)
    summary = read_summary(trial.results)
    afresh = (
        options.calibration or options.model or options.camera or (options.person_name and not options.person)
    )
    flags: dict[str, Any] = {"person": options.person, "people": 1} if options.person else {}
    # A rate that they did not need may be meant for the files of points that are pooled with them.
    if options.fps and summary["settings"].get("fps", options.fps) not in (options.fps, None):
        flags["fps"] = options.fps
    flags |= {
        name: value for name in _SIGNAL_FLAGS if (value := getattr(options, name)) not in (None, (), [])
    }
    if not (afresh or flags):
        return result_of(trial, options)
    if trial.results == trial.path:
        raise InputError("measured_already", path=trial.path)
    files = trial.files or only_trial(trial.path)
    if afresh:
        return result_of(replace(trial, results=None, files=files), options)
    if flags.keys() - _SIGNAL_FLAGS:
        log.warning(Problem("measured_again", name=trial.name, person=bool(options.person)))
    return with_bias_as_asked(_measured_as_before(trial, files, summary, options, **flags), options)


def _brought_up_to_date(trial: Found, results: Path, options: ReplayOptions) -> Result:
    summary, changes = read_summary(results), changes_since(results, trial.trial)
    if changes.need_measuring and trial.trial and "from" in summary["settings"]:
        if summary["settings"].get("people", 1) > 1:
            raise InputError("results_of_several_outdated", results=results, trial=trial.trial)
        log.info("%s has changed since it was measured: measuring it now, in the same way.", trial.name)
        return _measured_as_before(trial, trial.files or only_trial(trial.trial), summary, options)
    result, now = (
        replace(read_measured(results), trial=trial.trial),
        as_amended(summary, results, trial.trial),
    )
    # Results from 0.2.0 may be up to date with an edit that is only in their table.
    corrections = with_unread_edits(now.corrections, results, recordings_in(now.inputs, now.name))
    if not changes and corrections == list(now.corrections):
        return replace(result, summary=with_plain_names(result.summary))
    now, exercise = with_exercise(replace(now, corrections=corrections), trial.trial, options)
    return analyse(labelled(result, now), exercise)


def _measured_as_before(
    trial: Found, files: TrialFiles, summary: Summary, options: ReplayOptions, **flags: Any
) -> Result:
    # Away from the lab's rig.toml, the results keep the correction that they had.
    default = options.default_bias or flags_of(summary, files.path).get("default_bias")
    flags |= {"default_bias": default} | ({"bias": options.bias} if options.bias else {})
    try:
        return replay_trial(open_as_before(files, summary, options, True, overlay=False, **flags), None)[0]
    except RigError as error:
        raise type(error)(Problem("about", name=trial.name, problem=error)) from error
