"""Which cameras have moved or zoomed, by the score test on a board's corners.

It is asked of the whole recording against the calibration, and of each later part against the frames before
it, which is Andrews's test for a change at an unknown time. Each block of frames is a cluster.
"""

from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from rig.calibration.faces import check_faces
from rig.calibration.synchronisation import synchronise
from rig.calibration.tracks import Footage
from rig.errors import RigError
from rig.reconstruction.camera_motion import Findings
from rig.signal.sampling import known_median
from triangulate import BoardViews, Bools, Floats, Ints, Rig
from triangulate.board_shape import plainly_imperfect
from triangulate.bundle import adjust, fit_poses
from triangulate.changes import Change, Evidence, Hypothesis
from triangulate.parameters import FOCAL, LENS, POSE, SHIFT, TURN, stepped_rig, steps_between
from triangulate.planar import poses_in_cameras, with_boards
from triangulate.scene import SHAPE, TIMING, UNKNOWNS, Scene, everything_free

# The frames in a block. A change in mid-recording must have two blocks on either side of it.
_BLOCK_FRAMES = 5
# A longer recording is sampled down to about so many blocks, which bounds the time.
_MOST_BLOCKS = 40
# The least turn that matters, which is 5 mm at 3 m. As a share, it is also the least zoom: 0.17%.
_LEAST_TURN_RAD = np.radians(0.1)
# The least that a slide must shift the picture. The real webcams' lens errors pass for 0.2°.
_LEAST_SLIDE_RAD = np.radians(0.3)
# A change must explain so many times the errors that it leaves. Real lenses' errors reach 2.7 times.
_MARGIN = 3.0
# A shift of the picture that counts whatever it leaves, as when several cameras have moved. It is five
# times what the real webcams' lens errors pass for.
_PLAIN_SHIFT_RAD = np.radians(1.0)


class _Found(NamedTuple):
    camera: int
    size: float
    """A turn or a slide in radians, or the share by which the picture grew."""
    zoomed: bool = False


@dataclass(frozen=True, eq=False)
class _Fit:
    """A sample of a recording, with the cameras placed to fit it and the normal equations of each block."""

    scene: Scene
    views: BoardViews
    blocks: Ints
    information: Floats
    scores: Floats
    units: Floats
    """(camera, unknown): a slide is counted in the board's range, and a zoom in the focal length."""

    @property
    def prior_sd(self) -> Floats:
        """(camera, unknown): how free the adjuster leaves each. A pose may be off by a whole unit."""
        return np.minimum(self.scene.prior(self.views)[1][:, : TIMING.stop] / self.units, 1)

    def shift_rad(self, change: Change, during: Bools) -> float:
        """The RMS angle by which the change shifts the corners of these views, which are of its camera."""
        (camera,) = change.hypothesis.cameras
        step = self.units[camera] * (change.hypothesis.basis[camera] @ change.estimate)
        normal = self.scene.normal_equations(self.views, 1.0 * self.views.seen * during[:, None])
        squares_px2 = step @ normal.camera[camera, : len(step), : len(step)] @ step
        corners = self.views.seen[during].sum()
        return float(np.sqrt(squares_px2 / corners) / self.scene.rig.cameras[camera].lens.focal_px)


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
        raise RigError("board_never_placed")
    camera_from_board = poses_in_cameras(lenses, views)
    check_faces(rig.names, views, camera_from_board, said_double=True)
    return with_boards(Scene.of(rig, footage.thickness_m or 0.0), views, camera_from_board), views


def with_delays(scene: Scene, views: BoardViews, poses_free: bool = False) -> Scene:
    """Fit the cameras' delays, which differ in each recording, and the board's shape, since it may warp."""
    free = everything_free(scene.rig, views)
    free[:, POSE], free[:, LENS] = poses_free, False
    scene = adjust(scene, views, free, iterations=20).scene
    free[:, SHAPE] &= (plain := plainly_imperfect(views.corners_m, scene.shape))
    return adjust(replace(scene, shape=scene.shape * plain), views, free, iterations=10).scene


