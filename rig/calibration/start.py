"""The first estimate of a rig from a board. Footage that can't give one is refused."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from rig.calibration.faces import check_faces
from rig.calibration.synchronisation import synchronise
from rig.calibration.tracks import Footage
from rig.errors import RigError
from rig.problems import Problem
from triangulate import BoardViews, Camera, Floats, Lens, Rig
from triangulate.planar import first_lens, poses_in_cameras, with_boards
from triangulate.pose_graph import FEWEST_SHARED_FRAMES, groups, links, place_cameras
from triangulate.rigid import camera_from_world, in_new_world, motion, nearest_rotation
from triangulate.scene import Scene

FEWEST_VIEWS = 5
"""A lens, or a rest of the board, is fitted to at least this many views. Zhang's method needs three."""


@dataclass(frozen=True, eq=False)
class Start:
    scene: Scene
    views: BoardViews
    started_late_s: Floats
    """(camera,): by how much recordings that were started by hand had to be shifted."""


def start(footage: Footage, fisheye: bool, known_lenses: Mapping[str, Lens]) -> Start:
    names = footage.names
    alone = [replace(footage, tracks=(track,)).views() for track in footage.tracks]
    if blind := {name: len(v) for name, v in zip(names, alone, strict=True) if len(v) < FEWEST_VIEWS}:
        each = [Problem("views_of_camera", camera=name, views=count) for name, count in blind.items()]
        raise RigError("board_seldom_read", each=each, fewest=FEWEST_VIEWS)
    lenses = [
        known_lenses.get(track.name) or first_lens(views, track.size, fisheye)
        for track, views in zip(footage.tracks, alone, strict=True)
    ]
    footage, late_s = synchronise(footage, lenses)
    views = footage.views()
    camera_from_board = poses_in_cameras(lenses, views)
    check_faces(names, views, camera_from_board, footage.thickness_m is not None)
    found = links(views, camera_from_board)
    main, *apart = groups(len(names), [(link.first, link.second) for link in found])
    if apart:
        lost, others = [names[i] for group in apart for i in group], [names[i] for i in main]
        raise RigError("board_never_shared", cameras=lost, others=others, fewest=FEWEST_SHARED_FRAMES)
    poses = place_cameras(len(names), found)
    cameras = (
        Camera(name, lens, pose[:3, :3], pose[:3, 3])
        for name, lens, pose in zip(names, lenses, poses, strict=True)
    )
    scene = Scene.of(Rig(tuple(cameras)), footage.thickness_m or 0.0)
    _check_apart(scene.rig, float(np.median(np.linalg.norm(camera_from_board[:, :3, 3], axis=1))))
    return Start(with_boards(scene, views, camera_from_board), views, late_s)


def among(first: Start, fixed: Rig) -> Start:
    """The same start in the world of the `fixed` cameras, with those exactly where they are."""
    rig = first.scene.rig
    poses = [
        np.linalg.inv(camera_from_world(rig[camera.name])) @ camera_from_world(camera) for camera in fixed
    ]
    mean = np.mean(poses, axis=0)
    rig = in_new_world(rig, motion(nearest_rotation(mean[:3, :3]), mean[:3, 3]))
    cameras = tuple(fixed[camera.name] if camera.name in fixed.names else camera for camera in rig)
    return replace(first, scene=with_boards(replace(first.scene, rig=Rig(cameras, fixed.up)), first.views))


def _check_apart(rig: Rig, distance_m: float) -> None:
    pairs = list(combinations(rig, 2))
    apart = [np.linalg.norm(a.position_m - b.position_m) / distance_m for a, b in pairs]
    if pairs and (min(apart) < 0.001 or max(apart) < 0.01):
        raise RigError("cameras_in_one_place", cameras=[c.name for c in pairs[int(np.argmin(apart))]])
