"""What a body's keypoints say about each camera's focal length, when the cameras' places are known.

A bundle adjustment frees the focal lengths, and lets everything else stray as far as a sound calibration's
does. The Schur complement of its normal equations is then a Gaussian likelihood of the zooms alone.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, cast

import numpy as np

from rig.association.sides import mend_sides
from rig.model.skeleton import Skeleton
from rig.reconstruction.misfit import ANIMAL_LENIENCE
from rig.signal.sampling import row_medians
from triangulate import Floats, Rig
from triangulate.bundle import adjust
from triangulate.parameters import LENS, SHIFT, TURN
from triangulate.point_scene import UNKNOWNS, PointScene, PointViews

_FOCAL = LENS.start
_FIRST_RADIAL = LENS.start + 4

# A solve's time grows with the cube of its cameras, so a larger rig is solved in independent groups.
_MOST_CAMERAS = 8
# More frames than this repeat each other, and only cost time.
_MOST_FRAMES = 40
# Fewer points than this, each seen by two cameras, are not worth a solve.
_FEWEST_POINTS = 40
# In body sizes: a detector's random error, which is OpenPose's on a real recording.
_NOISE = 0.01
# In body sizes: what a detector adds to one joint in one camera, wherever the person is.
_BIAS = 0.008
# However exact the keypoints, their errors are taken to be at least this share of those two.
_LEAST_ERROR_SHARE = 0.6
# In body sizes. Within this distance a detector makes the same errors again, so they don't average out.
_SAME_SPOT = 0.15
# The joints of one body share their errors, so their variance is taken to be this many times larger.
_OVERCONFIDENCE = 2.0
# How far a sound calibration is off: its aim, its places as a share of the range, and its distortion.
_TURN_SD_RAD = np.radians(0.5)
_SHIFT_SD = 0.004
_FIRST_RADIAL_SD = 0.03
# The share by which the solve lets a focal length stray. It only steadies the solve, and is taken out again.
_FOCAL_SD = 0.15


class ZoomEvidence(NamedTuple):
    """The log likelihood of the cameras' log zooms `z` is `pull @ z - z @ information @ z / 2`."""

    information: Floats
    """(camera, camera)"""
    pull: Floats
    """(camera,)"""


@dataclass(frozen=True, eq=False)
class _NearCalibration(PointScene):
    """A scene whose prior is the calibration that it started from."""

    away: Floats = field(kw_only=True)
    """(camera, unknown): the sum of the steps so far."""
    sd: Floats = field(kw_only=True)

    def prior(self, views: PointViews) -> tuple[Floats, Floats]:
        # A camera may have been knocked, so its turn has the heavy tails of Student's t.
        sd, turns = self.sd.copy(), np.linalg.norm(self.away[:, TURN], axis=1, keepdims=True)
        sd[:, TURN] = np.hypot(sd[:, TURN], turns / 2)
        return self.away, sd

    def stepped(self, steps: Floats, landmark_steps: tuple[Floats, Floats]) -> "_NearCalibration":
        return replace(cast(_NearCalibration, super().stepped(steps, landmark_steps)), away=self.away + steps)


