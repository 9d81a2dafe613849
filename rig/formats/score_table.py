"""A clinic's table of scores: subject, exercise and score, and perhaps the trial that each row is about."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rig.errors import InputError
from rig.formats.tables import key, numbers, read_table

_HEADINGS = {
    "subject": ("subject", "subject_id", "person", "patient", "patient_id", "participant"),
    "exercise": ("exercise", "movement"),
    "score": ("score",),
    "trial": ("trial", "recording", "results", "folder", "file", "path"),
}


@dataclass(frozen=True)
class ScoreRow:
    line: int
    subject: str
    """In one spelling, so that P-01 and p_01 can't land on both sides of a split."""
    exercise: str
    score: float | None
    """From 0 to 1."""
    trial: str


def read_scores(path: Path, max_score: float | None = None) -> list[ScoreRow]:
    needed = ("subject", "exercise", "score")
    table = read_table(
        path, lambda keys: all({*keys} & {*_HEADINGS[n]} for n in needed), "subject, exercise and score"
    )
    named = {key(name): name for name in table.columns}
    column = {
        what: named[found[0]]
        for what, names in _HEADINGS.items()
        if (found := [n for n in names if n in named])
    }
    rows = []
    scores = numbers(table[[column["score"]]], path)[:, 0]
    for line, cells, score in zip(table.index, table.to_dict("records"), scores, strict=True):
        subject, exercise, trial = (
            " ".join(cells.get(column.get(n), "").split()) for n in ("subject", "exercise", "trial")
        )
        if not subject or not exercise:
            raise InputError("score_row_incomplete", path=path, line=line)
        if score < 0 or score > (max_score or 1):
            raise InputError("score_above_top", path=path, line=line, score=score, top=max_score or 1)
        scaled = None if np.isnan(score) else float(score / (max_score or 1))
        rows.append(ScoreRow(line, key(subject) or subject, exercise, scaled, trial))
    return rows
