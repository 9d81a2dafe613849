"""One subject's day: which movements need another attempt, and the sheet."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from rig.console.archive import BUSY, Archive, State, key_of
from rig.console.words import recording_faults
from rig.errors import InputError, RigError
from rig.model.visit import Typed
from rig.recording.steps import step_of
from rig.store.trial_index import Listing

_UNUSABLE = {
    "empty": "Nothing was recorded.",
    "person": "Choose the person.",
    "failed": "It could not be processed.",
    "saved": "It has not been processed.",
    "outdated": "It has changed since it was processed.",
}


class _Doubts(NamedTuple):
    """What a trial's results say against it, each in words or empty."""

    other_side: str = ""
    gap: str = ""
    """What keeps a tested angle from having a peak, so that another attempt is needed."""
    remark: str = ""
    """What is worth knowing of an attempt that is good enough."""
    analysed: bool = False
    """Its movement has an analysis, whose verdict `gap` is and whose result `remark` is."""


def trials_of(archive: Archive, subject: str, date: str | None = None) -> list[Listing]:
    """As they are now, in the order in which they were recorded."""

    def theirs(trials: Sequence[Listing]) -> list[Listing]:
        return [t for t in trials if t.subject.casefold() == subject.casefold() and date in (None, t.date)]

    return theirs(archive.fresh(theirs(archive.trials())))[::-1]


def checklist(archive: Archive, trials: Sequence[Listing]) -> list[State]:
    """Each of the settings' movements. One sound attempt is enough."""
    steps = archive.settings.visit.steps
    listed = []
    for number, step in enumerate(steps):
        attempts = [trial for trial in trials if step_of(trial.labels, steps) == number]
        verdicts = [(*_verdict(archive, trial), key_of(trial)) for trial in attempts] or [("todo", "", "")]
        best = (v for state in ("done", "busy", "question", "unchecked") for v in verdicts if v[0] == state)
        state, why, trial = next(best, verdicts[-1])
        listed.append({"labels": step, "state": state, "why": why, "trial": trial})
    return listed


def judged_row(archive: Archive, trial: Listing) -> State:
    """A trial's row, which also says whether its analysis counts it, such as a jump that was seen whole."""
    row = archive.row(trial)
    if row["status"] != "processed" or row["void"] or not (doubts := _doubts(archive, trial)).analysed:
        return row
    if doubts.gap:
        return row | {"faults": [*row["faults"], f"It does not count. {doubts.gap}"]}
    return row | {"outcome": doubts.remark}


def describe_visit(archive: Archive, subject: str, date: str) -> State:
    trials = trials_of(archive, subject, date)
    earlier = [t for t in archive.trials() if subject and t.subject.casefold() == subject.casefold()]
    return {
        "typed": _typed(archive, subject, date),
        "steps": checklist(archive, trials),
        "trials": [judged_row(archive, trial) | {"warning": _warning(archive, trial)} for trial in trials],
        "earlier": list(
            dict.fromkeys(t.date for t in earlier if "" < t.date < date and not t.amendments.void)
        ),
    }


def make_sheet(
    archive: Archive, subject: str, date: str, previous: str, typed: Mapping[Typed, str] | None = None
) -> Path:
    """Afresh each time, from the trials as they now stand. Returns its page."""
    from rig.pipeline.options import ReplayOptions
    from rig.pipeline.visit import visit
    from rig.store.settings import load_settings
    from rig.store.sheets import write_visit
    from rig.store.visits import find

    if not archive.index.complete:
        raise RigError("trials_still_being_read")
    if not subject:
        raise InputError("sheet_without_subject")
    now = _settled_trials(archive, subject, date)
    before = _settled_trials(archive, subject, previous) if previous else []
    # The sheet names those that it leaves out.
    unfit = [archive.folder(t) for t in (*now, *before) if _left_out(archive, t) and not t.amendments.void]
    labels = {trial.name: "" for trial in find(unfit)}
    trials, earlier = ([*map(archive.folder, listed)] for listed in (now, before))
    options = ReplayOptions(default_bias=load_settings().bias_path)
    content = visit(trials, earlier, labels, options=options, subject=subject)
    for name, text in (typed or {}).items():
        content[name] = text.strip()
    folder = _sheet_folder(archive, subject, date)
    return write_visit(content, folder, archive.settings.letterhead()) / "visit.html"


def _sheet_folder(archive: Archive, subject: str, date: str) -> Path:
    name = re.sub(r"[^\w-]+", "-", subject)[:40]
    if name != subject:
        # "S 01" and "S/01" are two people.
        name += "-" + hashlib.sha256(subject.casefold().encode()).hexdigest()[:6]
    return archive.index.root / "visits" / f"{date or 'undated'}_{name}"


def other_side(archive: Archive, trial: Listing) -> str:
    """Why its side is in doubt, until someone has changed or confirmed it."""
    settled = trial.labels.get("side_confirmed") == trial.labels.get("side") or trial.amendments.void
    return "" if settled or archive.status(trial) != "processed" else _doubts(archive, trial).other_side


