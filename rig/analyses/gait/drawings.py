"""The geometry of a gait page's drawings. Plain SVG prints as it shows, and needs no script."""

from collections import Counter
from itertools import pairwise
from typing import Any

import numpy as np

from rig.model.events import OTHER_SIDE, Event, Side
from rig.model.gait import Curve, GaitSummary, GaitTrial, KineticCurve, MeanCycle, mode_of
from rig.model.reasons import main_reason
from rig.signal.sampling import runs
from triangulate import Floats

_GRID = {
    "pelvis_tilt": (0, 25),
    "pelvis_obliquity": (-10, 10),
    "pelvis_rotation": (-20, 20),
    "hip_flexion": (-20, 50),
    "hip_abduction": (-15, 15),
    "hip_rotation": (-30, 30),
    "knee_flexion": (-10, 70),
    "knee_valgus": (-15, 15),
    "": (0, 0),
    "ankle_dorsiflexion": (-30, 25),
    "ankle_inversion": (-20, 20),
    "foot_progression": (-15, 35),
}
"""A row a joint and a column a plane, each with the least range to show, so that noise looks small.

Nothing shows a knee's twist, so its place holds the key.
"""
_KINETIC_GRID = {
    "hip_extension": ("Hip moment", "extensor", (-1, 1)),
    "knee_extension": ("Knee moment", "extensor", (-0.5, 1)),
    "ankle_plantarflexion": ("Ankle moment", "plantarflexor", (-0.5, 1.5)),
    "hip_power": ("Hip power", "generated", (-1, 1.5)),
    "knee_power": ("Knee power", "generated", (-2, 1)),
    "ankle_power": ("Ankle power", "generated", (-1, 3)),
    "hip_abduction": ("Hip frontal moment", "abductor", (-0.5, 1)),
    "knee_abduction": ("Knee frontal moment", "abductor", (-0.5, 1)),
}
"""A column a joint. Each has its title, what is positive, and the least range to show."""
_SIDE_ON = ("hip_flexion", "knee_flexion", "ankle_dorsiflexion", "")
_MOST_PRINTS_ON_A_BELT = 10
_LONGEST_TIMELINE_S = 30
_FEWEST_STEPS_DRAWN = 5
_PRINT_M = 0.2
"""The length to draw a foot whose toes were not seen."""


def cycle_grid(summary: GaitSummary) -> list[dict[str, Any]]:
    """Each plot in a box of 100 by 100, y down; an empty one for the key."""
    cells: list[dict[str, Any]] = []
    for name in _GRID if summary["method"] == "3d" else _SIDE_ON:
        least = _GRID[name]
        if (
            name == "hip_flexion"
            and not _is_drawn(summary, name)
            and _is_drawn(summary, "thigh_trunk_flexion")
        ):
            name = "thigh_trunk_flexion"
        cells.append(_plot(summary, name, least) if name in summary["angles"] else {})
    return cells


def kinetic_grids(summary: GaitSummary) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The plots of the moments and powers, and those of the muscles, as `cycle_grid` gives the angles'."""
    curves = summary.get("kinetics", {})
    joints = [
        _kinetic_plot(summary, curves[name], *look) for name, look in _KINETIC_GRID.items() if name in curves
    ]
    muscles = (name for name in curves if name not in _KINETIC_GRID)
    return joints, [_kinetic_plot(summary, curves[n], n.removeprefix("emg "), "", (0, 100)) for n in muscles]


def _kinetic_plot(
    summary: GaitSummary, curve: KineticCurve, title: str, positive: str, least: tuple[float, float]
) -> dict[str, Any]:
    sides = {
        side: _spread(curve[side]["mean"], curve[side]["sd"]) for side in OTHER_SIDE if curve[side]["strides"]
    }
    everything = np.concatenate([*sides.values()], axis=None)
    low, high = np.nanmin([least[0], *everything]), np.nanmax([least[1], *everything])
    low, high = low - 0.03 * (high - low), high + 0.03 * (high - low)
    step = next((step for step in (0.5, 1, 2, 5, 10, 20, 50, 100) if high - low <= 4.5 * step), high)

    def height(values: Any) -> Any:
        return np.round(100 * (high - values) / (high - low), 1)

    return {
        "title": title,
        "positive": positive,
        "unit": curve["unit"],
        "strides": {side: curve[side]["strides"] for side in OTHER_SIDE},
        "ticks": [(height(at), float(at)) for at in step * np.arange(np.ceil(low / step), high / step)],
        "decimals": int(step < 1),
        "sides": {side: _side(summary, side, height(curves)) for side, curves in sides.items()},
    }


