"""What a page calls a person, a movement and a trial."""

from collections.abc import Mapping


def movement_words(labels: Mapping[str, str]) -> str:
    """Such as "Knee flexion, left, passive". It is empty if the labels name no movement."""
    if not (movement := labels.get("movement", "").replace("_", " ").replace("-", " ").strip()):
        return ""
    side = "both sides" if labels.get("side") == "both" else labels.get("side")
    return ", ".join(filter(None, [movement[0].upper() + movement[1:], side, labels.get("effort")]))
