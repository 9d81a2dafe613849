"""Pages about exercises: where a take was cut, and how score models compare."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from rig.anatomy import ANGLES
from rig.model.angles import Angle
from rig.model.repetitions import Repetitions
from rig.model.result import Result
from rig.report.exercises_text import count_rows, evaluation_rows, flattery, method_text
from rig.report.page import INK_COLOUR, LEFT_COLOUR, figure, label, render
from rig.scoring.comparison import OVERALL

MOST_PLOTS = 60
"""More than this on one page would stall a browser."""

MOST_ANGLES = 4
LEAST_RANGE_DEG = 5.0

_COLOURS = {
    "mean": "#8a979d",
    "xgboost": "#c8551b",
    "stnn": "#2e8b6a",
    "stgcn": "#8556a8",
    "kinematic": LEFT_COLOUR,
}


def repetitions_html(result: Result) -> Markup:
    """The section of a trial's report."""
    take = _take(result.summary["repetitions"], result.repetitions, result.readings.definitions)
    return Markup(render("exercises_section.html", take=take))


def cuts_page(summaries: Sequence[dict[str, Any]], cuts: Mapping[int, Repetitions]) -> str:
    takes = [_take(summary, cuts.get(summary["number"]), ANGLES) for summary in summaries]
    return render("exercises_cuts.html", takes=takes, counts=count_rows(summaries), most_plots=MOST_PLOTS)


def evaluation_page(summary: dict[str, Any], predictions: pd.DataFrame) -> str:
    first = predictions[(predictions["split"] == "person") & (predictions["seed"] == summary["seeds"][0])]
    return render(
        "exercises_evaluation.html",
        summary=summary,
        method=method_text(summary),
        rows=evaluation_rows(summary),
        flattery=flattery(summary),
        overall=OVERALL,
        chart=_error_chart(summary["results"]),
        scatters={
            str(name): _scatter(takes, str(name)) for name, takes in first.groupby("model", sort=False)
        },
    )


def _take(summary: dict[str, Any], cuts: Repetitions | None, angles: Sequence[Angle]) -> dict[str, Any]:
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


def _cuts_plot(cuts: Repetitions) -> Markup:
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
    return figure(traces, {"shapes": shapes, **axes}, 240)


def _error_chart(results: list[dict[str, Any]]) -> Markup:
    bars = []
    for model, split in dict.fromkeys((row["model"], row["split"]) for row in results):
        rows = [row for row in results if (row["model"], row["split"]) == (model, split)]
        bars.append(
            {
                "type": "bar",
                "name": model if split == "person" else f"{model}, by repetition (optimistic)",
                "x": [label(row["exercise"]) for row in rows],
                "y": [row["mae"] for row in rows],
                "marker": {"color": _COLOURS[model], "pattern": {"shape": "" if split == "person" else "/"}},
            }
        )
    return figure(
        bars, {"xaxis": {"type": "category"}, "yaxis": {"title": {"text": "MAE, on scores from 0 to 1"}}}, 360
    )


def _scatter(takes: pd.DataFrame, model: str) -> Markup:
    points = {
        "x": takes["score"].round(3).tolist(),
        "y": takes["predicted"].round(3).tolist(),
        "text": [
            label(f"{subject}, {exercise}")
            for subject, exercise in zip(takes["subject"], takes["exercise"], strict=True)
        ],
        "mode": "markers",
        "marker": {"color": _COLOURS[model], "size": 5, "opacity": 0.6},
        "name": "",
    }
    equal = {
        "x": [0, 1],
        "y": [0, 1],
        "mode": "lines",
        "line": {"color": "#aab4b9", "width": 1},
        "hoverinfo": "skip",
    }
    axes = {
        f"{a}axis": {"title": {"text": text}, "range": [0, 1.03]}
        for a, text in (("x", "given"), ("y", "predicted"))
    }
    return figure([equal, points], {"showlegend": False, **axes}, 320)
