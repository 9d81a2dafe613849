"""Figures, tables and reasons as text."""

from collections.abc import Collection

from rig.model.summary import Neutral

UNSURE_KEY = '"Too unsure": the angle has readings, but they are too few or scatter too much to give a range.'


def offsets_text(neutral: Neutral, angles: Collection[str] = ("",)) -> str:
    """Of these angles, or of all."""
    shown = {name: value for name, value in neutral["offsets_deg"].items() if name.startswith(tuple(angles))}
    offsets = ", ".join(f"{name} {value:+.1f}°" for name, value in shown.items())
    return f"Offsets taken off, from {neutral['trial']}: {offsets}"
