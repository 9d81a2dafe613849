"""A measured trial as an exercise: its repetitions, with the range of motion of each."""

import logging
from typing import Any

import numpy as np

from rig.analyses.repetitions.cutting import Cut, cut
from rig.analyses.repetitions.exercise import Exercise, shipped
from rig.analyses.repetitions.performance import Performance
from rig.errors import InputError
from rig.kinematics.summary import summarise
from rig.model.motion import Points
from rig.model.result import Analysed, Result
from rig.problems import Problem

log = logging.getLogger(__name__)


def with_repetitions(result: Result, exercise: Exercise) -> Result:
    """A trial that can't be cut is still a trial, so it comes back as it is."""
    try:
        found = cut(performance_of(result, result.summary["name"]), exercise)
    except InputError as error:
        log.warning(Problem("report_without_repetitions", cause=error))
        return result
    return result.with_analysis(
        "repetitions", Analysed(detail=found.curve), "repetitions", describe(found, result)
    )


def performance_of(result: Result, name: str) -> Performance:
    angles_deg = dict(zip(result.readings.columns, result.readings.degrees.T, strict=True))
    movement, source = result.summary["labels"].get("movement"), result.source
    if isinstance(source, Points):
        joints, xyz_m, up = source.joints, source.xyz_m, source.up
    else:
        joints, xyz_m, up = (), np.empty((len(result.time_s), 0, 3)), None
    return Performance(name, joints, result.time_s, xyz_m, up, angles_deg=angles_deg, exercise=movement)


def describe(found: Cut, result: Result | None = None) -> dict[str, Any]:
    """The repetitions as JSON. Ranges of motion come from the trial's readings, not the filtered signal."""
    time_s, rows = found.recording.time_s, []
    starts_s = [*(time_s[r.first] for r in found.repetitions), np.inf]
    ends_s = [-np.inf, *(time_s[r.last] for r in found.repetitions)]
    for number, repetition in enumerate(found.repetitions, 1):
        start_s, peak_s, end_s = time_s[[repetition.first, repetition.peak, repetition.last]].tolist()
        travel = float(np.ptp(found.filtered[repetition.frames]))
        figures = {
            "start_s": start_s,
            "peak_s": peak_s,
            "end_s": end_s,
            "duration_s": end_s - start_s,
            "travel": travel,
        }
        row: dict[str, Any] = {"repetition": number} | {
            name: round(value, 3) for name, value in figures.items()
        }
        row["cut_short"] = repetition.cut_short
        if result is not None:
            # A joint may start before the key signal does, as the knees bend before the hips drop.
            margin_s = 0.2 * (end_s - start_s)
            from_s, to_s = (
                max(start_s - margin_s, ends_s[number - 1]),
                min(end_s + margin_s, starts_s[number]),
            )
            row["angles"] = _ranges(result, from_s, to_s, whole=not repetition.cut_short)
        rows.append(row)
    # KIMORE's protocol asked for five. Nobody knows what was asked of someone else doing its exercises.
    counted = found.recording.source == "kinect" or found.exercise not in shipped()
    return {
        "exercise": found.exercise.name,
        "signal": found.label,
        "unit": found.unit,
        "asked_for": found.exercise.repetitions if counted else None,
        "count": len(rows),
        "repetitions": rows,
    }


def _ranges(result: Result, start_s: float, end_s: float, whole: bool) -> dict[str, dict[str, Any]]:
    frames = slice(*np.searchsorted(result.time_s, [start_s - 1e-6, end_s + 1e-6]))
    angles = summarise(result.readings.during(frames), result.time_s[frames])
    return {
        column: {
            name: value
            for name, value in figures.items()
            if name in ("least_deg", "greatest_deg", "range_deg")
        }
        | {"peaks_seen": whole and figures["least_seen"] and figures["greatest_seen"]}
        for column, figures in angles.items()
        if figures["range_deg"] is not None
    }
