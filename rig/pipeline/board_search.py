"""Searching a camera's video for the board: a stored one, or one that is still being recorded."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise

import numpy as np
from numpy.typing import ArrayLike

import capture
from calib_boards import Board, Detection, detect, follow
from calib_boards.board import Picture
from rig.calibration import appearance
from rig.calibration.tracks import BoardTrack, track_of
from rig.errors import InputError
from rig.signal.sampling import evened, rate_of
from triangulate import Bools, Ints

BATCH = 25
"""Frames that one worker follows the board through. Fixed, so that results don't depend on the cores.

With one more than a multiple of six, `follow` looks at the last frame as well as the first.
"""
_MOST_WORKERS = 16
_MOST_BYTES_HELD = 2 << 30
_FRAMES_BEFORE_THINNING = 900
_THINNED_RATE_HZ = 15
_LONG_AGO_S = -1.0
"""Stands for the frame before the first, which is always searched."""
_BACKGROUND_PICTURES = 7
# A ratio is measured to about this. It only says how near to the markers a corner's patch may reach.
_SAME_MARKER_RATIO = 0.025

Sightings = dict[float, Detection | None]
"""What each frame that was searched showed, by its time in seconds."""


@dataclass(frozen=True)
class Searched:
    """The frames of a trial that need not be searched again."""

    board: Board
    cameras: dict[str, Sightings] = field(default_factory=dict)

    def holds_for(self, board: Board) -> bool:
        alike = abs(board.marker_ratio - self.board.marker_ratio) < _SAME_MARKER_RATIO
        return alike and replace(self.board, marker_ratio=board.marker_ratio) == board


def workers(cores: int, sizes: Iterable[tuple[int, int]]) -> int:
    """How many batches to search at once."""
    return max(1, min(cores, _MOST_WORKERS, _MOST_BYTES_HELD // (BATCH * max(map(math.prod, sizes)))))


class Search:
    """One recording, decoded in order and searched a batch at a time by whichever worker is free."""

    def __init__(
        self,
        recording: capture.Recording,
        board: Board,
        threaded: bool,
        known: Mapping[float, Detection | None],
    ) -> None:
        self._recording, self._board, self._lock = recording, board, threading.Lock()
        self._frames = frames = _thinned(recording)
        times_s = zip(frames.tolist(), recording.time_s[frames].tolist(), strict=True)
        self._found = {index: known[time_s] for index, time_s in times_s if time_s in known}
        self._kept = set(frames[np.linspace(0, len(frames) - 1, _BACKGROUND_PICTURES).astype(int)].tolist())
        self._pictures: dict[int, Picture] = {}
        self._known = set(self._found)
        self.to_read = sorted(set(frames.tolist()) - self._known | self._kept)
        self._stream = recording.frames("grey", self.to_read, threaded)
        self._shape = recording.size[::-1]

    def advance(self) -> int:
        """Search the next batch, and return how many frames were read for it."""
        read, batch = 0, {}
        with self._lock:
            for index, picture in self._stream:
                self._check_size(index, picture)
                read += 1
                if index in self._kept:
                    self._pictures[index] = appearance.small(picture)
                if index not in self._known:
                    batch[index] = picture
                if len(batch) == BATCH:
                    break
        pictures, board, recording = list(batch.values()), self._board, self._recording
        time_s = recording.time_s[list(batch)].tolist()
        found = (
            follow(pictures, board, time_s) if recording.timed else [detect(one, board) for one in pictures]
        )
        self._found.update(zip(batch, found, strict=True))
        return read

    def track(self) -> BoardTrack:
        recording, frames = self._recording, self._frames
        found = {
            place: seen for place, index in enumerate(frames.tolist()) if (seen := self._found.get(index))
        }
        time_s = evened(recording.time_s)[frames]
        track = track_of(recording.name, recording.size, time_s, found, self._board, recording.timed)
        return replace(track, rate_hz=rate_of(recording.time_s) if recording.timed else None)

    def backgrounds(self) -> list[Picture]:
        return [self._pictures[index] for index in sorted(self._pictures)]

    def _check_size(self, index: int, picture: Picture) -> None:
        if picture.shape != self._shape:
            raise InputError(
                "picture_sizes_differ",
                number=index + 1,
                path=self._recording.path,
                width=picture.shape[1],
                height=picture.shape[0],
            )


def search_growing(
    frames: Iterator[tuple[float, Callable[[], Picture | None]]], board: Board
) -> Iterator[Sightings]:
    """The batches that `Search` will want of a long recording, from `frames_as_stored`."""

    def at_ticks() -> Iterator[tuple[float, Picture]]:
        before_s = _LONG_AGO_S
        for (time_s, read), (after_s, _) in pairwise(frames):
            if _holds_a_tick(before_s, time_s, after_s) and (picture := read()) is not None:
                yield time_s, picture
            before_s = time_s

    pictures = at_ticks()
    while batch := dict(islice(pictures, BATCH)):
        sightings = dict(zip(batch, follow(list(batch.values()), board, list(batch)), strict=True))
        batch.clear()
        yield sightings


def _thinned(recording: capture.Recording) -> Ints:
    """Every frame of a short recording; of a long one, those nearest to the ticks of a slower clock."""
    time_s = recording.time_s
    if not recording.timed or len(time_s) <= _FRAMES_BEFORE_THINNING:
        return np.arange(len(time_s))
    return np.flatnonzero(
        _holds_a_tick(np.r_[_LONG_AGO_S, time_s[:-1]], time_s, np.r_[time_s[1:], time_s[-1]])
    )


def _holds_a_tick(before_s: ArrayLike, time_s: ArrayLike, after_s: ArrayLike) -> Bools:
    """Whether a tick is nearer to a frame than to the frames before and after it."""
    start, end = (np.floor(np.add(time_s, other_s) / 2 * _THINNED_RATE_HZ) for other_s in (before_s, after_s))
    return np.asarray(end > start)
