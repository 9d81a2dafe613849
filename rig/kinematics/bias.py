"""Applying a lab's own correction to a result, and taking it off again.

A correction is a constant, so ranges, rates and events stay as they were. In a trial like those of the lab's
study, the error that remained there takes the place of the published one. In any other the constant may be
wrong by its own size, and the band widens by that.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np

from rig.kinematics.conditions import conditions_of, filmed_alike, moved_alike
from rig.kinematics.summary import extent_figures, totals
from rig.model.angles import Angle, by_column
from rig.model.bias import INPUT, AppliedBias, Bias, CorrectedAngle
from rig.model.notes import Note
from rig.model.result import Result
from rig.model.summary import AngleFigures
from triangulate import Floats

_NOTES = ("bias_of_other_basis", "bias_band_widened")
_SD_OF_LAB = (
    " A corrected angle has, in place of those, the error that remained against this lab's own reference; "
    "or, in a trial unlike that study's, the greater of the two with the correction's own size added."
)


def with_bias(result: Result, bias: Bias) -> Result:
    """With this correction in place of any that it had. The caller has checked that its method fits."""
    result = without_bias(result)
    raw, summary, columns = result.readings, result.summary.copy(), by_column(result.readings.definitions)
    summary["inputs"] = {**summary["inputs"], INPUT: bias.digest}
    fitting = biases_deg(bias, raw.definitions)
    trial = conditions_of(result)
    filmed = [studied for studied in bias.conditions if filmed_alike(trial, studied)]
    degrees, sd_deg, figures = raw.degrees.copy(), raw.sd_deg.copy(), dict(summary["angles"])
    applied: dict[str, CorrectedAngle] = {}
    for column in fitting:
        sds_deg = [
            (moved_alike(trial, studied, columns[column].name), studied.sd_deg[column])
            for studied in filmed
            if column in studied.sd_deg
        ]
        lab_deg = max((sd for alike, sd in sds_deg if alike), default=None)
        worst_deg = max((studied.sd_deg.get(column, 0.0) for studied in bias.conditions), default=0.0)
        applied[column] = CorrectedAngle(bias_deg=fitting[column], sd_deg=lab_deg)
        index = raw.columns.index(column)
        degrees[:, index] -= applied[column]["bias_deg"]
        sd_deg[:, index] = _band(
            raw.sd_deg[:, index], random_sd_deg(result, column), applied[column], worst_deg
        )
        figures[column] = _corrected_figures(figures[column], applied[column], worst_deg)

    def titles(some: list[str]) -> list[str]:
        measured = (column for column in some if figures[column]["measured_share"])
        return list(dict.fromkeys(columns[column].title.lower() for column in measured))

    notes = []
    if skipped := titles([column for column in columns if column in bias.angles and column not in fitting]):
        notes.append(Note("bias_of_other_basis", angles=skipped))
    if widened := titles([column for column in fitting if applied[column]["sd_deg"] is None]):
        notes.append(Note("bias_band_widened", angles=widened, cameras=bool(bias.conditions) and not filmed))
    if applied:
        summary["bias"] = AppliedBias(name=bias.name, people=bias.people, trials=bias.trials, angles=applied)
        summary["raw_angles"] = {column: summary["angles"][column] for column in applied}
        summary["angles"], summary["totals"] = figures, totals(raw.definitions, figures)
        summary["sd_basis"] += _SD_OF_LAB
        result = replace(result, readings=replace(raw, degrees=degrees, sd_deg=sd_deg), raw_readings=raw)
    return replace(result, summary=summary).noting(*notes)


def biases_deg(bias: Bias, angles: Iterable[Angle]) -> dict[str, float]:
    """By column, for the angles that are on the basis that it was learnt on."""
    return {
        column: bias.angles[column].bias_deg
        for column, angle in by_column(angles).items()
        if column in bias.angles and bias.angles[column].basis == angle.basis and not angle.heading
    }


def without_bias(result: Result) -> Result:
    """With the angles as they were measured. What its analyses found is left for them to find again."""
    if INPUT not in result.summary["inputs"]:
        return result
    summary = result.summary.copy()
    summary["inputs"] = {name: digest for name, digest in summary["inputs"].items() if name != INPUT}
    summary.pop("bias", None)
    summary["angles"] = summary["angles"] | summary.pop("raw_angles", {})
    summary["totals"] = totals(result.readings.definitions, summary["angles"])
    summary["sd_basis"] = summary["sd_basis"].removesuffix(_SD_OF_LAB)
    kept = [place for place, finding in enumerate(summary["findings"]) if finding["code"] not in _NOTES]
    summary["notes"] = [summary["notes"][place] for place in kept]
    summary["findings"] = [summary["findings"][place] for place in kept]
    return replace(
        result, summary=summary, readings=result.raw_readings or result.readings, raw_readings=None
    )


def random_sd_deg(result: Result, column: str) -> Floats:
    """(frame,), NaN where refused. Results from before 0.3.0 kept only its median."""
    readings, index = result.readings, result.readings.columns.index(column)
    median_deg = result.summary["angles"][column]["median_random_sd_deg"] or 0.0
    known_deg = np.nan_to_num(readings.random_sd_deg[:, index], nan=median_deg)
    return np.where(np.isfinite(readings.sd_deg[:, index]), known_deg, np.nan)


def _band(
    whole_deg: Floats | float, random_deg: Floats | float, angle: CorrectedAngle, worst_deg: float
) -> Floats:
    """A corrected reading's SD, from its raw one. `worst_deg` is the most that remained in any movement."""
    if angle["sd_deg"] is not None:
        return np.asarray(np.hypot(random_deg, angle["sd_deg"]))
    return np.asarray(np.hypot(np.maximum(whole_deg, np.hypot(random_deg, worst_deg)), angle["bias_deg"]))


def _corrected_figures(raw: AngleFigures, angle: CorrectedAngle, worst_deg: float) -> AngleFigures:
    figures: dict[str, Any] = dict(raw)
    if raw["least_deg"] is not None and raw["greatest_deg"] is not None:
        least, greatest = (
            round(end - angle["bias_deg"], 2) + 0.0 for end in (raw["least_deg"], raw["greatest_deg"])
        )
        figures |= extent_figures(least, greatest, raw["least_seen"], raw["greatest_seen"])
    before = cast(Mapping[str, float | None], raw)
    for part in ("least", "greatest", "median"):
        if (whole_deg := before[f"{part}_sd_deg"]) is not None:
            sd_deg = _band(whole_deg, before[f"{part}_random_sd_deg"] or 0.0, angle, worst_deg)
            figures[f"{part}_sd_deg"] = round(float(sd_deg), 2)
    return cast(AngleFigures, figures)
