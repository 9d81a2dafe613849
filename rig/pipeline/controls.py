"""The lab's controls under `--reference`: each recording once, and none of the patient's own."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from rig.analyses.gait.summary import summarise_gait
from rig.analyses.gait.walk import NotWalkingError
from rig.errors import InputError
from rig.model.bias import bias_name
from rig.model.gait import PASSED_OVER, GaitMode, GaitSummary, mode_of
from rig.pipeline.found import result_of
from rig.pipeline.options import ReplayOptions
from rig.pipeline.walks import measure_walks
from rig.problems import Problem
from rig.store.gait import read_gait, recordings_of
from rig.store.walks import gait_files, unmeasured_files, walks_at

log = logging.getLogger(__name__)


def controls_in(
    folder: Path, options: ReplayOptions, patient: Sequence[GaitSummary], out: Path | None
) -> tuple[list[GaitSummary], dict[str, str]]:
    """The controls; and what was passed over, by its name within the folder, with a key of `PASSED_OVER`.

    They are what `rig gait` wrote anywhere under the folder or, if that gives none, the walks there.
    `patient` is this visit, and any earlier one. `out` is the folder that is about to be replaced.
    """
    written, passed_over = {}, {}
    for file in gait_files(folder):
        name = file.parent.relative_to(folder).as_posix() if file != folder else file.name
        if name != "." and any(part.startswith(".") for part in Path(name).parts):
            passed_over[name] = "hidden"
        elif out and file.parent.resolve() == out.resolve():
            passed_over[name] = "replaced"
        else:
            written[folder.name if name == "." else name] = read_gait(file)
    controls = list(_each_once(written, patient, passed_over))
    if controls:
        passed_over |= dict.fromkeys(unmeasured_files(folder, [*written.values(), *patient]), "unmeasured")
    else:
        controls = list(
            _each_once(_measured(folder, options, passed_over, mode_of(patient[0])), patient, passed_over)
        )
    reasons = [f"{name}: {PASSED_OVER[why]}" for name, why in sorted(passed_over.items())]
    if not controls:
        raise InputError("no_control", folder=folder, reasons=reasons)
    for reason in reasons:
        log.warning(Problem("control_passed_over", reason=reason))
    return controls, passed_over


def _measured(
    folder: Path, options: ReplayOptions, passed_over: dict[str, str], mode: GaitMode
) -> dict[str, GaitSummary]:
    try:
        trials = walks_at([folder], mode)
    except InputError:
        # What was passed over is then the better account of why there are no controls.
        if not passed_over:
            raise
        return {}
    summaries = {}
    for trial in trials:
        name = trial.path.relative_to(folder).as_posix() if folder in trial.path.parents else trial.name
        try:
            summaries[name] = summarise_gait(measure_walks({trial.name: result_of(trial, options)}))
        except NotWalkingError:
            passed_over[name] = "no_stride"
    return summaries


def _each_once(
    found: Mapping[str, GaitSummary], patient: Sequence[GaitSummary], passed_over: dict[str, str]
) -> Iterator[GaitSummary]:
    """Those that count. The others are added to `passed_over`."""
    own, counted = set[str]().union(*map(recordings_of, patient)), set[str]()
    subjects = {visit["subject"].strip().casefold() for visit in patient} - {""}
    # Of two that share a walk, the one with more walks counts; and of two copies, the shorter name.
    for name in sorted(found, key=lambda n: (-len(found[n]["trials"]), not found[n]["subject"], len(n), n)):
        control, recordings = found[name], recordings_of(found[name])
        faults = {
            "own": recordings & own or control["subject"].strip().casefold() in subjects,
            "other_method": control["method"] != patient[0]["method"],
            "other_bias": bias_name(control) != bias_name(patient[0]),
            "other_gait": mode_of(control) != mode_of(patient[0]),
            "no_stride": not any(control["strides"].values()),
            "copy": recordings & counted,
        }
        if why := next(filter(faults.get, faults), None):
            passed_over[name] = why
        else:
            counted |= recordings
            yield control
