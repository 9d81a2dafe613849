"""`amendments.toml`: what was decided about a trial after it was recorded. The recording is never changed."""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from capture.atomic import atomic_write
from capture.errors import BadInputError
from capture.manifest import Manifest, read_manifest
from capture.toml_files import read_toml, toml_text
from rig.errors import InputError
from rig.model.corrections import Correction
from rig.model.mends import Mend
from rig.store.trial_names import trial_name

VERSION = 2
FILE_NAME = "amendments.toml"

_LATEST_S = 1e9
_Seconds = Annotated[float, msgspec.Meta(ge=0, lt=_LATEST_S)]
_writing = threading.Lock()


class Amendment(msgspec.Struct, frozen=True):
    """Of one label or setting. An empty text means that it was not set."""

    at: str
    field: str
    before: str
    after: str


class Amendments(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    version: int = VERSION
    void: bool = False
    """The attempt does not count: it is left out of studies and visits."""
    start_s: _Seconds | None = None
    end_s: _Seconds | None = None
    person: Annotated[int, msgspec.Meta(ge=1)] | None = None
    """As `--person` counts them, within the span."""
    labels: dict[str, str] = {}
    """In place of the recorded ones. An empty one takes the label away."""
    events: list[Correction] = []
    """Corrections to the gait events of everyone in the recording. Version 1 had none."""
    mends: list[Mend] = []
    """Changes to the keypoints of everyone in the recording. Version 1 had none."""
    history: list[Amendment] = []

    def __post_init__(self) -> None:
        if self.end_s is not None and self.end_s <= (self.start_s or 0):
            raise ValueError("The end must come after the start")

    def decides(self, setting: str) -> bool:
        """Whether it is set, or was set and has been taken back."""
        return getattr(self, setting) is not None or any(change.field == setting for change in self.history)

    def relabel(self, recorded: Mapping[str, str]) -> dict[str, str]:
        """The labels that hold now."""
        return {name: text for name, text in {**recorded, **self.labels}.items() if text}


def read_amendments(trial: Path) -> Amendments:
    """Those in a trial's folder. A trial without the file, or that is no folder, has none."""
    path = trial / FILE_NAME
    if not path.is_file():
        return Amendments()
    try:
        return msgspec.convert(read_toml(path, VERSION), Amendments)
    except BadInputError as error:
        raise InputError(error) from error
    except msgspec.ValidationError as error:
        raise InputError("amendments_unreadable", path=path, cause=error) from error


def name_of(trial: Path, folder: str | None = None, subject: str | None = None) -> str:
    """What outputs call a trial: its folder's name, without any subject who has since been replaced.

    `folder` is its path within a study. `subject` is the one that holds, if a flag may have given another.
    """
    former = []
    with suppress(InputError, BadInputError, OSError):
        amended, recorded = read_amendments(trial), (read_manifest(trial) or Manifest()).labels
        subject = amended.relabel(recorded).get("subject", "") if subject is None else subject
        names = [recorded.get("subject", ""), *(c.before for c in amended.history if c.field == "subject")]
        former = [name for name in names if name.casefold() != subject.casefold()]
    return trial_name(folder or (trial.stem if trial.is_file() else trial.absolute().name), former)


def amend(
    trial: Path,
    labels: Mapping[str, str] | None = None,
    shown: Mapping[str, str] | None = None,
    **settings: Any,
) -> Amendments:
    """Change `labels`, `void`, `start_s`, `end_s` or `person`, and put the earlier values on record.

    `shown` are the labels that the user saw, where some came from a replay's flags and not from the trial.
    """

    def changed(before: Amendments) -> Amendments:
        values = dict(settings)
        _check(values)
        if any(values.get(end, getattr(before, end)) != getattr(before, end) for end in ("start_s", "end_s")):
            # People are numbered within the span, so the old number could now be a bystander's.
            values.setdefault("person", None)
        labelled = before.relabel((read_manifest(trial) or Manifest()).labels if shown is None else shown)
        relabelled = {name: text for name, text in (labels or {}).items() if text != labelled.get(name, "")}
        changes = [(name, labelled.get(name, ""), text) for name, text in relabelled.items()]
        changes += [(name, _text(getattr(before, name)), _text(value)) for name, value in values.items()]
        history = [Amendment(_now(), *change) for change in changes if change[1] != change[2]]
        after = replace(before, labels=before.labels | relabelled, history=before.history + history)
        try:
            return msgspec.convert(msgspec.to_builtins(after) | values, Amendments)
        except msgspec.ValidationError as error:
            raise InputError("amendment_refused", cause=error) from error

    return _rewrite(trial, changed)


def _check(settings: Mapping[str, Any]) -> None:
    """The file's own limits would refuse these too, but in a programmer's words."""
    if (person := settings.get("person")) is not None and person < 1:
        raise InputError("person_below_one")
    for end in "start_s", "end_s":
        if (time_s := settings.get(end)) is not None and not 0 <= time_s < _LATEST_S:
            raise InputError("amended_time_outside_trial", time_s=time_s)


def amend_events(
    trial: Path,
    correct: Callable[[Sequence[Correction]], list[Correction]],
    changes: Sequence[tuple[str, str]],
) -> None:
    """Pass the corrections through `correct`. `changes` word that for the history, as before and after."""

    def changed(before: Amendments) -> Amendments:
        if (events := correct(before.events)) == before.events:
            return before
        history = [Amendment(_now(), "events", *change) for change in changes]
        return replace(before, events=events, history=before.history + history)

    _rewrite(trial, changed)


def amend_mends(
    trial: Path, change: Callable[[list[Mend]], list[Mend]], words: Callable[[Mend], str]
) -> None:
    """Pass the mends through `change`. The history gets each that comes or goes, in `words`."""

    def changed(before: Amendments) -> Amendments:
        mends = change(before.mends)
        history = [Amendment(_now(), "mends", words(mend), "") for mend in before.mends if mend not in mends]
        history += [Amendment(_now(), "mends", "", words(mend)) for mend in mends[len(before.mends) :]]
        return replace(before, mends=mends, history=before.history + history)

    _rewrite(trial, changed)


def _rewrite(trial: Path, changed: Callable[[Amendments], Amendments]) -> Amendments:
    """The console and a replay may both write. Whichever finds that the other came between begins again."""
    with _writing:
        while (after := changed(before := read_amendments(trial))) != before:
            after = replace(after, version=VERSION)
            tables = {name: value for name, value in msgspec.to_builtins(after).items() if value != []}
            with suppress(_OvertakenError):
                with atomic_write(trial / FILE_NAME) as draft:
                    draft.write_text(toml_text(tables), encoding="utf-8", newline="\n")
                    if read_amendments(trial) != before:
                        raise _OvertakenError
                break
        return after


class _OvertakenError(Exception):
    """The file changed while its next version was being written."""


def _now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


def _text(value: object) -> str:
    return "yes" if value is True else "" if value is None or value is False else str(value)
