"""What outputs call a trial. The subject is a label, which can be mended, so it is no part of that."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from rig.model.summary import Summary
from rig.problems import Problem, StoredProblem

_LABELLED_FOLDER = re.compile(r"(?<!\d)(\d{4}-\d\d-\d\d_\d{6})_[\w-]+")
"""Before 0.3.0, `rig capture` put the labels after the date and time."""
_DATE_AND_TIME = r"\d{4}-\d\d-\d\d(?:_\d{6}(?:-\d+)?)?"


def without_labels(text: str) -> str:
    """A name, path or message, with each such folder's name cut to its date and time."""
    return _LABELLED_FOLDER.sub(r"\1", text)


def trial_name(folder: str, former_subjects: Iterable[str] = ()) -> str:
    """For a folder of this name or path. Any subject who was found to be wrong is taken out of it."""
    name = cut = without_labels(folder)
    for subject in former_subjects:
        if words := re.findall(r"[^\W_]+", subject):
            spelling = r"[\W_]*".join(map(re.escape, words))
            # A date is matched first and put back, so that a subject called 11 takes no month out of it.
            pattern = rf"({_DATE_AND_TIME})|(?<![^\W_]){spelling}(?![^\W_])[\W_]*"
            name = re.sub(pattern, r"\1", name, flags=re.IGNORECASE)
    return name if name == cut else name.lstrip("_- ").rstrip("_- /") or "trial"


def named_apart(names: Sequence[str]) -> list[str]:
    """Trials that share a name are numbered, in the order given."""
    counts, seen, numbered = Counter(names), Counter[str](), []
    for name in names:
        seen[name] += 1
        numbered.append(f"{name} ({seen[name]})" if counts[name] > 1 else name)
    return numbered


def _with_wildcards(text: str) -> str:
    """A note may give a command to type, in which the shell's wildcard still finds the folder."""
    return _LABELLED_FOLDER.sub(r"\1*", text)


def _fields_without_labels(note: StoredProblem) -> dict[str, Any]:
    return dict(Problem(note["code"], **note["fields"]).with_texts(_with_wildcards).fields)


def with_plain_names(summary: Summary) -> Summary:
    """Results from before 0.3.0 call their trial, and the one that gave zero, by the whole folder's name."""
    summary = summary.copy()
    summary["name"] = without_labels(summary["name"])

    summary["notes"] = list(map(_with_wildcards, summary["notes"]))
    summary["findings"] = [
        {**note, "text": without_labels(note["text"]), "fields": _fields_without_labels(note)}
        for note in summary["findings"]
    ]
    if zero := summary["neutral"]:
        summary["neutral"] = {**zero, "trial": without_labels(zero["trial"])}
    return summary
