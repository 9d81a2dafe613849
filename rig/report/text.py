"""Figures, tables and reasons as text."""

from collections.abc import Collection, Mapping, Sequence

from rig.model.reasons import EXPLANATIONS
from rig.model.summary import Neutral

UNSURE_KEY = '"Too unsure": the angle has readings, but they are too few or scatter too much to give a range.'


def main_reason(refused_share: Mapping[str, float]) -> str:
    """Why most of an angle's refusals were made, as a sentence."""
    reason = max(refused_share, key=refused_share.__getitem__, default="")
    return {known.name.lower(): text for known, text in EXPLANATIONS.items()}.get(reason, "")


def number(value: float | None, decimals: int = 1, unit: str = "") -> str:
    """A figure for a table, with a dash for none."""
    if value is None or value != value:
        return "–"
    return f"{round(value, decimals) + 0.0:.{decimals}f}{unit}"


def table_text(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def offsets_text(neutral: Neutral, angles: Collection[str] = ("",)) -> str:
    """Of these angles, or of all."""
    shown = {name: value for name, value in neutral["offsets_deg"].items() if name.startswith(tuple(angles))}
    offsets = ", ".join(f"{name} {value:+.1f}°" for name, value in shown.items())
    return f"Offsets taken off, from {neutral['trial']}: {offsets}"
