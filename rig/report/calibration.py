"""A calibration's verdict, as a page and as text for the terminal."""

from typing import Any

import numpy as np

from rig.calibration import room
from rig.calibration.from_board import Calibration
from rig.calibration.verdict import EXPECTED_IS_GOOD
from rig.display import INK_COLOUR, LEFT_COLOUR, table_text
from rig.report.calibration_figures import AnyCalibration, figures, floor_note, sizes_text
from rig.report.floor_map import calibrated_floor_section
from rig.report.page import figure, label, render
from triangulate import Floats, Rig

_MOST_DOTS = 700
_COLOURS = "#cfe3c4", "#f6dfa4", "#e58a2f", "#8c1d18"
_BOUNDS = np.array([0.5, 1, 2])
"""Between the colours, in what a good calibration from a board may have."""
_DRAWING_PX = 300


def calibration_text(calibration: AnyCalibration) -> str:
    verdict = calibration.verdict
    problems = "".join(f"\n- {problem}" for problem in verdict.problems)
    rows = [
        (shown.name, shown.text, f"over {shown.limit}" * shown.missed, shown.meaning)
        for shown in figures(calibration)
    ]
    floor = [str(floor_note(calibration.rig))] * (len(calibration.rig) > 1 and verdict.outcome != "failed")
    head = f"Verdict: {verdict.headline.lower()}.{problems}"
    return "\n\n".join([head, sizes_text(calibration), table_text(rows), *map(str, verdict.notes), *floor])


def calibration_page(calibration: AnyCalibration) -> str:
    rig, checks = calibration.rig, calibration.checks
    if isinstance(calibration, Calibration):
        scene, views = calibration.solution.scene, calibration.solution.views
        seen = [views.pixels[views.camera == index] for index in range(len(rig))]
        visited_m, subject = scene.world_from_board[:, :3, 3], str(calibration.solution.footage.board)
    else:
        seen, people = list(calibration.crowd.pixels), calibration.checks.people
        visited_m = np.nanmedian(rig.triangulate(calibration.crowd.pixels), axis=1)
        subject = f"no board, {people} {'person' if people == 1 else 'people'}"
    cameras = []
    for camera, camera_checks, pixels in zip(rig, checks.cameras, seen, strict=True):
        pixels, size = pixels[np.isfinite(pixels[..., 0])], camera.lens.picture_size
        dots = np.random.default_rng(0).permutation(pixels)[:_MOST_DOTS].round().astype(int).tolist()
        cells = np.argwhere(room.cells(pixels, size) > 0).tolist()
        cameras.append(
            {"checks": camera_checks, "lens": camera.lens, "size": size, "dots": dots, "cells": cells}
        )
    distances_m = np.array([camera.distance_m for camera in checks.cameras])
    return render(
        "calibration.html",
        verdict=calibration.verdict,
        made=calibration.made,
        subject=subject,
        sizes=sizes_text(calibration),
        figures=figures(calibration),
        cameras=cameras,
        grid=room.GRID,
        floor=floor_note(rig),
        floor_map=calibrated_floor_section(rig) if calibration.verdict.outcome != "failed" else "",
        room=_room(rig, distances_m, visited_m[:: len(visited_m) // 400 + 1]) if len(rig) > 1 else None,
    )


def _room(rig: Rig, distances_m: Floats, visited_m: Floats) -> dict[str, Any]:
    """The rig and the expected error through it: to turn on a screen, and as a plan and a side view."""
    up = room.vertical(rig)
    across = np.linalg.svd(up[None])[2][1] if abs(up[2]) < 0.999 else np.eye(3)[0]
    axes, distance_m = np.array([across, np.cross(up, across), up]), float(np.median(distances_m))
    space = room.shared_space(rig, distances_m)
    if rig.up is not None:
        above = space.points_m @ up >= min(0, (visited_m @ up).min())
        space = room.Space(space.points_m[above], space.used[:, above])
    errors_mm = 1e3 * space.expected_error_m(rig) if rig.covariance is not None else np.empty(0)
    bounds_mm = _BOUNDS * EXPECTED_IS_GOOD * distance_m
    colours = [_COLOURS[band] for band in np.searchsorted(bounds_mm, errors_mm)]
    outlines = []
    for camera in rig:
        inset = np.array([[0.1, 0.1], [0.9, 0.1], [0.9, 0.9], [0.1, 0.9]]) * camera.lens.picture_size
        apex, (a, b, c, d) = camera.position_m, camera.position_m + 0.15 * distance_m * camera.rays(inset)
        outlines.append([apex, a, b, apex, c, d, apex, b, c, apex, d, a])
    outline, visited, points = (places @ axes.T for places in (np.array(outlines), visited_m, space.points_m))
    points = points[: len(colours)]
    everything = np.concatenate([outline.reshape(-1, 3), visited, points])
    low, high = np.nanmin(everything, axis=0), np.nanmax(everything, axis=0)
    px_per_m = _DRAWING_PX / (high - low).max()

    def drawing(title: str, down: int) -> dict[str, Any]:
        def flat(places: Floats) -> Any:
            return (np.stack([places[..., 0] - low[0], high[down] - places[..., down]], -1) * px_per_m).round(
                1
            )

        return {
            "title": title,
            "size": ((high - low)[[0, down]] * px_per_m).round().tolist(),
            "cameras": [
                (name, line[np.isfinite(line[:, 0])].tolist())
                for name, line in zip(rig.names, flat(outline), strict=True)
            ],
            "visited": flat(visited).tolist(),
            "errors": list(zip(flat(points).tolist(), colours, strict=True)),
        }

    def trace(places: Floats, **style: Any) -> dict[str, Any]:
        x, y, z = places.round(4).T.tolist()
        return {"type": "scatter3d", "x": x, "y": y, "z": z, "hoverinfo": "skip", **style}

    lines = np.pad(outline, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 3)
    hover = {"hoverinfo": "text", "hovertext": [f"{error:.2f} mm" for error in errors_mm]}
    data = [
        trace(lines, mode="lines", line={"color": INK_COLOUR, "width": 3}),
        trace(outline[:, 0], mode="text", text=list(map(label, rig.names)), textposition="top center"),
        trace(visited, mode="markers", marker={"color": LEFT_COLOUR, "size": 2.5}),
        trace(points, mode="markers", marker={"color": colours, "size": 3}, **hover),
    ]
    titles = {f"{axis}axis": {"title": {"text": f"{axis} (m)"}} for axis in "xyz"}
    layout = {
        "scene": {"aspectmode": "data", "camera": {"eye": {"x": 1.1, "y": -1.3, "z": 1.1}}, **titles},
        "margin": {"l": 0, "r": 0, "b": 0},
        "showlegend": False,
    }
    words = [*(f"under {bound:.2g} mm" for bound in bounds_mm), "more"]
    bar_m = 10 ** np.floor(np.log10(distance_m))
    return {
        "plot": figure(data, layout, height_px=480),
        "drawings": [drawing("From above", 1), drawing("From the side", 2)],
        "legend": list(zip(_COLOURS, words, strict=True)) if colours else [],
        "bar": (bar_m, round(bar_m * px_per_m, 1)),
    }
