"""Whether results are up to date: the one test, for replays, studies, gait pages, sheets and the console.

A result follows from its recording, its calibration, its settings and the trial's amendments. A fingerprint
lists all of them, and results are current while the fingerprint that they record is the trial's.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from capture import manifest
from capture.manifest import Manifest, read_manifest
from rig.formats.hashes import file_hash
from rig.model.result import Provenance
from rig.model.summary import Summary, this_version
from rig.store.amendments import Amendments, name_of, read_amendments
from rig.store.corrections import corrections_on_record
from rig.store.event_tables import is_newer_than_figures, recordings_in, tables_in
from rig.store.mends import MENDS, mend_hashes
from rig.store.recipes import CHOICES, given_labels, path_at, recipe_now
from rig.store.results import DamagedResultsError, read_summary, result_folders, whole_results
from rig.store.signal_files import PREFIX, hashes_since, signal_files
from rig.store.staging import altered_files

OWN_CALIBRATION = "calibration file"
"""The input that is the file's own bytes, where a trial keeps its calibration in its folder."""
EVENTS = "set of events"
_IMPLIED = (
    ("skeleton", "skeleton file"),
    ("calibration", OWN_CALIBRATION),
    ("version", OWN_CALIBRATION),
    ("version", "trial name"),
)
"""Where the first of a pair has changed, the second follows from that, and a message doesn't name it."""

Fingerprint = Mapping[tuple[str, str], Any]
"""By the stage that it decides, `measurement` or `analysis`, and by the name that a message gives it."""


@dataclass(frozen=True)
class Changes:
    """How results differ from those that their trial would give now. Empty, they are up to date."""

    absent: bool = False
    """There are none, or they can't be read."""
    altered: tuple[str, ...] = ()
    """Their own files that were edited or deleted."""
    measurement: tuple[str, ...] = ()
    """What points and angles depend on."""
    analysis: tuple[str, ...] = ()
    """What only the analyses and the pages depend on."""

    def __bool__(self) -> bool:
        return self.need_measuring or bool(self.analysis)

    @property
    def need_measuring(self) -> bool:
        return self.absent or bool(self.altered or self.measurement)

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.measurement, *self.analysis)


def fingerprint(origin: Provenance) -> Fingerprint:
    inputs = {"skeleton file" if name == "skeleton" else name: d for name, d in origin.inputs.items()}
    analysis = {
        "exercise": inputs.pop("exercise", None),
        **{label: text or None for label, text in origin.labels.items()},
        "trial name": origin.name.encode(errors="replace").decode(),
        "mark of void": origin.void or None,
        EVENTS: list(origin.corrections) or None,
    }
    measurement = {**inputs, **origin.settings, "version": origin.version or this_version()}
    stages = {"measurement": measurement, "analysis": analysis}
    return {(s, name): v for s, values in stages.items() for name, v in values.items() if v is not None}


def differences(now: Provenance, then: Provenance) -> Changes:
    first, second = fingerprint(now), fingerprint(then)
    keys = [key for key in {**first, **second} if first.get(key) != second.get(key)]
    for cause, effect in _IMPLIED:
        keys = [key for key in keys if key[1] != effect or ("measurement", cause) not in keys]
    return Changes(
        measurement=tuple(name for stage, name in keys if stage == "measurement"),
        analysis=tuple(name for stage, name in keys if stage == "analysis"),
    )


def changes_in(out: Path, now: Provenance) -> Changes:
    """How the results in `out` differ from those that would come from `now`."""
    if not (summary := stored_summary(out)):
        return Changes(absent=True)
    changes = replace(
        differences(now, provenance_of(summary)), altered=tuple(altered_files(whole_results(out)))
    )
    if EVENTS not in changes.analysis and any(map(is_newer_than_figures, tables_in(out))):
        return replace(changes, analysis=(*changes.analysis, EVENTS))
    return changes


def changes_since(out: Path, trial: Path | None) -> Changes:
    """What has happened to a trial and to its results since they were made, if they were."""
    summary = stored_summary(out)
    return changes_in(out, as_amended(summary, out, trial)) if summary else Changes(absent=True)


def stored_summary(out: Path) -> Summary | None:
    """The first person's; None unless everyone's can be read."""
    folders = [out] if (out / "summary.json").is_file() else result_folders(out)
    try:
        return next(iter([read_summary(folder) for folder in folders]), None)
    except DamagedResultsError:
        return None


def provenance_of(summary: Summary) -> Provenance:
    """What results say that they came from."""
    return Provenance(
        summary["name"],
        summary["labels"],
        summary["settings"],
        summary["inputs"],
        recorded=summary.get("recorded", ""),
        void=summary.get("void", False),
        corrections=summary.get("corrections", ()),
        recipe=summary.get("recipe"),
        version=summary["versions"]["surround-rig"],
    )


def as_amended(summary: Summary, out: Path, trial: Path | None) -> Provenance:
    """What results would come from if they were made as before, with what is on their trial's record now.

    The recording is not read again, since nothing changes one. Nor is a calibration that trials share: the
    next one is for cameras that have been moved. `trial` is None for results that lie apart from theirs.
    """
    then, recordings = provenance_of(summary), recordings_in(summary["inputs"], summary["name"])
    corrections = corrections_on_record(trial, whole_results(out), recordings, then.corrections)
    if trial is None:
        return replace(then, corrections=corrections)
    amended, recorded = read_amendments(trial), (read_manifest(trial) or Manifest()).labels
    recipe = recipe_now(summary, trial, amended)
    labels = amended.relabel(recorded | given_labels(summary, recipe))
    files = {manifest.FILE_NAME: trial / manifest.FILE_NAME}
    files |= {OWN_CALIBRATION: path_at(trial, recipe["calibration"])} if "calibration" in recipe else {}
    hashes = {name: file_hash(file) for name, file in files.items() if name in then.inputs and file.is_file()}
    inputs = {name: digest for name, digest in then.inputs.items() if name != MENDS or amended.mends}
    renamed = "subject" in amended.labels or labels.get("subject") != then.labels.get("subject")
    return replace(
        then,
        name=name_of(trial, subject=labels.get("subject", "")) if renamed else then.name,
        labels=labels,
        settings={**then.settings, **_choices(recipe, amended, then.settings.get("people", 1))},
        inputs=_with_signals_now(inputs | hashes | mend_hashes(amended.mends), summary, out, trial),
        void=amended.void,
        corrections=corrections,
        recipe=then.recipe and recipe,
    )


def _with_signals_now(inputs: dict[str, str], summary: Summary, out: Path, trial: Path) -> dict[str, str]:
    """A plate's file is often exported, and put in the trial's folder, after the trial was first measured."""
    recipe = summary.get("recipe")
    if not recipe or "signals" in recipe or "signals" in summary["settings"]:
        return inputs
    others = {name: digest for name, digest in inputs.items() if not name.startswith(PREFIX)}
    return others | hashes_since(signal_files(trial), inputs, out)


def _choices(recipe: Mapping[str, Any], amended: Amendments, people: int) -> dict[str, Any]:
    """The span and the person, as `ReplayOptions.over` settles them."""
    if "start_s" in recipe or "end_s" in recipe:
        return {name: recipe.get(name) for name in CHOICES}
    person = recipe.get("person") or (amended.person if people == 1 else None)
    return {"start_s": amended.start_s, "end_s": amended.end_s, "person": person}
