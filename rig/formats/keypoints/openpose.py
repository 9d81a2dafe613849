"""OpenPose's JSON, which Pose2Sim writes too: a folder a camera, a file a frame."""

import os
import re
from pathlib import Path

import msgspec
import numpy as np

from rig.errors import InputError
from rig.formats.keypoints.detections import LEAST_CONFIDENCE, Detections, check_crowd


class _Person(msgspec.Struct):
    pose_keypoints_2d: list[float | None] = []


class _Frame(msgspec.Struct):
    people: list[_Person]


_FRAME = re.compile(r"(?!\.).*?([0-9]{1,15})[^0-9]*\.json", re.IGNORECASE)
_DECODER = msgspec.json.Decoder(_Frame)


def recognises(path: Path) -> bool:
    numbered = (file for file in path.glob("*") if _FRAME.fullmatch(file.name))
    return any(b'"people"' in file.read_bytes() for _, file in zip(range(3), numbered, strict=False))


def camera_name(path: Path) -> str:
    return path.name.removesuffix("_json") or path.name


def files(path: Path) -> list[Path]:
    """The frames' files, in the order of their numbers."""
    return list(_by_number(path).values())


def read(path: Path) -> Detections:
    numbered = _by_number(path)
    frames: list[int] = []
    rows: list[np.ndarray] = []
    for frame, file in enumerate(numbered.values()):
        try:
            # Python's own writer, which Pose2Sim uses, puts NaN where JSON has null.
            people = _DECODER.decode(file.read_text(encoding="utf-8-sig").replace("NaN", "null")).people
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise InputError("not_openpose", file=file, cause=error) from error
        found = [
            np.array(person.pose_keypoints_2d, np.float64) for person in people if person.pose_keypoints_2d
        ]
        check_crowd(file, len(found))
        rows += found
        frames += [frame] * len(found)
        if any(len(row) % 3 or len(row) != len(rows[0]) for row in found):
            raise InputError("openpose_models_mixed", file=file, points=len(rows[0]) // 3)
    values = np.reshape(rows, (len(rows), len(rows[0]) // 3 if rows else 0, 3))
    seen = (values[..., 2:] >= LEAST_CONFIDENCE) & (np.abs(values) < 1e6).all(axis=-1, keepdims=True)
    seen &= values[..., :2].any(axis=-1, keepdims=True)
    anyone = seen.any(axis=(1, 2))
    pixels = np.where(seen, values[..., :2], np.nan)
    return Detections(None, np.array(list(numbered)), np.array(frames, np.int64)[anyone], pixels[anyone])


def _by_number(folder: Path) -> dict[int, Path]:
    numbered: dict[int, Path] = {}
    for entry in os.scandir(folder):
        found = _FRAME.fullmatch(entry.name)
        if found and (other := numbered.setdefault(int(found[1]), Path(entry.path))).name != entry.name:
            raise InputError("frame_file_twice", other=other, name=entry.name, frame=int(found[1]))
    return dict(sorted(numbered.items()))
