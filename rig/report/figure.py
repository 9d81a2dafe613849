"""The skeleton and cameras of a report, as `templates/skeleton.js` draws them."""

from base64 import b64encode
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rig.anatomy import skeleton_of
from rig.anatomy.person import HEAD
from rig.model.motion import smallest_turn
from rig.model.skeleton import Skeleton
from triangulate import Camera, Floats, Rig

_MAX_COORDINATES = 900_000


@dataclass(frozen=True, eq=False)
class Figure:
    skeleton: Skeleton
    positions: Floats
    """(frame, joint, 3) in metres, or (frame, joint, 2) in pixels."""
    up: Floats | None = None
    cameras: tuple[Camera, ...] = ()
    forces_m: Floats | None = None
    """(frame, plate, 2, 3): the ends of each force's arrow."""
    plates_m: tuple[Floats, ...] = ()
    """Each plate's (4, 3) corners."""


def packed(values: Floats) -> dict[str, Any]:
    """16 bits a value, the lowest for NaN: a third the size of decimal text, and finer than a screen."""
    step = max(float(np.abs(np.nan_to_num(values)).max(initial=0)), 1e-9) / 32767
    counts = np.where(np.isnan(values), -32768, np.round(values / step)).astype("<i2")
    return {"base64": b64encode(counts.tobytes()).decode(), "step": step}


def scene_data(scene: Figure, stride: int) -> dict[str, Any]:
    """Every `stride`th frame or fewer, turned so that z is up and centred on the person."""
    scene = _without_clutter(scene)
    positions = scene.positions[::stride]
    thinning = max(-(-positions.size // _MAX_COORDINATES), 1)
    flat = positions.shape[-1] == 2
    view_from_world = np.array([[1.0, 0], [0, 0], [0, -1]]) if flat else _upright(scene)
    xyz = positions[::thinning] @ view_from_world.T
    seen = xyz[np.isfinite(xyz).all(axis=-1)]
    low, high = np.percentile(seen, (0.2, 99.8), axis=0) if len(seen) else (-np.ones(3), np.ones(3))
    centre, reach = (low + high) / 2, max(0.6 * float((high - low).max()), 1e-6)
    forces = None if scene.forces_m is None else scene.forces_m[:: stride * thinning] @ view_from_world.T
    return _drawing(scene, xyz, view_from_world, centre, reach) | {
        "forces": None if forces is None else packed((forces - centre).clip(-10 * reach, 10 * reach)),
        "plates": [(corners @ view_from_world.T - centre).round(4).tolist() for corners in scene.plates_m],
        "stride": thinning,
        "flat": flat,
        "turn": _three_quarter_turn(xyz, scene.skeleton),
        "floor": None if scene.up is None else float(low[2] - centre[2]),
    }


def room_data(rig: Rig, joints: tuple[str, ...] = (), xyz_m: Floats | None = None) -> dict[str, Any]:
    """The cameras, with one moment's (joint, 3). Centred on the room, so that the view keeps still."""
    view_from_world = _upright(Figure(Skeleton(()), np.empty((1, 0, 3)), rig.up, rig.cameras))
    scene = _without_clutter(
        Figure(
            skeleton_of(joints), np.empty((1, 0, 3)) if xyz_m is None else xyz_m[None], rig.up, rig.cameras
        )
    )
    centre = view_from_world @ rig.middle_m
    reach = 0.4 * max(float(np.linalg.norm(rig.positions_m - rig.middle_m, axis=1).mean()), 0.1)
    floor = None if rig.up is None else -float(centre[2])
    drawing = _drawing(scene, scene.positions @ view_from_world.T, view_from_world, centre, reach)
    return drawing | {"stride": 1, "flat": False, "turn": -0.9, "floor": floor}


def _drawing(
    scene: Figure, xyz: Floats, view_from_world: Floats, centre: Floats, reach: float
) -> dict[str, Any]:
    frusta = [_frustum(camera, 0.25 * reach) @ view_from_world.T - centre for camera in scene.cameras]
    return {
        "xyz": packed((xyz - centre).clip(-10 * reach, 10 * reach)),
        "sides": [side if side == "middle" else side[0] for side in scene.skeleton.sides],
        "bones": scene.skeleton.segments,
        "body_reach": reach,
        "rig_reach": max([reach, *(float(np.linalg.norm(frustum[0])) for frustum in frusta)]),
        "cameras": [
            {
                "name": camera.name,
                "apex": frustum[0].round(6).tolist(),
                "corners": frustum[1:].round(6).tolist(),
            }
            for camera, frustum in zip(scene.cameras, frusta, strict=True)
        ],
    }


def _without_clutter(scene: Figure) -> Figure:
    """A lab's file has a hundred markers and axis tips beside the joints. Without bones, all points stay."""
    skeleton = scene.skeleton
    if not (drawn := skeleton.drawn) or (skeleton.file and not skeleton.thighs):
        return scene
    kept = [i for i, joint in enumerate(skeleton.joints) if i in drawn or joint in HEAD]
    return replace(scene, skeleton=scene.skeleton.part(kept), positions=scene.positions[:, kept])


def _upright(scene: Figure) -> Floats:
    """Without a floor, the drawing alone borrows its vertical from the person, or else from the cameras."""
    up = scene.up
    if up is None and scene.skeleton.girdles:
        (hip, _), (shoulder, _) = scene.skeleton.girdles
        up = np.nansum(scene.positions[:, shoulder] - scene.positions[:, hip], axis=0)
    if up is None or not up.any():
        up = -sum((camera.rotation[1] for camera in scene.cameras), start=np.array([0, 0, -1e-6]))
    return smallest_turn(up, np.array([0.0, 0.0, 1.0]))


def _three_quarter_turn(xyz: Floats, skeleton: Skeleton) -> float:
    if not skeleton.girdles:
        return 0.0
    left, right = skeleton.girdles[0]
    leftward = np.nansum(xyz[:, left] - xyz[:, right], axis=0)
    return round(float(0.8 - np.arctan2(leftward[1], leftward[0])), 3)


def _frustum(camera: Camera, depth_m: float) -> Floats:
    """(5, 3): the camera's centre, then the corners of a small pyramid that shows its aim."""
    corners = np.array([[0, 0, 0], [-0.6, -0.4, 1], [0.6, -0.4, 1], [0.6, 0.4, 1], [-0.6, 0.4, 1]])
    return np.asarray(camera.position_m + depth_m * corners @ camera.rotation)
