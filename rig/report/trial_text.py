"""A trial's results, for the terminal."""

from collections import Counter

from rig.analyses.bias_text import correction_lines
from rig.analyses.registry import analyses_in
from rig.analyses.signals_text import signals_lines
from rig.display import table_text
from rig.model.summary import TOO_UNSURE, AngleFigures, Summary, angles_of
from rig.problems import Problem
from rig.report.ends import BOUND_KEY, ends_text, has_bound
from rig.report.text import UNSURE_KEY, offsets_text
from rig.signal.smoothing import DEFAULT_CUTOFF_HZ


def summary_text(summary: Summary) -> str:
    """A trial's range of motion, with its notes and any offsets that `--neutral` took off."""
    rows, unsided = [["Range of motion", "Left", "Right"]], [["With no sides", "", ""]]
    measured = [
        a for a in angles_of(summary) if any(summary["angles"][c]["measured_share"] for c in a.columns)
    ]
    for angle in measured:
        cells = [_extent(summary["angles"][column]) for column in angle.columns]
        (rows if angle.sided else unsided).append([angle.title, *cells, ""][:3])
    if len(rows) == 1:
        unsided[0][0] = rows[0][0]
    tables = [table_text(table) for table in (rows, unsided) if len(table) > 1]
    nothing = (
        "No angle could be measured; the report says why."
        if summary["angles"]
        else str(Problem("no_angles_defined"))
    )
    lines = ["\n\n".join(tables) or nothing]
    lines += [BOUND_KEY] * any(map(has_bound, summary["angles"].values()))
    lines += [UNSURE_KEY] * (TOO_UNSURE in lines[0])
    lines += [f"Not measured ({why}): {', '.join(names)}." for why, names in _unmeasured(summary).items()]
    lines += [angle.caveat for angle in measured if angle.qualifier]
    if summary["view"] and (obliquity := summary["view"]["median_obliquity_deg"]) is not None:
        lines.append(f"One camera, at a median obliquity of {obliquity:.0f}° (0° is side-on, 90° face-on).")
    if summary.get("cutoff_hz", 0) > DEFAULT_CUTOFF_HZ and "cutoff_hz" not in summary["settings"]:
        lines.append(str(Problem("smoothed_less", cutoff_hz=summary["cutoff_hz"])))
    if summary["neutral"]:
        lines.append(offsets_text(summary["neutral"]))
    lines += correction_lines(summary)
    lines += [f"\n{text}" for analysis in analyses_in(summary) if (text := analysis.text(summary))]
    lines += ["", *signals_lines(summary["signals"])] if "signals" in summary else []
    return "\n".join([*lines, *summary["notes"]])


def _unmeasured(summary: Summary) -> dict[str, list[str]]:
    """The angles without one reading, by their commonest reason; but for those that can never be seen."""
    names: dict[str, list[str]] = {}
    for angle in angles_of(summary):
        sides = [summary["angles"][column] for column in angle.columns]
        if not any(side["measured_share"] for side in sides):
            why = sum((Counter(side["refused_share"]) for side in sides), Counter[str]()).most_common(1)[0][0]
            names.setdefault(why, []).append(angle.title.lower())
    names.pop("not_observable", None)
    return names


def _extent(figures: AngleFigures) -> str:
    refused = 0 if figures["range_deg"] is None else 1 - figures["measured_share"]
    return ends_text(figures) + (f" ({refused:.0%} refused)" if refused >= 0.005 else "")
