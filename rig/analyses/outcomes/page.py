"""A table of attempts, for the terminal and as a section of a report or a sheet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rig.analyses.analysis import Html
from rig.analyses.outcomes.pooling import Z_95, pooled_figures
from rig.display import SIDE_COLOURS, number, signed, table_text
from rig.model.outcomes import Estimate, Outcomes, Pooled, PooledOutcomes, Quantity
from triangulate import Floats

_MOST_SAMPLES = 4000
"""Of a curve. A plot is under 1,200 px wide."""
_MOST_COLUMNS = 8
"""Of attempts, in one table. More would not fit a printed page."""
_MOST_NAMED_EVENTS = 10
"""With more in a plot, their names would overlap."""
_MOST_LEADING = 3
_POOLED_AS = {"mean": "mean", "greatest": "best", "least": "best"}


@dataclass(frozen=True, eq=False)
class Trace:
    """A curve on the result's own times. Those of one title share a plot."""

    title: str
    unit: str
    values: Floats
    side: str = ""
    """`left` or `right`, if it has one."""
    across: Floats | None = None
    """With this, it is a path seen from above: `values` go up the plot, and these go to the right."""


def trial_section(outcomes: Outcomes, time_s: Floats, traces: Sequence[Trace]) -> Html:
    titles = dict.fromkeys(trace.title for trace in traces)
    pooled, quantities = pooled_figures([outcomes]), outcomes["quantities"]
    context = {
        "outcomes": outcomes,
        "leading": [
            (
                quantities[name],
                _with_interval(pooled[name], quantities[name]),
                _how(pooled[name], quantities[name]),
            )
            for name in _leading(outcomes, pooled)
        ],
        "tables": _tables(outcomes),
        "defined": [quantity for name, quantity in quantities.items() if name in pooled],
        "plots": {
            t: _plot(outcomes, time_s, [trace for trace in traces if trace.title == t]) for t in titles
        },
    }
    return Html("outcomes/section.html", context)


def trial_text(outcomes: Outcomes) -> str:
    tables = [
        table_text(
            [
                [
                    outcomes["title"],
                    *(f"{n} at {attempt['start_s']:.1f} s" for n, attempt in table["attempts"]),
                ],
                *([_heading(quantity), *map(_joined, cells)] for quantity, cells in table["rows"]),
            ]
        )
        for table in _tables(outcomes)
    ]
    overall = [
        f"{_heading(quantity)}: {_joined(_with_interval(outcomes['overall'][name], quantity))}"
        for name, quantity in outcomes["quantities"].items()
        if name in outcomes["overall"]
    ]
    left_out = [
        f"{outcomes['attempt'].capitalize()} {n} is left out. {outcomes['reasons'][attempt['left_out']]}"
        for n, attempt in enumerate(outcomes["attempts"], start=1)
        if attempt["left_out"]
    ]
    return "\n".join(["\n\n".join(tables), *overall, "± gives the 95% interval.", *left_out])


def headline(outcomes: Outcomes) -> str:
    pooled, counted = pooled_figures([outcomes]), sum(not a["left_out"] for a in outcomes["attempts"])
    parts = [f"{counted} of {len(outcomes['attempts'])} counted"]
    for name in _leading(outcomes, pooled)[:1]:
        quantity = outcomes["quantities"][name]
        parts.append(
            f"{quantity['title'].lower()} {_shown(pooled[name]['value'], quantity)} {quantity['unit']}"
        )
    return f"{outcomes['title']}: {', '.join(parts).strip()}"


def sheet_section(entries: Sequence[PooledOutcomes]) -> Html:
    tables = [{**entry, "rows": _sheet_rows(entry), "compared": _is_compared(entry)} for entry in entries]
    return Html("outcomes/sheet.html", {"title": _kind(entries[0]), "entries": tables})


def sheet_text(entry: PooledOutcomes) -> str:
    title = ", ".join([_kind(entry), *[entry["side"]] * (entry["side"] != "both")])
    headings = [title, "Now", *["Before", "Change", "Past noise"] * _is_compared(entry)]
    rows = [
        [
            _heading(row["quantity"]),
            f"{_joined(row['now'])} {row['how']}",
            row["before"],
            row["change"],
            row["passes"],
        ]
        for row in _sheet_rows(entry)
    ]
    return table_text([headings, *(row[: len(headings)] for row in rows)])


def _leading(outcomes: Outcomes, pooled: Mapping[str, Pooled]) -> list[str]:
    """The figures to read first: those of the whole trial, or else the first few."""
    return [name for name in pooled if name in outcomes["overall"]] or list(pooled)[:_MOST_LEADING]


