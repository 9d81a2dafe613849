"""Marking a visit's sheet as out of date once one of its trials has changed. Its figures stay as they are."""

import hashlib
import json
import logging
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from capture import CaptureError
from capture.atomic import atomic_write
from capture.manifest import Manifest, read_manifest
from rig.errors import RigError
from rig.problems import Problem
from rig.store.amendments import read_amendments
from rig.store.corrections import with_unread_edits
from rig.store.event_tables import recordings_in
from rig.store.fingerprint import EVENTS, as_amended, fingerprint, stored_summary
from rig.store.recipes import CHOICES
from rig.store.staging import our_files
from rig.store.trials import recording_sizes

log = logging.getLogger(__name__)

OUT_OF_DATE = "A trial on it has been relabelled, voided, corrected or measured again since it was made."
_NOTICE = (
    '<div class="notice warn" id="out-of-date" role="alert"><b>This sheet is out of date.</b> '
    f"{OUT_OF_DATE} Make it again.</div>\n"
)
_FOLDERS_ABOVE = 3
"""Sheets are looked for this far above a trial: in its subject's folder, the trials' and the lab's."""


def key_of(trial: Path) -> str:
    """Stands for a trial in a sheet. It names nobody, and outlives a move of the lab's folder."""
    return _digest([trial.resolve().name.encode(errors="replace").decode(), recording_sizes(trial)])


def state_of(trial: Path) -> list[str]:
    """A digest of what is on a trial's record and, if it has results, one of their fingerprint."""
    amended, results = read_amendments(trial), trial / "results"
    events, measured = amended.events, []
    if summary := stored_summary(results):
        events = with_unread_edits(events, results, recordings_in(summary["inputs"], summary["name"]))
        parts = fingerprint(as_amended(summary, results, trial))
        measured = [_digest({name: value for (_, name), value in parts.items() if name != EVENTS})]
    labels = amended.relabel((read_manifest(trial) or Manifest()).labels)
    return [_digest([labels, amended.void, events, *(getattr(amended, name) for name in CHOICES)]), *measured]


def mark_sheets(trial: Path, near: Iterable[Path] = ()) -> None:
    """Bring the mark up to date on each sheet of this trial that lies near it, or `near` these folders."""
    if not trial.is_dir():
        return
    folders = {folder.resolve() for folder in (*trial.resolve().parents[:_FOLDERS_ABOVE], *near)}
    files = {file for f in folders for where in ("*", "visits/*") for file in f.glob(f"{where}/visit.json")}
    key = key_of(trial) if files else ""
    for file in sorted(files):
        try:
            _mark(file, trial, key)
        except (OSError, RigError, CaptureError) as error:
            log.warning(Problem("sheet_not_marked", folder=file.parent, cause=error))


def _mark(file: Path, trial: Path, key: str) -> None:
    text = file.read_bytes()
    if (key.encode() not in text and b'"made_from"' in text) or not our_files(file.parent, "visit"):
        return
    # A sheet that is damaged is refused by whoever reads it.
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        sheet = json.loads(text)
        marks = set(sheet.pop("out_of_date", ()))
        now = marks | {key} if _has_changed(sheet, file.parent, trial, key) else marks - {key}
        if now != marks:
            page = (file.parent / "visit.html").read_text(encoding="utf-8").replace(_NOTICE, "")
            with atomic_write(file.parent / "visit.html") as draft:
                marked = re.sub("(?<=<body>\n)", _NOTICE, page, count=1) if now else page
                draft.write_text(marked, encoding="utf-8", newline="\n")
            with atomic_write(file) as draft:
                content = json.dumps(sheet | ({"out_of_date": sorted(now)} if now else {}), indent=2)
                draft.write_text(content + "\n", encoding="utf-8", newline="\n")


def _has_changed(sheet: dict[str, Any], folder: Path, trial: Path, key: str) -> bool:
    if "made_from" in sheet:
        return any(then != now for then, now in zip(sheet["made_from"][key], state_of(trial), strict=False))
    # A sheet from before 0.3.0 tells its trials only by its links, and their state only by their labels.
    for entry in sheet["trials"]:
        if entry["report"] and (folder / entry["report"]).resolve().is_relative_to(trial.resolve()):
            amended, then = read_amendments(trial), entry | {"subject": sheet["subject"]}
            labels = [name for name in ("subject", "movement", "side") if name in amended.labels]
            return amended.void or any(amended.labels[n].casefold() != then[n].casefold() for n in labels)
    return False


def _digest(content: object) -> str:
    return hashlib.sha256(msgspec.json.encode(content, order="sorted")).hexdigest()[:16]
