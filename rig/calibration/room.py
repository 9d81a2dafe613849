"""The space that the cameras share, and how much of each picture the board visited."""

from dataclasses import dataclass, replace

import numpy as np

from triangulate import BoardViews, Bools, Camera, Floats, Lens, Rig, calibration_modes
from triangulate.rigid import fit_rotation, misses_after_alignment
from triangulate.scene import Scene

GRID = 6
"""A picture's coverage is counted in this many rows and columns of cells, which divide into thirds."""
# A space is sampled at no more points than this, which gives its RMS error to a few percent.
_MOST_POINTS = 600


@dataclass(frozen=True, eq=False)
class Space:
    """Points, and the cameras whose pictures hold each."""

    points_m: Floats
    used: Bools

    @staticmethod
    def of(rig: Rig, points_m: Floats, views: int = 2) -> "Space":
        """Those of the points that so many cameras see from different sides, thinned to a few hundred."""
        used = np.array([_in_picture(camera, points_m) for camera in rig])
        rays = points_m - rig.positions_m[:, None]
        rays *= used[..., None] / np.linalg.norm(rays, axis=-1, keepdims=True)
        # Along the line between two cameras their rays don't cross, whatever the calibration.
        crossing = np.linalg.eigvalsh(np.einsum("cpi,cpj->pij", rays, rays))[:, 1]
        usual = np.median(crossing[crossed]) if (crossed := crossing > 1e-9).any() else np.inf
        kept = np.flatnonzero((used.sum(axis=0) >= views) & (crossing > 0.1 * usual))
        kept = np.random.default_rng(0).permutation(kept)[:_MOST_POINTS]
        return Space(points_m[kept], used[:, kept])

    def expected_error_m(self, rig: Rig) -> Floats:
        """(point,): the RMS distance from the truth that the rig's covariance implies."""
        return np.asarray(np.linalg.norm(calibration_modes(rig, self.points_m, self.used), axis=(1, 2)))

    def disagreement_m(self, rig: Rig, first: Rig, second: Rig) -> Floats:
        """(point,): between two calibrations' readings of what `rig` would see, after rigid alignment."""
        pixels = np.where(self.used[..., None], rig.project(self.points_m), np.nan)
        return misses_after_alignment(first.triangulate(pixels), second.triangulate(pixels))


def _in_picture(camera: Camera, points_m: Floats) -> Bools:
    lens = replace(camera.lens, size=camera.lens.picture_size)
    return np.asarray(np.isfinite(lens.crop(camera.project(points_m))[:, 0]))


def board_distances_m(scene: Scene, views: BoardViews) -> Floats:
    """(camera,): the median distance at which each saw the board."""
    offsets = scene.world_from_board[views.pose, :3, 3] - scene.rig.positions_m[views.camera]
    distances = np.linalg.norm(offsets, axis=1)
    return np.array([np.median(distances[views.camera == camera]) for camera in range(len(scene.rig))])


def board_space(scene: Scene, views: BoardViews) -> Space:
    """Where the board was, by each view's first and last seen corner: close up, it overfills the picture."""
    shared = np.flatnonzero(views.company >= 2)
    seen = views.seen[shared]
    ends = np.column_stack([seen.argmax(axis=1), seen.shape[1] - 1 - seen[:, ::-1].argmax(axis=1)])
    return Space.of(scene.rig, scene.corners_m(views)[shared[:, None], ends].reshape(-1, 3))


def shared_space(rig: Rig, distances_m: Floats) -> Space:
    """The room: what most cameras see, from 0.6 to 1.4 times the distance at which each saw its target."""
    points = []
    for camera, distance in zip(rig, distances_m, strict=True):
        rays = camera.rays(picture_grid(camera.lens, 12))
        points.append(camera.position_m + distance * np.linspace(0.6, 1.4, 5)[:, None, None] * rays)
    candidates = np.concatenate(points).reshape(-1, 3)
    candidates = candidates[np.isfinite(candidates[:, 0])]
    for cameras in range(max(2, len(rig) // 2 + 1), 1, -1):
        if len((space := Space.of(rig, candidates, cameras)).points_m) >= 100:
            break
    return space


def picture_grid(lens: Lens, side: int) -> Floats:
    """(side², 2) pixels at the middles of equal cells."""
    steps = (np.arange(side) + 0.5) / side
    return np.asarray(np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) * lens.picture_size)


def lens_disagreement_rad(first: Lens, second: Lens) -> float:
    """RMS between two lenses' rays over the ellipse that fills the picture, less any turn of the camera."""
    pixels = picture_grid(first, 16)
    pixels = pixels[np.linalg.norm(pixels / first.size - 0.5, axis=1) < 0.5]
    a, b = first.rays(pixels), second.rays(pixels)
    turn = fit_rotation(a, b)
    return float(np.sqrt(np.nanmean(((a @ turn.T - b) ** 2).sum(axis=1))))


def cells(pixels: Floats, size: tuple[int, int]) -> Floats:
    """(row, column): how many of these (..., 2) pixels fall in each cell of the picture."""
    x, y = pixels[np.isfinite(pixels[..., 0])].T
    return np.asarray(np.histogram2d(y, x, GRID, [[0, size[1]], [0, size[0]]])[0])


def azimuth_gap(rig: Rig, middle_m: Floats) -> tuple[float, str, str]:
    """The widest angle around the middle with no camera in it, in degrees, and the cameras on either side."""
    offsets = rig.positions_m - middle_m
    up = vertical(rig)
    flat = np.linalg.svd(np.eye(3) - np.outer(up, up))[0][:, :2]
    azimuths = np.degrees(np.arctan2(*(offsets @ flat).T))
    order = np.argsort(azimuths)
    gaps = np.diff(azimuths[order], append=azimuths[order[0]] + 360)
    widest = int(gaps.argmax())
    return float(gaps[widest]), rig.names[order[widest]], rig.names[order[(widest + 1) % len(rig)]]


def vertical(rig: Rig) -> Floats:
    """The floor's normal or, without a floor, the cameras' mean up: fit to draw by, not to measure."""
    if rig.up is not None:
        return rig.up
    up = -np.sum([camera.rotation[1] for camera in rig], axis=0) + 1e-9
    return np.asarray(up / np.linalg.norm(up))
