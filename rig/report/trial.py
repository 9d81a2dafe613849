"""A trial's `report.html`."""

from base64 import b64encode
from collections.abc import Sequence
from typing import Any

import numpy as np

from rig.analyses.bias_text import correction_text
from rig.analyses.registry import analyses_in
from rig.analyses.signals_text import plates_line, signals_lines
from rig.model.angles import Angle, Angles
from rig.model.clinic import Clinic
from rig.model.motion import Points
from rig.model.reasons import EXPLANATIONS, Reason
from rig.model.result import Result
from rig.model.summary import AngleFigures, Summary
from rig.report.ends import UNKNOWN, Part, part_text
from rig.report.figure import Figure, packed, scene_data
from rig.report.focus import doubts, in_focus
from rig.report.headings import movement_words
from rig.report.page import filled, render
from rig.report.signals import force_arrows_m, marked_moments, plate_corners_m, signal_plots
from triangulate import Floats

MAX_SAMPLES = 18_000
"""Ten minutes at 30 Hz. Past it the page keeps every nth frame; its figures still come from all of them."""

# The table is in whole degrees, so a reading that passes an end by less than this agrees with it.
_ROUNDING_DEG = 1.0

_HEADING_LABELS = ("subject", "movement", "side", "effort", "examiner", "comment")
"""The labels that have a place of their own at the head of the page."""

_CHECKS = {
    "calibration_held_out": "Calibration: held-out error",
    "calibration_left_out": "Error with one camera left out",
    "calibration_halves": "Between two halves",
    "calibration_expected": "Expected in the room",
    "calibration_expected_at_board": "Expected at the board",
}


