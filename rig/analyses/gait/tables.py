"""Walks as the tables of a gait folder, and as rows of a study."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from rig.analyses.analysis import FolderContent
from rig.analyses.event_lists import events_table
from rig.analyses.gait.cycles import PERCENTS
from rig.analyses.gait.page import PAGE, gait_page
from rig.analyses.gait.summary import Walks
from rig.model.bias import bias_column
from rig.model.gait import PARAMETERS_OF, Gait, GaitFigures, GaitSummary


@dataclass(frozen=True, eq=False)
class GaitReport:
    """What `rig.gait` returns. The DataFrames are the CSV files of the same names."""

    walks: Walks = field(repr=False)
    summary: GaitSummary = field(repr=False)
    folder: Path | None = None

    @property
    def events(self) -> pd.DataFrame:
        return events_table({name: gait.events for name, (_, gait) in self.walks.items()})

    @property
    def strides(self) -> pd.DataFrame:
        return strides_table(self.walks)

    @property
    def cycles(self) -> pd.DataFrame:
        return cycles_table(self.walks)


def gait_folder(walks: Walks, summary: GaitSummary) -> FolderContent:
    tables = {"strides.csv": strides_table(walks), "cycles.csv": cycles_table(walks)}
    labels = {name: result.summary["labels"] for name, (result, _) in walks.items()}
    return FolderContent(summary, {**tables, PAGE: gait_page(summary, labels)})


def strides_table(walks: Walks) -> pd.DataFrame:
    rows = [
        {"side": stride.side, "start_s": stride.start_s, "end_s": stride.end_s, **stride.parameters}
        | {"left_out": stride.left_out, "trial": name, "stride": number}
        | {
            f"{figure}_sd": np.hypot(*sds) + 0 * stride.parameters[figure]
            for figure, sds in stride.errors.items()
        }
        for name, (_, gait) in walks.items()
        for number, stride in enumerate(gait.strides, start=1)
    ]
    (first, gait), *_ = walks.values()
    figures = PARAMETERS_OF[gait.mode]
    errors = [f"{figure}_sd" for figure in figures] if gait.mode == "run" else []
    columns = ["side", "start_s", "end_s", *figures, "left_out", "trial", "stride", *errors]
    return pd.DataFrame(rows, columns=columns).round(4).assign(**bias_column(first.summary))


def cycles_table(walks: Walks) -> pd.DataFrame:
    keys = ["trial", "stride", "side", "left_out", "percent"]
    tables = [_cycles_of(name, gait) for name, (_, gait) in walks.items() if gait.strides]
    (first, _), *_ = walks.values()
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=keys)
    return table.assign(**bias_column(first.summary))


def _cycles_of(name: str, gait: Gait) -> pd.DataFrame:
    rows = [(name, n, stride.side, stride.left_out or "") for n, stride in enumerate(gait.strides, start=1)]
    strides = pd.DataFrame(rows, columns=["trial", "stride", "side", "left_out"])
    keys = strides.merge(pd.DataFrame({"percent": PERCENTS}), how="cross")
    degrees = np.hstack([cycle.degrees.T.round(2) + 0.0 for cycle in gait.cycles])
    return pd.concat(
        [keys, pd.DataFrame(degrees.T, columns=gait.cycles[0].columns, copy=False)], axis="columns"
    )


def study_rows(figures: GaitFigures, movement: str) -> list[dict[str, object]]:
    """A walk's rows in a study's table of gait parameters: one for each side."""
    return [
        {"side": side, "strides": count, "strides_left_out": sum(figures["left_out"].values())}
        | {
            column: value
            for name, parameter in figures["parameters"].items()
            for column, value in ((name, parameter[side]["mean"]), (f"{name}_sd", parameter[side]["sd"]))
        }
        | {"movement": movement}
        for side, count in figures["strides"].items()
    ]
