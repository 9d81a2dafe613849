"""From a trial's recordings to the board's corners, on all cores."""

import logging
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path

import cv2
import numpy as np

import capture
from calib_boards import Board, BoardError, identify
from calib_boards.board import Picture
from calib_boards.identification import shows_markers
from capture.limits import check_size
from capture.recording import Video
from rig.calibration.board_facts import BoardFacts
from rig.calibration.from_board import board_support
from rig.calibration.picture_sizes import fit_to_pictures
from rig.calibration.tracks import Footage
from rig.errors import InputError
from rig.pipeline.board_search import BATCH, Search, Searched, workers
from rig.pipeline.threads import one_thread_each
from rig.problems import Problem
from rig.progress import Progress, silent
from rig.store.cards import card_folders
from rig.store.pairing import pair_cameras
from rig.store.square_pixels import lenses_in_square_pixels
from rig.store.trials import TrialFiles, find_trials, takes_on_cards
from rig.store.videos import open_recordings
from triangulate import Rig

log = logging.getLogger(__name__)

_MOST_NAMED = 8
"""Takes that a message lists."""


@contextmanager
def board_errors() -> Iterator[None]:
    try:
        yield
    except (BoardError, capture.BadInputError) as error:
        raise InputError(error) from error


def identify_board(path: str | Path, size: tuple[int, int] | None = None) -> Board:
    """The ChArUco board in a trial, a video, a folder of pictures or one picture."""
    path = Path(path)
    with board_errors():
        if path.is_file() and not capture.find_recordings(path):
            picture = (
                cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE)
                if path.stat().st_size
                else None
            )
            if picture is None:
                raise InputError("not_footage", path=path)
            check_size(path, picture.shape[1], picture.shape[0])
            return identify([np.asarray(picture, np.uint8)], size)
        return identify(_samples(list(open_footage(path).recordings.values())), size)


def open_footage(path: Path) -> capture.Trial:
    """A trial's recordings; or, of several takes on the cameras' cards, the one that shows a board."""
    with board_errors():
        takes = _takes(path)
        if len(takes) > 1:
            found = [take for take in takes if _shows_a_board(open_recordings(take))]
            if len(found) != 1:
                names = ", ".join(str(take.path) for take in (found or takes)[:_MOST_NAMED])
                raise InputError(
                    "which_take_shows_board", path=path, takes=len(takes), boards=len(found), names=names
                )
            log.info("Of the %d takes, %s shows a board.", len(takes), found[0].name)
            takes = found
        opened = open_recordings(takes[0]) if takes else capture.open_trial(path)
    for video in opened.recordings.values():
        if video.speed.doubt and len(opened.recordings) > 1:
            log.warning(Problem("board_video_speed_doubted", path=video.path, doubt=video.speed.doubt))
    if opened.manifest and opened.manifest.cameras:
        # A live session sees a camera's pixels as they come, so that is how its lens is calibrated.
        videos = {n: replace(v, stretch=False) for n, v in opened.recordings.items() if isinstance(v, Video)}
        return replace(opened, recordings=opened.recordings | videos)
    return opened


def _takes(path: Path) -> list[TrialFiles]:
    """Empty for an ordinary trial, which has a video or a folder of images for each camera."""
    if not path.exists():
        return find_trials(path)
    has_videos = any(found.is_file() for found in capture.find_recordings(path).values())
    if has_videos and card_folders(path) != [path]:
        return []
    return [take for take in takes_on_cards(path.absolute(), any_name=True) if take.videos]


def shows_a_board(trial: Path) -> bool:
    with board_errors():
        opened = open_footage(trial)
        return len(opened.recordings) > 1 and _shows_a_board(opened)


def _shows_a_board(trial: capture.Trial) -> bool:
    """In two cameras or more, going by a few pictures from each. One camera may see it stored by a wall."""

    def shows(recording: capture.Recording) -> bool:
        frames = recording.frames("grey", np.linspace(0, len(recording) - 1, 9).astype(int).tolist())
        return any(shows_markers(picture) for _, picture in frames)

    needed = min(2, len(trial.recordings))
    return len(list(islice(filter(shows, trial.recordings.values()), needed))) == needed


def board_in(recordings: Sequence[capture.Recording], facts: BoardFacts) -> Board:
    with board_errors():
        board = (
            facts.plain_board(len(recordings))
            if facts.chessboard
            else identify(_samples(recordings), facts.size, in_part=True)
        )
    log.info("Board: %s, %g mm squares", board, facts.square_mm)
    return board


def read_footage(
    trial: capture.Trial, facts: BoardFacts, progress: Progress = silent, searched: Searched | None = None
) -> tuple[Footage, dict[str, list[Picture]]]:
    """The board's corners in every camera, and a few small pictures from each for its background."""
    recordings = list(trial.recordings.values())
    board = board_in(recordings, facts)
    cores = os.cpu_count() or 1
    # The decoder's own threads cost a quarter more, which pays only while there are cores to spare.
    threaded = cores > len(recordings)
    known = searched.cameras if searched and searched.holds_for(board) else {}
    searches = {one.name: Search(one, board, threaded, known.get(one.name, {})) for one in recordings}
    turns = zip_longest(*([search] * math.ceil(len(search.to_read) / BATCH) for search in searches.values()))
    done, total = 0, sum(len(search.to_read) for search in searches.values())
    pool = ThreadPoolExecutor(workers(cores, (recording.size for recording in recordings)))
    try:
        with board_errors():
            for count in pool.map(Search.advance, [search for turn in turns for search in turn if search]):
                done += count
                progress("Finding the board", done, total)
    finally:
        pool.shutdown(cancel_futures=True)
    tracks = tuple(search.track() for search in searches.values())
    if facts.chessboard and not any(len(track.found) for track in tracks):
        raise InputError(
            "chessboard_not_found",
            board=board,
            columns=board.columns,
            rows=board.rows,
            square_columns=board.columns + 1,
            square_rows=board.rows + 1,
        )
    footage = Footage(
        board, facts.square_mm / 1e3, tracks, capture.group_by_time, trial.shared_clock, facts.thickness_m
    )
    return footage, {name: search.backgrounds() for name, search in searches.items()}


def footage_for(
    rig: Rig,
    trial: Path,
    board: BoardFacts,
    camera_map: Mapping[str, str] | None = None,
    progress: Progress = silent,
) -> tuple[Rig, Footage]:
    """The cameras that recorded `trial`, and their sightings of the board under the same names."""
    with one_thread_each():
        opened = open_footage(trial)
        pairs = pair_cameras(list(opened.recordings), rig.names, camera_map)
        opened = replace(opened, recordings={name: opened.recordings[name] for name in pairs})
        footage, _ = read_footage(opened, board, progress)
        footage = replace(footage, tracks=tuple(replace(t, name=pairs[t.name]) for t in footage.tracks))
        sizes = {track.name: track.size for track in footage.tracks}
        videos = {pairs[name]: video for name, video in opened.recordings.items()}
        rig = lenses_in_square_pixels(rig.select(sizes), videos)
        return fit_to_pictures(rig, sizes, partial(board_support, footage)), footage


def _samples(recordings: Sequence[capture.Recording]) -> Iterator[Picture]:
    """A few dozen pictures from each camera, taking turns, and decoded only as they are asked for."""
    each = max(12, 160 // len(recordings))
    streams = [one.frames("grey", range(0, len(one), max(1, len(one) // each))) for one in recordings]
    return (frame[1] for turn in zip_longest(*streams) for frame in turn if frame)
