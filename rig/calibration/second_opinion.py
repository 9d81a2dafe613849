"""aniposelib's solver, on our detections."""

import contextlib
import io

import numpy as np

from calib_boards import Board
from rig.calibration.solve import OtherSolver
from rig.errors import InputError, RigError
from triangulate import BoardViews, Bools, Camera, Lens, Rig
from triangulate.rigid import nudge
from triangulate.scene import Scene


def aniposelib_solver(board: Board, square_m: float) -> OtherSolver:
    from aniposelib.boards import CharucoBoard
    from aniposelib.cameras import CameraGroup

    def solver(scene: Scene, views: BoardViews, lens_given: Bools) -> Rig:
        if lens_given.any() or len(scene.rig) < 2 or views.back.any():
            raise InputError("aniposelib_unsuited")
        # Its thresholds are tuned for millimetres.
        theirs = CharucoBoard(board.columns, board.rows, square_m * 1e3, square_m * 750, dict_size=1000)
        fisheye = scene.rig.cameras[0].lens.fisheye
        group = CameraGroup.from_names(list(scene.rig.names), fisheye=fisheye)
        for camera, ours in zip(group.cameras, scene.rig, strict=True):
            camera.set_size(ours.lens.size)
        rows = [theirs.fill_points_rows(_rows(views, index)) for index in range(len(scene.rig))]
        # It draws its samples from NumPy's global generator, and prints as it goes.
        state = np.random.get_state()  # noqa: NPY002
        np.random.seed(0)  # noqa: NPY002
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                group.calibrate_rows(rows, theirs, verbose=False)
        except (ValueError, KeyError, IndexError) as error:
            raise RigError("aniposelib_failed", cause=error) from error
        finally:
            np.random.set_state(state)  # noqa: NPY002
        cameras = []
        for camera, ours in zip(group.cameras, scene.rig, strict=True):
            lens = Lens(ours.lens.size, camera.get_camera_matrix(), camera.get_distortions(), fisheye)
            rotation = nudge(np.append(camera.get_rotation(), [0, 0, 0]))[:3, :3]
            cameras.append(Camera(ours.name, lens, rotation, camera.get_translation() / 1e3))
        return Rig(tuple(cameras))

    return solver


def _rows(views: BoardViews, camera: int) -> list[dict[str, object]]:
    return [
        {
            "framenum": int(views.frame[view]),
            "corners": views.pixels[view, views.seen[view], None].astype(np.float32),
            "ids": np.flatnonzero(views.seen[view])[:, None],
        }
        for view in np.flatnonzero(views.camera == camera)
    ]
