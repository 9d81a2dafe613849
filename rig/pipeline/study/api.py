"""A study from Python: replaying one, gathering results into one, and reading one."""

import logging
import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from rig.errors import InputError
from rig.formats.tables import read_text
from rig.model.result import Result
from rig.model.summary import Summary
from rig.pipeline.options import ReplayOptions, absolute_if_path
from rig.pipeline.study.jobs import jobs_of
from rig.pipeline.study.workers import run_jobs
from rig.pipeline.study.writing import write_study
from rig.problems import Problem
from rig.report.methods.paragraph import CLOSING, METHODS, methods_text
from rig.report.methods.wording import described
from rig.report.study_curves import means_figure
from rig.store.current import shown_path, summary_as_amended
from rig.store.point_studies import find_measured
from rig.store.results import read_results, read_summary, result_folders
from rig.store.studies import TIDY_PARQUET, Outcome, check_writable, find_study
from rig.store.study_tables import read_means, read_trials
from rig.store.tidy import read_tidy
from rig.store.trial_names import named_apart

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Study:
    """A study's folder. Each table is read when it is asked for."""

    folder: Path

    def table(self, **wanted: object) -> pd.DataFrame:
        """The rows of `tidy.parquet`: every curve, cycle and outcome in long form.

        A keyword names a column, and the value or the list of values to keep, as in
        `table(kind="cycle", variable="knee_flexion")`. Only those rows are held in memory.
        """
        lists = {name: v if isinstance(v, list | tuple | set) else [v] for name, v in wanted.items()}
        return read_tidy(self.folder, lists)

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row for each trial and person: its labels, how it was measured, and whether it stands out."""
        return read_trials(self.folder)

    @cached_property
    def means(self) -> pd.DataFrame:
        """`means.csv`: the mean and SD across people of each angle's cycle and of each outcome."""
        return read_means(self.folder)

    @property
    def methods(self) -> str:
        """A paragraph for a paper's methods section, with its references."""
        return read_text(self.folder / METHODS).replace(CLOSING, "").strip()

    def plot(self, *angles: str) -> Any:
        """A plotly figure of these angles' mean cycles with their SDs; by default, of the tested ones."""
        cycles = self.means[self.means["measure"] == "angle"]
        chosen = cycles[cycles["variable"].isin(angles) if angles else cycles["tested"]]
        if cycles.empty:
            raise InputError("study_without_cycles")
        absent = sorted(set(angles) - set(chosen["variable"]))
        if absent or chosen.empty:
            asked = ", ".join(absent) or "any tested angle"
            raise InputError("no_such_reading", asked=asked, measured=", ".join(cycles["variable"].unique()))
        return means_figure(chosen)


def read_study(folder: str | Path) -> Study:
    """The study that was written to this folder, or to its `results`."""
    for place in (Path(folder), Path(folder, "results")):
        if (place / TIDY_PARQUET).is_file():
            return Study(place)
    raise InputError("no_study", path=folder)


def replay_study(
    trials: str | Path,
    out: str | Path | None = None,
    *,
    labels_from: str | Path | None = None,
    jobs: int = 1,
    redo: bool = False,
    **options: Any,
) -> Study:
    """Replay every trial under a folder that is not up to date, and write the study, as `rig replay` does.

    `labels_from` is a table, or a pattern of folders such as `{subject}/{movement}`. `options` are those of
    `replay`. A trial that fails stops no other: it is logged, and has the status `failed` in `Study.trials`.
    """
    root, found = find_study([Path(trials)])
    for name in ("calibration", "model", "skeleton", "neutral"):
        if isinstance(options.get(name), str | Path):
            options[name] = absolute_if_path(str(options[name]))
    folder = Path(out) if out else root / "results"
    check_writable(folder)
    work = jobs_of(root, found, ReplayOptions(**options), Path(out) if out else None, redo, labels_from)
    outcomes = list(run_jobs(work, jobs or os.cpu_count() or 1))
    for outcome in outcomes:
        if outcome.status == "failed":
            log.warning(Problem("about", name=outcome.name, problem=outcome.remarks[0]))
    write_study(folder, outcomes)
    return Study(folder)


def collect_study(results: str | Path, out: str | Path) -> Study:
    """Write a study from the results under a folder as they are, of any release. Nothing is measured."""
    found, outcomes = find_measured(Path(results)), []
    check_writable(Path(out))
    names = named_apart([shown_path(folder, name or folder.name) for name, folder in found])
    for name, (_, folder) in zip(names, found, strict=True):
        try:
            summaries = {each.absolute(): _as_it_holds(each, name) for each in result_folders(folder)}
        except InputError as error:
            outcomes.append(Outcome(name, folder.absolute(), "failed", (Problem.of(error),)))
            continue
        if not any(summary.get("void") for summary in summaries.values()):
            outcomes.append(Outcome(name, folder.absolute(), "skipped", (), summaries))
    write_study(Path(out), outcomes)
    return Study(Path(out))


def _as_it_holds(results: Path, name: str) -> Summary:
    """A trial that has been labelled anew was analysed as something else, or as someone else's."""
    now = summary_as_amended(results)
    if now["labels"] != read_summary(results)["labels"] and not now["void"]:
        raise InputError("labelled_since", trial=name)
    return now


def methods(results: Result | str | Path | Iterable[Result | str | Path]) -> str:
    """A paragraph for a paper's methods section, with its references: of one trial's results, or several."""
    given = [results] if isinstance(results, Result | str | Path) else results
    return methods_text(
        [described(each if isinstance(each, Result) else read_results(each)) for each in given]
    )
