"""One person's trial in long form: every curve, cycle and outcome as runs of rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rig.analyses.breakdown import END_NOT_SEEN, Breakdown, Cycle, Scalar
from rig.anatomy.muscles import muscles_of
from rig.model.angles import SIDES, by_column
from rig.model.bias import bias_taken_deg
from rig.model.reasons import Reason, Reasons
from rig.model.result import Result
from rig.signal.sampling import brackets, resample
from rig.signal.vectors import wrapped_deg
from triangulate import Floats

PERCENTS = np.arange(101)
WHOLE_TRIAL = "trial"
"""The span of whatever belongs to no cycle."""
REFUSALS = (*(reason.name.lower() for reason in Reason), "not_measured")
"""By code. The last is for a gap that has no reason of its own, such as a moment's away from the plates."""
_NOT_MEASURED = len(REFUSALS) - 1


@dataclass(frozen=True, eq=False)
class RowRun:
    """Rows that differ only in their time and value: a curve, one cycle of it, or a single outcome."""

    kind: str
    """`curve`, `cycle` or `outcome`."""
    measure: str
    variable: str
    side: str
    unit: str
    time_s: Floats
    value: Floats
    sd: Floats
    reasons: Reasons | None = None
    """Where the angle behind it was refused."""
    span: str = WHOLE_TRIAL
    cycle: int = 0
    """Counted from 1."""
    left_out: str = ""
    reading_of: str = ""
    """The angle that a figure is a reading of, if it is one."""
    bias_deg: float = 0.0
    """What the lab's correction took off each value."""

    @property
    def refusals(self) -> Reasons:
        """Indices into `REFUSALS`, which are 0 wherever there is a value."""
        known = 0 if self.reasons is None else self.reasons
        return (np.isnan(self.value) * np.where(known, known, _NOT_MEASURED)).astype(np.uint8)


def row_runs(result: Result, breakdowns: Sequence[Breakdown]) -> Iterator[RowRun]:
    """The outcomes, then the cycles, then the curves. A curve with no reading at all has no rows."""
    taken_deg = {
        (angle.name, side): bias_taken_deg(result.summary, column)
        for angle in result.readings.definitions
        for column, side in angle.sides.items()
    }
    for run in _runs(result, breakdowns):
        name = run.variable if run.measure in ("angle", "least", "greatest") else run.reading_of
        # In a stride, an angle of the trunk has the stride's side.
        bias_deg = taken_deg.get((name, run.side)) or taken_deg.get((name, ""))
        yield replace(run, bias_deg=bias_deg) if bias_deg else run


def _runs(result: Result, breakdowns: Sequence[Breakdown]) -> Iterator[RowRun]:
    cycles = list(enumerate((cycle for each in breakdowns for cycle in each.cycles), start=1))
    yield from (_outcome(figure) for each in breakdowns for figure in each.overall)
    for number, cycle in cycles:
        yield from (_of(_outcome(figure, cycle.start_s), cycle, number) for figure in cycle.figures)
    yield from _ranges(result)
    curves = [curve for curve in _curves(result) if np.isfinite(curve.value).any()]
    for number, cycle in cycles:
        yield from (_of(run, cycle, number) for run in _over_cycle(curves, result.time_s, cycle))
    yield from curves


def _of(run: RowRun, cycle: Cycle, number: int) -> RowRun:
    left_out = cycle.left_out or run.left_out
    return replace(run, side=run.side or cycle.side, span=cycle.span, cycle=number, left_out=left_out)


def _outcome(figure: Scalar, time_s: float | None = None) -> RowRun:
    numbers = np.array([[time_s], [figure.value], [figure.sd]], dtype=float)
    names = figure.measure, figure.variable, figure.side, figure.unit
    run = RowRun("outcome", *names, numbers[0], numbers[1], numbers[2])
    return replace(run, left_out=figure.left_out, reading_of=figure.reading_of)