def moved_by_board(scene: Scene, views: BoardViews) -> Findings:
    """The cameras that have moved since the calibration in `scene`, before the recording or during it.

    The camera whose movement explains the most is left out, and the rest are tested again.
    """
    names, views, least_rad = scene.rig.names, _sampled(views), _LEAST_TURN_RAD
    unchecked = tuple(name for index, name in enumerate(names) if index not in views.camera)
    moved_deg: dict[str, float] = {}
    while len(views):
        fit = _fitted(scene, views)
        if not (found := _since_calibration(fit, scene.rig)):
            least_rad = max(least_rad, _MARGIN * _systematic_error_rad(fit.scene, views))
            moved_deg = moved_deg or _degrees(_meanwhile(fit), fit)
            break
        moved_deg |= _degrees(found, fit)
        views = _shared(views.only(views.camera != found.camera))
    in_order = {name: moved_deg[name] for name in names if name in moved_deg}
    return Findings(in_order, unchecked, float(np.degrees(least_rad)))


def changed_meanwhile(scene: Scene, views: BoardViews) -> tuple[dict[str, float], dict[str, float]]:
    """By name, the degrees that a camera turned during the recording, or the share by which one zoomed.

    Only one change is sought. It has bent the other cameras' lenses, so they would seem to change too.
    """
    if not len(views := _sampled(views)):
        return {}, {}
    found = _meanwhile(fit := _fitted(scene, views))
    if found and found.zoomed:
        return {}, {scene.rig.names[found.camera]: found.size}
    return _degrees(found, fit), {}


def _degrees(found: _Found | None, fit: _Fit) -> dict[str, float]:
    """Two cameras can show that they disagree, but not which of them moved, so both are named."""
    if not found:
        return {}
    cameras = np.unique(fit.views.camera)
    named = cameras if len(cameras) == 2 else [found.camera]
    return {fit.scene.rig.names[camera]: float(np.degrees(abs(found.size))) for camera in named}


def _shared(views: BoardViews) -> BoardViews:
    return views.only(views.company >= 2)


def _sampled(views: BoardViews) -> BoardViews:
    """Each camera's last views, and whole runs of others, since a speed needs neighbouring frames."""
    views, run = _shared(views), 2 * _BLOCK_FRAMES
    kept = views.pose // run % (views.pose.max(initial=0) // (_MOST_BLOCKS * _BLOCK_FRAMES) + 1) == 0
    for camera in np.unique(views.camera):
        kept |= np.isin(views.pose, views.pose[views.camera == camera][-run:])
    return views.only(kept)


def _fitted(scene: Scene, views: BoardViews) -> _Fit:
    """Linearise where the cameras fit best, since robust weights would hide a camera that is left far off."""
    scene = with_delays(with_boards(scene, views), views, poses_free=True)
    ranges_m = scene.world_from_board[views.pose, :3, 3] - scene.rig.positions_m[views.camera]
    units = np.ones((len(scene.rig), TIMING.stop))
    units[:, SHIFT] = np.median(np.linalg.norm(ranges_m, axis=1))
    units[:, FOCAL] = [[camera.lens.focal_px] for camera in scene.rig]
    rows = (UNKNOWNS * np.arange(len(units))[:, None] + np.arange(TIMING.stop)).ravel()
    weights, blocks = scene.weights(views, scene.squared_residuals(views)), views.pose // _BLOCK_FRAMES
    scores = np.empty((blocks.max() + 1, len(rows)))
    information = np.empty((*scores.shape, len(rows)))
    for block in range(len(scores)):
        # The blocks on either side have no weight, and only give the corners their speeds.
        near = abs(blocks - block) <= 1
        part, its_views = scene.only(views, near)
        normal = part.normal_equations(its_views, weights[near] * (blocks[near, None] == block))
        matrix, right = normal.eliminate(normal.landmark_inverses())
        information[block] = matrix[np.ix_(rows, rows)] * np.outer(units, units)
        scores[block] = right[rows] * units.ravel()
    return _Fit(scene, views, blocks, information, scores, units)