def trial_page(result: Result, overlay: str | None = None, clinic: Clinic | None = None) -> str:
    """`overlay` is the name of a video beside the page."""
    summary, time_s, readings, source = result.summary, result.time_s, result.readings, result.source
    figures, angles, labels = summary["angles"], readings.definitions, summary["labels"]
    curves = [angle for angle in angles if any(figures[c]["measured_share"] for c in angle.columns)]
    if isinstance(source, Points):
        cameras = source.views.rig.cameras if source.views else ()
        forces_m, plates_m = force_arrows_m(result), plate_corners_m(result)
        scene = Figure(source.skeleton, source.xyz_m, source.up, cameras, forces_m, plates_m)
    else:
        scene = Figure(source.skeleton, source.pixels)
    focus, sides = in_focus(summary)
    stride = -(-len(time_s) // MAX_SAMPLES)
    signals = signal_plots(result, stride)
    events = [(event.time_s, event.side, event.name) for event in result.events]
    trial = {
        "time_s": time_s[::stride].round(4).tolist(),
        "reasons": [reason.name.lower().replace("_", " ") for reason in Reason],
        "columns": {
            c: _curve(readings, readings.columns.index(c), figures[c], stride)
            for a in curves
            for c in a.columns
        },
        "telling_sample": _telling_frame(readings, figures, focus, sides) // stride,
        "events": sorted([*events, *marked_moments(result)]),
        "signals": [plot.series for plots in signals.values() for plot in plots],
        "scene": scene_data(scene, stride),
    }
    ends = [end for f in figures.values() for end in (f["least_deg"], f["greatest_deg"]) if end is not None]
    low, high = max(min([0, *ends]), -180), min(max([90, *ends]), 270)
    return render(
        "trial.html",
        summary=summary,
        correction=correction_text(summary),
        clinic=clinic,
        person=labels.get("subject", ""),
        movement=movement_words(labels) or "Joint angles",
        examiner=labels.get("examiner", ""),
        comments=[("", labels["comment"])] if labels.get("comment") else [],
        other_labels={name: text for name, text in labels.items() if text and name not in _HEADING_LABELS},
        method=_method(summary),
        checks=_CHECKS,
        focus=[angle for angle in curves if angle.name in {tested.name for tested in focus}],
        tested_sides=sides,
        curves=curves,
        upright_zero=bool(source.skeleton.thighs or source.skeleton.girdles or source.skeleton.human),
        doubts=doubts(summary),
        printed_doubts=doubts(summary, on_paper=True),
        refusals=_refusals(angles, figures),
        scale=lambda degrees: round(100 * float(np.clip((degrees - low) / (high - low), 0, 1))),
        share=_share,
        trial=trial,
        signals=signals,
        signal_lines=signals_lines(summary["signals"]) if "signals" in summary else [],
        plates_line=plates_line(summary["signals"]) if "signals" in summary else "",
        overlay=overlay,
        leading=[filled(analysis.section(result)) for analysis in analyses_in(summary) if analysis.leads],
        sections=[
            filled(analysis.section(result)) for analysis in analyses_in(summary) if not analysis.leads
        ],
    )


def _telling_frame(
    readings: Angles, figures: dict[str, AngleFigures], angles: Sequence[Angle], sides: tuple[str, ...]
) -> int:
    """Where these angles are furthest from zero by readings that counted. The page opens at that pose."""
    shown = [c for angle in angles for c, side in angle.sides.items() if not sides or side in ("", *sides)]
    total_deg = np.zeros(len(readings.degrees))
    for column in shown:
        degrees = readings.degrees[:, readings.columns.index(column)]
        if counted := _counted_deg(figures[column]):
            total_deg += np.where((degrees >= counted[0]) & (degrees <= counted[1]), np.abs(degrees), 0)
    return int(total_deg.argmax())


def _counted_deg(figures: AngleFigures) -> tuple[float, float] | None:
    """The lowest and highest reading that the table's ends stand for. None if the angle has no range."""
    if figures["least_deg"] is None or figures["greatest_deg"] is None:
        return None
    return figures["least_deg"] - _ROUNDING_DEG, figures["greatest_deg"] + _ROUNDING_DEG


def _marked_ends(degrees: Floats, figures: AngleFigures) -> list[dict[str, Any]]:
    """Each end that the table gives as a figure, at the sample whose reading is nearest to it."""
    if figures["range_deg"] is None:
        return []
    ends: list[tuple[Part, float | None, bool]] = [
        ("least", figures["least_deg"], figures["least_seen"]),
        ("greatest", figures["greatest_deg"], figures["greatest_seen"]),
    ]
    return [
        {
            "end": end,
            "degrees": end_deg,
            "seen": seen,
            "text": text,
            "sample": int(np.nan_to_num(np.abs(degrees - end_deg), nan=np.inf).argmin()),
        }
        for end, end_deg, seen in ends
        if end_deg is not None and (text := part_text(figures, end)) != UNKNOWN
    ]


def _curve(readings: Angles, index: int, figures: AngleFigures, stride: int) -> dict[str, Any]:
    return {
        "degrees": packed(readings.degrees[::stride, index]),
        "sd": packed(readings.sd_deg[::stride, index].clip(max=180)),
        "usual_sd": figures["median_sd_deg"] or 0,
        "ends": _marked_ends(readings.degrees[::stride, index], figures),
        "counted": _counted_deg(figures),
        "reasons": b64encode(readings.reasons[::stride, index].tobytes()).decode(),
    }


def _method(summary: Summary) -> str:
    if summary["view"]:
        return "in one camera's picture"
    return f"in 3D, by {len(summary['cameras'])} cameras" if summary["cameras"] else "from recorded 3D points"


def _refusals(angles: Sequence[Angle], figures: dict[str, AngleFigures]) -> list[tuple[str, list[str]]]:
    """Each reason that occurred, in words, and the angles that it touched."""
    rows = []
    for reason, explanation in EXPLANATIONS.items():
        name, touched = reason.name.lower(), []
        for angle in angles:
            shares = [_share(figures[column]["refused_share"].get(name, 0)) for column in angle.columns]
            if len(set(shares)) > 1:
                touched.append(f"{angle.title} L {shares[0]}, R {shares[1]}")
            elif shares[0] != "0%":
                touched.append(f"{angle.title} {shares[0]}")
        if touched:
            rows.append((explanation, touched))
    return rows


def _share(share: float) -> str:
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"
