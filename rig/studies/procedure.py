"""How one trial was measured, from what its results have on record."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields

from rig.model.bias import bias_name
from rig.model.summary import Summary
from rig.signal.smoothing import carries

_HASH_DIGITS = 12
"""Enough to tell files apart, and few enough to read."""


@dataclass(frozen=True)
class Procedure:
    """Each field is a column of `study.csv`. None or an empty text is unknown, or doesn't apply."""

    method: str
    cameras: int | None
    source: str
    """`videos`, another tool's `keypoints`, or a file of 3D `points`."""
    rate_hz: float | None
    cutoff_hz: float | None
    """As it was applied, so 0 where the rate could not carry it. None for points, which we don't smooth."""
    calibration: str
    held_out_mm: float | None
    model: str
    model_hash: str
    zeroed: bool
    lab_correction: str
    mends: int
    corrected_events: int
    version: str


FACTS = tuple(field.name for field in fields(Procedure))


def procedure_of(summary: Summary, rate_hz: float | None) -> Procedure:
    """`rate_hz` is that of the results' rows."""
    settings, inputs = summary["settings"], summary["inputs"]
    filmed = bool(summary["cameras"]) or summary["method"] == "one_camera"
    # Release 0.1.0 kept the cut-off only among its settings.
    cutoff_hz = summary.get("cutoff_hz", settings.get("cutoff_hz")) if filmed else None
    if cutoff_hz and rate_hz is not None and not carries(rate_hz, cutoff_hz):
        cutoff_hz = 0.0
    whole = summary["equipment"].get("calibration_hash") if "equipment" in summary else None
    edits = [finding["fields"] for finding in summary["findings"] if finding["code"] == "events_edited"]
    return Procedure(
        method=summary["method"],
        cameras=(len(summary["cameras"]) or 1) if filmed else None,
        source=settings.get("from", "keypoints") if filmed else "points",
        rate_hz=rate_hz and round(rate_hz, 2),
        cutoff_hz=cutoff_hz and round(cutoff_hz, 2),
        calibration=short_hash(whole or inputs.get("calibration", "")) if filmed else "",
        held_out_mm=summary["checks_mm"].get("calibration_held_out"),
        model=settings.get("model") or "",
        model_hash=short_hash(inputs.get("weights", "")),
        zeroed=bool(summary["neutral"]),
        lab_correction=bias_name(summary),
        mends=summary["mends"]["outcomes"].count("used") if "mends" in summary else 0,
        corrected_events=sum(edit["moved"] + edit["dropped"] for edit in edits),
        version=summary["versions"]["surround-rig"],
    )


def short_hash(digest: str) -> str:
    """With its algorithm, which also keeps a spreadsheet from reading `123e45` as a number."""
    algorithm, colon, digits = digest.partition(":")
    return algorithm + colon + digits[:_HASH_DIGITS]


def compared(procedure: Procedure) -> dict[str, object]:
    """What counts as the same in two trials: 29.97 and 30 Hz do, and so do three mends and five."""
    facts = dict(zip(FACTS, astuple(procedure), strict=True))
    facts["rate_hz"] = procedure.rate_hz and round(procedure.rate_hz)
    facts["mends"], facts["corrected_events"] = bool(procedure.mends), bool(procedure.corrected_events)
    # It follows from the calibration.
    del facts["held_out_mm"]
    return facts


def departures(procedures: Sequence[Procedure]) -> list[list[str]]:
    """For each trial, the facts that it does not share with more than half of these trials."""
    facts = list(map(compared, procedures))
    counts = Counter(item for each in facts for item in each.items())
    return [[name for name, value in each.items() if 2 * counts[name, value] <= len(facts)] for each in facts]
