"""What `take.html` shows of where a take was cut."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rig.display import INK_COLOUR, LEFT_COLOUR
from rig.model.angles import Angle
from rig.model.repetitions import Repetitions

MOST_ANGLES = 4
LEAST_RANGE_DEG = 5.0


def take_context(
    summary: dict[str, Any], cuts: Repetitions | None, angles: Sequence[Angle]
) -> dict[str, Any]:
    """A take's figures, its plot, and the angles that moved most."""

    def usual_range(column: str) -> float:
        ranges = [
            r["angles"][column]["range_deg"] for r in summary["repetitions"] if column in r.get("angles", {})
        ]
        return float(np.median(ranges)) if ranges else 0.0

    ranges = {angle.name: max(map(usual_range, angle.columns)) for angle in angles}
    keyed = [angle for angle in angles if summary.get("signal", "").removeprefix("minus ") in angle.columns]
    moved = sorted(
        (a for a in angles if ranges[a.name] >= LEAST_RANGE_DEG and a not in keyed),
        key=lambda a: -ranges[a.name],
    )
    return summary | {"plot": _cuts_plot(cuts) if cuts else "", "angles": [*keyed, *moved][:MOST_ANGLES]}


def _cuts_plot(cuts: Repetitions) -> tuple[Any, ...]:
    """Plotly's traces and layout, and the height."""
    time_s, peaks = cuts.time_s.round(3), [repetition.peak for repetition in cuts.found]
    traces = [
        {
            "x": time_s,
            "y": cuts.signal.round(4),
            "name": "measured",
            "line": {"color": "#aab4b9", "width": 1},
        },
        {
            "x": time_s,
            "y": cuts.filtered.round(4),
            "name": "filtered",
            "line": {"color": INK_COLOUR, "width": 1.5},
        },
        {
            "x": time_s[peaks],
            "y": cuts.filtered[peaks].round(4),
            "text": [str(number) for number in range(1, len(peaks) + 1)],
            "mode": "markers+text",
            "textposition": "top center",
            "cliponaxis": False,
            "marker": {"color": LEFT_COLOUR},
            "name": "repetition",
        },
    ]
    band = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "layer": "below", "line": {"width": 0}}
    shapes = [
        band
        | {
            "x0": time_s[r.first],
            "x1": time_s[r.last],
            "fillcolor": LEFT_COLOUR,
            "opacity": 0.08 if n % 2 else 0.18,
        }
        for n, r in enumerate(cuts.found)
    ]
    axes = {"xaxis": {"title": {"text": "s"}}, "yaxis": {"title": {"text": cuts.unit}, "zeroline": False}}
    return traces, {"shapes": shapes, **axes}, 240
