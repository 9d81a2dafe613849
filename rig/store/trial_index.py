"""Every trial under a folder, as a list shows it, kept up with the disk without reading all of it again."""

import os
import re
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from capture import CaptureError, manifest
from capture.atomic import atomic_write
from capture.manifest import CameraRecord, Manifest, read_manifest
from rig.errors import RigError
from rig.model.summary import Recipe
from rig.problems import Problem
from rig.store import amendments
from rig.store.amendments import Amendments, name_of, read_amendments
from rig.store.recipes import given_labels, recipe_now
from rig.store.trials import find_trials

_CACHE, _CACHE_VERSION = ".trial-index.json", 2
# Fewer are read in an instant, so their folder is spared the cache.
_CACHED_FROM = 200
_NOT_TRIALS = ("results", "calibration", "calibrations")


class Listing(msgspec.Struct, frozen=True):
    """One trial. Paths are text, from the index's root."""

    folder: str
    results: str
    stamps: tuple[int, ...] = ()
    """The times and sizes of the files that the rest was read from."""
    name: str = ""
    """What pages call it, which is its folder's name without any label that was mended."""
    labels: dict[str, str] = {}
    """As amended."""
    started: str = ""
    """In ISO form, or only its date. Empty if unknown."""
    seconds: float | None = None
    ended: str = "complete"
    cameras: int = 0
    incomplete: list[CameraRecord] = []
    """The cameras that lost frames, or gave none."""
    warnings: list[str] = []
    amendments: Amendments = Amendments()
    measured: bool = False
    """It has results, which may be out of date."""
    versions: dict[str, str] = {}
    """Of what measured them."""
    fault: str = ""
    """Why its files can't be read, in a page's words."""

    @property
    def date(self) -> str:
        return self.started[:10]

    @property
    def results_stamps(self) -> tuple[int, ...]:
        """The time and size of its `summary.json`."""
        return self.stamps[-2:]

    @property
    def subject(self) -> str:
        return self.labels.get("subject", "").strip()


class _Summary(msgspec.Struct):
    labels: dict[str, str] = {}
    settings: dict[str, Any] = {}
    inputs: dict[str, str] = {}
    versions: dict[str, str] = {}
    recipe: Recipe | None = None


class _Cache(msgspec.Struct):
    version: int
    trials: list[Listing]


class TrialIndex:
    """Safe from any thread."""

    def __init__(self, root: Path) -> None:
        self.root = root.absolute()
        self.complete = False
        """Every trial has been seen at least once."""
        self._trials: dict[str, Listing] = {}
        self._scanning, self._next_scan_s = threading.Lock(), 0.0

    def trials(self) -> list[Listing]:
        """As last seen."""
        return list(self._trials.copy().values())

    def get(self, folder: str) -> Listing | None:
        """A known trial as it is on the disk now."""
        known = self._trials.get(folder)
        return known and self._look(known.folder, known.results)

    def add(self, folder: Path) -> Listing:
        """One of our own trials, which need not wait for a scan, nor lie under the root."""
        name = self._name(folder.absolute())
        return self._look(name, f"{name}/results")

    def scan_if_due(self) -> None:
        """In the background, which then rests for twenty times as long as it took."""

        def scan() -> None:
            started_s = time.monotonic()
            try:
                self.scan()
            finally:
                self._next_scan_s = time.monotonic() + min(2 + 20 * (time.monotonic() - started_s), 60)
                self._scanning.release()

        if time.monotonic() >= self._next_scan_s and self._scanning.acquire(blocking=False):
            threading.Thread(target=scan, name="trial index", daemon=True).start()

    def scan(self) -> None:
        if not self.complete:
            self._trials = {trial.folder: trial for trial in self._cached()} | self._trials
        before = self._trials.copy()
        ours, others = _walk(str(self.root))
        # Our folders begin with their date, so that today's appear first.
        places = [(name, f"{name}/results") for name in sorted(map(self._name, ours), reverse=True)]
        places += self._foreign(others)
        for place in places:
            self._look(*place)
        for gone in before.keys() - {folder for folder, _ in places}:
            if not (self.root / gone / manifest.FILE_NAME).exists():
                self._trials.pop(gone, None)
        self.complete = True
        if self._trials != before and max(len(before), len(places)) >= _CACHED_FROM:
            with suppress(OSError, UnicodeError), atomic_write(self.root / _CACHE) as draft:
                draft.write_bytes(msgspec.json.encode(_Cache(_CACHE_VERSION, self.trials())))

    def _cached(self) -> list[Listing]:
        with suppress(OSError, msgspec.DecodeError):
            cache = msgspec.json.decode((self.root / _CACHE).read_bytes(), type=_Cache)
            if cache.version == _CACHE_VERSION:
                paths = ((trial, f"/{trial.folder}/{trial.results}") for trial in cache.trials)
                return [trial for trial, path in paths if not re.search(r"/\.\./|//|[:\\]", path)]
        return []

    def _foreign(self, folders: Iterable[str]) -> list[tuple[str, str]]:
        places = []
        for folder in folders:
            with suppress(OSError):
                places += [(self._name(t.path), self._name(t.results)) for t in find_trials(Path(folder))]
        return places

    def _name(self, path: str | Path) -> str:
        return "." if str(path) == str(self.root) else str(path).removeprefix(f"{self.root}{os.sep}")

    def _look(self, folder: str, results: str) -> Listing:
        files = (
            f"{folder}/{manifest.FILE_NAME}",
            f"{folder}/{amendments.FILE_NAME}",
            f"{results}/summary.json",
        )
        # pathlib would take three times as long as the disk does.
        stamps = tuple(n for file in files for n in _stamp(os.path.join(self.root, file)))  # noqa: PTH118
        known = self._trials.get(folder)
        if known is None or known.stamps != stamps:
            known = self._trials[folder] = _read(self.root, Listing(folder, results, stamps))
        return known