def zoom_evidence(rig: Rig, pixels: Floats, skeleton: Skeleton) -> ZoomEvidence:
    """From (camera, frame, joint, 2), NaN = unseen. It is zero for cameras that share too little."""
    information, pull = np.zeros((len(rig), len(rig))), np.zeros(len(rig))
    groups = -(-len(rig) // _MOST_CAMERAS)
    for first in range(groups):
        # Every nth camera, since neighbours in the list usually stand side by side.
        group = slice(first, None, groups)
        information[group, group], pull[group] = _of_group(
            rig.select(rig.names[group]), pixels[group], skeleton
        )
    return ZoomEvidence(information, pull)


def _of_group(rig: Rig, pixels: Floats, skeleton: Skeleton) -> ZoomEvidence:
    pixels = _sampled(rig, pixels, skeleton)
    if np.isfinite(pixels[..., 0]).any(axis=0).sum() < _FEWEST_POINTS:
        return ZoomEvidence(np.zeros((len(rig), len(rig))), np.zeros(len(rig)))
    xyz_m, focals_px = rig.triangulate(pixels), np.array([camera.lens.focal_px for camera in rig])
    ranges_m = np.linalg.norm(xyz_m - rig.positions_m[:, None, None], axis=-1)
    size_m = float(np.median(np.linalg.norm(np.nanmax(xyz_m, axis=1) - np.nanmin(xyz_m, axis=1), axis=-1)))
    sizes_px = size_m * focals_px[:, None, None] / ranges_m
    # The frames in which the body is on one spot share the weight of one.
    spots = np.floor(np.nanmean(xyz_m, axis=1) / (_SAME_SPOT * size_m))
    _, spot, visits = np.unique(spots, axis=0, return_inverse=True, return_counts=True)
    views = PointViews.of(
        pixels, np.zeros_like(pixels), _NOISE * sizes_px, _BIAS * sizes_px, 1 / visits[spot]
    )

    sd = np.full((len(rig), UNKNOWNS), np.inf)
    sd[:, TURN], sd[:, SHIFT] = _TURN_SD_RAD, _SHIFT_SD * np.nanmedian(ranges_m)
    sd[:, _FOCAL], sd[:, _FIRST_RADIAL] = _FOCAL_SD * focals_px, _FIRST_RADIAL_SD
    start = _NearCalibration(**vars(PointScene.of(rig, views)), away=np.zeros_like(sd), sd=sd)
    scene = adjust(start, views, np.isfinite(sd), _OVERCONFIDENCE, iterations=8).scene

    error_share = _error_share(scene.rig, pixels, sizes_px) * (1 if skeleton.human else ANIMAL_LENIENCE)
    information, pull, away_px = _of_focal_lengths(scene, views, _OVERCONFIDENCE * error_share**2)
    # The equations are for steps in pixels from the solved focal lengths, and become those for log zooms.
    solved_px = focals_px + away_px
    information = information * np.outer(solved_px, solved_px)
    return ZoomEvidence(information, pull * solved_px + information @ np.log(solved_px / focals_px))


def _sampled(rig: Rig, pixels: Floats, skeleton: Skeleton) -> Floats:
    """Some frames of the trunk and limbs, with the sides put right and only the points that can be placed."""
    shared = np.flatnonzero((np.isfinite(pixels[..., 0]).sum(axis=0) >= 2).any(axis=1))
    if not len(shared):
        return pixels[:, :0]
    frames = shared[np.linspace(0, len(shared) - 1, min(len(shared), _MOST_FRAMES)).astype(int)]
    # The points of a face or a hand would outvote the body, and span nothing.
    pixels = mend_sides(rig, pixels[:, frames], skeleton)[:, :, skeleton.drawn or skeleton.matched]
    seen, in_front = np.isfinite(pixels[..., 0]), np.isfinite(rig.project(rig.triangulate(pixels))[..., 0])
    placed = np.asarray(seen.any(axis=0) & (in_front | ~seen).all(axis=0))
    return np.where(placed[..., None], pixels, np.nan)[:, placed.sum(axis=1) >= 2]


def _error_share(rig: Rig, pixels: Floats, sizes_px: Floats) -> float:
    """How large this detector's errors are, as a share of those that the solve assumed."""
    residuals = np.linalg.norm(rig.project(rig.triangulate(pixels)) - pixels, axis=-1) / sizes_px
    # The point takes up three of its views' coordinates. The median of a Rayleigh distribution is 1.18 SDs.
    kept_share = 1 - 1.5 / np.maximum(np.isfinite(residuals).sum(axis=0), 2)
    sd = row_medians((residuals / np.sqrt(kept_share)).reshape(1, -1))[0] / 1.18
    return max(_LEAST_ERROR_SHARE, float(sd / np.hypot(_NOISE, _BIAS)))


def _of_focal_lengths(
    scene: PointScene, views: PointViews, variance_factor: float
) -> tuple[Floats, Floats, Floats]:
    """The normal equations with all other unknowns marginalised, and how far the focal lengths moved."""
    weights = scene.weights(views, scene.squared_residuals(views)) / variance_factor
    normal, (away, sd) = scene.normal_equations(views, weights), scene.prior(views)
    matrix, right = normal.eliminate(normal.landmark_inverses())
    focal = np.tile(np.arange(UNKNOWNS) == _FOCAL, len(sd))
    other, stiffness = np.isfinite(sd).ravel() & ~focal, 1 / sd.ravel() ** 2
    coupling = matrix[np.ix_(other, focal)]
    follows = np.linalg.solve(matrix[np.ix_(other, other)] + np.diag(stiffness[other]), coupling).T
    pull = right[focal] - follows @ (right - stiffness * away.ravel())[other]
    return matrix[np.ix_(focal, focal)] - follows @ coupling, pull, away[:, _FOCAL]
