"""Skeletons drawn on the cameras' pictures: the overlay video, and the picture of who is who."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from itertools import repeat
from pathlib import Path

import cv2
import numpy as np

from capture import Recording
from capture.lazy_picture import LazyPicture
from rig.model.motion import Picture, PicturePoints, Points
from rig.model.skeleton import Skeleton
from rig.progress import Progress
from rig.report.drawing import draw_caption, draw_skeleton, mosaic, tile_size
from rig.report.video_file import write_video
from rig.signal.sampling import rate_of
from rig.sync.synchronise import Synchronised
from rig.tracking.subjects import Candidate
from triangulate import Floats, Rig

WHO_IS_WHO = "who-is-who.jpg"

_OVERLAY_PX = 1920, 1080
# The encoder's quality. It keeps about 40 dB of real videos.
_OVERLAY_CRF = 27
_PORTRAIT_PX = 1600, 420

_Crops = Mapping[str, tuple[float, float]]
"""By camera, the top left corner of a video that shows only a part of the calibrated picture."""


def write_overlay(
    path: Path,
    videos: Mapping[str, Recording],
    rig: Rig | None,
    seen: Synchronised,
    source: Points | PicturePoints,
    progress: Progress,
    crops: _Crops,
) -> None:
    """All views side by side, a frame for each row of the results, with what was measured drawn on."""
    sizes = _sizes(rig, seen)
    columns, tile = tile_size(list(sizes.values()), _OVERLAY_PX)

    def tiles(name: str) -> Iterator[Picture]:
        for frame, picture in enumerate(_pictures(videos.get(name), seen, name, seen.time_s)):
            pixels = _measured_pixels(source, rig, name, frame)
            yield _tile(picture, crops.get(name), sizes[name], tile, pixels, source.skeleton, name)

    def mosaics(pool: Executor) -> Iterator[Picture]:
        """The cameras' next tiles are made while these are encoded."""
        streams = [tiles(name) for name in sizes]
        ahead = pool.map(next, streams, repeat(None))
        for frame in range(len(seen.time_s)):
            ready, ahead = list(ahead), pool.map(next, streams, repeat(None))
            yield mosaic(ready, columns)
            progress("Drawing the overlay", frame + 1, len(seen.time_s))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        write_video(path, mosaics(pool), seen.time_s, _OVERLAY_CRF)


def who_is_who(
    videos: Mapping[str, Recording],
    rig: Rig | None,
    seen: Synchronised,
    candidates: Sequence[Candidate],
    crops: _Crops,
) -> bytes:
    """A JPEG with a row for each person: every camera's view of a moment when they were well seen."""
    sizes = _sizes(rig, seen)
    _, tile = tile_size(list(sizes.values()), _PORTRAIT_PX, columns=len(sizes))
    tiles = []
    for number, candidate in enumerate(candidates, start=1):
        for name, pixels in zip(sizes, candidate.pixels, strict=True):
            picture = next(_pictures(videos.get(name), seen, name, seen.time_s[[candidate.frame]]))
            tiles.append(
                _tile(
                    picture,
                    crops.get(name),
                    sizes[name],
                    tile,
                    pixels,
                    seen.keypoints[name].skeleton,
                    f"person {number}, {name}",
                )
            )
    return cv2.imencode(".jpg", mosaic(tiles, len(sizes)))[1].tobytes()


def _measured_pixels(source: Points | PicturePoints, rig: Rig | None, camera: str, frame: int) -> Floats:
    if isinstance(source, PicturePoints):
        return np.asarray(source.pixels[frame])
    assert rig is not None
    # The cameras that measured have any zoom that was allowed for.
    measuring = source.views.rig if source.views and camera in source.views.rig.names else rig
    return measuring[camera].project(source.xyz_m[frame])


def _sizes(rig: Rig | None, seen: Synchronised) -> dict[str, tuple[int, int]]:
    """Each camera's picture size or, where nothing says it, the least that holds its keypoints."""
    sizes = {}
    for name, keypoints in seen.keypoints.items():
        size = keypoints.size or (rig[name].lens.size if rig else (0, 0))
        reach = np.nanmax(keypoints.pixels, axis=(0, 1), initial=16)
        sizes[name] = size if all(size) else (int(1.1 * reach[0]), int(1.1 * reach[1]))
    return sizes


def _pictures(
    video: Recording | None, seen: Synchronised, name: str, time_s: Floats
) -> Iterator[Picture | LazyPicture | None]:
    """The video's frame nearest to each instant; None where it has none near."""
    if video is None or not len(video):
        yield from (None for _ in time_s)
        return
    video_s = seen.trial_time_s(name, video.time_s)
    nearest = np.searchsorted((video_s[1:] + video_s[:-1]) / 2, time_s)
    near = np.abs(video_s[nearest] - time_s) <= 1 / (rate_of(video_s) or 1)
    frames = video.frames("lazy-bgr", nearest[near], threaded=len(seen.keypoints) < (os.cpu_count() or 1))
    index, picture = -1, None
    for wanted, is_near in zip(nearest, near, strict=True):
        while is_near and index < wanted:
            index, picture = next(frames, (len(video), None))
        yield picture if is_near and index == wanted else None


def _tile(
    picture: Picture | LazyPicture | None,
    corner: tuple[float, float] | None,
    size: tuple[int, int],
    tile: tuple[int, int],
    pixels: Floats,
    skeleton: Skeleton,
    caption: str,
) -> Picture:
    scale = min(tile[0] / size[0], tile[1] / size[1])
    width, height = (max(1, int(side * scale)) for side in size)
    canvas = np.full((tile[1], tile[0], 3), 40, np.uint8)
    if picture is not None and corner is None:
        canvas[:height, :width] = _resized(picture, (width, height))
    elif picture is not None:
        part = _resized(picture, (math.ceil(scale * picture.shape[1]), math.ceil(scale * picture.shape[0])))
        shift = np.column_stack([np.eye(2), scale * np.array(corner)])
        canvas[:height, :width] = cv2.warpAffine(part, shift, (width, height))
    draw_skeleton(canvas, (pixels + 0.5) * scale - 0.5, skeleton)
    draw_caption(canvas, caption)
    return canvas


def _resized(picture: Picture | LazyPicture, size: tuple[int, int]) -> Picture:
    if isinstance(picture, LazyPicture):
        return picture.resized(size)
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)
