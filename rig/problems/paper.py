"""Notes as a patient's printed copy words them."""

import re
from collections.abc import Iterable, Mapping

from rig.problems.problem import Problem, StoredProblem

_IDENTIFIER = re.compile(r"\b([a-z]+(?:_[a-z0-9]+)+?)(?:_([lr]))?\b")
_SIDES = {"l": "left ", "r": "right ", None: ""}


def in_words(text: str) -> str:
    """With each column or joint spelt out, so that `knee_flexion_l` reads "left knee flexion"."""
    return _IDENTIFIER.sub(lambda name: _SIDES[name[2]] + name[1].replace("_", " "), text)


def for_paper(
    notes: Iterable[str], findings: Iterable[StoredProblem], called: Mapping[str, str] | None = None
) -> list[str]:
    """A page's stored notes, without those that only concern the lab. `called` renames trials."""
    worded = {finding["text"]: _worded(Problem.restored(finding), called or {}) for finding in findings}
    return list(dict.fromkeys(filter(None, (worded.get(note, note) for note in notes))))


def _worded(note: Problem, called: Mapping[str, str]) -> str:
    text = in_words(note.with_texts(lambda text: called.get(text, text)).worded("paper"))
    # Only the trial's name is left of a note about a trial, if the note itself is not printed.
    return "" if text.endswith(":") else text
