"""A simulated camera, which a daemon streams as it would a real one."""

from dataclasses import replace
from math import fmod

import numpy as np

from rig.errors import InputError
from rig.model.motion import Picture
from rig.simulate.board import pose_on_floor, waved_poses
from rig.simulate.body import exercise
from rig.simulate.render import draw_board, draw_figure, draw_room
from rig.simulate.rigs import surround
from rig.simulate.shutter import as_exposed, webcam_timing
from rig.simulate.walk import walk
from triangulate import Floats, Timing

_RATES_HZ = {"person": 30.0, "walk": 30.0, "board": 10.0, "lab": 10.0}
# In the lab, the board is waved until the first time and lies on the floor until the second, over and over.
_LAID_DOWN_S, _PICKED_UP_S = 10.8, 16.0
# It is out of sight for this long before each of those times, so that it never jumps from place to place.
_CARRIED_S = 0.3


class SimulatedCamera:
    """Camera `index` of `surround(count)`, filming a scene with a webcam's latency and rolling shutter.

    In `person` a figure exercises, and in `board` a board is waved. `lab` has both, and the board is laid
    on the floor now and then. In `walk` the figure crosses the room. The scene's time is the first camera's.
    """

    def __init__(self, scene: str, index: int, count: int, timing: Timing | None = None) -> None:
        if scene not in _RATES_HZ:
            raise InputError("unknown_scene", scene=scene, known=list(_RATES_HZ))
        usual, self._phase_s = webcam_timing(index)
        self._scene = scene
        self._camera = replace(surround(count).cameras[index], timing=timing or usual)
        self.name = self._camera.name
        self.size = self._camera.lens.size
        self.rate_hz = _RATES_HZ[scene]

    def stamp_s(self, frame: int) -> float:
        """The cameras run freely, so each one's frames come at its own phase."""
        return frame / self.rate_hz + self._phase_s

    def picture_at(self, stamp_s: float) -> Picture:
        """The frame that gets this stamp."""
        camera, picture = self._camera, draw_room(self._camera).copy()
        in_lab_s = fmod(stamp_s - camera.latency_s, _PICKED_UP_S) if self._scene == "lab" else 0.0
        if _LAID_DOWN_S <= in_lab_s < _PICKED_UP_S - _CARRIED_S:
            draw_board(picture, camera, lambda _: pose_on_floor())
        if self._scene != "board":
            movement = walk if self._scene == "walk" else exercise
            draw_figure(picture, camera, as_exposed(camera, movement, np.array([stamp_s]))[0])
        if self._scene in ("board", "lab") and in_lab_s < _LAID_DOWN_S - _CARRIED_S:

            def pose(later_s: float) -> tuple[Floats, Floats]:
                rotations, translations = waved_poses(np.array([stamp_s - camera.latency_s + later_s]))
                return rotations[0], translations[0]

            draw_board(picture, camera, pose)
        return picture
