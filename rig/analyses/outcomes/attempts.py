"""An analysis whose result is a table of attempts. It needs only to find events, and to measure from them."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import isfinite
from typing import Any, Literal

from rig.analyses.analysis import Analysis, AttemptSpan, Html, Task
from rig.analyses.breakdown import Breakdown, OwnTables
from rig.analyses.corrections import corrected_events
from rig.analyses.outcomes import page, study
from rig.analyses.outcomes.pooling import pooled_over_trials
from rig.errors import InputError
from rig.model.events import Events, StoredEvent, stored
from rig.model.notes import Note
from rig.model.outcomes import Estimate, Outcomes, PooledOutcomes, Quantity, StoredAttempt
from rig.model.result import Analysed, Result, outcome_rows
from rig.model.summary import Summary
from rig.model.visit import Visit, add_note
from rig.problems import Problem

Figures = Mapping[str, tuple[float, float]]
"""By name: a value and its SD. A value that is NaN could not be measured."""


class NotShownError(InputError):
    """The trial doesn't show the movement that it is labelled as."""


def quantity(
    title: str,
    unit: str,
    decimals: int,
    definition: str,
    scale: float = 1.0,
    pooled: Literal["mean", "greatest", "least"] = "mean",
) -> Quantity:
    return Quantity(
        title=title, unit=unit, scale=scale, decimals=decimals, pooled=pooled, definition=definition
    )


@dataclass(frozen=True)
class Attempt:
    """One jump, one rise or one stand."""

    start_s: float
    end_s: float
    figures: Figures
    left_out: str = ""
    """A key of the analysis's `reasons`, if it doesn't count."""


@dataclass(frozen=True)
class Measured:
    attempts: Sequence[Attempt]
    overall: Figures = field(default_factory=dict)
    """Those of the whole trial."""
    curves: Sequence[page.Trace] = ()
    """What the events were read from, to draw with them."""
    notes: tuple[Note, ...] = ()


