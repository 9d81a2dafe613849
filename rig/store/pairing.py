"""Which of a calibration's cameras made each recording, going by their names."""

import logging
import re
from collections.abc import Mapping, Sequence

from capture.limits import MAX_CAMERAS
from rig.errors import InputError
from rig.problems import Problem

log = logging.getLogger(__name__)

_Words = tuple[str, ...]


def parse_map(pairs: Sequence[str]) -> dict[str, str]:
    """`--map` as typed: `RECORDING=CAMERA`, repeated or with commas between."""
    split = [pair.partition("=") for typed in pairs for pair in typed.split(",") if pair.strip()]
    if not all(equals for _, equals, _ in split):
        raise InputError("map_malformed")
    return {recording.strip(): camera.strip() for recording, _, camera in split}


def pair_cameras(
    recordings: Sequence[str],
    cameras: Sequence[str],
    given: Mapping[str, str] | None = None,
    spare_expected: bool = False,
) -> dict[str, str]:
    """Recording -> camera, by the part of each name that tells it from the others, and never by order.

    A recording that `given` maps to "" is left out, and so is a spare one once every camera has its own.
    """
    if len(recordings) > MAX_CAMERAS:
        raise InputError("too_many_cameras", count=len(recordings), most_cameras=MAX_CAMERAS)
    given = given or {}

    if unknown := [*(given.keys() - set(recordings)), *(set(given.values()) - {"", *cameras})]:
        raise InputError(
            "map_names_unknown", unknown=sorted(unknown), recordings=recordings, cameras=list(cameras)
        )
    free = {name: words for name, words in _telling_parts(cameras).items() if name not in given.values()}
    found = {
        name: [given[name]] if name in given else _candidates(name, words, free)
        for name, words in _telling_parts(recordings).items()
        if given.get(name) != ""
    }
    pairs = {name: candidates[0] for name, candidates in found.items() if len(candidates) == 1}
    taken = list(pairs.values())
    unclear = [name for name in found if name not in pairs or taken.count(pairs[name]) > 1]
    spare = not any(found[name] for name in unclear) and len(taken) == len(cameras)
    if unclear and not spare:
        example = ",".join(f"{name}=CAMERA" for name in unclear)
        raise InputError(
            "cameras_not_paired",
            unclear=unclear,
            recordings=recordings,
            cameras=list(cameras),
            example=example,
        )
    if unclear and not spare_expected:
        log.warning(Problem("recording_not_calibrated", recordings=unclear))
    return pairs


def _words(name: str) -> _Words:
    """`int_Cam01` -> (int, cam, 1)."""
    words = re.findall(r"[0-9]+|[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+", name)
    return tuple(word.casefold().lstrip("0") or "0" for word in words)


def _telling_parts(names: Sequence[str]) -> dict[str, _Words]:
    """Each name's words, less those that all begin or end with."""
    parts = [_words(name) for name in names]
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while len(parts) > 1 and min(map(len, parts)) > 1 and len({words[end] for words in parts}) == 1:
            parts = [words[rest] for words in parts]
    return dict(zip(names, parts, strict=True))


def _candidates(name: str, telling: _Words, cameras: Mapping[str, _Words]) -> list[str]:
    """The cameras that fit by the strictest rule that any does."""

    def holds(outer: _Words, inner: _Words) -> bool:
        return bool(inner) and any(outer[i : i + len(inner)] == inner for i in range(len(outer)))

    return (
        [camera for camera in cameras if camera == name]
        or [camera for camera in cameras if _words(camera) == _words(name)]
        or [camera for camera in cameras if len(_words(camera)) > 1 and holds(_words(name), _words(camera))]
        or [camera for camera, words in cameras.items() if words == telling]
        or [camera for camera, words in cameras.items() if holds(telling, words) or holds(words, telling)]
    )
