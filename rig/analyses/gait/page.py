"""A walk's or a run's figures for the terminal, as `gait.html`, and as a section of another page."""

from collections.abc import Mapping
from typing import Any

from rig.analyses.analysis import Html
from rig.analyses.bias_text import correction_lines, correction_text
from rig.analyses.gait.comparison import PROFILE_ANGLES
from rig.analyses.gait.drawings import cycle_grid, floor_plan, kinetic_grids, step_by_step, timeline
from rig.analyses.signals_text import plates_line, signals_lines
from rig.display import number, signed, table_text
from rig.model.events import OTHER_SIDE
from rig.model.gait import (
    LEFT_OUT,
    PARAMETERS,
    GaitFigures,
    GaitParameter,
    GaitSummary,
    GaitTrial,
    Spread,
    mode_of,
)
from rig.model.reasons import EXPLANATIONS
from rig.problems import for_paper, for_terminal

PAGE = "gait.html"

_UNITS = {
    "_m_s": ("m/s", 1, 2),
    "_per_min": ("steps/min", 1, 0),
    "contact_s": ("ms", 1000, 0),
    "flight_s": ("ms", 1000, 0),
    "_factor": ("% of stride", 100, 1),
    "_s": ("s", 1, 2),
    "_m": ("cm", 100, 1),
    "_share": ("% of stride", 100, 1),
    "_deg": ("degrees", 1, 0),
}
"""By the end of a parameter's name: the unit to show, its scale, and its decimals."""
_BRIEFLY = {
    "legs_swapped": "with the legs mixed up",
    "gap": "partly unseen",
    "turn": "while turning",
    "not_side_on": "not side-on",
    "not_forward": "going backwards or sideways",
    "stairs": "on stairs",
    "start_or_stop": "while starting or stopping",
    "event_order": "with unclear footfalls",
}
"""Why strides were left out, in words that follow their count. The other reasons are words already."""
_SOURCES = {"detected": "detected", "file": "from the file or its force plates", "edited": "edited"}


def gait_page(summary: GaitSummary, labels: Mapping[str, Mapping[str, str]] | None = None) -> Html:
    """`labels` are each trial's, by its name. They give the examiner and any comments."""
    labels = labels or {}
    called = {trial["name"]: f"Trial {number}" for number, trial in enumerate(summary["trials"], start=1)}
    trials = [
        {
            **trial,
            "called": called[trial["name"]],
            "plates_line": plates_line(trial["signals"]) if "signals" in trial else "",
            "sources": {
                words: n
                for s, words in _SOURCES.items()
                if (n := sum(e["source"] == s for e in trial["events"]))
            },
            "timeline": timeline(trial),
            "floor": floor_plan(trial),
            "step_plots": step_by_step(trial),
            "signals_lines": _signals_lines(trial),
        }
        for trial in summary["trials"]
    ]
    context = _context(summary)
    context["correction"] = correction_text(summary)
    context |= {
        "person": summary["subject"],
        "movement": "Run" if mode_of(summary) == "run" else "Walk",
        "examiner": ", ".join(sorted({each.get("examiner", "") for each in labels.values()} - {""})),
        "comments": [
            (called[name] * (len(called) > 1), each["comment"])
            for name, each in labels.items()
            if each.get("comment")
        ],
        "printed_notes": for_paper(summary["notes"], summary.get("findings", ()), called),
        "trials": trials,
        "refusals": _refusals(summary, context["grid"]),
    }
    return Html("gait/gait.html", context)


def gait_section(summary: GaitSummary, page: str | None = None, kind: str = "") -> Html:
    """The grid and the parameters, for another page. `page` links to the whole."""
    return Html(
        "gait/section.html",
        _context(summary)
        | {
            "page": page,
            "title": _title(summary, kind),
            "shrinking": [
                step_by_step(t)
                for t in summary["trials"]
                if (trend := t.get("step_trend")) and trend["shrinking"]
            ],
        },
    )


def headline(figures: GaitFigures) -> str:
    means = {name: figures["parameters"][name]["both"] for name in ("speed_m_s", "cadence_per_min")}
    parts = [f"{_cell(name, mean)[0]} {_unit(name)[0]}" for name, mean in means.items() if mean["n"]]
    return ", ".join([f"{_title(figures)}: {sum(figures['strides'].values())} strides kept", *parts])


def gait_text(summary: GaitSummary, kind: str = "") -> str:
    scores = [f"{side} {score['score_deg']:.1f}°" for side, score in summary.get("profile_score", {}).items()]
    over = [f"Partial Gait Profile Score: {', '.join(scores)}, over {', '.join(_scored(summary))}."]
    notes = for_terminal(summary["notes"], summary.get("findings", ()))
    signals = (line for trial in summary["trials"] for line in _signals_lines(trial))
    return "\n".join(
        [figures_text(summary, kind), *over * bool(scores), *signals, *correction_lines(summary), *notes]
    )


