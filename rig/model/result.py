"""One person's trial, measured. It is whole before anything is written."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from rig.model.angles import Angles
from rig.model.bias import bias_column
from rig.model.corrections import Correction, Timeline
from rig.model.events import Events
from rig.model.gait import Gait
from rig.model.kinetics import Curves, Kinetics
from rig.model.motion import PicturePoints, Points, Series
from rig.model.notes import Note
from rig.model.outcomes import Outcomes
from rig.model.reasons import Reason
from rig.model.summary import Recipe, Summary
from triangulate import Floats


@dataclass(frozen=True)
class Provenance:
    """What a result came from. All of it goes into `summary.json`, so it never holds the present time."""

    name: str = "trial"
    labels: Mapping[str, str] = field(default_factory=dict)
    """`subject`, `movement` and `side`, where known."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    inputs: Mapping[str, str] = field(default_factory=dict)
    """Each input's name and its hash."""
    checks_mm: Mapping[str, float] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    """On the inputs. The points bring theirs."""
    recorded: str = ""
    """When, in ISO 8601, if the trial says."""
    void: bool = False
    corrections: Sequence[Correction] = ()
    """To its events, for every person in the recording."""
    recipe: Recipe | None = None
    version: str = ""
    """Of surround-rig, if it was not this one that measured."""


@dataclass(frozen=True, eq=False)
class Analysed:
    """What an analysis found, beyond the figures that it put in the summary."""

    events: Events = ()
    detail: Any = None
    """Whatever it needs to make its own tables and section."""


