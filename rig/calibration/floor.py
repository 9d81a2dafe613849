"""The floor and the origin, from a board that lies on the ground."""

from dataclasses import replace

import numpy as np

from rig.calibration.start import FEWEST_VIEWS
from rig.errors import RigError
from triangulate import BoardViews, Bools, Floats, Rig
from triangulate.rigid import fit_motion, in_new_world, motion, transform_points
from triangulate.scene import Scene

STILL_PX = 2.5
"""A board whose corners stay within this many pixels is at rest. It allows for a dim, compressed picture."""
# In seconds: the shortest rest that gives a floor. Users are asked for two, which one slip may cut in half.
_STILL_FOR_S = 0.9


def travel_px(pixels: Floats, before: Floats | None) -> float:
    """The median distance between two sightings' corners; infinite if they have none in common."""
    steps = np.empty(0) if before is None else np.linalg.norm(pixels - before, axis=-1)
    return float(np.nanmedian(steps)) if np.isfinite(steps).any() else np.inf


def still_spells(views: BoardViews) -> list[Bools]:
    """(view,) masks of the stretches in which the board lay still, the latest first."""
    spell = np.zeros(len(views), np.int64)
    since: dict[int, int] = {}
    for index, camera in enumerate(views.camera):
        if travel_px(views.pixels[index], views.pixels[since.setdefault(camera, index)]) >= STILL_PX:
            since[camera] = index
        spell[index] = since[camera]
    spells: list[Bools] = []
    for first in np.flatnonzero(np.bincount(spell) >= FEWEST_VIEWS)[::-1]:
        frames = views.frame[spell == first]
        if not np.ptp(views.time_s[spell == first]) < _STILL_FOR_S:
            spells.append((views.frame >= frames[0]) & (views.frame <= frames[-1]))
    return spells


def lies_still(views: BoardViews) -> bool:
    """Whether the recording is of a board at rest, not of one being waved."""
    spells = still_spells(views)
    few = views.pose.max() < FEWEST_VIEWS
    return bool(few or (spells and np.any(spells, axis=0).mean() > 0.6) or views.repeat_weights.mean() < 0.5)


def world_from_floor(scene: Scene, views: BoardViews, after_s: float | None = None) -> Floats:
    """Axes with z up and the origin under the middle of the board, where it last lay on the ground.

    With `after_s`, a rest that had ended by that time of the recording doesn't count.
    """
    if after_s is None:
        spells = still_spells(views) or ([np.ones(len(views), bool)] if lies_still(views) else [])
    else:
        spells = [spell for spell in still_spells(views) if views.time_s[spell].max() > after_s]
    if not spells:
        raise RigError("board_never_still")
    size_m = np.ptp(views.corners_m)
    for spell in spells:
        best = spell & (views.company >= min(2, views.company[spell].max()))
        corners = transform_points(scene.world_from_board[np.unique(views.pose[best])], views.corners_m)
        board = fit_motion(views.corners_m, np.median(corners, axis=0))
        face_down = views.back[best].mean() > 0.5
        axes = np.diag([1.0, 1, 1] if face_down else [1.0, -1, -1])
        floor = board @ motion(axes, np.array([0, 0, 0 if face_down else scene.thickness_m]))
        from_world = np.asarray(np.linalg.inv(floor), np.float64)
        heights = transform_points(from_world, scene.rig.positions_m)[:, 2]
        lowest = np.percentile(transform_points(from_world, scene.world_from_board[:, :3, 3])[:, 2], 2)
        if heights.min() > 0 and lowest > -0.1 * size_m and not _stands_upright(scene.rig, floor[:3, 2]):
            return np.asarray(floor)
    raise RigError("board_not_on_floor")


def on_floor(rig: Rig, world_from_floor: Floats) -> Rig:
    return replace(in_new_world(rig, world_from_floor), up=np.array([0.0, 0.0, 1.0]))


def _stands_upright(rig: Rig, normal: Floats) -> bool:
    """Whether the cameras agree on which way is up, and that lies nearly along the board, as on a wall."""
    rotations = np.array([camera.rotation for camera in rig])
    up = -rotations[:, 1].mean(axis=0)
    on_their_sides = (np.abs(rotations[:, 0] @ normal) > 0.7).all()
    return bool(np.linalg.norm(up) > 0.9 and abs(up @ normal) < 0.45 and not on_their_sides)
