"""What an analysis is. The report, the sheet, studies and the console know one only by this class."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from rig.analyses.breakdown import Breakdown, OwnTables
from rig.analyses.repetitions.exercise import Exercise
from rig.model.events import EventSide, StoredEvent
from rig.model.result import Result
from rig.model.summary import Summary
from rig.model.visit import Visit

LEG = ("hip_flexion", "knee_flexion", "ankle_dorsiflexion")
"""The angles that a movement of the legs tests."""


@dataclass(frozen=True)
class Movement:
    """Something that a trial can be labelled as."""

    name: str
    """As it is typed: `drop-jump`."""
    angles: tuple[str, ...] = ()
    """Those whose ranges it tests. They lead its report, and are its rows on a sheet."""
    also: tuple[str, ...] = ()
    """Its other names."""
    both_sides: bool = True
    """It tests both sides unless its label says otherwise. If not, a sheet needs its side."""
    from_standing: bool = False
    """The least end of each angle is the standing posture, and the greatest is the peak."""
    seated: bool = False
    """Each repetition begins seated, so that the knee's flexion falls from rest."""


@dataclass(frozen=True)
class Task:
    """What a trial's labels say that the person was asked to do."""

    movement: str = ""
    """The `Movement`'s own name. Empty if the label names none."""
    kind: str = ""
    """With the label's other words: `single-leg-jump`. Only trials of one kind are pooled or compared."""
    side: EventSide = "both"
    exercise: Exercise | None = None
    """How to cut it into repetitions, if it is an exercise."""


@dataclass(frozen=True)
class Html:
    """A page or a section, still to be filled in."""

    template: str
    """A Jinja template, by its path under `rig/analyses`."""
    context: Mapping[str, Any]


@dataclass(frozen=True)
class FolderContent:
    """What an analysis keeps in its own folder among a trial's results, beside `events.csv`."""

    figures: Mapping[str, Any] = field(default_factory=lambda: {"format_version": 1})
    """For `NAME.json`."""
    files: Mapping[str, pd.DataFrame | Html] = field(default_factory=dict)


@dataclass(frozen=True)
class AttemptSpan:
    """A stride or an attempt, as the console shows it among the events."""

    name: str
    side: EventSide
    start_s: float
    end_s: float
    left_out: str | None
    """Why it doesn't count, as a sentence."""


class Analysis(ABC):
    """Turns a `Result` into events, a table and a section of a page.

    To add one, make a folder in `rig/analyses` whose `analysis.py` has an instance named `ANALYSIS`. Most
    need only `outcomes.attempts.OutcomeAnalysis`, which provides all of this from two methods.
    """

    name: str
    """Of its folder among the results."""
    title: str
    key: str
    """Under which a trial's summary keeps its figures."""
    movements: tuple[Movement, ...] = ()
    event_kinds: tuple[str, ...] = ()
    """Those that a user may correct, in their usual order. No other analysis has events of these names."""
    event_sides: tuple[EventSide, ...] = ("both",)
    not_shown: str = "not_shown"
    """The code of its note on a trial that doesn't show the movement."""
    note_codes: tuple[str, ...] = ()
    """Of the other notes that `run` may add, which are taken away before a result is analysed again."""
    study_table: str = ""
    """The file in a study's folder that gets its `study_rows`."""
    leads: bool = True
    """Its section comes before the ranges of motion."""

    def serves(self, task: Task) -> bool:
        return any(movement.name == task.movement for movement in self.movements)

    def is_in(self, summary: Summary) -> bool:
        """Whether these results have its figures. The methods that take a summary are asked only then."""
        return self.key in summary

    @abstractmethod
    def run(self, result: Result, task: Task) -> Result:
        """The result, with its figures in the summary and its events in `analysed`.

        A trial that doesn't show the movement is still a trial, so it comes back with a note.
        """

    @abstractmethod
    def section(self, result: Result) -> Html:
        """For the trial's report."""

    def folder(self, result: Result) -> FolderContent:
        """Written only for an analysis that has events to correct."""
        return FolderContent()

    def text(self, summary: Summary) -> str:
        """For the terminal."""
        return ""

    def headline(self, summary: Summary) -> str:
        """A few words for a list of trials."""
        return ""

    def shortfall(self, summary: Summary) -> str:
        """Why another attempt is needed, as a sentence. Empty if this one counts."""
        return ""

    def timeline(
        self, summary: Summary, figures: Mapping[str, Any]
    ) -> tuple[list[StoredEvent], list[AttemptSpan]]:
        """What the console shows of stored results, to correct. `figures` is what its folder's JSON holds."""
        return [], []

    def study_rows(self, summary: Summary) -> list[dict[str, Any]]:
        return []

    def breakdown(self, summary: Summary, tables: OwnTables) -> Breakdown:
        """Its cycles and figures in stored results, for a study's long table. The first figure leads."""
        return Breakdown()

    def titles(self, summary: Summary) -> Mapping[str, str]:
        """What a page calls the figures of its `breakdown`, by their names."""
        return {}

    def methods(self, summaries: Sequence[Summary]) -> str:
        """Sentences for a methods section, on what it did in these trials."""
        return ""

    def add_to_sheet(self, visit: Visit, task: Task, results: Sequence[Result], before: Visit | None) -> None:
        """Pool a visit's trials of one kind, beside the same kind on the previous sheet."""
        return

    def sheet_sections(self, visit: Visit) -> Mapping[str, Html]:
        """By the kind of task."""
        return {}

    def sheet_text(self, visit: Visit) -> list[str]:
        return []
