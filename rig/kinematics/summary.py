"""A trial's angles in a few figures: how far each went, and how much of it was refused."""

from collections.abc import Iterable, Mapping

import numpy as np

from rig.kinematics.extremes import Peak, extremes
from rig.model.angles import Angle, Angles
from rig.model.reasons import Reason
from rig.model.summary import TOO_UNSURE, AngleFigures, Extent, Total
from triangulate import Bools, Floats


def summarise(readings: Angles, time_s: Floats) -> dict[str, AngleFigures]:
    """The `angles` table of `summary.json`."""
    in_view = np.asarray(np.isfinite(readings.degrees).any(axis=1))
    return {
        column: _figures(readings, index, time_s, in_view) for index, column in enumerate(readings.columns)
    }


def totals(angles: Iterable[Angle], figures: Mapping[str, AngleFigures]) -> dict[str, Total]:
    """The `totals` table of `summary.json`, from its `angles` table."""
    return {
        angle.total.lower().replace(" ", "_") + column.removeprefix(angle.name): {
            "degrees": figures[column]["range_deg"],
            "text": figures[column]["range_text"],
            "peaks_seen": figures[column]["least_seen"] and figures[column]["greatest_seen"],
            "use": "screening only",
        }
        for angle in angles
        for column in angle.columns
        if angle.total
    }


def _degrees_text(value: float | None, seen: bool = True, bound: str = "at least") -> str:
    if value is None:
        return "not measured"
    return f"{round(value)}°" if seen else f"{bound} {round(value)}°, peak not seen"


def extent_figures(
    least: float | None, greatest: float | None, least_seen: bool, greatest_seen: bool
) -> Extent:
    """Two ends in degrees, and whether each is a true peak, as a summary states them."""
    extent = None if least is None or greatest is None else round(greatest - least, 2)
    return {
        "least_deg": least,
        "greatest_deg": greatest,
        "range_deg": extent,
        "least_seen": least_seen,
        "greatest_seen": greatest_seen,
        "least_text": _degrees_text(least, least_seen, "at most"),
        "greatest_text": _degrees_text(greatest, greatest_seen),
        "range_text": _degrees_text(extent, least_seen and greatest_seen),
    }


def _median(values: Floats) -> float | None:
    known = values[np.isfinite(values)]
    return round(float(np.median(known)), 2) if len(known) else None


def _end_sd(end: Peak | None, sd_deg: Floats) -> float | None:
    return None if end is None else _median(np.hypot(sd_deg[[end.frame]], end.flattening_deg))


def _figures(readings: Angles, index: int, time_s: Floats, in_view: Bools) -> AngleFigures:
    degrees, reasons = readings.degrees[:, index], readings.reasons[:, index]
    sd_deg, random_deg = readings.sd_deg[:, index], readings.random_sd_deg[:, index]
    extent, low, high = extent_figures(None, None, False, False), None, None
    if ends := extremes(degrees, random_deg, time_s, in_view, readings.cutoff_hz):
        low, high = ends
        extent = extent_figures(
            round(low.degrees, 2) + 0.0, round(high.degrees, 2) + 0.0, low.seen, high.seen
        )
    elif np.isfinite(degrees).any():
        extent["least_text"] = extent["greatest_text"] = extent["range_text"] = TOO_UNSURE
    shares = np.bincount(reasons, minlength=len(Reason)) / len(reasons)
    return {
        **extent,
        "least_sd_deg": _end_sd(low, sd_deg),
        "greatest_sd_deg": _end_sd(high, sd_deg),
        "median_sd_deg": _median(sd_deg),
        "least_random_sd_deg": _end_sd(low, random_deg),
        "greatest_random_sd_deg": _end_sd(high, random_deg),
        "median_random_sd_deg": _median(random_deg),
        "measured_share": round(float(shares[Reason.MEASURED]), 6),
        "refused_share": {
            reason.name.lower(): round(float(shares[reason]), 6)
            for reason in Reason
            if reason and shares[reason]
        },
    }
