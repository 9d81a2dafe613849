"""Everything that explains the views of a board, and how well it does."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from triangulate import board_shape
from triangulate.arrays import Bools, Floats, Ints
from triangulate.board_shape import STRETCH, THICKNESS, shape_modes, shape_sd
from triangulate.lens_limits import usual_lens
from triangulate.normal_equations import NormalEquations
from triangulate.parameters import LAG, LENS, POSE, SHIFT, pixel_jacobian, pixels_of, stepped_rig
from triangulate.rig import Rig
from triangulate.rigid import adjoint, camera_from_world, nudge, transform_points
from triangulate.views import BoardViews

SWEEP = slice(LAG + 1, LAG + 3)
TIMING = slice(LAG, SWEEP.stop)
SHAPE = slice(TIMING.stop, TIMING.stop + board_shape.TERMS)
UNKNOWNS = SHAPE.stop
"""Of each camera in a solve: its parameters, its `Scene.timing_s`, and the shape, which all share."""

_TIMING_SD_S = 0.05, 0.02, 0.02
"""The priors of a lag that is left after the coarse search, and of a readout across and down."""
_CORNERS_AT_ONCE = 8192
_USUAL_SPREAD = 4.0
"""Views within this factor of the median variance count alike: those at the edges must shape the lens."""
_OUTLIER_SDS = 20.0
_LEAST_NOISE_PX = 1e-3
_SAFE_SHIFT_S = 0.03


@dataclass(frozen=True, eq=False)
class Scene:
    SHARED: ClassVar[slice] = SHAPE
    """The unknowns that all cameras have in common."""

    rig: Rig
    world_from_board: Floats
    """(pose, 4, 4), indexed by `BoardViews.pose`."""
    timing_s: Floats
    """(camera, 3): how late the picture's middle is exposed after its views' time, then `Timing.sweep_s`."""
    shape: Floats = field(default_factory=lambda: np.zeros(board_shape.TERMS))
    """The board's, as `board_shape` has it."""

    @staticmethod
    def of(rig: Rig, thickness_m: float = 0.0) -> "Scene":
        """These cameras, with their readouts and no lag, before any board is placed."""
        shape = thickness_m * np.eye(board_shape.TERMS)[THICKNESS]
        timing_s = np.array([[0.0, *camera.timing.sweep_s] for camera in rig])
        return Scene(rig, np.empty((0, 4, 4)), timing_s, shape)

    @property
    def thickness_m(self) -> float:
        return float(self.shape[THICKNESS])

    def faces_m(self, views: BoardViews) -> Floats:
        """(front and back, corner, 3) in the board's frame."""
        moves = self.shape[:, None, None] * shape_modes(views.corners_m)
        return np.asarray(views.corners_m + np.array([moves[STRETCH:].sum(axis=0), moves.sum(axis=0)]))

    def only(self, views: BoardViews, chosen: Bools) -> tuple["Scene", BoardViews]:
        """The scene of some of its views."""
        poses = self.world_from_board[np.unique(views.pose[chosen])]
        return replace(self, world_from_board=poses), views.only(chosen)

    def corners_m(self, views: BoardViews) -> Floats:
        """(view, corner, 3): the world's corners on the side of the board that each view shows."""
        return transform_points(
            self.world_from_board[views.pose], self.faces_m(views)[views.back.astype(int)]
        )

    def synchronised_pixels(self, views: BoardViews, chosen: Ints | slice = slice(None)) -> Floats:
        """(view, corner, 2): where each corner was at its frame's one instant."""
        (velocity, acceleration), late_s = views.movement[:, chosen], self._late_s(views, chosen)
        return np.asarray(views.pixels[chosen] - late_s * (velocity - late_s / 2 * acceleration))

    def extrapolated(self, views: BoardViews) -> Bools:
        """(view,): synchronising it takes it well past an end of its camera's run of views."""
        late_s = views.delay_s + self.timing_s[views.camera, 0]
        return np.asarray(
            (np.abs(late_s) > _SAFE_SHIFT_S) & ~np.where(late_s > 0, views.flanked[0], views.flanked[1])
        )

    def _late_s(self, views: BoardViews, chosen: Ints | slice) -> Floats:
        """(view, corner, 1): how long after that instant each corner was exposed."""
        timing_s = self.timing_s[views.camera[chosen]]
        late_s = (views.delay_s[chosen] + timing_s[:, 0])[:, None, None]
        return np.asarray(late_s + self._from_middle(views, chosen) @ timing_s[:, 1:, None])

    def _from_middle(self, views: BoardViews, chosen: Ints | slice) -> Floats:
        """(view, corner, 2), as `Lens.from_middle` gives it; 0 where unseen."""
        sizes = np.array([camera.lens.picture_size for camera in self.rig])
        shares = (views.pixels[chosen] + 0.5) / sizes[views.camera[chosen], None] - 0.5
        return np.where(views.seen[chosen, :, None], shares, 0)

    def squared_residuals(self, views: BoardViews) -> Floats:
        """(view, corner) in pixels squared; 0 where unseen."""
        squares = np.zeros(views.seen.shape)
        for camera, chosen, _, points in self._batches(views):
            seen_at = np.moveaxis(self.synchronised_pixels(views, chosen), -1, 0)
            squares[chosen] = ((pixels_of(self.rig.cameras[camera].lens, points) - seen_at) ** 2).sum(axis=0)
        return np.where(views.seen, squares, 0)

    def weights(self, views: BoardViews, squares: Floats) -> Floats:
        return robust_weights(squares, views.seen) * views.repeat_weights[:, None]

    def prior(self, views: BoardViews) -> tuple[Floats, Floats]:
        away, sd = np.zeros((len(self.rig), UNKNOWNS)), np.full((len(self.rig), UNKNOWNS), np.inf)
        for index, camera in enumerate(self.rig):
            away[index, LENS], sd[index, LENS] = usual_lens(camera.lens)
        away[:, TIMING], sd[:, TIMING] = self.timing_s, _TIMING_SD_S
        away[0, SHAPE], sd[0, SHAPE] = self.shape, shape_sd(views.corners_m, self.shape)
        return away, sd

    def stepped(self, steps: Floats, landmark_steps: Floats) -> "Scene":
        return Scene(
            stepped_rig(self.rig, steps),
            self.world_from_board @ nudge(landmark_steps),
            self.timing_s + steps[:, TIMING],
            self.shape + steps[0, SHAPE],
        )

    def normal_equations(self, views: BoardViews, weights: Floats) -> NormalEquations:
        """Linearise about this scene. `weights` is (view, corner)."""
        modes = shape_modes(views.corners_m)
        blocks = np.zeros((len(self.rig), UNKNOWNS + 1, UNKNOWNS + 1))
        mixed, board = np.empty((len(views), UNKNOWNS + 1, 6)), np.empty((len(views), 6, 6))
        for camera, chosen, camera_from_board, points in self._batches(views):
            # The residuals go in a last row, so that one product gives the matrix and its right-hand side.
            rows = np.empty((UNKNOWNS + 1, 2, *points.shape[1:]))
            rows[-1] = np.moveaxis(self.synchronised_pixels(views, chosen), -1, 0)
            rows[-1] -= pixel_jacobian(self.rig.cameras[camera].lens, points, rows)
            velocity, acceleration = views.movement[:, chosen]
            rows[LAG] = np.moveaxis(velocity - self._late_s(views, chosen) * acceleration, -1, 0)
            rows[SWEEP] = rows[LAG] * np.moveaxis(self._from_middle(views, chosen), -1, 0)[:, None]
            down, inward = (
                np.einsum("iavc,vi->avc", rows[SHIFT], camera_from_board[:, :3, axis]) for axis in (1, 2)
            )
            rows[SHAPE] = inward * modes[:, None, None, :, 2]
            rows[SHAPE][STRETCH] = down * modes[STRETCH, :, 1]
            rows[SHAPE][THICKNESS] *= views.back[chosen, None]
            rows[-1] = np.where(views.seen[chosen], rows[-1], 0)
            rows *= np.sqrt(weights[chosen])
            flat = rows.transpose(2, 0, 1, 3).reshape(len(chosen), UNKNOWNS + 1, -1)
            products = flat @ flat.mT
            # Nudging the board is nudging the world as the camera sees it, so one Jacobian serves both.
            to_camera = adjoint(camera_from_board)
            blocks[camera] += products.sum(axis=0)
            mixed[chosen] = products[:, :, :6] @ to_camera
            board[chosen] = to_camera.mT @ mixed[chosen, :6]
        return NormalEquations(views.camera, views.pose, blocks, mixed, board)

    def _batches(self, views: BoardViews) -> Iterator[tuple[int, Ints, Floats, Floats]]:
        """A camera, some of its views, their `camera_from_board`, and (3, view, corner) in its frame."""
        size, faces_m = max(1, _CORNERS_AT_ONCE // len(views.corners_m)), self.faces_m(views)
        for index, camera in enumerate(self.rig):
            of_camera = np.flatnonzero(views.camera == index)
            for start in range(0, len(of_camera), size):
                chosen = of_camera[start : start + size]
                camera_from_board = camera_from_world(camera) @ self.world_from_board[views.pose[chosen]]
                points = camera_from_board[:, :3, :3] @ faces_m[views.back[chosen].astype(int)].mT
                points += camera_from_board[:, :3, 3:]
                yield index, chosen, camera_from_board, np.ascontiguousarray(points.transpose(1, 0, 2))


def everything_free(rig: Rig, views: BoardViews) -> Bools:
    """(camera, unknown): all but the first camera's pose and clock, which define the world's."""
    free = np.ones((len(rig), UNKNOWNS), bool)
    free[0, POSE] = free[0, LAG] = False
    free[[camera.lens.fisheye for camera in rig], LENS.stop - 1] = False
    free[:, SHAPE][:, THICKNESS] = views.back.any()
    return free


def robust_weights(squares: Floats, seen: Bools) -> Floats:
    """(view, corner): one over the variance that each corner's residual appears to have.

    A blurred or mistimed view is wrong as a whole, so each view has a noise of its own, though never one
    below the median view's. Within a view, an outlier pulls no harder than under Huber's loss, but it
    keeps pulling: corners at a picture's edge look like outliers until the lens is bent to fit them.
    """
    count = seen.sum(axis=1, keepdims=True)
    variance = squares.sum(axis=1, keepdims=True) / (2 * count)
    for _ in range(2):
        variance = np.minimum(squares, 8 * variance).sum(axis=1, keepdims=True) / (2 * count)
    variance = np.maximum(variance / _USUAL_SPREAD, max(float(np.median(variance)), _LEAST_NOISE_PX**2))
    return np.asarray(seen / variance / np.sqrt(1 + squares / (_OUTLIER_SDS**2 * variance)))
