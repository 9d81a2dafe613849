"""Why a trial's last replay gave no results, kept in its folder so that the console can say so too."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from capture import CaptureError
from capture.atomic import atomic_write
from rig.errors import RigError
from rig.formats.hashes import file_hash
from rig.problems import Problem, StoredProblem
from rig.store import amendments
from rig.store.trials import TrialFiles

FILE_NAME = ".failure.json"

_VERSION = 1


class Failure(msgspec.Struct, frozen=True):
    message: str
    people: list[str] = []
    """A description of each, if one must be chosen."""
    amendments_hash: str = ""
    """The failure says nothing about a trial that has been amended since."""
    version: int = _VERSION
    stored: StoredProblem | None = None
    """Its code and fields. An earlier file has only the `message`."""

    @property
    def problem(self) -> Problem:
        return Problem.restored(self.stored or self.message)


@contextmanager
def noting_failure(trial: TrialFiles, out: Path) -> Iterator[None]:
    """Round a replay. One that writes anywhere but the trial's own results leaves the trial alone."""
    # The console reads these files while it records, and must not wait for the tracking to be imported.
    from rig.store.current import shown_problem
    from rig.tracking.subjects import WhichPersonError

    own = trial.path.is_dir() and out.resolve() == trial.results.resolve()
    try:
        yield
    except (RigError, CaptureError) as error:
        people = [c.description for c in error.candidates] if isinstance(error, WhichPersonError) else []
        stored = shown_problem(error, trial.path).stored()
        failure = Failure(stored["text"], people, stored=stored)
        if own:
            with suppress(OSError), atomic_write(trial.path / FILE_NAME) as draft:
                draft.write_bytes(
                    msgspec.json.encode(replace(failure, amendments_hash=_amendments_hash(trial.path)))
                )
        raise
    if own:
        with suppress(OSError):
            (trial.path / FILE_NAME).unlink()


def read_failure(trial: Path) -> Failure | None:
    with suppress(OSError, msgspec.DecodeError):
        failure = msgspec.json.decode((trial / FILE_NAME).read_bytes(), type=Failure)
        if (failure.version, failure.amendments_hash) == (_VERSION, _amendments_hash(trial)):
            return failure
    return None


def _amendments_hash(trial: Path) -> str:
    file = trial / amendments.FILE_NAME
    return file_hash(file) if file.is_file() else ""