def _signals_lines(trial: GaitTrial) -> list[str]:
    return signals_lines(trial["signals"]) if "signals" in trial else []


def figures_text(figures: GaitFigures, kind: str = "") -> str:
    rows = [
        [
            f"{PARAMETERS[name]}, {_unit(name)[0]}",
            *(" ".join(_cell(name, p[s])) for s in OTHER_SIDE),
            _symmetry(name, p),
            _error(name, p),
        ]
        for name, p in figures["parameters"].items()
        if p["both"]["n"]
    ]
    table = [
        table_text(
            [
                [
                    _title(figures, kind),
                    "Left",
                    "Right",
                    "Left − right",
                    "Error" * (mode_of(figures) == "run"),
                ],
                *rows,
            ]
        )
    ] * bool(rows)
    return "\n".join([*table, counts_text(figures)])


def _context(summary: GaitSummary) -> dict[str, Any]:
    previous, reference = summary.get("previous"), summary.get("reference")
    rows = [
        {
            "title": PARAMETERS[name],
            "unit": _unit(name)[0],
            "sides": [_cell(name, parameter[side]) for side in OTHER_SIDE],
            "symmetry": _symmetry(name, parameter),
            "error": _error(name, parameter),
            "before": previous and [_cell(name, previous["parameters"][name][s])[0] for s in OTHER_SIDE],
            "controls": reference and _cell(name, reference["parameters"][name]),
        }
        for name, parameter in summary["parameters"].items()
        if parameter["both"]["n"]
    ]
    scored = _scored(summary)
    return {
        "gait": summary,
        "running": mode_of(summary) == "run",
        "grid": cycle_grid(summary),
        "kinetic_grids": kinetic_grids(summary),
        "rows": rows,
        "counts": counts_text(summary),
        "unscored": [words for name in PROFILE_ANGLES if (words := name.replace("_", " ")) not in scored],
        "left_out_words": LEFT_OUT,
    }


def _title(figures: GaitFigures, kind: str = "") -> str:
    usual = "Running" if mode_of(figures) == "run" else "Gait"
    return usual if kind in ("", mode_of(figures)) else kind.replace("-", " ").capitalize()


def _error(name: str, parameter: GaitParameter) -> str:
    """The 95% interval of a mean, which is never shown as less than its last digit."""
    _, scale, decimals = _unit(name)
    sd = parameter.get("error_sd")
    return "" if sd is None else f"± {number(max(1.96 * sd * scale, 10.0**-decimals), decimals)}"


def _unit(name: str) -> tuple[str, int, int]:
    return next(unit for ending, unit in _UNITS.items() if name.endswith(ending))


def _cell(name: str, spread: Spread) -> tuple[str, str]:
    _, scale, decimals = _unit(name)
    mean, sd = (value and value * scale for value in (spread["mean"], spread["sd"]))
    return number(mean, decimals), "" if sd is None else f"± {number(sd, decimals)}"


def _symmetry(name: str, parameter: GaitParameter) -> str:
    (_, scale, decimals), percent = _unit(name), parameter["symmetry_percent"]
    if (difference := parameter["left_minus_right"]) is None:
        return ""
    return signed(difference * scale, decimals) + ("" if percent is None else f" ({signed(percent, 0)}%)")


def counts_text(figures: GaitFigures) -> str:
    kept = f"Strides kept: {figures['strides']['left']} left, {figures['strides']['right']} right."
    if not any(figures["strides"].values()):
        kept = "No whole, steady stride was seen, so there are no means. Record a longer stretch."
        if figures["left_out"].get("not_forward", 0) > sum(figures["left_out"].values()) / 2:
            kept = (
                "The person goes backwards or sideways, so there are no means. Only forward steps have them."
            )
    reasons = ", ".join(f"{count} {_BRIEFLY.get(why, why)}" for why, count in figures["left_out"].items())
    return f"{kept} Left out: {reasons}." if reasons else kept


def _scored(summary: GaitSummary) -> list[str]:
    scores = list(summary.get("profile_score", {}).values())
    return [name.replace("_", " ") for name in scores[0]["angles_deg"]] if scores else []


def _refusals(summary: GaitSummary, grid: list[dict[str, Any]]) -> list[tuple[str, str, list[str]]]:
    """Each reason that occurred in the grid's angles, its explanation, and what share of them it cost."""
    rows = []
    for reason, explanation in EXPLANATIONS.items():
        name, touched = reason.name.lower(), []
        for cell in filter(None, grid):
            shares = {s: cell[s]["refused_share"].get(name, 0) for s in OTHER_SIDE if summary["strides"][s]}
            texts = {side: "<1%" if 0 < share < 0.01 else f"{share:.0%}" for side, share in shares.items()}
            by_side = ", ".join(f"{side[0].upper()} {text}" for side, text in texts.items())
            if any(shares.values()):
                alike = set(texts.values())
                touched.append(f"{cell['title']} {alike.pop() if len(alike) == 1 else by_side}")
        if touched:
            rows.append((name, explanation, touched))
    return rows
