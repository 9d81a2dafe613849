"""One camera's folder, which may be its card as copied: its recordings, each with any keypoints."""

from dataclasses import dataclass
from pathlib import Path

from capture import find_recordings
from capture.chapters import CARD_FOLDER, chapter_name, first_chapters
from rig.errors import InputError
from rig.formats.keypoints import KeypointFile, find_keypoint_files
from rig.store.chapter_keypoints import join_chapters, name_for


@dataclass(frozen=True)
class Clip:
    """One camera's part of one take. It has a video, keypoints or both."""

    video: Path | None
    keypoints: KeypointFile | None


def card_folders(folder: Path) -> list[Path]:
    """Where a card keeps its videos, if `folder` is a card, its DCIM or a GoPro's folder in that."""
    if CARD_FOLDER.fullmatch(folder.name):
        return [folder]
    if folder.name.upper() == "DCIM":
        return sorted(folder.glob("[!.]*/"))
    inner = [*folder.glob("[Dd][Cc][Ii][Mm]/"), *folder.glob("[0-9][0-9][0-9]?????/")]
    named = (entry for entry in inner if entry.name.upper() == "DCIM" or CARD_FOLDER.fullmatch(entry.name))
    return sorted(place for entry in named for place in card_folders(entry))


def clips_in(folder: Path) -> list[Clip]:
    """In the order of their files' names, or of a GoPro's numbers. None is opened as a video."""
    places = dict.fromkeys([folder, *card_folders(folder)])
    found = (path for place in places for path in find_recordings(place).values())
    # DeepLabCut draws its points on a copy of the video.
    videos = first_chapters(path for path in found if path.is_file() and not path.stem.endswith("_labeled"))
    # A GoPro's names begin with the codec, which may change from take to take.
    videos.sort(key=lambda video: (video.parent, name.file_number if (name := chapter_name(video)) else 0))
    entries = sorted(entry for place in places for entry in place.glob("[!.]*"))
    keypoints = join_chapters(find_keypoint_files(entries), videos)
    if len(videos) <= 1 and len(keypoints) <= 1:
        only = Clip(next(iter(videos), None), next(iter(keypoints.values()), None))
        return [only] if videos or keypoints else []
    clips = [Clip(video, keypoints.pop(name_for(video, keypoints) or "", None)) for video in videos]
    if keypoints:
        raise InputError("card_takes_unnamed", folder=folder, name=next(iter(keypoints.values())).path.name)
    return clips
