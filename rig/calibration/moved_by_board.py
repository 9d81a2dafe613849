"""Which cameras have moved since they were calibrated, from a recording of a board."""

from dataclasses import dataclass, replace

import numpy as np

from rig.calibration.faces import check_faces
from rig.calibration.held_out import ray_residuals_m
from rig.calibration.synchronisation import synchronise
from rig.calibration.tracks import Footage
from rig.errors import RigError
from rig.reconstruction.camera_motion import Findings
from rig.signal.sampling import known_median
from triangulate import BoardViews, Bools, Rig
from triangulate.board_shape import STRETCH, plainly_imperfect
from triangulate.bundle import adjust, fit_poses
from triangulate.parameters import LENS, POSE, TURN
from triangulate.planar import poses_in_cameras, with_boards
from triangulate.rigid import camera_from_world, rotation_deg, transform_points
from triangulate.scene import SHAPE, UNKNOWNS, Scene, everything_free, robust_weights

_MOST_FRAMES = 200
_LEAST_TURN_DEG = 0.1
_LEAST_SLIDE_DEG = 0.3
_PLAINLY_WRONG_DEG = 1.0
_MOST_BY_DELAY_DEG = 4.0
_LEAST_CHI_SQUARED = 50
_MIMICRY = 3.0
_OUTLIER_PX = 5.0


@dataclass(frozen=True)
class _Suspect:
    camera: int
    turn_deg: float
    proven: bool
    least_turn_deg: float = _LEAST_TURN_DEG


def board_scene(rig: Rig, footage: Footage) -> tuple[Scene, BoardViews]:
    """The board as these cameras see it. The footage has a track for each, in their order."""
    lenses = [camera.lens for camera in rig]
    rig = rig.with_timings(
        c.timing.at_rate(track.rate_hz or 0) for c, track in zip(rig, footage.tracks, strict=True)
    )
    if footage.shared_clock:
        footage = footage.later(-camera.latency_s for camera in rig)
    views = synchronise(footage, lenses)[0].views()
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
    # Across only, as the square size is: a print may be stretched the other way.
    rows = np.unique(views.corners_m[:, 1]).size
    stated, found = (
        np.linalg.norm(corners - corners[..., ::-1, :], axis=-1)
        for corners in (views.corners_m.reshape(rows, -1, 3), points.reshape(len(points), rows, -1, 3))
    )
    ratios = found[:, stated > 0] / stated[stated > 0]
    return known_median(ratios)


def with_delays(scene: Scene, views: BoardViews) -> Scene:
    """Free-running cameras start each recording with other delays, and a board may have warped."""
    free = _delays_free(scene, views)
    free[:, SHAPE][:, STRETCH:] = True
    fitted = adjust(scene, views, free, iterations=20).scene
    fitted = replace(fitted, shape=fitted.shape * plainly_imperfect(views.corners_m, fitted.shape))
    return adjust(fitted, views, _delays_free(fitted, views), iterations=10).scene


def _delays_free(scene: Scene, views: BoardViews) -> Bools:
    free = everything_free(scene.rig, views)
    free[:, POSE] = free[:, LENS] = False
    free[:, SHAPE] &= plainly_imperfect(views.corners_m, scene.shape)
    return free


def _likeliest(scene: Scene, views: BoardViews) -> _Suspect:
    free = _delays_free(scene, views)
    if _worst_residual_deg(scene, views) <= _MOST_BY_DELAY_DEG:
        scene = with_delays(scene, views)
    if (worst_deg := _worst_residual_deg(scene, views)) > _PLAINLY_WRONG_DEG:
        return _Suspect(_worst_outlier(scene, views), worst_deg, True)
    camera = _most_to_gain(scene, views)
    free[camera, TURN] = True
    turned = _tried(scene, views, free, camera)
    free[camera, POSE] = True
    return turned if turned.proven else _tried(scene, views, free, camera)


def _worst_residual_deg(scene: Scene, views: BoardViews) -> float:
    """Of each camera's median residual from the board, once its views are synchronised."""
    distances = np.linalg.norm(scene.corners_m(views) - scene.rig.positions_m[views.camera, None], axis=-1)
    residuals_m = ray_residuals_m(scene, replace(views, pixels=scene.synchronised_pixels(views)))
    residuals_deg = np.degrees(np.nan_to_num(residuals_m / distances, nan=np.pi))
    each = (views.seen & (views.camera == camera)[:, None] for camera in np.unique(views.camera))
    return max(float(np.median(residuals_deg[of_camera])) for of_camera in each)


