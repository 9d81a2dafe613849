"""A rig from footage of a board, with the evidence of how right it is."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from rig.calibration import held_out, room
from rig.calibration.held_out import HeldOut, rms
from rig.calibration.start import among, start
from rig.calibration.timing import along_the_readout, in_step, with_timings
from rig.calibration.tracks import Footage
from rig.progress import Progress, silent
from triangulate import BoardViews, Bools, Floats, Lens, Rig
from triangulate.board_shape import THICKNESS, plainly_imperfect
from triangulate.bundle import adjust
from triangulate.parameters import LENS, POSE
from triangulate.planar import with_boards
from triangulate.scene import SHAPE, SWEEP, TIMING, Scene, everything_free
from triangulate.uncertainty import anchored

log = logging.getLogger(__name__)

OtherSolver = Callable[[Scene, BoardViews, Bools], Rig]
"""Cameras from views; the flags say whose lens is given and must be kept."""


@dataclass(frozen=True, eq=False)
class Solution:
    footage: Footage
    scene: Scene
    """It is fitted to every frame, and its rig has the covariance."""
    views: BoardViews
    held_out: HeldOut
    """The errors of the same fit, made without the frames that it was tested on."""
    halves_mm: float
    """RMS through the room between calibrations from the two halves of the recording."""
    started_late_s: Floats
    lens_given: Bools

    @property
    def rig(self) -> Rig:
        return self.scene.rig


def solve(
    footage: Footage,
    fisheye: bool = False,
    lenses: Mapping[str, Lens] | None = None,
    other_solver: OtherSolver | None = None,
    progress: Progress = silent,
    fixed: Rig | None = None,
) -> Solution:
    """Fit four times: to each half of the recording, to all but the held-out frames, and to everything.

    The `fixed` cameras stay where they are, and the others are placed in their world.
    """
    progress("Solving", 0, 4)
    first = start(footage, fisheye, lenses or {})
    given = np.array([name in (lenses or {}) for name in footage.names])
    free = everything_free(first.scene.rig, first.views)
    free[given, LENS] = False
    free[:, SHAPE][:, THICKNESS] &= footage.thickness_m is None
    if fixed:
        first = among(first, fixed)
        free[:, POSE] = np.array([name not in fixed.names for name in footage.names])[:, None]
    if not other_solver:
        roughly = adjust(first.scene, first.views, free)
        first = in_step(footage, replace(first, scene=roughly.scene))
        free[:, SWEEP] &= along_the_readout(roughly)
        first = replace(first, scene=replace(first.scene, timing_s=first.scene.timing_s * free[:, TIMING]))
    views = first.views
    every, held = np.ones(len(views), bool), held_out.held_out_views(views)

    def fit(scene: Scene, chosen: Bools, variance_factor: float = 1.0) -> Scene:
        scene, part = scene.only(views, chosen)
        if other_solver:
            return with_boards(Scene.of(other_solver(scene, part, given), scene.thickness_m), part)
        done = adjust(scene, part, free, variance_factor)
        log.debug(
            f"Solver's objective (reprojection error, not an accuracy): {done.objective_px:.3f} px RMS on "
            f"{len(part)} views, {'converged' if done.converged else 'stopped'} in {done.iterations} steps"
        )
        return done.scene

    free[:, SHAPE] &= (plain := plainly_imperfect(views.corners_m, first.scene.shape))
    scene = fit(first.scene if other_solver else replace(first.scene, shape=first.scene.shape * plain), every)
    progress("Solving", 1, 4)
    telling = views.only(held_out.telling_views(views))
    early = held_out.first_half(telling.camera == np.arange(len(scene.rig))[:, None], most_parts=16)
    in_first_half = early.take(np.searchsorted(telling.frame, views.frame), mode="clip")
    halves = fit(scene, in_first_half).rig, fit(scene, ~in_first_half).rig
    halves_m, variance_factor = _compare_halves(scene, views, *halves)
    log.debug("The halves differ %.1f times as much as their covariances say.", np.sqrt(variance_factor))
    progress("Solving", 3, 4)
    tested = held_out.measure(fit(scene, ~held, variance_factor), views, held)
    if other_solver is None:
        scene = with_timings(adjust(scene, views, free, variance_factor), footage, first.started_late_s)
        if len(scene.rig) > 1 and not fixed:
            where = room.board_space(scene, views)
            scene = replace(scene, rig=anchored(scene.rig, where.points_m, where.used))
    progress("Solving", 4, 4)
    return Solution(footage, scene, views, tested, 1e3 * halves_m, first.started_late_s, given)


def _compare_halves(scene: Scene, views: BoardViews, first: Rig, second: Rig) -> tuple[float, float]:
    """Their RMS disagreement in metres, and by what factor its square exceeds what their covariances predict.

    Real errors are shared between corners and frames (a bowed board, a rolling shutter), so a covariance
    that counts every corner as independent promises too much.
    """
    if len(scene.rig) == 1:
        angle = room.lens_disagreement_rad(first.cameras[0].lens, second.cameras[0].lens)
        return angle * float(room.board_distances_m(scene, views)[0]), 1.0
    apart_m, ratios = [], [1.0]
    shared = room.shared_space(scene.rig, room.board_distances_m(scene, views))
    for space in shared, room.board_space(scene, views):
        apart_m.append(rms(space.disagreement_m(scene.rig, first, second)))
        if first.covariance is not None and second.covariance is not None:
            both = replace(scene.rig, covariance=first.covariance + second.covariance)
            expected_m = space.expected_error_m(anchored(both, space.points_m, space.used))
            ratios.append(apart_m[-1] / rms(expected_m))
    return apart_m[0], min(float(np.nanmax(ratios)), 100) ** 2
