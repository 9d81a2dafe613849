"""The walks that paths name, each measured: a patient's, the lab's controls', or an earlier visit's."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from rig.analyses.gait.analysis import mode_for
from rig.analyses.gait.cycles import measure_gait
from rig.analyses.gait.summary import Walks, summarise_gait
from rig.analyses.gait.walk import NotWalkingError
from rig.analyses.movements import task_of
from rig.errors import InputError
from rig.model.events import Events
from rig.model.gait import GaitMode, GaitSummary
from rig.model.result import Result
from rig.model.summary import version_doubt
from rig.pipeline.found import result_as_asked, result_of, with_bias_as_asked
from rig.pipeline.options import ReplayOptions
from rig.problems import Problem
from rig.store.gait import SUMMARY, read_gait
from rig.store.sheets import read_sheet
from rig.store.trial_names import named_apart, with_plain_names
from rig.store.visits import distinct, one_visit
from rig.store.walks import walks_at

log = logging.getLogger(__name__)


def find_walks(
    inputs: Sequence[str | PathLike[str] | Result],
    options: ReplayOptions,
    subject: str | None = None,
    dates: Sequence[str] = (),
    as_asked: bool = True,
    mode: GaitMode | None = None,
) -> tuple[dict[str, Result], list[str]]:
    """One person's trials of one day, by name; and that day, if it is known.

    Unless `as_asked`, `options` serve only the trials that have no results.
    """
    given = [replace(r, summary=with_plain_names(r.summary)) for r in inputs if isinstance(r, Result)]
    found = walks_at([Path(path) for path in inputs if not isinstance(path, Result)], mode)
    found = one_visit([replace(t, vouched=True) for t in found], subject, dates) if found or not given else []
    found = [trial for trial in found if not trial.left_out]
    named = [subject or "", *(result.summary["labels"].get("subject", "") for result in given)]
    if len(people := distinct([name.strip() for name in (*named, *(trial.subject for trial in found))])) > 1:
        raise InputError("walks_of_several_people", people=people)
    given = [with_bias_as_asked(result, options) for result in given]
    results = [*given, *((result_as_asked if as_asked else result_of)(trial, options) for trial in found)]
    names = named_apart([result.summary["name"] for result in results])
    for name, result in zip(names, results, strict=True):
        if doubt := version_doubt(result.summary["versions"]):
            log.warning(Problem("about", name=name, problem=doubt))
    return dict(zip(names, results, strict=True)), sorted({trial.date for trial in found} - {""})


def measure_walks(
    results: Mapping[str, Result],
    tables: Mapping[str, Events] | None = None,
    start_s: float | None = None,
    end_s: float | None = None,
    mode: GaitMode | None = None,
) -> Walks:
    """The events of `tables` take the place of each trial's own, and a `mode` that of its label."""
    walks = {}
    for name, result in results.items():
        try:
            own = mode or mode_for(task_of(result.summary["labels"]))
            walks[name] = result, measure_gait(result, tables[name] if tables else None, start_s, end_s, own)
        except NotWalkingError as error:
            raise NotWalkingError("about", name=name, problem=error) from None
    return walks


def earlier_gait(
    path: Path, options: ReplayOptions, subject: str | None, mode: GaitMode | None
) -> GaitSummary:
    """From a gait folder, a visit's sheet, or that day's walks."""
    if (path.suffix == ".json" and path.name != "visit.json") or (path / SUMMARY).is_file():
        return read_gait(path)
    if sheet := read_sheet(path):
        if not (pooled := sheet.get("other_gaits", {}).get("run") if mode == "run" else sheet.get("gait")):
            raise InputError("visit_without_gait", path=path, mode=mode or "walk")
        pooled["subject"] = sheet["subject"]
        return pooled
    afresh = bool(options.calibration or options.model or options.camera)
    results, dates = find_walks([path], options.for_another_trial(), subject, as_asked=afresh, mode=mode)
    return summarise_gait(measure_walks(results, mode=mode), "", dates)
