"""`rig plan`: what a layout of cameras can measure, by simulation or by leaving recorded cameras out."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from capture.limits import MAX_CAMERAS
from rig.errors import InputError
from rig.formats.tables import json_ready
from rig.pipeline.opening import open_for_replay
from rig.pipeline.options import ReplayOptions
from rig.pipeline.replay import replay_trial
from rig.progress import Progress, silent
from rig.report.floor_map import floor_page
from rig.simulate.floor_map import DEFAULT_NOISE_PX, FloorMap
from rig.simulate.planning import simulated_losses, subset_losses
from rig.simulate.rigs import standing_at, surround
from rig.store.trials import only_trial
from triangulate import Rig

_METRES = r"[0-9]{1,3}(?:[.,][0-9]+)?"
_ROOM = re.compile(rf"\s*({_METRES})\s*m?\s*[x×*]\s*({_METRES})\s*m?\s*", re.IGNORECASE)
_PLACE = re.compile(r"\s*([-+]?[0-9]{1,3}(?:\.[0-9]+)?)\s*,\s*([-+]?[0-9]{1,3}(?:\.[0-9]+)?)\s*")
# No camera stands further than this from the middle, and no room is longer, in metres.
_FURTHEST_M = 100.0


def parse_room(text: str) -> tuple[float, float]:
    found = _ROOM.fullmatch(text)
    sides_m = [float(side.replace(",", ".")) for side in found.groups()] if found else [0.0]
    if not 2 <= min(sides_m) <= max(sides_m) <= _FURTHEST_M:
        raise InputError("unreadable_room", text=text)
    return sides_m[0], sides_m[1]


def layout(
    count: int | None = None,
    radius_m: float | None = None,
    arc_deg: float | None = None,
    room_m: tuple[float, float] | None = None,
    upright: bool = False,
) -> Rig:
    """720p webcams on an arc in front of the person: by default six all round, 3 m away or at the walls."""
    count, arc_deg = 6 if count is None else count, 360.0 if arc_deg is None else arc_deg
    if radius_m is None:
        radius_m = _FURTHEST_M if room_m else 3.0
    if not (2 <= count <= MAX_CAMERAS and 1 <= radius_m <= _FURTHEST_M and 0 < arc_deg <= 360):
        raise InputError("impossible_layout", most=MAX_CAMERAS)
    return surround(count, radius_m, arc_deg, _size(upright), room_m=room_m)


def layout_at(places: Sequence[str], room_m: tuple[float, float] | None = None, upright: bool = False) -> Rig:
    """720p webcams that face the middle from these places, each written as X,Y."""
    places_m = np.array([_parse_place(text, room_m) for text in places])
    distances_m = np.hypot(*places_m.T)
    if not (2 <= len(places) <= MAX_CAMERAS and 1 <= distances_m.min() <= distances_m.max() <= _FURTHEST_M):
        raise InputError("impossible_layout", most=MAX_CAMERAS)
    return standing_at(places_m, _size(upright))


def _parse_place(text: str, room_m: tuple[float, float] | None) -> tuple[float, float]:
    if not (found := _PLACE.fullmatch(text.replace("−", "-"))):
        raise InputError("unreadable_place", text=text)
    x_m, y_m = float(found[1]), float(found[2])
    if room_m and (abs(x_m) > room_m[0] / 2 or abs(y_m) > room_m[1] / 2):
        raise InputError("camera_outside_room", text=text, room_m=room_m)
    return x_m, y_m


def _size(upright: bool) -> tuple[int, int]:
    return (720, 1280) if upright else (1280, 720)


def floor_as_json(floor: FloorMap) -> dict[str, Any]:
    return dict(json_ready({name: np.asarray(value).tolist() for name, value in asdict(floor).items()}))


def write_floor_page(floor: FloorMap, out: Path) -> None:
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(floor_page(floor), encoding="utf-8")


def plan(rig: Rig, noise_px: float = DEFAULT_NOISE_PX, progress: Progress = silent) -> dict[str, Any]:
    if len(rig) > MAX_CAMERAS:
        raise InputError("too_many_cameras_to_plan", most=MAX_CAMERAS)
    return dict(json_ready(simulated_losses(rig, noise_px, progress)))


def plan_subsets(trial: Path, options: ReplayOptions, progress: Progress = silent) -> dict[str, Any]:
    (result,) = replay_trial(open_for_replay(only_trial(trial), options), None, progress)
    return dict(json_ready(subset_losses(result.source, progress)))
