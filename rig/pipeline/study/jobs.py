"""Many trials in one command: which there are, which are finished, and what became of each."""

import logging
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from capture import CaptureError
from rig.cores import on_one_core
from rig.errors import InputError, RigError
from rig.model.bias import NONE
from rig.model.labels import FACTORS
from rig.model.summary import Summary
from rig.pipeline.as_before import flags_of
from rig.pipeline.opening import OpenTrial, open_for_replay
from rig.pipeline.options import ReplayOptions
from rig.pipeline.update import update
from rig.problems import Problem
from rig.store.amendments import name_of
from rig.store.failures import noting_failure
from rig.store.fingerprint import as_amended, differences, provenance_of, stored_summary
from rig.store.results import read_summary, result_folders
from rig.store.staging import restore
from rig.store.studies import Outcome
from rig.store.study_labels import labels_from, without_amended
from rig.store.trial_names import named_apart
from rig.store.trials import TrialFiles

log = logging.getLogger(__name__)


# Loggers and thread limits belong to the process, and a Dask worker may have several threads.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Job:
    """One trial's share of a study. It holds only absolute paths, since another machine may run it."""

    name: str
    trial: TrialFiles
    options: ReplayOptions
    out: Path
    redo: bool = False
    labelled: frozenset[str] = frozenset()
    """The labels that the study's pattern or table decides. A change in one brings the results up to date."""

    def failed(self, why: Problem) -> Outcome:
        return Outcome(self.name, self.out, "failed", (why,), trial=self.trial.path)


def jobs_of(
    root: Path,
    trials: Sequence[TrialFiles],
    options: ReplayOptions,
    out: Path | None,
    redo: bool,
    labelling: str | Path | None = None,
) -> list[Job]:
    """`labelling` is a pattern of folders or a table. What it says of a trial outranks `options.labels`."""
    jobs, given = [], {}
    if labelling:
        names = {t.path: name_of(t.path, Path(os.path.relpath(t.path, root)).as_posix()) for t in trials}
        found = labels_from(
            labelling, root, {path: n if n != "." else path.name for path, n in names.items()}
        )
        given = {path: without_amended(labels, path, names[path]) for path, labels in found.items()}
    for trial in trials:
        relative = Path(os.path.relpath(trial.path, root))
        folder = trial.results if out is None else out.absolute() / relative
        # The standing trial may be among the others, and must keep its own zero to give them theirs.
        stands = options.neutral and Path(options.neutral).resolve() in (
            trial.path.resolve(),
            folder.resolve(),
        )
        its = replace(options, neutral=None, bias=NONE) if stands else options
        own = given.get(trial.path, {})
        its = replace(its, labels={**its.labels, **{label: text for label, text in own.items() if text}})
        name = name_of(trial.path, relative.as_posix(), its.labels.get("subject"))
        jobs.append(Job(name.encode(errors="replace").decode(), trial, its, folder, redo, frozenset(own)))
    jobs.sort(key=lambda job: (job.name, job.trial.path))
    return [
        replace(job, name=name) for job, name in zip(jobs, named_apart([j.name for j in jobs]), strict=True)
    ]


def run_job(job: Job) -> Outcome:
    """Never raises for the trial's sake: one bad trial must not stop the rest."""
    from threadpoolctl import threadpool_limits

    try:
        # One thread of BLAS gives the same sums wherever the job runs, and leaves the cores to other jobs.
        with _ONE_AT_A_TIME, collected_warnings() as warnings, threadpool_limits(1), on_one_core():
            restore(job.out)
            with noting_failure(job.trial, job.out):
                trial, otherwise, answers = _opened(job)
                changes = update(trial, job.out) if job.redo or not otherwise else None
            if changes is None:
                raise RigError("results_made_otherwise", otherwise=otherwise)
            if answers:
                warnings.append(
                    Problem(
                        "kept_own_answers", settings=answers, flags=list(dict.fromkeys(map(_flag, answers)))
                    )
                )
            if changes.altered:
                warnings.append(Problem("made_again_after_edit", files=changes.altered))
            if otherwise:
                warnings.append(Problem("results_replaced", otherwise=otherwise))
        summaries = {folder: read_summary(folder) for folder in result_folders(job.out)}
    except (RigError, CaptureError, OSError) as error:
        return job.failed(Problem.of(error))
    except Exception as error:
        log.debug("%s failed", job.name, exc_info=True)
        return job.failed(Problem("study_fault", fault=repr(error)))
    return Outcome(job.name, job.out, "done" if changes else "skipped", tuple(warnings), summaries)


