"""A recording that a GoPro split into chapters: which files belong together, and their frames as one."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from capture.errors import BadInputError
from capture.lazy_picture import LazyPicture
from capture.pictures import Picture
from capture.recording import Reading, Recording, Video, scan_video

# From the HERO6 on, GH01nnnn or GX01nnnn is followed by GH02nnnn. Before it, GOPRnnnn by GP01nnnn.
# Users and GoPro Labs put a camera's name before or after that.
_NAME = re.compile(r"(.*?)G(?:([HX])(\d\d)|OPR|P(\d\d))(\d{4})(?!\d)(.*)", re.IGNORECASE)
CARD_FOLDER = re.compile(r"(\d{3})GOPRO", re.IGNORECASE)
"""The name of a folder in a card's DCIM."""


class ChapterName(NamedTuple):
    file_number: int
    """The camera's count of its recordings."""
    rest: tuple[str, ...]
    """The other parts of the name, which all chapters share."""
    chapter: int
    """From 1."""


def chapter_name(path: Path) -> ChapterName | None:
    """What a file's name says, if it is a GoPro's."""
    if not (found := _NAME.fullmatch(path.stem)):
        return None
    before, codec, chapter, after_first, number, after = found.groups("")
    rest = tuple(part.lower() for part in (before, codec, after, path.suffix))
    return ChapterName(int(number), rest, int(chapter) if chapter else int(after_first or 0) + 1)


def first_chapters(videos: Iterable[Path]) -> list[Path]:
    """The videos, without those that go on from an earlier one among them."""
    names = {video: chapter_name(video) for video in videos}
    firsts: dict[object, int] = {}
    for name in filter(None, names.values()):
        firsts[name[:2]] = min(name.chapter, firsts.get(name[:2], name.chapter))
    return [video for video, name in names.items() if not name or name.chapter == firsts[name[:2]]]


def chapters_from(video: Path) -> list[Path]:
    """This file and the later chapters of its recording, in order."""
    if not (first := chapter_name(video)):
        return [video]
    chapters = _chapters_in(video.parent, first)
    if card := CARD_FOLDER.fullmatch(video.absolute().parent.name):
        # A recording goes on in the card's next folder when its own is full.
        more = _chapters_in(video.absolute().parent.with_name(f"{int(card[1]) + 1}GOPRO"), first)
        chapters |= {} if more.keys() & chapters.keys() else more
    return [video, *(chapters[number] for number in sorted(chapters) if number > first.chapter)]


def _chapters_in(folder: Path, of: ChapterName) -> dict[int, Path]:
    named = ((chapter_name(path), path) for path in folder.glob(f"*{of.file_number:04d}*"))
    return {name.chapter: path for name, path in named if name and name[:2] == of[:2]}


@dataclass(frozen=True, eq=False)
class ChapteredVideo(Recording):
    chapters: tuple[Video, ...]

    @cached_property
    def size(self) -> tuple[int, int]:
        first = self.chapters[0]
        if other := next((video for video in self.chapters if video.size != first.size), None):
            raise BadInputError(
                f"{other.path} is named as a chapter of {first.path.name}, but its pictures have another "
                "size. Rename it, or move it away."
            )
        return first.size

    @property
    def unstretched_size(self) -> tuple[int, int]:
        return self.chapters[0].unstretched_size

    def _pictures(
        self, colour: Reading, wanted: NDArray[np.bool_], threaded: bool
    ) -> Iterator[tuple[int, Picture | LazyPicture]]:
        for start, video in self._numbered():
            if (its := wanted[start : start + len(video)]).any():
                for index, picture in video._pictures(colour, its, threaded):
                    yield start + index, picture

    def audio(self, rate_hz: int = 16_000, seconds: float | None = None) -> NDArray[np.float32] | None:
        sound = np.empty(0, np.float32)
        for start, video in self._numbered():
            start_s = float(self.time_s[start])
            if seconds is not None and start_s >= seconds:
                break
            left_s = None if seconds is None else seconds - start_s
            if (more := replace(video, speed=self.speed).audio(rate_hz, left_s)) is not None:
                # A chapter's sound ends up to a packet away from its pictures, and that must not add up.
                before = round(start_s * rate_hz)
                sound = np.concatenate([np.pad(sound, (0, max(before - len(sound), 0)))[:before], more])
        return sound if len(sound) else None

    def _numbered(self) -> Iterator[tuple[int, Video]]:
        """Each chapter, with the index of its first frame."""
        starts = np.cumsum([0, *map(len, self.chapters)])
        return zip(starts.tolist(), self.chapters, strict=False)


def scan_chapters(name: str, video: Path) -> Video | ChapteredVideo:
    """Index a video together with its later chapters. No frame is lost between two chapters."""
    paths = chapters_from(video)
    _check_none_missing(paths)
    first, *later = videos = [scan_video(name, path) for path in paths]
    if not later:
        return first
    period_s = float(np.median(np.diff(first.time_s))) if len(first) > 1 else 0.0
    starts_s = np.cumsum([0, *(video.time_s[-1] + period_s for video in videos[:-1])])
    time_s = np.concatenate([video.time_s + start_s for video, start_s in zip(videos, starts_s, strict=True)])
    return ChapteredVideo(
        name,
        video,
        time_s,
        tuple(videos),
        speed=first.speed,
        started=first.started,
        timecode_s=first.timecode_s,
    )


def _check_none_missing(paths: Sequence[Path]) -> None:
    for earlier, later in pairwise(paths):
        before, after = chapter_name(earlier), chapter_name(later)
        if before and after and after.chapter != before.chapter + 1:
            raise BadInputError(
                f"A chapter is missing between {earlier} and {later.name}. Copy it from the card, or move "
                "the chapters on one side of the gap away."
            )
