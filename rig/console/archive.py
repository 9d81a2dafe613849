"""The trials on disk as the page lists them, and what it can do to one. Nothing here deletes a recording."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote, unquote

from capture import CaptureError
from capture.take import Take
from rig.console.words import recorded_nothing, recording_faults
from rig.errors import InputError, RigError
from rig.model.summary import version_doubt
from rig.model.visit import TYPED
from rig.recording.replay_queue import ReplayQueue, Reply
from rig.recording.session import Session
from rig.recording.steps import LABELS, in_order
from rig.store.amendments import amend
from rig.store.settings import Settings
from rig.store.trial_index import Listing, TrialIndex, stamps_in
from rig.store.trial_search import matching

State = dict[str, Any]
Status = Literal[
    "recording", "saving", "processing", "empty", "person", "failed", "saved", "outdated", "processed"
]
BUSY = ("recording", "saving", "processing")

_OUTSIDE = "~outside"


class Archive:
    def __init__(
        self, root: Path, queue: ReplayQueue, settings: Settings, session: Session | None = None
    ) -> None:
        self.index, self.queue, self.settings = TrialIndex(root), queue, settings
        self._session, self._added = session, 0
        self._takes: dict[str, Take] = {}
        self._current: dict[str, tuple[object, bool]] = {}
        """By trial, the stamps of its files, and whether its results were up to date at those."""
        self._queued_at: dict[str, tuple[int, ...]] = {}
        """By trial, the stamps of its results when it was last sent to be processed."""

    def trials(self) -> list[Listing]:
        """All that are known, the latest first. Those that are to be shown go through `fresh`."""
        session = self._session
        # A recording has first call on the disk.
        if not (session and session.capture.recording and self.index.complete):
            self.index.scan_if_due()
        takes = session.trials if session else []
        for take in takes[self._added :]:
            self._takes[self.index.add(take.folder).folder] = take
        self._added = len(takes)
        return sorted(self.index.trials(), key=lambda trial: (trial.started, trial.folder), reverse=True)

    def fresh(self, trials: Iterable[Listing]) -> list[Listing]:
        return [now for trial in trials if (now := self.index.get(trial.folder))]

    def find(self, key: str) -> Listing:
        """Only ever one that the index has found, so that no text from a request becomes a path."""
        if trial := self.index.get(unquote(key, errors="surrogateescape")):
            return trial
        self.index.scan_if_due()
        if not self.index.complete:
            raise RigError("trials_still_being_read")
        raise InputError("trial_not_on_disk")

    def folder(self, trial: Listing) -> Path:
        return self.index.root / trial.folder

    def results(self, trial: Listing) -> Path:
        return self.index.root / trial.results

    def status(self, trial: Listing) -> Status:
        take, job = self._takes.get(trial.folder), self.queue.jobs.get(self.folder(trial))
        if take and not take.finished:
            return "recording" if self._session and self._session.capture.recording is take else "saving"
        if job and not job.done():
            return "processing"
        if recorded_nothing(trial):
            return "empty"
        # Processing may have ended since `trial` was read.
        trial = self.index.get(trial.folder) or trial if job else trial
        if trial.measured and self._is_current(trial):
            return "processed"
        if (reply := self._last_reply(trial)).failure:
            return "person" if reply.people else "failed"
        return "outdated" if trial.measured else "saved"

    def _is_current(self, trial: Listing) -> bool:
        """By its fingerprint, which is taken again only when one of the files that it covers has changed."""
        folder, results = self.folder(trial), self.results(trial)
        stamps = trial.stamps, stamps_in(folder, folder / "calibration", results, *results.glob("*/"))
        if self._current.get(trial.folder, (None,))[0] != stamps:
            from rig.store.fingerprint import changes_since

            try:
                self._current[trial.folder] = stamps, not changes_since(results, folder)
            except (RigError, CaptureError, OSError):
                self._current[trial.folder] = stamps, False
        return self._current[trial.folder][1]

    def _own_reply(self, trial: Listing) -> Reply | None:
        """That of this console's last attempt, unless the trial has been given new results since."""
        overtaken = trial.measured and trial.results_stamps != self._queued_at.get(trial.folder)
        return None if overtaken else self.queue.reply(self.folder(trial))

    def _last_reply(self, trial: Listing) -> Reply:
        """This console's own failure; or else one from the terminal, or from before a restart."""
        from rig.store.failures import read_failure

        if (reply := self._own_reply(trial)) and reply.failure:
            return reply
        failure = read_failure(self.folder(trial))
        return Reply(failure.problem, failure.people) if failure else Reply()

    def row(self, trial: Listing) -> State:
        status = self.status(trial)
        faults = [] if status in ("recording", "saving") else recording_faults(trial)
        # A replay that failed in the terminal says nothing against results that still hold.
        reply = self._last_reply(trial) if status == "failed" else self._own_reply(trial)
        if status != "empty" and reply and reply.failure and not reply.people:
            faults.append(reply.failure.text)
        return {
            "key": key_of(trial),
            "folder": trial.name,
            "labels": in_order({name: trial.labels.get(name, "") for name in LABELS}),
            "started": trial.started,
            "seconds": trial.seconds,
            "span_s": (trial.amendments.start_s, trial.amendments.end_s),
            "void": trial.amendments.void,
            "status": status,
            "faults": faults,
            "warning": version_doubt(trial.versions) if status == "processed" else "",
            "report": self.url(self.results(trial) / "report.html") if status == "processed" else None,
        }

    def details(self, trial: Listing) -> State:
        row = self.row(trial)
        reply = self._last_reply(trial) if row["status"] == "person" else self._own_reply(trial)
        return row | {
            "person": trial.amendments.person,
            "typed": {name: trial.labels.get(name, "") for name in TYPED},
            "measured": trial.measured,
            "results_stamp": str(trial.results_stamps),
            "history": trial.amendments.history,
            "people": reply.people if reply else [],
            "who_is_who": self.url(self.results(trial) / "who-is-who.jpg"),
        }

    def search(self, query: str, by_subject: bool, most: int) -> State:
        """The first trials that have every word of `query`, under a heading for each subject and day."""
        trials = self.trials()
        found = matching(trials, query)
        visits: dict[tuple[str, str], list[Listing]] = {}
        for trial in found:
            visits.setdefault((trial.subject.casefold(), trial.date), []).append(trial)
        shown, room = [], most
        for key in sorted(visits, key=lambda key: (not key[0], key[0])) if by_subject else visits:
            if room <= 0:
                break
            rows = [self.row(trial) for trial in self.fresh(visits[key][:room])]
            shown.append({"subject": visits[key][0].subject, "date": key[1], "trials": rows})
            room -= len(rows)
        return {"visits": shown, "found": len(found), "total": len(trials), "complete": self.index.complete}

    def amend(self, trial: Listing, labels: Mapping[str, str], settings: Mapping[str, Any]) -> None:
        """Put the change on record, and bring the results into line with it."""
        if not self.folder(trial).is_dir():
            raise InputError("trial_without_own_folder")
        if (settings.get("start_s") or 0) >= (trial.seconds or float("inf")):
            raise InputError("start_after_the_end", seconds=trial.seconds)
        from rig.store.sheet_marks import mark_sheets

        status = self.status(trial)
        amended = amend(self.folder(trial), labels, trial.labels, **settings)
        mark_sheets(self.folder(trial), [self.index.root, Path()])
        # Whoever only labels or voids a trial that has no results has not asked for that work.
        measuring = settings.keys() - {"void"}
        changed = {change.field for change in amended.history[len(trial.amendments.history) :]}
        news = changed if trial.measured or status == "processing" else changed - {"void"}
        if status not in ("recording", "saving", "empty") and (measuring or (news and status != "saved")):
            self.process(self.index.get(trial.folder) or trial, asked=False)

    def process(self, trial: Listing, ask_who: bool = False, asked: bool = True) -> None:
        """`asked` is false where it only follows an amendment, and must then change nothing else."""
        if self.status(trial) in ("recording", "saving"):
            raise RigError("trial_still_recording")
        self._queued_at[trial.folder] = trial.results_stamps
        self.queue.add(self.folder(trial), asked, ask_who)

    def url(self, file: Path) -> str:
        """Under the root it is the file's own path, so that the pages' links to each other hold."""
        for name, folder in self._mounts():
            if file.is_relative_to(folder):
                return quote(os.fsencode(Path("files", name, file.relative_to(folder)).as_posix()))
        return ""

    def file(self, url_path: str) -> Path | None:
        """The inverse of `url`, after `files/`."""
        parts = url_path.split("/")
        if any(not part or part.startswith(".") or Path(part).name != part for part in parts):
            return None
        mounts = dict(self._mounts())
        return (
            mounts[parts[0]].joinpath(*parts[1:]) if parts[0] in mounts else self.index.root.joinpath(*parts)
        )

    def _mounts(self) -> list[tuple[str, Path]]:
        """`--out` puts a session's trials outside the root."""
        takes = enumerate(self._session.trials if self._session else [])
        return [("", self.index.root), *((f"{_OUTSIDE}{n}", take.folder.absolute()) for n, take in takes)]


def key_of(trial: Listing) -> str:
    """What the page calls it. A folder's name need not be text that JSON can hold."""
    return quote(os.fsencode(trial.folder), safe="")
