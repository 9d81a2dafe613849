"""Mean cycles across people as plots, for a study's page and for a notebook."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rig.display import SIDE_COLOURS
from rig.report.notebook import outline
from rig.report.page import label
from rig.studies.means import POOL_COLUMNS, Pool
from rig.studies.outliers import Outlier
from rig.studies.rows import PERCENTS

PANEL = ["variable", "basis", "span"]
"""The columns of `means.csv` that tell one pool's plots apart."""
_MOST_OUTLIERS_DRAWN = 6
"""In one plot. More would hide the mean."""


def mean_traces(means: pd.DataFrame, outliers: Sequence[Outlier] = ()) -> list[dict[str, Any]]:
    """For one panel's rows: each side's mean with a band of one SD, and the trials that stand out."""
    traces: list[dict[str, Any]] = []
    for side, rows in means.groupby("side"):
        mean, sd, colour = rows["mean"].to_numpy(), rows["sd"].to_numpy(), SIDE_COLOURS[str(side)]
        line = {"type": "scatter", "mode": "lines", "legendgroup": side, "showlegend": False}
        x, y = outline(PERCENTS.astype(float), mean - sd, mean + sd)
        band = {"fill": "toself", "fillcolor": colour, "opacity": 0.18, "hoverinfo": "skip"}
        traces.append(line | band | {"x": x, "y": y, "line": {"width": 0}})
        name = f"{side} (n = {rows['people'].max()})".strip()
        look = {"name": name, "showlegend": True, "line": {"color": colour, "width": 2}}
        traces.append(line | look | {"x": PERCENTS, "y": mean})
    for outlier in sorted(outliers, key=lambda outlier: -outlier.distance)[:_MOST_OUTLIERS_DRAWN]:
        dotted = {"color": SIDE_COLOURS[outlier.variable.side], "width": 1, "dash": "dot"}
        traces.append(
            {"type": "scatter", "mode": "lines", "showlegend": False, "line": dotted}
            | {"x": PERCENTS, "y": np.round(outlier.values, 1)}
            | {"hoverinfo": "text", "hovertext": label(outlier.member.trial)}
        )
    return traces


def angle_title(variable: str, basis: str) -> str:
    title = variable.replace("_", " ").capitalize()
    return title if basis in ("", "measured") else f"{title} ({basis})"


def means_figure(means: pd.DataFrame) -> Any:
    """A plotly figure of these rows of `means.csv`, in which each pool begins a new row of plots."""
    from plotly.subplots import make_subplots

    across, panels, row = 3, {}, 0
    several_ways = means["measured"].nunique() > 1
    for cells, of_pool in means.groupby(list(POOL_COLUMNS), sort=False):
        pool = Pool(*map(str, cells))
        for place, ((variable, basis, span), rows) in enumerate(of_pool.groupby(PANEL, sort=False)):
            row += place % across == 0
            lines = [angle_title(str(variable), str(basis)), pool.title, *[pool.measured] * several_ways]
            title = f"{label(lines[0])}<br><sub>{label(': '.join(lines[1:]))}</sub>"
            panels[row, place % across + 1] = title, str(span), rows
    across = max(column for _, column in panels)
    titles = [panels.get((r + 1, c + 1), [""])[0] for r in range(row) for c in range(across)]
    figure, in_legend = make_subplots(row, across, subplot_titles=titles, vertical_spacing=0.42 / row), {""}
    for (r, c), (_, span, rows) in panels.items():
        for trace in mean_traces(rows):
            side = trace["legendgroup"]
            shown = trace["showlegend"] and side not in in_legend
            in_legend |= {side} if shown else set()
            figure.add_trace(trace | {"showlegend": shown, "name": side}, row=r, col=c)
        people = rows["people"].max()
        figure.update_xaxes(title_text=f"{label(span)}, n = {people}", ticksuffix="%", row=r, col=c)
    return figure.update_yaxes(ticksuffix="°").update_layout(template="simple_white", height=80 + 300 * row)