def _tables(outcomes: Outcomes) -> list[dict[str, Any]]:
    """A row for each figure and a column for each attempt, in as many tables as that takes."""
    numbered = list(enumerate(outcomes["attempts"], start=1))
    tables = []
    for first in range(0, len(numbered), _MOST_COLUMNS):
        attempts = numbered[first : first + _MOST_COLUMNS]
        rows = [
            (quantity, [_with_interval(attempt["figures"].get(name), quantity) for _, attempt in attempts])
            for name, quantity in outcomes["quantities"].items()
            if any(name in attempt["figures"] for attempt in outcomes["attempts"])
        ]
        tables.append({"attempts": attempts, "rows": rows})
    return tables


def _sheet_rows(entry: PooledOutcomes) -> list[dict[str, Any]]:
    rows = []
    for name, figure in entry["figures"].items():
        quantity, change = entry["quantities"][name], figure.get("change")
        rows.append(
            {
                "quantity": quantity,
                "now": _with_interval(figure, quantity),
                "how": _how(figure, quantity),
                "before": _shown(figure.get("before"), quantity),
                "change": "–" if change is None else signed(change * quantity["scale"], quantity["decimals"]),
                "passes": "" if change is None else "yes" if abs(change) > figure["noise"] else "no",
            }
        )
    return rows


def _plot(outcomes: Outcomes, time_s: Floats, traces: Sequence[Trace]) -> tuple[Any, ...]:
    """Plotly's traces and layout, and the height. The attempts are shaded, and the events marked."""
    step = -(-len(time_s) // _MOST_SAMPLES)
    if (across := traces[0].across) is not None:
        path = {"x": across[::step].round(2), "y": traces[0].values[::step].round(2), "mode": "lines"}
        unit = {"title": {"text": traces[0].unit}}
        axes = {"xaxis": unit, "yaxis": unit | {"scaleanchor": "x"}, "showlegend": False}
        return [path | {"line": {"color": SIDE_COLOURS[""], "width": 1.2}}], axes, 240
    lines = [
        {"x": time_s[::step].round(3), "y": np.round(trace.values[::step], 3), "name": trace.side}
        | {"mode": "lines", "line": {"color": SIDE_COLOURS[trace.side], "width": 1.6}}
        for trace in traces
    ]
    whole = {"yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
    shades = [
        whole
        | {"type": "rect", "x0": a["start_s"], "x1": a["end_s"], "line": {"width": 0}}
        | {"fillcolor": "#8a610022" if a["left_out"] else "#1d7a5418"}
        for a in outcomes["attempts"]
    ]
    events = outcomes["events"]
    marks = [
        whole
        | {"type": "line", "x0": e["time_s"], "x1": e["time_s"], "line": {"width": 1, "color": "#9aa5ad"}}
        for e in events
    ]
    names = [
        {"x": e["time_s"], "yref": "paper", "y": 1, "text": e["kind"].replace("_", " "), "showarrow": False}
        | {"textangle": -90, "xanchor": "right", "yanchor": "top", "font": {"size": 10}}
        for e in (events if len(events) <= _MOST_NAMED_EVENTS else ())
    ]
    layout = {"shapes": [*shades, *marks], "annotations": names, "showlegend": len(traces) > 1}
    layout |= {"xaxis": {"ticksuffix": " s"}, "yaxis": {"title": {"text": traces[0].unit}, "zeroline": False}}
    return lines, layout, 240


def _shown(value: float | None, quantity: Quantity) -> str:
    return number(None if value is None else value * quantity["scale"], quantity["decimals"])


def _with_interval(estimate: Estimate | None, quantity: Quantity) -> tuple[str, str]:
    """An interval is never shown as smaller than the last digit, unless the figure is a count."""
    if estimate is None or not estimate["sd"]:
        return _shown(estimate["value"] if estimate else None, quantity), ""
    reach = max(Z_95 * estimate["sd"], 10.0 ** -quantity["decimals"] / quantity["scale"])
    return _shown(estimate["value"], quantity), f"± {_shown(reach, quantity)}"


def _how(figure: Pooled, quantity: Quantity) -> str:
    return f"({_POOLED_AS[quantity['pooled']]} of {figure['n']})" if figure["n"] > 1 else ""


def _heading(quantity: Quantity) -> str:
    return ", ".join(filter(None, [quantity["title"], quantity["unit"]]))


def _joined(cell: tuple[str, str]) -> str:
    return " ".join(cell).strip()


def _kind(entry: PooledOutcomes) -> str:
    return entry["kind"].replace("-", " ").capitalize()


def _is_compared(entry: PooledOutcomes) -> bool:
    return any("before" in figure for figure in entry["figures"].values())
