"""From what became of each trial to the study's own files. Only one trial's curves are held at a time."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from rig.analyses.registry import analyses_in
from rig.errors import InputError
from rig.model.bias import COLUMN, bias_name
from rig.model.labels import is_alone, label_cells
from rig.model.summary import Summary
from rig.problems import Problem
from rig.report.methods.paragraph import methods_text
from rig.report.methods.wording import Described
from rig.report.page import relative_link
from rig.report.study import study_page
from rig.signal.sampling import rate_of
from rig.store.own_tables import read_own_table
from rig.store.results import read_results
from rig.store.studies import Outcome, check_writable
from rig.store.study_tables import analysis_rows, study_table, write_tables
from rig.store.tidy import TidyWriter, part_key, writing_tidy
from rig.studies.means import Member, means_table, samples_of
from rig.studies.outliers import outliers_by_member
from rig.studies.procedure import procedure_of
from rig.studies.rows import row_runs

log = logging.getLogger(__name__)


def write_study(folder: Path, outcomes: Sequence[Outcome]) -> None:
    """The same trials give the same bytes, in whatever order they ended, and skipped or not."""
    outcomes = sorted(outcomes, key=lambda outcome: outcome.name)
    folder.mkdir(parents=True, exist_ok=True)
    check_writable(folder)
    members: dict[Outcome, list[Member]] = {}
    links, unread = {}, []
    # The long table takes its place last. If a spreadsheet has another locked, all stay as old as they are.
    with writing_tidy(folder) as tidy:
        for outcome in outcomes:
            for number, (results, summary) in enumerate(outcome.summaries.items(), start=1):
                person = str(summary["settings"].get("person") or number)
                try:
                    member = _member(tidy, outcome.name, person, results, summary)
                except (InputError, FileNotFoundError) as error:
                    log.warning(Problem("trial_not_in_long_table", name=outcome.name, cause=error))
                    unread.append(outcome.name)
                    member = Member(outcome.name, person, summary, procedure_of(summary, None), {})
                members.setdefault(outcome, []).append(member)
                name = outcome.name + ("" if results == outcome.out else f", {results.name}")
                links[member] = name, relative_link(results / "report.html", folder)
        samples = samples_of(links)
        means, odd, analysed = means_table(samples), outliers_by_member(samples), analysis_rows(list(links))
        failed = [
            {"name": o.name, "message": o.written_message("page")} for o in outcomes if o.status == "failed"
        ]
        methods = methods_text([Described(each.summary, each.procedure) for each in links], len(failed))
        context = {"failed": failed, "unread": unread, "trials": len(outcomes), "tables": sorted(analysed)}
        page = study_page(links, samples, means, odd, methods=methods, **context)
        write_tables(folder, study_table(outcomes, members, odd), analysed, means, methods, page)


def _member(tidy: TidyWriter, trial: str, person: str, results: Path, summary: Summary) -> Member:
    """With its rows written: copied from the last run's, or else made from its results."""
    cells = {"trial": trial, "person": person, **label_cells(summary["labels"])}
    cells |= {"method": summary["method"], COLUMN: bias_name(summary)}
    if not is_alone(summary):
        # Grouped by subject, several people's rows would pass for one person's.
        cells["subject"] = ""
    key = part_key(results, cells)
    if copied := tidy.copy(key):
        rate_hz, means = copied
    else:
        result = read_results(results)
        breakdowns = [
            analysis.breakdown(result.summary, partial(read_own_table, results, analysis.name))
            for analysis in analyses_in(result.summary)
        ]
        rate_hz = rate_of(result.time_s)
        means = tidy.add(key, cells, rate_hz, row_runs(result, breakdowns))
    return Member(trial, person, summary, procedure_of(summary, rate_hz), means)