def _since_calibration(fit: _Fit, calibration: Rig) -> _Found | None:
    """The camera that turned or slid before the recording, with the others as they were calibrated."""
    steps = np.zeros_like(fit.units)
    steps[:, POSE] = steps_between(calibration, fit.scene.rig)[:, POSE] / fit.units[:, POSE]
    scores = fit.scores + fit.information @ steps.ravel()
    # Only the clocks' delays are refitted. A tolerance near 0 holds the lenses and the other poses.
    tolerance = fit.prior_sd
    tolerance[:, : TIMING.start] = np.finfo(float).eps
    evidence, cameras = Evidence.of(fit.information, scores, tolerance), np.unique(fit.views.camera)
    moves = (Hypothesis(evidence.basis([c], unknowns)) for c, unknowns in product(cameras, (TURN, POSE)))
    (camera,) = evidence.likeliest(moves).hypothesis.cameras
    for unknowns, least in (TURN, _LEAST_TURN_RAD), (POSE, _LEAST_SLIDE_RAD):
        change = evidence.robust_test(Hypothesis(evidence.basis([camera], unknowns), rivals=len(cameras)))
        shift_rad = fit.shift_rad(change, fit.views.camera == camera)
        # A turn and a slide can cancel, so with both free only their effect on the picture is known.
        size = float(np.linalg.norm(change.estimate)) if unknowns is TURN else shift_rad
        if change.excess() > 0 and size > least:
            step = fit.units * (change.hypothesis.basis @ change.estimate)
            before, after = (
                _systematic_error_rad(fit_poses(replace(fit.scene, rig=rig), fit.views), fit.views, camera)
                for rig in (calibration, stepped_rig(calibration, step))
            )
            if before > _MARGIN * after or shift_rad > _PLAIN_SHIFT_RAD:
                return _Found(camera, size)
    return None


def _meanwhile(fit: _Fit) -> _Found | None:
    """The camera that turned or zoomed from some block onwards. Where each stood before is left free."""
    evidence = Evidence.of(fit.information, fit.scores, fit.prior_sd)
    tried = list(product(np.unique(fit.views.camera), (TURN, FOCAL), range(2, len(fit.scores) - 1)))
    if not tried:
        return None
    change = evidence.likeliest(
        Hypothesis(evidence.basis([camera], unknowns), slice(first, None), len(tried))
        for camera, unknowns, first in tried
    )
    (camera,), first = change.hypothesis.cameras, change.hypothesis.clusters.start
    own, zoomed = fit.views.camera == camera, len(change.estimate) == 1
    later = fit.blocks >= first
    shorter = later if later[own].mean() < 0.5 else ~later
    if change.excess() <= 0 or not (own & shorter).any():
        return None
    shift_rad = fit.shift_rad(change, own & shorter)
    if (abs(change.estimate[0]) if zoomed else shift_rad) <= _LEAST_TURN_RAD:
        return None
    # The fit to the whole is a compromise, so the errors that are left are those of the longer part alone.
    free = np.zeros((len(fit.scene.rig), UNKNOWNS), bool)
    free[:, POSE], free[camera, LENS] = True, zoomed
    scene, views = fit.scene.only(fit.views, ~shorter)
    left_rad = _systematic_error_rad(adjust(scene, views, free).scene, views, camera)
    # A short run is off by chance more easily than a long one, so it must be further off.
    if shift_rad * np.sqrt(shorter[own].mean()) <= _MARGIN * left_rad:
        return None
    # The change came within the block before or the block after that time, so it is measured without them.
    # One that only those blocks showed was a few bad views.
    clear = np.delete(np.arange(len(fit.scores)), [first - 1, first])
    evidence = Evidence.of(fit.information[clear], fit.scores[clear], fit.prior_sd)
    change = evidence.test(change.hypothesis._replace(clusters=slice(first - 1, None)))
    size = float(change.estimate[0]) if zoomed else fit.shift_rad(change, own & shorter)
    return _Found(camera, size, zoomed) if abs(size) > _LEAST_TURN_RAD else None


def _systematic_error_rad(scene: Scene, views: BoardViews, camera: int | None = None) -> float:
    """The cameras' usual disagreement beyond the corners' noise: in all views, or in this camera's if more.

    The noise is what remains when each view is given a pose of the board to itself.
    """
    alone, corners = views.each_alone(), views.seen.sum(axis=1)
    apart = fit_poses(replace(scene, world_from_board=scene.world_from_board[views.pose]), alone)
    total_px2 = scene.squared_residuals(views).sum(axis=1) / (corners - 3 / views.company)
    noise_px2 = apart.squared_residuals(alone).sum(axis=1) / (corners - 3)
    excess = (total_px2 - noise_px2) / np.array([c.lens.focal_px for c in scene.rig])[views.camera] ** 2
    return float(np.sqrt(max(0, np.median(excess), known_median(excess[views.camera == camera]))))
