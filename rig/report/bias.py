"""A lab's own correction, in words."""

from collections.abc import Iterable, Mapping
from typing import Any


def correction_text(*summaries: Mapping[str, Any]) -> str:
    """The line under a page's title, for results, gait summaries or a sheet's cells. Empty if none has one.

    It is on the patient's copy, so it names no file and no column.
    """
    applied = [summary["bias"] for summary in summaries if "bias" in summary]
    if not applied:
        return ""
    angles = _listed(column for bias in applied for column in bias["angles"])
    people = " and ".join(dict.fromkeys(str(bias["people"]) for bias in applied))
    where = "" if len(applied) == len(summaries) else f", in {len(applied)} of {len(summaries)} trials"
    return f"This lab's own correction, learnt from {people} people, was applied to {angles}{where}."


def _listed(columns: Iterable[str]) -> str:
    names = (column.removesuffix("_l").removesuffix("_r").replace("_", " ") for column in columns)
    *first, last = dict.fromkeys(names)
    return f"{', '.join(first)} and {last}" if first else last