def stamps_in(*folders: Path) -> list[tuple[str, int, int]]:
    """The name, time and size of each file that lies directly in these folders."""
    stamps = []
    for folder in folders:
        with suppress(OSError), os.scandir(folder) as entries:
            stamps += [(entry.name, *_stamp(entry.path)) for entry in entries if entry.is_file()]
    return sorted(stamps)


def _stamp(file: str) -> tuple[int, int]:
    try:
        status = os.stat(file)  # noqa: PTH116
    except OSError:
        return 0, 0
    return status.st_mtime_ns, status.st_size


def _walk(folder: str, depth: int = 8) -> tuple[list[str], list[str]]:
    """Our trials, and the largest folders that hold none, in which other tools' may lie."""
    if any(_stamp(f"{folder}/{manifest.FILE_NAME}")):
        return [folder], []
    ours: list[str] = []
    others: list[str] = []
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries if depth else ():
            if entry.is_dir() and not entry.name.startswith(".") and entry.name.lower() not in _NOT_TRIALS:
                found = _walk(entry.path, 0 if entry.is_symlink() else depth - 1)
                ours += found[0]
                others += found[1]
    return (ours, others) if ours else ([], [folder])


def _read(root: Path, trial: Listing) -> Listing:
    folder, recorded, amended = root / trial.folder, Manifest(ended="complete"), Amendments()
    summary, given, fault = {}, {}, ""
    with suppress(OSError, msgspec.DecodeError):
        stored = msgspec.json.decode((root / trial.results / "summary.json").read_bytes(), type=_Summary)
        summary = msgspec.structs.asdict(stored)
    try:
        recorded = read_manifest(folder) or recorded
        amended = read_amendments(folder)
        # Another tool's trial has only the labels that its replay was given.
        given = given_labels(summary, recipe_now(summary, folder, amended)) if summary else {}
    except (CaptureError, RigError, OSError) as error:
        fault = Problem.of(error).text
    labels = amended.relabel(recorded.labels | given)
    day = re.match(r"\d{4}-\d\d-\d\d", folder.name)
    return replace(
        trial,
        name=name_of(folder, folder.name, labels.get("subject", "")).encode(errors="replace").decode(),
        labels=labels,
        started=recorded.started or (day[0] if day else ""),
        seconds=recorded.stopped_ns and (recorded.stopped_ns - recorded.started_ns) / 1e9,
        ended=recorded.ended,
        cameras=len(recorded.cameras),
        incomplete=[camera for camera in recorded.cameras if camera.frames_lost or not camera.frames_stored],
        warnings=recorded.warnings,
        amendments=amended,
        measured=bool(summary),
        versions=summary.get("versions", {}),
        fault=fault,
    )
