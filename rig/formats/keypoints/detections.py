"""What every keypoint format is read into."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rig.errors import InputError
from rig.model.motion import MOST_PEOPLE
from triangulate import Floats, Ints

LEAST_CONFIDENCE = 0.3
"""Under this, a detector is guessing at a joint that it can't see. Above it, every view counts the same."""


@dataclass(frozen=True, eq=False)
class Detections:
    """One camera's file: a row for each body in each frame, as in `Keypoints`, but with no times yet."""

    labels: tuple[str, ...] | None
    """None where the format doesn't name its points."""
    numbers: Ints
    """(frame,): the file's own frame numbers, rising."""
    frame: Ints
    pixels: Floats
    rate_hz: float | None = None
    """Of the video, where the tool noted it."""
    time_s: Floats | None = None
    """(frame,). Only our own export has this and the next two, which are as in `Keypoints`."""
    size: tuple[int, int] | None = None
    colours: Floats | None = None


def from_dense(path: Path, labels: tuple[str, ...], numbers: Ints, pixels: Floats) -> Detections:
    """From (frame, body, joint, 2), with NaN for the bodies that a frame doesn't have."""
    pixels = np.where((np.abs(pixels) < 1e6).all(axis=-1, keepdims=True), pixels, np.nan)
    present = np.isfinite(pixels).any(axis=(2, 3))
    check_crowd(path, int(present.sum(axis=1).max(initial=0)))
    return Detections(labels, numbers, np.nonzero(present)[0], pixels[present])


def check_crowd(path: Path, count: int) -> None:
    if count > MOST_PEOPLE:
        raise InputError("too_many_people_in_frame", path=path, count=count, most_people=MOST_PEOPLE)