def _most_to_gain(scene: Scene, views: BoardViews) -> int:
    """A score test: which one camera, if it were free to move, would improve the fit the most?"""
    squares = scene.squared_residuals(views)
    # Views are weighed alike here: robust weights would excuse the very camera that is sought.
    normal = scene.normal_equations(views, views.seen / np.sqrt(1 + squares / _OUTLIER_PX**2))
    matrix, right = normal.eliminate(normal.landmark_inverses())

    def gain(camera: int, unknowns: slice) -> float:
        rows = camera * UNKNOWNS + np.arange(unknowns.stop)
        return float(right[rows] @ np.linalg.lstsq(matrix[np.ix_(rows, rows)], right[rows])[0])

    gains = {int(camera): gain(camera, POSE) for camera in np.unique(views.camera)}
    # Of two cameras, either can make up for the other by moving; but only the one that turned, by turning.
    rivals = [camera for camera in gains if gains[camera] >= 0.9 * max(gains.values())]
    return max(rivals or gains, key=lambda camera: gain(camera, TURN))


def _tried(scene: Scene, views: BoardViews, free: Bools, camera: int) -> _Suspect:
    """Let the camera move, and judge how far it went and how much that explains."""
    after, of_camera = adjust(scene, views, free, iterations=8).scene, views.camera == camera
    then, now = (camera_from_world(one.rig.cameras[camera]) for one in (scene, after))
    a, b = (transform_points(pose, after.corners_m(views)[of_camera]) for pose in (then, now))
    shift_deg = float(np.degrees(np.median(np.linalg.norm(np.cross(a, b), axis=-1) / (a * a).sum(axis=-1))))
    turn_deg = rotation_deg(now[:3, :3] @ then[:3, :3].T)
    # A turn and a slide can cancel, so with both free only their effect on the picture is known.
    off_deg, least_deg = (
        (shift_deg, _LEAST_SLIDE_DEG) if free[camera, POSE].all() else (turn_deg, _LEAST_TURN_DEG)
    )
    squares = after.squared_residuals(views)
    gain = (robust_weights(squares, views.seen) * (scene.squared_residuals(views) - squares)).sum()
    mimic_deg = _MIMICRY * _leftover_deg(after, views, of_camera)
    proven = off_deg > least_deg and shift_deg > mimic_deg and gain > _LEAST_CHI_SQUARED
    return _Suspect(camera, off_deg, bool(proven), max(_LEAST_TURN_DEG, mimic_deg))


def _leftover_deg(scene: Scene, views: BoardViews, of_camera: Bools) -> float:
    """The typical disagreement beyond the corners' noise: in all views, or in one camera's if more.

    Imperfect lenses and timing leave errors that don't average out, and that can pass for a small turn.
    """
    alone = views.each_alone()
    apart = fit_poses(
        replace(scene, world_from_board=scene.world_from_board[views.pose]), alone, iterations=3
    )
    corners = views.seen.sum(axis=1)
    together = scene.squared_residuals(views).sum(axis=1) / (corners - 3 / views.company)
    excess_px2 = together - apart.squared_residuals(alone).sum(axis=1) / (corners - 3)
    focals = np.array([camera.lens.focal_px for camera in scene.rig])[views.camera]
    excess = excess_px2 / focals**2
    return float(np.degrees(np.sqrt(max(np.median(excess), np.median(excess[of_camera]), 0))))


def _worst_outlier(scene: Scene, views: BoardViews) -> int:
    """The camera without which the others agree best. A large error spreads to the innocent."""
    misfits = {}
    for camera in np.unique(views.camera):
        others = views.camera != camera
        others &= np.bincount(views.pose, others)[views.pose] >= 2
        if others.any():
            part = views.only(others)
            misfits[int(camera)] = np.sqrt(with_boards(scene, part).squared_residuals(part))[part.seen].mean()
    return min(misfits, key=lambda camera: misfits[camera], default=int(views.camera[0]))
