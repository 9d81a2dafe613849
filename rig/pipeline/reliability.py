"""`rig reliability`: how repeatable a clinic's own measurements are."""

from dataclasses import asdict
from os import PathLike
from pathlib import Path

import pandas as pd

from rig.agreement.retest import fullest_block, reliability
from rig.errors import InputError
from rig.formats.visits_table import read_visits

_FEW_SUBJECTS = 10


def table_reliability(table: str | PathLike[str]) -> tuple[pd.DataFrame, list[str]]:
    """A row of ICC, SEM and MDC95 for each measure and side, and notes on what was left out."""
    tidy, notes = read_visits(Path(table))
    rows = []
    for (measure, side), values in tidy.groupby(["measure", "side"]):
        name = f"{measure} {side}".strip()
        grid = values.pivot_table(index="subject", columns="visit", values="value")
        block = fullest_block(grid)
        if min(block.shape) < 2:
            notes.append(f"{name}: left out, since fewer than two people were measured twice.")
            continue
        if len(rare := grid.columns.difference(block.columns)):
            notes.append(f"{name}: visits that too few came to were left out: {', '.join(rare)}.")
        if len(absent := grid.index.difference(block.index)):
            notes.append(f"{name}: people who missed a visit were left out: {', '.join(absent)}.")
        rows.append({"measure": measure, "side": side, **asdict(reliability(block.to_numpy()))})
    if not rows:
        raise InputError("too_few_retested", table=table)
    if any(row["subjects"] < _FEW_SUBJECTS for row in rows):
        notes.append(f"With under {_FEW_SUBJECTS} people these figures are rough: see the ICC's interval.")
    return pd.DataFrame(rows), notes