def timeline(trial: GaitTrial) -> dict[str, Any] | None:
    """Each stance, and each stride that was left out, in percent of the time shown."""
    if len(events := [Event(**event) for event in trial["events"]]) < 2:
        return None
    start_s = np.floor(events[0].time_s)
    length_s = min(np.ceil(events[-1].time_s - start_s), _LONGEST_TIMELINE_S) or 1

    def placed(from_s: float, to_s: float) -> dict[str, float]:
        return {
            "x": round(100 * (from_s - start_s) / length_s, 2),
            "width": round(100 * (to_s - from_s) / length_s, 2),
        }

    stances: list[dict[str, Any]] = [
        {"side": side, **placed(strike.time_s, off.time_s)}
        for side in OTHER_SIDE
        for strike, off in pairwise(event for event in events if event.side == side)
        if (strike.kind, off.kind) == ("strike", "off")
    ]
    left_out: list[dict[str, Any]] = [
        {**s, **placed(s["start_s"], s["end_s"])} for s in trial["strides"] if s["left_out"]
    ]
    seconds = range(0, int(length_s) + 1, int(np.ceil(length_s / 10)))
    return {
        "stances": [bar for bar in stances if bar["x"] < 100],
        "left_out": [bar for bar in left_out if bar["x"] < 100],
        "ticks": [(round(100 * second / length_s, 2), int(start_s) + second) for second in seconds],
        "cut": events[-1].time_s > start_s + length_s,
    }


def step_by_step(trial: GaitTrial) -> list[dict[str, Any]]:
    """Plots of each step's length and of its time, in percent of their boxes. Each axis shows zero."""
    plots = []
    for name, title, scale, tick in (
        ("step_length_m", "Step length, cm", 100, 20),
        ("step_time_s", "Step time, s", 1, 0.2),
    ):
        steps = [(s, scale * v) for s in trial["strides"] if isinstance(v := s.get(name), float)]
        if len(steps) < _FEWEST_STEPS_DRAWN:
            continue
        first_s, last_s = steps[0][0]["end_s"], steps[-1][0]["end_s"]
        shown = [value for stride, value in steps if not stride["left_out"]] or [value for _, value in steps]
        low, high = min(0, *shown), max(1.15 * max(shown), tick)
        tick *= np.ceil(high / tick / 5)
        plots.append(
            {
                "title": title,
                "ticks": [
                    (round(100 * (high - at) / (high - low), 1), f"{at:g}") for at in np.arange(0, high, tick)
                ],
                "times": [(3, first_s), (97, last_s)],
                "dots": [
                    {
                        "side": stride["side"],
                        "kept": not stride["left_out"],
                        "x": round(3 + 94 * (stride["end_s"] - first_s) / (last_s - first_s or 1), 1),
                        "y": round(float(np.clip(100 * (high - value) / (high - low), 0, 100)), 1),
                    }
                    for stride, value in steps
                ],
            }
        )
    return plots


def floor_plan(trial: GaitTrial) -> dict[str, Any] | None:
    """The footprints from above, in centimetres, y down, turned so that the walk sets out to the right."""
    prints = trial["footprints"][: _MOST_PRINTS_ON_A_BELT if trial["belt_m_s"] else None]
    if len(prints) < 2:
        return None
    heels = 100 * np.array([complex(*footprint["heel_m"]) for footprint in prints])
    toes = 100 * np.array([complex(*footprint["toe_m"] or (np.nan, np.nan)) for footprint in prints])
    strides = heels[2:] - heels[:-2] if len(heels) > 2 else np.diff(heels)
    # Doubled angles make the way there and the way back one line.
    along = np.exp(0.5j * np.angle(np.sum(strides**2)))
    along *= 1 if (strides[0] / along).real >= 0 else -1
    travel = strides[np.clip(np.arange(len(heels)) - 1, 0, len(strides) - 1)]
    feet = np.where(np.isnan(toes), 100 * _PRINT_M * np.exp(1j * np.angle(travel)), toes - heels)
    heels, feet = np.conj(heels / along), np.conj(feet / along)
    ends = np.concatenate([heels, heels + feet])
    corner = complex(ends.real.min(), ends.imag.min()) - (15 + 15j)
    kept_s = {at_s for s in trial["strides"] if not s["left_out"] for at_s in (s["start_s"], s["end_s"])}
    return {
        "width": max(round(np.ptp(ends.real)) + 30, 300),
        "height": round(np.ptp(ends.imag)) + 30,
        "prints": [
            {
                "side": footprint["side"],
                "place": f"translate({heel.real:.1f} {heel.imag:.1f}) rotate({np.angle(foot, deg=True):.1f}) "
                f"scale({np.median(abs(feet)) / 20:.2f})",
                "kept": footprint["time_s"] in kept_s,
            }
            for footprint, heel, foot in zip(prints, heels - corner, feet, strict=True)
        ],
        "has_toes": bool(np.isfinite(toes).any()),
    }


