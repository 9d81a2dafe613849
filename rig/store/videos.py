"""A trial's videos, by camera. Beside keypoints they only lend their times, sizes and sound."""

import logging
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from capture import Recording, Trial, open_trial
from capture.headers import read_header
from capture.speed import Speed
from capture.trial import IMAGE_RATE_HZ
from rig.errors import InputError
from rig.model.motion import Keypoints
from rig.model.notes import Note
from rig.signal.sampling import rate_of
from rig.store.pairing import pair_cameras
from rig.store.trials import TrialFiles

log = logging.getLogger(__name__)

_SPARE_FRAMES = 3.5
_DAY_S = 86_400.0


@dataclass(frozen=True, eq=False)
class TrialVideos:
    recordings: dict[str, Recording] = field(default_factory=dict)
    shared_clock: bool = False
    notes: tuple[Note, ...] = ()

    @property
    def expected_starts_s(self) -> dict[str, float]:
        """How much later each video began than the earliest, by the devices' clocks, which may be wrong.

        Timecodes are used, unless more cameras have a date. A camera that has none is absent.
        """
        videos = {} if self.shared_clock else self.recordings
        dates_s = {camera: video.started.timestamp() for camera, video in videos.items() if video.started}
        codes_s = {c: video.timecode_s for c, video in videos.items() if video.timecode_s is not None}
        # A timecode begins again at midnight.
        dawn_s = next(iter(codes_s.values()), 0.0) - _DAY_S / 2
        codes_s = {camera: (code_s - dawn_s) % _DAY_S for camera, code_s in codes_s.items()}
        starts_s = max(codes_s, dates_s, key=len)
        return {camera: start_s - min(starts_s.values()) for camera, start_s in starts_s.items()}

    def stamped(self, keypoints: Mapping[str, Keypoints]) -> bool:
        """Whether all these have their videos' times, and those are of one clock."""
        return self.shared_clock and all(self._has_its_times(*each) for each in keypoints.items())

    def sound(
        self, keypoints: Mapping[str, Keypoints], camera: str, rate_hz: int, seconds: float
    ) -> NDArray[np.float32] | None:
        timed = self._has_its_times(camera, keypoints[camera])
        return self.recordings[camera].audio(rate_hz, seconds) if timed else None

    def _has_its_times(self, camera: str, view: Keypoints) -> bool:
        """Not where rows were skipped or cut and numbered anew, as far fewer rows than frames suggest."""
        video = self.recordings.get(camera)
        if video is None or not video.timed or not len(view.time_s):
            return False
        return bool(abs(view.time_s[-1] - video.time_s[-1]) * rate_of(video.time_s) <= _SPARE_FRAMES)


def open_videos(
    files: TrialFiles,
    pairs: Mapping[str, str],
    measured: bool,
    fps: float | None,
    project_fps: float | None = None,
) -> TrialVideos:
    """Those of `pairs`' cameras. They are `measured` unless `pairs` names keypoints."""
    if not files.videos:
        return TrialVideos()
    trial, names = open_recordings(files, pairs if measured else {}), {name: name for name in pairs}
    if trial.recordings and not measured:
        try:
            names = pair_cameras(list(files.keypoints), list(trial.recordings))
        except InputError:
            _check_not_needed(trial, fps)
            log.info("The videos' names don't match the keypoints', so the videos are not used.")
            return TrialVideos()
    videos = {
        camera: trial.recordings[names[name]]
        for name, camera in pairs.items()
        if names.get(name) in trial.recordings
    }
    empty = [camera for camera in pairs.values() if measured and camera not in videos]
    notes = [Note("no_frames", camera=camera) for camera in empty]
    if project_fps and not fps:
        notes += _unlike_project(videos, project_fps)
    # A study's --fps is for the trials that lack a rate. It must not undo the stamps of another.
    doubtful = {camera: video for camera, video in videos.items() if video.speed.doubt}
    if fps and not trial.shared_clock:
        # Where the flag answers for some of the cameras, the others may well have another rate.
        overruled = {camera: v for camera, v in videos.items() if v.speed.doubt or not (doubtful and v.timed)}
        notes += _overruled({rate_of(video.time_s) for video in overruled.values() if video.timed}, fps)
        videos |= {camera: _at_rate(video, fps) for camera, video in overruled.items()}
    elif video := next(iter(doubtful.values()), None):
        raise InputError("video_speed_doubted", path=video.path, doubt=video.speed.doubt)
    elif measured and (images := [video for video in videos.values() if not video.timed]):
        raise InputError("images_without_times", path=images[0].path)
    if not fps or doubtful:
        notes += [_retimed(c, v) for c, v in videos.items() if v.speed.slowed != 1 and c not in doubtful]
    return TrialVideos(videos, trial.shared_clock, tuple(notes))


def open_recordings(files: TrialFiles, only: Collection[str] = ()) -> Trial:
    """A trial's videos and image folders, or `only` those named, wherever they lie."""
    if files.path.exists() and not files.apart:
        return open_trial(files.path, only)
    apart = {name: path for name, path in files.videos.items() if name in only or not only}
    videos = {name: next(iter(open_trial(path).recordings.values())) for name, path in apart.items()}
    return Trial(files.path, {name: replace(video, name=name) for name, video in videos.items()}, False)


def take_date(path: Path, videos: Iterable[Path]) -> str:
    """The date of the first of these videos, if `path` names one of several takes in a folder; else empty."""
    first = None if path.exists() else next(iter(videos), None)
    started = first and read_header(first).started
    return started.isoformat(timespec="seconds") if started else ""


def _check_not_needed(trial: Trial, fps: float | None) -> None:
    """Refuse to pass over a video without which its keypoints would get a wrong rate or a wrong shape."""
    for video in trial.recordings.values():
        retimed = video.speed != Speed() and not fps
        if retimed or (video.timed and video.size != video.unstretched_size):
            raise InputError("video_needed_but_unpaired", path=video.path, retimed=retimed)


def _at_rate(video: Recording, fps: float) -> Recording:
    if not video.timed:
        return replace(video, time_s=np.rint(video.time_s * IMAGE_RATE_HZ) / fps)
    factor = fps / (rate_of(video.time_s) or fps)
    if video.speed.slowed != 1 and np.isclose(factor, 1, 0.01):
        return video  # The flag only repeats the tag, and the video's own times show its dropped frames.
    return replace(video, time_s=np.arange(len(video)) / fps, speed=Speed(video.speed.slowed * factor))


def _retimed(camera: str, video: Recording) -> Note:
    rate_hz, slowed = rate_of(video.time_s), video.speed.slowed

    return Note(
        "rate_from_tag",
        camera=camera,
        rate_hz=round(rate_hz, 3),
        plays_hz=rate_hz / slowed,
        slowed=slowed > 1,
    )


def _unlike_project(videos: Mapping[str, Recording], fps: float) -> list[Note]:
    rates_hz = {camera: rate_of(video.time_s) for camera, video in videos.items() if video.timed}
    unlike = {camera: rate for camera, rate in rates_hz.items() if not np.isclose(rate, fps, 0.01)}
    each = ", ".join(f"{camera} {rate:.4g}" for camera, rate in unlike.items())
    return [Note("project_rate", said_hz=fps, rates_hz=unlike, each=each)] if unlike else []


def _overruled(rates_hz: set[float], fps: float) -> list[Note]:
    said = dict.fromkeys(f"{rate:.4g}" for rate in sorted(rates_hz) if not np.isclose(rate, fps, 0.01))
    return [Note("rate_overruled", said_hz=float(rate), rate_hz=fps) for rate in said]