def _opened(job: Job) -> tuple[OpenTrial, list[str], list[str]]:
    """The trial; how the study asks for other results than it has; and any settings that it alone was given.

    Those settings answered its questions, so it keeps them while the study asks for nothing else. Its labels
    say whose and what it is, which no other way of measuring changes, so it keeps those even then.
    """
    if not (summary := stored_summary(job.out)):
        return open_for_replay(job.trial, job.options), [], []
    answers = _answers(job, summary)
    own_labels = dict(answers.get("labels", {}))
    if answers:
        flags: dict[str, Any] = answers | {"labels": {**own_labels, **job.options.labels}}
        with suppress(InputError):
            trial = open_for_replay(job.trial, replace(job.options, **flags))
            if not _asked_otherwise(trial, summary, job):
                names = [*own_labels, *(name for name in answers if name != "labels")]
                return trial, [], names
    if "person" in answers:
        # Without its choice of a person, the replay may follow someone else.
        own_labels.pop("subject", None)
    trial = open_for_replay(job.trial, replace(job.options, labels={**own_labels, **job.options.labels}))
    return trial, _asked_otherwise(trial, summary, job), []


def _answers(job: Job, summary: Summary) -> dict[str, Any]:
    """The flags that its results were made with, of those that may differ by trial and the study omits."""
    options, flags = job.options, flags_of(summary, job.trial.path)
    decided = {*options.labels, *job.labelled}
    flags["labels"] = {name: text for name, text in flags["labels"].items() if name not in decided}
    groups = [("person", "people"), ("start_s", "end_s"), ("offsets_s",), ("map",), ("skeleton",)]
    # A video has a rate of its own, so a study without --fps asks for that one.
    groups += [] if any(video.is_file() for video in job.trial.videos.values()) else [("fps",)]
    unset = vars(ReplayOptions())
    given = {name for name, value in vars(options).items() if value != unset[name]}
    omitted = [name for group in groups if given.isdisjoint(group) for name in group]
    return {name: flags[name] for name in (*omitted, "labels") if flags.get(name) not in (None, unset[name])}


def _asked_otherwise(trial: OpenTrial, summary: Summary, job: Job) -> list[str]:
    """What differs from the results for another reason than that their trial has been amended."""
    now, amended = trial.provenance, as_amended(summary, job.out, trial.files.path)
    changed, unexplained = differences(now, provenance_of(summary)), differences(now, amended)
    labels = [name for name in changed.analysis if name in {*now.labels, *summary["labels"]} - job.labelled]
    return [name for name in (*changed.measurement, *labels) if name in unexplained.names]


def _flag(setting: str) -> str:
    if setting in FACTORS:
        return "--labels"
    return "--offset" if setting == "offsets_s" else f"--{setting.removesuffix('_s')}"


@contextmanager
def collected_warnings() -> Iterator[list[Problem]]:
    """Keep 500 trials' logs off the terminal, and collect their warnings for the table instead."""
    warnings: list[Problem] = []

    class Collect(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            warnings.append(
                record.msg if isinstance(record.msg, Problem) else Problem.of(record.getMessage())
            )

    loggers = [logging.getLogger(package) for package in ("rig", "capture")]
    before = [(logger.handlers, logger.propagate) for logger in loggers]
    for logger in loggers:
        logger.handlers, logger.propagate = [Collect(logging.WARNING)], False
    try:
        yield warnings
    finally:
        for logger, (handlers, propagate) in zip(loggers, before, strict=True):
            logger.handlers, logger.propagate = handlers, propagate
