"""What a calibration is known to deliver, and what would be lost if another took its place.

This is the one rule by which every command decides whether to ask before it replaces a calibration.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rig.calibration.refit import changed_scale
from rig.calibration.verdict import EXPECTED_IS_GOOD, HEADLINES, Outcome, headline
from rig.problems import Problem
from triangulate import Rig

ERRORS = {
    "expected_mm": "Expected error",
    "held_out_mm": "Held-out error",
    "left_out_mm": "Error with one camera left out",
}
"""The stored checks that two calibrations are compared by, with their names."""

# Two sound calibrations of one rig differ in these figures by chance, so only this many times more is a loss.
_WORSE_TIMES = 2.0
# A floor that is higher by this share of the rig's radius, 9 cm in a usual room, is not the same floor.
_HIGHER_FLOOR_SHARE = 0.03


@dataclass(frozen=True, eq=False)
class Merits:
    rig: Rig
    outcome: Outcome | None = None
    """It is None for another tool's calibration, which nothing here has checked."""
    from_people: bool = False
    scale_from: str = ""
    """`tape` or `height`, for a calibration from people."""
    errors_mm: Mapping[str, float] = field(default_factory=dict)
    made: str = ""

    @staticmethod
    def of(rig: Rig, metadata: Mapping[str, Any]) -> "Merits":
        """From the metadata that is stored with one of ours. Whatever is missing or malformed is unknown."""
        checks = metadata["checks"] if isinstance(metadata.get("checks"), dict) else {}
        return Merits(
            rig,
            next((outcome for outcome in HEADLINES if outcome == metadata.get("verdict")), None),
            metadata.get("evidence") == "people",
            str(metadata.get("scale_from") or ""),
            {name: checks[name] for name in ERRORS if isinstance(checks.get(name), float)},
            str(metadata.get("made") or ""),
        )

    @property
    def headline(self) -> str:
        evidence = "people" if self.from_people else "board"
        return headline(self.outcome, evidence) if self.outcome else "Not checked here"

    @property
    def timed(self) -> dict[str, list[str]]:
        """The cameras whose `latency` is known, and those whose `readout` is."""
        timings = {camera.name: camera.timing for camera in self.rig}
        return {
            "latency": [name for name, t in timings.items() if t.latency_sd_s is not None or t.latency_s],
            "readout": [name for name, t in timings.items() if t.readout_sd_s is not None or t.readout_s],
        }


def losses(old: Merits, new: Merits) -> list[Problem]:
    """Everything that `old` is known to deliver and `new` is not, and any sign that one of them is wrong."""
    ratio = changed_scale(old.rig, new.rig)
    return [*_contradictions(old.rig, new.rig, ratio), *_missing(old, new), *_less_exact(old, new)]


def _contradictions(old: Rig, new: Rig, ratio: float | None) -> Iterator[Problem]:
    names = [name for name in new.names if name in old.names]
    if ratio:
        yield Problem("loses_scale", ratio=ratio)
    elif len(names) > 1 and old.up is not None and new.up is not None:
        # A board can lie on something above the floor but never below it, so a lower floor is a correction.
        rises_m = old.select(names).positions_m @ old.up - new.select(names).positions_m @ new.up
        rise_m = float(np.median(rises_m))
        if rise_m > _HIGHER_FLOOR_SHARE * _radius_m(old) and np.median(abs(rises_m - rise_m)) < rise_m / 4:
            yield Problem("loses_floor_height", rise_m=rise_m)


def _missing(old: Merits, new: Merits) -> Iterator[Problem]:
    if len(new.rig) < len(old.rig):
        gone = [name for name in old.rig.names if name not in new.rig.names]
        yield Problem("loses_cameras", count=len(new.rig), before=len(old.rig), cameras=gone)
    if old.rig.up is not None and new.rig.up is None:
        yield Problem("loses_floor")
    latency, readout = (
        [name for name in timed if name in new.rig.names and name not in new.timed[what]]
        for what, timed in old.timed.items()
    )
    if latency or readout:
        yield Problem("loses_timing", latency=latency, readout=readout)


def _less_exact(old: Merits, new: Merits) -> Iterator[Problem]:
    if old.outcome and not new.outcome:
        yield Problem("loses_checks")
    if new.from_people and not old.from_people:
        yield Problem("loses_board", ours=bool(old.outcome))
    elif (old.scale_from, new.scale_from) == ("tape", "height"):
        yield Problem("loses_tape")
    if new.outcome == "limited" and old.outcome != "limited":
        yield Problem("loses_verdict", headline=new.headline.lower())
    # A rise is no loss while it is small beside the error that a good calibration may have.
    negligible_mm = EXPECTED_IS_GOOD / 4 * _radius_m(old.rig)
    for key, name in ERRORS.items():
        old_mm, new_mm = old.errors_mm.get(key, np.nan), new.errors_mm.get(key, np.nan)
        if new_mm > _WORSE_TIMES * old_mm and new_mm > old_mm + negligible_mm:
            yield Problem("loses_accuracy", figure=name, old_mm=old_mm, new_mm=new_mm)
            break


def _radius_m(rig: Rig) -> float:
    """A lone camera has no place among others, and is taken to be a metre from what it films."""
    return float(np.linalg.norm(rig.positions_m - rig.positions_m.mean(axis=0), axis=1).mean()) or 1.0