def _typed(archive: Archive, subject: str, date: str) -> dict[Typed, str]:
    """The examiner and the comment that the visit's last sheet was given."""
    from rig.store.sheets import typed_on_sheet

    return typed_on_sheet(_sheet_folder(archive, subject, date), subject, [date] if date else [])


def _settled_trials(archive: Archive, subject: str, date: str) -> list[Listing]:
    """Any of them could be the best attempt, and a sheet without it would show a loss that isn't there."""
    trials = trials_of(archive, subject, date)
    counted = [trial for trial in trials if not trial.amendments.void]
    statuses = {archive.status(trial) for trial in counted}
    if statuses & set(BUSY):
        raise RigError("sheet_waits_for_trial", date=date)
    if statuses & {"saved", "outdated", "person"}:
        raise RigError("sheet_lacks_results", date=date)
    if any(other_side(archive, trial) for trial in counted):
        raise RigError("sheet_side_in_doubt", date=date)
    if all(_left_out(archive, trial) for trial in trials):
        raise InputError("sheet_without_trials", date=date)
    return trials


def _left_out(archive: Archive, trial: Listing) -> str:
    if trial.amendments.void:
        return "It is void."
    if (status := archive.status(trial)) in ("empty", "failed"):
        return _UNUSABLE[status]
    from rig.analyses.movements import tested

    try:
        tested("It", *_test_labels(trial))
    except InputError as error:
        return error.problem.text
    return ""


def _warning(archive: Archive, trial: Listing) -> str:
    why = _left_out(archive, trial)
    return f"Left out of the sheet. {why}" if why else other_side(archive, trial)


def _test_labels(trial: Listing) -> tuple[str, ...]:
    return tuple(trial.labels.get(name, "") for name in ("movement", "side", "effort"))


def _verdict(archive: Archive, trial: Listing) -> tuple[str, str]:
    status = archive.status(trial)
    if trial.amendments.void:
        return "again", "The attempt is void."
    if status in BUSY:
        return "busy", ""
    if question := _UNUSABLE[status] if status == "person" else other_side(archive, trial):
        return "question", question
    if status == "processed":
        doubts = _doubts(archive, trial)
        return ("again", doubts.gap) if doubts.gap else ("done", doubts.remark)
    if faults := recording_faults(trial):
        return "again", faults[0]
    return "again" if status == "failed" else "unchecked", _UNUSABLE[status]


def _doubts(archive: Archive, trial: Listing) -> _Doubts:
    return _read_doubts(archive.results(trial), _test_labels(trial), trial.stamps)


@lru_cache(256)
def _read_doubts(results: Path, labels: tuple[str, ...], stamps: tuple[int, ...]) -> _Doubts:
    """`stamps` tells the cache of new results."""
    from rig.analyses.movements import MUCH_REFUSED, end_names, other_side_moved, task_of, tested
    from rig.analyses.registry import analyses_for
    from rig.store.results import read_summary

    try:
        summary = read_summary(results)
    except RigError as error:
        return _Doubts(gap=error.problem.text)
    try:
        test = tested("", *labels)
    except InputError:
        # The lab's own movement: there is no telling which angles it is about.
        return _Doubts()
    if served := analyses_for(task_of({"movement": labels[0], "side": labels[1]})):
        # What counts here is the analysis, such as a jump's flight, and not each angle's furthest moment.
        codes = {each.not_shown for each in served}
        unshown = " ".join(note["text"] for note in summary["findings"] if note["code"] in codes)
        gaps = [each.shortfall(summary) if each.is_in(summary) else unshown for each in served]
        remarks = [each.headline(summary) for each in served if each.is_in(summary)]
        return _Doubts(other_side_moved(test, summary) or "", " ".join(gaps).strip(), " ".join(remarks), True)
    gaps, remarks = [], []
    angles = test.angles_in(summary)
    for angle, column, side in (
        (a, c, s) for a in angles for c, s in a.sides.items() if s in ("", *test.sides)
    ):
        figures, name = summary["angles"][column], f"{side} {angle.title}".strip().capitalize()
        # Another attempt would be refused for these again.
        if figures["refused_share"].keys() & {"not_observable", "outside_model"}:
            continue
        if figures["measured_share"] < 1 - MUCH_REFUSED:
            gaps.append(f"{name} was measured in {figures['measured_share']:.0%} of the frames.")
        for end, seen in (("greatest", figures["greatest_seen"]), ("least", figures["least_seen"])):
            if seen or not test.aims_at(angle, end):
                continue
            if test.stands_at(end):
                remarks.append(f"{name}: the standing end was unclear, so its range may be greater.")
            else:
                direction = f"{side} {end_names(angle)[end] or angle.title}".strip().capitalize()
                gaps.append(f"{direction}: its peak was not seen.")
    return _Doubts(other_side_moved(test, summary) or "", next(iter(gaps), ""), next(iter(remarks), ""))
