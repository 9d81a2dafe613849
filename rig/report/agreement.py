"""Agreement with a reference, and between visits, for people to read."""

from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from rig.agreement.errors import difference_deg
from rig.agreement.retest import ICC_FORM
from rig.display import INK_COLOUR, LEFT_COLOUR, RIGHT_COLOUR, number, table_text
from rig.model.bias import COLUMN, FEWEST_PEOPLE
from rig.report.page import figure, render
from triangulate import Floats

_MAX_PLOTTED = 1500
_VERDICTS = {
    "corrected": "yes",
    "few_people": f"no: under {FEWEST_PEOPLE} people",
    "convention": "no: the reference has another sign or zero",
    "no_gain": "no: it gains too little",
    "unsure": "no: the gain may be chance",
    "worse_in_a_movement": "no: it makes one movement worse",
}


def agreement_text(summary: dict[str, Any]) -> str:
    tables = _study_tables(summary) if "trials" in summary else _tables(summary)
    blocks = [f"{title}\n{table_text(rows)}" for title, rows in tables]
    return "\n\n".join([*blocks, "\n".join(summary["notes"])]).rstrip()


def agreement_page(summary: dict[str, Any], time_s: Floats, pairs: dict[str, tuple[Floats, Floats]]) -> str:
    every = slice(None, None, -(-len(time_s) // _MAX_PLOTTED))
    figures = {
        column: _plots(column, time_s[every], measured[every], reference[every], summary["angles"][column])
        for column, (measured, reference) in pairs.items()
        if summary["angles"][column]["n"]
    }
    return render("agreement.html", summary=summary, tables=_tables(summary), figures=figures)


def study_page(summary: dict[str, Any]) -> str:
    figures = {}
    for column in summary["angles"]:
        trials = [trial for trial in summary["trials"] if column in trial["extents"]]
        extents, names = [trial["extents"][column] for trial in trials], [t["trial"] for t in trials]
        figures[column] = [
            _bland_altman(column, [e[x] for e in extents], y, summary[part][column], titles, names)
            for part, x, y, titles in (
                ("angles", "mean_deg", [t["angles"][column]["bias"] for t in trials], ("Mean angle", "Bias")),
                ("ranges", "range_deg", [e["bias"] for e in extents], ("Range", "Difference of range")),
            )
        ]
    return render("agreement.html", summary=summary, tables=_study_tables(summary), figures=figures)


def reliability_text(table: pd.DataFrame, notes: list[str]) -> str:
    rows = [["Measure", "Side", "People", "Visits", "Mean", "ICC(2,1)", "95% CI", "SEM", "MDC95"]]
    for row in table.to_dict("records"):
        rows.append(
            [
                *(str(row[name]) for name in ("measure", "side", "subjects", "visits")),
                number(row["mean"]),
                number(row["icc"], 3),
                f"{number(row['icc_low'], 2)} to {number(row['icc_high'], 2)}",
                *(number(row[name], 2) for name in ("sem", "mdc95")),
            ]
        )
    method = f"{ICC_FORM}. SEM includes any shift between visits; MDC95 is 2.77 times SEM."
    return "\n".join([table_text(rows), "", method, *notes])


def _tables(summary: dict[str, Any]) -> list[tuple[str, list[list[str]]]]:
    """Titled tables, each with its header row. The raw ones come first."""
    tables = []
    if summary["angles"]:
        title = f"{_state(summary)}: measured minus reference, in degrees"
        tables.append((title, _angle_rows(summary["angles"])))
    if points := summary["points"]:
        header = ["Points", "Coverage", "MPJPE", "After one rigid fit", "PA-MPJPE"]
        errors = (number(points[name]) for name in ("mpjpe_mm", "rigid_mpjpe_mm", "pa_mpjpe_mm"))
        tables.append(("Points, in mm", [header, [str(points["n"]), f"{points['coverage']:.0%}", *errors]]))
    if adjusted := summary["adjusted"]:
        done = [f"the reference's sign flipped for {', '.join(adjusted['flipped'])}"] * bool(
            adjusted["flipped"]
        )
        if adjusted["lag_s"] is not None:
            done.append(f"a lag of {adjusted['lag_s']:+.3f} s removed (positive: the measurement is late)")
        rows = _angle_rows(adjusted["angles"])
        if offsets := adjusted["offsets_deg"]:
            done.append("each angle's offset removed")
            rows = [[*row, number(offsets[row[0]]) if row[0] in offsets else "Offset"] for row in rows]
        tables.append((f"Adjusted: {'; '.join(done)}", rows))
    return tables


def _study_tables(summary: dict[str, Any]) -> list[tuple[str, list[list[str]]]]:
    titles = {
        "angles": f"{_state(summary)}, across people: measured minus reference at any instant, in degrees",
        "ranges": f"{_state(summary)}, across people: measured minus reference range of a trial, in degrees",
        "adjusted": "Adjusted trial by trial, so no measure of the rig's accuracy",
    }
    header = ["Angle", "People", "Trials", "RMSE", "Bias", "Its 95% CI", "95% limits", "At worst"]
    tables = [
        (title, [header, *(_across_row(*each) for each in summary[part].items())])
        for part, title in titles.items()
        if summary[part]
    ]
    trials = [["Trial", "Person", "Reference", "Coverage", "MPJPE after a rigid fit, mm"]]
    for trial in summary["trials"]:
        coverage = [figures["coverage"] for figures in trial["angles"].values() if figures["n"]]
        points = number(trial["points"]["rigid_mpjpe_mm"]) if trial["points"] else ""
        share = f"{np.mean(coverage):.0%}" if coverage else ""
        trials.append([trial["trial"], trial["person"], Path(trial["reference"]).name, share, points])
    if summary["learnt"]:
        title = (
            "The lab's own correction: the raw angles' RMSE, and that with each person left out, in degrees"
        )
        header = ["Angle", "People", "Bias", "RMSE", "Left out", "SD that remains", "Corrected"]
        tables.append((title, [header, *(_learnt_row(*each) for each in summary["learnt"].items())]))
    return [*tables, ("What was paired", trials)]


def _state(summary: dict[str, Any]) -> str:
    return f"Corrected by {summary[COLUMN]}" if summary[COLUMN] else "Raw"


def _learnt_row(angle: str, fit: dict[str, Any]) -> list[str]:
    biases = [number(bias_deg) for bias_deg in dict.fromkeys(fit["biases_deg"])]
    return [
        angle,
        str(fit["people"]),
        "left {}, right {}".format(*biases) if len(biases) > 1 else "".join(biases),
        *(number(fit[name]) for name in ("rmse_before_deg", "rmse_left_out_deg")),
        number(fit["sd_deg"]) if fit["verdict"] == "corrected" else "",
        _VERDICTS[fit["verdict"]],
    ]


def _across_row(column: str, figures: dict[str, Any]) -> list[str]:
    spans = [[figures[f"{name}_{end}"] for end in ("low", "high")] for name in ("bias", "loa", "outer")]
    return [
        column,
        *(str(figures[name]) for name in ("people", "trials")),
        *(number(figures[name]) for name in ("rmse", "bias")),
        *("" if None in span else " to ".join(map(number, span)) for span in spans),
    ]


def _angle_rows(angles: dict[str, Any]) -> list[list[str]]:
    return [["Angle", "n", "Coverage", "MAE", "RMSE", "Bias", "95% limits", "r"]] + [
        [
            column,
            str(figures["n"]),
            f"{figures['coverage']:.0%}",
            *(number(figures[name]) for name in ("mae", "rmse", "bias")),
            f"{number(figures['loa_low'])} to {number(figures['loa_high'])}" if figures["n"] > 1 else "",
            number(figures["r"], 3),
        ]
        for column, figures in angles.items()
    ]


def _plots(
    column: str, time_s: Floats, measured: Floats, reference: Floats, figures: dict[str, Any]
) -> tuple[Markup, Markup]:
    """Both curves through time, and Bland and Altman's plot."""
    colour = RIGHT_COLOUR if column.endswith("_r") else LEFT_COLOUR
    x, errors = time_s.round(3).tolist(), difference_deg(measured, reference)
    curves = [
        {"x": x, "y": np.round(series, 2).tolist(), "name": name, "mode": "lines", "line": line}
        for name, series, line in (
            ("Measured", measured, {"color": colour}),
            ("Reference", reference, {"color": INK_COLOUR, "dash": "dot", "width": 1.5}),
        )
    ]
    means, titles = (measured - errors / 2).round(2).tolist(), ("Mean of the two", "Difference")
    return (
        figure(curves, {"xaxis": _axis("Time", " s"), "yaxis": _axis("Angle", "°")}, 260),
        _bland_altman(column, means, errors.round(2).tolist(), figures, titles),
    )


def _bland_altman(
    column: str,
    means: list[float],
    differences: list[float],
    figures: dict[str, Any],
    titles: tuple[str, str],
    trials: list[str] | None = None,
) -> Markup:
    colour = RIGHT_COLOUR if column.endswith("_r") else LEFT_COLOUR
    marker = {"color": colour, "size": 9 if trials else 4, "opacity": 0.5}
    cloud: dict[str, Any] = {"x": means, "y": differences, "mode": "markers", "marker": marker}
    if trials:
        cloud["text"] = list(map(escape, trials))
    levels = [
        {
            "type": "line",
            "xref": "paper",
            "x0": 0,
            "x1": 1,
            "y0": y,
            "y1": y,
            "line": {"width": 1, "dash": dash},
        }
        for y, dash in (
            (figures["bias"], "solid"),
            (figures["loa_low"], "dash"),
            (figures["loa_high"], "dash"),
        )
        if y is not None
    ]
    axes = {"xaxis": _axis(titles[0], "°"), "yaxis": _axis(titles[1], "°")}
    return figure([cloud], {**axes, "shapes": levels}, 260)


def _axis(title: str, unit: str) -> dict[str, Any]:
    return {"title": {"text": title}, "ticksuffix": unit}
