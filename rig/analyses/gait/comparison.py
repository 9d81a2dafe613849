"""One person's gait against the lab's controls, or against their own earlier visit."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from rig.analyses.gait.summary import mean_cycle, spread
from rig.errors import InputError
from rig.model.bias import bias_name
from rig.model.events import OTHER_SIDE, Side
from rig.model.gait import (
    PASSED_OVER,
    GaitSummary,
    MeanCycle,
    ProfileScore,
    mode_of,
)
from rig.model.summary import pose_models_differ
from rig.problems import Problem
from rig.signal.averages import mean_of_seen
from triangulate import Floats

PROFILE_ANGLES = (
    *("pelvis_tilt", "pelvis_obliquity", "pelvis_rotation", "hip_flexion", "hip_abduction", "hip_rotation"),
    *("knee_flexion", "ankle_dorsiflexion", "foot_progression"),
)
"""The nine of the Gait Profile Score (Baker et al. 2009)."""
LEAST_PROFILE_SHARE = 0.9
"""Of the cycle. A score over part of a curve might leave out its worst."""


def against_controls(
    summary: GaitSummary, controls: Sequence[GaitSummary], passed_over: Mapping[str, str]
) -> GaitSummary:
    """With a band over the controls' legs, each person's counted once, and a partial Gait Profile Score."""
    people: dict[str | int, list[GaitSummary]] = {}
    for number, control in enumerate(controls):
        people.setdefault(control["subject"].strip().casefold() or number, []).append(control)
    legs = [(walks, side) for walks in people.values() for side in OTHER_SIDE]
    bands, unlike = {}, []
    for name in summary["angles"]:
        alike = [
            [c["angles"][name][side] for c in walks if _is_like(c, summary, name)] for walks, side in legs
        ]
        curves = [mean_of_seen(map(_curve, cycles)) for cycles in alike if cycles]
        if curves := [curve for curve in curves if np.isfinite(curve).any()]:
            bands[name] = mean_cycle(curves)
        elif not any(alike):
            unlike.append(name)
    parameters = {
        name: spread(
            spread(c["parameters"][name][side]["mean"] for c in walks)["mean"] for walks, side in legs
        )
        for name in summary["parameters"]
    }
    compared = summary.copy()
    compared["reference"] = {"people": len(people), "parameters": parameters, "angles": bands}
    compared["reference"]["passed_over"] = dict(passed_over)
    compared["profile_score"] = _profile_scores(summary, bands)
    compared["notes"] = list(summary["notes"])
    if (nameless := sum(isinstance(person, int) for person in people)) > 1:
        compared["notes"].append(f"{nameless} of the controls name no subject, so each counts as a person.")
    # A control's folder may bear their name, which has no place on this person's page.
    if reasons := Counter(passed_over.values()):
        counts = "; ".join(f"{PASSED_OVER[why]} ({count})" for why, count in reasons.items())
        compared["notes"].append(f"Passed over among the controls: {counts}.")
    compared["notes"] += _unlike_notes("the controls", summary, unlike)
    return compared


def against_earlier(summary: GaitSummary, earlier: GaitSummary) -> GaitSummary:
    names = [name.strip() for name in (summary["subject"], earlier["subject"])]
    if all(names) and names[0].casefold() != names[1].casefold():
        raise InputError("visits_of_two_people", people=names)
    if mode_of(earlier) != mode_of(summary):
        raise InputError("previous_is_other_gait", now=mode_of(summary), before=mode_of(earlier))
    if earlier["dates"] and summary["dates"] and max(earlier["dates"]) > max(summary["dates"]):
        raise InputError("previous_gait_is_later", date=max(earlier["dates"]))
    if bias_name(earlier) != bias_name(summary):
        note = Problem("previous_corrected_differently")
        findings = [*summary.get("findings", ()), note.stored()]
        return {**summary, "notes": [*summary["notes"], note.text], "findings": findings}
    alike = {name: earlier["angles"][name] for name in summary["angles"] if _is_like(earlier, summary, name)}
    compared = summary.copy()
    compared["previous"] = {"dates": earlier["dates"], "parameters": earlier["parameters"], "angles": alike}
    unlike = [name for name in summary["angles"] if name not in alike]
    compared["notes"] = [*summary["notes"], *_unlike_notes("the previous visit", summary, unlike)]
    return compared


def _profile_scores(summary: GaitSummary, bands: Mapping[str, MeanCycle]) -> dict[Side, ProfileScore]:
    """Over the same angles on both sides, so that the two scores compare."""
    sides: list[Side] = [side for side in OTHER_SIDE if summary["strides"][side]]
    squares = {
        name: np.array([(_curve(summary["angles"][name][side]) - _curve(bands[name])) ** 2 for side in sides])
        for name in PROFILE_ANGLES
        if name in bands and sides
    }
    means = {
        name: np.nanmean(square, axis=1)
        for name, square in squares.items()
        if (np.isfinite(square).mean(axis=1) >= LEAST_PROFILE_SHARE).all()
    }
    return {
        side: {
            "score_deg": round(float(np.sqrt(np.mean([mean[index] for mean in means.values()]))), 2),
            "angles_deg": {name: round(float(np.sqrt(mean[index])), 2) for name, mean in means.items()},
        }
        for index, side in enumerate(sides if means else ())
    }


def _is_like(other: GaitSummary, summary: GaitSummary, name: str) -> bool:
    if name not in other["angles"] or pose_models_differ(other, summary):
        return False
    return other["angles"][name]["basis"] == summary["angles"][name]["basis"]


def _unlike_notes(other: str, summary: GaitSummary, names: list[str]) -> list[str]:
    shown = [n for n in names if any(np.isfinite(_curve(summary["angles"][n][s])).any() for s in OTHER_SIDE)]
    listed = ", ".join(name.replace("_", " ") for name in shown)
    return [f"Measured in another way for {other}, and so not compared: {listed}."] if shown else []


def _curve(cycle: MeanCycle) -> Floats:
    return np.array(cycle["mean_deg"], dtype=np.float64)
