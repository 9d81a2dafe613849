"""A pose model over a trial's videos, with the decoding running ahead of it."""

import itertools
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from capture import Recording
from rig.motion import Keypoints, Picture, rate_of
from rig.pose.model import PoseModel
from rig.pose.tracking import BLOCK_S, Tracker
from rig.progress import Progress, silent
from triangulate import Floats

# With the block being decoded ahead, about three times this many bytes of pictures are held.
_BLOCK_BYTES = 50 * 2**20

_Block = list[tuple[int, Picture]]


def find_keypoints(
    recordings: Sequence[Recording],
    model: PoseModel,
    tilts_rad: Sequence[float | None],
    progress: Progress = silent,
) -> list[Keypoints]:
    """Everyone whom `model` sees in each recording."""
    tracker = Tracker(model, tilts_rad)
    frames: list[list[int]] = [[] for _ in recordings]
    people: list[list[Floats]] = [[] for _ in recordings]
    done, total = 0, sum(map(len, recordings))
    for blocks in _decoded_ahead(recordings):
        timed = [
            [(float(recording.time_s[index]), picture) for index, picture in block]
            for recording, block in zip(recordings, blocks, strict=True)
        ]
        for camera, (block, found) in enumerate(zip(blocks, tracker.step(timed), strict=True)):
            for (index, _), in_frame in zip(block, found, strict=True):
                frames[camera] += [index] * len(in_frame)
                people[camera] += in_frame
        done += sum(map(len, blocks))
        progress("Finding joints", done, total)
    shape = (-1, len(model.joints), 2)
    return [
        Keypoints(model.joints, video.time_s, np.array(rows, np.int64), np.reshape(pixels, shape), video.size)
        for video, rows, pixels in zip(recordings, frames, people, strict=True)
    ]


def _decoded_ahead(recordings: Sequence[Recording]) -> Iterator[list[_Block]]:
    most = _BLOCK_BYTES // sum(3 * recording.size[0] * recording.size[1] for recording in recordings)
    counts = [max(1, min(most, int(BLOCK_S * rate_of(recording.time_s)))) for recording in recordings]
    streams = [recording.frames("bgr") for recording in recordings]

    def take(stream: Iterator[tuple[int, Picture]], count: int) -> _Block:
        return list(itertools.islice(stream, count))

    with ThreadPoolExecutor(min(len(recordings), os.cpu_count() or 1), "decode") as pool:
        ahead = pool.map(take, streams, counts)
        while any(blocks := list(ahead)):
            ahead = pool.map(take, streams, counts)
            yield blocks
