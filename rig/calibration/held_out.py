"""Block cross-validation: errors in millimetres, on frames that the solver never saw."""

from dataclasses import dataclass, replace

import numpy as np

from triangulate import BoardViews, Bools, Floats, Ints
from triangulate.planar import with_boards
from triangulate.rigid import misses_after_alignment, nudge
from triangulate.scene import Scene

# In frames: a second or two, after which the board has moved on and a view no longer repeats another.
_LONGEST_BLOCK = 30


@dataclass(frozen=True, eq=False)
class HeldOut:
    frames: int
    shape_mm: float
    """RMS of triangulated corners against a rigid board. NaN if no two cameras saw one face together."""
    left_out_mm: Floats
    """(camera,): RMS by which its rays miss the board that the other cameras place. NaN = never tested."""


def telling_views(views: BoardViews) -> Bools:
    """(view,): whether it can test a calibration. It must be shared, and not of a long rest of the board."""
    shared = views.company >= min(2, views.company.max())
    weights = views.sum_by_pose(views.repeat_weights)[views.pose] / views.company
    moving = shared & (weights > 1 / _LONGEST_BLOCK)
    return np.asarray(moving if len(np.unique(views.frame[moving])) >= 4 else shared)


def blocks(views: BoardViews) -> Ints:
    """(view,): a number for each run of frames. Neighbours are near copies, so they stay together."""
    telling = np.unique(views.frame[telling_views(views)])
    length = np.clip(len(telling) // 16, 1, _LONGEST_BLOCK)
    return np.asarray(np.searchsorted(telling, views.frame) // length)


def held_out_views(views: BoardViews) -> Bools:
    """Every fourth block is held out, and a quarter of the views of a camera that those barely touch."""
    held, telling = blocks(views) % 4 == 2, telling_views(views)
    for camera in np.unique(views.camera):
        of_camera = telling & (views.camera == camera)
        if held[of_camera].sum() < of_camera.sum() / 10:
            quarter = of_camera.sum() // 4
            held |= np.isin(views.frame, views.frame[of_camera][2 * quarter : 3 * quarter])
    return np.asarray(held)


def first_half(seen: Bools, most_parts: int) -> Bools:
    """(item,): one half of a recording, given which camera saw which item, as (camera, item) in time's order.

    Early and late differ the most, so they are tried first. If a camera would have under a fifth of its items
    in one half, the halves take turns in more and more parts.
    """
    parts, places = 2, np.arange(seen.shape[1])
    while True:
        chosen = places * parts // len(places) % 2 == 0
        rarer = np.minimum(seen[:, chosen].sum(axis=1), seen[:, ~chosen].sum(axis=1))
        if parts >= most_parts or (5 * rarer >= seen.sum(axis=1)).all():
            return np.asarray(chosen)
        parts = min(2 * parts, most_parts)


def in_one_instant(scene: Scene, views: BoardViews, chosen: Bools) -> tuple[BoardViews, Bools]:
    """The views as they were at their frame's common instant, and which of them are `chosen`.

    A view that had to be extrapolated tests the extrapolation and not the cameras, so a few such are dropped.
    """
    # All views are corrected before any is dropped, since a corner's speed comes from the frames around it.
    still = replace(views, pixels=scene.synchronised_pixels(views), time_s=np.full(len(views), np.nan))
    kept = ~scene.extrapolated(views)
    return (still.only(kept), chosen[kept]) if kept[chosen].sum() > 3 / 4 * chosen.sum() else (still, chosen)


def measure(scene: Scene, views: BoardViews, chosen: Bools) -> HeldOut:
    """How well the scene's cameras do on the `chosen` views."""
    still, chosen = in_one_instant(scene, views, chosen)
    views = still.only(chosen & telling_views(still))
    left_out = np.full(len(scene.rig), np.nan)
    if not len(views):
        return HeldOut(0, np.nan, left_out)
    scene = with_boards(scene, views)
    errors_m = left_out_errors_m(scene, views)
    for camera in np.unique(views.camera):
        of_camera = views.camera == camera
        # One other camera places the board poorly in depth, so such frames count only for want of better.
        well_placed = of_camera & (views.company >= 3)
        left_out[camera] = rms(errors_m[well_placed if well_placed.sum() >= 3 else of_camera])
    return HeldOut(len(scene.world_from_board), 1e3 * rms(shape_errors_m(scene, views)), 1e3 * left_out)


def shape_errors_m(scene: Scene, views: BoardViews) -> Floats:
    """(frame, corner of either face): triangulated corners against the rigid board that fits them best."""
    count = len(views.corners_m)
    pixels = np.full((len(scene.rig), views.pose.max() + 1, 2, count, 2), np.nan)
    pixels[views.camera, views.pose, views.back.astype(int)] = views.pixels
    points = scene.rig.triangulate(pixels).reshape(-1, 2 * count, 3)
    points = points[np.isfinite(points[..., 0]).sum(axis=1) >= min(6, count)]
    board = scene.faces_m(views).reshape(-1, 3)
    return misses_after_alignment(np.broadcast_to(board, points.shape), points)


def left_out_errors_m(scene: Scene, views: BoardViews) -> Floats:
    """(view, corner): from each ray to its corner, on the board as the frame's other views place it.

    A view with no company is measured against its own best pose.
    """
    normal = scene.normal_equations(views, views.seen.astype(np.float64))
    alone = (views.company == 1)[:, None]
    others = views.sum_by_pose(normal.landmark)[views.pose] - normal.landmark * ~alone[..., None]
    pull = views.sum_by_pose(normal.mixed[:, -1])[views.pose] - normal.mixed[:, -1] * ~alone
    steps = np.linalg.solve(others + 1e-9 * np.eye(6), pull[..., None])[..., 0]
    placed = replace(scene, world_from_board=scene.world_from_board[views.pose] @ nudge(steps))
    return ray_residuals_m(placed, views.each_alone())


def ray_residuals_m(scene: Scene, views: BoardViews) -> Floats:
    """(view, corner): from each ray to the scene's corner."""
    offsets = scene.corners_m(views) - scene.rig.positions_m[views.camera, None]
    rays = np.empty_like(offsets)
    for index, camera in enumerate(scene.rig):
        rays[views.camera == index] = camera.rays(views.pixels[views.camera == index])
    return np.asarray(np.linalg.norm(np.cross(rays, offsets), axis=-1))


def rms(values: Floats) -> float:
    """The root mean square of the values that are not NaN."""
    known = values[np.isfinite(values)]
    return float(np.sqrt(np.mean(known**2))) if known.size else np.nan
