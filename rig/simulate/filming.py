"""A simulated camera, which a daemon streams as it would a real one."""

import numpy as np

from rig.errors import InputError
from rig.model.motion import Picture
from rig.simulate.board import pose_on_floor, waved_poses
from rig.simulate.body import exercise
from rig.simulate.render import draw_board, draw_figure, draw_room
from rig.simulate.rigs import surround
from rig.simulate.walk import walk

_RATES_HZ = {"person": 30.0, "walk": 30.0, "board": 10.0, "lab": 10.0}
# In the lab, the board is waved until the first time and lies on the floor until the second, over and over.
_LAID_DOWN_S, _PICKED_UP_S = 10.8, 16.0


class SimulatedCamera:
    """Camera `index` of `surround(count)`, filming a scene.

    In `person` a figure exercises, and in `board` a board is waved. `lab` has both, and the board is laid
    on the floor now and then. In `walk` the figure crosses the room.
    """

    def __init__(self, scene: str, index: int, count: int) -> None:
        if scene not in _RATES_HZ:
            raise InputError(f"The simulator has no scene '{scene}'. Choose from {', '.join(_RATES_HZ)}.")
        self._scene = scene
        self._camera = surround(count).cameras[index]
        self.name = self._camera.name
        self.size = self._camera.lens.size
        self.rate_hz = _RATES_HZ[scene]

    def picture_at(self, time_s: float) -> Picture:
        picture = draw_room(self._camera).copy()
        instant = np.array([time_s])
        lying = self._scene == "lab" and time_s % _PICKED_UP_S >= _LAID_DOWN_S
        if lying:
            draw_board(picture, self._camera, *pose_on_floor())
        if self._scene != "board":
            draw_figure(picture, self._camera, (walk if self._scene == "walk" else exercise)(instant)[0])
        if self._scene in ("board", "lab") and not lying:
            rotations, translations = waved_poses(instant)
            draw_board(picture, self._camera, rotations[0], translations[0])
        return picture
