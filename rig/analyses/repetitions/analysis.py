"""Repetitions, for any trial whose label names an exercise."""

from collections.abc import Mapping, Sequence

from rig.analyses.analysis import LEG, Analysis, Html, Movement, Task
from rig.analyses.breakdown import Breakdown, OwnTables
from rig.analyses.repetitions import study
from rig.analyses.repetitions.page import take_context
from rig.analyses.repetitions.ranges import with_repetitions
from rig.model.result import Result
from rig.model.summary import Summary


class RepetitionAnalysis(Analysis):
    name, title, key = "repetitions", "Repetitions", "repetitions"
    leads = False
    # The angles' own names are movements too. Each is cut by its file in `exercises/`, or by its first angle.
    movements = (
        Movement("squat", LEG, from_standing=True),
        Movement("lunge", LEG, both_sides=False, from_standing=True),
        Movement("leg-raise", ("hip_flexion",), both_sides=False),
        Movement("arm-lift", ("shoulder_flexion", "shoulder_elevation")),
        Movement("trunk-tilt", ("trunk_lateral_bend",), also=("lateral-trunk-tilt",)),
    )

    def serves(self, task: Task) -> bool:
        return task.exercise is not None

    def run(self, result: Result, task: Task) -> Result:
        return with_repetitions(result, task.exercise) if task.exercise else result

    def section(self, result: Result) -> Html:
        found = result.analysed.get(self.name)
        take = take_context(
            result.summary["repetitions"], found.detail if found else None, result.readings.definitions
        )
        return Html("repetitions/section.html", {"take": take})

    def breakdown(self, summary: Summary, tables: OwnTables) -> Breakdown:
        return study.stored_repetitions(summary)

    def titles(self, summary: Summary) -> Mapping[str, str]:
        return {"duration_s": "Time of a repetition"}

    def methods(self, summaries: Sequence[Summary]) -> str:
        return study.methods_text(summaries)


ANALYSIS = RepetitionAnalysis()
