"""Gait, for a trial that is labelled as a walk or a run."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

from rig.analyses.analysis import LEG, Analysis, AttemptSpan, FolderContent, Html, Movement, Task
from rig.analyses.breakdown import Breakdown, OwnTables
from rig.analyses.gait import page, study
from rig.analyses.gait.comparison import against_earlier
from rig.analyses.gait.cycles import measure_gait
from rig.analyses.gait.summary import Walks, gait_figures, summarise_gait
from rig.analyses.gait.tables import gait_folder, study_rows
from rig.analyses.gait.walk import NotWalkingError
from rig.errors import InputError
from rig.model.events import FOOTFALLS, StoredEvent
from rig.model.gait import LEFT_OUT, PARAMETERS, GaitMode, GaitSummary, mode_of
from rig.model.notes import Note
from rig.model.result import Analysed, Result
from rig.model.summary import Summary
from rig.model.visit import Visit, add_note
from rig.problems import Problem


class GaitAnalysis(Analysis):
    name, title, key = "gait", "Gait", "gait"
    movements = (
        Movement("walk", LEG, also=("gait",)),
        Movement("run", LEG, also=("jog", "jogging", "sprint")),
    )
    event_kinds, event_sides = FOOTFALLS, ("left", "right")
    not_shown, note_codes = "no_gait", ("steps_shrink",)
    study_table = "gait.csv"

    def run(self, result: Result, task: Task) -> Result:
        try:
            gait = measure_gait(result, mode=mode_for(task))
        except NotWalkingError as error:
            return result.noting(Note("no_gait", cause=error))
        found = Analysed(gait.events, gait)
        return result.with_analysis(self.name, found, self.key, gait_figures(gait.strides, gait.mode)).noting(
            *gait.notes
        )

    def section(self, result: Result) -> Html:
        # Results that were read from disk have the figures, but not the strides.
        result = result if result.gait else self.run(result, Task(mode_of(result.summary["gait"])))
        return page.gait_section(summarise_gait(_alone(result)), f"{self.name}/{page.PAGE}")

    def folder(self, result: Result) -> FolderContent:
        return gait_folder(_alone(result), summarise_gait(_alone(result)))

    def text(self, summary: Summary) -> str:
        return page.figures_text(summary["gait"])

    def headline(self, summary: Summary) -> str:
        return page.headline(summary["gait"])

    def shortfall(self, summary: Summary) -> str:
        return "" if all(summary["gait"]["strides"].values()) else page.counts_text(summary["gait"])

    def timeline(
        self, summary: Summary, figures: Mapping[str, Any]
    ) -> tuple[list[StoredEvent], list[AttemptSpan]]:
        (trial,) = figures["trials"]
        return trial["events"], [
            AttemptSpan(
                f"{s['side']} stride", s["side"], s["start_s"], s["end_s"], LEFT_OUT.get(s["left_out"])
            )
            for s in trial["strides"]
        ]

    def study_rows(self, summary: Summary) -> list[dict[str, Any]]:
        return study_rows(summary["gait"], summary["labels"].get("movement", ""))

    def breakdown(self, summary: Summary, tables: OwnTables) -> Breakdown:
        return study.stored_strides(summary, tables)

    def titles(self, summary: Summary) -> Mapping[str, str]:
        return PARAMETERS

    def methods(self, summaries: Sequence[Summary]) -> str:
        return study.methods_text(summaries)

    def add_to_sheet(self, visit: Visit, task: Task, results: Sequence[Result], before: Visit | None) -> None:
        """A trial whose strides can't be told keeps its ranges, and the sheet says why it has no more."""
        walks = {}
        for result in results:
            try:
                walks[result.summary["name"]] = result, measure_gait(result, mode=mode_for(task))
            except NotWalkingError as error:
                add_note(visit, Problem("about", name=result.summary["name"], problem=error))
        if not walks:
            return
        try:
            pooled = summarise_gait(walks, "", visit["dates"])
            if earlier := before and _on_sheet(before).get(task.kind):
                pooled = against_earlier(pooled, earlier)
        except InputError as error:
            add_note(visit, Problem("walks_not_pooled", cause=error))
            return
        if task.kind == "walk":
            visit["gait"] = pooled
        else:
            visit["other_gaits"] = visit.get("other_gaits", {}) | {task.kind: pooled}

    def sheet_sections(self, visit: Visit) -> Mapping[str, Html]:
        return {kind: page.gait_section(pooled, kind=kind) for kind, pooled in _on_sheet(visit).items()}

    def sheet_text(self, visit: Visit) -> list[str]:
        return [page.gait_text(pooled, kind) for kind, pooled in _on_sheet(visit).items()]


def mode_for(task: Task) -> GaitMode | None:
    """None for a trial that is labelled as neither."""
    return next((mode for mode in get_args(GaitMode) if mode == task.movement), None)


def _alone(result: Result) -> Walks:
    return {result.summary["name"]: (result, result.analysed["gait"].detail)}


def _on_sheet(visit: Visit) -> dict[str, GaitSummary]:
    """By the kind of task."""
    return ({"walk": visit["gait"]} if "gait" in visit else {}) | visit.get("other_gaits", {})


ANALYSIS = GaitAnalysis()
