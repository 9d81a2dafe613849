"""The map of the floor, as text and as part of a page."""

from itertools import groupby
from typing import Any

import numpy as np
from markupsafe import Markup

from rig.report.page import render
from rig.simulate.floor_map import ENOUGH_CAMERAS, PERSON_HEIGHT_M, FloorMap, floor_map, in_room_frame
from triangulate import Floats, Ints, Rig

_COUNT_TITLE = f"Cameras that see a whole person, {PERSON_HEIGHT_M:g} m tall"
_ERROR_TITLE = "A knee's error in one frame, in degrees"
_NONE, _POOR, _FAIR, _GOOD = "#eceff1", "#f0a868", "#f6dfa4", "#b9dbb0"
# The colours change at these errors. The first is a common limit for a clinical reading.
_FAIR_FROM_DEG, _POOR_FROM_DEG = 5.0, 10.0
# The room's longer side is drawn this many units long.
_DRAWING_PX = 480
# Cameras that are all nearer than this to their middle, in metres, film something smaller than a person.
_SMALLEST_RIG_M = 1.0


def floor_summary(floor: FloorMap) -> list[str]:
    enough = min(ENOUGH_CAMERAS, len(floor.names))
    seen = floor.cameras >= enough
    along_x = _stretch(floor.x_m, floor.cameras[len(floor.y_m) // 2], enough)
    along_y = _stretch(floor.y_m, floor.cameras[:, len(floor.x_m) // 2], enough)
    sentences = [
        f"{enough} cameras or more see a whole person on {seen.mean():.0%} of this floor of "
        f"{floor.room_m[0]:g} × {floor.room_m[1]:g} m, and fewer than 2 on {(floor.cameras < 2).mean():.0%}."
    ]
    if seen.any():
        sentences.append(
            f"Through the middle, {enough} or more do so {along_x} along x, and {along_y} along y."
        )
    if not floor.floor_known:
        sentences.append(
            "The calibration has no floor, so it is taken to lie 1 m below where the cameras aim."
        )
    return sentences


def _stretch(places_m: Floats, cameras: Ints, enough: int) -> str:
    """The longest run of spots with enough cameras."""
    spots = zip(places_m, cameras >= enough, strict=True)
    runs = [[place for place, _ in run] for good, run in groupby(spots, key=lambda spot: spot[1]) if good]
    longest = max(runs, key=len, default=[])
    if len(longest) > 1:
        return f"from {longest[0]:g} to {longest[-1]:g} m"
    return f"only at {longest[0]:g} m" if longest else "nowhere"


def _error_text(sd_deg: float) -> str:
    return "·" if np.isnan(sd_deg) else f"{sd_deg:.1f}" if sd_deg < 9.95 else f"{min(sd_deg, 99):.0f}"


def floor_text(floor: FloorMap) -> str:
    def grid(title: str, cells: list[list[str]]) -> str:
        across = "".join(f"{x:4g}" if x == round(x) else " " * 4 for x in floor.x_m)
        rows = (
            f"{y:5g} |" + "".join(f"{cell:>4}" for cell in row)
            for y, row in zip(floor.y_m, cells, strict=True)
        )
        return "\n".join([title, *reversed(list(rows)), f"  y / x{across} m"])

    error_title = f"{_ERROR_TITLE}: its SD from those cameras, facing the worst way"
    counts = [[str(count or "·") for count in row] for row in floor.cameras]
    errors = [[_error_text(sd_deg) for sd_deg in row] for row in floor.knee_sd_deg]
    places = (
        f"{name} ({x + 0:.1f}, {y + 0:.1f})"
        for name, (x, y) in zip(floor.names, floor.positions_m.round(1), strict=True)
    )
    summary = "\n".join([f"The cameras stand at {', '.join(places)}.", *floor_summary(floor)])
    return "\n\n".join([grid(_COUNT_TITLE, counts), grid(error_title, errors), summary])


def floor_page(floor: FloorMap) -> str:
    return render("plan.html", section=floor_section(floor), cameras=len(floor.names), room_m=floor.room_m)


def calibrated_floor_section(rig: Rig) -> Markup:
    """For a calibration's page. Empty for one camera, and for a rig that is too small for a person."""
    if len(rig) < 2:
        return Markup()
    floor = floor_map(in_room_frame(rig))
    return floor_section(floor) if np.hypot(*floor.positions_m.T).max() >= _SMALLEST_RIG_M else Markup()


def floor_section(floor: FloorMap) -> Markup:
    half_m = np.maximum(np.divide(floor.room_m, 2), np.abs(floor.positions_m).max(axis=0))
    px_per_m = _DRAWING_PX / (2 * half_m.max())
    step_m = max(np.diff(floor.x_m).max(initial=0), np.diff(floor.y_m).max(initial=0)) or 0.5

    def px(metres: Any) -> Any:
        return np.round(np.multiply(metres, px_per_m), 1).tolist()

    def cells(texts: list[list[str]], colours: Any) -> list[tuple[float, float, str, str]]:
        return [
            (px(x), px(-y), texts[row][column], str(colours[row, column]))
            for row, y in enumerate(floor.y_m)
            for column, x in enumerate(floor.x_m)
        ]

    count, sd_deg = floor.cameras, floor.knee_sd_deg
    by_count = np.select([count < 2, count == 2, count == 3], [_NONE, _POOR, _FAIR], _GOOD)
    by_error = np.select(
        [sd_deg < _FAIR_FROM_DEG, sd_deg < _POOR_FROM_DEG, sd_deg > 0], [_GOOD, _FAIR, _POOR], _NONE
    )
    maps = [
        (
            _COUNT_TITLE,
            cells([[str(each or "") for each in row] for row in count], by_count),
            [
                (_GOOD, "4 or more"),
                (_FAIR, "3"),
                (_POOR, "2, so a wrong view goes unnoticed"),
                (_NONE, "too few"),
            ],
        ),
        (
            _ERROR_TITLE,
            cells([[_error_text(each).strip("·") for each in row] for row in sd_deg], by_error),
            [(_GOOD, f"under {_FAIR_FROM_DEG:g}°"), (_FAIR, f"under {_POOR_FROM_DEG:g}°"), (_POOR, "more")],
        ),
    ]
    section = render(
        "floor_map.html",
        summary=floor_summary(floor),
        maps=maps,
        noise_px=floor.noise_px,
        half=px(half_m),
        room=px(floor.room_m),
        step=px(step_m),
        x_ticks=[(px(x), x) for x in floor.x_m if x == round(x)],
        y_ticks=[(px(-y), y) for y in floor.y_m if y == round(y)],
        cameras=list(
            zip(floor.names, px(floor.positions_m * (1, -1)), (-floor.headings_deg).round(), strict=True)
        ),
    )
    return Markup(section)
