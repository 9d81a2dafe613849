"""A result as a notebook shows it."""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np

from rig.analyses.bias_text import correction_lines, correction_text
from rig.display import SIDE_COLOURS
from rig.errors import InputError
from rig.model.angles import Angle, Angles
from rig.model.summary import Summary, angles_of
from rig.signal.sampling import runs
from triangulate import Floats


def summary_html(summary: Summary) -> str:
    import pandas as pd

    rows = [
        {"Angle": _title(angle), "Side": side, "Least": figures["least_text"]}
        | {"Greatest": figures["greatest_text"], "Range": figures["range_text"]}
        | {"Measured": f"{figures['measured_share']:.0%}"}
        for angle in angles_of(summary)
        for column, side in angle.sides.items()
        if (figures := summary["angles"][column])["measured_share"]
    ]
    facts = [*summary["labels"].values(), f"{summary['frames']} frames in {summary['duration_s']:.1f} s"]
    lines = [*correction_lines(summary), *(finding["text"] for finding in summary["findings"])]
    notes = "".join(f"<p>{escape(line)}</p>" for line in lines)
    table = pd.DataFrame(rows).to_html(index=False, border=0) if rows else "<p>No angle was measured.</p>"
    return f"<p><b>{escape(summary['name'])}</b>: {escape(', '.join(facts))}</p>{notes}{table}"


def curves(time_s: Floats, readings: Angles, names: Sequence[str], summary: Summary) -> Any:
    from plotly.subplots import make_subplots

    measured = np.compress(np.isfinite(readings.degrees).any(axis=0), readings.columns).tolist()
    panels = {
        angle: columns
        for angle in readings.definitions
        if (
            columns := [
                c for c in angle.columns if c in measured and (not names or {c, angle.name} & {*names})
            ]
        )
    }
    shown = {name for angle, columns in panels.items() for name in (angle.name, *columns)}
    if not panels or not shown.issuperset(names):
        asked = ", ".join(name for name in names if name not in shown) or "any angle"
        raise InputError("no_such_reading", asked=asked, measured=", ".join(measured) or "none")
    across = min(len(panels), 3)
    down = -(-len(panels) // across)
    figure = make_subplots(down, across, subplot_titles=[escape(_title(angle)) for angle in panels])
    in_legend = {""}
    for place, (angle, columns) in enumerate(panels.items()):
        cell = {"row": place // across + 1, "col": place % across + 1}
        for column in columns:
            side, index = angle.sides[column], readings.columns.index(column)
            degrees, reach = readings.degrees[:, index], 1.96 * readings.sd_deg[:, index]
            look = {"mode": "lines", "legendgroup": side, "name": side, "line_color": SIDE_COLOURS[side]}
            x, y = outline(time_s, degrees - reach, degrees + reach)
            band = {"fill": "toself", "fillcolor": SIDE_COLOURS[side], "opacity": 0.2, "line_width": 0}
            figure.add_scatter(x=x, y=y, showlegend=False, hoverinfo="skip", **band, **look, **cell)
            figure.add_scatter(x=time_s, y=degrees, showlegend=side not in in_legend, **look, **cell)
            in_legend.add(side)
    figure.update_xaxes(matches="x", ticksuffix=" s").update_yaxes(ticksuffix="°")
    if remark := correction_text(summary):
        figure.update_layout(title={"text": escape(remark, quote=False), "font_size": 13})
    return figure.update_layout(template="simple_white", height=140 + 220 * down)


def _title(angle: Angle) -> str:
    """A modelled angle says so."""
    return f"{angle.title} ({angle.qualifier})" if angle.qualifier else angle.title


def outline(time_s: Floats, low: Floats, high: Floats) -> Floats:
    """(2, point): a closed shape for each unbroken run, so that no band spans a refusal."""
    shapes = [
        [np.r_[time_s[a:b], time_s[a:b][::-1], np.nan], np.r_[low[a:b], high[a:b][::-1], np.nan]]
        for a, b in runs(np.isfinite(low))
    ]
    return np.hstack([np.empty((2, 0)), *shapes])
