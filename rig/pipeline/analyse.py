"""What makes a measured trial whole, wherever its points came from. No step here changes an angle."""

from collections.abc import Sequence
from dataclasses import replace

from rig.analyses.movements import task_of
from rig.analyses.registry import analyses, analyses_for
from rig.analyses.repetitions.exercise import Exercise
from rig.formats.c3d import c3d_notes
from rig.kinematics.neutral import with_neutral
from rig.model.corrections import Correction
from rig.model.events import footfalls
from rig.model.motion import Points
from rig.model.notes import Note
from rig.model.result import Provenance, Result
from rig.model.summary import Summary
from rig.store.trial_names import with_plain_names, without_labels

_FIRST_LABELS = ("subject", "movement", "side", "effort")
_EVENT_NOTES = ("events_misfit", "events_edited", "events_outside", "events_unplaced")
_ANALYSIS_NOTES = (*_EVENT_NOTES, "too_long_for_c3d", "too_many_events_for_c3d", "void")
"""The notes that `analyse` adds beside each analysis's own, and takes away before it runs again."""
_VOID = Note("void")


def analyse(result: Result, exercise: Exercise | None = None, standing: Result | None = None) -> Result:
    """With the analyses that its movement chooses, in place of any that it had."""
    every = analyses().values()
    codes = [code for analysis in every for code in (analysis.not_shown, *analysis.note_codes)]
    summary = _without_notes(result.summary, [*_ANALYSIS_NOTES, *codes])
    result = replace(result, summary=summary).without_analyses(analysis.key for analysis in every)
    if summary.get("void"):
        result = result.noting(_VOID)
    if standing:
        result = with_neutral(result, standing)
    task = replace(task_of(summary["labels"]), exercise=exercise)
    for analysis in analyses_for(task):
        result = analysis.run(result, task)
    if isinstance(result.source, Points):
        result = result.noting(*c3d_notes(result.source, footfalls(result.events) or None))
    return result


def labelled(result: Result, origin: Provenance) -> Result:
    """Ready to be analysed as `origin` says."""
    return corrected(replace(result, summary=labelled_summary(result.summary, origin)), origin.corrections)


def labelled_summary(summary: Summary, origin: Provenance) -> Summary:
    """With the name and the labels of `origin`, in one order however it came by them."""
    summary = _without_notes(with_plain_names(summary), () if origin.void else [_VOID.code])
    names = [*(name for name in _FIRST_LABELS if name in origin.labels), *sorted(origin.labels)]
    summary["name"] = without_labels(origin.name).encode(errors="replace").decode()
    summary["labels"] = {name: origin.labels[name] for name in names}
    summary["inputs"] = {name: digest for name, digest in origin.inputs.items() if name != "exercise"}
    summary["inputs"] |= {"exercise": origin.inputs["exercise"]} if "exercise" in origin.inputs else {}
    summary.pop("recipe", None)
    summary.pop("void", None)
    if origin.recipe:
        summary["recipe"] = origin.recipe
    if origin.void:
        summary["void"] = True
    return summary


def corrected(result: Result, corrections: Sequence[Correction]) -> Result:
    """With these corrections for its analyses to use, and no note on any earlier ones."""
    summary = _without_notes(result.summary, _EVENT_NOTES)
    summary.pop("corrections", None)
    if corrections:
        summary["corrections"] = list(corrections)
    return replace(result, summary=summary)


def _without_notes(summary: Summary, codes: Sequence[str]) -> Summary:
    summary = summary.copy()
    dropped = {place for place, finding in enumerate(summary["findings"]) if finding["code"] in codes}
    summary["notes"] = [text for place, text in enumerate(summary["notes"]) if place not in dropped]
    summary["findings"] = [note for place, note in enumerate(summary["findings"]) if place not in dropped]
    return summary
