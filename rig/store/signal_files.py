"""The files of signals that lie with a trial, and their part in its fingerprint."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from capture.signals import FOLDER
from rig.formats.hashes import file_hash
from rig.formats.signals import SUFFIXES
from rig.formats.signals.labelled_plates import names_a_force
from rig.formats.signals.table import header_of
from rig.kinetics.emg import is_emg
from rig.store.staging import MANIFEST

PREFIX = "signals "
"""Before each file's name, among a result's inputs."""
NONE = "none"
"""In place of a file, it asks for no signals to be looked for."""

_KINDS = r"grf|forces?|plates?|fp|f|analogs?|emg|signals?"
_AFTER_NAME = re.compile(rf"([-_. ]({_KINDS})([-_. ]?\d+)?){{1,3}}$", re.IGNORECASE)
"""What follows a trial's name in that of a file beside it: `walk_grf.mot`, or Qualisys's `walk_f_2.tsv`."""
_HEADER_CHARACTERS = 8192
"""A MOT file has named its columns by then."""


def signal_files(trial: Path) -> list[Path]:
    """Those in a trial's folder or its `signals`. For a trial that is no folder, those named after it."""
    if trial.is_dir():
        return [*filter(_holds_signals, _files_in(trial)), *_files_in(trial / FOLDER)]
    # A folder of results has its points in several formats.
    if (trial.parent / MANIFEST).is_file():
        return []
    stem = trial.stem if trial.is_file() else trial.name
    beside = (path for path in _files_in(trial.parent, stem) if path != trial)
    return [path for path in beside if stem in (path.stem, trial_named_by(path)) and _holds_signals(path)]


def trial_named_by(path: Path) -> str:
    """The trial whose signals a file's name says that it holds. Empty if it says no such thing."""
    return path.stem[: found.start()] if (found := _AFTER_NAME.search(path.stem)) else ""


def signal_hashes(files: Iterable[Path]) -> dict[str, str]:
    hashes: dict[str, str] = {}
    for path in files:
        hashes[_name(path, hashes)] = file_hash(path)
    return hashes


def hashes_since(files: Iterable[Path], then: Mapping[str, str], written: Path) -> dict[str, str]:
    """As `signal_hashes`, but a file that has not been touched since `written` keeps its hash of then."""
    hashes: dict[str, str] = {}
    for path in files:
        name, facts = _name(path, hashes), path.stat()
        same = name in then and max(facts.st_mtime_ns, facts.st_ctime_ns) < written.stat().st_mtime_ns
        hashes[name] = then[name] if same else file_hash(path)
    return hashes


def _name(path: Path, taken: Mapping[str, str]) -> str:
    name = PREFIX + path.name.encode(errors="replace").decode()
    return f"{name} {len(taken) + 1}" if name in taken else name


def _files_in(folder: Path, start: str = "") -> list[Path]:
    try:
        paths = [path for path in folder.iterdir() if path.name.startswith(start)]
    except OSError:
        return []
    named = (
        path for path in paths if path.suffix.lower() in SUFFIXES and not path.name.startswith((".", "~$"))
    )
    return sorted(path for path in named if path.is_file())


def _holds_signals(path: Path) -> bool:
    """A table may hold anything, so its header must name a force or EMG."""
    if path.suffix.lower() in (".c3d", ".xdf"):
        return True
    if path.suffix.lower() in (".mot", ".sto"):
        with path.open(encoding="utf-8", errors="replace") as file:
            return any(map(names_a_force, file.read(_HEADER_CHARACTERS).partition("endheader")[2].split()))
    return any(names_a_force(channel.label) or is_emg(channel) for channel in header_of(path))
