"""What a body's keypoints say about its cameras, as normal equations for the score test.

A robust bundle adjustment finds the outliers, and a place to linearise at. Its equations are then referred
back to the calibration. Each joint is a cluster, since a detector's errors in it last from frame to frame.
"""

from dataclasses import dataclass, field

import numpy as np

from rig.association.detector import KEYPOINT_SD, SAME_SPOT
from rig.association.sides import mend_sides
from rig.model.skeleton import Skeleton, body_size
from rig.reconstruction.misfit import ANIMAL_LENIENCE, MOST_CAMERAS
from triangulate import Floats, Rig
from triangulate.bundle import adjust
from triangulate.changes import Evidence
from triangulate.intersect import median_square
from triangulate.parameters import FIRST_RADIAL, FOCAL, SHIFT, TURN, steps_between
from triangulate.point_scene import UNKNOWNS, PointScene, PointViews

# The unknowns that are judged. The pose and the focal length keep their places among them.
_JUDGED = np.r_[TURN, SHIFT, FOCAL, FIRST_RADIAL]

FEWEST_POINTS = 40
"""A camera that shares fewer points with the others, about three bodies' worth, is not judged."""
# The most frames that are fitted. More would repeat each other's errors, and only cost time.
_MOST_FRAMES = 40
# The SD of a sound camera's aim about each axis, as keypoints see it. `balancing`'s worst is 1° off in all.
_TURN_SD_RAD = np.radians(0.35)
# The SD of a sound focal length, as a share of it. Calibrations of one real webcam differ by so much.
_FOCAL_SD = 0.012
# The SD of a sound lens's first radial term, which could otherwise pass for a zoom at the picture's edge.
_FIRST_RADIAL_SD = 0.03
# The fit lets an aim and a focal length stray so many times further, so that it can follow a knock or a zoom.
# That is 3.5° and 12%, a little over a stabiliser's usual crop.
_FIT_WIDENING = 10


@dataclass(frozen=True, eq=False)
class _NearStart(PointScene):
    """A scene with a Gaussian prior about the cameras that it started from."""

    start: Rig = field(kw_only=True)
    sd: Floats = field(kw_only=True)

    def prior(self, views: PointViews) -> tuple[Floats, Floats]:
        return np.hstack([steps_between(self.start, self.rig), self.clocks]), self.sd


def sampled_bodies(rig: Rig, pixels: Floats, skeleton: Skeleton) -> Floats:
    """Evenly spaced frames of (camera, frame, joint, 2): the trunk and limbs, with their sides put right."""
    shared = np.flatnonzero((np.isfinite(pixels[..., 0]).sum(axis=0) >= 2).any(axis=1))
    frames = shared[np.linspace(0, len(shared) - 1, min(len(shared), _MOST_FRAMES)).astype(int)]
    # The points of a face or a hand would outvote the body, and span nothing.
    return mend_sides(rig, pixels[:, frames], skeleton)[:, :, skeleton.drawn or skeleton.matched]


def keypoint_evidence(calibration: Rig, start: Rig, bodies: Floats, human: bool) -> Evidence:
    """The evidence of `sampled_bodies`, by a fit that begins at `start`.

    A turn is in radians, and a zoom is the log of its factor.
    """
    count, kinds = len(start), bodies.shape[2]
    rows = np.arange(count * len(_JUDGED)).reshape(count, -1)
    information, scores = np.zeros((kinds, rows.size, rows.size)), np.zeros((kinds, rows.size))
    tolerance, groups = np.ones(rows.shape), -(-count // MOST_CAMERAS)
    # A group takes every nth camera, since neighbours in the list usually stand side by side.
    for group in (slice(first, None, groups) for first in range(groups)):
        names, own = start.names[group], rows[group].ravel()
        if found := _of_group(calibration.select(names), start.select(names), bodies[group], human):
            information[:, own[:, None], own], scores[:, own], tolerance[group] = found
    return Evidence.of(information, scores, tolerance)


def _of_group(
    calibration: Rig, start: Rig, pixels: Floats, human: bool
) -> tuple[Floats, Floats, Floats] | None:
    """The arguments of `Evidence.of`; None if too few points can be placed."""
    xyz_m = start.triangulate(pixels)
    seen, in_front = np.isfinite(pixels[..., 0]), np.isfinite(start.project(xyz_m)[..., 0])
    placed = np.asarray(seen.any(axis=0) & (in_front | ~seen).all(axis=0))
    pixels, xyz_m = (
        np.where(placed[..., None], each, np.nan)[..., placed.any(axis=1), :, :] for each in (pixels, xyz_m)
    )
    if placed.sum() < FEWEST_POINTS or not (size_m := body_size(xyz_m)):
        return None
    focals_px = np.array([camera.lens.focal_px for camera in start])
    ranges_m = np.linalg.norm(xyz_m - start.positions_m[:, None, None], axis=-1)
    sd_px = KEYPOINT_SD * size_m * focals_px[:, None, None] / ranges_m
    # The frames in which the body is on one spot share the weight of one.
    spots = np.floor(np.nanmean(xyz_m, axis=1) / (SAME_SPOT * size_m))
    _, spot, visits = np.unique(spots, axis=0, return_inverse=True, return_counts=True)
    views = PointViews.of(pixels, np.zeros_like(pixels), sd_px, sd_px, 1 / visits[spot])

    # A bias that all joints have in one view looks like a shift of that camera.
    tolerance = np.full((len(start), UNKNOWNS), np.inf)
    tolerance[:, TURN], tolerance[:, SHIFT] = _TURN_SD_RAD, KEYPOINT_SD * size_m
    tolerance[:, FOCAL], tolerance[:, FIRST_RADIAL] = _FOCAL_SD, _FIRST_RADIAL_SD
    sd = tolerance.copy()
    sd[:, TURN] *= _FIT_WIDENING
    sd[:, FOCAL] *= _FIT_WIDENING * focals_px[:, None]
    near_start = _NearStart(**vars(PointScene.of(start, views)), start=start, sd=sd)
    scene = adjust(near_start, views, np.isfinite(sd), iterations=8).scene

    variance = _variance_factor(scene.rig, pixels, sd_px) * (1 if human else ANIMAL_LENIENCE**2)
    weights = scene.weights(views, scene.squared_residuals(views)) / variance
    reduced = scene.normal_equations(views, weights).landmark_inverses().reduced
    return *_at_calibration(reduced, calibration, scene.rig), tolerance[:, _JUDGED]


def _variance_factor(rig: Rig, pixels: Floats, sd_px: Floats) -> float:
    """The residuals' robust variance, over that which was assumed. It is never taken to be less."""
    squares = ((rig.project(rig.triangulate(pixels)) - pixels) ** 2).sum(axis=-1) / sd_px**2
    return max(1.0, float(np.nanmedian(squares / median_square(np.isfinite(squares)))))


def _at_calibration(reduced: Floats, calibration: Rig, fitted: Rig) -> tuple[Floats, Floats]:
    """From equations for steps from the fit, the information and scores of steps from the calibration."""
    before_px, after_px = ([[abs(camera.lens.focal_px)] for camera in rig] for rig in (calibration, fitted))
    steps = steps_between(calibration, fitted)[:, _JUDGED]
    units = np.ones_like(steps)
    steps[:, FOCAL], units[:, FOCAL] = np.log(np.divide(after_px, before_px)), after_px
    rows = (UNKNOWNS * np.arange(len(fitted))[:, None] + _JUDGED).ravel()
    information = reduced[:, rows[:, None], rows] * np.outer(units, units)
    return information, reduced[:, rows, -1] * units.ravel() + information @ steps.ravel()
