"""Each camera's keypoints, from another tool's files."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from capture import Recording
from capture.trial import IMAGE_RATE_HZ
from rig.anatomy import built_in_skeletons, canonical_names, is_human
from rig.anatomy.bodies import body_of
from rig.errors import InputError
from rig.formats.keypoints import Detections, KeypointFile
from rig.formats.skeleton import load_skeleton
from rig.model.motion import Keypoints
from rig.model.skeleton import SkeletonFile
from rig.problems import Problem
from rig.signal.sampling import rate_of
from rig.store.square_pixels import keypoints_in_square_pixels
from triangulate import Floats, Ints

# The others never come as unnamed 2D points.
_UNNAMED_SKELETONS = ("coco-17", "body-25", "body-25b", "halpe-26", "blazepose", "coco-133")


def read_keypoints(
    files: Mapping[str, KeypointFile],
    videos: Mapping[str, Recording],
    skeleton_name: str | Path | None,
    fps: float | None,
) -> tuple[dict[str, Keypoints], list[Problem]]:
    """By camera, with one skeleton for all; and what the user must still be asked before they are measured.

    Until then, points with no names are numbered, and frames with no rate are counted as images are.
    """
    found = {camera: file.read() for camera, file in files.items()}
    folder = next(iter(files.values())).path.parent
    given, questions = load_skeleton(skeleton_name) if skeleton_name else None, []
    joints = {camera: _joints(view, given, folder) for camera, view in found.items() if len(view.frame)}
    if not joints:
        raise InputError("keypoints_of_nobody", folder=folder)
    for camera in (camera for camera, names in joints.items() if not names):
        count = found[camera].pixels.shape[1]
        fitting = [Problem("skeleton_choice", name=name) for name in _fitting(count)]
        questions.append(Problem("keypoints_unnamed", count=count, fitting=fitting))
        joints[camera] = tuple(map(str, range(count)))
    skeleton = body_of(dict.fromkeys(joint for names in joints.values() for joint in names), given)
    if skeleton_name and Path(skeleton_name).is_file() and not skeleton.file:
        # An animal may have hips and knees too.
        skeleton = replace(skeleton, human=False)
    keypoints, firsts = {}, _first_numbers(found)
    for camera, view in found.items():
        pixels = np.full((len(view.frame), len(skeleton.joints), 2), np.nan)
        if camera in joints:
            pixels[:, [skeleton.joints.index(joint) for joint in joints[camera]]] = view.pixels
        video = videos.get(camera)
        pixels = keypoints_in_square_pixels(pixels, video)
        time_s = None if fps else view.time_s
        if time_s is None:
            time_s = _times_s(view.numbers, firsts[camera], video, fps or view.rate_hz)
        if time_s is None:
            questions.append(Problem("keypoints_without_rate", folder=folder))
            time_s = (view.numbers - firsts[camera]) / IMAGE_RATE_HZ
        size = view.size or (video.size if video else None)
        keypoints[camera] = Keypoints(skeleton, time_s, view.frame, pixels, size, view.colours)
    return keypoints, questions


def _joints(view: Detections, given: SkeletonFile | None, folder: Path) -> tuple[str, ...]:
    """Empty if nothing tells."""
    count = view.pixels.shape[1]
    if view.labels is not None:
        labels = given.rename(view.labels) if given else view.labels
        if len(set(labels)) < len(labels):
            raise InputError("keypoint_name_twice", folder=folder)
    elif given and (given.joints or not given.has_anatomy):
        if len(labels := given.joints) != count:
            raise InputError("skeleton_size_differs", name=given.name, named=len(labels), found=count)
    else:
        labels = built_in_skeletons()[fitting[0]].joints if len(fitting := _fitting(count)) == 1 else ()
    # An animal's points keep their own names, even those that it shares with us.
    return ours if is_human(ours := canonical_names(labels)) else labels


def _fitting(count: int) -> list[str]:
    return [name for name in _UNNAMED_SKELETONS if len(built_in_skeletons()[name].joints) == count]


def _first_numbers(found: Mapping[str, Detections]) -> dict[str, int]:
    """The number that each camera counts from: one for all, so that missing files put none out of step.

    A camera whose numbers all lie past another's has a counter of its own.
    """
    spans = {camera: view.numbers[[0, -1]].tolist() for camera, view in found.items()}
    return {
        camera: min(start for start, stop in spans.values() if stop >= first)
        for camera, (first, _) in spans.items()
    }


def _times_s(numbers: Ints, first: int, video: Recording | None, fps: float | None) -> Floats | None:
    """The video's own, by frame number. Decoders differ on how many frames a video ends with."""
    if video is None or not video.timed or not (rate_hz := rate_of(video.time_s)):
        return np.asarray((numbers - first) / fps) if fps else None
    if len(video) == len(numbers):
        return video.time_s
    frames = numbers - (first if first == 1 or numbers[-1] > len(video) else 0)
    last = frames.clip(0, len(video) - 1)
    return np.asarray(video.time_s[last] + (frames - last) / rate_hz)
