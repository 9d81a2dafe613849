"""One person's labelled trials as one range-of-motion sheet.

Only what a trial's labels say was tested counts: an arm that rested is not a stiff one.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from rig.angles.catalogue import ANGLE_OF, ANGLES, SIDES
from rig.angles.summary import TOTALS, extent_figures
from rig.errors import InputError

ASYMMETRY_FLAG_DEG = 10.0
ASYMMETRY_FLAG_SHARE = 0.15
"""A difference in range is flagged when it passes both. They are rules of thumb, not clinical cut-offs."""

_LEG = ("hip_flexion", "knee_flexion", "ankle_dorsiflexion")
_ON_BOTH_SIDES = {
    "squat": _LEG,
    "sit_to_stand": _LEG,
    "walk": _LEG,
    "gait": _LEG,
    "arm_lift": ("shoulder_flexion", "shoulder_elevation"),
    "lateral_trunk_tilt": ("trunk_lateral_bend",),
}
_MOVEMENTS = {
    **{angle.name: (angle.name,) for angle in ANGLES if angle.joints},
    **_ON_BOTH_SIDES,
    "lunge": _LEG,
    "leg_raise": ("hip_flexion",),
}
# The two directions of a movement are the two ends of one angle.
_SAME_ANGLE = {
    r"(internal|external|int|ext)_(?=(internal_|external_|ext_)?rot)": "",
    "extension": "flexion",
    "adduction": "abduction",
    "plantar_?flexion|(?<=ankle_)flexion": "dorsiflexion",
    "eversion": "inversion",
}
_DIRECTION = re.compile(r"extension|adduction|plantar|eversion|(?<![a-z])(int|ext)(?=ernal|_)")
_ONE_SIDED = re.compile(r"single|unilateral|(?<![a-z])(one|left|right|l|r)(?![a-z])")
_SIDE_LABELS = {"l": "l", "left": "l", "r": "r", "right": "r", "both": "lr", "bilateral": "lr"}


@dataclass(frozen=True)
class Tested:
    """A trial's summary, and what its labels say that it tested."""

    summary: dict[str, Any]
    movement: str
    columns: tuple[str, ...]
    direction: str
    """The word that names one end of the angle, such as `extension`; empty under the angle's own name."""


def tested(summary: dict[str, Any], movement: str, side: str) -> Tested:
    name = summary["name"]
    spelt = re.sub(r"[\W_]+", "_", movement.casefold())
    direction = " ".join(found[0] for found in _DIRECTION.finditer(spelt))
    for pattern, replacement in _SAME_ANGLE.items():
        spelt = re.sub(pattern, replacement, spelt)
    known = next((known for known in _MOVEMENTS if known in spelt), None)
    relabel = f"Add --label {name}=MOVEMENT:SIDE, such as {name}=shoulder-abduction:left."
    if known is None:
        what = f"The movement of {name}, {movement!r}, is unknown" if movement else f"{name} has no movement"
        raise InputError(f"{what}. {relabel} Movements: {', '.join(_MOVEMENTS).replace('_', '-')}.")
    angles = [angle for angle in ANGLES if angle.name in _MOVEMENTS[known]]
    # In a single-leg squat, the leg that is held up would pass for a stiff one.
    usual = "both" if known in _ON_BOTH_SIDES and not _ONE_SIDED.search(spelt) else ""
    sides = _SIDE_LABELS.get(side.strip().casefold() or usual, "")
    if not sides and angles[0].sided:
        raise InputError(f"{name} doesn't say whether left, right or both sides were tested. {relabel}")
    columns = tuple(c for angle in angles for c in angle.columns if not angle.sided or c[-1] in sides)
    return Tested(summary, known, columns, direction)


def sheet(trials: Sequence[Tested], previous: Sequence[dict[str, Any]] = ()) -> list[dict[str, Any]]:
    """A row for each movement and angle, beside the same row of a previous sheet."""
    before = {(row["movement"], row["angle"]): row["sides"] for row in previous}
    keys = [(trial.movement, ANGLE_OF[column].name) for trial in trials for column in trial.columns]
    rows = []
    for movement, name in dict.fromkeys([*keys, *before]):
        angle = next(angle for angle in ANGLES if angle.name == name)
        own = [trial for trial in trials if trial.movement == movement]
        sides = {
            side: _with_previous(_best(own, column), before.get((movement, name), {}).get(side))
            for side, column in zip(SIDES.values() if angle.sided else ["both"], angle.columns, strict=True)
        }
        compared = angle.sided and name not in TOTALS
        rows.append(
            {
                "movement": movement,
                "angle": name,
                "screening_only": name in TOTALS,
                "sides": sides,
                "asymmetry": _asymmetry(sides["left"], sides["right"]) if compared else None,
            }
        )
    return rows


def _best(trials: Sequence[Tested], column: str) -> dict[str, Any]:
    """The widest attempt, as a goniometer's would be noted; of two directions, the far end of each."""
    attempts = [trial for trial in trials if column in trial.columns]
    if not attempts:
        return {"status": "not tested"}
    attempts.sort(key=lambda trial: -(trial.summary["angles"][column]["range_deg"] or 0))
    method, figures = attempts[0].summary["method"], attempts[0].summary["angles"][column]
    if figures["range_deg"] is None:
        return {"status": "not measured", "trial": attempts[0].summary["name"], "method": method, **figures}
    widest: dict[str, dict[str, Any]] = {}
    for trial in attempts:
        if trial.summary["method"] == method and trial.summary["angles"][column]["range_deg"] is not None:
            widest.setdefault(trial.direction, trial.summary)
    ends = [summary["angles"][column] for summary in widest.values()]
    low, high = min(ends, key=itemgetter("least_deg")), max(ends, key=itemgetter("greatest_deg"))
    return {
        "status": "measured",
        "trial": ", ".join(summary["name"] for summary in widest.values()),
        "method": method,
        "directions": sorted(widest),
        **figures,
        **extent_figures(low["least_deg"], high["greatest_deg"], low["least_seen"], high["greatest_seen"]),
    }


def _with_previous(now: dict[str, Any], before: dict[str, Any] | None) -> dict[str, Any]:
    if before is None:
        return now
    before = {name: value for name, value in before.items() if name not in ("previous", "change_deg")}
    return {**now, "previous": before, "change_deg": _difference_deg(now, before)}


def _asymmetry(left: dict[str, Any], right: dict[str, Any]) -> dict[str, Any] | None:
    difference = _difference_deg(left, right)
    if difference is None:
        return None
    share = abs(difference) / max(left["range_deg"], right["range_deg"], 1e-9)
    flagged = abs(difference) > ASYMMETRY_FLAG_DEG and share > ASYMMETRY_FLAG_SHARE
    return {"left_minus_right_deg": difference, "share": round(share, 4), "flagged": flagged}


def _difference_deg(a: dict[str, Any], b: dict[str, Any]) -> float | None:
    """Between two ranges that were each seen whole, and in the same way. A lower bound proves no deficit."""
    if all(x["status"] == "measured" and x["least_seen"] and x["greatest_seen"] for x in (a, b)):
        alike = all(a[fact] == b[fact] for fact in ("method", "directions"))
        return round(float(a["range_deg"] - b["range_deg"]), 2) if alike else None
    return None
