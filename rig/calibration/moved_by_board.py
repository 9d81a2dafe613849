"""Which cameras have moved since they were calibrated, from a recording of a board."""

from dataclasses import dataclass

import numpy as np

from rig.calibration.faces import check_faces
from rig.calibration.held_out import ray_misses_m
from rig.calibration.in_step import in_step
from rig.calibration.moved import Findings
from rig.calibration.tracks import Footage
from rig.errors import RigError
from triangulate import BoardViews, Rig
from triangulate.bundle import adjust, everything_free
from triangulate.parameters import LENS, POSE
from triangulate.planar import poses_in_cameras, with_boards
from triangulate.rigid import camera_from_world, carry, nudge
from triangulate.scene import UNKNOWNS, Scene, robust_weights

_MOST_FRAMES = 200
_LEAST_TURN_DEG = 0.1
_PLAINLY_WRONG_DEG = 1.0


@dataclass(frozen=True)
class _Suspect:
    camera: int
    turn_deg: float
    proven: bool
    least_turn_deg: float = _LEAST_TURN_DEG


def board_scene(rig: Rig, footage: Footage) -> tuple[Scene, BoardViews]:
    """The board as these cameras see it. The footage has a track for each, in their order."""
    lenses = [camera.lens for camera in rig]
    views = in_step(footage, lenses)[0].views()
    if not len(views):
        raise RigError("The board was never read well enough to place it. Bring it closer, and film again.")
    camera_from_board = poses_in_cameras(lenses, views)
    check_faces(rig.names, views, camera_from_board, said_double=True)
    return with_boards(Scene.of(rig, footage.thickness_m or 0.0), views, camera_from_board), views


def moved_by_board(scene: Scene, views: BoardViews) -> Findings:
    """Take out the camera whose movement explains the most, and look again, until none is proven to have."""
    names, moved = scene.rig.names, {}
    frames = np.unique(views.frame[views.company >= 2])
    # In runs, since a corner's speed comes from the frames around it.
    runs = np.arange(len(frames)) // 10 % max(1, len(frames) // _MOST_FRAMES) == 0
    kept = np.isin(views.frame, frames[runs])
    checked = np.unique(views.camera[kept])
    least_deg = _LEAST_TURN_DEG
    while kept.any():
        part = views.only(kept)
        suspect = _likeliest(with_boards(scene, part), part)
        least_deg = suspect.least_turn_deg
        if not suspect.proven:
            break
        left = np.unique(part.camera)
        # Two cameras can show that they disagree, but not which of them moved.
        for camera in left if len(left) == 2 else [suspect.camera]:
            moved[names[camera]] = suspect.turn_deg
        kept &= views.camera != suspect.camera
        kept &= np.bincount(views.pose, kept)[views.pose] >= 2
    unchecked = tuple(name for index, name in enumerate(names) if index not in checked)
    return Findings({name: moved[name] for name in names if name in moved}, unchecked, least_deg)


def board_scale(scene: Scene, views: BoardViews) -> float:
    """The board's triangulated size over its stated size; NaN if no two cameras see one face together."""
    pixels = np.full((len(scene.rig), views.pose.max() + 1, len(views.corners_m), 2), np.nan)
    pixels[views.camera[~views.back], views.pose[~views.back]] = views.pixels[~views.back]
    points = scene.rig.triangulate(pixels)
    stated = np.linalg.norm(views.corners_m - views.corners_m[::-1], axis=-1)
    ratios = np.linalg.norm(points - points[:, ::-1], axis=-1)[:, stated > 0] / stated[stated > 0]
    return float(np.nanmedian(ratios)) if np.isfinite(ratios).any() else np.nan


def _likeliest(scene: Scene, views: BoardViews) -> _Suspect:
    """A score test: how much better would the views fit if one camera alone were free to move?"""
    distances = np.linalg.norm(scene.corners_m(views) - scene.rig.positions_m[views.camera, None], axis=-1)
    misses_deg = np.degrees(np.nan_to_num(ray_misses_m(scene, views) / distances, nan=np.pi))
    cameras = np.unique(views.camera)
    typical = [np.median(misses_deg[views.seen & (views.camera == camera)[:, None]]) for camera in cameras]
    if max(typical) > _PLAINLY_WRONG_DEG:
        return _Suspect(_least_missed(scene, views), float(max(typical)), True)

    # Free-running cameras start each recording with other delays, which are no movement.
    free = everything_free(scene.rig, views)
    free[:, POSE] = free[:, LENS] = False
    scene = adjust(scene, views, free, iterations=8).scene
    squares = scene.squared_misses(views)
    weights = robust_weights(squares, views.seen)
    normal = scene.normal_equations(views, weights)
    matrix, right = normal.without_poses(normal.pose_inverses())
    # Blur and timing leave errors that don't average out, and in a rough recording can mimic a small turn.
    focals = np.array([camera.lens.focal_px for camera in scene.rig])[views.camera]
    rough_deg = np.degrees(np.sqrt(squares.sum(axis=1) / views.seen.sum(axis=1)) / focals)
    suspects = []
    for camera in cameras:
        rows = camera * UNKNOWNS + np.arange(POSE.stop)
        block, pull = matrix[np.ix_(rows, rows)], right[rows]
        step = np.linalg.lstsq(block, pull)[0]
        turn = np.linalg.lstsq(block[:3, :3], pull[:3])[0]
        own = views.camera == camera
        seen = carry(camera_from_world(scene.rig.cameras[camera]), scene.corners_m(views)[own])
        shift = np.linalg.norm(np.cross(carry(nudge(step), seen), seen), axis=-1) / (seen**2).sum(axis=-1)
        turn_deg = float(np.degrees(max(np.linalg.norm(turn), np.median(shift))))
        gain = float(pull @ step)
        least_deg = max(_LEAST_TURN_DEG, 2.5 * float(np.median(rough_deg[~own])))
        proven = turn_deg > least_deg and gain > max(50, 0.3 * (weights * squares)[own].sum())
        suspects.append((proven, gain, _Suspect(int(camera), turn_deg, bool(proven), least_deg)))
    return max(suspects, key=lambda suspect: suspect[:2])[2]


def _least_missed(scene: Scene, views: BoardViews) -> int:
    """The camera without which the others agree best. A large error spreads to the innocent."""
    misfits = {}
    for camera in np.unique(views.camera):
        others = views.camera != camera
        others &= np.bincount(views.pose, others)[views.pose] >= 2
        if others.any():
            part = views.only(others)
            misfits[int(camera)] = np.sqrt(with_boards(scene, part).squared_misses(part))[part.seen].mean()
    return min(misfits, key=lambda camera: misfits[camera], default=int(views.camera[0]))