def _ranges(result: Result) -> Iterator[RowRun]:
    """An angle that has no range gives the reason for which most of its frames were refused."""
    for column, angle in by_column(result.readings.definitions).items():
        figures = result.summary["angles"][column]
        refused, reasons = figures["refused_share"], None
        if refused and figures["measured_share"] < max(refused.values()):
            reasons = np.array([REFUSALS.index(max(refused, key=refused.__getitem__))], np.uint8)
        ends = {
            "least": (figures["least_deg"], figures["least_sd_deg"], figures["least_seen"]),
            "greatest": (figures["greatest_deg"], figures["greatest_sd_deg"], figures["greatest_seen"]),
            "range": (figures["range_deg"], None, figures["least_seen"] and figures["greatest_seen"]),
        }
        for end, (value, sd, seen) in ends.items():
            left_out = "" if seen or value is None else END_NOT_SEEN
            figure = Scalar(angle.name, "deg", value, sd, end, angle.sides[column], left_out)
            yield replace(_outcome(figure), reasons=reasons)


def _curves(result: Result) -> Iterator[RowRun]:
    time_s, readings, kinetics = result.time_s, result.readings, result.kinetics
    for place, (column, angle) in enumerate(by_column(readings.definitions).items()):
        degrees, sd_deg = readings.degrees[:, place], readings.sd_deg[:, place]
        names, reasons = (angle.name, angle.sides[column]), readings.reasons[:, place]
        yield RowRun("curve", "angle", *names, "deg", time_s, degrees, sd_deg, reasons)
        if result.rates:
            rates, rates_sd = result.rates.values[:, place], result.rates.sd[:, place]
            yield RowRun("curve", "velocity", *names, "deg/s", time_s, rates, rates_sd, reasons)
    if result.centre:
        for axis, values_m, sd_m in zip("xyz", result.centre.values.T, result.centre.sd.T, strict=True):
            yield RowRun("curve", "position", f"centre_of_mass_{axis}", "", "m", time_s, values_m, sd_m)
    if not kinetics:
        return
    for measure, unit, curves in (("moment", "N*m/kg", kinetics.moments), ("power", "W/kg", kinetics.powers)):
        if curves:
            for column, values, sd in zip(curves.columns, curves.values.T, curves.sd.T, strict=True):
                name, _, side = column.rpartition("_")
                yield RowRun("curve", measure, name, SIDES[side], unit, time_s, values, sd)
    if stream := kinetics.envelopes:
        envelopes = resample(stream.values, stream.time_s, time_s)
        muscles = muscles_of([channel.label for channel in stream.channels])
        for channel, (muscle, limb), values in zip(stream.channels, muscles, envelopes.T, strict=True):
            yield RowRun("curve", "emg", muscle, limb or "", channel.unit, time_s, values, values * np.nan)


def _over_cycle(curves: Sequence[RowRun], time_s: Floats, cycle: Cycle) -> Iterator[RowRun]:
    """The curves at each percent of a cycle. A cycle of one side has none of the other side's."""
    at_s = cycle.start_s + PERCENTS / 100 * (cycle.end_s - cycle.start_s)
    if not cycle.end_s > cycle.start_s:
        return
    before, share = brackets(time_s, at_s)
    after = np.minimum(before + (share > 0), len(time_s) - 1)
    own = dict(cycle.angles_deg)
    for curve in curves:
        if cycle.side and curve.side not in ("", cycle.side):
            continue
        step = curve.value[after] - curve.value[before]
        if curve.unit == "deg":
            step = wrapped_deg(step)
        value = curve.value[before] + share * step
        if curve.measure == "angle":
            value = own.pop(curve.variable, value)
        sd = curve.sd[before] + share * (curve.sd[after] - curve.sd[before]) + 0 * value
        reasons = None if curve.reasons is None else np.maximum(curve.reasons[before], curve.reasons[after])
        yield replace(curve, kind="cycle", time_s=at_s, value=value, sd=sd, reasons=reasons)
    for name, degrees in own.items():
        if np.isfinite(degrees).any():
            yield RowRun("cycle", "angle", name, "", "deg", at_s, degrees, degrees * np.nan)
