"""Forces, moments and EMG as a trial's report plots them, and as arrows on its skeleton."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rig.anatomy.muscles import muscles_of
from rig.kinetics.plates import CONTACT_N
from rig.model.kinetics import MOMENTS, POWERS, Curves, Kinetics
from rig.model.motion import Points
from rig.model.result import Result
from rig.model.signals import Plate, SignalStream
from rig.report.figure import packed
from rig.signal.sampling import resample
from triangulate import Floats

_ARROW_M_PER_N = 0.001
"""An adult's weight is then about as long as their leg."""
_MOST_MUSCLES = 32
"""A grid of electrodes has hundreds of channels, and a page with a plot of each would not open."""
_SIDES = {"l": "L", "r": "R"}


@dataclass(frozen=True)
class Plot:
    title: str
    unit: str
    series: list[dict[str, Any]] = field(default_factory=list)


def signal_plots(result: Result, stride: int) -> dict[str, list[Plot]]:
    """Under their headings, at every `stride`th frame."""
    if not (kinetics := result.kinetics):
        return {}
    groups = {
        "Forces, moments and powers": [
            *_forces(kinetics, _up(result), result.time_s[::stride]),
            *_of_joints(kinetics.moments, MOMENTS, " moment", "N·m/kg", stride),
            *_of_joints(kinetics.powers, POWERS, "", "W/kg", stride),
        ],
        "EMG envelopes": _muscles(kinetics.envelopes, stride) if kinetics.envelopes else [],
    }
    return {heading: plots for heading, plots in groups.items() if plots}


def marked_moments(result: Result) -> list[tuple[float, str, str]]:
    """The marks as the slider's events. Our own lose their trial's date."""
    marks, time_s = result.kinetics.marks if result.kinetics else (), result.time_s
    return [
        (mark.time_s, "both", re.sub(r" of \d{4}-\S+$", "", mark.text))
        for mark in marks
        if time_s[0] <= mark.time_s <= time_s[-1]
    ]


def force_arrows_m(result: Result) -> Floats | None:
    """(frame, plate, 2, 3): from each centre of pressure along its force. NaN while a plate is empty."""
    plates = result.kinetics.plates if result.kinetics else ()
    arrows = [_arrow_m(plate, _up(result), result.time_s) for plate in plates]
    arrows = [arrow for arrow in arrows if np.isfinite(arrow).any()]
    return np.stack(arrows, axis=1) if arrows else None


def plate_corners_m(result: Result) -> tuple[Floats, ...]:
    plates = result.kinetics.plates if result.kinetics else ()
    return tuple(plate.corners_m for plate in plates if plate.corners_m is not None)


def _up(result: Result) -> Floats:
    """Without a vertical, the way in which the plates push on the whole."""
    if isinstance(result.source, Points) and result.source.up is not None:
        return result.source.up
    plates = result.kinetics.plates if result.kinetics else ()
    total_n = sum((np.nansum(plate.force_n, axis=0) for plate in plates), start=np.array([0, 0, 1e-9]))
    return np.asarray(total_n / np.linalg.norm(total_n))


def _arrow_m(plate: Plate, up: Floats, time_s: Floats) -> Floats:
    pressure_m = plate.centre_of_pressure_m(up)
    ends_m = np.stack([pressure_m, pressure_m + _ARROW_M_PER_N * plate.force_n], axis=1)
    ends_m[~(plate.force_n @ up > CONTACT_N)] = np.nan
    return resample(ends_m, plate.time_s, time_s)


def _forces(kinetics: Kinetics, up: Floats, time_s: Floats) -> list[Plot]:
    loads_n = {plate.name: resample(plate.force_n @ up, plate.time_s, time_s) for plate in kinetics.plates}
    series = []
    for name, load_n in loads_n.items():
        if (load_n > CONTACT_N).any():
            sides = {side for contact in kinetics.contacts if contact.plate == name for side in contact.sides}
            series.append(
                _series(f"{name}:", sides.pop()[0] if len(sides) == 1 else "middle", load_n.round())
            )
    return [Plot("Vertical force, by plate", "N", series)] if series else []


def _of_joints(
    curves: Curves | None, names: tuple[str, ...], noun: str, unit: str, stride: int
) -> list[Plot]:
    if not curves:
        return []
    plots = [Plot(name.replace("_", " ").capitalize() + noun, unit) for name in names]
    for name, plot in zip(names, plots, strict=True):
        for side, label in _SIDES.items():
            column = curves.columns.index(f"{name}_{side}")
            plot.series.append(
                _series(label, side, curves.values[::stride, column], curves.sd[::stride, column])
            )
    return plots


def _muscles(envelopes: SignalStream, stride: int) -> list[Plot]:
    plots: dict[tuple[str, str], Plot] = {}
    muscles = muscles_of([channel.label for channel in envelopes.channels])
    for (name, side), channel, values in zip(muscles, envelopes.channels, envelopes.values.T, strict=True):
        letter = side[0] if side else "middle"
        # An amplifier's own volts are a thousand times the skin's, and need no prefix.
        small = channel.unit == "V" and not (values > 0.01).any()
        unit, scale = ("µV", 1e6) if small else (channel.unit, 1)
        plot = plots.setdefault((name, unit), Plot(name, unit))
        plot.series.append(_series(_SIDES.get(letter, ""), letter, scale * values[::stride]))
    return list(plots.values())[:_MOST_MUSCLES]


def _series(label: str, side: str, values: Floats, sd: Floats | None = None) -> dict[str, Any]:
    return {"label": label, "side": side, "values": packed(values), "sd": None if sd is None else packed(sd)}
