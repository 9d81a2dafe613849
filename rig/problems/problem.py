"""The value that an error or a note carries, and how it is stored."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self, TypedDict

from rig.problems.catalogue import Reader, entries
from rig.problems.template import filled


class StoredProblem(TypedDict):
    code: str
    text: str
    """As a page worded it then, for whoever does not know the code."""
    fields: dict[str, Any]


@dataclass(frozen=True, init=False)
class Problem:
    """Something to tell the user. `str()` words it for a terminal, and `text` for a page."""

    code: str
    """Its entry in the catalogue: `camera_moved`."""
    fields: Mapping[str, Any]
    """Its names and figures, as JSON holds them. A problem among them is a dict of `code` and `fields`."""

    def __init__(self, code: str, /, **fields: object) -> None:
        object.__setattr__(self, "code", code)
        object.__setattr__(self, "fields", {name: _as_json(value) for name, value in fields.items()})

    @classmethod
    def of(cls, thing: object) -> "Problem":
        """The problem in any error or message. One that has no entry reads as its own sentence.

        Our libraries word their errors themselves. Where the catalogue has a step to add, the error has a
        `code` and `fields`, and its sentence is the field `said`.
        """
        if isinstance(problem := getattr(thing, "problem", thing), Problem):
            return problem
        code, fields = getattr(thing, "code", None), getattr(thing, "fields", None)
        if isinstance(code, str) and isinstance(fields, Mapping) and code in entries():
            return Problem(code, **{**fields, "said": str(thing)})
        return Problem("text", text=str(thing))

    @classmethod
    def restored(cls, stored: StoredProblem | str) -> "Problem":
        """What `stored` gave, or an earlier release's sentence. If it can't be worded, it keeps its text."""
        if isinstance(stored, str):
            return Problem("text", text=stored)
        with suppress(LookupError, TypeError, ValueError, RecursionError):
            problem = Problem(stored["code"], **stored["fields"])
            if str(problem) and problem.text:
                return problem
        return Problem("text", text=stored["text"])

    def stored(self) -> StoredProblem:
        """As JSON holds it. Bytes of a file's name that are not UTF-8 become question marks."""
        return StoredProblem(code=self.code, text=self.text, fields=dict(self.with_texts(_as_utf8).fields))

    def worded(self, reader: Reader) -> str:
        def nested(inner: Mapping[str, Any]) -> str:
            return filled(entries()[inner["code"]].template(reader), inner["fields"], nested)

        return nested({"code": self.code, "fields": self.fields}).strip()

    @property
    def text(self) -> str:
        return _as_utf8(self.worded("page"))

    def with_texts(self, change: Callable[[str], str]) -> Self:
        """With every text among its fields changed, as when an output must not show a subject's name."""
        return type(self)(self.code, **{name: _changed(value, change) for name, value in self.fields.items()})

    def __str__(self) -> str:
        return self.worded("terminal")

    def __hash__(self) -> int:
        return hash(self.code)


def for_terminal(notes: Iterable[str], findings: Iterable[StoredProblem]) -> list[str]:
    """A page's stored notes, with each that is among its `findings` worded for a terminal."""
    worded = {finding["text"]: str(Problem.restored(finding)) for finding in findings}
    return [worded.get(note, note) for note in notes]


def _as_json(value: Any) -> Any:
    if isinstance(value, BaseException):
        value = Problem.of(value)
    if isinstance(value, Problem):
        return {"code": value.code, "fields": value.fields}
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers, which are not imported for this.
        value = value.tolist()
    if value is None or type(value) in (bool, int, float):
        return value
    if isinstance(value, Mapping):
        return {str(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [_as_json(item) for item in value]
    return str(value)


def _changed(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: item if key == "code" else _changed(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_changed(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _as_utf8(text: str) -> str:
    return text.encode(errors="replace").decode()
