"""A study's page: what differs between its trials, the means across people, and each trial."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple
from typing import Any

import numpy as np
import pandas as pd

from rig.analyses.bias_text import correction_text
from rig.analyses.registry import analyses_in
from rig.display import number
from rig.model.labels import label_cells
from rig.model.summary import Summary
from rig.report.focus import doubts, in_focus
from rig.report.page import figure, render
from rig.report.study_curves import PANEL, angle_title, mean_traces
from rig.studies import outliers
from rig.studies.means import POOL_COLUMNS, Member, Pool, PooledTrials, Samples, Variable, people_in
from rig.studies.outliers import Outlier
from rig.studies.procedure import compared
from rig.studies.rows import WHOLE_TRIAL

_FACTS: dict[str, tuple[str, dict[object, str]]] = {
    "method": ("Method", {"3d": "3D", "one_camera": "one camera"}),
    "cameras": ("Cameras", {None: "none"}),
    "source": ("Measured from", {}),
    "rate_hz": ("Rate, Hz", {None: "unknown"}),
    "cutoff_hz": ("Cut-off, Hz", {None: "unknown", 0: "not filtered"}),
    "calibration": ("Calibration", {"": "none"}),
    "model": ("Pose model", {"": "unknown, or none"}),
    "model_hash": ("Its weights", {"": "unknown, or none"}),
    "zeroed": ("Zero from a stance", {True: "yes", False: "no"}),
    "lab_correction": ("The lab's correction", {"": "none"}),
    "mends": ("Mended keypoints", {True: "yes", False: "no"}),
    "corrected_events": ("Corrected events", {True: "yes", False: "no"}),
    "version": ("Version", {}),
}
"""Each fact's title, and the words for those of its values that don't speak for themselves."""
_MOST_VALUES = 6
"""Of one fact. A study with a calibration a day has hundreds, which `study.csv` lists."""


def has_angles(summary: Summary) -> bool:
    return any(figures["range_deg"] is not None for figures in summary["angles"].values())


def zero_notes(summary: Summary) -> list[str]:
    return [f"Zero was taken from {summary['neutral']['trial']}."] if summary["neutral"] else []


def study_page(
    links: Mapping[Member, tuple[str, str]],
    samples: Samples,
    means: pd.DataFrame,
    odd: Mapping[Member, Sequence[Outlier]],
    **context: Any,
) -> str:
    """`links` has what to call each member, and the address of its report."""
    entries = {
        member: {
            "name": name,
            "link": link,
            "summary": member.summary,
            "labels": list(filter(None, label_cells(member.summary["labels"]).values())),
            "notes": [*zero_notes(member.summary), *doubts(member.summary)],
            "focus": in_focus(member.summary),
            "headlines": [text for a in analyses_in(member.summary) if (text := a.headline(member.summary))],
            "measured": has_angles(member.summary),
            "odd": [_outlier_text(outlier) for outlier in odd.get(member, ())],
        }
        for member, (name, link) in links.items()
    }
    rows = dict(iter(means.groupby(list(POOL_COLUMNS), sort=False)))
    pools = [_pool(pool, variables, rows[astuple(pool)], odd, entries) for pool, variables in samples.items()]
    pooled = {m for variables in samples.values() for sample in variables.values() for m in sample.members}
    summaries = [member.summary for member in links]
    return render(
        "study.html",
        entries=list(entries.values()),
        differences=list(_differences(entries)),
        pools=pools,
        plots=any(pool["plots"] for pool in pools),
        unpooled=[entry for member, entry in entries.items() if member not in pooled and entry["measured"]],
        people=people_in(list(links)),
        rule=outliers,
        correction=correction_text(*summaries),
        dates=sorted({summary["recorded"][:10] for summary in summaries if "recorded" in summary}),
        **context,
    )


def _differences(entries: Mapping[Member, Any]) -> Iterator[dict[str, Any]]:
    """Each fact that has several values, with the trials that have each, the most common first."""
    facts = {member: compared(member.procedure) for member in entries}
    for name, (title, words) in _FACTS.items():
        trials: dict[str, list[Any]] = {}
        for member, entry in entries.items():
            value = facts[member][name]
            text = words.get(value) or (f"{value:g}" if isinstance(value, float) else str(value))
            if name == "calibration" and member.procedure.held_out_mm is not None:
                text += f", held-out error {member.procedure.held_out_mm:.2g} mm"
            trials.setdefault(text, []).append(entry)
        if len(trials) > 1:
            ordered = sorted(trials.items(), key=lambda item: -len(item[1]))
            yield {"title": title, "kinds": ordered[:_MOST_VALUES], "more": len(ordered[_MOST_VALUES:])}


def _pool(
    pool: Pool,
    variables: Mapping[Variable, PooledTrials],
    means: pd.DataFrame,
    odd: Mapping[Member, Sequence[Outlier]],
    entries: Mapping[Member, Any],
) -> dict[str, Any]:
    members = list(dict.fromkeys(member for sample in variables.values() for member in sample.members))
    tested, plots = means[means["tested"]], []
    for (variable, basis, span), rows in tested[tested["measure"] == "angle"].groupby(PANEL, sort=False):
        drawn = [
            outlier
            for member in members
            for outlier in odd.get(member, ())
            if [getattr(outlier.variable, name) for name in PANEL] == [variable, basis, span]
        ]
        layout = {
            "xaxis": {"ticksuffix": "%", "dtick": 25, "title": {"text": span}},
            "yaxis": {"ticksuffix": "°"},
        }
        plots.append((angle_title(str(variable), str(basis)), figure(mean_traces(rows, drawn), layout, 250)))
    ranges = (tested["measure"] == "range") & (tested["span"] == WHOLE_TRIAL)
    figures = tested[(tested["measure"] == "figure") | ranges]
    titles = _titles(members[0].summary)
    spans = figures.groupby(["measure", "variable"])["span"].transform("nunique")
    table: dict[tuple[str, str], dict[str, str]] = {}
    for row, several in zip(figures.to_dict("records"), spans > 1, strict=True):
        title = titles.get(row["variable"]) or angle_title(row["variable"], row["basis"])
        title += ", range in a trial" * (row["measure"] == "range") + f" ({row['span']})" * several
        table.setdefault((title, row["unit"]), {})[row["side"]] = _spread_text(row)
    return {
        "title": pool.title,
        "measured": pool.measured,
        "people": people_in(members),
        "trials": len(members),
        "plots": plots,
        "sides": sorted(set(figures["side"])),
        "figures": table,
        "odd": [entries[member] for member in sorted(odd.keys() & members, key=lambda each: each.trial)],
    }


def _titles(summary: Summary) -> dict[str, str]:
    return {name: title for each in analyses_in(summary) for name, title in each.titles(summary).items()}


def _spread_text(row: Mapping[Any, Any]) -> str:
    """Three digits of the mean, and as many decimals of the SD."""
    most = 1 if row["unit"] == "deg" else 3
    decimals = int(np.clip(2 - np.floor(np.log10(abs(row["mean"]) or 1)), 0, most))
    spread = "" if np.isnan(row["sd"]) else f" ± {number(row['sd'], decimals)}"
    return f"{number(row['mean'], decimals).replace('-', '−')}{spread} ({row['people']})"


def _outlier_text(outlier: Outlier) -> str:
    variable = outlier.variable
    title = _titles(outlier.member.summary).get(variable.variable) or variable.variable.replace("_", " ")
    unit = "°" if variable.unit == "deg" else f" {variable.unit}".rstrip()
    return f"{variable.side} {title.lower()} by {outlier.distance:.3g}{unit}".strip()
