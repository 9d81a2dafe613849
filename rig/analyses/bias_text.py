"""A lab's own correction, in words."""

from collections.abc import Iterable, Mapping
from typing import Any

from rig.display import listed


def correction_text(*summaries: Mapping[str, Any]) -> str:
    """The line under a page's title, for results, gait summaries or a sheet's cells. Empty if none has one.

    It is on the patient's copy, so it names no file and no column.
    """
    applied = [summary["bias"] for summary in summaries if "bias" in summary]
    if not applied:
        return ""
    angles = _angle_names(column for bias in applied for column in bias["angles"])
    people = " and ".join(dict.fromkeys(str(bias["people"]) for bias in applied))
    where = "" if len(applied) == len(summaries) else f", in {len(applied)} of {len(summaries)} trials"
    return f"This lab's own correction of bias, learnt from {people} people, was applied to {angles}{where}."


def correction_lines(summary: Mapping[str, Any]) -> list[str]:
    """For a terminal or a file's header: also by how much, and what it leaves alone. In ASCII."""
    if "bias" not in summary:
        return []
    name, angles = summary["bias"]["name"], summary["bias"]["angles"]
    taken = ", ".join(f"{column} {angle['bias_deg']:+.1f}" for column, angle in angles.items())
    return [
        correction_text(summary),
        f"Degrees taken off by {name}: {taken}.",
        "Points, moments, ranges and velocities are the same without it.",
    ]


def _angle_names(columns: Iterable[str]) -> str:
    names = (column.removesuffix("_l").removesuffix("_r").replace("_", " ") for column in columns)
    return listed(dict.fromkeys(names))
