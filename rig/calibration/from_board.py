"""A calibration from footage of a board: the solution, its figures and its verdict."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from calib_boards.board import Picture
from rig.calibration import appearance, floor
from rig.calibration.checks import Checks, checks_of
from rig.calibration.moved_by_board import board_scene, moved_by_board
from rig.calibration.refit import movement_text
from rig.calibration.second_opinion import aniposelib_solver
from rig.calibration.solve import Solution, solve
from rig.calibration.tracks import Footage
from rig.calibration.verdict import Verdict, judge
from rig.errors import RigError
from rig.progress import Progress
from triangulate import BoardViews, Floats, Lens, Rig
from triangulate.planar import poses_in_cameras
from triangulate.rigid import placed
from triangulate.scene import Scene

# In pixels: cameras with a greater median residual do not explain a board. A sound rig leaves under one.
_UNEXPLAINED_PX = 3.0


@dataclass(frozen=True, eq=False)
class Calibration:
    solution: Solution
    checks: Checks
    verdict: Verdict
    backgrounds: Mapping[str, str]
    """By camera, what `appearance.remember` keeps of its view."""
    solver: str
    made: str = ""
    """When it was filmed, where the recording tells."""
    optics: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By camera, the lens, zoom and orientation with which a phone filmed it."""

    @property
    def rig(self) -> Rig:
        return self.solution.rig

    def on_floor(self, world_from_floor: Floats) -> "Calibration":
        poses = np.linalg.inv(world_from_floor) @ self.solution.scene.world_from_board
        rig = floor.on_floor(self.rig, world_from_floor)
        scene = replace(self.solution.scene, rig=rig, world_from_board=poses)
        solution = replace(self.solution, scene=scene)
        return replace(self, solution=solution, checks=checks_of(solution))


def solve_and_check(
    footage: Footage,
    fisheye: bool,
    solver: str,
    lenses: Mapping[str, Lens],
    progress: Progress,
    fixed: Rig | None = None,
) -> tuple[Solution, Checks]:
    other = aniposelib_solver(footage.board, footage.square_m) if solver == "aniposelib" else None
    try:
        solution = solve(footage, fisheye, lenses, other, progress, fixed)
        return solution, checks_of(solution)
    except np.linalg.LinAlgError as error:
        raise RigError("board_determines_nothing") from error


def refit_from_board(rig: Rig, name: str, footage: Footage, progress: Progress) -> Calibration:
    """The other cameras, and so the world's axes and scale, stay exactly as they are."""
    lenses = {camera.name: camera.lens for camera in rig}
    others = [other for other in rig.names if other != name]
    solution, checks = solve_and_check(footage, False, "rig", lenses, progress, rig.select(others))
    verdict = judge(checks, solution.rig, footage.square_m)
    notes = (movement_text(rig[name], solution.rig[name]), *verdict.notes[1:])
    return Calibration(solution, checks, replace(verdict, notes=notes), {}, "rig")


def board_support(footage: Footage, rig: Rig) -> float:
    """How well these cameras explain the board, to choose between readings of a picture's size."""
    return _support(*board_scene(rig, footage))


def lens_support(footage: Footage, rig: Rig) -> float:
    """How well these lenses explain the board, wherever the cameras stand."""
    tracks = tuple(track for name in rig.names for track in footage.tracks if track.name == name)
    views = replace(footage, tracks=tracks).views().each_alone()
    if not len(views):
        return 0.0
    cameras = tuple(placed(camera, np.eye(4)) for camera in rig)
    poses = poses_in_cameras([camera.lens for camera in rig], views)
    return _support(replace(Scene.of(Rig(cameras)), world_from_board=poses), views)


def _support(scene: Scene, views: BoardViews) -> float:
    residual_px = float(np.median(np.sqrt(scene.squared_residuals(views))[views.seen]))
    return 1 / residual_px if residual_px < _UNEXPLAINED_PX else 0.0


def backgrounds(pictures: Mapping[str, list[Picture]], count: int | None) -> dict[str, str]:
    return {name: appearance.remember(frames[:count]) for name, frames in pictures.items()}


def backgrounds_turned_deg(
    rig: Rig, early: Mapping[str, str], pictures: Mapping[str, list[Picture]]
) -> dict[str, float]:
    """By camera, its turn during the recording. The board can't show one that came after it had left."""
    lenses = {camera.name: camera.lens for camera in rig}
    changes = appearance.changed_views(early, lenses, {name: frames[-1] for name, frames in pictures.items()})
    return {change.camera: change.turn_deg for change in changes if change.turn_deg is not None}


def floor_in(rig: Rig, footage: Footage) -> Floats:
    scene, views = board_scene(rig, footage)
    if moved := moved_by_board(scene, views).moved:
        raise RigError("floor_recording_misfits", cameras=moved)
    return floor.world_from_floor(scene, views)
