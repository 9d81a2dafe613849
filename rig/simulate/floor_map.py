"""A map of the floor: how many cameras see a whole person at each spot, and the error to expect there."""

from dataclasses import dataclass, replace

import numpy as np

from rig.calibration.room import vertical
from rig.model.motion import smallest_turn
from rig.simulate.body import ANKLE_M, SHANK_M, THIGH_M
from rig.simulate.rigs import UP, aim_point_m
from triangulate import Bools, Floats, Ints, Rig, noise_covariance
from triangulate.rigid import rotation_from_vector

DEFAULT_NOISE_PX = 3.0
"""The SD of each coordinate of a keypoint."""
PERSON_HEIGHT_M = 1.9
"""A whole person is a cylinder of this height, which holds a tall adult."""
PERSON_RADIUS_M = 0.35
"""This is half of a step, so a walker's feet and hands stay inside the cylinder."""
ENOUGH_CAMERAS = 3
"""Two cameras give a point, and a third is what exposes a wrong view."""

# The spots are a multiple of this many metres apart.
_STEP_M = 0.5
# Up to this many spots lie on each side of the middle, so that a map fits a terminal 80 columns wide.
_MOST_STEPS = 8
# Without a room, the map reaches this many metres past the cameras.
_MARGIN_M = 0.5
# Of the rectangles around the cameras, one that is this much larger than the smallest fits as well as it.
_AS_TIGHT = 1.02


@dataclass(frozen=True, eq=False)
class FloorMap:
    """Seen from above, in metres from the middle. x runs along the room's first side."""

    room_m: tuple[float, float]
    x_m: Floats
    y_m: Floats
    cameras: Ints
    """(y, x): how many have a whole person in their picture."""
    knee_sd_deg: Floats
    """(y, x): the SD of a straight knee's flexion in one frame, facing the worst way. NaN with under two."""
    names: tuple[str, ...]
    positions_m: Floats
    """(camera, 2)."""
    headings_deg: Floats
    """(camera,): which way each looks, anticlockwise from +x."""
    noise_px: float
    floor_known: bool
    """Otherwise it is taken to lie 1 m below the point at which the cameras aim."""


def floor_map(
    rig: Rig, room_m: tuple[float, float] | None = None, noise_px: float = DEFAULT_NOISE_PX
) -> FloorMap:
    """For a rig that is in the room's frame already, as `in_room_frame` gives it."""
    if room_m is None:
        width_m, depth_m = (
            2 * _STEP_M * np.ceil((np.abs(rig.positions_m[:, :2]).max(axis=0) + _MARGIN_M) / _STEP_M)
        )
        room_m = float(width_m), float(depth_m)
    reach_m = np.maximum(np.divide(room_m, 2) - PERSON_RADIUS_M, 0)
    step_m = _STEP_M * max(np.ceil(np.floor(reach_m.max() / _STEP_M) / _MOST_STEPS), 1)
    x_m, y_m = (step_m * np.arange(-steps, steps + 1) for steps in (reach_m // step_m).astype(int))
    spots_m = np.stack(np.broadcast_arrays(x_m, y_m[:, None], 0.0), axis=-1)
    bearings = np.linspace(0, 2 * np.pi, 8, endpoint=False)
    ring_m = PERSON_RADIUS_M * np.column_stack([np.cos(bearings), np.sin(bearings), np.zeros(8)])
    outline_m = spots_m[..., None, :] + np.concatenate([ring_m, ring_m + PERSON_HEIGHT_M * UP])
    # A file may not give a picture's size, which `crop` needs.
    pixels = [replace(c.lens, size=c.lens.picture_size).crop(c.project(outline_m)) for c in rig]
    sees = np.asarray(np.isfinite(pixels).all(axis=(-2, -1)))
    forward = np.array([camera.rotation[2] for camera in rig])
    return FloorMap(
        room_m,
        x_m,
        y_m,
        sees.sum(axis=0),
        _knee_sd_deg(rig, spots_m, sees, noise_px),
        tuple(rig.names),
        rig.positions_m[:, :2],
        np.degrees(np.arctan2(forward[:, 1], forward[:, 0])),
        noise_px,
        rig.up is not None,
    )


def _knee_sd_deg(rig: Rig, spots_m: Floats, sees: Bools, noise_px: float) -> Floats:
    """By first-order propagation. A joint's shift in the direction of facing tilts its segments."""
    heights_m = ANKLE_M + np.array([0, SHANK_M, SHANK_M + THIGH_M])
    rad_per_m = np.array([1 / SHANK_M, 1 / SHANK_M + 1 / THIGH_M, 1 / THIGH_M])
    joints_m = spots_m[..., None, :] + heights_m[:, None] * UP
    covariance = noise_covariance(rig, joints_m, np.repeat(sees[..., None], 3, axis=-1), noise_px)
    level = np.einsum("j,...jab->...ab", rad_per_m**2, covariance[..., :2, :2])
    solvable = np.isfinite(level).all(axis=(-2, -1))
    variance = np.linalg.eigvalsh(np.where(solvable[..., None, None], level, 0))[..., -1]
    return np.where(solvable, np.degrees(np.sqrt(variance)), np.nan)


def in_room_frame(rig: Rig, room_m: tuple[float, float] | None = None) -> Rig:
    """A calibrated rig with z up, and the origin on the floor under the point at which the cameras aim.

    A calibration knows no walls. They are taken to run along the smallest rectangle around the cameras.
    """
    up, aim_m = vertical(rig), aim_point_m(rig)
    origin_m = aim_m - up * (aim_m @ up if rig.up is not None else 1.0)
    turns = rotation_from_vector(np.radians(np.arange(90))[:, None] * UP) @ smallest_turn(up, UP)
    places_m = np.vstack([rig.positions_m - origin_m, np.zeros(3)])
    sides_m = np.ptp(places_m @ turns.mT, axis=1)[:, :2]
    best = int(np.argmax(sides_m.prod(axis=1) <= _AS_TIGHT * sides_m.prod(axis=1).min()))
    room_from_world = turns[best]
    if room_m and (sides_m[best, 0] - sides_m[best, 1]) * (room_m[0] - room_m[1]) < -1e-6:
        room_from_world = rotation_from_vector(np.pi / 2 * UP) @ room_from_world
    cameras = tuple(
        replace(
            camera,
            rotation=camera.rotation @ room_from_world.T,
            translation_m=camera.translation_m + camera.rotation @ origin_m,
        )
        for camera in rig
    )
    return Rig(cameras, up=None if rig.up is None else UP)