def _plot(summary: GaitSummary, name: str, least: tuple[int, int]) -> dict[str, Any]:
    angle = summary["angles"][name]
    now = {side: _curves(angle[side]) for side in OTHER_SIDE if summary["strides"][side]}
    refused = sum((Counter(angle[side]["refused_share"]) for side in OTHER_SIDE), Counter[str]())
    cell = {
        **angle,
        "name": name,
        "title": name.replace("_", " ").capitalize(),
        "drawn": _is_drawn(summary, name),
    }
    if not cell["drawn"]:
        return cell | {"why": [main_reason(refused)] if refused else []}
    earlier = summary["previous"]["angles"].get(name) if "previous" in summary else None
    controls = summary["reference"]["angles"].get(name) if "reference" in summary else None
    before = {side: _curves(earlier[side])[:1] for side in OTHER_SIDE} if earlier else {}
    band = [_curves(controls)] if controls else []
    everything = np.concatenate([*now.values(), *before.values(), *band])
    low, high = min(least[0], np.nanmin(everything) - 1), max(least[1], np.nanmax(everything) + 1)
    step = next((step for step in (10, 20, 30, 60) if high - low <= 4.5 * step), 90)

    def height(degrees: Any) -> Any:
        return np.round(100 * (high - degrees) / (high - low), 1)

    return cell | {
        "ticks": [(height(at), at) for at in range(int(np.ceil(low / step)) * step, int(high) + 1, step)],
        "controls": [_band(height(curves)) for curves in band],
        "before": {side: _line(height(curves[0])) for side, curves in before.items()},
        "decimals": 0,
        "sides": {side: _side(summary, side, height(curves)) for side, curves in now.items()},
    }


def _side(summary: GaitSummary, side: Side, heights: Floats) -> dict[str, Any]:
    """One side's mean and band, from their (3, percent) heights, with its toe-off and its gaps."""
    on_ground = summary["parameters"]["duty_factor" if mode_of(summary) == "run" else "stance_share"]
    return {
        "line": _line(heights[0]),
        "band": _band(heights),
        "off": round(100 * (on_ground[side]["mean"] or 0), 1),
        "refused": (runs(np.isnan(heights[0])) - 0.5).clip(0, 100).tolist(),
    }


def _is_drawn(summary: GaitSummary, name: str) -> bool:
    angle = summary["angles"].get(name)
    return angle is not None and any(v is not None for side in OTHER_SIDE for v in angle[side]["mean_deg"])


def _curves(cycle: MeanCycle) -> Floats:
    return _spread(cycle["mean_deg"], cycle["sd_deg"])


def _spread(means: Curve, sds: Curve) -> Floats:
    """(3, percent): the mean, and one SD below and above it."""
    mean, sd = np.array([means, sds], dtype=np.float64)
    return np.array([mean, mean - sd, mean + sd])


def _line(heights: Floats) -> str:
    return "".join(
        "M" + " ".join(f"{x},{heights[x]:g}" for x in range(*run)) for run in runs(np.isfinite(heights))
    )


def _band(heights: Floats) -> str:
    outlines = (
        [*((x, heights[1, x]) for x in range(*run)), *((x, heights[2, x]) for x in reversed(range(*run)))]
        for run in runs(np.isfinite(heights[1]))
    )
    return "".join("M" + " ".join(f"{x},{y:g}" for x, y in outline) + "Z" for outline in outlines)
