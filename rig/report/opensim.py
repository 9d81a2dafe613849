"""How a musculoskeletal model followed the points: `opensim.json`, and the same in words."""

from collections.abc import Mapping
from typing import TypedDict

import numpy as np

from rig.errors import InputError
from rig.kinematics.musculoskeletal import LEVEL_PELVIS_DEG, MAX_MISS_M, PELVIS_FRONT, Support, Targets
from triangulate import Bools, Floats

VERSION = 1
_NOTABLE_SHARE = 0.05


class ModelFit(TypedDict):
    """`docs/how-to/opensim.md` describes each key."""

    format_version: int
    origin: dict[str, str]
    mass_kg: float
    turned_deg: int
    pelvis: str
    rms_mm: float
    greatest_mm: float
    markers_rms_mm: dict[str, float]
    scales: dict[str, list[float]]
    not_measured: dict[str, str]
    interpolated_share: dict[str, float]
    gap_share: dict[str, float]
    at_limit_share: dict[str, float]
    inverse_dynamics: bool


def describe_fit(
    origin: Mapping[str, str],
    mass_kg: float,
    targets: Targets,
    scales: Mapping[str, Floats],
    supports: Mapping[str, Support],
    kept: Mapping[str, Bools],
    misses_m: Mapping[str, Floats],
    at_limit: Mapping[str, Bools],
) -> ModelFit:
    """The fit is that of the real points, in every frame, also where it was too poor to keep."""
    misses_mm = {name: 1000 * m[np.isfinite(m)] for name, m in misses_m.items() if name != PELVIS_FRONT}
    if not kept["pelvis_tx"].any():
        raise InputError("model_cannot_follow")
    every_mm = np.concatenate(list(misses_mm.values()))
    return {
        "format_version": VERSION,
        "origin": dict(origin),
        "mass_kg": mass_kg,
        "turned_deg": targets.turned_deg,
        "pelvis": "measured" if targets.pelvis_measured else "modelled",
        "rms_mm": _rms(every_mm),
        "greatest_mm": round(float(every_mm.max()), 1),
        "markers_rms_mm": {name: _rms(miss_mm) for name, miss_mm in misses_mm.items() if len(miss_mm)},
        "scales": {body: factors.round(4).tolist() for body, factors in scales.items()},
        "not_measured": {name: held.doubt for name, held in supports.items() if held.doubt},
        "interpolated_share": _shares({n: s.bridged for n, s in supports.items() if s.bridged is not None}),
        "gap_share": _shares({name: ~frames for name, frames in kept.items()}),
        "at_limit_share": _shares(at_limit),
        "inverse_dynamics": False,
    }


def remarks(fit: ModelFit) -> list[str]:
    """What anyone who reads the model's angles must know."""
    lines = [f"The hip counts from a level pelvis, whose ASIS-PSIS plane leans {LEVEL_PELVIS_DEG:g} degrees."]
    if name := fit["origin"].get("unused_correction"):
        lines.append(f"The model follows the points, so its angles are without the lab's correction {name}.")
    if fit["turned_deg"]:
        lines.append(f"The points were turned by {fit['turned_deg']} degrees about Y.")
    for why in dict.fromkeys(fit["not_measured"].values()):
        names = ", ".join(name for name, doubt in fit["not_measured"].items() if doubt == why)
        lines.append(f"Not measured ({why}): {names}.")
    return lines


def fit_text(fit: ModelFit, whole: bool) -> str:
    worst = max(fit["markers_rms_mm"], key=fit["markers_rms_mm"].__getitem__)
    lines = [
        f"{fit['origin']['trial']}: the model follows the points to {fit['rms_mm']:.0f} mm RMS, and "
        f"{fit['greatest_mm']:.0f} mm at most. Worst: {worst}, {fit['markers_rms_mm'][worst]:.0f} mm RMS."
    ]
    headings = {
        f"Gaps, where points were refused or missed by over {1000 * MAX_MISS_M:.0f} mm": fit["gap_share"],
        "Held at the end of the model's range": fit["at_limit_share"],
    }
    for heading, shares in headings.items():
        if notable := [f"{name} {share:.0%}" for name, share in shares.items() if share >= _NOTABLE_SHARE]:
            lines.append(f"{heading}: {', '.join(notable)}.")
    lines += ["The plates' loads were turned with the points, and inverse dynamics was run."] * fit[
        "inverse_dynamics"
    ]
    return "\n".join([*lines, *remarks(fit)] if whole else lines[:1])


def _rms(values: Floats) -> float:
    return round(float(np.sqrt(np.mean(values**2))), 1)


def _shares(frames: Mapping[str, Bools]) -> dict[str, float]:
    return {name: round(float(where.mean()), 4) for name, where in frames.items() if where.any()}