class OutcomeAnalysis(Analysis):
    key = "outcomes"
    study_table = "outcomes.csv"
    attempt: str
    """What one is called: `jump`."""
    reasons: Mapping[str, str] = {}
    """Why an attempt may be left out: from a code for tables to a sentence."""
    described: str = ""
    """For a methods section, instead of the definitions. It may cite `report/methods/citations.py`."""

    @abstractmethod
    def quantities(self, task: Task) -> Mapping[str, Quantity]:
        """Each figure that `measure` may give, in the order of its columns. The first ones lead the page."""

    @abstractmethod
    def find_events(self, result: Result, task: Task) -> Events:
        """Raises `NotShownError` if the trial doesn't show the movement."""

    @abstractmethod
    def measure(self, result: Result, task: Task, events: Events) -> Measured:
        """From the events as the user corrected them, so any may be missing, doubled or out of order."""

    def is_in(self, summary: Summary) -> bool:
        return "outcomes" in summary and summary["outcomes"]["analysis"] == self.name

    def run(self, result: Result, task: Task) -> Result:
        try:
            detected = sorted(
                replace(e, time_s=round(float(e.time_s), 4)) for e in self.find_events(result, task)
            )
            events, notes = corrected_events(tuple(detected), result, self.event_kinds)
            measured = self.measure(result, task, events)
        except NotShownError as error:
            return result.noting(Note("not_shown", attempt=self.attempt, cause=error))
        attempts = [
            StoredAttempt(
                start_s=round(float(attempt.start_s), 4),
                end_s=round(float(attempt.end_s), 4),
                figures=_estimates(attempt.figures),
                left_out=attempt.left_out,
            )
            for attempt in measured.attempts
        ]
        outcomes = Outcomes(
            analysis=self.name,
            title=self.title,
            attempt=self.attempt,
            quantities=dict(self.quantities(task)),
            reasons={a.left_out: self.reasons[a.left_out] for a in measured.attempts if a.left_out},
            events=stored(events),
            attempts=attempts,
            overall=_estimates(measured.overall),
        )
        found = Analysed(events, measured.curves)
        return result.with_analysis(self.name, found, self.key, outcomes).noting(*notes, *measured.notes)

    def section(self, result: Result) -> Html:
        curves = result.analysed[self.name].detail if self.name in result.analysed else ()
        return page.trial_section(result.summary["outcomes"], result.time_s, curves)

    def text(self, summary: Summary) -> str:
        return page.trial_text(summary["outcomes"])

    def headline(self, summary: Summary) -> str:
        return page.headline(summary["outcomes"])

    def shortfall(self, summary: Summary) -> str:
        outcomes = summary["outcomes"]
        if any(not attempt["left_out"] for attempt in outcomes["attempts"]):
            return ""
        return " ".join([f"No {self.attempt} counts.", *outcomes["reasons"].values()])

    def timeline(
        self, summary: Summary, figures: Mapping[str, Any]
    ) -> tuple[list[StoredEvent], list[AttemptSpan]]:
        outcomes = summary["outcomes"]
        return outcomes["events"], [
            AttemptSpan(
                self.attempt, "both", a["start_s"], a["end_s"], outcomes["reasons"].get(a["left_out"])
            )
            for a in outcomes["attempts"]
        ]

    def study_rows(self, summary: Summary) -> list[dict[str, Any]]:
        labels, outcomes = summary["labels"], summary["outcomes"]
        return [
            {"movement": labels.get("movement"), "side_tested": labels.get("side"), "attempt": number} | row
            for number, row in enumerate(outcome_rows(outcomes), start=1)
        ]

    def breakdown(self, summary: Summary, tables: OwnTables) -> Breakdown:
        return study.stored_attempts(summary["outcomes"])

    def titles(self, summary: Summary) -> Mapping[str, str]:
        return study.titles(summary["outcomes"])

    def methods(self, summaries: Sequence[Summary]) -> str:
        return study.methods_text([summary["outcomes"] for summary in summaries], self.described)

    def add_to_sheet(self, visit: Visit, task: Task, results: Sequence[Result], before: Visit | None) -> None:
        # The sheet may have given a trial another label than the one that it was analysed under.
        summaries = [self.run(result.without_analyses([self.key]), task).summary for result in results]
        for summary in summaries:
            if why := self.shortfall(summary) if self.is_in(summary) else summary["findings"][-1]:
                add_note(visit, Problem("about", name=summary["name"], problem=Problem.restored(why)))
        counted = [summary for summary in summaries if self.is_in(summary) and not self.shortfall(summary)]
        earlier = [e for e in self._on_sheet(before) if (e["kind"], e["side"]) == (task.kind, task.side)]
        visit["outcomes"] = [*visit.get("outcomes", ()), *pooled_over_trials(counted, task, earlier)]

    def sheet_sections(self, visit: Visit) -> Mapping[str, Html]:
        return {kind: page.sheet_section(entries) for kind, entries in self._by_kind(visit).items()}

    def sheet_text(self, visit: Visit) -> list[str]:
        return [page.sheet_text(entry) for entry in self._on_sheet(visit)]

    def _on_sheet(self, visit: Visit | None) -> list[PooledOutcomes]:
        return (
            [entry for entry in visit.get("outcomes", ()) if entry["analysis"] == self.name] if visit else []
        )

    def _by_kind(self, visit: Visit) -> dict[str, list[PooledOutcomes]]:
        entries = self._on_sheet(visit)
        return {entry["kind"]: [e for e in entries if e["kind"] == entry["kind"]] for entry in entries}


def _estimates(figures: Figures) -> dict[str, Estimate]:
    """A figure whose error is unknown is not given."""
    return {
        name: Estimate(value=round(float(value), 5) + 0.0, sd=round(float(sd), 5))
        for name, (value, sd) in figures.items()
        if isfinite(value) and isfinite(sd)
    }