@dataclass(frozen=True, eq=False)
class Result:
    """One person's trial, measured. The DataFrames are the CSV files of the same names."""

    time_s: Floats = field(repr=False)
    readings: Angles = field(repr=False)
    summary: Summary = field(repr=False)
    source: Points | PicturePoints = field(repr=False)
    """What the angles were read from."""
    folder: Path | None = None
    """Where it was written, if it was."""
    analysed: Mapping[str, Analysed] = field(default_factory=dict, repr=False)
    """By the name of each analysis that its movement chose. It is empty in results read from disk."""
    timeline: Timeline | None = field(default=None, repr=False)
    """What ties its times to the cameras' frames. None for a file of points."""
    trial: Path | None = None
    """The trial that it is of, where that is known. Its amendments are kept there."""
    rates: Series | None = field(default=None, repr=False)
    """Of each angle, in degrees a second. Results from before 0.3.0 have none."""
    centre: Series | None = field(default=None, repr=False)
    """The modelled centre of mass, in the axes of the points. None without 3D points of a trunk and legs."""
    kinetics: Kinetics | None = field(default=None, repr=False)
    """Its signals, its plates' contacts and its moments, where it has any."""
    raw_readings: Angles | None = field(default=None, repr=False)
    """`readings` as they were measured, if a lab's own correction has been applied."""

    @cached_property
    def angles(self) -> pd.DataFrame:
        return self._table(self.readings.degrees.round(3) + 0.0, self.readings.columns)

    @cached_property
    def angles_sd(self) -> pd.DataFrame:
        return self._table(self.readings.sd_deg.round(3), self.readings.columns)

    @cached_property
    def angles_raw(self) -> pd.DataFrame | None:
        """The angles before a lab's own correction. None without one: `angles` is then as measured."""
        raw = self.raw_readings
        return self._table(raw.degrees.round(3) + 0.0, raw.columns) if raw else None

    @cached_property
    def angles_raw_sd(self) -> pd.DataFrame | None:
        raw = self.raw_readings
        return self._table(raw.sd_deg.round(3), raw.columns) if raw else None

    @cached_property
    def velocities(self) -> pd.DataFrame | None:
        return self._table(self.rates.values.round(2) + 0.0, self.readings.columns) if self.rates else None

    @cached_property
    def velocities_sd(self) -> pd.DataFrame | None:
        return self._table(self.rates.sd.round(2), self.readings.columns) if self.rates else None

    @cached_property
    def centre_of_mass(self) -> pd.DataFrame | None:
        return self._table(self.centre.values.round(5) + 0.0, ("x", "y", "z")) if self.centre else None

    @cached_property
    def centre_of_mass_sd(self) -> pd.DataFrame | None:
        return self._table(self.centre.sd.round(5), ("x", "y", "z")) if self.centre else None

    @cached_property
    def refusals(self) -> pd.DataFrame:
        """The reason wherever `angles` is NaN, and NaN wherever it is not."""
        names = np.array([reason.name.lower() if reason else np.nan for reason in Reason], dtype=object)
        return self._table(names[self.readings.reasons], self.readings.columns)

    @cached_property
    def points(self) -> pd.DataFrame:
        """In metres. One camera gives no depth, so its table has only `time_s`."""
        if isinstance(self.source, PicturePoints):
            return self._table(np.empty((len(self.time_s), 0)), ())
        columns = tuple(f"{joint}_{axis}" for joint in self.source.joints for axis in "xyz")
        xyz_m = self.source.xyz_m.round(self.source.decimals) + 0.0
        table = self._table(xyz_m.reshape(len(self.time_s), -1), columns)
        table.attrs["up"] = self.summary["up"]
        return table

    @cached_property
    def outcomes(self) -> pd.DataFrame | None:
        """A row for each attempt, such as a jump. None unless its movement is one that has attempts."""
        if "outcomes" not in self.summary:
            return None
        rows = outcome_rows(self.summary["outcomes"])
        table = pd.DataFrame(rows or {"start_s": [], "end_s": [], "left_out": []})
        return table.assign(**bias_column(self.summary))

    @cached_property
    def moments(self) -> pd.DataFrame | None:
        """In N·m/kg. None without force plates."""
        return self._curves(self.kinetics.moments if self.kinetics else None)

    @cached_property
    def powers(self) -> pd.DataFrame | None:
        """In W/kg. None without force plates."""
        return self._curves(self.kinetics.powers if self.kinetics else None)

    @property
    def events(self) -> Events:
        """Those of all its analyses, in order of time."""
        return tuple(sorted(event for found in self.analysed.values() for event in found.events))

    @property
    def gait(self) -> Gait | None:
        """The strides behind the summary's `gait`. `read_results` leaves it out; `rig.gait` gives it."""
        return next(
            (found.detail for found in self.analysed.values() if isinstance(found.detail, Gait)), None
        )

    def plot(self, *angles: str) -> Any:
        """A plotly figure of these angles or columns, by default all that were measured, with their bands."""
        from rig.report.notebook import curves

        return curves(self.time_s, self.readings, angles, self.summary)

    def noting(self, *notes: Note) -> "Result":
        summary = self.summary.copy()
        summary["notes"] = [*summary["notes"], *map(str, notes)]
        summary["findings"] = [*summary["findings"], *(note.stored() for note in notes)]
        return replace(self, summary=summary)

    def with_analysis(self, name: str, found: Analysed, key: str, figures: Mapping[str, Any]) -> "Result":
        """With the `figures` of the analysis `name` under `key` in its summary."""
        summary = cast(Summary, {**self.summary, key: figures})
        return replace(self, summary=summary, analysed={**self.analysed, name: found})

    def without_analyses(self, keys: Iterable[str]) -> "Result":
        dropped = set(keys)
        summary = cast(Summary, {key: value for key, value in self.summary.items() if key not in dropped})
        return replace(self, summary=summary, analysed={})

    def _repr_html_(self) -> str:
        from rig.report.notebook import summary_html

        return summary_html(self.summary)

    def _curves(self, curves: Curves | None) -> pd.DataFrame | None:
        return self._table(curves.values.round(4) + 0.0, curves.columns) if curves else None

    def _table(self, values: Any, columns: tuple[str, ...]) -> pd.DataFrame:
        times = pd.DataFrame({"time_s": self.time_s.round(6)})
        return pd.concat([times, pd.DataFrame(values, columns=list(columns))], axis="columns")


def outcome_rows(outcomes: Outcomes) -> list[dict[str, Any]]:
    """The rows of `outcomes.csv`. The figures of the whole trial are repeated on each."""
    rows = []
    for attempt in outcomes["attempts"]:
        figures = {
            name: {**outcomes["overall"], **attempt["figures"]}.get(name) for name in outcomes["quantities"]
        }
        rows.append(
            {"start_s": attempt["start_s"], "end_s": attempt["end_s"]}
            | {name: estimate["value"] if estimate else np.nan for name, estimate in figures.items()}
            | {"left_out": attempt["left_out"] or None}
            | {f"{name}_sd": estimate["sd"] if estimate else np.nan for name, estimate in figures.items()}
        )
    return rows
