"""A trial's videos, written again from their pictures alone and with every head covered."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from capture import Recording
from rig.errors import InputError
from rig.model.motion import Keypoints, Picture
from rig.pose.model import PoseModel
from rig.privacy.background import Background, brightened, coarse
from rig.privacy.cover import GREY, FollowedPeople, HeadCover
from rig.privacy.heads import lean_rad
from rig.privacy.search import search_heads
from rig.problems import Problem
from rig.progress import Progress
from rig.report.contact_sheet import CONTACT_SHEET, contact_sheet, sheet_frames, sheet_tile
from rig.report.video_file import write_video
from triangulate import Floats, Ints

log = logging.getLogger(__name__)

_SAMPLES = 15
"""The frames whose median is the background."""
_FEWEST_SEARCHES = 3
"""Of those, the frames that are searched for people who keep still. A long video gets more."""
_SEARCH_EVERY_S = 30.0
_SPARE_FRAMES = 3
"""Decoders differ on how many frames a video ends with. With more, keypoints are not this video's."""


def write_covered_videos(
    folder: Path,
    videos: Mapping[str, Recording],
    keypoints: Mapping[str, Keypoints],
    model: PoseModel | None,
    progress: Progress,
) -> Path:
    """Both are by camera, and the keypoints are in the videos' own pixels. Returns the contact sheet."""
    folder.mkdir()
    tiles = {
        camera: _write(folder / f"{camera}.mp4", video, keypoints[camera], model, progress)
        for camera, video in videos.items()
    }
    (folder / CONTACT_SHEET).write_bytes(contact_sheet(tiles))
    return folder / CONTACT_SHEET


def _write(
    path: Path, video: Recording, view: Keypoints, model: PoseModel | None, progress: Progress
) -> list[Picture]:
    cover = _cover_for(video, view, model)
    if cover.nobody_found:
        log.warning(Problem("video_covered_whole", path=video.path))
    shown, tiles = sheet_frames(video.time_s.tolist()), []

    def pictures() -> Iterator[Picture]:
        decoded = video.frames("bgr")
        index, picture = next(decoded, (len(video), None))
        for frame in range(len(video)):
            if frame == index and picture is not None:
                covered = cover.covered(frame, picture)
                index, picture = next(decoded, (len(video), None))
            else:
                # A frame that can't be decoded keeps its place, so that no other frame's number changes.
                covered = np.full((*video.size[::-1], 3), GREY, np.uint8)
            if frame in shown:
                tiles.append(sheet_tile(covered, f"{path.stem}, frame {frame}"))
            progress("Covering heads", frame + 1, len(video))
            yield covered

    write_video(path, pictures(), video.time_s)
    return tiles


def _cover_for(video: Recording, view: Keypoints, model: PoseModel | None) -> HeadCover:
    if abs(len(view.time_s) - len(video)) > _SPARE_FRAMES:
        view = view.rows(slice(0))
    people = FollowedPeople(replace(view.rows(view.frame < len(video)), time_s=video.time_s), video.size)
    sampled = people.samples(_SAMPLES)
    samples = {frame: coarse(picture, people.grid) for frame, picture in video.frames("bgr", sampled)}
    if not samples:
        raise InputError("video_not_decoded", path=video.path)
    background = people.background(samples)
    found_px = _searched(video, people, background, sampled, model) if model else {}
    return HeadCover(people, background, samples, found_px)


def _searched(
    video: Recording, people: FollowedPeople, background: Background, sampled: Ints, model: PoseModel
) -> dict[int, Floats]:
    """By frame, the discs over the heads that are found in some frames and in the background.

    Someone who comes and goes may be a part of the background, and yet be in none of those frames.
    """
    count = _FEWEST_SEARCHES + int(np.ptp(video.time_s) / _SEARCH_EVERY_S)
    searched = sampled[np.linspace(0, len(sampled) - 1, count).round().astype(int)]
    tilt_rad = lean_rad(people.view.pixels, people.view.skeleton.joints)
    behind_px = search_heads(background.picture(video.frames("bgr", sampled), video.size), model, tilt_rad)
    shown_in = background.best_frame[people.cells_at(behind_px[:, :2])]
    found_px = {frame: behind_px[shown_in == frame] for frame in sampled.tolist()}
    for frame, picture in video.frames("bgr", np.unique(searched)):
        found_px[frame] = np.vstack([found_px[frame], search_heads(brightened(picture), model, tilt_rad)])
    return found_px
