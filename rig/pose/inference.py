"""A pose model over a trial's videos, with the decoding running ahead of it."""

import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np

from rig.anatomy import skeleton_of
from rig.model.motion import Keypoints
from rig.model.skeleton import Skeleton
from rig.pose.blazepose import BlazePose
from rig.pose.clothing import garment_colours, garment_corners
from rig.pose.crops import BLOCK_S, Guide, Tracker
from rig.pose.model import AnyPicture, PoseModel, Region, Sighting
from rig.pose.network import CPU_LANES
from rig.pose.rtmpose import RTMPose
from rig.progress import Progress, silent
from rig.signal.sampling import rate_of
from triangulate import Floats, Ints

# With the block being decoded ahead, about three times this many bytes of pictures are held.
_BLOCK_BYTES = 50 * 2**20


class FrameSource(Protocol):
    """One camera's pictures, as a `capture.Recording` gives them."""

    @property
    def time_s(self) -> Floats: ...
    @property
    def size(self) -> tuple[int, int]: ...
    def frames(
        self, colour: Literal["bgr", "lazy-bgr"], *, threaded: bool
    ) -> Iterator[tuple[int, AnyPicture]]: ...


@dataclass(eq=False)
class _Feed:
    video: FrameSource
    counts: Iterator[int]
    """Of the frames in each block."""
    stream: Iterator[tuple[int, AnyPicture]]
    frame: list[int] = field(default_factory=list)
    pixels: list[Floats] = field(default_factory=list)
    colours: list[Floats] = field(default_factory=list)

    def next_block(self) -> list[tuple[int, AnyPicture]]:
        return list(itertools.islice(self.stream, next(self.counts, 1)))

    def keep(
        self, block: list[tuple[int, AnyPicture]], found: list[list[Floats]], corners: list[int]
    ) -> None:
        for (index, picture), people in zip(block, found, strict=True):
            self.frame += [index] * len(people)
            self.pixels += people
            self.colours += [garment_colours(picture, pixels[corners]) for pixels in people if corners]

    def keypoints(self, skeleton: Skeleton) -> Keypoints:
        pixels = np.reshape(self.pixels, (-1, len(skeleton.joints), 2))
        frame, colours = np.array(self.frame, np.int64), np.array(self.colours) if self.colours else None
        return Keypoints(skeleton, self.video.time_s, frame, pixels, self.video.size, colours)


class _InLanes:
    """A model whose batches are shared among threads."""

    def __init__(self, model: PoseModel, lanes: Executor) -> None:
        self._model, self._lanes, self.joints, self.device = model, lanes, model.joints, model.device

    def detect(self, picture: AnyPicture, tilt_rad: float) -> list[Region]:
        return self._model.detect(picture, tilt_rad)

    def estimate(self, crops: Sequence[tuple[AnyPicture, Region]]) -> list[Sighting | None]:
        each = -(-len(crops) // CPU_LANES)
        parts = (crops[start : start + each] for start in range(0, len(crops), each))
        return [sighting for part in self._lanes.map(self._model.estimate, parts) for sighting in part]


def find_keypoints(
    recordings: Sequence[FrameSource],
    model: PoseModel,
    tilts_rad: Sequence[float | None],
    progress: Progress = silent,
    guide: Guide | None = None,
) -> list[Keypoints]:
    """Everyone whom `model` sees in each recording."""
    with (
        ThreadPoolExecutor(min(len(recordings), os.cpu_count() or 1), "decode") as decoders,
        ThreadPoolExecutor(CPU_LANES, "pose") as lanes,
    ):
        most = _BLOCK_BYTES // sum(3 * video.size[0] * video.size[1] for video in recordings)
        counts = _block_counts([video.time_s for video in recordings], most)
        # With a video for each core, more threads only hold more frames.
        threaded = len(recordings) < (os.cpu_count() or 1)
        # These networks read a picture only through its crops, so the rest of it need not be converted.
        # A GPU would wait for that, so there the decoders convert all of it beforehand.
        lazy = isinstance(model, BlazePose | RTMPose) and model.device == "cpu"
        cameras = [
            _Feed(v, iter(n.tolist()), v.frames("lazy-bgr" if lazy else "bgr", threaded=threaded))
            for v, n in zip(recordings, counts, strict=True)
        ]
        tracker = Tracker(_InLanes(model, lanes) if model.device == "cpu" else model, tilts_rad, guide)
        ahead, corners = decoders.map(_Feed.next_block, cameras), garment_corners(model.joints)
        done, total = 0, sum(len(video.time_s) for video in recordings)
        keeping: Iterable[None] = ()
        for _ in counts.T:
            blocks, ahead = list(ahead), decoders.map(_Feed.next_block, cameras)
            timed = [
                [(float(camera.video.time_s[index]), picture) for index, picture in block]
                for camera, block in zip(cameras, blocks, strict=True)
            ]
            found = tracker.step(timed)
            # The colours are read while the next block is in the network.
            list(keeping)
            keeping = lanes.map(_Feed.keep, cameras, blocks, found, itertools.repeat(corners))
            progress("Finding joints", done := done + sum(map(len, blocks)), total)
        list(keeping)
        list(ahead)  # A decoder reports a damaged end only when it gets there.
    skeleton = skeleton_of(model.joints)
    return [camera.keypoints(skeleton) for camera in cameras]


def _block_counts(times_s: Sequence[Floats], most: int) -> Ints:
    """(camera, block): how many frames each has. A block is one span of time in all, whatever their rates."""
    rate_hz = max(map(rate_of, times_s)) or 1.0
    frames = max(1, min(most, int(BLOCK_S * rate_hz)))
    first_s = min(time_s[0] for time_s in times_s)
    spans = [np.rint((time_s - first_s) * rate_hz) // frames for time_s in times_s]
    # A burst of frames, as where a phone turns to slow motion, is cut up so that it is not held whole.
    parts = [(np.arange(len(span)) - np.searchsorted(span, span)) // (2 * frames) for span in spans]
    blocks = [span + part / (part + 1) for span, part in zip(spans, parts, strict=True)]
    used = np.unique(np.concatenate(blocks))
    return np.array([np.bincount(np.searchsorted(used, each), minlength=len(used)) for each in blocks])
