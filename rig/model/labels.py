"""The labels by which a study tells its trials apart."""

from collections.abc import Mapping
from unicodedata import normalize

from rig.model.summary import Summary

FACTORS = ("group", "condition", "session")
"""A study's own design. Trials that differ in one of these are never averaged together."""
LABELS = ("subject", "movement", "side", "effort", *FACTORS)
LABEL_COLUMNS = tuple("side_tested" if label == "side" else label for label in LABELS)
"""In a table, `side` is that of the limb."""


def label_cells(labels: Mapping[str, str]) -> dict[str, str]:
    """By column, with an empty text for a label that the trial lacks."""
    return {column: labels.get(label, "") for column, label in zip(LABEL_COLUMNS, LABELS, strict=True)}


def is_alone(summary: Summary) -> bool:
    """Where several people were measured, the trial's label does not say which one is its subject."""
    return bool(summary["settings"].get("people", 1) == 1)


def folded(label: str) -> str:
    """One spelling for `Post-op` and `post-op `. `007` and `7` stay apart."""
    return " ".join(normalize("NFKC", label).casefold().split())
