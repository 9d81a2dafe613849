"""Figures, tables and reasons as text."""

from collections.abc import Collection, Mapping

from rig.model.reasons import EXPLANATIONS
from rig.model.summary import Neutral

UNSURE_KEY = '"Too unsure": the angle has readings, but they are too few or scatter too much to give a range.'


def main_reason(refused_share: Mapping[str, float]) -> str:
    """Why most of an angle's refusals were made, as a sentence."""
    reason = max(refused_share, key=refused_share.__getitem__, default="")
    return {known.name.lower(): text for known, text in EXPLANATIONS.items()}.get(reason, "")


def offsets_text(neutral: Neutral, angles: Collection[str] = ("",)) -> str:
    """Of these angles, or of all."""
    shown = {name: value for name, value in neutral["offsets_deg"].items() if name.startswith(tuple(angles))}
    offsets = ", ".join(f"{name} {value:+.1f}°" for name, value in shown.items())
    return f"Offsets taken off, from {neutral['trial']}: {offsets}"
