"""One picture of a trial on disk, by which to choose a time."""

import threading
from functools import lru_cache
from pathlib import Path

from capture import Recording
from rig.console.archive import State
from rig.console.tiles import preview_jpeg
from rig.errors import InputError
from rig.store.trials import only_trial
from rig.store.videos import open_recordings

# However many browsers ask, stills take one core at most.
_decoding = threading.Lock()


def describe_videos(trial: Path, camera: str) -> State:
    """The cameras that have a video, and the times of this one's, or else of the first's."""
    cameras = list(only_trial(trial).videos)
    if not cameras:
        return {"cameras": [], "seconds": None}
    with _decoding:
        video = _video(trial, camera if camera in cameras else cameras[0])
    return {"cameras": cameras, "seconds": float(video.time_s[-1]) if len(video) else None}


def still_jpeg(trial: Path, camera: str, time_s: float) -> bytes | None:
    with _decoding:
        video = _video(trial, camera)
        nearest = [int(abs(video.time_s - time_s).argmin())] if len(video) else []
        return next(
            (preview_jpeg(picture) for _, picture in video.frames("bgr", nearest, threaded=False)), None
        )


@lru_cache(8)
def _video(trial: Path, camera: str) -> Recording:
    files = only_trial(trial)
    if camera not in files.videos:
        raise InputError("no_video_of_camera", name=files.name, camera=camera)
    return next(iter(open_recordings(files, [camera]).recordings.values()))
