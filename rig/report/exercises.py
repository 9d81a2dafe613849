"""Pages about exercises: where a take was cut, and how score models compare."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from markupsafe import Markup

from rig.analyses.repetitions.page import take_context
from rig.anatomy import ANGLES
from rig.display import LEFT_COLOUR
from rig.model.repetitions import Repetitions
from rig.report.exercises_text import count_rows, evaluation_rows, flattery, method_text
from rig.report.page import figure, label, render
from rig.scoring.comparison import OVERALL

MOST_PLOTS = 60
"""More than this on one page would stall a browser."""

_COLOURS = {
    "mean": "#8a979d",
    "xgboost": "#c8551b",
    "stnn": "#2e8b6a",
    "stgcn": "#8556a8",
    "kinematic": LEFT_COLOUR,
}


def cuts_page(summaries: Sequence[dict[str, Any]], cuts: Mapping[int, Repetitions]) -> str:
    takes = [take_context(summary, cuts.get(summary["number"]), ANGLES) for summary in summaries]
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
