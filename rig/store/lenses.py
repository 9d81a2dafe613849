"""`--intrinsics`: which of some files' lenses belongs to which recording."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from rig.errors import InputError
from rig.formats.calibration import read_lenses
from rig.model.motion import Keypoints
from rig.problems import Problem
from rig.store.pairing import pair_cameras
from triangulate import Camera, Lens, Rig

log = logging.getLogger(__name__)


LensFiles = Path | Sequence[Path]
"""One calibration, or several: as many as one for each camera."""
_Stored = Mapping[Path, Mapping[str, Lens]]
_Named = dict[str, tuple[Path, Lens]]


def given_lenses(files: LensFiles, recordings: Sequence[str], camera_map: Mapping[str, str]) -> Rig:
    """As cameras with no place, named after the recordings, and still to be fitted to their pictures.

    `camera_map` may give one lens to several, or "" to have one fitted.
    """
    paths = [Path(files)] if isinstance(files, str | Path) else [Path(file) for file in files]
    named, pairs = _named_and_paired({path: read_lenses(path) for path in paths}, recordings, camera_map)
    for path in paths:
        used = (f"{name} = {lens}" for name, lens in pairs.items() if named[lens][0] == path)
        log.info("Lenses from %s: %s", path, ", ".join(used))
    if others := [name for name in recordings if name not in pairs]:
        log.info("The lenses of %s will be fitted.", ", ".join(others))
    return Rig(tuple(Camera(name, named[lens][1], np.eye(3), np.zeros(3)) for name, lens in pairs.items()))


def check_sizes_known(keypoints: Mapping[str, Keypoints], with_lens: Sequence[str]) -> None:
    """Refuse a camera whose lens must be fitted, if nothing tells where the middle of its picture is."""
    if unsized := [name for name, view in keypoints.items() if view.size is None and name not in with_lens]:
        raise InputError("picture_size_unknown", cameras=unsized)


def _named_and_paired(
    stored: _Stored, recordings: Sequence[str], camera_map: Mapping[str, str]
) -> tuple[_Named, dict[str, str]]:
    """The first naming of the lenses under which every file serves, and each recording's lens by it."""
    refusals = []
    for named in _namings(stored):
        try:
            pairs = _paired(recordings, list(named), camera_map)
        except InputError as refusal:
            refusals.append(refusal.problem)
            continue
        if not (unused := stored.keys() - {named[lens][0] for lens in pairs.values()}):
            return named, pairs
        refusals.append(Problem("lens_file_unused", path=min(unused)))

    raise InputError(refusals[0] if refusals else Problem("lens_name_twice", files=list(stored)))


def _namings(stored: _Stored) -> Iterator[_Named]:
    """The ways to give each lens a name of its own: as stored; then a lone lens by its file, or its folder.

    A lens that was calibrated alone has its video's name, which is often the same for every camera.
    """
    by_file = {path: path.stem for path in stored}
    by_folder = {path: path.absolute().parent.name for path in stored}
    for renamed in [{}, by_file, by_folder] if len(stored) > 1 else [{}]:
        named = {
            renamed.get(path, name) if len(lenses) == 1 else name: (path, lens)
            for path, lenses in stored.items()
            for name, lens in lenses.items()
        }
        if len(named) == sum(map(len, stored.values())):
            yield named


def _paired(recordings: Sequence[str], lenses: Sequence[str], given: Mapping[str, str]) -> dict[str, str]:
    if len(recordings) == len(lenses) == 1 and not given:
        return {recordings[0]: lenses[0]}
    # Paired through the first recording that has each lens, since a camera can make only one recording.
    first_with = {lens: name for name, lens in reversed(list(given.items()))}
    once = {name: lens if first_with[lens] == name else "" for name, lens in given.items()}
    pairs = pair_cameras(recordings, lenses, once, spare_expected=True)
    return {**pairs, **{name: lens for name, lens in given.items() if lens}}
