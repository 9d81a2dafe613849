"""The figures that a verdict rests on, as they are stored with a calibration."""

from dataclasses import dataclass

import numpy as np

from calib_boards import Detection
from rig.calibration import room
from rig.calibration.held_out import rms
from rig.calibration.moved_by_board import changed_meanwhile
from rig.calibration.solve import Solution
from triangulate import Floats, Rig, parameters
from triangulate.board_shape import STRETCH, unflatness_m


@dataclass(frozen=True)
class CameraChecks:
    name: str
    views: int
    shared_views: int
    """Those in which another camera saw the board too."""
    coverage: float
    """The share of the picture's cells that the board visited."""
    unvisited: str
    """In words, the parts of the picture that it missed most."""
    square_px: float
    distance_m: float
    left_out_mm: float
    focal_sd: float
    """As a share of the focal length. NaN where the solver gives no covariance."""
    lens_given: bool
    started_late_s: float
    """After the first camera, where the recordings share no clock. On one clock that is a latency."""
    turned_deg: float
    """Early or late in the recording, against the calibration as a whole. 0 unless that is proven."""
    zoomed: float
    """The share by which its picture grew during the recording. 0 unless that is proven."""


@dataclass(frozen=True)
class Checks:
    """Errors are RMS, in millimetres, and NaN where they don't apply."""

    held_out_frames: int
    held_out_mm: float
    """Board shape: corners triangulated in the held-out frames, against a rigid board."""
    left_out_mm: float
    """The worst camera's miss of the board as the others place it, in the held-out frames."""
    halves_mm: float
    expected_mm: float
    """Through the room, from the covariance."""
    expected_at_board_mm: float
    distance_m: float
    """From camera to board. Limits are in proportion to it, so they suit a mouse's box and a gym alike."""
    stretch: float
    """The share by which the print is too tall for its width. 0 for one that was taken as true."""
    bow_mm: float
    """From the board's highest corner to its lowest. 0 for one that was taken as flat."""
    azimuth_gap_deg: float
    azimuth_gap_between: tuple[str, ...]
    cameras: tuple[CameraChecks, ...]


def checks_of(solution: Solution) -> Checks:
    scene, views, rig = solution.scene, solution.views, solution.rig
    distances = room.board_distances_m(scene, views)
    expected = at_board = gap = np.nan
    between: list[str] = []
    if len(rig) > 1:
        space, board = room.shared_space(rig, distances), room.board_space(scene, views)
        gap, *between = room.azimuth_gap(rig, np.median(scene.world_from_board[:, :3, 3], axis=0))
        if rig.covariance is not None:
            expected, at_board = (1e3 * rms(part.expected_error_m(rig)) for part in (space, board))
    turned, zoomed = ({}, {}) if rig.covariance is None else changed_meanwhile(scene, views)
    return Checks(
        solution.held_out.frames,
        solution.held_out.shape_mm,
        float(np.fmax.reduce(solution.held_out.left_out_mm)),
        solution.halves_mm,
        expected,
        at_board,
        float(np.median(distances)),
        float(scene.shape[STRETCH]),
        1e3 * unflatness_m(views.corners_m, scene.shape),
        gap,
        tuple(between),
        tuple(
            _camera_checks(solution, index, float(distances[index]), turned, zoomed)
            for index in range(len(rig))
        ),
    )


def _camera_checks(
    solution: Solution, index: int, distance_m: float, turned: dict[str, float], zoomed: dict[str, float]
) -> CameraChecks:
    camera, views = solution.rig.cameras[index], solution.views
    of_camera = np.flatnonzero(views.camera == index)
    cells = room.cells(views.pixels[of_camera], camera.lens.size)
    sample = views.pixels[of_camera[:: max(1, len(of_camera) // 20)]]
    started_late_s = float(solution.started_late_s[index] + solution.scene.timing_s[index, 0])
    return CameraChecks(
        camera.name,
        len(of_camera),
        int((views.company[of_camera] >= 2).sum()),
        float((cells > 0).mean()),
        unvisited(cells),
        float(np.median([Detection(pixels).square_px(solution.footage.board) for pixels in sample])),
        distance_m,
        float(solution.held_out.left_out_mm[index]),
        float(focal_sds(solution.rig)[index]),
        bool(solution.lens_given[index]),
        0.0 if solution.footage.shared_clock else started_late_s,
        turned.get(camera.name, 0.0),
        zoomed.get(camera.name, 0.0),
    )


def focal_sds(rig: Rig) -> Floats:
    """(camera,): the SD of each focal length, as a share of it; NaN without a covariance."""
    if rig.covariance is None:
        return np.full(len(rig), np.nan)
    variances = np.abs(rig.covariance.diagonal())[parameters.LENS.start :: parameters.COUNT]
    return np.asarray(np.sqrt(variances) / [camera.lens.focal_px for camera in rig])


def unvisited(cells: Floats) -> str:
    """The sides of a picture that are least covered, as in "left and bottom"."""
    third, visited = room.GRID // 3, cells > 0
    parts = visited[:, :third], visited[:, -third:], visited[:third], visited[-third:]
    shares = dict(zip(("left", "right", "top", "bottom"), map(np.mean, parts), strict=True))
    return " and ".join(sorted(shares, key=shares.__getitem__)[:2])
