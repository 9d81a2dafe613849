"""A peer's calibration, by its documented route. `calibration.py` runs this in the peer's own Python.

Usage: calibration_peers.py TOOL VIDEOS OUT COLUMNS ROWS SQUARE_MM MARKER_RATIO. Prints the solve's seconds.
"""

import sys
import time
from pathlib import Path


def aniposelib(videos, out, columns, rows, square_mm, ratio):
    from aniposelib.boards import CharucoBoard
    from aniposelib.cameras import CameraGroup

    board = CharucoBoard(columns, rows, square_mm, square_mm * ratio)
    group = CameraGroup.from_names([video.stem for video in videos])
    files = [[str(video)] for video in videos]
    found = group.get_rows_videos(files, board, verbose=False)
    group.set_camera_sizes_videos(files)
    started = time.perf_counter()
    group.calibrate_rows(found, board, verbose=False)
    solve_s = time.perf_counter() - started
    group.dump(out)
    return solve_s


def caliscope(videos, out, columns, rows, square_mm, ratio):
    from caliscope import api

    board = api.Charuco.from_squares(columns, rows, square_mm / 10, aruco_scale=ratio)
    files = dict(enumerate(videos))
    cameras = api.CameraArray.from_video_metadata(files)
    points = api.extract_image_points_multicam(files, api.CharucoTracker(board), progress=None)
    started = time.perf_counter()
    for number in files:
        own = api.ImagePoints(points.df[points.df.cam_id == number])
        cameras.cameras[number] = api.calibrate_intrinsics(own, cameras.cameras[number]).camera
    run = api.calibrate_extrinsics(points, cameras, api.ConstraintSet.from_charuco(board))
    solve_s = time.perf_counter() - started
    run.capture_volume.camera_array.to_toml(out)
    return solve_s


if __name__ == "__main__":
    tool, folder, out, columns, rows, square_mm, ratio = sys.argv[1:]
    videos = sorted(path for path in Path(folder).iterdir() if path.suffix != ".csv")
    solver = {"aniposelib": aniposelib, "caliscope": caliscope}[tool]
    print(solver(videos, out, int(columns), int(rows), float(square_mm), float(ratio)))
