"""A folder for each camera: as sleap-anipose keeps one take, or as the cameras' cards hold many."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from capture import BadInputError
from capture.chapters import chapter_name
from capture.headers import VideoHeader, camera_identity, read_recording_header
from capture.limits import check_count
from capture.toml_files import parse_toml
from rig.errors import InputError
from rig.problems import Problem
from rig.store.cards import Clip, card_folders, clips_in
from rig.store.take_matching import match_takes

log = logging.getLogger(__name__)

_CAMERA = re.compile(r"(cam(era)?|gopro)[-_ ]?(\d+|[a-z])", re.IGNORECASE)
_DAY_S = 86_400.0
_LIKE_LENGTHS = 2.0
"""Recordings that only their order pairs may differ in length by this factor."""


def camera_folders(
    entries: Sequence[Path], calibration: Callable[[], Path | None], any_name: bool = False
) -> dict[str, list[Clip]]:
    """Each camera's clips, if two or more of these folders are cameras'. Any others are trials.

    A camera's folder is named as one, or holds a card. With `any_name`, a GoPro's video in it is enough.
    """
    folders = [entry for entry in entries if entry.is_dir()]
    if len(folders) < 2:
        return {}
    names = _calibrated_names(calibration)
    named = [f for f in folders if f.name.casefold() in names or _CAMERA.fullmatch(f.name)]
    others = [
        folder
        for folder in folders
        if folder not in named and folder.name.upper() != "DCIM"
        if card_folders(folder) not in ([], [folder])
        or (any_name and any(map(chapter_name, folder.glob("*"))))
    ]
    clips = {f.name: its for f in folders if f in named or f in others if (its := clips_in(f))}
    # Cards that one camera filled, on different days or for different people, are no rig.
    videos = [clips[folder.name][0].video for folder in others if folder.name in clips]
    identities = list(filter(None, map(camera_identity, filter(None, videos))))
    if len(set(identities)) < len(identities):
        clips = {folder.name: clips[folder.name] for folder in named if folder.name in clips}
    return clips if len(clips) > 1 else {}


def takes_of(folder: Path, clips: Mapping[str, Sequence[Clip]]) -> dict[str, dict[str, Clip]]:
    """The takes that two or more of the cameras in `folder` filmed, each named after its first video.

    Where no camera has a second clip there is one take, and its name is empty.
    """
    if all(len(its) == 1 for its in clips.values()):
        return {"": {camera: its[0] for camera, its in clips.items()}}
    check_count(len(clips))
    headers = {camera: read for camera, its in clips.items() if (read := _headers(folder / camera, its))}
    readable = {camera: list(its) for camera, its in headers.items()}
    if (matched := _matched(headers)) is None:
        counts = ", ".join(f"{camera} has {len(its)}" for camera, its in readable.items())
        raise InputError("takes_cannot_be_matched", folder=folder, counts=counts)
    takes: dict[str, dict[str, Clip]] = {}
    for places in matched:
        take = {camera: readable[camera][places[camera]] for camera in clips if camera in places}
        camera, first = next(iter(take.items()))
        assert first.video
        if len(take) < 2:
            log.warning(Problem("video_without_partner", video=first.video))
            continue
        name = f"{camera}-{first.video.stem}"
        takes[f"{name}-{first.video.parent.name}" if name in takes else name] = take
    return takes


def _headers(folder: Path, clips: Sequence[Clip]) -> dict[Clip, VideoHeader]:
    """A flat battery leaves a file that can't be read, and that must not cost the other takes."""
    headers = {}
    for clip in clips:
        if clip.video is None:
            raise InputError("take_without_video", folder=folder)
        try:
            headers[clip] = read_recording_header(clip.video)
        except BadInputError as error:
            log.warning(Problem("take_without_camera", cause=error, camera=folder.name))
    return headers


def _matched(headers: Mapping[str, Mapping[Clip, VideoHeader]]) -> list[dict[str, int]] | None:
    """By the dates, or else the timecodes; or, where the videos have neither, by GoPros' own numbering."""
    lengths_s = {camera: np.array([h.duration_s for h in its.values()]) for camera, its in headers.items()}
    dates_s = {
        camera: np.array([h.started.timestamp() if h.started else np.nan for h in its.values()])
        for camera, its in headers.items()
    }
    timecodes_s = {
        camera: np.unwrap(np.array([h.timecode_s for h in its.values()], float), period=_DAY_S)
        for camera, its in headers.items()
    }
    clocks = [
        {camera: np.c_[start_s, start_s + lengths_s[camera]] for camera, start_s in starts_s.items()}
        for starts_s in (dates_s, timecodes_s)
        if all(np.isfinite(s).all() and len(np.unique(s)) == len(s) for s in starts_s.values())
    ]
    if clocks:
        return next(filter(None, map(match_takes, clocks)), None)
    numbered = all(clip.video and chapter_name(clip.video) for its in headers.values() for clip in its)
    if not numbered or len(set(map(len, headers.values()))) > 1:
        return None
    each_s = np.array(list(lengths_s.values()))
    alike = (each_s.max(axis=0) <= _LIKE_LENGTHS * each_s.min(axis=0)).all()
    return [dict.fromkeys(headers, place) for place in range(each_s.shape[1])] if alike else None


def _calibrated_names(calibration: Callable[[], Path | None]) -> set[str]:
    """A calibration that is absent or damaged is reported when it is needed."""
    with suppress(InputError, OSError, ValueError, RecursionError):
        if (path := calibration()) and path.suffix == ".toml":
            tables = parse_toml(path.read_text(encoding="utf-8-sig")).values()
            return {str(table.get("name")).casefold() for table in tables if isinstance(table, dict)}
    return set()
