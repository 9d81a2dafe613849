"""Agreement with a reference, and between visits, for people to read."""

from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from rig.agreement.errors import difference_deg
from rig.agreement.retest import ICC_FORM
from rig.report.page import INK_COLOUR, LEFT_COLOUR, RIGHT_COLOUR, figure, render
from rig.report.text import number, table_text
from triangulate import Floats

_MAX_PLOTTED = 1500


def agreement_text(summary: dict[str, Any]) -> str:
    blocks = [f"{title}\n{table_text(rows)}" for title, rows in _tables(summary)]
    return "\n\n".join([*blocks, "\n".join(summary["notes"])]).rstrip()


def agreement_page(summary: dict[str, Any], time_s: Floats, pairs: dict[str, tuple[Floats, Floats]]) -> str:
    every = slice(None, None, -(-len(time_s) // _MAX_PLOTTED))
    figures = {
        column: _plots(column, time_s[every], measured[every], reference[every], summary["angles"][column])
        for column, (measured, reference) in pairs.items()
        if summary["angles"][column]["n"]
    }
    return render("agreement.html", summary=summary, tables=_tables(summary), figures=figures)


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
        tables.append(("Raw: measured minus reference, in degrees", _angle_rows(summary["angles"])))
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
    cloud = {
        "x": (measured - errors / 2).round(2).tolist(),
        "y": errors.round(2).tolist(),
        "mode": "markers",
        "marker": {"color": colour, "size": 4, "opacity": 0.5},
    }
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
    return (
        figure(curves, {"xaxis": _axis("Time", " s"), "yaxis": _axis("Angle", "°")}, 260),
        figure(
            [cloud],
            {"xaxis": _axis("Mean of the two", "°"), "yaxis": _axis("Difference", "°"), "shapes": levels},
            260,
        ),
    )


def _axis(title: str, unit: str) -> dict[str, Any]:
    return {"title": {"text": title}, "ticksuffix": unit}
