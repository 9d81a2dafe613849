"""Another tool's keypoints of a GoPro's recording, which come as a file for each of its chapters."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from capture.chapters import chapters_from
from capture.headers import read_header
from rig.errors import InputError
from rig.formats.keypoints import Detections, KeypointFile


@dataclass(frozen=True)
class ChapterKeypoints(KeypointFile):
    chapters: tuple[tuple[Path, KeypointFile | None], ...]
    """Each chapter's video, and its keypoints if it has any."""

    def files(self) -> list[Path]:
        return [path for _, file in self.chapters if file for path in file.files()]

    def read(self) -> Detections:
        """With frames numbered through the whole recording."""
        parts, first_number, first_frame = [], 0, 0
        for video, file in self.chapters:
            frames = read_header(video).frames
            if file:
                part = file.read()
                if len(part.numbers) and part.numbers[-1] - part.numbers[0] >= frames:
                    raise InputError(
                        "chapter_keypoints_too_long", path=file.path, frames=frames, video=video.name
                    )
                parts.append(
                    replace(part, numbers=part.numbers + first_number, frame=part.frame + first_frame)
                )
                first_frame += len(part.numbers)
            first_number += frames
        peopled = [part for part in parts if len(part.frame)] or parts[:1]
        if len({(part.labels, part.pixels.shape[1:]) for part in peopled}) > 1:
            raise InputError("chapter_keypoints_differ", path=self.path)
        return replace(
            peopled[0],
            numbers=np.concatenate([part.numbers for part in parts]),
            frame=np.concatenate([part.frame for part in peopled]),
            pixels=np.concatenate([part.pixels for part in peopled]),
        )


def join_chapters(keypoints: Mapping[str, KeypointFile], videos: Iterable[Path]) -> dict[str, KeypointFile]:
    """The keypoints by name, with those of one recording's chapters as one, under its first's name."""
    joined = dict(keypoints)
    for video in videos if keypoints else ():
        chapters = chapters_from(video)
        names = [name_for(chapter, joined) for chapter in chapters]
        if any(names[1:]):
            files = [joined.pop(name) if name else None for name in names]
            first = next(filter(None, files))
            joined[video.stem] = ChapterKeypoints(
                first.path, first.tool, tuple(zip(chapters, files, strict=True))
            )
    return joined


def name_for(video: Path, names: Iterable[str]) -> str | None:
    """The one of these names of keypoints that is the video's, with or without a tool's additions."""
    pattern = re.compile(rf"(.*[\W_])?{re.escape(video.stem)}([\W_].*)?", re.IGNORECASE)
    return min(filter(pattern.fullmatch, names), key=len, default=None)
