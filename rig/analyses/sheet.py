"""One person's tested angles as the rows of a range-of-motion sheet."""

import math
from collections.abc import Sequence
from typing import Any, cast

from rig.analyses.movements import Tested
from rig.kinematics.summary import extent_figures
from rig.model.angles import Angle
from rig.model.bias import bias_name
from rig.model.summary import Summary, angles_of, definition_of, pose_models_differ
from rig.model.visit import Asymmetry, Cell, Difference, Row

ASYMMETRY_FLAG_DEG = 10.0
ASYMMETRY_FLAG_SHARE = 0.15
"""A difference in range is flagged when it passes both. They are rules of thumb, not clinical cut-offs."""
LEAST_NOISE_DEG = 5.0
"""However steady the readings, people don't repeat a movement more exactly on another day."""

ENDS = ("least", "greatest")

Attempt = tuple[Tested, Summary]


def sheet(trials: Sequence[Attempt], previous: Sequence[Row] = ()) -> list[Row]:
    """A row for each movement, effort and angle, beside the same row of a previous sheet."""
    before = {(row["movement"], row["effort"], row["angle"]): row for row in previous}
    attempts: dict[tuple[str, str, str], list[tuple[Tested, Summary, Angle]]] = {}
    for test, summary in trials:
        # What the previous sheet gave for a movement is given again, so that the two can be compared.
        again = [angle for angle in angles_of(summary) if (test.movement, test.effort, angle.name) in before]
        for angle in dict.fromkeys([*test.angles_in(summary), *again]):
            attempts.setdefault((test.movement, test.effort, angle.name), []).append((test, summary, angle))
    rows = []
    for key in dict.fromkeys([*attempts, *before]):
        now, then = attempts.get(key, []), before[key]["sides"] if key in before else {}
        names = [side or "both" for side in now[0][2].sides.values()] if now else list(then)
        sides = {side: _beside(_best(now, side), then.get(side)) for side in names}
        screening = bool(now[0][2].total) if now else before[key]["screening_only"]
        asymmetry = None if screening or "both" in sides else _asymmetry(*sides.values())
        rows.append(
            Row(
                movement=key[0],
                effort=key[1],
                angle=key[2],
                screening_only=screening,
                sides=sides,
                asymmetry=asymmetry,
            )
        )
    return rows


def _best(attempts: Sequence[tuple[Tested, Summary, Angle]], side: str) -> Cell:
    """The best attempt, as a goniometer's would be noted; of two directions, the far end of each."""
    cells = [
        (test.end, _cell(test, summary, angle, side))
        for test, summary, angle in attempts
        if side in ("both", *test.sides)
    ]
    if not cells:
        return {"status": "not tested"}
    cells.sort(key=lambda pair: -_reach_deg(pair[1]))
    best, furthest = cells[0][1], dict[str, Any]()
    for end, cell in cells:
        if _alike(cell, best) and cell["zeroed"] == best["zeroed"]:
            furthest.setdefault(end, cell)
    if len(furthest) < 2:
        return best
    low = min(furthest.values(), key=lambda cell: cell["least_deg"])
    high = max(furthest.values(), key=lambda cell: cell["greatest_deg"])
    joined = {
        "trial": ", ".join(cell["trial"] for cell in furthest.values()),
        "tested_ends": [end for end in ENDS if any(end in cell["tested_ends"] for cell in furthest.values())],
        "random_sd_deg": {
            "least": low["random_sd_deg"]["least"],
            "greatest": high["random_sd_deg"]["greatest"],
        },
        **extent_figures(low["least_deg"], high["greatest_deg"], low["least_seen"], high["greatest_seen"]),
    }
    return cast(Cell, {**best, **joined})


def _reach_deg(cell: Cell) -> float:
    """How far it went in the tested direction, wherever it began; in a test of both, its range."""
    least, greatest = cell["least_deg"], cell["greatest_deg"]
    if least is None or greatest is None:
        return -math.inf
    return sum({"least": -least, "greatest": greatest}[end] for end in cell["tested_ends"])


def _cell(test: Tested, summary: Summary, angle: Angle, side: str) -> Cell:
    column, neutral = angle.columns[side == "right"], summary["neutral"]
    figures = summary["angles"][column]
    facts = {
        "status": "not measured" if figures["range_deg"] is None else "measured",
        "trial": summary["name"],
        "method": summary["method"],
        "pose_model": summary["settings"].get("model") or "",
        "definition": definition_of(angle),
        "zeroed": neutral is not None and column in neutral["offsets_deg"],
        "tested_ends": [end for end in ENDS if test.aims_at(angle, end)],
        "random_sd_deg": {end: figures.get(f"{end}_random_sd_deg") or 0.0 for end in ENDS},
    }
    corrected = {"bias": summary["bias"]} if "bias" in summary else {}
    return cast(Cell, {**facts, **corrected, **figures})


def _alike(a: Cell, b: Cell) -> bool:
    """Both were measured, and in the same way."""
    if not a["status"] == b["status"] == "measured":
        return False
    same_angle = a["method"] == b["method"] and a["definition"]["basis"] == b["definition"]["basis"]
    return same_angle and not pose_models_differ(a, b) and bias_name(a) == bias_name(b)


def _differences(a: Cell, b: Cell) -> dict[str, Difference]:
    """Between ends that were both seen, from one zero and in the same test. A bound proves no deficit."""
    if not _alike(a, b):
        return {}
    first, second = cast(tuple[dict[str, Any], ...], (a, b))
    seen = [end for end in ENDS if first[f"{end}_seen"] and second[f"{end}_seen"]]
    ends = {end: [end] for end in seen if (end in a["tested_ends"]) == (end in b["tested_ends"])}
    parts = (ends if a["zeroed"] == b["zeroed"] else {}) | ({"range": list(ENDS)} if len(ends) == 2 else {})
    differences = {}
    for name, of in parts.items():
        noise_deg = 1.96 * math.hypot(*(cell["random_sd_deg"][end] for cell in (a, b) for end in of))
        degrees = round(first[f"{name}_deg"] - second[f"{name}_deg"], 2) + 0.0
        differences[name] = Difference(degrees=degrees, noise_deg=round(max(noise_deg, LEAST_NOISE_DEG), 2))
    return differences


def _beside(now: Cell, before: Cell | None) -> Cell:
    if before is None:
        return now
    before = cast(Cell, {k: v for k, v in before.items() if k not in ("previous", "change_deg", "changes")})
    changes = _differences(now, before)
    change_deg = changes["range"]["degrees"] if "range" in changes else None
    return {**now, "previous": before, "change_deg": change_deg, "changes": changes}


def _asymmetry(left: Cell, right: Cell) -> Asymmetry | None:
    if (difference := _differences(left, right).get("range")) is None:
        return None
    apart_deg = abs(difference["degrees"])
    share = apart_deg / max(left["range_deg"] or 0, right["range_deg"] or 0, 1e-9)
    flagged = apart_deg > max(ASYMMETRY_FLAG_DEG, difference["noise_deg"]) and share > ASYMMETRY_FLAG_SHARE
    return Asymmetry(left_minus_right_deg=difference["degrees"], share=round(share, 4), flagged=flagged)
